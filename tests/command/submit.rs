//! Jobs for a farm, run by hand, by a real Slurm, and by the Open Job Description's own tool.

use crate::{CUBE, SHOT, Studio, printed, python};
use assert_cmd::cargo::cargo_bin;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A folder's name with everything that a shell, Slurm or a template might take for its own syntax.
const ODD: &str = "it's \"$HOME\" `x` 5%j {{Param.X}}";

/// Runs a command to its end, checks its exit code, and returns all that it printed.
#[track_caller]
fn finish(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let text = printed(&output);
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{text}");
    text
}

/// A studio whose shot, frames and job are in the folder `ODD`, and the arguments that submit that job.
/// The same frames are first rendered locally to `output`, for `assert_same_as_local`.
fn odd_studio(flags: &str) -> (Studio, Vec<String>) {
    let studio = Studio::new();
    std::fs::create_dir(studio.path(ODD)).unwrap();
    studio.write(&format!("{ODD}/cube.obj"), CUBE);
    studio.write(&format!("{ODD}/shot.toml"), SHOT);
    let shared_flags = format!("--device cpu --set render.filter=box --aov depth,normal --half {flags}");
    studio.run(&format!("render shot.toml {shared_flags}"), 0);
    let mut arguments =
        vec!["submit".into(), format!("{ODD}/shot.toml"), "-o".into(), format!("{ODD}/a.$F4.exr")];
    arguments.extend(shared_flags.split(' ').map(String::from));
    (studio, arguments)
}

/// The path of a frame that the job renders, within the studio.
fn job_frame(frame: i32) -> String {
    format!("{ODD}/a.{frame:04}.exr")
}

/// The `tetrace` command with no arguments yet. It has no `TETRACE_CACHE`, so a job uses its own cache.
fn tetrace(studio: &Studio) -> Command {
    let mut command = Command::new(cargo_bin!("tetrace"));
    command.current_dir(&studio.folder).env_remove("TETRACE_CACHE");
    command
}

/// Checks that the job's frames have the pixels of the local render.
#[track_caller]
fn assert_same_as_local(studio: &Studio, frames: impl IntoIterator<Item = i32>) {
    for frame in frames {
        let local = studio.pixels(&format!("output/shot.{frame:04}.exr"));
        assert!(studio.pixels(&job_frame(frame)) == local, "{frame}");
    }
}

#[test]
fn a_jobs_scripts_cook_once_and_render_only_what_is_not_whole() {
    let (studio, submit) = odd_studio("--frames -1-5");
    let job = studio.path(&format!("{ODD}/a.job"));
    let run_script = |script: &str, task: u32| {
        let mut shell = Command::new("sh");
        finish(shell.arg(script).current_dir(&job).env("SLURM_ARRAY_TASK_ID", task.to_string()), 0)
    };
    let last_write_to_cache = || {
        let entries = std::fs::read_dir(job.join("cache")).unwrap();
        entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).max()
    };
    let text = finish(tetrace(&studio).args(&submit).args(["--chunk", "3", "--review", "--dry-run"]), 0);
    assert!(text.contains("missing: -1-5") && text.contains("7 frames in 3 tasks"), "{text}");

    // Only the first script cooks, and only the second renders.
    run_script("cook.sh", 0);
    let cooked_at = last_write_to_cache();
    assert!(cooked_at.is_some());
    assert!(!studio.path(&job_frame(1)).exists());
    for task in 0..3 {
        run_script("render.sh", task);
    }
    assert_eq!(last_write_to_cache(), cooked_at);
    assert!(!run_script("review.sh", 0).contains("device:"));
    assert!(studio.path(&format!("{ODD}/a.review.png")).exists());

    // A resubmitted job renders only the frames that are missing, damaged or stale.
    let resubmit = |flag: &str, code| {
        finish(tetrace(&studio).current_dir("/").arg("resubmit").arg(&job).arg(flag), code)
    };
    assert!(resubmit("--list", 0).contains("7 of 7 frames are whole"));
    std::fs::remove_file(studio.path(&job_frame(0))).unwrap();
    studio.write(&job_frame(2), &studio.read(&job_frame(2))[..2000]);
    studio.write(&job_frame(5), studio.read(&job_frame(4)));
    assert!(resubmit("--list", 4).contains("missing: 0\ndamaged: 2\nstale: 5\n4 of 7"));
    assert!(resubmit("--dry-run", 0).contains("3 frames in 1 tasks"));
    assert_eq!(run_script("render.sh", 0).matches("frame ").count(), 3);
    assert_same_as_local(&studio, -1..=5);
}

#[test]
fn what_cannot_be_a_job_is_refused_with_its_cause() {
    let studio = Studio::new();
    studio.says("submit shot.toml --gpu 0", 2, "--gpus says");
    studio.says("submit shot.toml --gpus 2 --device cpu", 2, "do not go together");
    studio.says("submit shot.toml --report a.json", 2, "--progress json");
    studio.says("submit shot.toml --frames 1-2001 --chunk 2", 2, "--chunk 3");
    studio.says("submit absent.toml", 3, "absent.toml");
    studio.says("resubmit absent.job", 3, "job.json");
    assert!(!studio.path("output").exists());
    assert!(finish(studio.command("submit shot.toml").env("PATH", ""), 5).contains("sbatch cannot be run"));
}

#[test]
#[ignore = "needs openjd-cli"]
fn the_open_job_description_is_valid_and_renders_the_frames() {
    let (studio, submit) = odd_studio("--frames 1-3");
    let openjd = |action: &str, job: &str| {
        let template = studio.path(job).join("openjd.json");
        finish(python().args(["-m", "openjd", action]).arg(template), 0)
    };
    studio.run("submit shot.toml --gpus 2 --spp 3 --dry-run", 0);
    assert!(openjd("check", "output/shot.job").contains("passes"));
    finish(tetrace(&studio).args(&submit).args(["--chunk=2", "--review", "--progress=json", "--dry-run"]), 0);
    assert!(openjd("run", &format!("{ODD}/a.job")).contains("openjd_progress: 100"));
    assert_same_as_local(&studio, 1..=3);
    assert!(studio.path(&format!("{ODD}/a.review.png")).exists());
}

#[test]
#[ignore = "needs openjd-cli and Open Image Denoise"]
fn a_job_denoises_its_frames_once_they_are_all_rendered() {
    let (studio, submit) = odd_studio("--frames 1-4 --temporal");
    finish(tetrace(&studio).args(&submit).args(["--chunk=2", "--review", "--dry-run"]), 0);
    let job = studio.path(&format!("{ODD}/a.job"));
    finish(python().args(["-m", "openjd", "run"]).arg(job.join("openjd.json")), 0);
    let denoised = |frame: i32| format!("{ODD}/a.denoised.{frame:04}.exr");
    let assert_denoised = |frame: i32| {
        assert!(
            studio.pixels(&denoised(frame)) == studio.pixels(&format!("output/shot.denoised.{frame:04}.exr"))
        );
    };
    (1..=4).for_each(assert_denoised);

    // Slurm's script does only what is missing.
    std::fs::remove_file(studio.path(&denoised(3))).unwrap();
    finish(tetrace(&studio).arg("resubmit").arg(&job).arg("--list"), 4);
    finish(tetrace(&studio).arg("resubmit").arg(&job).arg("--dry-run"), 0);
    let text =
        finish(Command::new("sh").arg("denoise.sh").current_dir(&job).env("SLURM_ARRAY_TASK_ID", "0"), 0);
    assert_eq!(text.matches("(denoised in").count(), 1, "{text}");
    assert_denoised(3);
}

/// Every text in a JSON value.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(entries) => entries.values().flat_map(texts).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

#[test]
#[ignore = "needs openjd-cli"]
fn long_texts_and_control_characters_pass_through_an_open_job_description_unchanged() {
    let studio = Studio::new();
    let name = format!("{ODD}\t\u{7f}\u{85}%41{}", "é".repeat(1100));
    let mut flags = vec!["--device=cpu".into(), "--frames=1".into(), "--aov=cryptomatte".into()];
    flags
        .push(format!("--set=scatter.1.name={}", Value::from(name).to_string().replace('\u{7f}', "\\u007f")));
    // These are more than a job may have parameters.
    flags.extend((0..60).map(|number| format!("--map-path={{{{{number}}}}}\n=b")));
    let long_folder = vec!["a".repeat(200); 6].join("/");

    for folder in [long_folder, "two\nlines\u{1b}".into()] {
        let folder = studio.path(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        let run = |command: &str, last_flag: &str| {
            let mut tetrace = tetrace(&studio);
            tetrace.current_dir(&folder).arg(command).arg(studio.path("shot.toml"));
            finish(tetrace.args(&flags).arg(last_flag), 0)
        };
        run("submit", "--dry-run");
        let job = folder.join("output/shot.job");
        let template: Value =
            serde_json::from_slice(&std::fs::read(job.join("openjd.json")).unwrap()).unwrap();
        assert!(!texts(&template).concat().contains(char::is_control));
        finish(python().args(["-m", "openjd", "run"]).arg(job.join("openjd.json")), 0);

        // The frame's hash holds every character of `--set`.
        assert!(run("render", "--skip-existing").contains("is whole already"));
        assert!(job.join("cache").is_dir());
    }
}

#[test]
#[ignore = "needs openjd-cli"]
fn long_lists_of_frames_are_split_to_fit_an_open_job_description() {
    // No three of these frames are evenly spaced, so each chunk is a list of 1,650 characters.
    let frames = Vec::from_iter((0..90_000).map(|index| 1_000_000_000 + index * 3 + index % 2));
    let list = Vec::from_iter(frames.iter().map(i32::to_string)).join(",");
    let studio = Studio::new();
    studio.write("shot.toml", SHOT.replace("1-3", &list));
    studio.run("submit shot.toml --chunk 150 --review --dry-run", 0);
    let path = "output/shot.job/openjd.json";
    assert!(finish(python().args(["-m", "openjd", "check"]).arg(studio.path(path)), 0).contains("passes"));

    let template: Value = serde_json::from_slice(&studio.read(path)).unwrap();
    let steps = template["steps"].as_array().unwrap();
    let ranges = steps.iter().map(|step| &step["parameterSpace"]["taskParameterDefinitions"][0]["range"]);
    let tasks = Vec::from_iter(ranges.flat_map(texts));
    assert!(tasks.iter().all(|task| task.len() <= 1024));
    assert!(tasks.join(",") == list);
    assert_eq!(texts(&steps[3]["dependencies"]), ["Cook", "Render", "Render 2"]);
}

/// A Slurm cluster of one node, in namespaces that end with it.
struct Slurm {
    /// The process that holds the namespaces. To kill it stops every daemon.
    unshare: Child,
    folder: tempfile::TempDir,
}

impl Slurm {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let unshare = Command::new("unshare")
            .args(["--net", "--pid", "--mount-proc", "--kill-child", "sh"])
            .arg(std::path::absolute("tests/oracles/slurm.sh").unwrap())
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut slurm = Self { unshare, folder };
        let first_line = BufReader::new(slurm.unshare.stdout.take().unwrap()).lines().next();
        assert_eq!(first_line.expect("Slurm did not start").unwrap(), "ready");
        slurm
    }

    /// A command that runs `program` in the cluster's namespaces and the studio's folder.
    fn command(&self, studio: &Studio, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let namespaces = format!("/proc/{}/ns", self.unshare.id());
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--net={namespaces}/net"))
            .arg(format!("--pid={namespaces}/pid_for_children"))
            .arg(format!("--mount={namespaces}/mnt"))
            .arg(format!("--wd={}", studio.folder.path().display()))
            .arg(program)
            .env("SLURM_CONF", self.folder.path().join("slurm.conf"))
            .env_remove("TETRACE_CACHE");
        command
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        self.unshare.kill().unwrap();
        self.unshare.wait().unwrap();
    }
}

/// Polls a condition until it holds, and fails after four minutes.
#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(240));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs Slurm, and root"]
fn slurm_requeues_a_task_that_is_killed_midway_and_ends_with_the_local_frames() {
    let (studio, submit) = odd_studio("--frames 1-8 --spp 1500");
    let slurm = Slurm::start();
    let shell = |line: &str| finish(slurm.command(&studio, "sh").args(["-c", line]), 0);
    let tetrace = || slurm.command(&studio, cargo_bin!("tetrace"));
    let queue_is_empty = || shell("squeue -h").is_empty();
    let job = format!("{ODD}/a.job");

    let text = finish(tetrace().args(&submit).args(["--chunk", "4"]), 0);
    assert!(text.contains("cook: Slurm job 1\nrender: Slurm job 2"), "{text}");

    // The first task is killed, and the second is told that its time is nearly up.
    for (task, first_frame, send_signal) in [(0, 1, "pkill -KILL -P"), (1, 5, "kill -USR2")] {
        let find_script = format!("pgrep -f '^/bin/sh .*/job0*'$(squeue -h -j 2_{task} -o %A)/");
        wait_until(|| studio.path(&job_frame(first_frame)).exists());
        shell(&format!("{send_signal} $({find_script})"));
    }
    assert!(finish(tetrace().args(["resubmit", &job]), 2).contains("still at this job"));
    wait_until(queue_is_empty);
    for (task, code) in [(0, 137), (1, 143)] {
        let log = studio.read_text(&format!("{job}/render.2_{task}.log"));
        assert!(log.contains(&format!("code {code}, and is requeued")), "{log}");
        assert!(log.contains("is whole already"), "{log}");
    }
    assert_same_as_local(&studio, 1..=8);

    // A damaged frame is rendered again.
    studio.write(&job_frame(3), "");
    assert!(finish(tetrace().args(["resubmit", &job]), 0).contains("damaged: 3\n"));
    wait_until(queue_is_empty);
    assert_same_as_local(&studio, [3]);

    // The log is found even if the job's name has characters that Slurm reads as a pattern.
    finish(tetrace().args(["submit", "shot.toml", "--device=cpu", "--job=a\\b%j", "-o=#.png"]), 0);
    wait_until(queue_is_empty);
    assert!(studio.read_text("a\\b%j/render.log").contains("frame 3: 3.png"));

    // This cluster takes no array of four, so the cook that was sent first must be cancelled.
    let held = ["submit", "shot.toml", "--sbatch=--hold", "--gpus"];
    let text = finish(tetrace().args(held).args(["2", "--frames=1-4", "--chunk=1"]), 5);
    assert!(text.contains("sbatch failed"));
    wait_until(queue_is_empty);
    finish(tetrace().args(held).arg("2"), 0);
    let queue = shell("squeue -h -n 'tetrace shot render' -o '%b %E'");
    assert!(queue.contains("gpu:2 afterok:"), "{queue}");
}

#[test]
#[ignore = "needs Slurm, and root"]
fn slurm_passes_on_a_request_for_a_snapshot_and_the_task_goes_on() {
    let studio = Studio::new();
    let slurm = Slurm::start();
    let shell = |line: &str| finish(slurm.command(&studio, "sh").args(["-c", line]), 0);
    let log = || std::fs::read_to_string(studio.path("a.job/render.2_0.log")).unwrap_or_default();
    let submit = "submit shot.toml --device=cpu --frames=1 --spp=1000000 --progress=alfred -o=a.#.exr";
    finish(slurm.command(&studio, cargo_bin!("tetrace")).args(submit.split(' ')), 0);
    wait_until(|| log().contains("ALF_PROGRESS 0%"));

    for snapshots in 1..=2 {
        shell("scancel --batch --signal=USR1 2_0");
        wait_until(|| log().matches("a.1.snapshot.exr").count() == snapshots);
    }
    assert_eq!(studio.pixels("a.1.snapshot.exr")["B"][0], 2.0);

    // The script still waits for the same process, and so can have it save its frame.
    shell("scancel --batch --signal=TERM 2_0");
    wait_until(|| shell("squeue -h").is_empty());
    assert!(log().contains("are kept in a.1.exr.checkpoint") && !log().contains("requeued"), "{}", log());
    assert!(shell("scontrol show job 2_0").contains("ExitCode=143:0"));
}
