//! Cuts curves into pieces, which are the items of BVHs.
//!
//! A piece turns so little that a ray meets it once. It is also short, since the box around a slanting strand is
//! nearly empty. A piece holds no vertices, so it costs only 16 bytes and its share of a node.

use crate::asset::{Bezier, CurveSegment, Mesh};
use crate::layout::{ARC_STEPS, Bounds, Fragment, SEGMENT_KIND_BITS, SOURCE_CURVE, SOURCE_WIDENING_SHIFT};
use glam::{DMat3, DVec3};

/// The most radians that a piece turns, and that one turns which is short beside its width.
const MOST_TURN: f64 = 0.6;
const MOST_STOUT_TURN: f64 = 0.2;
/// A piece is stout if it is shorter than this many radii.
const STOUT_RADII: f64 = 32.0;
/// A stout piece's radius is linear, to this share of itself.
const MOST_BULGE: f64 = 0.1;
/// An arc is halved at most this often for those limits.
const MOST_HALVINGS: u32 = 6;
/// A piece is not cut shorter once its box is this many radii across.
const LEAST_RADII: f64 = 5.0;
/// Arcs are cut into the first of these numbers of pieces on average. If they are few, it is up to the second.
const PIECES_PER_ARC: usize = 3;
const MOST_PIECES_PER_ARC: usize = 16;
/// They are few while that makes no more pieces than this.
const FEW_PIECES: usize = 2_000_000;

/// About how many pieces this many arcs are cut into, at most.
pub fn piece_budget(arcs: usize) -> usize {
    (PIECES_PER_ARC * arcs).max((MOST_PIECES_PER_ARC * arcs).min(FEW_PIECES))
}

/// A part of a segment, as wide as its level of detail makes it.
#[derive(Clone, Copy)]
pub struct Piece {
    pub segment: u32,
    /// Its ends, in `ARC_STEPS` of the segment's parameter.
    pub range: [u16; 2],
    /// How often its width is doubled.
    pub widening: u8,
}

/// The sum of the angles between some directions in a row. Those of no length do not count.
fn turning(directions: impl IntoIterator<Item = DVec3>) -> f64 {
    let mut units = directions.into_iter().filter_map(DVec3::try_normalize);
    let Some(mut last) = units.next() else { return 0.0 };
    units.map(|unit| std::mem::replace(&mut last, unit).distance(unit)).sum()
}

impl Piece {
    pub fn segment<'a>(&self, mesh: &'a Mesh) -> &'a CurveSegment {
        &mesh.segments[self.segment as usize]
    }

    fn part<T>(&self, whole: Bezier<T>) -> Bezier<T>
    where
        T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T> + std::ops::Mul<f64, Output = T>,
    {
        let [from, to] = self.range.map(|step| f64::from(step) / f64::from(ARC_STEPS));
        whole.part(from, to)
    }

    pub fn centre_line(&self, mesh: &Mesh) -> Bezier<DVec3> {
        self.part(self.segment(mesh).centre_line(&mesh.positions))
    }

    /// No part of it is thicker than this.
    pub fn radius(&self, mesh: &Mesh) -> f64 {
        self.part(self.segment(mesh).radius()).0.into_iter().fold(0.0, f64::max)
            * f64::from(1 << self.widening)
    }

    /// The corners of the box around its centre line, in a frame whose axes are these rows.
    fn line_box(&self, mesh: &Mesh, frame: DMat3) -> [DVec3; 2] {
        let points = self.centre_line(mesh).0.map(|point| frame * point);
        [points.into_iter().fold(DVec3::MAX, DVec3::min), points.into_iter().fold(DVec3::MIN, DVec3::max)]
    }

    /// The corners of its box in such a frame.
    pub fn corners(&self, mesh: &Mesh, frame: DMat3) -> [DVec3; 2] {
        let [low, high] = self.line_box(mesh, frame);
        let radius = self.radius(mesh);
        [low - radius, high + radius]
    }

    /// Its box in such a frame, from a point there.
    pub fn bounds(&self, mesh: &Mesh, frame: DMat3, origin: DVec3) -> Bounds {
        let [low, high] = self.corners(mesh, frame);
        let rounding = 2.0 * f64::from(f32::EPSILON) * low.abs().max(high.abs()).max_element();
        Bounds { low: (low - origin - rounding).as_vec3(), high: (high - origin + rounding).as_vec3() }
    }

    /// The square root of the area that its centre line's box shows to rays in vain. Halving it halves this.
    pub fn slack(&self, mesh: &Mesh, frame: DMat3) -> f64 {
        let [low, high] = self.line_box(mesh, frame);
        let size = high - low;
        (size.x * size.y + size.y * size.z + size.z * size.x).sqrt()
    }

    fn is_simple(&self, mesh: &Mesh) -> bool {
        let segment = self.segment(mesh);
        let line = self.centre_line(mesh);
        let [a, b, c, d] = line.0;
        let radius = self.radius(mesh);
        let mut turn = turning([b - a, c - b, d - c]);
        if segment.is_ribbon() {
            turn += turning(self.part(segment.centre_line(&mesh.normals)).0);
        }
        if line.length() > STOUT_RADII * radius {
            return turn <= MOST_TURN;
        }
        let [a, b, c, d] = self.part(segment.radius()).0;
        let bulge = (a - 2.0 * b + c).abs() + (b - 2.0 * c + d).abs();
        // A strand that its level has widened is still narrower than a pixel.
        self.widening > 0 && turn <= MOST_TURN || turn <= MOST_STOUT_TURN && bulge <= MOST_BULGE * radius
    }

    /// One of this many equal parts of it.
    fn share(&self, index: u32, count: u32) -> Self {
        let [from, to] = self.range.map(u32::from);
        Self { range: [index, index + 1].map(|end| (from + (to - from) * end / count) as u16), ..*self }
    }

    /// Adds the pieces that it is cut into, which have about this much `slack` in a frame.
    pub fn cut(&self, mesh: &Mesh, frame: DMat3, slack: f64, pieces: &mut Vec<Self>) {
        let steps = u32::from(self.range[1] - self.range[0]);
        let least_slack = slack.max(LEAST_RADII * self.radius(mesh));
        let count = ((self.slack(mesh, frame) / least_slack).round() as u32).clamp(1, steps);
        (0..count).for_each(|index| self.share(index, count).add_simple(mesh, MOST_HALVINGS, pieces));
    }

    fn add_simple(self, mesh: &Mesh, halvings: u32, pieces: &mut Vec<Self>) {
        if halvings == 0 || self.range[1] - self.range[0] < 2 || self.is_simple(mesh) {
            return pieces.push(self);
        }
        (0..2).for_each(|half| self.share(half, 2).add_simple(mesh, halvings - 1, pieces));
    }

    /// It as kernels read it. `CurvePiece` in kernels/geom/curve_ray.h unpacks that.
    pub fn record(&self, mesh: &Mesh) -> Fragment {
        let segment = self.segment(mesh);
        // The kind takes the radius's lowest bits, so that is rounded up.
        let radius = ((self.radius(mesh) as f32).to_bits() | SEGMENT_KIND_BITS) + 1;
        Fragment {
            corners: [
                segment.first_vertex,
                u32::from(self.range[0]) | u32::from(self.range[1]) << 16,
                radius | segment.kind,
            ],
            source: SOURCE_CURVE | u32::from(self.widening) << SOURCE_WIDENING_SHIFT | self.segment,
        }
    }
}
