//! Turns a cooked shot into the flat arrays that kernels read. Addresses are left null: they belong
//! to a back end.

pub mod bvh;
mod copies;
mod epsilon;
mod film;
mod glow;
pub mod keys;
mod light_tree;
mod lights;
pub mod look;
mod mattes;
mod micro;
mod pose;
mod pyramid;
mod sky;
pub mod trees;

pub use copies::standing;
pub use epsilon::MAX_EPSILON;
pub use film::filter_table;
pub use glow::Glow;
pub use look::Look;
pub use mattes::{MATTES, matte_id, matte_names};
pub use micro::MicroArrays;
pub use pose::{Pose, camera_probe};
pub use sky::{SkyTables, sky_image};

use crate::asset::{Binding, Extent, Mesh};
use crate::cook::{self, Cage};
use crate::error::{Error, Result};
use crate::layout::DeformingCopy;
use crate::scene::{Mode, ModelCopy, Scene};
use light_tree::LightTree;
use std::borrow::Cow;
use std::sync::Arc;

/// How cages are traced.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraceOptions {
    /// For assets that name no mode of their own.
    pub mode: Mode,
    /// Replaces the derived overlap.
    pub epsilon: Option<f64>,
}

/// What all copies of one mesh share.
pub struct PackedShape<'a> {
    pub model: usize,
    /// As `ModelCopy::level`.
    pub level: u8,
    /// An earlier shape with the very same mesh.
    pub twin: Option<usize>,
    pub mesh: Cow<'a, Mesh>,
    /// `None` for a rigid mesh.
    pub mode: Option<Mode>,
    /// In fast and strict mode.
    pub cage: Option<&'a Cage>,
    /// Indices into `Packed::caged`.
    pub copies: Vec<u32>,
    pub first_material: u32,
    pub derived_epsilon: f64,
    pub epsilon: f64,
    /// Of the mesh at rest.
    pub extent: Extent,
}

impl PackedShape<'_> {
    /// What each deforming copy poses: its cage's vertices or, in exact mode, its mesh's.
    pub fn moving_vertices(&self) -> usize {
        self.mode.map_or(0, |_| self.cage.map_or(self.mesh.positions.len(), |cage| cage.vertices.len()))
    }

    /// What moves those.
    pub fn binding(&self) -> &Binding {
        self.cage.map_or(&self.mesh.binding, |cage| &cage.binding)
    }
}

/// The rigid parts of one copy: a shape and a node for each.
struct RigidParts<'a> {
    copy: &'a ModelCopy,
    first_shape: u32,
    /// In place of its parts, it shows the mesh that a cage would move, as that is stored.
    stiff: bool,
}

impl RigidParts<'_> {
    fn instances(&self, scene: &Scene) -> usize {
        if self.stiff { 1 } else { scene.models[self.copy.model].asset.parts.len() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub tets: u64,
    pub cage_vertices: u64,
    pub joints: u64,
    pub rigid_copies: u64,
    /// Source triangles, over all copies that deform.
    pub animated_triangles: u64,
    pub rigid_triangles: u64,
}

pub struct Packed<'a> {
    pub scene: &'a Scene,
    /// Strict mode is loaded too, for validation to compare with.
    pub with_reference: bool,
    pub look: Arc<Look>,
    pub shapes: Vec<PackedShape<'a>>,
    /// The copies that deform, in any mode.
    pub caged: Vec<DeformingCopy>,
    /// Beside `caged`.
    pub caged_sources: Vec<&'a ModelCopy>,
    /// The indices of those that have joints.
    skinned: Vec<u32>,
    /// How many there are, up to the last that travels.
    to_last_traveller: usize,
    rigid: Vec<RigidParts<'a>>,
    pub counts: Counts,
    /// Beside `shapes`.
    pub glows: Vec<Glow>,
    pub light_tree: LightTree,
    /// All that any copy has.
    flags: u32,
}

impl<'a> Packed<'a> {
    /// The shot must have been cooked.
    pub fn new(scene: &'a Scene, tracing: TraceOptions) -> Result<Self> {
        let (look, first_materials) = Look::new(scene)?;
        let mut packed = Self {
            scene,
            with_reference: false,
            look: Arc::new(look),
            shapes: vec![],
            caged: vec![],
            caged_sources: vec![],
            skinned: vec![],
            to_last_traveller: 0,
            rigid: vec![],
            counts: Counts::default(),
            glows: vec![],
            light_tree: LightTree::default(),
            flags: scene.copies.iter().fold(0, |all, copy| all | copy.flags),
        };
        let cameras = epsilon::camera_path(scene);
        packed.add_copies(epsilon::without_strays(scene, &cameras), &first_materials, tracing.mode);
        let Counts { tets, cage_vertices, joints, rigid_copies, .. } = packed.counts;
        let most = tets.max(cage_vertices).max(joints).max(rigid_copies + packed.caged.len() as u64);
        if most >= u64::from(u32::MAX) {
            return Err(Error::Memory(format!(
                "the shot has {most} tets, moving vertices, joints or parts, and the limit is {}; use fewer copies or coarser grids",
                u32::MAX - 1
            )));
        }
        let derived = epsilon::derive(&packed, &cameras);
        for (shape, derived) in
            packed.shapes.iter_mut().zip(derived).filter(|(shape, _)| shape.mode == Some(Mode::Fast))
        {
            (shape.derived_epsilon, shape.epsilon) = (derived, tracing.epsilon.unwrap_or(derived));
        }
        packed.glows = packed
            .shapes
            .iter()
            .map(|shape| Glow::of(shape, &scene.models[shape.model], &packed.look))
            .collect();
        packed.light_tree = packed.build_light_tree();
        Ok(packed)
    }

    /// One copy of a caged shape and nothing else, with its own overlap and a reference to compare
    /// with. `pose_alone` can then stand any of the shape's copies in it.
    pub fn alone(&self, shape: usize, epsilon: f64) -> Packed<'_> {
        let source = &self.shapes[shape];
        let mut alone = Packed {
            scene: self.scene,
            with_reference: true,
            look: self.look.clone(),
            shapes: vec![PackedShape {
                mesh: Cow::Borrowed(&source.mesh),
                twin: None,
                copies: vec![],
                epsilon,
                ..*source
            }],
            caged: vec![],
            caged_sources: vec![],
            skinned: vec![],
            to_last_traveller: 0,
            rigid: vec![],
            counts: Counts::default(),
            glows: vec![Glow::default()],
            light_tree: LightTree::default(),
            flags: 0,
        };
        if let Some(&copy) = source.copies.first() {
            alone.add_caged(self.caged_sources[copy as usize], 0);
        }
        alone
    }

    /// The overlap of the finest of the model's cages that is in use.
    pub fn epsilon_of(&self, model: usize) -> Option<f64> {
        let caged = self.shapes.iter().filter(|shape| shape.model == model && shape.cage.is_some());
        caged.min_by_key(|shape| shape.level).map(|shape| shape.epsilon)
    }

    /// For each copy that has any: its model, and their number.
    pub fn rigid_instances(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rigid.iter().map(|parts| (parts.copy.model, parts.instances(self.scene)))
    }

    /// For each number that a hit can name: the copy and its shape, if it stands for a mesh that deforms.
    pub fn deforming(&self) -> Vec<Option<(&ModelCopy, &PackedShape<'a>)>> {
        let of = |copy, shape: u32| (copy, &self.shapes[shape as usize]);
        let caged =
            self.caged_sources.iter().zip(&self.caged).map(|(&copy, caged)| Some(of(copy, caged.shape)));
        let rigid = self.rigid.iter().flat_map(|parts| {
            std::iter::repeat_n(
                parts.stiff.then(|| of(parts.copy, parts.first_shape)),
                parts.instances(self.scene),
            )
        });
        caged.chain(rigid).collect()
    }

    /// Whether a cage's exact fragments are needed from the start. Clips shear some tets in nearly
    /// every pose. Wind seldom does, so its cages wait until one asks.
    pub fn loads_world_fragments(&self, shape: &PackedShape) -> bool {
        shape.cage.is_some()
            && (self.with_reference || shape.mode == Some(Mode::Strict) || !shape.binding().is_empty())
    }

    /// What instances refer to: a cage's fragments with their overlap, or any other mesh whole.
    pub fn instanced(&self, shape: &PackedShape, with_bvh: bool) -> MicroArrays {
        match shape.cage {
            None => self.flatten(shape, &[micro::whole(&shape.mesh)], with_bvh),
            Some(cage) if shape.epsilon == 0.0 => self.flatten(shape, &cage.meshes, with_bvh),
            // Validation tries many overlaps, and should test the code rather than a cache.
            Some(cage) if self.with_reference => {
                self.flatten(shape, &cook::with_overlap(cage, &shape.mesh, shape.epsilon), with_bvh)
            }
            Some(cage) => self.flatten(
                shape,
                &cook::with_overlap_cached(
                    cage,
                    &shape.mesh,
                    shape.epsilon,
                    &crate::context::Context::default().cache,
                ),
                with_bvh,
            ),
        }
    }

    /// So that `instanced` finds them in the cache.
    pub fn cache_overlaps(&self) {
        for shape in self.shapes.iter().filter(|shape| shape.epsilon > 0.0) {
            shape.cage.inspect(|cage| {
                _ = cook::with_overlap_cached(
                    cage,
                    &shape.mesh,
                    shape.epsilon,
                    &crate::context::Context::default().cache,
                )
            });
        }
    }

    /// What world-space tets refer to: the fragments as they were cooked.
    pub fn world(&self, shape: &PackedShape) -> MicroArrays {
        self.flatten(shape, shape.cage.map_or(&[], |cage| &cage.meshes), true)
    }

    fn flatten(&self, shape: &PackedShape, meshes: &[cook::MicroMesh], with_bvh: bool) -> MicroArrays {
        let materials = &self.look.materials[shape.first_material as usize..];
        let has_alpha = |source: u32| {
            materials[shape.mesh.materials[source as usize] as usize].alpha_mode
                != crate::layout::ALPHA_OPAQUE
        };
        MicroArrays::new(meshes, with_bvh, shape.cage.is_some(), has_alpha)
    }
}
