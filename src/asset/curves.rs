//! Curves and points. They are segments over a mesh's own vertices, so whatever moves or colours those serves them too.

use super::Mesh;
use crate::error::ensure;
use crate::layout::{
    SEGMENT_BASIS_BITS, SEGMENT_BEZIER, SEGMENT_BSPLINE, SEGMENT_CATMULL_ROM, SEGMENT_KIND_BITS,
    SEGMENT_LINEAR, SEGMENT_PINNED_END, SEGMENT_PINNED_START, SEGMENT_POINT, SEGMENT_RIBBON,
};
use glam::{DVec3, Vec3};
use serde::Serialize;
use std::ops::{Add, Mul, Range, Sub};

/// The most segments in one mesh.
pub const MAX_SEGMENTS: usize = 1 << 27;

/// One polynomial stretch of a strand, or one point. A strand's segments lie in a row, from its root to its tip.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct CurveSegment {
    /// Half of its width, as the four control values of a cubic Bézier curve.
    pub radii: [f32; 4],
    /// The first of its control vertices, which lie in a row.
    pub first_vertex: u32,
    /// Its `SEGMENT_` basis and flags.
    pub kind: u32,
    pub material: u32,
    /// The index of its strand's first segment.
    pub strand: u32,
}

/// A cubic Bézier curve of points or of numbers, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Bezier<T>(pub [T; 4]);

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>> Bezier<T> {
    /// De Casteljau's steps, each with a parameter of its own.
    fn blossom(&self, [first, second, third]: [f64; 3]) -> T {
        let lerp = |from: T, to: T, share: f64| from + (to - from) * share;
        let [a, b, c, d] = self.0;
        let [a, b, c] = [lerp(a, b, first), lerp(b, c, first), lerp(c, d, first)];
        lerp(lerp(a, b, second), lerp(b, c, second), third)
    }

    pub fn at(&self, u: f64) -> T {
        self.blossom([u; 3])
    }

    pub fn derivative(&self, u: f64) -> T {
        (self.blossom([u, u, 1.0]) - self.blossom([u, u, 0.0])) * 3.0
    }

    /// The part between two parameters.
    pub fn part(&self, from: f64, to: f64) -> Self {
        Self([[from; 3], [from, from, to], [from, to, to], [to; 3]].map(|at| self.blossom(at)))
    }
}

impl Bezier<DVec3> {
    /// About its length: the mean of its chord's and its control polygon's.
    pub fn length(&self) -> f64 {
        let [a, b, c, d] = self.0;
        (a.distance(d) + a.distance(b) + b.distance(c) + c.distance(d)) / 2.0
    }
}

impl CurveSegment {
    pub fn basis(&self) -> u32 {
        self.kind & SEGMENT_BASIS_BITS
    }

    pub fn is_point(&self) -> bool {
        self.basis() == SEGMENT_POINT
    }

    pub fn is_ribbon(&self) -> bool {
        self.kind & SEGMENT_RIBBON != 0
    }

    /// Its control vertices.
    pub fn vertices(&self) -> Range<usize> {
        let count = match self.basis() {
            SEGMENT_POINT => 1,
            SEGMENT_LINEAR => 2,
            _ => 4 - (self.kind & (SEGMENT_PINNED_START | SEGMENT_PINNED_END)).count_ones() as usize,
        };
        let first = self.first_vertex as usize;
        first..first + count
    }

    /// The curve that a value takes along it, given the value at each of its control vertices.
    /// kernels/geom/curve.h does the same on a device.
    pub fn curve<T>(&self, value_at: impl Fn(usize) -> T) -> Bezier<T>
    where
        T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>,
    {
        let vertices = self.vertices();
        let skipped = usize::from(self.kind & SEGMENT_PINNED_START != 0);
        let [mut a, b, c, mut d]: [T; 4] = std::array::from_fn(|index| {
            value_at((vertices.start + index.saturating_sub(skipped)).min(vertices.end - 1))
        });
        if self.kind & SEGMENT_PINNED_START != 0 {
            a = b + (b - c);
        }
        if self.kind & SEGMENT_PINNED_END != 0 {
            d = c + (c - b);
        }
        const THIRD: f64 = 1.0 / 3.0;
        const SIXTH: f64 = 1.0 / 6.0;
        Bezier(match self.basis() {
            SEGMENT_BEZIER => [a, b, c, d],
            SEGMENT_BSPLINE => [
                b + ((a - b) + (c - b)) * SIXTH,
                b + (c - b) * THIRD,
                c + (b - c) * THIRD,
                c + ((b - c) + (d - c)) * SIXTH,
            ],
            SEGMENT_CATMULL_ROM => [b, b + (c - a) * SIXTH, c + (b - d) * SIXTH, c],
            _ => [a, a + (b - a) * THIRD, b + (a - b) * THIRD, b],
        })
    }

    /// The weight of one of its control vertices at a parameter.
    pub fn weight_of(&self, vertex: usize, u: f64) -> f64 {
        self.curve(|other| f64::from(u8::from(other == vertex))).at(u)
    }

    /// Its centre line, where the mesh's vertices have these positions.
    pub fn centre_line(&self, positions: &[Vec3]) -> Bezier<DVec3> {
        self.curve(|vertex| positions[vertex].as_dvec3())
    }

    pub fn radius(&self) -> Bezier<f64> {
        Bezier(self.radii.map(f64::from))
    }

    /// No part of it is thicker than this.
    pub fn greatest_radius(&self) -> f32 {
        self.radii.into_iter().fold(0.0, f32::max)
    }

    fn has_valid_kind(&self) -> bool {
        let is_pinned = self.kind & (SEGMENT_PINNED_START | SEGMENT_PINNED_END) != 0;
        let may_be_pinned = matches!(self.basis(), SEGMENT_BSPLINE | SEGMENT_CATMULL_ROM);
        self.kind <= SEGMENT_KIND_BITS
            && self.basis() <= SEGMENT_CATMULL_ROM
            && (may_be_pinned || !is_pinned)
            && !(self.is_point() && self.is_ribbon())
    }
}

impl Mesh {
    pub fn has_curves(&self) -> bool {
        !self.segments.is_empty()
    }

    pub fn has_ribbons(&self) -> bool {
        self.segments.iter().any(CurveSegment::is_ribbon)
    }

    /// The material of each triangle, and then of each segment.
    pub fn materials_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.materials.iter_mut().chain(self.segments.iter_mut().map(|segment| &mut segment.material))
    }

    /// Each strand's segments. A point is a strand too.
    pub fn strands(&self) -> impl Iterator<Item = &[CurveSegment]> {
        self.segments.chunk_by(|a, b| a.strand == b.strand)
    }

    /// The corners of a box around each segment.
    pub(super) fn curve_corners(&self) -> impl Iterator<Item = DVec3> {
        self.segments.iter().flat_map(|segment| {
            let radius = f64::from(segment.greatest_radius());
            let points = segment.centre_line(&self.positions).0;
            let low = points.into_iter().fold(DVec3::MAX, DVec3::min);
            let high = points.into_iter().fold(DVec3::MIN, DVec3::max);
            [low - radius, high + radius]
        })
    }

    /// Adds the segments of another mesh, whose vertices start here at `first_vertex`, with their widths scaled.
    pub(super) fn append_segments(&mut self, other: &Self, first_vertex: u32, scale: f32) {
        let first_segment = self.segments.len() as u32;
        self.segments.extend(other.segments.iter().map(|segment| CurveSegment {
            radii: segment.radii.map(|radius| radius * scale),
            first_vertex: segment.first_vertex + first_vertex,
            strand: segment.strand + first_segment,
            ..*segment
        }));
    }

    pub(super) fn check_curves(&self, most_radius: f32) -> Result<(), String> {
        ensure!(self.segments.len() <= MAX_SEGMENTS, "a mesh has over {MAX_SEGMENTS} segments of curves");
        let mut strand = 0;
        for (segment, index) in self.segments.iter().zip(0..) {
            ensure!(segment.has_valid_kind(), "a curve is of an unknown kind");
            ensure!(
                segment.vertices().end <= self.positions.len(),
                "a curve uses a vertex that the mesh lacks"
            );
            ensure!(!segment.is_ribbon() || !self.normals.is_empty(), "a ribbon has no normals");
            ensure!(
                segment.strand == strand || segment.strand == index,
                "a curve's segments are out of order"
            );
            ensure!(
                segment.radii.iter().all(|radius| (0.0..=most_radius).contains(radius)),
                "a curve's width is negative or not a number"
            );
            strand = segment.strand;
        }
        Ok(())
    }
}
