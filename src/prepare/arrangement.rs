//! Sorts a scene's copies into deforming and rigid ones, and gives each mesh in use one shape for each level.

use super::levels::strand_level;
use super::{TraceOptions, epsilon};
use crate::asset::{Binding, Extent, Mesh};
use crate::cache::Cache;
use crate::context::Context;
use crate::cook::{self, Cage, MicroMesh, UsualStrand};
use crate::error::{Error, Result};
use crate::plant::Beams;
use crate::scene::{EXACT_LEVEL, Mode, ModelCopy, Scene, View};
use crate::warnings::{Subject, Warning};
use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::Arc;

/// Which of a model's meshes a shape shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceMesh {
    /// The one that a cage would move.
    Deformable,
    /// One that moves rigidly with its nodes, by its place in the asset.
    Rigid(usize),
}

/// What ties a plant's vertices to its bones.
#[derive(Clone)]
pub enum BranchBinding {
    /// The mesh's own skin, in exact mode.
    Skin,
    OfCage(Arc<Binding>),
}

/// How a shape's curves are traced.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ShapeCurves {
    /// Their level of detail, where zero has all strands.
    pub thinning: u8,
    /// Whether a physical wind stirs them.
    pub is_stirred: bool,
    pub has_ribbons: bool,
}

/// A mesh as some copies trace it: rigid, exactly deformed, or in one of its cages.
#[derive(Clone)]
pub struct Shape {
    pub model: usize,
    pub source: SourceMesh,
    /// Its level of detail, as in `ModelCopy::level`.
    pub level: u8,
    /// `None` for a rigid mesh.
    pub mode: Option<Mode>,
    /// Its cage, in fast and strict mode.
    pub cage: Option<Arc<Cage>>,
    /// What ties the vertices that it poses to its model's branches, if its copies deform in a physical wind.
    pub branch_binding: Option<BranchBinding>,
    /// How its curves are traced. `None` if it shows none.
    pub curves: Option<ShapeCurves>,
    /// Its deforming copies, as indices into `Arrangement::deforming`.
    pub copies: Vec<u32>,
    /// How many rigid instances show it.
    pub instances: u64,
    pub derived_epsilon: f64,
    /// The overlap that it is clipped with.
    pub epsilon: f64,
    /// The box of its mesh at rest.
    pub extent: Extent,
    /// The deformable mesh, if it had to be merged from the asset's parts.
    merged_mesh: Option<Arc<Mesh>>,
}

impl Shape {
    /// A rigid shape at the finest level.
    fn new(scene: &Scene, model: usize, source: SourceMesh) -> Self {
        let asset = &scene.models[model].asset;
        let mesh = match source {
            SourceMesh::Deformable => asset.deformable(),
            SourceMesh::Rigid(index) => Cow::Borrowed(&asset.meshes[index]),
        };
        Self {
            model,
            source,
            level: 0,
            mode: None,
            cage: None,
            branch_binding: None,
            copies: vec![],
            instances: 0,
            derived_epsilon: 0.0,
            epsilon: 0.0,
            extent: mesh.extent(),
            curves: mesh
                .has_curves()
                .then(|| ShapeCurves { has_ribbons: mesh.has_ribbons(), ..ShapeCurves::default() }),
            merged_mesh: if let Cow::Owned(merged) = mesh { Some(merged.into()) } else { None },
        }
    }

    /// The same mesh as `new` would give it.
    fn as_rigid(&self) -> Self {
        Self {
            level: 0,
            mode: None,
            cage: None,
            branch_binding: None,
            copies: vec![],
            instances: 0,
            derived_epsilon: 0.0,
            epsilon: 0.0,
            merged_mesh: self.merged_mesh.clone(),
            ..*self
        }
    }

    /// The same with any curves at this level, and perhaps stirred.
    fn with_curves(self, thinning: u8, is_stirred: bool) -> Self {
        let is_stirred = is_stirred && self.mode.is_some();
        Self { curves: self.curves.map(|curves| ShapeCurves { thinning, is_stirred, ..curves }), ..self }
    }

    /// The same shape, with no copies listed.
    pub fn without_copies(&self) -> Self {
        Self {
            copies: vec![],
            cage: self.cage.clone(),
            branch_binding: self.branch_binding.clone(),
            merged_mesh: self.merged_mesh.clone(),
            ..*self
        }
    }

    pub fn mesh<'a>(&'a self, scene: &'a Scene) -> &'a Mesh {
        let asset = &scene.models[self.model].asset;
        match (self.source, &self.merged_mesh, &asset.deforming) {
            (SourceMesh::Rigid(index), ..) => &asset.meshes[index],
            (_, Some(merged), _) => merged,
            (_, _, Some(deforming)) => deforming,
            (_, None, None) => &asset.meshes[asset.parts[0].mesh as usize],
        }
    }

    /// The vertices that each deforming copy poses: its cage's or, in exact mode, its mesh's.
    pub fn moving_vertices(&self, scene: &Scene) -> usize {
        match (&self.cage, self.mode) {
            (Some(cage), _) => cage.vertices.len(),
            (None, Some(_)) => self.mesh(scene).positions.len(),
            (None, None) => 0,
        }
    }

    /// Whether each exact copy poses the normals of ribbons.
    pub fn poses_normals(&self) -> bool {
        self.mode == Some(Mode::Exact) && self.curves.is_some_and(|curves| curves.has_ribbons)
    }

    pub fn is_stirred(&self) -> bool {
        self.curves.is_some_and(|curves| curves.is_stirred)
    }

    /// The room that each copy has for those vertices. They may each have a normal too, or a twin that wind stirs.
    pub fn posed_vertices(&self, scene: &Scene) -> usize {
        let has_twins = self.poses_normals() || self.cage.is_some() && self.is_stirred();
        self.moving_vertices(scene) * if has_twins { 2 } else { 1 }
    }

    /// What moves its moving vertices.
    pub fn binding<'a>(&'a self, scene: &'a Scene) -> &'a Binding {
        self.cage.as_ref().map_or(&self.mesh(scene).binding, |cage| &cage.binding)
    }

    /// Its model's branches and what ties its vertices to them, if its copies deform in a physical wind.
    pub fn plant<'a>(&'a self, scene: &'a Scene) -> Option<(&'a Beams, &'a Binding)> {
        let binding = self.branch_binding.as_ref()?;
        let beams = &scene.models[self.model].plant.as_ref()?.beams;
        Some(match binding {
            BranchBinding::Skin => (beams, beams.skin()),
            BranchBinding::OfCage(binding) => (beams, binding),
        })
    }

    /// The branches that each copy poses.
    pub fn branches(&self, scene: &Scene) -> usize {
        self.plant(scene).map_or(0, |(beams, _)| beams.branches().len())
    }

    /// The tets that a device traces.
    pub fn tets(&self) -> usize {
        self.cage
            .as_ref()
            .map_or(0, |cage| if self.curves.is_some() { cage.traced_tets() } else { cage.surface_tets() })
    }

    /// The joints that each copy poses. Normals follow the mesh's own, whatever moves the cage.
    pub fn joints(&self, scene: &Scene) -> usize {
        let is_skinned = self.mesh(scene).binding.has_joints();
        if is_skinned { scene.models[self.model].asset.rig.joints.len() } else { 0 }
    }

    /// Whether both trace the same mesh through the same cage, in the same mode. Their overlaps may differ.
    pub fn has_same_geometry(&self, other: &Self) -> bool {
        let cage = |shape: &Self| shape.cage.as_ref().map(Arc::as_ptr);
        let binding = |shape: &Self| match shape.branch_binding.as_ref()? {
            BranchBinding::Skin => Some(std::ptr::null()),
            BranchBinding::OfCage(binding) => Some(Arc::as_ptr(binding)),
        };
        (self.model, self.source, self.mode, self.curves, cage(self), binding(self))
            == (other.model, other.source, other.mode, other.curves, cage(other), binding(other))
    }

    /// Its cage's μMeshes, clipped again so that they overlap by its ε. Returns `None` if it has no cage.
    pub fn overlapping_micro_meshes(
        &self,
        scene: &Scene,
        cache: Option<&Cache>,
    ) -> Option<Cow<'_, [MicroMesh]>> {
        let cage = self.cage.as_ref()?;
        let mesh = self.mesh(scene);
        Some(match cache {
            _ if self.epsilon == 0.0 => Cow::Borrowed(&cage.meshes[..cage.surface_tets()]),
            Some(cache) => Cow::Owned(cook::with_overlap_cached(cage, mesh, self.epsilon, cache)),
            None => Cow::Owned(cook::with_overlap(cage, mesh, self.epsilon)),
        })
    }
}

/// A copy whose vertices move.
#[derive(Clone, Copy, PartialEq)]
pub struct DeformingEntry {
    /// Its index in the scene.
    pub copy: u32,
    pub shape: u32,
}

/// Rigid instances of one copy: one for each part in a group of its asset's, or one for its coarsest level of detail.
#[derive(Clone, Copy, PartialEq)]
pub struct RigidEntry {
    /// Its index in the scene.
    pub copy: u32,
    /// The shape of the asset's first mesh, which the others follow. Its top bits hold `COARSEST_LEVEL` and the group.
    first_shape: u32,
}

impl RigidEntry {
    const COARSEST_LEVEL: u32 = 1 << 31;
    const SHAPE_BITS: u32 = 31 - u8::BITS;

    pub fn first_shape(self) -> u32 {
        self.first_shape % (1 << Self::SHAPE_BITS)
    }

    /// The group of parts that it shows, as `Model::parts_of_group` takes it.
    pub fn group(self) -> u8 {
        (self.first_shape >> Self::SHAPE_BITS) as u8
    }

    /// Whether it shows the deformable mesh as that is stored, in place of the parts.
    pub fn is_coarsest_level(self) -> bool {
        self.first_shape & Self::COARSEST_LEVEL != 0
    }

    /// The shape of each of its instances, and the node that it moves with, if any.
    pub fn instances(self, scene: &Scene) -> impl ExactSizeIterator<Item = (u32, Option<u32>)> {
        let own_parts =
            || scene.models[scene.copies.template(self.copy as usize).model].parts_of_group(self.group());
        let parts = (!self.is_coarsest_level()).then(own_parts);
        (0..parts.map_or(1, <[_]>::len)).map(move |index| match parts {
            None => (self.first_shape(), None),
            Some(parts) => (self.first_shape() + parts[index].mesh, Some(parts[index].node)),
        })
    }
}

/// Totals over all copies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub tets: u64,
    pub cage_vertices: u64,
    pub joints: u64,
    pub branches: u64,
    pub rigid_instances: u64,
    /// The source triangles of the copies that deform.
    pub animated_triangles: u64,
    pub rigid_triangles: u64,
}

/// Which shape each copy of a scene is traced with. A hit numbers the deforming copies, and then the rigid instances.
#[derive(Clone, Default)]
pub struct Arrangement {
    pub shapes: Vec<Shape>,
    pub deforming: Vec<DeformingEntry>,
    pub rigid: Vec<RigidEntry>,
    pub counts: Counts,
    /// The warning that some copies are too far away to be traced, if any are.
    pub warning: Option<Warning>,
    /// For each model that is caged, the shape with the finest of its cages that is in use.
    finest_caged_shapes: FxHashMap<usize, usize>,
}

/// The shapes that copies have asked for so far.
struct ShapeIndex<'a> {
    scene: &'a Scene,
    mode: Mode,
    /// A shape of each mesh that has been seen, in this arrangement or the last, so that none is merged or measured twice.
    of_mesh: FxHashMap<(usize, SourceMesh), Shape>,
    of_level: FxHashMap<ShapeKey, u32>,
    /// For each model and each level of its strands, the shape of its first rigid mesh.
    first_rigid: Vec<Vec<Option<u32>>>,
    views: Vec<View>,
    /// For each model, what its strands are like, if its distant copies have fewer.
    usual_strands: Vec<Option<UsualStrand>>,
}

/// What tells apart the shapes of the meshes that cages move.
#[derive(PartialEq, Eq, Hash)]
struct ShapeKey {
    model: usize,
    level: u8,
    is_plant: bool,
    is_stirred: bool,
    thinning: u8,
}

impl ShapeIndex<'_> {
    fn plain_shape(&mut self, model: usize, source: SourceMesh) -> Shape {
        self.of_mesh.entry((model, source)).or_insert_with(|| Shape::new(self.scene, model, source)).clone()
    }

    /// The shape of the mesh that the copy's cage moves, at a level of detail.
    fn deformable(&mut self, copy: &ModelCopy, level: u8, thinning: u8, shapes: &mut Vec<Shape>) -> u32 {
        let model = &self.scene.models[copy.model];
        let own_mode = model.mode_or(self.mode);
        let thinning = if own_mode == Mode::Exact { 0 } else { thinning };
        let is_stirred = copy.physical_wind().is_some();
        let key = ShapeKey { model: copy.model, level, is_plant: copy.is_plant(), is_stirred, thinning };
        if let Some(&shape) = self.of_level.get(&key) {
            return shape;
        }
        let mut branch_binding = None;
        let (mode, cage) = match model.level(level) {
            _ if copy.is_plant() && (own_mode == Mode::Exact || level == EXACT_LEVEL) => {
                branch_binding = Some(BranchBinding::Skin);
                (Some(Mode::Exact), None)
            }
            _ if copy.is_plant() => {
                let level = &model.plant.as_ref().expect("it is cooked").levels[usize::from(level)];
                let (cage, binding) = level.cage.clone().unzip();
                branch_binding = binding.map(BranchBinding::OfCage);
                (cage.is_some().then_some(own_mode), cage)
            }
            Some(level) if level.cage.is_none() => (None, None),
            _ if own_mode == Mode::Exact || level == EXACT_LEVEL => (Some(Mode::Exact), None),
            Some(level) => (Some(own_mode), level.cage.clone()),
            None => (Some(own_mode), model.cage.clone()),
        };
        self.of_level.insert(key, shapes.len() as u32);
        let shape = Shape {
            level,
            mode,
            cage,
            branch_binding,
            ..self.plain_shape(copy.model, SourceMesh::Deformable)
        };
        shapes.push(shape.with_curves(thinning, is_stirred));
        shapes.len() as u32 - 1
    }

    /// The level of a copy's strands.
    fn thinning_of(&self, copy: u32, template: &ModelCopy) -> u8 {
        let level_for =
            |usual| strand_level(self.scene, &self.views, &self.scene.copies.get(copy as usize), usual);
        self.usual_strands[template.model].map_or(0, level_for)
    }

    fn first_rigid(&mut self, model: usize, thinning: u8, shapes: &mut Vec<Shape>) -> u32 {
        let level = usize::from(thinning);
        if let Some(&Some(first)) = self.first_rigid[model].get(level) {
            return first;
        }
        let first = shapes.len() as u32;
        let meshes = 0..self.scene.models[model].asset.meshes.len();
        shapes.extend(
            meshes.map(|mesh| self.plain_shape(model, SourceMesh::Rigid(mesh)).with_curves(thinning, false)),
        );
        let of_levels = &mut self.first_rigid[model];
        of_levels.resize(of_levels.len().max(level + 1), None);
        *of_levels[level].insert(first)
    }
}

/// Where the camera is in each of the shot's views.
fn camera_positions(scene: &Scene) -> Vec<DVec3> {
    scene.views().iter().map(|view| view.camera_to_world.translation).collect()
}

/// Whether each copy is too far away to be traced, and the warning for those that are.
fn far_copies(scene: &Scene) -> (Vec<bool>, Option<Warning>) {
    let cameras = camera_positions(scene);
    let is_too_far: Vec<bool> =
        scene.copies.par_iter().map(|copy| epsilon::is_too_far(scene, &copy, &cameras)).collect();
    let mut warning = Warning::left_out("copies that are too far from the camera to have a shape");
    for index in (0..is_too_far.len()).filter(|&index| is_too_far[index]) {
        warning.add_subject(|| Subject::Prim(scene.copies.get(index).name()));
    }
    (is_too_far, (warning.count > 0).then_some(warning))
}

/// Gives now, without cooking, the warnings of far copies that rendering these frames would come to.
pub fn warn_of_far_copies(scene: &mut Scene, frames: &[i32], context: &Context) {
    let blocks = scene.blocks();
    let earlier_block = scene.block;
    for frames in blocks.split(frames) {
        scene.enter_block(blocks.of(frames[0]));
        if let (_, Some(warning)) = far_copies(scene) {
            context.give(warning);
        }
    }
    scene.enter_block(earlier_block);
}

impl Arrangement {
    /// Arranges a scene whose cages are cooked. `earlier` is its arrangement before an edit, or an empty one.
    pub fn new(scene: &Scene, options: TraceOptions, earlier: &Self) -> Result<Self> {
        let cameras = camera_positions(scene);
        let (is_too_far, warning) = far_copies(scene);
        let mut arrangement = Self { warning, ..Self::default() };

        let usual_strand = |model: &crate::scene::Model| {
            (scene.settings.lod > 0.0 && model.asset.has_curves())
                .then(|| UsualStrand::of_asset(&model.asset))?
        };
        let mut index = ShapeIndex {
            scene,
            mode: options.mode,
            of_mesh: earlier
                .shapes
                .iter()
                .map(|shape| ((shape.model, shape.source), shape.as_rigid()))
                .collect(),
            of_level: FxHashMap::default(),
            first_rigid: vec![Vec::new(); scene.models.len()],
            views: scene.views(),
            usual_strands: scene.models.iter().map(usual_strand).collect(),
        };
        for (group, template) in scene.copies.groups() {
            for copy in group.filter(|&copy| !is_too_far[copy]) {
                arrangement.add_copy(copy as u32, template, &mut index);
            }
        }
        arrangement.rigid.shrink_to_fit();
        arrangement.count(scene);
        arrangement.check_counts()?;

        for shape in arrangement.shapes.iter_mut().filter(|shape| shape.mode == Some(Mode::Fast)) {
            let entries = shape.copies.par_iter().map(|&entry| arrangement.deforming[entry as usize]);
            let copies = entries.map(|entry| scene.copies.get(entry.copy as usize));
            shape.derived_epsilon = epsilon::derive(scene, shape, copies, &cameras);
            shape.epsilon = options.epsilon.unwrap_or(shape.derived_epsilon);
        }

        let shapes = &arrangement.shapes;
        for (index, shape) in shapes.iter().enumerate().filter(|(_, shape)| shape.cage.is_some()) {
            let finest = arrangement.finest_caged_shapes.entry(shape.model).or_insert(index);
            if shape.level < shapes[*finest].level {
                *finest = index;
            }
        }
        Ok(arrangement)
    }

    /// What a later arrangement may take from this one, once some models have been replaced. It has no copies.
    pub fn with_models(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let shapes = self.shapes.iter().filter(|shape| is_kept(shape.model));
        Self {
            shapes: shapes.map(Shape::without_copies).collect(),
            warning: self.warning.clone(),
            ..Self::default()
        }
    }

    /// The first copy of one caged shape and nothing else, with an overlap of its own.
    pub fn isolate(&self, scene: &Scene, shape: usize, epsilon: f64, shows_curves: bool) -> Self {
        let source = &self.shapes[shape];
        let curves = source.curves.filter(|_| shows_curves);
        let mut alone =
            Self { shapes: vec![Shape { epsilon, curves, ..source.without_copies() }], ..Self::default() };
        alone.add_deforming(self.deforming[source.copies[0] as usize].copy, 0);
        alone.count(scene);
        alone
    }

    fn add_copy(&mut self, copy: u32, template: &ModelCopy, index: &mut ShapeIndex) {
        let scene = index.scene;
        let asset = &scene.models[template.model].asset;
        let deforms = scene.deforms(template);
        let thinning = index.thinning_of(copy, template);
        if deforms {
            let shape =
                index.deformable(template, scene.copies.level(copy as usize), thinning, &mut self.shapes);
            if self.shapes[shape as usize].mode.is_some() {
                self.add_deforming(copy, shape);
            } else {
                self.rigid.push(RigidEntry { copy, first_shape: shape | RigidEntry::COARSEST_LEVEL });
                self.shapes[shape as usize].instances += 1;
            }
        }

        // If the asset has no deforming mesh, a cage holds the parts themselves.
        let cage_holds_parts = deforms && asset.deforming.is_none();
        if !asset.parts.is_empty() && !cage_holds_parts {
            let first_shape = index.first_rigid(template.model, thinning, &mut self.shapes);
            for group in scene.part_groups(template.model, copy as usize) {
                let first_shape = first_shape | u32::from(group) << RigidEntry::SHAPE_BITS;
                let entry = RigidEntry { copy, first_shape };
                self.rigid.push(entry);
                for part in scene.models[template.model].parts_of_group(group) {
                    self.shapes[(entry.first_shape() + part.mesh) as usize].instances += 1;
                }
            }
        }
    }

    fn add_deforming(&mut self, copy: u32, shape: u32) {
        self.shapes[shape as usize].copies.push(self.deforming.len() as u32);
        self.deforming.push(DeformingEntry { copy, shape });
    }

    /// Adds up `counts`, once all copies have their shapes.
    fn count(&mut self, scene: &Scene) {
        for shape in &self.shapes {
            let copies = shape.copies.len() as u64;
            let triangles = shape.mesh(scene).triangles.len() as u64;
            self.counts.cage_vertices += copies * shape.posed_vertices(scene) as u64;
            self.counts.tets += copies * shape.tets() as u64;
            self.counts.joints += copies * shape.joints(scene) as u64;
            self.counts.branches += copies * shape.branches(scene) as u64;
            self.counts.animated_triangles += copies * triangles;
            self.counts.rigid_instances += shape.instances;
            self.counts.rigid_triangles += shape.instances * triangles;
        }
    }

    /// Kernels number all of these with 32 bits.
    fn check_counts(&self) -> Result<()> {
        let most_shapes = 1 << RigidEntry::SHAPE_BITS;
        if self.shapes.len() > most_shapes {
            return Err(Error::Memory(format!(
                "the shot has over {most_shapes} different meshes, which is the limit"
            )));
        }
        let Counts { tets, cage_vertices, joints, branches, rigid_instances, .. } = self.counts;
        let most = tets
            .max(cage_vertices)
            .max(joints)
            .max(branches)
            .max(rigid_instances + self.deforming.len() as u64);
        if most < u64::from(u32::MAX) {
            return Ok(());
        }
        Err(Error::Memory(format!(
            "the shot has {most} tets, moving vertices, joints, branches or parts, and the limit is {}; use fewer copies or coarser grids",
            u32::MAX - 1
        )))
    }

    /// Whether both give every copy the same geometry.
    pub fn has_same_copies(&self, other: &Self) -> bool {
        self.deforming == other.deforming
            && self.rigid == other.rigid
            && self.shapes.len() == other.shapes.len()
            && self.shapes.iter().zip(&other.shapes).all(|(own, other)| own.has_same_geometry(other))
    }

    /// For each number that a hit can name: the copy's index in the scene, and its shape.
    pub fn hit_targets<'a>(&'a self, scene: &'a Scene) -> impl Iterator<Item = (u32, u32)> {
        let rigid =
            self.rigid.iter().flat_map(|entry| entry.instances(scene).map(|(shape, _)| (entry.copy, shape)));
        self.deforming.iter().map(|entry| (entry.copy, entry.shape)).chain(rigid)
    }

    /// The overlap of the finest of the model's cages that is in use.
    pub fn epsilon_of(&self, model: usize) -> Option<f64> {
        self.finest_caged_shapes.get(&model).map(|&shape| self.shapes[shape].epsilon)
    }
}
