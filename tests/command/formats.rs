use crate::{CUBE, SHOT, Studio};

/// An L of area 3, which a fan from its first corner would cover wrongly.
const CONCAVE: [[f32; 3]; 6] =
    [[2., 1., 0.], [1., 1., 0.], [1., 2., 0.], [0., 2., 0.], [0., 0., 0.], [2., 0., 0.]];

fn ply_header(format: &str) -> String {
    let properties = "property float x\nproperty float y\nproperty float z";
    format!(
        "ply\nformat {format} 1.0\nelement vertex 6\n{properties}\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    )
}

pub fn binary_ply() -> Vec<u8> {
    let vertices = CONCAVE.as_flattened().iter().flat_map(|x| x.to_be_bytes());
    ply_header("binary_big_endian")
        .bytes()
        .chain(vertices)
        .chain([6])
        .chain((0..6).flat_map(i32::to_be_bytes))
        .collect()
}

#[test]
fn a_concave_face_has_its_area_in_every_format() {
    let studio = Studio::new();
    let rows = |prefix: &str| CONCAVE.map(|[x, y, z]| format!("{prefix}{x} {y} {z}\n")).concat();
    studio.write("a.obj", rows("v ") + "f -6 -5 -4 -3 -2 -1");
    studio.write("text.PLY", (ply_header("ascii") + &rows("") + "6 0 1 2 3 4 5\n").replace('\n', "\r\n"));
    studio.write("binary.ply", binary_ply());
    for name in ["a.obj", "text.PLY", "binary.ply"] {
        studio.run(&format!("cook {name} --report report.json"), 0);
        assert_eq!(studio.report()["source_area"], 3.0, "{name}");
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_frame() {
    let studio = Studio::new();
    studio.run("render shot.toml --frames 2 -o clean.exr", 0);
    let windows = |text: &str| format!("\u{feff}# Forêt\n\n{text}\n").replace('\n', "\r\n");
    studio.write("cube.obj", windows(&CUBE.replace(' ', "\t")));
    studio.write("shot.toml", windows(SHOT).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    studio.run("render shot.toml --frames 2 -o saved.exr", 0);
    assert!(studio.pixels("clean.exr") == studio.pixels("saved.exr"));
    studio.write("cube.obj", CUBE.replace('\n', "\r"));
    studio.run("render shot.toml --frames 2 -o old_mac.exr", 0);
    assert!(studio.pixels("clean.exr") == studio.pixels("old_mac.exr"));
}
