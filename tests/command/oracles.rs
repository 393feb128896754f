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

#[test]
#[ignore = "needs Blender's bpy"]
fn a_scene_from_blender_has_cycless_coverage_in_all_four_formats() {
    let studio = Studio::new();
    let renders = studio.oracle("blender_formats.py", &[]);
    for file in ["scene.glb", "scene.usdc", "scene.fbx", "scene.abc"] {
        // A stage is a shot by itself. A model's shot needs only its camera.
        let input = if file.ends_with('c') { file } else { "model.toml" };
        studio.write(
            "model.toml",
            format!("camera.file = '{file}'\nassets.all.file = '{file}'\nplace = [{{ asset = 'all' }}]"),
        );
        studio.run(&format!("render {input} --set render.transparent=true --size 128x72 --frames 1,7,12 --bounces 0 -o #.exr"), 0);
        for (frame, theirs) in renders.as_object().unwrap() {
            let [ours, theirs] = [&format!("{frame}.exr"), theirs.as_str().unwrap()]
                .map(|name| studio.pixels(name).remove("A").unwrap());
            let wrong = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).sum::<f32>()
                / theirs.iter().sum::<f32>();
            println!("{file}, frame {frame}: {wrong}");
            assert!(wrong < 0.02, "{file}, frame {frame}: {wrong}");
        }
    }
    for file in ["scene.glb", "scene.usdc", "scene.fbx"] {
        studio.says(&format!("info {file}"), 0, "lights: 2");
    }
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_schema_takes_every_example_and_no_misspelt_or_impossible_key() {
    let (studio, whole) =
        (Studio::new(), |path: std::path::PathBuf| std::path::absolute(path).unwrap().display().to_string());
    studio.write("misspelt.toml", "render.sps = 1");
    studio.write("negative.toml", "environment.intensity = -1");
    studio.write("kind.toml", "light = [{ type = 'torch' }]");
    let mut files = vec![
        whole("docs/shot.schema.json".into()),
        "misspelt.toml".into(),
        "negative.toml".into(),
        "kind.toml".into(),
    ];
    files.extend(std::fs::read_dir("scenes").unwrap().map(|entry| whole(entry.unwrap().path())));
    let fits = studio.oracle("check_schema.py", &Vec::from_iter(files.iter().map(String::as_str)));
    assert!(
        files.len() > 7 && files[1..].iter().all(|name| fits[name] == name.contains("scenes/")),
        "{fits:#}"
    );
}
