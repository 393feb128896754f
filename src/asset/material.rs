//! Materials and their images, with the meanings that glTF gives them.

use glam::{Affine2, Vec3, Vec4};
use serde::{Deserialize, Serialize};
use std::io::Cursor;
use std::sync::Arc;

const MAX_IMAGE_SIDE: u32 = 16_384;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Material {
    pub name: String,
    /// If it has these, nothing else of it counts.
    pub splats: Option<Arc<super::Splats>>,
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    /// The weight of a dielectric's reflection; zero leaves it purely diffuse.
    pub specular: f32,
    pub specular_color: Vec3,
    pub ior: f32,
    /// The share of the base that is glass.
    pub transmission: f32,
    /// Its surface bounds a solid, where glass refracts and absorbs. Otherwise it is a thin sheet.
    pub solid: bool,
    /// What white becomes over `attenuation_distance` inside the solid, in the shot's units.
    pub attenuation_color: Vec3,
    pub attenuation_distance: Option<f32>,
    /// The share of the diffuse base that passes through, as light does through a leaf.
    pub translucency: f32,
    pub translucency_color: Vec3,
    /// The base colour multiplies that colour.
    pub tints_translucency: bool,
    pub sheen_color: Vec3,
    pub sheen_roughness: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub emission: Vec3,
    pub alpha: Alpha,
    pub textures: Vec<(Map, Texture)>,
}

/// What a texture multiplies. The layout's `MAP_` constants number them alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Map {
    BaseColor,
    MetallicRoughness,
    Emission,
    Normal,
    Specular,
    SpecularColor,
    Transmission,
    Translucency,
    TranslucencyColor,
    SheenColor,
    SheenRoughness,
    Clearcoat,
    ClearcoatRoughness,
    ClearcoatNormal,
}

impl Map {
    /// Its RGB is encoded as sRGB. The others hold linear data.
    pub fn is_color(self) -> bool {
        use Map::*;
        matches!(self, BaseColor | Emission | SpecularColor | TranslucencyColor | SheenColor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    pub image: u32,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
    /// From the mesh's coordinates to the image's.
    pub transform: Affine2,
    /// Scales a normal map's slopes.
    pub strength: f32,
}

impl Default for Texture {
    fn default() -> Self {
        Self {
            image: 0,
            wrap: Default::default(),
            nearest: false,
            transform: Affine2::IDENTITY,
            strength: 1.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

/// A file as it was found, which assets may share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub bytes: Arc<[u8]>,
}

impl Material {
    pub fn dielectric(name: &str, color: Vec3, roughness: f32) -> Self {
        Self {
            name: name.into(),
            splats: None,
            base_color: color.extend(1.0),
            metallic: 0.0,
            roughness,
            specular: 1.0,
            specular_color: Vec3::ONE,
            ior: 1.5,
            transmission: 0.0,
            solid: false,
            attenuation_color: Vec3::ONE,
            attenuation_distance: None,
            translucency: 0.0,
            translucency_color: Vec3::ONE,
            tints_translucency: false,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            emission: Vec3::ZERO,
            alpha: Alpha::Opaque,
            textures: vec![],
        }
    }

    /// For meshes that name no material. Vertex colours, if there are any, show as they are.
    pub fn plain(painted: bool) -> Self {
        Self::dielectric("default", Vec3::splat(if painted { 1.0 } else { 0.6 }), 0.6)
    }

    /// Whether every factor is a number, and none is negative.
    pub fn is_sound(&self) -> bool {
        let colors = [
            self.base_color.truncate(),
            self.specular_color,
            self.attenuation_color,
            self.translucency_color,
            self.sheen_color,
            self.emission,
        ];
        let factors = [
            self.base_color.w,
            self.metallic,
            self.roughness,
            self.specular,
            self.ior,
            self.transmission,
            self.attenuation_distance.unwrap_or(1.0),
            self.translucency,
            self.sheen_roughness,
            self.clearcoat,
            self.clearcoat_roughness,
        ];
        colors
            .iter()
            .flat_map(Vec3::to_array)
            .chain(factors)
            .all(|factor| factor >= 0.0 && factor.is_finite())
            && self
                .textures
                .iter()
                .all(|(_, texture)| texture.transform.is_finite() && texture.strength.is_finite())
    }
}

impl Image {
    pub fn decode(&self) -> Result<image::RgbaImage, String> {
        let attempt = || -> image::ImageResult<image::RgbaImage> {
            // Only TGA has no signature.
            let reader = image::ImageReader::with_format(Cursor::new(&self.bytes), image::ImageFormat::Tga);
            let mut reader = reader.with_guessed_format()?;
            let mut limits = image::Limits::no_limits();
            limits.max_image_width = Some(MAX_IMAGE_SIDE);
            limits.max_image_height = Some(MAX_IMAGE_SIDE);
            reader.limits(limits);
            Ok(reader.decode()?.into_rgba8())
        };
        attempt().map_err(|cause| {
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

    pub fn linear_to_srgb(value: f32) -> u8 {
        let encoded =
            if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
        (encoded * 255.0).round() as u8
    }
}
