//! A round patch of grass about two metres across, in tufts of arching blades.

use crate::asset::{Asset, Material, Mesh};
use crate::random::Random;
use glam::Vec3;
use std::f32::consts::TAU;

const SEED: u64 = 2;
/// A blade is a strip of this many quads.
const SEGMENTS: u32 = 6;
const BLADES_PER_TUFT: usize = 25;
/// A blade has this width in a patch of this many blades.
const USUAL_WIDTH: f32 = 0.006;
const USUAL_BLADES: f32 = 10_000.0;
const MAX_WIDTH: f32 = 0.05;

const DARK_GREEN: Vec3 = Vec3::new(0.13, 0.27, 0.035);
const LIGHT_GREEN: Vec3 = Vec3::new(0.3, 0.39, 0.06);
const STRAW: Vec3 = Vec3::new(0.55, 0.46, 0.2);
/// The share of blades that have dried to straw.
const DRY_SHARE: f64 = 0.07;

fn horizontal_direction(random: &mut Random) -> Vec3 {
    let (x, z) = random.range(0.0, TAU).sin_cos();
    Vec3::new(x, 0.0, z)
}

fn add_blade(mesh: &mut Mesh, random: &mut Random, root: Vec3, length: f32, width: f32, color: Vec3) {
    let outward = horizontal_direction(random);
    let side = outward.cross(Vec3::Y);
    // The blade leaves the ground at `lean` radians from the vertical, and bends by `droop` more towards its tip.
    let lean = random.range(0.0, 0.35);
    let droop = random.range(0.2, 1.5);
    let mut centre = root + outward * random.range(0.0, 0.07);
    for row in 0..=SEGMENTS {
        let along = row as f32 / SEGMENTS as f32;
        let (sin, cos) = (lean + droop * along * along).sin_cos();
        let heading = outward * sin + Vec3::Y * cos;
        let half_width = width / 2.0 * (1.0 - 0.92 * along * along);
        let row_color = color * (0.55 + 0.6 * along);
        let [left, right] = [-1.0, 1.0].map(|sign| {
            // Normals that fan outwards give the flat strip a rounded sheen.
            let normal = side.cross(heading) + side * (0.3 * sign);
            mesh.add_vertex(centre + side * (sign * half_width), normal, row_color)
        });
        if row > 0 {
            mesh.add_face(&[left - 2, right - 2, right, left], 0);
        }
        centre += heading * (length / SEGMENTS as f32);
    }
}

fn add_tuft(mesh: &mut Mesh, random: &mut Random, blades: usize, width: f32) {
    // Tufts are spread evenly over the unit disc, and are lower near its rim.
    let distance = random.range(0.0, 1.0).sqrt();
    let root = horizontal_direction(random) * distance;
    let height = random.range(0.2, 0.46) * (1.0 - 0.3 * distance.powi(4));
    let green = DARK_GREEN.lerp(LIGHT_GREEN, random.range(0.0, 1.0));
    for _ in 0..blades {
        let color = if random.uniform() < DRY_SHARE { STRAW } else { green };
        let length = height * random.range(0.6, 1.2);
        add_blade(mesh, random, root, length, width, color);
    }
}

pub fn make(triangles: usize) -> Asset {
    let blades = triangles.div_ceil(2 * SEGMENTS as usize);
    // Fewer blades are wider, so the patch stays as thick.
    let width = (USUAL_WIDTH * (USUAL_BLADES / blades as f32).sqrt()).min(MAX_WIDTH);
    let mut random = Random::new(SEED, 0);
    let mut mesh = Mesh::default();
    for first_blade in (0..blades).step_by(BLADES_PER_TUFT) {
        add_tuft(&mut mesh, &mut random, BLADES_PER_TUFT.min(blades - first_blade), width);
    }
    Asset::of_mesh(mesh, vec![Material::dielectric("grass", Vec3::ONE, 0.5)])
}
