//! Renders that are held against other programs'.

use crate::{Studio, relative_error};
use assert_cmd::cargo::cargo_bin;
use glam::{Vec2, vec2};
use std::path::Path;

#[test]
#[ignore = "needs Python's Mitsuba"]
fn scenes_agree_with_mitsuba_pixel_by_pixel() {
    let scenes = Studio::new().oracle("mitsuba_scenes.py", &[cargo_bin!("tetrace").to_str().unwrap()]);
    println!("{scenes:#}");
    assert!(scenes.as_object().unwrap().len() >= 6);
    for (name, found) in scenes.as_object().unwrap() {
        let figure = |key: &str| found[key].as_f64().unwrap();
        assert!((figure("ratio") - 1.0).abs() < 0.01, "{name}: {found}");
        assert!(figure("rejected") < 0.0025, "{name}: {found}");
        assert!(figure("rejected_if_brighter") > 0.05, "{name} is too noisy to tell anything: {found}");
    }
}

#[test]
#[ignore = "needs Blender's bpy, and the shared assets"]
fn grids_have_the_optical_depths_that_openvdb_reads_from_them() {
    let assets = std::path::absolute(crate::assets()).unwrap();
    let arguments = [cargo_bin!("tetrace"), &assets].map(|path| path.to_str().unwrap());
    let errors = Studio::new().oracle("openvdb_grids.py", &arguments);
    println!("{errors:#}");
    assert!(errors.as_object().unwrap().len() >= 8);
    for (name, error) in errors.as_object().unwrap() {
        assert!(error.as_f64().unwrap() < 0.03, "{name}: {error}");
    }
}

/// The centre of brightness of a picture that is `width` pixels wide, in pixels from its top left corner.
pub fn centroid(pixels: &[f32], width: usize) -> Vec2 {
    let mut moment = Vec2::ZERO;
    for (index, &value) in pixels.iter().enumerate() {
        let pixel_centre = vec2((index % width) as f32, (index / width) as f32) + 0.5;
        moment += pixel_centre * value;
    }
    moment / pixels.iter().sum::<f32>()
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_marker_lands_where_blender_puts_it() {
    let studio = Studio::new();
    let found = studio.oracle("blender_marker.py", &[]);
    let cases = found["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 8);
    for case in cases {
        let camera = case["camera"].as_str().unwrap();
        let frame = &case["frame"];
        let marker = &found["marker"];
        studio.write(
            "marker.toml",
            format!(
                "first_frame = 0\ncamera = {{ {camera} }}
            assets.marker = {{ builtin = 'sphere', triangles = 2000, materials.'*'.emission = [1, 1, 1] }}
            place = [{{ asset = 'marker', position = {marker}, scale = 0.08 }}]"
            ),
        );
        let line =
            format!("render marker.toml --size 320x180 --spp 64 --bounces 0 --frames {frame} -o a.exr");
        studio.run(&line, 0);
        let centre = centroid(&studio.pixels("a.exr")["G"], 320);
        let expected: Vec2 = serde_json::from_value(case["pixel"].clone()).unwrap();
        let miss = centre.distance(expected);
        println!("{miss} pixels");
        assert!(miss < 0.1, "{case}: {centre}");
    }
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_scene_from_blender_has_cycless_coverage_in_all_four_formats() {
    let studio = Studio::new();
    let cycles_renders = studio.oracle("blender_formats.py", &[]);
    let alpha = |name: &str| studio.pixels(name).remove("A").unwrap();
    for file in ["scene.glb", "scene.usdc", "scene.fbx", "scene.abc"] {
        // A stage is a shot by itself. A model's shot needs only its camera.
        let is_stage = matches!(file, "scene.usdc" | "scene.abc");
        let input = if is_stage { file } else { "model.toml" };
        studio.write(
            "model.toml",
            format!("camera.file = '{file}'\nassets.all.file = '{file}'\nplace = [{{ asset = 'all' }}]"),
        );
        let flags = "--set render.transparent=true --size 128x72 --frames 1,7,12 --bounces 0 -o #.exr";
        studio.run(&format!("render {input} {flags}"), 0);
        for (frame, cycles_file) in cycles_renders.as_object().unwrap() {
            let ours = alpha(&format!("{frame}.exr"));
            let theirs = alpha(cycles_file.as_str().unwrap());
            let error = relative_error(&ours, &theirs);
            println!("{file}, frame {frame}: {error}");
            assert!(error < 0.02, "{file}, frame {frame}: {error}");
        }
    }
    for file in ["scene.glb", "scene.usdc", "scene.fbx"] {
        studio.says(&format!("info {file}"), 0, "lights: 2");
    }
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_schema_takes_every_example_and_no_misspelt_or_impossible_key() {
    let studio = Studio::new();
    let absolute = |path: &Path| std::path::absolute(path).unwrap().display().to_string();
    studio.write("misspelt.toml", "render.sps = 1");
    studio.write("negative.toml", "environment.intensity = -1");
    studio.write("kind.toml", "light = [{ type = 'torch' }]");
    let schema = absolute(Path::new("docs/shot.schema.json"));
    let mut shots: Vec<String> = vec!["misspelt.toml".into(), "negative.toml".into(), "kind.toml".into()];
    let examples = std::fs::read_dir("scenes").unwrap().map(|entry| absolute(&entry.unwrap().path()));
    shots.extend(examples.filter(|file| file.ends_with(".toml")));

    let mut arguments = vec![schema.as_str()];
    arguments.extend(shots.iter().map(String::as_str));
    let is_valid = studio.oracle("check_schema.py", &arguments);
    assert!(arguments.len() > 7, "{is_valid:#}");
    for shot in &shots {
        let is_example = shot.contains("scenes/");
        assert!(is_valid[shot] == is_example, "{is_valid:#}");
    }
}
