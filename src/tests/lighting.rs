//! Renders with an analytic answer.

use super::fixtures::{CAGED_MODES, assert_near, ball, card, matte, mean, render, shot};
use crate::asset::{Asset, Material};
use crate::device::Device;
use crate::import::EnvironmentMap;
use crate::scene::Mode;
use glam::Vec3;
use std::f32::consts::PI;

const CALM: &str = "wind = { strength = 0 }";

fn floor(material: Material) -> [(&'static str, Asset); 1] {
    [("floor", card(Vec3::ZERO, Vec3::X, Vec3::Z, material))]
}

/// A caged floor, seen from above through a narrow lens.
fn over_floor(lights: &str) -> String {
    format!(
        "render = {{ size = [8, 8], spp = 256 }}
        camera = {{ position = [0, 5, 0], look_at = [0, 0, 0], fov = 0.2 }}
        place = [{{ asset = 'floor', {CALM} }}]
        {lights}"
    )
}

fn a_white_furnace_stays_white(device: &Device) {
    let text = "
        render = { size = [24, 24], spp = 64, bounces = 64 }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], fov = 20 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'ball', wind = { strength = 0.2 } }, { asset = 'ball', position = [1.7, 0, 1.2] }]";
    let cases = [(0.0, 1.0), (0.0, 0.1), (1.0, 1.0), (1.0, 0.4), (1.0, 0.0), (0.5, 0.6)];
    for (i, (metallic, roughness)) in cases.into_iter().enumerate() {
        let white = Material { metallic, ..Material::dielectric("white", Vec3::ONE, roughness) };
        let image = render(device, &shot(text, &[("ball", ball(20_000, white))]), CAGED_MODES[i % 2]);
        assert_near(mean(&image).x, 1.0, 0.01);
    }
}

fn a_glowing_room_sums_its_bounces(device: &Device) {
    let text = "
        render = { size = [16, 16], spp = 128, bounces = 100 }
        camera = { position = [0, 0, 0.2], look_at = [0, 0, 0] }
        place = [{ asset = 'room', wind = { strength = 0.1 } }]";
    let mut shot = shot(text, &[("room", ball(5_000, Material { emission: Vec3::ONE, ..matte(0.75) }))]);
    assert_near(mean(&render(device, &shot, Mode::Fast)).x, 1.0 / (1.0 - 0.75), 0.04);
    shot.settings.bounces = 1;
    assert_near(mean(&render(device, &shot, Mode::Fast)).x, 1.75, 0.01);
}

/// The second bounce and its shadow rays are faint enough here to play Russian roulette. They add a tenth of the light.
fn roulette_loses_no_light_in_a_dark_room(device: &Device) {
    let text = "
        render = { size = [16, 16], spp = 256, bounces = 2 }
        camera = { position = [0, 0, 0.2], look_at = [0, 0, 0] }
        place = [{ asset = 'room' }]";
    let shot = shot(text, &[("room", ball(5_000, Material { emission: Vec3::ONE, ..matte(0.35) }))]);
    assert_near(mean(&render(device, &shot, Mode::Fast)).x, 1.0 + 0.35 + 0.35 * 0.35, 0.003);
}

fn lamps_light_a_floor_as_the_formulas_say(device: &Device) {
    let inner = 10_f32.to_radians().cos();
    let outer = 60_f32.to_radians().cos();
    for (light, irradiance) in [
        ("type = 'sun', direction = [3, -4, 0], intensity = 2, angle = 0", 1.6),
        ("type = 'sun', direction = [0, -1, 0], intensity = 2, angle = 60", 2.0),
        ("type = 'point', position = [3, 4, 0], intensity = 50", 50.0 / 25.0 * 0.8),
        ("type = 'spot', position = [3, 4, 0], direction = [1, 0, 0], intensity = 50", 0.0),
        (
            "type = 'spot', position = [3, 4, 0], direction = [0, -1, 0], intensity = 50, inner_angle = 20, angle = 120",
            1.6 * ((0.8 - outer) / (inner - outer)).powi(2),
        ),
    ] {
        let shot = shot(&over_floor(&format!("light = [{{ {light} }}]")), &floor(matte(0.5)));
        assert_near(mean(&render(device, &shot, Mode::Fast)).x, 0.5 / PI * irradiance, 0.001);
    }
}

fn a_sky_image_lights_a_floor_by_its_cosine_weighted_sum(device: &Device) {
    // Radiance cos²θ above the horizon gives an irradiance of π/2.
    let radiance = |texel: usize| {
        let row = texel / 128;
        let theta = PI * (row as f32 + 0.5) / 64.0;
        Vec3::splat(theta.cos().max(0.0).powi(2))
    };
    let mut shot = shot(&over_floor("environment.intensity = 3"), &floor(matte(0.5)));
    shot.environment.image =
        Some(EnvironmentMap { width: 128, texels: (0..128 * 64).map(radiance).collect() });
    assert_near(mean(&render(device, &shot, Mode::Fast)).x, 3.0 * 0.5 / 2.0, 0.004);
}

fn a_grazing_sun_shows_no_acne_and_no_grid_at_any_scale(device: &Device) {
    for scale in [0.01, 1.0, 100.0] {
        let text = format!(
            "render = {{ size = [96, 96], spp = 4, bounces = 1 }}
            camera = {{ position = [0, {}, {scale}], look_at = [0, 0, 0], fov = 20 }}
            light = [{{ type = 'sun', direction = [1, -0.02, 0], angle = 0, intensity = 100 }}]
            place = [{{ asset = 'floor', scale = {scale}, rotation = 25, {CALM} }}]",
            3.0 * scale
        );
        for mode in CAGED_MODES {
            let image = render(device, &shot(&text, &floor(matte(0.5))), mode);
            image.pixels.iter().for_each(|pixel| assert_near(pixel.x, 0.5 / PI * 2.0, 0.001));
        }
    }
}

fn a_bent_glossy_surface_shows_no_facets_of_its_cage(device: &Device) {
    let text = "
        render = { size = [128, 1], spp = 16, bounces = 1 }
        camera = { position = [0, 0, 40], look_at = [0, 0, 0], fov = 0.02, up = [1, 0, 0] }
        light = [{ type = 'sun', direction = [0, -1, -1], angle = 0 }]
        place = [{ asset = 'sheet', wind = { strength = 0.5, direction = [0, 0, -1], phase = 0.2 } }]";
    let metal = Material { metallic: 1.0, ..Material::dielectric("metal", Vec3::ONE, 0.7) };
    let sheet = card(Vec3::ZERO, Vec3::X, Vec3::Y * 1.2, metal);
    let image = render(device, &shot(text, &[("sheet", sheet)]), Mode::Fast);
    // Facets would put the whole change into a dozen steps.
    let steps: Vec<f32> = image.pixels.windows(2).map(|pair| (pair[1].x - pair[0].x).abs()).collect();
    let total: f32 = steps.iter().sum();
    assert!(total > 0.2 * mean(&image).x && steps.iter().all(|&step| step < total / 40.0), "{steps:?}");
}

fn a_transparent_sky_leaves_zeros_and_still_lights(device: &Device) {
    let text = "
        render = { size = [2, 1], spp = 16, transparent = true, filter = 'box' }
        camera = { position = [1, 5, 0], look_at = [1, 0, 0], fov = 5 }
        environment.color = [1, 2, 3]
        place = [{ asset = 'floor' }]";
    let image = render(device, &shot(text, &floor(matte(0.5))), Mode::Fast);
    assert!(image.pixels[0].abs_diff_eq(glam::vec4(0.5, 1.0, 1.5, 1.0), 1e-4), "{image:?}");
    assert_eq!(image.pixels[1], glam::Vec4::ZERO);
}

on_each_device!(
    a_white_furnace_stays_white,
    roulette_loses_no_light_in_a_dark_room,
    a_glowing_room_sums_its_bounces,
    lamps_light_a_floor_as_the_formulas_say,
    a_sky_image_lights_a_floor_by_its_cosine_weighted_sum,
    a_grazing_sun_shows_no_acne_and_no_grid_at_any_scale,
    a_bent_glossy_surface_shows_no_facets_of_its_cage,
    a_transparent_sky_leaves_zeros_and_still_lights,
);
