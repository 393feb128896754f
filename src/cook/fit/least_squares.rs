//! The least-squares problem whose unknowns are the cage's vertices.
//!
//! It asks the caged surface to lie on the true one and, far more weakly, each tet's edges to turn
//! and stretch as the space around its piece does. That settles what the surface leaves open, and
//! works against inversion. The matrix is the same in every pose, so it is factored once.

use super::refine::WeightedCell;
use super::topology::{CagedPiece, Topology};
use crate::asset::Binding;
use crate::cook::cell::BISECTIONS_PER_LEVEL;
use crate::cook::cholesky::{Cholesky, tet_entries};
use crate::cook::lanes::{self, BATCH_SIZE, LANE_COUNT, Lanes};
use crate::cook::motion::{ClipTime, Motion, PoseBatch};
use rayon::prelude::*;

/// The weight of a tet's edges beside its surface. More makes errors, and so inversions, worse.
const STIFFNESS: f64 = 1e-3;

/// The weights of one piece's terms.
#[derive(Clone, Copy)]
pub struct PieceWeights {
    pub surface: f64,
    /// The weight of each of its tet's edges.
    edge: f64,
}

impl PieceWeights {
    fn new(caged: &CagedPiece, emphasis: f64) -> Self {
        // Small cells stand where the error is, and their area alone would count for too little.
        let level = f64::from(caged.clipped.cell.depth) / f64::from(BISECTIONS_PER_LEVEL);
        let inverse_size = level.exp2();
        Self { surface: inverse_size * emphasis, edge: inverse_size * STIFFNESS * caged.piece.mass }
    }

    /// The weight of a corner's offset from the cell's centre in the right-hand side. The three edges
    /// that meet at a corner sum to four times that offset.
    pub fn corner_offset(&self) -> f64 {
        4.0 * self.edge
    }
}

/// The normal equations of one topology, factored.
pub struct LeastSquares<'a> {
    pub topology: &'a Topology<'a>,
    pub motion: &'a Motion<'a>,
    /// The weights of each of the topology's pieces.
    pub weights: Vec<PieceWeights>,
    pub matrix: Cholesky,
    cell_count: usize,
}

impl<'a> LeastSquares<'a> {
    pub fn new(topology: &'a Topology, cells: &[WeightedCell], motion: &'a Motion) -> Result<Self, String> {
        let weights_of = |caged: &CagedPiece| PieceWeights::new(caged, cells[caged.cell_index].emphasis);
        let weights: Vec<PieceWeights> = topology.pieces.iter().map(weights_of).collect();
        let entries = topology.pieces.iter().zip(&weights).flat_map(|(caged, weights)| {
            tet_entries(caged.tet, |a, b| {
                // The edges give the Laplacian of four corners that are all joined.
                let edge_term = if a == b { 3.0 * weights.edge } else { -weights.edge };
                weights.surface * caged.piece.mass_matrix.col(a)[b] + edge_term
            })
        });
        let matrix = Cholesky::factor(topology.vertices.len(), entries)
            .ok_or("no cage can be fitted to it; use `exact` mode")?;
        Ok(Self { topology, motion, weights, matrix, cell_count: cells.len() })
    }

    /// The best cage vertices for these poses, relative to the batch's origins.
    fn solve(&self, batch: &PoseBatch) -> Vec<Lanes<f64>> {
        let mut vectors = vec![[0.0; LANE_COUNT]; self.topology.vertices.len()];
        for (CagedPiece { clipped, piece, tet, .. }, weights) in
            self.topology.pieces.iter().zip(&self.weights)
        {
            let gradients = batch
                .rig_poses
                .each_ref()
                .map(|rig_pose| piece.deformation_gradient(self.motion.mesh, rig_pose));
            let integrals = piece.surface_integrals(batch);
            let rest_offsets = clipped.corner_offsets();
            for corner in 0..4 {
                let offset = lanes::from_poses(|pose| gradients[pose] * rest_offsets[corner]);
                let right_side = &mut vectors[tet[corner] as usize];
                for i in 0..LANE_COUNT {
                    right_side[i] +=
                        weights.surface * integrals[corner][i] + weights.corner_offset() * offset[i];
                }
            }
        }
        self.matrix.solve(&mut vectors);
        vectors
    }

    /// The farthest that each cell's surface strays in any of these poses, with the best vertices for each pose.
    pub fn cell_errors(&self, batches: &[PoseBatch]) -> Vec<f64> {
        self.cell_errors_with(batches, |batch| self.solve(batch))
    }

    /// The same, with the vertices where a binding takes them.
    pub fn bound_cell_errors(&self, binding: &Binding, batches: &[PoseBatch]) -> Vec<f64> {
        self.cell_errors_with(batches, |batch| {
            let deformers = batch.rig_poses.each_ref().map(|rig_pose| binding.deformer(rig_pose));
            let posed = |(vertex, &rest)| {
                lanes::from_poses(|pose| deformers[pose](vertex, rest) - batch.origins[pose])
            };
            self.topology.vertices.iter().enumerate().map(posed).collect()
        })
    }

    fn cell_errors_with(
        &self,
        batches: &[PoseBatch],
        vertices_in: impl Fn(&PoseBatch) -> Vec<Lanes<f64>> + Sync,
    ) -> Vec<f64> {
        let errors_in = |batch| self.cell_errors_in(batch, &vertices_in(batch));
        let worse = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
        batches.par_iter().map(errors_in).reduce_with(worse).unwrap_or_default()
    }

    fn cell_errors_in(&self, batch: &PoseBatch, vertices: &[Lanes<f64>]) -> Vec<f64> {
        let vertices: Vec<Lanes> = vertices.iter().map(lanes::to_f32).collect();
        let mut errors = vec![0.0_f64; self.cell_count];
        for &CagedPiece { cell_index, piece, tet, .. } in &self.topology.pieces {
            let corners = tet.map(|vertex| vertices[vertex as usize]);
            let mut squares = [0.0; BATCH_SIZE];
            for point in &piece.points {
                squares =
                    lanes::max(squares, lanes::length_squared(&point.error(&corners, &batch.positions)));
            }
            let worst = squares.into_iter().fold(0.0, f32::max).sqrt();
            errors[cell_index] = errors[cell_index].max(worst.into());
        }
        errors
    }

    /// The binding of a cage whose mesh has keys: the solution for each of them.
    pub fn bind_to_keys(&self) -> Binding {
        let solve_keys = |times: &[ClipTime]| {
            let batch = self.motion.batch(times);
            let vertices = self.solve(&batch);
            let mut keys = Vec::with_capacity(times.len() * vertices.len());
            for (pose, origin) in batch.origins[..times.len()].iter().enumerate() {
                keys.extend(vertices.iter().map(|vertex| (lanes::point(vertex, pose) + origin).as_vec3()));
            }
            keys
        };
        let keys = self.motion.times.par_chunks(BATCH_SIZE).flat_map_iter(solve_keys).collect();
        Binding { spans: self.motion.mesh.binding.spans.clone(), keys, ..Binding::default() }
    }
}
