//! Variance, adaptive sampling, the time limit and denoising.

use super::fixtures::{
    assert_near, ball, channel, difference, emissive, floor, matte, mean, open, picture, render, shot, square,
};
use crate::device::{Choice, Device};
use crate::output::FrameImage;
use crate::scene::{Denoise, Mode, Scene};

fn still_life(keys: &str) -> Scene {
    let text = format!(
        "render = {{ size = [48, 48], bounces = 2, {keys} }}
        camera = {{ position = [0, 1, 5], look_at = [0, 0, 0] }}
        environment.color = [0.2, 0.3, 0.5]
        light = [{{ type = 'sphere', position = [2, 3, 1], radius = 1.5, intensity = 20 }}]
        place = [{{ asset = 'ball' }}, {{ asset = 'floor', position = [0, -1, 0], scale = 3 }}]"
    );
    shot(&text, &[("ball", ball(2_000, matte(0.8))), ("floor", floor(matte(0.5)))])
}

fn assert_denoises(device: &Device, denoise: Denoise) {
    let sized = |keys: &str, denoise| {
        let mut shot = still_life(keys);
        shot.settings.size = [160, 128].try_into().unwrap();
        shot.settings.denoise = denoise;
        render(device, &shot, Mode::Fast)
    };
    let truth = sized("spp = 256, seed = 1, transparent = true", Denoise::Off);
    let [raw, clean] = [Denoise::Off, denoise].map(|denoise| sized("spp = 4, transparent = true", denoise));
    // Only the pixels that are fully covered count.
    let error = |image: &FrameImage| {
        let mut image = image.clone();
        for (pixel, true_pixel) in image.pixels.iter_mut().zip(&truth.pixels) {
            if true_pixel.w < 1.0 {
                *pixel = *true_pixel;
            }
        }
        difference(&image, &truth)
    };
    assert!(error(&clean) < 0.5 * error(&raw), "{} against {}", error(&clean), error(&raw));
    assert_near(mean(&clean).y / mean(&truth).y, 1.0, 0.02);
    for ((clean, raw), kept) in clean.pixels.iter().zip(&raw.pixels).zip(channel(&clean, "raw.G")) {
        assert!(clean.w == raw.w && (kept - raw.y).abs() < 1e-3 && (clean.w > 0.0 || clean.x == 0.0));
    }
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn open_image_denoise_halves_the_error_and_keeps_the_raw_beauty() {
    assert_denoises(&Device::cpu(), Denoise::Auto);
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn noise_behind_aerial_perspective_is_denoised_too() {
    let veiled = |keys: &str| {
        let text = format!(
            "render = {{ size = [96, 64], bounces = 2, {keys} }}
            camera = {{ position = [0, 60, 300], look_at = [0, 0, 0], fov = 4 }}
            environment.daylight.elevation = 25
            atmosphere.aerial = 10
            scatter = [{{ asset = 'ball', count = 6000, area = [40, 120], position = [0, 0.2, 0], scale = 0.15 }}]
            place = [{{ asset = 'floor', scale = 200 }}]"
        );
        picture(&Device::cpu(), &text, &[("ball", ball(200, matte(0.5))), ("floor", floor(matte(0.5)))])
    };
    let truth = veiled("spp = 256, seed = 1");
    let [raw, clean] = ["spp = 4", "spp = 4, denoise = 'auto'"].map(|keys| difference(&veiled(keys), &truth));
    assert!(clean < 0.75 * raw, "{clean} against {raw}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_optixs_denoiser_halves_the_error_and_keeps_the_raw_beauty() {
    for choice in [Choice::Cuda, Choice::Optix] {
        assert_denoises(&open(choice), Denoise::Auto);
    }
}

fn the_variance_of_a_half_covered_pixel_is_a_coins(device: &Device) {
    let text = "
        render = { size = [1, 1], spp = 64, aov = ['variance'] }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 0.1 }
        place = [{ asset = 'card', position = [1, 0, 0] }]";
    let image = picture(device, text, &[("card", square(emissive()))]);
    assert_near(channel(&image, "variance.G")[0], 0.25 / 63.0, 1e-6);
}

fn adaptive_sampling_spends_samples_where_the_noise_is(device: &Device) {
    let [even, adaptive] = ["0", "0.02"].map(|noise| {
        let shot = still_life(&format!("spp = 256, noise = {noise}, aov = ['samples', 'variance']"));
        render(device, &shot, Mode::Fast)
    });
    let samples = channel(&adaptive, "samples");
    assert!(channel(&even, "samples").iter().all(|&count| count == 256.0));
    assert!(
        samples[0] == 16.0
            && samples.contains(&256.0)
            && samples.iter().sum::<f32>() < 0.6 * 256.0 * 48.0 * 48.0
    );
    for (i, pixel) in adaptive.pixels.iter().enumerate().filter(|&(i, _)| samples[i] < 256.0) {
        assert!(channel(&adaptive, "variance.G")[i] <= 1.1 * 0.02 * 0.02 * pixel.truncate().max_element());
    }
    assert_near(mean(&adaptive).y / mean(&even).y, 1.0, 0.005);
}

fn a_time_limit_ends_a_frame_with_the_samples_that_it_has(device: &Device) {
    let cut = render(device, &still_life("spp = 1000000, time_limit = 1e-9"), Mode::Fast);
    assert!(cut.samples == 1 && cut == render(device, &still_life("spp = 1"), Mode::Fast));
}

on_each_device!(
    the_variance_of_a_half_covered_pixel_is_a_coins,
    adaptive_sampling_spends_samples_where_the_noise_is,
    a_time_limit_ends_a_frame_with_the_samples_that_it_has,
);
