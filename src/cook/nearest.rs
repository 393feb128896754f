//! The paper's binding: each cage vertex copies the motion of the mesh's nearest vertex.

use super::Cage;
use crate::asset::{Binding, JointTerm, Mesh};
use glam::{DVec3, Vec3};
use rayon::prelude::*;

/// The vertices that a mesh's triangles use, sorted along its longest axis for nearest-neighbour searches.
struct SortedVertices {
    axis: usize,
    /// Each one's position and its index in the mesh.
    vertices: Vec<(DVec3, usize)>,
}

impl SortedVertices {
    fn new(mesh: &Mesh) -> Self {
        let axis = mesh.extent().size().max_position();
        let mut used = mesh.triangles.as_flattened().to_vec();
        used.par_sort_unstable();
        used.dedup();
        let mut vertices: Vec<(DVec3, usize)> = used
            .iter()
            .map(|&vertex| (mesh.positions[vertex as usize].as_dvec3(), vertex as usize))
            .collect();
        vertices.par_sort_by(|(a, _), (b, _)| a[axis].total_cmp(&b[axis]));
        Self { axis, vertices }
    }

    /// Sweeps each way from the point, until the distance along the axis alone is too great.
    fn nearest(&self, point: DVec3) -> usize {
        let axis = self.axis;
        let middle = self.vertices.partition_point(|(position, _)| position[axis] < point[axis]);
        let (below, above) = self.vertices.split_at(middle);
        let mut nearest = 0;
        let mut nearest_squared = f64::INFINITY;
        for sweep in [&mut below.iter().rev() as &mut dyn Iterator<Item = _>, &mut above.iter()] {
            for &(position, vertex) in sweep {
                if (position[axis] - point[axis]).powi(2) > nearest_squared {
                    break;
                }
                let distance_squared = position.distance_squared(point);
                if distance_squared < nearest_squared {
                    nearest = vertex;
                    nearest_squared = distance_squared;
                }
            }
        }
        nearest
    }
}

/// For each cage vertex, the nearest vertex that a triangle uses.
fn nearest_vertices(cage: &Cage, mesh: &Mesh) -> Vec<usize> {
    let sorted = SortedVertices::new(mesh);
    cage.vertices.par_iter().map(|&point| sorted.nearest(point)).collect()
}

pub fn bind(cage: &Cage, mesh: &Mesh) -> Binding {
    let nearest = nearest_vertices(cage, mesh);
    let source = &mesh.binding;
    if source.has_joints() {
        // A cage's vertices have no normals.
        let terms_of =
            |&vertex| source.terms(vertex).map(|term| JointTerm { normal_offset: Vec3::ZERO, ..term });
        let mut binding = Binding::default();
        for vertex in &nearest {
            binding.push_blended(terms_of(vertex), source.dual_blend(*vertex));
        }
        return binding;
    }

    // In each key, a cage vertex is displaced as its nearest vertex is.
    let mut keys = Vec::with_capacity(source.key_count() * nearest.len());
    for key in 0..source.key_count() {
        let posed = source.key(key);
        for (&vertex, rest) in nearest.iter().zip(&cage.vertices) {
            keys.push(rest.as_vec3() + (posed[vertex] - mesh.positions[vertex]));
        }
    }
    Binding { spans: source.spans.clone(), keys, ..Binding::default() }
}
