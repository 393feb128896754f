//! What lookups give of each kind of file, and in each kind of colour space.

use super::*;
use crate::tests::fixtures::{channel, png};
use exr::meta::attribute::Chromaticities;

fn srgb(value: f32) -> f32 {
    ((value + 0.055) / 1.055).powf(2.4)
}

fn deep_and_float_texels_keep_their_values(device: &Device) {
    let bright = float_exr((1, 1), |_, _| [1234.5678, 1e-6, 0.25, 1.0], |_| ());
    let folder = folder(&[("a.exr", &bright), ("a.png", &deep_png(1, &[[30_001, 30_002, 7]]))]);
    let value = |keys| pixels(device, folder.path(), &emitting_card(1, keys))[0];
    assert!((value("file = 'a.exr'") / Vec3::new(1234.5678, 1e-6, 0.25)).abs_diff_eq(Vec3::ONE, 1e-6));
    let raw = Vec3::new(30_001.0, 30_002.0, 7.0) / 65_535.0;
    assert_colors(&[value("file = 'a.png', color_space = 'raw'")], &[raw], 2e-7, "raw");
    let decoded = Vec3::new(srgb(raw.x), srgb(raw.y), raw.z / 12.92);
    assert_colors(&[value("file = 'a.png'")], &[decoded], 1e-6, "sRGB");
    let by_power = raw.powf(2.2);
    assert_colors(&[value("file = 'a.png', color_space = 'g22_rec709'")], &[by_power], 1e-6, "a power");
}

fn a_file_with_levels_shows_its_own_and_one_without_shows_their_mean(device: &Device) {
    let own = tiled_tiff(128, 8, |level, _, _| [30 * level as u8, 0, 0]);
    let checks = tiled_tiff(128, 1, |_, x, y| [255 * ((x + y) % 2) as u8; 3]);
    let folder = folder(&[("own.tx", &own), ("checks.tif", &checks)]);
    // A ray is half a pixel wide, so in a picture of 64 >> level pixels it covers a texel of that level.
    for level in 0..5 {
        let found = pixels(
            device,
            folder.path(),
            &emitting_card(64 >> level, "file = 'own.tx', color_space = 'raw'"),
        );
        let expected = vec![Vec3::X * 30.0 * level as f32 / 255.0; found.len()];
        let wrong =
            found.iter().zip(&expected).filter(|(found, expected)| !found.abs_diff_eq(**expected, 1e-6));
        assert_eq!(wrong.count(), 0, "level {level}");
    }
    // Light is averaged, and not its encoding. A byte of sRGB is 0.006 wide there.
    let found = pixels(device, folder.path(), &emitting_card(4, "file = 'checks.tif'"));
    assert_colors(&found, &[Vec3::splat(0.5); 16], 0.003, "checks");
}

fn what_is_clear_in_a_cutout_lends_no_colour_and_premultiplied_colour_is_restored(device: &Device) {
    // Each texel that is not clear is half opaque, and has been multiplied by that.
    let leaf = float_exr((32, 32), |x, y| [[0.1, 0.4, 0.2, 0.5], [0.0; 4]][(x + y) % 2], |_| ());
    let folder = folder(&[("leaf.exr", &leaf)]);
    let shot = card_view(2).replace("spp = 1,", "spp = 2048, transparent = true,")
        + "assets.card = { file = 'card.obj', materials.'*' = { specular = 0, base_color_texture = 'leaf.exr', alpha_texture = 'leaf.exr' } }
        place = [{ asset = 'card' }]";
    let image = render(device, &open_in(folder.path(), &shot).unwrap().0, Mode::Fast);
    for (index, pixel) in image.pixels.iter().enumerate() {
        let albedo =
            Vec3::from_array(["R", "G", "B"].map(|name| channel(&image, &format!("albedo.{name}"))[index]));
        assert!((pixel.w - 0.25).abs() < 0.04, "{pixel}");
        assert_colors(&[albedo / pixel.w], &[Vec3::new(0.2, 0.8, 0.4)], 0.002, "the leaf");
    }
}

on_each_device!(
    deep_and_float_texels_keep_their_values,
    a_file_with_levels_shows_its_own_and_one_without_shows_their_mean,
    what_is_clear_in_a_cutout_lends_no_colour_and_premultiplied_colour_is_restored,
);

#[test]
fn made_levels_keep_the_mean_of_an_image_of_any_size() {
    let texel = |x: usize, y: usize| [(x * x % 17) as f32, (y * 7 % 5) as f32, (x * y % 11) as f32, 1.0];
    for (width, height) in [(131, 77), (1, 9), (65, 64)] {
        let mip_map = super::oracles::mip_map_of(float_exr((width, height), texel, |_| ()));
        let mean = |level| {
            let values = mip_map.level_values(level).unwrap();
            values.iter().map(|value| value.as_dvec4()).sum::<glam::DVec4>() / values.len() as f64
        };
        assert_eq!(mip_map.levels.len() as u32, width.max(height).ilog2() + 1);
        for level in 1..mip_map.levels.len() {
            assert!(mean(level).abs_diff_eq(mean(0), 1e-4), "level {level} of {width}×{height}");
        }
    }
}

#[test]
fn a_material_outranks_a_files_chromaticities_and_an_unknown_space_is_named() {
    let [red, green, blue, white] =
        [(0.713, 0.293), (0.165, 0.83), (0.128, 0.044), (0.32168, 0.33767)].map(Into::into);
    let in_acescg = |header: &mut exr::prelude::ImageAttributes| {
        header.chromaticities = Some(Chromaticities { red, green, blue, white });
    };
    let folder = folder(&[("a.exr", &float_exr((1, 1), |_, _| [0.5, 0.25, 0.25, 1.0], in_acescg))]);
    let value = |keys| pixels(&Device::cpu(), folder.path(), &emitting_card(1, keys));
    // The first column of ACES's published matrix from ACEScg to Rec.709.
    let converted = 0.25 + 0.25 * Vec3::new(1.70505, -0.13026, -0.02400);
    assert_colors(&value("file = 'a.exr'"), &[converted], 1e-4, "by the file");
    assert_colors(
        &value("file = 'a.exr', color_space = 'lin_rec709'"),
        &[Vec3::new(0.5, 0.25, 0.25)],
        1e-6,
        "named",
    );

    let (_, warnings) =
        open_in(folder.path(), &emitting_card(1, "file = 'a.exr', color_space = 'Kodak'")).unwrap();
    assert!(warnings.concat().contains("left out: the colour space `Kodak`"), "{warnings:?}");
}

#[test]
fn texels_that_are_not_finite_cost_a_warning_and_no_pixel() {
    let folder = folder(&[("a.exr", &float_exr((1, 1), |_, _| [f32::NAN, f32::INFINITY, 2.0, 1.0], |_| ()))]);
    let (scene, _) = open_in(folder.path(), &emitting_card(1, "file = 'a.exr'")).unwrap();
    let context = Context::new(Warnings::new(|_| ()));
    let compiled = crate::compile::CompiledScene::new(scene, Default::default(), &context).unwrap();
    let image = crate::renderer::Renderer::new(compiled, Device::cpu()).render(1).unwrap().image;
    assert_colors(&[image.pixels[0].truncate()], &[Vec3::new(0.0, 65_504.0, 2.0)], 0.02, "a.exr");
    assert!(context.warnings.all()[0].to_string().contains("`a.exr` that are not finite"));
}

#[test]
fn obj_and_gltf_read_paged_images_for_every_kind_of_map() {
    let color = deep_png(1, &[[65_535, 32_768, 65_535]]);
    let grey = |value: f32| float_exr((1, 1), |_, _| [value, value, value, 1.0], |_| ());
    let folder = folder(&[
        ("a.obj", format!("mtllib a.mtl\nusemtl a\n{CARD}").as_bytes()),
        ("a.mtl", b"newmtl a\nKs 0 0 0\nmap_Kd a.png\nmap_Ke glow.exr\nmap_d half.exr\nmap_Pr plain.png\nnorm flat.exr"),
        ("a.png", &color),
        ("plain.png", &png(1, &[[255; 4]])),
        ("glow.exr", &grey(3.0)),
        ("half.exr", &grey(0.5)),
        ("flat.exr", &float_exr((1, 1), |_, _| [0.5, 0.5, 1.0, 1.0], |_| ())),
    ]);
    let view = card_view(1).replace("spp = 1,", "spp = 1024, transparent = true,");
    let first_pixel = |file: &str| {
        let shot = format!("{view}assets.a.file = '{file}'\nplace = [{{ asset = 'a' }}]");
        let (scene, warnings) = open_in(folder.path(), &shot).unwrap();
        assert!(warnings.is_empty(), "{warnings:?}");
        let image = render(&Device::cpu(), &scene, Mode::Fast);
        (image.pixels[0], channel(&image, "albedo.G")[0])
    };
    let (pixel, green) = first_pixel("a.obj");
    assert!((pixel.w - 0.5).abs() < 0.05 && (pixel.x / pixel.w - 3.0).abs() < 1e-3, "{pixel}");
    assert!((green / pixel.w - srgb(0.5)).abs() < 1e-3, "{green}");

    let corners: [f32; 15] = [-4.0, -2.0, 0.0, 4.0, -2.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    std::fs::write(folder.path().join("a.bin"), bytemuck::cast_slice(&corners)).unwrap();
    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
        "materials": [{ "emissiveFactor": [1, 1, 1], "emissiveTexture": { "index": 0 } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "a.png" }],
        "buffers": [{ "uri": "a.bin", "byteLength": 60 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 60 }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [-4, -2, 0], "max": [4, 4, 0] },
            { "bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC2" },
        ],
    });
    std::fs::write(folder.path().join("a.gltf"), gltf.to_string()).unwrap();
    assert!((first_pixel("a.gltf").0.y - srgb(32_768.0 / 65_535.0)).abs() < 1e-4);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_or_loses_nothing() {
    use crate::texture::{ImageFile, Source};
    for name in ["levels.tx", "levels.exr", "lzw.tif", "packbits.tif", "deep.png"] {
        let file = std::fs::read(format!("tests/data/textures/{name}")).unwrap();
        let texels = |bytes: &[u8]| {
            ImageFile::open(name, Source::Memory(bytes.into()))?.check_texels()?;
            let mip_map = super::oracles::mip_map_of(bytes.into());
            (0..mip_map.levels.len()).map(|level| mip_map.level_values(level)).collect::<Result<Vec<_>, _>>()
        };
        let whole = texels(&file).unwrap();
        for length in 0..file.len() {
            let is_sound =
                texels(&file[..length]).map_or_else(|cause| cause.contains(name), |cut| cut == whole);
            assert!(is_sound, "{name} at {length} of {} bytes", file.len());
        }
    }
}

#[test]
fn a_mesh_light_is_sampled_by_its_paged_texture() {
    // Only the right half of the card emits, and it lights a matte card in front of it.
    let lamp = |left: f32, right: f32| {
        float_exr((64, 64), move |x, _| [if x < 32 { left } else { right }; 4], |_| ())
    };
    let folder = folder(&[("half.exr", &lamp(0.0, 8.0)), ("even.exr", &lamp(4.0, 4.0))]);
    let brightness = |file: &str| {
        let shot = format!(
            "render = {{ size = [1, 1], spp = 4096, bounces = 1, filter = 'box', filter_width = 0.01 }}
            camera = {{ position = [0, 0, 20], look_at = [0, 0, 0], orthographic = 1 }}
            environment.color = [0, 0, 0]
            assets.wall = {{ file = 'card.obj', materials.'*' = {{ base_color = [1, 1, 1], specular = 0 }} }}
            assets.lamp = {{ file = 'card.obj', materials.'*'.emission_texture = '{file}' }}
            place = [{{ asset = 'wall' }}, {{ asset = 'lamp', position = [0, 0, 30] }}]"
        );
        pixels(&Device::cpu(), folder.path(), &shot)[0].x
    };
    // Four square units of radiance 4, at a distance of 30. Scattered rays alone would find it six times.
    let expected = 4.0 * 4.0 / (900.0 * std::f32::consts::PI);
    assert!((brightness("even.exr") / expected - 1.0).abs() < 0.01);
    assert!((brightness("half.exr") / expected - 1.0).abs() < 0.05);
}

#[test]
fn a_sky_and_a_dome_read_the_finest_level_of_a_tx_file_in_linear_light() {
    let levels = std::fs::read("tests/data/textures/levels.tx").unwrap();
    let stage = b"#usda 1.0\ndef DomeLight \"Sky\" {\nasset inputs:texture:file = @sky.tx@\n}";
    let folder = folder(&[("sky.tx", &levels), ("dome.usda", stage)]);
    // tests/data/textures/make.py gave it checks of these two colours, in bytes.
    let checks =
        [[230.0, 51.0, 26.0], [26.0, 77.0, 204.0]].map(|bytes| (Vec3::from(bytes) / 255.0).map(srgb));
    for light in ["environment.file = 'sky.tx'", "stage.file = 'dome.usda'"] {
        let shot = format!(
            "render = {{ size = [16, 16], spp = 1, filter = 'box', filter_width = 0.01 }}
            camera = {{ position = [0, 0, 5], look_at = [0, 0, 9], focal_length = 8 }}
            assets.card.file = 'card.obj'
            place = [{{ asset = 'card' }}]
            {light}"
        );
        let seen = pixels(&Device::cpu(), folder.path(), &shot);
        for check in checks {
            assert!(seen.iter().any(|pixel| pixel.abs_diff_eq(check, 0.01)), "{light}: {check} in {seen:?}");
        }
    }
}
