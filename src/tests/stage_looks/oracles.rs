//! Files that OpenUSD and Blender wrote, held against what those programs make of them.

use super::*;
use std::collections::BTreeMap;
use std::path::Path;

/// Runs a script of tests/oracles, which writes into a folder.
fn run_oracle(script: &str, folder: &Path) {
    let python = std::env::var_os("TETRACE_PYTHON").unwrap_or("python3".into());
    let output = std::process::Command::new(python)
        .arg(format!("tests/oracles/{script}"))
        .arg(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The middle pixel of each 3×3 block, in a picture that is 15 pixels wide.
fn texel_centres(pixels: &[Vec3]) -> Vec<Vec3> {
    let rows = pixels.chunks(15).skip(1).step_by(3);
    rows.flat_map(|row| row.iter().skip(1).step_by(3)).copied().collect()
}

#[test]
#[ignore = "needs Blender's bpy"]
fn blenders_card_with_two_uv_sets_looks_as_it_does_in_cycles_from_each_format() {
    let folder = folder(&[]);
    run_oracle("blender_looks.py", folder.path());
    let expected: BTreeMap<String, Vec<[f32; 3]>> = read_json(&folder.path().join("expected.json"));

    // Alembic has no materials, so the shot gives it the texture of the first set.
    let assigned = "materials.'*' = { base_color_texture = 'color.png' }";
    for (file, changes, has_emission) in
        [("card.usda", "", true), ("card.glb", "", true), ("card.abc", assigned, false)]
    {
        let text = format!(
            "render = {{ size = [15, 15], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01, aov = ['albedo'] }}
            camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 2 }}
            environment.color = [0, 0, 0]
            place = [{{ asset = 'a' }}]
            [assets.a]\nfile = '{file}'\n{changes}"
        );
        let path = folder.path().join("shot.toml");
        std::fs::write(&path, text).unwrap();
        let mut shot = Scene::read(&path, None, &[], &Default::default()).unwrap();
        shot.models[0].asset.materials.iter_mut().for_each(|material| material.specular = 0.0);
        let image = first_frame(&shot);
        assert_colors(&texel_centres(&pass(&image, "albedo")), &expected["color"], 0.005);
        if has_emission {
            assert_colors(&texel_centres(&colors(&image)), &expected["emission"], 0.005);
        }
    }
}
