//! UsdUVTexture, UsdTransform2d, and meshes with several sets of texture coordinates.

use super::*;
use crate::compile::Traversal;
use crate::cook;
use crate::layout::FEATURE_PATTERNS;
use crate::tests::fixtures::{ALL_MODES, compile, png, prepared};

/// Red and green above blue and a clear grey.
fn quarters() -> Vec<u8> {
    png(2, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [128, 128, 128, 64]])
}

fn image(name: &str, file: &str, uv_set: &str, more: &str) -> String {
    let inputs = format!(
        "asset inputs:file = @{file}@\nfloat2 inputs:st.connect = <~{uv_set}.outputs:result>\n{more}"
    );
    shader(name, "UsdUVTexture", &inputs)
}

/// A card at `x` that emits one output of a texture, which is read at `(u, v)`.
fn swatch(x: usize, file: &str, [u, v]: [f32; 2], output: &str, more: &str) -> String {
    let emission = format!("color3f inputs:emissiveColor.connect = <~Image.outputs:{output}>");
    material(&format!("M{x}"), &emission, &(image("Image", file, "st", more) + &reader("st", "")))
        + &card(&format!("Card{x}"), x, &format!("{}rel material:binding = </M{x}>", uvs_at("st", u, v)))
}

fn textures_are_read_as_the_specification_says(device: &Device) {
    let mut grey = std::io::Cursor::new(Vec::new());
    image::GrayImage::from_pixel(1, 1, [128].into()).write_to(&mut grey, image::ImageFormat::Png).unwrap();
    let raw = 128.0 / 255.0;
    let srgb = linear(128);
    let clear = [0.75, 0.25];
    let wrap = |mode: &str| format!("token inputs:wrapS = \"{mode}\"");
    let cases = [
        ("a.png", clear, "rgb", String::new(), [srgb; 3]),
        ("a.png", clear, "rgb", "token inputs:sourceColorSpace = \"raw\"".into(), [raw; 3]),
        ("grey.png", clear, "rgb", String::new(), [raw; 3]),
        ("grey.png", clear, "rgb", "token inputs:sourceColorSpace = \"sRGB\"".into(), [srgb; 3]),
        ("a.png", clear, "a", "float4 inputs:scale = (1, 1, 1, 4)".into(), [256.0 / 255.0; 3]),
        ("a.png", [0.75, 0.75], "g", "float4 inputs:bias = (0, 2, 0, 0)".into(), [3.0; 3]),
        (
            "a.png",
            [0.25, 0.75],
            "rgb",
            "float4 inputs:scale = (-1, 2, 1, 1)\nfloat4 inputs:bias = (1.5, 0, 0.25, 0)".into(),
            [0.5, 0.0, 0.25],
        ),
        ("a.png", [1.25, 0.75], "rgb", wrap("repeat"), [1.0, 0.0, 0.0]),
        ("a.png", [1.25, 0.75], "rgb", wrap("clamp"), [0.0, 1.0, 0.0]),
        ("a.png", [1.75, 0.75], "rgb", wrap("mirror"), [1.0, 0.0, 0.0]),
        ("a.png", [1.25, 0.75], "a", wrap("black") + "\nfloat4 inputs:bias = (0, 0, 0, 0.5)", [0.5; 3]),
        ("a.png", [0.25, 1.25], "rgb", wrap("repeat"), [0.0; 3]),
        (
            "",
            clear,
            "rgb",
            "float4 inputs:fallback = (1, 2, 3, 1)\nfloat4 inputs:scale = (2, 2, 2, 2)".into(),
            [2.0, 4.0, 6.0],
        ),
        ("", clear, "a", String::new(), [1.0; 3]),
    ];
    let usd: String = cases
        .iter()
        .enumerate()
        .map(|(x, (file, uv, output, more, _))| swatch(x, file, *uv, output, more))
        .collect();
    let shot = row(&usd, cases.len(), &[("a.png", &quarters()), ("grey.png", grey.get_ref())]);
    assert_colors(&colors(&render_frame(device, &shot, Mode::Fast, 1)), &cases.map(|case| case.4), 1e-4);
}

on_each_device!(textures_are_read_as_the_specification_says);

#[test]
fn an_ordinary_texture_becomes_a_map_and_needs_no_pattern() {
    let shot = row(
        &swatch(0, "a.png", [0.25, 0.75], "rgb", "float4 inputs:scale = (3, 3, 3, 1)"),
        1,
        &[("a.png", &quarters())],
    );
    let tables = compile(&shot, Mode::Fast).device_scene(Traversal::Software).unwrap();
    assert_eq!(tables.features & FEATURE_PATTERNS, 0);
    assert_colors(&colors(&first_frame(&shot)), &[[3.0, 0.0, 0.0]], 1e-5);
}

#[test]
fn a_texture_with_no_reader_takes_st_before_any_other_set() {
    let inputs = "color3f inputs:emissiveColor.connect = <~Image.outputs:rgb>";
    let uv_sets = uvs_at("lightmap", 0.25, 0.25) + &uvs_at("st", 0.25, 0.75);
    let usd = material("M", inputs, &shader("Image", "UsdUVTexture", "asset inputs:file = @a.png@"))
        + &card("Card", 0, &(uv_sets + "rel material:binding = </M>"));
    assert_colors(&colors(&first_frame(&row(&usd, 1, &[("a.png", &quarters())]))), &[[1.0, 0.0, 0.0]], 1e-5);
}

#[test]
fn a_transform_scales_turns_and_moves_in_that_order_whether_it_is_animated_or_not() {
    // (0.125, 0.25) is scaled to (0.25, 0.25), turned to (-0.25, 0.25), and moved to (0.75, 0.75), which is green.
    for rotation in ["= 90", ".timeSamples = { 1: 0.0, 3: 180.0 }"] {
        let inputs = format!(
            "float2 inputs:in.connect = <~st.outputs:result>
            float2 inputs:scale = (2, 1)
            float inputs:rotation{rotation}
            float2 inputs:translation = (1, 0.5)"
        );
        let shaders = image("Image", "a.png", "Move", "")
            + &shader("Move", "UsdTransform2d", &inputs)
            + &reader("st", "");
        let usd = material("M", "color3f inputs:emissiveColor.connect = <~Image.outputs:rgb>", &shaders)
            + &card("Card", 0, &(uvs_at("st", 0.125, 0.25) + "rel material:binding = </M>"));
        let shot = row(&usd, 1, &[("a.png", &quarters())]);
        assert_colors(&colors(&render_frame(&Device::cpu(), &shot, Mode::Fast, 2)), &[[0.0, 1.0, 0.0]], 1e-4);
    }
}

#[test]
fn a_sequence_of_files_shows_each_from_its_own_frame() {
    let files = "asset inputs:file.timeSamples = { 1: @red.png@, 3: @blue.png@ }";
    let usd = material(
        "M",
        "color3f inputs:emissiveColor.connect = <~Image.outputs:rgb>",
        &shader("Image", "UsdUVTexture", files),
    ) + &card("Card", 0, &(uvs_at("st", 0.5, 0.5) + "rel material:binding = </M>"));
    let shot = row(
        &usd,
        1,
        &[("red.png", &png(1, &[[255, 0, 0, 255]])), ("blue.png", &png(1, &[[0, 0, 255, 255]]))],
    );
    for (frame, expected) in [(2, [1.0, 0.0, 0.0]), (3, [0.0, 0.0, 1.0])] {
        assert_colors(&colors(&render_frame(&Device::cpu(), &shot, Mode::Fast, frame)), &[expected], 1e-5);
    }
}

/// A card that is red by one set of coordinates and glows blue by another, in frames 1 to 3. By the last, it has
/// risen towards the camera, and its two triangles no longer share their normals.
fn two_uv_sets() -> String {
    let inputs = "color3f inputs:diffuseColor.connect = <~Color.outputs:rgb>
        color3f inputs:emissiveColor.connect = <~Glow.outputs:rgb>
        float inputs:ior = 1";
    let shaders = [
        image("Color", "a.png", "st", ""),
        image("Glow", "a.png", "st1", ""),
        reader("st", ""),
        reader("st1", ""),
    ];
    let uv_sets = uvs_at("st", 0.25, 0.75) + &uvs_at("st1", 0.25, 0.25);
    let points = |z: f32| format!("[(-1, -1, 0), (3, -1, 0), (3, 3, {z}), (-1, 3, {z})]");
    let normals =
        |x: f32| format!("[(0, 0, 1), (0, 0, 1), (0, 0, 1), ({x}, 0, 1), ({x}, 0, 1), ({x}, 0, 1)]");
    let mesh = format!(
        r#"def Mesh "Card" {{
            uniform token subdivisionScheme = "none"
            int[] faceVertexCounts = [3, 3]
            int[] faceVertexIndices = [1, 2, 3, 0, 1, 3]
            point3f[] points.timeSamples = {{ 1: {}, 3: {} }}
            normal3f[] normals (interpolation = "faceVarying")
            normal3f[] normals.timeSamples = {{ 1: {}, 3: {} }}
            {uv_sets}
            rel material:binding = </M>
        }}"#,
        points(0.0),
        points(1.0),
        normals(0.0),
        normals(0.1)
    );
    material("M", inputs, &shaders.concat()) + &mesh
}

#[track_caller]
fn assert_shows_both_uv_sets(device: &Device, shot: Scene) {
    let shot = prepared(shot);
    for mode in ALL_MODES {
        let image = render_frame(device, &shot, mode, 2);
        assert_colors(&pass(&image, "albedo"), &[[1.0, 0.0, 0.0]], 2e-3);
        assert_colors(&colors(&image), &[[0.0, 0.0, 1.0]], 1e-4);
    }
}

fn a_deforming_meshs_textures_read_different_uv_sets_in_every_mode(device: &Device) {
    assert_shows_both_uv_sets(device, row(&two_uv_sets(), 1, &[("a.png", &quarters())]));
}

on_each_device!(a_deforming_meshs_textures_read_different_uv_sets_in_every_mode);

#[test]
fn a_cage_file_keeps_patterns_and_primvars() {
    let model = &row(&two_uv_sets(), 1, &[("a.png", &quarters())]).models[0];
    assert_eq!(model.asset.materials[0].patterns.len(), 1);
    let folder = folder(&[]);
    let path = folder.path().join("card.cage");
    cook::file::write(&path, &model.asset, &model.cut_cage(&model.recipe, None).unwrap(), &[]).unwrap();

    let keys = row_view(1, 1) + "assets.a.file = 'card.cage'\nplace = [{ asset = 'a' }]";
    let files = [("shot.toml", keys.as_bytes()), ("card.cage", &std::fs::read(path).unwrap())];
    let (shot, _) = open_files(&files).unwrap();
    assert_eq!(shot.models[0].asset.materials, model.asset.materials);
    assert_shows_both_uv_sets(&Device::cpu(), shot);
}

#[test]
fn a_normal_follows_its_scale_its_bias_and_its_own_uv_set() {
    // The texel decodes to (0, 0.6, 0.8). In the second set, V runs along -X.
    let tilt = png(1, &[[128, 204, 230, 255]]);
    let uv_sets = "texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = \"vertex\")
        texCoord2f[] primvars:turned = [(0, 1), (0, 0), (1, 0), (1, 1)] (interpolation = \"vertex\")";
    let inputs = "color3f inputs:diffuseColor.connect = <~Color.outputs:rgb>\nnormal3f inputs:normal.connect = <~Bump.outputs:rgb>";
    let mapped = |x: usize, uv_set: &str, green: f32| {
        let decoding = format!(
            "float4 inputs:scale = (2, {}, 2, 1)\nfloat4 inputs:bias = (-1, {}, -1, 0)",
            2.0 * green,
            -green
        );
        let shaders = [
            image("Color", "a.png", "st", ""),
            image("Bump", "a.png", uv_set, &decoding),
            reader("st", ""),
            reader("turned", ""),
        ];
        material(&format!("M{x}"), inputs, &shaders.concat())
            + &card(&format!("Card{x}"), x, &format!("{uv_sets}\nrel material:binding = </M{x}>"))
    };
    let shot = row(
        &(mapped(0, "st", 1.0) + &mapped(1, "st", -1.0) + &mapped(2, "turned", 1.0)),
        3,
        &[("a.png", &tilt)],
    );
    assert_colors(
        &pass(&first_frame(&shot), "N"),
        &[[0.0, 0.6, 0.8], [0.0, -0.6, 0.8], [-0.6, 0.0, 0.8]],
        0.01,
    );
}

#[test]
fn what_is_left_out_of_a_material_is_named() {
    let bound = |material: String| material + &card("Card", 0, "rel material:binding = </M>");
    let materialx = "def Material \"M\" {\ntoken outputs:mtlx:surface.connect = </M/S.outputs:out>\n"
        .to_owned()
        + &shader("S", "ND_disney_principled", "")
        + "}\n";
    for (usd, phrase) in [
        (swatch(0, "a.dds", [0.5; 2], "rgb", ""), ".dds textures"),
        (swatch(0, "a.tex", [0.5; 2], "rgb", ""), ".tex textures"),
        (bound(materialx), "ND_disney_principled"),
        (
            bound(material(
                "M",
                "float inputs:roughness.connect = <~N.outputs:out>",
                &shader("N", "Noise", ""),
            )),
            "the shader `Noise`",
        ),
        (bound(String::new()), "materials that are missing"),
    ] {
        let (_, warnings) = open_stage(&usd, "", &[]).unwrap();
        assert!(warnings.contains(phrase), "{phrase}: {warnings}");
    }
}

#[test]
fn shaders_that_feed_each_other_are_refused() {
    let looped = shader("Move", "UsdTransform2d", "float2 inputs:in.connect = <~Move.outputs:result>");
    let usd = material("M", "float inputs:roughness.connect = <~Move.outputs:result>", &looped)
        + &card("Card", 0, "rel material:binding = </M>");
    let message = open_stage(&usd, "", &[]).err().unwrap();
    assert!(message.contains("material /M: `roughness`: its shaders form a cycle"), "{message}");
}

#[test]
fn a_gltf_texture_with_no_source_leaves_its_factor() {
    let gltf = r#"{
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
        "materials": [{ "emissiveFactor": [0.5, 0.25, 0], "emissiveTexture": { "index": 0 } }],
        "textures": [{}],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": "a.bin" }]
    }"#;
    let corners: [f32; 9] = [-1.0, -1.0, 0.0, 1.0, -1.0, 0.0, 0.0, 1.0, 0.0];
    let keys = row_view(1, 1) + "assets.a.file = 'a.gltf'\nplace = [{ asset = 'a' }]";
    let files = [
        ("shot.toml", keys.as_bytes()),
        ("a.gltf", gltf.as_bytes()),
        ("a.bin", bytemuck::bytes_of(&corners)),
    ];
    let (shot, warnings) = open_files(&files).unwrap();
    assert_colors(&colors(&first_frame(&shot)), &[[0.5, 0.25, 0.0]], 1e-6);
    assert!(warnings.contains("textures that have no source"), "{warnings}");
}
