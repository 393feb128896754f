//! Motion blur, on a picture in which a pixel is one unit wide.

use super::fixtures::{
    ALL_MODES, animated, assert_near, ball, card, difference, emissive, matte, mean, render, render_frame,
    render_frames, shot,
};
use crate::asset::{Asset, Binding, KeySpan, Property};
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::Mode;
use glam::{Quat, Vec3, Vec4};

const STRIP: &str = "fps = 1\nrender = { size = [100, 1], spp = 256, shutter = 0.5, filter = 'box' }\n";
const STILL: &str = "camera = { position = [50, 0, 9], look_at = [50, 0, 0], orthographic = 1 }\nplace = [{ asset = 'card' }]";

/// An emissive card that is twelve pixels wide, around x = 10.
fn bright_card() -> Asset {
    card(Vec3::X * 10.0, Vec3::X * 6.0, Vec3::Y, emissive())
}

/// A rigid, a skinned and a keyed card.
///
/// Each slides 20 pixels a frame for three frames or more, and jumps back.
fn sliding() -> [Asset; 3] {
    let rigid = animated(bright_card(), Property::Translation, &[Vec4::ZERO, Vec4::X * 80.0], 4.0);
    let mut skinned = rigid.clone();
    skinned.bind_parts();
    let mut keyed = Asset { meshes: vec![], parts: vec![], ..rigid.clone() };
    let mesh = rigid.meshes[0].clone();
    let mut keys = Vec::new();
    for x in [0.0, 20.0, 40.0, 60.0] {
        keys.extend(mesh.positions.iter().map(|&position| position + Vec3::X * x));
    }
    let binding =
        Binding { keys, spans: vec![KeySpan { first: 0, count: 4, steps: 4 }], ..Binding::default() };
    keyed.deforming = Some(crate::asset::Mesh { binding, ..mesh });
    [rigid, skinned, keyed]
}

/// Checks that each edge of the card is a ramp, `smear` pixels long. A still card would
/// have hard edges at `centre` ± 6.
fn assert_smear(image: &FrameImage, centre: f32, smear: f32) {
    for (x, pixel) in image.pixels.iter().enumerate() {
        let expected = ((6.0 + smear / 2.0 - (x as f32 + 0.5 - centre).abs()) / smear).clamp(0.0, 1.0);
        assert!((pixel.x - expected).abs() < 0.03, "pixel {x} is {}, not {expected}", pixel.x);
    }
}

fn twenty_pixels_a_frame_at_half_a_shutter_smear_ten(device: &Device) {
    for asset in sliding() {
        for mode in ALL_MODES {
            let shot = shot(&format!("{STRIP}{STILL}"), &[("card", asset.clone())]);
            assert_smear(&render_frame(device, &shot, mode, 3), 50.0, 10.0);
        }
    }
    let panning = "place = [{ asset = 'card' }]\ncamera = { orthographic = 1, key = [
        { frame = 1, position = [50, 0, 9], look_at = [50, 0, 0] }, { frame = 5, position = [-30, 0, 9], look_at = [-30, 0, 0] }] }";
    let shot = shot(&format!("{STRIP}{panning}"), &[("card", bright_card())]);
    assert_smear(&render_frame(device, &shot, Mode::Fast, 3), 50.0, 10.0);
}

fn a_shutter_across_a_clips_jump_leaves_no_streak_and_no_ghost(device: &Device) {
    for asset in sliding() {
        let shot = shot(&format!("{STRIP}{STILL}"), &[("card", asset)]);
        for image in render_frames(device, &shot, Mode::Fast, &[1, 5]) {
            assert!(image.pixels[22..].iter().all(|pixel| pixel.x == 0.0));
            assert_near(mean(&image).x, 0.12, 0.002);
        }
    }
}

fn blur_follows_an_arc_and_runs_on_through_a_seamless_loop(device: &Device) {
    let text = "fps = 1
        render = { size = [32, 32], spp = 32, shutter = 0.5, filter = 'box' }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 32 }
        place = [{ asset = 'dot' }]";
    // A whole turn each frame, so the shutter sees the right half of a ring.
    let turns =
        [0.0, 0.25, 0.5, 0.75, 1.0].map(|turn| Quat::from_rotation_z(turn * std::f32::consts::TAU).into());
    let dot = animated(card(Vec3::X * 12.0, Vec3::X, Vec3::Y, emissive()), Property::Rotation, &turns, 1.0);
    let image = render(device, &shot(text, &[("dot", dot)]), Mode::Fast);
    let mut centre = glam::Vec2::ZERO;
    for (i, pixel) in image.pixels.iter().enumerate().filter(|(_, pixel)| pixel.x > 0.0) {
        let at = glam::vec2((i % 32) as f32, (i / 32) as f32) - 15.5;
        assert_near(at.length(), 12.0, 1.8);
        centre += at * pixel.x / (1024.0 * mean(&image).x);
    }
    assert!(centre.abs_diff_eq(glam::vec2(24.0 / std::f32::consts::PI, 0.0), 0.8), "{centre}");
}

fn no_light_leaks_into_a_cage_while_the_shutter_is_open(device: &Device) {
    let text = "fps = 1
        render = { size = [48, 48], spp = 16, shutter = 1, bounces = 3 }
        camera = { fov = 120, look_at = [0, 0.2, 1], key = [{ frame = 0, position = [0.2, 0, 0] }, { frame = 2, position = [0, -0.2, 0] }] }
        environment.color = [1, 1, 1]
        place = [{ asset = 'ball', wind = { strength = 0.3, frequency = 1 } }]";
    let shot = shot(text, &[("ball", ball(3_000, matte(1.0)))]);
    for mode in ALL_MODES {
        assert_eq!(mean(&render(device, &shot, mode)), Vec4::W);
    }
}

fn with_cage_camera_and_light_moving_each_frame_equals_its_solo_render(device: &Device) {
    let text = "fps = 4
        render = { size = [24, 24], spp = 6, shutter = 0.5, frames = '1-20', aov = ['motion', 'depth'] }
        camera = { look_at = [0, 0, 0], key = [{ frame = 1, position = [0, 0, 4], fov = 40 }, { frame = 20, position = [3, 1, 3], fov = 30 }] }
        light = [{ type = 'sphere', radius = 0.3, intensity = 20, key = [{ frame = 1, position = [3, 0, 2] }, { frame = 20, position = [0, 4, 0] }] }]
        place = [{ asset = 'ball', wind = { strength = 0.3 } }]";
    let shot = shot(text, &[("ball", ball(2_000, matte(0.8)))]);
    let frames = [1, 9, 18];
    for mode in ALL_MODES {
        let images = render_frames(device, &shot, mode, &frames);
        for i in 0..3 {
            assert!(images[i] == render_frame(device, &shot, mode, frames[i]));
            assert!(difference(&images[i], &images[(i + 1) % 3]) > 0.03);
        }
    }
}

on_each_device!(
    twenty_pixels_a_frame_at_half_a_shutter_smear_ten,
    a_shutter_across_a_clips_jump_leaves_no_streak_and_no_ghost,
    blur_follows_an_arc_and_runs_on_through_a_seamless_loop,
    no_light_leaks_into_a_cage_while_the_shutter_is_open,
    with_cage_camera_and_light_moving_each_frame_equals_its_solo_render,
);
