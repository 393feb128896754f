//! NURBS and Hermite curves. Those that are polylines or uniform cubic B-splines keep their points, and the rest become
//! Béziers. That is exact unless a curve is rational or of an order over four.

use super::{Form, Strands, Value, Wrap};
use crate::asset::MAX_SEGMENTS;
use crate::error::ensure;
use crate::layout::{SEGMENT_BSPLINE, SEGMENT_LINEAR};
use glam::Vec3;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

const LINEAR_ORDER: usize = 2;
const CUBIC_ORDER: usize = 4;
const MAX_ORDER: usize = 32;

/// A span that is no cubic becomes this many Béziers.
const PIECES_OF_OTHER_SPANS: usize = 4;

/// Knots are evenly spaced if their steps agree to this fraction.
const EVEN_KNOTS_TOLERANCE: f64 = 1e-4;

/// The weights of a cubic's values at 0, 1/3, 2/3 and 1 in its last three Bézier points.
const BEZIER_FROM_THIRDS: [[f64; 4]; 3] =
    [[-5.0 / 6.0, 3.0, -1.5, 1.0 / 3.0], [1.0 / 3.0, -1.5, 3.0, -5.0 / 6.0], [0.0, 0.0, 0.0, 1.0]];

/// What NURBS have beside their points. Any of the lists may be empty.
#[derive(Default)]
pub struct Nurbs {
    /// One for each strand. With none, they are cubic.
    pub orders: Vec<u32>,
    /// Each strand has as many as its points and its order together. With none, they are evenly spaced.
    pub knots: Vec<f64>,
    /// One for each point.
    pub weights: Vec<f64>,
    /// The parameters at which each strand starts and ends.
    pub ranges: Vec<[f64; 2]>,
    /// With knots, a loop's points already overlap. With none, it goes on to its first points again.
    pub is_periodic: bool,
}

/// One strand of some `Nurbs`.
struct Spline<'a> {
    point_count: usize,
    order: usize,
    /// They are empty if they are evenly spaced.
    knots: &'a [f64],
    /// They are empty if they are all the same.
    weights: &'a [f64],
    range: [f64; 2],
    wraps_around: bool,
}

/// The Bézier points of one strand, each as a weighted sum of its own points.
#[derive(Default)]
struct Stencils {
    /// How many points of its own it has.
    point_count: usize,
    /// For each Bézier point: the first point that it takes from, and the weights of that and the following ones.
    rows: Vec<(usize, Vec<f32>)>,
}

/// Makes the values at Bézier points from those at a file's points. Most strands of a groom share their stencils.
#[derive(Default)]
pub struct Conversion {
    stencils: Vec<Stencils>,
    /// The index of each strand's.
    of_strands: Vec<u32>,
}

impl Spline<'_> {
    fn knot(&self, index: usize) -> f64 {
        if self.knots.is_empty() { index as f64 } else { self.knots[index] }
    }

    /// The index of the first knot of each span.
    fn spans(&self) -> std::ops::Range<usize> {
        self.order - 1..self.point_count + if self.wraps_around { self.order - 1 } else { 0 }
    }

    fn is_cubic_at_most(&self) -> bool {
        self.order <= CUBIC_ORDER && self.weights.is_empty()
    }

    /// Whether it is all of a polynomial spline of this order with evenly spaced knots. The outermost two have no effect.
    fn is_uniform(&self, order: usize) -> bool {
        let inner = self.knots.get(1..self.knots.len().saturating_sub(1)).unwrap_or_default();
        let step = self.knot(2) - self.knot(1);
        let is_even = |pair: &[f64]| (pair[1] - pair[0] - step).abs() <= EVEN_KNOTS_TOLERANCE * step;
        let spans = self.spans();
        let is_whole = self.range[0] <= self.knot(spans.start) && self.range[1] >= self.knot(spans.end);
        self.order == order && self.weights.is_empty() && is_whole && inner.windows(2).all(is_even)
    }

    /// The weight of each of a span's points at a parameter, by the recurrence of Cox and de Boor.
    fn basis(&self, span: usize, at: f64) -> Vec<f64> {
        let mut basis = vec![0.0; self.order];
        basis[0] = 1.0;
        for degree in 1..self.order {
            let mut carried = 0.0;
            for (index, value) in basis[..degree].iter_mut().enumerate() {
                let [low, high] = [self.knot(span + index + 1 - degree), self.knot(span + index + 1)];
                let share = *value / (high - low);
                *value = carried + (high - at) * share;
                carried = (at - low) * share;
            }
            basis[degree] = carried;
        }
        if !self.weights.is_empty() {
            let weights = self.weights.iter().cycle().skip(span + 1 - self.order);
            basis.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
            let total: f64 = basis.iter().sum();
            basis.iter_mut().for_each(|value| *value /= total);
        }
        basis
    }

    /// Each piece of each span becomes the cubic that meets it at its ends and its thirds.
    fn stencils(&self) -> Stencils {
        let pieces = if self.is_cubic_at_most() { 1 } else { PIECES_OF_OTHER_SPANS };
        let mut rows = Vec::new();
        for span in self.spans() {
            let start = self.knot(span).max(self.range[0]);
            let length = self.knot(span + 1).min(self.range[1]) - start;
            let first_point = span + 1 - self.order;
            for piece in (0..pieces).filter(|_| length > 0.0) {
                let at_thirds = [0, 1, 2, 3].map(|thirds| {
                    self.basis(span, start + length * (3 * piece + thirds) as f64 / (3 * pieces) as f64)
                });
                let row = |shares: [f64; 4]| {
                    let weight =
                        |point: usize| (0..4).map(|at| shares[at] * at_thirds[at][point]).sum::<f64>();
                    (first_point, (0..self.order).map(|point| weight(point) as f32).collect())
                };
                if rows.is_empty() {
                    rows.push(row([1.0, 0.0, 0.0, 0.0]));
                }
                rows.extend(BEZIER_FROM_THIRDS.map(row));
            }
        }
        Stencils { point_count: self.point_count, rows }
    }

    /// It is the same for strands that have the same stencils.
    fn key(&self) -> (usize, usize, Vec<u64>) {
        let numbers = self.knots.iter().chain(self.weights).chain(&self.range);
        (self.point_count, self.order, numbers.map(|number| number.to_bits()).collect())
    }
}

impl Conversion {
    fn new(splines: &[Spline]) -> Result<Self, String> {
        let mut conversion = Self::default();
        let mut indices = FxHashMap::default();
        let mut segment_count = 0;
        for spline in splines {
            let index = match indices.entry(spline.key()) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    conversion.stencils.push(spline.stencils());
                    *entry.insert(conversion.stencils.len() - 1)
                }
            };
            conversion.of_strands.push(index as u32);
            segment_count += conversion.stencils[index].rows.len() / 3;
            ensure!(segment_count <= MAX_SEGMENTS, "it has over {MAX_SEGMENTS} segments");
        }
        Ok(conversion)
    }

    /// Each strand's stencils, with the index of its first point.
    fn strands(&self) -> impl Iterator<Item = (usize, &Stencils)> {
        let mut end = 0;
        self.of_strands.iter().map(move |&index| {
            let stencils = &self.stencils[index as usize];
            end += stencils.point_count;
            (end - stencils.point_count, stencils)
        })
    }

    /// How many Bézier points each strand has.
    pub fn counts(&self) -> Vec<u32> {
        self.strands().map(|(_, stencils)| stencils.rows.len() as u32).collect()
    }

    pub fn apply<T: Value>(&self, values: &[T]) -> Vec<T> {
        let mut converted = Vec::new();
        for (start, Stencils { point_count, rows }) in self.strands() {
            converted.extend(rows.iter().map(|(first, weights)| {
                // The weights sum to one, and sums of differences keep their precision far from the origin.
                let value = |index: usize| values[start + (first + index) % point_count];
                let terms =
                    weights.iter().enumerate().map(|(index, &weight)| (value(index) - value(0)) * weight);
                terms.fold(value(0), |sum, term| sum + term)
            }));
        }
        converted
    }

    /// The file's point that weighs most in each Bézier point.
    pub fn heaviest_points(&self) -> Vec<u32> {
        let mut points = Vec::new();
        for (start, Stencils { point_count, rows }) in self.strands() {
            points.extend(rows.iter().map(|(first, weights)| {
                let heaviest = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
                (start + (first + heaviest.unwrap_or_default()) % point_count) as u32
            }));
        }
        points
    }
}

impl Nurbs {
    fn order(&self, strand: usize) -> usize {
        self.orders.get(strand).or(self.orders.last()).map_or(CUBIC_ORDER, |&order| order as usize)
    }

    fn has_fitting_knots(&self, strands: &Strands) -> bool {
        let orders: usize = (0..strands.counts.len()).map(|strand| self.order(strand)).sum();
        self.knots.len() == strands.used_points + orders
    }

    fn splines(&self, strands: &Strands) -> Result<Vec<Spline<'_>>, String> {
        let has_knots = self.has_fitting_knots(strands);
        ensure!(
            self.weights.is_empty() || self.weights.len() >= strands.used_points,
            "it has {} weights for {} points",
            self.weights.len(),
            strands.used_points
        );
        let mut knots = if has_knots { &self.knots[..] } else { &[] };
        let mut weights = &self.weights[..];
        let mut splines = Vec::new();
        for (strand, &count) in strands.counts.iter().enumerate() {
            let point_count = count as usize;
            let order = self.order(strand);
            ensure!(
                (LINEAR_ORDER..=MAX_ORDER).contains(&order),
                "a curve is of order {}, and orders are from {LINEAR_ORDER} to {MAX_ORDER}",
                order as i32
            );
            let knots = knots.split_off(..point_count + order).unwrap_or_default();
            let weights = weights.split_off(..point_count).unwrap_or_default();
            ensure!(
                knots.is_sorted() && knots.iter().all(|knot| knot.is_finite()),
                "a curve's knots do not rise"
            );
            ensure!(weights.iter().all(|&weight| weight > 0.0), "a point's weight is not positive");
            let range = self.ranges.get(strand).filter(|[start, end]| has_knots && start < end);
            splines.push(Spline {
                point_count,
                order,
                knots,
                weights: if weights.iter().all(|&weight| weight == weights[0]) { &[] } else { weights },
                range: range.copied().unwrap_or([f64::MIN, f64::MAX]),
                wraps_around: self.is_periodic && !has_knots && point_count > 1,
            });
        }
        Ok(splines)
    }
}

impl Strands {
    pub fn of_nurbs(nurbs: &Nurbs, counts: Vec<u32>, file_points: usize) -> Result<Self, String> {
        let mut strands = Self::new(Form::new(SEGMENT_BSPLINE, Wrap::Open), counts, file_points)?;
        let splines = nurbs.splines(&strands)?;
        let has_knots = nurbs.has_fitting_knots(&strands);
        if !has_knots && splines.iter().any(|spline| spline.order > LINEAR_ORDER) {
            strands.approximated.push("NURBS whose knots are missing or do not fit, which get even ones");
        }
        if !splines.iter().all(Spline::is_cubic_at_most) {
            strands
                .approximated
                .push("NURBS that are rational or of an order over 4, for which cubics stand in");
        }

        let wrap = match (nurbs.is_periodic, has_knots) {
            (false, _) => Wrap::Open,
            (true, true) => Wrap::Closed,
            (true, false) => Wrap::Periodic,
        };
        for (order, basis) in [(CUBIC_ORDER, SEGMENT_BSPLINE), (LINEAR_ORDER, SEGMENT_LINEAR)] {
            if splines.iter().all(|spline| spline.point_count >= order && spline.is_uniform(order)) {
                return Ok(Self { form: Form::new(basis, wrap), ..strands });
            }
        }
        Ok(strands.converted(Conversion::new(&splines)?, nurbs.is_periodic))
    }

    /// Hermite curves, as Béziers along straight lines. `bend_along_tangents` then gives their surface its shape.
    pub fn of_hermite(counts: Vec<u32>, file_points: usize) -> Result<Self, String> {
        let strands = Self::new(Form::new(SEGMENT_LINEAR, Wrap::Open), counts, file_points)?;
        let lines = Nurbs { orders: vec![LINEAR_ORDER as u32], ..Nurbs::default() };
        let conversion = Conversion::new(&lines.splines(&strands)?)?;
        Ok(strands.converted(conversion, false))
    }

    /// Moves the handles among the Bézier points of Hermite curves. There is a tangent for each of the file's points.
    pub fn bend_along_tangents(&self, points: &mut [Vec3], tangents: &[Vec3]) -> Result<(), String> {
        ensure!(
            tangents.len() >= self.used_points,
            "it has {} tangents for {} points",
            tangents.len(),
            self.used_points
        );
        let file_points = self.nearest_file_points().unwrap_or_default();
        for strand in self.iter() {
            for start in strand.points.step_by(3).take(strand.varying.len().saturating_sub(1)) {
                let tangent = |point: usize| tangents[file_points[point] as usize];
                points[start + 1] = points[start] + tangent(start) / 3.0;
                points[start + 2] = points[start + 3] - tangent(start + 3) / 3.0;
            }
        }
        Ok(())
    }
}
