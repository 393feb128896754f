//! Derives each cage's overlap at seams, ε, from its copies' distances to the camera.
//!
//! Positions are f32 relative to the camera, so rounding grows with distance, and the overlap must
//! be wider than it. The result depends on the scene and a frame's block, never on which others are rendered.

use super::Shape;
use crate::cook::Cage;
use crate::layout::SEAM_STEPS;
use crate::scene::{ModelCopy, Scene};
use glam::DVec3;
use rayon::prelude::*;
use std::borrow::Cow;

/// The relative rounding error of an f32.
const F32_STEP: f64 = f32::EPSILON as f64 / 2.0;
/// A tet may be squashed this many times thinner than at rest before its overlap is too narrow.
const HEADROOM: f64 = 3.0;
const MIN_DERIVED: f64 = 1.0 / 1024.0;
/// A wider overlap could be seen on near copies, so farther ones are traced in world space instead.
const MAX_DERIVED: f64 = 1.0 / 32.0;
/// The most that `--epsilon` takes. A grown tet then stays within the tets that it touches.
pub const MAX_EPSILON: f64 = 0.125;

/// Whether a copy is smaller than one f32 step of its distance from every camera. It then has no shape left,
/// and would only spoil the BVH.
pub fn is_too_far(scene: &Scene, copy: &ModelCopy, cameras: &[DVec3]) -> bool {
    let (centre, radius) = scene.bounding_sphere(copy);
    radius > 0.0 && cameras.iter().all(|camera| camera.distance(centre) * F32_STEP > radius)
}

/// The least distance from a corner to its opposite face, over all tets at rest but the smallest tenth.
/// Those are traced in world space where the overlap is too narrow for them.
fn least_height(cage: &Cage) -> f64 {
    let of_tet = |tet: usize| {
        let rows = cage.rest_map(tet).matrix3.inverse().transpose();
        let weight_gradients =
            [rows.x_axis, rows.x_axis - rows.y_axis, rows.y_axis - rows.z_axis, rows.z_axis];
        weight_gradients.map(DVec3::length_recip).into_iter().fold(f64::INFINITY, f64::min)
    };
    let mut heights: Vec<f64> = (0..cage.surface_tets()).map(of_tet).collect();
    let rank = heights.len() / 10;
    if heights.is_empty() {
        return 0.0;
    }
    let (_, &mut height, _) = heights.select_nth_unstable_by(rank, f64::total_cmp);
    height
}

/// The overlap for these copies of a shape, as a fraction of a tet. It is a power of two, so small edits keep the cache.
pub fn derive<'a>(
    scene: &Scene,
    shape: &Shape,
    copies: impl ParallelIterator<Item = Cow<'a, ModelCopy>>,
    cameras: &[DVec3],
) -> f64 {
    let rest_height = shape.cage.as_deref().map_or(0.0, least_height);
    let of_copy = |copy: &ModelCopy| {
        let (centre, radius) = scene.bounding_sphere(copy);
        let offsets = cameras.iter().map(|&camera| (centre - camera).abs().max_element());
        let reach = offsets.fold(0.0, f64::max) + radius;
        let linear = copy.transform.matrix3;
        let least_scale = linear.x_axis.length().min(linear.y_axis.length()).min(linear.z_axis.length());
        let needed = f64::from(SEAM_STEPS) * F32_STEP * reach / (rest_height * least_scale);
        (needed <= MAX_DERIVED).then(|| (HEADROOM * needed).log2().ceil().exp2().min(MAX_DERIVED))
    };
    copies.filter(|_| rest_height > 0.0).filter_map(|copy| of_copy(&copy)).reduce(|| MIN_DERIVED, f64::max)
}
