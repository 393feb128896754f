//! The times of an archive's samples, and the timeline that they imply.

use super::archive::Metadata;
use crate::error::ensure;
use crate::import::bytes::Cursor;
use crate::import::stage::Timeline;
use std::ops::RangeInclusive;

/// The keys of an archive's metadata under which exporters state the frame rate.
const FPS_KEYS: [&str; 2] = ["_ai_DCC_FPS", "FramesPerTimeUnit"];

/// A rate of sampling is taken for the frame rate only if it is within this range.
const PLAUSIBLE_FPS: RangeInclusive<f64> = 1.0..=240.0;

const DEFAULT_FPS: f64 = 24.0;

/// Sample times that repeat after a cycle. An acyclic sampling has a cycle that is longer than any shot.
pub struct TimeSampling {
    /// The most samples that any property with this sampling has.
    max_sample_count: usize,
    time_per_cycle: f64,
    /// The times of the first cycle's samples, in seconds. There is at least one.
    times: Vec<f64>,
}

impl TimeSampling {
    fn read(cursor: &mut Cursor) -> Result<Self, String> {
        let max_sample_count = cursor.integer(size_of::<u32>())?;
        let time_per_cycle = cursor.float()?;
        let samples_per_cycle = cursor.integer(size_of::<u32>())?;
        let times: Vec<f64> = (0..samples_per_cycle).map(|_| cursor.float()).collect::<Result<_, _>>()?;
        ensure!(
            samples_per_cycle > 0 && time_per_cycle > 0.0 && times.is_sorted_by(|a, b| a < b),
            "its sample times do not rise"
        );
        Ok(Self { max_sample_count, time_per_cycle, times })
    }

    pub fn sample_time(&self, sample: usize) -> f64 {
        let cycle = sample / self.times.len();
        self.times[sample % self.times.len()] + self.time_per_cycle * cycle as f64
    }

    /// Its cycles a second, rounded to a thousandth so that a cycle of 1/24 s gives exactly 24.
    fn cycles_per_second(&self) -> f64 {
        (1e3 / self.time_per_cycle).round() / 1e3
    }

    /// The frames of its first and last samples.
    fn frame_range(&self, fps: f64) -> [f64; 2] {
        [self.sample_time(0) * fps, self.sample_time(self.max_sample_count - 1) * fps]
    }
}

/// Reads the archive's table of time samplings.
pub fn read_table(bytes: &[u8]) -> Result<Vec<TimeSampling>, String> {
    let mut cursor = Cursor(bytes);
    let mut samplings = Vec::new();
    while !cursor.0.is_empty() {
        samplings.push(TimeSampling::read(&mut cursor)?);
    }
    Ok(samplings)
}

/// The timeline that spans all of an archive's animation. An archive with no animation has only frame 1.
pub fn timeline(samplings: &[TimeSampling], archive_metadata: Metadata) -> Result<Timeline, String> {
    let animated = || samplings.iter().filter(|sampling| sampling.max_sample_count > 1);

    let stated_fps = FPS_KEYS
        .iter()
        .filter_map(|key| archive_metadata.get(key).parse::<f64>().ok())
        .find(|&fps| fps > 0.0);
    let sampled_fps = animated().map(TimeSampling::cycles_per_second).find(|fps| PLAUSIBLE_FPS.contains(fps));
    let fps = stated_fps.or(sampled_fps).unwrap_or(DEFAULT_FPS);

    let frame_range = animated()
        .map(|sampling| sampling.frame_range(fps))
        .reduce(|[start, end], [first, last]| [start.min(first), end.max(last)]);
    Timeline::new(frame_range.unwrap_or([1.0, 1.0]), fps)
}
