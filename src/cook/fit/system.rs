//! The least-squares problem whose unknowns are the cage's vertices.
//!
//! It asks the caged surface to lie on the true one and, far more weakly, each tet's edges to turn
//! and stretch as the space around its piece does. That settles what the surface leaves open, and
//! works against inversion. The matrix is the same in every pose, so it is factored once.

use super::refine::Leaf;
use super::split::{Carried, Layout};
use crate::asset::Binding;
use crate::cook::cholesky::Cholesky;
use crate::cook::motion::{BATCH, Batch, Lanes, Motion, lane, lanes};
use crate::cook::probe::{greater, squares};
use rayon::prelude::*;

/// The weight of a tet's edges beside its surface. More makes errors, and so inversions, worse.
const STIFFNESS: f64 = 1e-3;

pub struct System<'a> {
    pub layout: &'a Layout<'a>,
    pub motion: &'a Motion<'a>,
    /// For each piece: the weight of its surface, and of each of its tet's edges.
    pub weights: Vec<[f64; 2]>,
    pub factor: Cholesky,
    leaves: usize,
}

impl<'a> System<'a> {
    pub fn new(layout: &'a Layout, leaves: &[Leaf], motion: &'a Motion) -> Result<Self, String> {
        let weights = |carried: &Carried| {
            // Small cells stand where the error is, and their area alone would count for too little.
            let weight = (f64::from(carried.cut.cell.depth) / 3.0).exp2();
            [weight * leaves[carried.leaf].emphasis, weight * STIFFNESS * carried.piece.total]
        };
        let weights: Vec<[f64; 2]> = layout.pieces.iter().map(weights).collect();
        let entries = layout.pieces.iter().zip(&weights).flat_map(
            |(&Carried { piece, corners, .. }, &[surface, edge])| {
                (0..4).flat_map(|a| (a..4).map(move |b| (a, b))).map(move |(a, b)| {
                    let value = surface * piece.mass.col(a)[b] + if a == b { 3.0 * edge } else { -edge };
                    (corners[a] as usize, corners[b] as usize, value)
                })
            },
        );
        let factor = Cholesky::of(layout.vertices.len(), entries)
            .ok_or("no cage can be fitted to it; use `exact` mode")?;
        Ok(Self { layout, motion, weights, factor, leaves: leaves.len() })
    }

    /// The best vertices for these poses, around the batch's origins.
    fn solve(&self, batch: &Batch) -> Vec<Lanes<f64>> {
        let mut sides = vec![[0.0; 3 * BATCH]; self.layout.vertices.len()];
        for (Carried { cut, piece, corners, .. }, [surface, edge]) in
            self.layout.pieces.iter().zip(&self.weights)
        {
            let gradients = batch.stances.each_ref().map(|rig_pose| piece.gradient(self.motion, rig_pose));
            for ((&corner, moment), spoke) in corners.iter().zip(piece.moments(batch)).zip(cut.spokes()) {
                let (side, spoke) = (&mut sides[corner as usize], lanes(|pose| gradients[pose] * spoke));
                (0..3 * BATCH).for_each(|i| side[i] += surface * moment[i] + 4.0 * edge * spoke[i]);
            }
        }
        self.factor.solve(&mut sides);
        sides
    }

    /// The worst of each leaf.
    pub fn errors(&self, batches: &[Batch]) -> Vec<f64> {
        let of_batch = |batch: &Batch| {
            let solved: Vec<Lanes> =
                self.solve(batch).iter().map(|vertex| vertex.map(|value| value as f32)).collect();
            let mut errors = vec![0.0_f64; self.leaves];
            for &Carried { leaf, piece, corners, .. } in &self.layout.pieces {
                let posed = corners.map(|corner| solved[corner as usize]);
                let gaps = piece.probes.iter().map(|probe| squares(&probe.gap(&posed, &batch.truth)));
                let worst = gaps.fold([0.0; BATCH], greater).into_iter().fold(0.0, f32::max);
                errors[leaf] = errors[leaf].max(worst.sqrt().into());
            }
            errors
        };
        let worse = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
        batches.par_iter().map(of_batch).reduce_with(worse).unwrap_or_default()
    }

    /// Solves for each of the mesh's keys.
    pub fn keys(&self) -> Binding {
        let of_batch = |moments: &[_]| {
            let batch = self.motion.batch(moments);
            let solved = self.solve(&batch);
            let of_pose =
                |pose| solved.iter().map(move |vertex| (lane(vertex, pose) + batch.origins[pose]).as_vec3());
            (0..moments.len()).flat_map(of_pose).collect::<Vec<_>>()
        };
        let keys = self.motion.moments.par_chunks(BATCH).flat_map_iter(of_batch).collect();
        Binding { spans: self.motion.mesh.binding.spans.clone(), keys, ..Binding::default() }
    }
}
