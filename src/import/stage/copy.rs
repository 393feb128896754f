//! The copies that a stage places.

use crate::asset::AnimatedTransform;
use std::sync::Arc;

/// A copy of one of a stage's models.
#[derive(Clone)]
pub struct StageCopy {
    /// Its model's index in `Stage::models`.
    pub model: usize,
    /// The model's clip that it plays.
    pub clip: Option<usize>,
    /// The path of the object that placed it.
    pub path: Arc<str>,
    /// Its id in the PointInstancer that placed it, if one did.
    pub number: Option<u32>,
    /// The path of the prototype or the object that it is a copy of.
    pub source: Arc<str>,
    /// A hash of its ids in nested PointInstancers, which tells it from other copies with its path and number.
    pub nested_id_hash: u64,
    pub transform: AnimatedTransform,
}
