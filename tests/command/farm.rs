//! What a farm asks of one render: overrides, paths, logs, a full disk and a shared cache.

use crate::{CUBE, SHOT, Studio};
use std::process::{Child, Command, Stdio};

#[test]
fn a_key_set_on_the_command_line_is_as_good_as_one_in_the_file() {
    let studio = Studio::new();
    let edited = SHOT.replace("count = 5", "count = 9").replace("spp = 2", "spp = 2\nfilter = 'box'");
    studio.write("edited.toml", edited);
    studio.run("render edited.toml --frames=-2 -o file.$F4.exr", 0);
    studio.run(
        "render shot.toml --frames=-2 --set scatter.1.count=9 --set render.filter=box -o flag.%04d.exr",
        0,
    );
    assert!(studio.pixels("file.-002.exr") == studio.pixels("flag.-002.exr"));
    studio.says("render shot.toml --set render.sp=3", 2, "did you mean `spp`");
    studio.says("render shot.toml --set scatter.2.count=3", 2, "from 1 to 1");
    studio.says("render shot.toml --set render.spp.x=3", 2, "has no keys");
    studio.says("render shot.toml --set render.spp", 2, "KEY=VALUE");
    studio.says("render cube.obj --set render.spp=1", 2, "bare model");
}

#[test]
fn mapped_prefixes_find_a_shots_files_and_its_models() {
    let studio = Studio::new();
    std::fs::create_dir(studio.path("mount")).unwrap();
    studio.write("mount/box.obj", format!("mtllib /Volumes/looks/box.mtl\n{CUBE}"));
    studio.write("mount/box.mtl", "newmtl red\nKd 1 0 0");
    studio.write("shot.toml", SHOT.replace("\"cube.obj\"", r"'P:\show\props\box.obj'"));
    let maps = r"--map-path P:\show=elsewhere --map-path P:\show\props=mount";
    studio.says(&format!("render shot.toml {maps}"), 3, "/Volumes/looks/box.mtl");
    studio.says(
        &format!("render shot.toml {maps} --map-path /Volumes/look=mount"),
        3,
        "/Volumes/looks/box.mtl",
    );
    studio.run(&format!("render shot.toml {maps} --map-path /Volumes/looks=mount"), 0);
}

#[test]
fn progress_rises_to_a_hundred_in_each_managers_form() {
    let studio = Studio::new();
    for (style, before, after) in [
        ("alfred", "ALF_PROGRESS ", "%"),
        ("tractor", "TR_PROGRESS ", "%"),
        ("openjd", "openjd_progress: ", ""),
    ] {
        let text = studio.run(&format!("render shot.toml --progress {style}"), 0);
        let percents: Vec<u32> = text
            .lines()
            .filter_map(|line| line.strip_prefix(before)?.strip_suffix(after)?.parse().ok())
            .collect();
        assert!(percents.len() > 3, "{text}");
        assert!(percents.is_sorted_by(|a, b| a < b), "{text}");
        assert!(text.ends_with(&format!("100{after}\n")), "{text}");
        assert!(!text.contains(['\r', '\x1b']));
    }

    let text = studio.run("render shot.toml --progress json -o \"é\".#.exr", 0);
    let lines: Vec<serde_json::Value> =
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["event"] == "frame" && line["path"] == "\"é\".3.exr"));
    assert!(lines.last().unwrap()["percent"] == 100);
}

#[test]
fn a_full_disk_exits_7_with_the_frame_and_leaves_no_file() {
    let studio = Studio::new();
    let tetrace = studio.command("render shot.toml --mode exact --size 64x64 --compression none");
    // A limit on the size of files stands in for the full disk. With its signal ignored, the write fails.
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"])
        .arg(tetrace.get_program())
        .args(tetrace.get_args())
        .args(["--device", "cpu"])
        .current_dir(studio.path(""));
    let output = limited.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(7), "{stderr}");
    assert!(stderr.starts_with("error: frame 1: cannot write output/shot.0001.exr"), "{stderr}");
    assert!(stderr.ends_with(" bytes\n") && stderr.lines().count() == 1, "{stderr}");
    assert_eq!(std::fs::read_dir(studio.path("output")).unwrap().count(), 0);
}

#[test]
fn eight_processes_share_a_cache_that_is_empty_corrupt_or_unwritable() {
    let studio = Studio::new();
    for (cache, warnings) in [("cache", 0), ("cache", 0), ("cube.obj/cache", 1)] {
        let spawn = |process: u32| {
            let mut command = studio.command(&format!("render shot.toml --frames 2 -o {process}.exr"));
            command.env("TETRACE_CACHE", cache).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let children: Vec<Child> = (0..8).map(spawn).collect();
        for (process, child) in children.into_iter().enumerate() {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success());
            assert_eq!(String::from_utf8(output.stderr).unwrap().lines().count(), warnings);
            assert!(studio.pixels(&format!("{process}.exr")) == studio.pixels("0.exr"));
        }

        // The next round finds every entry corrupt.
        for entry in std::fs::read_dir(studio.path("cache")).unwrap() {
            std::fs::write(entry.unwrap().path(), [7; 99]).unwrap();
        }
    }
}
