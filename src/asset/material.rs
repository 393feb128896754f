//! Materials. Their factors and maps are glTF's, and `open_pbr` has the inputs that OpenPBR adds.

use super::{Input, Pattern, Splats, Texture};
use glam::{Vec3, Vec4};
use serde::Serialize;
use std::borrow::Cow;
use std::sync::Arc;

/// The index of refraction that glTF and USD give a material that names none.
pub const USUAL_IOR: f32 = 1.5;

/// How a surface scatters and emits light: a factor for each parameter, and the maps and patterns that vary them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Material {
    pub name: String,
    /// The splats that its triangles are. If it has them, every other field is ignored.
    pub splats: Option<Arc<Splats>>,
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    /// The weight of a dielectric's reflection; zero leaves it purely diffuse.
    pub specular: f32,
    pub specular_color: Vec3,
    pub ior: f32,
    /// The share of the base that is glass.
    pub transmission: f32,
    /// Whether the surface bounds a solid, where glass refracts and absorbs. Otherwise it is a thin sheet.
    pub solid: bool,
    /// What white becomes over `attenuation_distance` inside the solid, in the shot's units.
    pub attenuation_color: Vec3,
    pub attenuation_distance: Option<f32>,
    /// The share of the diffuse base that passes through, as light does through a leaf.
    pub translucency: f32,
    pub translucency_color: Vec3,
    /// Whether the base colour multiplies `translucency_color`.
    pub tints_translucency: bool,
    pub sheen_color: Vec3,
    pub sheen_roughness: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_ior: f32,
    pub emission: Vec3,
    pub alpha: Alpha,
    pub textures: Vec<(Map, Texture)>,
    /// An input has at most one.
    pub patterns: Vec<(Input, Pattern)>,
}

/// The parameter that a texture multiplies. The layout's `MAP_` constants are in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
    /// Whether its RGB is encoded as sRGB. The other maps hold linear data.
    pub fn is_color(self) -> bool {
        use Map::*;
        matches!(self, BaseColor | Emission | SpecularColor | TranslucencyColor | SheenColor)
    }
}

/// How the base colour's alpha becomes coverage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Alpha {
    Opaque,
    Mask {
        cutoff: f32,
    },
    Blend,
    /// Like `Blend`, but gloss, the coat and emission keep their full strength, as on a sheet of glass.
    Transparent,
}

impl Material {
    /// An opaque material that is no metal, and has no other layers.
    pub fn dielectric(name: &str, color: Vec3, roughness: f32) -> Self {
        Self {
            name: name.into(),
            splats: None,
            base_color: color.extend(1.0),
            metallic: 0.0,
            roughness,
            specular: 1.0,
            specular_color: Vec3::ONE,
            ior: USUAL_IOR,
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
            clearcoat_ior: USUAL_IOR,
            emission: Vec3::ZERO,
            alpha: Alpha::Opaque,
            textures: vec![],
            patterns: vec![],
        }
    }

    /// The material of a mesh that names none. It is grey, or else white so that vertex colours show as they are.
    pub fn plain(has_vertex_colors: bool) -> Self {
        let albedo = if has_vertex_colors { 1.0 } else { 0.6 };
        Self::dielectric("default", Vec3::splat(albedo), 0.6)
    }

    /// Whether every factor is a number, and none is negative.
    pub fn is_valid(&self) -> bool {
        let colors = [
            self.base_color.truncate(),
            self.specular_color,
            self.attenuation_color,
            self.translucency_color,
            self.sheen_color,
            self.emission,
        ];
        let scalars = [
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
            self.clearcoat_ior,
        ];
        let mut factors = colors.iter().flat_map(Vec3::to_array).chain(scalars);
        let is_finite = |texture: &Texture| texture.transform.is_finite() && texture.strength.is_finite();
        factors.all(|factor| factor >= 0.0 && factor.is_finite())
            && self.textures.iter().all(|(_, texture)| is_finite(texture))
            && self.patterns.iter().all(|(_, pattern)| pattern.check().is_ok())
            && self.can_be_shaded()
    }

    /// Whether kernels can evaluate the patterns that `as_shaded` makes.
    fn can_be_shaded(&self) -> bool {
        match self.as_shaded() {
            Cow::Borrowed(_) => true,
            Cow::Owned(shaded) => shaded.patterns.iter().all(|(_, pattern)| pattern.check().is_ok()),
        }
    }

    /// The indices of the images that its maps and its patterns read.
    pub fn images(&self) -> impl Iterator<Item = u32> {
        let lookups = self.patterns.iter().flat_map(|(_, pattern)| pattern.lookups());
        self.textures
            .iter()
            .map(|(_, texture)| texture.image)
            .chain(lookups.flat_map(|lookup| lookup.images()))
    }
}
