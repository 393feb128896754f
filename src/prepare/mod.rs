//! Works out what a scene asks of each asset, and cooks it: cages, levels of detail, and overlaps at seams.
//!
//! That takes the whole scene, since its wind sets a cage's error and its camera says how much error shows.

mod arrangement;
mod cage_file;
mod cages;
mod close_copies;
mod curves;
mod deforming_copy;
mod epsilon;
mod exact;
mod following;
mod levels;
pub mod plants;
mod tessellation;
mod unseen;
mod wind_trials;

pub use arrangement::{
    Arrangement, Counts, DeformingEntry, RigidEntry, Shape, SourceMesh, warn_of_far_copies,
};
pub use cage_file::{BranchReport, CookOptions, CookReport, cook_to_file};
pub use cages::{CageChooser, cook_as_given};
pub use curves::warn_of_curves;
pub use deforming_copy::{copy_flags, deforming_copy, wind_at_height};
pub use epsilon::MAX_EPSILON;
pub use tessellation::{tessellate, too_coarse};

use crate::scene::Mode;

/// How cages are traced.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraceOptions {
    /// The mode of assets that name none of their own.
    pub mode: Mode,
    /// An overlap to use in place of the derived one.
    pub epsilon: Option<f64>,
}

impl From<Mode> for TraceOptions {
    fn from(mode: Mode) -> Self {
        Self { mode, epsilon: None }
    }
}
