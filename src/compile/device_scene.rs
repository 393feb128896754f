//! The [`DeviceScene`]: all that a device knows of a scene, as tables with no addresses in them.

use super::{
    CompiledScene, MicroMeshTables, PatternTables, PlantTables, RigTables, Table, TravelTables,
    VarietyTables, environment, film, shapes,
};
use crate::asset::Image;
use crate::bvh::{Bvh, Topology};
use crate::error::Result;
use crate::host_kernels;
use crate::layout::{
    self, Affine, CageLeaf, DeformingCopy, Influence, KeySpan, LightNode, RigidCopy, SampleJob,
};
use crate::prepare::Counts;
use crate::scene::Pass;
use glam::{Mat3, Vec2, Vec3};
use std::sync::{Arc, OnceLock};

/// The kinds of device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceKind {
    Cpu,
    Cuda,
    Optix,
}

/// Whose BVHs rays are traced through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Traversal {
    /// Tetrace's own, whose topology comes with the scene.
    Software,
    /// OptiX's, which the device builds.
    Optix,
}

impl DeviceKind {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Cuda, Self::Optix];

    /// Its word in `--device`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Optix => "optix",
        }
    }

    pub fn traversal(self) -> Traversal {
        if self == Self::Optix { Traversal::Optix } else { Traversal::Software }
    }
}

/// A token for one state of one scene. A pose suits only the tables that have its revision.
#[derive(Clone, Default)]
pub struct Revision(Arc<()>);

impl PartialEq for Revision {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// How a shape's copies are traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShapeKind {
    Rigid,
    Fast,
    Strict,
    Exact,
}

/// The arrays of a `layout::Binding`.
#[derive(Clone, Default)]
pub struct BindingTables {
    pub starts: Table<u32>,
    pub influences: Table<Influence>,
    pub offsets: Table<Vec3>,
    pub normal_offsets: Table<Vec3>,
    pub dual_blends: Table<layout::DualBlend>,
    pub spans: Table<KeySpan>,
    pub keys: Table<Vec3>,
    pub key_normals: Table<Vec3>,
}

impl BindingTables {
    /// Whether it has neither joints nor keys.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty() && self.spans.is_empty()
    }
}

/// A source mesh, which all of a model's levels of detail share.
#[derive(Clone)]
pub struct MeshTables {
    pub positions: Table<Vec3>,
    pub normals: Table<Vec3>,
    pub tangents: Table<layout::Tangent>,
    pub uvs: Table<Vec2>,
    pub colors: Table<layout::Color16>,
    pub primvars: Table<layout::Float4>,
    pub triangles: Table<layout::Triangle>,
    pub segments: Table<layout::CurveSegment>,
    pub binding: BindingTables,
    /// It is empty unless the binding has joints.
    pub rig: RigTables,
    /// It is empty unless some copies of the model stand in a physical wind.
    pub plant: PlantTables,
    pub splat_windows: Table<Vec2>,
    pub splat_harmonics: Table<Vec3>,
}

/// A cage, without its fragments.
#[derive(Clone)]
pub struct CageTables {
    pub vertices: Table<Vec3>,
    pub tets: Table<layout::Tet>,
    pub binding: BindingTables,
    pub key_maps: Table<Affine>,
    pub curves: super::curves::CurveTetTables,
    /// For software traversal: the items of `ShapeTables::copy_bvh`.
    pub leaves: Table<CageLeaf>,
}

/// The arrays of a `layout::MeshLight`.
#[derive(Clone, Default)]
pub struct MeshLightTables {
    pub nodes: Table<LightNode>,
    pub leaves: Table<u32>,
    pub starts: Table<u32>,
    pub fragments: Table<layout::EmissiveFragment>,
    pub slack: f32,
}

/// What all copies of one shape share.
#[derive(Clone)]
pub struct ShapeTables {
    pub kind: ShapeKind,
    /// The shape's numbers, with null for every address.
    pub constants: layout::Shape,
    pub mesh: MeshTables,
    pub cage: Option<CageTables>,
    /// One for each vertex that its copies pose, if a physical wind stirs its curves.
    pub flexes: Table<layout::Flex>,
    /// What ties the vertices that its copies pose to `MeshTables::plant`, if a physical wind moves them.
    pub branch_binding: Option<BindingTables>,
    /// For software traversal: the topology that each deforming copy refits, over tets or over triangles.
    pub copy_bvh: Arc<Bvh>,
    /// A cage's fragments with their overlap, or any other mesh whole. Strict mode has none.
    pub instanced: Option<MicroMeshTables>,
    /// Whether most poses trace some tet in world space, so that those fragments are there from the start.
    pub expects_world_tets: bool,
    pub(super) world: Arc<OnceLock<MicroMeshTables>>,
    pub mesh_light: MeshLightTables,
}

impl ShapeTables {
    /// The fragments as they were cooked, for tets in world space, if any pose has asked for them.
    pub fn world(&self) -> Option<&MicroMeshTables> {
        self.world.get()
    }

    pub fn has_curves(&self) -> bool {
        !self.mesh.segments.is_empty()
    }

    /// Whether any of its instanced fragments, or of its curves, may be partly clear.
    pub fn has_alpha(&self) -> bool {
        self.constants.curves.has_alpha != 0
            || self.instanced.as_ref().is_some_and(|instanced| instanced.has_alpha)
    }

    /// What moves the vertices that its copies pose.
    pub fn cage_binding(&self) -> &BindingTables {
        self.cage.as_ref().map_or(&self.mesh.binding, |cage| &cage.binding)
    }
}

/// The copies, in the order that hits number them.
pub struct CopyTables {
    pub deforming: Table<DeformingCopy>,
    pub rigid: Table<RigidCopy>,
    /// Whether poses replace any of those.
    pub moves_rigid: bool,
    /// The copies of either kind that the device places in each pose.
    pub travel: TravelTables,
    /// For each shape, the indices of its deforming copies.
    pub batches: Vec<Table<u32>>,
    pub counts: Counts,
    /// For software traversal: the topology over all copies.
    pub top_bvh: Arc<Topology>,
    /// With Cryptomatte: each copy's id followed by its asset's, and each material's.
    pub copy_ids: Table<u32>,
    pub material_ids: Table<u32>,
    pub variety: VarietyTables,
}

/// The arrays of a `layout::Environment`, and its numbers.
#[derive(Clone)]
pub struct EnvironmentTables {
    pub constants: layout::Environment,
    pub texels: Table<Vec3>,
    pub row_cdf: Table<f32>,
    pub column_cdf: Table<f32>,
}

/// The tables that only another environment or other settings change.
#[derive(Clone)]
pub struct FixedTables {
    pub environment: EnvironmentTables,
    /// Each dome's image.
    pub domes: Vec<EnvironmentTables>,
    pub filter: Table<f32>,
    pub srgb_to_linear: Table<f32>,
    /// The matrix from linear Rec.709 to the film's colour space.
    pub to_film: Mat3,
}

/// What a [`DeviceScene`] holds.
pub struct SceneTables {
    pub revision: Revision,
    pub traversal: Traversal,
    /// The `FEATURE_` flags that its kernels need in every pose.
    pub features: u32,
    /// Whether it can be traced with `TRACE_REFERENCE`.
    pub with_reference: bool,
    pub shapes: Vec<ShapeTables>,
    pub copies: Arc<CopyTables>,
    pub materials: Table<layout::Material>,
    /// Each texture, with null for its address, and its texels.
    pub textures: Vec<(layout::Texture, Table<u32>)>,
    pub paged: Arc<super::PagedTables>,
    /// Each material's cutout, likewise.
    pub cutouts: Vec<(layout::Cutout, Table<u32>)>,
    pub patterns: PatternTables,
    pub albedos: Table<Vec2>,
    pub light_count: usize,
    pub light_node_count: usize,
    pub light_leaves: Table<u32>,
    pub light_tables: Table<f32>,
    pub link_classes: Table<layout::LinkClass>,
    pub copy_link_classes: Table<u16>,
    pub sky_group: u32,
    pub fixed: FixedTables,
    /// The job for the whole film, with no samples, no seed and no addresses.
    pub sample_job: SampleJob,
}

/// A compiled scene's tables. Only `compile` can make one and nobody can change one, so every index in it
/// is in range: the devices' safety rests on that. Its clones share it.
#[derive(Clone)]
pub struct DeviceScene(Arc<SceneTables>);

impl DeviceScene {
    /// The `FEATURE_` flags that kernels need in a pose, which may trace some tets in world space.
    pub fn features_in_pose(&self, has_world_tets: bool) -> u32 {
        let traces_alpha = |shape: &ShapeTables| {
            shape.has_alpha() || has_world_tets && shape.world().is_some_and(|world| world.has_alpha)
        };
        let world_tets = if has_world_tets { layout::FEATURE_WORLD_TETS } else { 0 };
        let alpha = if self.shapes.iter().any(traces_alpha) { layout::FEATURE_ALPHA } else { 0 };
        self.features | world_tets | alpha
    }
}

impl std::ops::Deref for DeviceScene {
    type Target = SceneTables;

    fn deref(&self) -> &SceneTables {
        &self.0
    }
}

/// The tables that were last made for one kind of traversal.
#[derive(Clone, Default)]
struct TraversalCache {
    shapes: shapes::ShapeCache,
    copies: Option<Arc<CopyTables>>,
}

/// The tables that earlier `DeviceScene`s had, for the next one to share.
#[derive(Clone, Default)]
pub(super) struct TableCache {
    by_traversal: [TraversalCache; 2],
    fixed: Option<FixedTables>,
    albedos: Table<Vec2>,
}

impl TableCache {
    pub fn forget_environment(&mut self) {
        self.fixed = None;
    }

    pub fn shapes(&mut self) -> impl Iterator<Item = &mut shapes::ShapeCache> {
        self.by_traversal.iter_mut().map(|cache| &mut cache.shapes)
    }

    pub fn forget_copies(&mut self) {
        self.by_traversal.iter_mut().for_each(|cache| cache.copies = None);
    }
}

impl CompiledScene {
    fn fixed_tables(&self) -> Result<FixedTables> {
        let settings = &self.scene.settings;
        Ok(FixedTables {
            environment: environment::compile(&self.scene.environment, settings.space)?,
            domes: environment::compile_domes(&self.scene.environment.domes, settings.space)?,
            filter: film::filter_table(settings).into(),
            srgb_to_linear: (0..=u8::MAX)
                .map(|byte| Image::srgb_to_linear(f32::from(byte) / 255.0))
                .collect(),
            to_film: settings.space.matrix_from_rec709(),
        })
    }

    /// The tables for one kind of traversal, with every edit so far. Those that no edit has touched are the earlier ones.
    pub fn device_scene(&mut self, traversal: Traversal) -> Result<DeviceScene> {
        self.update()?;
        // If anything fails below, the next call makes the tables afresh.
        let mut cache = std::mem::take(&mut self.tables.by_traversal[traversal as usize]);
        let shapes = cache.shapes.compile(self, traversal)?;
        let with_mattes = self.scene.settings.aovs.has(Pass::Cryptomatte);
        let copies =
            cache.copies.get_or_insert_with(|| self.copy_tables(traversal, with_mattes).into()).clone();
        self.tables.by_traversal[traversal as usize] = cache;

        let fixed = self.tables.fixed.take().map_or_else(|| self.fixed_tables(), Ok)?;
        self.tables.fixed = Some(fixed.clone());
        let albedos = host_kernels::albedo_tables(self.materials.has_solids(), self.features());
        if self.tables.albedos.len() != albedos.len() {
            self.tables.albedos = Table::copy_of(albedos)?;
        }

        Ok(DeviceScene(Arc::new(SceneTables {
            revision: self.revision.clone(),
            traversal,
            features: self.features(),
            with_reference: self.with_reference,
            shapes,
            copies,
            materials: self.materials.table.clone(),
            textures: self.materials.textures_with_texels(),
            paged: self.materials.paged.tables.clone(),
            cutouts: self.materials.cutouts_with_cells(),
            patterns: self.pattern_tables(),
            albedos: self.tables.albedos.clone(),
            light_count: self.scene.lights.len(),
            light_node_count: self.light_tree.nodes.len(),
            light_leaves: self.light_tree.leaves.clone(),
            light_tables: self.light_tables.values.clone(),
            link_classes: self.links.classes.clone(),
            copy_link_classes: self.links.copy_classes.clone(),
            sky_group: self.sky_group(),
            fixed,
            sample_job: film::sample_job(&self.scene, self.film_layout()),
        })))
    }

    /// The `FEATURE_` flags that the scene's kernels need in every pose.
    fn features(&self) -> u32 {
        let scene = &*self.scene;
        let shapes = &self.arrangement.shapes;
        let lux = if self.has_lux_lights() { layout::FEATURE_LUX } else { 0 };
        let has_dual_skin = shapes.iter().any(|shape| shape.mesh(scene).binding.has_dual_quaternions());
        let dual = if has_dual_skin { layout::FEATURE_DUAL_QUATERNIONS } else { 0 };
        let has_curves = shapes.iter().any(|shape| shape.curves.is_some());
        let curves = if has_curves { layout::FEATURE_CURVES } else { 0 };
        let media = if scene.has_media() { layout::FEATURE_VOLUMES } else { 0 };
        let deep = if scene.settings.is_deep { layout::FEATURE_DEEP } else { 0 };
        let rare = lux | dual | curves | media | deep | self.materials.pattern_features();
        if shapes.iter().any(|shape| scene.models[shape.model].asset.splats().is_some()) {
            return layout::FEATURE_ALL_SURFACES | layout::FEATURE_SPLATS | rare;
        }
        let has_morphs_or_keys = shapes.iter().any(|shape| {
            let binding = &shape.mesh(scene).binding;
            binding.has_keys()
                || !binding.offsets.is_empty()
                || !binding.normal_offsets.is_empty()
                || scene.models[shape.model].asset.is_simulated()
        });
        let settings = &scene.settings;
        let is_rich = self.materials.is_rich
            || !self.light_tree.nodes.is_empty()
            || self.has_lux_lights()
            || self.copy_flags != 0
            || has_morphs_or_keys
            || self.has_variety()
            || has_dual_skin
            || has_curves
            || media | deep != 0
            || !scene.camera.is_pinhole()
            || settings.space != Default::default()
            || settings.bounce_limits != [None; 3]
            || settings.clamps != [None; 2]
            || settings.strategy != layout::STRATEGY_MIS;
        let rich = if is_rich { layout::FEATURE_RICH } else { 0 };
        let passes = if self.film_layout().planes > 1 { layout::FEATURE_PASSES } else { 0 };
        rich | passes | rare
    }
}
