//! Materials and their images, with the meanings that glTF gives them.

use glam::{Vec3, Vec4};
use serde::{Deserialize, Serialize};
use std::io::Cursor;

const MAX_IMAGE_SIDE: u32 = 16_384;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Material {
    pub name: String,
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    /// The weight of a dielectric's reflection; zero leaves it purely diffuse.
    pub specular: f32,
    pub emission: Vec3,
    pub alpha: Alpha,
    pub base_color_texture: Option<Texture>,
    pub metallic_roughness_texture: Option<Texture>,
    pub emission_texture: Option<Texture>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Texture {
    pub image: u32,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

/// A PNG or JPEG file, as it was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Material {
    pub fn dielectric(name: &str, color: Vec3, roughness: f32) -> Self {
        Self {
            name: name.into(),
            base_color: color.extend(1.0),
            metallic: 0.0,
            roughness,
            specular: 1.0,
            emission: Vec3::ZERO,
            alpha: Alpha::Opaque,
            base_color_texture: None,
            metallic_roughness_texture: None,
            emission_texture: None,
        }
    }

    /// For meshes that name no material. Vertex colours, if there are any, show as they are.
    pub fn plain(painted: bool) -> Self {
        Self::dielectric("default", Vec3::splat(if painted { 1.0 } else { 0.6 }), 0.6)
    }

    pub fn textures(&self) -> [Option<Texture>; 3] {
        [self.base_color_texture, self.metallic_roughness_texture, self.emission_texture]
    }
}

impl Image {
    pub fn decode(&self) -> Result<image::RgbaImage, String> {
        let attempt = || -> image::ImageResult<image::RgbaImage> {
            let mut reader = image::ImageReader::new(Cursor::new(&self.bytes)).with_guessed_format()?;
            let mut limits = image::Limits::no_limits();
            limits.max_image_width = Some(MAX_IMAGE_SIDE);
            limits.max_image_height = Some(MAX_IMAGE_SIDE);
            reader.limits(limits);
            Ok(reader.decode()?.into_rgba8())
        };
        attempt().map_err(|cause| {
            format!(
                "image `{}` is not a whole PNG or JPEG of at most {MAX_IMAGE_SIDE} pixels a side: {cause}",
                self.name
            )
        })
    }

    /// The inverse of the sRGB transfer function (IEC 61966-2-1).
    pub fn srgb_to_linear(value: f32) -> f32 {
        if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
    }

    pub fn linear_to_srgb(value: f32) -> u8 {
        let encoded =
            if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
        (encoded * 255.0).round() as u8
    }
}
