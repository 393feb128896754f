//! Clips the source again to tets grown by ε, so that fast mode's fragments overlap at seams.
//! It needs only the cage's connections, not its grid.

use super::clip::{Clipper, LATTICE_STEPS};
use super::{Cage, MicroMesh, corner_weights, geometry_key};
use crate::asset::Mesh;
use crate::cache::Cache;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::convert::Infallible;

/// The clipper's integers hold 2^15 tets either way, which is more than any mesh spans.
const MAX_LOCAL_COORDINATE: f64 = 32768.0;

/// A set of a tet's corners, with a bit for each. It stands for the vertex, edge or face that they span.
type CornerSet = usize;
const WHOLE_TET: CornerSet = 0b1111;

/// For each set of a tet's corners, the source triangles that come near what they span, by rising index.
type SourcesNear = [Vec<u32>; WHOLE_TET + 1];

fn corner_set(contains: impl Fn(usize) -> bool) -> CornerSet {
    (0..4).map(|corner| usize::from(contains(corner)) << corner).sum()
}

/// A point is near a set of corners if it has a weight of at most `reach` on each of the others.
fn sources_near(micro: &MicroMesh, reach: f32) -> SourcesNear {
    let set_of = |&local: &Vec3| {
        let weights = corner_weights(local);
        corner_set(|corner| weights[corner] > reach)
    };
    let vertex_sets: Vec<CornerSet> = micro.vertices.iter().map(set_of).collect();
    let mut near = SourcesNear::default();
    for fragment in &micro.fragments {
        let [a, b, c] = fragment.corners.map(|vertex| vertex_sets[vertex as usize]);
        for set in [a, b, c, WHOLE_TET] {
            if near[set].last() != Some(&fragment.source) {
                near[set].push(fragment.source);
            }
        }
    }
    near
}

/// Finds the source triangles that a grown tet may hold, from what its neighbours hold.
struct Neighbourhoods<'a> {
    cage: &'a Cage,
    /// What is near each part of each tet.
    near: Vec<SourcesNear>,
    /// The tets around each vertex of the cage.
    tets_at_vertex: Vec<Vec<usize>>,
}

impl<'a> Neighbourhoods<'a> {
    fn new(cage: &'a Cage, epsilon: f64) -> Self {
        // A point of a grown tet has at most this weight on the corners of a neighbour that they do not share.
        let reach = 4.0 * epsilon as f32;
        let near = cage.meshes.par_iter().map(|micro| sources_near(micro, reach)).collect();
        let mut tets_at_vertex = vec![Vec::new(); cage.vertices.len()];
        for (tet, corners) in cage.tets.iter().enumerate() {
            for &vertex in corners {
                tets_at_vertex[vertex as usize].push(tet);
            }
        }
        Self { cage, near, tets_at_vertex }
    }

    /// The tets that share a vertex with this one, and it too.
    fn touching(&self, tet: usize) -> Vec<usize> {
        let corners = self.cage.tets[tet].iter();
        let mut tets: Vec<usize> =
            corners.flat_map(|&vertex| &self.tets_at_vertex[vertex as usize]).copied().collect();
        tets.sort_unstable();
        tets.dedup();
        tets
    }

    /// The source triangles to clip to the grown tet, by rising index.
    fn sources(&self, tet: usize) -> Vec<u32> {
        // A twin is another tet of the same cell, which carries pieces that move apart from this one's.
        let Cage { vertices, tets, .. } = self.cage;
        let rest_corners = |tet: usize| tets[tet].map(|vertex| vertices[vertex as usize]);
        let is_twin = |&other: &usize| other != tet && rest_corners(other) == rest_corners(tet);
        let (twins, neighbours): (Vec<usize>, Vec<usize>) = self.touching(tet).into_iter().partition(is_twin);

        // Each neighbour gives what it has near the corners that the two share, or near any subset of them.
        let mut sources: Vec<u32> = Vec::new();
        for neighbour in neighbours {
            let shared = corner_set(|corner| tets[tet].contains(&tets[neighbour][corner]));
            for subset in (0..=WHOLE_TET).filter(|set| set & !shared == 0) {
                sources.extend(&self.near[neighbour][subset]);
            }
        }
        sources.sort_unstable();
        sources.dedup();

        // A triangle crosses a cell once, so one that a twin holds would be there twice over.
        let holds = |twin: usize, source: &u32| self.near[twin][WHOLE_TET].binary_search(source).is_ok();
        sources.retain(|source| !twins.iter().any(|&twin| holds(twin, source)));
        sources
    }
}

fn clip_to_grown_tet(cage: &Cage, tet: usize, mesh: &Mesh, sources: Vec<u32>, epsilon: f64) -> MicroMesh {
    let to_local = cage.rest_map(tet).inverse();
    let limit = DVec3::splat(MAX_LOCAL_COORDINATE);
    let to_lattice = |point| {
        let local = to_local.transform_point3(point).clamp(-limit, limit);
        (local * LATTICE_STEPS as f64).round().as_i64vec3()
    };
    let mut clipper = Clipper::grown(epsilon, sources.len());
    for source in sources {
        clipper.add(mesh.corners(source as usize).map(to_lattice), source);
    }
    let grown = clipper.finish();
    // An overlap of a few lattice steps can round a speck away, and a μMesh is never empty.
    if grown.fragments.is_empty() { cage.meshes[tet].clone() } else { grown }
}

/// Each μMesh that has fragments, with an overlap. `epsilon` is how far below zero a point's weight may go and still be kept.
pub fn with_overlap(cage: &Cage, mesh: &Mesh, epsilon: f64) -> Vec<MicroMesh> {
    let neighbourhoods = Neighbourhoods::new(cage, epsilon);
    let clip = |tet| clip_to_grown_tet(cage, tet, mesh, neighbourhoods.sources(tet), epsilon);
    (0..cage.surface_tets()).into_par_iter().map(clip).collect()
}

pub fn with_overlap_cached(cage: &Cage, mesh: &Mesh, epsilon: f64, cache: &Cache) -> Vec<MicroMesh> {
    let mut key = geometry_key(mesh).with(&cage.vertices).with(&cage.tets).with(&[epsilon]);
    for micro in &cage.meshes {
        key = key.with(&micro.vertices).with(&micro.fragments);
    }
    let Ok(meshes) =
        cache.get_or_make::<_, Infallible>("overlap", &key, || Ok(with_overlap(cage, mesh, epsilon)));
    meshes
}
