//! Fills a frame's channels in bands of rows, a band to a thread.

use crate::compile::BAND_PIXELS;
use crate::error::Result;
use crate::scene::Size;
use glam::Vec3;
use rayon::prelude::*;
use std::ops::Range;

/// Gives `fill_band` the rows of each band, and that band's part of each target.
///
/// A target is a whole picture of this size, with any one count of numbers for each pixel.
pub fn for_each(
    size: Size,
    targets: Vec<&mut [f32]>,
    fill_band: impl Fn(Range<usize>, &mut [&mut [f32]]) -> Result<()> + Sync,
) -> Result<()> {
    let height = size.height as usize;
    let band_rows = BAND_PIXELS.div_ceil(size.width as usize);
    let mut bands = Vec::from_iter((0..height).step_by(band_rows).map(|top| (top, Vec::new())));
    for target in targets {
        let row_length = target.len() / height;
        for ((_, parts), part) in bands.iter_mut().zip(target.chunks_mut(band_rows * row_length)) {
            parts.push(part);
        }
    }
    let bands = bands.into_par_iter().with_max_len(1);
    bands.try_for_each(|(top, mut parts)| fill_band(top..height.min(top + band_rows), &mut parts))
}

pub fn fill<T>(target: &mut [T], values: impl Iterator<Item = T>) {
    for (place, value) in target.iter_mut().zip(values) {
        *place = value;
    }
}

/// Takes vectors apart into three channels.
pub fn fill_components(channels: &mut [&mut [f32]], vectors: impl Iterator<Item = Vec3>) {
    let [xs, ys, zs] = channels else { panic!("a vector has three components") };
    for (pixel, vector) in vectors.enumerate() {
        [xs[pixel], ys[pixel], zs[pixel]] = vector.to_array();
    }
}
