//! Runs the real binary, as users and their scripts do.

mod bad_input;
mod caches;
mod cameras;
mod cook;
mod deep;
mod denoise;
mod devices;
mod docs;
mod farm;
mod fit;
mod formats;
mod frames;
mod guide;
mod lights;
mod limits;
mod long_caches;
mod look;
mod markdown;
mod memory;
mod mutation;
mod oracles;
mod release;
mod render;
mod resume;
mod scale;
mod splats;
mod stale;
mod stored;
mod subdivision;
mod submit;
mod textures;
mod trace;
mod validate;
mod view;
mod warnings;

use assert_cmd::cargo::cargo_bin;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The unit cube as an OBJ. The hashes in `stored` depend on every byte of it.
const CUBE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nv 0 0 1\nv 1 0 1\nv 0 1 1\nv 1 1 1
f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n";

/// Three frames of five cubes in wind. The hashes in `stored` depend on every byte of it.
const SHOT: &str = r#"[render]
size = [24, 16]
spp = 2
frames = "1-3"

[environment]
color = [0.25, 0.5, 2]

[assets.cube]
file = "cube.obj"
grid = [2, 3, 2]

[[scatter]]
asset = "cube"
count = 5
area = [6, 6]
wind = { strength = 0.3 }
"#;

/// A working folder with its own cache, which starts with `cube.obj` and `shot.toml`.
struct Studio {
    folder: tempfile::TempDir,
}

impl Studio {
    fn new() -> Self {
        let studio = Self { folder: tempfile::tempdir().unwrap() };
        studio.write("cube.obj", CUBE);
        studio.write("shot.toml", SHOT);
        studio
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Every channel of an EXR, by name. Tests compare these, since the header has timings that never repeat.
    fn pixels(&self, name: &str) -> BTreeMap<String, Vec<f32>> {
        let image = exr::prelude::read_first_flat_layer_from_file(self.path(name)).unwrap();
        let channels = image.layer_data.channel_data.list.into_iter();
        channels
            .map(|channel| (channel.name.to_string(), channel.sample_data.values_as_f32().collect()))
            .collect()
    }

    /// Every value of an EXR, channel after channel in the order of their names.
    fn all_values(&self, name: &str) -> Vec<f32> {
        self.pixels(name).into_values().flatten().collect()
    }

    /// Runs a script from `tests/oracles` here, and reads the JSON on its last line.
    fn oracle(&self, script: &str, arguments: &[&str]) -> serde_json::Value {
        let output = python()
            .arg(std::path::absolute("tests/oracles").unwrap().join(script))
            .args(arguments)
            .current_dir(&self.folder)
            .env("TETRACE_CACHE", self.path("cache"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        let json = text.lines().rfind(|line| line.starts_with('{')).unwrap();
        serde_json::from_str(json).unwrap()
    }

    /// What the last command with `--report report.json` wrote.
    fn report(&self) -> serde_json::Value {
        serde_json::from_slice(&self.read("report.json")).unwrap()
    }

    /// The `tetrace` command with the arguments in `line`, which is split at each space. No GPU is visible
    /// to it, so every machine gives the same results.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(cargo_bin!("tetrace"));
        command.args(line.split(' ')).current_dir(&self.folder);
        command.env("TETRACE_CACHE", self.path("cache")).env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    /// The same command, started by another that takes it as its last arguments. It computes on two threads.
    fn command_through(&self, mut starter: Command, line: &str) -> Command {
        let tetrace = self.command(line);
        starter.arg(tetrace.get_program()).args(tetrace.get_args());
        starter.envs(tetrace.get_envs().filter_map(|(name, value)| Some((name, value?))));
        starter.env("RAYON_NUM_THREADS", "2").current_dir(&self.folder);
        starter
    }

    /// The same command under limits, each as `ulimit` takes it, such as `-v 300000`.
    fn limited_command(&self, limits: &[&str], line: &str) -> Command {
        let script: String = limits.iter().map(|limit| format!("ulimit {limit} && ")).collect();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{script}exec \"$@\""), "sh"]);
        self.command_through(shell, line)
    }

    /// Runs `tetrace` under one limit. Checks its exit code and its words, and returns all that it printed.
    #[track_caller]
    fn says_under(&self, limit: &str, line: &str, code: i32, words: &str) -> String {
        let output = self.limited_command(&[limit], line).output().unwrap();
        let text = printed(&output);
        assert!(
            output.status.code() == Some(code) && text.contains(words),
            "{line}: {}\n{text}",
            output.status
        );
        text
    }

    /// Whether a file that is not whole is anywhere in the folder.
    fn has_part_files(&self) -> bool {
        let found = Command::new("find").arg(self.path("")).args(["-name", "*.part"]).output().unwrap();
        assert!(found.status.success());
        !found.stdout.is_empty()
    }

    /// Runs `tetrace`, checks its exit code, and returns all that it printed.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> String {
        let output = self.command(line).output().unwrap();
        let text = printed(&output);
        assert_eq!(output.status.code(), Some(code), "{line}\n{text}");
        text
    }

    /// Runs `tetrace`, and checks its exit code and that it printed `words`.
    #[track_caller]
    fn says(&self, line: &str, code: i32, words: &str) {
        let text = self.run(line, code);
        assert!(text.contains(words), "`{line}` did not say `{words}`:\n{text}");
    }
}

/// The standard output of a process, followed by its standard error.
fn printed(output: &Output) -> String {
    String::from_utf8([output.stdout.as_slice(), &output.stderr].concat()).unwrap()
}

/// The folder of the shared assets.
fn assets() -> PathBuf {
    std::env::var_os("TETRACE_ASSETS").unwrap_or("../shared/assets".into()).into()
}

/// The Python that has the oracles' packages.
fn python() -> Command {
    Command::new(std::env::var_os("TETRACE_PYTHON").unwrap_or("python3".into()))
}

/// The sum of the absolute differences between two pictures, as a fraction of the reference's sum.
fn relative_error(found: &[f32], reference: &[f32]) -> f32 {
    let difference: f32 = found.iter().zip(reference).map(|(a, b)| (a - b).abs()).sum();
    difference / reference.iter().sum::<f32>()
}

fn compile_cpp(source: &Path, flags: &[&str], output: &Path) {
    let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
    compiler.args(flags).arg(source).arg("-o").arg(output);
    assert!(compiler.status().unwrap().success());
}
