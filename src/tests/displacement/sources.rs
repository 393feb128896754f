//! Displacement from shot keys, from UsdPreviewSurface and from MaterialX.

use super::{grid, offsets_of};
use crate::asset::Asset;
use crate::cook::file;
use crate::scene::Scene;
use crate::tests::fixtures::{assert_near, channel, png, prepared, run_oracle, shot, shot_of_files};
use crate::tests::stage_looks::{card, first_frame, open_stage, pass, shader};
use glam::{Vec3, Vec4};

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

#[test]
fn a_cage_file_keeps_displacement_and_hair() {
    let image = png(1, &[grey(51)]);
    let keys = "displacement_texture = 'a.png', hair = { melanin = 0.3, cuticle_angle = 3 }";
    let asset = grid_with(2, keys, &[("a.png", &image)]).unwrap();
    let cooked = shot("place = [{ asset = 'a', wind = { strength = 0 } }]", &[("a", asset.clone())]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cage");
    file::write(&path, &asset, cooked.models[0].cage.as_ref().unwrap(), &[]).unwrap();
    let (read, _) = file::read(&path, &Default::default()).unwrap();
    assert!(read.materials == asset.materials && read.materials[0].is_hair());
    assert_near(offsets_of(&read).0[0].z, 0.002, 1e-6);
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_displaced_sheet_that_blender_exports_has_the_shape_and_the_normals_that_cycles_gives_it() {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_displacement.py", [folder.path()]);
    let expected = std::fs::read(folder.path().join("expected.json")).unwrap();
    let expected: Vec<[f32; 4]> = serde_json::from_slice(&expected).unwrap();
    let keys = "render = { size = [160, 160], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01, aov = ['normal', 'position'] }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 1.2 }
        stage = { file = 'sheet.usda', lights = false, edit = [{ path = '/root', subdivide = 5 }] }";
    let path = folder.path().join("shot.toml");
    std::fs::write(&path, keys).unwrap();
    let image = first_frame(&prepared(Scene::read(&path, None, &[], &Default::default()).unwrap()));
    let found =
        pass(&image, "N").into_iter().zip(channel(&image, "P.Z")).map(|(normal, &z)| normal.extend(z));
    // Bump is a difference over a pixel, so these are five times as fine as Cycles's, which shades only triangles.
    let is_shared = |pixel: usize| pixel % 5 == 2 && pixel / 160 % 5 == 2;
    let found = found.enumerate().filter(|&(pixel, _)| is_shared(pixel)).map(|(_, value)| value);
    let errors = found.zip(expected).map(|(found, expected)| (found - Vec4::from(expected)).abs());
    let worst = errors.fold(Vec4::ZERO, Vec4::max);
    assert!(worst.truncate().max_element() < 0.03 && worst.w < 0.001, "{worst}");
}
