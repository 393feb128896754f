//! Files of splats.

use crate::Studio;

pub const CHECKPOINT: &[u8] = include_bytes!("../data/splats.pt");
pub const OFF: &str = "COFF\n3 1 0\n-1 -1 0\n1 -1 0\n0 1 0\n3 0 1 2 255 188 0 255\n";

/// The numbers that tests/oracles/torch_checkpoint.py gives PyTorch, as our PLY has them.
pub fn ply() -> String {
    let names =
        (0..4).flat_map(|term| ["r", "g", "b"].map(|channel| format!("property float sh{term}_{channel}\n")));
    let face = |splat: usize, opacity: f32, sigma: f32| {
        let harmonics =
            (0..12).map(|i| format!(" {}", (48 * splat + 16 * (i % 3) + i / 3) as f32 / 95.0 - 0.5));
        let [a, b, c] = [0, 1, 2].map(|corner| 3 * splat + corner);
        format!(
            "3 {a} {b} {c} {} {}{}\n",
            1.0 / (1.0 + (-opacity).exp()),
            0.01 + sigma.exp(),
            String::from_iter(harmonics)
        )
    };
    format!(
        "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\nproperty float z\nelement face 2
property list uchar int vertex_indices\nproperty float opacity\nproperty float sigma\n{}end_header
-1 -1 0\n1 -1 0\n0 1 0\n-1 1 -1\n0 -1 -1\n1 1 -1\n{}{}",
        String::from_iter(names),
        face(0, 0.0, 0.0),
        face(1, 2.0, -1.0)
    )
}

fn pixels(studio: &Studio, file: &str) -> Vec<f32> {
    let shot = "render = { size = [9, 9], transparent = true }\ncamera = { position = [1, 1, 3], look_at = [0, 0, 0] }\nplace = [{ asset = 'a' }]";
    studio.write("a.toml", format!("{shot}\nassets.a.file = '{file}'"));
    assert!(!studio.run("render a.toml -o a.exr", 0).contains("warning"));
    studio.pixels("a.exr").into_values().flatten().collect()
}

#[test]
fn a_checkpoint_is_read_as_data_and_equals_its_ply_and_its_cage() {
    let studio = Studio::new();
    studio.write("a.pt", CHECKPOINT);
    studio.write("a.ply", ply());
    studio.run("cook a.pt --grid 2x2x2", 0);
    let truth = pixels(&studio, "a.ply");
    for file in ["a.pt", "a.cage"] {
        assert!(pixels(&studio, file).iter().zip(&truth).all(|(a, b)| (a - b).abs() < 1e-5), "{file}");
    }
    assert!(truth[40] > 0.3 && !studio.path("trapped").exists());
    studio.says("info a.pt", 0, "harmonics to degree 1");
    studio.run("validate a.cage --rays 20000", 0);
}

#[test]
fn an_off_file_has_solid_splats_of_its_colours() {
    let studio = Studio::new();
    studio.write("a.off", format!("\u{feff}# Exported\n{OFF}\n").replace('\n', "\r\n"));
    let found = pixels(&studio, "a.off");
    let [alpha, blue, green, red] = [0, 1, 2, 3].map(|channel| found[81 * channel + 40]);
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
