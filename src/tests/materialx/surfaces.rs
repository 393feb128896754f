//! How the inputs of MaterialX's surface shaders reach a material.

use super::{LOOKS, document, material, material_of, value};
use crate::asset::{Input, Material};
use crate::tests::fixtures::assert_near;
use crate::tests::stage_looks::{assert_colors, card, first_frame, open_stage, pass, row_view};
use glam::Vec3;

fn numbers(inputs: &[(&str, f32)]) -> String {
    inputs.iter().map(|(name, number)| value(name, "float", &number.to_string())).collect()
}

/// The spreads of a material's slopes along its tangent and across it, by OpenPBR's specification.
fn slopes(material: &Material) -> [f32; 2] {
    let ratio = 1.0 - material.constant(Input::Anisotropy).unwrap().x;
    let along = material.roughness.powi(2) * (2.0 / (1.0 + ratio * ratio)).sqrt();
    [along, ratio * along]
}

#[test]
fn each_shaders_anisotropy_keeps_its_own_slopes_and_its_own_turn() {
    let standard =
        numbers(&[("specular_roughness", 0.4), ("specular_anisotropy", 0.75), ("specular_rotation", 0.25)]);
    let gltf = numbers(&[
        ("roughness", 0.4),
        ("anisotropy_strength", 0.5),
        ("anisotropy_rotation", std::f32::consts::FRAC_PI_2),
    ]);
    for (category, inputs, expected, tangent) in
        [("standard_surface", standard, [0.32, 0.08], -Vec3::Y), ("gltf_pbr", gltf, [0.37, 0.16], Vec3::Y)]
    {
        let material = material_of(category, &inputs);
        slopes(&material)
            .into_iter()
            .zip(expected)
            .for_each(|(found, expected)| assert_near(found, expected, 1e-5));
        assert!(material.constant(Input::Tangent).unwrap().abs_diff_eq(tangent, 1e-6), "{category}");
    }
}

#[test]
fn standard_surface_gives_its_film_in_nanometres_and_its_dispersion_as_an_abbe_number() {
    let inputs =
        numbers(&[("thin_film_thickness", 550.0), ("transmission", 1.0), ("transmission_dispersion", 40.0)]);
    let material = material_of("standard_surface", &inputs);
    let found = [Input::ThinFilm, Input::ThinFilmThickness, Input::Dispersion]
        .map(|input| material.constant(input).unwrap().x);
    assert_eq!(found, [1.0, 0.55, 0.025]);
}

#[test]
fn lengths_are_in_the_stages_unit_unless_they_name_their_own() {
    let inputs = numbers(&[
        ("subsurface_weight", 0.5),
        ("subsurface_radius", 2.0),
        ("transmission_weight", 0.5),
    ]) + "<input name='transmission_depth' type='float' value='3' unittype='distance' unit='millimeter'/>"
        + &value("transmission_scatter", "color3", "0.3, 0.6, 0.9");
    let text = document(&material("open_pbr_surface", &inputs));
    let usd =
        format!("(metersPerUnit = 0.01)\n{LOOKS}{}", card("Card", 0, "rel material:binding = </Looks/M>"));
    let (shot, _) = open_stage(&usd, "", &[("a.mtlx", text.as_bytes())]).unwrap();
    let material = &shot.models[0].asset.materials[0];
    assert!(
        material.constant(Input::SubsurfaceRadius).unwrap().abs_diff_eq(Vec3::new(0.02, 0.01, 0.005), 1e-8)
    );
    assert_near(material.attenuation_distance.unwrap(), 0.003, 1e-8);
    assert!(material.constant(Input::Scattering).unwrap().abs_diff_eq(Vec3::new(100.0, 200.0, 300.0), 1e-3));
}

#[test]
fn a_colour_outside_rec709_keeps_its_value_on_an_acescg_film() {
    let inputs = value("base_color", "color3", "0.05, 0.9, 0.1") + &numbers(&[("specular_weight", 0.0)]);
    let text =
        document(&material("open_pbr_surface", &inputs)).replace("version='1.39'", "colorspace='acescg'");
    let usd = LOOKS.to_owned() + &card("Card", 0, "rel material:binding = </Looks/M>");
    let keys = row_view(1, 1).replace("bounces = 0", "bounces = 0, color_space = 'acescg'");
    let (shot, _) = open_stage(&usd, &keys, &[("a.mtlx", text.as_bytes())]).unwrap();
    assert_colors(&pass(&first_frame(&shot), "albedo"), &[[0.05, 0.9, 0.1]], 1e-4);
}

#[test]
fn a_coat_tints_what_glows_under_it() {
    let inputs = numbers(&[("emission_luminance", 10.0), ("coat_weight", 1.0), ("coat_ior", 1.5)])
        + &value("coat_color", "color3", "1, 0.5, 0");
    assert!(material_of("open_pbr_surface", &inputs).emission.abs_diff_eq(Vec3::new(9.6, 4.8, 0.0), 1e-5));
}
