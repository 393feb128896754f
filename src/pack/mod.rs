//! Turns a cooked shot into the flat arrays that kernels read. Addresses are left null: they belong
//! to a back end.

pub mod bvh;
mod copies;
mod epsilon;
mod look;
mod micro;
mod pose;

pub use epsilon::MAX_EPSILON;
pub use look::{Look, SkyTables};
pub use micro::MicroArrays;
pub use pose::Pose;

use crate::asset::Mesh;
use crate::cook::{self, Cage};
use crate::error::{Error, Result};
use crate::layout::CagedCopy;
use crate::scene::{Placement, Shot};
use std::borrow::Cow;
use std::sync::Arc;

/// OptiX's limit on instances, and on their ids.
const MAX_PIECES: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// An instance per tet, with fragments that overlap at seams.
    #[default]
    Fast,
    /// Every tet in world space: watertight, with no overlap.
    Strict,
}

/// How cages are traced.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracing {
    pub mode: Mode,
    /// Replaces the derived overlap.
    pub epsilon: Option<f64>,
}

/// What all copies of one mesh share.
pub struct PackedShape<'a> {
    pub model: usize,
    pub mesh: Cow<'a, Mesh>,
    pub cage: Option<&'a Cage>,
    pub first_material: u32,
    pub derived_epsilon: f64,
    pub epsilon: f64,
    /// The mesh's lowest Y and its height, which wind bends it by.
    pub base: f32,
    pub height: f32,
}

/// The rigid parts of one copy: a shape and a node for each.
struct RigidParts<'a> {
    copy: &'a Placement,
    first_shape: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub tets: u64,
    pub cage_vertices: u64,
    pub joints: u64,
    pub rigid_copies: u64,
    /// Source triangles, over all copies that a cage moves.
    pub animated_triangles: u64,
    pub rigid_triangles: u64,
}

pub struct Packed<'a> {
    pub shot: &'a Shot,
    pub mode: Mode,
    /// Strict mode is loaded too, for validation to compare with.
    with_reference: bool,
    pub look: Arc<Look>,
    pub shapes: Vec<PackedShape<'a>>,
    pub caged: Vec<CagedCopy>,
    /// Beside `caged`.
    pub caged_sources: Vec<&'a Placement>,
    rigid: Vec<RigidParts<'a>>,
    pub counts: Counts,
}

impl<'a> Packed<'a> {
    /// The shot must have been cooked.
    pub fn new(shot: &'a Shot, tracing: Tracing) -> Result<Self> {
        let (look, first_materials) = Look::new(shot)?;
        let mut packed = Self {
            shot,
            mode: tracing.mode,
            with_reference: false,
            look: Arc::new(look),
            shapes: vec![],
            caged: vec![],
            caged_sources: vec![],
            rigid: vec![],
            counts: Counts::default(),
        };
        let cameras = epsilon::camera_path(shot);
        packed.add_copies(epsilon::without_strays(shot, &cameras), &first_materials);
        let Counts { tets, cage_vertices, joints, rigid_copies, .. } = packed.counts;
        if tets + rigid_copies >= MAX_PIECES || cage_vertices.max(joints) >= u64::from(u32::MAX) {
            let pieces = tets + rigid_copies;
            let remedy = "use fewer copies or coarser grids";
            return Err(Error::Memory(format!(
                "the shot has {pieces} tets and rigid parts, and the limit is {MAX_PIECES}; {remedy}"
            )));
        }
        let derived = epsilon::derive(&packed, &cameras);
        for (shape, derived) in packed
            .shapes
            .iter_mut()
            .zip(derived)
            .filter(|(shape, _)| shape.cage.is_some() && tracing.mode == Mode::Fast)
        {
            (shape.derived_epsilon, shape.epsilon) = (derived, tracing.epsilon.unwrap_or(derived));
        }
        Ok(packed)
    }

    /// One copy of a caged shape and nothing else, with its own overlap and a reference to compare
    /// with. `pose_alone` can then stand any of the shape's copies in it.
    pub fn alone(&self, shape: usize, epsilon: f64) -> Packed<'_> {
        let source = &self.shapes[shape];
        let mut alone = Packed {
            shot: self.shot,
            mode: self.mode,
            with_reference: true,
            look: self.look.clone(),
            shapes: vec![PackedShape { mesh: Cow::Borrowed(&source.mesh), epsilon, ..*source }],
            caged: vec![],
            caged_sources: vec![],
            rigid: vec![],
            counts: Counts::default(),
        };
        if let Some((copy, cage)) = self.copies_of(shape).next().zip(source.cage) {
            alone.add_caged(self.caged_sources[copy], 0, cage);
        }
        alone
    }

    /// Indices into `caged`.
    pub fn copies_of(&self, shape: usize) -> impl Iterator<Item = usize> {
        (0..self.caged.len()).filter(move |&copy| self.caged[copy].shape as usize == shape)
    }

    /// Whether rays may ask for every tet in world space.
    pub fn traces_strictly(&self) -> bool {
        self.mode == Mode::Strict || self.with_reference
    }

    /// What instances refer to: a cage's fragments with their overlap, or a rigid mesh whole.
    pub fn instanced(&self, shape: &PackedShape, with_bvh: bool) -> MicroArrays {
        match shape.cage {
            None => self.flatten(shape, &[micro::whole(&shape.mesh)], with_bvh),
            Some(cage) if shape.epsilon == 0.0 => self.flatten(shape, &cage.meshes, with_bvh),
            // Validation tries many overlaps, and should test the code rather than a cache.
            Some(cage) if self.with_reference => {
                self.flatten(shape, &cook::with_overlap(cage, &shape.mesh, shape.epsilon), with_bvh)
            }
            Some(cage) => {
                self.flatten(shape, &cook::with_overlap_cached(cage, &shape.mesh, shape.epsilon), with_bvh)
            }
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
        MicroArrays::new(meshes, with_bvh, has_alpha)
    }
}
