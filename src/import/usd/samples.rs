//! Asks when an attribute is sampled, and reads only those of its samples that some frames need.

use super::prim::Prim;
use crate::import::stage::{FrameSet, LONG_CACHE_FRAMES, TimeSamples, indices_around};

impl Prim<'_> {
    /// The times of an attribute's samples within a range, and of the next on each side.
    pub fn sample_times_around(&self, name: &str, range: [f64; 2]) -> Result<Vec<f64>, String> {
        let times = self.sample_times(name)?;
        Ok(times[indices_around(&times, range)].to_vec())
    }

    /// Whether an attribute has so many samples that they should be read a segment at a time.
    pub fn is_long_cache(&self, name: &str) -> Result<bool, String> {
        Ok(self.sample_times(name)?.len() > LONG_CACHE_FRAMES)
    }

    /// The times of the samples that bear on some frames, or on any moment within the timeline's reach of those.
    pub fn sample_times_for(&self, name: &str, frames: FrameSet) -> Result<Vec<f64>, String> {
        let mut times = Vec::new();
        for range in frames.time_ranges(self.timeline().excerpt.reach + 1.0) {
            times.extend(self.sample_times_around(name, range)?);
        }
        times.sort_by(f64::total_cmp);
        times.dedup();
        Ok(times)
    }
}

/// An attribute's values at the times of its samples or, if it has none, its default value.
pub fn read_samples<T: PartialEq>(
    sample_times: &[f64],
    read_at: impl Fn(f64) -> Result<T, String>,
) -> Result<TimeSamples<T>, String> {
    let times = if sample_times.is_empty() { vec![0.0] } else { sample_times.to_vec() };
    let values = times.iter().map(|&time| read_at(time)).collect::<Result<_, _>>()?;
    Ok(TimeSamples::new(times, values))
}
