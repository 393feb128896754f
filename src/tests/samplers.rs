//! Pearson's chi-square test of every sampler against the density that it claims.

use super::fixtures::{ALL_MODES, assert_near, card, compile, materials_of_each_lobe, matte, shot};
use crate::asset::Material;
use crate::compile::bsdf::{bsdf_parameters, open_pbr_constants};
use crate::device::samplers::{Lobes, Samplers, sobol};
use crate::import::EnvironmentMap;
use crate::random::Random;
use crate::scene::Mode;
use glam::{Mat3, Vec2, Vec3};
use std::f32::consts::{PI, TAU};

const DRAWS: usize = 200_000;
/// The sphere is divided into cells, in rows of equal polar angle.
const ROWS: usize = 20;
const COLUMNS: usize = 2 * ROWS;
/// The steps along each side of a cell at which a density is summed.
const FINE: usize = 24;
const FINE_STEP: f32 = PI / (ROWS * FINE) as f32;
/// The greatest z-score that passes. A correct sampler exceeds it once in 30,000 times.
pub const LIMIT: f64 = 4.0;
pub const CAMERA: &str = "camera = { position = [0, 0, 0], look_at = [0, 0, -1] }\n";

/// The chi-square statistic in standard deviations, by Wilson and Hilferty's cube root.
///
/// Sparse cells are pooled.
fn z_score(observed: &[f64], expected: &[f64]) -> f64 {
    let mut sum = 0.0;
    let mut cells = 0.0;
    let mut pooled_observed = 0.0;
    let mut pooled_expected = 0.0;
    for (&observed, &expected) in observed.iter().zip(expected) {
        if expected < 10.0 {
            pooled_observed += observed;
            pooled_expected += expected;
        } else {
            sum += (observed - expected).powi(2) / expected;
            cells += 1.0;
        }
    }
    sum += (pooled_observed - pooled_expected).powi(2) / pooled_expected.max(10.0);
    let variance: f64 = 2.0 / (9.0 * cells);
    ((sum / cells).cbrt() - 1.0 + variance) / variance.sqrt()
}

/// Counts the directions that are drawn in each cell.
///
/// `draw` gives nothing for a direction that the integrator would discard.
fn observed_counts(draw: impl Fn(Vec3) -> Option<Vec3>) -> Vec<f64> {
    let mut observed = vec![0.0; ROWS * COLUMNS];
    let mut random = Random::new(1, 0);
    for _ in 0..DRAWS {
        // Each number has the 24 bits that an f32 holds exactly, so it stays below one.
        let uniforms = [0; 3].map(|_| (random.bits() >> 40) as f32 / 16_777_216.0);
        let Some(direction) = draw(Vec3::from_array(uniforms)) else { continue };
        assert_near(direction.length(), 1.0, 1e-3);
        let u = direction.y.atan2(direction.x) / TAU + 0.5;
        let v = direction.z.clamp(-1.0, 1.0).acos() / PI;
        let row = ((v * ROWS as f32) as usize).min(ROWS - 1);
        let column = (u * COLUMNS as f32) as usize % COLUMNS;
        observed[row * COLUMNS + column] += 1.0;
    }
    observed
}

/// The directions at which densities are summed, row by row.
fn fine_directions() -> Vec<Vec3> {
    let mut directions = Vec::new();
    for y in 0..ROWS * FINE {
        let theta = (y as f32 + 0.5) * FINE_STEP;
        for x in 0..COLUMNS * FINE {
            let phi = (x as f32 + 0.5) * FINE_STEP - PI;
            directions.push(Vec3::new(theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos()));
        }
    }
    directions
}

/// The count that is expected in each cell, from the densities at `fine_directions`.
fn expected_counts(densities: impl IntoIterator<Item = f32>) -> Vec<f64> {
    let mut expected = vec![0.0; ROWS * COLUMNS];
    for (i, density) in densities.into_iter().enumerate() {
        let (x, y) = (i % (COLUMNS * FINE), i / (COLUMNS * FINE));
        let area = ((y as f32 + 0.5) * FINE_STEP).sin() * FINE_STEP * FINE_STEP;
        expected[y / FINE * COLUMNS + x / FINE] += f64::from(density * area) * DRAWS as f64;
    }
    expected
}

pub fn z_score_on_sphere(draw: impl Fn(Vec3) -> Option<Vec3>, pdf: impl Fn(Vec3) -> f32) -> f64 {
    z_score(&observed_counts(draw), &expected_counts(fine_directions().into_iter().map(pdf)))
}

pub fn lobes(material: &Material, cosine: f32, inside: bool) -> Lobes {
    let out = (Vec2::new(0.6, -0.8) * (1.0 - cosine * cosine).sqrt()).extend(cosine);
    let mut parameters = bsdf_parameters(material);
    parameters.eta = if inside { parameters.eta.recip() } else { parameters.eta };
    Lobes { parameters, out, coat_normal: Vec3::Z, open_pbr: open_pbr_constants(material, Mat3::IDENTITY) }
}

#[test]
fn every_bsdf_draws_from_its_density() {
    let shot = shot(CAMERA, &[]);
    let samplers = Samplers::new(&mut compile(&shot, Mode::Fast));
    let views =
        [(1.0, 0.9, false), (0.35, 0.2, true), (0.4, 1.0, false), (0.7, 0.05, false), (0.45, 0.5, true)];
    for (kind, (name, _)) in materials_of_each_lobe(Vec3::ONE, 0.0).into_iter().enumerate() {
        for (roughness, cosine, inside) in views.into_iter().cycle().skip(kind).take(3) {
            let (_, material) = &materials_of_each_lobe(Vec3::new(0.8, 0.4, 0.1), roughness)[kind];
            let lobes = Lobes { coat_normal: Vec3::new(0.28, 0.0, 0.96), ..lobes(material, cosine, inside) };
            let bsdf = samplers.bsdf(&lobes);
            let draw = |u| bsdf.draw(u);
            let found = z_score_on_sphere(draw, |direction| bsdf.scattering(direction).pdf);
            assert!(found < LIMIT, "{name}, {lobes:?}: {found}");
            if ["metal", "glass"].contains(&name) && roughness < 1.0 {
                // The test must be sharp enough to notice a roughness that is 5% off.
                let mut wrong = lobes;
                wrong.parameters.roughness *= 1.05;
                let wrong = samplers.bsdf(&wrong);
                let found = z_score_on_sphere(draw, |direction| wrong.scattering(direction).pdf);
                assert!(found > LIMIT, "{name}");
            }
        }
    }
}

#[test]
fn every_white_bsdf_scatters_all_of_its_light() {
    let shot = shot(CAMERA, &[]);
    let samplers = Samplers::new(&mut compile(&shot, Mode::Fast));
    for (name, material) in
        [0.0, 0.25, 0.6, 1.0].into_iter().flat_map(|roughness| materials_of_each_lobe(Vec3::ONE, roughness))
    {
        for (cosine, inside) in
            [1.0, 0.7, 0.3, 0.08].into_iter().flat_map(|cosine| [(cosine, false), (cosine, true)])
        {
            let lobes = lobes(&material, cosine, inside);
            let bsdf = samplers.bsdf(&lobes);
            let draws = 16_384;
            let weight = |i: u32| {
                let direction = bsdf.draw(sobol(1, i, 0).extend(sobol(1, i, 1).x))?;
                let scattering = bsdf.scattering(direction);
                // Energy is radiance over the square of the index.
                let crossing =
                    if material.solid && direction.z < 0.0 { lobes.parameters.eta.powi(2) } else { 1.0 };
                (scattering.pdf > 0.0).then(|| scattering.value.y * crossing / scattering.pdf)
            };
            let energy = (0..draws).filter_map(weight).sum::<f32>() / draws as f32;
            assert!(
                (energy - 1.0).abs() < 0.02,
                "{name} at roughness {}, cosine {cosine}, inside {inside}: {energy}",
                material.roughness
            );
        }
    }
}

#[test]
fn area_lamps_and_glowing_meshes_draw_from_their_densities() {
    let lights = "light = [
        { type = 'sphere', position = [2, 1, 0], radius = 1.2, intensity = 9 },
        { type = 'sphere', position = [3, -1, 1], radius = 1 },
        { type = 'rectangle', position = [0, 2, 1], direction = [0.3, -1, 0], size = [3, 1], intensity = 4 },
        { type = 'rectangle', position = [0, -2, 1], direction = [0, -1, 0], size = [1, 1] },
        { type = 'sun', direction = [0, 0, -1], angle = 36 }]
        place = [{ asset = 'sheet', position = [-2, 0, 0], rotation = 70, scale = [1, 2, -1], wind = { strength = 0.3 } },
            { asset = 'sheet', position = [0, 0, -2], scale = 0.7 }]";
    let sheet =
        card(Vec3::ZERO, Vec3::X, Vec3::new(0.3, 1.0, 0.0), Material { emission: Vec3::ONE, ..matte(0.5) });
    let shot = shot(&format!("{CAMERA}{lights}"), &[("sheet", sheet)]);
    for mode in ALL_MODES {
        let mut samplers = Samplers::new(&mut compile(&shot, mode));
        let expected = expected_counts(samplers.lights_pdfs(&fine_directions()));
        let observed = observed_counts(|u| {
            Some(samplers.lights(u)).filter(|sample| sample.pdf > 0.0).map(|sample| sample.direction)
        });
        assert!(z_score(&observed, &expected) < LIMIT, "{mode:?}: {}", z_score(&observed, &expected));
    }
}

#[test]
fn the_sky_draws_from_its_density() {
    let mut shot = shot(CAMERA, &[]);
    let mut random = Random::new(2, 0);
    let mut texels: Vec<Vec3> = (0..16 * 8).map(|_| Vec3::splat(random.range(0.0, 1.0).powi(4))).collect();
    texels[35] *= 40.0;
    texels[96..].fill(Vec3::ZERO);
    shot.environment = crate::scene::Environment {
        color: Vec3::ONE,
        image: Some(EnvironmentMap { width: 16, texels }),
        rotation: 45.0,
        ..Default::default()
    };
    let samplers = Samplers::new(&mut compile(&shot, Mode::Fast));
    // The test's poles are turned onto the sky's, where its density is unbounded.
    let turn = |d: Vec3| Vec3::new(d.x, d.z, d.y);
    let found = z_score_on_sphere(
        |u| Some(turn(samplers.sky(u).direction)),
        |direction| samplers.sky_pdf(turn(direction)),
    );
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
    let samplers = Samplers::new(&mut compile(&shot, Mode::Fast));
    // A disc's radiance is its irradiance over π sin² of its radius.
    let radius = [36.0_f32, 18.0].map(f32::to_radians);
    let radiance = [3.0 / (PI * radius[0].sin().powi(2)), 1.0 / (PI * radius[1].sin().powi(2))];
    let total: f32 = (0..2).map(|i| radiance[i] * TAU * (1.0 - radius[i].cos())).sum();
    let pdf = |d: Vec3| {
        let sun = usize::from(d.z < 0.0);
        if d.z.abs() > radius[sun].cos() { radiance[sun] / total } else { 0.0 }
    };
    let found = z_score_on_sphere(|u| Some(samplers.lights(u).direction), pdf);
    assert!(found < LIMIT, "{found}");
    let sample = samplers.lights(Vec3::splat(0.5));
    assert_near(sample.pdf, pdf(sample.direction), 1e-4);
    assert_near(sample.weight.x, total, 1e-3);
}

#[test]
fn points_are_picked_as_often_as_their_weights_claim() {
    let lights =
        (1..=6).map(|x| format!("[[light]]\ntype = 'point'\nposition = [{x}, 0, 0]\nintensity = {x}\n"));
    let shot = shot(&(CAMERA.to_owned() + &lights.collect::<String>()), &[]);
    let samplers = Samplers::new(&mut compile(&shot, Mode::Fast));
    let mut random = Random::new(3, 0);
    let mut observed = [0.0; 6];
    let mut expected = [0.0; 6];
    for _ in 0..DRAWS {
        let sample = samplers.lights(Vec3::splat(random.range(0.0, 1.0)));
        let light = sample.distance as usize - 1;
        observed[light] += 1.0;
        // A weight is the irradiance, which is 1 / x here, over the chance.
        expected[light] = DRAWS as f64 / f64::from(sample.distance * sample.weight.x);
    }
    assert!(z_score(&observed, &expected) < LIMIT);
    assert!(observed[0] > 4.0 * observed[5] && observed[5] > 0.0, "{observed:?}");
}

#[test]
fn sobol_samples_are_uniform_over_pixels_and_independent_across_dimensions() {
    for (index, first, second) in [(0, 0, 1), (5, 2, 3), (1000, 0, 40)] {
        let mut observed = [0.0; 4096];
        for seed in 0..DRAWS as u32 {
            let [a, b] = [first, second].map(|dimension| (sobol(seed, index, dimension) * 8.0).as_uvec2());
            observed[(a.x + 8 * a.y + 64 * b.x + 512 * b.y) as usize] += 1.0;
        }
        assert!(z_score(&observed, &[DRAWS as f64 / 4096.0; 4096]) < LIMIT);
    }
}

#[test]
fn each_power_of_two_of_sobol_samples_is_a_net() {
    for column_bits in 0..9 {
        let seed = 77 * column_bits;
        let dimension = column_bits % 4;
        let (columns, rows) = (1 << column_bits, 256 >> column_bits);
        let cell =
            |index| (sobol(seed, index, dimension) * Vec2::new(columns as f32, rows as f32)).as_uvec2();
        assert_eq!((0..256).map(cell).collect::<std::collections::HashSet<_>>().len(), 256);
    }
}
