//! Holdouts, visibility and shadow catchers.

use super::fixtures::{
    ALL_MODES, assert_near, ball, emissive, floor, matte, mean, picture, render, shot, square,
};
use crate::asset::Material;
use crate::device::Device;
use glam::{Vec3, Vec4};
use std::f32::consts::PI;

fn a_holdout_cuts_a_hole_and_still_casts_its_shadow(device: &Device) {
    let text = "
        render = { size = [3, 1], spp = 4, bounces = 1, filter = 'box' }
        camera = { position = [0, 9, 0], look_at = [0, 0, 0], orthographic = 2 }
        light = [{ type = 'sun', direction = [2, -1, 0], angle = 0, intensity = 5 }]
        place = [{ asset = 'floor', scale = 9 }, { asset = 'floor', position = [-2, 1, 0], holdout = true }]";
    let image = picture(device, text, &[("floor", floor(matte(1.0)))]);
    assert_eq!(image.pixels[..2], [Vec4::ZERO, Vec4::W]);
    assert_near(image.pixels[2].x, 5_f32.sqrt() / PI, 1e-4);
}

fn a_copy_hides_from_just_the_rays_that_it_is_told_to(device: &Device) {
    let mirror = Material { metallic: 1.0, ..Material::dielectric("mirror", Vec3::ONE, 0.0) };
    let pane = Material { translucency: 1.0, ..matte(1.0) };
    let sky = "environment.color = [1, 1, 1]";
    // A black wall stands between the light and what the camera sees, for one kind of ray at a time.
    let cases = [
        ("camera", emissive(), "", 2.0),
        (
            "shadow",
            matte(1.0),
            "light = [{ type = 'sun', direction = [0, 0, -1], angle = 0, intensity = 3.14159 }]",
            4.0,
        ),
        ("diffuse", matte(1.0), sky, 4.0),
        ("specular", mirror, sky, 4.0),
        ("transmission", pane, sky, -1.0),
    ];
    for (number, (kind, material, light, depth)) in cases.iter().enumerate() {
        for (hidden, (other, ..)) in cases.iter().enumerate() {
            let wind = if (number + hidden) % 4 == 0 { "" } else { ", wind = { strength = 0 }" };
            let text = format!("render = {{ size = [2, 2], spp = 16, bounces = 1 }}\n{light}
                camera = {{ position = [0, 0, 3], look_at = [0, 0, 0], fov = 1 }}
                assets.wall = {{ builtin = 'ground', triangles = 2, grid = [1, 1, 1], materials.'*' = {{ base_color = [0, 0, 0], specular = 0 }} }}
                place = [{{ asset = 'card' }}, {{ asset = 'wall', rotation = [90, 0, 0], position = [0, 0, {depth}], visible.{other} = false{wind} }}]");
            let shot = shot(&text, &[("card", square(material.clone()))]);
            let found = mean(&render(device, &shot, ALL_MODES[number % 3])).x;
            let expected = f32::from(kind == other);
            assert!((found - expected).abs() < 0.03, "hidden from {other}, and seen by {kind}: {found}");
        }
    }
}

fn an_emissive_mesh_neither_fills_nor_adds_a_caught_shadow(device: &Device) {
    for (x, alpha) in [(0.0, 1.0), (1.5, 0.0)] {
        let text = format!("render = {{ size = [2, 2], spp = 64, transparent = true }}
            camera = {{ position = [0, 0.5, 0], look_at = [0, 0, 0], fov = 0.1 }}
            light = [{{ type = 'sun', direction = [0, -1, 0] }}]
            place = [{{ asset = 'floor', shadow_catcher = true }}, {{ asset = 'ball', position = [{x}, 2, 0] }}]");
        let image = picture(device, &text, &[("floor", floor(matte(0.3))), ("ball", ball(500, emissive()))]);
        assert_eq!(mean(&image), Vec4::W * alpha);
    }
}

fn a_catcher_is_as_opaque_as_the_share_of_its_light_that_is_blocked(device: &Device) {
    let catcher_under = |transparent: bool, roof: &str| {
        let text = format!("render = {{ size = [2, 2], spp = 1024, transparent = {transparent} }}
            camera = {{ position = [0, 0.5, 0], look_at = [0, 0, 0], fov = 0.1 }}
            environment.color = [1, 1, 1]
            light = [{{ type = 'sun', direction = [0, -1, 0], intensity = 2 }}]
            place = [{{ asset = 'floor', shadow_catcher = true }}, {{ asset = 'floor', position = [0, 1, 0], {roof} }}]");
        mean(&picture(device, &text, &[("floor", floor(matte(0.3)))]))
    };
    // The roof hides the sun, and 1.74 of the sky's π.
    let blocked = (2.0 + 1.740_84) / (2.0 + PI);
    let transparent = catcher_under(true, "scale = 1");
    assert!(transparent.abs_diff_eq(Vec4::W * blocked, 0.005), "{transparent}");
    let opaque = catcher_under(false, "wind = { strength = 0 }");
    assert!(opaque.abs_diff_eq(Vec3::splat(1.0 - blocked).extend(1.0), 0.005));
    for in_the_plate in ["shadow_catcher = true", "holdout = true"] {
        assert_eq!(catcher_under(true, in_the_plate), Vec4::ZERO);
    }
}

on_each_device!(
    a_holdout_cuts_a_hole_and_still_casts_its_shadow,
    a_copy_hides_from_just_the_rays_that_it_is_told_to,
    an_emissive_mesh_neither_fills_nor_adds_a_caught_shadow,
    a_catcher_is_as_opaque_as_the_share_of_its_light_that_is_blocked,
);
