//! Compiles a scene to a [`DeviceScene`], the flat tables that devices read, and poses it for each instant.
//!
//! After an edit, only the tables that depend on what has changed are made again.

mod adopt;
mod atmosphere;
pub mod bsdf;
mod camera;
mod copies;
mod curves;
mod cutout;
mod device_scene;
mod environment;
mod estimate;
mod film;
mod isolated;
mod light_lux;
mod light_shape;
mod light_tables;
mod light_tree;
mod lights;
mod links;
pub mod materials;
mod mattes;
mod mesh_light;
mod micro_meshes;
mod micromap;
mod mip_map;
mod moved;
mod moving;
mod paged;
mod patterns;
mod plants;
mod pose;
mod reframe;
mod rig;
mod rigid;
mod shapes;
mod table;
mod top_bvh;
mod travel;
mod trim;
mod unclip;
mod variety;
mod volumes;

pub use crate::scene::AirTables;
pub use camera::camera_query;
pub use device_scene::{
    BindingTables, CageTables, CopyTables, DeviceKind, DeviceScene, EnvironmentTables, MeshLightTables,
    ShapeKind, ShapeTables, Traversal,
};
pub use estimate::Purpose;
pub use film::{BAND_PIXELS, FilmLayout, sample_seed};
pub use isolated::IsolatedShape;
pub use mattes::{MATTE_LAYERS, matte_id, matte_names};
pub use micro_meshes::MicroMeshTables;
pub use micromap::{FOUR_STATES, Micromaps};
pub use moved::Moved;
pub use paged::PagedTables;
pub use patterns::PatternTables;
pub use plants::{BONE_SCRATCH_BYTES, PlantTables};
pub use pose::Pose;
pub use rig::RigTables;
pub use table::{HUGE_PAGE_BYTES, Table, TableBytes, huge_pages};
pub use travel::{CrowdTables, GroundTables, TravelTables};
pub use variety::VarietyTables;
pub use volumes::FrameGrids;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::layout::{DeformingCopy, RigidCopy};
use crate::memory::{self, Resident};
use crate::prepare::{self, Arrangement, CageChooser, RigidEntry, TraceOptions};
use crate::scene::{Changes, EditLog, ModelCopy, Scene, SceneEditor};
use copies::DeformingCopies;
use device_scene::{Revision, TableCache};
use light_tables::LightTables;
use light_tree::LightTree;
use links::Links;
use materials::Materials;
use moving::MovingCopies;
use rayon::prelude::*;
use rigid::RigidCopies;
use std::ops::Range;
use std::sync::Arc;
use top_bvh::TopBvhs;
use volumes::GridCache;

/// A scene, with everything that the host derives from it. A clone shares its larger tables.
#[derive(Clone)]
pub struct CompiledScene {
    /// Only an `IsolatedShape` or a clone ever shares it.
    scene: Arc<Scene>,
    edits: EditLog,
    options: TraceOptions,
    context: Context,
    /// `None` if the scene keeps the cages and the levels that it came with.
    cage_chooser: Option<CageChooser>,
    /// Whether strict mode is compiled beside the scene's own, for validation to compare with.
    with_reference: bool,
    revision: Revision,
    /// What the process held when the scene was first compiled.
    resident: Resident,
    /// The estimated bytes of the tables that were made before that was measured.
    early_table_bytes: u64,
    /// How many models it has been given by edits.
    models_made: u64,

    arrangement: Arrangement,
    deforming: DeformingCopies,
    rigid: RigidCopies,
    moving: MovingCopies,
    top_bvhs: TopBvhs,
    /// The copies that push stems aside.
    pushers: Vec<ModelCopy>,
    /// The flags that any copy has.
    copy_flags: u32,
    materials: Materials,
    /// One for each shape.
    mesh_lights: Vec<MeshLightTables>,
    light_tables: LightTables,
    light_tree: LightTree,
    /// The groups that the film keeps apart.
    light_groups: Vec<String>,
    links: Links,
    /// The heights of all that is in the shot, if its atmosphere must hold those.
    occupied_heights: Option<Range<f64>>,
    grids: GridCache,
    /// The larger tables, which are made only once a device asks for them.
    tables: TableCache,
}

/// Tessellates the models that wait for that, and warns of what is approximated in any of them.
fn prepare_models(scene: &mut Scene, context: &Context) -> Result<()> {
    prepare::tessellate(scene, context)?;
    prepare::warn_of_curves(scene, context);
    crate::scene::warn_of_joined_mattes(scene, context);
    scene.warn_of_unblurred_volumes(context);
    Ok(())
}

impl CompiledScene {
    /// Tessellates and cooks what the scene needs, chooses its levels of detail, and compiles it.
    pub fn new(mut scene: Scene, options: TraceOptions, context: &Context) -> Result<Self> {
        prepare_models(&mut scene, context)?;
        let mut compiled = Self::empty(scene.into(), options, context);
        compiled.cage_chooser = Some(CageChooser::default());
        compiled.recompile(&Changes::everything(&compiled.scene))?;
        // These stand for every frame's in the estimates of memory.
        compiled.grids_of(compiled.scene.frames_chosen_for()[0])?;
        Ok(Self { resident: Resident::measure(), ..compiled })
    }

    /// The same for a scene that is to be traced. One that lacks room for a record of each copy is refused first.
    pub fn for_tracing(scene: Scene, options: TraceOptions, context: &Context) -> Result<Self> {
        let least_bytes = size_of::<RigidEntry>() + size_of::<RigidCopy>();
        memory::check(scene.copies.len(), "copies", least_bytes).map_err(Error::Memory)?;
        Self::new(scene, options, context)
    }

    /// Compiles a scene with the cages and the levels that it has. A model that lacks a cage gets that of its recipe.
    pub fn with_given_cages(scene: Scene, options: TraceOptions, context: &Context) -> Result<Self> {
        let mut compiled = Self::empty(scene.into(), options, context);
        compiled.recompile(&Changes::everything(&compiled.scene))?;
        Ok(Self { resident: Resident::measure(), ..compiled })
    }

    fn empty(scene: Arc<Scene>, options: TraceOptions, context: &Context) -> Self {
        Self {
            scene,
            edits: EditLog::default(),
            options,
            context: context.clone(),
            cage_chooser: None,
            with_reference: false,
            revision: Revision::default(),
            resident: Resident::default(),
            early_table_bytes: 0,
            models_made: 0,
            arrangement: Arrangement::default(),
            deforming: DeformingCopies::default(),
            rigid: RigidCopies::default(),
            moving: MovingCopies::default(),
            top_bvhs: TopBvhs::default(),
            pushers: vec![],
            copy_flags: 0,
            materials: Materials::default(),
            mesh_lights: vec![],
            light_tables: LightTables::default(),
            light_tree: LightTree::default(),
            light_groups: vec![],
            links: Links::default(),
            occupied_heights: None,
            grids: GridCache::default(),
            tables: TableCache::default(),
        }
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn into_scene(self) -> Scene {
        Arc::unwrap_or_clone(self.scene)
    }

    pub fn arrangement(&self) -> &Arrangement {
        &self.arrangement
    }

    pub fn options(&self) -> TraceOptions {
        self.options
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The ids of the scene's lights and copies.
    pub fn ids(&self) -> &EditLog {
        &self.edits
    }

    /// Cooks every cage that these frames need, and clips it with its overlap, for later renders to find in the cache.
    pub fn fill_cache(mut self, frames: &[i32]) -> Result<()> {
        for frames in self.scene.blocks().split(frames) {
            self.choose_for(frames[0])?;
            for shape in &self.arrangement.shapes {
                shape.overlapping_micro_meshes(&self.scene, Some(&self.context.cache));
            }
        }
        Ok(())
    }

    /// Frees the tables that were kept for the next `DeviceScene` to share.
    pub fn forget_tables(&mut self) {
        self.tables = TableCache::default();
    }

    /// Opens the scene to edits, which `update` must then compile.
    pub fn edit(&mut self) -> SceneEditor<'_> {
        // No device may take a pose of the edited scene for one of the scene that it holds.
        self.revision = Revision::default();
        SceneEditor::new(Arc::make_mut(&mut self.scene), &mut self.edits)
    }

    /// Edits the scene into this frame's block, unless it is there. Returns whether there is that edit to compile.
    pub fn enter_block_of(&mut self, frame: i32) -> bool {
        let block = self.scene.blocks().of(frame);
        let is_another = block != self.scene.block;
        if is_another {
            self.edit().enter_block(block);
        }
        is_another
    }

    /// Makes its levels of detail and its overlaps those that this frame is rendered with.
    pub fn choose_for(&mut self, frame: i32) -> Result<()> {
        self.enter_block_of(frame);
        self.update().map(drop)
    }

    /// Compiles the edits so far, and returns whether there were any. If it fails, they wait for the next call.
    pub fn update(&mut self) -> Result<bool> {
        if self.edits.changes.is_empty() {
            return Ok(false);
        }
        self.undo_coarse_tessellations();
        let changes = self.edits.changes.clone();
        self.forget_replaced(&changes)?;
        self.recompile(&changes)?;
        self.edits.changes = Changes::default();
        Ok(true)
    }

    fn recompile(&mut self, changes: &Changes) -> Result<()> {
        self.revision = Revision::default();
        // The camera chooses the levels of detail and the overlaps.
        let rearranges = changes.camera || !changes.copies.is_empty();
        if rearranges {
            self.cook(changes)?;
            self.warn_of_cages(changes);
        }
        if !changes.materials.is_empty() || changes.has_fewer_models {
            self.materials = Materials::new(&self.scene, &self.materials, &self.context.warnings)?;
        }
        let keeps_shapes = !rearranges || self.rearrange(changes)?;
        self.update_mesh_lights(changes, keeps_shapes);
        self.moving.choose_for_host(&self.scene, &self.arrangement, &self.mesh_lights);
        if self.light_tables.values.is_empty() || changes.light_files {
            self.light_tables = LightTables::new(&self.scene)?;
        }
        if rearranges || changes.lights {
            let in_shot = |cause| Error::Input(format!("the shot: {cause}"));
            self.light_groups = links::light_groups(&self.scene).map_err(in_shot)?;
            self.links = Links::new(&self.scene, &self.arrangement).map_err(in_shot)?;
            self.occupied_heights = atmosphere::occupied_heights(&self.scene);
        }
        self.light_tree = self.build_light_tree();
        Ok(())
    }

    fn cook(&mut self, changes: &Changes) -> Result<()> {
        let scene = Arc::make_mut(&mut self.scene);
        match &mut self.cage_chooser {
            Some(chooser) => {
                chooser.forget_copies(&changes.copies);
                chooser.choose(scene, self.options.mode, &self.context)
            }
            None => {
                prepare::cook_as_given(scene, self.options.mode, &self.context.cache)?;
                prepare::plants::cook_as_given(scene, self.options.mode, &self.context)
            }
        }
    }

    /// Measures the cages themselves, so that one from the cache gets the warning that it got when it was cooked.
    fn warn_of_cages(&self, changes: &Changes) {
        for model in changes.copies.iter().map(|&model| &self.scene.models[model]) {
            let limited = model.cage.as_ref().zip(model.recipe.strain_limit);
            let share = limited.map(|(cage, limit)| crate::cook::strained_share(cage, limit));
            model.warn_of_strain(share, &self.context);
            model.warn_of_unseen_error(&self.context);
        }
    }

    /// Gives each copy its shape. Returns whether all have the geometry that they had.
    fn rearrange(&mut self, changes: &Changes) -> Result<bool> {
        let arrangement = Arrangement::new(&self.scene, self.options, &self.arrangement)?;
        if let Some(warning) = &arrangement.warning
            && arrangement.warning != self.arrangement.warning
        {
            self.context.warnings.give(warning);
        }
        let keeps_shapes = arrangement.has_same_copies(&self.arrangement);
        let has_new_records = !keeps_shapes || !changes.copies.is_empty() || changes.settings;
        if has_new_records {
            let count = arrangement.deforming.len();
            memory::check(count, "deforming copies", size_of::<DeformingCopy>()).map_err(Error::Memory)?;
        }
        self.arrangement = arrangement;
        if has_new_records {
            self.deforming = DeformingCopies::new(&self.scene, &self.arrangement);
            self.rigid = RigidCopies::default();
            self.moving = MovingCopies::new(&self.scene, &self.arrangement);
            self.top_bvhs = TopBvhs::new(&self.arrangement, self.moving.travelling);
            self.copy_flags = self.scene.copies.templates().map(|copy| copy.flags).reduce(|| 0, |a, b| a | b);
            self.pushers = self.scene.pushers();
            self.tables.forget_copies();
        }
        Ok(keeps_shapes)
    }

    fn update_mesh_lights(&mut self, changes: &Changes, keeps_shapes: bool) {
        self.mesh_lights.resize_with(self.arrangement.shapes.len(), MeshLightTables::default);
        for (mesh_light, shape) in self.mesh_lights.iter_mut().zip(&self.arrangement.shapes) {
            if !keeps_shapes || changes.materials.contains(&shape.model) {
                *mesh_light = mesh_light::compile(&self.scene, shape, &self.materials);
            }
        }
    }
}
