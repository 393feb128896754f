//! The sky's image in the film's colour space, and the tables that sample it.

use crate::color::Space;
use crate::import::EnvironmentMap;
use crate::scene::Environment;
use glam::Vec3;
use rayon::prelude::*;
use std::borrow::Cow;

pub fn sky_image(sky: &Environment, space: Space) -> Option<Cow<'_, EnvironmentMap>> {
    let (image, matrix) =
        (sky.image.as_ref()?, sky.primaries.unwrap_or(Space::Rec709.primaries()).to(space.primaries()));
    if matrix == glam::Mat3::IDENTITY {
        return Some(Cow::Borrowed(image));
    }
    let texels = image.texels.par_iter().map(|&texel| (matrix * texel).max(Vec3::ZERO)).collect();
    Some(Cow::Owned(EnvironmentMap { width: image.width, texels }))
}

/// See `Environment` in the layout.
pub struct SkyTables {
    pub row_cdf: Vec<f32>,
    pub column_cdf: Vec<f32>,
}

/// Runs from exactly 0 to exactly 1, and evenly if there is no weight at all. Also returns the sum.
fn cumulative(weights: &[f64]) -> (Vec<f32>, f64) {
    let total: f64 = weights.iter().sum();
    let mut sum = 0.0;
    let mut cdf = vec![0.0];
    for (weight, count) in weights.iter().zip(1..) {
        sum += weight;
        cdf.push(if total > 0.0 { sum / total } else { f64::from(count) / weights.len() as f64 } as f32);
    }
    (cdf, total)
}

impl SkyTables {
    pub fn new(sky: &EnvironmentMap) -> Self {
        let (width, height) = (sky.width, sky.texels.len() / sky.width);
        // A cell's weight is the mean of the interpolated image over it, so a bright texel's
        // neighbours, which it bleeds into, are sampled too.
        let shares = [0.125, 0.75, 0.125];
        let across = |x: usize, y: usize| {
            (0..3)
                .map(|i| {
                    shares[i] * f64::from(sky.texels[y * width + (x + width + i - 1) % width].element_sum())
                })
                .sum::<f64>()
        };
        let cell = |x: usize, y: usize| {
            (0..3).map(|i| shares[i] * across(x, (y + i).clamp(1, height) - 1)).sum::<f64>()
        };
        let (columns, rows): (Vec<Vec<f32>>, Vec<f64>) = (0..height)
            .into_par_iter()
            .map(|y| {
                let (cdf, total) = cumulative(&(0..width).map(|x| cell(x, y)).collect::<Vec<_>>());
                (cdf, total * (std::f64::consts::PI * (y as f64 + 0.5) / height as f64).sin())
            })
            .unzip();
        Self { row_cdf: cumulative(&rows).0, column_cdf: columns.concat() }
    }
}
