//! Fits a cage to a mesh's motion: solve, look where it strays, bisect the cells there, and solve again.
//!
//! These rounds work on a few poses. Once those are met, the cage is measured in all of them, and the
//! ones in which it fails join the working poses.

mod forecast;
mod joints;
mod least_squares;
mod piece;
mod refine;
mod split;
mod thinned;
mod topology;

pub use thinned::fit_by_sample;

use super::cell::LatticeMesh;
use super::grid::Grid;
use super::lanes::BATCH_SIZE;
use super::measure::{ErrorMeter, Measurement};
use super::motion::{ClipTime, Motion, PoseBatch, spread};
use super::{Cage, CageError};
use crate::cancel::Interruption;
use crate::error::ensure;
use forecast::Outlook;
use least_squares::LeastSquares;
use refine::{Refiner, Tessellation, WeightedCell};
use topology::Topology;

/// The number of working poses at first, and the most that one measurement adds.
const POSES_PER_STEP: usize = 4 * BATCH_SIZE;
/// The most times that a cage is measured in all poses on its way to a tolerance.
const MAX_MEASUREMENTS: usize = 12;
/// The rounds aim for this share of the tolerance, since they see only the working poses.
const TARGET_SHARE: f64 = 0.96;
/// If the cage still misses the tolerance, the target shrinks by the factor that it missed by, times this margin.
/// It never shrinks to less than this share of itself at once.
const RETARGET_MARGIN: f64 = 0.98;
const MIN_RETARGET_FACTOR: f64 = 0.8;
/// An error of this fraction of the diagonal counts as none.
const NEGLIGIBLE_ERROR: f64 = 1e-6;

/// A round bisects the cells whose error is over this share of the worst.
const BISECTED_BAND: f64 = 0.5;
/// A round allows this many tets for each cell that it chooses, since neighbours are bisected with it.
const TETS_PER_BISECTION: usize = 4;

/// The solves in a round, between which the cells that stray gain emphasis.
const SOLVES_PER_ROUND: usize = 3;
/// A cell gains emphasis if its error is over this share of what would have it bisected.
const EMPHASISED_SHARE: f64 = 0.8;
/// The limits of the factor by which one solve changes a cell's emphasis, and of the emphasis itself.
const MIN_EMPHASIS_GAIN: f64 = 0.8;
const MAX_EMPHASIS_GAIN: f64 = 2.0;
const MAX_EMPHASIS: f64 = 16.0;

/// The share of the error that may be spent on giving vertices fewer joints.
const PRUNING_SLACK: f64 = 0.02;
/// A split cage with this many tets to a cell is compared with one that is not split.
const COSTLY_TETS_PER_CELL: f64 = 1.2;
/// The cage that is not split is preferred unless its error is over this multiple of the split one's.
const UNSPLIT_ALLOWANCE: f64 = 1.05;

/// When refinement stops: at the tolerance or at the count of tets, whichever comes first.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The worst error allowed, as a fraction of the diagonal. Pieces that part by more get tets of their own.
    pub tolerance: f64,
    /// Whether to stop at the tolerance, rather than spend all the tets.
    pub stops_at_tolerance: bool,
    /// The most tets. `None` keeps the grid as it is.
    pub max_tets: Option<usize>,
    /// Whether to stop as soon as it is plain that those tets will not meet the tolerance.
    pub may_give_up: bool,
    /// It is asked before each solve.
    pub interruption: &'a Interruption,
}

/// The best cage found for a goal, with its binding and its error. It may miss the goal's tolerance.
pub fn fit(grid: &Grid, lattice_mesh: &LatticeMesh, motion: &Motion, goal: Goal) -> Result<Cage, String> {
    let refiner = Refiner { grid, lattice_mesh, motion };
    let start = refiner.unrefined();
    ensure!(start.has_surface(), "the mesh has no area");

    let split = Fitter::new(&refiner, goal, Splitting::On, start.clone()).run()?;
    let split_tets = split.cage.tets.len();
    if split.has_given_up || (split_tets as f64) < COSTLY_TETS_PER_CELL * split.cell_count as f64 {
        return Ok(split.cage);
    }

    // Foliage in a smooth field parts too, yet finer tets that its leaves share may cost less.
    let unsplit_goal =
        Goal { max_tets: goal.max_tets.map(|max_tets| max_tets.min(split_tets)), may_give_up: false, ..goal };
    let unsplit = Fitter::new(&refiner, unsplit_goal, Splitting::Off, start).run()?;
    let split_is_too_large = goal.max_tets.is_some_and(|max_tets| split_tets > max_tets);
    let unsplit_meets_goal = goal.stops_at_tolerance && unsplit.max_error <= goal.tolerance;
    let unsplit_is_as_good = unsplit.max_error <= UNSPLIT_ALLOWANCE * split.max_error;
    Ok(if split_is_too_large || unsplit_meets_goal || unsplit_is_as_good { unsplit.cage } else { split.cage })
}

/// Whether pieces that move apart get tets of their own.
#[derive(Clone, Copy)]
enum Splitting {
    On,
    Off,
}

/// What a fit ends with.
struct FittedCage {
    cage: Cage,
    /// Its worst error, as a fraction of the diagonal.
    max_error: f64,
    cell_count: usize,
    has_given_up: bool,
}

/// One fit in progress. Its errors are in the mesh's units.
struct Fitter<'a> {
    refiner: &'a Refiner<'a>,
    motion: &'a Motion<'a>,
    goal: Goal<'a>,
    splitting: Splitting,
    tessellation: Tessellation,
    /// The times of the working poses, and the mesh in those poses.
    working_times: Vec<ClipTime>,
    working_poses: Vec<PoseBatch>,
    /// The error that the rounds aim for.
    target: f64,
    outlook: Outlook,
}

impl<'a> Fitter<'a> {
    fn new(refiner: &'a Refiner, goal: Goal<'a>, splitting: Splitting, tessellation: Tessellation) -> Self {
        let motion = refiner.motion;
        let working_times = spread(&motion.times, POSES_PER_STEP);
        let working_poses = motion.batches(&working_times);
        let fraction = if goal.stops_at_tolerance { TARGET_SHARE * goal.tolerance } else { NEGLIGIBLE_ERROR };
        let target = fraction * motion.diagonal;
        Self {
            refiner,
            motion,
            goal,
            splitting,
            tessellation,
            working_times,
            working_poses,
            target,
            outlook: Outlook::Unknown,
        }
    }

    /// The goal's tolerance, in the mesh's units.
    fn tolerance(&self) -> f64 {
        self.goal.tolerance * self.motion.diagonal
    }

    fn run(mut self) -> Result<FittedCage, String> {
        if !self.goal.stops_at_tolerance {
            self.find_hard_poses()?;
        }
        let refines_to_tolerance = self.goal.stops_at_tolerance && self.goal.max_tets.is_some();
        let mut measurements = 0;
        loop {
            let met_target = self.refine()? <= self.target;
            let cage = self.bound_cage()?;
            let meter = ErrorMeter::new(&cage, self.motion);
            let at_keys = meter.measure_at_keys();
            measurements += 1;
            let may_go_on = met_target && refines_to_tolerance && measurements < MAX_MEASUREMENTS;

            // If the cage fails in poses that the rounds have not seen, they go on with those too.
            if may_go_on
                && at_keys.worst() > self.tolerance()
                && self.add_working_poses(&at_keys, self.target)
            {
                continue;
            }
            let error = meter.cage_error(&at_keys);
            if !may_go_on || error.max <= self.goal.tolerance {
                return Ok(self.finish(cage, error));
            }
            self.target *= (RETARGET_MARGIN * self.goal.tolerance / error.max).max(MIN_RETARGET_FACTOR);
        }
    }

    fn finish(&self, cage: Cage, error: CageError) -> FittedCage {
        FittedCage {
            cage: Cage { error: Some(error), ..cage },
            max_error: error.max,
            cell_count: self.tessellation.cells.len(),
            has_given_up: self.outlook == Outlook::OutOfReach,
        }
    }

    /// With no tolerance to miss, the poses that matter must be found while there are tets left to spend.
    /// This looks for them with an eighth, a quarter and a half of the tets.
    fn find_hard_poses(&mut self) -> Result<(), String> {
        let Some(max_tets) = self.goal.max_tets else { return Ok(()) };
        for divisor in [8, 4, 2] {
            self.goal.max_tets = Some(max_tets / divisor);
            let threshold = BISECTED_BAND * self.refine()?;
            let at_keys = ErrorMeter::new(&self.bound_cage()?, self.motion).measure_at_keys();
            self.add_working_poses(&at_keys, threshold);
        }
        self.goal.max_tets = Some(max_tets);
        Ok(())
    }

    /// Adds the poses in which tets stray most past `threshold`. Returns false if all are working poses already.
    fn add_working_poses(&mut self, at_keys: &Measurement, threshold: f64) -> bool {
        let mut excesses = vec![0.0; self.motion.times.len()];
        for tet in &at_keys.tets {
            excesses[tet.time_index] += (f64::from(tet.distance) - threshold).max(0.0);
        }
        let mut failing: Vec<(f64, &ClipTime)> = excesses.into_iter().zip(&self.motion.times).collect();
        failing.retain(|&(excess, time)| excess > 0.0 && !self.working_times.contains(time));
        failing.sort_by(|(a, _), (b, _)| b.total_cmp(a));

        let new_times: Vec<ClipTime> = failing.iter().take(POSES_PER_STEP).map(|&(_, &time)| time).collect();
        self.working_poses.extend(self.motion.batches(&new_times));
        self.working_times.extend(&new_times);
        !new_times.is_empty()
    }

    /// Runs rounds until the working poses meet the target or the tets are spent, and returns their worst error.
    fn refine(&mut self) -> Result<f64, String> {
        let mut before_last_round: Option<Tessellation> = None;
        let mut max_chosen = usize::MAX;
        loop {
            // The topology borrows a copy of the cells, since their emphasis is about to change.
            let cells = self.tessellation.cells.clone();
            let topology = self.topology(&cells);
            let tet_count = topology.tet_count();

            // A round that made too many tets is undone, and smaller rounds spend what is left.
            if let Some(earlier) = before_last_round.take()
                && self.goal.max_tets.is_some_and(|max_tets| tet_count > max_tets)
            {
                self.tessellation = earlier;
                max_chosen /= 3;
                continue;
            }

            let errors = self.solve_with_emphasis(&topology)?;
            let spare_tets = self.goal.max_tets.map_or(0, |max_tets| max_tets.saturating_sub(tet_count));
            let mut chosen = self.cells_to_bisect(&errors);
            chosen.truncate(max_chosen.min(spare_tets / TETS_PER_BISECTION));
            let is_nearly_spent = spare_tets < cells.len() / 100;
            if chosen.is_empty() || is_nearly_spent || self.gives_up(&errors)? {
                return Ok(worst(&errors));
            }

            // Once a round is large enough that it might make too many tets, no later one is larger.
            if chosen.len() > spare_tets / 32 {
                max_chosen = chosen.len();
            }
            before_last_round = Some(self.tessellation.clone());
            self.refiner.refine(&mut self.tessellation, &chosen);
        }
    }

    fn topology<'c>(&self, cells: &'c [WeightedCell]) -> Topology<'c> {
        let unsplit = Topology::unsplit(cells);
        match self.splitting {
            Splitting::On => split::split(unsplit, self.motion, &self.working_poses, self.tolerance()),
            Splitting::Off => unsplit,
        }
    }

    /// The error of each cell in the working poses, with the cells' present emphasis.
    fn cell_errors(&self, topology: &Topology) -> Result<Vec<f64>, String> {
        self.goal.interruption.check()?;
        let problem = LeastSquares::new(topology, &self.tessellation.cells, self.motion)?;
        if !self.motion.mesh.binding.has_dual_quaternions() {
            return Ok(problem.cell_errors(&self.working_poses));
        }
        // No binding gives the best vertices in every pose of such a skin, so the one that it would get is measured.
        let binding = joints::bind_to_joints(&problem, PRUNING_SLACK * self.tolerance());
        Ok(problem.bound_cell_errors(&binding, &self.working_poses))
    }

    /// Solves a few times over, with more emphasis each time on the cells that stray. Returns each cell's error.
    fn solve_with_emphasis(&mut self, topology: &Topology) -> Result<Vec<f64>, String> {
        let mut errors = self.cell_errors(topology)?;
        for _ in 1..SOLVES_PER_ROUND {
            let worst_error = worst(&errors);
            if worst_error <= self.target {
                break;
            }
            let neutral_error = EMPHASISED_SHARE * self.bisection_threshold(worst_error);
            for (cell, error) in self.tessellation.cells.iter_mut().zip(errors) {
                let gain = (error / neutral_error).powi(2).clamp(MIN_EMPHASIS_GAIN, MAX_EMPHASIS_GAIN);
                cell.emphasis = (cell.emphasis * gain).clamp(1.0, MAX_EMPHASIS);
            }
            errors = self.cell_errors(topology)?;
        }
        Ok(errors)
    }

    /// The error over which a cell is bisected.
    fn bisection_threshold(&self, worst_error: f64) -> f64 {
        self.target.max(BISECTED_BAND * worst_error)
    }

    /// The indices of the cells that stray most and can still be bisected, from the worst down.
    fn cells_to_bisect(&self, errors: &[f64]) -> Vec<usize> {
        let cells = &self.tessellation.cells;
        let candidates = (0..cells.len()).filter(|&index| self.refiner.can_bisect(&cells[index]));
        let worst_error = candidates.clone().map(|index| errors[index]).fold(0.0, f64::max);
        let threshold = self.bisection_threshold(worst_error);
        let mut chosen: Vec<usize> = candidates.filter(|&index| errors[index] > threshold).collect();
        chosen.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
        chosen
    }

    /// The cage of the present tessellation, with its binding.
    fn bound_cage(&self) -> Result<Cage, String> {
        let cells = &self.tessellation.cells;
        let topology = self.topology(cells);
        let problem = LeastSquares::new(&topology, cells, self.motion)?;
        let binding = if self.motion.mesh.binding.has_keys() {
            problem.bind_to_keys()
        } else {
            let error = worst(&problem.cell_errors(&self.working_poses)).min(self.tolerance());
            let slack = (PRUNING_SLACK * error).max(NEGLIGIBLE_ERROR * self.motion.diagonal);
            joints::bind_to_joints(&problem, slack)
        };
        let (tets, meshes) = topology.tets_and_meshes();
        Ok(Cage { binding, ..self.refiner.grid.unbound_cage(topology.vertices.clone(), tets, meshes) })
    }
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}
