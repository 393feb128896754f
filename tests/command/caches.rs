//! Motion that comes as numbered files: vertex caches, and simulations of a cage.

use crate::{CUBE, SHOT, Studio};
use glam::DVec3;

/// How many pixels an asset covers in the left and the right half of a frame. `asset_keys` is its TOML.
fn coverage_of_halves(studio: &Studio, asset_keys: &str, frame: i32) -> [f64; 2] {
    studio.write(
        "view.toml",
        format!(
            "render = {{ size = [40, 20], spp = 4, transparent = true }}
            camera = {{ position = [0, 0.5, 60], look_at = [0, 0.5, 0], fov = 4 }}
            environment.color = [1, 1, 1]
            assets.it = {{ {asset_keys} }}
            place = [{{ asset = 'it' }}]"
        ),
    );
    studio.run(&format!("render view.toml --frames {frame} -o view.png"), 0);
    let picture = image::open(studio.path("view.png")).unwrap().into_rgba8();
    let mut coverage = [0.0; 2];
    for (x, _, pixel) in picture.enumerate_pixels() {
        let half = usize::from(x >= 20);
        coverage[half] += f64::from(pixel[3]) / 255.0;
    }
    coverage
}

/// The cube's face covers this many pixels.
const FACE_PIXELS: f64 = 23.5;

/// Checks the coverage of each half, which is expected as a number of the cube's faces.
#[track_caller]
fn assert_covers(found: [f64; 2], faces: [f64; 2]) {
    assert!((0..2).all(|half| (found[half] / FACE_PIXELS - faces[half]).abs() < 0.08), "{found:?}");
}

/// The cube as an OBJ, leaning and moved left. With no shift its faces share one normal, and with any other
/// each has its own.
fn shifted_cube(shift: f64) -> String {
    let mut obj = String::from("vn 0 0 -1\nvn 0 0 1\nvn 0 -1 0\nvn 0 1 0\nvn -1 0 0\nvn 1 0 0\n");
    let mut face = 0;
    for line in CUBE.lines() {
        let numbers: Vec<usize> = line.split(' ').skip(1).map(|word| word.parse().unwrap()).collect();
        if let [x, y, z] = numbers[..] {
            let lean = 0.01 * (y * z) as f64;
            obj += &format!("v {} {y} {z}\n", x as f64 - shift * (1.0 + lean));
        } else {
            face += 1;
            let normal = if shift == 0.0 { 1 } else { face };
            let corners: String = numbers.iter().map(|corner| format!(" {corner}//{normal}")).collect();
            obj += &format!("f{corners}\n");
        }
    }
    obj
}

/// A studio with the vertex cache `slide.####.obj`, in which the cube slides left over frames 9 to 11.
fn studio_with_vertex_cache() -> Studio {
    let studio = Studio::new();
    for key in 0..3 {
        studio.write(&format!("slide.{:04}.obj", 9 + key), shifted_cube(f64::from(key)));
    }
    studio
}

#[test]
fn a_vertex_cache_plays_a_file_to_a_frame_in_every_mode_and_from_a_cage() {
    let studio = studio_with_vertex_cache();
    studio.says("info slide.####.obj", 0, "clip cache: 0.125 s");
    studio.run("cook slide.####.obj --tolerance 0.001 --report report.json", 0);
    assert!(studio.report()["max_error"].as_f64().unwrap() <= 0.001);
    let assets =
        ["file = 'slide.####.obj'", "file = 'slide.####.obj', mode = 'exact'", "file = 'slide.cage'"];
    for asset_keys in assets {
        for (frame, faces) in [(1, [0.0, 1.0]), (2, [1.0, 0.0]), (4, [0.0, 1.0])] {
            assert_covers(coverage_of_halves(&studio, asset_keys, frame), faces);
        }
    }
    assert_covers(coverage_of_halves(&studio, "file = 'slide.####.obj', fps = 12", 2), [0.5, 0.5]);
    studio.says("validate slide.####.obj --rays 2e4", 0, "(closed");
}

#[test]
fn a_ply_sequence_on_twos_lasts_as_long_as_its_numbers() {
    let studio = Studio::new();
    let header = concat!(
        "ply\nformat ascii 1.0\n",
        "element vertex 3\nproperty float x\nproperty float y\nproperty float z\n",
        "element face 1\nproperty list uchar int vertex_indices\nend_header",
    );
    for frame in [8, 10, 12] {
        studio.write(&format!("{frame}.ply"), format!("{header}\n0 0 0\n1 0 0\n0 {frame} 0\n3 0 1 2\n"));
    }
    studio.run("cook #.ply --fps 3 -o a.cage", 0);
    studio.says("info a.cage", 0, "clip cache: 2.000 s");
}

#[test]
fn a_broken_cache_is_refused_naming_the_frame() {
    let studio = studio_with_vertex_cache();
    studio.write("slide.0010.obj", shifted_cube(1.0) + "f 1//1 2//1 3//1\n");
    studio.says("cook slide.####.obj", 3, "topology changes at frame 10: it has 7 faces");
    let rewired = shifted_cube(1.0).replace("f 5//2 6//2 8//2 7//2", "f 5//2 6//2 8//2 3//2");
    studio.write("slide.0010.obj", rewired);
    studio.says("cook slide.####.obj", 3, "topology changes at frame 10: its faces join other vertices");
    studio.write("slide.0010.obj", shifted_cube(1.0).replace("v 0 0 0", "v nan 0 0"));
    studio.says("cook slide.####.obj", 3, "slide.0010.obj: vertex");
    studio.write("slide.0013.obj", shifted_cube(1.0));
    studio.says("cook slide.####.obj", 3, "frame 12 is missing");
    studio.says("cook slide.###.obj", 3, "no file matches it");
    studio.says("cook cube.obj --fps 30", 2, "--fps is for a vertex cache");
    studio.write("take#2.obj", CUBE);
    studio.says("cook take#2.obj", 0, "take#2.cage");
}

/// The lines of a Medit file that have `width` words. A vertex has four, and a tet has five.
fn medit_rows(text: &str, width: usize) -> Vec<Vec<f64>> {
    let parse =
        |line: &str| -> Vec<f64> { line.split(' ').map(|word| word.parse().unwrap_or(f64::NAN)).collect() };
    text.lines().map(parse).filter(|row| row.len() == width).collect()
}

#[test]
fn a_simulation_of_the_exported_tets_drives_the_cage() {
    let studio = Studio::new();
    studio.run("cook cube.obj --grid 2x2x2 --export-tets cube.mesh --report report.json", 0);

    // Every exported tet has a positive volume.
    let text = studio.read_text("cube.mesh");
    let points: Vec<DVec3> = medit_rows(&text, 4).iter().map(|row| DVec3::from_slice(row)).collect();
    let tets = medit_rows(&text, 5);
    assert_eq!(studio.report()["tets"], tets.len());
    for tet in &tets {
        let [a, b, c, d] = [0, 1, 2, 3].map(|corner| points[tet[corner] as usize - 1]);
        assert!((b - a).cross(c - a).dot(d - a) > 0.0);
    }

    // The simulation starts at rest, and then mirrors the cage and doubles its width.
    let tet_section = &text[text.find("Tetrahedra").unwrap()..];
    for (frame, stretch) in [(1, 1.0), (2, -2.0)] {
        let vertex_lines = |prefix: &str, suffix: &str| -> String {
            points.iter().map(|p| format!("{prefix}{} {} {}{suffix}\n", p.x * stretch, p.y, p.z)).collect()
        };
        studio.write(&format!("sim.{frame}.obj"), vertex_lines("v ", ""));
        let medit =
            format!("Dimension 3\nVertices\n{}\n{}{tet_section}", points.len(), vertex_lines("", " 0"));
        studio.write(&format!("sim.{frame}.mesh"), medit);
    }
    studio.run("cook cube.cage --drive sim.#.mesh -o soft.cage", 0);
    let driven =
        ["file = 'cube.obj', grid = [2, 2, 2], drive = 'sim.#.obj'", "file = 'soft.cage', mode = 'exact'"];
    for asset_keys in driven {
        assert_covers(coverage_of_halves(&studio, asset_keys, 1), [0.0, 1.0]);
        assert_covers(coverage_of_halves(&studio, asset_keys, 2), [2.0, 0.0]);
    }
    let [left, right] = coverage_of_halves(&studio, &format!("{}, strain_limit = 0.1", driven[0]), 2);
    assert!(left + right < 1.6 * FACE_PIXELS, "{left} {right}");
    studio.says("validate cube.cage --drive sim.#.mesh --rays 2e4", 0, "PASSED");

    // A simulation suits only the cage that it was made from.
    studio.says("cook soft.cage --grid 3x3x3 -o b.cage", 3, "a simulation drives its cage");
    studio.says(
        "cook cube.obj --grid 3x3x3 --drive sim.#.obj",
        3,
        "frame 1 has 27 vertices, and the cage has 64",
    );
    let rewired = studio.read_text("sim.2.mesh").replace("\n1 ", "\n27 ");
    studio.write("sim.2.mesh", rewired);
    studio.says("cook cube.cage --drive sim.#.mesh -o soft.cage", 3, "topology changes at frame 2");
}

#[test]
fn validate_gives_the_error_in_pixels_and_paints_it() {
    let studio = Studio::new();
    let measure = |grid: &str| {
        studio.write("shot.toml", SHOT.replace("[2, 3, 2]", grid).replace("[24, 16]", "[480, 320]"));
        studio.says(
            "validate shot.toml --rays 2e4 --heat-map heat.png --report report.json",
            0,
            "pixels RMS",
        );
        let picture = image::open(studio.path("heat.png")).unwrap().into_rgb8();
        let hot_pixels =
            picture.enumerate_pixels().filter(|&(_, y, pixel)| y < 320 && pixel[0] > 200).count();
        (studio.report()["max_pixels"].as_f64().unwrap(), hot_pixels)
    };
    let (coarse_error, coarse_hot) = measure("[1, 1, 1]");
    let (fine_error, fine_hot) = measure("[8, 8, 8]");
    assert!(coarse_error > 1.0 && coarse_hot > 100, "{coarse_error} {coarse_hot}");
    assert!(fine_error < 0.5 && fine_hot == 0, "{fine_error} {fine_hot}");
}
