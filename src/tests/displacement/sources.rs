//! Displacement from shot keys, from UsdPreviewSurface and from MaterialX.

use super::{grid, offsets_of};
use crate::asset::Asset;
use crate::tests::fixtures::{assert_near, png, shot_of_files};
use crate::tests::stage_looks::{card, open_stage, shader};
use glam::Vec3;

/// A grid with the material that some keys make.
fn grid_with(cells: u32, keys: &str, files: &[(&str, &[u8])]) -> Result<Asset, String> {
    let text = format!(
        "place = [{{ asset = 'a' }}]\n[assets.a]\nbuiltin = 'sphere'\ntriangles = 20\nmaterials.'*' = {{ {keys} }}"
    );
    let shot = shot_of_files(&[&[("shot.toml", text.as_bytes())], files].concat())?;
    let Asset { materials, images, .. } = shot.models[0].asset.clone();
    Ok(Asset { images, ..Asset::of_mesh(grid(cells), materials) })
}

fn grey(level: u8) -> [u8; 4] {
    [level, level, level, 255]
}

#[test]
fn a_map_is_filtered_to_the_length_of_the_edges() {
    // Stripes that are four texels wide, in an image of 64.
    let stripes = png(64, &Vec::from_iter((0..64 * 64).map(|at| grey(if at % 8 < 4 { 255 } else { 0 }))));
    let keys = "displacement_texture = 'a.png', displacement_height = 2, displacement_midlevel = 0.25";
    let heights = |cells| offsets_of(&grid_with(cells, keys, &[("a.png", &stripes)]).unwrap()).0;
    let fine = heights(64);
    assert_eq!([fine[2], fine[6]], [Vec3::Z * 1.5, Vec3::Z * -0.5]);
    for offset in heights(7) {
        assert_near(offset.z, 0.5, 0.01);
    }
}

#[test]
fn each_udim_tile_displaces_its_own_part() {
    let tiles = [png(1, &[[255, 0, 51, 255]]), png(1, &[[0, 102, 255, 255]])];
    let files = [("a.1001.png", &tiles[0][..]), ("a.1002.png", &tiles[1][..])];
    let keys = "vector_displacement_texture = { file = 'a.<UDIM>.png', scale = [2, 1] }";
    let (offsets, _) = offsets_of(&grid_with(1, keys, &files).unwrap());
    let expected = [Vec3::new(1.0, 0.0, 0.2), Vec3::new(0.0, 0.4, 1.0)];
    assert!((0..4).all(|vertex| offsets[vertex].abs_diff_eq(expected[vertex % 2], 1e-6)), "{offsets:?}");
}

#[test]
fn keys_that_do_not_fit_together_are_refused() {
    let image = png(1, &[grey(0)]);
    for (keys, cause) in [
        ("displacement_height = 1", "need a texture of displacement"),
        ("displacement_texture = 'a.png', vector_displacement_texture = 'a.png'", "not both"),
    ] {
        let error = grid_with(1, keys, &[("a.png", &image)]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_materialx_file_displaces_by_a_vector_unless_a_key_forbids_it() {
    let document = "<materialx version='1.39'>
        <position name='P' type='vector3'/>
        <displacement name='D' type='displacementshader'>
            <input name='displacement' type='vector3' nodename='P'/><input name='scale' type='float' value='0.5'/>
        </displacement>
        <open_pbr_surface name='S' type='surfaceshader'/>
        <surfacematerial name='M' type='material'>
            <input name='surfaceshader' type='surfaceshader' nodename='S'/>
            <input name='displacementshader' type='displacementshader' nodename='D'/>
        </surfacematerial></materialx>";
    let files = [("a.mtlx", document.as_bytes())];
    let asset = grid_with(2, "materialx = 'a.mtlx'", &files).unwrap();
    let expected = Vec::from_iter(asset.meshes[0].positions.iter().map(|position| position * 0.5));
    assert_eq!(offsets_of(&asset).0, expected);
    assert!(
        !grid_with(2, "materialx = 'a.mtlx', displacement = false", &files).unwrap().materials[0].displaces()
    );
}

#[test]
fn a_preview_surface_displaces_by_a_constant() {
    let usd = "def Material \"M\" {\ntoken outputs:surface.connect = </M/S.outputs:surface>\n".to_owned()
        + &shader("S", "UsdPreviewSurface", "float inputs:displacement = 0.25")
        + "}\n"
        + &card("Card", 0, "rel material:binding = </M>");
    let (shot, warnings) = open_stage(&usd, "", &[]).unwrap();
    assert_eq!(warnings, "");
    assert_eq!(offsets_of(&shot.models[0].asset).0, [Vec3::Z * 0.25; 4]);
}
