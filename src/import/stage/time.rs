//! A stage's frames, and values that are sampled over them.

use super::Excerpt;
use crate::asset::{AnimatedTransform, Visibility};
use crate::error::ensure;
use std::ops::{Range, RangeInclusive};

const MAX_FRAMES: usize = 1_000_000;

/// The first frame's number must be nearer to zero than this, so that every frame's number fits an `i32`.
const MAX_FIRST_FRAME: f64 = 1e9;

const FPS_RANGE: RangeInclusive<f64> = 1e-3..=1e6;

/// A range that misses a whole frame by this many frames still includes it, since its ends were rounded.
const FRAME_TOLERANCE: f64 = 1e-3;

/// A time within this many seconds of a sample is on it. Rounding must not leave a frame just before its own sample.
pub(super) const TIME_TOLERANCE: f64 = 1e-6;

/// A stage's range of frames, their rate, and which of them are wanted.
#[derive(Clone, Copy)]
pub struct Timeline {
    pub first_frame: i32,
    /// How many frames there are, which is at least one.
    pub frames: usize,
    pub fps: f64,
    pub excerpt: Excerpt,
}

impl Timeline {
    /// The timeline of the whole frames within a range of frame numbers.
    pub fn new([start, end]: [f64; 2], fps: f64) -> Result<Self, String> {
        ensure!(FPS_RANGE.contains(&fps), "it has {fps} frames a second");
        let first = (start - FRAME_TOLERANCE).ceil();
        let last = (end + FRAME_TOLERANCE).floor();
        ensure!(
            first.abs() < MAX_FIRST_FRAME && last - first < MAX_FRAMES as f64,
            "it runs from frame {first} to {last}, and the limit is {MAX_FRAMES} frames"
        );
        Ok(Self {
            first_frame: first as i32,
            frames: (last - first) as usize + 1,
            fps,
            excerpt: Excerpt::default(),
        })
    }

    /// Each frame's time, in seconds from the first frame.
    pub fn times(self) -> impl ExactSizeIterator<Item = f64> + Clone {
        (0..self.frames).map(move |frame| frame as f64 / self.fps)
    }

    /// The times at which to read a value: every frame's if it varies, and otherwise the first frame's alone.
    pub fn sample_times(self, is_time_varying: bool) -> impl Iterator<Item = f64> {
        self.times().take(if is_time_varying { self.frames } else { 1 })
    }

    /// The same seconds, with each frame divided into this many. Their numbers mean nothing.
    pub fn subdivided(self, substeps: usize) -> Self {
        Self { frames: self.frames * substeps, fps: self.fps * substeps as f64, ..self }
    }

    /// The first frame's time on the file's own clock, in seconds.
    pub fn start_in_file(self) -> f64 {
        f64::from(self.first_frame) / self.fps
    }

    /// Its length in seconds. The last frame lasts as long as any other.
    pub fn duration(self) -> f64 {
        self.frames as f64 / self.fps
    }
}

/// How many whole frames have passed by a time. It is negative before the first frame.
pub(super) fn whole_frames(time: f64, fps: f64) -> f64 {
    (time * fps + FRAME_TOLERANCE).floor()
}

/// A value's samples, at rising times. There is at least one. The first is held before its time, and the last after.
#[derive(Clone)]
pub struct TimeSamples<T> {
    pub times: Vec<f64>,
    pub values: Vec<T>,
}

/// The indices of the samples on either side of a time. They are equal on a sample, and outside the samples' range.
#[derive(Clone, Copy)]
pub struct Bracket {
    pub lower: usize,
    pub upper: usize,
    /// The upper sample's weight in a linear interpolation.
    pub weight: f64,
}

impl<T> TimeSamples<T> {
    pub fn constant(value: T) -> Self {
        Self { times: vec![0.0], values: vec![value] }
    }

    /// Samples that are all equal become one.
    pub fn new(mut times: Vec<f64>, mut values: Vec<T>) -> Self
    where
        T: PartialEq,
    {
        if values.windows(2).all(|pair| pair[0] == pair[1]) {
            times.truncate(1);
            values.truncate(1);
        }
        Self { times, values }
    }

    /// Converts each value, and keeps every sample.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> TimeSamples<U> {
        TimeSamples { times: self.times, values: self.values.into_iter().map(convert).collect() }
    }

    pub fn is_time_varying(&self) -> bool {
        self.times.len() > 1
    }

    /// The index of the latest sample at or before `time`, or else of the first.
    pub fn floor_index(&self, time: f64) -> usize {
        self.times.partition_point(|&sample_time| sample_time <= time + TIME_TOLERANCE).saturating_sub(1)
    }

    /// The value at `time`, where each sample is held until the next.
    pub fn held(&self, time: f64) -> &T {
        &self.values[self.floor_index(time)]
    }

    pub fn bracket(&self, time: f64) -> Bracket {
        let lower = self.floor_index(time);
        let lower_time = self.times[lower];
        match self.times.get(lower + 1) {
            Some(upper_time) if time > lower_time + TIME_TOLERANCE => {
                Bracket { lower, upper: lower + 1, weight: (time - lower_time) / (upper_time - lower_time) }
            }
            _ => Bracket { lower, upper: lower, weight: 0.0 },
        }
    }
}

impl TimeSamples<bool> {
    /// An identity transform that is hidden in the frames whose held value is false.
    pub fn visibility(&self) -> AnimatedTransform {
        let mut toggles = if self.values.first() == Some(&false) { vec![f64::NEG_INFINITY] } else { vec![] };
        for (pair, time) in self.values.windows(2).zip(self.times.iter().skip(1)) {
            if pair[0] != pair[1] {
                toggles.push(time - TIME_TOLERANCE);
            }
        }
        AnimatedTransform::of(Visibility { toggles })
    }
}

/// The indices of those of some rising times that are within a range, and of the next on each side.
pub fn indices_around(times: &[f64], [start, end]: [f64; 2]) -> Range<usize> {
    let first = times.partition_point(|&time| time <= start + TIME_TOLERANCE).saturating_sub(1);
    let within = times.partition_point(|&time| time <= end + TIME_TOLERANCE);
    first..times.len().min(within + 1)
}

/// The time of the sample that a rate of change starts from at `time`, given the times of the samples of a value and
/// of its rate. As in OpenUSD, there is none unless both have the same samples on either side of `time`.
pub fn aligned_sample(value_times: &[f64], rate_times: &[f64], time: f64) -> Option<f64> {
    let of_values = &value_times[indices_around(value_times, [time; 2])];
    let of_rates = &rate_times[indices_around(rate_times, [time; 2])];
    let is_same = |(value_time, rate_time): (&f64, &f64)| (value_time - rate_time).abs() < TIME_TOLERANCE;
    let are_aligned = of_values.len() == of_rates.len() && of_values.iter().zip(of_rates).all(is_same);
    of_values.first().copied().filter(|_| are_aligned)
}
