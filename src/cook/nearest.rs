//! The paper's binding: each cage vertex copies the motion of the mesh's nearest vertex.

use super::Cage;
use crate::asset::{Binding, Mesh};
use glam::DVec3;
use rayon::prelude::*;

/// For each cage vertex, the nearest vertex that a triangle uses.
fn nearest(cage: &Cage, mesh: &Mesh) -> Vec<usize> {
    let axis = mesh.extent().size().max_position();
    let mut used = mesh.triangles.as_flattened().to_vec();
    used.par_sort_unstable();
    used.dedup();
    let mut along: Vec<(DVec3, usize)> =
        used.iter().map(|&vertex| (mesh.positions[vertex as usize].as_dvec3(), vertex as usize)).collect();
    along.par_sort_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
    let search = |point: &DVec3| {
        let (below, above) = along.split_at(along.partition_point(|other| other.0[axis] < point[axis]));
        let mut best = (f64::INFINITY, 0);
        for side in [&mut below.iter().rev() as &mut dyn Iterator<Item = _>, &mut above.iter()] {
            for &(other, vertex) in side {
                if (other[axis] - point[axis]).powi(2) > best.0 {
                    break;
                }
                best = std::cmp::min_by(best, (other.distance_squared(*point), vertex), |a, b| {
                    a.0.total_cmp(&b.0)
                });
            }
        }
        best.1
    };
    cage.vertices.par_iter().map(search).collect()
}

pub fn bind(cage: &Cage, mesh: &Mesh) -> Binding {
    let (nearest, source) = (nearest(cage, mesh), &mesh.binding);
    if source.has_joints() {
        let pulls = |&vertex| {
            source.pulls(vertex).map(|pull| crate::asset::JointTerm { normal_lead: glam::Vec3::ZERO, ..pull })
        };
        return Binding::of_terms(nearest.iter().map(pulls));
    }
    let of_key = |key| {
        let key = source.key(key);
        nearest
            .iter()
            .zip(&cage.vertices)
            .map(|(&vertex, rest)| rest.as_vec3() + (key[vertex] - mesh.positions[vertex]))
    };
    Binding {
        spans: source.spans.clone(),
        keys: (0..source.key_count()).flat_map(of_key).collect(),
        ..Binding::default()
    }
}
