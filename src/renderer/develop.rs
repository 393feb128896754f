//! Develops a film, band by band: its sums become the beauty, and the passes that were sampled with it.

use super::bands::{self, fill, fill_components};
use super::catchers::{self, CaughtShadow};
use super::denoise::{DenoiserInputs, RAW_CHANNELS};
use super::film_parts::FilmSource;
use super::{deep, mattes};
use crate::compile::{CompiledScene, FilmLayout};
use crate::error::Result;
use crate::layout::{
    CATCHER_BACKGROUND, SPLIT_BACKGROUND, SUM_AERIAL, SUM_ALBEDO, SUM_CATCHER, SUM_DEEP, SUM_GROUPS,
    SUM_MATTES, SUM_MOMENTS, SUM_NORMAL, SUM_SPLITS, SUM_VOLUME_SPLITS,
};
use crate::output::{Channel, FrameImage};
use crate::scene::{Pass, Size};
use bytemuck::{cast_slice_mut, zeroed_vec};
use glam::{Vec3, Vec4};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// One band of a film, with the layout that tells where each of its sums is.
pub struct Sums {
    sums: Vec<Vec4>,
    /// How many samples each pixel has been offered.
    samples: u32,
    layout: FilmLayout,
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

    pub fn has(&self, sum: u32) -> bool {
        self.layout.range_of(sum).is_some()
    }

    /// The sum of a pixel's samples, until the beauty is resolved.
    pub fn beauty(&self, pixel: usize) -> Vec4 {
        self.sums[pixel]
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

    /// Multiplies all the light in the film. Alphas, counts and the other passes stay as they are, and a deep
    /// file is scaled to the beauty when it is written.
    fn expose(&mut self, scale: f32) {
        if scale == 1.0 {
            return;
        }
        let behind_catchers = self.start_of(SUM_CATCHER, CATCHER_BACKGROUND);
        let ranges_and_factors = [
            (Some(self.pixels()), scale),
            (self.layout.range_of(SUM_SPLITS), scale),
            (self.layout.range_of(SUM_VOLUME_SPLITS), scale),
            (self.layout.range_of(SUM_GROUPS), scale),
            (self.layout.range_of(SUM_AERIAL), scale),
            (behind_catchers.map(|start| start..start + self.layout.pixels), scale),
            (self.layout.range_of(SUM_MOMENTS), scale * scale),
        ];
        for (range, factor) in ranges_and_factors {
            for sum in &mut self.sums[range.unwrap_or_default()] {
                *sum *= Vec3::splat(factor).extend(1.0);
            }
        }
    }

    /// Adds the environment behind the catchers to one plane of a pass, so that its planes add up to the beauty.
    fn add_catchers_to(&mut self, sum: u32, plane: u32) {
        let Some(start) = self.start_of(sum, plane) else { return };
        for pixel in self.pixels() {
            if let Some(caught) = CaughtShadow::of(self, pixel) {
                self.sums[start + pixel] += caught.background.extend(0.0);
            }
        }
    }

    /// Fills each channel of a pass that is made from this `SUM_`.
    fn fill_pass(&self, pass: Pass, sum: u32, channels: &mut [&mut [f32]]) {
        match pass {
            Pass::Variance => fill_components(channels, self.variances()),
            Pass::Samples => fill(channels[0], self.pixels().map(|pixel| self.samples(pixel))),
            Pass::Cryptomatte => mattes::fill_ranks(self, channels),
            Pass::Shadow => catchers::fill_shadow(self, channels),
            // Each layer of any other pass is the mean of one plane.
            _ => {
                for (layer, plane) in channels.chunks_mut(3).zip(0..) {
                    fill_components(layer, self.means(sum, plane));
                }
            }
        }
    }

    /// Turns the first plane from sums into means.
    fn resolve_beauty(&mut self, is_transparent: bool) {
        for pixel in self.pixels() {
            let mut sum = self.sums[pixel];
            if let Some(caught) = CaughtShadow::of(self, pixel) {
                sum += caught.in_beauty(is_transparent);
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

    let passes = compiled.sampled_channels();
    let sky_group = compiled.sky_group();

    // Each band fills its part of the beauty, of the channels and of the denoiser's pictures, in that order.
    let mut pixels: Vec<Vec4> = zeroed_vec(layout.pixels);
    let names = passes.iter().flat_map(|set| set.names.iter().map(|name| (name.clone(), set.info.precision)));
    let mut channels = Channel::blank(names, layout.pixels);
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

    let deep_bands = Mutex::new(BTreeMap::new());
    bands::for_each(size, targets, |rows, targets| {
        let first_row = rows.start;
        let mut sums = Sums::read(film, size, layout, rows, samples)?;
        if sums.has(SUM_DEEP) {
            let rows = deep::rows(&sums, settings);
            deep_bands.lock().unwrap_or_else(PoisonError::into_inner).insert(first_row, rows);
        }
        sums.expose(exposure_scale);
        sums.add_catchers_to(SUM_SPLITS, SPLIT_BACKGROUND);
        sums.add_catchers_to(SUM_GROUPS, sky_group);
        let (beauty, mut unfilled) = targets.split_first_mut().expect("the beauty is one");
        for set in &passes {
            let channels = unfilled.split_off_mut(..set.names.len()).expect("each pass has its channels");
            sums.fill_pass(set.info.pass, set.sum, channels);
        }
        sums.resolve_beauty(settings.transparent);
        beauty.copy_from_slice(bytemuck::cast_slice(&sums.sums[sums.pixels()]));
        if is_for_denoiser {
            sums.fill_for_denoiser(unfilled);
        }
        Ok(())
    })?;
    let deep = Vec::from_iter(
        deep_bands.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().flatten(),
    );
    deep::warn_of_wide_ranges(&deep, settings, &compiled.context().warnings);
    Ok((FrameImage { size, pixels, samples, channels, manifests: vec![], deep }, inputs))
}
