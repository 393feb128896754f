//! Triangle splats in a shot, held against a plain reference that sorts every hit.

use super::fixtures::{
    ALL_MODES, assert_near, channel, compile, difference, emissive, floor, matte, mean, picture,
    random_point, render, shot, square,
};
use crate::asset::{Asset, Image, Material, Splats};
use crate::device::Device;
use crate::random::Random;
use crate::scene::Mode;
use glam::{DVec2, DVec3, DVec4, Vec2, Vec3};
use std::f64::consts::PI;

/// Random splats. They overlap about thirty deep, and the first twenty are the same triangle.
pub fn cloud(count: usize) -> Asset {
    let mut random = Random::new(1, 2);
    let mut corners: Vec<Vec3> =
        (0..3 * count).map(|_| random_point(&mut random) * Vec3::new(1.5, 1.5, 1.0)).collect();
    for corner in 3..60.min(count) {
        corners[corner] = corners[corner % 3];
    }
    let windows =
        (0..count).map(|_| Vec2::new(random.range(0.0, 1.0).powi(3), random.range(0.1, 2.0))).collect();
    let harmonics = (0..16 * count).map(|_| random_point(&mut random) * 0.4).collect();
    Splats::asset(corners, windows, harmonics)
}

/// A real spherical harmonic, from the associated Legendre functions with the Condon-Shortley phase.
fn harmonic(term: usize, direction: DVec3) -> f64 {
    let degree = term.isqrt() as i32;
    let order = term as i32 - degree * (degree + 1);
    let m = order.abs();
    let z = direction.z;

    // The recurrence climbs from degree m to the term's own.
    let mut previous = 0.0;
    let mut legendre: f64 = (1..=m).map(|k| f64::from(1 - 2 * k) * (1.0 - z * z).sqrt()).product();
    for l in m + 1..=degree {
        let next = (f64::from(2 * l - 1) * z * legendre - f64::from(l + m - 1) * previous) / f64::from(l - m);
        previous = legendre;
        legendre = next;
    }

    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let scale = f64::from(2 * degree + 1) / (4.0 * PI) * factorial(degree - m) / factorial(degree + m);
    let angle = f64::from(m) * direction.y.atan2(direction.x);
    let azimuthal = match order {
        ..0 => 2_f64.sqrt() * angle.sin(),
        0 => 1.0,
        1.. => 2_f64.sqrt() * angle.cos(),
    };
    legendre * scale.sqrt() * azimuthal
}

/// A ray's hit on one splat.
struct SplatHit {
    splat: usize,
    t: f64,
    alpha: f64,
}

/// Blends the splats that are nearer than `end`. Gives their premultiplied sRGB, and the distance at which
/// they become half opaque.
pub fn reference(asset: &Asset, origin: DVec3, direction: DVec3, end: f64) -> (DVec4, Option<f64>) {
    let mesh = &asset.meshes[0];
    let splats = asset.splats().unwrap();
    let intersect = |splat: usize| {
        let [a, b, c] = mesh.corners(splat);
        let normal = (b - a).cross(c - a);
        let t = (a - origin).dot(normal) / direction.dot(normal);
        let position = origin + direction * t;

        // Alpha falls from the incentre to nothing at the nearest edge.
        let edges = [(a, b), (b, c), (c, a)];
        let perimeter: f64 = edges.iter().map(|&(from, to)| from.distance(to)).sum();
        let inradius = normal.length() / perimeter;
        let distances = edges.map(|(from, to)| normal.cross(to - from).normalize().dot(position - from));
        let to_nearest_edge = distances.into_iter().fold(f64::MAX, f64::min);
        let DVec2 { x: opacity, y: sigma } = splats.windows[splat].as_dvec2();
        let alpha = (opacity * (to_nearest_edge.max(0.0) / inradius).powf(sigma)).min(0.99);
        (t > 0.0 && t < end && alpha >= 1.0 / 255.0).then_some(SplatHit { splat, t, alpha })
    };
    let mut hits: Vec<SplatHit> = (0..mesh.triangles.len()).filter_map(intersect).collect();
    hits.sort_by(|a, b| a.t.total_cmp(&b.t));

    let mut sum = DVec4::ZERO;
    let mut half_opaque_at = None;
    for SplatHit { splat, t, alpha } in hits {
        let term_color =
            |term: usize| splats.harmonics[16 * splat + term].as_dvec3() * harmonic(term, direction);
        let color: DVec3 = (0..16).map(term_color).sum();
        sum += (color + 0.5).max(DVec3::ZERO).extend(1.0) * alpha * (1.0 - sum.w);
        half_opaque_at = half_opaque_at.or((sum.w >= 0.5).then_some(t));
    }
    (sum, half_opaque_at)
}

/// Settings that trace just one ray for each pixel, through its centre.
const POINTS: &str = "render = { size = [32, 24], spp = 1, filter = 'box', filter_width = 1e-5, transparent = true, lod = 0, aov = ['depth'] }\n";
const CAMERA: &str = "camera = { position = [1, 2, 5], look_at = [0, 0, 0] }\n";

/// One splat that is nearly even over the unit square, and lies level.
fn pane(opacity: f32, color: Vec3) -> Asset {
    let corners = vec![Vec3::new(-9.0, 0.0, -9.0), Vec3::new(0.0, 0.0, 9.0), Vec3::new(9.0, 0.0, -9.0)];
    Splats::asset(corners, vec![Vec2::new(opacity, 0.0)], vec![Splats::constant_harmonic(color)])
}

fn blending_matches_a_sorted_reference_with_a_mesh_among_the_splats(device: &Device) {
    let assets = [("cloud", cloud(400)), ("card", square(emissive()))];
    let places = "place = [{ asset = 'cloud' }, { asset = 'card', position = [1, 0, 0] }]";
    let shot = shot(&format!("{POINTS}{CAMERA}{places}"), &assets);
    let (_, cloud) = &assets[0];
    let image = render(device, &shot, Mode::Fast);
    let view = shot.view(0.0);
    let origin = view.camera_to_world.translation;
    let mut misses = 0;
    for (i, pixel) in image.pixels.iter().enumerate() {
        let pixel_centre = DVec2::new((i % 32) as f64, (i / 32) as f64) + 0.5;
        let (_, direction) = view.ray(pixel_centre).unwrap();
        let is_on_card = |t: &f64| (origin + direction * t - DVec3::X).abs().max_element() < 1.0;
        let card_at = Some(-origin.z / direction.z).filter(is_on_card);

        // The splats blend in sRGB, and go over the card in linear light.
        let (srgb, half_opaque_at) = reference(cloud, origin, direction, card_at.unwrap_or(f64::MAX));
        let alpha = srgb.w as f32;
        let linear = (srgb.truncate() / srgb.w.max(1e-9)).as_vec3().map(Image::srgb_to_linear);
        let expected = (linear * alpha).extend(alpha) + (1.0 - alpha) * f32::from(card_at.is_some());
        let depth = half_opaque_at.or(card_at).map_or(1e10, |t| view.depth(direction * t));

        assert!(pixel.abs_diff_eq(expected, 0.005), "pixel {i}: {pixel}, not {expected}");
        let depth_error = (channel(&image, "Z")[i] - depth as f32).abs();
        misses += usize::from(!pixel.abs_diff_eq(expected, 3e-4) || depth_error > 1e-3);
    }
    // A hit may round to either side of the faintest that counts.
    assert!(misses < 4 && mean(&image).w > 0.3, "{misses}");
}

fn caged_splats_at_rest_equal_uncaged_ones_to_50_db(device: &Device) {
    let assets = [("cloud", cloud(150))];
    let head = format!("{}{CAMERA}", POINTS.replace("[32, 24]", "[96, 72]"));
    let uncaged = picture(device, &format!("{head}place = [{{ asset = 'cloud', rotation = 30 }}]"), &assets);
    let mut caged =
        shot(&format!("{head}place = [{{ asset = 'cloud', rotation = 30, wind.strength = 0 }}]"), &assets);
    let (_, cloud) = &assets[0];
    let cage = crate::cook::cut(&cloud.meshes[0], "5x5x5".parse().unwrap()).unwrap();
    caged.models[0].cage = Some(cage.into());
    for mode in ALL_MODES {
        let decibels = -20.0 * difference(&render(device, &caged, mode), &uncaged).log10();
        println!("{mode:?}: {decibels} dB");
        assert!(decibels > 50.0, "{mode:?}: {decibels}");
    }
    // A tenth of each tet now overlaps its neighbours.
    let image =
        render(device, &caged, crate::prepare::TraceOptions { mode: Mode::Fast, epsilon: Some(0.05) });
    assert!(
        compile(&caged, Mode::Fast).arrangement().counts.tets > 300
            && difference(&image, &uncaged) < 10_f32.powf(-2.5)
    );
}

fn colours_turn_and_mirror_with_their_copy(device: &Device) {
    let cloud = cloud(40);
    let mut upended = cloud.clone();
    upended.rotate_splats_up(Vec3::X).unwrap();
    let view = |camera: &str, place: &str, asset: &Asset| {
        let text = format!(
            "{POINTS}camera = {{ look_at = [0, 0, 0], {camera} }}\nplace = [{{ asset = 'a', {place} }}]"
        );
        picture(device, &text, &[("a", asset.clone())])
    };
    let plain = view("position = [0, 0, 5]", "scale = 1", &cloud);
    let turned = view("position = [10, 0, 0]", "rotation = 90, scale = 2, wind.strength = 0", &cloud);
    assert!(difference(&plain, &turned) < 1e-3);
    let rolled = view("position = [0, 0, 5], up = [-1, 0, 0]", "scale = 1", &upended);
    assert!(difference(&plain, &rolled) < 1e-3);
    let mut mirrored = view("position = [0, 0, 5]", "scale = [-1, 1, 1]", &cloud);
    mirrored.pixels.chunks_mut(32).for_each(<[_]>::reverse);
    assert!(difference(&plain, &mirrored) < 1e-3);
}

fn splats_cast_shadows_and_show_in_mirrors(device: &Device) {
    let text = "render = { size = [4, 4], spp = 1024, bounces = 1 }
        camera = { position = [0, 1, 0], look_at = [0, 0, 0], fov = 1 }
        place = [{ asset = 'floor' }, { asset = 'pane', position = [0, 2, 0], tint = [1, 0.5, 1], wind.strength = 0 }]\n";
    let mirror = Material { metallic: 1.0, ..Material::dielectric("mirror", Vec3::ONE, 0.0) };
    let assets = [("floor", floor(mirror)), ("pane", pane(0.7, Vec3::new(0.5, 1.0, 0.0)))];
    let seen = mean(&picture(device, text, &assets));
    assert!(seen.truncate().abs_diff_eq(Vec3::new(0.214, 0.5, 0.0) * 0.7, 0.003), "{seen}");
    // A lamp below the splat must not be dimmed by it.
    for (light, expected) in [
        ("type = 'sun', direction = [0, -1, 0]", 0.3),
        ("type = 'sphere', radius = 0.4, position = [0, 1.5, 0], intensity = 2.25", 1.0),
    ] {
        let assets = [("floor", floor(matte(1.0))), ("pane", pane(0.7, Vec3::ZERO))];
        let lit = picture(device, &format!("{text}light = [{{ {light} }}]"), &assets);
        assert_near(mean(&lit).x * PI as f32, expected, 0.015);
    }
}

fn splats_have_their_share_of_alpha_mattes_and_holdouts(device: &Device) {
    let render_with = |layer: &str, under: &str| {
        let text = format!(
            "render = {{ size = [2, 2], spp = 1024, transparent = true, aov = ['cryptomatte'] }}
            camera = {{ position = [0, 5, 0], look_at = [0, 0, 0], fov = 1 }}
            place = [{{ asset = 'pane', position = [0, 1, 0], {layer} }}, {{ asset = 'floor', {under} }}]"
        );
        picture(device, &text, &[("floor", floor(emissive())), ("pane", pane(0.7, Vec3::X))])
    };
    let both = render_with("scale = 1", "scale = 1");
    assert!(mean(&both).abs_diff_eq([1.0, 0.3, 0.3, 1.0].into(), 1e-3));
    assert_eq!(channel(&both, "CryptoObject00.r")[0].to_bits(), crate::compile::matte_id("pane"));
    assert_near(channel(&both, "CryptoObject00.g")[0], 0.7, 0.05);
    assert_near(channel(&both, "CryptoObject00.g")[0] + channel(&both, "CryptoObject00.a")[0], 1.0, 1e-6);
    let held_out = render_with("holdout = true", "scale = 1");
    assert!(mean(&held_out).abs_diff_eq([0.3; 4].into(), 1e-3));
    let over_holdout = render_with("scale = 1", "holdout = true");
    assert!(mean(&over_holdout).abs_diff_eq([0.7, 0.0, 0.0, 0.7].into(), 1e-3));
    let over_catcher = render_with("scale = 1", "shadow_catcher = true");
    assert!(mean(&over_catcher).abs_diff_eq([0.7, 0.0, 0.0, 0.7].into(), 0.03));
}

on_each_device!(
    blending_matches_a_sorted_reference_with_a_mesh_among_the_splats,
    caged_splats_at_rest_equal_uncaged_ones_to_50_db,
    colours_turn_and_mirror_with_their_copy,
    splats_cast_shadows_and_show_in_mirrors,
    splats_have_their_share_of_alpha_mattes_and_holdouts,
);
