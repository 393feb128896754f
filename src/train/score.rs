//! How well splats match the pictures that were held out, with one ray through each pixel's centre.

use super::TILE_PIXELS;
use crate::device::trainer::Trainer;
use crate::error::Result;
use crate::import::capture::Photo;
use crate::layout::{TILE_SIDE, TRAIN_FORWARD, TRAIN_REFIT, TrainingJob, TrainingTile};
use glam::{DVec3, Vec3};
use image::RgbaImage;
use rayon::prelude::*;
use std::time::{Duration, Instant};

/// SSIM's constants, from Wang et al. (2004): its Gaussian window's side and σ, and its C₁ and C₂.
const WINDOW_SIDE: usize = 11;
const WINDOW_SIGMA: f64 = 1.5;
const C1: f64 = 1e-4;
const C2: f64 = 9e-4;
/// This floor on the squared error keeps the PSNR of a perfect match finite.
const LEAST_SQUARED_ERROR: f64 = 1e-10;
const TILES_AT_ONCE: usize = 1024;

/// Means over the held-out pictures, in sRGB values.
pub struct Score {
    pub views: usize,
    pub psnr: f64,
    pub ssim: f64,
    /// The pictures that can be traced in a second.
    pub fps: f64,
    /// The first picture, with the splats to its right.
    pub comparison: RgbaImage,
}

/// A photo beside the splats as its camera sees them, each from the top row down.
pub struct Comparison {
    pub wanted: Vec<DVec3>,
    pub shown: Vec<DVec3>,
    width: usize,
    trace_time: Duration,
}

impl Comparison {
    /// Traces every pixel of a photo, which is the trainer's view with this number.
    pub fn trace(
        trainer: &mut dyn Trainer,
        job: TrainingJob,
        view: u32,
        photo: &Photo,
        background: Vec3,
    ) -> Result<Self> {
        let (width, height) = photo.picture.dimensions();
        let starts =
            |side: u32| (0..side).step_by(TILE_SIDE as usize).map(move |start| start.min(side - TILE_SIDE));
        let row_of_tiles = |top| starts(width).map(move |left| TrainingTile { view, left, top, background });
        let tiles: Vec<TrainingTile> = starts(height).flat_map(row_of_tiles).collect();

        let blank = vec![DVec3::ZERO; (width * height) as usize];
        let mut comparison =
            Self { wanted: blank.clone(), shown: blank, width: width as usize, trace_time: Duration::ZERO };
        for tiles in tiles.chunks(TILES_AT_ONCE) {
            trainer.aim(tiles)?;
            trainer.run(job, &[TRAIN_REFIT])?;
            let start = Instant::now();
            trainer.run(job, &[TRAIN_FORWARD])?;
            comparison.trace_time += start.elapsed();
            for (tile, pixels) in tiles.iter().zip(trainer.pixels()?.chunks(TILE_PIXELS)) {
                for (pixel, in_tile) in pixels.iter().zip(0..) {
                    let place =
                        ((tile.top + in_tile / TILE_SIDE) * width + tile.left + in_tile % TILE_SIDE) as usize;
                    comparison.wanted[place] = pixel.wanted.min(Vec3::ONE).as_dvec3();
                    comparison.shown[place] = pixel.shown.min(Vec3::ONE).as_dvec3();
                }
            }
        }
        Ok(comparison)
    }

    fn height(&self) -> usize {
        self.wanted.len() / self.width
    }

    fn psnr(&self) -> f64 {
        let squares =
            self.wanted.iter().zip(&self.shown).map(|(wanted, shown)| wanted.distance_squared(*shown));
        let mean_square = squares.sum::<f64>() / (3 * self.wanted.len()) as f64;
        -10.0 * mean_square.max(LEAST_SQUARED_ERROR).log10()
    }

    /// The SSIM of the window whose top left pixel is `first`. `weights` has one for each of its pixels.
    fn window_ssim(&self, first: usize, weights: &[f64]) -> f64 {
        let [mut mean_x, mut mean_y, mut squares, mut products] = [DVec3::ZERO; 4];
        for (in_window, &weight) in weights.iter().enumerate() {
            let pixel = first + in_window / WINDOW_SIDE * self.width + in_window % WINDOW_SIDE;
            let x = self.wanted[pixel];
            let y = self.shown[pixel];
            mean_x += x * weight;
            mean_y += y * weight;
            squares += (x * x + y * y) * weight;
            products += x * y * weight;
        }
        let covariance = products - mean_x * mean_y;
        let variances = squares - mean_x * mean_x - mean_y * mean_y;
        let numerator = (2.0 * mean_x * mean_y + C1) * (2.0 * covariance + C2);
        let denominator = (mean_x * mean_x + mean_y * mean_y + C1) * (variances + C2);
        (numerator / denominator).element_sum() / 3.0
    }

    /// The mean SSIM of the windows that are wholly inside the picture.
    fn ssim(&self) -> f64 {
        let gaussian = |place: usize| {
            let from_middle = place as f64 - (WINDOW_SIDE / 2) as f64;
            (-from_middle.powi(2) / (2.0 * WINDOW_SIGMA * WINDOW_SIGMA)).exp()
        };
        let total = (0..WINDOW_SIDE).map(gaussian).sum::<f64>().powi(2);
        let weight =
            |in_window: usize| gaussian(in_window / WINDOW_SIDE) * gaussian(in_window % WINDOW_SIDE) / total;
        let weights: Vec<f64> = (0..WINDOW_SIDE * WINDOW_SIDE).map(weight).collect();

        let columns = self.width - (WINDOW_SIDE - 1);
        let windows = columns * (self.height() - (WINDOW_SIDE - 1));
        let ssim =
            |window: usize| self.window_ssim(window / columns * self.width + window % columns, &weights);
        (0..windows).into_par_iter().map(ssim).sum::<f64>() / windows as f64
    }

    fn side_by_side(&self) -> RgbaImage {
        RgbaImage::from_fn(2 * self.width as u32, self.height() as u32, |x, y| {
            let side = if (x as usize) < self.width { &self.wanted } else { &self.shown };
            let color = side[y as usize * self.width + x as usize % self.width];
            (color.extend(1.0) * 255.0).round().to_array().map(|value| value as u8).into()
        })
    }
}

/// Scores the trainer's splats on the photos that are held out, if any are.
pub fn of_held_out(
    trainer: &mut dyn Trainer,
    job: TrainingJob,
    photos: &[Photo],
    background: Vec3,
) -> Result<Option<Score>> {
    let mut views = 0;
    let mut psnr_sum = 0.0;
    let mut ssim_sum = 0.0;
    let mut trace_time = Duration::ZERO;
    let mut first_picture = None;
    for (view, photo) in (0..).zip(photos).filter(|(_, photo)| photo.is_held_out) {
        let comparison = Comparison::trace(trainer, job, view, photo, background)?;
        views += 1;
        psnr_sum += comparison.psnr();
        ssim_sum += comparison.ssim();
        trace_time += comparison.trace_time;
        first_picture.get_or_insert_with(|| comparison.side_by_side());
    }
    Ok(first_picture.map(|comparison| Score {
        views,
        psnr: psnr_sum / views as f64,
        ssim: ssim_sum / views as f64,
        fps: views as f64 / trace_time.as_secs_f64(),
        comparison,
    }))
}
