//! Cut-out and half-transparent surfaces, and their overlap at seams.

use super::fixtures::{ALL_MODES, assert_near, card, matte, mean, render, shot};
use crate::asset::{Alpha, Asset, Image, Map, Material, Mesh, Texture};
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::scene::Mode;
use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};

const BEFORE_THE_SKY: &str = "
    render = { size = [32, 32], spp = 256, bounces = 0, filter = 'box' }
    camera = { position = [0, 0, 9], look_at = [0, 0, 0], fov = 8 }
    environment.color = [1, 1, 1]";

/// A black material that stops this share of the light.
fn blended(alpha: f32) -> Material {
    Material { base_color: Vec4::W * alpha, alpha: Alpha::Blend, ..matte(0.0) }
}

fn a_half_transparent_card_has_no_darker_seams(device: &Device) {
    let text = format!("{BEFORE_THE_SKY}\nplace = [{{ asset = 'card', wind = {{ strength = 0.05 }} }}]");
    let shot = shot(&text, &[("card", card(Vec3::ZERO, Vec3::X, Vec3::new(0.0, 1.0, 0.3), blended(0.5)))]);
    // The widest overlap covers most of the card twice.
    for options in [
        TraceOptions { mode: Mode::Fast, epsilon: Some(0.125) },
        TraceOptions { mode: Mode::Strict, epsilon: None },
    ] {
        let image = render(device, &shot, options);
        assert_near(mean(&image).x, 0.5, 0.006);
    }
}

fn separate_layers_multiply(device: &Device) {
    let places = "{ asset = 'card', wind = { strength = 0 } }, { asset = 'card', position = [0, 0, -1] },
        { asset = 'card', position = [0, 0, 1], wind = { strength = 0 } }";
    let text = format!("{BEFORE_THE_SKY}\nplace = [{places}]");
    let shot = shot(&text, &[("card", card(Vec3::ZERO, Vec3::X, Vec3::Y, blended(0.3)))]);
    assert_near(mean(&render(device, &shot, Mode::Fast)).x, 0.7 * 0.7 * 0.7, 0.004);
}

fn a_mask_cuts_out_its_clear_texels_through_a_cage(device: &Device) {
    let texel = |x, y| image::Rgba([0, 0, 0, if (x, y) == (1, 0) { 100 } else { 200 }]);
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbaImage::from_fn(2, 2, texel).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let textures = vec![(Map::BaseColor, Texture { nearest: true, ..Texture::default() })];
    let masked = Material { alpha: Alpha::Mask { cutoff: 0.5 }, textures, ..matte(0.0) };
    let mut leaf = card(Vec3::ZERO, Vec3::X, Vec3::Y, masked);
    leaf.meshes[0].uvs = vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO];
    leaf.images.push(Image::plain("leaf", png.into_inner()));
    let text = format!("{BEFORE_THE_SKY}\nplace = [{{ asset = 'leaf', wind = {{ strength = 0 }} }}]");
    let mut shot = shot(&text, &[("leaf", leaf)]);
    shot.settings.samples = 8;
    for mode in ALL_MODES {
        for (i, pixel) in render(device, &shot, mode).pixels.iter().enumerate() {
            let is_top_right = i % 32 >= 16 && i / 32 < 16;
            assert_eq!(pixel.x, f32::from(is_top_right), "pixel {i}");
        }
    }
}

fn two_hundred_clear_cards_cast_no_shadow(device: &Device) {
    let text = "
        render = { size = [8, 8], spp = 4, bounces = 1 }
        camera = { position = [0, 9, 0], look_at = [0, 0, 0], fov = 5 }
        light = [{ type = 'sun', direction = [0, -1, 0], angle = 0 }]
        place = [{ asset = 'floor' }, { asset = 'stack', wind = { strength = 0.01 } }]";
    let clear_card = card(Vec3::Y, Vec3::X, Vec3::Z, blended(0.0));
    let mut stack = Mesh::default();
    for i in 0..200 {
        stack.append(&clear_card.meshes[0], DAffine3::from_translation(DVec3::Y * 0.01 * f64::from(i)));
    }
    let assets = [
        ("floor", card(Vec3::ZERO, Vec3::X, Vec3::Z, matte(1.0))),
        ("stack", Asset::of_mesh(stack, clear_card.materials)),
    ];
    let image = render(device, &shot(text, &assets), Mode::Fast);
    assert_near(mean(&image).x, std::f32::consts::FRAC_1_PI, 1e-5);
}

on_each_device!(
    a_half_transparent_card_has_no_darker_seams,
    separate_layers_multiply,
    a_mask_cuts_out_its_clear_texels_through_a_cage,
    two_hundred_clear_cards_cast_no_shadow,
);
