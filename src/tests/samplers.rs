//! Pearson's chi-square test of every sampler against the density that it claims.

use super::stage::{MODES, assert_near, pack, shot};
use crate::backend::samplers::{Lobes, Samplers, sobol};
use crate::import::SkyImage;
use crate::random::Random;
use glam::{Vec2, Vec3};
use std::f32::consts::{PI, TAU};

const DRAWS: usize = 200_000;
/// One chance in 30,000.
const LIMIT: f64 = 4.0;
const CAMERA: &str = "camera = { position = [0, 0, 0], look_at = [0, 0, -1] }\n";

/// In standard deviations, by Wilson and Hilferty's cube root. Sparse cells are pooled.
fn surprise(observed: &[f64], expected: &[f64]) -> f64 {
    let (mut sum, mut cells, mut pool) = (0.0, 0.0, (0.0, 0.0));
    for (&seen, &due) in observed.iter().zip(expected) {
        if due < 10.0 {
            pool = (pool.0 + seen, pool.1 + due);
        } else {
            (sum, cells) = (sum + (seen - due).powi(2) / due, cells + 1.0);
        }
    }
    sum += (pool.0 - pool.1).powi(2) / pool.1.max(10.0);
    let variance: f64 = 2.0 / (9.0 * cells);
    ((sum / cells).cbrt() - 1.0 + variance) / variance.sqrt()
}

/// `draw` gives nothing for a direction that the integrator would discard.
fn on_sphere(draw: impl Fn(Vec3) -> Option<Vec3>, pdf: impl Fn(Vec3) -> f32) -> f64 {
    let (rows, columns, fine) = (20, 40, 24);
    let (mut observed, mut expected) = (vec![0.0; rows * columns], vec![0.0; rows * columns]);
    let mut random = Random::new(1, 0);
    for _ in 0..DRAWS {
        let Some(d) = draw(Vec3::from_array([0; 3].map(|_| (random.bits() >> 40) as f32 / 16_777_216.0)))
        else {
            continue;
        };
        assert_near(d.length(), 1.0, 1e-3);
        let at = Vec2::new(d.y.atan2(d.x) / TAU + 0.5, d.z.clamp(-1.0, 1.0).acos() / PI);
        observed[((at.y * rows as f32) as usize).min(rows - 1) * columns
            + (at.x * columns as f32) as usize % columns] += 1.0;
    }
    let step = PI / (rows * fine) as f32;
    for (y, x) in (0..rows * fine).flat_map(|y| (0..columns * fine).map(move |x| (y, x))) {
        let (theta, phi) = ((y as f32 + 0.5) * step, (x as f32 + 0.5) * step - PI);
        let direction = Vec3::new(theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos());
        expected[y / fine * columns + x / fine] +=
            f64::from(pdf(direction) * theta.sin() * step * step) * DRAWS as f64;
    }
    surprise(&observed, &expected)
}

#[test]
fn the_bsdf_draws_from_its_density() {
    let shot = shot(CAMERA, &[]);
    let packed = pack(&shot, MODES[0]);
    let samplers = Samplers::new(&packed);
    for (metallic, roughness, cosine) in
        [(0.0, 1.0, 0.9), (0.0, 0.3, 0.2), (1.0, 0.3, 1.0), (1.0, 0.7, 0.05), (0.5, 0.45, 0.5_f32)]
    {
        let out = (Vec2::new(0.6, -0.8) * (1.0 - cosine * cosine).sqrt()).extend(cosine);
        let lobes = Lobes { out, base_color: Vec3::new(0.8, 0.4, 0.1), metallic, roughness };
        let draw = |u| Some(samplers.bsdf(&lobes, u)).filter(|direction| direction.z > 0.0);
        let found = on_sphere(draw, |direction| samplers.bsdf_pdf(&lobes, direction));
        assert!(found < LIMIT, "{lobes:?}: {found}");
        if metallic == 1.0 {
            let wrong = Lobes { roughness: roughness * 1.05, ..lobes };
            assert!(on_sphere(draw, |direction| samplers.bsdf_pdf(&wrong, direction)) > LIMIT);
        }
    }
}

#[test]
fn the_sky_draws_from_its_density() {
    let (mut shot, mut random) = (shot(CAMERA, &[]), Random::new(2, 0));
    let mut texels: Vec<Vec3> = (0..16 * 8).map(|_| Vec3::splat(random.range(0.0, 1.0).powi(4))).collect();
    texels[35] *= 40.0;
    texels[96..].fill(Vec3::ZERO);
    shot.sky = crate::scene::Sky { color: Vec3::ONE, image: Some(SkyImage { width: 16, texels }) };
    let packed = pack(&shot, MODES[0]);
    let samplers = Samplers::new(&packed);
    // The test's poles are turned onto the sky's, where its density is unbounded.
    let turn = |d: Vec3| Vec3::new(d.x, d.z, d.y);
    let found =
        on_sphere(|u| Some(turn(samplers.sky(u).direction)), |direction| samplers.sky_pdf(turn(direction)));
    assert!(found < LIMIT, "{found}");
    let sample = samplers.sky(Vec3::new(0.3, 0.4, 0.0));
    assert_near(sample.pdf / samplers.sky_pdf(sample.direction), 1.0, 1e-3);
}

#[test]
fn suns_are_picked_by_power_and_drawn_evenly_over_their_discs() {
    let lights = "light = [
        { type = 'sun', direction = [0, 0, -1], angle = 72, intensity = 3 },
        { type = 'sun', direction = [0, 0, 1], angle = 36, intensity = 1 }]";
    let shot = shot(&format!("{CAMERA}{lights}"), &[]);
    let packed = pack(&shot, MODES[0]);
    let samplers = Samplers::new(&packed);
    // A disc's radiance is its irradiance over π sin² of its radius.
    let radius = [36.0_f32, 18.0].map(f32::to_radians);
    let radiance = [3.0 / (PI * radius[0].sin().powi(2)), 1.0 / (PI * radius[1].sin().powi(2))];
    let total: f32 = (0..2).map(|i| radiance[i] * TAU * (1.0 - radius[i].cos())).sum();
    let pdf = |d: Vec3| {
        let sun = usize::from(d.z < 0.0);
        if d.z.abs() > radius[sun].cos() { radiance[sun] / total } else { 0.0 }
    };
    let found = on_sphere(|u| Some(samplers.lamps(u).direction), pdf);
    assert!(found < LIMIT, "{found}");
    let sample = samplers.lamps(Vec3::splat(0.5));
    assert_near(sample.pdf, pdf(sample.direction), 1e-4);
    assert_near(sample.weight.x, total, 1e-3);
}

#[test]
fn points_are_picked_by_their_irradiance() {
    let lights =
        (1..=6).map(|x| format!("[[light]]\ntype = 'point'\nposition = [{x}, 0, 0]\nintensity = {x}\n"));
    let shot = shot(&(CAMERA.to_owned() + &lights.collect::<String>()), &[]);
    let packed = pack(&shot, MODES[0]);
    let (samplers, mut random, mut observed) = (Samplers::new(&packed), Random::new(3, 0), [0.0; 6]);
    (0..DRAWS).for_each(|_| {
        observed[samplers.lamps(Vec3::splat(random.range(0.0, 1.0))).distance as usize - 1] += 1.0
    });
    assert!(surprise(&observed, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|x| DRAWS as f64 / x / 2.45)) < LIMIT);
}

#[test]
fn sobol_samples_are_uniform_over_pixels_and_independent_across_dimensions() {
    for (index, first, second) in [(0, 0, 1), (5, 2, 3), (1000, 0, 40)] {
        let mut observed = [0.0; 4096];
        for seed in 0..DRAWS as u32 {
            let [a, b] = [first, second].map(|dimension| (sobol(seed, index, dimension) * 8.0).as_uvec2());
            observed[(a.x + 8 * a.y + 64 * b.x + 512 * b.y) as usize] += 1.0;
        }
        assert!(surprise(&observed, &[DRAWS as f64 / 4096.0; 4096]) < LIMIT);
    }
}

#[test]
fn each_power_of_two_of_sobol_samples_is_a_net() {
    for (seed, dimension, column_bits) in (0..9).map(|i| (77 * i, i % 4, i)) {
        let (columns, rows) = (1 << column_bits, 256 >> column_bits);
        let cell =
            |index| (sobol(seed, index, dimension) * Vec2::new(columns as f32, rows as f32)).as_uvec2();
        assert_eq!((0..256).map(cell).collect::<std::collections::HashSet<_>>().len(), 256);
    }
}
