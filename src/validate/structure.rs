//! Checks a cooked cage without tracing it, and lists its seams for rays to aim at.

use super::borders::{Borders, Edge, balanced, edge};
use super::fault::{Fault, FaultKind};
use crate::asset::Mesh;
use crate::cook::{Cage, LATTICE_STEPS, corner_weights};
use crate::layout::Seam;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

pub struct Structure {
    /// Tet by tet, and never empty.
    pub seams: Vec<Seam>,
    pub faults: Vec<Fault>,
}

/// A vertex as its cage vertices and their weights' bits, which is the same from every tet it is in.
type Identity = [(u32, u32); 4];

fn identity(corners: [u32; 4], local: Vec3) -> Identity {
    let mut parts: Identity = std::array::from_fn(|k| match corner_weights(local)[k] {
        0.0 => (u32::MAX, 0),
        weight => (corners[k], weight.to_bits()),
    });
    parts.sort_unstable();
    parts
}

struct Examiner<'a> {
    cage: &'a Cage,
    mesh: &'a Mesh,
    borders: &'a Borders,
    /// How far rounding to the lattice may have moved a point.
    slack: f64,
}

impl Examiner<'_> {
    fn rest(&self, tet: u32, local: Vec3) -> DVec3 {
        self.cage.rest_map(tet as usize).transform_point3(local.as_dvec3())
    }

    fn stray_vertices(&self) -> Vec<Fault> {
        let sound = |local: Vec3| {
            corner_weights(local).iter().all(|&weight| weight >= 0.0)
                && (local * LATTICE_STEPS as f32).fract() == Vec3::ZERO
        };
        let vertices = self
            .cage
            .meshes
            .iter()
            .zip(0..)
            .flat_map(|(micro, tet)| micro.vertices.iter().map(move |&local| (tet, local)));
        vertices
            .filter(|vertex| !sound(vertex.1))
            .map(|(tet, local)| Fault::at_rest(FaultKind::StrayVertex, Some(tet), self.rest(tet, local)))
            .collect()
    }

    /// Vector areas add up exactly, whatever rounding does to slivers within a triangle.
    fn wrong_areas(&self) -> Vec<Fault> {
        let mut sums = vec![(DVec3::ZERO, None); self.mesh.triangles.len()];
        for (micro, tet) in self.cage.meshes.iter().zip(0..) {
            let map = self.cage.rest_map(tet as usize);
            for fragment in &micro.fragments {
                let ([a, b, c], sum) = (micro.corners(fragment, &map), &mut sums[fragment.source as usize]);
                *sum = (sum.0 + (b - a).cross(c - a), Some(tet));
            }
        }
        let check = |(triangle, &(sum, tet)): (usize, &(DVec3, Option<u32>))| {
            let [a, b, c] = self.mesh.corners(triangle);
            let perimeter = a.distance(b) + b.distance(c) + c.distance(a);
            (sum.distance((b - a).cross(c - a)) > 2.0 * self.slack * (perimeter + self.slack))
                .then(|| Fault::at_rest(FaultKind::Area, tet, (a + b + c) / 3.0))
        };
        sums.par_iter().enumerate().filter_map(check).collect()
    }

    fn on_source_border(&self, seam: &Seam) -> bool {
        let (corners, ends) = (
            self.mesh.corners(seam.source as usize),
            [seam.from, seam.to].map(|end| self.rest(seam.tet, end)),
        );
        (0..3).filter(|k| self.borders.flags[seam.source as usize] >> k & 1 == 1).any(|k| {
            let (from, to) = (corners[(k + 1) % 3], corners[(k + 2) % 3]);
            ends.iter().all(|&end| (end - from).cross(to - from).length() <= self.slack * from.distance(to))
        })
    }

    /// The edges of one tet that have no partner within it, but for the source's own open ones.
    fn loose_edges(&self, tet: usize) -> Vec<Edge<Identity, Seam>> {
        let (micro, corners) = (&self.cage.meshes[tet], self.cage.tets[tet]);
        let sides = micro.fragments.iter().flat_map(|fragment| {
            (0..3).map(|k| edge(fragment.corners[k], fragment.corners[(k + 1) % 3], fragment.source))
        });
        let mut edges: Vec<_> = sides.collect();
        edges.sort_unstable();
        let mut loose = Vec::new();
        for group in edges.chunk_by(|a, b| a.0 == b.0).filter(|group| !balanced(group)) {
            let seams = group.iter().map(|&(ends, direction, source)| {
                let [from, to] = if direction > 0 { ends } else { [ends[1], ends[0]] }
                    .map(|end| micro.vertices[end as usize]);
                Seam { from, tet: tet as u32, to, source }
            });
            // A border within the tet cannot be a seam, and most loose edges of foliage are borders.
            let [from, to] = group[0].0.map(|end| corner_weights(micro.vertices[end as usize]));
            if (0..4).any(|k| from[k] == 0.0 && to[k] == 0.0)
                || !seams.clone().any(|seam| self.on_source_border(&seam))
            {
                loose.extend(
                    seams.map(|seam| edge(identity(corners, seam.from), identity(corners, seam.to), seam)),
                );
            }
        }
        loose
    }
}

impl Structure {
    pub fn of(cage: &Cage, mesh: &Mesh, borders: &Borders) -> Self {
        let examiner =
            Examiner { cage, mesh, borders, slack: 2.0 * cage.voxel.length() / LATTICE_STEPS as f64 };
        let (mut seams, mut faults) =
            (Vec::new(), [examiner.stray_vertices(), examiner.wrong_areas()].concat());
        let mut loose: Vec<_> =
            (0..cage.tets.len()).into_par_iter().flat_map_iter(|tet| examiner.loose_edges(tet)).collect();
        loose.par_sort_by_key(|edge| edge.0);
        for group in loose.chunk_by(|a, b| a.0 == b.0) {
            let seam = group[0].2;
            if !balanced(group) {
                if group.iter().any(|edge| examiner.on_source_border(&edge.2)) {
                    continue;
                }
                faults.push(Fault::at_rest(
                    FaultKind::UnpairedEdge,
                    Some(seam.tet),
                    examiner.rest(seam.tet, seam.from.midpoint(seam.to)),
                ));
            }
            seams.extend(group.iter().map(|edge| edge.2));
        }
        if seams.is_empty() {
            // Nothing crosses between tets, so the rays aim at the fragments' own edges.
            let edges = cage.meshes.iter().zip(0..).flat_map(|(micro, tet)| {
                let corner = |index: u32| micro.vertices[index as usize];
                micro.fragments.iter().map(move |fragment| Seam {
                    from: corner(fragment.corners[0]),
                    tet,
                    to: corner(fragment.corners[1]),
                    source: fragment.source,
                })
            });
            seams.extend(edges);
        }
        seams.sort_by_key(|seam| seam.tet);
        Self { seams, faults }
    }
}
