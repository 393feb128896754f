//! Finds the cycle in a clip that holds still before and after it, and makes a clip that plays just that.
//!
//! A cycle's last sample either repeats its first, or comes one step before that.

use super::clip::to_rotation;
use super::{Asset, Binding, Channel, Clip, KeySpan, Property};
use glam::{DMat3, Vec3, Vec4};
use std::mem::discriminant;

/// The last sample repeats the first if they differ by less than this share of a step.
const REPEAT_SHARE: f64 = 0.25;
/// It comes just before the first if they differ by at most this many steps, and there are at least so many steps.
const MOST_CLOSING_STEPS: f64 = 2.0;
const FEWEST_STEPS: f64 = 4.0;
/// A motion that ends farther from its start than this share of its greatest distance has not turned back.
const RETURN_SHARE: f64 = 0.9;
/// The greatest distance is looked for at this many times.
const DISTANCE_SAMPLES: u32 = 16;
/// Numbers that change by less than this share of their size are only noise.
const NOISE_SHARE: f64 = 1e-4;
/// Times that differ by less than this share of a step are the same.
const STEP_ROUNDING: f64 = 1e-2;

/// The times of a motion's first and last samples, and the seconds from one sample to the next.
#[derive(Clone, Copy)]
struct Sampling {
    first: f64,
    last: f64,
    step: f64,
}

impl Sampling {
    /// The length of the cycle that some numbers go through, unless they go through none.
    fn period(self, numbers_at: impl Fn(f64) -> Vec<f64>) -> Option<f64> {
        let Self { first, last, step } = self;
        let distance = |from: f64, to: f64| {
            let pairs = numbers_at(from).into_iter().zip(numbers_at(to));
            pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        };
        let length = last - first;
        let times = (1..=DISTANCE_SAMPLES)
            .map(|index| first + length * f64::from(index) / f64::from(DISTANCE_SAMPLES));
        let farthest = times.map(|time| distance(first, time)).fold(0.0, f64::max);
        let size = numbers_at(first).iter().map(|number| number * number).sum::<f64>().sqrt();
        let gap = distance(last, first);
        let end_step = distance(first, first + step).max(distance(last - step, last));

        if gap <= REPEAT_SHARE * end_step.min(farthest) || gap <= NOISE_SHARE * size.max(farthest) {
            return Some(length);
        }
        let is_a_step_short = gap <= MOST_CLOSING_STEPS * end_step
            && gap < RETURN_SHARE * farthest
            && length >= (FEWEST_STEPS - STEP_ROUNDING) * step;
        is_a_step_short.then_some(length + step)
    }

    /// Whether a cycle of this period is just what a clip of this duration plays already.
    fn fills(self, period: f64, duration: f64) -> bool {
        self.first.abs().max((period - duration).abs()) < STEP_ROUNDING * self.step
    }
}

impl Channel {
    /// Its value at a time, as numbers whose distances mean something.
    fn numbers_at(&self, time: f64) -> Vec<f64> {
        match self.property {
            Property::Rotation => DMat3::from_quat(to_rotation(self.sample(time))).to_cols_array().into(),
            _ => self.sample(time).to_array().into(),
        }
    }

    /// Its keys within a cycle, repeated so that they cover the first period from time zero on.
    fn repeated(&self, Sampling { first, last, step }: Sampling, period: f64) -> Self {
        let margin = STEP_ROUNDING * step;
        let inner = self.times.iter().map(|&time| f64::from(time));
        let inner = inner.filter(|&time| time > first + margin && time < last - margin);
        let end = (last < first + period - margin).then_some(last);
        let one_cycle = Vec::from_iter([first].into_iter().chain(inner).chain(end));

        let mut shift = -((first - margin) / period).ceil() * period;
        let mut keys: Vec<(f64, Vec4)> = Vec::new();
        while first + shift < period - margin {
            keys.extend(one_cycle.iter().map(|&time| (time + shift, self.sample(time).as_vec4())));
            shift += period;
        }
        keys.push((first + shift, self.sample(first).as_vec4()));
        let (times, values) = keys.into_iter().map(|(time, value)| (time as f32, value)).unzip();
        Self { times, values, ..*self }
    }
}

impl Clip {
    /// The clip that loops the cycle in its channels, unless there is none or it does so already.
    /// Only keys within `span` count. Its channels must not be cubic.
    pub fn cycle(&self, [start, end]: [f64; 2]) -> Option<Self> {
        let varying = || self.channels.iter().filter(|channel| channel.times.len() > 1);
        let times = || varying().flat_map(|channel| &channel.times).map(|&time| f64::from(time));
        let last_step = |channel: &Channel| channel.times.last_chunk().map(|[from, to]| f64::from(to - from));
        let sampling = Sampling {
            first: times().reduce(f64::min)?.max(start),
            last: times().reduce(f64::max)?.min(end),
            step: last_step(varying().max_by_key(|channel| channel.times.len())?)?,
        };
        if sampling.last <= sampling.first {
            return None;
        }

        // Each kind of property has units of its own, so it is judged by itself.
        let mut period = 0.0_f64;
        for property in [Property::Translation, Property::Rotation, Property::Scale, Property::Morph(0)] {
            let of_kind =
                varying().filter(|channel| discriminant(&channel.property) == discriminant(&property));
            let numbers_at = |time| of_kind.clone().flat_map(|channel| channel.numbers_at(time)).collect();
            period = period.max(sampling.period(numbers_at)?);
        }
        if sampling.fills(period, self.duration) {
            return None;
        }
        let repeat = |channel: &Channel| match channel.times.len() {
            1 => channel.clone(),
            _ => channel.repeated(sampling, period),
        };
        Some(Self {
            name: self.name.clone(),
            duration: period,
            channels: self.channels.iter().map(repeat).collect(),
        })
    }
}

impl Asset {
    /// Adds a clip that loops the cycle in a keyed mesh's clip, unless there is none or that does so already.
    /// Only keys within `span` count. Returns the new clip's index.
    pub fn add_keyed_cycle(&mut self, clip: usize, [start, end]: [f64; 2]) -> Option<usize> {
        let mesh = self.deforming.as_mut()?;
        let KeySpan { first: first_key, count, steps } = *mesh.binding.spans.get(clip)?;
        let Clip { name, duration, .. } = &self.rig.clips[clip];
        let step = duration / f64::from(steps);
        let key_at = |time: f64| ((time / step).round() as u32).min(count - 1);
        let sampling =
            Sampling { first: f64::from(key_at(start)) * step, last: f64::from(key_at(end)) * step, step };

        // Positions count from the first key's, so that a mesh far from its origin is judged like any other.
        let positions_at = |time| mesh.binding.key((first_key + key_at(time)) as usize);
        let numbers_at = |time| {
            let offsets = positions_at(time).iter().zip(positions_at(start)).map(|(&to, &from)| to - from);
            offsets.flat_map(|offset| offset.as_dvec3().to_array()).collect()
        };
        let period = sampling
            .period(numbers_at)
            .filter(|&period| period > 0.0 && !sampling.fills(period, *duration))?;

        let cycle_start = i64::from(key_at(start));
        let cycle_steps = (period / step).round() as i64;
        let source_key = |key: i64| {
            first_key as usize + (cycle_start + (key - cycle_start).rem_euclid(cycle_steps)) as usize
        };
        let vertex_count = mesh.positions.len();
        let repeat_keys = |list: &mut Vec<Vec3>| {
            for key in (0..cycle_steps).map(source_key) {
                list.extend_from_within(key * vertex_count..(key + 1) * vertex_count);
            }
        };
        let first = mesh.binding.key_count() as u32;
        let Binding { spans, keys, key_normals, .. } = &mut mesh.binding;
        [keys, key_normals].into_iter().filter(|list| !list.is_empty()).for_each(repeat_keys);
        spans.push(KeySpan { first, count: cycle_steps as u32, steps: cycle_steps as u32 });
        self.rig.clips.push(Clip { name: format!("{name} (cycle)"), duration: period, channels: Vec::new() });
        Some(self.rig.clips.len() - 1)
    }
}
