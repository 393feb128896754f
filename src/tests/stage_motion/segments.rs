//! Long caches, of which a frame reads only its own segment.

use super::{FACES, card, card_points, points_at};
use crate::scene::{KeyOverride, Scene, ShotRequest};
use crate::tests::fixtures::{assert_near, folder};
use std::path::Path;

const FRAMES: i32 = 300;

/// An attribute's samples at every frame.
fn samples(value_at: impl Fn(i32) -> String) -> String {
    format!(
        "{{ {} }}",
        Vec::from_iter((1..=FRAMES).map(|frame| format!("{frame}: {}", value_at(frame)))).join(", ")
    )
}

/// A card whose Z is its frame's number.
fn rising_card() -> String {
    let points = samples(|frame| card_points(0.0, frame as f32));
    format!("def Mesh \"Card\" {{\n{FACES}\npoint3f[] points.timeSamples = {points}\n}}")
}

/// Reads the part of a stage that holds a frame, for a shutter of one frame.
pub fn read_file_for(path: &Path, frame: i32, keys: &[&str]) -> Scene {
    let overrides: Vec<KeyOverride> = keys.iter().map(|key| key.parse().unwrap()).collect();
    let request =
        ShotRequest { is_for_one_frame: true, frame: Some(frame), shutter: Some(1.0), ..Default::default() };
    Scene::read_for(path, request, &overrides, &Default::default()).unwrap()
}

fn read_for(prims: &str, frame: i32, keys: &[&str]) -> Scene {
    let usd = format!("#usda 1.0\n(\nstartTimeCode = 1\nendTimeCode = {FRAMES}\n)\n{prims}");
    read_file_for(&folder(&[("a.usda", usd.as_bytes())]).path().join("a.usda"), frame, keys)
}

pub fn key_count(scene: &Scene) -> usize {
    scene.models.iter().flat_map(|model| &model.asset.deforming).map(|mesh| mesh.binding.key_count()).sum()
}

fn held_frames(scene: &Scene) -> Vec<i32> {
    (-1..FRAMES + 2).filter(|&frame| scene.holds(frame)).collect()
}

#[track_caller]
fn assert_height(scene: &Scene, frame: i32, offset: f64, height: f32) {
    assert_near(points_at(scene, frame, offset)[0].z, height, 1e-4);
}

#[test]
fn a_frame_reads_its_segment_and_what_the_shutter_sees_beyond_it() {
    let scene = read_for(&rising_card(), 150, &[]);
    assert_eq!(held_frames(&scene), Vec::from_iter(129..=192));
    assert_eq!(key_count(&scene), 64 + 2);
    assert_height(&scene, 129, -0.5, 128.5);
    assert_height(&scene, 150, 0.25, 150.25);
    assert_height(&scene, 192, 0.5, 192.5);
}

#[test]
fn all_segments_share_one_default_camera() {
    let [early, late] = [1, 290].map(|frame| read_for(&rising_card(), frame, &[]).view(0.0).camera_to_world);
    assert_eq!(early, late);
}

#[test]
fn a_frame_beyond_the_stage_loops_its_cache() {
    let scene = read_for(&rising_card(), FRAMES + 1, &[]);
    assert_eq!(held_frames(&scene), [-1, 0, FRAMES + 1]);
    assert_height(&scene, FRAMES + 150, 0.0, 150.0);
}

#[test]
fn a_shot_of_another_rate_finds_its_segment() {
    let scene = read_for(&rising_card(), 1255, &["fps=48", "first_frame=1000"]);
    assert!(scene.holds(1128) && scene.holds(1255) && !scene.holds(1256));
    assert_height(&scene, 1255, 0.5, 128.75);
}

#[test]
fn only_an_edit_that_retimes_the_cache_itself_reads_all_of_it() {
    let prims = format!("{}\ndef Cube \"Bush\" {{}}", rising_card());
    let retimed = read_for(&prims, 1, &["/Card.time_offset=10"]);
    assert_height(&retimed, 1, 0.0, 241.0);
    assert!(retimed.holds(FRAMES));
    assert!(key_count(&read_for(&prims, 1, &["/Bush.wind.strength=0.1"])) < 70);
}

#[test]
fn an_instancer_has_only_the_instances_of_its_segment() {
    // Each instance lives for ten frames.
    let prims = format!(
        "def PointInstancer \"P\" {{
            rel prototypes = </P/Card>
            int[] protoIndices = [0]
            int64[] ids.timeSamples = {}
            point3f[] positions.timeSamples = {}
            {}
        }}",
        samples(|frame| format!("[{}]", frame / 10)),
        samples(|frame| format!("[(0, 0, {frame})]")),
        card("")
    );
    let scene = read_for(&prims, 150, &[]);
    assert_eq!(Vec::from_iter(scene.copies.iter().flat_map(|copy| copy.number)), Vec::from_iter(12..=19));
    assert_height(&scene, 129, -0.5, 128.5);
    assert_height(&scene, 192, 0.5, 192.5);
}

#[test]
fn a_mesh_with_new_faces_and_velocities_at_each_frame_is_read_a_frame_at_a_time() {
    // It is empty at first, and an edit must be able to name it even then.
    let points = samples(|frame| if frame < 100 { "[]".into() } else { card_points(0.0, frame as f32) });
    let prims = format!(
        "def Mesh \"Fluid\" {{
            int[] faceVertexCounts = [3]
            int[] faceVertexIndices.timeSamples = {}
            point3f[] points.timeSamples = {points}
            vector3f[] velocities.timeSamples = {}
        }}",
        samples(|frame| format!("[0, 1, {}]", 2 + frame % 2)),
        samples(|_| format!("[{}]", ["(0, 0, -48)"; 4].join(", "))),
    );
    let scene = read_for(&prims, 150, &[]);
    assert_eq!((held_frames(&scene), key_count(&scene)), (vec![150], 3));
    assert_height(&scene, 150, 0.5, 149.0);
    assert!(read_for(&prims, 5, &["/Fluid.holdout=true"]).copies.is_empty());
}

#[test]
fn value_clips_of_other_segments_stay_shut() {
    // Each frame has a clip, which raises the card's points by its number and its transform by twice that.
    let clip = |frame: i32| {
        let points = card_points(0.0, frame as f32);
        format!(
            "#usda 1.0
            def \"Card\" {{
                point3f[] points.timeSamples = {{ {frame}: {points} }}
                double xformOp:translateZ.timeSamples = {{ {frame}: {} }}
            }}",
            2 * frame
        )
    };
    let list = |item: fn(i32) -> String| Vec::from_iter((1..=FRAMES).map(item)).join(", ");
    let stage = format!(
        "#usda 1.0
        def Mesh \"Card\" (clips = {{ dictionary default = {{
            string primPath = \"/Card\"
            asset manifestAssetPath = @1.usda@
            asset[] assetPaths = [{}]
            double2[] active = [{}]
        }} }}) {{
            {FACES}
            point3f[] points
            double xformOp:translateZ
            uniform token[] xformOpOrder = [\"xformOp:translateZ\"]
        }}
        def Camera \"Camera\" {{}}",
        list(|frame| format!("@{frame}.usda@")),
        list(|frame| format!("({frame}, {})", frame - 1)),
    );
    let folder = folder(&[("a.usda", stage.as_bytes())]);
    for frame in (1..5).chain(125..197).chain(FRAMES - 4..=FRAMES) {
        std::fs::write(folder.path().join(format!("{frame}.usda")), clip(frame)).unwrap();
    }
    let scene = read_file_for(&folder.path().join("a.usda"), 150, &[]);
    assert_height(&scene, 129, -0.5, 3.0 * 128.5);
    assert_height(&scene, 192, 0.5, 3.0 * 192.5);
}
