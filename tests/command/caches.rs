//! Motion that comes as numbered files: vertex caches, and simulations of a cage.

use super::{CUBE, Studio};

/// Coverage of the left and the right half of frame `frame`.
fn halves(studio: &Studio, input: &str, frame: i32) -> [f64; 2] {
    studio.write(
        "view.toml",
        format!(
            "render = {{ size = [40, 20], spp = 4, transparent = true }}
            camera = {{ position = [0, 0.5, 60], look_at = [0, 0.5, 0], fov = 4 }}
            environment.color = [1, 1, 1]
            assets.it = {{ {input} }}
            place = [{{ asset = 'it' }}]"
        ),
    );
    studio.run(&format!("render view.toml --frames {frame} -o view.png"), 0);
    let picture = image::open(studio.path("view.png")).unwrap().into_rgba8();
    let half = |right| picture.enumerate_pixels().filter(move |pixel| (pixel.0 >= 20) == right);
    [false, true].map(|right| half(right).map(|pixel| f64::from(pixel.2[3]) / 255.0).sum())
}

/// The cube's face covers this many pixels.
const FACE: f64 = 23.5;

#[track_caller]
fn assert_covers(found: [f64; 2], faces: [f64; 2]) {
    assert!((0..2).all(|k| (found[k] / FACE - faces[k]).abs() < 0.08), "{found:?}");
}

/// The cube, leaning and moved left. Its faces share one normal at first, and later each has its own.
fn cube(shift: f64) -> String {
    let line = |(line, number): (&str, usize)| {
        let words: Vec<usize> = line.split(' ').skip(1).map(|word| word.parse().unwrap()).collect();
        let normal = if shift == 0.0 { 1 } else { number.saturating_sub(7) };
        match words[..] {
            [x, y, z] => format!("v {} {y} {z}\n", x as f64 - shift * (1.0 + 0.01 * (y * z) as f64)),
            _ => {
                words.iter().fold("f".to_owned(), |face, corner| format!("{face} {corner}//{normal}")) + "\n"
            }
        }
    };
    "vn 0 0 -1\nvn 0 0 1\nvn 0 -1 0\nvn 0 1 0\nvn -1 0 0\nvn 1 0 0\n".to_owned()
        + &CUBE.lines().zip(0..).map(line).collect::<String>()
}

fn with_cache() -> Studio {
    let studio = Studio::new();
    (0..3).for_each(|key| studio.write(&format!("slide.{:04}.obj", 9 + key), cube(f64::from(key))));
    studio
}

#[test]
fn a_vertex_cache_plays_a_file_to_a_frame_in_every_mode_and_from_a_cage() {
    let studio = with_cache();
    studio.says("info slide.####.obj", 0, "clip cache: 0.125 s");
    studio.run("cook slide.####.obj --tolerance 0.001 --report report.json", 0);
    assert!(studio.report()["max_error"].as_f64().unwrap() <= 0.001);
    for input in ["file = 'slide.####.obj'", "file = 'slide.####.obj', mode = 'exact'", "file = 'slide.cage'"]
    {
        for (frame, faces) in [(1, [0.0, 1.0]), (2, [1.0, 0.0]), (4, [0.0, 1.0])] {
            assert_covers(halves(&studio, input, frame), faces);
        }
    }
    assert_covers(halves(&studio, "file = 'slide.####.obj', fps = 12", 2), [0.5, 0.5]);
    studio.says("validate slide.####.obj --rays 2e4", 0, "(closed");
}

#[test]
fn a_ply_sequence_on_twos_lasts_as_long_as_its_numbers() {
    let studio = Studio::new();
    for frame in [8, 10, 12] {
        let header =
            "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z
element face 1\nproperty list uchar int vertex_indices\nend_header";
        studio.write(&format!("{frame}.ply"), format!("{header}\n0 0 0\n1 0 0\n0 {frame} 0\n3 0 1 2\n"));
    }
    studio.run("cook #.ply --fps 3 -o a.cage", 0);
    studio.says("info a.cage", 0, "clip cache: 2.000 s");
}

#[test]
fn a_broken_cache_is_refused_naming_the_frame() {
    let studio = with_cache();
    studio.write("slide.0010.obj", cube(1.0) + "f 1//1 2//1 3//1\n");
    studio.says("cook slide.####.obj", 3, "topology changes at frame 10: it has 7 faces");
    studio.write("slide.0010.obj", cube(1.0).replace("f 5//2 6//2 8//2 7//2", "f 5//2 6//2 8//2 3//2"));
    studio.says("cook slide.####.obj", 3, "topology changes at frame 10: its faces join other vertices");
    studio.write("slide.0010.obj", cube(1.0).replace("v 0 0 0", "v nan 0 0"));
    studio.says("cook slide.####.obj", 3, "slide.0010.obj: vertex");
    studio.write("slide.0013.obj", cube(1.0));
    studio.says("cook slide.####.obj", 3, "frame 12 is missing");
    studio.says("cook slide.###.obj", 3, "no file matches it");
    studio.says("cook cube.obj --fps 30", 2, "--fps is for a vertex cache");
    studio.write("take#2.obj", CUBE);
    studio.says("cook take#2.obj", 0, "take#2.cage");
}

#[test]
fn a_simulation_of_the_exported_tets_drives_the_cage() {
    let studio = Studio::new();
    studio.run("cook cube.obj --grid 2x2x2 --export-tets cube.mesh --report report.json", 0);
    let text = String::from_utf8(studio.read("cube.mesh")).unwrap();
    let rows = |width| {
        text.lines()
            .map(|line| line.split(' ').map(|word| word.parse().unwrap_or(f64::NAN)).collect::<Vec<f64>>())
            .filter(move |row| row.len() == width)
    };
    let points: Vec<glam::DVec3> = rows(4).map(|row| glam::DVec3::from_slice(&row)).collect();
    assert_eq!(studio.report()["tets"], rows(5).count());
    for [a, b, c, d] in rows(5).map(|row| [0, 1, 2, 3].map(|k| points[row[k] as usize - 1])) {
        assert!((b - a).cross(c - a).dot(d - a) > 0.0);
    }
    let tets = &text[text.find("Tetrahedra").unwrap()..];
    for (frame, stretch) in [(1, 1.0), (2, -2.0)] {
        let lines = |lead: &str, tail: &str| -> String {
            points.iter().map(|p| format!("{lead}{} {} {}{tail}\n", p.x * stretch, p.y, p.z)).collect()
        };
        studio.write(&format!("sim.{frame}.obj"), lines("v ", ""));
        studio.write(
            &format!("sim.{frame}.mesh"),
            format!("Dimension 3\nVertices\n{}\n{}{tets}", points.len(), lines("", " 0")),
        );
    }
    studio.run("cook cube.cage --drive sim.#.mesh -o soft.cage", 0);
    let driven =
        ["file = 'cube.obj', grid = [2, 2, 2], drive = 'sim.#.obj'", "file = 'soft.cage', mode = 'exact'"];
    for input in driven {
        assert_covers(halves(&studio, input, 1), [0.0, 1.0]);
        assert_covers(halves(&studio, input, 2), [2.0, 0.0]);
    }
    let [left, right] = halves(&studio, &format!("{}, strain_limit = 0.1", driven[0]), 2);
    assert!(left + right < 1.6 * FACE, "{left} {right}");
    studio.says("validate cube.cage --drive sim.#.mesh --rays 2e4", 0, "PASSED");

    studio.says("cook soft.cage --grid 3x3x3", 3, "a simulation drives its cage");
    studio.says(
        "cook cube.obj --grid 3x3x3 --drive sim.#.obj",
        3,
        "frame 1 has 27 vertices, and the cage has 64",
    );
    let rewired = String::from_utf8(studio.read("sim.2.mesh")).unwrap().replace("\n1 ", "\n27 ");
    studio.write("sim.2.mesh", rewired);
    studio.says("cook cube.cage --drive sim.#.mesh -o soft.cage", 3, "topology changes at frame 2");
}

#[test]
fn validate_gives_the_error_in_pixels_and_paints_it() {
    let studio = Studio::new();
    let mut pixels = Vec::new();
    for grid in ["[1, 1, 1]", "[8, 8, 8]"] {
        studio.write("shot.toml", super::SHOT.replace("[2, 3, 2]", grid).replace("[24, 16]", "[480, 320]"));
        studio.says(
            "validate shot.toml --rays 2e4 --heat-map heat.png --report report.json",
            0,
            "pixels RMS",
        );
        let picture = image::open(studio.path("heat.png")).unwrap().into_rgb8();
        let hot = picture.enumerate_pixels().filter(|pixel| pixel.1 < 320 && pixel.2[0] > 200).count();
        pixels.push((studio.report()["max_pixels"].as_f64().unwrap(), hot));
    }
    assert!(pixels[0].0 > 1.0 && pixels[0].1 > 100 && pixels[1].0 < 0.5 && pixels[1].1 == 0, "{pixels:?}");
}
