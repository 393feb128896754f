//! A scene's lights, and the environment around it.

mod daylight;
pub(super) mod from_keys;

use super::{Curve, Mount};
use crate::asset::{Emitter, Moment};
use crate::color::Primaries;
use crate::import::EnvironmentMap;
use glam::Vec3;

#[derive(Clone, Debug)]
pub struct Light {
    pub mount: Mount,
    pub emitter: Emitter,
    /// To the camera.
    pub visible: bool,
    /// Multiplies its power.
    pub gain: Option<Curve>,
}

impl Light {
    pub fn new(mount: Mount, emitter: Emitter) -> Self {
        Self { mount, emitter, visible: false, gain: None }
    }

    /// It is off while its route is hidden.
    pub fn power(&self, moment: Moment) -> Vec3 {
        match &self.mount {
            Mount::Routed(route) if route.at(moment).is_none() => Vec3::ZERO,
            _ => {
                self.emitter.power
                    * self
                        .gain
                        .as_ref()
                        .map_or(Vec3::ONE, |gain| gain.at(moment.time).as_vec3().max(Vec3::ZERO))
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Multiplies the image, if there is one.
    pub color: Vec3,
    pub image: Option<EnvironmentMap>,
    /// The image's, if they are not Rec.709's.
    pub primaries: Option<Primaries>,
    /// Degrees about +Y.
    pub rotation: f64,
}
