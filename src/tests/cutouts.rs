//! Sorting an alpha map into cells, and trimming BVHs to it, changes no hit.

use super::fixtures::{ALL_MODES, Loaded, card, compile, matte, mean, png, ray_query, render, shot};
use super::seams::{assert_sound, validate};
use crate::asset::{Alpha, Asset, Image, Map, Material, Texture, Wrap};
use crate::compile::Traversal;
use crate::device::Device;
use crate::layout::{CELL_CLEAR, CELL_MIXED, CELL_OPAQUE, NONE, SEED_BY_HALF};
use crate::prepare::TraceOptions;
use crate::random::Random;
use crate::renderer::Renderer;
use crate::scene::{EditLog, Mode, Scene, Size};
use glam::{Affine2, IVec2, Vec2, Vec3, Vec4};

const SIZE: IVec2 = IVec2::new(300, 77);

/// An alpha map, by the place of each texel.
type Alphas = fn(IVec2) -> u8;

/// Soft blobs that reach the image's edges, crossed by lines that are one texel wide.
fn blobs(texel: IVec2) -> u8 {
    let wave = (texel.x as f32 * 0.05).sin() * (texel.y as f32 * 0.13).cos();
    if texel.x % 61 == 7 { 255 } else { ((wave - 0.3) * 2000.0) as u8 }
}

fn noise(texel: IVec2) -> u8 {
    if Random::new(texel.x as u64, texel.y as u64).below(9) == 0 { 255 } else { 0 }
}

/// A black leaf on white: a square in the XY plane from zero to one, whose texture coordinates are its X and Y. It may stand in a still wind.
fn leaf_shot(alphas: Alphas, texture: Texture, alpha: Alpha, is_caged: bool) -> Scene {
    let textures = vec![(Map::BaseColor, texture)];
    let material = Material { alpha, textures, base_color: Vec4::ONE, ..matte(0.5) };
    let mut leaf: Asset = card(Vec3::new(0.5, 0.5, 0.0), Vec3::X / 2.0, Vec3::Y / 2.0, material);
    leaf.meshes[0].uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
    let texel = |index: i32| match alphas(IVec2::new(index % SIZE.x, index / SIZE.x)) {
        0 => [255, 255, 255, 0],
        alpha => [0, 0, 0, alpha],
    };
    let texels: Vec<[u8; 4]> = (0..SIZE.element_product()).map(texel).collect();
    leaf.images.push(Image::plain("leaf", png(SIZE.x as u32, &texels)));
    let wind = if is_caged { ", wind.strength = 0" } else { "" };
    let text = format!(
        "camera = {{ position = [0, 0, 1], look_at = [0, 0, 0] }}\nplace = [{{ asset = 'leaf'{wind} }}]"
    );
    shot(&text, &[("leaf", leaf)])
}

/// The bilinear alpha at texture coordinates, with the wrapping of section 8.14.2 of OpenGL 4.6.
fn filtered_alpha(alphas: Alphas, wrap: Wrap, uv: Vec2) -> f32 {
    let wrapped = |texel: IVec2| match wrap {
        Wrap::Repeat => texel.rem_euclid(SIZE),
        Wrap::Clamp => texel.clamp(IVec2::ZERO, SIZE - 1),
        Wrap::Mirror => texel.rem_euclid(2 * SIZE).min((-1 - texel).rem_euclid(2 * SIZE)),
    };
    let place = uv * SIZE.as_vec2() - 0.5;
    let term = |step: IVec2| {
        let texel = place.floor().as_ivec2() + step;
        f32::from(alphas(wrapped(texel))) / 255.0 * (1.0 - (place - texel.as_vec2()).abs()).element_product()
    };
    [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].into_iter().map(term).sum()
}

fn rays_stop_just_where_the_filtered_alpha_says(device: &Device) {
    let other_tile = Affine2::from_translation(Vec2::new(-3.0, 2.0));
    let tiled = Affine2::from_scale_angle_translation(Vec2::splat(2.3), 0.4, Vec2::splat(-0.7));
    let mask = Alpha::Mask { cutoff: 0.3 };
    let cases: [(Alphas, _, _, _, f32); 6] = [
        (blobs, Wrap::Repeat, Affine2::IDENTITY, mask, 0.3),
        (noise, Wrap::Clamp, Affine2::IDENTITY, mask, 0.3),
        (blobs, Wrap::Mirror, other_tile, Alpha::Blend, 0.5),
        (blobs, Wrap::Repeat, tiled, mask, 0.3),
        (blobs, Wrap::Mirror, tiled, mask, 0.3),
        (blobs, Wrap::Clamp, tiled, Alpha::Blend, 0.5),
    ];
    let mut random = Random::new(0, 0);
    for (case, (alphas, wrap, transform, alpha, threshold)) in cases.into_iter().enumerate() {
        let texture = Texture { wrap: [wrap; 2], transform, ..Texture::default() };
        let [rigid, caged] = [false, true].map(|is_caged| leaf_shot(alphas, texture, alpha, is_caged));
        for (shot, mode) in ALL_MODES.map(|mode| (&caged, mode)).into_iter().chain([(&rigid, Mode::Fast)]) {
            let mut loaded = Loaded::new(device, shot, mode);
            loaded.pose_frame(1);
            let points: Vec<Vec2> =
                (0..20_000).map(|_| Vec2::from_array([(); 2].map(|()| random.range(1e-4, 0.9999)))).collect();
            let towards = |point: &Vec2| ray_query(Vec3::ZERO, point.extend(-1.0).normalize(), SEED_BY_HALF);
            let hits = loaded.trace(&points.iter().map(towards).collect::<Vec<_>>());
            for (&point, hit) in points.iter().zip(&hits) {
                let alpha = filtered_alpha(alphas, wrap, transform.transform_point2(point));
                let is_right = (hit.copy != NONE) == (alpha >= threshold) || (alpha - threshold).abs() < 2e-3;
                assert!(is_right, "case {case}, {mode:?}: an alpha of {alpha} at {point}");
            }
            assert!(
                (500..19_500).contains(&hits.iter().filter(|hit| hit.copy != NONE).count()),
                "case {case}"
            );
        }
    }
}

fn a_new_cutoff_trims_the_leaves_afresh(device: &Device) {
    let ramp =
        leaf_shot(|texel| texel.x.min(255) as u8, Texture::default(), Alpha::Mask { cutoff: 0.99 }, true);
    let (id, _) = EditLog::materials(&ramp).next().unwrap();
    let mut renderer = Renderer::new(compile(&ramp, Mode::Fast), device.clone());
    let stops_a_ray = |cutoff: f32| {
        let with_cutoff =
            |material: &Material| Ok(Material { alpha: Alpha::Mask { cutoff }, ..material.clone() });
        renderer.edit().change_material(id, with_cutoff).unwrap();
        let ray = ray_query(Vec3::ZERO, Vec3::new(0.3, 0.5, -1.0).normalize(), SEED_BY_HALF);
        let (worker, compiled) = renderer.lead().unwrap();
        worker.set_pose(compiled, &compiled.pose(0.0)).unwrap();
        worker.backend.trace(&[ray]).unwrap()[0].copy != NONE
    };
    assert_eq!([0.99, 0.01, 0.99].map(stops_a_ray), [false, true, false]);
}

fn white_in_clear_texels_does_not_bleed_into_a_black_leaf(device: &Device) {
    for side in [8, 40, 600] {
        let mut shot = leaf_shot(blobs, Texture::default(), Alpha::Mask { cutoff: 0.5 }, false);
        shot.settings.size = Size { width: side, height: side.min(64) };
        shot.settings.samples = 16;
        shot.settings.transparent = true;
        shot.environment.color = Vec3::ONE;
        let seen = mean(&render(device, &shot, Mode::Fast));
        assert!(seen.w > 0.001 && seen.x < 0.01 * seen.w, "{seen} at {side} pixels");
    }
}

fn rounding_on_an_outline_is_no_double_hit(device: &Device) {
    // The alpha crosses the cutoff in every cell, and so gently that two hits often read the very same value.
    let faint_checks = |texel: IVec2| 127 + (texel.element_sum() % 2) as u8;
    let shot = leaf_shot(faint_checks, Texture::default(), Alpha::Mask { cutoff: 0.5 }, true);
    assert_sound(&validate(device, &shot, TraceOptions::default(), 400_000));
}

on_each_device!(
    rounding_on_an_outline_is_no_double_hit,
    white_in_clear_texels_does_not_bleed_into_a_black_leaf,
    rays_stop_just_where_the_filtered_alpha_says,
    a_new_cutoff_trims_the_leaves_afresh
);

#[test]
fn what_is_clear_is_dropped_and_noise_adds_nothing() {
    let trimmed = |alphas: Alphas| {
        let clamped = Texture { wrap: [Wrap::Clamp; 2], ..Texture::default() };
        let shot = leaf_shot(alphas, clamped, Alpha::Mask { cutoff: 0.5 }, false);
        let tables = compile(&shot, Mode::Fast).device_scene(Traversal::Software).unwrap();
        let set = tables.shapes[0].instanced.as_ref().unwrap();
        (set.fragments.len(), set.meshes[0].bounds)
    };
    let (items, bounds) = trimmed(|texel| if texel.x > 240 && texel.y < 15 { 255 } else { 0 });
    assert!(items == 1 && bounds.low.x > 0.78 && bounds.high.y < 0.22, "{items} in {bounds:?}");
    assert_eq!(trimmed(|_| 255).0, 2);
    assert_eq!(trimmed(noise).0, 2);
}

#[test]
fn micromaps_leave_only_the_outline_unknown_and_are_bounded_for_noise() {
    let micromaps = |alphas: Alphas| {
        let clamped = Texture { wrap: [Wrap::Clamp; 2], ..Texture::default() };
        let shot = leaf_shot(alphas, clamped, Alpha::Mask { cutoff: 0.5 }, false);
        let tables = compile(&shot, Mode::Fast).device_scene(Traversal::Optix).unwrap();
        tables.shapes[0].instanced.as_ref().unwrap().micromaps.clone()
    };

    // The left third of the card is opaque, and its outline crosses one or two of 32 columns.
    let third = micromaps(|texel| if texel.x < 100 { 255 } else { 0 });
    let kinds =
        Vec::from_iter(third.bytes.iter().flat_map(|byte| [0, 2, 4, 6].map(|shift| byte >> shift & 3)));
    let share = |kind: u32| kinds.iter().filter(|&&found| u32::from(found) == kind).count() as f32 / 2048.0;
    assert!(share(CELL_MIXED) > 0.0 && share(CELL_MIXED) <= 2.0 / 32.0);
    assert!((1.0 / 3.0 - share(CELL_MIXED)..1.0 / 3.0).contains(&share(CELL_OPAQUE)));
    assert!((2.0 / 3.0 - share(CELL_MIXED)..2.0 / 3.0).contains(&share(CELL_CLEAR)));

    assert_eq!(*micromaps(|_| 255).indices, [-2, -2]);
    assert!(micromaps(noise).bytes.len() <= 2 * 256);
}
