//! Binds a cage to a skin: each cage vertex follows the nearest clipped vertex in its own tets.
//!
//! A point inside a triangle moves with the triangle's corners, which is not what its interpolated
//! weights would do: those bend a long triangle. So each joint pulls on the mean of the corners that
//! it moves, and the way from the point to that mean is the joint's lead.

use super::Cage;
use crate::asset::{Influence, Mesh, Skin};
use glam::{DVec3, Vec3};
use rayon::prelude::*;

const MAX_INFLUENCES: usize = 8;

/// The barycentric weights of a point in a triangle.
pub fn weights_in([a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = (b - a).cross(c - a);
    let share = |p: DVec3, q: DVec3| (p - point).cross(q - point).dot(normal).max(0.0);
    let shares = DVec3::new(share(b, c), share(c, a), share(a, b));
    if shares.element_sum() > 0.0 { shares / shares.element_sum() } else { DVec3::X }
}

fn influences_at(mesh: &Mesh, triangle: usize, point: DVec3) -> (Vec<Influence>, Vec<Vec3>) {
    let mut merged: Vec<(u32, f64, DVec3)> = Vec::new();
    for (vertex, share) in
        mesh.triangles[triangle].into_iter().zip(weights_in(mesh.corners(triangle), point).to_array())
    {
        for pull in mesh.skin.of(vertex as usize) {
            let weight = f64::from(pull.weight) * share;
            let moment = (mesh.positions[vertex as usize].as_dvec3() - point) * weight;
            match merged.iter_mut().find(|known| known.0 == pull.joint) {
                Some(known) => *known = (known.0, known.1 + weight, known.2 + moment),
                None => merged.push((pull.joint, weight, moment)),
            }
        }
    }
    merged.retain(|pull| pull.1 > 1e-6);
    merged.sort_by(|a, b| b.1.total_cmp(&a.1));
    merged.truncate(MAX_INFLUENCES.max(mesh.skin.per_vertex as usize));
    let total: f64 = merged.iter().map(|pull| pull.1).sum();
    // Dropped joints must not move the vertex at rest.
    let drift = merged.iter().map(|pull| pull.2).sum::<DVec3>() / total;
    let split = |&(joint, weight, moment): &(u32, f64, DVec3)| {
        (Influence { joint, weight: (weight / total) as f32 }, (moment / weight - drift).as_vec3())
    };
    merged.iter().map(split).unzip()
}

#[derive(Clone, Copy)]
struct Nearest {
    distance: f64,
    triangle: u32,
    point: DVec3,
}

pub fn to_nearest(cage: &Cage, mesh: &Mesh) -> (Skin, Vec<Vec3>) {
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
    let (lists, leads): (Vec<_>, Vec<_>) =
        nearest.par_iter().map(|found| influences_at(mesh, found.triangle as usize, found.point)).unzip();
    let skin = Skin::from_lists(&lists);
    let padded = |leads: Vec<Vec3>| {
        leads.into_iter().chain(std::iter::repeat(Vec3::ZERO)).take(skin.per_vertex as usize)
    };
    let leads = leads.into_iter().flat_map(padded).collect();
    (skin, leads)
}
