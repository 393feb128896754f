//! The samples of a deep film. Those of its file are in `tests/command/deep.rs`.

use super::fixtures::{ALL_MODES, assert_near, emissive, render, shot, square};
use super::media;
use crate::device::Device;
use crate::output::{DeepSample, FrameImage};
use crate::scene::{Mode, Scene};
use glam::Vec4;

fn deep(mut shot: Scene) -> Scene {
    shot.settings.is_deep = true;
    shot
}

/// The samples of each pixel.
fn pixels(image: &FrameImage) -> Vec<&[DeepSample]> {
    image.deep.iter().flat_map(|row| (0..row.ends.len()).map(|column| row.pixel(column))).collect()
}

fn each_surface_in_a_pixel_has_its_depth_and_its_coverage(device: &Device) {
    // The last two cards are within 1% of each other's depth.
    let text = "
        render = { size = [1, 1], spp = 256, filter = 'box', transparent = true }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1 }
        place = [
            { asset = 'lamp', position = [-1.25, 0, 5], wind.strength = 0 },
            { asset = 'lamp', position = [-1, 0, 0] },
            { asset = 'lamp', position = [-0.75, 0, -0.05] },
        ]";
    let shot = deep(shot(text, &[("lamp", square(emissive()))]));
    for mode in ALL_MODES {
        let image = render(device, &shot, mode);
        let [near, far] = pixels(&image)[0] else { panic!("{:?}", image.deep) };
        assert_eq!([near.seen, far.seen], [Vec4::splat(0.25), Vec4::splat(0.5)]);
        for (found, expected) in [(near.front, 4.0), (near.back, 4.0), (far.front, 9.0), (far.back, 9.05)] {
            assert_near(found, expected, 1e-3);
        }
    }
}

fn fog_is_spread_in_depth_by_beers_law(device: &Device) {
    let text = "render = { size = [1, 1], spp = 2048, transparent = true, deep_samples = 32 }
        camera = { position = [0, 9, 0], look_at = [0, 0, 0], up = [0, 0, 1], orthographic = 1e-3 }
        atmosphere = { density = 0.3, bottom = 0, top = 5 }";
    let image = render(device, &deep(shot(text, &[])), Mode::Fast);
    let samples = pixels(&image)[0];
    assert_eq!(samples.len(), 32);
    let mut alpha = 0.0;
    for sample in samples {
        alpha += sample.seen.w;
        assert_near(alpha, 1.0 - (-0.3 * (sample.back - 4.0)).exp(), 0.02);
        assert!(sample.back - sample.front < 0.6, "{sample:?}");
    }
}

fn samples_are_in_order_within_the_cap_and_add_up_to_the_beauty(device: &Device) {
    for is_transparent in [true, false] {
        let text = format!(
            "render = {{ size = [16, 12], spp = 16, shutter = 1, deep_samples = 4, transparent = {is_transparent} }}
            camera = {{ position = [0, 2, 8], look_at = [0, 1, 0], f_stop = 1 }}
            environment.daylight.elevation = 30
            atmosphere = {{ density = 0.03, falloff = 3, aerial = 100 }}
            volume = [{{ file = 'cube.vdb', position = [2, 1, 0], temperature = 1500 }}]
            assets.ground = {{ builtin = 'ground', triangles = 2 }}
            assets.ball = {{ builtin = 'sphere', triangles = 200 }}
            place = [
                {{ asset = 'ground', shadow_catcher = true }},
                {{ asset = 'ball', position = [-1, 1, 0], wind.strength = 0.4 }},
                {{ asset = 'ball', position = [0, 1, 2], scale = 0.5, holdout = true }},
            ]"
        );
        let flat = media::read(&text, &[]).unwrap();
        let image = render(device, &deep(flat.scene.clone()), Mode::Fast);
        assert!(image.pixels == render(device, &flat.scene, Mode::Fast).pixels, "the beauty is the same");
        for (samples, beauty) in pixels(&image).into_iter().zip(&image.pixels) {
            assert!(samples.len() <= 4 && samples.iter().all(|sample| sample.front <= sample.back));
            assert!(samples.windows(2).all(|pair| pair[0].back <= pair[1].front), "{samples:?}");
            let sum: Vec4 = samples.iter().map(|sample| sample.seen).sum();
            assert!(sum.abs_diff_eq(*beauty, 1e-4 * (1.0 + beauty.max_element())), "{sum} and {beauty}");
        }
    }
}

on_each_device!(
    each_surface_in_a_pixel_has_its_depth_and_its_coverage,
    fog_is_spread_in_depth_by_beers_law,
    samples_are_in_order_within_the_cap_and_add_up_to_the_beauty,
);
