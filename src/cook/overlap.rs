//! Clips the source again to tets grown by ε, so that fast mode's fragments overlap at seams.
//! It needs only the cage's connections, not its grid.

use super::clip::{Clipper, ONE};
use super::{Cage, MicroMesh, corner_weights, geometry_key};
use crate::asset::Mesh;
use crate::cache::Cache;
use glam::DVec3;
use rayon::prelude::*;
use std::convert::Infallible;

/// The source triangles that come near each face, edge and corner of a tet, indexed by the set of
/// corners that span it. The last entry is the whole tet.
fn near_boundary(micro: &MicroMesh, reach: f32) -> [Vec<u32>; 16] {
    let mut near: [Vec<u32>; 16] = Default::default();
    let span =
        |local| (0..).zip(corner_weights(local)).map(|(k, weight)| usize::from(weight > reach) << k).sum();
    let spans: Vec<usize> = micro.vertices.iter().copied().map(span).collect();
    for fragment in &micro.fragments {
        for span in fragment.corners.map(|corner| spans[corner as usize]).into_iter().chain([15]) {
            if near[span].last() != Some(&fragment.source) {
                near[span].push(fragment.source);
            }
        }
    }
    near
}

/// `epsilon` is how far below zero a point's weight may go and still be kept.
pub fn with_overlap(cage: &Cage, mesh: &Mesh, epsilon: f64) -> Vec<MicroMesh> {
    // A point of a grown tet has at most this weight on the corners of a neighbour that they do not share.
    let reach = 4.0 * epsilon as f32;
    let near: Vec<_> = cage.meshes.par_iter().map(|micro| near_boundary(micro, reach)).collect();
    let mut around = vec![Vec::new(); cage.vertices.len()];
    for (tet, corners) in cage.tets.iter().enumerate() {
        corners.iter().for_each(|&corner| around[corner as usize].push(tet));
    }
    let grow = |(tet, corners): (usize, &[u32; 4])| {
        let mut neighbours: Vec<usize> =
            corners.iter().flat_map(|&corner| &around[corner as usize]).copied().collect();
        neighbours.sort_unstable();
        neighbours.dedup();
        let places = |tet: usize| cage.tets[tet].map(|corner| cage.vertices[corner as usize]);
        let (twins, neighbours): (Vec<usize>, Vec<usize>) =
            neighbours.into_iter().partition(|&other| other != tet && places(other) == places(tet));
        let mut sources: Vec<u32> = Vec::new();
        for other in neighbours {
            let shared: usize =
                (0..4).map(|k| usize::from(corners.contains(&cage.tets[other][k])) << k).sum();
            (0..16).filter(|span| span & !shared == 0).for_each(|span| sources.extend(&near[other][span]));
        }
        sources.sort_unstable();
        sources.dedup();
        // A triangle crosses a cell once, so one that a twin holds would be there twice over.
        sources.retain(|source| twins.iter().all(|&twin| near[twin][15].binary_search(source).is_err()));

        let to_local = cage.rest_map(tet).inverse();
        // The clipper's integers hold 2^15 tets either way, which is more than any mesh spans.
        let quantise = |point| {
            (to_local.transform_point3(point).clamp(DVec3::splat(-32768.0), DVec3::splat(32768.0))
                * ONE as f64)
                .round()
                .as_i64vec3()
        };
        let mut clipper = Clipper::grown(epsilon, sources.len());
        for source in sources {
            clipper.add(mesh.corners(source as usize).map(quantise), source);
        }
        let grown = clipper.finish();
        // An overlap of a few lattice steps can round a speck away, and a μMesh is never empty.
        if grown.fragments.is_empty() { cage.meshes[tet].clone() } else { grown }
    };
    cage.tets.par_iter().enumerate().map(grow).collect()
}

pub fn with_overlap_cached(cage: &Cage, mesh: &Mesh, epsilon: f64, cache: &Cache) -> Vec<MicroMesh> {
    let key = geometry_key(mesh).with(&cage.vertices).with(&cage.tets).with(&[epsilon]);
    let key = cage.meshes.iter().fold(key, |key, micro| key.with(&micro.vertices).with(&micro.fragments));
    let Ok(meshes) =
        cache.get_or_make::<_, Infallible>("overlap", &key, || Ok(with_overlap(cage, mesh, epsilon)));
    meshes
}
