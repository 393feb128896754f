//! `--deep`, whose files OpenImageIO reads, merges and flattens.

use crate::{Studio, relative_error};

/// Two blurred rows of glowing balls that pass through each other, and a slab of smoke. None lights another.
fn layers_studio() -> Studio {
    let studio = Studio::new();
    studio.write("cube.vdb", include_bytes!("../data/volumes/cube.vdb"));
    let common = "render = { size = [64, 40], spp = 128, bounces = 0, shutter = 0.5, transparent = true, deep_samples = 24 }
        camera = { position = [0, 0, 12], look_at = [0, 0, 0] }
        environment.color = [0, 0, 0]\n";
    let row = |name: &str, color: &str, slope: f32| {
        let copy = |x: f32| {
            let position = [x, slope, slope * x];
            format!(
                "[[place]]\nasset = '{name}'\nposition = {position:?}\nwind = {{ strength = 0.3, phase = 0.2 }}\n"
            )
        };
        format!("[assets.{name}]\nbuiltin = 'sphere'\ntriangles = 500\nmaterials.'*'.emission = {color}\n")
            + &[-3.0, -1.0, 1.0, 3.0].map(copy).concat()
    };
    let red = row("red", "[1, 0, 0]", 0.4);
    let green = row("green", "[0, 1, 0]", -0.4)
        + "[[volume]]\nfile = 'cube.vdb'\nscale = [4, 0.7, 2]\ndensity = 0.4\nemission = [0, 0, 0.4]\n";
    studio.write("red.toml", format!("{common}{red}"));
    studio.write("green.toml", format!("{common}{green}"));
    studio.write("both.toml", format!("{common}{red}{green}"));
    studio
}

fn floats(values: &serde_json::Value) -> Vec<f32> {
    serde_json::from_value(values.clone()).unwrap()
}

#[test]
#[ignore = "needs OpenImageIO and Open Image Denoise"]
fn flattened_by_openimageio_it_is_the_beauty() {
    let studio = layers_studio();
    for (flags, corner, tolerance) in [
        ("--overscan 2", [-2, -2], 1e-5),
        ("--crop 5,7,60,30 --compression none --set render.transparent=false", [5, 7], 1e-5),
        ("--half --denoise --set render.deep_samples=2", [0, 0], 3e-3),
    ] {
        studio.run(&format!("render both.toml --spp 16 {flags} --deep deep.exr -o flat.exr"), 0);
        let flattened = studio.oracle("oiio_deep.py", &["deep.exr"]);
        assert_eq!(flattened["corner"], serde_json::json!(corner));
        assert!((2..=24).contains(&flattened["most_samples"].as_u64().unwrap()));
        let flat = studio.pixels("flat.exr");
        for name in ["R", "G", "B", "A"] {
            let found = floats(&flattened[name]);
            assert_eq!(found.len(), flat[name].len());
            let worst = found.iter().zip(&flat[name]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(worst < tolerance, "{name} with {flags}: {worst}");
        }
    }
}

#[test]
#[ignore = "needs OpenImageIO"]
fn two_layers_merged_deep_are_the_two_rendered_together() {
    let studio = layers_studio();
    for name in ["red", "green", "both"] {
        studio.run(&format!("render {name}.toml --deep {name}.deep.exr -o {name}.exr"), 0);
    }
    let merged = studio.oracle("oiio_deep.py", &["red.deep.exr", "green.deep.exr"]);
    let [red, green, both] = ["red.exr", "green.exr", "both.exr"].map(|name| studio.pixels(name));
    for name in ["R", "G", "B", "A"] {
        let error = relative_error(&floats(&merged[name]), &both[name]);
        println!("{name}: {error}");
        assert!(error < 0.05, "{name}: {error}");
    }

    // With no depths, neither order is near it.
    let behind_green =
        Vec::from_iter(red["R"].iter().zip(&green["A"]).map(|(red, alpha)| red * (1.0 - alpha)));
    assert!(relative_error(&red["R"], &both["R"]) > 0.3 && relative_error(&behind_green, &both["R"]) > 0.3);
}

#[test]
fn a_frame_is_skipped_only_if_its_deep_file_is_whole_too() {
    let studio = Studio::new();
    let rendered = |flags: &str| {
        let line =
            format!("render shot.toml --frames 1-4 --skip-existing --report report.json -o #.exr{flags}");
        studio.run(&line, 0);
        Vec::from_iter(
            studio.report()["frames"].as_array().unwrap().iter().map(|frame| frame["frame"].clone()),
        )
    };
    let deep = " --deep deep.#.exr";
    assert_eq!(rendered("").len(), 4);
    assert_eq!(rendered(deep).len(), 4);
    assert!(rendered(deep).is_empty() && rendered("").is_empty());

    let second = studio.read("deep.2.exr");
    studio.write("deep.2.exr", &second[..second.len() - 1]);
    studio.write("deep.3.exr", second);
    std::fs::remove_file(studio.path("deep.4.exr")).unwrap();
    assert_eq!(rendered(deep), [2, 3, 4]);
    assert_eq!(rendered(&format!("{deep} --set render.deep_tolerance=0.1")).len(), 4);
}

#[test]
fn a_deep_file_needs_a_name_of_its_own_and_tells_when_its_cap_decides() {
    let studio = Studio::new();
    studio.says("render shot.toml --deep a.#.png", 2, ".exr");
    studio.says("render shot.toml --deep a.#.exr -o a.#.exr", 2, "deep frame");
    let foggy = "render shot.toml --spp 32 --set atmosphere.density=0.1 --deep a.#.exr";
    studio.says(&format!("{foggy} --set render.deep_samples=2"), 0, "wider than `deep_tolerance`");
    assert!(!studio.run(&format!("{foggy} --set render.deep_samples=128"), 0).contains("deep_tolerance"));
}
