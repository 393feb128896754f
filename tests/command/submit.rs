//! Jobs for a farm, run by hand, by a real Slurm, and by the Open Job Description's own tool.

use crate::{CUBE, SHOT, Studio};
use assert_cmd::cargo::cargo_bin;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// All that a shell, Slurm or a template might take for its own.
const ODD: &str = "it's \"$HOME\" `x` 5%j {{Param.X}}";

/// Returns all that it printed.
#[track_caller]
fn finish(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{text}");
    text
}

/// The shot is in a folder with an odd name, and so are its frames and its job.
fn odd_studio(flags: &str) -> (Studio, Vec<String>) {
    let studio = Studio::new();
    std::fs::create_dir(studio.path(ODD)).unwrap();
    studio.write(&format!("{ODD}/cube.obj"), CUBE);
    studio.write(&format!("{ODD}/shot.toml"), SHOT);
    let shared = format!("--device cpu --set render.filter=box --aov depth,normal --half {flags}");
    studio.run(&format!("render shot.toml {shared}"), 0);
    let own = ["submit".into(), format!("{ODD}/shot.toml"), "-o".into(), format!("{ODD}/a.$F4.exr")];
    (studio, own.into_iter().chain(shared.split(' ').map(String::from)).collect())
}

fn tetrace(studio: &Studio) -> Command {
    let mut command = Command::new(cargo_bin!("tetrace"));
    command.current_dir(&studio.0).env_remove("TETRACE_CACHE");
    command
}

#[track_caller]
fn assert_same_as_local(studio: &Studio, frames: impl IntoIterator<Item = i32>) {
    for frame in frames {
        let local = studio.pixels(&format!("output/shot.{frame:04}.exr"));
        assert!(studio.pixels(&format!("{ODD}/a.{frame:04}.exr")) == local, "{frame}");
    }
}

#[test]
fn a_jobs_scripts_cook_once_and_render_only_what_is_not_whole() {
    let (studio, words) = odd_studio("--frames -1-5");
    let job = studio.path(&format!("{ODD}/a.job"));
    let run = |script: &str, task: u32| {
        let mut shell = Command::new("sh");
        finish(shell.arg(script).current_dir(&job).env("SLURM_ARRAY_TASK_ID", task.to_string()), 0)
    };
    let cached = || {
        let entries = std::fs::read_dir(job.join("cache")).unwrap();
        entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).max()
    };
    let text = finish(tetrace(&studio).args(&words).args(["--chunk", "3", "--review", "--dry-run"]), 0);
    assert!(text.contains("missing: -1-5") && text.contains("7 frames in 3 tasks"), "{text}");
    run("cook.sh", 0);
    let cooked = cached();
    assert!(cooked.is_some() && !studio.path(&format!("{ODD}/a.0001.exr")).exists());
    (0..3).for_each(|task| _ = run("render.sh", task));
    assert_eq!(cached(), cooked);
    assert!(!run("review.sh", 0).contains("device:") && studio.path(&format!("{ODD}/a.review.png")).exists());

    let resubmit = |flag: &str, code| {
        finish(tetrace(&studio).current_dir("/").arg("resubmit").arg(&job).arg(flag), code)
    };
    assert!(resubmit("--list", 0).contains("7 of 7 frames are whole"));
    let name = |frame: i32| format!("{ODD}/a.{frame:04}.exr");
    std::fs::remove_file(studio.path(&name(0))).unwrap();
    studio.write(&name(2), &studio.read(&name(2))[..2000]);
    studio.write(&name(5), studio.read(&name(4)));
    assert!(resubmit("--list", 4).contains("missing: 0\ndamaged: 2\nstale: 5\n4 of 7"));
    assert!(resubmit("--dry-run", 0).contains("3 frames in 1 tasks"));
    assert_eq!(run("render.sh", 0).matches("frame ").count(), 3);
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
    let (studio, words) = odd_studio("--frames 1-3");
    let openjd = |action: &str, job: &str| {
        let mut python = Command::new(std::env::var_os("TETRACE_PYTHON").unwrap_or("python3".into()));
        finish(python.args(["-m", "openjd", action]).arg(studio.path(job).join("openjd.json")), 0)
    };
    studio.run("submit shot.toml --gpus 2 --spp 3 --dry-run", 0);
    assert!(openjd("check", "output/shot.job").contains("passes"));
    finish(tetrace(&studio).args(&words).args(["--chunk=2", "--review", "--progress=json", "--dry-run"]), 0);
    assert!(openjd("run", &format!("{ODD}/a.job")).contains("openjd_progress: 100"));
    assert_same_as_local(&studio, 1..=3);
    assert!(studio.path(&format!("{ODD}/a.review.png")).exists());
}

/// One node, in namespaces that end with it.
struct Slurm {
    keeper: Child,
    folder: tempfile::TempDir,
}

impl Slurm {
    fn start() -> Self {
        let (folder, mut unshare) = (tempfile::tempdir().unwrap(), Command::new("unshare"));
        unshare.args(["--net", "--pid", "--mount-proc", "--kill-child", "sh"]);
        unshare.arg(std::path::absolute("tests/oracles/slurm.sh").unwrap()).current_dir(&folder);
        let mut slurm = Self { keeper: unshare.stdout(Stdio::piped()).spawn().unwrap(), folder };
        let first = BufReader::new(slurm.keeper.stdout.take().unwrap()).lines().next();
        assert_eq!(first.expect("Slurm did not start").unwrap(), "ready");
        slurm
    }

    fn command(&self, studio: &Studio, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let (mut command, spaces) = (Command::new("nsenter"), format!("/proc/{}/ns", self.keeper.id()));
        command.args([format!("--net={spaces}/net"), format!("--pid={spaces}/pid_for_children")]);
        command.arg(format!("--mount={spaces}/mnt")).arg(format!("--wd={}", studio.0.path().display()));
        command
            .env("SLURM_CONF", self.folder.path().join("slurm.conf"))
            .env_remove("TETRACE_CACHE")
            .arg(program);
        command
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        self.keeper.kill().and_then(|()| self.keeper.wait()).unwrap();
    }
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(240));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
#[ignore = "needs Slurm, and root"]
fn slurm_requeues_a_task_that_is_killed_midway_and_ends_with_the_local_frames() {
    let ((studio, words), slurm) = (odd_studio("--frames 1-8 --spp 1500"), Slurm::start());
    let shell = |line: &str| finish(slurm.command(&studio, "sh").args(["-c", line]), 0);
    let tetrace = || slurm.command(&studio, cargo_bin!("tetrace"));
    let (job, frame) = (format!("{ODD}/a.job"), |frame: i32| studio.path(&format!("{ODD}/a.{frame:04}.exr")));

    let text = finish(tetrace().args(&words).args(["--chunk", "4"]), 0);
    assert!(text.contains("cook: Slurm job 1\nrender: Slurm job 2"), "{text}");
    // The first task is killed, and the second is told that its time is nearly up.
    for (task, first, signal) in [(0, 1, "pkill -KILL -P"), (1, 5, "kill -USR2")] {
        let line = format!("pgrep -f '^/bin/sh .*/job0*'$(squeue -h -j 2_{task} -o %A)/");
        wait_until(|| frame(first).exists());
        shell(&format!("{signal} $({line})"));
    }
    assert!(finish(tetrace().args(["resubmit", &job]), 2).contains("still at this job"));
    wait_until(|| shell("squeue -h").is_empty());
    for (task, code) in [(0, 137), (1, 143)] {
        let log = String::from_utf8(studio.read(&format!("{job}/render.2_{task}.log"))).unwrap();
        assert!(
            log.contains(&format!("code {code}, and is requeued")) && log.contains("is whole already"),
            "{log}"
        );
    }
    assert_same_as_local(&studio, 1..=8);

    studio.write(&format!("{ODD}/a.0003.exr"), "");
    assert!(finish(tetrace().args(["resubmit", &job]), 0).contains("damaged: 3\n"));
    wait_until(|| shell("squeue -h").is_empty());
    assert_same_as_local(&studio, [3]);
    finish(tetrace().args(["submit", "shot.toml", "--device=cpu", "--job=a\\b%j", "-o=#.png"]), 0);
    wait_until(|| shell("squeue -h").is_empty());
    assert!(String::from_utf8(studio.read("a\\b%j/render.log")).unwrap().contains("frame 3: 3.png"));

    // This cluster takes no array of four, so the cook that was sent first must be cancelled.
    let held = ["submit", "shot.toml", "--sbatch=--hold", "--gpus"];
    assert!(
        finish(tetrace().args(held).args(["2", "--frames=1-4", "--chunk=1"]), 5).contains("sbatch failed")
    );
    wait_until(|| shell("squeue -h").is_empty());
    finish(tetrace().args(held).arg("2"), 0);
    let queue = shell("squeue -h -n 'tetrace shot render' -o '%b %E'");
    assert!(queue.contains("gpu:2 afterok:"), "{queue}");
}
