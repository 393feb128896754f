//! A plant's structure, as wind moves it: its branches, the bones that they bend by, and its leaves.
//!
//! Everything is in the space of the mesh at rest, with Y up.
//!
//! [`find`] welds a mesh into islands (`surface`) and sets the `leaves` apart. It traces centre lines through the
//! other `pieces`, joins those into one `frame`, and hangs each `canopy` on it; or else it takes the file's
//! `skeleton`. The `armature` then gives bones to as many branches as the `budget` allows.

mod armature;
mod arms;
mod axis;
mod budget;
mod canopy;
mod crowd;
mod curves;
mod drawing;
mod finding;
mod frame;
mod graph;
mod joining;
mod leaves;
mod pieces;
mod skeleton;
mod surface;
mod tracing;
mod weights;

pub use drawing::draw;
pub use finding::find;

mod beams;

pub use beams::{Beams, tempo};

use crate::asset::Binding;
use glam::Vec3;

/// The most branches in a plant. Lesser ones ride on their parents, and crowded stems share a branch.
pub const MAX_BRANCHES: usize = 1024;
/// The most bones in a plant.
pub const MAX_BONES: usize = 2048;
/// The bone that never moves, which every stem and trunk stands on.
pub const GROUND_BONE: u32 = 0;

/// A mesh's branches and leaves, and how each of its vertices is tied to them.
#[derive(Clone, Debug, Default)]
pub struct Plant {
    /// Parents come before their children.
    pub branches: Vec<Branch>,
    /// `GROUND_BONE`, and then each branch's bones in turn, from its base to its tip.
    pub bones: Vec<Bone>,
    /// Each vertex's weights on the bones. It has no offsets and no keys.
    pub skin: Binding,
    pub leaves: Vec<Leaf>,
    /// The leaf that each vertex is a part of, or `layout::NONE`.
    pub leaf_of_vertex: Vec<u32>,
    /// How many more branches were found than it has. They ride on their parents, or share a stem's branch.
    pub merged_branches: usize,
    pub source: Source,
}

impl Plant {
    /// How many of its branches are of one kind.
    pub fn count(&self, kind: BranchKind) -> usize {
        self.branches.iter().filter(|branch| branch.kind == kind).count()
    }
}

/// What a plant's branches were found from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The shape of its mesh.
    #[default]
    Geometry,
    /// The joints that its mesh is skinned to.
    Skeleton,
}

/// What a branch is to its plant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    /// Wood that stands on the ground and bears other branches.
    Trunk,
    /// A branch on another, which bears branches too.
    Limb,
    /// A branch on another, which bears only leaves or nothing.
    Twig,
    /// A blade or a stalk that stands on the ground, as in grass and wheat.
    Stem,
}

/// A beam that is fixed at its base, to the ground or to its parent.
#[derive(Clone, Debug)]
pub struct Branch {
    pub kind: BranchKind,
    pub parent: Option<u32>,
    /// Its bones, of which there is at least one.
    pub bones: std::ops::Range<u32>,
    pub base: Vec3,
    pub tip: Vec3,
    /// The length of its centre line.
    pub length: f32,
}

/// A straight piece of a branch, which turns about its pivot and carries all later bones with it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bone {
    /// An earlier bone: the one before it in its branch, or else the one that the branch grows from.
    pub parent: u32,
    /// Its branch. `GROUND_BONE` has `layout::NONE`.
    pub branch: u32,
    pub pivot: Vec3,
    /// Where it starts and ends, as shares of its branch's length.
    pub span: [f32; 2],
}

/// A leaf or a card of leaves, which flutters as a whole about the point where it is attached.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub pivot: Vec3,
    /// From the pivot to its far end.
    pub midrib: Vec3,
    /// Of unit length.
    pub normal: Vec3,
    /// The branch that bears it.
    pub branch: u32,
}
