//! Asks when an attribute is sampled, and reads only those of its samples that some frames need.

use super::prim::Prim;
use super::skel::is_agent;
use super::value::to_f64;
use crate::import::stage::{FrameSet, LONG_CACHE_FRAMES, Portion, TimeSamples};

/// Long animations are read whole until they have this many keys in all, so a few characters need no segments.
const MOST_WHOLE_KEYS: usize = 1 << 18;

/// A sample of a transform's operation takes as much memory as this many keys of a joint.
const KEYS_PER_OP_SAMPLE: usize = 4;

impl Prim<'_> {
    /// Whether an attribute has so many samples, or such costly ones, that they should be read a segment at a time.
    pub fn is_long_cache(&self, name: &str) -> Result<bool, String> {
        let range = [0.0, self.timeline().duration()];
        Ok(self.has_clips(name)? || self.sample_times_around(name, range)?.len() > LONG_CACHE_FRAMES)
    }

    /// The portion to read of attributes that move an agent, each of whose samples counts as this many keys.
    /// It is the same in every segment. `moves_agent` is asked only about long ones.
    pub fn portion_of_agent(
        &self,
        names: &[&str],
        keys_per_sample: usize,
        moves_agent: impl FnOnce() -> bool,
    ) -> Result<Portion, String> {
        let portion = self.timeline().portion_of_cache();
        if portion == Portion::Whole {
            return Ok(portion);
        }
        let mut has_clips = false;
        let mut sample_count = 0;
        for name in names {
            has_clips |= self.has_clips(name)?;
            if !has_clips {
                let times = self.sample_times_around(name, [0.0, self.timeline().duration()])?;
                sample_count = sample_count.max(times.len());
            }
        }
        if !(has_clips || sample_count > LONG_CACHE_FRAMES) || !moves_agent() {
            return Ok(Portion::Whole);
        }
        let long_keys = &self.time_codes.long_agent_keys;
        long_keys.set(long_keys.get() + sample_count * keys_per_sample.max(1));
        if !has_clips && long_keys.get() <= MOST_WHOLE_KEYS {
            return Ok(Portion::Whole);
        }
        self.time_codes.has_cut_agents.set(true);
        Ok(portion)
    }

    /// The samples of a transform's operation. In a long stage, only the selected frames are read of one that is in
    /// value clips, or that moves an agent of a crowd through the world.
    pub fn op_samples(&self, name: &str, is_in_world: bool) -> Result<TimeSamples<Vec<f64>>, String> {
        let mut portion =
            self.portion_of_agent(&[name], KEYS_PER_OP_SAMPLE, || is_in_world && is_agent(self))?;
        if portion == Portion::Whole {
            portion = self.timeline().portion_of_cache();
            if portion == Portion::Whole || !self.has_clips(name)? {
                return self.array_samples(name, to_f64);
            }
            self.time_codes.has_cut_transforms.set(true);
        }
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
