//! Walks the composed stage. Each prototype is walked once, however many instances it has.

use super::inherited::Inherited;
use super::instancer::Instancer;
use super::material::Looks;
use super::mesh::Geometry;
use super::prim::{Prim, cause};
use super::skel::{Character, JOINT_INDICES};
use super::{gprim, optics};
use crate::asset::{AnimatedTransform, Asset};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::stage::{self, Dome, Found, Library, MAX_DEPTH, Member};
use glam::DMat3;
use openusd::sdf::{Path, Specifier};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

const UNDRAWN: [&str; 9] = [
    "BasisCurves",
    "HermiteCurves",
    "NurbsCurves",
    "NurbsPatch",
    "Points",
    "TetMesh",
    "Volume",
    "GeometryLight",
    "PortalLight",
];

/// Where a prim is within the stage, or within the prototype that is being gathered.
#[derive(Clone)]
pub struct Site {
    pub route: AnimatedTransform,
    /// A route that only comes and goes. `None` under a prim that is never shown.
    pub shown: Option<AnimatedTransform>,
    pub inherited: Inherited,
    /// The prim whose space this is, and the stage's own route within that space.
    pub root: Path,
    pub stage: AnimatedTransform,
    pub depth: usize,
}

impl Site {
    /// The space of a prim that stands here.
    fn within(&self, root: &Path) -> Self {
        let stage = self.route.inverse().carrying(&self.stage);
        Self {
            route: AnimatedTransform::HOME,
            shown: Some(AnimatedTransform::HOME),
            root: root.clone(),
            stage,
            ..self.clone()
        }
    }

    /// Of any prim, such as a skeleton that the walk has not come to.
    fn route_to(&self, prim: &Prim) -> Result<AnimatedTransform, String> {
        let inside = prim.path().has_prefix(&self.root) && !self.root.is_abs_root();
        let (start, skipped) = if inside {
            (AnimatedTransform::HOME, self.root.prim_element_count())
        } else {
            (self.stage.clone(), 0)
        };
        prim.line().iter().skip(skipped).try_fold(start, |above, prim| prim.route(&above, &self.stage))
    }
}

#[derive(Default)]
pub struct Gathered {
    found: Found,
    /// By the skeleton, or by a mesh that cannot move with the others of its skeleton.
    characters: BTreeMap<Path, (Character, AnimatedTransform)>,
}

impl Gathered {
    pub fn finish(mut self) -> Result<Found, String> {
        for (path, (character, route)) in self.characters {
            let member = character.finish().map(|asset| Member::new(path.as_str(), asset, route));
            self.found.loose.extend(member.transpose().map_err(|cause| format!("{path}: {cause}"))?);
        }
        Ok(self.found)
    }
}

pub struct Walk<'a> {
    pub library: Library,
    pub dome: Option<Dome>,
    pub ignored: &'a mut Ignored,
    unit: f64,
    /// From the stage's space to the world's.
    upright: DMat3,
    looks: Looks,
    /// `None` while one is being gathered.
    prototypes: HashMap<(Path, Inherited), Option<Rc<Found>>>,
}

impl<'a> Walk<'a> {
    pub fn new(library: Library, upright: DMat3, ignored: &'a mut Ignored) -> Self {
        Self {
            library,
            dome: None,
            ignored,
            unit: upright.x_axis.length(),
            upright,
            looks: Looks::default(),
            prototypes: HashMap::new(),
        }
    }

    fn skinned(
        &mut self,
        prim: &Prim,
        site: &Site,
        shown: &AnimatedTransform,
        into: &mut Gathered,
    ) -> Result<bool, String> {
        let (names, inherited) = (prim.properties()?, &site.inherited);
        let has = |name: &str| names.iter().any(|own| own == name);
        let Some(skeleton) =
            inherited.skeleton.as_ref().map(|path| prim.other(path)).filter(|_| inherited.in_skel_root)
        else {
            return Ok(false);
        };
        if !(has(JOINT_INDICES) || has("skel:blendShapes")) || skeleton.type_name()? != "Skeleton" {
            return Ok(false);
        }
        let bones = has(JOINT_INDICES).then_some(&skeleton);
        let key = bones.filter(|_| matches!(shown, AnimatedTransform::Fixed(_))).unwrap_or(prim).path();
        if !into.characters.contains_key(key) {
            let animation = Inherited::of(&skeleton, self.ignored)?.animation.map(|path| prim.other(&path));
            let route = shown.carrying(&bones.map_or(Ok(site.route.clone()), |own| site.route_to(own))?);
            into.characters.insert(key.clone(), (Character::new(bones, animation.as_ref())?, route));
        }
        let character = &mut into.characters.get_mut(key).expect("it was just added").0;
        let geometry = Geometry::new(prim, inherited, &mut self.looks, &mut character.asset, self.ignored)?;
        character.add(prim, &geometry, self.ignored).map(|()| true)
    }

    fn geometry(
        &mut self,
        prim: &Prim,
        site: &Site,
        shown: &AnimatedTransform,
        into: &mut Gathered,
    ) -> Result<(), String> {
        if self.skinned(prim, site, shown, into)? {
            return Ok(());
        }
        let (mut look, route) = (Asset::default(), shown.carrying(&site.route));
        let geometry = Geometry::new(prim, &site.inherited, &mut self.looks, &mut look, self.ignored)?;
        let frames = (self.library.timeline, geometry.varies()?);
        let members = stage::members(
            prim.path().as_str(),
            &look,
            frames,
            &|time| geometry.surface(time),
            self.ignored,
        )?;
        into.found
            .loose
            .extend(members.into_iter().map(|own| Member { route: route.carrying(&own.route), ..own }));
        Ok(())
    }

    fn grouped(
        &mut self,
        path: &Path,
        walk: impl FnOnce(&mut Self, &mut Gathered) -> Result<(), String>,
    ) -> Result<Found, String> {
        let mut gathered = Gathered::default();
        walk(self, &mut gathered)?;
        let mut found = gathered.finish()?;
        self.library.group(path.as_str(), &mut found).map_err(|cause| format!("{path}: {cause}"))?;
        Ok(found)
    }

    fn prototype(
        &mut self,
        key: (Path, Inherited),
        path: &Path,
        walk: impl FnOnce(&mut Self, &mut Gathered) -> Result<(), String>,
    ) -> Result<Rc<Found>, String> {
        if let Some(known) = self.prototypes.get(&key) {
            return known
                .clone()
                .ok_or_else(|| format!("{path} is among its own prototypes, which is a cycle"));
        }
        self.prototypes.insert(key.clone(), None);
        let found = Rc::new(self.grouped(path, walk)?);
        self.prototypes.insert(key, Some(found.clone()));
        Ok(found)
    }

    fn instancer(
        &mut self,
        prim: &Prim,
        site: &Site,
        route: &AnimatedTransform,
        into: &mut Found,
    ) -> Result<(), String> {
        let mut prototypes = Vec::new();
        for path in prim.targets("prototypes")? {
            let own = prim.other(&path);
            ensure!(
                own.own.is_valid().map_err(cause)? && !path.is_abs_root(),
                "its prototype {path} is missing"
            );
            let root = path.parent().unwrap_or_else(Path::abs_root);
            let mut inherited = Inherited::of(&prim.other(&root), self.ignored)?;
            inherited.is_stand_in = false;
            let site = Site {
                inherited: inherited.clone(),
                root,
                stage: AnimatedTransform::HOME,
                ..site.within(&path)
            };
            let found =
                self.prototype((path.clone(), inherited), &path, |walk, into| walk.visit(&own, &site, into))?;
            prototypes.push((Arc::<str>::from(path.as_str()), found));
        }
        let (instancer, name) = (Instancer::read(prim, self.ignored)?, Arc::from(prim.path().as_str()));
        let instances = instancer.instances();
        if let Some(own) = instances.iter().find(|own| own.1 as usize >= prototypes.len()) {
            return Err(format!(
                "an instance uses prototype {}, but there are {}",
                own.1 as i32,
                prototypes.len()
            ));
        }
        into.check_room(instances.iter().map(|own| prototypes[own.1 as usize].1.count()).sum())?;
        for (instance, inner) in instances.into_iter().filter_map(|own| Some((own, instancer.route(own)?))) {
            let ((source, prototype), first) = (&prototypes[instance.1 as usize], into.copies.len());
            into.place(prototype, &route.carrying(&inner), Some((&name, Some(instance.0 as u32))))?;
            // An edit names the prototype that this instancer lists, wherever its content was first met.
            let strangers =
                into.copies[first..].iter_mut().filter(|copy| !copy.source.starts_with(&**source));
            strangers.for_each(|copy| copy.source = source.clone());
        }
        Ok(())
    }

    fn content(&mut self, prim: &Prim, kind: &str, site: &Site, into: &mut Gathered) -> Result<(), String> {
        if kind == "Camera" {
            into.found.cameras.push(optics::camera(prim, site.route.clone(), self.unit, self.ignored)?);
        }
        let Some(shown) = site.shown.as_ref().filter(|_| !site.inherited.is_stand_in) else { return Ok(()) };
        let route = shown.carrying(&site.route);
        match kind {
            "PointInstancer" => self.instancer(prim, site, &route, &mut into.found)?,
            "DomeLight" | "DomeLight_1" if self.dome.is_none() => {
                let axes = site.stage.inverse().carrying(&site.route).at(0.0).unwrap_or_default().matrix3;
                self.dome = Some(optics::dome(prim, self.upright * axes, self.ignored)?);
            }
            "DomeLight" | "DomeLight_1" => _ = self.ignored.insert("a second dome light".into()),
            _ if kind == "Mesh" || gprim::TYPES.contains(&kind) => self.geometry(prim, site, shown, into)?,
            _ if optics::LAMPS.contains(&kind) => {
                into.found.lights.push(optics::light(prim, kind, route, self.unit, self.ignored)?)
            }
            _ if UNDRAWN.contains(&kind) => _ = self.ignored.insert(format!("{kind} prims")),
            _ => {}
        }
        Ok(())
    }

    pub fn children(&mut self, prim: &Prim, site: &Site, into: &mut Gathered) -> Result<(), String> {
        for child in prim.children()? {
            if child.own.specifier().map_err(cause)? == Some(Specifier::Def) {
                self.visit(&child, site, into)?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, prim: &Prim, above: &Site) -> Result<Site, String> {
        ensure!(above.depth < MAX_DEPTH, "it nests over {MAX_DEPTH} levels deep");
        Ok(Site {
            route: prim.route(&above.route, &above.stage)?,
            shown: above.shown.as_ref().zip(prim.shown()?).map(|(above, own)| above.carrying(&own)),
            inherited: above.inherited.at(prim, self.ignored)?,
            depth: above.depth + 1,
            ..above.clone()
        })
    }

    fn visit(&mut self, prim: &Prim, above: &Site, into: &mut Gathered) -> Result<(), String> {
        let (path, kind) = (prim.path(), prim.type_name()?);
        if !prim.own.is_active().map_err(cause)?
            || matches!(kind.as_str(), "Material" | "GeomSubset" | "BlendShape" | "SkelAnimation")
        {
            return Ok(());
        }
        // A fault in a prototype names its own prim.
        let here = |cause: String| if cause.starts_with('/') { cause } else { format!("{path}: {cause}") };
        let site = self.enter(prim, above).map_err(here)?;
        self.content(prim, &kind, &site, into).map_err(here)?;
        // A skeleton and its meshes must be gathered together.
        let apart = site
            .shown
            .as_ref()
            .filter(|_| !above.inherited.in_skel_root)
            .map(|shown| shown.carrying(&site.route));
        let inside = |walk: &mut Self, into: &mut Gathered| walk.children(prim, &site.within(path), into);
        match (apart, prim.own.prototype().map_err(cause)?) {
            _ if kind == "PointInstancer" => Ok(()),
            (Some(route), Some(shared)) => {
                let found =
                    self.prototype((shared.clone(), site.inherited.shared(path, &shared)), path, inside)?;
                let (name, first) = (Arc::from(path.as_str()), into.found.copies.len());
                into.found.place(&found, &route, Some((&name, None))).map_err(here)?;
                into.found.copies[first..].iter_mut().for_each(|copy| copy.source = name.clone());
                Ok(())
            }
            (Some(route), None)
                if prim.own.kind().map_err(cause)?.is_some_and(|kind| kind.as_str() == "component") =>
            {
                let found = self.grouped(path, inside)?;
                into.found.place(&found, &route, None).map_err(here)
            }
            _ => self.children(prim, &site, into),
        }
    }
}
