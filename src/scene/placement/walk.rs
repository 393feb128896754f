//! The motion of a copy that has a heading.

use super::ground::Footing;
use crate::asset::{Moment, Motion};
use crate::scene::motion::Stride;
use glam::DAffine3;

/// A walk in a straight line over the ground.
pub struct Walk {
    /// The copy's transform at time zero, on level ground.
    pub start: DAffine3,
    pub stride: Stride,
    /// How the copy plays its clip.
    pub speed: f64,
    pub time_offset: f64,
    pub footing: Footing,
}

impl Motion for Walk {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        let displacement = self.stride.displacement(moment, self.speed, self.time_offset);
        let on_ground = self.footing.settle(self.start * DAffine3::from_translation(displacement.total));
        // The part that the clip shows by itself is taken out again, so that it does not count twice.
        Some(on_ground * DAffine3::from_translation(-displacement.shown_by_clip))
    }
}
