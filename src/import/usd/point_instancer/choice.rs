//! Which of a PointInstancer's samples bear on a moment. That is the same for all of its instances.

use super::PointInstancer;
use super::track::{Rates, Track};
use crate::asset::Moment;
use glam::{Quat, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};

/// Every sample of an instancer's arrays.
pub struct InstancerSamples<'a> {
    /// The slot of each id. Where a sample is empty, each id is its slot.
    pub slots: &'a [FxHashMap<i64, usize>],
    pub invisible_ids: &'a [FxHashSet<i64>],
    pub prototypes: &'a [Vec<u32>],
    pub orientations: &'a [Vec<Quat>],
    /// The positions, scales, velocities, accelerations and angular velocities.
    pub vectors: [&'a [Vec<Vec3>]; 5],
}

/// The samples that place an instancer's instances at one moment, by their indices in [`InstancerSamples`].
pub struct SampleChoice {
    pub slots: usize,
    pub invisible_ids: usize,
    pub prototypes: usize,
    pub positions: ArrayChoice,
    pub orientations: ArrayChoice,
    pub scales: ArrayChoice,
    pub velocities: Option<RateChoice>,
    pub accelerations: Option<RateChoice>,
    pub angular_velocities: Option<RateChoice>,
}

/// The samples of one array. An instance is mixed from `lower` and `upper` if it is in both, and is otherwise held.
#[derive(Clone, Copy)]
pub struct ArrayChoice {
    /// The frame's own sample.
    pub held: usize,
    pub lower: Option<ListedSample>,
    pub upper: Option<ListedSample>,
    /// The weight of `upper`.
    pub weight: f64,
}

/// A sample of an array, and the sample of the slots that says where each id is in it.
#[derive(Clone, Copy)]
pub struct ListedSample {
    pub elements: usize,
    pub slots: usize,
}

/// A sample of rates of change that counts, and the seconds that they have run for.
#[derive(Clone, Copy)]
pub struct RateChoice {
    pub sample: usize,
    pub seconds: f64,
}

impl PointInstancer {
    pub fn samples(&self) -> InstancerSamples<'_> {
        InstancerSamples {
            slots: &self.slots_by_id,
            invisible_ids: &self.invisible_ids.values,
            prototypes: &self.proto_indices.samples.values,
            orientations: &self.orientations.samples.values,
            vectors: self.vector_tracks().map(|track| &track.samples.values[..]),
        }
    }

    /// `None` while its arrays do not match, so that it has no instances.
    pub fn choose_samples(&self, moment: Moment) -> Option<SampleChoice> {
        let Moment { time, frame_time } = self.confine(moment);
        if self.mismatched_array(frame_time).is_some() {
            return None;
        }
        let choose_rates = |track: &Track<Vec3>, rates: Option<Rates>| {
            let sample = track.samples.floor_index(frame_time);
            rates.map(|rates| RateChoice { sample, seconds: time - rates.start })
        };
        let velocities = choose_rates(&self.velocities, self.velocities_at(frame_time));
        let accelerations = choose_rates(&self.accelerations, self.accelerations_at(frame_time));
        let angular_velocities =
            choose_rates(&self.angular_velocities, self.angular_velocities_at(frame_time));

        // With either kind of velocity, OpenUSD interpolates nothing.
        let is_held = velocities.is_some() || angular_velocities.is_some();
        let time = (!is_held).then_some(time);
        Some(SampleChoice {
            slots: self.ids.samples.floor_index(frame_time),
            invisible_ids: self.invisible_ids.floor_index(frame_time),
            prototypes: self.proto_indices.samples.floor_index(frame_time),
            positions: self.choose_array(&self.positions, frame_time, time),
            orientations: self.choose_array(&self.orientations, frame_time, time),
            scales: self.choose_array(&self.scales, frame_time, time),
            velocities,
            accelerations: velocities.and(accelerations),
            angular_velocities,
        })
    }

    /// `time` is the one to interpolate at. With `None`, the frame's sample is held.
    fn choose_array<T>(&self, track: &Track<T>, frame_time: f64, time: Option<f64>) -> ArrayChoice {
        let samples = &track.samples;
        let held = samples.floor_index(frame_time);
        let bracket = time.map(|time| samples.bracket(time));
        let Some(bracket) = bracket.filter(|bracket| bracket.weight != 0.0 || bracket.lower != held) else {
            return ArrayChoice { held, lower: None, upper: None, weight: 0.0 };
        };

        // Unless the ids vary with them, arrays of different lengths cannot be matched up.
        let listed = |elements: usize| {
            let is_as_long = samples.values[elements].len() == samples.values[held].len();
            let slots = self.ids.samples.floor_index(samples.times[elements]);
            (is_as_long || self.ids.is_time_varying()).then_some(ListedSample { elements, slots })
        };
        ArrayChoice {
            held,
            lower: listed(bracket.lower),
            upper: listed(bracket.upper),
            weight: bracket.weight,
        }
    }
}
