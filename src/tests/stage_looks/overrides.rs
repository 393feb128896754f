//! The textures that a shot assigns to materials.

use super::*;
use crate::tests::fixtures::png;

/// A card whose centre is at the UVs (0.25, 0.5).
const OBJ: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0.25 0.5\nf 1/1 2/1 3/1 4/1\n";

fn card_with(obj: &str, changes: &str) -> Result<(Scene, String), String> {
    let keys = row_view(1, 1024)
        + &format!(
            "place = [{{ asset = 'a' }}]\n[assets.a]\nfile = 'a.obj'\n[assets.a.materials.'*']\n{changes}"
        );
    let image = png(2, &[[255, 128, 0, 64], [128, 204, 230, 255]]);
    open_files(&[("shot.toml", keys.as_bytes()), ("a.obj", obj.as_bytes()), ("a.png", &image)])
}

fn image_with(changes: &str) -> FrameImage {
    first_frame(&card_with(OBJ, changes).unwrap().0)
}

#[test]
fn an_assigned_texture_replaces_its_input_and_a_value_beside_it_multiplies() {
    let image = image_with(
        "specular = 0\nbase_color_texture = 'a.png'\nemission_texture = 'a.png'\nemission = [2, 4, 8]",
    );
    assert_colors(&pass(&image, "albedo"), &[[1.0, linear(128), 0.0]], 1e-4);
    assert_colors(&colors(&image), &[[2.0, 4.0 * linear(128), 0.0]], 1e-4);
    assert_eq!(image.pixels[0].w, 1.0);

    let moved = image_with(
        "emission_texture = { file = 'a.png', color_space = 'raw', scale = [5, 1], offset = [0.5, 0] }",
    );
    assert_colors(&colors(&moved), &[[128.0 / 255.0, 0.8, 230.0 / 255.0]], 1e-4);
}

#[test]
fn an_alpha_texture_blends_or_cuts_out() {
    for (changes, expected) in [
        ("alpha_texture = 'a.png'", 0.25),
        ("alpha_texture = { file = 'a.png', channel = 'g' }", 0.5),
        ("alpha_texture = 'a.png'\nbase_color_texture = 'a.png'\nalpha_cutoff = 0.2", 1.0),
        ("alpha_texture = 'a.png'\nalpha_cutoff = 0.3", 0.0),
    ] {
        let alpha = image_with(changes).pixels[0].w;
        assert!((alpha - expected).abs() < 0.04, "{changes}: {alpha}");
    }
}

#[test]
fn a_leafs_colour_and_alpha_from_one_file_become_one_map() {
    let (shot, _) =
        card_with(OBJ, "base_color_texture = 'a.png'\nalpha_texture = 'a.png'\nnormal_texture = 'a.png'")
            .unwrap();
    let asset = &shot.models[0].asset;
    assert_eq!(
        (asset.materials[0].textures.len(), asset.materials[0].patterns.len(), asset.images.len()),
        (2, 0, 1)
    );
}

#[test]
fn a_texture_that_cannot_be_used_is_named() {
    for (changes, cause) in [
        ("base_color_texture = 'gone.png'", "gone.png"),
        ("base_color_texture = 'a.obj'", "`a.obj` is not a whole PNG"),
        ("base_color_texture = { file = 'a.png', channel = 'r' }", "`channel` is for"),
        ("base_color_texture = { file = 'a.png', wrapp = 'clamp' }", "wrapp"),
    ] {
        let message = card_with(OBJ, changes).err().unwrap();
        assert!(message.contains(cause), "{changes}: {message}");
    }
    let (_, warnings) = card_with(&OBJ.replace("/1", ""), "roughness_texture = 'a.png'").unwrap();
    assert!(warnings.contains("has no UVs"), "{warnings}");
}

#[test]
fn a_stage_edit_replaces_one_of_two_packed_textures_and_an_animation() {
    let inputs = "color3f inputs:diffuseColor.connect = <~Image.outputs:rgb>
        float inputs:opacity.connect = <~Image.outputs:a>
        float inputs:opacityThreshold = 0.5
        color3f inputs:emissiveColor.timeSamples = { 1: (0, 0, 0), 2: (1, 1, 1) }";
    let image = shader(
        "Image",
        "UsdUVTexture",
        "asset inputs:file = @leaf.png@\ntoken inputs:wrapS = \"repeat\"\ntoken inputs:wrapT = \"repeat\"",
    );
    let leaf = |x: usize, u: f32| {
        card(&format!("Card{x}"), x, &(uvs_at("st", u, 0.5) + "rel material:binding = </M>"))
    };
    let usd = material("M", inputs, &image) + &leaf(0, 0.25) + &leaf(1, 0.75);
    let keys = row_view(2, 1)
        + "stage.edit = [{ path = '/', materials.M = { base_color_texture = 'red.png', specular = 0, emission = [0, 0, 3] } }]";
    let files =
        [("leaf.png", &png(2, &[[0, 255, 0, 255], [0; 4]])[..]), ("red.png", &png(1, &[[255, 0, 0, 255]]))];
    let image = first_frame(&open_stage(&usd, &keys, &files).unwrap().0);
    assert_colors(&pass(&image, "albedo"), &[[1.0, 0.0, 0.0], [0.0; 3]], 1e-4);
    assert_colors(&colors(&image), &[[0.0, 0.0, 3.0], [0.0; 3]], 1e-6);
}

/// A card that is two units wide, with its UVs from 0 to 1, and heights that rise by 0.8 from its left to its right.
fn card_with_heights(library: &str, changes: &str) -> (Vec<Vec3>, String) {
    let obj = "mtllib a.mtl\nusemtl a\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0
        vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";
    let heights = Vec::from_iter((0..4).map(|column| [51 * column, 51 * column, 51 * column, 255]));
    let keys = format!(
        "render = {{ size = [1, 1], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01, aov = ['normal'] }}
        camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.01 }}
        place = [{{ asset = 'a' }}]
        [assets.a]\nfile = 'a.obj'\n[assets.a.materials.a]\n{changes}"
    );
    let library = format!("newmtl a\n{library}");
    let (shot, warnings) = open_files(&[
        ("shot.toml", keys.as_bytes()),
        ("a.obj", obj.as_bytes()),
        ("a.mtl", library.as_bytes()),
        ("heights.png", &png(4, &heights)),
        ("normals.png", &png(1, &[[128, 191, 255, 255]])),
    ])
    .unwrap();
    (pass(&first_frame(&shot), "N"), warnings)
}

#[test]
fn a_map_of_heights_adds_its_slopes_to_those_of_a_normal_map() {
    let unit = |x: f32, y: f32| [Vec3::new(x, y, 1.0).normalize().to_array()];
    let bump = "bump_texture = 'heights.png'\nbump_height = 1.5";
    let (normals, warnings) = card_with_heights("", bump);
    assert_colors(&normals, &unit(-0.6, 0.0), 0.01);
    assert_eq!(warnings, "");
    assert_colors(&card_with_heights("norm normals.png", bump).0, &unit(-0.6, 0.5), 0.01);

    // With `-bm 128`, white is half of the image's width above black.
    let (normals, warnings) = card_with_heights("map_Bump -bm 128 heights.png", "");
    assert_colors(&normals, &unit(-0.4, 0.0), 0.01);
    assert!(warnings.contains("approximated: the depth of a bump map"), "{warnings}");
}
