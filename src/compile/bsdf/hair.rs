//! Compiles the constants of hair's BSDF.

use crate::asset::{Input, Material};
use crate::layout::{Hair, HairLobe};
use bytemuck::Zeroable;
use glam::{Mat3, Vec2, Vec3};
use std::f32::consts::{FRAC_PI_8, PI};

/// Narrower lobes would be lost to rounding, and wider ones are even already.
const VARIANCES: [f32; 2] = [1e-4, 1e3];
const SCALES: [f32; 2] = [2e-3, 1e2];

/// For R, TT, TRT and all later lobes: the one whose inputs it has, and the cuticle angles that it is turned by towards the root.
const LOBES: [(usize, f32); 4] = [(0, 2.0), (1, -1.0), (2, -4.0), (2, 0.0)];

pub fn compile_hair(material: &Material, to_film: Mat3) -> Hair {
    if !material.is_hair() {
        return Hair::zeroed();
    }
    let given = |input, default: f32| material.constant(input).unwrap_or(Vec3::splat(default));
    let lobe = |(source, turns): (usize, f32)| {
        let variance = given(Input::HairVariances, 0.1)[source].clamp(VARIANCES[0], VARIANCES[1]);
        let scale = (given(Input::HairScales, 0.1)[source] * FRAC_PI_8.sqrt()).clamp(SCALES[0], SCALES[1]);
        let tint = given([Input::HairTintR, Input::HairTintTt, Input::HairTintTrt][source], 1.0);
        HairLobe {
            tint: if tint == Vec3::ONE { tint } else { (to_film * tint).max(Vec3::ZERO) },
            tilt: Vec2::from_angle(turns * given(Input::HairCuticleAngle, 0.0).x),
            concentration: variance.recip(),
            longitudinal_norm: variance.recip() / -(-2.0 / variance).exp_m1(),
            inverse_scale: scale.recip(),
            within_turn: (0.5 * PI / scale).tanh(),
        }
    };
    Hair { lobes: LOBES.map(lobe), absorption_scale: material.hair_color_depth().powi(-2), is_used: 1 }
}
