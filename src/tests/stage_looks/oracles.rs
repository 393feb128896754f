//! Files that OpenUSD and Blender wrote, held against what those programs make of them.

use super::*;
use crate::import::read_stage;
use crate::tests::fixtures::run_oracle;
use std::collections::BTreeMap;
use std::path::Path;

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Each triangle's material and base colour, by the whole number that its X starts at.
type Triangles = BTreeMap<i64, (String, [f32; 3])>;

#[test]
#[ignore = "needs usd-core"]
fn bindings_and_inherited_primvars_match_openusds_on_generated_stages() {
    let folder = folder(&[]);
    run_oracle("usd_bindings.py", [folder.path()]);
    let stages: BTreeMap<String, Triangles> = read_json(&folder.path().join("expected.json"));
    assert!(stages.len() >= 100);

    let loader = crate::loader::Loader::new(Context::new(Warnings::new(|_| {})), Vec::new());
    let mut differences = Vec::new();
    for (file, expected) in stages {
        let stage = read_stage(&folder.path().join(&file), Default::default(), &loader).unwrap();
        let mut found = Triangles::new();
        for copy in &stage.copies {
            let (_, asset) = &stage.models[copy.model];
            let mesh = asset.baked(None, 0.0);
            for triangle in 0..mesh.triangles.len() {
                let x = copy.transform.at(0.0).unwrap().transform_point3(mesh.corners(triangle)[0]).x;
                let name = asset.materials[mesh.materials[triangle] as usize].name.clone();
                found.insert(
                    x.round() as i64,
                    (name, copy.base_color(asset, &mesh, triangle, 0, 0.0).unwrap().into()),
                );
            }
        }
        assert_eq!(found.len(), expected.len(), "{file}");
        if let Some((x, triangle)) = expected.iter().find(|(x, triangle)| found[x] != **triangle) {
            differences.push(format!("{file} has {:?} at {x}, not {triangle:?}", found[x]));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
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
    run_oracle("blender_looks.py", [folder.path()]);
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
