//! UsdPreviewSurface, as a look. The fallbacks are those of its specification.
//!
//! `occlusion` is left out with no warning, since a path tracer computes what it approximates.

use super::Look;
use super::network::NetworkReader;
use crate::asset::{Alpha, Input, Material, USUAL_IOR};
use crate::import::usd::prim::Prim;
use crate::import::usd::unread;
use glam::{Vec3, Vec4};

/// What a dielectric of the usual index reflects at normal incidence.
const USUAL_REFLECTANCE: f32 = 0.04;

/// The inputs in the specification.
pub const INPUTS: [&str; 15] = [
    "diffuseColor",
    "emissiveColor",
    "useSpecularWorkflow",
    "specularColor",
    "metallic",
    "roughness",
    "clearcoat",
    "clearcoatRoughness",
    "opacity",
    "opacityMode",
    "opacityThreshold",
    "ior",
    "normal",
    "displacement",
    "occlusion",
];

/// Blender adds an input `specular`, which changes nothing at this value.
const NEUTRAL_SPECULAR: f64 = 0.5;

/// Converts a UsdPreviewSurface shader to a look called `name`.
pub fn read(name: &str, shader: &Prim, network: &mut NetworkReader) -> Result<Look, String> {
    let uses_specular = network.fixed_input(shader, "useSpecularWorkflow")?.is_nonzero()?;
    let material =
        Material { alpha: alpha_mode(shader, network)?, ..Material::dielectric(name, Vec3::ONE, 1.0) };

    let normal = network.surface_input(shader, "normal", Vec4::Z)?;
    let is_flat = normal.constant().is_some_and(|normal| normal.x == 0.0 && normal.y == 0.0);
    let mut read = |name, fallback| network.surface_input(shader, name, Vec4::splat(fallback));
    let mut inputs = vec![
        (Input::BaseColor, read("diffuseColor", 0.18)?),
        (Input::Emission, read("emissiveColor", 0.0)?),
        (Input::Alpha, read("opacity", 1.0)?),
        (Input::AlphaCutoff, read("opacityThreshold", 0.0)?),
        (Input::Roughness, read("roughness", 0.5)?),
    ];
    if !is_flat {
        inputs.push((Input::Normal, normal.clone()));
    }

    // The specular workflow has no metal, and gives the reflectance at normal incidence. Our specular colour
    // multiplies the reflectance that the index of refraction implies.
    let ior = read("ior", USUAL_IOR)?;
    if uses_specular {
        let scale = Vec4::splat(USUAL_REFLECTANCE.recip());
        inputs.push((
            Input::SpecularColor,
            read("specularColor", 0.0)?.multiply_add(scale.into(), Vec4::ZERO.into()),
        ));
    } else {
        inputs.extend([(Input::Metallic, read("metallic", 0.0)?), (Input::Ior, ior.clone())]);
    }

    // The coat has the index and the normals of the base.
    let clearcoat = read("clearcoat", 0.0)?;
    inputs.push((Input::ClearcoatRoughness, read("clearcoatRoughness", 0.01)?));
    if clearcoat.constant().is_none_or(|weight| weight.x > 0.0) {
        inputs.extend([(Input::Clearcoat, clearcoat), (Input::ClearcoatIor, ior)]);
        if !is_flat {
            inputs.push((Input::ClearcoatNormal, normal));
        }
    }

    let has_specular = shader.ever_differs("inputs:specular", NEUTRAL_SPECULAR)?
        || !shader.connections("inputs:specular").is_empty();
    unread::note_inputs(
        shader,
        |name| INPUTS.contains(&name) || name == "specular" && !has_specular,
        network.ignored,
    )?;
    Ok(Look { material, inputs })
}

/// What an opacity below one means, where no threshold makes it a mask. MaterialX numbers the two modes.
fn alpha_mode(shader: &Prim, network: &mut NetworkReader) -> Result<Alpha, String> {
    let mode = network.fixed_input(shader, "opacityMode")?;
    let is_presence = match mode.token()?.as_str() {
        "" => mode.is_nonzero()?,
        token => token == "presence",
    };
    Ok(if is_presence { Alpha::Blend } else { Alpha::Transparent })
}
