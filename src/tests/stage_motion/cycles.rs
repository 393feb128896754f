//! Cycles in a stage of 25 frames, which loop at their own lengths once an edit retimes them.

use super::{FACES, card, card_points, points_at, read, read_file};
use crate::tests::fixtures::assert_near;
use std::f32::consts::TAU;
use std::ops::RangeInclusive;

/// A card that is at the height of these samples, by its skeleton, its points, or its transform within a component.
fn each_kind(frames: RangeInclusive<i32>, height: impl Fn(i32) -> f32) -> [String; 3] {
    let samples = |value: &dyn Fn(f32) -> String| {
        let items = frames.clone().map(|frame| format!("{frame}: {}", value(height(frame))));
        format!("{{ {} }}", Vec::from_iter(items).join(", "))
    };
    let skinned = card(
        "rel skel:skeleton = </It/Bones>
        int[] primvars:skel:jointIndices = [0]
        float[] primvars:skel:jointWeights = [1]",
    );
    let skeleton = format!(
        r#"def SkelRoot "It" (apiSchemas = ["SkelBindingAPI"]) {{
            rel skel:animationSource = </It/Bob>
            def Skeleton "Bones" {{
                uniform token[] joints = ["hip"]
                uniform matrix4d[] bindTransforms = [((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]
            }}
            def SkelAnimation "Bob" {{
                uniform token[] joints = ["hip"]
                float3[] translations.timeSamples = {}
            }}
            {}
        }}"#,
        samples(&|z| format!("[(0, 0, {z})]")),
        skinned.replacen('{', "(apiSchemas = [\"SkelBindingAPI\"]) {", 1),
    );
    let points = samples(&|z| card_points(0.0, z));
    let cache = format!("def Mesh \"It\" {{\n{FACES}\npoint3f[] points.timeSamples = {points}\n}}");
    let lifted = card(&format!(
        "double xformOp:translateZ.timeSamples = {}\nuniform token[] xformOpOrder = [\"xformOp:translateZ\"]",
        samples(&|z| z.to_string())
    ));
    [skeleton, cache, format!("def Xform \"It\" (kind = \"component\") {{\n{lifted}\n}}")]
}

#[track_caller]
fn assert_plays(prims: &str, keys: &str, height: impl Fn(i32) -> f32) {
    let (scene, _) = read(prims, keys);
    assert_eq!(scene.frames.len(), 25);
    for frame in 1..=25 {
        let found = points_at(&scene, frame, 0.0)[0].z;
        assert!((found - height(frame)).abs() < 1e-4, "{found} at frame {frame} of {prims}");
    }
}

#[test]
fn a_retimed_cycle_loops_at_its_own_length_whether_or_not_its_last_sample_repeats_its_first() {
    for (frames, period) in [(1..=11, 10.0), (1..=10, 10.0), (4..=14, 10.0), (1..=41, 40.0), (1..=40, 40.0)] {
        let height = |frame: i32| (TAU * frame as f32 / period).sin();
        for prims in each_kind(frames, height) {
            assert_plays(&prims, "/It.time_offset = 0.75", |frame| height(frame + 18));
            assert_plays(&prims, "/It.speed = 2", |frame| height(2 * frame - 1));
        }
    }
}

#[test]
fn a_cycle_that_is_not_retimed_holds_its_last_sample_beside_one_that_is() {
    let height = |frame: i32| (TAU * frame as f32 / 10.0).sin();
    for prims in each_kind(1..=11, height) {
        assert_plays(&prims, "", |frame| height(frame.min(11)));
        let with_twin = format!("{prims}\ndef \"Twin\" (references = </It>) {{}}");
        let (scene, _) = read(&with_twin, "/Twin.time_offset = 0.75");
        let points = points_at(&scene, 20, 0.0);
        assert_eq!(scene.models.len(), 1);
        assert_near(points[0].z, height(11), 1e-4);
        assert_near(points[4].z, height(38), 1e-4);
    }
}

#[test]
fn a_motion_that_never_comes_back_is_no_cycle() {
    for prims in each_kind(1..=10, |frame| frame as f32) {
        assert_plays(&prims, "/It.time_offset = 0.25", |frame| ((frame + 5) % 25 + 1).min(10) as f32);
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn cesium_man_walks_on_past_the_end_of_a_shorter_stage() {
    let assets = crate::tests::real_assets::path("");
    let (retimed, _) = read_file(&assets.join("../cases/usd/loop.toml"), "");
    let (whole, _) = read_file(&assets.join("usd/CesiumMan.usdz"), "");
    for frame in 1..=36 {
        let expected = points_at(&whole, (frame + 17) % 48 + 1, 0.0);
        let found = points_at(&retimed, frame, 0.0);
        assert!(found.iter().zip(&expected).all(|(a, b)| a.distance(*b) < 1e-4), "frame {frame}");
    }
}
