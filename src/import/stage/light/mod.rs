//! Lights and domes as UsdLux describes them.

mod image;
mod inputs;
mod profile;
mod tags;

pub use image::{LightImage, is_light_image};
pub use inputs::{LuxInputs, blackbody_color};
pub use profile::IesProfile;
pub use tags::{LightTags, Link};

use super::Timeline;
use crate::asset::AnimatedTransform;
use glam::DVec3;
use std::sync::Arc;

/// The schema of a light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LuxKind {
    Cylinder,
    Disk,
    Distant,
    Dome,
    Rect,
    Sphere,
}

/// A light or a dome, and where it is.
#[derive(Clone, Debug)]
pub struct LuxLight {
    pub path: Arc<str>,
    /// It keeps its scale, which sizes the light. It is absent while the light is invisible.
    pub transform: AnimatedTransform,
    /// The instances of a light share this.
    pub emitter: Arc<LuxEmitter>,
    pub tags: LightTags,
}

impl LuxLight {
    /// Drops the path of the instance that its prototype was first met in. A light from elsewhere keeps its path.
    pub fn make_path_relative_to(&mut self, instance: &str) {
        if let Some(relative) = self.path.strip_prefix(instance).and_then(|rest| rest.strip_prefix('/')) {
            self.path = relative.into();
        }
    }

    /// Undoes `make_path_relative_to`, for any instance of the same prototype.
    pub fn put_path_under(&mut self, instance: &str) {
        if !self.path.starts_with('/') {
            self.path = format!("{instance}/{}", self.path).into();
        }
    }

    /// Fails if it names a file that could not be read, or is too bright to render.
    pub fn check(&self) -> Result<(), String> {
        let LuxEmitter { image, profile, frames, .. } = &*self.emitter;
        let with_path = |cause| format!("{}: {cause}", self.path);
        image.clone().transpose().map_err(with_path)?;
        profile.clone().transpose().map_err(with_path)?;
        frames.iter().try_for_each(LuxInputs::check).map_err(with_path)
    }

    /// Whether any frame has it both visible and lit.
    pub fn is_ever_on(&self, timeline: Timeline) -> bool {
        let is_dark = |inputs: &LuxInputs| inputs.signed_radiance().cmple(DVec3::ZERO).all();
        !self.emitter.frames.iter().all(is_dark)
            && timeline.times().any(|time| self.transform.at(time).is_some())
    }
}

/// A file that a light names. One that cannot be read is an error only if the shot goes on to use it.
pub type LightFile<T> = Option<Result<Arc<T>, String>>;

/// All of a light but where it is.
#[derive(Clone, Debug)]
pub struct LuxEmitter {
    pub kind: LuxKind,
    /// Its inputs at each frame, or once for all frames.
    pub frames: Vec<LuxInputs>,
    pub fps: f64,
    /// A normalised light is divided by its area in the stage's own units.
    pub meters_per_unit: f64,
    /// Whether the camera sees it.
    pub visible: bool,
    /// Whether a dome's pole is on its Z, with the image's centre on -Y. Otherwise it is on Y, with the centre on Z.
    pub has_pole_on_z: bool,
    /// The texture of a rectangle or a dome.
    pub image: LightFile<LightImage>,
    pub profile: LightFile<IesProfile>,
}

impl LuxEmitter {
    /// Its inputs at a time in seconds.
    pub fn inputs_at(&self, time: f64) -> LuxInputs {
        let last = self.frames.len() - 1;
        let frame = (time * self.fps).clamp(0.0, last as f64);
        let nearest = frame.round();
        let neighbour = if frame < nearest { frame.floor() } else { frame.ceil() };
        self.frames[nearest as usize].towards(&self.frames[neighbour as usize], (frame - nearest).abs())
    }

    pub fn image(&self) -> Option<&Arc<LightImage>> {
        self.image.as_ref()?.as_ref().ok()
    }

    pub fn profile(&self) -> Option<&Arc<IesProfile>> {
        self.profile.as_ref()?.as_ref().ok()
    }
}
