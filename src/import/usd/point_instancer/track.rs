//! One of a PointInstancer's arrays over time, and OpenUSD's rule for when another array is its rate of change.

use crate::import::stage::{FrameSet, TimeSamples, aligned_sample};
use crate::import::usd::prim::Prim;
use crate::import::usd::samples::read_samples;
use glam::Vec3;

/// The samples of an attribute that has an element for each instance.
pub struct Track<T> {
    /// Samples that are all equal are one here.
    pub samples: TimeSamples<Vec<T>>,
    /// The times of its samples, equal or not. There are none if it has only a default value.
    authored_times: Vec<f64>,
}

/// The rates of change of a track's elements, as one frame has them.
#[derive(Clone, Copy)]
pub struct Rates<'a> {
    pub values: &'a [Vec3],
    /// The time of the sample that they carry on.
    pub start: f64,
}

impl<T: PartialEq> Track<T> {
    /// Reads the samples that bear on some frames. `read_at` gives the attribute's elements at a time.
    pub fn read(
        prim: &Prim,
        name: &str,
        frames: FrameSet,
        read_at: impl Fn(f64) -> Result<Vec<T>, String>,
    ) -> Result<Self, String> {
        let authored_times = prim.sample_times_for(name, frames)?;
        Ok(Self { samples: read_samples(&authored_times, read_at)?, authored_times })
    }
}

impl<T> Track<T> {
    pub fn held(&self, time: f64) -> &[T] {
        self.samples.held(time)
    }

    pub fn is_time_varying(&self) -> bool {
        self.samples.is_time_varying()
    }

    /// Whether it has a sample, and not a default value, with any elements at `time`.
    pub fn is_sampled_at(&self, time: f64) -> bool {
        !self.authored_times.is_empty() && !self.held(time).is_empty()
    }

    /// What `rates` gives this track at a frame's time. `None` unless their samples line up and are equally long.
    pub fn rates_from<'a>(&self, rates: &'a Track<Vec3>, frame_time: f64) -> Option<Rates<'a>> {
        if !rates.is_sampled_at(frame_time) {
            return None;
        }
        let start = aligned_sample(&self.authored_times, &rates.authored_times, frame_time)?;
        let values = rates.held(frame_time);
        (values.len() == self.held(frame_time).len()).then_some(Rates { values, start })
    }
}
