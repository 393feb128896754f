//! `--subdivide`, on each command that takes it.

use crate::Studio;

#[test]
fn a_cage_holds_the_subdivided_mesh_and_stays_closed() {
    let studio = Studio::new();
    studio.says("info cube.obj --subdivide 2", 0, "from 12 triangles: subdivided to level 2");
    studio.says("cook cube.obj --subdivide 2 --grid 2x2x2", 0, "192 triangles became");
    studio.says("info cube.cage", 0, "triangles: 192");
    studio.says("info cube.cage --subdivide 1", 2, "--subdivide is not for a .cage");
    studio.says("info cube.obj --subdivide 13", 2, "--subdivide");

    let height = "assets.cube.materials.*={displacement_texture='height.png',displacement_height=0.1}";
    image::GrayImage::from_pixel(1, 1, [255].into()).save(studio.path("height.png")).unwrap();
    let line = format!(
        "validate shot.toml --device cpu --rays 2000 --subdivide 2 --set {height} --report report.json"
    );
    studio.says(&line, 0, "PASSED");
    assert_eq!(studio.report()["assets"][0]["closed"], true);
}

#[test]
fn a_level_counts_among_the_inputs_only_where_it_is_used_and_a_job_passes_it_on() {
    let studio = Studio::new();
    let shot = "shot.toml --device cpu --frames 1 -o a.exr";
    studio.run(&format!("render {shot}"), 0);
    studio.says(&format!("submit {shot} --subdivide 1 --dry-run"), 0, "1 of 1 frames are whole");

    let smooth = format!("{shot} --set assets.cube.subdivide=true");
    studio.run(&format!("render {smooth} --subdivide 1"), 0);
    studio.says(&format!("submit {smooth} --subdivide 1 --dry-run"), 0, "1 of 1 frames are whole");
    studio.says(&format!("submit {smooth} --subdivide 2 --dry-run"), 0, "stale: 1");
    assert!(studio.read_text("a.job/render.sh").contains("--subdivide=2"));
    studio.says("resubmit a.job --list", 4, "stale: 1");
}
