//! A stage's frames, and values that are sampled over them.

use crate::error::ensure;

pub const MAX_FRAMES: usize = 1_000_000;

/// Rounding must not leave a frame just before its own sample.
const SLACK: f64 = 1e-6;

#[derive(Clone, Copy)]
pub struct Timeline {
    pub first_frame: i32,
    pub frames: usize,
    pub fps: f64,
}

impl Timeline {
    /// Of the whole frames in a range.
    pub fn new([first, last]: [f64; 2], fps: f64) -> Result<Self, String> {
        ensure!((1e-3..=1e6).contains(&fps), "it has {fps} frames a second");
        let (first, last) = ((first - 1e-3).ceil(), (last + 1e-3).floor());
        ensure!(
            first.abs() < 1e9 && last - first < MAX_FRAMES as f64,
            "it runs from frame {first} to {last}, and the limit is {MAX_FRAMES} frames"
        );
        Ok(Self { first_frame: first as i32, frames: (last - first) as usize + 1, fps })
    }

    pub fn times(self) -> impl ExactSizeIterator<Item = f64> + Clone {
        (0..self.frames).map(move |frame| frame as f64 / self.fps)
    }

    /// The first frame's time alone, for something that does not vary.
    pub fn times_if(self, varies: bool) -> impl Iterator<Item = f64> {
        self.times().take(if varies { self.frames } else { 1 })
    }

    /// The last frame lasts as long as any other.
    pub fn duration(self) -> f64 {
        self.frames as f64 / self.fps
    }
}

/// At rising times, and never empty. The first holds before its time, and the last one after.
#[derive(Clone)]
pub struct Samples<T> {
    pub times: Vec<f64>,
    pub values: Vec<T>,
}

impl<T> Samples<T> {
    pub fn constant(value: T) -> Self {
        Self { times: vec![0.0], values: vec![value] }
    }

    /// Samples that are all alike become one.
    pub fn new(times: Vec<f64>, values: Vec<T>) -> Self
    where
        T: PartialEq,
    {
        let mut samples = Self { times, values };
        if samples.values.windows(2).all(|pair| pair[0] == pair[1]) {
            samples.times.truncate(1);
            samples.values.truncate(1);
        }
        samples
    }

    pub fn varies(&self) -> bool {
        self.times.len() > 1
    }

    /// The number of the latest sample by then.
    pub fn latest(&self, time: f64) -> usize {
        self.times.partition_point(|&own| own <= time + SLACK).saturating_sub(1)
    }

    pub fn held(&self, time: f64) -> &T {
        &self.values[self.latest(time)]
    }

    /// The samples on either side, and the share of the second.
    pub fn around(&self, time: f64) -> ([usize; 2], f64) {
        let before = self.latest(time);
        match self.times.get(before + 1).filter(|_| time > self.times[before] + SLACK) {
            Some(next) => ([before, before + 1], (time - self.times[before]) / (next - self.times[before])),
            None => ([before; 2], 0.0),
        }
    }
}
