//! The least-squares problem whose unknowns are the cage's vertices.
//!
//! It asks the caged surface to lie on the true one and, far more weakly, each tet's edges to turn
//! and stretch as the space around its piece does. That settles what the surface leaves open, and
//! works against inversion. The matrix is the same in every pose, so it is factored once.

use super::cholesky::Cholesky;
use super::piece::tune;
use super::refine::Leaf;
use super::split::{Carried, Layout};
use crate::asset::Binding;
use crate::cook::motion::{BATCH, Batch, Lanes, Motion, lane, lanes};
use crate::cook::probe::{greater, squares};
use crate::cook::tet_map;
use glam::DVec3;
use rayon::prelude::*;

pub struct System<'a> {
    pub layout: &'a Layout<'a>,
    pub motion: &'a Motion<'a>,
    /// For each piece: the weight of its surface, and of each of its tet's edges.
    pub weights: Vec<[f64; 2]>,
    pub factor: Cholesky,
}

/// How one leaf fares in the poses that were tried.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub error: f64,
    /// A tet is inside out where the space around its piece is not.
    pub inverted: bool,
}

impl<'a> System<'a> {
    pub fn new(layout: &'a Layout, leaves: &[Leaf], motion: &'a Motion) -> Result<Self, String> {
        let (gamma, stiff) = (tune("GAMMA", 0.5), tune("STIFF", 1e-3));
        let weights = |carried: &Carried| {
            let Leaf { emphasis, stiffness, .. } = leaves[carried.leaf];
            let weight = (gamma * f64::from(carried.cut.cell.depth) * 2.0 / 3.0).exp2();
            [weight * emphasis, weight * stiff * stiffness * carried.piece.total]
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
        Ok(Self { layout, motion, weights, factor })
    }

    /// The best vertices for these poses, around the batch's origins, and whether each piece is mirrored in each.
    fn solve(&self, batch: &Batch) -> (Vec<Lanes<f64>>, Vec<[bool; BATCH]>) {
        let (mut sides, mut mirrored) = (vec![[0.0; 3 * BATCH]; self.layout.vertices.len()], Vec::new());
        for (Carried { cut, piece, corners, .. }, [surface, edge]) in
            self.layout.pieces.iter().zip(&self.weights)
        {
            let gradients = batch.stances.each_ref().map(|stance| piece.gradient(self.motion, stance));
            mirrored.push(gradients.map(|gradient| gradient.determinant() < 0.0));
            for ((&corner, moment), spoke) in corners.iter().zip(piece.moments(batch)).zip(cut.spokes()) {
                let (side, spoke) = (&mut sides[corner as usize], lanes(|pose| gradients[pose] * spoke));
                (0..3 * BATCH).for_each(|i| side[i] += surface * moment[i] + 4.0 * edge * spoke[i]);
            }
        }
        self.factor.solve(&mut sides);
        (sides, mirrored)
    }

    /// For each leaf.
    pub fn outcomes(&self, batches: &[Batch]) -> Vec<Outcome> {
        let leaves = self.layout.pieces.last().map_or(0, |carried| carried.leaf + 1);
        let of_batch = |batch: &Batch| {
            let ((solved, mirrored), mut outcomes) = (self.solve(batch), vec![Outcome::default(); leaves]);
            let rounded: Vec<Lanes> = solved.iter().map(|vertex| vertex.map(|value| value as f32)).collect();
            for (&Carried { leaf, cut, piece, corners }, mirrored) in self.layout.pieces.iter().zip(mirrored)
            {
                let posed = corners.map(|corner| rounded[corner as usize]);
                let worst = piece
                    .probes
                    .iter()
                    .map(|probe| squares(&probe.gap(&posed, &batch.truth)))
                    .fold([0.0; BATCH], greater);
                let left_handed =
                    |corners: [DVec3; 4]| tet_map(&corners, [0, 1, 2, 3]).matrix3.determinant() < 0.0;
                let at_rest = left_handed(cut.rest);
                let inverted = |pose| {
                    left_handed(corners.map(|corner| lane(&solved[corner as usize], pose)))
                        != (at_rest != mirrored[pose])
                };
                outcomes[leaf].error =
                    outcomes[leaf].error.max(worst.into_iter().fold(0.0, f32::max).sqrt().into());
                outcomes[leaf].inverted |= (0..BATCH).any(inverted);
            }
            outcomes
        };
        let worse = |(a, b): (Outcome, Outcome)| Outcome {
            error: a.error.max(b.error),
            inverted: a.inverted || b.inverted,
        };
        batches
            .par_iter()
            .map(of_batch)
            .reduce_with(|a, b| a.into_iter().zip(b).map(worse).collect())
            .unwrap_or_default()
    }

    /// Solves for each of the mesh's keys.
    pub fn keys(&self) -> Binding {
        let of_batch = |moments: &[_]| {
            let batch = self.motion.batch(moments);
            let solved = self.solve(&batch).0;
            let of_pose =
                |pose| solved.iter().map(move |vertex| (lane(vertex, pose) + batch.origins[pose]).as_vec3());
            (0..moments.len()).flat_map(of_pose).collect::<Vec<_>>()
        };
        let keys = self.motion.moments.par_chunks(BATCH).flat_map_iter(of_batch).collect();
        Binding { spans: self.motion.mesh.binding.spans.clone(), keys, ..Binding::default() }
    }
}
