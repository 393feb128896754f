//! Haze, fog and aerial perspective.

use crate::device::Device;
use crate::scene::Mode;
use crate::tests::fixtures::{
    ALL_MODES, assert_near, channel, difference, emissive, floor, matte, mean, picture, render, render_frame,
    shot, square,
};
use crate::tests::splats::cloud;
use glam::Vec3;
use std::f32::consts::PI;

/// A camera whose rays all go from (0, 0, 4) down -Z.
const BEAM: &str = "camera = { position = [0, 0, 4], look_at = [0, 0, 0], orthographic = 1e-3 }";

fn haze_dims_light_by_beers_law(device: &Device) {
    let text = format!(
        "{BEAM}
        render = {{ size = [4, 4], spp = 512 }}
        environment.color = [0, 0, 0]
        atmosphere = {{ density = 0.2, albedo = [0, 0, 0] }}
        place = [{{ asset = 'lamp', wind.strength = 0 }}]"
    );
    let shot = shot(&text, &[("lamp", square(emissive()))]);
    for mode in ALL_MODES {
        assert_near(mean(&render(device, &shot, mode)).x, (-0.8_f32).exp(), 0.002);
    }
}

fn haze_dims_splats_too(device: &Device) {
    let seen = |density: f32| {
        let text = format!(
            "camera = {{ position = [0, 0, 200], look_at = [0, 0, 0], orthographic = 2 }}
            render = {{ size = [8, 8], spp = 256 }}
            environment.color = [0, 0, 0]
            atmosphere = {{ density = {density}, albedo = [0, 0, 0] }}
            place = [{{ asset = 'cloud' }}]"
        );
        mean(&picture(device, &text, &[("cloud", cloud(100))])).y
    };
    assert_near(seen(0.004) / seen(0.0), (-0.8_f32).exp(), 0.015);
}

fn the_alpha_is_that_of_the_layers_optical_depth(device: &Device) {
    // The camera looks through the whole layer from above and from below, at 45 degrees.
    for (from, to) in [(9, 8), (-9, -8)] {
        for (keys, height) in [("", 5.0), (", base = 1, falloff = 2", 3.0 + 2.0 * (1.0 - (-1.0_f32).exp()))] {
            let text = format!(
                "camera = {{ position = [0, {from}, 0], look_at = [1, {to}, 0], orthographic = 1e-3 }}
                render = {{ size = [2, 2], spp = 1, transparent = true }}
                atmosphere = {{ density = 0.1, bottom = -2, top = 3{keys} }}"
            );
            let depth = 0.1 * height * 2.0_f32.sqrt();
            assert_near(mean(&picture(device, &text, &[])).w, 1.0 - (-depth).exp(), 1e-4);
        }
    }
}

fn white_fog_neither_makes_nor_loses_light(device: &Device) {
    for keys in
        ["", ", anisotropy = 0.7, falloff = 1", ", patchiness = 0.8, patch_size = 1, anisotropy = -0.4"]
    {
        let text = format!(
            "camera = {{ position = [0, 0.5, 4], look_at = [0, 0, 0] }}
            render = {{ size = [8, 8], spp = 256, bounces = 1000 }}
            environment.color = [1, 1, 1]
            atmosphere = {{ density = 0.5, bottom = -1, top = 2{keys} }}
            place = [{{ asset = 'card' }}]"
        );
        assert_near(mean(&picture(device, &text, &[("card", square(matte(1.0)))])).y, 1.0, 0.015);
    }
}

fn a_shaft_of_sun_is_as_bright_as_single_scattering_makes_it(device: &Device) {
    // The sun is overhead, a roof shades the beam from Z = 1 to 3, and the beam ends on a black card at Z = 0.
    for anisotropy in [0.0_f32, 0.6] {
        let text = format!(
            "{BEAM}
            render = {{ size = [4, 4], spp = 1024, bounces = 1, aov = ['splits'] }}
            environment.color = [0, 0, 0]
            light = [{{ type = 'sun', direction = [0, -1, 0], angle = 0, intensity = 10 }}]
            atmosphere = {{ density = 0.1, albedo = [0.9, 0.5, 0.2], anisotropy = {anisotropy}, top = 2 }}
            place = [{{ asset = 'card' }}, {{ asset = 'roof', position = [0, 1, 2], wind.strength = 0 }}]"
        );
        let image = picture(device, &text, &[("card", square(matte(0.0))), ("roof", floor(matte(0.0)))]);
        let transmittance = |distance: f32| (-0.1 * distance).exp();
        let scattered_in_sun = 1.0 - transmittance(1.0) + transmittance(3.0) - transmittance(4.0);
        // This is Henyey and Greenstein's function at a right angle.
        let square = anisotropy * anisotropy;
        let phase = (1.0 - square) / (4.0 * PI * (1.0 + square).powf(1.5));
        let expected = Vec3::new(0.9, 0.5, 0.2) * 10.0 * transmittance(2.0) * phase * scattered_in_sun;
        let found = mean(&image).truncate();
        assert!((found / expected).abs_diff_eq(Vec3::ONE, 0.01), "{found}, and not {expected}");
        assert_near(channel(&image, "volume_direct.R")[5], image.pixels[5].x, 1e-5);
    }
}

fn a_holdout_keeps_the_fog_before_it(device: &Device) {
    let with_card = |keys: &str| {
        let text = format!(
            "{BEAM}
            render = {{ size = [4, 4], spp = 256, transparent = true }}
            environment.color = [1, 1, 1]
            atmosphere = {{ density = 0.1, bottom = -2, top = 2 }}
            place = [{{ asset = 'card'{keys} }}]"
        );
        mean(&picture(device, &text, &[("card", square(matte(0.0)))]))
    };
    let [held_out, black] = [", holdout = true", ""].map(with_card);
    assert_near(held_out.w, 1.0 - (-0.4_f32).exp(), 1e-4);
    assert_near(black.w, 1.0, 1e-6);
    assert!(black.x > 0.2);
    assert_near(held_out.x, black.x, 0.01);
}

/// The text of a shot that looks down from (`x`, 9, 0) on 32 units of a thin, patchy layer.
fn patches(x: f32, keys: &str, more: &str) -> String {
    format!(
        "fps = 1
        camera = {{ position = [{x}, 9, 0], look_at = [{x}, 0, 0], up = [0, 0, -1], orthographic = 32 }}
        render = {{ size = [32, 32], spp = 64, transparent = true, bounces = 0 }}
        atmosphere = {{ density = 0.7, bottom = 0, top = 1, patchiness = 1{keys} }}
        {more}"
    )
}

fn patches_keep_the_mean_density_and_drift(device: &Device) {
    let frame = |text: String, frame: i32| render_frame(device, &shot(&text, &[]), Mode::Fast, frame);
    let fine = frame(patches(0.0, ", patch_size = 0.1", ""), 1);
    assert_near(mean(&fine).w, 1.0 - (-0.7_f32).exp(), 0.02);

    // Frame 3 is at two seconds.
    let first = frame(patches(0.0, ", patch_size = 6", ""), 1);
    let drifting = ", patch_size = 6, drift = [2.5, 0, 0]";
    assert!(difference(&first, &frame(patches(5.0, drifting, ""), 3)) < 0.025);
    assert!(difference(&first, &frame(patches(0.0, drifting, ""), 3)) > 0.1);
    let wind = "wind = { direction = [1, 0, 0], speed = 2.5 }";
    assert!(difference(&first, &frame(patches(5.0, ", patch_size = 6", wind), 3)) < 0.025);
}

fn aerial_perspective_fades_far_things_into_the_sky(device: &Device) {
    let seen = |atmosphere: &str, distance: f32| {
        let text = format!(
            "camera = {{ position = [0, 2, 0], look_at = [0, 2.02, -1], fov = 0.01 }}
            render = {{ size = [2, 2], spp = 4 }}
            environment.daylight = {{ elevation = 40, azimuth = 90 }}
            {atmosphere}
            place = [{{ asset = 'card', position = [0, {}, {}], scale = {} }}]",
            2.0 + 0.02 * distance,
            -distance,
            0.01 * distance.abs()
        );
        mean(&picture(device, &text, &[("card", square(matte(0.0)))])).truncate()
    };
    // With the card behind it, the camera sees the sky.
    let sky = seen("", -1.0);
    let aerial = "atmosphere.aerial = true";
    assert_eq!(seen(aerial, -1.0), sky);
    let [near, middle, far] = [10.0, 5e3, 3e5].map(|distance| seen(aerial, distance) / sky);
    assert!(near.max_element() < 0.005, "{near}");
    assert!(0.1 < middle.x && middle.x < middle.y && middle.y < middle.z && middle.z < 0.9, "{middle}");
    assert!(far.abs_diff_eq(Vec3::ONE, 0.03), "{far}");

    // Twice the air squares the transmittance.
    let doubled = seen("atmosphere.aerial = 2", 5e3) / sky;
    assert!((1.0 - doubled).abs_diff_eq((1.0 - middle).powf(2.0), 1e-3), "{doubled}");
}

fn the_horizon_has_no_line_in_aerial_perspective(device: &Device) {
    let text = "camera = { position = [0, 2, 0], look_at = [0, 2, -1], fov = 2 }
        render = { size = [1, 32], spp = 16, aov = ['aerial'] }
        environment.daylight = { elevation = 40, azimuth = 90 }
        atmosphere.aerial = 1000";
    let image = picture(device, text, &[]);
    let ratios = Vec::from_iter(image.pixels[..20].windows(2).map(|pair| pair[1].y / pair[0].y));
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.02), "{ratios:?}");
    let aerial = channel(&image, "aerial.G");
    assert_eq!(aerial[0], 0.0);
    assert_near(aerial[16], image.pixels[16].y, 1e-3);
}

on_each_device!(
    the_horizon_has_no_line_in_aerial_perspective,
    haze_dims_light_by_beers_law,
    haze_dims_splats_too,
    the_alpha_is_that_of_the_layers_optical_depth,
    white_fog_neither_makes_nor_loses_light,
    a_shaft_of_sun_is_as_bright_as_single_scattering_makes_it,
    a_holdout_keeps_the_fog_before_it,
    patches_keep_the_mean_density_and_drift,
    aerial_perspective_fades_far_things_into_the_sky,
);
