//! Takes a frame through a view transform to 8-bit sRGB.

use super::FrameImage;
use crate::asset::Image;
use crate::color::ColorSpace;
use crate::scene::{Settings, ViewTransform};
use glam::{Mat3, Vec3, Vec4};
use rayon::prelude::*;
use std::sync::LazyLock;

/// How many pixels one task converts.
const PIXELS_PER_TASK: usize = 4096;

/// The way from a frame's linear colours to those of a display.
pub struct PreviewTransform {
    /// The matrix to the colour space that the view transform takes, with the exposure.
    matrix: Mat3,
    /// `None` for the plain sRGB curve.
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
            settings.view.map_or(settings.space == ColorSpace::Acescg, |view| view == ViewTransform::Aces);
        let input = if is_aces { ColorSpace::Acescg } else { ColorSpace::Rec709 };
        Self {
            matrix: settings.space.primaries().to(input.primaries()) * settings.exposure.exp2(),
            aces: is_aces.then_some(&ACES),
        }
    }

    fn convert(&self, pixels: &[Vec4]) -> Vec<[u8; 4]> {
        // PNG's alpha is not premultiplied.
        let straight =
            |pixel: &Vec4| if pixel.w > 0.0 { self.matrix * pixel.truncate() / pixel.w } else { Vec3::ZERO };
        let mut colors: Vec<Vec3> = pixels.iter().map(straight).collect();
        if let Some(aces) = self.aces {
            aces.apply_rgb_slice(bytemuck::cast_slice_mut(&mut colors));
        }

        // The ACES view has applied the display's curve already.
        let to_byte = |value: f32| (value * 255.0).round() as u8;
        let encode =
            |value: f32| if self.aces.is_some() { to_byte(value) } else { Image::linear_to_srgb(value) };
        let texel = |(color, pixel): (Vec3, &Vec4)| {
            let [red, green, blue] = color.to_array().map(encode);
            [red, green, blue, to_byte(pixel.w)]
        };
        colors.into_iter().zip(pixels).map(texel).collect()
    }

    pub fn picture(&self, image: &FrameImage) -> image::RgbaImage {
        // The processor is built here, since other tasks would wait for one that built it.
        self.aces.map(LazyLock::force);
        let tasks = image.pixels.par_chunks(PIXELS_PER_TASK);
        let texels: Vec<[u8; 4]> = tasks.flat_map_iter(|pixels| self.convert(pixels)).collect();
        image::RgbaImage::from_raw(image.size.width, image.size.height, texels.into_flattened())
            .expect("the frame has its size")
    }
}
