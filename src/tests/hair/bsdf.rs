//! Hair's BSDF at one point: its sampling, its energy, and its values against Mitsuba's.

use crate::asset::Material;
use crate::asset::hair::Hair;
use crate::compile::bsdf::compile_hair;
use crate::device::samplers::{Fibre, sobol};
use crate::tests::fixtures::{assert_near, run_oracle};
use crate::tests::samplers::{LIMIT, z_score_on_sphere};
use glam::{Mat3, Vec3};
use serde::Deserialize;
use std::f32::consts::PI;

/// A fibre of a material, seen from the direction that has this sine to the plane across it.
fn fibre(material: &Material, sine: f32, offset: f32) -> Fibre {
    let material = material.as_shaded();
    Fibre {
        hair: compile_hair(&material, Mat3::IDENTITY),
        color: material.base_color.truncate(),
        ior: material.ior,
        out: Vec3::new((1.0 - sine * sine).sqrt(), 0.0, sine),
        offset,
    }
}

fn rough_hair(color: Vec3, roughness: f32, azimuthal_roughness: f32) -> Material {
    Material::hair("hair", color, Hair { roughness, azimuthal_roughness, ..Hair::default() })
}

#[test]
fn hair_draws_from_its_density() {
    let brown = Vec3::new(0.5, 0.2, 0.05);
    for (color, roughness, azimuthal_roughness, sine, offset) in [
        (brown, 0.3, 0.3, 0.3, 0.4),
        (Vec3::ONE, 0.12, 0.15, -0.6, -0.9),
        (Vec3::ONE, 1.0, 1.0, 0.0, 0.0),
        (Vec3::ZERO, 0.5, 0.2, 0.9, 0.7),
        (Vec3::ONE, 0.4, 0.7, -0.999, 0.99),
    ] {
        let found = fibre(&rough_hair(color, roughness, azimuthal_roughness), sine, offset);
        let z_score =
            |other: &Fibre| z_score_on_sphere(|u| Some(found.draw(u)), |to| other.scattering(to).pdf);
        assert!(z_score(&found) < LIMIT, "{found:?}: {}", z_score(&found));

        // The test must be sharp enough to notice either roughness being 5% off.
        if color == brown {
            for [along, around] in [[1.05, 1.0], [1.0, 1.05]] {
                let wrong = rough_hair(color, roughness * along, azimuthal_roughness * around);
                assert!(z_score(&fibre(&wrong, sine, offset)) > LIMIT);
            }
        }
    }
}

#[test]
fn white_hair_scatters_all_of_its_light() {
    // Directions are even over the sphere, so that the sum owes nothing to the sampler.
    const DIRECTIONS: u32 = 1 << 16;
    let directions = Vec::from_iter((0..DIRECTIONS).map(|index| {
        let u = sobol(1, index, 0);
        let z = 2.0 * u.x - 1.0;
        (glam::Vec2::from_angle(2.0 * PI * u.y) * (1.0 - z * z).sqrt()).extend(z)
    }));
    for (roughness, azimuthal_roughness) in [(0.15, 0.2), (0.3, 0.9), (0.6, 0.3), (1.0, 1.0)] {
        for (sine, offset) in [(0.0, 0.0), (0.5, -0.7), (-0.95, 0.3), (1.0, 0.5), (0.2, 1.0)] {
            let fibre = fibre(&rough_hair(Vec3::ONE, roughness, azimuthal_roughness), sine, offset);
            let sum: f64 = directions.iter().map(|&to| f64::from(fibre.scattering(to).value.y)).sum();
            assert_near(sum as f32 * 4.0 * PI / DIRECTIONS as f32, 1.0, 0.005);
        }
    }
}

#[test]
fn each_sample_of_white_hair_has_a_weight_of_one_however_smooth_it_is() {
    for roughness in [0.0, 0.02, 0.3, 1.0] {
        for (sine, offset) in [(0.0, 0.0), (0.7, -1.0), (-1.0, 0.3)] {
            let fibre = fibre(&rough_hair(Vec3::ONE, roughness, roughness), sine, offset);
            for index in 0..512 {
                let scattering =
                    fibre.scattering(fibre.draw(sobol(1, index, 0).extend(sobol(1, index, 1).x)));
                assert!(scattering.pdf > 1e-6, "{fibre:?}");
                assert_near(scattering.value.x / scattering.pdf, 1.0, 1e-4);
            }
        }
    }
}

#[test]
fn the_first_highlight_is_turned_towards_the_root_by_twice_the_cuticles_angle() {
    let material =
        Material::hair("hair", Vec3::ZERO, Hair { roughness: 0.05, cuticle_angle: 5.0, ..Hair::default() });
    let fibre = fibre(&material, 0.0, 0.0);
    let value_at = |degrees: i32| {
        let (sine, cosine) = (degrees as f32).to_radians().sin_cos();
        fibre.scattering(Vec3::new(cosine, 0.0, sine)).value.x
    };
    assert_eq!((-30..30).max_by(|&a, &b| value_at(a).total_cmp(&value_at(b))), Some(-10));
}

/// What tests/oracles/mitsuba_hair.py prints of one fibre.
#[derive(Deserialize)]
struct Measured {
    inputs: [f32; 6],
    out: [f32; 3],
    offset: f32,
    /// Directions, each with its value.
    samples: Vec<[[f32; 3]; 2]>,
}

#[test]
#[ignore = "needs Mitsuba"]
fn hair_has_the_values_that_mitsuba_gives_it() {
    let fibres: Vec<Measured> = serde_json::from_str(&run_oracle("mitsuba_hair.py", ["values"])).unwrap();
    let mut worst = 0.0_f32;
    for Measured { inputs, out, offset, samples } in &fibres {
        let [melanin, redness, roughness, azimuthal_roughness, cuticle_angle, ior] = *inputs;
        let hair = Hair { melanin, redness, roughness, azimuthal_roughness, cuticle_angle };
        let fibre = fibre(&Material { ior, ..Material::hair("hair", Vec3::ONE, hair) }, out[2], *offset);
        for &[direction, expected] in samples {
            let expected = Vec3::from(expected);
            let error = (fibre.scattering(direction.into()).value - expected).abs() / (expected + 1e-4);
            worst = worst.max(error.max_element());
        }
    }
    // Mitsuba's own Bessel function is up to 0.6% off.
    assert!(fibres.len() >= 50 && worst < 0.007, "{worst}");
}
