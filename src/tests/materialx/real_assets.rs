//! Public looks, which must render with no warning about them.

use crate::device::Device;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{difference, mean, png, render_frame};
use crate::tests::real_assets::path;
use crate::tests::stage_looks::{card, open_files};
use std::collections::BTreeSet;

const SMALL: &str = "render = { size = [24, 24], spp = 8 }";

fn first_frame(shot: &Scene) -> crate::output::FrameImage {
    render_frame(&Device::cpu(), shot, Mode::Fast, shot.first_frame)
}

#[test]
#[ignore = "needs the real assets"]
fn every_example_material_renders_with_no_warning_and_looks_like_no_other() {
    let folders = ["openpbr_examples", "standard_surface"].map(|name| path(&format!("materialx/{name}")));
    let files = Vec::from_iter(
        folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path()),
    );
    assert_eq!(files.len(), 98);
    let text = format!(
        "{SMALL}\ncamera = {{ position = [0, 0, 1], look_at = [0, 0, 0] }}\nenvironment.daylight.elevation = 30
        assets.card = {{ file = 'card.usda', materials.'*' = {{ materialx = 'a/b/c/a.mtlx', materialx_unit = 0.1 }} }}
        place = [{{ asset = 'card' }}]"
    );
    let usd = format!(
        "#usda 1.0\n{}",
        card(
            "Card",
            0,
            "texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = \"vertex\")"
        )
    );
    // The onyx names two images that are not among the assets.
    let image = png(2, &[[200, 100, 50, 255], [20, 60, 90, 255]]);
    let mut means = BTreeSet::new();
    for file in &files {
        let material = std::fs::read(file).unwrap();
        let images = [("Images/onyx_color.jpg", &image[..]), ("Images/onyx_roughness.jpg", &image)];
        let own =
            [("shot.toml", text.as_bytes()), ("card.usda", usd.as_bytes()), ("a/b/c/a.mtlx", &material)];
        let (shot, warnings) = open_files(&[&own[..], &images].concat()).unwrap();
        assert_eq!(warnings, "", "{file:?}");
        means.insert(mean(&first_frame(&shot)).to_array().map(f32::to_bits));
    }
    // Some clear liquids, and some plastics, have the very same numbers.
    assert!(means.len() > 90, "{}", means.len());
}

/// A stage of one of the archives, and its warnings apart from those of subdivision.
fn open_archived(folder: &tempfile::TempDir, stage: &str, keys: &str) -> (Scene, Vec<String>) {
    let text = format!("{SMALL}\n[stage]\nfile = {:?}\n{keys}", folder.path().join(stage));
    crate::tests::stage_looks::open_with_warnings(&[("shot.toml", text.as_bytes())])
        .map(|(shot, warnings)| {
            (shot, warnings.into_iter().filter(|line| !line.contains("control mesh")).collect())
        })
        .unwrap()
}

fn unpacked(archive: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut tar = std::process::Command::new("tar");
    assert!(tar.arg("-xf").arg(path(archive)).arg("-C").arg(folder.path()).status().unwrap().success());
    folder
}

#[test]
#[ignore = "needs the real assets"]
fn the_chess_set_has_its_own_looks() {
    let (shot, warnings) =
        open_archived(&unpacked("usd/OpenChessSet.tar.xz"), "OpenChessSet/chess_set.usda", "");
    assert_eq!(warnings, [""; 0]);
    let materials = Vec::from_iter(shot.models.iter().flat_map(|model| &model.asset.materials));
    assert!(materials.len() >= 15 && materials.iter().all(|material| material.is_open_pbr()));
    assert!(mean(&first_frame(&shot)).x > 0.0);
}

#[test]
#[ignore = "needs the real assets"]
fn the_shader_ball_has_each_of_its_materials() {
    let folder = unpacked("usd/StandardShaderBall.tar.xz");
    let mut images = Vec::new();
    let of_materialx = ["bubblegum", "glass", "gold", "plastic"].map(|name| format!("mtlx_{name}"));
    let of_preview = ["copper", "glass", "plastic"].map(|name| format!("usdpreview_{name}"));
    for (model, materials) in [
        ("OpenPBRSurface", [&of_materialx[..], &of_preview].concat()),
        ("standard_surface", of_materialx.into()),
    ] {
        let first_of_model = images.len();
        for material in materials {
            let keys = format!(
                "[[stage.edit]]\npath = '/standard_shader_ball_scene'
                variants = {{ example_material = '{material}', material_model = '{model}' }}"
            );
            let (shot, warnings) =
                open_archived(&folder, "StandardShaderBall/standard_shader_ball_scene.usda", &keys);
            assert_eq!(warnings, [""; 0], "{model}, {material}");
            let image = first_frame(&shot);
            assert!(
                images[first_of_model..].iter().all(|other| difference(&image, other) > 0.005),
                "{model}, {material}"
            );
            images.push(image);
        }
    }
}
