//! Meshes whose points have velocities, or samples between frames.

use super::{FACES, assert_heights, card_points, points_at, read};
use crate::device::Device;
use crate::import::read_model;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{assert_near, folder, render_frame};

on_each_device!(velocities_and_subframe_samples_blur_a_mesh);

/// A camera that sees X from -4 to 4.
const CAMERA: &str = r#"def Camera "Camera" {
    token projection = "orthographic"
    float horizontalAperture = 80
    float verticalAperture = 10
    double3 xformOp:translate = (0, 0, 10)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}"#;

/// A card whose centre is at these Xs at these frames, with further properties.
fn moving_card(samples: &[(f32, f32)], properties: &str) -> String {
    let samples: Vec<String> =
        samples.iter().map(|&(frame, x)| format!("{frame}: {}", card_points(x, 0.0))).collect();
    format!(
        "def Mesh \"Card\" {{\n{FACES}\npoint3f[] points.timeSamples = {{ {} }}\n{properties}\n}}\n",
        samples.join(", ")
    )
}

/// An attribute that gives all four points the same vector at each of these frames.
fn rates(name: &str, samples: &[(i32, &str)]) -> String {
    let sample = |&(frame, vector): &(i32, &str)| format!("{frame}: [{}]", [vector; 4].join(", "));
    format!(
        "vector3f[] {name}.timeSamples = {{ {} }}\n",
        Vec::from_iter(samples.iter().map(sample)).join(", ")
    )
}

/// The X of the card's centre.
fn centre(scene: &Scene, frame: i32, offset: f64) -> f32 {
    points_at(scene, frame, offset)[0].x + 1.0
}

/// Each card goes from X = -2 to 2 in frame 2's shutter. It is 2 wide, so it covers the middle for half of that time.
fn velocities_and_subframe_samples_blur_a_mesh(device: &Device) {
    let velocities = rates("velocities", &[(1, "(0, 0, 0)"), (2, "(96, 0, 0)"), (3, "(-48, 0, 0)")]);
    let by_velocities = moving_card(&[(1.0, 0.0), (2.0, 0.0), (3.0, 0.0)], &velocities);
    let by_samples = moving_card(&[(1.0, 0.0), (1.5, -2.0), (2.0, 0.0), (2.5, 2.0), (3.0, 0.0)], "");
    let keys = "render.shutter = 1\nrender.size = [16,2]\nrender.spp = 256\nrender.transparent = true";
    for (card, mode) in [(&by_velocities, Mode::Fast), (&by_samples, Mode::Exact)] {
        let (scene, _) = read(&format!("{card}{CAMERA}"), keys);
        let image = render_frame(device, &scene, mode, 2);
        // Column 12 is centred on X = 2.25, which is covered once the centre has passed 1.25.
        assert_near(image.pixels[8].w, 0.5, 0.04);
        assert_near(image.pixels[12].w, 0.1875, 0.04);
    }
}

#[test]
fn one_sample_is_carried_on_by_its_velocities_and_accelerations() {
    let rates = rates("velocities", &[(1, "(0, 0, 2)")]) + &rates("accelerations", &[(1, "(0, 0, 32)")]);
    assert_heights(&read(&moving_card(&[(1.0, 0.0)], &rates), "").0, [0.0, 1.5, 5.0, 10.5]);
}

#[test]
fn a_frame_follows_its_own_velocities_for_the_whole_of_its_cameras_shutter() {
    let velocities = rates("velocities", &[(1, "(24, 0, 0)"), (2, "(-48, 0, 0)")]);
    let camera = "def Camera \"C\" {\ndouble shutter:open = -0.25\ndouble shutter:close = 3\n}";
    let (scene, _) = read(&(moving_card(&[(1.0, 0.0), (2.0, 5.0)], &velocities) + camera), "");
    for (frame, offset, x) in [(1, -0.25, -0.25), (1, 3.0, 3.0), (2, -0.25, 5.5), (2, 0.5, 4.0)] {
        assert_near(centre(&scene, frame, offset), x, 1e-5);
    }
}

#[test]
fn samples_beyond_the_stages_frames_blur_its_first_and_last() {
    let (scene, _) = read(&moving_card(&[(-1.0, -2.0), (27.0, 26.0)], ""), "render.shutter = 1");
    assert_near(centre(&scene, 1, -0.5), -0.5, 1e-5);
    assert_near(centre(&scene, 25, 0.5), 24.5, 1e-5);
}

#[test]
fn velocities_cost_nothing_where_nothing_blurs() {
    let frames = Vec::from_iter((1..=25).map(|frame| (frame as f32, 0.0)));
    let velocities = rates("velocities", &Vec::from_iter((1..=25).map(|frame| (frame, "(24, 0, 0)"))));
    let card = moving_card(&frames, &velocities);
    assert!(read(&card, "").0.models[0].asset.deforming.is_none());
    assert_near(centre(&read(&card, "render.aov = ['motion']").0, 3, 1.0), 1.0, 1e-5);
}

#[test]
fn a_retimed_mesh_keeps_its_subframe_samples() {
    let card = moving_card(&[(1.0, 0.0), (2.0, 0.0), (2.5, 3.0), (3.0, 0.0)], "");
    let (scene, warnings) = read(&card, "render.shutter = 1\n/Card.speed = 0.5");
    assert_near(centre(&scene, 4, 0.0), 3.0, 1e-5);
    assert_eq!(warnings, "");

    let uneven =
        moving_card(&[(1.0, 0.0), (2.31, 3.0), (3.0, 0.0)], &rates("velocities", &[(1, "(1, 0, 0)")]));
    let (_, warnings) = read(&uneven, "/Card.speed = 0.5");
    assert!(
        warnings.contains("/Card: approximated: uneven samples") && warnings.contains("velocities"),
        "{warnings}"
    );
}

#[test]
fn a_stage_as_one_asset_keeps_its_subframe_samples() {
    let usd = format!("#usda 1.0\n{}", moving_card(&[(1.0, 0.0), (1.25, 3.0), (2.0, 0.0)], ""));
    let folder = folder(&[("a.usda", usd.as_bytes())]);
    let asset = read_model(&folder.path().join("a.usda"), 24.0, &Default::default()).unwrap();
    assert_near(asset.baked(Some(0), 0.25 / 24.0).positions[0].x, 2.0, 1e-5);
}
