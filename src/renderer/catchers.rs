//! What a film's shadow catchers add to its beauty, and their own pass.

use super::develop::Sums;
use crate::layout::{
    CATCHER_BACKGROUND, CATCHER_LIGHT, SHADOW_ARRIVED, SHADOW_POSSIBLE, SUM_CATCHER, SUM_SHADOW,
};
use glam::{Vec3, Vec4};

/// What one pixel's shadow catchers add to it.
pub struct CaughtShadow {
    /// The share of the direct light that reaches them.
    lit: f32,
    /// The count of the samples that saw them.
    coverage: f32,
    /// Their mean depth, in a deep film.
    pub depth: f32,
    /// The sum of the environment that shows through them.
    pub background: Vec3,
}

impl CaughtShadow {
    /// Returns `None` if the film has no catchers.
    pub fn of(sums: &Sums, pixel: usize) -> Option<Self> {
        let [possible, arrived, coverage, depths] =
            sums.has(SUM_CATCHER).then(|| sums.at(SUM_CATCHER, CATCHER_LIGHT, pixel))?.to_array();
        let lit = if possible > 0.0 { (arrived / possible).min(1.0) } else { 1.0 };
        let background = sums.at(SUM_CATCHER, CATCHER_BACKGROUND, pixel).truncate() * lit;
        Some(Self { lit, coverage, depth: depths / coverage.max(f32::MIN_POSITIVE), background })
    }

    /// What it adds to the beauty's sum. A catcher is black, and as opaque as its shadow is dark.
    pub fn in_beauty(&self, is_transparent: bool) -> Vec4 {
        self.background.extend(if is_transparent { self.coverage * (1.0 - self.lit) } else { self.coverage })
    }
}

/// The share of each colour that a plate loses where no copy covers it, and how much of the pixel copies do cover.
/// That share is negative where they bounce more light to it than they block.
fn shadow(sums: &Sums, pixel: usize) -> Vec4 {
    let covered = sums.beauty(pixel).w;
    let alpha = covered / sums.samples(pixel);
    let Some(caught) = CaughtShadow::of(sums, pixel) else { return Vec3::ZERO.extend(alpha) };
    let [possible, arrived] =
        [SHADOW_POSSIBLE, SHADOW_ARRIVED].map(|plane| sums.at(SUM_SHADOW, plane, pixel).truncate());
    let ratio = Vec3::select(possible.cmpgt(Vec3::ZERO), arrived / possible, Vec3::ONE);

    // At a catcher's edge, the rest of the plate has no shadow.
    let uncovered = (sums.samples(pixel) - covered).max(f32::MIN_POSITIVE);
    ((1.0 - ratio) * (caught.coverage / uncovered).min(1.0)).extend(alpha)
}

/// Fills the four channels of the `shadow` pass.
pub fn fill_shadow(sums: &Sums, channels: &mut [&mut [f32]]) {
    for pixel in sums.pixels() {
        for (channel, value) in channels.iter_mut().zip(shadow(sums, pixel).to_array()) {
            channel[pixel] = value;
        }
    }
}
