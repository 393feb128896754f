//! The passes beside the beauty.

use super::fixtures::{
    ALL_MODES, animated, assert_near, ball, channel, emissive, floor, materials_of_each_lobe, matte, picture,
    render_frame, shot, square,
};
use crate::asset::{Material, Property};
use crate::compile::matte_id;
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::Mode;
use glam::{Vec3, Vec4};

fn vector(image: &FrameImage, layer: &str, parts: [&str; 3], pixel: usize) -> Vec3 {
    Vec3::from_array(parts.map(|part| channel(image, &format!("{layer}.{part}"))[pixel]))
}

fn color(image: &FrameImage, layer: &str, pixel: usize) -> Vec3 {
    vector(image, layer, ["R", "G", "B"], pixel)
}

fn data_passes_describe_the_point_at_each_pixels_centre(device: &Device) {
    // A pixel is a tenth of a unit at the card, which moves (3, 1) pixels a frame as the camera moves one to the left.
    let text = "fps = 1
        render = { size = [40, 20], spp = 16, shutter = 0.5, aov = ['depth', 'normal', 'position', 'albedo', 'motion', 'tet'] }
        camera = { focal_length = 45, key = [{ frame = 0, position = [1000.2, 0, 5], look_at = [1000.2, 0, 0] }, { frame = 4, position = [999.8, 0, 5], look_at = [999.8, 0, 0] }] }
        place = [{ asset = 'card', position = [1000, 0, 0], tint = [1, 0.5, 1] }]";
    let positions = [Vec4::new(-0.3, -0.1, 0.0, 0.0), Vec4::new(0.9, 0.3, 0.0, 0.0)];
    let rigid = animated(square(matte(0.6)), Property::Translation, &positions, 4.0);
    let mut caged = rigid.clone();
    caged.bind_parts();
    let caged_cases = ALL_MODES.map(|mode| (caged.clone(), mode));
    // One pixel is on the card, and the other is off it.
    let on = 7 * 40 + 22;
    let off = 0;
    for (asset, mode) in caged_cases.into_iter().chain([(rigid, Mode::Exact)]) {
        let image = render_frame(device, &shot(text, &[("card", asset)]), mode, 2);
        let at = |name: &str| channel(&image, name)[on];
        assert!(vector(&image, "P", ["X", "Y", "Z"], on).abs_diff_eq(Vec3::new(1000.25, 0.25, 0.0), 1e-3));
        assert!(vector(&image, "N", ["X", "Y", "Z"], on).abs_diff_eq(Vec3::Z, 1e-4));
        assert!(color(&image, "albedo", on).abs_diff_eq(Vec3::new(0.6, 0.3, 0.6), 1e-4));
        for (name, expected) in
            [("Z", 5.0), ("forward.u", 4.0), ("forward.v", 1.0), ("backward.u", -4.0), ("backward.v", -1.0)]
        {
            assert_near(at(name), expected, 0.002);
        }
        assert_eq!(at("tet") >= 0.0, mode != Mode::Exact);
        assert_eq!(
            ["Z", "tet", "N.Z", "forward.u"].map(|name| channel(&image, name)[off]),
            [1e10, -1.0, 0.0, 0.0]
        );
        assert!(channel(&image, "Z").iter().all(|&depth| depth == 1e10 || (depth - 5.0).abs() < 1e-3));
    }
}

fn light_splits_add_up_to_the_beauty_and_hold_what_they_name(device: &Device) {
    let text = |aov: &str| {
        format!(
            "render = {{ size = [24, 24], spp = 16, clamp_indirect = 2, aov = [{aov}] }}
            camera = {{ position = [0, 1, 5], look_at = [0, 0, 0] }}
            environment.color = [0.2, 0.3, 0.5]
            light = [{{ type = 'sun', direction = [1, -1, -1], angle = 9 }}, {{ type = 'sphere', position = [1.5, 1.2, 0], radius = 0.2, visible = true }}]
            place = [{{ asset = 'ball' }}, {{ asset = 'floor', position = [0, -1.1, 0], scale = 3, shadow_catcher = true }}]"
        )
    };
    let kinds = ["diffuse", "specular", "transmission"]
        .map(|kind| ["direct", "indirect"].map(|way| format!("{kind}_{way}")));
    for (name, material) in materials_of_each_lobe(Vec3::new(0.9, 0.6, 0.3), 0.4) {
        let assets = [
            ("ball", ball(1_000, Material { emission: Vec3::X * 0.1, ..material.clone() })),
            ("floor", floor(matte(0.5))),
        ];
        let image = picture(device, &text("'splits'"), &assets);
        for (i, pixel) in image.pixels.iter().enumerate() {
            let splits = kinds.as_flattened().iter().map(String::as_str).chain(["emission", "background"]);
            let sum: Vec3 = splits.map(|split| color(&image, split, i)).sum();
            assert!(sum.abs_diff_eq(pixel.truncate(), 1e-4 * (1.0 + pixel.x)), "{name}");
        }
        let has_light = |[direct, indirect]: &[String; 2]| {
            (0..24 * 24).any(|i| color(&image, direct, i).x + color(&image, indirect, i).x > 1e-5)
        };
        let is_diffuse = material.metallic < 1.0 && material.transmission < 1.0;
        let passes_light = material.transmission + material.translucency > 0.0 || name == "thin-walled leaf";
        assert_eq!(kinds.each_ref().map(has_light), [is_diffuse, true, passes_light], "{name}");
        assert!(color(&image, "emission", 12 * 24 + 12).abs_diff_eq(Vec3::X * 0.1, 1e-6));
        assert!(color(&image, "background", 0).abs_diff_eq(Vec3::new(0.2, 0.3, 0.5), 1e-6));
        assert!(
            image.pixels == picture(device, &text(""), &assets).pixels,
            "passes change nothing in the beauty"
        );
    }
}

fn mattes_rank_ids_by_their_coverage(device: &Device) {
    let text = "
        render = { size = [1, 1], spp = 256, filter = 'box', transparent = true, aov = ['cryptomatte'] }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1 }
        place = [{ asset = 'card', position = [-1.25, 0, 0] }, { asset = 'card', position = [1.375, 0, 0], wind = { strength = 0 } }]
        scatter = [{ asset = 'lamp', name = 'bühne', count = 1, area = [0, 0], rotation = 0, position = [-0.75, 0, -1] }]";
    let image = picture(device, text, &[("card", square(matte(0.5))), ("lamp", square(emissive()))]);
    for (layer, expected) in [
        ("CryptoObject", &[("bühne/1", 0.5), ("card", 0.25), ("card.2", 0.125)][..]),
        ("CryptoAsset", &[("lamp", 0.5), ("card", 0.375)]),
        ("CryptoMaterial", &[("lamp/matte", 0.5), ("card/matte", 0.375)]),
    ] {
        for rank in 0..6 {
            // Each layer of channels holds two ranks.
            let parts = [["r", "g"], ["b", "a"]][rank % 2];
            let [id, coverage] =
                parts.map(|part| channel(&image, &format!("{layer}0{}.{part}", rank / 2))[0]);
            let expected = expected.get(rank).map_or((0, 0.0), |&(name, share)| (matte_id(name), share));
            assert_eq!((id.to_bits(), coverage), expected);
        }
    }
    assert_eq!(image.pixels[0].w, 0.875);
}

on_each_device!(
    data_passes_describe_the_point_at_each_pixels_centre,
    light_splits_add_up_to_the_beauty_and_hold_what_they_name,
    mattes_rank_ids_by_their_coverage,
);
