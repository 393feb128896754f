//! Derives each cage's seam overlap from its copies' distances to the camera.
//!
//! Positions are f32 relative to the camera, so rounding grows with distance, and the overlap must
//! be wider than it. The result depends on the shot alone, never on which frames are being rendered.

use super::Packed;
use crate::cook::Cage;
use crate::layout::SEAM_STEPS;
use crate::scene::{ModelCopy, Scene};
use glam::DVec3;

const STEP: f64 = f32::EPSILON as f64 / 2.0;
/// A tet may be squashed this many times thinner than at rest before its overlap is too narrow.
const HEADROOM: f64 = 3.0;
const MIN_DERIVED: f64 = 1.0 / 1024.0;
/// A wider overlap could be seen on near copies, so farther ones are traced in world space instead.
const MAX_DERIVED: f64 = 1.0 / 32.0;
/// The most that `--epsilon` takes. A grown tet then stays within the tets that it touches.
pub const MAX_EPSILON: f64 = 0.125;

pub fn camera_path(scene: &Scene) -> Vec<DVec3> {
    scene.views().iter().map(|view| view.place.translation).collect()
}

/// A copy smaller than one f32 step of its distance has no shape left, and would only spoil the BVH.
pub fn without_strays<'a>(scene: &'a Scene, cameras: &[DVec3]) -> Vec<&'a ModelCopy> {
    let (strays, kept): (Vec<_>, Vec<_>) = scene.copies.iter().partition(|copy| {
        let (centre, radius) = scene.sphere(copy);
        radius > 0.0 && cameras.iter().all(|camera| camera.distance(centre) * STEP > radius)
    });
    if let Some(stray) = strays.first() {
        let distance = scene.sphere(stray).0.distance(cameras[0]);
        let others =
            if strays.len() > 1 { format!(", as are {} more", strays.len() - 1) } else { String::new() };
        crate::context::Context::default().warn(format!(
            "{} is {distance:.1e} units from the camera, too far to have a shape, and is left out{others}",
            stray.name()
        ));
    }
    kept
}

/// The least distance from a corner to its opposite face, over all tets at rest but the smallest tenth.
/// Those are traced in world space where the overlap is too narrow for them.
fn least_height(cage: &Cage) -> f64 {
    let of_tet = |tet: usize| {
        let gradients = cage.rest_map(tet).matrix3.inverse().transpose();
        let (a, b, c) = (gradients.x_axis, gradients.y_axis, gradients.z_axis);
        [a, a - b, b - c, c].map(DVec3::length_recip).into_iter().fold(f64::INFINITY, f64::min)
    };
    let mut heights: Vec<f64> = (0..cage.tets.len()).map(of_tet).collect();
    *heights.select_nth_unstable_by(cage.tets.len() / 10, f64::total_cmp).1
}

/// For each shape, as a fraction of a tet. It is a power of two, so small edits keep the cache.
pub fn derive(packed: &Packed, cameras: &[DVec3]) -> Vec<f64> {
    let heights: Vec<f64> = packed.shapes.iter().map(|shape| shape.cage.map_or(0.0, least_height)).collect();
    let mut derived = vec![MIN_DERIVED; heights.len()];
    for (copy, source) in
        packed.caged.iter().zip(&packed.caged_sources).filter(|copy| heights[copy.0.shape as usize] > 0.0)
    {
        let (centre, radius) = packed.scene.sphere(source);
        let reach =
            cameras.iter().map(|&camera| (centre - camera).abs().max_element()).fold(0.0, f64::max) + radius;
        let m = source.transform.matrix3;
        let height =
            heights[copy.shape as usize] * m.x_axis.length().min(m.y_axis.length()).min(m.z_axis.length());
        let needed = f64::from(SEAM_STEPS) * STEP * reach / height;
        if needed <= MAX_DERIVED {
            let epsilon = &mut derived[copy.shape as usize];
            *epsilon = (HEADROOM * needed).log2().ceil().exp2().clamp(*epsilon, MAX_DERIVED);
        }
    }
    derived
}
