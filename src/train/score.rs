//! How well splats match the pictures that were held out, with one ray through each pixel's centre.

use super::TILE_PIXELS;
use crate::device::trainer::Trainer;
use crate::error::Result;
use crate::import::capture::Photo;
use crate::layout::{TILE_SIDE, TRAIN_FORWARD, TRAIN_REFIT, TrainingJob, TrainingTile};
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::time::{Duration, Instant};

/// Of SSIM's window, on either side.
const REACH: usize = 5;
const TILES_AT_ONCE: usize = 1024;

/// Means over the pictures, in sRGB values.
pub struct Score {
    pub views: usize,
    pub psnr: f64,
    pub ssim: f64,
    /// Of tracing alone.
    pub fps: f64,
    /// The first picture, with the splats to its right.
    pub comparison: image::RgbaImage,
}

/// Wang et al. (2004), over the windows that are wholly inside.
fn ssim(pairs: &[[DVec3; 2]], width: usize) -> f64 {
    let bell: Vec<f64> = (0..=2 * REACH).map(|i| (-(i as f64 - REACH as f64).powi(2) / 4.5).exp()).collect();
    let total = bell.iter().sum::<f64>().powi(2);
    let window = |first: usize| {
        let mut sums = [DVec3::ZERO; 4];
        for (down, right) in (0..bell.len()).flat_map(|down| (0..bell.len()).map(move |right| (down, right)))
        {
            let ([x, y], weight) = (pairs[first + down * width + right], bell[down] * bell[right] / total);
            sums.iter_mut().zip([x, y, x * x + y * y, x * y]).for_each(|(sum, value)| *sum += value * weight);
        }
        let [x, y, squares, products] = sums;
        ((2.0 * x * y + 1e-4) * (2.0 * (products - x * y) + 9e-4)
            / ((x * x + y * y + 1e-4) * (squares - x * x - y * y + 9e-4)))
            .element_sum()
            / 3.0
    };
    let (columns, rows) = (width - 2 * REACH, pairs.len() / width - 2 * REACH);
    (0..rows * columns).into_par_iter().map(|i| window(i / columns * width + i % columns)).sum::<f64>()
        / (rows * columns) as f64
}

/// What each pixel should be and what it is, with the time that tracing took.
pub fn render(
    trainer: &mut dyn Trainer,
    job: TrainingJob,
    (view, photo): (u32, &Photo),
    background: Vec3,
) -> Result<(Vec<[DVec3; 2]>, Duration)> {
    let (width, height) = photo.picture.dimensions();
    let starts =
        |side: u32| (0..side).step_by(TILE_SIDE as usize).map(move |start| start.min(side - TILE_SIDE));
    let tiles: Vec<TrainingTile> = starts(height)
        .flat_map(|top| starts(width).map(move |left| TrainingTile { view, left, top, background }))
        .collect();
    let (mut pairs, mut time) = (vec![[DVec3::ZERO; 2]; (width * height) as usize], Duration::ZERO);
    for tiles in tiles.chunks(TILES_AT_ONCE) {
        trainer.aim(tiles)?;
        trainer.run(job, &[TRAIN_REFIT])?;
        let start = Instant::now();
        trainer.run(job, &[TRAIN_FORWARD])?;
        time += start.elapsed();
        for (tile, pixels) in tiles.iter().zip(trainer.pixels()?.chunks(TILE_PIXELS)) {
            for (pixel, i) in pixels.iter().zip(0..) {
                let place = (tile.top + i / TILE_SIDE) * width + tile.left + i % TILE_SIDE;
                pairs[place as usize] = [pixel.wanted, pixel.shown].map(|own| own.min(Vec3::ONE).as_dvec3());
            }
        }
    }
    Ok((pairs, time))
}

pub fn of(
    trainer: &mut dyn Trainer,
    job: TrainingJob,
    photos: &[Photo],
    background: Vec3,
) -> Result<Option<Score>> {
    let held: Vec<(u32, &Photo)> = (0..).zip(photos).filter(|own| own.1.is_held_out).collect();
    let (mut sums, mut comparison) = (DVec3::ZERO, None);
    for &(view, photo) in &held {
        let ((pairs, time), (width, height)) =
            (render(trainer, job, (view, photo), background)?, photo.picture.dimensions());
        let error = pairs.iter().map(|[a, b]| a.distance_squared(*b)).sum::<f64>() / (3 * pairs.len()) as f64;
        sums +=
            DVec3::new(-10.0 * error.max(1e-10).log10(), ssim(&pairs, width as usize), time.as_secs_f64());
        let texel = |x: u32, y: u32| {
            (pairs[(y * width + x % width) as usize][(x / width) as usize].extend(1.0) * 255.0)
                .round()
                .to_array()
                .map(|own| own as u8)
                .into()
        };
        comparison.get_or_insert_with(|| image::RgbaImage::from_fn(2 * width, height, texel));
    }
    let (views, means) = (held.len(), sums / held.len() as f64);
    Ok(comparison.map(|comparison| Score {
        views,
        psnr: means.x,
        ssim: means.y,
        fps: means.z.recip(),
        comparison,
    }))
}
