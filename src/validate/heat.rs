//! Paints errors in pixels on one fixed scale, so that two heat maps can be compared.

use super::pixels::{Seen, View};
use glam::Vec3;
use image::{Rgba, RgbaImage};

/// For 1/8 of a pixel or less, and then for each doubling.
const SCALE: [[u8; 3]; 7] = [
    [20, 30, 110],
    [30, 110, 220],
    [40, 190, 120],
    [250, 230, 50],
    [250, 140, 20],
    [220, 30, 30],
    [255, 170, 255],
];
const LEAST_EXPONENT: f32 = -3.0;
const KEY_ROWS: u32 = 12;

fn color(seen: Seen) -> Rgba<u8> {
    let [red, green, blue] = match seen {
        Seen::Sky => [0; 3],
        Seen::Exact => [70; 3],
        Seen::Off(pixels) => {
            let place = (pixels.log2() - LEAST_EXPONENT).clamp(0.0, (SCALE.len() - 1) as f32);
            let stop = |place: f32| Vec3::from_array(SCALE[place as usize].map(f32::from));
            stop(place.floor())
                .lerp(stop(place.ceil()), place.fract())
                .to_array()
                .map(|value| value.round() as u8)
        }
    };
    Rgba([red, green, blue, 255])
}

/// The scale's colours stand in a row below the picture.
pub fn heat_map(view: &View) -> RgbaImage {
    let (width, height) = (view.size.width, view.size.height);
    RgbaImage::from_fn(width, height + KEY_ROWS, |x, y| {
        let stop = (x * SCALE.len() as u32 / width) as f32;
        color(if y < height {
            view.seen[(y * width + x) as usize]
        } else {
            Seen::Off((stop + LEAST_EXPONENT).exp2())
        })
    })
}
