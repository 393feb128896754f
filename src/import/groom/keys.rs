//! Strands on a keyed mesh. In each key, a strand moves rigidly with the skin's frame at its root.

use super::move_strands;
use super::skin::Root;
use crate::asset::{Mesh, normal_matrix};
use crate::import::keyed_mesh::check_size;
use glam::{DAffine3, Mat2, Mat3, Vec2, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Gives the frames of a mesh's surface: a smooth normal, and a tangent that turns as each triangle does on the whole.
pub struct Frames {
    /// The mesh's triangles, and nothing else.
    surface: Mesh,
    first: Vec<Vec3>,
    /// For each vertex, the first one that is at the same place. Normals are smooth across seams and sharp edges.
    points: Vec<u32>,
}

/// A triangle's frame, with X along its first edge and Z along its normal, and its two edges from there in that frame.
fn flat_frame([a, b, c]: [Vec3; 3]) -> (Mat3, Mat2) {
    let normal = (b - a).cross(c - a).normalize_or(Vec3::Z);
    let along = (b - a).normalize_or(normal.any_orthonormal_vector());
    let frame = Mat3::from_cols(along, normal.cross(along), normal);
    let [first, second] = [b - a, c - a].map(|edge| (frame.transpose() * edge).truncate());
    (frame, Mat2::from_cols(first, second))
}

impl Frames {
    /// `first` are the mesh's positions in the frame that the groom was made for.
    pub fn new(mesh: &Mesh, first: &[Vec3]) -> Self {
        let mut by_place = FxHashMap::default();
        let places = first.iter().map(|position| (position + 0.0).to_array().map(f32::to_bits));
        let points =
            places.zip(0..).map(|(place, vertex)| *by_place.entry(place).or_insert(vertex)).collect();
        Self {
            surface: Mesh { triangles: mesh.triangles.clone(), ..Mesh::default() },
            first: first.to_vec(),
            points,
        }
    }

    /// The rotation from each root's frame to the mesh's space, where the mesh has these positions.
    pub fn at_roots(&self, positions: &[Vec3], roots: &[Root]) -> Vec<Mat3> {
        let mut sums = vec![Vec3::ZERO; self.points.len()];
        for triangle in &self.surface.triangles {
            let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
            let area_normal = (b - a).cross(c - a);
            triangle.iter().for_each(|&vertex| sums[self.points[vertex as usize] as usize] += area_normal);
        }
        let normals =
            Vec::from_iter(self.points.iter().map(|&point| sums[point as usize].normalize_or_zero()));

        let frame_at = |root: &Root| {
            let vertices = root.vertices(&self.surface).map(|(vertex, _)| vertex);
            let (flat, edges) = flat_frame(vertices.map(|vertex| positions[vertex]));
            let (_, first_edges) = flat_frame(vertices.map(|vertex| self.first[vertex]));

            // The rotation in the polar decomposition of the triangle's own stretch has no favourite edge.
            let stretch = edges * first_edges.inverse();
            let turn = Vec2::new(stretch.x_axis.x + stretch.y_axis.y, stretch.x_axis.y - stretch.y_axis.x);
            let flat_tangent = flat * turn.normalize_or(Vec2::X).extend(0.0);

            // The two sides of a sheet have normals that cancel.
            let smooth_normal = root.interpolate(&self.surface, &normals).normalize_or_zero();
            let normal = if smooth_normal.dot(flat.z_axis) > 0.0 { smooth_normal } else { flat.z_axis };
            let tangent =
                flat_tangent.reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
            Mat3::from_cols(tangent, normal.cross(tangent), normal)
        };
        roots.par_iter().map(frame_at).collect()
    }

    /// Takes strands from their roots' frames to the mesh, where it has these positions.
    pub fn place(&self, strands: &mut Mesh, positions: &[Vec3], roots: &[Root]) {
        let points = roots.iter().map(|root| root.interpolate(&self.surface, positions));
        move_strands(strands, self.at_roots(positions, roots).into_iter().zip(points));
    }

    /// Adds strands to the mesh that they grow on. They are given at its rest, and in their roots' frames.
    pub fn append(
        &self,
        mesh: &mut Mesh,
        at_rest: &Mesh,
        local: &Mesh,
        roots: &[Root],
    ) -> Result<(), String> {
        append_with_keys(mesh, at_rest, |_, skin| {
            let Mesh { positions, normals, segments, .. } = local;
            let mut strands = Mesh {
                positions: positions.clone(),
                normals: normals.clone(),
                segments: segments.clone(),
                ..Mesh::default()
            };
            self.place(&mut strands, skin, roots);
            (strands.positions, strands.normals)
        })
    }
}

/// Adds a keyed mesh to another whose keys are at the same times. `transform` takes it to the other's space.
pub fn append_keyed(mesh: &mut Mesh, added: &Mesh, transform: DAffine3) -> Result<(), String> {
    let to_mesh = transform.as_affine3a();
    let of_normals = normal_matrix(transform.matrix3).as_mat3();
    let key_of = |key: usize, _: &[Vec3]| {
        let normals = added.binding.normals_of_key(key).unwrap_or(&added.normals);
        let positions = added.binding.key(key).iter().map(|&position| to_mesh.transform_point3(position));
        (
            positions.collect(),
            normals.iter().map(|&normal| (of_normals * normal).normalize_or_zero()).collect(),
        )
    };

    // Both must rest in the same key.
    let rest_key = (0..mesh.binding.key_count()).find(|&key| mesh.binding.key(key) == mesh.positions);
    let mut at_rest = Mesh::default();
    at_rest.append(added, transform);
    (at_rest.positions, at_rest.normals) = key_of(rest_key.unwrap_or_default(), &[]);
    append_with_keys(mesh, &at_rest, key_of)
}

/// `key_of` is given a key's index and the mesh's positions in it. It returns those of the added vertices, and any normals.
fn append_with_keys(
    mesh: &mut Mesh,
    at_rest: &Mesh,
    key_of: impl Fn(usize, &[Vec3]) -> (Vec<Vec3>, Vec<Vec3>),
) -> Result<(), String> {
    let key_count = mesh.binding.key_count();
    let old_count = mesh.positions.len();
    let new_count = old_count + at_rest.positions.len();
    let has_normals = !mesh.binding.key_normals.is_empty() || !at_rest.normals.is_empty();
    check_size(key_count, new_count)?;
    let bytes_each = size_of::<Vec3>() * (1 + usize::from(has_normals));
    crate::memory::check(key_count * new_count, "keyed vertices", bytes_each)?;

    let mut keys = Vec::with_capacity(key_count * new_count);
    let mut key_normals = Vec::with_capacity(if has_normals { keys.capacity() } else { 0 });
    for key in 0..key_count {
        let (positions, normals) = key_of(key, mesh.binding.key(key));
        keys.extend(mesh.binding.key(key));
        keys.extend(positions);
        if has_normals {
            key_normals.extend(mesh.binding.normals_of_key(key).unwrap_or(&mesh.normals));
            key_normals.resize(key * new_count + old_count, Vec3::ZERO);
            key_normals.extend(normals);
            key_normals.resize(keys.len(), Vec3::ZERO);
        }
    }
    mesh.append(at_rest, DAffine3::IDENTITY);
    mesh.binding.keys = keys;
    mesh.binding.key_normals = key_normals;
    Ok(())
}
