//! Tone-maps a film to 8-bit sRGB.

use super::Film;
use crate::asset::Image;
use glam::{Vec3, Vec4};

/// Colours are left alone up to here.
const SHOULDER: f32 = 0.6;

/// Above the shoulder the brightest channel eases towards one, and the colour towards white.
fn tone_map(color: Vec3) -> Vec3 {
    let peak = color.max_element();
    if peak <= SHOULDER {
        return color;
    }
    let room = 1.0 - SHOULDER;
    let eased = 1.0 - room * room / (peak - SHOULDER + room);
    Vec3::splat(eased).lerp(color * (eased / peak), 1.0 / (1.0 + 0.2 * (peak - eased)))
}

impl Film {
    pub fn preview(&self, exposure: f32) -> image::RgbaImage {
        let gain = exposure.exp2();
        image::RgbaImage::from_fn(self.size.width, self.size.height, |x, y| {
            let pixel: Vec4 = self.pixels[(y * self.size.width + x) as usize];
            // PNG's alpha is not premultiplied.
            let color = if pixel.w > 0.0 { pixel.truncate() * (gain / pixel.w) } else { Vec3::ZERO };
            let [r, g, b] = tone_map(color).to_array().map(Image::linear_to_srgb);
            image::Rgba([r, g, b, (pixel.w * 255.0).round() as u8])
        })
    }
}
