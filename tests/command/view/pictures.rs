//! The view's pictures end as those of `tetrace render`, whatever has been done to it.

use super::{CAMERA, MIDDLE_NAME, View, decode, rendered, shot_with, studio};
use image::RgbImage;
use serde_json::{Value, json};

/// Pixels of the sky, of the cube that stands still and of the one in wind.
const SKY: [u32; 2] = [5, 5];
const STILL: [u32; 2] = [80, 45];
const JELLY: [u32; 2] = [129, 52];

fn at(picture: &RgbImage, [x, y]: [u32; 2]) -> [u8; 3] {
    picture.get_pixel(x, y).0
}

fn show(view: &View, look: &str) -> (RgbImage, Value) {
    view.after(json!({ "do": "look", "look": look }))
}

#[test]
fn each_frame_and_display_ends_as_its_render() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml --shutter 0.5");
    let first = view.finished();
    assert!(first == rendered(&studio, "shot.toml --shutter 0.5 --frames 1"));

    // What the page draws is that picture, but for the JPEG's loss.
    let sent = decode(&view.await_news("picture", |_| true).1);
    let loss: u32 = sent.iter().zip(first.iter()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
    assert!(sent.dimensions() == (160, 90) && loss < 2 * first.len() as u32, "{loss}");

    let (later, caption) = view.after(json!({ "do": "frame", "frame": 20 }));
    assert!(later != first && later == rendered(&studio, "shot.toml --shutter 0.5 --frames 20"));
    let (graded, graded_caption) = view.displayed(1.5, "aces", "");
    assert!(graded == rendered(&studio, "shot.toml --shutter 0.5 --frames 20 --exposure 1.5 --view aces"));
    assert_eq!(graded_caption["change"], caption["change"]);
}

#[test]
fn the_text_of_a_moved_camera_renders_what_was_seen_with_its_own_levels_of_detail() {
    let studio = studio();
    let forest = "[assets.tree]\nbuiltin = 'tree'\ntriangles = 1000\ngrid = [4, 5, 4]
        [[scatter]]\nasset = 'tree'\ncount = 400\narea = [30, 30]\nposition = [0, 0, -25]\nwind.strength = 0.2\n";
    studio.write("shot.toml", shot_with(CAMERA) + forest);
    let view = View::open(&studio, "shot.toml --spp 2 --size 64x36");
    assert_eq!(view.status()["camera"], CAMERA);
    let own = view.finished();
    let levels = || {
        let legend = show(&view, "levels").1["legend"].clone();
        view.command(json!({ "do": "look", "look": "beauty" }));
        legend
    };
    let own_levels = levels();

    for command in [
        json!({ "do": "move", "orbit": [25, 10], "pan": [0.1, -0.05], "dolly": -6 }),
        json!({ "do": "frame_all" }),
    ] {
        let (seen, _) = view.after(command);
        studio.write("pasted.toml", shot_with(view.status()["camera"].as_str().unwrap()) + forest);
        assert!(seen != own && seen == rendered(&studio, "pasted.toml --spp 2 --size 64x36 --frames 1"));
        assert_ne!(levels(), own_levels);
    }
    assert!(view.after(json!({ "do": "shot_camera" })).0 == own);
}

#[test]
fn a_click_names_a_copy_and_focuses_on_it() {
    let studio = studio();
    let lens = format!("{CAMERA}aperture = 0.8\nfocus_distance = 1\n");
    studio.write("shot.toml", shot_with(&lens));
    let view = View::open(&studio, "shot.toml");
    let blurred = view.finished();

    let pick = |[x, y]: [u32; 2]| {
        view.command(json!({ "do": "pick", "at": [f64::from(x) / 160.0, f64::from(y) / 90.0] }))["picked"]
            .take()
    };
    let middle = pick(STILL);
    assert_eq!(
        [&middle["copy"], &middle["asset"], &middle["level"]],
        [MIDDLE_NAME, "cube", "Does not deform"]
    );
    assert!((middle["depth"].as_f64().unwrap() - 5.0).abs() < 1e-4, "{middle}");
    assert_eq!(pick(JELLY)["copy"], "jelly");
    assert_eq!(pick(SKY), Value::Null);
    assert_eq!(view.status()["is_camera_free"], false);

    let (sharp, _) = view.after(json!({ "do": "focus", "at": [0.5, 0.5] }));
    let focused = lens.replace("focus_distance = 1", "focus_distance = 5");
    assert_eq!(view.status()["camera"], focused);
    studio.write("focused.toml", shot_with(&focused));
    assert!(sharp != blurred && sharp == rendered(&studio, "focused.toml --frames 1"));
}

#[test]
fn every_pass_can_be_seen() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let beauty = view.finished();
    let looks = view.status()["looks"].take();
    assert_eq!(looks.as_array().unwrap().len(), 18);
    for look in looks.as_array().unwrap().iter().map(|look| look.as_str().unwrap()) {
        let (picture, caption) = show(&view, look);
        let [sky, still, jelly] = [SKY, STILL, JELLY].map(|pixel| at(&picture, pixel));
        let is_right = match look {
            "beauty" => picture == beauty,
            "alpha" | "samples" => still == [255; 3],
            // The cube's front faces +Z.
            "normal" => still == [128, 128, 255],
            "tet" => still == [0; 3] && jelly != [0; 3],
            "motion" => still == sky && jelly != sky,
            "cryptomatte" | "position" | "levels" | "error" => {
                sky == [0; 3] && still != sky && jelly != still
            }
            "cages" => picture.pixels().any(|pixel| json!(pixel.0) == caption["legend"][1]["color"]),
            "depth" => sky == [0; 3] && still[0] > 100,
            // The shot has no catcher and no air.
            "shadow" | "aerial" => still == [0; 3],
            _ => picture != beauty && picture.pixels().any(|pixel| pixel.0 != sky),
        };
        assert!(is_right, "{look}: {sky:?}, {still:?}, {jelly:?}");
    }

    let labels = |caption: Value| {
        Vec::from_iter(caption["legend"].as_array().unwrap().iter().map(|entry| entry["label"].clone()))
    };
    assert_eq!(labels(show(&view, "levels").1), ["Finest cage: 1", "Does not deform: 1"]);
    assert!(show(&view, "lights").1["layers"].as_array().unwrap().contains(&json!("light_key")));
    assert_eq!(at(&view.displayed(0.0, "srgb", "light_key").0, SKY), [0; 3]);
    assert_eq!(at(&view.displayed(0.0, "srgb", "light_sky").0, SKY), at(&beauty, SKY));
}

#[test]
fn the_error_in_pixels_is_the_heat_map_of_validate() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml --frames 7");
    let (seen, _) = show(&view, "error");
    studio.run("validate shot.toml --frames 7 --rays 1000 --heat-map heat.png", 0);
    assert!(decode(&studio.read("heat.png")).starts_with(&seen));
}

#[test]
fn a_denoiser_that_cannot_run_says_so_and_leaves_the_raw_picture() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml --denoise=optix");
    let status = view.status_when(|status| status["failure"].is_string());
    assert!(status["failure"].as_str().unwrap().contains("NVIDIA") && status["is_denoised"] == false);
    assert!(view.finished() == rendered(&studio, "shot.toml --frames 1"));
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn a_denoised_picture_ends_as_a_denoised_render() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let raw = view.finished();
    let (denoised, _) = view.after(json!({ "do": "denoise", "is_on": true }));
    assert!(denoised != raw && denoised == rendered(&studio, "shot.toml --frames 1 --denoise"));
}
