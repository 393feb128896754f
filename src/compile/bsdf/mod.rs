//! Compiles the constants of a material's BSDF and of its interior.

mod hair;

pub use hair::compile_hair;

use crate::asset::{self, Input, Map};
use crate::layout::{BsdfParameters, FIRST_OPEN_PBR_INPUT, PatternSet};
use bytemuck::Zeroable;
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

/// What a solid scatters for each unit of length, in the film's colour space.
fn scattering(material: &asset::Material, to_film: Mat3) -> Vec3 {
    (to_film * material.constant(Input::Scattering).unwrap_or_default()).max(Vec3::ZERO)
}

/// A set with no patterns, which has the constants of OpenPBR's own inputs.
pub fn open_pbr_constants(material: &asset::Material, to_film: Mat3) -> PatternSet {
    let value = |(input, default): (Input, Vec3)| match input {
        Input::Scattering => scattering(material, to_film),
        _ => material.constant(input).unwrap_or(default),
    };
    let given = material.patterns.iter().map(|&(input, _)| input).filter(|input| input.is_open_pbr());
    PatternSet {
        open_pbr_inputs: given.fold(0, |bits, input| bits | 1 << (input as u32 - FIRST_OPEN_PBR_INPUT)),
        open_pbr_values: asset::OPEN_PBR_DEFAULTS.map(value),
        is_thin_walled: (!material.solid).into(),
        ..Zeroable::zeroed()
    }
}

/// What a solid absorbs and scatters for each unit of length. As in OpenPBR, that follows from the colour that is left
/// after a distance in it, and is raised alike in every channel until none is less than the scattering.
pub fn absorption(material: &asset::Material, to_film: Mat3) -> Vec3 {
    let extinction = attenuation(material, to_film);
    extinction + (scattering(material, to_film) - extinction).max_element().max(0.0)
}

fn attenuation(material: &asset::Material, to_film: Mat3) -> Vec3 {
    let Some(distance) = material.attenuation_distance else { return Vec3::ZERO };
    let transmittance =
        (to_film * material.attenuation_color).clamp(Vec3::splat(LEAST_TRANSMITTANCE), Vec3::ONE);
    -transmittance.map(f32::ln) / distance.max(1e-20)
}
