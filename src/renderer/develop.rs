//! Turns a film's sums into its beauty and the passes that were sampled with it.

use super::mattes;
use crate::device::Denoiser;
use crate::error::Result;
use crate::layout::{self, MATTE_SLOTS, SampleJob};
use crate::output::{Channel, FrameImage};
use crate::scene::{Pass, Settings};
use glam::{Vec3, Vec4};

/// In the order of their planes.
const SPLITS: [&str; 8] = [
    "diffuse_direct",
    "diffuse_indirect",
    "specular_direct",
    "specular_indirect",
    "transmission_direct",
    "transmission_indirect",
    "emission",
    "background",
];

pub struct Sums {
    planes: Vec<Vec4>,
    job: SampleJob,
    pixels: usize,
}

impl Sums {
    /// The job's first sample is the number that were taken.
    pub fn new(planes: Vec<Vec4>, job: SampleJob) -> Self {
        Self { pixels: planes.len() / job.planes as usize, planes, job }
    }

    fn start(&self, pass: u32, part: u32) -> Option<usize> {
        Some(self.job.first_planes[pass as usize])
            .filter(|&first| first != 0)
            .map(|first| (first + part) as usize * self.pixels)
    }

    pub fn at(&self, pass: u32, part: u32, pixel: usize) -> Vec4 {
        self.planes[self.start(pass, part).expect("the film has that pass") + pixel]
    }

    pub fn samples(&self, pixel: usize) -> f32 {
        self.start(layout::SUM_MOMENTS, 0)
            .map_or(self.job.first_sample as f32, |start| self.planes[start + pixel].w)
    }

    pub fn pixels(&self) -> std::ops::Range<usize> {
        0..self.pixels
    }

    fn means(&self, pass: u32, part: u32) -> Vec<Vec3> {
        self.pixels().map(|pixel| self.at(pass, part, pixel).truncate() / self.samples(pixel)).collect()
    }

    /// Of each pixel's mean, as if its samples were independent. Stratified ones vary less.
    fn variances(&self) -> Vec<Vec3> {
        let of_pixel = |(pixel, squares): (usize, Vec3)| {
            let mean = self.planes[pixel].truncate() / self.samples(pixel);
            (squares - mean * mean).max(Vec3::ZERO) / (self.samples(pixel) - 1.0).max(1.0)
        };
        self.means(layout::SUM_MOMENTS, 0).into_iter().enumerate().map(of_pixel).collect()
    }

    /// A catcher is black, and as opaque as the share of its light that is blocked. Any sky shows through it.
    fn add_caught_shadows(&mut self) {
        for pixel in self.pixels() {
            let [possible, arrived, coverage, _] = self.at(layout::SUM_CATCHER, 0, pixel).to_array();
            let lit = if possible > 0.0 { (arrived / possible).min(1.0) } else { 1.0 };
            let sky = self.at(layout::SUM_CATCHER, 1, pixel) * lit;
            self.planes[pixel] +=
                sky.with_w(if self.job.transparent != 0 { coverage * (1.0 - lit) } else { coverage });
            if let Some(start) = self.start(layout::SUM_SPLITS, layout::SPLIT_BACKGROUND) {
                self.planes[start + pixel] += sky;
            }
        }
    }

    fn passes(&self, settings: &Settings) -> Vec<Channel> {
        let (aovs, mut channels) = (settings.aovs, Vec::new());
        if aovs.has(Pass::Albedo) {
            channels.extend(Channel::colors("albedo", &self.means(layout::SUM_ALBEDO, 0)));
        }
        if aovs.has(Pass::Normal) {
            channels.extend(Channel::vectors(["N.X", "N.Y", "N.Z"], &self.means(layout::SUM_NORMAL, 0)));
        }
        if aovs.has(Pass::Samples) {
            channels.push(Channel::data("samples", self.pixels().map(|pixel| self.samples(pixel))));
        }
        for (name, part) in SPLITS.iter().zip(0..).filter(|_| aovs.has(Pass::Splits)) {
            channels.extend(Channel::colors(name, &self.means(layout::SUM_SPLITS, part)));
        }
        for (name, matte) in crate::compile::MATTES.iter().zip(0..).filter(|_| aovs.has(Pass::Cryptomatte)) {
            channels.extend(mattes::channels(self, name, matte * MATTE_SLOTS / 2));
        }
        channels
    }

    pub fn develop(
        mut self,
        settings: &Settings,
        denoiser: Option<&mut (dyn Denoiser + 'static)>,
    ) -> Result<FrameImage> {
        let mut channels = Vec::new();
        if settings.aovs.has(Pass::Variance) {
            channels.extend(Channel::vectors(["variance.R", "variance.G", "variance.B"], &self.variances()));
        }
        if self.start(layout::SUM_CATCHER, 0).is_some() {
            self.add_caught_shadows();
        }
        channels.extend(self.passes(settings));
        for pixel in self.pixels() {
            let samples = self.samples(pixel);
            self.planes[pixel] /= samples;
        }
        if let Some(denoiser) = denoiser {
            let raw: Vec<Vec3> = self.planes[self.pixels()].iter().map(|pixel| pixel.truncate()).collect();
            let clean = denoiser.denoise([
                &raw,
                &self.means(layout::SUM_ALBEDO, 0),
                &self.means(layout::SUM_NORMAL, 0),
            ])?;
            for ((pixel, clean), raw) in self.planes.iter_mut().zip(clean).zip(&raw) {
                // Nothing may bleed into what is clear, or it would show over the plate.
                *pixel = if pixel.w == 0.0 { *raw } else { clean.max(Vec3::ZERO) }.extend(pixel.w);
            }
            channels.extend(Channel::colors("raw", &raw));
        }
        self.planes.truncate(self.pixels);
        self.planes.shrink_to_fit();
        Ok(FrameImage {
            size: settings.window().size,
            pixels: self.planes,
            samples: self.job.first_sample,
            channels,
            manifests: vec![],
        })
    }
}
