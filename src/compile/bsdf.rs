//! Compiles the constants of a material's BSDF and of its interior.

use crate::asset::{self, Map};
use crate::layout::BsdfParameters;
use glam::{Affine2, Mat3, Vec3};

/// At an index of refraction of one, nothing would tell a refracted ray's microfacet.
const LEAST_IOR: f32 = 1.001;
/// The index that glTF's zero, which means infinity, becomes.
const GREATEST_IOR: f32 = 1000.0;
/// What a coat of the usual index reflects at normal incidence, to the bit as kernels with no patterns have it.
const COAT_REFLECTANCE: f32 = 0.04;
/// The least share of light that a solid lets through, so that its logarithm is finite.
const LEAST_TRANSMITTANCE: f32 = 1e-9;

/// A dielectric's Fresnel reflectance at normal incidence.
fn normal_reflectance(ior: f32) -> f32 {
    ((ior - 1.0) / (ior + 1.0)).powi(2)
}

pub fn bsdf_parameters(material: &asset::Material) -> BsdfParameters {
    let ior = if material.ior == 0.0 { GREATEST_IOR } else { material.ior.clamp(LEAST_IOR, GREATEST_IOR) };
    BsdfParameters {
        base_color: material.base_color.truncate(),
        metallic: material.metallic.min(1.0),
        roughness: material.roughness.min(1.0),
        specular: material.specular.min(1.0),
        reflectance: material.specular_color * normal_reflectance(ior),
        eta: ior,
        transmission: material.transmission.min(1.0),
        solid: (material.solid && material.transmission + material.translucency > 0.0).into(),
        translucency: material.translucency.min(1.0),
        translucency_color: material.translucency_color,
        sheen_color: material.sheen_color,
        sheen_roughness: material.sheen_roughness.min(1.0),
        coat: material.clearcoat.min(1.0),
        coat_roughness: material.clearcoat_roughness.min(1.0),
        coat_reflectance: COAT_REFLECTANCE
            * (normal_reflectance(material.clearcoat_ior) / normal_reflectance(asset::USUAL_IOR)),
    }
}

/// Whether the material has anything that kernels without `FEATURE_RICH` leave out.
pub fn is_rich(material: &asset::Material) -> bool {
    let layers = material.transmission + material.translucency + material.clearcoat;
    let is_plain = |(map, texture): &(Map, asset::Texture)| {
        matches!(map, Map::BaseColor | Map::MetallicRoughness) && texture.transform == Affine2::IDENTITY
    };
    layers + (material.sheen_color + material.emission).max_element() > 0.0
        || material.specular_color.max_element() > 1.0
        || !material.textures.iter().all(is_plain)
}

/// A solid's absorption coefficient, from the colour that is left after a distance in it.
pub fn absorption(material: &asset::Material, to_film: Mat3) -> Vec3 {
    let Some(distance) = material.attenuation_distance else { return Vec3::ZERO };
    let transmittance =
        (to_film * material.attenuation_color).clamp(Vec3::splat(LEAST_TRANSMITTANCE), Vec3::ONE);
    -transmittance.map(f32::ln) / distance.max(1e-20)
}
