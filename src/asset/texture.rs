//! Textures, and the image files that they sample.

use glam::Affine2;
use serde::Serialize;
use std::io::Cursor;
use std::sync::Arc;

const MAX_IMAGE_SIDE: u32 = 16_384;

/// One of an asset's images, with the way to sample it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Texture {
    pub image: u32,
    /// How it wraps in U and in V.
    pub wrap: [Wrap; 2],
    /// Whether a lookup takes the nearest texel, with no interpolation.
    pub nearest: bool,
    /// The map from the mesh's UVs to the image's.
    pub transform: Affine2,
    /// The factor on a normal map's slopes.
    pub strength: f32,
}

impl Default for Texture {
    fn default() -> Self {
        Self {
            image: 0,
            wrap: [Wrap::Repeat; 2],
            nearest: false,
            transform: Affine2::IDENTITY,
            strength: 1.0,
        }
    }
}

/// What a texture shows beyond the edge of its image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

/// An image file, still encoded as it was found. Assets may share its bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Image {
    pub name: String,
    pub bytes: Arc<[u8]>,
}

impl Image {
    pub fn decode(&self) -> Result<image::RgbaImage, String> {
        decode_within_limits(&self.bytes).map_err(|cause| {
            format!(
                "image `{}` is not a whole PNG, JPEG, WebP, TGA or BMP of at most {MAX_IMAGE_SIDE} pixels a side: {cause}",
                self.name
            )
        })
    }

    /// The inverse of the sRGB transfer function (IEC 61966-2-1).
    pub fn srgb_to_linear(value: f32) -> f32 {
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    }

    /// The sRGB transfer function, rounded to a byte.
    pub fn linear_to_srgb(value: f32) -> u8 {
        let encoded =
            if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
        (encoded * 255.0).round() as u8
    }
}

fn decode_within_limits(bytes: &[u8]) -> image::ImageResult<image::RgbaImage> {
    // Only TGA has no signature, so it is the format of any file that shows none.
    let reader = image::ImageReader::with_format(Cursor::new(bytes), image::ImageFormat::Tga);
    let mut reader = reader.with_guessed_format()?;
    let mut limits = image::Limits::no_limits();
    limits.max_image_width = Some(MAX_IMAGE_SIDE);
    limits.max_image_height = Some(MAX_IMAGE_SIDE);
    reader.limits(limits);
    Ok(reader.decode()?.into_rgba8())
}
