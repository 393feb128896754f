//! Autodesk's Standard Surface, in OpenPBR's inputs.

use super::color::LUMINANCE_WEIGHTS;
use super::math::rotate_2d;
use super::surface::Surface;
use crate::asset::{Input, Pattern};

pub const INPUTS: &str = "base base_color diffuse_roughness metalness specular specular_color specular_roughness \
    specular_IOR specular_anisotropy specular_rotation transmission transmission_color transmission_depth \
    transmission_scatter transmission_scatter_anisotropy transmission_dispersion transmission_extra_roughness \
    subsurface subsurface_color subsurface_radius subsurface_scale subsurface_anisotropy sheen sheen_color \
    sheen_roughness coat coat_color coat_roughness coat_anisotropy coat_rotation coat_IOR coat_normal \
    coat_affect_color coat_affect_roughness thin_film_thickness thin_film_IOR emission emission_color opacity \
    thin_walled normal tangent";

/// The inputs that need no change, with their defaults.
const DIRECT: [(Input, &str, f32); 10] = [
    (Input::DiffuseRoughness, "diffuse_roughness", 0.0),
    (Input::Metallic, "metalness", 0.0),
    (Input::Transmission, "transmission", 0.0),
    (Input::Subsurface, "subsurface", 0.0),
    (Input::Fuzz, "sheen", 0.0),
    (Input::FuzzColor, "sheen_color", 1.0),
    (Input::Clearcoat, "coat", 0.0),
    (Input::CoatColor, "coat_color", 1.0),
    (Input::ClearcoatIor, "coat_IOR", 1.5),
    (Input::ThinFilmIor, "thin_film_IOR", 1.5),
];

/// The power that takes a sheen's roughness to that of a fuzz like it, in MaterialX's own translation.
const FUZZ_ROUGHNESS_POWER: f32 = 0.4;
const GREATEST_ANISOTROPY: f32 = 0.98;
const NANOMETRES_PER_MICROMETRE: f32 = 1000.0;

pub(super) fn read(surface: &mut Surface) -> Result<(), String> {
    surface.look.material.solid = surface.node.fixed("thin_walled", 0.0)? == 0.0;
    surface.copy(&DIRECT)?;
    read_base(surface)?;
    read_reflection(surface)?;

    surface.read_glass()?;
    let abbe_number = surface.node.input("transmission_dispersion", 0.0)?;
    surface.set(Input::Dispersion, abbe_number.if_greater(0.0, 1.0 / &abbe_number, 0.0));
    if surface.node.input("transmission_extra_roughness", 0.0)? != 0.0.into() {
        surface.node.network.ignored.leave_out("`transmission_extra_roughness`");
    }

    let [sheen_roughness, thickness] =
        surface.node.inputs([("sheen_roughness", 0.3), ("thin_film_thickness", 0.0)])?;
    surface.set(Input::FuzzRoughness, sheen_roughness.power(FUZZ_ROUGHNESS_POWER));
    surface.set(Input::ThinFilm, thickness.if_greater(0.0, 1.0, 0.0));
    surface.set(Input::ThinFilmThickness, thickness / NANOMETRES_PER_MICROMETRE);

    let [emission, color, opacity] =
        surface.node.inputs([("emission", 0.0), ("emission_color", 1.0), ("opacity", 1.0)])?;
    surface.set_emission(color * emission);
    // A grey keeps its own value, to the bit.
    let grey = opacity.constant().filter(|opacity| opacity.x == opacity.y && opacity.y == opacity.z);
    surface.set(Input::Alpha, grey.map_or_else(|| opacity.dot(LUMINANCE_WEIGHTS), Pattern::from));

    surface.copy_normal(Input::Normal, "normal")?;
    surface.copy_normal(Input::ClearcoatNormal, "coat_normal")
}

/// The diffuse base and the subsurface. A coat deepens their colours only by `coat_affect_color`.
fn read_base(surface: &mut Surface) -> Result<(), String> {
    let [base, color, metalness, coat, affect] = surface.node.inputs([
        ("base", 1.0),
        ("base_color", 0.8),
        ("metalness", 0.0),
        ("coat", 0.0),
        ("coat_affect_color", 0.0),
    ])?;
    let gamma = coat * affect + 1.0;
    surface.set(Input::BaseColor, color.power(&gamma).mix(&color, metalness) * base);
    surface.set(Input::CoatDarkening, 0.0.into());

    let [color, radius, scale, anisotropy] = surface.node.inputs([
        ("subsurface_color", 1.0),
        ("subsurface_radius", 1.0),
        ("subsurface_scale", 1.0),
        ("subsurface_anisotropy", 0.0),
    ])?;
    surface.set(Input::SubsurfaceColor, color.power(gamma));
    surface.set(Input::SubsurfaceRadius, surface.length(radius * scale));
    // All of a sheet's subsurface light goes through it.
    surface
        .set(Input::SubsurfaceAnisotropy, if surface.look.material.solid { anisotropy } else { 1.0.into() });
    Ok(())
}

/// The specular lobe and the coat's.
fn read_reflection(surface: &mut Surface) -> Result<(), String> {
    let [weight, color, metalness, ior] = surface.node.inputs([
        ("specular", 1.0),
        ("specular_color", 1.0),
        ("metalness", 0.0),
        ("specular_IOR", 1.5),
    ])?;
    // The weight does not dim a metal, and a black edge leaves one as it is.
    surface.set(Input::Specular, weight.mix(1.0, &metalness));
    surface.set(Input::SpecularColor, color.mix(color.dot(1.0).if_equal(0.0, 1.0, &color), metalness));
    surface.set_ior(ior);

    let [roughness, coat, coat_roughness, affect] = surface.node.inputs([
        ("specular_roughness", 0.2),
        ("coat", 0.0),
        ("coat_roughness", 0.1),
        ("coat_affect_roughness", 0.0),
    ])?;
    let roughness = roughness.mix(1.0, coat * affect * &coat_roughness);
    let tangent = surface.tangent("tangent")?;
    let lobes = [
        ("specular", roughness, [Input::Roughness, Input::Anisotropy, Input::Tangent]),
        ("coat", coat_roughness, [Input::ClearcoatRoughness, Input::CoatAnisotropy, Input::CoatTangent]),
    ];
    for (name, roughness, [roughness_input, anisotropy_input, tangent_input]) in lobes {
        let anisotropy =
            surface.node.input(&format!("{name}_anisotropy"), 0.0)?.clamp(0.0, GREATEST_ANISOTROPY);
        let turns = surface.node.input(&format!("{name}_rotation"), 0.0)?;
        // Its anisotropy keeps the product of the two spreads of slopes, and OpenPBR's keeps their mean square.
        let ratio = 1.0 - &anisotropy;
        surface.set(roughness_input, roughness * ((&ratio + 1.0 / &ratio) * 0.5).power(0.25));
        surface.set(anisotropy_input, anisotropy);
        surface.set(tangent_input, rotate_2d(tangent.clone(), turns * 360.0));
    }
    Ok(())
}
