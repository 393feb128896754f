//! Runs the real binary, as users and their scripts do.

mod bad_input;
mod caches;
mod cook;
mod devices;
mod farm;
mod fit;
mod formats;
mod frames;
mod limits;
mod look;
mod mutation;
mod oracles;
mod release;
mod render;
mod resume;
mod scale;
mod splats;
mod stored;
mod submit;
mod trace;
mod validate;

use assert_cmd::cargo::cargo_bin;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

const CUBE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nv 0 0 1\nv 1 0 1\nv 0 1 1\nv 1 1 1
f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n";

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
struct Studio(tempfile::TempDir);

impl Studio {
    fn new() -> Self {
        let studio = Self(tempfile::tempdir().unwrap());
        studio.write("cube.obj", CUBE);
        studio.write("shot.toml", SHOT);
        studio
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Every channel of an EXR. Its header has timings, which never repeat.
    fn pixels(&self, name: &str) -> BTreeMap<String, Vec<f32>> {
        let image = exr::prelude::read_first_flat_layer_from_file(self.path(name)).unwrap();
        let channels = image.layer_data.channel_data.list.into_iter();
        channels
            .map(|channel| (channel.name.to_string(), channel.sample_data.values_as_f32().collect()))
            .collect()
    }

    /// Runs a script from `tests/oracles` here, and reads the JSON on its last line.
    fn oracle(&self, script: &str, arguments: &[&str]) -> serde_json::Value {
        let mut python = Command::new(std::env::var_os("TETRACE_PYTHON").unwrap_or("python3".into()));
        python
            .arg(std::path::absolute("tests/oracles").unwrap().join(script))
            .args(arguments)
            .current_dir(&self.0);
        let output = python.env("TETRACE_CACHE", self.path("cache")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        serde_json::from_str(text.lines().rfind(|line| line.starts_with('{')).unwrap()).unwrap()
    }

    fn report(&self) -> serde_json::Value {
        serde_json::from_slice(&self.read("report.json")).unwrap()
    }

    /// No GPU is visible, so every machine gives the same results.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(cargo_bin!("tetrace"));
        command.args(line.split(' ')).current_dir(&self.0);
        command.env("TETRACE_CACHE", self.path("cache")).env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    /// Returns all that it printed.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> String {
        let output = self.command(line).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{line}\n{text}");
        text
    }

    #[track_caller]
    fn says(&self, line: &str, code: i32, words: &str) {
        let text = self.run(line, code);
        assert!(text.contains(words), "`{line}` did not say `{words}`:\n{text}");
    }
}
