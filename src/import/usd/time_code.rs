//! Converts between a USD stage's time codes and seconds from its first frame.

use crate::import::stage::{Excerpt, Timeline};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

/// A time code this near to a whole number becomes that number, so that rounding never moves a frame off its sample.
const WHOLE_CODE_TOLERANCE: f64 = 1e-6;

/// A stage's timeline, with the rate of its time codes.
pub struct TimeCodeMap {
    pub timeline: Timeline,
    /// Whether any transform has been read for only the selected frames.
    pub has_cut_transforms: Cell<bool>,
    /// Whether the animation, the transform or the visibility of any agent has.
    pub has_cut_agents: Cell<bool>,
    /// How many keys the long animations of the agents so far have.
    pub long_agent_keys: Cell<usize>,
    codes_per_second: f64,
    sampled_range: Cell<Option<[f64; 2]>>,
    /// The fractional codes that have become times, by the bits of those times. Each must lead back to its very sample.
    fractional_codes: RefCell<FxHashMap<u64, f64>>,
}

impl TimeCodeMap {
    /// The map for a stage that runs over a range of time codes.
    pub fn new(
        code_range: [f64; 2],
        codes_per_second: f64,
        fps: f64,
        excerpt: Excerpt,
    ) -> Result<Self, String> {
        let frame_range = code_range.map(|code| code * fps / codes_per_second);
        let own = Timeline::new(frame_range, fps)?;
        let timeline = Timeline { excerpt, frames: own.frames + excerpt.further_frames, ..own };
        Ok(Self {
            timeline,
            codes_per_second,
            has_cut_transforms: Cell::new(false),
            has_cut_agents: Cell::new(false),
            long_agent_keys: Cell::new(0),
            sampled_range: Cell::new(None),
            fractional_codes: RefCell::default(),
        })
    }

    pub fn code_at(&self, time: f64) -> f64 {
        let code = (time + self.timeline.start_in_file()) * self.codes_per_second;
        if (code - code.round()).abs() < WHOLE_CODE_TOLERANCE {
            return code.round();
        }
        self.fractional_codes.borrow().get(&time.to_bits()).copied().unwrap_or(code)
    }

    pub fn time_at(&self, code: f64) -> f64 {
        let time = (code - self.code_at(0.0)) / self.codes_per_second;
        if code.fract() != 0.0 {
            self.fractional_codes.borrow_mut().insert(time.to_bits(), code);
        }
        time
    }

    /// The least and the greatest time code of all the animated attributes that have been read.
    pub fn sampled_range(&self) -> Option<[f64; 2]> {
        self.sampled_range.get()
    }

    /// Widens `sampled_range` to include an attribute's first and last samples.
    pub fn record_samples(&self, first: f64, last: f64) {
        let widened = match self.sampled_range.get() {
            Some([start, end]) => [start.min(first), end.max(last)],
            None => [first, last],
        };
        self.sampled_range.set(Some(widened));
    }
}
