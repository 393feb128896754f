//! Takes a film through a view transform to 8-bit sRGB.

use super::FrameImage;
use crate::asset::Image;
use crate::color::Space;
use crate::scene::{Settings, ViewTransform};
use glam::{Mat3, Vec3, Vec4};
use rayon::prelude::*;
use std::sync::LazyLock;

pub struct PreviewTransform {
    /// To the space that the view takes, with the exposure.
    matrix: Mat3,
    aces: Option<&'static LazyLock<ocio::CpuProcessor>>,
}

static ACES: LazyLock<ocio::CpuProcessor> = LazyLock::new(|| {
    ocio::Config::create_from_builtin_config("cg-config-v4.0.0_aces-v2.0_ocio-v2.5")
        .and_then(|config| {
            config.get_display_view_processor("ACEScg", "sRGB - Display", "ACES 2.0 - SDR 100 nits (Rec.709)")
        })
        .expect("the library has this view built in")
        .default_cpu_processor()
});

impl PreviewTransform {
    pub fn new(settings: &Settings) -> Self {
        let is_aces =
            settings.view.map_or(settings.space == Space::Acescg, |view| view == ViewTransform::Aces);
        let input = if is_aces { Space::Acescg } else { Space::Rec709 };
        Self {
            matrix: settings.space.primaries().to(input.primaries()) * settings.exposure.exp2(),
            aces: is_aces.then_some(&ACES),
        }
    }

    fn show(&self, row: &[Vec4]) -> Vec<[u8; 4]> {
        let byte = |value: f32| (value * 255.0).round() as u8;
        // PNG's alpha is not premultiplied.
        let straight =
            |pixel: &Vec4| if pixel.w > 0.0 { self.matrix * pixel.truncate() / pixel.w } else { Vec3::ZERO };
        let mut colors: Vec<Vec3> = row.iter().map(straight).collect();
        self.aces.iter().for_each(|aces| aces.apply_rgb_slice(bytemuck::cast_slice_mut(&mut colors)));
        let encode = |(color, pixel): (Vec3, &Vec4)| {
            let [r, g, b] = color
                .to_array()
                .map(|value| if self.aces.is_some() { byte(value) } else { Image::linear_to_srgb(value) });
            [r, g, b, byte(pixel.w)]
        };
        colors.into_iter().zip(row).map(encode).collect()
    }

    pub fn picture(&self, film: &FrameImage) -> image::RgbaImage {
        // Not on a worker, which others would wait for.
        self.aces.map(LazyLock::force);
        let pixels: Vec<[u8; 4]> = film.pixels.par_chunks(4096).flat_map_iter(|row| self.show(row)).collect();
        image::RgbaImage::from_raw(film.size.width, film.size.height, pixels.into_flattened())
            .expect("the film has its size")
    }
}
