//! Frames and checkpoints that outlive their process.

use crate::{CUBE, SHOT, Studio};
use std::io::{BufRead, BufReader, Lines, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

const LONG: &str = "render shot.toml --frames 2 --spp 1000000 --progress alfred -o #.exr";

/// Returns once it has printed such a line.
fn start(studio: &Studio, line: &str, until: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = studio.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(until)), "it never said `{until}`");
    (child, lines)
}

fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success()
    );
}

/// Returns what it said on its standard error.
fn terminate(mut child: Child) -> String {
    signal(&child, "TERM");
    let mut text = String::new();
    child.stderr.take().unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    text
}

fn rendered(studio: &Studio, flags: &str) -> Vec<i64> {
    studio.run(&format!("render shot.toml --skip-existing --report report.json {flags}"), 0);
    studio.report()["frames"]
        .as_array()
        .unwrap()
        .iter()
        .map(|frame| frame["frame"].as_i64().unwrap())
        .collect()
}

#[test]
fn only_whole_frames_of_the_same_inputs_are_skipped() {
    for kind in ["exr", "png"] {
        let (studio, flags) = (Studio::new(), format!("--frames 1-6 -o #.{kind}"));
        let name = |frame: u32| format!("{frame}.{kind}");
        assert_eq!(rendered(&studio, &flags).len(), 6);
        assert!(rendered(&studio, &flags).is_empty() && studio.report()["skipped"][5] == 6);
        let (whole, mut scratched) = (studio.read(&name(2)), studio.read(&name(5)));
        let near_end = scratched.len() - 60;
        scratched[near_end] ^= 0x55;
        studio.write(&name(1), "");
        studio.write(&name(2), &whole[..whole.len() - 1]);
        studio.write(&name(3), &whole);
        std::fs::remove_file(studio.path(&name(4))).unwrap();
        studio.write(&name(5), scratched);
        assert_eq!(rendered(&studio, &flags), [1, 2, 3, 4, 5], "{kind}");

        let mut flags = flags.clone();
        for more in ["--spp 3", "--mode strict", "--set environment.intensity=2"] {
            flags += &format!(" {more}");
            assert_eq!(rendered(&studio, &flags).len(), 6, "{more}");
        }
        studio.write("cube.obj", CUBE.replace("v 1 1 1", "v 1 1 2"));
        assert_eq!(rendered(&studio, &flags).len(), 6);
        assert!(
            rendered(&studio, &format!("{flags} --progress json --checkpoint 1 --device cpu")).is_empty()
        );
    }
}

#[test]
fn frames_with_every_kind_of_header_are_skipped_and_still_reviewed() {
    let studio = Studio::new();
    studio.write("shot.toml", SHOT.replace("count = 5", "count = 20000").replace("wind =", "# wind ="));
    for flags in ["--aov cryptomatte --overscan 2 --compression piz", "--half --compression dwaa"] {
        assert_eq!(rendered(&studio, &format!("{flags} --review=first.png")).len(), 3);
        assert!(rendered(&studio, &format!("{flags} --review=second.png")).is_empty());
        assert!(studio.read("first.png") == studio.read("second.png"));
    }
}

#[test]
fn a_stopped_frame_keeps_its_samples_and_goes_on_from_them() {
    // So few pixels make short batches, even on a busy machine.
    let (studio, small) = (Studio::new(), format!("{LONG} --size 6x6"));
    let (child, _lines) = start(&studio, &small, "ALF_PROGRESS 0%");
    let said = terminate(child);
    let kept = said.strip_prefix("stopped by SIGTERM in frame 2; ").unwrap_or_else(|| panic!("{said}"));
    assert!(kept.ends_with("are kept in 2.exr.checkpoint\n") && !studio.path("2.exr").exists());
    terminate(
        start(&studio, &small, &format!("frame 2 resumes from {} spp", kept.split(' ').next().unwrap())).0,
    );

    let checkpoint = studio.read("2.exr.checkpoint");
    studio.says("render shot.toml --frames 2 -o #.exr", 0, "the inputs or the settings have changed");
    assert!(!studio.path("2.exr.checkpoint").exists());
    studio.write("2.exr.checkpoint", &checkpoint[..checkpoint.len() - 1]);
    studio.says("render shot.toml --frames 2 -o #.exr", 0, "it is damaged");
}

#[test]
fn a_snapshot_shows_the_frame_so_far_and_the_render_goes_on() {
    let studio = Studio::new();
    let (child, mut lines) = start(&studio, LONG, "ALF_PROGRESS 0%");
    signal(&child, "USR1");
    assert!(lines.any(|line| line.unwrap().contains("2.snapshot.exr")));
    assert_eq!(studio.pixels("2.snapshot.exr")["B"][0], 2.0);
    terminate(child);
}

#[test]
fn a_hundred_kills_at_random_moments_lose_and_spoil_no_frame() {
    let (studio, flags) =
        (Studio::new(), "render shot.toml --frames 1-60 --spp 48 --shutter 0.5 --aov depth,variance");
    let began = std::time::Instant::now();
    studio.run(&format!("{flags} -o true/#.exr"), 0);
    let (frame_time, line) =
        (began.elapsed() / 60, format!("{flags} -o #.exr --skip-existing --checkpoint 1e-9"));
    let (mut seed, mut whole, mut resumed) = (1_u32, 0, 0);
    for _ in 0..100 {
        if whole >= 50 {
            (1..=whole).for_each(|frame| std::fs::remove_file(studio.path(&format!("{frame}.exr"))).unwrap());
            whole = 0;
        }
        let (mut child, lines) = start(&studio, &line, "animated triangles");
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        std::thread::sleep(
            Duration::from_millis(1) + frame_time.mul_f64(6.0 * f64::from(seed) / f64::from(u32::MAX)),
        );
        child.kill().unwrap();
        child.wait().unwrap();
        resumed += lines.filter(|line| line.as_ref().unwrap().contains("resumes")).count();
        let found = (1..=60).take_while(|frame| studio.path(&format!("{frame}.exr")).exists()).count();
        assert!(found >= whole, "a frame was lost");
        for frame in whole + 1..=found {
            assert!(
                studio.pixels(&format!("{frame}.exr")) == studio.pixels(&format!("true/{frame}.exr")),
                "frame {frame}"
            );
        }
        whole = found;
    }
    assert!(resumed > 10, "{resumed}");
    studio.run(&line.replace("1e-9", "0"), 0);
    assert!(
        (1..=60).all(
            |frame| studio.pixels(&format!("{frame}.exr")) == studio.pixels(&format!("true/{frame}.exr"))
        )
    );
}

#[test]
fn a_stored_version_1_checkpoint_is_resumed() {
    let studio = Studio::new();
    studio.write("sky.toml", include_str!("../data/version1.toml"));
    studio.write("a.exr.checkpoint", include_bytes!("../data/version1.checkpoint"));
    studio.says("render sky.toml --spp 1000000 -o a.exr", 0, "resumes from");
    let pixels = studio.pixels("a.exr");
    assert_eq!(["R", "G", "B", "A", "samples"].map(|name| pixels[name][0]), [0.25, 0.5, 2.0, 1.0, 1e6]);
}
