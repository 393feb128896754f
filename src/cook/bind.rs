//! Binds a cage to a skin: each cage vertex takes the weights of the nearest clipped vertex in its
//! own tets. Clipped vertices carry interpolated weights, so coarse meshes bind as well as fine ones.

use super::Cage;
use crate::asset::{Influence, Mesh, Skin};
use glam::DVec3;
use rayon::prelude::*;

const MAX_INFLUENCES: usize = 8;

/// The barycentric weights of a point in a triangle.
pub fn weights_in([a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = (b - a).cross(c - a);
    let share = |p: DVec3, q: DVec3| (p - point).cross(q - point).dot(normal).max(0.0);
    let shares = DVec3::new(share(b, c), share(c, a), share(a, b));
    if shares.element_sum() > 0.0 { shares / shares.element_sum() } else { DVec3::X }
}

fn influences_at(mesh: &Mesh, triangle: usize, point: DVec3) -> Vec<Influence> {
    let mut merged: Vec<Influence> = Vec::new();
    for (vertex, share) in
        mesh.triangles[triangle].into_iter().zip(weights_in(mesh.corners(triangle), point).to_array())
    {
        for pull in mesh.skin.of(vertex as usize) {
            let weight = pull.weight * share as f32;
            match merged.iter_mut().find(|known| known.joint == pull.joint) {
                Some(known) => known.weight += weight,
                None => merged.push(Influence { joint: pull.joint, weight }),
            }
        }
    }
    merged.retain(|pull| pull.weight > 1e-6);
    merged.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    merged.truncate(MAX_INFLUENCES.max(mesh.skin.per_vertex as usize));
    let total: f32 = merged.iter().map(|pull| pull.weight).sum();
    merged.iter().map(|pull| Influence { weight: pull.weight / total, ..*pull }).collect()
}

#[derive(Clone, Copy)]
struct Nearest {
    distance: f64,
    triangle: u32,
    point: DVec3,
}

pub fn to_nearest(cage: &Cage, mesh: &Mesh) -> Skin {
    let none = Nearest { distance: f64::INFINITY, triangle: 0, point: DVec3::ZERO };
    let within_tet = |tet: usize| {
        let (map, micro, mut best) = (cage.rest_map(tet), &cage.meshes[tet], [none; 4]);
        for fragment in &micro.fragments {
            for point in micro.corners(fragment, &map) {
                for (best, corner) in best.iter_mut().zip(cage.tets[tet]) {
                    let distance = point.distance_squared(cage.vertices[corner as usize]);
                    if distance < best.distance {
                        *best = Nearest { distance, triangle: fragment.source, point };
                    }
                }
            }
        }
        best
    };
    let candidates: Vec<[Nearest; 4]> = (0..cage.tets.len()).into_par_iter().map(within_tet).collect();
    let mut nearest = vec![none; cage.vertices.len()];
    for (&vertex, candidate) in cage.tets.as_flattened().iter().zip(candidates.as_flattened()) {
        if candidate.distance < nearest[vertex as usize].distance {
            nearest[vertex as usize] = *candidate;
        }
    }
    let lists: Vec<_> =
        nearest.par_iter().map(|found| influences_at(mesh, found.triangle as usize, found.point)).collect();
    Skin::from_lists(&lists)
}
