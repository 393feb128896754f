//! Files of splats.

use crate::Studio;

/// Two splats, as tests/oracles/torch_checkpoint.py has PyTorch save them.
pub const CHECKPOINT: &[u8] = include_bytes!("../data/splats.pt");
/// One opaque orange splat.
pub const OFF: &str = "COFF\n3 1 0\n-1 -1 0\n1 -1 0\n0 1 0\n3 0 1 2 255 188 0 255\n";

/// The numbers that tests/oracles/torch_checkpoint.py gives PyTorch, as our PLY has them.
pub fn ply() -> String {
    let mut file = String::from(concat!(
        "ply\nformat ascii 1.0\n",
        "element vertex 6\nproperty float x\nproperty float y\nproperty float z\n",
        "element face 2\nproperty list uchar int vertex_indices\n",
        "property float opacity\nproperty float sigma\n",
    ));
    for term in 0..4 {
        for channel in ["r", "g", "b"] {
            file += &format!("property float sh{term}_{channel}\n");
        }
    }
    file += "end_header\n-1 -1 0\n1 -1 0\n0 1 0\n-1 1 -1\n0 -1 -1\n1 1 -1\n";
    file += &ply_face(0, 0.0, 0.0);
    file += &ply_face(1, 2.0, -1.0);
    file
}

/// One splat's line in the PLY. A checkpoint holds its opacity and sigma before their activation functions.
fn ply_face(splat: usize, raw_opacity: f32, raw_sigma: f32) -> String {
    let [a, b, c] = [0, 1, 2].map(|corner| 3 * splat + corner);
    let opacity = 1.0 / (1.0 + (-raw_opacity).exp());
    let sigma = 0.01 + raw_sigma.exp();
    let mut line = format!("3 {a} {b} {c} {opacity} {sigma}");
    for term in 0..4 {
        for channel in 0..3 {
            let coefficient = (48 * splat + 16 * channel + term) as f32 / 95.0 - 0.5;
            line += &format!(" {coefficient}");
        }
    }
    line + "\n"
}

/// The number of pixels that `render_splats` renders, and the index of the one in the centre.
const PIXELS: usize = 81;
const CENTRE: usize = 40;

/// Renders a file of splats, which must give no warning. Returns the channels A, B, G and R, end to end.
fn render_splats(studio: &Studio, file: &str) -> Vec<f32> {
    let shot = concat!(
        "render = { size = [9, 9], transparent = true }\n",
        "camera = { position = [1, 1, 3], look_at = [0, 0, 0] }\n",
        "place = [{ asset = 'a' }]",
    );
    studio.write("a.toml", format!("{shot}\nassets.a.file = '{file}'"));
    assert!(!studio.run("render a.toml -o a.exr", 0).contains("warning"));
    studio.all_values("a.exr")
}

#[test]
fn a_checkpoint_is_read_as_data_and_equals_its_ply_and_its_cage() {
    let studio = Studio::new();
    studio.write("a.pt", CHECKPOINT);
    studio.write("a.ply", ply());
    studio.run("cook a.pt --grid 2x2x2", 0);
    let truth = render_splats(&studio, "a.ply");
    for file in ["a.pt", "a.cage"] {
        let found = render_splats(&studio, file);
        assert!(found.iter().zip(&truth).all(|(a, b)| (a - b).abs() < 1e-5), "{file}");
    }
    assert!(truth[CENTRE] > 0.3);
    // The checkpoint holds code that would make this path if it were run.
    assert!(!studio.path("trapped").exists());
    studio.says("info a.pt", 0, "harmonics to degree 1");
    studio.run("validate a.cage --rays 20000", 0);
}

#[test]
fn an_off_file_has_solid_splats_of_its_colours() {
    let studio = Studio::new();
    studio.write("a.off", format!("\u{feff}# Exported\n{OFF}\n").replace('\n', "\r\n"));
    let found = render_splats(&studio, "a.off");
    let [alpha, blue, green, red] = [0, 1, 2, 3].map(|channel| found[PIXELS * channel + CENTRE]);
    assert!(glam::vec4(red, green, blue, alpha).abs_diff_eq(glam::vec4(1.0, 0.503, 0.0, 1.0) * 0.99, 1e-3));
}

#[test]
fn bad_splats_are_refused_with_their_cause() {
    let studio = Studio::new();
    for (name, bytes, cause) in [
        ("a.pt", CHECKPOINT[..900].into(), "not a whole checkpoint"),
        ("a.off", OFF.replace(" 255 188 0 255", "").into_bytes(), "line 6: a splat needs a colour"),
        ("a.off", OFF.replace("3 1 0", "3 2 0").into(), "header says 2"),
        ("a.ply", ply().replace("2 0.5 ", "2 1.5 ").into(), "splat 0 needs an opacity"),
        ("a.ply", ply().replace("sh3_g", "other").into(), "1, 4, 9 or 16"),
    ] {
        studio.write(name, bytes);
        studio.says(&format!("info {name}"), 3, cause);
    }
}
