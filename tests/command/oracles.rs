//! Renders that are held against other programs'.

use crate::Studio;
use assert_cmd::cargo::cargo_bin;

#[test]
#[ignore = "needs Python's Mitsuba"]
fn scenes_agree_with_mitsuba_pixel_by_pixel() {
    let scenes = Studio::new().oracle("mitsuba_scenes.py", &[cargo_bin!("tetrace").to_str().unwrap()]);
    println!("{scenes:#}");
    assert!(scenes.as_object().unwrap().len() >= 6);
    for (name, found) in scenes.as_object().unwrap() {
        let figure = |key: &str| found[key].as_f64().unwrap();
        assert!((figure("ratio") - 1.0).abs() < 0.01 && figure("rejected") < 0.0025, "{name}: {found}");
        assert!(figure("rejected_if_brighter") > 0.05, "{name} is too noisy to tell anything: {found}");
    }
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_marker_lands_where_blender_puts_it() {
    let studio = Studio::new();
    let found = studio.oracle("blender_marker.py", &[]);
    let cases = found["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 8);
    for case in cases {
        let (camera, marker) = (case["camera"].as_str().unwrap(), &found["marker"]);
        studio.write(
            "marker.toml",
            format!(
                "first_frame = 0\ncamera = {{ {camera} }}
            assets.marker = {{ builtin = 'sphere', triangles = 2000, materials.'*'.emission = [1, 1, 1] }}
            place = [{{ asset = 'marker', position = {marker}, scale = 0.08 }}]"
            ),
        );
        studio.run(
            &format!(
                "render marker.toml --size 320x180 --spp 64 --bounces 0 --frames {} -o a.exr",
                case["frame"]
            ),
            0,
        );
        let pixels = &studio.pixels("a.exr")["G"];
        let moment = pixels
            .iter()
            .enumerate()
            .map(|(i, &value)| (glam::vec2((i % 320) as f32, (i / 320) as f32) + 0.5) * value);
        let centre = moment.sum::<glam::Vec2>() / pixels.iter().sum::<f32>();
        let miss = centre.distance(serde_json::from_value(case["pixel"].clone()).unwrap());
        println!("{miss} pixels");
        assert!(miss < 0.1, "{case}: {centre}");
    }
}
