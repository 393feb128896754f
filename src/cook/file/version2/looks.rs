//! The stored types of the chunks `LOOKS` and `SPLATS`.

use super::packed::Packed;
use crate::asset;
use crate::cook::file::convert_all;
use glam::{Affine2, Mat3, Vec3, Vec4};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The whole chunk `LOOKS`: the materials, and the image files that their textures sample.
#[derive(Serialize, Deserialize)]
pub struct Looks<'a> {
    #[serde(borrow)]
    materials: Vec<Material<'a>>,
    images: Vec<Image<'a>>,
}

/// A material's inputs and its textures.
#[derive(Serialize, Deserialize)]
struct Material<'a> {
    name: &'a str,
    base_color: [f32; 4],
    metallic: f32,
    roughness: f32,
    specular: f32,
    specular_color: [f32; 3],
    ior: f32,
    transmission: f32,
    solid: bool,
    attenuation_color: [f32; 3],
    attenuation_distance: Option<f32>,
    translucency: f32,
    translucency_color: [f32; 3],
    tints_translucency: bool,
    sheen_color: [f32; 3],
    sheen_roughness: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    emission: [f32; 3],
    alpha: Alpha,
    textures: Vec<Texture>,
}

/// How a material's alpha is used.
#[derive(Serialize, Deserialize)]
enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
    Transparent,
}

/// An image, and how it is looked up.
#[derive(Serialize, Deserialize)]
pub struct Texture {
    map: Map,
    image: u32,
    wrap: [Wrap; 2],
    nearest: bool,
    transform: [f32; 6],
    strength: f32,
}

/// The input of a material that a texture drives.
#[derive(Serialize, Deserialize)]
enum Map {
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

/// What a texture shows beyond its edges.
#[derive(Serialize, Deserialize)]
enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

/// An image's name, and the bytes of its file.
#[derive(Serialize, Deserialize)]
struct Image<'a> {
    name: &'a str,
    bytes: Packed<'a, u8, 1>,
}

/// The chunk `SPLATS` is an `Option` of this. Splats belong to the asset's only material.
#[derive(Serialize, Deserialize)]
pub struct Splats<'a> {
    #[serde(borrow)]
    windows: Packed<'a, f32, 2>,
    harmonics: Packed<'a, f32, 3>,
    frame: [f32; 9],
}

impl<'a> Looks<'a> {
    pub fn store(asset: &'a asset::Asset) -> Self {
        let image =
            |image: &'a asset::Image| Image { name: &image.name, bytes: Packed::store(image.plain_bytes()) };
        Self {
            materials: asset.materials.iter().map(Material::store).collect(),
            images: asset.images.iter().map(image).collect(),
        }
    }

    pub fn load_into(self, asset: &mut asset::Asset) {
        let image = |image: Image| asset::Image::plain(image.name, image.bytes.load::<u8, Arc<[u8]>>());
        asset.materials = convert_all(self.materials, Material::load);
        asset.images = convert_all(self.images, image);
    }
}

impl<'a> Material<'a> {
    fn store(material: &'a asset::Material) -> Self {
        Self {
            name: &material.name,
            base_color: material.base_color.to_array(),
            metallic: material.metallic,
            roughness: material.roughness,
            specular: material.specular,
            specular_color: material.specular_color.to_array(),
            ior: material.ior,
            transmission: material.transmission,
            solid: material.solid,
            attenuation_color: material.attenuation_color.to_array(),
            attenuation_distance: material.attenuation_distance,
            translucency: material.translucency,
            translucency_color: material.translucency_color.to_array(),
            tints_translucency: material.tints_translucency,
            sheen_color: material.sheen_color.to_array(),
            sheen_roughness: material.sheen_roughness,
            clearcoat: material.clearcoat,
            clearcoat_roughness: material.clearcoat_roughness,
            emission: material.emission.to_array(),
            alpha: match material.alpha {
                asset::Alpha::Opaque => Alpha::Opaque,
                asset::Alpha::Mask { cutoff } => Alpha::Mask { cutoff },
                asset::Alpha::Blend => Alpha::Blend,
                asset::Alpha::Transparent => Alpha::Transparent,
            },
            textures: material.textures.iter().map(|(map, texture)| Texture::store(*map, texture)).collect(),
        }
    }

    fn load(self) -> asset::Material {
        asset::Material {
            name: self.name.into(),
            splats: None,
            base_color: Vec4::from_array(self.base_color),
            metallic: self.metallic,
            roughness: self.roughness,
            specular: self.specular,
            specular_color: Vec3::from_array(self.specular_color),
            ior: self.ior,
            transmission: self.transmission,
            solid: self.solid,
            attenuation_color: Vec3::from_array(self.attenuation_color),
            attenuation_distance: self.attenuation_distance,
            translucency: self.translucency,
            translucency_color: Vec3::from_array(self.translucency_color),
            tints_translucency: self.tints_translucency,
            sheen_color: Vec3::from_array(self.sheen_color),
            sheen_roughness: self.sheen_roughness,
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            clearcoat_ior: asset::USUAL_IOR,
            emission: Vec3::from_array(self.emission),
            alpha: match self.alpha {
                Alpha::Opaque => asset::Alpha::Opaque,
                Alpha::Mask { cutoff } => asset::Alpha::Mask { cutoff },
                Alpha::Blend => asset::Alpha::Blend,
                Alpha::Transparent => asset::Alpha::Transparent,
            },
            textures: convert_all(self.textures, Texture::load),
            patterns: Vec::new(),
        }
    }
}

impl Texture {
    pub fn store(map: asset::Map, texture: &asset::Texture) -> Self {
        Self {
            map: Map::store(map),
            image: texture.image,
            wrap: texture.wrap.map(|wrap| match wrap {
                asset::Wrap::Repeat => Wrap::Repeat,
                asset::Wrap::Clamp => Wrap::Clamp,
                asset::Wrap::Mirror => Wrap::Mirror,
            }),
            nearest: texture.nearest,
            transform: texture.transform.to_cols_array(),
            strength: texture.strength,
        }
    }

    pub fn load(self) -> (asset::Map, asset::Texture) {
        let texture = asset::Texture {
            image: self.image,
            wrap: self.wrap.map(|wrap| match wrap {
                Wrap::Repeat => asset::Wrap::Repeat,
                Wrap::Clamp => asset::Wrap::Clamp,
                Wrap::Mirror => asset::Wrap::Mirror,
            }),
            nearest: self.nearest,
            transform: Affine2::from_cols_array(&self.transform),
            strength: self.strength,
        };
        (self.map.load(), texture)
    }
}

impl Map {
    fn store(map: asset::Map) -> Self {
        match map {
            asset::Map::BaseColor => Self::BaseColor,
            asset::Map::MetallicRoughness => Self::MetallicRoughness,
            asset::Map::Emission => Self::Emission,
            asset::Map::Normal => Self::Normal,
            asset::Map::Specular => Self::Specular,
            asset::Map::SpecularColor => Self::SpecularColor,
            asset::Map::Transmission => Self::Transmission,
            asset::Map::Translucency => Self::Translucency,
            asset::Map::TranslucencyColor => Self::TranslucencyColor,
            asset::Map::SheenColor => Self::SheenColor,
            asset::Map::SheenRoughness => Self::SheenRoughness,
            asset::Map::Clearcoat => Self::Clearcoat,
            asset::Map::ClearcoatRoughness => Self::ClearcoatRoughness,
            asset::Map::ClearcoatNormal => Self::ClearcoatNormal,
        }
    }

    fn load(self) -> asset::Map {
        match self {
            Self::BaseColor => asset::Map::BaseColor,
            Self::MetallicRoughness => asset::Map::MetallicRoughness,
            Self::Emission => asset::Map::Emission,
            Self::Normal => asset::Map::Normal,
            Self::Specular => asset::Map::Specular,
            Self::SpecularColor => asset::Map::SpecularColor,
            Self::Transmission => asset::Map::Transmission,
            Self::Translucency => asset::Map::Translucency,
            Self::TranslucencyColor => asset::Map::TranslucencyColor,
            Self::SheenColor => asset::Map::SheenColor,
            Self::SheenRoughness => asset::Map::SheenRoughness,
            Self::Clearcoat => asset::Map::Clearcoat,
            Self::ClearcoatRoughness => asset::Map::ClearcoatRoughness,
            Self::ClearcoatNormal => asset::Map::ClearcoatNormal,
        }
    }
}

impl<'a> Splats<'a> {
    pub fn store(splats: &'a asset::Splats) -> Self {
        Self {
            windows: Packed::store(&splats.windows),
            harmonics: Packed::store(&splats.harmonics),
            frame: splats.frame.to_cols_array(),
        }
    }

    pub fn load(self) -> asset::Splats {
        asset::Splats {
            windows: self.windows.load(),
            harmonics: self.harmonics.load(),
            frame: Mat3::from_cols_array(&self.frame),
        }
    }
}
