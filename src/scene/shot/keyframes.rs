//! Turns the keyframes of a shot's camera and lights into curves over time.

use super::keys::Number;
use crate::error::ensure;
use crate::scene::{Curve, Scene};
use glam::DVec3;

/// Converts a shot's frame numbers to seconds.
#[derive(Clone, Copy)]
pub struct Clock {
    first_frame: i32,
    fps: f64,
}

impl Clock {
    pub fn time_of(self, frame: f64) -> f64 {
        (frame - f64::from(self.first_frame)) / self.fps
    }
}

impl Scene {
    pub(super) fn clock(&self) -> Clock {
        Clock { first_frame: self.first_frame, fps: self.fps }
    }
}

/// The `key` list of a camera or a light, with each keyframe's time in seconds.
pub struct Keyframes<'a, Key> {
    keys: &'a [Key],
    times: Vec<f64>,
}

impl<'a, Key> Keyframes<'a, Key> {
    pub fn new(keys: &'a [Key], frame_of: impl Fn(&Key) -> Number, clock: Clock) -> Result<Self, String> {
        let times: Vec<f64> = keys.iter().map(|key| clock.time_of(frame_of(key).0)).collect();
        ensure!(times.is_sorted_by(|earlier, later| earlier < later), "its keys' frames must rise");
        Ok(Self { keys, times })
    }

    /// The curve through the keyframes that give a value. If none does, it is constant at `unkeyed`, if that is given.
    pub fn curve<Value: Into<DVec3>>(
        &self,
        value_of: impl Fn(&Key) -> Option<Value>,
        unkeyed: Option<Value>,
    ) -> Option<Curve> {
        let timed_keys = self.times.iter().zip(self.keys);
        let timed_values = timed_keys.filter_map(|(&time, key)| Some((time, value_of(key)?.into())));
        Curve::through(timed_values).or_else(|| unkeyed.map(|value| Curve::constant(value.into())))
    }

    /// As `curve`, for a single number.
    pub fn scalar_curve(
        &self,
        value_of: impl Fn(&Key) -> Option<f64>,
        unkeyed: Option<f64>,
    ) -> Option<Curve> {
        self.curve(|key| value_of(key).map(DVec3::splat), unkeyed.map(DVec3::splat))
    }
}
