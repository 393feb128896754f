//! OpenPBR's own lobes. src/tests/samplers.rs has their tests of sampling and of energy.

use super::fixtures::{assert_near, card, compile, emissive, matte, picture, run_oracle, shot, square};
use super::samplers::{CAMERA, lobes};
use crate::asset::{Input, Material};
use crate::device::Device;
use crate::device::samplers::{Lobes, Samplers};
use crate::scene::Mode;
use glam::{Vec3, Vec4};
use serde_json::Value;

fn color(value: Vec3) -> Vec4 {
    value.extend(1.0)
}

/// A black dielectric with OpenPBR's Fresnel term, and no roughness.
fn mirror() -> Material {
    Material::dielectric("mirror", Vec3::ZERO, 0.0).with(Input::DiffuseRoughness, 0.0)
}

/// What a smooth material reflects into the mirror's direction, over what a perfect mirror does.
fn reflectance(samplers: &Samplers, material: &Material, cosine: f32) -> Vec3 {
    let towards_mirror = |material: &Material| {
        let lobes = lobes(material, cosine, false);
        samplers.bsdf(&lobes).scattering(lobes.out * Vec3::new(-1.0, -1.0, 1.0)).value
    };
    towards_mirror(material) / towards_mirror(&Material { base_color: Vec4::ONE, metallic: 1.0, ..mirror() })
}

#[test]
#[ignore = "needs Python's MaterialX, OpenGL and Mitsuba"]
fn the_lobes_agree_with_materialx_and_a_film_with_its_spectrum() {
    let samplers = Samplers::new(&mut compile(&shot(CAMERA, &[]), Mode::Fast));
    let found: Value = serde_json::from_str(&run_oracle("open_pbr_lobes.py", [""; 0])).unwrap();
    let number = |value: &Value| value.as_f64().unwrap() as f32;
    let vector = |value: &Value| Vec3::from_array([0, 1, 2].map(|axis| number(&value[axis])));
    let list = |key: &str| found[key].as_array().filter(|list| list.len() >= 4).unwrap();
    let base_color = color(vector(&found["color"]));

    for pair in list("pairs") {
        let roughness = number(&pair["roughness"]);
        let diffuse = Material { base_color, ..matte(0.0) }.with(Input::DiffuseRoughness, roughness);
        let fuzz = matte(0.0)
            .with(Input::Fuzz, 1.0)
            .with(Input::FuzzColor, base_color)
            .with(Input::FuzzRoughness, roughness);
        for (name, material) in [("diffuse", diffuse), ("fuzz", fuzz)] {
            let lobes = Lobes { out: vector(&pair["out"]), ..lobes(&material, 1.0, false) };
            let value = samplers.bsdf(&lobes).scattering(vector(&pair["in"])).value;
            let expected = vector(&pair[name]);
            assert!(value.abs_diff_eq(expected, 1e-3 * expected.x + 1e-5), "{name}: {value} for {pair}");
        }
    }

    let metal = Material { base_color, metallic: 1.0, specular_color: vector(&found["edge"]), ..mirror() };
    for case in list("metals") {
        let value = reflectance(&samplers, &metal, number(&case["cosine"]));
        assert!(value.abs_diff_eq(vector(&case["reflectance"]), 2e-3), "{value} for {case}");
    }

    for case in list("films") {
        let [cosine, thickness, film_ior, ior] = [0, 1, 2, 3].map(|place| number(&case["case"][place]));
        let film = Material { ior, ..mirror() }.with(Input::ThinFilm, 1.0);
        let film = film.with(Input::ThinFilmThickness, thickness).with(Input::ThinFilmIor, film_ior);
        // The eye's curves are fitted by Gaussians.
        let value = reflectance(&samplers, &film, cosine);
        assert!(value.abs_diff_eq(vector(&case["reflectance"]), 0.02), "{value} for {case}");
    }
}

#[test]
fn a_dielectric_follows_fresnel_and_its_weight_scales_that_head_on() {
    let samplers = Samplers::new(&mut compile(&shot(CAMERA, &[]), Mode::Fast));
    // At Brewster's angle only one polarisation is reflected.
    let brewster = 1.5_f32.atan();
    let expected = 0.5 * (2.0 * brewster - std::f32::consts::FRAC_PI_2).sin().powi(2);
    assert_near(reflectance(&samplers, &mirror(), brewster.cos()).x, expected, 1e-4);
    assert_near(reflectance(&samplers, &Material { specular: 0.25, ..mirror() }, 1.0).x, 0.01, 1e-4);
}

#[test]
fn a_coat_tints_its_base_and_darkens_it_by_what_it_sends_back() {
    let samplers = Samplers::new(&mut compile(&shot(CAMERA, &[]), Mode::Fast));
    let tint = Vec3::new(1.0, 0.5, 0.25);
    let coated = Material { clearcoat: 1.0, ..matte(0.5) }.with(Input::CoatColor, color(tint));
    let albedo = |material: &Material| {
        let aside = Vec3::new(0.6, 0.0, 0.8);
        samplers.bsdf(&lobes(material, 1.0, false)).scattering(aside).value * std::f32::consts::PI / aside.z
    };
    let undarkened = tint * 0.5 * 0.96;
    assert!(albedo(&coated.clone().with(Input::CoatDarkening, 0.0)).abs_diff_eq(undarkened, 2e-3));
    // The light that cannot leave comes back to the base again and again.
    let trapped = 1.0 - 0.96 / 2.25;
    assert!(albedo(&coated).abs_diff_eq(undarkened * (1.0 - trapped) / (1.0 - 0.5 * trapped), 2e-3));
}

fn a_highlight_is_drawn_out_along_the_tangent(device: &Device) {
    let text = "
        render = { size = [33, 33], spp = 4, bounces = 1 }
        camera = { position = [0, 0, 2], look_at = [0, 0, 0], fov = 50 }
        light = [{ type = 'sun', direction = [0, 0, -1], angle = 0 }]
        place = [{ asset = 'plate', wind.strength = 0 }]";
    let metal = Material { metallic: 1.0, ..Material::dielectric("brushed", Vec3::ONE, 0.4) }
        .with(Input::Anisotropy, 0.8);
    let coat =
        Material { clearcoat: 1.0, clearcoat_roughness: 0.4, ..matte(0.0) }.with(Input::CoatAnisotropy, 0.8);
    for (material, tangent_input) in [(metal, Input::Tangent), (coat, Input::CoatTangent)] {
        for (tangent, is_wide) in [(Vec4::X, false), (Vec4::Y, true)] {
            // The plate's U runs up the picture.
            let mut plate = square(material.clone().with(tangent_input, tangent));
            plate.meshes[0].uvs =
                plate.meshes[0].positions.iter().map(|point| glam::vec2(point.y, point.x)).collect();
            let image = picture(device, text, &[("plate", plate)]);
            let [beside, above] = [16 * 33 + 28, 4 * 33 + 16].map(|pixel| image.pixels[pixel].x);
            assert!(
                if is_wide { beside > 8.0 * above } else { above > 8.0 * beside },
                "{beside} and {above}"
            );
        }
    }
}

fn a_thin_walled_leaf_passes_its_share_of_the_sun(device: &Device) {
    let leaf = matte(1.0)
        .with(Input::Subsurface, 1.0)
        .with(Input::SubsurfaceColor, 0.5)
        .with(Input::SubsurfaceAnisotropy, 0.6);
    for (towards, share) in [(1, 0.8), (-1, 0.2)] {
        let text = format!(
            "render = {{ size = [8, 8], spp = 4, bounces = 1 }}
            camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1 }}
            light = [{{ type = 'sun', direction = [0, 0, {towards}], angle = 0 }}]
            place = [{{ asset = 'leaf', wind.strength = 0 }}]"
        );
        let image = picture(device, &text, &[("leaf", square(leaf.clone()))]);
        image.pixels.iter().for_each(|pixel| assert_near(pixel.x, 0.5 * share / std::f32::consts::PI, 1e-3));
    }
}

fn glass_bends_blue_more_than_red_by_its_abbe_number(device: &Device) {
    // The camera looks straight down through a face that slopes at 45 degrees, at a lamp that ends below it.
    let text = "
        render = { size = [64, 1], spp = 1024, bounces = 1, filter = 'box' }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 0.01 }
        place = [{ asset = 'face' }, { asset = 'lamp' }]";
    let (ior, abbe_number, depth) = (1.5, 20.0, 10.0);
    let shift = |ior: f32| depth * (std::f32::consts::FRAC_PI_4 - (0.5_f32.sqrt() / ior).asin()).tan();
    let glass =
        Material { transmission: 1.0, solid: true, ior, ..Material::dielectric("glass", Vec3::ONE, 0.0) };
    let face = card(Vec3::ZERO, Vec3::X + Vec3::Z, Vec3::Y, glass.with(Input::Dispersion, 1.0 / abbe_number));
    let lamp = card(Vec3::new(shift(ior) + 5.0, 0.0, -depth), 5.0 * Vec3::X, 9.0 * Vec3::Y, emissive());
    let image = picture(device, text, &[("face", face), ("lamp", lamp)]);

    // A ray that starts further right starts higher too, so it lands a little further again.
    let wholly_lit = image.pixels[44..].iter().sum::<Vec4>() / 20.0;
    let lit = image.pixels[20..44].iter().sum::<Vec4>() / wholly_lit * 0.01;
    let found = (lit.z - lit.x) * (1.0 + shift(ior) / depth);
    // Fraunhofer's F and C lines are 0.49 and 0.66 micrometres, and the middles of our blue and red are 0.47 and 0.63.
    let between_lines = (ior - 1.0) / abbe_number;
    let between_channels = between_lines * (0.467_f32.powi(-2) - 0.633_f32.powi(-2))
        / (0.4861_f32.powi(-2) - 0.6563_f32.powi(-2));
    let expected = shift(ior + between_channels) - shift(ior);
    assert_near(found, expected, 0.08 * expected);
}

on_each_device!(
    a_highlight_is_drawn_out_along_the_tangent,
    a_thin_walled_leaf_passes_its_share_of_the_sun,
    glass_bends_blue_more_than_red_by_its_abbe_number,
);
