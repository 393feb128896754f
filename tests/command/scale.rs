//! The memory estimate, exact mode's flags and the benchmark.

use crate::{CUBE, SHOT, Studio};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn a_shot_that_cannot_fit_exits_6_with_the_figure_that_info_gives() {
    let studio = Studio::new();
    // Each copy needs a tree over 600,000 triangles, which is 6 TB in all.
    studio.write("oak.obj", format!("{CUBE}{}", "f 1 2 3\n".repeat(600_000)));
    let heavy = "[assets.oak]\nfile = 'oak.obj'\nmode = 'exact'
        [[scatter]]\nasset = 'oak'\ncount = 1_000_000\narea = [900, 900]\nwind = { strength = 0.1 }";
    studio.write("big.toml", format!("{SHOT}{heavy}"));
    let info = studio.run("info big.toml", 0);
    let estimate = info.lines().find_map(|line| line.strip_prefix("memory on cpu: ")).unwrap();
    assert!(estimate.find("`oak`").unwrap() < estimate.find("`cube`").unwrap());
    let text = studio.run("render big.toml", 6);
    assert!(text.contains(estimate) && text.contains("allows it"), "{text}");
}

#[test]
fn exact_mode_needs_no_cage_and_has_nothing_to_validate() {
    let studio = Studio::new();
    studio.run("render shot.toml --mode exact --report report.json", 0);
    assert!(studio.report()["tets"] == 0 && studio.report()["animated_triangles"] == 60);
    assert!(!studio.path("cache").exists());
    studio.write("hero.toml", SHOT.replace("grid = [2, 3, 2]", "mode = 'exact'"));
    studio.run("render hero.toml", 0);
    assert_eq!(studio.pixels("output/hero.0002.exr"), studio.pixels("output/shot.0002.exr"));
    studio.says("validate shot.toml --mode exact", 2, "no seams");
    studio.says("validate hero.toml", 3, "nothing with a cage");
    studio.says("render shot.toml --device cuda", 5, "CUDA needs an NVIDIA GPU");
}

#[test]
fn bench_measures_a_shot_with_its_own_settings() {
    let studio = Studio::new();
    studio.run("render shot.toml --frames 1 -o a.exr --report report.json", 0);
    let rendered = studio.report();
    let pixels = studio.pixels("a.exr");
    let sum: f32 = ["R", "G", "B"].iter().flat_map(|&name| &pixels[name]).sum();
    let mean = sum / (3.0 * 24.0 * 16.0);

    studio.says("bench --shot shot.toml --report report.json", 0, "shot  ");
    let case = &studio.report()["cases"][0];
    assert!(case["shot"] == "shot" && case["tets"] == rendered["tets"], "{case}");
    assert!((case["brightness"].as_f64().unwrap() - f64::from(mean)).abs() < 1e-4, "{case}");
    studio.says("bench --shot shot.toml --spp 4", 2, "cannot be used with");
}

#[test]
fn bench_measures_every_mode_on_the_same_picture() {
    let studio = Studio::new();
    let small = "bench --triangles 3000 --grid 3x4x3 --size 48x27 --frames 1";
    studio.says(&format!("{small} --copies 4,16 --report report.json"), 0, "geometry MB");
    let report = studio.report();
    let cases = report["cases"].as_array().unwrap();
    // There are three assets, two numbers of copies and four modes.
    assert_eq!(cases.len(), 3 * 2 * 4);
    for modes in cases.chunks(4) {
        let figures = |key: &str| modes.iter().map(|case| case[key].as_f64().unwrap()).collect::<Vec<_>>();
        let triangles = figures("triangles");
        assert!(triangles.iter().all(|&count| count == triangles[0]));
        let brightness = figures("brightness");
        assert!(brightness.iter().all(|mean| (mean / brightness[1] - 1.0).abs() < 0.1));
        let has_tets: Vec<bool> = figures("tets").iter().map(|&tets| tets > 0.0).collect();
        assert_eq!(has_tets, [false, false, true, true]);
    }

    studio.says(&format!("{small} --export out"), 2, "one --asset");
    studio.run(&format!("{small} --asset tree --copies 4 --mode fast --export out"), 0);
    let view: serde_json::Value = serde_json::from_slice(&studio.read("out/view.json")).unwrap();
    let bytes_per_ray = 40;
    assert!(view["rays"] == studio.read("out/rays.bin").len() / bytes_per_ray);
    assert!(view["hits"].as_u64().unwrap() > 48 * 27);
}

/// What a process holds at one moment, as `/proc` reports it.
#[derive(Debug)]
struct Resources {
    memory_kb: u64,
    threads: u64,
    /// The size of its table of open files.
    file_slots: u64,
}

impl Resources {
    fn of_process(id: u32) -> Self {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let field = |name: &str| -> u64 {
            let line = status.lines().find(|line| line.starts_with(name)).unwrap();
            line.split_whitespace().nth(1).unwrap().parse().unwrap()
        };
        Self { memory_kb: field("RssAnon:"), threads: field("Threads:"), file_slots: field("FDSize:") }
    }
}

#[test]
fn five_hundred_frames_leave_memory_threads_and_files_flat() {
    let studio = Studio::new();
    let mut command = studio.command("render shot.toml --frames 1-100000 --size 64x48 --spp 1 --aov depth");
    let mut child = command.env("MALLOC_ARENA_MAX", "1").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let [early, late] = [50, 550].map(|frame| {
        assert!(lines.any(|line| line.unwrap().starts_with(&format!("frame {frame}:"))));
        Resources::of_process(child.id())
    });
    child.kill().unwrap();
    child.wait().unwrap();

    // To keep each film would take 24,000 kB more.
    assert!(late.memory_kb < early.memory_kb + 3000, "{early:?} {late:?}");
    // A frame that is being written has threads of its own.
    let writers = std::thread::available_parallelism().unwrap().get() as u64 + 1;
    assert!(late.threads <= early.threads + writers, "{early:?} {late:?}");
    assert!(late.file_slots == early.file_slots, "{early:?} {late:?}");
}
