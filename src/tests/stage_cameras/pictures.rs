//! What a stage's camera does to the pixels: its film offset, clipping, exposure and shutter.

use super::{EMITTING_CARDS, FULL_FRAME, card, read, with_settings};
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::{Mode, Model};
use crate::tests::fixtures::{assert_near, channel, mean, render, render_frame};
use crate::tests::splats::cloud;

/// A camera that sees X from -4 to 4, and Y from -0.5 to 0.5, whatever the depth.
const ORTHOGRAPHIC: &str = r#"token projection = "orthographic"
    float horizontalAperture = 80
    float verticalAperture = 10"#;
const ROW_OF_8: &str = "uniform int2 resolution = (8, 1)";
const TALL: [f32; 2] = [-9.0, 9.0];

/// Frame 1 of cards that emit, with these keys of `[render]`.
fn picture(device: &Device, usd: &str, render_keys: &str) -> FrameImage {
    let keys = format!(
        "render = {{ spp = 64, filter = 'box', transparent = true, {render_keys} }}\n{EMITTING_CARDS}"
    );
    render(device, &read(usd, &keys), Mode::Fast)
}

#[track_caller]
fn assert_row(found: impl IntoIterator<Item = f32>, expected: [f32; 8]) {
    let found = Vec::from_iter(found);
    let is_near = |(found, expected): (&f32, f32)| (found - expected).abs() <= 0.02 * expected.max(1.0);
    assert!(found.len() == 8 && found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}

fn alphas(image: &FrameImage) -> impl Iterator<Item = f32> {
    image.pixels.iter().map(|pixel| pixel.w)
}

/// With no passes, lights or lens, a GPU has its plainest kernel for this.
fn a_pinhole_is_offset_and_sees_only_the_depths_in_its_range(device: &Device) {
    // At a depth of d, the picture spans X from 0 to 0.8 d.
    let camera = "float focalLength = 10
        float horizontalAperture = 8
        float verticalAperture = 1
        float horizontalApertureOffset = 4
        float2 clippingRange = (2, 10.1)";
    let usd = with_settings(camera, ROW_OF_8)
        + &card("TooNear", [-9.0, 9.0], TALL, -1.99)
        + &card("Near", [0.0, 0.2505], TALL, -2.004)
        // Its distance is past the far plane's depth, though its own depth is not.
        + &card("Far", [5.5, 7.0], TALL, -10.0)
        + &card("TooFar", [-99.0, 99.0], TALL, -10.2);
    let keys = "render = { spp = 64, filter = 'box', transparent = true }\nenvironment.color = [1, 1, 1]";
    let image = render(device, &read(&usd, keys), Mode::Fast);
    assert_row(alphas(&image), [1.0, 0.25, 0.0, 0.0, 0.0, 0.5, 1.0, 0.0]);
}

fn clipping_planes_cut_the_beauty_and_the_depth_alike(device: &Device) {
    // The planes keep z < -4 - x, x < 2 and z > -9.5, in the space of a camera that is turned to look along +X.
    let camera = format!(
        r#"{ORTHOGRAPHIC}
        float4[] clippingPlanes = [(-1, 0, -1, -4), (-1, 0, 0, 2), (0, 0, 1, 9.5)]"#
    );
    let cards = card("Front", [-9.0, 9.0], TALL, -2.0)
        + &card("Middle", [-9.0, 0.0], TALL, -6.0)
        + &card("Back", [1.0, 9.0], TALL, -9.0)
        + &card("Beyond", [-9.0, 9.0], TALL, -10.0);
    let usd = format!(
        r#"def Xform "Turned" {{
            float xformOp:rotateY = -90
            uniform token[] xformOpOrder = ["xformOp:rotateY"]
            def Camera "Main" {{
                {camera}
            }}
            {cards}
        }}"#
    );
    let image = picture(device, &usd, "size = [8, 1], aov = ['depth']");
    assert_row(alphas(&image), [1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0]);
    assert_row(channel(&image, "Z").iter().copied(), [2.0, 2.0, 6.0, 6.0, 1e10, 9.0, 1e10, 1e10]);
}

on_each_device!(
    a_pinhole_is_offset_and_sees_only_the_depths_in_its_range,
    clipping_planes_cut_the_beauty_and_the_depth_alike,
);

#[test]
fn what_is_clipped_still_casts_its_shadow() {
    let usd = with_settings(&format!("{ORTHOGRAPHIC}\nfloat2 clippingRange = (3, 9)"), ROW_OF_8)
        + &card("Blocker", [0.0, 9.0], TALL, -2.0)
        + &card("Wall", [-9.0, 9.0], TALL, -5.0);
    let keys =
        "render = { spp = 4, filter = 'box', bounces = 1 }\nenvironment.intensity = 0\nstage.lights = false
        light = [{ type = 'sun', direction = [0, 0, -1], angle = 0 }]";
    let image = render(&Device::cpu(), &read(&usd, keys), Mode::Fast);
    let lit = image.pixels[0].x;
    assert_row(image.pixels.iter().map(|pixel| pixel.x / lit), [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn splats_are_clipped_at_both_ends() {
    let coverage = |range: &str| {
        let usd = with_settings(&format!("{ORTHOGRAPHIC}\nfloat2 clippingRange = {range}"), ROW_OF_8);
        let keys =
            "render = { spp = 4, transparent = true }\nassets.cloud = { builtin = 'ground', triangles = 2 }
            place = [{ asset = 'cloud', position = [0, 0, -5] }]";
        let mut scene = read(&usd, keys);
        *scene.models.last_mut().unwrap() = Model::new("cloud", cloud(100), None);
        mean(&render(&Device::cpu(), &scene, Mode::Fast)).w
    };
    // The cloud lies at depths from 4 to 6.
    assert!(coverage("(3.9, 6.1)") > 0.05);
    assert_eq!([coverage("(1, 3.9)"), coverage("(6.1, 9)")], [0.0, 0.0]);
}

#[test]
fn the_exposure_scales_the_light_and_no_other_pass() {
    let exposure = "float exposure = 1
        float exposure:iso = 300
        float exposure:time = 0.5
        float exposure:fStop = 4
        float exposure:responsivity = 10";
    let render_with = |camera: &str, keys: &str| {
        let usd = with_settings(&format!("{ORTHOGRAPHIC}\n{camera}"), ROW_OF_8)
            + &card("Half", [-3.5, 9.0], TALL, -5.0);
        picture(&Device::cpu(), &usd, &format!("aov = ['splits', 'variance', 'normal'], {keys}"))
    };
    let plain = render_with("", "");
    let exposed = render_with(exposure, "film_exposure = 1");
    let scale = 2.0 * (2.0 * 3.0 * 0.5 * 10.0 / 16.0);
    assert_near(plain.pixels[0].x, 0.5, 0.02);
    assert_eq!(exposed.pixels[0], (plain.pixels[0].truncate() * scale).extend(plain.pixels[0].w));
    for (name, factor) in [("emission.R", scale), ("variance.R", scale * scale), ("N.Z", 1.0)] {
        assert_near(channel(&exposed, name)[0] / channel(&plain, name)[0], factor, 1e-4);
    }
}

#[test]
fn adaptive_sampling_and_clamps_judge_the_exposed_light() {
    let render_with = |stops: i32| {
        let usd = with_settings(&format!("{FULL_FRAME}\nfloat exposure = {}", -stops), ROW_OF_8)
            + &card("Wall", [-99.0, 99.0], TALL, -5.0);
        let keys = format!(
            "render = {{ spp = 256, noise = 0.02, clamp_direct = 0.1, aov = ['samples'] }}
            stage.lights = false
            environment.intensity = {}",
            1 << stops
        );
        render(&Device::cpu(), &read(&usd, &keys), Mode::Fast)
    };
    let plain = render_with(0);
    assert!(channel(&plain, "samples").iter().all(|&samples| samples < 256.0));
    assert!(mean(&plain).x > 0.01 && render_with(10) == plain);
}

#[test]
fn a_shutter_that_opens_on_the_frame_smears_forwards_and_a_moving_offset_is_motion() {
    // The view slides 4 units a frame to the left, so the card's edge moves 4 pixels a frame to the right.
    let camera = format!(
        "{ORTHOGRAPHIC}
        float horizontalApertureOffset.timeSamples = {{ 1: 40, 3: -40 }}
        double shutter:close = 0.5"
    );
    let usd = with_settings(&camera, ROW_OF_8) + &card("Left", [-99.0, 0.0], TALL, -5.0);
    let keys = "render = { spp = 512, filter = 'box', transparent = true, aov = ['motion'] }";
    let image = render_frame(&Device::cpu(), &read(&usd, keys), Mode::Fast, 2);
    assert_row(alphas(&image), [1.0, 1.0, 1.0, 1.0, 0.75, 0.25, 0.0, 0.0]);
    assert_near(channel(&image, "forward.u")[1], 4.0, 1e-4);
}
