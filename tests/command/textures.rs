//! Paged textures and OCIO configs, as the command meets them.

use crate::{Studio, printed};
use serde_json::Value;

/// A square that fills a picture, and emits the texture whose keys take the place of `KEYS`.
const SHOT: &str = "render = { size = [2, 2], spp = 1, bounces = 0, filter = 'box', filter_width = 1e-6 }
camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 2 }
environment.color = [0, 0, 0]
assets.card = { file = 'card.obj', materials.'*'.emission_texture = { KEYS } }
place = [{ asset = 'card' }]";

const CARD: &str =
    "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

fn write_shot(studio: &Studio, keys: &str) {
    studio.write("card.obj", CARD);
    studio.write("shot.toml", SHOT.replace("KEYS", keys));
}

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/textures/{name}")).unwrap()
}

/// A studio whose `a.obj` has this texture for its colour.
pub fn studio_with_model(texture: &str) -> Studio {
    let studio = Studio::new();
    studio.write("a.obj", format!("mtllib a.mtl\nusemtl a\n{CARD}"));
    studio.write("a.mtl", format!("newmtl a\nmap_Kd {texture}\n"));
    studio
}

/// Writes a sample, with zeros after its end up to this length.
fn write_padded(studio: &Studio, name: &str, length: u64) {
    studio.write(name, sample("levels.tx"));
    std::fs::File::options().write(true).open(studio.path(name)).unwrap().set_len(length).unwrap();
}

#[test]
fn a_frame_is_stale_once_any_tile_changes_or_appears_but_not_for_another_budget() {
    let studio = Studio::new();
    write_shot(&studio, "file = 'a.<UDIM>.tx'");
    write_padded(&studio, "a.1001.tx", 2 << 20);
    let is_rendered = |flags: &str| {
        studio.run(&format!("render shot.toml -o a.exr --skip-existing --report report.json{flags}"), 0);
        studio.report()["frames"].as_array().is_some_and(|frames| !frames.is_empty())
    };
    assert!(is_rendered("") && studio.report()["texture_bytes_read"].as_u64().unwrap() > 0);
    assert!(!is_rendered(" --texture-memory 7"));

    let mut bytes = studio.read("a.1001.tx");
    *bytes.last_mut().unwrap() = 1;
    studio.write("a.1001.tx", bytes);
    assert!(is_rendered(""));
    studio.write("a.1034.tx", sample("levels.tx"));
    assert!(is_rendered("") && !is_rendered(""));
    studio.says("render shot.toml -o b.exr --report a.1034.tx", 2, "a.1034.tx");
}

#[test]
fn a_cage_holds_small_textures_and_names_large_ones_which_are_never_read_whole() {
    let studio = studio_with_model("maps/a.tx");
    std::fs::create_dir(studio.path("maps")).unwrap();
    let picture = |model: &str| {
        studio.says_under("-d 280000", &format!("render {model} --size 8x8 --spp 1 -o a.exr"), 0, "");
        studio.all_values("a.exr")
    };
    write_padded(&studio, "maps/a.tx", 1 << 20);
    studio.says("info a.obj", 0, "paged image files: 1, with");
    assert!(!studio.run("cook a.obj --grid 1x1x1 -o small.cage", 0).contains("too large"));

    write_padded(&studio, "maps/a.tx", 300 << 20);
    studio.says("cook a.obj --grid 1x1x1 -o cages/large.cage", 0, "too large to hold");
    assert!(studio.read("cages/large.cage").len() < 10_000);
    let expected = picture("cages/large.cage");

    std::fs::remove_file(studio.path("maps/a.tx")).unwrap();
    assert_eq!(picture("small.cage"), expected);
    studio.says("info cages/large.cage", 3, "../maps/a.tx");
}

#[test]
fn a_texture_past_the_limits_is_refused_at_once() {
    let studio = studio_with_model("a.tif");
    let tiff = |width: u32, height: u32| {
        let tags = [(256, width), (257, height), (258, 8), (262, 1), (273, 8), (277, 4), (279, 8)];
        let entries =
            tags.map(|(tag, value): (u32, u32)| [tag | 4 << 16, 1, value].map(u32::to_le_bytes).concat());
        [&b"II*\0\x08\0\0\0\x07\0"[..], &entries.concat(), &[0; 4]].concat()
    };
    for (width, height, words) in [
        (65_537, 1, "a texture has 1 to 65536 pixels a side"),
        (65_536, 65_536, "convert it with maketx"),
        (20_000, 20_000, "its tile or strip 0 is too short"),
    ] {
        studio.write("a.tif", tiff(width, height));
        studio.says_under(
            "-d 1000000",
            "render a.obj --size 8x8 --spp 1 --texture-memory 50 -o a.png",
            3,
            words,
        );
    }
}

#[test]
fn a_view_or_a_config_that_is_not_there_is_refused() {
    let studio = Studio::new();
    studio.says("render shot.toml --frames 1 -o a.png --view ace", 2, "did you mean `aces`?");
    studio.write("broken.ocio", "colorspaces: [");
    let output =
        studio.command("render shot.toml -o a.png --view ocio").env("OCIO", "broken.ocio").output().unwrap();
    assert!(!output.status.success() && printed(&output).contains("broken.ocio, cannot be read"));
}

#[test]
#[ignore = "needs PyOpenColorIO"]
fn a_config_gives_textures_their_spaces_and_previews_their_views_and_counts_among_the_inputs() {
    let studio = Studio::new();
    let results = studio.oracle("ocio_spaces.py", &["."]);
    let numbers = |list: &Value| serde_json::from_value::<Vec<[f32; 3]>>(list.clone()).unwrap().concat();
    let bytes = numbers(&results["colors"]).into_iter().map(|value| (value * 255.0).round() as u8).collect();
    let colors = image::RgbImage::from_raw(2, 2, bytes).unwrap();
    for name in ["a.png", "a_film.png"] {
        colors.save(studio.path(name)).unwrap();
    }
    let run = |line: &str| {
        let output = studio.command(line).env("OCIO", "config.ocio").output().unwrap();
        assert!(output.status.success(), "{}", printed(&output));
    };
    let is_near = |found: Vec<f32>, expected: Vec<f32>, tolerance: f32| {
        found.iter().zip(&expected).all(|(found, expected)| (found - expected.max(0.0)).abs() < tolerance)
    };
    let emitted = || {
        let channels = studio.pixels("a.exr");
        Vec::from_iter((0..4).flat_map(|pixel| ["R", "G", "B"].map(|name| channels[name][pixel])))
    };

    for (keys, space) in
        [("file = 'a.png', color_space = 'working'", "working"), ("file = 'a_film.png'", "film")]
    {
        write_shot(&studio, keys);
        run("render shot.toml -o a.exr --deny-warnings");
        assert!(is_near(emitted(), numbers(&results["own"][space]), 1e-3), "{space}: {:?}", emitted());
    }
    let before = emitted();
    let lut = studio.read_text("film.spi1d");
    studio.write("film.spi1d", lut.replace("0.6", "0.7"));
    run("render shot.toml -o a.exr --skip-existing");
    assert_ne!(emitted(), before);
    studio.write("film.spi1d", lut);

    write_shot(&studio, "file = 'a.png', color_space = 'raw'");
    for (flag, view) in [("ocio", "Plain"), ("Film", "Film"), ("Monitor/Plain", "Plain")] {
        run(&format!("render shot.toml -o view.png --view {flag}"));
        let shown = image::open(studio.path("view.png")).unwrap().into_rgb32f().into_raw();
        assert!(is_near(shown, numbers(&results["views"][view]), 0.6 / 255.0), "{flag}");
    }
}
