//! Warnings reach reports and headers, the same from every task, and `--deny-warnings` stops a job before any frame.

use crate::{CUBE, SHOT, Studio};
use serde_json::{Value, json};

const RENDER: &str = "render --size 4x4 --spp 1";
const LINES: &str = "cube.obj: Grün: left out: points and lines";

/// A studio whose cube also has a line, which is not drawn.
fn studio_with_line() -> Studio {
    let studio = Studio::new();
    studio.write("cube.obj", format!("{CUBE}o Grün\nl 1 2\n"));
    studio
}

/// The text of an EXR's `tetrace/warnings`, if it has that.
fn header_warnings(studio: &Studio, name: &str) -> Option<String> {
    let metadata = exr::meta::MetaData::read_from_file(studio.path(name), false).unwrap();
    let value = metadata.headers[0].own_attributes.other.get("tetrace/warnings".as_bytes())?;
    Some(String::from_utf8(value.to_text().unwrap().bytes().to_vec()).unwrap())
}

#[test]
fn every_report_has_the_warnings() {
    let studio = studio_with_line();
    studio.write("rays.csv", "x,y,z,dx,dy,dz\n0,9,0,0,-1,0\n");
    let expected = json!([
        { "kind": "left_out", "file": "cube.obj", "prim": "Grün", "count": 1, "message": "points and lines" }
    ]);
    for command in [RENDER, "cook", "validate --rays 1000", "trace --rays rays.csv"] {
        studio.run(&format!("{command} cube.obj --report report.json"), 0);
        assert_eq!(studio.report()["warnings"], expected, "{command}");
    }

    studio.write("cube.obj", CUBE);
    studio.run("render shot.toml --report report.json --deny-warnings -o a.#.exr", 0);
    assert_eq!((&studio.report()["warnings"], header_warnings(&studio, "a.1.exr")), (&json!([]), None));
}

#[test]
fn a_header_has_the_same_warnings_from_any_folder_and_any_cache() {
    let studio = studio_with_line();
    for input in ["shot.toml".into(), studio.path("shot.toml").display().to_string()] {
        studio.run(&format!("render {input} --frames 1 -o a.exr"), 0);
        assert_eq!(header_warnings(&studio, "a.exr").as_deref(), Some(LINES));
    }
}

#[test]
#[ignore = "needs Python's OpenEXR"]
fn openexr_reads_the_warnings_in_a_header() {
    let studio = studio_with_line();
    studio.write("shot.toml", format!("{SHOT}[[place]]\nasset = 'cube'\nname = \"a\\nb\\u0000\"\nposition = [1e11, 0, 0]\n[camera]\nposition = [0, 2, 9]\nlook_at = [0, 0, 0]"));
    studio.run("render shot.toml --frames 1 -o a.exr", 0);
    let found = studio.oracle("read_exr.py", &["a.exr"]);
    let lines = Vec::from_iter(found["header"]["tetrace/warnings"].as_str().unwrap().lines());
    assert!(
        matches!(lines[..], [LINES, far] if far.starts_with(r"place 1 (`a\nb\u{0}`): left out")),
        "{lines:?}"
    );
}

#[test]
fn denied_warnings_stop_each_command_before_it_makes_anything() {
    let studio = studio_with_line();
    for command in ["render", "render --cook-only", "submit --dry-run", "validate"] {
        studio.says(&format!("{command} shot.toml --deny-warnings"), 3, "--deny-warnings stops the job");
        assert!(!studio.path("output").exists(), "{command}");
    }

    // Whole frames excuse nothing, and neither does a warning that only compiling gives.
    studio.write("cube.obj", CUBE);
    let far = "[[place]]\nasset = 'cube'\nposition = [1e11, 0, 0]\n[camera]\nposition = [0, 2, 9]\nlook_at = [0, 0, 0]";
    studio.write("shot.toml", format!("{SHOT}{far}"));
    studio.run("render shot.toml", 0);
    for command in ["render --skip-existing", "submit --dry-run", "validate"] {
        studio.says(&format!("{command} shot.toml --deny-warnings"), 3, "too far from the camera");
    }
}

#[test]
fn the_flag_reaches_a_farms_tasks_and_changes_no_frames_hash() {
    let studio = Studio::new();
    studio.run("submit shot.toml --dry-run --deny-warnings --job job", 0);
    assert!(studio.read_text("job/openjd.json").contains("--deny-warnings"));
    studio.run("render shot.toml", 0);
    studio.run("render shot.toml --deny-warnings --skip-existing --report report.json", 0);
    assert_eq!(studio.report()["skipped"], json!([1, 2, 3]));
}

#[test]
fn a_notice_is_reported_but_is_neither_denied_nor_in_the_header() {
    let studio = Studio::new();
    let mut command =
        studio.command("render shot.toml --frames 1 -o a.exr --deny-warnings --report report.json");
    assert!(command.env("TETRACE_CACHE", "cube.obj/cache").output().unwrap().status.success());
    assert_eq!(studio.report()["warnings"][0]["kind"], "notice");
    assert_eq!(header_warnings(&studio, "a.exr"), None);
}

#[test]
fn a_fault_late_in_a_long_cache_stops_the_first_frame_and_is_only_in_its_own_parts_headers() {
    let studio = Studio::new();
    let sample = |frame: i32| {
        format!("{frame}: [{}]", if frame == 190 { String::new() } else { format!("(0, {frame}, 0)") })
    };
    let stage = format!(
        r#"#usda 1.0
        def PointInstancer "Rain" {{
            rel prototypes = </Rain/Drop>
            int[] protoIndices = [0]
            point3f[] positions.timeSamples = {{ {} }}
            def Cube "Drop" {{}}
        }}"#,
        Vec::from_iter((1..=200).map(sample)).join(", ")
    );
    studio.write("rain.usda", format!("{stage}\ndef Camera \"Eye\" {{}}"));
    for command in [RENDER, "submit --dry-run"] {
        studio.says(&format!("{command} rain.usda --frames 1,70,180 --deny-warnings"), 3, "/Rain");
        assert!(!studio.path("output").exists());
    }
    studio.run(&format!("{RENDER} rain.usda --frames 1,70 --deny-warnings"), 0);

    studio.run(&format!("{RENDER} rain.usda --frames 70,180,200 -o run.#.exr"), 0);
    studio.run(&format!("{RENDER} rain.usda --frames 180 -o task.#.exr"), 0);
    assert!(header_warnings(&studio, "run.180.exr").is_some_and(|text| text.contains("at frame 190")));
    assert_eq!(header_warnings(&studio, "run.180.exr"), header_warnings(&studio, "task.180.exr"));
    assert_eq!([70, 200].map(|frame| header_warnings(&studio, &format!("run.{frame}.exr"))), [None, None]);
}

#[test]
fn a_cage_gives_the_warnings_of_its_source_however_often_it_is_cooked() {
    let studio = studio_with_line();
    studio.run("cook cube.obj -o first.cage", 0);
    studio.run("cook first.cage -o second.cage --grid 2x2x2", 0);
    let expected = "second.cage, cooked from cube.obj: Grün: left out: points and lines";
    studio.says(&format!("{RENDER} second.cage --deny-warnings"), 3, expected);
}

#[test]
fn a_strain_limit_that_is_not_met_is_named_from_a_warm_cache_too() {
    let studio = Studio::new();
    let line =
        format!("{RENDER} builtin:creature:300 --clip Trot --grid 6x6x6 --strain-limit 0.01 --deny-warnings");
    let [cold, warm] = [(); 2].map(|()| studio.run(&line, 3));
    assert!(cold.contains("past the strain limit") && cold == warm, "{cold}{warm}");
}

#[test]
fn a_cut_jpeg_is_refused_by_name_wherever_it_is_read() {
    let studio = Studio::new();
    let picture = image::RgbImage::from_fn(64, 64, |x, y| [(x * y) as u8; 3].into());
    picture.save(studio.path("whole.jpg")).unwrap();
    let whole = studio.read("whole.jpg");
    studio.write("a.mtl", "newmtl m\nmap_Kd x.jpg");
    studio.write("a.obj", format!("mtllib a.mtl\nusemtl m\n{CUBE}"));
    studio.write(
        "dome.usda",
        "#usda 1.0\ndef Cube \"C\" {}\ndef DomeLight \"D\" {\nasset inputs:texture:file = @x.jpg@\n}",
    );
    studio.write("density.toml", format!("{SHOT}density = 'x.jpg'"));
    studio
        .write("assigned.toml", SHOT.replace("grid =", "materials.'*'.roughness_texture = 'x.jpg'\ngrid ="));
    for (length, code) in [(whole.len(), 0), (whole.len() * 3 / 4, 3)] {
        studio.write("x.jpg", &whole[..length]);
        let renders =
            ["a.obj", "dome.usda", "density.toml", "assigned.toml"].map(|input| format!("{RENDER} {input}"));
        for line in renders.iter().map(String::as_str).chain(["cook a.obj"]) {
            studio.says(line, code, if code == 0 { "" } else { "x.jpg` is not a whole JPEG" });
        }
    }
}

#[test]
#[ignore = "needs Blender's bpy"]
fn blenders_plain_exports_give_no_omission_and_its_richer_ones_name_theirs() {
    let studio = Studio::new();
    studio.oracle("blender_exports.py", &[]);
    let brushed = ("material", "Brushed", "aniso");
    let unlit = ("material", "Brushed", "unlit");
    for (stem, extension, expected) in [("unlit", "glb", unlit), ("rich", "obj", brushed)] {
        studio.run(&format!("{RENDER} plain.{extension} -o a.png --deny-warnings"), 0);
        studio.run(&format!("{RENDER} {stem}.{extension} -o a.png --report report.json"), 0);
        let (key, name, topic) = expected;
        let has = |value: &Value, part: &str| value.as_str().is_some_and(|text| text.contains(part));
        let report = studio.report();
        let warnings = report["warnings"].as_array().unwrap().iter();
        let omissions = Vec::from_iter(warnings.filter(|warning| warning["kind"] != "notice"));
        let is_named =
            matches!(omissions[..], [only] if has(&only[key], name) && has(&only["message"], topic));
        assert!(is_named, "{extension}: {omissions:?}");
    }
    for extension in ["glb", "fbx", "usda", "abc"] {
        studio.run(&format!("{RENDER} plain.{extension} -o a.png --deny-warnings"), 0);
        studio.run(&format!("{RENDER} rich.{extension} -o a.png --deny-warnings"), 0);
    }
    studio.run(&format!("{RENDER} plain.ply -o a.png --deny-warnings"), 0);
    let shadowless = format!("{RENDER} shadowless.fbx -o a.png --deny-warnings");
    studio.says(&shadowless, 3, "shadowless.fbx: Spot: left out: a light's lack of shadows");
}
