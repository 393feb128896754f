//! `tetrace render`: its frames, its report, its exit codes, and how it stops.

use crate::{SHOT, Studio};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn a_shot_renders_its_frames_and_reports_them() {
    let studio = Studio::new();
    studio.says("render shot.toml --report report.json", 0, "device: cpu");
    let report = studio.report();
    assert_eq!(report["device"], json!("cpu"));
    assert_eq!(report["animated_triangles"], json!(60));
    assert!(report["tets"].as_u64().unwrap() > 5);
    assert!(report["memory_bytes"].as_u64().unwrap() > 24 * 16 * 16);
    assert_eq!(report["frames"].as_array().unwrap().len(), 3);
    let last = &report["frames"][2];
    assert_eq!(last["frame"], json!(3));
    assert_eq!(last["path"], json!("output/shot.0003.exr"));
    assert!(["animate_ms", "build_ms", "trace_ms"].iter().all(|key| last[key].is_f64()));
    assert_eq!(std::fs::read_dir(studio.path("output")).unwrap().count(), 3);
}

#[test]
fn pixels_depend_on_the_seed_and_not_on_threads_caches_or_other_frames() {
    let studio = Studio::new();
    studio.run("render shot.toml -o all.#.exr", 0);
    for entry in std::fs::read_dir(studio.path("cache")).unwrap() {
        std::fs::write(entry.unwrap().path(), "a damaged entry of the cache").unwrap();
    }
    let mut alone = studio.command("render shot.toml --frames 3 -o alone.exr");
    assert!(alone.env("RAYON_NUM_THREADS", "1").output().unwrap().status.success());
    studio.run("render shot.toml --frames 3 -o cached.exr", 0);
    studio.run("render shot.toml --frames 3 --seed 9 -o other.exr", 0);
    let expected = studio.pixels("all.3.exr");
    assert!(studio.pixels("alone.exr") == expected);
    assert!(studio.pixels("cached.exr") == expected);
    assert!(studio.pixels("other.exr") != expected);
}

#[test]
fn a_png_is_the_srgb_picture() {
    let studio = Studio::new();
    studio.write(
        "sky.toml",
        "camera = { position = [0, 0, 0], look_at = [0, 0, 1] }\nenvironment.color = [0, 0.2159, 0.5]",
    );
    studio.run("render sky.toml --size 5x3 --spp 1 -o sky.PNG", 0);
    let picture = image::load_from_memory(&studio.read("sky.PNG")).unwrap().into_rgba8();
    assert_eq!(picture.dimensions(), (5, 3));
    assert_eq!(picture[(4, 2)], image::Rgba([0, 128, 188, 255]));
}

#[test]
fn a_stray_copy_is_named_and_changes_nothing() {
    let studio = Studio::new();
    let shot = format!("{SHOT}[camera]\nposition = [0, 2, 9]\nlook_at = [0, 0, 0]\n");
    studio.write("near.toml", &shot);
    studio.write("far.toml", shot + "[[place]]\nasset = 'cube'\nname = 'lost'\nposition = [1e11, 0, 0]");
    studio.run("render near.toml --frames 1 -o near.exr", 0);
    studio.says("render far.toml --frames 1 -o far.exr", 0, "warning: place 1 (`lost`)");
    assert!(studio.pixels("near.exr") == studio.pixels("far.exr"));
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    let studio = Studio::new();
    studio.says("render shot.toml -o one.exr", 2, "needs ####");
    studio.says("render shot.toml -o a.####.tiff", 2, ".exr or .png");
    studio.says("render shot.toml --size 20000x10", 2, "16384");
    studio.says("render shot.toml --mode strict --epsilon 0.01", 2, "no overlap");
    studio.says("render absent.toml", 3, "absent.toml");
    studio.says("render shot.toml --device optix", 5, "NVIDIA");
    let vast = SHOT.replace("[2, 3, 2]", "[60, 60, 60]").replace("count = 5", "count = 100000");
    studio.write("vast.toml", vast);
    studio.says("render vast.toml --lod 0", 6, "the limit is 4294967294");
    studio.says("render shot.toml -o cube.obj/a.####.exr", 7, "cube.obj/a.0001.exr");
}

#[test]
fn a_signal_stops_the_render_and_leaves_only_whole_frames() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let studio = Studio::new();
        let mut child =
            studio.command("render shot.toml --frames 1-900000").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with("frame 3")));
        drop(lines);
        Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));

        let paths = std::fs::read_dir(studio.path("output")).unwrap().map(|entry| entry.unwrap().path());
        let (frames, others): (Vec<_>, Vec<_>) = paths.partition(|path| path.extension().unwrap() == "exr");
        assert!(frames.len() >= 3);
        for frame in &frames {
            exr::prelude::read_all_data_from_file(frame).unwrap();
        }
        // The frame that was being sampled may be kept, and so may the one that was being written.
        assert!(others.len() <= 2, "{others:?}");
        assert!(others.iter().all(|path| path.extension().unwrap() == "checkpoint"), "{others:?}");
    }
}

#[test]
fn the_readmes_shot_shows_a_moving_forest() {
    let studio = Studio::new();
    studio.write("forest.toml", include_str!("../../scenes/forest.toml"));
    studio.run("render forest.toml --frames 1,4 --size 64x36 --spp 4 -o #.png", 0);
    let [first, later] = ["1.png", "4.png"].map(|name| image::open(studio.path(name)).unwrap().into_rgb8());
    let green = first.pixels().filter(|pixel| pixel[1] > pixel[0] && pixel[1] > pixel[2]).count();
    assert!(green > 64 * 36 / 3 && first != later, "{green}");
}
