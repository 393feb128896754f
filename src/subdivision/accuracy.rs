//! Measures how far a surface's triangles stray from its limit surface, at each level.

use super::control_mesh::ControlMesh;
use super::limit_surface::Hierarchy;
use super::morphs::area_normal;
use super::skin::Skin;
use super::topology::Topology;
use crate::asset::{Binding, ControlSurface, MAX_SUBDIVISION_LEVEL, Mesh, Rig, RigPose, Scheme};
use glam::DVec3;
use rayon::prelude::*;

/// A level with more corners than this is not measured, unless it is the first.
const MOST_MEASURED_CORNERS: usize = 20_000;
/// The error of a smooth surface falls by this much with each level.
const GAIN_OF_A_LEVEL: f64 = 4.0;
/// A mesh that moves is measured in this many poses, beside the one that it is stored in.
const POSE_COUNT: usize = 5;
/// A distance below this share of a point's coordinates is only their rounding.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// A few poses from all over a rig's clips. With no clip, the one pose is that at rest.
pub fn sample_poses(rig: &Rig) -> Vec<RigPose> {
    if rig.clips.is_empty() {
        return vec![rig.rig_pose(None, 0.0)];
    }
    let pose = |index: usize| {
        let through_clips = (index as f64 + 0.5) / POSE_COUNT as f64 * rig.clips.len() as f64;
        let clip = through_clips as usize;
        rig.rig_pose(Some(clip), through_clips.fract() * rig.clips[clip].duration)
    };
    (0..POSE_COUNT).map(pose).collect()
}

/// How far the next level's points lie from one face. Sliding within the face or along a crease does not count.
fn face_error(topology: &Topology, face: usize, scheme: Scheme, [coarse, fine]: [&[DVec3]; 2]) -> f64 {
    let corners = topology.face(face);
    let at = |corner: usize| coarse[topology.point(corner)];
    let first = corners.start;
    let fan = (first + 2..corners.end).map(|last| area_normal([at(first), at(last - 1), at(last)]));
    let normal = fan.sum::<DVec3>().normalize_or_zero();

    let mut error = 0.0_f64;
    for corner in corners.clone() {
        let next = topology.next(corner);
        let shifts = [
            fine[topology.point(corner)] - at(corner),
            fine[topology.point(next)] - at(next),
            fine[topology.edge_child(corner) as usize] - at(corner).midpoint(at(next)),
        ];
        let along = (at(next) - at(corner)).normalize_or_zero();
        let is_crease = topology.edge(corner).sharpness > 0.0;
        let distance = |shift: DVec3| {
            if is_crease { (shift - along * shift.dot(along)).length() } else { shift.dot(normal).abs() }
        };
        error = shifts.into_iter().map(distance).fold(error, f64::max);
    }
    if scheme != Scheme::Loop {
        // A face's first two triangles meet along this diagonal.
        let on_diagonal = at(first).midpoint(at(first + 2));
        error = error.max((fine[topology.face_child(face) as usize] - on_diagonal).dot(normal).abs());
    }
    if error > ROUNDING * at(first).abs().max_element() { error } else { 0.0 }
}

/// A surface's error at each level from the first, as far as that has been measured.
pub struct LevelErrors(Vec<f64>);

impl LevelErrors {
    /// Measures levels until one is within the allowed error, or the next would take long. A control mesh that needs a
    /// level for more than its shape is good enough only where its longest edge is.
    pub fn measure(
        mesh: &Mesh,
        control: &ControlMesh,
        poses: &[RigPose],
        longest_edge: f64,
        allowed: f64,
    ) -> Self {
        let deformers = Vec::from_iter(poses.iter().map(|pose| mesh.binding.deformer(pose)));
        // The last of the shapes is the stored one.
        let position = |shape: usize, vertex: usize| {
            let rest = mesh.positions[vertex].as_dvec3();
            deformers.get(shape).map_or(rest, |deformer| deformer(vertex, rest))
        };
        let of_points =
            |shape| control.shape.vertices.iter().map(|&vertex| position(shape, vertex as usize)).collect();
        let mut shapes: Vec<Vec<DVec3>> = (0..=poses.len()).map(of_points).collect();

        let scheme = control.shape.masks.scheme;
        let mut hierarchy = Hierarchy::new(&control.shape, 0);
        let mut errors = Vec::new();
        loop {
            let level = errors.len();
            hierarchy.deepen();
            let topology = hierarchy.level(level);
            let is_drawn =
                |&face: &usize| control.face_triangles[hierarchy.control_face(face, level)].is_some();
            let mut error = 0.0;
            for (shape, coarse) in shapes.iter_mut().enumerate() {
                let fine = hierarchy.limit(|vertex| position(shape, vertex));
                let faces = (0..topology.face_count()).into_par_iter().filter(is_drawn);
                error = faces
                    .map(|face| face_error(topology, face, scheme, [coarse, &fine]))
                    .reduce(|| error, f64::max)
                    .max(error);
                *coarse = fine;
            }
            let is_unfit = level == 0 && control.needs_a_level;
            errors.push(if is_unfit { error.max(longest_edge) } else { error });
            let is_large = hierarchy.last().corners.len() > MOST_MEASURED_CORNERS;
            if is_large && is_unfit {
                errors.push(error / GAIN_OF_A_LEVEL);
            }
            if errors[level] <= allowed || is_large {
                return Self(errors);
            }
        }
    }

    pub fn at(&self, level: u8) -> f64 {
        let measured = usize::from(level).min(self.0.len() - 1);
        self.0[measured] / GAIN_OF_A_LEVEL.powi(i32::from(level) - measured as i32)
    }

    /// The lowest level that is within an error. With no bound on that, it is the control mesh.
    pub fn level_for(&self, allowed: f64) -> u8 {
        (0..MAX_SUBDIVISION_LEVEL).find(|&level| self.at(level) <= allowed).unwrap_or(MAX_SUBDIVISION_LEVEL)
    }
}

/// Whether the scheme that a surface has from its file would change its shape.
pub fn is_curved_by_default(mesh: &Mesh, rig: &Rig, surface: &ControlSurface) -> bool {
    let Some(rules) = &surface.faces.rules else { return false };
    let poses = if mesh.binding.is_empty() { vec![] } else { sample_poses(rig) };
    LevelErrors::measure(mesh, &ControlMesh::new(mesh, surface, rules.scheme), &poses, 1.0, f64::INFINITY)
        .at(0)
        > 0.0
}

/// How far a subdivided surface with dual quaternions strays, in these poses, from the limit surface of its deformed
/// control mesh. Those are not linear, so no weights can make it exact.
pub fn dual_quaternion_error(mesh: &Mesh, control: &ControlMesh, poses: &[RigPose]) -> f64 {
    let hierarchy = Hierarchy::new(&control.shape, 1);
    let mut binding = Binding::default();
    let skins = hierarchy.limit(|vertex| Skin::of_vertex(mesh, vertex));
    skins.iter().for_each(|skin| skin.push_onto(&mut binding));
    let rest = hierarchy.limit(|vertex| mesh.positions[vertex].as_dvec3());

    let error_in = |pose: &RigPose| {
        let [of_control, of_limit] = [&mesh.binding, &binding].map(|binding| binding.deformer(pose));
        let truth = hierarchy.limit(|vertex| of_control(vertex, mesh.positions[vertex].as_dvec3()));
        (0..rest.len()).map(|point| of_limit(point, rest[point]).distance(truth[point])).fold(0.0, f64::max)
    };
    poses.iter().map(error_in).fold(0.0, f64::max)
}
