//! Bakes offsets into a mesh. All vertices of one point move alike, so nothing that was closed opens.
//!
//! A skin turns an offset by itself, since that becomes part of the vertex. Keys and morph targets are told to.

use super::control_mesh::number;
use super::dicing::rounded_normal;
use super::morphs::{self, area_normal, turn_between};
use crate::asset::{Mesh, Rig};
use glam::{DMat3, DVec3, Vec3};
use rayon::prelude::*;

/// For each group of vertices, the sum of the area normals of their triangles.
fn summed_normals(triangles: &[[u32; 3]], positions: &[Vec3], groups: &[u32]) -> Vec<DVec3> {
    let mut sums = vec![DVec3::ZERO; groups.len()];
    for triangle in triangles {
        let normal = area_normal(triangle.map(|vertex| positions[vertex as usize].as_dvec3()));
        triangle.iter().for_each(|&vertex| sums[groups[vertex as usize] as usize] += normal);
    }
    sums
}

/// A mesh's triangles, and which of its vertices belong together. No point or group has a number above their count.
struct Surface<'a> {
    triangles: &'a [[u32; 3]],
    points: &'a [u32],
    /// The vertices of a point that have one normal.
    smoothing_groups: Vec<u32>,
}

impl Surface<'_> {
    /// The mean offset of each point's displaced vertices.
    fn point_offsets(&self, offsets: &[Vec3], is_displaced: impl Fn(usize) -> bool) -> Vec<DVec3> {
        let mut counts = vec![false; offsets.len()];
        for triangle in (0..self.triangles.len()).filter(|&triangle| is_displaced(triangle)) {
            self.triangles[triangle].iter().for_each(|&vertex| counts[vertex as usize] = true);
        }
        let mut sums = vec![(DVec3::ZERO, 0.0); offsets.len()];
        for vertex in (0..offsets.len()).filter(|&vertex| counts[vertex]) {
            let (sum, count) = &mut sums[self.points[vertex] as usize];
            *sum += offsets[vertex].as_dvec3();
            *count += 1.0;
        }
        sums.into_iter().map(|(sum, count)| sum / f64::max(count, 1.0)).collect()
    }

    /// Three axes at each point, which turn with the surface. They are zero where that has shrunk to nothing.
    fn frames(&self, positions: &[Vec3]) -> Vec<DMat3> {
        let mut edges = vec![None; self.points.len()];
        for [from, to] in self.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]) {
            let [from, to] = [from as usize, to as usize];
            if self.points[from] != self.points[to] {
                edges[self.points[from] as usize].get_or_insert(positions[to] - positions[from]);
            }
        }
        let frame = |(normal, edge): (DVec3, Option<Vec3>)| {
            // The faces on the two sides of a thin sheet cancel, and leave only the edge to go by.
            let along = edge.unwrap_or_default().as_dvec3().normalize_or_zero();
            let fallback = if along == DVec3::ZERO { along } else { along.any_orthonormal_vector() };
            let normal = normal.normalize_or(fallback);
            let across = normal.cross(along).normalize_or_zero();
            DMat3::from_cols(across.cross(normal), across, normal)
        };
        summed_normals(self.triangles, positions, self.points).into_iter().zip(edges).map(frame).collect()
    }

    /// Moves each point, and turns each normal as far as its triangles have turned. So a normal that was not theirs,
    /// such as a limit surface's, stays as it is wherever the offsets are even.
    fn move_points(&self, positions: &mut [Vec3], normals: &mut [Vec3], offsets: &[DVec3]) {
        let before = summed_normals(self.triangles, positions, &self.smoothing_groups);
        for (position, &point) in positions.iter_mut().zip(self.points) {
            *position += offsets[point as usize].as_vec3();
        }
        let after = summed_normals(self.triangles, positions, &self.smoothing_groups);
        for (normal, &group) in normals.iter_mut().zip(&self.smoothing_groups) {
            *normal = turn_between(before[group as usize], after[group as usize]).as_quat() * *normal;
        }
    }
}

/// Moves a mesh that has normals by each vertex's offset. `points` has each vertex's point.
pub fn displace(
    mesh: &mut Mesh,
    rig: &Rig,
    points: &[u32],
    offsets: &[Vec3],
    is_displaced: impl Fn(u32) -> bool,
) {
    let triangles = std::mem::take(&mut mesh.triangles);
    let (smoothing_groups, _) = number(points.iter().zip(mesh.normals.iter().copied().map(rounded_normal)));
    let surface = Surface { triangles: &triangles, points, smoothing_groups };
    let offsets = surface.point_offsets(offsets, |triangle| is_displaced(mesh.materials[triangle]));

    let binding = &mut mesh.binding;
    if binding.has_keys() {
        if binding.key_normals.is_empty() {
            binding.key_normals = mesh.normals.repeat(binding.key_count());
        }
        let in_frame = |(frame, &offset): (DMat3, &DVec3)| frame.transpose() * offset;
        let local_offsets =
            Vec::from_iter(surface.frames(&mesh.positions).into_iter().zip(&offsets).map(in_frame));
        let keys =
            binding.keys.par_chunks_mut(points.len()).zip(binding.key_normals.par_chunks_mut(points.len()));
        keys.for_each(|(positions, normals)| {
            let turned = surface
                .frames(positions)
                .into_iter()
                .zip(&local_offsets)
                .map(|(frame, &local)| frame * local);
            surface.move_points(positions, normals, &Vec::from_iter(turned));
        });
    }

    mesh.triangles = triangles.clone();
    morphs::turn_offsets(mesh, rig, points, &offsets);
    surface.move_points(&mut mesh.positions, &mut mesh.normals, &offsets);
    morphs::turn_normals(mesh, rig, &surface.smoothing_groups);
}
