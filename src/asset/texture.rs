//! Textures, and the image files that they sample.

use super::jpeg;
use crate::error::ensure;
use glam::{Affine2, Vec2};
use image::{ColorType, ImageDecoder, ImageFormat};
use serde::Serialize;
use std::io::Cursor;
use std::sync::Arc;

const MAX_IMAGE_SIDE: u32 = 16_384;
/// The gamma that a PNG states for sRGB, and how far from that, or from one, a file's may be.
const SRGB_GAMMA: f32 = 0.45455;
const GAMMA_TOLERANCE: f32 = 0.1;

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

/// Converts a transform of UVs whose origin is the image's bottom left to one of ours, whose origin is its top left.
pub fn from_bottom_left_uvs(uv_transform: Affine2) -> Affine2 {
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    flip * uv_transform * flip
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
        ensure!(!jpeg::is_cut_off(&self.bytes), "image `{}` is not a whole JPEG: it is cut off", self.name);
        self.check_room()?;
        decode_within_limits(&self.bytes).map_err(|cause| {
            format!(
                "image `{}` is not a whole PNG, JPEG, WebP, TGA or BMP of at most {MAX_IMAGE_SIDE} pixels a side: {cause}",
                self.name
            )
        })
    }

    /// The texels that its header gives it, or zero if that cannot be read.
    fn stated_texels(&self) -> usize {
        let (width, height) =
            reader_of(&self.bytes).and_then(image::ImageReader::into_dimensions).unwrap_or_default();
        if width.max(height) > MAX_IMAGE_SIDE { 0 } else { width as usize * height as usize }
    }

    /// Whether the file plainly cannot hold so many texels.
    fn is_too_short_for(&self, texels: usize) -> bool {
        /// A JPEG spends at least a bit on each block of 8×8. The runs of TGA and BMP pack less than that.
        const MOST_TEXELS_PER_BYTE: usize = 512;
        match image::guess_format(&self.bytes) {
            Ok(ImageFormat::Png) => !self.bytes.windows(4).rev().any(|name| name == b"IEND"),
            Ok(ImageFormat::WebP) => false,
            _ => texels / MOST_TEXELS_PER_BYTE > self.bytes.len(),
        }
    }

    /// The texels that decoding it will give. It is zero for a file that is bound to fail.
    pub fn texels(&self) -> usize {
        Some(self.stated_texels()).filter(|&texels| !self.is_too_short_for(texels)).unwrap_or_default()
    }

    /// Fails if there is no room for the texels that its header gives it. A file that is too short has the blame.
    fn check_room(&self) -> Result<(), String> {
        let texels = self.stated_texels();
        crate::memory::check(texels, "texels", size_of::<image::Rgba<u8>>()).map_err(|cause| {
            let is_cut_off = self.is_too_short_for(texels);
            let cause = if is_cut_off {
                format!("it is cut off, or too short for its {texels} texels")
            } else {
                cause
            };
            format!("image `{}`: {cause}", self.name)
        })
    }

    /// Whether it is encoded as sRGB, by UsdUVTexture's rule for `auto`: as its metadata says, or else if it has three
    /// or four channels of 8 bits.
    pub fn seems_srgb(&self) -> bool {
        if let Ok(reader) = png::Decoder::new(Cursor::new(&self.bytes[..])).read_info()
            && let Some(gamma) = reader.info().gamma()
        {
            let is_near = |other: f32| (gamma.into_value() - other).abs() < GAMMA_TOLERANCE;
            if is_near(SRGB_GAMMA) || is_near(1.0) {
                return is_near(SRGB_GAMMA);
            }
        }
        let decoder = reader_of(&self.bytes).and_then(image::ImageReader::into_decoder);
        decoder.is_ok_and(|decoder| matches!(decoder.color_type(), ColorType::Rgb8 | ColorType::Rgba8))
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

fn reader_of(bytes: &[u8]) -> image::ImageResult<image::ImageReader<Cursor<&[u8]>>> {
    // Only TGA has no signature, so it is the format of any file that shows none.
    let reader = image::ImageReader::with_format(Cursor::new(bytes), image::ImageFormat::Tga);
    Ok(reader.with_guessed_format()?)
}

fn decode_within_limits(bytes: &[u8]) -> image::ImageResult<image::RgbaImage> {
    let mut reader = reader_of(bytes)?;
    let mut limits = image::Limits::no_limits();
    limits.max_image_width = Some(MAX_IMAGE_SIDE);
    limits.max_image_height = Some(MAX_IMAGE_SIDE);
    reader.limits(limits);
    Ok(reader.decode()?.into_rgba8())
}
