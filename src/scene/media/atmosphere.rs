//! A scene's atmosphere: haze or fog in a level layer, and the aerial perspective of daylight.

use crate::error::ensure;
use crate::scene::lights::daylight;
use crate::scene::shot::Clock;
use crate::scene::shot::keys::{self, Aerial, ShotWind};
use crate::scene::{Environment, WindField};
use glam::{DVec3, Vec3};

const DEFAULT_PATCH_SIZE: f64 = 30.0;

/// What moves an atmosphere's patches.
#[derive(Clone)]
enum Drift {
    Steady(DVec3),
    Wind(WindField),
}

/// Haze or fog. Its lengths are in the world's units.
#[derive(Clone)]
pub struct Atmosphere {
    pub density: f64,
    pub albedo: Vec3,
    pub anisotropy: f32,
    /// The height over which the density falls by a factor of e above `base`, unless it is even.
    pub falloff: Option<f64>,
    pub base: f64,
    /// Where it ends, if the shot says.
    pub top: Option<f64>,
    pub bottom: Option<f64>,
    pub patchiness: f32,
    pub patch_size: f64,
    drift: Drift,
    /// The air that veils distant things, if any does.
    pub aerial: Option<[daylight::AirLayer; 2]>,
}

impl keys::Atmosphere {
    /// Whether the shot's `[wind]` has anything of it to move.
    pub fn drifts_with_wind(&self) -> bool {
        self.drift.is_none() && self.patchiness.is_some_and(|share| share.0 > 0.0)
    }
}

impl Atmosphere {
    /// Returns `None` if the keys leave the air empty.
    pub(in crate::scene) fn from_keys(
        keys: &keys::Atmosphere,
        environment: &Environment,
        wind: Option<&ShotWind>,
        clock: Clock,
    ) -> Result<Option<Self>, String> {
        let albedo = keys.albedo.map_or(Vec3::ONE, Vec3::from);
        ensure!(albedo.max_element() <= 1.0, "its `albedo` must be at most 1");
        ensure!(keys.density.is_some() || keys.aerial.is_some(), "it needs a `density`, or `aerial = true`");
        let [top, bottom] = [keys.top, keys.bottom].map(|height| height.map(|height| height.0));
        ensure!(
            top.zip(bottom).is_none_or(|(top, bottom)| bottom < top),
            "its `top` must be above its `bottom`"
        );

        let aerial_factor = match keys.aerial {
            Some(Aerial::Switch(true)) => Some(1.0),
            Some(Aerial::Times(factor)) => Some(factor.0 as f32),
            Some(Aerial::Switch(false)) | None => None,
        };
        let of_daylight = |factor: f32| {
            let turbidity = environment.turbidity.ok_or("`aerial` needs an [environment] with `daylight`")?;
            Ok::<_, String>(daylight::air_layers(turbidity, factor))
        };
        let drift = match (keys.drift, wind) {
            (None, Some(wind)) => Drift::Wind(WindField::of_shot(wind, clock)?),
            (velocity, _) => Drift::Steady(velocity.map_or(DVec3::ZERO, DVec3::from)),
        };
        let atmosphere = Self {
            density: keys.density.map_or(0.0, |density| density.0),
            albedo,
            anisotropy: keys.anisotropy.map_or(0.0, |cosine| cosine.0 as f32),
            falloff: keys.falloff.map(|height| height.0),
            base: keys.base.map_or(0.0, |height| height.0),
            top,
            bottom,
            patchiness: keys.patchiness.map_or(0.0, |share| share.0 as f32),
            patch_size: keys.patch_size.map_or(DEFAULT_PATCH_SIZE, |size| size.0),
            drift,
            aerial: aerial_factor.map(of_daylight).transpose()?,
        };
        Ok((atmosphere.density > 0.0 || atmosphere.aerial.is_some()).then_some(atmosphere))
    }

    /// How far its patches have moved since time zero.
    pub fn drift_at(&self, time: f64) -> DVec3 {
        match &self.drift {
            Drift::Steady(velocity) => velocity * time,
            Drift::Wind(field) => field.drift(time),
        }
    }
}
