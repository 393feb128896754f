//! UDIM sets, from shots and stages, in packages and in cages. Also the wrap modes that a file states.

use super::*;
use crate::cook;
use crate::tests::fixtures::{channel, png};
use std::io::Write;

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

/// Tiles 1001, 1002 and 1012, of which the first is red above green.
fn tiles(name: impl Fn(u32) -> String) -> Vec<(String, Vec<u8>)> {
    let files = [(1001, png(1, &[RED, GREEN])), (1002, png(1, &[BLUE])), (1012, deep_png(1, &[[65_535; 3]]))];
    files.map(|(number, bytes)| (name(number), bytes)).into()
}

fn folder_of(files: &[(String, Vec<u8>)]) -> tempfile::TempDir {
    folder(&Vec::from_iter(files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))))
}

/// The 4×4 pixels of the two by two tiles from 1001 on.
fn expected(gap: Vec3) -> Vec<Vec3> {
    let upper = [gap, gap, Vec3::ONE, Vec3::ONE];
    [upper, upper, [Vec3::X, Vec3::X, Vec3::Z, Vec3::Z], [Vec3::Y, Vec3::Y, Vec3::Z, Vec3::Z]].concat()
}

fn each_tile_lies_in_its_own_square_and_a_gap_is_black(device: &Device) {
    let by_number = tiles(|number| format!("a.{number}.png"));
    let by_place = tiles(|number| format!("a.u{}_v{}.png", number % 10, number / 10 % 10 + 1));
    for (files, name) in [(by_number, "a.<UDIM>.png"), (by_place, "a.<UVTILE>.png")] {
        let shot = emitting_card(4, &format!("file = '{name}', scale = [2, 2]"));
        assert_colors(&pixels(device, folder_of(&files).path(), &shot), &expected(Vec3::ZERO), 1e-4, name);
    }
}

on_each_device!(each_tile_lies_in_its_own_square_and_a_gap_is_black);

/// A stage of a card whose UVs run from zero to two, and which emits a UsdUVTexture with these inputs.
fn stage(inputs: &str) -> Vec<u8> {
    let text = format!(
        r#"#usda 1.0
        def Material "M" {{
            token outputs:surface.connect = </M/Surface.outputs:surface>
            def Shader "Surface" {{
                uniform token info:id = "UsdPreviewSurface"
                color3f inputs:emissiveColor.connect = </M/Image.outputs:rgb>
            }}
            def Shader "Image" {{
                uniform token info:id = "UsdUVTexture"
                {inputs}
            }}
        }}
        def Mesh "Card" {{
            uniform token subdivisionScheme = "none"
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
            texCoord2f[] primvars:st = [(0, 0), (2, 0), (2, 2), (0, 2)] (interpolation = "vertex")
            rel material:binding = </M>
        }}"#
    );
    text.into()
}

#[test]
fn a_set_is_found_in_a_package_keeps_its_fallback_and_survives_a_cage() {
    let mut files = tiles(|number| format!("maps/a.{number}.png"));
    let inputs = "asset inputs:file = @maps/a.<UDIM>.png@\nfloat4 inputs:fallback = (0.5, 0.25, 0, 1)";
    files.insert(0, ("a.usda".into(), stage(inputs)));
    let mut package = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in &files {
        package.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        package.write_all(bytes).unwrap();
    }
    let folder = folder(&[("a.usdz", &package.finish().unwrap().into_inner())]);
    let shot = |file: &str| card_view(4) + &format!("assets.a.file = '{file}'\nplace = [{{ asset = 'a' }}]");
    let expected = expected(Vec3::new(0.5, 0.25, 0.0));
    assert_colors(&pixels(&Device::cpu(), folder.path(), &shot("a.usdz")), &expected, 1e-4, "the package");

    let model = &open_in(folder.path(), &shot("a.usdz")).unwrap().0.models[0];
    let cage = model.cut_cage(&model.recipe, None).unwrap();
    cook::file::write(&folder.path().join("a.cage"), &model.asset, &cage, &[]).unwrap();
    std::fs::remove_file(folder.path().join("a.usdz")).unwrap();
    assert_colors(&pixels(&Device::cpu(), folder.path(), &shot("a.cage")), &expected, 1e-4, "the cage");
}

#[test]
fn a_set_with_no_tile_is_refused_unless_it_has_a_fallback() {
    let shot = card_view(1) + "stage.file = 'a.usda'";
    let file = "asset inputs:file = @a.<UDIM>.png@";
    let cause = open_in(folder(&[("a.usda", &stage(file))]).path(), &shot).map(drop).unwrap_err();
    assert!(cause.contains("a.<UDIM>.png, of which no tile can be found"), "{cause}");
    let with_fallback =
        folder(&[("a.usda", &stage(&format!("{file}\nfloat4 inputs:fallback = (0, 0, 1, 1)")))]);
    assert_eq!(pixels(&Device::cpu(), with_fallback.path(), &shot), [Vec3::Z]);
}

#[test]
fn a_file_wraps_as_it_says_unless_its_shader_says_otherwise() {
    // These are periodic in U, and clamped in V.
    for name in ["levels.tx", "levels.exr"] {
        let bytes = std::fs::read(format!("tests/data/textures/{name}")).unwrap();
        let picture = |modes: &str| {
            let usd = stage(&format!("asset inputs:file = @{name}@\n{modes}"));
            let folder = folder(&[("a.usda", &usd), (name, &bytes)]);
            pixels(&Device::cpu(), folder.path(), &(card_view(32) + "stage.file = 'a.usda'"))
        };
        let by_file = picture("");
        assert!(by_file == picture("token inputs:wrapS = \"repeat\"\ntoken inputs:wrapT = \"clamp\""));
        assert!(by_file.iter().all(|&color| color != Vec3::ZERO));
        assert_eq!(picture("token inputs:wrapS = \"black\"")[31], Vec3::ZERO);
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn the_public_udim_stages_show_their_tiles_and_their_gaps() {
    let albedos = |name: &str| {
        let shot = format!(
            "render = {{ size = [10, 2], spp = 64, bounces = 0, filter = 'box', filter_width = 0.9, aov = ['albedo'] }}
            camera = {{ position = [5, 1, 9], look_at = [5, 1, 0], orthographic = 2 }}
            assets.a = {{ file = '{}', materials.'*'.specular = 0 }}
            place = [{{ asset = 'a' }}]",
            shared_asset(&format!("usd/udims/{name}")).display()
        );
        let (scene, warnings) = open_in(folder(&[]).path(), &shot).unwrap();
        assert!(warnings.is_empty(), "{warnings:?}");
        let image = render(&Device::cpu(), &scene, Mode::Fast);
        let albedo =
            |pixel: usize| ["R", "G", "B"].map(|name| channel(&image, &format!("albedo.{name}"))[pixel]);
        Vec::from_iter((0..20).map(|pixel| Vec3::from_array(albedo(pixel))))
    };
    let plain = albedos("usdUdims.usda");
    for (pixel, albedo) in plain.iter().enumerate() {
        let tile = 1001 + pixel % 10 + 10 * (1 - pixel / 10);
        let file = image::open(shared_asset(&format!("usd/udims/texture_{tile}.jpg")))
            .map(|file| file.into_rgb32f());
        let linear =
            |texel: &image::Rgb<f32>| Vec3::from_array(texel.0.map(crate::asset::Image::srgb_to_linear));
        let mean = file
            .map_or(Vec3::ZERO, |file| file.pixels().map(linear).sum::<Vec3>() / file.pixels().len() as f32);
        assert_colors(&[*albedo], &[mean], 0.06, &format!("tile {tile}"));
    }
    assert_eq!(albedos("usdUdims.usdz"), plain);
    assert_colors(&albedos("usdUdimsTextureFallback.usda"), &[Vec3::Z; 20], 1e-3, "the fallback");
    assert_colors(&albedos("usdUdimsScaleAndBias.usda")[9..10], &[0.25 * Vec3::Z], 1e-3, "a gap with a bias");
}
