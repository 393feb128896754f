//! OpenPBR Surface, whose inputs are the material's own.

use super::surface::Surface;
use crate::asset::Input;
use glam::Vec4;

pub const INPUTS: &str = "base_weight base_color base_diffuse_roughness base_metalness specular_weight \
    specular_color specular_roughness specular_ior specular_roughness_anisotropy transmission_weight \
    transmission_color transmission_depth transmission_scatter transmission_scatter_anisotropy \
    transmission_dispersion_scale transmission_dispersion_abbe_number subsurface_weight subsurface_color \
    subsurface_radius subsurface_radius_scale subsurface_scatter_anisotropy fuzz_weight fuzz_color fuzz_roughness \
    coat_weight coat_color coat_roughness coat_roughness_anisotropy coat_ior coat_darkening thin_film_weight \
    thin_film_thickness thin_film_ior emission_luminance emission_color geometry_opacity geometry_thin_walled \
    geometry_normal geometry_coat_normal geometry_tangent geometry_coat_tangent";

/// The inputs that need no change, with their defaults.
const DIRECT: [(Input, &str, f32); 22] = [
    (Input::DiffuseRoughness, "base_diffuse_roughness", 0.0),
    (Input::Metallic, "base_metalness", 0.0),
    (Input::SpecularColor, "specular_color", 1.0),
    (Input::Roughness, "specular_roughness", 0.3),
    (Input::Anisotropy, "specular_roughness_anisotropy", 0.0),
    (Input::Transmission, "transmission_weight", 0.0),
    (Input::Subsurface, "subsurface_weight", 0.0),
    (Input::SubsurfaceColor, "subsurface_color", 0.8),
    (Input::SubsurfaceAnisotropy, "subsurface_scatter_anisotropy", 0.0),
    (Input::Fuzz, "fuzz_weight", 0.0),
    (Input::FuzzColor, "fuzz_color", 1.0),
    (Input::FuzzRoughness, "fuzz_roughness", 0.5),
    (Input::Clearcoat, "coat_weight", 0.0),
    (Input::CoatColor, "coat_color", 1.0),
    (Input::ClearcoatRoughness, "coat_roughness", 0.0),
    (Input::CoatAnisotropy, "coat_roughness_anisotropy", 0.0),
    (Input::ClearcoatIor, "coat_ior", 1.6),
    (Input::CoatDarkening, "coat_darkening", 1.0),
    (Input::ThinFilm, "thin_film_weight", 0.0),
    (Input::ThinFilmThickness, "thin_film_thickness", 0.5),
    (Input::ThinFilmIor, "thin_film_ior", 1.4),
    (Input::Alpha, "geometry_opacity", 1.0),
];

pub(super) fn read(surface: &mut Surface) -> Result<(), String> {
    surface.look.material.solid = surface.node.fixed("geometry_thin_walled", 0.0)? == 0.0;
    surface.copy(&DIRECT)?;

    let [base, color, specular, ior] = surface.node.inputs([
        ("base_weight", 1.0),
        ("base_color", 0.8),
        ("specular_weight", 1.0),
        ("specular_ior", 1.5),
    ])?;
    surface.set(Input::BaseColor, color * base);
    surface.note_overdriven("specular_weight", &specular);
    surface.set(Input::Specular, specular);
    surface.set_ior(ior);

    surface.read_glass()?;
    let [dispersion, abbe_number] = surface
        .node
        .inputs([("transmission_dispersion_scale", 0.0), ("transmission_dispersion_abbe_number", 20.0)])?;
    surface.set(Input::Dispersion, dispersion / abbe_number);

    let radius = surface.node.input("subsurface_radius", 1.0)?;
    let scale = surface.node.input("subsurface_radius_scale", Vec4::new(1.0, 0.5, 0.25, 1.0))?;
    surface.set(Input::SubsurfaceRadius, surface.length(scale * radius));

    let [luminance, color] = surface.node.inputs([("emission_luminance", 0.0), ("emission_color", 1.0)])?;
    surface.set_emission(color * luminance);

    surface.copy_normal(Input::Normal, "geometry_normal")?;
    surface.copy_normal(Input::ClearcoatNormal, "geometry_coat_normal")?;
    for (input, name) in [(Input::Tangent, "geometry_tangent"), (Input::CoatTangent, "geometry_coat_tangent")]
    {
        let tangent = surface.tangent(name)?;
        surface.set(input, tangent);
    }
    Ok(())
}
