//! Paints errors in pixels on one fixed scale, so that two heat maps can be compared.

use super::pixel_errors::{PixelErrors, Seen};
use crate::scene::Size;
use glam::Vec3;
use image::{Pixel, Rgb, RgbaImage};

/// The colour for an eighth of a pixel or less, and then one for each doubling.
const SCALE: [[u8; 3]; 7] = [
    [20, 30, 110],
    [30, 110, 220],
    [40, 190, 120],
    [250, 230, 50],
    [250, 140, 20],
    [220, 30, 30],
    [255, 170, 255],
];
/// The scale's first colour is for two to this power.
const LEAST_EXPONENT: f32 = -3.0;
const ENVIRONMENT_COLOR: [u8; 3] = [0, 0, 0];
const EXACT_COLOR: [u8; 3] = [70, 70, 70];
/// The height of the key below the picture.
const KEY_ROWS: u32 = 12;

fn scale_color(pixels: f32) -> [u8; 3] {
    let place = (pixels.log2() - LEAST_EXPONENT).clamp(0.0, (SCALE.len() - 1) as f32);
    let stop = |place: f32| Vec3::from_array(SCALE[place as usize].map(f32::from));
    let blended = stop(place.floor()).lerp(stop(place.ceil()), place.fract());
    blended.to_array().map(|value| value.round() as u8)
}

pub fn heat_color(seen: Seen) -> [u8; 3] {
    match seen {
        Seen::Environment => ENVIRONMENT_COLOR,
        Seen::Exact => EXACT_COLOR,
        Seen::Strayed(pixels) => scale_color(pixels),
    }
}

/// The error, in pixels, that each of the scale's own colours stands for.
pub fn heat_steps() -> impl Iterator<Item = f32> {
    (0..SCALE.len()).map(|step| (LEAST_EXPONENT + step as f32).exp2())
}

/// The frame with the worst error, and the scale's colours in a row below it.
pub fn heat_map(errors: &PixelErrors) -> RgbaImage {
    let Size { width, height } = errors.size;
    let color = |x: u32, y: u32| {
        if y >= height {
            return SCALE[x as usize * SCALE.len() / width as usize];
        }
        heat_color(errors.worst_frame[(y * width + x) as usize])
    };
    RgbaImage::from_fn(width, height + KEY_ROWS, |x, y| Rgb(color(x, y)).to_rgba())
}
