//! Asks when an attribute is sampled, and reads only those of its samples that some frames need.

use super::prim::Prim;
use super::value::to_f64;
use crate::import::stage::{FrameSet, LONG_CACHE_FRAMES, Portion, TimeSamples};

impl Prim<'_> {
    /// Whether an attribute has so many samples, or such costly ones, that they should be read a segment at a time.
    pub fn is_long_cache(&self, name: &str) -> Result<bool, String> {
        let range = [0.0, self.timeline().duration()];
        Ok(self.has_clips(name)? || self.sample_times_around(name, range)?.len() > LONG_CACHE_FRAMES)
    }

    /// The samples of a transform's operation. In a long stage, only the selected frames' value clips are opened.
    pub fn op_samples(&self, name: &str) -> Result<TimeSamples<Vec<f64>>, String> {
        let portion = self.timeline().portion_of_cache();
        if portion == Portion::Whole || !self.has_clips(name)? {
            return self.array_samples(name, to_f64);
        }
        self.time_codes.has_cut_transforms.set(true);
        let times = self.sample_times_for(name, self.timeline().selected_frames(portion))?;
        read_samples(&times, |time| self.array(name, time, to_f64))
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
