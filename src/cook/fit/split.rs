//! Splits cage vertices into twins, so that pieces which move apart have tets of their own.
//!
//! Pieces that touch share the corners of the face, edge or vertex where they do, which keeps seams
//! closed. Others at the same vertex share it only if they would take it along the same path.

use super::topology::{CagedPiece, Topology};
use crate::cook::corner_weights;
use crate::cook::lanes::{self, BATCH_SIZE};
use crate::cook::motion::{Motion, PathSignature, PoseBatch};
use crate::cook::tracked::{SHARED_POINT_LEEWAY, TrackedPoint};
use crate::disjoint_sets::DisjointSets;
use glam::{DVec3, DVec4};
use rayon::prelude::*;

/// Points of two pieces touch if they stay within this many weld distances. That is wider than within
/// a piece, since each tracked point stands for every point that is together with it.
const TOUCHING_LEEWAY: f64 = 3.0 * SHARED_POINT_LEEWAY;

/// One corner of one piece's tet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PieceCorner {
    /// Corner k of piece p has the index 4p + k.
    index: u32,
}

impl PieceCorner {
    fn new(piece: u32, corner: usize) -> Self {
        Self { index: 4 * piece + corner as u32 }
    }

    fn piece(self) -> usize {
        self.index as usize / 4
    }

    fn corner(self) -> usize {
        self.index as usize % 4
    }
}

/// A piece's use of a vertex of the unsplit cage. These sort by vertex, and then by group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct VertexUse {
    vertex: u32,
    /// Uses in one group must keep one vertex, because their pieces touch.
    group: u32,
    user: PieceCorner,
}

/// The vertices that one vertex of the unsplit cage becomes.
struct Twins {
    count: usize,
    /// Which of them each of its users gets.
    assignments: Vec<(PieceCorner, u32)>,
}

/// Gives twins to the vertices whose pieces would part by more than `max_distance` in any of these poses.
pub fn split<'a>(
    unsplit: Topology<'a>,
    motion: &Motion,
    batches: &[PoseBatch],
    max_distance: f64,
) -> Topology<'a> {
    let mut pieces = unsplit.pieces;
    let mut groups = group_touching_corners(&pieces, motion);
    let mut uses = Vec::with_capacity(4 * pieces.len());
    for (piece, caged) in (0..).zip(&pieces) {
        for (corner, &vertex) in caged.tet.iter().enumerate() {
            let user = PieceCorner::new(piece, corner);
            uses.push(VertexUse { vertex, group: groups.find(user.index), user });
        }
    }
    uses.par_sort_unstable();

    let twins_of_vertices: Vec<Twins> = uses
        .par_chunk_by(|a, b| a.vertex == b.vertex)
        .map(|uses| choose_twins(uses, &pieces, motion, batches, max_distance))
        .collect();

    let mut vertices = Vec::new();
    for (&position, twins) in unsplit.vertices.iter().zip(twins_of_vertices) {
        let first_twin = vertices.len();
        for (user, twin) in twins.assignments {
            pieces[user.piece()].tet[user.corner()] = first_twin as u32 + twin;
        }
        vertices.resize(first_twin + twins.count, position);
    }
    Topology { vertices, pieces }
}

/// Gives each group of one vertex's uses the first twin whose path is near its own, or else a new twin.
fn choose_twins(
    uses: &[VertexUse],
    pieces: &[CagedPiece],
    motion: &Motion,
    batches: &[PoseBatch],
    max_distance: f64,
) -> Twins {
    let mut twin_paths: Vec<Vec<DVec3>> = Vec::new();
    let mut assignments = Vec::with_capacity(uses.len());
    for group in uses.chunk_by(|a, b| a.group == b.group) {
        // A vertex's only group has none to be compared with, and needs no path.
        let is_only_group = group.len() == uses.len();
        let path = if is_only_group { vec![] } else { predict_path(group, pieces, motion, batches) };
        let is_near = |twin_path: &Vec<DVec3>| {
            twin_path.iter().zip(&path).all(|(a, b)| a.distance_squared(*b) <= max_distance * max_distance)
        };
        let twin = twin_paths.iter().position(is_near).unwrap_or(twin_paths.len());
        if twin == twin_paths.len() {
            twin_paths.push(path);
        }
        assignments.extend(group.iter().map(|vertex_use| (vertex_use.user, twin as u32)));
    }
    Twins { count: twin_paths.len(), assignments }
}

/// Where a group's pieces would take their common vertex, in every pose.
///
/// Each piece carries it as an offset from its own centre of mass, and the pieces count by their mass.
fn predict_path(
    group: &[VertexUse],
    pieces: &[CagedPiece],
    motion: &Motion,
    batches: &[PoseBatch],
) -> Vec<DVec3> {
    let mut sums = vec![DVec3::ZERO; BATCH_SIZE * batches.len()];
    let mut mass = 0.0;
    for &VertexUse { user, .. } in group {
        let CagedPiece { clipped, piece, .. } = pieces[user.piece()];
        // This offset and the centre below are both multiplied by the piece's mass.
        let corner_masses = piece.mass_matrix * DVec4::ONE;
        let corners = &clipped.rest_corners;
        let offset: DVec3 = (0..4).map(|k| (corners[user.corner()] - corners[k]) * corner_masses[k]).sum();
        for (batch, sums) in batches.iter().zip(sums.chunks_mut(BATCH_SIZE)) {
            let integrals = piece.surface_integrals(batch);
            for (pose, sum) in sums.iter_mut().enumerate() {
                let centre: DVec3 = integrals.iter().map(|integral| lanes::point(integral, pose)).sum();
                *sum += centre + piece.deformation_gradient(motion.mesh, &batch.rig_poses[pose]) * offset;
            }
        }
        mass += piece.mass;
    }
    sums.into_iter().map(|sum| sum / mass).collect()
}

/// A tracked point on a face, an edge or a corner of its cell.
struct BoundaryPoint {
    /// The cage vertices that it has a weight on, each with the bits of that weight. This is the same in
    /// every cell that has the point.
    location: [(u32, u32); 4],
    piece: u32,
    /// Whether it has a weight on each corner of its piece's tet.
    has_weight: [bool; 4],
    signature: PathSignature,
}

impl BoundaryPoint {
    /// Returns `None` for a point inside the cell.
    fn new(point: &TrackedPoint, piece: u32, tet: [u32; 4], motion: &Motion) -> Option<Self> {
        let weights = corner_weights(point.local);
        if !weights.contains(&0.0) {
            return None;
        }
        let has_weight = weights.map(|weight| weight != 0.0);
        let mut location = [(u32::MAX, 0); 4];
        for (entry, corner) in location.iter_mut().zip((0..4).filter(|&corner| has_weight[corner])) {
            *entry = (tet[corner], weights[corner].to_bits());
        }
        let signature = motion.signature(point.triangle, point.barycentrics.as_dvec3());
        Some(Self { location, piece, has_weight, signature })
    }

    /// The corners that it has a weight on, in the order of `location`.
    fn corners(&self) -> impl Iterator<Item = PieceCorner> {
        (0..4).filter(|&corner| self.has_weight[corner]).map(|corner| PieceCorner::new(self.piece, corner))
    }
}

/// Groups the corners that pieces need in common because they touch. The members are [`PieceCorner`] indices.
fn group_touching_corners(pieces: &[CagedPiece], motion: &Motion) -> DisjointSets {
    let mut points: Vec<BoundaryPoint> = pieces
        .par_iter()
        .enumerate()
        .flat_map_iter(|(piece, caged)| {
            let points = caged.piece.points.iter();
            points.filter_map(move |point| BoundaryPoint::new(point, piece as u32, caged.tet, motion))
        })
        .collect();
    points.par_sort_unstable_by_key(|point| (point.location, point.piece));

    let mut groups = DisjointSets::new(4 * pieces.len());
    for coincident in points.chunk_by(|a, b| a.location == b.location) {
        for (index, point) in coincident.iter().enumerate() {
            for other in &coincident[..index] {
                if motion.stay_together(other.signature, point.signature, TOUCHING_LEEWAY) {
                    for (a, b) in point.corners().zip(other.corners()) {
                        groups.union(a.index, b.index);
                    }
                }
            }
        }
    }
    groups
}
