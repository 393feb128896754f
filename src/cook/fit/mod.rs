//! Fits a cage to a mesh's motion: solve, look where it strays, halve the tets there, and solve again.
//!
//! The rounds work on a few poses. Once those are met, the cage is surveyed in all of them, and the
//! ones in which it fails join the few.

mod joints;
mod piece;
mod refine;
mod sets;
mod split;
mod system;

use super::Cage;
use super::cell::Rounded;
use super::grid::Grid;
use super::measure::{Survey, Surveyor};
use super::motion::{BATCH, Batch, Moment, Motion, spread};
use crate::error::ensure;
use refine::{Cutter, Leaf, Leaves};
use split::Layout;
use system::System;

/// How many poses the rounds start with.
const FIRST_POSES: usize = 4 * BATCH;
/// A split cage with this many tets to a cell is compared with one that is not split.
const COSTLY_SPLIT: f64 = 1.2;
const MOST_SURVEYS: usize = 12;
/// Solves in a round, between which leaves that stray gain weight, up to `MOST_EMPHASIS`.
const PASSES: usize = 3;
const MOST_EMPHASIS: f64 = 16.0;
/// A round halves the leaves whose error is over this share of the worst.
const BAND: f64 = 0.5;
/// The share of the error that may be spent on giving vertices fewer joints.
const SLACK: f64 = 0.02;

/// Refinement stops at whichever comes first.
#[derive(Clone, Copy)]
pub struct Goal {
    /// A fraction of the diagonal. Pieces that part by more get tets of their own.
    pub tolerance: f64,
    /// Whether to stop at the tolerance, rather than spend all the tets.
    pub suffices: bool,
    /// `None` keeps the grid as it is.
    pub tets: Option<usize>,
}

struct Attempt<'a> {
    cutter: &'a Cutter<'a>,
    goal: Goal,
    splits: bool,
    leaves: Leaves,
    moments: Vec<Moment>,
    batches: Vec<Batch>,
    /// The error that the rounds aim for, in the mesh's units.
    target: f64,
}

struct Fitted {
    cage: Cage,
    worst: f64,
    cells: usize,
}

impl<'a> Attempt<'a> {
    fn new(cutter: &'a Cutter, goal: Goal, splits: bool, leaves: Leaves) -> Self {
        let (motion, moments) = (cutter.motion, spread(&cutter.motion.moments, FIRST_POSES));
        let target =
            if goal.suffices { 0.96 * goal.tolerance * motion.diagonal } else { 1e-6 * motion.diagonal };
        Self { cutter, goal, splits, leaves, batches: motion.batches(&moments), moments, target }
    }

    fn layout<'l>(&self, leaves: &'l [Leaf]) -> Layout<'l> {
        let (whole, motion) = (Layout::whole(leaves), self.cutter.motion);
        if self.splits {
            whole.split(motion, &self.batches, self.goal.tolerance * motion.diagonal)
        } else {
            whole
        }
    }

    /// Solves a few times over, and returns each leaf's error.
    fn settle(&self, layout: &Layout, leaves: &mut [Leaf]) -> Result<Vec<f64>, String> {
        let solve = |leaves: &[Leaf]| {
            System::new(layout, leaves, self.cutter.motion).map(|system| system.errors(&self.batches))
        };
        let mut errors = solve(leaves)?;
        for _ in 1..PASSES {
            if worst(&errors) <= self.target {
                break;
            }
            let high = 0.8 * self.target.max(BAND * worst(&errors));
            for (leaf, error) in leaves.iter_mut().zip(errors) {
                let gain = (error / high).powi(2).clamp(0.8, 2.0);
                leaf.emphasis = (leaf.emphasis * gain).clamp(1.0, MOST_EMPHASIS);
            }
            errors = solve(leaves)?;
        }
        Ok(errors)
    }

    /// Refines until the working poses are met or the tets are spent, and returns their worst error.
    fn refine(&mut self) -> Result<f64, String> {
        let (mut before, mut most_chosen) = (None::<Leaves>, usize::MAX);
        loop {
            let held = self.leaves.all.clone();
            let layout = self.layout(&held);
            if let Some(earlier) =
                before.take().filter(|_| self.goal.tets.is_some_and(|most| layout.tet_count() > most))
            {
                // Smaller steps spend what is left.
                (self.leaves, most_chosen) = (earlier, most_chosen / 3);
                continue;
            }
            let mut leaves = held.clone();
            let errors = self.settle(&layout, &mut leaves)?;
            self.leaves.all = leaves;
            let halvable = || (0..held.len()).filter(|&leaf| self.cutter.can_halve(&held[leaf]));
            let bar = self.target.max(BAND * halvable().map(|leaf| errors[leaf]).fold(0.0, f64::max));
            let mut chosen: Vec<usize> = halvable().filter(|&leaf| errors[leaf] > bar).collect();
            chosen.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
            let room = self.goal.tets.map_or(0, |most| most.saturating_sub(layout.tet_count()));
            chosen.truncate(most_chosen.min(room / 4));
            if chosen.is_empty() || room < held.len() / 100 {
                return Ok(worst(&errors));
            }
            if chosen.len() > room / 32 {
                most_chosen = chosen.len();
            }
            before = Some(self.leaves.clone());
            self.cutter.refine(&mut self.leaves, &chosen);
        }
    }

    fn cage(&self) -> Result<Cage, String> {
        let (motion, layout) = (self.cutter.motion, self.layout(&self.leaves.all));
        let system = System::new(&layout, &self.leaves.all, motion)?;
        let worst = worst(&system.errors(&self.batches)).min(self.goal.tolerance * motion.diagonal);
        let slack = (SLACK * worst).max(1e-6 * motion.diagonal);
        let binding =
            if motion.mesh.binding.has_keys() { system.keys() } else { joints::bind(&system, slack) };
        let (tets, meshes) = layout.tets();
        Ok(Cage { binding, ..self.cutter.grid.cage(layout.vertices.clone(), tets, meshes) })
    }

    /// Adds the moments at which most tets stray past `bar`. Returns false if all are known already.
    fn learn(&mut self, survey: &Survey, bar: f64) -> bool {
        let all = &self.cutter.motion.moments;
        let mut excess: Vec<(f64, Moment)> = all.iter().map(|&moment| (0.0, moment)).collect();
        survey.tets.iter().for_each(|&(error, moment)| excess[moment].0 += (f64::from(error) - bar).max(0.0));
        excess.retain(|(excess, moment)| *excess > 0.0 && !self.moments.contains(moment));
        excess.sort_by(|a, b| b.0.total_cmp(&a.0));
        let new: Vec<Moment> = excess.iter().take(4 * BATCH).map(|excess| excess.1).collect();
        self.batches.extend(self.cutter.motion.batches(&new));
        self.moments.extend(&new);
        !new.is_empty()
    }

    fn run(mut self) -> Result<Fitted, String> {
        let motion = self.cutter.motion;
        // With no target to miss, the poses that matter are learnt while there are tets left to spend.
        if let Some(most) = self.goal.tets.filter(|_| !self.goal.suffices) {
            for part in [8, 4, 2] {
                self.goal.tets = Some(most / part);
                let bar = BAND * self.refine()?;
                self.learn(&Surveyor::new(&self.cage()?, motion).survey(&motion.moments, false), bar);
            }
            self.goal.tets = Some(most);
        }
        for surveys in 1.. {
            let met = self.refine()? <= self.target;
            let cage = self.cage()?;
            let surveyor = Surveyor::new(&cage, motion);
            let survey = surveyor.survey(&motion.moments, false);
            let may_go_on = met && self.goal.suffices && self.goal.tets.is_some() && surveys < MOST_SURVEYS;
            if may_go_on
                && survey.worst() > self.goal.tolerance * motion.diagonal
                && self.learn(&survey, self.target)
            {
                continue;
            }
            let error = surveyor.error(&survey);
            if !may_go_on || error.max <= self.goal.tolerance {
                return Ok(Fitted {
                    cage: Cage { error: Some(error), ..cage },
                    worst: error.max,
                    cells: self.leaves.all.len(),
                });
            }
            self.target *= (0.98 * self.goal.tolerance / error.max).max(0.8);
        }
        unreachable!()
    }
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}

pub fn fit(grid: &Grid, rounded: &Rounded, motion: &Motion, goal: Goal) -> Result<Cage, String> {
    let cutter = Cutter { grid, rounded, motion };
    let start = cutter.start();
    ensure!(start.all.iter().any(|leaf| !leaf.cut.pieces.is_empty()), "the mesh has no area");
    let split = Attempt::new(&cutter, goal, true, start.clone()).run()?;
    let tets = split.cage.tets.len();
    if (tets as f64) < COSTLY_SPLIT * split.cells as f64 {
        return Ok(split.cage);
    }
    // Leaves in a smooth field part too, yet finer tets that they share may cost less.
    let whole =
        Attempt::new(&cutter, Goal { tets: goal.tets.map(|most| most.min(tets)), ..goal }, false, start)
            .run()?;
    let too_many = goal.tets.is_some_and(|most| tets > most);
    let suffices = goal.suffices && whole.worst <= goal.tolerance;
    let best = if too_many || suffices || whole.worst <= 1.05 * split.worst { whole } else { split };
    Ok(best.cage)
}
