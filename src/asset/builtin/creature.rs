//! A deer: tapered capsules blended into one closed, skinned surface.

use super::gait::{self, BODY, FIRST_LEG, HEAD, JOINT_COUNT, LEGS, Leg, NECK, TAIL};
use super::isosurface::{self, QuadMesh};
use crate::asset::{Asset, JointTerm, Material, Mesh};
use glam::{FloatExt, Vec3, Vec4, vec3};
use rayon::prelude::*;

const COAT: Vec3 = vec3(0.24, 0.1, 0.035);
const SHIN: Vec3 = vec3(0.15, 0.075, 0.035);
const PALE: Vec3 = vec3(0.72, 0.62, 0.48);
const HORN: Vec3 = vec3(0.42, 0.34, 0.22);
const DARK: Vec3 = vec3(0.015, 0.012, 0.01);

/// The corners of a box around the whole deer.
const BOUNDS_LOW: Vec3 = vec3(-0.4, -0.1, -0.85);
const BOUNDS_HIGH: Vec3 = vec3(0.4, 2.05, 1.05);
/// The size of the cells that the surface is first meshed with, and the largest that they may become.
const TRIAL_CELL_SIZE: f32 = 0.02;
const MAX_CELL_SIZE: f32 = 0.05;
/// The most triangles in a mesh that is made only to be counted.
const MAX_TRIAL_TRIANGLES: usize = 100_000;
/// The step of the central differences that give normals.
const GRADIENT_STEP: f32 = 0.002;
/// A capsule's joint moves a point unless another capsule is nearer to it by this much.
const SKIN_FALLOFF: f32 = 0.09;

/// A centre and a radius.
type Sphere = (Vec3, f32);

/// A tapered capsule: one piece of the body, which follows one joint.
pub struct Capsule {
    ends: [Sphere; 2],
    pub joint: u32,
    color: Vec3,
    /// The width of the fillet that joins it to the capsules before it.
    fillet: f32,
}

fn capsule(from: Sphere, to: Sphere, joint: u32, color: Vec3, fillet: f32) -> Capsule {
    Capsule { ends: [from, to], joint, color, fillet }
}

impl Capsule {
    /// Whether it is horn, an eye or the nose, on which no hair grows.
    pub fn is_bare(&self) -> bool {
        self.color == HORN || self.color == DARK
    }

    pub fn signed_distance(&self, point: Vec3) -> f32 {
        let [(from, from_radius), (to, to_radius)] = self.ends;
        let axis = to - from;
        let along = ((point - from).dot(axis) / axis.length_squared()).clamp(0.0, 1.0);
        point.distance(from.lerp(to, along)) - from_radius.lerp(to_radius, along)
    }
}

pub fn body() -> Vec<Capsule> {
    let mut capsules = vec![
        // The chest, the rump and the belly.
        capsule((vec3(0.0, 0.92, 0.26), 0.2), (vec3(0.0, 0.91, -0.05), 0.195), BODY, COAT, 0.01),
        capsule((vec3(0.0, 0.93, -0.1), 0.18), (vec3(0.0, 0.96, -0.38), 0.165), BODY, COAT, 0.03),
        capsule((vec3(0.0, 0.83, 0.2), 0.125), (vec3(0.0, 0.85, -0.18), 0.135), BODY, PALE, 0.05),
        // The neck, the skull, the jaw, the nose and the tail.
        capsule((vec3(0.0, 1.02, 0.38), 0.135), (vec3(0.0, 1.38, 0.62), 0.068), NECK, COAT, 0.08),
        capsule((vec3(0.0, 1.46, 0.66), 0.082), (vec3(0.0, 1.385, 0.87), 0.038), HEAD, COAT, 0.04),
        capsule((vec3(0.0, 1.4, 0.7), 0.045), (vec3(0.0, 1.36, 0.85), 0.024), HEAD, PALE, 0.02),
        capsule((vec3(-0.008, 1.39, 0.895), 0.02), (vec3(0.008, 1.39, 0.895), 0.02), HEAD, DARK, 0.006),
        capsule((vec3(0.0, 1.03, -0.53), 0.03), (vec3(0.0, 0.92, -0.64), 0.036), TAIL, PALE, 0.03),
    ];
    for side in [-1.0, 1.0] {
        add_side_of_head(&mut capsules, side);
    }
    for (leg, upper_joint) in LEGS.iter().zip((FIRST_LEG..).step_by(2)) {
        add_leg(&mut capsules, leg, upper_joint);
    }
    capsules
}

/// Adds an ear, an eye and an antler. `side` is the sign of their X.
fn add_side_of_head(capsules: &mut Vec<Capsule>, side: f32) {
    let at = |x: f32, y, z| vec3(side * x, y, z);
    capsules.extend([
        capsule((at(0.06, 1.51, 0.62), 0.016), (at(0.125, 1.555, 0.595), 0.032), HEAD, COAT, 0.015),
        capsule((at(0.125, 1.555, 0.595), 0.03), (at(0.19, 1.61, 0.575), 0.01), HEAD, PALE, 0.005),
        capsule((at(0.057, 1.475, 0.725), 0.016), (at(0.054, 1.472, 0.735), 0.015), HEAD, DARK, 0.004),
    ]);

    // A tine forks from the start of each segment of the antler's beam.
    let beam = [
        (at(0.035, 1.53, 0.665), 0.018),
        (at(0.11, 1.68, 0.6), 0.015),
        (at(0.2, 1.8, 0.58), 0.013),
        (at(0.19, 1.96, 0.66), 0.008),
    ];
    let tine_tips = [at(0.09, 1.66, 0.79), at(0.14, 1.8, 0.72), at(0.28, 1.91, 0.53)];
    for (segment, tip) in beam.windows(2).zip(tine_tips) {
        let (fork, _) = segment[0];
        capsules.push(capsule(segment[0], segment[1], HEAD, HORN, 0.006));
        capsules.push(capsule((fork, 0.013), (tip, 0.007), HEAD, HORN, 0.006));
    }
}

fn add_leg(capsules: &mut Vec<Capsule>, leg: &Leg, upper_joint: u32) {
    let lower_joint = upper_joint + 1;
    let is_hind = leg.hip.z < 0.0;
    let haunch_radius = if is_hind { 0.115 } else { 0.085 };
    let haunch = leg.hip * vec3(0.75, 1.03, 1.0);
    let elbow = leg.hip.lerp(leg.knee, 0.5) + Vec3::Z * 0.04 * -leg.hip.z.signum();
    let ankle = leg.hoof + Vec3::Y * 0.05;
    let heel = leg.hoof + Vec3::Y * 0.03;
    let toe = leg.hoof + Vec3::Z * 0.015;
    capsules.extend([
        capsule((haunch, haunch_radius), (elbow, haunch_radius * 0.5), upper_joint, COAT, 0.05),
        capsule((elbow, haunch_radius * 0.48), (leg.knee, 0.028), upper_joint, COAT, 0.015),
        capsule((leg.knee, 0.027), (ankle, 0.019), lower_joint, SHIN, 0.015),
        capsule((heel, 0.022), (toe, 0.03), lower_joint, DARK, 0.01),
    ]);
}

/// The signed distance to the body: a quadratic smooth minimum over its capsules.
fn signed_distance(capsules: &[Capsule], point: Vec3) -> f32 {
    let mut nearest = f32::MAX;
    for capsule in capsules {
        let distance = capsule.signed_distance(point);
        let overlap = (capsule.fillet - (nearest - distance).abs()).max(0.0);
        nearest = nearest.min(distance) - overlap * overlap / (4.0 * capsule.fillet);
    }
    nearest
}

/// What a vertex has beside its position.
struct VertexAttributes {
    normal: Vec3,
    color: Vec3,
    skin: Vec<JointTerm>,
}

/// The attributes at a point of the surface, which come mostly from its nearest capsule.
fn attributes_at(capsules: &[Capsule], point: Vec3) -> VertexAttributes {
    let gradient = Vec3::AXES.map(|axis| {
        let step = axis * GRADIENT_STEP;
        signed_distance(capsules, point + step) - signed_distance(capsules, point - step)
    });

    let distances: Vec<f32> = capsules.iter().map(|capsule| capsule.signed_distance(point)).collect();
    let nearest = distances.iter().copied().fold(f32::MAX, f32::min);
    // This holds the weighted sum of the colours, and then the sum of their weights.
    let mut color_sum = Vec4::ZERO;
    let mut joint_weights = [0.0; JOINT_COUNT as usize];
    for (capsule, distance) in capsules.iter().zip(distances) {
        let closeness = |falloff: f32| (1.0 - (distance - nearest) / falloff).max(0.0).powi(2);
        // A small, sharply joined capsule, such as an eye, keeps its own colour.
        color_sum += capsule.color.extend(1.0) * (closeness(capsule.fillet) / capsule.fillet.powi(3));
        let joint_weight = &mut joint_weights[capsule.joint as usize];
        *joint_weight = closeness(SKIN_FALLOFF).max(*joint_weight);
    }

    let total_weight: f32 = joint_weights.iter().sum();
    let skin = (0..)
        .zip(joint_weights)
        .filter(|&(_, weight)| weight > 0.0)
        .map(|(joint, weight)| JointTerm::plain(joint, weight / total_weight));
    VertexAttributes {
        normal: Vec3::from_array(gradient),
        color: with_markings(color_sum.truncate() / color_sum.w, point),
        skin: skin.collect(),
    }
}

/// Darkens the colour on the deer's back, and dapples it.
fn with_markings(color: Vec3, point: Vec3) -> Vec3 {
    let is_on_trunk = point.z < 0.35 && point.z > -0.5;
    let back = if is_on_trunk { ((point.y - 0.9) * 6.0).clamp(0.0, 1.0) } else { 0.0 };
    let wave_along = (point.z * 55.0 + (point.y * 31.0).sin() * 2.0).sin();
    let wave_across = ((point.y - point.x.abs()) * 60.0).sin();
    let dapple = ((wave_along * wave_across - 0.75) * 8.0).clamp(0.0, 1.0);
    (color * (1.0 - 0.3 * back)).lerp(PALE, dapple * back * 0.8)
}

fn surface(capsules: &[Capsule], cell_size: f32) -> QuadMesh {
    isosurface::mesh(&|point| signed_distance(capsules, point), BOUNDS_LOW, BOUNDS_HIGH, cell_size)
}

/// The cell size that gives about this many triangles, judged by a trial mesh.
/// The number of faces goes as the inverse square of the size.
fn cell_size_for(capsules: &[Capsule], triangles: usize, trial_size: f32) -> f32 {
    let trial_triangles = 2.0 * surface(capsules, trial_size).quads.len() as f32;
    (trial_size * (trial_triangles / triangles as f32).sqrt()).min(MAX_CELL_SIZE)
}

pub fn make(triangles: usize) -> Asset {
    let capsules = body();
    let rough_size = cell_size_for(&capsules, triangles.min(MAX_TRIAL_TRIANGLES), TRIAL_CELL_SIZE);
    let cell_size = cell_size_for(&capsules, triangles, rough_size);
    let QuadMesh { vertices, quads } = surface(&capsules, cell_size);

    let attributes: Vec<_> = vertices.par_iter().map(|&point| attributes_at(&capsules, point)).collect();
    let mut mesh = Mesh::default();
    for (position, VertexAttributes { normal, color, skin }) in vertices.into_iter().zip(attributes) {
        mesh.add_vertex(position, normal, color);
        mesh.binding.push(skin);
    }
    for quad in &quads {
        mesh.add_face(quad, 0);
    }
    Asset {
        deforming: Some(mesh),
        rig: gait::rig(),
        materials: vec![Material::dielectric("coat", Vec3::ONE, 0.7)],
        ..Asset::default()
    }
}
