//! A scene's atmosphere as kernels see it: a level layer, with heights relative to the camera.

use super::CompiledScene;
use crate::asset::Moment;
use crate::layout::{self, AerialLayer, HeightProfile, PATCH_PERIOD};
use crate::scene::{Atmosphere, Scene};
use bytemuck::Zeroable;
use glam::DVec3;
use std::ops::Range;

/// Unless a shot says where its atmosphere ends, that is this optical depth beyond all that is in it. An endless one
/// would let no sun or sky in.
const MARGIN_DEPTH: f64 = 0.1;
/// A density that falls off ends after this many of its heights, where a ten-millionth is left.
const FALLOFF_HEIGHTS: f64 = 16.0;
/// The camera and the lights are looked at in this many of a shot's frames.
const LOOKED_AT_FRAMES: usize = 32;

/// The heights that a scene's atmosphere must span to hold all that is in the shot, unless it needs none.
pub(super) fn occupied_heights(scene: &Scene) -> Option<Range<f64>> {
    let atmosphere = scene.atmosphere.as_ref()?;
    let has_top = atmosphere.top.is_some() || atmosphere.falloff.is_some();
    if atmosphere.density == 0.0 || (has_top && atmosphere.bottom.is_some()) {
        return None;
    }
    let extent = scene.extent();
    let mut heights = vec![extent.low.y, extent.high.y];
    heights.extend(scene.volume_corners().map(|corner| corner.y));
    for frame in scene.frames.samples_of_range(LOOKED_AT_FRAMES) {
        let locate = scene.locator(scene.moment(frame, 0.0));
        let lamps = scene.lights.iter().filter(|light| !light.is_sun()).map(|light| &light.mount);
        heights.extend(lamps.chain([&scene.camera.mount]).map(|mount| locate(mount).translation.y));
    }
    // The box around no copies is not finite.
    let finite = heights.into_iter().filter(|height| height.is_finite());
    Some(finite.clone().reduce(f64::min)?..finite.reduce(f64::max)?)
}

/// `camera` is the camera's Y. With no falloff, the base means nothing.
fn profile(layer: Range<f64>, base: f64, falloff: Option<f64>, camera: f64) -> HeightProfile {
    let top = falloff.map_or(layer.end, |height| layer.end.min(base + FALLOFF_HEIGHTS * height));
    HeightProfile {
        bottom: (layer.start - camera) as f32,
        base: (base - camera) as f32,
        top: (top - camera) as f32,
        decay: falloff.map_or(0.0, |height| height.recip() as f32),
    }
}

impl CompiledScene {
    fn haze(&self, atmosphere: &Atmosphere, moment: Moment, origin: DVec3) -> layout::Atmosphere {
        // In a frame beyond the shot's own, the camera may have left those heights.
        let occupied = self.occupied_heights.clone().unwrap_or(origin.y..origin.y);
        let margin = MARGIN_DEPTH / atmosphere.density;
        let automatic_top = match atmosphere.falloff {
            Some(_) => f64::INFINITY,
            None => (occupied.end + margin).max(origin.y),
        };
        let bottom = atmosphere.bottom.unwrap_or((occupied.start - margin).min(origin.y));
        let layer = bottom..atmosphere.top.unwrap_or(automatic_top);

        let in_patches =
            (origin - atmosphere.drift_at(self.scene.winds.time_at(moment))) / atmosphere.patch_size;
        layout::Atmosphere {
            profile: profile(layer, atmosphere.base, atmosphere.falloff, origin.y),
            density: atmosphere.density as f32,
            albedo: self.scene.settings.space.matrix_from_rec709() * atmosphere.albedo,
            anisotropy: atmosphere.anisotropy,
            patchiness: atmosphere.patchiness,
            patch_frequency: atmosphere.patch_size.recip() as f32,
            patch_offset: in_patches.rem_euclid(DVec3::splat(PATCH_PERIOD.into())).as_vec3(),
        }
    }

    /// The scene's media at a moment, without its volumes.
    pub(super) fn media(&self, moment: Moment, origin: DVec3) -> layout::Media {
        let mut media = layout::Media { has_any: self.scene.has_media().into(), ..Zeroable::zeroed() };
        let Some(atmosphere) = &self.scene.atmosphere else { return media };
        if atmosphere.density > 0.0 {
            media.atmosphere = self.haze(atmosphere, moment, origin);
        }
        if let Some(layers) = atmosphere.aerial {
            let to_film = self.scene.settings.space.matrix_from_rec709();
            let everywhere = -f64::from(layout::FAR)..f64::INFINITY;
            media.has_aerial = true.into();
            media.aerial_layers = layers.map(|layer| AerialLayer {
                profile: profile(everywhere.clone(), atmosphere.base, Some(layer.height), origin.y),
                extinction: to_film * layer.extinction,
            });
        }
        media
    }
}
