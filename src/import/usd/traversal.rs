//! Traverses the composed stage. Each prototype is traversed once, however many instances it has.

use super::gprim::Gprim;
use super::grooms::LooseCurves;
use super::inherited::{Inherited, InheritedKey};
use super::point_instancer::PointInstancer;
use super::prim::Prim;
use super::prim_state::PrimState;
use super::shade::primvar::InheritedPrimvars;
use super::shade::{MaterialCache, instancer};
use super::skel::{self, Crowd, SkelBinding, SkelBindings, SkinningTarget};
use super::{camera, curves, implicit, lux, unread, volume, xformable};
use crate::asset::{AnimatedTransform, Asset};
use crate::import::stage::{
    ClockOf, Drawable, InstanceName, MeshSampler, Portion, Stage, StageBuilder, StageCopy, Subtree, Timeline,
    error_at, note_stray_grooms,
};
use crate::import::{Ignored, Images};
use glam::DMat3;
use openusd::sdf::Path;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Prims of these types are read by the prims that use them, and are not traversed.
const SKIPPED_TYPES: [&str; 4] = ["Material", "GeomSubset", "BlendShape", "SkelAnimation"];

/// A subtree that is still being traversed. Its skinned meshes become agents only once all of them are known.
#[derive(Default)]
pub struct Collected {
    subtree: Subtree,
    skel_bindings: SkelBindings,
    curves: Vec<LooseCurves>,
}

/// Instances share a prototype's contents if they have the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PrototypeKey {
    path: Path,
    inherited: InheritedKey,
    /// For a native instance, the digest of its bindings. A PointInstancer's prototype is bound where it lies.
    bindings: Option<u128>,
    /// For a PointInstancer's prototype, the native instance that the instancer is in. Its agents may wait for that.
    instance: Option<Path>,
}

/// A depth-first traversal of a stage, with what it shares among prims.
pub struct Traversal<'a> {
    pub ignored: &'a mut Ignored,
    pub(super) builder: StageBuilder,
    stage_to_world: DMat3,
    meters_per_unit: f64,
    pub(super) materials: MaterialCache,
    /// Where the images in `materials` came from, and are put back.
    lent_images: &'a mut Images,
    pub(super) crowd: Crowd,
    /// An entry is `None` while its prototype is being traversed.
    prototypes: HashMap<PrototypeKey, Option<Rc<Subtree>>>,
    light_files: lux::LightFiles,
}

impl<'a> Traversal<'a> {
    pub fn new(
        timeline: Timeline,
        stage_to_world: DMat3,
        images: &'a mut Images,
        ignored: &'a mut Ignored,
    ) -> Self {
        let mut materials = MaterialCache::default();
        materials.images = std::mem::take(images);
        Self {
            ignored,
            builder: StageBuilder::new(timeline),
            stage_to_world,
            meters_per_unit: stage_to_world.x_axis.length(),
            materials,
            lent_images: images,
            crowd: Crowd::default(),
            prototypes: HashMap::new(),
            light_files: lux::LightFiles::default(),
        }
    }

    pub fn collect_stage(&mut self, pseudo_root: &Prim) -> Result<Collected, String> {
        let mut collected = Collected::default();
        self.visit_children(pseudo_root, &PrimState::of_pseudo_root(self.stage_to_world), &mut collected)?;
        Ok(collected)
    }

    /// Makes the stage from what `collect_stage` returned.
    pub fn finish(
        mut self,
        pseudo_root: &Prim,
        collected: Collected,
        clock_of: ClockOf,
    ) -> Result<Stage, String> {
        let (mut subtree, skel_bindings) = self.with_curves(pseudo_root, collected)?;
        subtree.check_room_for(subtree.drawables.len())?;
        self.builder.copy_drawables(&mut subtree);
        self.add_agents(pseudo_root, skel_bindings, &mut subtree)?;
        skel::animate(
            &self.crowd,
            pseudo_root,
            &mut subtree.copies,
            clock_of,
            &mut self.builder,
            self.ignored,
        )?;
        *self.lent_images = self.materials.images;
        let stage = self.builder.finish(subtree)?;
        note_stray_grooms(&stage, self.ignored);
        Ok(stage)
    }

    /// A subtree with the curves that were put off, and its bindings in the order of their paths.
    fn with_curves(
        &mut self,
        root: &Prim,
        collected: Collected,
    ) -> Result<(Subtree, Vec<SkelBinding>), String> {
        let Collected { mut subtree, skel_bindings, curves } = collected;
        let mut bindings = skel_bindings.into_sorted();
        self.add_curves(root, curves, &mut bindings, &mut subtree)?;
        Ok((subtree, bindings))
    }

    /// Adds the agents of all that is under `root`. In a prototype or a component, those that are always shown take its path.
    fn add_agents(
        &mut self,
        root: &Prim,
        bindings: Vec<SkelBinding>,
        into: &mut Subtree,
    ) -> Result<(), String> {
        if !bindings.is_empty() {
            into.check_room_for(bindings.len())?;
        }
        for binding in bindings {
            let Some(mut copy) = self.crowd.add(&binding, root, &mut self.materials, self.ignored)? else {
                continue;
            };
            if !root.path().is_abs_root() && binding.is_always_visible() {
                copy.path = root.path().as_str().into();
                copy.source = copy.path.clone();
            }
            into.copies.push(copy);
        }
        Ok(())
    }

    /// Visits the children that are defined, which leaves out classes and bare overs.
    fn visit_children(&mut self, prim: &Prim, state: &PrimState, into: &mut Collected) -> Result<(), String> {
        for child in prim.children() {
            if child.is_defined() {
                self.visit(&child, state, into)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, prim: &Prim, parent: &PrimState, into: &mut Collected) -> Result<(), String> {
        let type_name = prim.type_name();
        if !prim.is_active() || SKIPPED_TYPES.contains(&type_name) {
            return Ok(());
        }
        let with_path = |cause| error_at(prim.path().as_str(), cause);
        let names = prim.property_names();
        let state = parent.for_child(prim, &names).map_err(with_path)?;
        self.note_unread(prim, &names, &state).map_err(with_path)?;
        self.read_prim(prim, type_name, &state, into).map_err(with_path)?;

        // What is under a PointInstancer appears only as its prototypes.
        let prototype_path = prim.prototype();
        if type_name == "PointInstancer" {
            return Ok(());
        }

        // An instance or a component is collected by itself, in its own space. That is not done under a SkelRoot,
        // since a skeleton and its meshes must be collected together.
        if !parent.inherited.is_in_skel_root
            && let Some(transform) = state.visible_transform()
        {
            if let Some(prototype_path) = prototype_path {
                return self.add_instance(prim, prototype_path, &state, &transform, &mut into.subtree);
            }
            if prim.is_component() {
                let component = self.collect_descendants(prim, &state)?;
                let first_copy = into.subtree.copies.len();
                into.subtree.instantiate(&component, &transform, None).map_err(with_path)?;
                return self
                    .pass_primvars(prim, &state, &mut into.subtree.copies[first_copy..])
                    .map_err(with_path);
            }
        }
        self.visit_children(prim, &state, into)
    }

    /// Notes what is left out of any kind of prim. A camera keeps its own, which matter only if it is rendered from.
    fn note_unread(&mut self, prim: &Prim, names: &[String], state: &PrimState) -> Result<(), String> {
        let ignored = &mut self.ignored.at_prim(prim.path());
        xformable::warn_of_void_ops(prim, ignored)?;
        let is_drawn = state.visibility.is_some() && !state.inherited.is_proxy_or_guide;
        if is_drawn
            && !matches!(prim.type_name(), "Camera" | "RenderSettings" | "RenderProduct" | "RenderVar")
        {
            unread::properties(prim, names)?.into_iter().for_each(|what| ignored.leave_out(what));
        }
        Ok(())
    }

    /// Reads what the prim itself holds. A camera counts even if it is invisible.
    fn read_prim(
        &mut self,
        prim: &Prim,
        type_name: &str,
        state: &PrimState,
        into: &mut Collected,
    ) -> Result<(), String> {
        if type_name == "Camera" {
            let camera = camera::read(prim, state.transform.clone(), self.meters_per_unit)?;
            into.subtree.cameras.push(camera);
        }
        let Some(visibility) = &state.visibility else { return Ok(()) };
        if state.inherited.is_proxy_or_guide {
            return Ok(());
        }

        let transform = visibility.compose(&state.transform);
        if type_name == "Mesh" || implicit::TYPES.contains(&type_name) || curves::TYPES.contains(&type_name) {
            let target = SkinningTarget::of(prim, &state.inherited, &mut self.ignored.at_prim(prim.path()))?;
            match target {
                Some(target) => into.skel_bindings.add(&target, state, visibility)?,
                None if curves::TYPES.contains(&type_name) && type_name != "Points" => {
                    let path = prim.path().clone();
                    into.curves.push(LooseCurves {
                        path,
                        state: state.clone(),
                        visibility: visibility.clone(),
                    });
                }
                None => {
                    let drawables = self.drawables_of(prim, &state.inherited)?;
                    into.subtree.add_drawables(drawables, &transform, &state.keys);
                }
            }
        } else if type_name == "PointInstancer" {
            self.add_point_instancer(prim, state, &transform, &mut into.subtree)?;
        } else if type_name == "Volume" {
            let ignored = &mut self.ignored.at_prim(prim.path());
            if self.materials.bindings.bound_material(prim, ignored)?.is_some() {
                ignored.leave_out("a volume's material; an edit's `volume` gives it a look");
            }
            into.subtree.volumes.push(volume::read(prim, transform, self.meters_per_unit, ignored)?);
        } else if let Some(kind) = lux::kind_of(type_name) {
            let ignored = &mut self.ignored.at_prim(prim.path());
            let light =
                lux::read(prim, kind, transform, self.meters_per_unit, &mut self.light_files, ignored)?;
            into.subtree.lights.push(light);
        } else {
            unread::note_type(type_name, &mut self.ignored.at_prim(prim.path()));
        }
        Ok(())
    }

    /// The drawables that show a gprim, in its own space.
    pub(super) fn drawables_of(
        &mut self,
        prim: &Prim,
        inherited: &Inherited,
    ) -> Result<Vec<Drawable>, String> {
        // Its own primvars are a part of its model, unless it is an instance. Its copy carries the others.
        let (own, above) = match prim.prototype() {
            Some(_) => (InheritedPrimvars::default(), inherited.primvars.clone()),
            None => inherited.primvars.split_at(prim.path()),
        };
        self.drawables_with(prim, &Inherited { primvars: own, ..inherited.clone() }, &above)
    }

    /// The same, where the primvars in `inherited` are a part of its model, and those `above` are its copy's.
    pub(super) fn drawables_with(
        &mut self,
        prim: &Prim,
        inherited: &Inherited,
        above: &InheritedPrimvars,
    ) -> Result<Vec<Drawable>, String> {
        let mut materials = Asset::default();
        let ignored = &mut self.ignored.at_prim(prim.path());
        let gprim = Gprim::new(prim, inherited, &mut self.materials, &mut materials, ignored)?;
        let sampler = MeshSampler {
            path: prim.path().as_str(),
            materials: &materials,
            timeline: self.builder.timeline,
            is_time_varying: gprim.is_time_varying()?,
            surface_at: &|time| gprim.surface_at(time),
            motion: &gprim,
        };
        let mut drawables = sampler.drawables(&mut self.builder.caches, ignored)?;
        if let Some(table) = above.table(prim, &self.materials.copy_primvars)? {
            drawables.iter_mut().for_each(|drawable| drawable.primvars.add_outer(&table, 0));
        }
        Ok(drawables)
    }

    /// Gives the copies that are under a prim the primvars that it has or inherits.
    fn pass_primvars(&self, prim: &Prim, state: &PrimState, copies: &mut [StageCopy]) -> Result<(), String> {
        if let Some(table) = state.inherited.primvars.table(prim, &self.materials.copy_primvars)? {
            copies.iter_mut().for_each(|copy| copy.primvars.add_outer(&table, 0));
        }
        copies.iter_mut().for_each(|copy| copy.keys = copy.keys.over(&state.keys));
        Ok(())
    }

    /// Adds a native instance, which is an instanceable prim that shares the prototype at `prototype_path`.
    fn add_instance(
        &mut self,
        prim: &Prim,
        prototype_path: Path,
        state: &PrimState,
        transform: &AnimatedTransform,
        into: &mut Subtree,
    ) -> Result<(), String> {
        let path: Arc<str> = prim.path().as_str().into();
        let with_path = |cause| error_at(&path, cause);
        let inherited = Inherited { primvars: InheritedPrimvars::default(), ..state.inherited.clone() };
        let key = PrototypeKey {
            inherited: inherited.key(prim.path(), &prototype_path),
            bindings: Some(self.materials.bindings.digest(prim, self.ignored).map_err(with_path)?),
            path: prototype_path,
            instance: None,
        };
        let is_new = !self.prototypes.contains_key(&key);
        let prototype = self.cached_prototype(key.clone(), prim.path(), |traversal| {
            let outer_instance = traversal.crowd.instance.replace(prim.path().clone());
            let mut prototype = traversal.collect_descendants(prim, state)?;
            traversal.crowd.instance = outer_instance;
            prototype.lights.iter_mut().for_each(|light| light.make_path_relative_to(&path));
            prototype.cameras.iter_mut().for_each(|camera| camera.make_path_relative_to(&path));
            Ok(prototype)
        })?;

        // The collections within the prototype are known only now, and may tell its instances apart.
        if is_new {
            self.prototypes.remove(&key);
            let bindings = Some(self.materials.bindings.digest(prim, self.ignored).map_err(with_path)?);
            self.prototypes.insert(PrototypeKey { bindings, ..key }, Some(prototype.clone()));
        }

        let first_copy = into.copies.len();
        let first_light = into.lights.len();
        let first_camera = into.cameras.len();
        into.instantiate(&prototype, transform, Some(InstanceName { path: &path, id: None }))
            .map_err(with_path)?;
        for copy in &mut into.copies[first_copy..] {
            copy.source = path.clone();
        }
        self.crowd.pass_animation(prim, &state.inherited, &mut into.copies[first_copy..], self.ignored);
        for light in &mut into.lights[first_light..] {
            light.put_path_under(&path);
        }
        for camera in &mut into.cameras[first_camera..] {
            camera.put_path_under(&path);
        }
        self.pass_primvars(prim, state, &mut into.copies[first_copy..]).map_err(with_path)
    }

    fn add_point_instancer(
        &mut self,
        prim: &Prim,
        state: &PrimState,
        transform: &AnimatedTransform,
        into: &mut Subtree,
    ) -> Result<(), String> {
        let mut prototypes = Vec::new();
        let mut prototype_paths: Vec<Arc<str>> = Vec::new();
        for path in prim.targets("prototypes") {
            prototypes.push(self.point_instancer_prototype(prim, state, &path)?);
            prototype_paths.push(path.as_str().into());
        }

        let ignored = &mut self.ignored.at_prim(prim.path());
        let instancer = Arc::new(PointInstancer::read(prim, ignored)?);
        if instancer.portion != Portion::Whole {
            for path in prototype_paths.iter().map(|path| &**path).chain([prim.path().as_str()]) {
                self.builder.caches.add(path, instancer.portion);
            }
        }
        let instances = instancer.instances();
        let mut copy_count = 0;
        for instance in &instances {
            let Some(prototype) = prototypes.get(instance.prototype as usize) else {
                let index = instance.prototype as i32;
                return Err(format!(
                    "an instance uses prototype {index}, but there are {}",
                    prototypes.len()
                ));
            };
            copy_count += prototype.copy_and_light_count();
        }
        into.check_room_for(copy_count)?;
        let wanted = &self.materials.copy_primvars;
        let primvars = instancer::primvars(prim, &instancer, &state.inherited.primvars, wanted, ignored)?;

        let path = Arc::from(prim.path().as_str());
        let keys_in = |prototype: &Rc<Subtree>| {
            Vec::from_iter(prototype.copies.iter().map(|copy| copy.keys.over(&state.keys)))
        };
        let keys_by_prototype = Vec::from_iter(prototypes.iter().map(keys_in));
        for instance in instances {
            let Some(local) = instancer.transform(instance) else { continue };
            let name = InstanceName { path: &path, id: Some(instance.id) };
            let first_copy = into.copies.len();
            into.instantiate(
                &prototypes[instance.prototype as usize],
                &transform.compose(&local),
                Some(name),
            )?;

            // An edit names the prototype that this instancer lists, wherever its contents were first met.
            let prototype_path = &prototype_paths[instance.prototype as usize];
            let keys = &keys_by_prototype[instance.prototype as usize];
            for (copy, keys) in into.copies[first_copy..].iter_mut().zip(keys) {
                copy.keys = keys.clone();
                if !copy.source.starts_with(&**prototype_path) {
                    copy.source = prototype_path.clone();
                }
                if let Some(table) = &primvars {
                    copy.primvars.add_outer(table, instance.id);
                }
            }
        }
        Ok(())
    }

    /// The contents of the prototype at `path`, for a PointInstancer that has `state`.
    fn point_instancer_prototype(
        &mut self,
        instancer: &Prim,
        state: &PrimState,
        path: &Path,
    ) -> Result<Rc<Subtree>, String> {
        let prototype = instancer.prim_at(path);
        if !prototype.exists() || path.is_abs_root() {
            self.ignored.at_prim(path).leave_out("the instances of a prototype that is missing");
            return Ok(Rc::default());
        }

        // The primvars of the instancer and of its ancestors reach the prototype through its copies.
        let mut parent_state = state.for_prototype(instancer, path)?;
        let inherited = &mut parent_state.inherited;
        inherited.primvars = inherited.primvars.without_ancestors_of(instancer.path());
        let key = PrototypeKey {
            path: path.clone(),
            inherited: inherited.key(path, path),
            bindings: None,
            instance: self.crowd.instance.clone(),
        };
        self.cached_prototype(key, path, |traversal| {
            let mut collected = Collected::default();
            traversal.visit(&prototype, &parent_state, &mut collected)?;
            traversal.merge(&prototype, collected)
        })
    }

    /// The prototype that has this key, which `collect` gives the first time. `path` names it in errors.
    fn cached_prototype(
        &mut self,
        key: PrototypeKey,
        path: &Path,
        collect: impl FnOnce(&mut Self) -> Result<Subtree, String>,
    ) -> Result<Rc<Subtree>, String> {
        match self.prototypes.get(&key) {
            Some(Some(prototype)) => return Ok(prototype.clone()),
            Some(None) => return Err(format!("{path} is among its own prototypes, which is a cycle")),
            None => {}
        }
        self.prototypes.insert(key.clone(), None);
        let prototype = Rc::new(collect(self)?);
        self.prototypes.insert(key, Some(prototype.clone()));
        Ok(prototype)
    }

    /// Collects and merges all that is under a prim, in the prim's own space and without its primvars.
    fn collect_descendants(&mut self, prim: &Prim, state: &PrimState) -> Result<Subtree, String> {
        let mut collected = Collected::default();
        self.visit_children(prim, &without_primvars(state.in_local_space(prim.path())), &mut collected)?;
        self.merge(prim, collected)
    }

    /// Merges the drawables of a prototype or a component into models that are named after its path.
    fn merge(&mut self, root: &Prim, collected: Collected) -> Result<Subtree, String> {
        let (mut subtree, skel_bindings) = self.with_curves(root, collected)?;
        let path = root.path();
        self.builder
            .merge_drawables(path.as_str(), &mut subtree, self.ignored)
            .map_err(|cause| format!("{path}: {cause}"))?;
        self.add_agents(root, skel_bindings, &mut subtree)?;
        Ok(subtree)
    }
}

fn without_primvars(mut state: PrimState) -> PrimState {
    state.inherited.primvars = InheritedPrimvars::default();
    state
}
