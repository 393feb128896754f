//! A scene's lights, and the environment around it.

mod daylight;
mod from_keys;

use super::{Curve, Mount, Scene};
use crate::asset::{Emitter, LightKind, Moment};
use crate::color::Primaries;
use crate::import::EnvironmentMap;
use glam::{DVec3, Vec3};

/// The default lighting is a warm, soft sun from high in front, in a plain blue environment.
const DEFAULT_SUN: Emitter =
    Emitter { kind: LightKind::Sun { radius: 0.02 }, power: Vec3::new(2.6, 2.4, 2.1), range: None };
const DEFAULT_SUN_DIRECTION: DVec3 = DVec3::new(0.25, -0.8, -0.6);
const DEFAULT_ENVIRONMENT_COLOR: Vec3 = Vec3::new(0.45, 0.53, 0.65);

/// A light in a scene: an emitter, and where it is over time.
#[derive(Clone, Debug)]
pub struct Light {
    pub mount: Mount,
    pub emitter: Emitter,
    /// Whether the camera sees it.
    pub visible: bool,
    /// Multiplies the emitter's power over time, in red, green and blue.
    pub gain: Option<Curve>,
}

impl Light {
    /// A steady light that the camera does not see.
    pub fn new(mount: Mount, emitter: Emitter) -> Self {
        Self { mount, emitter, visible: false, gain: None }
    }

    /// Its power at a moment. That is zero while its animated transform hides it.
    pub fn power(&self, moment: Moment) -> Vec3 {
        if let Mount::Animated(transform) = &self.mount
            && transform.at(moment).is_none()
        {
            return Vec3::ZERO;
        }
        match &self.gain {
            Some(gain) => self.emitter.power * gain.at(moment.time).as_vec3().max(Vec3::ZERO),
            None => self.emitter.power,
        }
    }
}

/// The light that comes from infinitely far away, in every direction. The default is black.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The radiance or, if there is an image, what multiplies that.
    pub color: Vec3,
    pub image: Option<EnvironmentMap>,
    /// The image's primaries. `None` stands for those of Rec.709.
    pub primaries: Option<Primaries>,
    /// How far the image is turned about +Y, in degrees.
    pub rotation: f64,
}

impl Scene {
    /// Replaces the lights and the environment with those for a model or a stage that brings none.
    pub(super) fn use_default_lighting(&mut self) {
        let mount = Mount::Fixed(Mount::facing(DVec3::ZERO, DEFAULT_SUN_DIRECTION, DVec3::Y));
        self.lights = vec![Light::new(mount, DEFAULT_SUN)];
        self.environment = Environment { color: DEFAULT_ENVIRONMENT_COLOR, ..Environment::default() };
    }
}
