//! Shots and models that are wrong or damaged. Each is refused with exit code 3 and its cause.

use crate::{CUBE, SHOT, Studio, formats::binary_ply};

#[test]
fn a_bad_shot_exits_3_and_names_the_cause() {
    let studio = Studio::new();
    for (from, to, cause) in [
        ("spp = 2", "sps = 2", "did you mean `spp`"),
        ("spp = 2", "spp = 0", "`spp` must be"),
        ("spp = 2", "spp = ", "line 3"),
        ("spp = 2", "shutter = -0.5", "line 3"),
        ("spp = 2", "aov = ['dept']", "did you mean `depth`"),
        ("spp = 2", "crop = [0, 0, 25, 4]", "within 24x16"),
        ("spp = 2", "diffuse_bounces = 0", "at least 1"),
        ("[render]", "camera.position = [0, 0, 1]\n[render]", "`look_at`"),
        ("[render]", "camera.file = 'cube.obj'\n[render]", "must be glTF"),
        (
            "[render]",
            "camera = { position = [0, 0, 1], look_at = [0, 0, 0], fov = 9, focal_length = 50 }\n[render]",
            "only one of",
        ),
        (
            "[render]",
            "camera = { look_at = [0, 0, 0], key = [{ frame = 2 }, { frame = 2 }] }\n[render]",
            "must rise",
        ),
        ("[render]", "light = [{ type = 'sphere', position = [0, 0, 0] }]\n[render]", "needs a `radius`"),
        (
            "[render]",
            "light = [{ type = 'point', position = [0, 0, 0], size = [1, 1] }]\n[render]",
            "has no `size`",
        ),
        ("color = [0.25, 0.5, 2]", "daylight.elevation = -5", "0 to 90"),
        ("grid = [2, 3, 2]", "materials.defualt.roughness = 0", "did you mean `default`"),
        ("grid = [2, 3, 2]", "materials.default.roughness = 2", "0 to 1"),
        ("count = 5", "count = 5\nholdout = true\nshadow_catcher = true", "both"),
        ("\"1-3\"", "\"3-1\"", "backwards"),
        ("[0.25, 0.5, 2]", "[0.25, nan, 2]", "line 7"),
        ("color = [0.25, 0.5, 2]", "file = 'dawn.hdr'", "dawn.hdr"),
        ("cube.obj", "cuboid.obj", "cuboid.obj"),
        ("cube.obj", "shot.toml", "not supported"),
        ("[2, 3, 2]", "[2, 3, 2000]", "1 to 256"),
        ("asset = \"cube\"", "asset = \"cub\"", "did you mean `cube`"),
        ("count = 5", "count = 5000000000", "the limit is"),
        ("count = 5", "count = 5\nclip = 'Run'", "no clip `Run`"),
        ("area = [6, 6]", "", "`area`"),
    ] {
        studio.write("bad.toml", SHOT.replace(from, to));
        studio.says("render bad.toml", 3, cause);
    }
    assert!(!studio.path("output").exists());
}

#[test]
fn a_bad_model_exits_3_and_names_the_cause() {
    let studio = Studio::new();
    for (name, text, cause) in [
        ("a.obj", CUBE.replace("f 1 3", "f 1 30"), "a.obj"),
        ("a.obj", CUBE.replace("v 1 1 1", "v 1 one 1"), "line 8"),
        ("a.obj", CUBE.replace("v 1 1 1", "v 1 nan 1"), "NaN"),
        ("a.obj", format!("mtllib gone.mtl\n{CUBE}"), "gone.mtl"),
        ("a.obj", String::new(), "no triangles"),
        ("a.obj", "v 0 0 0\nf 1 1 1".into(), "no area"),
        (
            "a.ply",
            "ply\nformat ascii 1.0\nelement vertex 4000000000\nproperty float x\nend_header\n".into(),
            "cut off",
        ),
        ("a.gltf", r#"{"asset": {"version": "2.0"}, "nodes": ["#.into(), "cut off"),
        ("a.glb", "glTF".into(), "cut off"),
        ("a.cage", CUBE.into(), "not a .cage"),
    ] {
        studio.write(name, text);
        studio.says(&format!("cook {name} -o out.cage"), 3, cause);
    }
}

#[test]
fn a_file_cut_off_anywhere_exits_3() {
    let studio = Studio::new();
    studio.run("cook cube.obj --grid 1x1x1", 0);
    for (name, whole) in [("cut.cage", studio.read("cube.cage")), ("cut.ply", binary_ply())] {
        for length in (0..whole.len()).rev().step_by(whole.len() / 24) {
            studio.write(name, &whole[..length]);
            studio.says(&format!("info {name}"), 3, name);
        }
    }
}

#[test]
fn a_damaged_or_newer_cage_says_so() {
    let studio = Studio::new();
    studio.run("cook cube.obj", 0);
    // Byte 8 is in the format's version, and byte 100 is in the first chunk's data.
    for (offset, cause) in [(8, "newer Tetrace"), (100, "checksum")] {
        let mut bytes = studio.read("cube.cage");
        bytes[offset] ^= 64;
        studio.write("bad.cage", bytes);
        studio.says("render bad.cage", 3, cause);
    }
}
