//! Finds a model's branches, and cooks its levels of detail to follow them.

use super::groups::Grouping;
use super::trials::{Trials, WorstWind};
use crate::asset::{Binding, Mesh, Rig};
use crate::cache::{Cache, Key};
use crate::cook::{self, BindMethod, Cage, Motion, Recipe};
use crate::error::Result;
use crate::layout::NONE;
use crate::plant::{self, Beams};
use crate::scene::{Model, PlantLevel, PlantModel};
use std::sync::Arc;

/// By default a cage has a tet for this many triangles at most. With more, it would cost about what exact mode does.
const TRIANGLES_PER_TET: usize = 6;
/// But it may always have the first of these numbers of tets, and never more than the second.
const FEWEST_DEFAULT_TETS: usize = 48;
const MOST_DEFAULT_TETS: usize = 4000;
/// By default it aims no closer than this share of the farthest sway.
const SHARE_OF_SWAY: f64 = 1.0 / 16.0;
/// Each level has the tets of the one before it, over this.
const COARSENING: usize = 3;
/// The share of a tolerance that is spent on letting lesser branches ride on their parents.
const RIDING_SHARE: f64 = 0.4;
/// One group may have this many times its even share of a cage's tets.
const UNEVEN_SHARE: usize = 32;
/// A tolerance that takes too many tets is raised by this factor.
const RELAXATION: f64 = 1.6;

/// The model's mesh as its rig holds it at rest, with its skin still on it, and that rig with this as its bind pose.
pub fn posed_at_rest(model: &Model) -> (Mesh, Rig) {
    let mut mesh = model.asset.deformable().into_owned();
    let mut rig = model.asset.rig.clone();
    if mesh.binding.has_joints() {
        mesh.positions = mesh.posed(&rig.rig_pose(None, 0.0)).map(|position| position.as_vec3()).collect();
        let nodes = rig.node_transforms(None, 0.0);
        for joint in &mut rig.joints {
            joint.inverse_bind = crate::asset::bind_transform(nodes[joint.node as usize]).inverse();
        }
    }
    (mesh, rig)
}

/// Gives a model its branches.
pub fn find_branches(model: &mut Model) {
    let (mesh, rig) = posed_at_rest(model);
    let mut plant = plant::find(&mesh, &rig);
    model.freeze_if_still();
    if model.asset.deforming.is_some() {
        // Its own motion takes its leaves away from their pivots.
        plant.leaves.clear();
        plant.leaf_of_vertex.fill(NONE);
    }
    let beams = Beams::new(plant, &mesh.positions).into();
    model.plant = Some(PlantModel { beams, levels: vec![], trials: 0 });
}

/// Cooks one model's levels for the worst wind on its copies.
pub struct Ladder<'a> {
    model: &'a Model,
    beams: &'a Beams,
    /// The mesh at rest, bound to the bones.
    mesh: Mesh,
    diagonal: f64,
    trials: Trials<'a>,
    rig: Rig,
    /// The same for the trials in wind alone, if there are others.
    unpushed: Option<(Trials<'a>, Rig)>,
    cache: &'a Cache,
}

impl<'a> Ladder<'a> {
    pub fn new(model: &'a Model, beams: &'a Beams, worst: &WorstWind, cache: &'a Cache) -> Self {
        let Mesh { positions, triangles, materials, segments, .. } = posed_at_rest(model).0;
        let mesh = Mesh {
            positions,
            triangles,
            materials,
            segments,
            binding: beams.skin().clone(),
            ..Mesh::default()
        };
        let extent = mesh.extent();
        let trials = Trials::new(beams, extent, worst);
        let unpushed = trials.has_pushes().then(|| {
            let trials = Trials::without_pushes(beams, extent, worst);
            let rig = trials.rig();
            (trials, rig)
        });
        Self {
            model,
            beams,
            mesh,
            diagonal: extent.size().length(),
            rig: trials.rig(),
            trials,
            unpushed,
            cache,
        }
    }

    /// A hash of all that its levels depend on and that an edit can change.
    pub fn key(&self) -> u128 {
        let channels = &self.rig.clips[0].channels;
        channels.iter().fold(Key::new(), |key, channel| key.with(&channel.values)).digest()
    }

    /// A cage's worst error in a rig's trials, in the mesh's units.
    fn error_in(&self, cage: &Cage, rig: &Rig) -> f64 {
        cook::measure_cached(cage, &self.mesh, rig, self.cache).max * self.diagonal
    }

    /// The level of a cage whose binding is to the bones. `traced` is the cage that kernels move by that binding.
    fn measured(&self, bound: Cage, traced: Option<Arc<Cage>>) -> PlantLevel {
        let pushed_error =
            bound.error.map_or_else(|| self.error_in(&bound, &self.rig), |error| error.max * self.diagonal);
        let wind_error = self.unpushed.as_ref().map_or(pushed_error, |(_, rig)| self.error_in(&bound, rig));
        let binding = Arc::new(bound.binding);
        let traced =
            traced.unwrap_or_else(|| Cage { binding: Binding::default(), error: None, ..bound }.into());
        PlantLevel { cage: Some((traced, binding)), wind_error, pushed_error }
    }

    /// The level of a cage that was cut for something else. Each of its vertices follows the mesh's nearest.
    fn adopted(&self, cage: &Arc<Cage>) -> PlantLevel {
        let is_skinned = cage.binding.has_joints();
        let vertices = if is_skinned {
            cage.posed(&self.model.asset.rig.rig_pose(None, 0.0))
        } else {
            cage.vertices.clone()
        };
        let mut bound = Cage { vertices, error: None, ..Cage::clone(cage) };
        bound.binding = cook::bind_to_nearest(&bound, &self.mesh);
        self.measured(bound, Some(cage.clone()))
    }

    /// The cage of a tolerance, in the mesh's units, unless that takes more than these tets. It has no error yet.
    fn try_tolerance(
        &self,
        grouping: &Grouping,
        tolerance: f64,
        max_tets: usize,
    ) -> Result<Option<Cage>, String> {
        let limit = RIDING_SHARE * tolerance;
        let groups = grouping.groups(limit);
        if groups.len() > max_tets {
            return Ok(None);
        }
        let stiffened = Mesh { binding: grouping.stiffened_skin(limit), ..self.mesh.clone() };
        let max_each = (UNEVEN_SHARE * max_tets / groups.len()).min(max_tets);
        let interruption = &self.cache.interruption;
        let cage =
            cook::fit_groups(&stiffened, &self.rig, &groups, tolerance - limit, max_each, interruption)?;
        Ok((cage.tets.len() <= max_tets || limit >= grouping.greatest_sway()).then_some(cage))
    }

    /// The level of the first tolerance from this one up that these tets are enough for. Both are in the mesh's units.
    fn fitted(&self, tolerance: f64, max_tets: usize) -> Result<PlantLevel> {
        let key = cook::motion_key(&self.mesh, &self.rig)
            .with(b"plant")
            .with(&[tolerance])
            .with(&[max_tets as u64]);
        let cage = self.cache.get_or_make("cook", &key, || {
            let grouping = Grouping::new(self.beams, &self.mesh, &self.trials.most_bends());
            let mut tolerance = tolerance;
            loop {
                if let Some(cage) = self.try_tolerance(&grouping, tolerance, max_tets)? {
                    let motion = Motion::new(&self.mesh, &self.rig);
                    if self.mesh.has_curves() {
                        let cage = cook::add_curves(cage, &self.mesh, &motion);
                        return Ok(Cage {
                            error: Some(cook::measure_with_curves(&cage, &self.mesh, &self.rig)),
                            ..cage
                        });
                    }
                    let error = cook::measure(&cage, &motion);
                    return Ok(Cage { error: Some(error), ..cage });
                }
                tolerance *= RELAXATION;
            }
        });
        Ok(self.measured(cage.map_err(|cause: String| self.model.error(cause))?, None))
    }

    /// The finest level. `own_cage` is one that the model must keep, if there is any.
    pub fn finest(&self, own_cage: Option<&Arc<Cage>>) -> Result<PlantLevel> {
        if let Some(cage) = own_cage {
            return Ok(self.adopted(cage));
        }
        let Recipe { grid, tolerance, tets, binding, .. } = self.model.asked_recipe();
        let recipe = Recipe { grid, tolerance, tets, binding, ..Recipe::default() };
        if grid.is_some() || binding == BindMethod::Nearest {
            let cage = cook::cook_cached(&self.mesh, &self.rig, &recipe, self.cache);
            return Ok(self.measured(cage.map_err(|cause| self.model.error(cause))?, None));
        }

        let Some(tolerance) = tolerance else {
            let by_default =
                (self.mesh.triangles.len() / TRIANGLES_PER_TET).clamp(FEWEST_DEFAULT_TETS, MOST_DEFAULT_TETS);
            let closest = if tets.is_some() { 0.0 } else { SHARE_OF_SWAY * self.rigid().pushed_error };
            let max_tets = tets.map_or(by_default, |tets| tets as usize);
            return self.fitted(closest.max(cook::DEFAULT_TOLERANCE * self.diagonal), max_tets);
        };
        self.fitted(tolerance * self.diagonal, tets.map_or(cook::SENSIBLE_TETS, |tets| tets as usize))
    }

    /// How the finest level misses the model's tolerance, if it does.
    pub fn shortfall(&self, finest: &PlantLevel) -> Option<cook::Shortfall> {
        let (cage, _) = finest.cage.as_ref()?;
        cook::Shortfall::of(&self.model.recipe, cage, finest.pushed_error / self.diagonal)
    }

    /// A cage with a third of the tets or fewer, or `None` if there is no such cage.
    pub fn coarser_than(&self, finer: &PlantLevel) -> Result<Option<PlantLevel>> {
        if finer.tets() <= 1 {
            return Ok(None);
        }
        let least = cook::DEFAULT_TOLERANCE * self.diagonal;
        let level =
            self.fitted(RELAXATION * finer.pushed_error.max(least), finer.tets().div_ceil(COARSENING))?;
        Ok((level.tets() < finer.tets()).then_some(level))
    }

    pub fn rigid(&self) -> PlantLevel {
        let sway_in = |trials: &Trials| trials.greatest_sway(&self.mesh.positions);
        let pushed_error = sway_in(&self.trials);
        let wind_error = self.unpushed.as_ref().map_or(pushed_error, |(trials, _)| sway_in(trials));
        PlantLevel { cage: None, wind_error, pushed_error }
    }
}
