//! MaterialX's forms of glTF's material, and of one that only glows.

use super::surface::Surface;
use crate::asset::Input;
use crate::import::gltf_layers::GltfLayers;
use glam::{Vec3, Vec4};

pub const GLTF_INPUTS: &str = "base_color metallic roughness normal tangent occlusion transmission specular \
    specular_color ior alpha alpha_mode alpha_cutoff iridescence iridescence_ior iridescence_thickness sheen_color \
    sheen_roughness clearcoat clearcoat_roughness clearcoat_normal emissive emissive_strength thickness \
    attenuation_distance attenuation_color anisotropy_strength anisotropy_rotation dispersion";

pub const UNLIT_INPUTS: &str = "emission emission_color transmission transmission_color opacity";

/// The inputs of `gltf_pbr` that need no change, with their defaults.
const GLTF_DIRECT: [(Input, &str, f32); 10] = [
    (Input::BaseColor, "base_color", 1.0),
    (Input::Metallic, "metallic", 1.0),
    (Input::Transmission, "transmission", 0.0),
    (Input::Specular, "specular", 1.0),
    (Input::SpecularColor, "specular_color", 1.0),
    (Input::Ior, "ior", 1.5),
    (Input::SheenColor, "sheen_color", 0.0),
    (Input::SheenRoughness, "sheen_roughness", 0.0),
    (Input::Clearcoat, "clearcoat", 0.0),
    (Input::ClearcoatRoughness, "clearcoat_roughness", 0.0),
];

/// The values of `alpha_mode`.
const OPAQUE: f32 = 0.0;
const MASK: f32 = 1.0;

pub(super) fn read_gltf(surface: &mut Surface) -> Result<(), String> {
    surface.copy(&GLTF_DIRECT)?;
    surface.copy_normal(Input::Normal, "normal")?;
    surface.copy_normal(Input::ClearcoatNormal, "clearcoat_normal")?;
    // A path tracer computes what occlusion approximates.
    surface.node.raw("occlusion")?;
    let [emissive, strength] = surface.node.inputs([("emissive", 0.0), ("emissive_strength", 1.0)])?;
    surface.set(Input::Emission, emissive * strength);

    let [alpha, cutoff] = surface.node.inputs([("alpha", 1.0), ("alpha_cutoff", 0.5)])?;
    match surface.node.fixed("alpha_mode", OPAQUE)? {
        OPAQUE => {}
        MASK => surface.look.inputs.extend([(Input::Alpha, alpha), (Input::AlphaCutoff, cutoff)]),
        _ => surface.set(Input::Alpha, alpha),
    }

    surface.look.material.solid = surface.node.input("thickness", 0.0)? != 0.0.into();
    let distance =
        surface.node.fixed("attenuation_distance", 0.0)? * surface.node.network.meters_per_unit as f32;
    let color = surface.node.input("attenuation_color", 1.0)?.constant();
    if color.is_none() {
        surface.node.network.ignored.leave_out("an `attenuation_color` that varies");
    }
    surface.look.material.attenuation_color = color.map_or(Vec3::ONE, Vec4::truncate).max(Vec3::ZERO);
    surface.look.material.attenuation_distance =
        Some(distance).filter(|distance| distance.is_normal() && *distance > 0.0);
    read_gltf_extensions(surface)
}

/// Those that only OpenPBR's layers can show.
fn read_gltf_extensions(surface: &mut Surface) -> Result<(), String> {
    let tangent = surface.tangent("tangent")?;
    let mut input = |name, default: f32| surface.node.input(name, default);
    let roughness = input("roughness", 1.0)?;
    let layers = GltfLayers {
        iridescence: input("iridescence", 0.0)?,
        iridescence_ior: input("iridescence_ior", 1.3)?,
        iridescence_nanometres: input("iridescence_thickness", 100.0)?,
        dispersion: input("dispersion", 0.0)?,
        roughness: roughness.clone(),
        anisotropy_strength: input("anisotropy_strength", 0.0)?,
        anisotropy_rotation: input("anisotropy_rotation", 0.0)?,
        tangent,
    };
    surface.set(Input::Roughness, roughness);
    for (input, pattern) in layers.inputs() {
        surface.set(input, pattern);
    }
    Ok(())
}

pub(super) fn read_unlit(surface: &mut Surface) -> Result<(), String> {
    let [emission, color, opacity, transmission] = surface.node.inputs([
        ("emission", 1.0),
        ("emission_color", 1.0),
        ("opacity", 1.0),
        ("transmission", 0.0),
    ])?;
    surface.node.raw("transmission_color")?;
    if transmission != 0.0.into() {
        surface.node.network.ignored.leave_out("the `transmission` of an unlit surface");
    }
    surface.look.material.specular = 0.0;
    surface.set(Input::BaseColor, 0.0.into());
    surface.set(Input::Emission, color * emission);
    surface.set(Input::Alpha, opacity);
    Ok(())
}
