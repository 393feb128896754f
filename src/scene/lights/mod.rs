//! A scene's lights, and the environment around it.

pub(super) mod daylight;
mod dome;
mod from_keys;
mod tags;

pub use dome::unit_axes;
pub use tags::Linkable;

use super::{Mount, Scene};
use crate::asset::{Emitter, LightKind};
use crate::color::Primaries;
use crate::import::EnvironmentMap;
use crate::import::stage::{LightTags, LuxEmitter, LuxKind, LuxLight};
use glam::{DVec3, Vec3};
use std::sync::Arc;

/// The default lighting is a warm, soft sun from high in front, in a plain blue environment.
const DEFAULT_SUN: Emitter =
    Emitter { kind: LightKind::Sun { radius: 0.02 }, power: Vec3::new(2.6, 2.4, 2.1), range: None };
const DEFAULT_SUN_DIRECTION: DVec3 = DVec3::new(0.25, -0.8, -0.6);
const DEFAULT_ENVIRONMENT_COLOR: Vec3 = Vec3::new(0.45, 0.53, 0.65);

/// A light in a scene: what it emits, and where it is over time.
#[derive(Clone, Debug)]
pub struct Light {
    pub mount: Mount,
    pub emission: Emission,
    /// Whether the camera sees it.
    pub visible: bool,
    pub tags: LightTags,
}

/// The two ways in which a light is described.
#[derive(Clone, Debug)]
pub enum Emission {
    /// A shot's or a model's light, whose size and power are in the world's units and never change.
    Steady(Emitter),
    /// A stage's light, which the transform of its animated mount also scales and hides.
    Lux(Arc<LuxEmitter>),
}

impl Light {
    /// A steady light that the camera does not see.
    pub fn new(mount: Mount, emitter: Emitter) -> Self {
        Self { mount, emission: Emission::Steady(emitter), visible: false, tags: LightTags::default() }
    }

    pub(super) fn from_stage(LuxLight { transform, emitter, tags, .. }: LuxLight) -> Self {
        Self {
            mount: Mount::Animated(transform),
            visible: emitter.visible,
            emission: Emission::Lux(emitter),
            tags,
        }
    }

    /// Its emitter, unless it is a stage's light.
    pub fn emitter(&self) -> Option<Emitter> {
        match self.emission {
            Emission::Steady(emitter) => Some(emitter),
            Emission::Lux(_) => None,
        }
    }

    /// Its emitter, if it is a stage's light.
    pub fn lux(&self) -> Option<&LuxEmitter> {
        match &self.emission {
            Emission::Steady(_) => None,
            Emission::Lux(emitter) => Some(emitter),
        }
    }

    pub fn is_sun(&self) -> bool {
        match &self.emission {
            Emission::Steady(emitter) => matches!(emitter.kind, LightKind::Sun { .. }),
            Emission::Lux(emitter) => emitter.kind == LuxKind::Distant,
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
    /// A stage's domes if the values above cannot stand for them, or itself as a dome if it has links. The colour is then black.
    pub domes: Vec<LuxLight>,
    /// Its group of lights, if it names one.
    pub group: Option<Arc<str>>,
    /// That of its daylight, if it has one.
    pub turbidity: Option<f32>,
}

impl Environment {
    pub fn is_black(&self) -> bool {
        self.color == Vec3::ZERO && self.domes.is_empty()
    }
}

impl Scene {
    /// Replaces the lights and the environment with those for a model or a stage that brings none.
    pub(super) fn use_default_lighting(&mut self) {
        let mount = Mount::Fixed(Mount::facing(DVec3::ZERO, DEFAULT_SUN_DIRECTION, DVec3::Y));
        self.lights = vec![Light::new(mount, DEFAULT_SUN)];
        self.environment = Environment { color: DEFAULT_ENVIRONMENT_COLOR, ..Environment::default() };
    }
}
