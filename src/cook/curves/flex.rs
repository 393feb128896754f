//! How far a physical wind stirs each point of a groom.
//!
//! That follows from the point's distance to the nearest root of any strand: its height over the skin or the ground.
//! So all strands that pass one point move alike there, and a cage can carry them.

use crate::asset::{CurveSegment, Mesh};
use crate::cook::{Cage, CurveArc, corner_weights, spread};
use crate::layout::{Flex, MOST_LEAN_PERCENT};
use bytemuck::Zeroable;
use glam::{DMat4, DVec3, DVec4};
use rayon::prelude::*;
use rstar::RTree;

/// The most roots that distances are taken to, and the most tips that the usual length is taken from.
const MOST_ROOTS: usize = 100_000;
const MOST_TIPS: usize = 2000;
/// A usual strand reaches farther than this share of all.
const USUAL_RANK: f64 = 0.9;
/// A cantilever's tip moves by three quarters of its length times its slope. This factor gives a usual strand that.
const SWAY_FACTOR: f64 = 1.5;
/// The most arcs that a cage is fitted to, and how much more than any other point a root counts.
const MOST_ARCS: usize = 40_000;
const ROOT_WEIGHT: f64 = 8.0;
/// The sweeps of Gauss and Seidel's method, and the weight that holds a vertex still where few points tell of it.
const SWEEPS: usize = 64;
const DAMPING: f64 = 0.02;

/// A mesh's curves, as wind finds them.
pub struct Flexure<'a> {
    mesh: &'a Mesh,
    roots: RTree<[f64; 3]>,
    /// How far a usual strand reaches from the roots.
    pub strand_length: f64,
}

/// The flexes of a cage's vertices.
pub struct CageFlexes {
    pub flexes: Vec<Flex>,
    /// About how far it strays from the true stirring in a gale, in the mesh's units.
    pub error: f64,
}

/// One point that a cage is fitted to.
struct Sample {
    tet: usize,
    corner_weights: DVec4,
    weight: f64,
    /// The way from its root, and then its flex.
    value: DVec4,
}

impl<'a> Flexure<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        let strands = Vec::from_iter(mesh.strands());
        let root_of = |strand: &[CurveSegment]| strand[0].centre_line(&mesh.positions).0[0].to_array();
        let roots = RTree::bulk_load(spread(&strands, MOST_ROOTS).into_iter().map(root_of).collect());
        let mut flexure = Self { mesh, roots, strand_length: 0.0 };
        let reach_of = |strand: &[CurveSegment]| {
            let last = &strand[strand.len() - 1];
            flexure.way_from_root(last, last.centre_line(&mesh.positions).0[3]).length()
        };
        let mut reaches = Vec::from_iter(spread(&strands, MOST_TIPS).into_iter().map(reach_of));
        reaches.sort_by(f64::total_cmp);
        flexure.strand_length = reaches[(USUAL_RANK * reaches.len() as f64) as usize];
        flexure
    }

    /// The farthest that a usual strand's tip is stirred.
    pub fn greatest_sway(&self) -> f64 {
        self.length_at(self.strand_length) * f64::from(MOST_LEAN_PERCENT) / 100.0
    }

    fn way_from_root(&self, segment: &CurveSegment, point: DVec3) -> DVec3 {
        let own = self.mesh.segments[segment.strand as usize].centre_line(&self.mesh.positions).0[0];
        let other = self.roots.nearest_neighbor(point.to_array()).map_or(own, |&root| root.into());
        point - if point.distance_squared(own) < point.distance_squared(other) { own } else { other }
    }

    /// `Flex::length` at this distance from the roots. It starts flat, as a cantilever does.
    fn length_at(&self, distance: f64) -> f64 {
        SWAY_FACTOR * distance * distance / (distance + self.strand_length).max(f64::MIN_POSITIVE)
    }

    fn value_at(&self, segment: &CurveSegment, point: DVec3) -> DVec4 {
        let from_root = self.way_from_root(segment, point);
        from_root.extend(self.length_at(from_root.length()))
    }

    fn flex_of(&self, value: DVec4) -> Flex {
        let from_root = if self.mesh.binding.is_empty() { value.truncate() } else { DVec3::ZERO };
        Flex { from_root: from_root.as_vec3(), length: value.w as f32 }
    }

    /// The flex of each of the mesh's own vertices.
    pub fn of_vertices(&self) -> Vec<Flex> {
        let mut users = vec![None; self.mesh.positions.len()];
        for segment in self.mesh.segments.iter().rev() {
            users[segment.vertices()].fill(Some(segment));
        }
        let of_vertex = |(user, position): (&Option<&CurveSegment>, &glam::Vec3)| {
            user.map_or(Flex::zeroed(), |segment| self.flex_of(self.value_at(segment, position.as_dvec3())))
        };
        users.par_iter().zip(&self.mesh.positions).map(of_vertex).collect()
    }

    fn samples_of(&self, cage: &Cage, arc: &CurveArc) -> [Sample; 3] {
        let segment = &self.mesh.segments[arc.segment as usize];
        let line = segment.centre_line(&self.mesh.positions);
        // Exact mode stirs the control vertices, and the curve follows those.
        let values = segment.curve(|vertex| self.value_at(segment, self.mesh.positions[vertex].as_dvec3()));
        let to_local = cage.rest_map(arc.tet as usize).inverse();
        let [from, to] = arc.parameters();
        [from, from.midpoint(to), to].map(|u| Sample {
            tet: arc.tet as usize,
            corner_weights: corner_weights(to_local.transform_point3(line.at(u)).as_vec3())
                .map(f64::from)
                .into(),
            weight: if u == 0.0 && segment.strand == arc.segment { ROOT_WEIGHT } else { 1.0 },
            value: values.at(u),
        })
    }

    /// The flexes with which a cage's vertices come closest, by least squares.
    pub fn of_cage(&self, cage: &Cage) -> CageFlexes {
        let arcs = spread(&cage.arcs, MOST_ARCS);
        let samples: Vec<Sample> = arcs.par_iter().flat_map_iter(|arc| self.samples_of(cage, arc)).collect();

        // Gather the normal equations: a matrix for each tet, and a right side for each vertex.
        let mut matrices = vec![DMat4::ZERO; cage.tets.len()];
        let mut loads = vec![DVec4::ZERO; cage.vertices.len()];
        for &Sample { tet, corner_weights, weight, value } in &samples {
            for (corner, &vertex) in cage.tets[tet].iter().enumerate() {
                *matrices[tet].col_mut(corner) += corner_weights * (weight * corner_weights[corner]);
                loads[vertex as usize] += value * (weight * corner_weights[corner]);
            }
        }
        let mut rows: Vec<Vec<(usize, f64)>> = vec![Vec::new(); cage.vertices.len()];
        for (corners, matrix) in cage.tets.iter().zip(&matrices).filter(|(_, matrix)| **matrix != DMat4::ZERO)
        {
            for (corner, &vertex) in corners.iter().enumerate() {
                rows[vertex as usize].extend(
                    corners.map(|other| other as usize).into_iter().zip(matrix.col(corner).to_array()),
                );
            }
        }

        let mut values = vec![DVec4::ZERO; cage.vertices.len()];
        for _ in 0..SWEEPS {
            for (vertex, row) in rows.iter().enumerate() {
                let own: f64 =
                    row.iter().filter(|&&(other, _)| other == vertex).map(|&(_, entry)| entry).sum();
                let pull: DVec4 = row.iter().map(|&(other, entry)| values[other] * entry).sum();
                values[vertex] = (loads[vertex] - pull + values[vertex] * own) / (own + DAMPING);
            }
        }

        let squared_error = |sample: &Sample| {
            let at_corners = DVec4::from(cage.tets[sample.tet].map(|vertex| values[vertex as usize].w));
            (at_corners.dot(sample.corner_weights) - sample.value.w).powi(2)
        };
        let rms = (samples.iter().map(squared_error).sum::<f64>() / samples.len() as f64).sqrt();
        CageFlexes {
            error: (2.0 * rms * f64::from(MOST_LEAN_PERCENT) / 100.0).min(self.greatest_sway()),
            flexes: values.into_iter().map(|value| self.flex_of(value)).collect(),
        }
    }
}
