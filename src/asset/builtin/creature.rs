//! A deer: tapered capsules melted into one closed, skinned surface.

use super::gait::{self, BODY, FIRST_LEG, HEAD, LEGS, NECK, TAIL};
use super::isosurface;
use crate::asset::{Asset, JointTerm, Material, Mesh};
use glam::{FloatExt, Vec3, vec3};
use rayon::prelude::*;

const COAT: Vec3 = vec3(0.24, 0.1, 0.035);
const SHIN: Vec3 = vec3(0.15, 0.075, 0.035);
const PALE: Vec3 = vec3(0.72, 0.62, 0.48);
const HORN: Vec3 = vec3(0.42, 0.34, 0.22);
const DARK: Vec3 = vec3(0.015, 0.012, 0.01);
const LOW: Vec3 = vec3(-0.4, -0.1, -0.85);
const HIGH: Vec3 = vec3(0.4, 2.05, 1.05);

struct Limb {
    /// Each end's centre and radius.
    ends: [(Vec3, f32); 2],
    joint: u32,
    color: Vec3,
    /// The width of the fillet that joins it to the limbs before it.
    melt: f32,
}

impl Limb {
    fn distance(&self, point: Vec3) -> f32 {
        let [(from, from_radius), (to, to_radius)] = self.ends;
        let along = ((point - from).dot(to - from) / (to - from).length_squared()).clamp(0.0, 1.0);
        point.distance(from.lerp(to, along)) - from_radius.lerp(to_radius, along)
    }
}

fn limbs() -> Vec<Limb> {
    let mut limbs = Vec::new();
    let mut add = |from, to, joint, color, melt| limbs.push(Limb { ends: [from, to], joint, color, melt });
    add((vec3(0.0, 0.92, 0.26), 0.2), (vec3(0.0, 0.91, -0.05), 0.195), BODY, COAT, 0.01);
    add((vec3(0.0, 0.93, -0.1), 0.18), (vec3(0.0, 0.96, -0.38), 0.165), BODY, COAT, 0.03);
    add((vec3(0.0, 0.83, 0.2), 0.125), (vec3(0.0, 0.85, -0.18), 0.135), BODY, PALE, 0.05);
    add((vec3(0.0, 1.02, 0.38), 0.135), (vec3(0.0, 1.38, 0.62), 0.068), NECK, COAT, 0.08);
    add((vec3(0.0, 1.46, 0.66), 0.082), (vec3(0.0, 1.385, 0.87), 0.038), HEAD, COAT, 0.04);
    add((vec3(0.0, 1.4, 0.7), 0.045), (vec3(0.0, 1.36, 0.85), 0.024), HEAD, PALE, 0.02);
    add((vec3(-0.008, 1.39, 0.895), 0.02), (vec3(0.008, 1.39, 0.895), 0.02), HEAD, DARK, 0.006);
    add((vec3(0.0, 1.03, -0.53), 0.03), (vec3(0.0, 0.92, -0.64), 0.036), TAIL, PALE, 0.03);
    for side in [-1.0, 1.0] {
        let at = |x: f32, y, z| vec3(side * x, y, z);
        add((at(0.06, 1.51, 0.62), 0.016), (at(0.125, 1.555, 0.595), 0.032), HEAD, COAT, 0.015);
        add((at(0.125, 1.555, 0.595), 0.03), (at(0.19, 1.61, 0.575), 0.01), HEAD, PALE, 0.005);
        add((at(0.057, 1.475, 0.725), 0.016), (at(0.054, 1.472, 0.735), 0.015), HEAD, DARK, 0.004);
        let beam = [
            (at(0.035, 1.53, 0.665), 0.018),
            (at(0.11, 1.68, 0.6), 0.015),
            (at(0.2, 1.8, 0.58), 0.013),
            (at(0.19, 1.96, 0.66), 0.008),
        ];
        for (fork, tine) in
            beam.windows(2).zip([at(0.09, 1.66, 0.79), at(0.14, 1.8, 0.72), at(0.28, 1.91, 0.53)])
        {
            add(fork[0], fork[1], HEAD, HORN, 0.006);
            add((fork[0].0, 0.013), (tine, 0.007), HEAD, HORN, 0.006);
        }
    }
    for (leg, upper) in LEGS.iter().zip((FIRST_LEG..).step_by(2)) {
        let (haunch, elbow) = (
            if leg.hip.z < 0.0 { 0.115 } else { 0.085 },
            leg.hip.lerp(leg.knee, 0.5) + Vec3::Z * 0.04 * -leg.hip.z.signum(),
        );
        add((leg.hip * vec3(0.75, 1.03, 1.0), haunch), (elbow, haunch * 0.5), upper, COAT, 0.05);
        add((elbow, haunch * 0.48), (leg.knee, 0.028), upper, COAT, 0.015);
        add((leg.knee, 0.027), (leg.hoof + Vec3::Y * 0.05, 0.019), upper + 1, SHIN, 0.015);
        add((leg.hoof + Vec3::Y * 0.03, 0.022), (leg.hoof + Vec3::Z * 0.015, 0.03), upper + 1, DARK, 0.01);
    }
    limbs
}

/// A quadratic smooth minimum over the limbs.
fn field(limbs: &[Limb], point: Vec3) -> f32 {
    limbs.iter().fold(f32::MAX, |nearest, limb| {
        let distance = limb.distance(point);
        let overlap = (limb.melt - (nearest - distance).abs()).max(0.0);
        nearest.min(distance) - overlap * overlap / (4.0 * limb.melt)
    })
}

/// The normal, colour and skin weights at a point of the surface, mostly from its nearest limb.
fn dress(limbs: &[Limb], point: Vec3) -> (Vec3, Vec3, Vec<JointTerm>) {
    let normal = Vec3::from_array(
        Vec3::AXES.map(|axis| field(limbs, point + axis * 0.002) - field(limbs, point - axis * 0.002)),
    );
    let distances: Vec<f32> = limbs.iter().map(|limb| limb.distance(point)).collect();
    let nearest = distances.iter().copied().fold(f32::MAX, f32::min);
    let (mut paint, mut pulls) = (glam::Vec4::ZERO, [0.0; FIRST_LEG as usize + 8]);
    for (limb, distance) in limbs.iter().zip(distances) {
        let closeness = |reach: f32| (1.0 - (distance - nearest) / reach).max(0.0).powi(2);
        // A small, sharply joined limb, such as an eye, keeps its own colour.
        paint += limb.color.extend(1.0) * (closeness(limb.melt) / limb.melt.powi(3));
        pulls[limb.joint as usize] = closeness(0.09).max(pulls[limb.joint as usize]);
    }
    let total: f32 = pulls.iter().sum();
    let influences = (0..)
        .zip(pulls)
        .filter(|pull| pull.1 > 0.0)
        .map(|(joint, pull)| JointTerm::plain(joint, pull / total));
    // The back is darker, and dappled.
    let back = if point.z < 0.35 && point.z > -0.5 { ((point.y - 0.9) * 6.0).clamp(0.0, 1.0) } else { 0.0 };
    let dapple = (((point.z * 55.0 + (point.y * 31.0).sin() * 2.0).sin()
        * ((point.y - point.x.abs()) * 60.0).sin()
        - 0.75)
        * 8.0)
        .clamp(0.0, 1.0);
    let color = (paint.truncate() / paint.w * (1.0 - 0.3 * back)).lerp(PALE, dapple * back * 0.8);
    (normal, color, influences.collect())
}

pub fn make(triangles: usize) -> Asset {
    const COARSEST: f32 = 0.05;
    let limbs = limbs();
    let surface = |step| isosurface::mesh(&|point| field(&limbs, point), LOW, HIGH, step);
    // The number of faces goes as the inverse square of the step.
    let refined = |step: f32, wanted: usize| {
        (step * (2.0 * surface(step).1.len() as f32 / wanted as f32).sqrt()).min(COARSEST)
    };
    let (points, quads) = surface(refined(refined(0.02, triangles.min(100_000)), triangles));

    let dressed: Vec<_> = points.par_iter().map(|&point| dress(&limbs, point)).collect();
    let mut mesh = Mesh::default();
    for (point, (normal, color, influences)) in points.into_iter().zip(dressed) {
        mesh.add_vertex(point, normal, color);
        mesh.binding.push(influences);
    }
    quads.iter().for_each(|quad| mesh.add_face(quad, 0));
    Asset {
        deforming: Some(mesh),
        rig: gait::rig(),
        materials: vec![Material::dielectric("coat", Vec3::ONE, 0.7)],
        ..Asset::default()
    }
}
