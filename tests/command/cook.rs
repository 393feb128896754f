use crate::{SHOT, Studio};

#[test]
fn a_cooked_cage_renders_as_its_model_does() {
    let studio = Studio::new();
    studio.run("cook cube.obj --grid 2x3x2 --report report.json", 0);
    let report = studio.report();
    assert_eq!((report["source_triangles"].as_u64(), report["source_area"].as_f64()), (Some(12), Some(6.0)));
    assert!((report["clipped_area"].as_f64().unwrap() - 6.0).abs() < 1e-5);
    assert!(
        report["clipped_triangles"].as_u64() > report["tets"].as_u64() && report.get("rms_error").is_none()
    );
    studio.says("info cube.cage", 0, &format!("{} tets", report["tets"]));

    studio.write("cooked.toml", SHOT.replace("cube.obj\"\ngrid = [2, 3, 2]", "cube.cage\""));
    studio.run("render shot.toml --frames 2 -o model.exr", 0);
    std::fs::remove_file(studio.path("cube.obj")).unwrap();
    studio.run("render cooked.toml --frames 2 -o cage.exr", 0);
    assert!(studio.pixels("model.exr") == studio.pixels("cage.exr"));
}

#[test]
fn a_finer_cage_follows_a_skin_more_closely() {
    let studio = Studio::new();
    let [coarse, fine] = ["2x5x4", "8x24x20"].map(|grid| {
        studio.run(&format!("cook builtin:creature:5000 -o deer.cage --grid {grid} --report report.json"), 0);
        ["rms_error", "max_error"].map(|key| studio.report()[key].as_f64().unwrap())
    });
    assert!(0.0 < fine[0] && fine[0] < fine[1] && fine[0] < coarse[0] / 2.0, "{coarse:?} {fine:?}");
    studio.says("info deer.cage", 0, "clip Trot");
}

#[test]
fn info_counts_what_a_shot_holds() {
    let studio = Studio::new();
    studio.says("info shot.toml", 0, "animated triangles: 60");
    studio.says("info cube.obj", 0, "triangles: 12");
}

#[test]
fn the_meadow_is_as_large_as_the_papers_scene() {
    let studio = Studio::new();
    studio.write("meadow.toml", include_str!("../../scenes/meadow.toml"));
    let text = studio.run("info meadow.toml", 0).replace(',', "");
    let line = text.lines().find(|line| line.starts_with("animated triangles")).unwrap();
    let counts: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(counts[0] >= 584_000_000 && counts[1] >= 2_800_000, "{line}");
}
