//! Faults of drivers and cards, made with a stand-in driver, and `doctor`.

use crate::{SHOT, Studio, compile_cpp, printed};
use std::path::Path;
use std::process::Command;

fn compile_library(source: &Path, library: &Path) {
    compile_cpp(source, &["-shared", "-fPIC"], library);
}

/// A farm's node that is made of stand-in libraries. It has CUDA, an NVRTC that is too new, and no OptiX.
pub struct Node {
    pub studio: Studio,
    /// The variables that the stand-in reads.
    settings: Vec<(&'static str, &'static str)>,
}

impl Node {
    pub fn new() -> Self {
        let studio = Studio::new();
        compile_library(Path::new("tests/data/driver.cpp"), &studio.path("libcuda.so"));
        for name in ["libcuda.so.1", "libnvrtc.so.13"] {
            std::fs::copy(studio.path("libcuda.so"), studio.path(name)).unwrap();
        }
        studio.write("libnvoptix.so.1", "");
        Self { studio, settings: vec![] }
    }

    fn with_optix(self) -> Self {
        std::fs::copy(self.studio.path("libcuda.so"), self.studio.path("libnvoptix.so.1")).unwrap();
        self
    }

    /// Makes a command load the stand-in driver, which shows two cards and reports this version of CUDA.
    pub fn prepare<'a>(&self, command: &'a mut Command, cuda_version: &str) -> &'a mut Command {
        command
            .env("LD_LIBRARY_PATH", self.studio.path(""))
            .env("TETRACE_CACHE", self.studio.path("cache"))
            .env("CUDA_VISIBLE_DEVICES", "2,3")
            .env("STAND_IN_VERSION", cuda_version)
            .envs(self.settings.iter().copied())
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
        node.says(command, "13000", 5, &["libnvoptix.so.1", "`graphics`", "--device cuda renders"]);
        node.says(command, "11080", 5, &["CUDA 11.8", "needs 12.2", "driver 535"]);
    }
    let words = [
        "FAIL NVRTC",
        "NVRTC 12.0 to 12.4",
        "version 13.9",
        "pip install nvidia-cuda-nvrtc-cu12==12.2.140",
        "FAIL GPU 1: only 1.00 kB of 8.00 GB",
        "ok   cpu",
    ];
    node.says("doctor", "12040", 5, &words);
    node.says("doctor", "13000", 5, &["pip install nvidia-cuda-nvrtc==13.0.88", "nvidia/cu13/lib"]);
}

#[test]
fn faults_are_told_in_order_however_long_the_driver_takes_to_start() {
    let mut node = Node::new();
    node.studio
        .write("no_cage.toml", SHOT.replace("grid = [2, 3, 2]", "tolerance = 1e-5\ntets = 6\nmode = 'fast'"));
    node.studio.write("folder", "a file");
    for delay in ["0", "500"] {
        node.settings = vec![("STAND_IN_START_MILLISECONDS", delay)];
        node.says("render absent.toml --device cuda", "11080", 3, &["absent.toml"]);
        node.says("render no_cage.toml --device cuda -o folder/#.exr", "11080", 5, &["CUDA 11.8"]);
        node.says("render no_cage.toml --device cuda", "11080", 5, &["CUDA 11.8"]);
        node.says("render no_cage.toml --device cuda -o folder/#.exr", "13000", 7, &["cannot write"]);
        node.says("render no_cage.toml --device cuda", "13000", 3, &["device: cuda", "cube"]);
        node.says("render shot.toml --device cuda", "13000", 6, &["does not fit on cuda"]);
    }
}

#[test]
fn a_toolkits_stub_never_sends_a_render_to_the_cpu() {
    let mut node = Node::new();
    // This is CUDA_ERROR_STUB_LIBRARY.
    node.settings = vec![("STAND_IN_START_ERROR", "34")];
    let stub = node.studio.path("libcuda.so").canonicalize().unwrap();
    for command in ["render shot.toml", "render shot.toml --gpu all", "doctor"] {
        node.says(command, "13000", 5, &[stub.to_str().unwrap(), "stub", "LD_LIBRARY_PATH"]);
    }
    node.says("render shot.toml --device cpu -o a.#.exr", "13000", 0, &["device: cpu"]);
    node.settings.push(("CUDA_VISIBLE_DEVICES", ""));
    node.says("render shot.toml -o a.#.exr", "13000", 0, &["device: cpu"]);
}

#[test]
fn a_driver_that_has_too_few_addresses_exits_6_and_names_the_ulimit() {
    let mut node = Node::new();
    // This is CUDA_ERROR_OUT_OF_MEMORY.
    node.settings = vec![("STAND_IN_START_ERROR", "2")];
    let is_refused = |words: &str| {
        let mut command = node.studio.limited_command(&["-v 900000"], "render shot.toml");
        let output = node.prepare(&mut command, "13000").output().unwrap();
        let text = printed(&output);
        let has_every_word = text.contains(words) && text.contains("`ulimit -v` allows it 921600000 bytes");
        assert!(output.status.code() == Some(6) && has_every_word, "{}\n{text}", output.status);
    };
    is_refused("reserves far more addresses");

    node.studio.write("large.cpp", "char gibibyte[1 << 30];");
    for name in ["libcuda.so", "libcuda.so.1"] {
        compile_library(&node.studio.path("large.cpp"), &node.studio.path(name));
    }
    is_refused("cannot load the NVIDIA driver");
}

#[test]
fn optix_is_asked_whether_a_card_has_rt_cores() {
    // A T1000 and an RTX 2080 both have capability 7.5. Each render then stops at the card's little memory.
    let mut node = Node::new().with_optix();
    for (rt_cores, device) in [("0", "device: cuda"), ("10", "device: optix")] {
        node.settings = vec![("STAND_IN_CAPABILITY", "75"), ("STAND_IN_RT_CORES", rt_cores)];
        node.says("render shot.toml", "13000", 6, &[device]);
        node.says("render shot.toml --device optix", "13000", 6, &["device: optix"]);
    }

    let mut h100_without_optix = Node::new();
    h100_without_optix.settings = vec![("STAND_IN_CAPABILITY", "90")];
    h100_without_optix.says("render shot.toml", "13000", 6, &["device: cuda"]);
    h100_without_optix.says("render shot.toml --device optix", "13000", 5, &["--device cuda renders"]);
}

#[test]
fn optix_is_asked_how_many_instances_it_takes() {
    let mut node = Node::new().with_optix();
    node.studio.write("still.toml", SHOT.replace("wind = { strength = 0.3 }", ""));
    for setting in [("STAND_IN_INSTANCES", "5"), ("STAND_IN_INSTANCE_ID", "4")] {
        node.settings = vec![setting];
        node.says("render still.toml", "13000", 6, &["5 tets and copies", "OptiX takes 4", "--device cuda"]);
    }
    node.settings = vec![("STAND_IN_INSTANCES", "6")];
    node.says("render still.toml", "13000", 6, &["does not fit on optix"]);
}

#[test]
fn doctor_starts_the_denoisers_and_fails_only_for_one_that_is_asked_for() {
    let node = Node::new().with_optix();
    node.studio.write("libOpenImageDenoise.so.2", "");
    for (flags, optix, oidn) in [
        ("", "note optix denoiser on GPU 1", "note oidn"),
        ("--denoise", "FAIL optix denoiser on GPU 1", "note oidn"),
        ("--denoise=oidn", "note optix denoiser on GPU 1", "FAIL oidn"),
    ] {
        let words = [optix, oidn, "nvoptix.bin", "libOpenImageDenoise.so.2"];
        node.says(format!("doctor {flags}").trim(), "13000", 5, &words);
    }
    node.says("doctor --device cpu", "13000", 0, &["note oidn"]);
    node.says("doctor --device cpu --denoise", "13000", 5, &["FAIL oidn"]);
    node.says("doctor --device cpu --denoise=optix", "13000", 5, &["FAIL optix denoiser"]);
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn doctor_passes_open_image_denoise() {
    Studio::new().says("doctor --denoise", 0, "ok   oidn denoiser");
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
