//! Develops a film, band by band: its sums become the beauty, and the passes that were sampled with it.

use super::bands::{self, fill, fill_components};
use super::film_parts::FilmSource;
use super::mattes;
use super::worker::SharedDenoiser;
use crate::compile::{CompiledScene, FilmLayout};
use crate::device::NoisyImage;
use crate::error::Result;
use crate::layout::{
    CATCHER_BACKGROUND, CATCHER_LIGHT, SPLIT_BACKGROUND, SUM_ALBEDO, SUM_CATCHER, SUM_MATTES, SUM_MOMENTS,
    SUM_NORMAL, SUM_SPLITS,
};
use crate::output::{Channel, FrameImage};
use crate::scene::{Pass, PassFilter, PassInfo, Size};
use bytemuck::{cast_slice_mut, zeroed_vec};
use glam::{Vec3, Vec4};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::PoisonError;

/// Where a denoised frame keeps the beauty that it had.
const RAW_CHANNELS: [&str; 3] = ["raw.R", "raw.G", "raw.B"];

/// One band of a film, with the layout that tells where each of its sums is.
pub struct Sums {
    sums: Vec<Vec4>,
    /// How many samples each pixel has been offered.
    samples: u32,
    layout: FilmLayout,
}

/// What a denoiser takes.
pub struct DenoiserInputs {
    color: Vec<Vec3>,
    albedo: Vec<Vec3>,
    normal: Vec<Vec3>,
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
    /// Reads these rows of a film of this size and layout.
    fn read(
        film: &impl FilmSource,
        size: Size,
        layout: FilmLayout,
        rows: Range<usize>,
        samples: u32,
    ) -> Result<Self> {
        let pixels = rows.len() * size.width as usize;
        let layout = layout.with_pixels(pixels);
        let mattes = layout.range_of(SUM_MATTES).unwrap_or_default();
        let mut sums: Vec<Vec4> = zeroed_vec(pixels * layout.planes as usize);
        for plane in 0..layout.planes as usize {
            let start = plane * pixels;
            // Most of Cryptomatte's planes are empty, and so need not be read.
            let is_empty = mattes.contains(&start)
                && mattes::follows_the_last_id((start - mattes.start) / pixels, &sums[start - pixels..start]);
            if !is_empty {
                film.read(size, plane, rows.clone(), &mut sums[start..][..pixels])?;
            }
        }
        Ok(Self { sums, samples, layout })
    }

    pub fn pixels(&self) -> Range<usize> {
        0..self.layout.pixels
    }

    /// Where a plane of a `SUM_` starts, if the film has it.
    fn start_of(&self, sum: u32, plane: u32) -> Option<usize> {
        Some(self.layout.range_of(sum)?.start + plane as usize * self.layout.pixels)
    }

    pub fn at(&self, sum: u32, plane: u32, pixel: usize) -> Vec4 {
        self.sums[self.start_of(sum, plane).expect("the film has that sum") + pixel]
    }

    /// How many samples a pixel took. Adaptive sampling counts them for each.
    pub fn samples(&self, pixel: usize) -> f32 {
        self.start_of(SUM_MOMENTS, 0).map_or(self.samples as f32, |start| self.sums[start + pixel].w)
    }

    fn means(&self, sum: u32, plane: u32) -> impl Iterator<Item = Vec3> {
        let sums = &self.sums[self.start_of(sum, plane).expect("the film has that sum")..];
        self.pixels().map(|pixel| sums[pixel].truncate() / self.samples(pixel))
    }

    /// The variance of each pixel's mean, as if its samples were independent. Stratified ones vary less.
    fn variances(&self) -> impl Iterator<Item = Vec3> {
        let variance = |(pixel, mean_square): (usize, Vec3)| {
            let mean = self.sums[pixel].truncate() / self.samples(pixel);
            (mean_square - mean * mean).max(Vec3::ZERO) / (self.samples(pixel) - 1.0).max(1.0)
        };
        self.means(SUM_MOMENTS, 0).enumerate().map(variance)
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
            for sum in &mut self.sums[range.unwrap_or_default()] {
                *sum *= Vec3::splat(factor).extend(1.0);
            }
        }
    }

    /// Counts the environment behind the catchers as background, so that the splits add up to the beauty.
    fn add_catchers_to_splits(&mut self) {
        if let Some(start) = self.start_of(SUM_SPLITS, SPLIT_BACKGROUND).filter(|_| self.has_catchers()) {
            for pixel in self.pixels() {
                let background = self.caught_shadow(pixel).background;
                self.sums[start + pixel] += background;
            }
        }
    }

    /// Fills each channel of a pass that is made from this `SUM_`.
    fn fill_pass(&self, pass: Pass, sum: u32, channels: &mut [&mut [f32]]) {
        match pass {
            Pass::Variance => fill_components(channels, self.variances()),
            Pass::Samples => fill(channels[0], self.pixels().map(|pixel| self.samples(pixel))),
            Pass::Cryptomatte => mattes::fill_ranks(self, channels),
            // Each layer of any other pass is the mean of one plane.
            _ => {
                for (layer, plane) in channels.chunks_mut(3).zip(0..) {
                    fill_components(layer, self.means(sum, plane));
                }
            }
        }
    }

    /// Turns the first plane from sums into means. A catcher is black, and as opaque as its shadow is dark.
    fn resolve_beauty(&mut self, is_transparent: bool) {
        for pixel in self.pixels() {
            let mut sum = self.sums[pixel];
            if self.has_catchers() {
                let CaughtShadow { lit, coverage, background } = self.caught_shadow(pixel);
                sum += background.with_w(if is_transparent { coverage * (1.0 - lit) } else { coverage });
            }
            self.sums[pixel] = sum / self.samples(pixel);
        }
    }

    /// Fills the channels of the raw beauty, which must be resolved, and then each of `DenoiserInputs`.
    fn fill_for_denoiser(&self, targets: &mut [&mut [f32]]) {
        let (raw, [color, albedo, normal]) = targets.split_at_mut(RAW_CHANNELS.len()) else {
            unreachable!("a denoiser takes three pictures");
        };
        let colors = self.sums[self.pixels()].iter().map(|pixel| pixel.truncate());
        fill_components(raw, colors.clone());
        fill(cast_slice_mut(color), colors);
        fill(cast_slice_mut(albedo), self.means(SUM_ALBEDO, 0));
        fill(cast_slice_mut(normal), self.means(SUM_NORMAL, 0));
    }
}

/// The frame that a film with this many samples gives, and what a denoiser needs if the frame `is_for_denoiser`.
///
/// It has no manifests yet, and none of the passes that need rays of their own.
pub fn develop(
    compiled: &CompiledScene,
    frame: i32,
    film: &impl FilmSource,
    samples: u32,
    is_for_denoiser: bool,
) -> Result<(FrameImage, Option<DenoiserInputs>)> {
    let settings = &compiled.scene().settings;
    let size = settings.window().size;
    let layout = compiled.film_layout();
    let exposure_scale = compiled.scene().exposure_scale(frame) as f32;
    let with_sum = |info: &'static PassInfo| match info.filter {
        PassFilter::Samples(sum) => Some((info, sum)),
        PassFilter::Centre => None,
    };
    let passes = Vec::from_iter(settings.aovs.iter().filter_map(with_sum));

    // Each band fills its part of the beauty, of the channels and of the denoiser's pictures, in that order.
    let mut pixels: Vec<Vec4> = zeroed_vec(layout.pixels);
    let mut channels = Channel::blank(passes.iter().map(|&(info, _)| info), layout.pixels);
    let picture = || zeroed_vec(layout.pixels);
    let mut inputs =
        is_for_denoiser.then(|| DenoiserInputs { color: picture(), albedo: picture(), normal: picture() });
    if is_for_denoiser {
        channels.extend(RAW_CHANNELS.map(|name| Channel::color(name.into(), vec![0.0; layout.pixels])));
    }
    let mut targets = vec![cast_slice_mut(&mut pixels)];
    targets.extend(channels.iter_mut().map(|channel| &mut channel.values[..]));
    if let Some(DenoiserInputs { color, albedo, normal }) = &mut inputs {
        targets.extend([color, albedo, normal].map(|picture| cast_slice_mut(picture)));
    }

    bands::for_each(size, targets, |rows, targets| {
        let mut sums = Sums::read(film, size, layout, rows, samples)?;
        sums.expose(exposure_scale);
        sums.add_catchers_to_splits();
        let (beauty, mut unfilled) = targets.split_first_mut().expect("the beauty is one");
        for &(info, sum) in &passes {
            let channels =
                unfilled.split_off_mut(..info.channel_count()).expect("each pass has its channels");
            sums.fill_pass(info.pass, sum, channels);
        }
        sums.resolve_beauty(settings.transparent);
        beauty.copy_from_slice(bytemuck::cast_slice(&sums.sums[sums.pixels()]));
        if is_for_denoiser {
            sums.fill_for_denoiser(unfilled);
        }
        Ok(())
    })?;
    Ok((FrameImage { size, pixels, samples, channels, manifests: vec![] }, inputs))
}

/// Denoises a frame's beauty.
pub fn denoise(image: &mut FrameImage, inputs: &DenoiserInputs, denoiser: &SharedDenoiser) -> Result<()> {
    let DenoiserInputs { color, albedo, normal } = inputs;
    let mut denoiser = denoiser.lock().unwrap_or_else(PoisonError::into_inner);
    let clean = denoiser.denoise(NoisyImage { color, albedo, normal })?;
    image.pixels.par_iter_mut().zip(clean).for_each(|(pixel, clean)| {
        // Nothing may bleed into what is clear, or it would show over the plate.
        if pixel.w != 0.0 {
            *pixel = clean.max(Vec3::ZERO).extend(pixel.w);
        }
    });
    Ok(())
}
