//! Develops a film: its sums become the beauty, and the passes that were sampled with it.

use super::mattes;
use crate::compile::{CompiledScene, FilmLayout};
use crate::device::{Denoiser, NoisyImage};
use crate::error::Result;
use crate::layout::{
    CATCHER_BACKGROUND, CATCHER_LIGHT, SPLIT_BACKGROUND, SUM_ALBEDO, SUM_CATCHER, SUM_MOMENTS, SUM_NORMAL,
    SUM_SPLITS,
};
use crate::output::{Channel, Film, FrameImage};
use crate::scene::{Pass, PassFilter, PassInfo};
use glam::{Vec3, Vec4};
use std::ops::Range;

/// A film, with the layout that tells where each of its sums is.
pub struct Sums {
    film: Film,
    layout: FilmLayout,
}

/// What one pixel's shadow catchers add to it.
struct CaughtShadow {
    /// The share of the light that reaches them.
    lit: f32,
    coverage: f32,
    /// The sum of the environment that shows through them.
    background: Vec4,
}

impl Sums {
    pub fn pixels(&self) -> Range<usize> {
        0..self.layout.pixels
    }

    /// Where a plane of a `SUM_` starts, if the film has it.
    fn start_of(&self, sum: u32, plane: u32) -> Option<usize> {
        Some(self.layout.range_of(sum)?.start + plane as usize * self.layout.pixels)
    }

    pub fn at(&self, sum: u32, plane: u32, pixel: usize) -> Vec4 {
        self.film.sums[self.start_of(sum, plane).expect("the film has that sum") + pixel]
    }

    /// How many samples a pixel took. Adaptive sampling counts them for each.
    pub fn samples(&self, pixel: usize) -> f32 {
        self.start_of(SUM_MOMENTS, 0)
            .map_or(self.film.samples as f32, |start| self.film.sums[start + pixel].w)
    }

    fn means(&self, sum: u32, plane: u32) -> Vec<Vec3> {
        self.pixels().map(|pixel| self.at(sum, plane, pixel).truncate() / self.samples(pixel)).collect()
    }

    /// The variance of each pixel's mean, as if its samples were independent. Stratified ones vary less.
    fn variances(&self) -> Vec<Vec3> {
        let variance = |(pixel, mean_square): (usize, Vec3)| {
            let mean = self.film.sums[pixel].truncate() / self.samples(pixel);
            (mean_square - mean * mean).max(Vec3::ZERO) / (self.samples(pixel) - 1.0).max(1.0)
        };
        self.means(SUM_MOMENTS, 0).into_iter().enumerate().map(variance).collect()
    }

    fn caught_shadow(&self, pixel: usize) -> CaughtShadow {
        let [possible, arrived, coverage, _] = self.at(SUM_CATCHER, CATCHER_LIGHT, pixel).to_array();
        let lit = if possible > 0.0 { (arrived / possible).min(1.0) } else { 1.0 };
        CaughtShadow { lit, coverage, background: self.at(SUM_CATCHER, CATCHER_BACKGROUND, pixel) * lit }
    }

    fn has_catchers(&self) -> bool {
        self.layout.range_of(SUM_CATCHER).is_some()
    }

    /// Multiplies all the light in the film. Alphas, counts and the other passes stay as they are.
    fn expose(&mut self, scale: f32) {
        if scale == 1.0 {
            return;
        }
        let behind_catchers = self.start_of(SUM_CATCHER, CATCHER_BACKGROUND);
        let ranges_and_factors = [
            (Some(self.pixels()), scale),
            (self.layout.range_of(SUM_SPLITS), scale),
            (behind_catchers.map(|start| start..start + self.layout.pixels), scale),
            (self.layout.range_of(SUM_MOMENTS), scale * scale),
        ];
        for (range, factor) in ranges_and_factors {
            for sum in &mut self.film.sums[range.unwrap_or_default()] {
                *sum *= Vec3::splat(factor).extend(1.0);
            }
        }
    }

    /// Counts the environment behind the catchers as background, so that the splits add up to the beauty.
    fn add_catchers_to_splits(&mut self) {
        if let Some(start) = self.start_of(SUM_SPLITS, SPLIT_BACKGROUND).filter(|_| self.has_catchers()) {
            for pixel in self.pixels() {
                let background = self.caught_shadow(pixel).background;
                self.film.sums[start + pixel] += background;
            }
        }
    }

    /// The values of each channel of a pass, if it is made from samples.
    fn pass_values(&self, info: &PassInfo) -> Option<Vec<Vec<f32>>> {
        let PassFilter::Samples(sum) = info.filter else { return None };
        Some(match info.pass {
            Pass::Variance => Channel::components(&self.variances()),
            Pass::Samples => vec![self.pixels().map(|pixel| self.samples(pixel)).collect()],
            Pass::Cryptomatte => mattes::ranked_values(self),
            // Each layer of any other pass is the mean of one plane.
            _ => (0..info.layers.len() as u32)
                .flat_map(|plane| Channel::components(&self.means(sum, plane)))
                .collect(),
        })
    }

    /// Turns the first plane from sums into means. A catcher is black, and as opaque as its shadow is dark.
    fn resolve_beauty(&mut self, is_transparent: bool) {
        for pixel in self.pixels() {
            let mut sum = self.film.sums[pixel];
            if self.has_catchers() {
                let CaughtShadow { lit, coverage, background } = self.caught_shadow(pixel);
                sum += background.with_w(if is_transparent { coverage * (1.0 - lit) } else { coverage });
            }
            self.film.sums[pixel] = sum / self.samples(pixel);
        }
    }

    /// Denoises the resolved beauty, and returns the channels of the raw one.
    fn denoise(&mut self, denoiser: &mut dyn Denoiser) -> Result<Vec<Channel>> {
        let raw: Vec<Vec3> = self.film.sums[self.pixels()].iter().map(|pixel| pixel.truncate()).collect();
        let albedo = self.means(SUM_ALBEDO, 0);
        let normal = self.means(SUM_NORMAL, 0);
        let clean = denoiser.denoise(NoisyImage { color: &raw, albedo: &albedo, normal: &normal })?;
        for (pixel, clean) in self.film.sums.iter_mut().zip(clean) {
            // Nothing may bleed into what is clear, or it would show over the plate.
            if pixel.w != 0.0 {
                *pixel = clean.max(Vec3::ZERO).extend(pixel.w);
            }
        }
        let named = ["raw.R", "raw.G", "raw.B"].into_iter().zip(Channel::components(&raw));
        Ok(named.map(|(name, values)| Channel::color(name.into(), values)).collect())
    }
}

/// The frame that a film gives. It has no manifests yet, and none of the passes that need rays of their own.
pub fn develop(
    compiled: &CompiledScene,
    frame: i32,
    film: Film,
    denoiser: Option<&mut (dyn Denoiser + 'static)>,
) -> Result<FrameImage> {
    let settings = &compiled.scene().settings;
    let mut sums = Sums { film, layout: compiled.film_layout() };
    sums.expose(compiled.scene().exposure_scale(frame) as f32);
    sums.add_catchers_to_splits();
    let mut channels = Vec::new();
    for info in settings.aovs.iter() {
        if let Some(values) = sums.pass_values(info) {
            channels.extend(Channel::of_pass(info.pass, values));
        }
    }

    sums.resolve_beauty(settings.transparent);
    if let Some(denoiser) = denoiser {
        channels.extend(sums.denoise(denoiser)?);
    }
    let Film { sums: mut pixels, samples, .. } = sums.film;
    pixels.truncate(sums.layout.pixels);
    pixels.shrink_to_fit();
    Ok(FrameImage { size: settings.window().size, pixels, samples, channels, manifests: vec![] })
}
