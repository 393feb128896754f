//! Faults of drivers and cards, made with a stand-in driver, and `doctor`.

use crate::{Studio, printed};
use std::process::Command;

/// A farm's node that is made of stand-in libraries. It has CUDA, an NVRTC that is too new, and no OptiX.
pub struct Node {
    pub studio: Studio,
}

impl Node {
    pub fn new() -> Self {
        let studio = Studio::new();
        let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
        compiler.args(["-shared", "-fPIC", "tests/data/driver.cpp", "-o"]).arg(studio.path("libcuda.so"));
        assert!(compiler.status().unwrap().success());
        for name in ["libcuda.so.1", "libnvrtc.so.13"] {
            std::fs::copy(studio.path("libcuda.so"), studio.path(name)).unwrap();
        }
        studio.write("libnvoptix.so.1", "");
        Self { studio }
    }

    /// Makes a command load the stand-in driver, which shows two cards and reports this version of CUDA.
    pub fn prepare<'a>(&self, command: &'a mut Command, cuda_version: &str) -> &'a mut Command {
        command
            .env("LD_LIBRARY_PATH", self.studio.path(""))
            .env("TETRACE_CACHE", self.studio.path("cache"))
            .env("CUDA_VISIBLE_DEVICES", "2,3")
            .env("STAND_IN_VERSION", cuda_version)
    }

    /// Runs `tetrace` on the stand-in driver. Checks its exit code, its words, and that it wrote no frame.
    #[track_caller]
    fn says(&self, line: &str, cuda_version: &str, code: i32, words: &[&str]) {
        let mut command = self.studio.command(line);
        let output = self.prepare(&mut command, cuda_version).output().unwrap();
        let text = printed(&output);
        let has_every_word = words.iter().all(|word| text.contains(word));
        assert!(output.status.code() == Some(code) && has_every_word, "{line}: {}\n{text}", output.status);
        assert!(!self.studio.path("output/shot.0001.exr").exists());
    }
}

#[test]
fn gpus_are_numbered_among_the_visible_ones_and_never_replaced() {
    let node = Node::new();
    node.says(
        "render shot.toml --device cuda --gpu 0",
        "13000",
        6,
        &["(Card 2)", "1000 bytes", "It needs about"],
    );
    node.says("render shot.toml --device cuda --gpu all", "13000", 6, &["(Card 2)", "(Card 3)"]);
    node.says(
        "render shot.toml --device cuda --gpu 2",
        "13000",
        5,
        &["no GPU 2", "CUDA_VISIBLE_DEVICES=2,3"],
    );
    node.studio.says("render shot.toml --gpu 0", 5, "--gpu needs an NVIDIA GPU");
    node.studio.says("render shot.toml --gpu 0 --device cpu", 2, "do not go together");
}

#[test]
fn a_missing_library_or_an_old_driver_is_named_with_its_remedy() {
    let node = Node::new();
    for command in ["render shot.toml", "doctor"] {
        node.says(command, "13000", 5, &["libnvoptix.so.1", "`graphics`"]);
        node.says(command, "11080", 5, &["CUDA 11.8", "needs 12.2", "driver 535"]);
    }
    let words = [
        "FAIL NVRTC",
        "NVRTC 12.0 to 12.4",
        "version 13.9",
        "FAIL GPU 1: only 1.00 kB of 8.00 GB",
        "ok   cpu",
    ];
    node.says("doctor", "12040", 5, &words);
}

#[test]
fn doctor_passes_a_plain_machine_unless_more_is_asked_of_it() {
    let studio = Studio::new();
    studio.says("doctor", 0, "ok   cpu: the test image is right");
    studio.says("doctor --device cuda", 5, "FAIL driver");
    std::fs::remove_dir_all(studio.path("cache")).unwrap();
    studio.write("cache", "a file");
    studio.says("doctor", 5, "set TETRACE_CACHE");
}
