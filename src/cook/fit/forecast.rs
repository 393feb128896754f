//! Finds out early that a tolerance would take more tets than are allowed, by refining only a sample of the cells.
//!
//! There are two forecasts, of which the second is slower and closer. Both free the sampled cells from their neighbours.
//! A real cage has no such liberty, so both err towards too few tets.

use super::piece::Piece;
use super::refine::{Refiner, WeightedCell};
use super::{COSTLY_TETS_PER_CELL, Fitter, Goal, Splitting};
use crate::cook::lanes::{self, Lanes};
use crate::cook::motion::PoseBatch;
use crate::random::Random;
use glam::{DMat4, DVec4};
use rayon::prelude::*;

/// The cells that a fit must have for the rough forecast, and for the close one.
const ROUGH_FORECAST_CELLS: usize = 500;
const CLOSE_FORECAST_CELLS: usize = 1500;
/// A fit gives up if a forecast is over this multiple of the tets that it may have.
const MARGIN: f64 = 1.25;
/// The close forecast refines one cell in this many.
const SAMPLE_STEP: usize = 16;
/// It needs room for this many tets to each cell, or one hard cell could use up the whole sample's.
const LEAST_GROWTH: usize = 8;
/// The most cells of each depth that the rough forecast follows.
const SAMPLED_CELLS: usize = 256;
/// The weight of a tet's edges beside its surface. It only settles what a flat piece leaves open.
const STIFFNESS: f64 = 1e-6;

/// What the forecasts so far have said of a fit's tolerance.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    Unknown,
    PassedRough,
    PassedBoth,
    OutOfReach,
}

/// Whether a piece strays past `tolerance` in any of these poses, even in a tet that is fitted to it alone.
fn strays_alone(piece: &Piece, batches: &[PoseBatch], tolerance: f64) -> bool {
    let edges = DMat4::IDENTITY * 4.0 - DMat4::from_cols_array(&[1.0; 16]);
    let inverse = (piece.mass_matrix / piece.mass + edges * STIFFNESS).inverse() / piece.mass;
    batches.iter().any(|batch| {
        let integrals = piece.surface_integrals(batch);
        let corners: [Lanes; 4] = std::array::from_fn(|corner| {
            let right_side = |lane: usize| DVec4::from_array(std::array::from_fn(|k| integrals[k][lane]));
            std::array::from_fn(|lane| inverse.col(corner).dot(right_side(lane)) as f32)
        });
        let errors = piece.points.iter().map(|point| point.error(&corners, &batch.positions));
        let mut squares = errors.flat_map(|error| lanes::length_squared(&error));
        squares.any(|square| f64::from(square) > tolerance * tolerance)
    })
}

/// About the fewest tets that would bring these cells within `tolerance`. It stops counting once past `enough`.
///
/// This is Knuth's estimate of a tree's size (1975), with many paths at once. Each piece is fitted by itself.
fn least_tets(
    refiner: &Refiner,
    cells: &[WeightedCell],
    batches: &[PoseBatch],
    tolerance: f64,
    enough: f64,
) -> f64 {
    let strays = |cell: &&WeightedCell| {
        refiner.can_bisect(cell)
            && cell.clipped.pieces.iter().any(|piece| strays_alone(piece, batches, tolerance))
    };
    let mut random = Random::new(0, 0);
    let mut cells = cells.to_vec();
    // Each of the cells stands for this many.
    let mut weight = 1.0;
    let mut finished = 0.0;
    loop {
        cells.retain(|cell| !cell.clipped.pieces.is_empty());
        let at_least = finished + weight * cells.len() as f64;
        let mut straying: Vec<&WeightedCell> = cells.par_iter().filter(strays).collect();
        if straying.is_empty() || at_least > enough {
            return at_least;
        }
        finished += weight * (cells.len() - straying.len()) as f64;

        let share = (SAMPLED_CELLS as f64 / straying.len() as f64).min(1.0);
        straying.retain(|_| random.uniform() < share);
        weight /= share;
        cells = straying.par_iter().flat_map_iter(|cell| refiner.halves(cell)).collect();
    }
}

impl Fitter<'_> {
    /// Makes a forecast if one is due, and returns whether the tolerance is out of reach. `errors` are the cells'.
    pub(super) fn gives_up(&mut self, errors: &[f64]) -> Result<bool, String> {
        let Some(max_tets) = self.goal.max_tets.filter(|_| self.goal.may_give_up) else { return Ok(false) };
        let enough = MARGIN * max_tets as f64;
        if self.outlook == Outlook::Unknown && errors.len() >= ROUGH_FORECAST_CELLS {
            let cells = &self.tessellation.cells;
            let needed = least_tets(self.refiner, cells, &self.working_poses, self.tolerance(), enough);
            self.outlook = if needed > enough { Outlook::OutOfReach } else { Outlook::PassedRough };
        }
        let has_far_to_go = max_tets >= LEAST_GROWTH * errors.len();
        if self.outlook == Outlook::PassedRough && errors.len() >= CLOSE_FORECAST_CELLS && has_far_to_go {
            let fails = self.sample_fails(errors, enough)?;
            self.outlook = if fails { Outlook::OutOfReach } else { Outlook::PassedBoth };
        }
        Ok(self.outlook == Outlook::OutOfReach)
    }

    /// Whether real rounds leave a sample of the cells short of the tolerance, with its share of these tets.
    fn sample_fails(&self, errors: &[f64], tets: f64) -> Result<bool, String> {
        // The sample is spread evenly from the worst cells to the best.
        let mut by_error = Vec::from_iter(0..errors.len());
        by_error.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
        let sample = self.tessellation.part(by_error.into_iter().skip(SAMPLE_STEP / 2).step_by(SAMPLE_STEP));
        let max_tets = tets as usize / SAMPLE_STEP;
        let goal = Goal { max_tets: Some(max_tets), may_give_up: false, ..self.goal };

        for splitting in [Splitting::On, Splitting::Off] {
            let mut fitter = Fitter::new(self.refiner, goal, splitting, sample.clone());
            fitter.target = self.tolerance();
            if fitter.refine()? <= self.tolerance() {
                return Ok(false);
            }
            let is_hardly_split =
                max_tets as f64 <= COSTLY_TETS_PER_CELL * fitter.tessellation.cells.len() as f64;
            if is_hardly_split {
                break;
            }
        }
        Ok(true)
    }
}
