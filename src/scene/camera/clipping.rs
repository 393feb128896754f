//! A camera's clipping. It hides things from the camera's own rays alone, so they still cast shadows and light.

use crate::layout::MAX_CLIPPING_PLANES;
use crate::scene::Curve;
use glam::{DMat3, DVec3, DVec4};
use std::ops::Range;

/// A camera's clipping over time.
#[derive(Clone, Debug)]
pub struct Clipping {
    /// The least depth that is seen.
    pub near: Curve,
    /// The greatest depth that is seen.
    pub far: Curve,
    /// The normal and the constant of each further plane, in the camera's space.
    pub planes: Vec<(Curve, Curve)>,
}

/// The convex volume that a camera sees at one moment.
#[derive(Clone, Copy, Debug)]
pub struct ClippingVolume {
    pub near: f64,
    pub far: f64,
    forward: DVec3,
    plane_count: usize,
    planes: [DVec4; MAX_CLIPPING_PLANES as usize],
}

impl Clipping {
    /// `axes` is the camera's rotation at that time.
    pub(super) fn at(&self, time: f64, axes: DMat3) -> ClippingVolume {
        let mut planes = [DVec4::W; MAX_CLIPPING_PLANES as usize];
        for (plane, (normal, constant)) in planes.iter_mut().zip(&self.planes) {
            *plane = (axes * normal.at(time)).extend(constant.scalar_at(time));
        }
        ClippingVolume {
            near: self.near.scalar_at(time),
            far: self.far.scalar_at(time),
            forward: -axes.z_axis,
            plane_count: self.planes.len(),
            planes,
        }
    }
}

impl ClippingVolume {
    /// The planes beside the near and far ones. Each cuts off the offsets p for which (p, 1) · plane < 0.
    pub fn planes(&self) -> &[DVec4] {
        &self.planes[..self.plane_count]
    }

    /// The distances along one of the camera's rays that are inside. Its twin is `visible_span` in the kernels.
    pub fn visible_span(&self, origin: DVec3, direction: DVec3) -> Range<f64> {
        let distance_to_depth = |depth: f64| (depth - origin.dot(self.forward)) / direction.dot(self.forward);
        let mut span = distance_to_depth(self.near)..distance_to_depth(self.far);
        for plane in self.planes() {
            let height = plane.dot(origin.extend(1.0));
            let climb = plane.truncate().dot(direction);
            if climb > 0.0 {
                span.start = span.start.max(-height / climb);
            } else if climb < 0.0 {
                span.end = span.end.min(-height / climb);
            } else if height < 0.0 {
                span.end = f64::NEG_INFINITY;
            }
        }
        span
    }
}
