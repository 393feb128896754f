//! Turns a shot file's `[render]` into settings.

use super::keys;
use crate::scene::{PassSet, Settings};

impl Settings {
    /// `picture` has the size, the pixel aspect and the data window, and `shutter` is the camera's.
    pub(super) fn from_keys(keys: &keys::Render, picture: Self, shutter: [f64; 2]) -> Result<Self, String> {
        let default = Self::default();
        let [open, close] = shutter;
        let mut settings = Self {
            filter: keys.filter.unwrap_or_default(),
            filter_width: keys.filter_width.map(|pixels| pixels.0 as f32),
            shutter: close - open,
            shutter_centre: open.midpoint(close),
            samples: keys.spp.unwrap_or(default.samples),
            noise: keys.noise.map_or(default.noise, |noise| noise.0 as f32),
            least_samples: keys.min_spp,
            time_limit: keys.time_limit.map(|seconds| seconds.0),
            bounces: keys.bounces.unwrap_or(default.bounces),
            bounce_limits: [keys.diffuse_bounces, keys.specular_bounces, keys.transmission_bounces],
            clamps: [
                keys.clamp_direct.map(|limit| limit.0 as f32),
                keys.clamp_indirect.map(|limit| limit.0 as f32),
            ],
            strategy: default.strategy,
            seed: keys.seed.unwrap_or(default.seed),
            transparent: keys.transparent.unwrap_or_default(),
            lod: keys.lod.map_or(default.lod, |pixels| pixels.0),
            exact_memory: keys.exact_memory.map_or(default.exact_memory, bytes_of),
            triangle_budget: keys.triangle_budget.unwrap_or(default.triangle_budget),
            cage_memory: keys.cage_memory.map_or(default.cage_memory, bytes_of),
            texture_memory: keys.texture_memory.map_or(default.texture_memory, bytes_of),
            aovs: PassSet::of(&keys.aov),
            denoise: keys.denoise.unwrap_or_default(),
            denoise_passes: keys.denoise_passes.unwrap_or_default(),
            deep_samples: keys.deep_samples.unwrap_or(default.deep_samples),
            deep_tolerance: keys.deep_tolerance.map_or(default.deep_tolerance, |share| share.0 as f32),
            space: keys.color_space.unwrap_or_default(),
            half: keys.half.unwrap_or_default(),
            compression: keys.compression.unwrap_or_default(),
            view: keys.view,
            exposure: keys.exposure.map_or(default.exposure, |stops| stops.0 as f32),
            film_exposure: keys.film_exposure.map_or(default.film_exposure, |stops| stops.0),
            ..picture
        };
        settings.override_window(keys.crop, keys.overscan);
        settings.override_shutter(keys.shutter.map(|frames| frames.0));
        settings.check()?;
        Ok(settings)
    }
}

fn bytes_of(megabytes: super::keys::Amount) -> u64 {
    (megabytes.0 * 1e6) as u64
}
