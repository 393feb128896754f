//! The weights that take values from one level to the next, and from the last level to the limit surface.
//!
//! They are those of Catmull and Clark (1978) and of Loop (1987), with the semi-sharp creases of DeRose, Kass and
//! Truong, "Subdivision Surfaces in Character Animation" (1998), as OpenSubdiv blends them.

use super::topology::{Topology, decayed};
use crate::asset::{INFINITELY_SHARP, Scheme};
use glam::{DVec3, DVec4};
use rayon::prelude::*;
use std::f64::consts::TAU;

/// The weight of a triangle's centre in the points of its edges, under the rule for smooth triangles.
const SMOOTH_TRIANGLE_WEIGHT: f64 = 0.47;

/// A point's own ring is subdivided at most this many more times. By then, no finite sharpness is left.
const MOST_RING_STEPS: usize = INFINITELY_SHARP as usize;

/// A value of which weighted sums can be taken. Its default is zero.
pub trait Linear: Clone + Default + Send + Sync {
    fn add(&mut self, other: &Self, weight: f64);
}

impl Linear for DVec3 {
    fn add(&mut self, other: &Self, weight: f64) {
        *self += *other * weight;
    }
}

impl Linear for DVec4 {
    fn add(&mut self, other: &Self, weight: f64) {
        *self += *other * weight;
    }
}

/// What holds a point, given what is sharp around it.
#[derive(Clone, Copy, PartialEq)]
enum PointRule {
    Smooth,
    /// It slides between these two points.
    Crease([usize; 2]),
    Corner,
}

impl PointRule {
    /// The rule at a point, once `remaining` has been applied to each sharpness.
    fn of(topology: &Topology, point: usize, remaining: impl Fn(f32) -> f32) -> Self {
        if remaining(topology.point_sharpness[point]) > 0.0 {
            return Self::Corner;
        }
        let mut sharp = topology.spokes(point).filter(|(edge, _)| remaining(edge.sharpness) > 0.0);
        match [sharp.next(), sharp.next(), sharp.next()] {
            [_, _, Some(_)] => Self::Corner,
            [Some((_, first)), Some((_, second)), None] => Self::Crease([first, second]),
            _ => Self::Smooth,
        }
    }
}

/// The weight of each neighbour of a smooth point in Loop's scheme.
fn loop_weight(valence: f64) -> f64 {
    (0.625 - (0.375 + 0.25 * (TAU / valence).cos()).powi(2)) / valence
}

/// The masks of one scheme.
#[derive(Clone, Copy)]
pub struct Masks {
    pub scheme: Scheme,
    pub smooths_triangles: bool,
    /// Whether values are only interpolated within each face.
    pub is_linear: bool,
}

impl Masks {
    pub fn split(self, topology: &Topology) -> Topology {
        if self.scheme == Scheme::Loop {
            topology.split_into_triangles()
        } else {
            topology.split_into_quads()
        }
    }

    /// The values at the points of the level after this one.
    pub fn refine<T: Linear>(self, topology: &Topology, values: &[T]) -> Vec<T> {
        let centre = |face: usize| {
            let corners = topology.face(face);
            let weight = 1.0 / corners.len() as f64;
            let mut sum = T::default();
            corners.for_each(|corner| sum.add(&values[topology.point(corner)], weight));
            sum
        };
        let centre_count = if self.scheme == Scheme::Loop { 0 } else { topology.face_count() };
        let centres: Vec<T> = (0..centre_count).into_par_iter().map(centre).collect();

        let step = Step { masks: self, topology, values, centres: &centres };
        let of_points = (0..topology.point_count()).into_par_iter().map(|point| step.at_point(point));
        let of_edges = topology.edges.par_iter().map(|edge| step.at_edge(edge.first_corner()));
        let mut children = Vec::with_capacity(topology.point_count() + topology.edges.len() + centre_count);
        children.par_extend(of_points.chain(of_edges));
        children.extend(centres);
        children
    }

    /// The value on the limit surface at each point of a level that is not the first.
    pub fn limit<T: Linear>(self, topology: &Topology, values: &[T]) -> Vec<T> {
        if self.is_linear {
            return values.to_vec();
        }
        let at = |point| self.limit_at(topology, values, point, MOST_RING_STEPS);
        (0..topology.point_count()).into_par_iter().map(at).collect()
    }

    /// No mask gives the limit where a sharpness is yet to decay, or where a crease ends. But a point's ring of faces
    /// decides its ring at the next level, so that ring is subdivided by itself until one does.
    fn limit_at<T: Linear>(self, topology: &Topology, values: &[T], point: usize, steps_left: usize) -> T {
        let rule = PointRule::of(topology, point, |sharpness| sharpness);
        let lasting_rule =
            PointRule::of(
                topology,
                point,
                |sharpness| if sharpness < INFINITELY_SHARP { 0.0 } else { sharpness },
            );
        let ends_crease =
            rule == PointRule::Smooth && topology.spokes(point).any(|(edge, _)| edge.sharpness > 0.0);
        if steps_left > 0 && (rule != lasting_rule || ends_crease) {
            let (ring, points) = topology.ring(point);
            let ring_values = Vec::from_iter(points.into_iter().map(|point| values[point].clone()));
            return self.limit_at(&self.split(&ring), &self.refine(&ring, &ring_values), 0, steps_left - 1);
        }

        let mut sum = T::default();
        match rule {
            PointRule::Corner => sum.add(&values[point], 1.0),
            PointRule::Crease(ends) => {
                sum.add(&values[point], 2.0 / 3.0);
                ends.into_iter().for_each(|end| sum.add(&values[end], 1.0 / 6.0));
            }
            PointRule::Smooth => {
                let valence = topology.corners_at(point).len() as f64;
                let [spoke_weight, diagonal_weight] = match self.scheme {
                    Scheme::Loop => [1.0 / (0.375 / loop_weight(valence) + valence), 0.0],
                    _ => [4.0, 1.0].map(|weight| weight / (valence * (valence + 5.0))),
                };
                sum.add(&values[point], 1.0 - valence * (spoke_weight + diagonal_weight));
                for spoke in topology.corners_at(point).map(|corner| topology.next(corner)) {
                    sum.add(&values[topology.point(spoke)], spoke_weight);
                    sum.add(&values[topology.point(topology.next(spoke))], diagonal_weight);
                }
            }
        }
        sum
    }
}

/// One step of subdivision, whose faces' centres are known.
struct Step<'a, T> {
    masks: Masks,
    topology: &'a Topology,
    values: &'a [T],
    centres: &'a [T],
}

impl<T: Linear> Step<'_, T> {
    /// The child of the edge that leaves a corner.
    fn at_edge(&self, corner: usize) -> T {
        let Self { masks, topology, values, centres } = *self;
        let smoothness = 1.0 - f64::from(topology.edge(corner).sharpness).min(1.0);
        let mut sum = T::default();
        let mut side_weight = 0.0;
        if let Some(twin) = topology.twin(corner).filter(|_| smoothness > 0.0 && !masks.is_linear) {
            let sides = [corner, twin];
            side_weight = smoothness * self.side_weight(sides);
            for side in sides {
                let value = match masks.scheme {
                    Scheme::Loop => &values[topology.point(topology.previous(side))],
                    _ => &centres[topology.face_of(side)],
                };
                sum.add(value, side_weight);
            }
        }
        for end in [corner, topology.next(corner)] {
            sum.add(&values[topology.point(end)], 0.5 - side_weight);
        }
        sum
    }

    /// The weight of the face on each side of a smooth edge.
    fn side_weight(&self, sides: [usize; 2]) -> f64 {
        let of_side = |corner: usize| match self.masks.scheme {
            Scheme::Loop => 0.125,
            _ if self.masks.smooths_triangles
                && self.topology.face(self.topology.face_of(corner)).len() == 3 =>
            {
                SMOOTH_TRIANGLE_WEIGHT
            }
            _ => 0.25,
        };
        of_side(sides[0]).midpoint(of_side(sides[1]))
    }

    /// The child of a point. Where its rule changes in this step, the sharpness that runs out blends the two.
    fn at_point(&self, point: usize) -> T {
        if self.masks.is_linear {
            return self.values[point].clone();
        }
        let topology = self.topology;
        let rule = PointRule::of(topology, point, |sharpness| sharpness);
        let next_rule =
            if rule == PointRule::Smooth { rule } else { PointRule::of(topology, point, decayed) };
        let mut sum = T::default();
        if rule == next_rule {
            self.add_rule(&mut sum, point, rule, 1.0);
            return sum;
        }
        let all =
            topology.spokes(point).map(|(edge, _)| edge.sharpness).chain([topology.point_sharpness[point]]);
        let running_out =
            all.filter(|&sharpness| sharpness > 0.0 && decayed(sharpness) == 0.0).map(f64::from);
        let share = running_out.clone().sum::<f64>() / running_out.count() as f64;
        self.add_rule(&mut sum, point, rule, share);
        self.add_rule(&mut sum, point, next_rule, 1.0 - share);
        sum
    }

    fn add_rule(&self, sum: &mut T, point: usize, rule: PointRule, share: f64) {
        let Self { masks, topology, values, centres } = *self;
        match rule {
            PointRule::Corner => sum.add(&values[point], share),
            PointRule::Crease(ends) => {
                sum.add(&values[point], 0.75 * share);
                ends.into_iter().for_each(|end| sum.add(&values[end], 0.125 * share));
            }
            PointRule::Smooth => {
                let valence = topology.corners_at(point).len() as f64;
                let is_loop = masks.scheme == Scheme::Loop;
                let weight = if is_loop { loop_weight(valence) } else { valence.powi(-2) };
                let neighbour_count = if is_loop { valence } else { 2.0 * valence };
                sum.add(&values[point], (1.0 - neighbour_count * weight) * share);
                for corner in topology.corners_at(point) {
                    sum.add(&values[topology.point(topology.next(corner))], weight * share);
                    if !is_loop {
                        sum.add(&centres[topology.face_of(corner)], weight * share);
                    }
                }
            }
        }
    }
}
