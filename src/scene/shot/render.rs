//! Turns a shot file's `[render]` into settings.

use super::keys;
use crate::scene::{PassSet, Settings, Size};

impl Settings {
    /// The picture's size is given apart, since a flag or a stage may have chosen it.
    pub(super) fn from_keys(keys: &keys::Render, size: Size) -> Result<Self, String> {
        let default = Self::default();
        let settings = Self {
            size,
            crop: keys.crop,
            overscan: keys.overscan.unwrap_or_default(),
            filter: keys.filter.unwrap_or_default(),
            filter_width: keys.filter_width.map(|pixels| pixels.0 as f32),
            shutter: keys.shutter.map_or(default.shutter, |frames| frames.0),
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
            aovs: PassSet::of(&keys.aov),
            denoise: keys.denoise.unwrap_or_default(),
            space: keys.color_space.unwrap_or_default(),
            half: keys.half.unwrap_or_default(),
            compression: keys.compression.unwrap_or_default(),
            view: keys.view,
            exposure: keys.exposure.map_or(default.exposure, |stops| stops.0 as f32),
        };
        settings.check()?;
        Ok(settings)
    }
}
