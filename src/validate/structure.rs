//! Checks a cooked cage without tracing it, and lists its seams for rays to aim at.

use super::borders::{Borders, HalfEdge};
use super::fault::{Fault, FaultKind};
use crate::asset::Mesh;
use crate::cook::{Cage, LATTICE_STEPS, corner_weights};
use crate::layout::{NONE, Seam};
use glam::{DVec3, Vec3};
use rayon::prelude::*;

/// What a cage's fragments show of themselves.
pub struct Structure {
    /// The seams, tet by tet. There is always one, if the cage has any triangles.
    pub seams: Vec<Seam>,
    pub faults: Vec<Fault>,
}

/// A vertex as its cage vertices and their weights' bits, which is the same from every tet that it is in.
type VertexKey = [(u32, u32); 4];

/// The key of a point in the tet that has these corners.
fn vertex_key(corners: [u32; 4], local: Vec3) -> VertexKey {
    let mut key: VertexKey = std::array::from_fn(|corner| match corner_weights(local)[corner] {
        0.0 => (u32::MAX, 0),
        weight => (corners[corner], weight.to_bits()),
    });
    key.sort_unstable();
    key
}

/// The side of a fragment that runs between its first two corners, with no partner yet.
fn lone_seam([from, to, apex]: [Vec3; 3], tet: u32, source: u32) -> Seam {
    Seam { from, tet, to, source, apex, partner_tet: NONE, partner_apex: Vec3::ZERO, unused: 0 }
}

/// The seam of each use of an edge. Two that run against each other are partners.
fn paired_seams(uses: &[HalfEdge<VertexKey, Seam>]) -> Vec<Seam> {
    let with_partner =
        |own: Seam, other: Seam| Seam { partner_tet: other.tet, partner_apex: other.apex, ..own };
    match uses {
        [a, b] if a.is_rising != b.is_rising => {
            vec![with_partner(a.owner, b.owner), with_partner(b.owner, a.owner)]
        }
        _ => uses.iter().map(|half_edge| half_edge.owner).collect(),
    }
}

/// A cage, beside the mesh that it was cut from.
struct Examiner<'a> {
    cage: &'a Cage,
    mesh: &'a Mesh,
    borders: &'a Borders,
    /// How far rounding to the lattice may have moved a point.
    slack: f64,
}

impl Examiner<'_> {
    fn rest_position(&self, tet: u32, local: Vec3) -> DVec3 {
        self.cage.rest_map(tet as usize).transform_point3(local.as_dvec3())
    }

    /// The vertices that lie outside their tet, or off its lattice.
    fn stray_vertices(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (micro_mesh, tet) in self.cage.meshes.iter().zip(0..) {
            for &local in &micro_mesh.vertices {
                let is_inside = corner_weights(local).iter().all(|&weight| weight >= 0.0);
                let is_on_lattice = (local * LATTICE_STEPS as f32).fract() == Vec3::ZERO;
                if !(is_inside && is_on_lattice) {
                    faults.push(Fault::at_rest(
                        FaultKind::StrayVertex,
                        Some(tet),
                        self.rest_position(tet, local),
                    ));
                }
            }
        }
        faults
    }

    /// The source triangles that their fragments do not add up to.
    ///
    /// Vector areas are compared, since they add up exactly, whatever rounding does to slivers within a triangle.
    fn wrong_areas(&self) -> Vec<Fault> {
        let mut doubled_areas = vec![DVec3::ZERO; self.mesh.triangles.len()];
        let mut last_tets = vec![None; self.mesh.triangles.len()];
        for (micro_mesh, tet) in self.cage.meshes.iter().zip(0..) {
            let to_rest = self.cage.rest_map(tet as usize);
            for fragment in &micro_mesh.fragments {
                let [a, b, c] = micro_mesh.corners(fragment, &to_rest);
                doubled_areas[fragment.source as usize] += (b - a).cross(c - a);
                last_tets[fragment.source as usize] = Some(tet);
            }
        }
        let check = |triangle: usize| {
            let [a, b, c] = self.mesh.corners(triangle);
            let perimeter = a.distance(b) + b.distance(c) + c.distance(a);
            let allowed = 2.0 * self.slack * (perimeter + self.slack);
            let is_wrong = doubled_areas[triangle].distance((b - a).cross(c - a)) > allowed;
            is_wrong.then(|| Fault::at_rest(FaultKind::Area, last_tets[triangle], (a + b + c) / 3.0))
        };
        (0..self.mesh.triangles.len()).into_par_iter().filter_map(check).collect()
    }

    /// Whether an edge lies along an open side of its source triangle.
    fn is_on_source_border(&self, seam: &Seam) -> bool {
        let corners = self.mesh.corners(seam.source as usize);
        let ends = [seam.from, seam.to].map(|end| self.rest_position(seam.tet, end));
        let mut open_sides = (0..3).filter(|side| self.borders.flags[seam.source as usize] & 1 << side != 0);
        open_sides.any(|side| {
            let from = corners[(side + 1) % 3];
            let to = corners[(side + 2) % 3];
            ends.iter().all(|&end| (end - from).cross(to - from).length() <= self.slack * from.distance(to))
        })
    }

    /// The edges of one tet that have no partner within it, but for the source's own open ones.
    fn loose_edges(&self, tet: usize) -> Vec<HalfEdge<VertexKey, Seam>> {
        let micro_mesh = &self.cage.meshes[tet];
        let key = |local: Vec3| vertex_key(self.cage.tets[tet], local);
        let sides = micro_mesh.fragments.iter().flat_map(|fragment| {
            (0..3).map(move |side| {
                let [from, to, apex] = [0, 1, 2].map(|step| fragment.corners[(side + step) % 3]);
                HalfEdge::new(from, to, (fragment.source, apex))
            })
        });
        let mut half_edges: Vec<_> = sides.collect();
        half_edges.sort_unstable();

        let mut loose = Vec::new();
        for uses in HalfEdge::by_edge(&half_edges).filter(|uses| !HalfEdge::are_balanced(uses)) {
            let [lesser, greater] = uses[0].ends.map(|end| micro_mesh.vertices[end as usize]);
            let seams = uses.iter().map(|half_edge| {
                let [from, to] = if half_edge.is_rising { [lesser, greater] } else { [greater, lesser] };
                let (source, apex) = half_edge.owner;
                lone_seam([from, to, micro_mesh.vertices[apex as usize]], tet as u32, source)
            });
            // A border within the tet cannot be a seam, and most loose edges of foliage are borders.
            let [first, second] = [lesser, greater].map(corner_weights);
            let is_on_a_face = (0..4).any(|corner| first[corner] == 0.0 && second[corner] == 0.0);
            if is_on_a_face || !seams.clone().any(|seam| self.is_on_source_border(&seam)) {
                loose.extend(seams.map(|seam| HalfEdge::new(key(seam.from), key(seam.to), seam)));
            }
        }
        loose
    }

    /// One side of each fragment, for rays to aim at where nothing crosses between tets.
    fn fragment_edges(&self) -> Vec<Seam> {
        let mut edges = Vec::new();
        for (micro_mesh, tet) in self.cage.meshes.iter().zip(0..) {
            for fragment in &micro_mesh.fragments {
                let corners = fragment.corners.map(|corner| micro_mesh.vertices[corner as usize]);
                edges.push(lone_seam(corners, tet, fragment.source));
            }
        }
        edges
    }
}

impl Structure {
    pub fn of(cage: &Cage, mesh: &Mesh, borders: &Borders) -> Self {
        let slack = 2.0 * cage.voxel.length() / LATTICE_STEPS as f64;
        let examiner = Examiner { cage, mesh, borders, slack };
        let mut faults = [examiner.stray_vertices(), examiner.wrong_areas()].concat();

        // An edge that is loose in one tet must find its partner in another.
        let tets = (0..cage.tets.len()).into_par_iter();
        let mut loose: Vec<_> = tets.flat_map_iter(|tet| examiner.loose_edges(tet)).collect();
        loose.par_sort_by_key(|half_edge| half_edge.ends);
        let mut seams = Vec::new();
        for uses in HalfEdge::by_edge(&loose) {
            if !HalfEdge::are_balanced(uses) {
                if uses.iter().any(|half_edge| examiner.is_on_source_border(&half_edge.owner)) {
                    continue;
                }
                let Seam { from, to, tet, .. } = uses[0].owner;
                let middle = examiner.rest_position(tet, from.midpoint(to));
                faults.push(Fault::at_rest(FaultKind::UnpairedEdge, Some(tet), middle));
            }
            seams.extend(paired_seams(uses));
        }

        if seams.is_empty() {
            seams = examiner.fragment_edges();
        }
        seams.sort_by_key(|seam| seam.tet);
        Self { seams, faults }
    }
}
