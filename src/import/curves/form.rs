//! How the points of one strand make segments, by the tables in UsdGeomBasisCurves' documentation.

use super::Value;
use crate::layout::{
    SEGMENT_AT_ROOT, SEGMENT_AT_TIP, SEGMENT_BEZIER, SEGMENT_BSPLINE, SEGMENT_CATMULL_ROM, SEGMENT_LINEAR,
    SEGMENT_PINNED_END, SEGMENT_PINNED_START, SEGMENT_POINT,
};

/// How a strand ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Wrap {
    Open,
    /// It is open, and its B-spline or its Catmull-Rom spline reaches its first and its last point.
    Pinned,
    /// It is a loop, which goes on to its first points again.
    Periodic,
    /// It is a loop whose last point already repeats its first.
    Closed,
}

/// The basis and the wrap that the strands of one object share.
#[derive(Clone, Copy)]
pub struct Form {
    /// One of the layout's `SEGMENT_` bases.
    pub basis: u32,
    pub wrap: Wrap,
}

impl Form {
    /// The bases that reach their ends by themselves are never pinned.
    pub fn new(basis: u32, wrap: Wrap) -> Self {
        let may_be_pinned = matches!(basis, SEGMENT_BSPLINE | SEGMENT_CATMULL_ROM);
        Self { basis, wrap: if wrap == Wrap::Pinned && !may_be_pinned { Wrap::Open } else { wrap } }
    }

    /// How many control vertices a segment has.
    fn order(self) -> usize {
        match self.basis {
            SEGMENT_POINT => 1,
            SEGMENT_LINEAR => 2,
            _ => 4,
        }
    }

    /// How many vertices each segment starts after the one before.
    fn step(self) -> usize {
        if self.basis == SEGMENT_BEZIER { 3 } else { 1 }
    }

    pub(super) fn segment_count(self, points: usize) -> usize {
        match self.wrap {
            Wrap::Pinned => points.saturating_sub(1),
            Wrap::Periodic if points < 2 => 0,
            Wrap::Periodic => points / self.step(),
            Wrap::Open | Wrap::Closed => (points + self.step()).saturating_sub(self.order()) / self.step(),
        }
    }

    /// How many control vertices a strand's segments use. A periodic one has its first points again.
    pub(super) fn vertex_count(self, points: usize) -> usize {
        match self.segment_count(points) {
            0 => 0,
            _ if self.wrap == Wrap::Pinned => points,
            segments => (segments - 1) * self.step() + self.order(),
        }
    }

    /// Whether a strand has segments, and further points that are too few for another.
    pub(super) fn has_surplus(self, points: usize) -> bool {
        let repeated = if self.wrap == Wrap::Periodic { self.order() - self.step() } else { 0 };
        self.segment_count(points) > 0 && self.vertex_count(points) < points + repeated
    }

    /// How many values a strand has of an attribute that is `Scope::Varying`.
    pub(super) fn varying_count(self, points: usize) -> usize {
        let has_own_end = self.wrap != Wrap::Periodic && self.basis != SEGMENT_POINT && points > 0;
        self.segment_count(points) + usize::from(has_own_end)
    }

    /// The first vertex and the kind of each of a strand's segments.
    pub(super) fn segments(self, points: usize) -> impl Iterator<Item = (usize, u32)> {
        let count = self.segment_count(points);
        let [at_start, at_end] = match self.wrap {
            _ if self.basis == SEGMENT_POINT => [0; 2],
            Wrap::Periodic | Wrap::Closed => [0; 2],
            Wrap::Open => [SEGMENT_AT_ROOT, SEGMENT_AT_TIP],
            Wrap::Pinned => [SEGMENT_AT_ROOT | SEGMENT_PINNED_START, SEGMENT_AT_TIP | SEGMENT_PINNED_END],
        };
        (0..count).map(move |index| {
            let vertex =
                if self.wrap == Wrap::Pinned { index.saturating_sub(1) } else { index * self.step() };
            let start = if index == 0 { at_start } else { 0 };
            let end = if index == count - 1 { at_end } else { 0 };
            (vertex, self.basis | start | end)
        })
    }

    /// The value at a control vertex that comes closest to straight lines between the values at the segments' ends.
    /// It is exact for lines and Béziers, and for any basis if the values rise evenly.
    pub(super) fn varying_at<T: Value>(self, ends: &[T], vertex: usize) -> T {
        let end = |index: usize| ends[index % ends.len()];
        let last = ends.len() - 1;
        match (self.basis, self.wrap) {
            (SEGMENT_BEZIER, _) => {
                let from = end(vertex / 3);
                from + (end(vertex / 3 + 1) - from) * ((vertex % 3) as f32 / 3.0)
            }
            (SEGMENT_POINT | SEGMENT_LINEAR, _) | (_, Wrap::Pinned) => end(vertex),
            // A segment of the other cubics starts by its second vertex.
            (_, Wrap::Periodic) => end(vertex + last),
            _ if vertex == 0 => end(0) + (end(0) - end(1)),
            _ if vertex > ends.len() => end(last) + (end(last) - end(last - 1)),
            _ => end(vertex - 1),
        }
    }
}
