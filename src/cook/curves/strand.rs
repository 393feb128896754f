//! A whole strand at rest, and where it crosses planes.
//!
//! A *place* on it is the number of a segment plus that one's parameter, so it runs from zero to the count of segments.

use crate::asset::{Bezier, CurveSegment, Mesh};
use glam::{DVec3, DVec4};

/// The stretches of a segment in which a crossing is looked for, and the halvings that then find it.
const SEARCH_STEPS: u32 = 8;
const HALVINGS: u32 = 24;
/// A function of the order of one counts as negative only below this, so a strand may lie in a plane.
const ROUNDING: f64 = 1e-9;

/// An affine function of a point: its gradient, and then its value at the origin.
pub type Plane = DVec4;

pub fn height_over(plane: Plane, point: DVec3) -> f64 {
    plane.dot(point.extend(1.0))
}

pub struct Strand<'a> {
    pub segments: &'a [CurveSegment],
    lines: Vec<Bezier<DVec3>>,
}

impl<'a> Strand<'a> {
    pub fn new(mesh: &Mesh, segments: &'a [CurveSegment]) -> Self {
        Self {
            segments,
            lines: segments.iter().map(|segment| segment.centre_line(&mesh.positions)).collect(),
        }
    }

    /// The place of its tip.
    pub fn end(&self) -> f64 {
        self.segments.len() as f64
    }

    /// A place's segment, and its parameter there.
    pub fn locate(&self, place: f64) -> (usize, f64) {
        let index = (place as usize).min(self.segments.len() - 1);
        (index, place - index as f64)
    }

    pub fn at(&self, place: f64) -> DVec3 {
        let (index, u) = self.locate(place);
        self.lines[index].at(u)
    }

    /// The places after this one that are at most `length` apart, up to the tip.
    pub fn places_after(&self, place: f64, length: f64) -> impl Iterator<Item = f64> {
        const MOST_PER_SEGMENT: f64 = 64.0;
        let of_segment = move |index: usize| {
            let count = (self.lines[index].length() / length).ceil().clamp(1.0, MOST_PER_SEGMENT) as u32;
            (1..=count).map(move |step| index as f64 + f64::from(step) / f64::from(count))
        };
        (self.locate(place).0..self.lines.len()).flat_map(of_segment).filter(move |&later| later > place)
    }

    /// The first place on the way from one to another where it goes under a plane. The way may lead backwards.
    pub fn first_under(&self, plane: Plane, from: f64, to: f64) -> Option<f64> {
        let [first, last] = [from, to].map(|place| self.locate(place).0);
        (0..=first.abs_diff(last)).find_map(|count| {
            let index = if last < first { first - count } else { first + count };
            let heights = Bezier(self.lines[index].0.map(|point| height_over(plane, point)));
            let [start, end] = [from, to].map(|place| (place - index as f64).clamp(0.0, 1.0));
            Some(index as f64 + first_negative(&heights, start, end)?)
        })
    }
}

/// The first parameter on the way from one to another at which a curve turns negative.
fn first_negative(heights: &Bezier<f64>, start: f64, end: f64) -> Option<f64> {
    if heights.0.iter().all(|&height| height >= -ROUNDING) {
        return None;
    }
    let parameter = |step: u32| start + (end - start) * f64::from(step) / f64::from(SEARCH_STEPS);
    let step = (1..=SEARCH_STEPS).find(|&step| heights.at(parameter(step)) < -ROUNDING)?;
    let mut above = parameter(step - 1);
    let mut below = parameter(step);
    for _ in 0..HALVINGS {
        let middle = above.midpoint(below);
        *(if heights.at(middle) < 0.0 { &mut below } else { &mut above }) = middle;
    }
    Some(above)
}
