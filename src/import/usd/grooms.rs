//! Curves that no skeleton is bound to. They are read once all that is around them is known, since they may grow on it.

use super::gprim;
use super::inherited::Inherited;
use super::prim::Prim;
use super::prim_state::PrimState;
use super::shade::primvar::{InheritedPrimvars, NAMESPACE};
use super::skel::SkelBinding;
use super::traversal::Traversal;
use super::value::to_vector;
use crate::asset::AnimatedTransform;
use crate::import::groom::{self, Kinship};
use crate::import::stage::{Drawable, Subtree, error_at};
use openusd::sdf::Path;
use std::collections::HashMap;
use xxhash_rust::xxh3::Xxh3;

/// Curves that are as closely related to more agents than this belong to none of them, as a lawn under a crowd does.
const MOST_WEARERS: usize = 8;

/// A prim of curves that the traversal has put off.
pub struct LooseCurves {
    pub path: Path,
    pub state: PrimState,
    pub visibility: AnimatedTransform,
}

/// The indices of the bindings that have a mesh under each prim. A list ends once it is too long.
fn bindings_by_ancestor(bindings: &[SkelBinding]) -> HashMap<Path, Vec<usize>> {
    let mut by_ancestor: HashMap<Path, Vec<usize>> = HashMap::new();
    for (index, binding) in bindings.iter().enumerate() {
        for ancestor in binding.target_paths().flat_map(Path::ancestors_below_root).chain([Path::abs_root()])
        {
            let indices = by_ancestor.entry(ancestor).or_default();
            if indices.last() != Some(&index) && indices.len() <= MOST_WEARERS {
                indices.push(index);
            }
        }
    }
    by_ancestor
}

impl Traversal<'_> {
    /// Adds a subtree's curves to it, or to the agents or the keyed meshes in it that they grow on.
    pub(super) fn add_curves(
        &mut self,
        stage: &Prim,
        all_curves: Vec<LooseCurves>,
        bindings: &mut [SkelBinding],
        into: &mut Subtree,
    ) -> Result<(), String> {
        let by_ancestor = if all_curves.is_empty() { HashMap::new() } else { bindings_by_ancestor(bindings) };
        for curves in all_curves {
            let mut ancestors = curves.path.ancestors_below_root().chain([Path::abs_root()]);
            let nearest = ancestors.find_map(|ancestor| by_ancestor.get(&ancestor));
            let prim = stage.prim_at(&curves.path);
            let transform = curves.visibility.compose(&curves.state.transform);
            let drawables = match nearest.filter(|indices| indices.len() <= MOST_WEARERS) {
                Some(indices) => self.offer_to_agents(&prim, &curves, indices, bindings),
                None => self.drawables_of(&prim, &curves.state.inherited),
            };
            let drawables = drawables.map_err(|cause| error_at(curves.path.as_str(), cause))?;
            into.add_drawables(drawables, &transform, &curves.state.keys);
        }

        let points_at =
            |path: &str, time| stage.prim_at(&path.to_string().into()).array("points", time, to_vector);
        self.builder.plant_grooms(into, &points_at, self.ignored)
    }

    /// Returns the drawables of some curves, unless they join the body of one of these bindings.
    fn offer_to_agents(
        &mut self,
        prim: &Prim,
        curves: &LooseCurves,
        indices: &[usize],
        bindings: &mut [SkelBinding],
    ) -> Result<Vec<Drawable>, String> {
        let inherited = &curves.state.inherited;
        let mut wearers = Vec::new();
        for &index in indices {
            let place = [&curves.state.transform, &curves.visibility];
            let wearer =
                self.crowd.wearer(&bindings[index], place, prim, &mut self.materials, self.ignored)?;
            wearers.extend(wearer.map(|wearer| (index, wearer)));
        }

        // An agent's copy carries the primvars that are above all of its meshes.
        let above_meshes = bindings[indices[0]].common_ancestor();
        let own = Inherited {
            primvars: inherited.primvars.without_ancestors_of(&above_meshes),
            ..inherited.clone()
        };
        let opinions = self.groom_opinions(prim, &own.primvars)?;
        let reuses =
            |(index, wearer): &&(usize, _)| self.crowd.reuse_groom(&mut bindings[*index], wearer, opinions);
        if let Some(&(index, _)) = wearers.iter().find(reuses) {
            bindings[index].add_keys(&curves.state.keys);
            groom::note_binding(&mut self.ignored.at_prim(prim.path()));
            return Ok(Vec::new());
        }

        let cache_count = self.builder.caches.paths.len();
        let mut drawables =
            self.drawables_with(prim, &own, &inherited.primvars.at_and_above(&above_meshes))?;
        let [groom] = &mut drawables[..] else { return Ok(drawables) };
        if !groom.is_groom() {
            return Ok(drawables);
        }
        let is_cache = self.builder.caches.paths.len() > cache_count;
        let is_still = groom.is_static() && !is_cache;
        let mut strands = groom.first_frame().into_owned();
        if is_cache {
            let first_frame = super::curves::Curves::new(prim, &mut Default::default())?.surface_at(0.0)?.0;
            let first_frame = first_frame.mesh(&mut Default::default())?;
            if first_frame.positions.len() == strands.positions.len() {
                strands.positions = first_frame.positions;
            }
        }

        let mut seats = Vec::new();
        for (index, wearer) in wearers {
            let seat = self.crowd.seat(&bindings[index], &wearer, &strands, prim, self.ignored)?;
            seats.extend(seat.map(|seat| (index, wearer, seat)));
        }
        let ignored = &mut self.ignored.at_prim(prim.path());
        let kinship = if inherited.is_in_skel_root { Kinship::Kin } else { Kinship::Strangers };
        let holding = seats.iter().filter(|(.., seat)| seat.fit.holds(kinship));
        match holding.min_by(|(.., a), (.., b)| a.fit.distance.total_cmp(&b.fit.distance)) {
            Some((index, wearer, seat)) if is_still && wearer.may_carry() => {
                self.crowd.add_groom(&mut bindings[*index], wearer, seat, groom, opinions, ignored);
                bindings[*index].add_keys(&curves.state.keys);
                groom::note_binding(ignored);
                drawables.clear();
            }
            Some((.., seat)) => {
                seat.paint(groom, strands);
                if is_still {
                    groom::note_unfollowed_skin(ignored);
                }
            }
            None if is_still && seats.iter().any(|(.., seat)| seat.fit.nearly_holds()) => {
                groom::note_near_miss(ignored)
            }
            None => {}
        }
        Ok(drawables)
    }

    /// A number that two prims of curves share only if they are read from the very same opinions.
    fn groom_opinions(&mut self, prim: &Prim, primvars: &InheritedPrimvars) -> Result<u128, String> {
        let hasher = &mut Xxh3::new();
        gprim::hash_opinions(prim, &mut self.materials, hasher, &mut self.ignored.at_prim(prim.path()))?;
        for owner in primvars.paths() {
            prim.prim_at(&owner).hash_opinions_where(|name| name.starts_with(NAMESPACE), hasher)?;
        }
        Ok(hasher.digest128())
    }
}
