//! Takes a frame through a view transform to the 8-bit colours of a display.

use super::FrameImage;
use crate::asset::Image;
use crate::color::ColorSpace;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::ocio_config;
use crate::scene::{Settings, ViewTransform};
use glam::{Mat3, Vec3, Vec4};
use rayon::prelude::*;
use std::sync::{Arc, LazyLock};

/// How many pixels one task converts.
const PIXELS_PER_TASK: usize = 4096;

/// The way from a frame's linear colours to those of a display.
pub struct PreviewTransform {
    /// The matrix to the colour space that the view transform takes, with the exposure.
    matrix: Mat3,
    /// A view that ends with the display's curve, or `None` for the plain sRGB curve.
    view: Option<Arc<ocio::CpuProcessor>>,
}

static ACES: LazyLock<Arc<ocio::CpuProcessor>> = LazyLock::new(|| {
    ocio::Config::create_from_builtin_config("cg-config-v4.0.0_aces-v2.0_ocio-v2.5")
        .and_then(|config| {
            config.get_display_view_processor("ACEScg", "sRGB - Display", "ACES 2.0 - SDR 100 nits (Rec.709)")
        })
        .expect("the library has this view built in")
        .default_cpu_processor()
        .into()
});

impl PreviewTransform {
    pub fn new(settings: &Settings) -> Result<Self> {
        let (input, view) = match settings.view_transform() {
            ViewTransform::Srgb => (ColorSpace::Rec709, None),
            ViewTransform::Aces => (ColorSpace::Acescg, Some(ACES.clone())),
            ViewTransform::Ocio(view) => {
                let processor =
                    ocio_config::view_processor(view, &Loader::default()).map_err(Error::Input)?;
                (ColorSpace::Rec709, Some(processor.into()))
            }
        };
        Ok(Self { matrix: settings.space.primaries().to(input.primaries()) * settings.exposure.exp2(), view })
    }

    /// Counts the files that a view of the OCIO config needs among a job's inputs, and fails if it cannot be shown.
    pub fn count_inputs(settings: &Settings, loader: &Loader) -> Result<()> {
        let Some(ViewTransform::Ocio(view)) = settings.view else { return Ok(()) };
        ocio_config::view_processor(view, loader).map(drop).map_err(Error::Input)
    }

    fn convert(&self, pixels: &[Vec4]) -> Vec<[u8; 4]> {
        // PNG's alpha is not premultiplied.
        let straight =
            |pixel: &Vec4| if pixel.w > 0.0 { self.matrix * pixel.truncate() / pixel.w } else { Vec3::ZERO };
        let mut colors: Vec<Vec3> = pixels.iter().map(straight).collect();
        if let Some(view) = &self.view {
            view.apply_rgb_slice(bytemuck::cast_slice_mut(&mut colors));
        }

        let to_byte = |value: f32| (value * 255.0).round() as u8;
        let encode =
            |value: f32| if self.view.is_none() { Image::linear_to_srgb(value) } else { to_byte(value) };
        let texel = |(color, pixel): (Vec3, &Vec4)| {
            let [red, green, blue] = color.to_array().map(encode);
            [red, green, blue, to_byte(pixel.w)]
        };
        colors.into_iter().zip(pixels).map(texel).collect()
    }

    pub fn picture(&self, image: &FrameImage) -> image::RgbaImage {
        let tasks = image.pixels.par_chunks(PIXELS_PER_TASK);
        let texels: Vec<[u8; 4]> = tasks.flat_map_iter(|pixels| self.convert(pixels)).collect();
        image::RgbaImage::from_raw(image.size.width, image.size.height, texels.into_flattened())
            .expect("the frame has its size")
    }
}
