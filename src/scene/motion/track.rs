//! The motion of a camera or a light that a shot file gives by keyframes.

use super::{Curve, Mount};
use glam::{DAffine3, DVec3};

/// The position and the orientation of a camera or a light over time.
#[derive(Clone, Debug)]
pub struct Track {
    pub position: Curve,
    pub aim: Aim,
    pub up: Curve,
}

/// Which way a track faces.
#[derive(Clone, Debug)]
pub enum Aim {
    /// Towards a point in the world.
    AtPoint(Curve),
    /// Along a direction, which need not be of unit length.
    Along(Curve),
}

impl Aim {
    fn curve(&self) -> &Curve {
        let (Self::AtPoint(curve) | Self::Along(curve)) = self;
        curve
    }
}

impl Track {
    /// The way that it faces. If it aims at a point, the length is the distance to that.
    pub fn forward(&self, time: f64) -> DVec3 {
        match &self.aim {
            Aim::AtPoint(target) => target.at(time) - self.position.at(time),
            Aim::Along(direction) => direction.at(time),
        }
    }

    pub fn at(&self, time: f64) -> DAffine3 {
        Mount::facing(self.position.at(time), self.forward(time), self.up.at(time))
    }

    /// Whether it faces some way at every keyframe.
    pub fn always_has_direction(&self) -> bool {
        let mut times = self.position.keyframe_times().chain(self.aim.curve().keyframe_times());
        times.all(|time| self.forward(time) != DVec3::ZERO)
    }

    /// A mount that follows it, which is fixed if nothing about it changes.
    pub fn into_mount(self) -> Mount {
        if self.position.is_constant() && self.aim.curve().is_constant() && self.up.is_constant() {
            Mount::Fixed(self.at(0.0))
        } else {
            Mount::Keyframed(self.into())
        }
    }
}
