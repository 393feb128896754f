//! What is written: EXR files as the C++ OpenEXR library reads them, previews and reviews.

use crate::{SHOT, Studio};
use glam::{Mat4, Vec4, vec2, vec3, vec4};
use image::AnimationDecoder;
use image::codecs::png::PngDecoder;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::io::Cursor;
use std::time::Duration;

const EVERY_AOV: &str = "depth,normal,position,albedo,motion,variance,samples,tet,splits,cryptomatte";

/// A studio with `corner.toml`, in which the unlit cube fills the top right quarter.
fn studio_with_corner_shot() -> Studio {
    let studio = Studio::new();
    let camera = "[camera]\nposition = [0, 0, 9]\nlook_at = [0, 0, 0]\nfov = 5\n[[place]]\nasset = 'cube'";
    let before_scatter = &SHOT[..SHOT.find("[[scatter]]").unwrap()];
    studio.write("corner.toml", format!("fps = 23.976\n{before_scatter}{camera}"));
    studio
}

/// Every number in a JSON value, however deeply its arrays nest.
fn numbers(value: &Value) -> Vec<f32> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap() as f32],
    }
}

#[test]
#[ignore = "needs Python's OpenEXR"]
fn every_kind_of_exr_is_one_part_with_every_channel() {
    let studio = studio_with_corner_shot();
    for (flags, compression, color_type, channel_count) in [
        (String::from("--compression none"), "NO_", "float32", 4),
        (format!("--aov {EVERY_AOV}"), "ZIP_", "float32", 83),
        (format!("--aov {EVERY_AOV} --half --compression piz"), "PIZ_", "float16", 83),
        ("--aov albedo --half --compression dwaa".into(), "DWAA_", "float16", 7),
        ("--compression dwab".into(), "DWAB_", "float32", 4),
    ] {
        studio.run(&format!("render corner.toml --frames 1 --size 40x36 --bounces 0 -o a.exr {flags}"), 0);
        let exr = studio.oracle("read_exr.py", &["a.exr"]);
        let header = &exr["header"];
        assert_eq!(exr["parts"], json!(1));
        assert_eq!(header["dataWindow"], json!([[0, 0], [39, 35]]));
        assert!(header["compression"].as_str().unwrap().contains(compression));

        // Only colours are ever stored as halves.
        let channel_types = exr["types"].as_object().unwrap();
        assert_eq!(channel_types.len(), channel_count);
        for (name, channel_type) in channel_types {
            let is_color = name.ends_with(['R', 'G', 'B', 'A']) && !name.starts_with("variance");
            let expected_type = if is_color { color_type } else { "float32" };
            assert!(channel_type == expected_type, "{name}");
            assert!(name.matches('.').count() <= 1, "{name}");
        }

        // The cube is black, and the sky has its colour.
        let pixel = |x: usize, y: usize| {
            Vec4::from_array(["R", "G", "B", "A"].map(|name| numbers(&exr["channels"][name][y][x])[0]))
        };
        let loss = if compression.starts_with("DWA") { 0.03 } else { 0.0 };
        assert!(pixel(35, 5).abs_diff_eq(Vec4::W, loss), "{flags}");
        for sky in [pixel(5, 5), pixel(30, 35)] {
            assert!(sky.abs_diff_eq(vec4(0.25, 0.5, 2.0, 1.0), loss), "{flags}");
        }
    }
}

#[test]
#[ignore = "needs Python's OpenEXR"]
fn the_header_has_the_windows_the_camera_and_the_settings() {
    let studio = studio_with_corner_shot();
    let line = concat!(
        "render corner.toml --frames 2 --size 40x36 --crop 18,0,30,9 --overscan 4 ",
        "--color-space acescg --aov position,depth -o a.exr",
    );
    studio.run(line, 0);
    let exr = studio.oracle("read_exr.py", &["a.exr"]);
    let header = &exr["header"];
    assert_eq!(header["dataWindow"], json!([[14, -4], [33, 12]]));
    assert_eq!(header["displayWindow"], json!([[0, 0], [39, 35]]));
    assert_eq!(
        numbers(&header["chromaticities"]),
        [0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767]
    );
    assert_eq!(header["framesPerSecond"], json!("24000/1001"));
    assert_eq!(header["tetrace/samples"], json!(2));
    assert_eq!(header["tetrace/version"], env!("CARGO_PKG_VERSION"));
    assert!(header["tetrace/renderSeconds"].as_f64() > header["tetrace/traceSeconds"].as_f64());

    // The point that pixel (29, 6) shows goes back to that pixel. It is at (15, 10) in the data window.
    let channel = |name: &str| numbers(&exr["channels"][name][10][15])[0];
    let matrix = |name: &str| Mat4::from_cols_slice(&numbers(&header[name]));
    let point = vec3(channel("P.X"), channel("P.Y"), channel("P.Z"));
    let depth = channel("Z");
    let in_pixels = matrix("worldToNDC").project_point3(point).truncate() * vec2(40.0, 36.0);
    assert!(in_pixels.abs_diff_eq(vec2(29.5, 6.5), 1e-3));
    let in_camera = matrix("worldToCamera").transform_point3(point);
    assert!(in_camera.abs_diff_eq(point.with_z(depth), 1e-4));
    assert_eq!(depth, 8.0);
}

#[test]
#[ignore = "needs Python's OpenEXR"]
fn a_hundred_thousand_names_keep_exact_ids_and_a_whole_manifest() {
    let studio = Studio::new();
    let crowd = "count = 100000\nname = 'chêne \"noir\" \\ 森'\narea = [300, 300]\n";
    studio.write("crowd.toml", SHOT[..SHOT.find("count").unwrap()].to_owned() + crowd);
    studio.says(
        "render crowd.toml --frames 1 --aov cryptomatte,normal --half --compression dwa -o a.exr",
        0,
        "warning: DWA",
    );
    let exr = studio.oracle("read_exr.py", &["a.exr"]);
    let header = &exr["header"];
    assert!(header["compression"].as_str().unwrap().contains("ZIP_"));

    // The key is the one that Blender writes for a layer of this name.
    let field = |name: &str| header[format!("cryptomatte/3ae39a5/{name}")].as_str().unwrap();
    assert_eq!(
        ["name", "hash", "conversion"].map(field),
        ["CryptoObject", "MurmurHash3_32", "uint32_to_float32"]
    );
    let manifest: BTreeMap<String, String> = serde_json::from_str(field("manifest")).unwrap();
    assert!(manifest.len() == 100_000 && manifest.contains_key("chêne \"noir\" \\ 森/100000"));

    // Every id in the picture is in the manifest, to the bit.
    let listed_ids: HashSet<_> = manifest.values().collect();
    let mut ids = numbers(&exr["channels"]["CryptoObject00.r"]);
    ids.retain(|&id| id != 0.0);
    assert!(ids.len() > 20);
    assert!(ids.iter().all(|id| listed_ids.contains(&format!("{:08x}", id.to_bits()))));
}

#[test]
fn dwa_gives_way_to_zip_when_there_are_data_passes() {
    let studio = studio_with_corner_shot();
    studio.says(
        "render corner.toml --frames 1 --aov normal --compression dwaa -o dwa.exr",
        0,
        "warning: DWA",
    );
    studio.run("render corner.toml --frames 1 --aov normal -o zip.exr", 0);
    assert!(studio.pixels("dwa.exr") == studio.pixels("zip.exr"));
}

#[test]
fn previews_go_through_their_view_transform() {
    let studio = Studio::new();
    studio.write(
        "grey.toml",
        "camera = { position = [0, 0, 0], look_at = [0, 0, 1] }\nenvironment.color = [0.18, 0.18, 0.18]",
    );
    // ACES 2.0 shows mid grey at a tenth of white.
    for (flags, byte) in [
        ("--view srgb --color-space acescg", 118),
        ("--view aces", 89),
        ("--color-space acescg", 89),
        ("--exposure 1", 162),
    ] {
        studio.run(&format!("render grey.toml --size 2x2 --spp 1 -o grey.png {flags}"), 0);
        let picture = image::open(studio.path("grey.png")).unwrap().into_rgb8();
        assert_eq!(picture[(1, 1)], image::Rgb([byte; 3]), "{flags}");
    }
}

#[test]
fn a_review_plays_the_previews_at_the_shots_rate() {
    let studio = Studio::new();
    studio.says("render --review shot.toml --frames 1-5x2", 0, "review: output/shot.review.png");
    studio.run("render shot.toml --frames 5 -o last.png", 0);
    let decoder = PngDecoder::new(Cursor::new(studio.read("output/shot.review.png"))).unwrap();
    let frames = decoder.apng().unwrap().into_frames().collect_frames().unwrap();
    assert_eq!(frames.len(), 3);
    assert_eq!(Duration::from(frames[0].delay()).as_millis(), 83);
    let last_preview = image::open(studio.path("last.png")).unwrap().into_rgba8();
    assert!(*frames[2].buffer() == last_preview);
    assert!(frames[0].buffer() != frames[2].buffer());
    studio.says("render shot.toml --review=a.gif", 2, "must be a .png");
}

#[test]
fn a_denoiser_that_cannot_run_is_refused_before_any_frame() {
    let studio = Studio::new();
    studio.says("render shot.toml --denoise=optix -o #.exr", 5, "--denoise=oidn");
    assert!(!studio.path("1.exr").exists());
}
