//! Animation splines of scalar attributes, as OpenUSD's Ts library defines them.

use crate::error::ensure;
use glam::FloatExt;

/// An inner loop may not make more knots than this.
const MAX_LOOPED_KNOTS: usize = 1 << 22;

/// Halving a segment this often finds a time to the precision of a double.
const BISECTIONS: usize = 53;

/// How a segment goes from its knot to the next.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Interpolation {
    /// The attribute has no value.
    Block,
    #[default]
    Held,
    Linear,
    Curve,
}

/// How a spline goes on beyond its first or last knot.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Extrapolation {
    Block,
    #[default]
    Held,
    /// At the slope that it has at that end.
    Linear,
    Sloped(f64),
    /// In loops that each start from the value at which the last ended.
    Repeat,
    /// In loops that all have the same values.
    Reset,
    /// In loops that run forwards and backwards in turn.
    Oscillate,
}

#[derive(Clone, Copy, Default)]
pub struct Tangent {
    /// Its length in time. Hermite curves do not use it.
    pub width: f64,
    pub slope: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Knot {
    pub time: f64,
    pub value: f64,
    /// The value that the previous segment ends at, if the spline jumps here.
    pub pre_value: Option<f64>,
    pub pre_tangent: Tangent,
    pub post_tangent: Tangent,
    pub interpolation: Interpolation,
}

impl Knot {
    fn value_before(&self) -> f64 {
        self.pre_value.unwrap_or(self.value)
    }
}

/// A span of knots that is echoed before and after itself.
#[derive(Clone, Copy)]
pub struct InnerLoop {
    pub start: f64,
    pub end: f64,
    pub loops_before: i32,
    pub loops_after: i32,
    /// What each loop adds to the values.
    pub value_offset: f64,
}

#[derive(Default)]
pub struct Spline {
    pub is_hermite: bool,
    pub before: Extrapolation,
    pub after: Extrapolation,
    /// The time of the knot that the loops before the spline end at, or that those after it start from, if they do not
    /// take all of its knots.
    pub loop_boundaries: [Option<f64>; 2],
    pub knots: Vec<Knot>,
}

impl Spline {
    /// Sorts and checks the knots that a parser has added, and writes out those of the inner loop.
    pub fn finish(mut self, inner_loop: Option<InnerLoop>) -> Result<Box<Self>, String> {
        ensure!(self.knots.iter().all(|knot| knot.time.is_finite()), "a knot's time is not a number");
        if let Some(inner_loop) = inner_loop {
            self.unroll(inner_loop)?;
        }
        self.knots.sort_by(|a, b| a.time.total_cmp(&b.time));
        self.knots.dedup_by_key(|knot| knot.time);
        Ok(Box::new(self))
    }

    fn unroll(
        &mut self,
        InnerLoop { start, end, loops_before, loops_after, value_offset }: InnerLoop,
    ) -> Result<(), String> {
        let period = end - start;
        let Some(&first) = self.knots.iter().find(|knot| knot.time == start) else { return Ok(()) };
        let [before, after] = [loops_before, loops_after].map(|count| i64::from(count.max(0)));
        if !period.is_normal() || period < 0.0 || before + after == 0 {
            return Ok(());
        }
        let pattern: Vec<Knot> =
            self.knots.iter().filter(|knot| (start..end).contains(&knot.time)).copied().collect();
        let count = pattern.len().saturating_mul((before + after + 1) as usize);
        ensure!(count <= MAX_LOOPED_KNOTS, "a spline's loops have over {MAX_LOOPED_KNOTS} knots");

        let echo = |knot: &Knot, index: i64| Knot {
            time: knot.time + period * index as f64,
            value: knot.value + value_offset * index as f64,
            pre_value: knot.pre_value.map(|value| value + value_offset * index as f64),
            ..*knot
        };
        let last = echo(&first, after + 1);
        let looped_times = echo(&first, -before).time..=last.time;
        self.knots.retain(|knot| !looped_times.contains(&knot.time));
        for index in -before..=after {
            self.knots.extend(pattern.iter().map(|knot| echo(knot, index)));
        }
        self.knots.push(last);
        Ok(())
    }

    /// The value at a time code, or `None` where the spline is blocked.
    pub fn evaluate(&self, time: f64) -> Option<f64> {
        let is_before = time < self.knots.first()?.time;
        let end = if is_before { self.knots.first()? } else { self.knots.last()? };
        if !is_before && time < end.time {
            return self.interpolate(time);
        }
        let end_value = if is_before { end.value_before() } else { end.value };
        match if is_before { self.before } else { self.after } {
            Extrapolation::Block => None,
            Extrapolation::Held => Some(end_value),
            Extrapolation::Linear => Some(end_value + self.end_slope(is_before) * (time - end.time)),
            Extrapolation::Sloped(slope) => Some(end_value + slope * (time - end.time)),
            mode => self.evaluate_loop(time, mode, is_before),
        }
    }

    /// The value beyond an end that loops.
    fn evaluate_loop(&self, time: f64, mode: Extrapolation, is_before: bool) -> Option<f64> {
        let boundary = match self.loop_boundaries[usize::from(!is_before)] {
            Some(boundary) => Some(self.knots.iter().find(|knot| knot.time == boundary)?),
            None => None,
        };
        let first = boundary.filter(|_| !is_before).or(self.knots.first())?;
        let last = boundary.filter(|_| is_before).or(self.knots.last())?;
        let period = last.time - first.time;
        if period == 0.0 {
            return Some(if is_before { first.value_before() } else { last.value });
        }

        let loops = ((time - first.time) / period).floor();
        let phase = (time - first.time - loops * period).clamp(0.0, period);
        match mode {
            Extrapolation::Repeat => {
                let rise = if is_before {
                    last.value_before() - first.value_before()
                } else {
                    last.value - first.value
                };
                Some(self.interpolate(first.time + phase)? + loops * rise)
            }
            Extrapolation::Oscillate if loops % 2.0 != 0.0 => self.approach(last.time - phase),
            _ => self.interpolate(first.time + phase),
        }
    }

    /// The slope with which linear extrapolation leaves an end.
    fn end_slope(&self, is_before: bool) -> f64 {
        let segment = if is_before { self.knots.first_chunk() } else { self.knots.last_chunk() };
        let Some([from, to]) = segment else { return 0.0 };
        let end = if is_before { from } else { to };
        match from.interpolation {
            _ if end.pre_value.is_some() => 0.0,
            Interpolation::Block | Interpolation::Held => 0.0,
            Interpolation::Linear => (to.value_before() - from.value) / (to.time - from.time),
            Interpolation::Curve if is_before => from.post_tangent.slope,
            Interpolation::Curve => to.pre_tangent.slope,
        }
    }

    /// The value at a time from the first knot to the last.
    fn interpolate(&self, time: f64) -> Option<f64> {
        self.value_in_segment(self.knots.partition_point(|knot| knot.time <= time), time)
    }

    /// The same, but that a knot's time has the value of the segment which ends there.
    fn approach(&self, time: f64) -> Option<f64> {
        self.value_in_segment(self.knots.partition_point(|knot| knot.time < time).max(1), time)
    }

    /// `next` is the index of the knot that the segment ends at.
    fn value_in_segment(&self, next: usize, time: f64) -> Option<f64> {
        let from = &self.knots[next.saturating_sub(1)];
        let Some(to) = self.knots.get(next) else { return Some(from.value) };
        let fraction = (time - from.time) / (to.time - from.time);
        match from.interpolation {
            Interpolation::Block => None,
            Interpolation::Held => Some(from.value),
            Interpolation::Linear => Some(from.value.lerp(to.value_before(), fraction)),
            Interpolation::Curve => Some(self.curve(from, to, fraction)),
        }
    }

    /// The value of a curved segment, at a fraction of its time.
    fn curve(&self, from: &Knot, to: &Knot, fraction: f64) -> f64 {
        let span = to.time - from.time;
        let [start_width, end_width] = if self.is_hermite {
            [1.0 / 3.0; 2]
        } else {
            without_regression(from.post_tangent.width / span, to.pre_tangent.width / span)
        };

        // Time is itself a Bézier curve of the parameter, which only rises.
        let mut low = 0.0;
        let mut high = 1.0;
        for _ in 0..BISECTIONS {
            let middle = (low + high) / 2.0;
            if bezier([0.0, start_width, 1.0 - end_width, 1.0], middle) <= fraction {
                low = middle;
            } else {
                high = middle;
            }
        }
        let start_handle = from.value + from.post_tangent.slope * start_width * span;
        let end_handle = to.value_before() - to.pre_tangent.slope * end_width * span;
        bezier([from.value, start_handle, end_handle, to.value_before()], low)
    }
}

fn bezier([a, b, c, d]: [f64; 4], t: f64) -> f64 {
    let s = 1.0 - t;
    s * s * (s * a + 3.0 * t * b) + t * t * (3.0 * s * c + t * d)
}

/// Shortens two tangents in proportion, if they would make time run backwards. Widths are fractions of the segment.
///
/// Time just stands still at one point if a² + b² + ab − 2(a + b) + 1 = 0.
fn without_regression(a: f64, b: f64) -> [f64; 2] {
    if a <= 1.0 && b <= 1.0 {
        return [a, b];
    }
    let scale = (a + b + (a * b).sqrt()) / (a * a + b * b + a * b);
    [a, b].map(|width| width * scale.min(1.0))
}
