//! Input just past each limit in docs/limits.md.

use crate::{SHOT, Studio};

#[test]
fn a_flag_past_its_limit_is_refused_with_the_limit() {
    let studio = Studio::new();
    for (flags, limit) in [
        ("--size 16385x1", "16384"),
        ("--spp 1048577", "1048576"),
        ("--bounces 1025", "1024"),
        ("--shutter 1025", "1024"),
        ("--overscan 4097", "4096"),
        ("--frames 0-1000000", "1000000"),
        ("--grid 257x1x1", "256"),
    ] {
        studio.says(&format!("render cube.obj {flags}"), 2, limit);
    }
}

#[test]
fn each_kind_of_bounce_has_the_limit_of_all_bounces() {
    let studio = Studio::new();
    studio.write("a.usda", "#usda 1.0\ndef Cube \"A\" {}\n");
    for key in ["diffuse_bounces", "specular_bounces", "transmission_bounces"] {
        let words = format!("`{key}` must be at least 1, which is direct light alone, and at most 1024");
        studio.write("a.toml", SHOT.replace("spp = 2", &format!("{key} = 1025")));
        studio.says("render a.toml", 3, &words);
        for input in ["shot.toml", "a.usda"] {
            studio.says(&format!("render {input} --set render.{key}=1025"), 3, &words);
        }
        studio.run(&format!("render shot.toml --frames 1 --set render.{key}=1024"), 0);
    }
}

#[test]
fn a_file_past_its_limit_is_refused_with_the_limit() {
    let studio = Studio::new();
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for (name, text, words) in [
        ("a.toml", SHOT.replace("count = 5", "count = 16777217"), "16777216"),
        ("a.toml", SHOT.replace("file = \"cube.obj\"", "builtin = 'tree'\ntriangles = 50000001"), "50000000"),
        ("a.toml", format!("fps = {}", nested(100_000)), "recurs"),
        (
            "a.gltf",
            format!(
                r#"{{"asset": {{"version": "2.0"}}, "nodes": [{{"extensions": {{"a": {}}}}}]}}"#,
                nested(100_000)
            ),
            "recurs",
        ),
    ] {
        studio.write(name, text);
        studio.says(&format!("render {name}"), 3, words);
    }
    assert!(!studio.path("output").exists() && !studio.path("cache").exists());
}
