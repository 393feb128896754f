//! `tetrace validate`, which checks the seams for leaks and double hits.

use crate::{CUBE, Studio};

#[test]
fn a_model_a_cage_and_a_shot_pass_in_both_modes() {
    let studio = Studio::new();
    studio.run("cook cube.obj --grid 4x4x4", 0);
    for (input, mode) in
        [("cube.obj", "fast"), ("cube.cage", "strict"), ("shot.toml", "fast"), ("shot.toml", "strict")]
    {
        studio.says(&format!("validate {input} --mode {mode} --rays 3e4 --report report.json"), 0, "PASSED");
        let report = studio.report();
        assert!(report["passed"] == true && report["leaks"] == 0 && report["double_hits"] == 0);
        assert!(report["rays"].as_u64() >= Some(30_000));
        assert!(report["inverted_tets"].is_u64() && report["flat_tets"].is_u64());
    }
}

#[test]
fn no_overlap_fails_with_a_picture_and_rays_that_replay() {
    let studio = Studio::new();
    studio.says(
        "validate shot.toml --epsilon 0 --rays 2e4 --find-epsilon --report report.json",
        4,
        "smallest epsilon",
    );
    let report = studio.report();
    let fault = &report["faults"][0];
    assert!(report["passed"] == false && fault["kind"] == "leak");
    assert!(fault["frame"].is_i64() && fault["tet"].is_u64() && fault["position"][2].is_f64());
    let picture = image::open(studio.path("output/shot.faults.png")).unwrap().into_rgb8();
    assert!(picture.pixels().any(|pixel| pixel[0] > 200 && pixel[1] < 80));
    studio.says("validate shot.toml --epsilon 0 --replay report.json", 4, "happens again");
    studio.says("validate shot.toml --replay report.json", 0, "gone");
}

#[test]
fn a_source_that_lacks_one_triangle_fails_as_the_sources_fault() {
    let studio = Studio::new();
    studio.write("holed.obj", CUBE.replace("f 1 3 4 2", "f 1 3 4"));
    studio.says("validate holed.obj --rays 2e4 --report report.json", 4, "missing from the source");
    assert_eq!(studio.report()["leaks"], 0);
    studio.run("validate holed.obj --rays 2e4 --allow-holes", 0);
}

#[test]
fn a_box_that_lacks_a_whole_face_fails() {
    let studio = Studio::new();
    studio.write("open.obj", CUBE.replace("f 1 3 4 2", ""));
    studio.says("validate open.obj --rays 2e4 --report report.json", 4, "missing from the source");
    assert_eq!(studio.report()["faults"][0]["kind"], "source_hole");
}

#[test]
fn the_verdict_counts_every_excuse() {
    let studio = Studio::new();
    studio.write("card.obj", "v 0 0 0\nv 1 0 0.3\nv 1 1 0.3\nv 0 1 0\nf 1 2 3 4\n");
    studio.says("validate card.obj --rays 1e5 --report report.json", 0, "misses excused by rounding");
    let report = studio.report();
    assert!(report["excused_border"].as_u64() > Some(0), "{report}");
    assert!(report["excused_grazing"].is_u64() && report["excused_outline"].is_u64());
    studio.says("validate card.obj --rays 1e5 --mode strict", 0, "no miss excused");
}

#[test]
#[ignore = "needs the shared assets"]
fn a_hairline_crack_and_a_missing_quad_fail_unless_they_are_allowed() {
    let studio = Studio::new();
    for (file, key) in [("hairline.obj", "source_cracks"), ("missing_quad.obj", "source_holes")] {
        studio.write(file, std::fs::read(format!("../shared/cases/trust/{file}")).unwrap());
        studio.says(&format!("validate {file} --rays 5e4 --report report.json"), 4, "--allow-holes");
        assert_eq!(studio.report()[key], 1);
        studio.says(&format!("validate {file} --rays 5e4 --allow-holes"), 0, "PASSED");
    }
}

#[test]
fn frames_beyond_the_shots_own_are_tested_with_their_own_overlap() {
    let studio = Studio::new();
    studio.write(
        "away.toml",
        "camera = { look_at = [0, 0, 0], key = [{ frame = 1, position = [0, 0, 4] }, { frame = 200, position = [0, 0, 400] }] }
        render.lod = 0
        assets.cube.file = 'cube.obj'
        place = [{ asset = 'cube', wind = { strength = 0.1 } }]",
    );
    let overlaps = |frames: &str| {
        studio.run(&format!("validate away.toml --frames {frames} --rays 2e4 --report report.json"), 0);
        let assets = studio.report()["assets"].as_array().unwrap().clone();
        assets.iter().map(|asset| asset["epsilon"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    let [near, far] = ["1", "100"].map(overlaps);
    assert!(near[0] < far[0], "{near:?} {far:?}");
    assert_eq!(overlaps("1,100"), [near[0], far[0]]);

    studio.run("validate away.toml --frames 1,100 --epsilon 0 --rays 2e4 --report report.json", 4);
    studio.says("validate away.toml --epsilon 0 --replay report.json", 4, "happens again");
    studio.says("validate away.toml --replay report.json", 0, "gone");
}

#[test]
fn agents_on_curves_and_on_tracks_are_truly_tested() {
    let studio = Studio::new();
    studio.write("tracks.csv", "name,frame,x,y,z\nlate,3,0,0,0\nlate,9,1,0,0");
    let deer = "builtin = 'creature', triangles = 3000, grid = [2, 4, 4]";
    // The cube has no clip, so it is tested in the built-in ones.
    for (asset, path) in [
        (deer, "count = 3, curves = [[[-3, 0, 0], [3, 0, 0]]]"),
        (deer, "tracks = 'tracks.csv'"),
        ("file = 'cube.obj', grid = [2, 3, 2]", "tracks = 'tracks.csv'"),
    ] {
        let shot = format!(
            "render = {{ size = [24, 16], frames = '1-4', lod = 0 }}
            camera = {{ position = [0, 2, 8], look_at = [0, 1, 0] }}
            assets.it = {{ {asset} }}
            scatter = [{{ asset = 'it', {path} }}]"
        );
        studio.write("crowd.toml", shot);
        studio.says("validate crowd.toml --rays 1e4 --report report.json", 0, "PASSED\n");
        let count = |key: &str| studio.report()[key].as_u64().unwrap();
        assert!(2 * count("decisive_rays") > count("sampled_rays"), "{asset}, {path}");
        studio.says("validate crowd.toml --rays 1e4 --epsilon 0", 4, "FAILED");
    }
}

#[test]
fn a_cage_that_no_ray_could_test_gets_no_plain_pass() {
    let studio = Studio::new();
    let speck = "render = { size = [24, 16], lod = 0 }
        camera = { position = [0, 0, 1e4], look_at = [0, 0, 0] }
        assets.speck = { file = 'cube.obj', grid = [2, 3, 2] }
        place = [{ asset = 'speck', scale = 0.002, wind = { strength = 0.3 } }]";
    studio.write("speck.toml", speck);
    studio.says("validate speck.toml --rays 1e4 --report report.json", 0, "PASSED, but untested: speck");
    let report = studio.report();
    assert!(report["decisive_rays"] == 0 && report["warnings"].to_string().contains("are untested"));
}
