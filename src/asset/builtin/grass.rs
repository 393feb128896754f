//! A round patch of grass about two metres across, in tufts of arching blades.

use crate::asset::{Asset, Material, Mesh};
use crate::random::Random;
use glam::Vec3;
use std::f32::consts::TAU;

const SEGMENTS: u32 = 6;
const BLADES_PER_TUFT: usize = 25;

fn level_direction(random: &mut Random) -> Vec3 {
    let (x, z) = random.range(0.0, TAU).sin_cos();
    Vec3::new(x, 0.0, z)
}

fn add_blade(mesh: &mut Mesh, random: &mut Random, root: Vec3, length: f32, width: f32, color: Vec3) {
    let outward = level_direction(random);
    let (side, lean, droop) = (outward.cross(Vec3::Y), random.range(0.0, 0.35), random.range(0.2, 1.5));
    let mut centre = root + outward * random.range(0.0, 0.07);
    for row in 0..=SEGMENTS {
        let along = row as f32 / SEGMENTS as f32;
        let (out, up) = (lean + droop * along * along).sin_cos();
        let heading = outward * out + Vec3::Y * up;
        let (half, shade) = (width / 2.0 * (1.0 - 0.92 * along * along), color * (0.55 + 0.6 * along));
        // Normals that fan outwards give the flat strip a rounded sheen.
        let [left, right] = [-1.0, 1.0].map(|sign| {
            mesh.add_vertex(centre + side * (sign * half), side.cross(heading) + side * (0.3 * sign), shade)
        });
        if row > 0 {
            mesh.add_face(&[left - 2, right - 2, right, left], 0);
        }
        centre += heading * (length / SEGMENTS as f32);
    }
}

pub fn make(triangles: usize) -> Asset {
    let (blades, mut random, mut mesh) =
        (triangles.div_ceil(2 * SEGMENTS as usize), Random::new(2, 0), Mesh::default());
    // Fewer blades are wider, so the patch stays as thick.
    let width = (0.006 * (10_000.0 / blades as f32).sqrt()).min(0.05);
    for first in (0..blades).step_by(BLADES_PER_TUFT) {
        let distance = random.range(0.0, 1.0).sqrt();
        let (root, height) = (
            level_direction(&mut random) * distance,
            random.range(0.2, 0.46) * (1.0 - 0.3 * distance.powi(4)),
        );
        let green = Vec3::new(0.13, 0.27, 0.035).lerp(Vec3::new(0.3, 0.39, 0.06), random.range(0.0, 1.0));
        for _ in first..blades.min(first + BLADES_PER_TUFT) {
            let color = if random.unit() < 0.07 { Vec3::new(0.55, 0.46, 0.2) } else { green };
            let length = height * random.range(0.6, 1.2);
            add_blade(&mut mesh, &mut random, root, length, width, color);
        }
    }
    Asset::of_mesh(mesh, vec![Material::dielectric("grass", Vec3::ONE, 0.5)])
}
