//! Triangle splats in a shot, held against a plain reference that sorts every hit.

use super::stage::{
    ALL_MODES, assert_near, channel, compile, difference, floor, glowing, matte, mean, picture, point,
    render, shot, square,
};
use crate::asset::{Asset, Image, Material, Splats};
use crate::device::Device;
use crate::random::Random;
use crate::scene::Mode;
use glam::{DVec2, DVec3, DVec4, Vec2, Vec3};
use std::f64::consts::PI;

/// They overlap about thirty deep, and the first twenty are the same triangle.
pub fn cloud(count: usize) -> Asset {
    let mut random = Random::new(1, 2);
    let mut corners: Vec<Vec3> =
        (0..3 * count).map(|_| point(&mut random) * Vec3::new(1.5, 1.5, 1.0)).collect();
    (3..60.min(count)).for_each(|corner| corners[corner] = corners[corner % 3]);
    let windows =
        (0..count).map(|_| Vec2::new(random.range(0.0, 1.0).powi(3), random.range(0.1, 2.0))).collect();
    Splats::asset(corners, windows, (0..16 * count).map(|_| point(&mut random) * 0.4).collect())
}

/// From the associated Legendre functions, with the Condon-Shortley phase.
fn harmonic(term: usize, direction: DVec3) -> f64 {
    let (degree, z) = (term.isqrt() as i32, direction.z);
    let order = term as i32 - degree * (degree + 1);
    let (m, factorial) = (order.abs(), |n: i32| (1..=n).map(f64::from).product::<f64>());
    let mut legendre = [0.0, (1..=m).map(|k| f64::from(1 - 2 * k) * (1.0 - z * z).sqrt()).product()];
    for l in m + 1..=degree {
        legendre = [
            legendre[1],
            (f64::from(2 * l - 1) * z * legendre[1] - f64::from(l + m - 1) * legendre[0]) / f64::from(l - m),
        ];
    }
    let (scale, angle) = (
        f64::from(2 * degree + 1) / (4.0 * PI) * factorial(degree - m) / factorial(degree + m),
        f64::from(m) * direction.y.atan2(direction.x),
    );
    legendre[1]
        * scale.sqrt()
        * [2_f64.sqrt() * angle.sin(), 1.0, 2_f64.sqrt() * angle.cos()][(order.signum() + 1) as usize]
}

/// The premultiplied sRGB of the splats that are nearer than `end`, and where they become half opaque.
pub fn reference(asset: &Asset, origin: DVec3, direction: DVec3, end: f64) -> (DVec4, Option<f64>) {
    let (mesh, splats) = (&asset.meshes[0], asset.splats().unwrap());
    let hit = |own: usize| {
        let [a, b, c] = mesh.corners(own);
        let (face, edges) = ((b - a).cross(c - a), [(a, b), (b, c), (c, a)]);
        let (t, inradius) = (
            (a - origin).dot(face) / direction.dot(face),
            face.length() / edges.iter().map(|own| own.0.distance(own.1)).sum::<f64>(),
        );
        let inside =
            |(from, to): (DVec3, DVec3)| face.cross(to - from).normalize().dot(origin + direction * t - from);
        let (nearest, window) =
            (edges.map(inside).into_iter().fold(f64::MAX, f64::min), splats.windows[own].as_dvec2());
        let alpha = (window.x * (nearest.max(0.0) / inradius).powf(window.y)).min(0.99);
        (t > 0.0 && t < end && alpha >= 1.0 / 255.0).then_some((t, alpha, own))
    };
    let (mut hits, mut sum, mut half) =
        (Vec::from_iter((0..mesh.triangles.len()).filter_map(hit)), DVec4::ZERO, None);
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (t, alpha, own) in hits {
        let color = (0..16)
            .map(|term| splats.harmonics[16 * own + term].as_dvec3() * harmonic(term, direction))
            .sum::<DVec3>();
        sum += (color + 0.5).max(DVec3::ZERO).extend(1.0) * alpha * (1.0 - sum.w);
        half = half.or((sum.w >= 0.5).then_some(t));
    }
    (sum, half)
}

const POINTS: &str = "render = { size = [32, 24], spp = 1, filter = 'box', filter_width = 1e-5, transparent = true, lod = 0, aov = ['depth'] }\n";
const CAMERA: &str = "camera = { position = [1, 2, 5], look_at = [0, 0, 0] }\n";

/// One splat that is nearly even over the unit square, and lies level.
fn pane(opacity: f32, color: Vec3) -> Asset {
    let corners = vec![Vec3::new(-9.0, 0.0, -9.0), Vec3::new(0.0, 0.0, 9.0), Vec3::new(9.0, 0.0, -9.0)];
    Splats::asset(corners, vec![Vec2::new(opacity, 0.0)], vec![Splats::constant_harmonic(color)])
}

fn blending_matches_a_sorted_reference_with_a_mesh_among_the_splats(device: &Device) {
    let assets = [("cloud", cloud(400)), ("card", square(glowing()))];
    let shot = shot(
        &format!(
            "{POINTS}{CAMERA}place = [{{ asset = 'cloud' }}, {{ asset = 'card', position = [1, 0, 0] }}]"
        ),
        &assets,
    );
    let (film, view, mut misses) = (render(device, &shot, Mode::Fast), shot.view(0.0), 0);
    for (i, pixel) in film.pixels.iter().enumerate() {
        let (origin, direction) = (
            view.camera_to_world.translation,
            view.ray(DVec2::new((i % 32) as f64, (i / 32) as f64) + 0.5).unwrap().1,
        );
        let card = Some(-origin.z / direction.z)
            .filter(|t| (origin + direction * t - DVec3::X).abs().max_element() < 1.0);
        let (sum, half) = reference(&assets[0].1, origin, direction, card.unwrap_or(f64::MAX));
        let veil = ((sum.truncate() / sum.w.max(1e-9)).as_vec3().map(Image::srgb_to_linear) * sum.w as f32)
            .extend(sum.w as f32);
        let (expected, depth) = (
            veil + (1.0 - veil.w) * f32::from(card.is_some()),
            half.or(card).map_or(1e10, |t| view.depth(direction * t)),
        );
        assert!(pixel.abs_diff_eq(expected, 0.005), "pixel {i}: {pixel}, not {expected}");
        misses += usize::from(
            !pixel.abs_diff_eq(expected, 3e-4) || (channel(&film, "Z")[i] - depth as f32).abs() > 1e-3,
        );
    }
    // A hit may round to either side of the faintest that counts.
    assert!(misses < 4 && mean(&film).w > 0.3, "{misses}");
}

fn caged_splats_at_rest_equal_uncaged_ones_to_50_db(device: &Device) {
    let (assets, head) =
        ([("cloud", cloud(150))], format!("{}{CAMERA}", POINTS.replace("[32, 24]", "[96, 72]")));
    let uncaged = picture(device, &format!("{head}place = [{{ asset = 'cloud', rotation = 30 }}]"), &assets);
    let mut caged =
        shot(&format!("{head}place = [{{ asset = 'cloud', rotation = 30, wind.strength = 0 }}]"), &assets);
    caged.models[0].cage =
        Some(crate::cook::cut(&assets[0].1.meshes[0], "5x5x5".parse().unwrap()).unwrap().into());
    for mode in ALL_MODES {
        let decibels = -20.0 * difference(&render(device, &caged, mode), &uncaged).log10();
        println!("{mode:?}: {decibels} dB");
        assert!(decibels > 50.0, "{mode:?}: {decibels}");
    }
    // A tenth of each tet now overlaps its neighbours.
    let film = render(device, &caged, crate::prepare::TraceOptions { mode: Mode::Fast, epsilon: Some(0.05) });
    assert!(
        compile(&caged, Mode::Fast).arrangement().counts.tets > 300
            && difference(&film, &uncaged) < 10_f32.powf(-2.5)
    );
}

fn colours_turn_and_mirror_with_their_copy(device: &Device) {
    let (mut stood, cloud) = (cloud(40), cloud(40));
    stood.rotate_splats_up(Vec3::X).unwrap();
    let view = |camera: &str, place: &str, asset: &Asset| {
        picture(
            device,
            &format!(
                "{POINTS}camera = {{ look_at = [0, 0, 0], {camera} }}\nplace = [{{ asset = 'a', {place} }}]"
            ),
            &[("a", asset.clone())],
        )
    };
    let plain = view("position = [0, 0, 5]", "scale = 1", &cloud);
    assert!(
        difference(
            &plain,
            &view("position = [10, 0, 0]", "rotation = 90, scale = 2, wind.strength = 0", &cloud)
        ) < 1e-3
    );
    assert!(difference(&plain, &view("position = [0, 0, 5], up = [-1, 0, 0]", "scale = 1", &stood)) < 1e-3);
    let mut mirrored = view("position = [0, 0, 5]", "scale = [-1, 1, 1]", &cloud);
    mirrored.pixels.chunks_mut(32).for_each(<[_]>::reverse);
    assert!(difference(&plain, &mirrored) < 1e-3);
}

fn splats_cast_shadows_and_show_in_mirrors(device: &Device) {
    let text = "render = { size = [4, 4], spp = 1024, bounces = 1 }
        camera = { position = [0, 1, 0], look_at = [0, 0, 0], fov = 1 }
        place = [{ asset = 'floor' }, { asset = 'pane', position = [0, 2, 0], tint = [1, 0.5, 1], wind.strength = 0 }]\n";
    let mirror = Material { metallic: 1.0, ..Material::dielectric("mirror", Vec3::ONE, 0.0) };
    let seen = mean(&picture(
        device,
        text,
        &[("floor", floor(mirror)), ("pane", pane(0.7, Vec3::new(0.5, 1.0, 0.0)))],
    ));
    assert!(seen.truncate().abs_diff_eq(Vec3::new(0.214, 0.5, 0.0) * 0.7, 0.003), "{seen}");
    // A lamp below the splat must not be dimmed by it.
    for (light, expected) in [
        ("type = 'sun', direction = [0, -1, 0]", 0.3),
        ("type = 'sphere', radius = 0.4, position = [0, 1.5, 0], intensity = 2.25", 1.0),
    ] {
        let lit = picture(
            device,
            &format!("{text}light = [{{ {light} }}]"),
            &[("floor", floor(matte(1.0))), ("pane", pane(0.7, Vec3::ZERO))],
        );
        assert_near(mean(&lit).x * PI as f32, expected, 0.015);
    }
}

fn splats_have_their_share_of_alpha_mattes_and_holdouts(device: &Device) {
    let film = |layer: &str, under: &str| {
        let text = format!(
            "render = {{ size = [2, 2], spp = 1024, transparent = true, aov = ['cryptomatte'] }}
            camera = {{ position = [0, 5, 0], look_at = [0, 0, 0], fov = 1 }}
            place = [{{ asset = 'pane', position = [0, 1, 0], {layer} }}, {{ asset = 'floor', {under} }}]"
        );
        picture(device, &text, &[("floor", floor(glowing())), ("pane", pane(0.7, Vec3::X))])
    };
    let both = film("scale = 1", "scale = 1");
    assert!(mean(&both).abs_diff_eq([1.0, 0.3, 0.3, 1.0].into(), 1e-3));
    assert_eq!(channel(&both, "CryptoObject00.r")[0].to_bits(), crate::compile::matte_id("pane"));
    assert_near(channel(&both, "CryptoObject00.g")[0], 0.7, 0.05);
    assert_near(channel(&both, "CryptoObject00.g")[0] + channel(&both, "CryptoObject00.a")[0], 1.0, 1e-6);
    assert!(mean(&film("holdout = true", "scale = 1")).abs_diff_eq([0.3; 4].into(), 1e-3));
    assert!(mean(&film("scale = 1", "holdout = true")).abs_diff_eq([0.7, 0.0, 0.0, 0.7].into(), 1e-3));
    assert!(mean(&film("scale = 1", "shadow_catcher = true")).abs_diff_eq([0.7, 0.0, 0.0, 0.7].into(), 0.03));
}

on_each_device!(
    blending_matches_a_sorted_reference_with_a_mesh_among_the_splats,
    caged_splats_at_rest_equal_uncaged_ones_to_50_db,
    colours_turn_and_mirror_with_their_copy,
    splats_cast_shadows_and_show_in_mirrors,
    splats_have_their_share_of_alpha_mattes_and_holdouts,
);
