//! Light that scatters within solids. tests/oracles/mitsuba_scenes.py also holds it against Mitsuba.

use super::fixtures::{
    ALL_MODES, assert_near, ball, channel, difference, matte, mean, picture, render, shot, square,
};
use crate::asset::{Input, Material};
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::scene::Mode;
use glam::{Vec3, Vec4};

/// A material that is all subsurface, with no gloss.
pub fn wax(color: Vec3, radius: Vec3) -> Material {
    Material { solid: true, ..matte(0.0) }
        .with(Input::Subsurface, 1.0)
        .with(Input::SubsurfaceColor, color.extend(1.0))
        .with(Input::SubsurfaceRadius, radius.extend(1.0))
}

fn a_white_solid_that_scatters_vanishes_in_a_furnace(device: &Device) {
    let text = "
        render = { size = [12, 12], spp = 64, bounces = 200 }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], fov = 20 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'ball', scale = [1, 1, -1], wind = { strength = 0.2 } }]";
    let glass = Material { transmission: 1.0, solid: true, ..Material::dielectric("glass", Vec3::ONE, 0.2) };
    let materials = [
        ("deep", wax(Vec3::ONE, Vec3::new(1.0, 0.5, 0.3))),
        // Many of these walks reach the limit on their steps.
        ("dense", Material { specular: 1.0, roughness: 0.3, ..wax(Vec3::ONE, Vec3::splat(0.005)) }),
        ("forward", wax(Vec3::ONE, Vec3::splat(0.1)).with(Input::SubsurfaceAnisotropy, 0.8)),
        ("too shallow to walk in", wax(Vec3::ONE, Vec3::ZERO)),
        ("cloudy glass", glass.with(Input::Scattering, 2.0).with(Input::ScatteringAnisotropy, -0.3)),
    ];
    let mut shot = shot(text, &[("ball", ball(2_000, matte(1.0)))]);
    for ((name, material), mode) in materials.into_iter().zip(ALL_MODES.into_iter().cycle()) {
        shot.models[0].asset.materials = vec![material];
        let found = mean(&render(device, &shot, mode));
        assert!(found.abs_diff_eq(Vec4::ONE, 0.025), "{name}: {found}");
    }
}

fn a_deep_subsurface_has_its_colour_and_counts_as_one_diffuse_bounce(device: &Device) {
    let text = "
        render = { size = [8, 8], spp = 512, bounces = 1, aov = ['splits'] }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.5 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'wall' }]";
    let color = Vec3::new(0.8, 0.5, 0.15);
    for anisotropy in [0.0, 0.5] {
        let material =
            wax(color, Vec3::new(0.004, 0.003, 0.002)).with(Input::SubsurfaceAnisotropy, anisotropy);
        let image = picture(device, text, &[("wall", square(material))]);
        // Van de Hulst's fit is good to about this.
        assert!(mean(&image).truncate().abs_diff_eq(color, 0.02), "{anisotropy}: {}", mean(&image));
        image
            .pixels
            .iter()
            .zip(channel(&image, "diffuse_direct.R"))
            .for_each(|(pixel, &split)| assert_near(split, pixel.x, 1e-4));
    }
}

fn a_caged_subsurface_shows_no_seams(device: &Device) {
    // The sun is behind the ball, so most of what is seen has come through it.
    let text = "
        render = { size = [20, 20], spp = 256, bounces = 2 }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 2.2 }
        light = [{ type = 'sun', direction = [1, 0, 1], angle = 0, intensity = 3 }]
        place = [{ asset = 'ball', wind = { strength = 0.05 } }]";
    let shot = shot(text, &[("ball", ball(2_000, wax(Vec3::splat(0.8), Vec3::splat(0.2))))]);
    let exact = render(device, &shot, Mode::Exact);
    let other_frame = super::fixtures::render_frame(device, &shot, Mode::Exact, 2);
    let noise = difference(&exact, &other_frame);
    assert!(exact.pixels[10 * 20 + 12].x > 0.01, "no light comes through");
    // The wide overlap repeats the surface over a good part of every tet.
    for (mode, epsilon) in [(Mode::Fast, None), (Mode::Fast, Some(0.03)), (Mode::Strict, None)] {
        let caged = render(device, &shot, TraceOptions { mode, epsilon });
        assert_near(mean(&caged).x, mean(&exact).x, 0.015 * mean(&exact).x);
        assert!(difference(&caged, &exact) < 1.2 * noise, "{mode:?} with {epsilon:?}");
    }
}

on_each_device!(
    a_white_solid_that_scatters_vanishes_in_a_furnace,
    a_deep_subsurface_has_its_colour_and_counts_as_one_diffuse_bounce,
    a_caged_subsurface_shows_no_seams,
);
