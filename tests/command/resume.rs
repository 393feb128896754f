//! Frames and checkpoints that outlive their process.

use crate::{CUBE, SHOT, Studio};
use std::io::{BufRead, BufReader, Lines, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

/// A render of one frame that goes on until it is stopped.
const LONG_RENDER: &str = "render shot.toml --frames 2 --spp 1000000 --progress alfred -o #.exr";

/// Starts `tetrace` and waits for it to print `until`. Returns the process and the rest of its output.
fn start(studio: &Studio, line: &str, until: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = studio.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(until)), "it never said `{until}`");
    (child, lines)
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// Stops a process with SIGTERM, checks its exit code, and returns its standard error.
fn terminate(mut child: Child) -> String {
    signal(&child, "TERM");
    let mut text = String::new();
    child.stderr.take().unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    text
}

/// Renders with `--skip-existing`, and returns the frames that were not skipped.
fn rendered_frames(studio: &Studio, flags: &str) -> Vec<i64> {
    studio.run(&format!("render shot.toml --skip-existing --report report.json {flags}"), 0);
    let report = studio.report();
    let frames = report["frames"].as_array().unwrap();
    frames.iter().map(|frame| frame["frame"].as_i64().unwrap()).collect()
}

#[test]
fn only_whole_frames_of_the_same_inputs_are_skipped() {
    for extension in ["exr", "png"] {
        let studio = Studio::new();
        let mut flags = format!("--frames 1-6 -o #.{extension}");
        let name = |frame: u32| format!("{frame}.{extension}");
        assert_eq!(rendered_frames(&studio, &flags).len(), 6);
        assert!(rendered_frames(&studio, &flags).is_empty());
        assert!(studio.report()["skipped"][5] == 6);

        // Frame 1 is empty, 2 is cut off, 3 holds another frame, 4 is missing and 5 has a wrong byte.
        let frame_2 = studio.read(&name(2));
        let mut scratched = studio.read(&name(5));
        let near_end = scratched.len() - 60;
        scratched[near_end] ^= 0x55;
        studio.write(&name(1), "");
        studio.write(&name(2), &frame_2[..frame_2.len() - 1]);
        studio.write(&name(3), &frame_2);
        std::fs::remove_file(studio.path(&name(4))).unwrap();
        studio.write(&name(5), scratched);
        assert_eq!(rendered_frames(&studio, &flags), [1, 2, 3, 4, 5], "{extension}");

        // A change to a setting or to a model makes every frame stale.
        for setting in ["--spp 3", "--mode strict", "--set environment.intensity=2"] {
            flags += &format!(" {setting}");
            assert_eq!(rendered_frames(&studio, &flags).len(), 6, "{setting}");
        }
        studio.write("cube.obj", CUBE.replace("v 1 1 1", "v 1 1 2"));
        assert_eq!(rendered_frames(&studio, &flags).len(), 6);

        // These flags are not among the inputs.
        flags += " --progress json --checkpoint 1 --device cpu";
        assert!(rendered_frames(&studio, &flags).is_empty());
    }
}

#[test]
fn frames_with_every_kind_of_header_are_skipped_and_still_reviewed() {
    let studio = Studio::new();
    studio.write("shot.toml", SHOT.replace("count = 5", "count = 20000").replace("wind =", "# wind ="));
    for flags in ["--aov cryptomatte --overscan 2 --compression piz", "--half --compression dwaa"] {
        assert_eq!(rendered_frames(&studio, &format!("{flags} --review=first.png")).len(), 3);
        assert!(rendered_frames(&studio, &format!("{flags} --review=second.png")).is_empty());
        assert!(studio.read("first.png") == studio.read("second.png"));
    }
}

#[test]
fn a_stopped_frame_keeps_its_samples_and_goes_on_from_them() {
    let studio = Studio::new();
    // So few pixels make short batches, even on a busy machine.
    let line = format!("{LONG_RENDER} --size 6x6");
    let (child, _lines) = start(&studio, &line, "ALF_PROGRESS 0%");
    let stderr = terminate(child);
    let message =
        stderr.strip_prefix("stopped by SIGTERM in frame 2; ").unwrap_or_else(|| panic!("{stderr}"));
    assert!(message.ends_with("are kept in 2.exr.checkpoint\n"));
    assert!(!studio.path("2.exr").exists());

    let samples = message.split(' ').next().unwrap();
    let (child, _lines) = start(&studio, &line, &format!("frame 2 resumes from {samples} spp"));
    terminate(child);

    // A checkpoint of other settings is not used, and neither is one that is cut off.
    let checkpoint = studio.read("2.exr.checkpoint");
    studio.says("render shot.toml --frames 2 -o #.exr", 0, "the inputs or the settings have changed");
    assert!(!studio.path("2.exr.checkpoint").exists());
    studio.write("2.exr.checkpoint", &checkpoint[..checkpoint.len() - 1]);
    studio.says("render shot.toml --frames 2 -o #.exr", 0, "it is damaged");
}

#[test]
fn a_checkpoint_keeps_the_planes_of_media_groups_shadows_and_depths() {
    let studio = Studio::new();
    let flags = "--size 6x6 --aov splits,lights,shadow --set atmosphere.density=0.05 --frames 2";
    let line = format!("render shot.toml {flags} --spp 20000 --progress alfred --deep deep.#.exr -o #.exr");
    let (child, _lines) = start(&studio, &line, "ALF_PROGRESS 0%");
    assert!(terminate(child).contains("are kept in 2.exr.checkpoint"));
    assert!(!studio.path("deep.2.exr").exists() && !studio.has_part_files());
    studio.says(&line, 0, "resumes from");

    // The header has timings, and the last rows do not.
    let last_rows = |name: &str| Vec::from_iter(studio.read(name).into_iter().rev().take(2000));
    studio.run(&line.replace("#.exr", "whole.#.exr"), 0);
    assert_eq!(studio.pixels("2.exr"), studio.pixels("whole.2.exr"));
    assert!(last_rows("deep.2.exr") == last_rows("deep.whole.2.exr"));
}

#[test]
fn a_snapshot_shows_the_frame_so_far_and_the_render_goes_on() {
    let studio = Studio::new();
    let (child, mut lines) = start(&studio, LONG_RENDER, "ALF_PROGRESS 0%");
    signal(&child, "USR1");
    assert!(lines.any(|line| line.unwrap().contains("2.snapshot.exr")));
    assert_eq!(studio.pixels("2.snapshot.exr")["B"][0], 2.0);
    terminate(child);
}

#[test]
fn a_hundred_kills_at_random_moments_lose_and_spoil_no_frame() {
    let studio = Studio::new();
    let render = "render shot.toml --frames 1-60 --spp 48 --shutter 0.5 --aov depth,variance";
    let frame_path = |frame: usize| studio.path(&format!("{frame}.exr"));
    let matches_reference =
        |frame: usize| studio.pixels(&format!("{frame}.exr")) == studio.pixels(&format!("true/{frame}.exr"));

    // A render that nothing disturbs gives the reference frames, and the time that one takes.
    let began = Instant::now();
    studio.run(&format!("{render} -o true/#.exr"), 0);
    let frame_time = began.elapsed() / 60;

    let line = format!("{render} -o #.exr --skip-existing --checkpoint 1e-9");
    let mut seed = 1_u32;
    let mut whole_frames = 0;
    let mut resumes = 0;
    for _ in 0..100 {
        // Start over near the end, so that each process has frames left to render.
        if whole_frames >= 50 {
            for frame in 1..=whole_frames {
                std::fs::remove_file(frame_path(frame)).unwrap();
            }
            whole_frames = 0;
        }

        // Kill the process after up to six frames' time, which a linear congruential generator chooses.
        let (mut child, lines) = start(&studio, &line, "animated triangles");
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let frames_to_wait = 6.0 * f64::from(seed) / f64::from(u32::MAX);
        std::thread::sleep(Duration::from_millis(1) + frame_time.mul_f64(frames_to_wait));
        child.kill().unwrap();
        child.wait().unwrap();
        resumes += lines.filter(|line| line.as_ref().unwrap().contains("resumes")).count();

        let found = (1..=60).take_while(|&frame| frame_path(frame).exists()).count();
        assert!(found >= whole_frames, "a frame was lost");
        for frame in whole_frames + 1..=found {
            assert!(matches_reference(frame), "frame {frame}");
        }
        whole_frames = found;
    }
    assert!(resumes > 10, "{resumes}");
    studio.run(&line.replace("1e-9", "0"), 0);
    assert!((1..=60).all(matches_reference));
}
