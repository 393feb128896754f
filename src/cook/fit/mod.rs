//! Fits a cage to a mesh's motion: solve, look where it strays, halve the tets there, and solve again.
//!
//! The rounds work on a few poses. Once those are met, the cage is surveyed in all of them, and the
//! ones in which it fails join the few.

mod cholesky;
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
use piece::tune;
use refine::{Cutter, Leaf, Leaves};
use split::Layout;
use system::{Outcome, System};

/// How many poses the rounds start with.
const FIRST_POSES: usize = 4 * BATCH;
/// A split cage with this many tets to a cell is compared with one that is not split.
const COSTLY_SPLIT: f64 = 1.5;
const MOST_SURVEYS: usize = 12;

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

    /// Solves a few times over. Leaves that stray most gain weight, and those that invert with error to spare stiffen.
    fn settle(&self, layout: &Layout, leaves: &mut [Leaf], passes: usize) -> Result<Vec<Outcome>, String> {
        let (power, cap, up) = (tune("POWER", 2.0), tune("CAP", 16.0), tune("UP", 3.0));
        for pass in 1.. {
            let outcomes = System::new(layout, leaves, self.cutter.motion)?.outcomes(&self.batches);
            let worst = worst(&outcomes);
            if pass >= passes || worst <= self.target && !outcomes.iter().any(|outcome| outcome.inverted) {
                return Ok(outcomes);
            }
            let high = tune("HIGH", 0.8) * self.target.max(tune("BAND", 0.6) * worst);
            for (leaf, outcome) in leaves.iter_mut().zip(outcomes) {
                let ratio = outcome.error / high;
                leaf.emphasis = (leaf.emphasis * (ratio * ratio).clamp(1.0 / 1.25, power)).clamp(1.0, cap);
                let factor = if ratio > 1.0 {
                    1.0 / up
                } else if outcome.inverted {
                    up
                } else {
                    1.0
                };
                leaf.stiffness = (leaf.stiffness * factor).clamp(1.0, tune("SCAP", 100.0));
            }
        }
        unreachable!()
    }

    /// Refines until the working poses are met, and returns whether they are.
    fn refine(&mut self) -> Result<bool, String> {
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
            let outcomes = self.settle(&layout, &mut leaves, tune("PASSES", 2.0) as usize)?;
            self.leaves.all = leaves;
            let worst = worst(&outcomes);
            if std::env::var("LOG").is_ok() {
                eprintln!(
                    "tets {} cells {} poses {} worst {:.5}",
                    layout.tet_count(),
                    held.len(),
                    self.moments.len(),
                    worst / self.cutter.motion.diagonal
                );
            }
            let halvable = || (0..held.len()).filter(|&leaf| self.cutter.can_halve(&held[leaf]));
            let bar = self
                .target
                .max(tune("BAND", 0.6) * halvable().map(|leaf| outcomes[leaf].error).fold(0.0, f64::max));
            let mut chosen: Vec<usize> = halvable().filter(|&leaf| outcomes[leaf].error > bar).collect();
            chosen.sort_by(|&a, &b| outcomes[b].error.total_cmp(&outcomes[a].error));
            let room = self.goal.tets.map_or(0, |most| most.saturating_sub(layout.tet_count()));
            chosen.truncate(most_chosen.min(room / 4));
            if chosen.is_empty() || room < held.len() / 100 {
                return Ok(worst <= self.target);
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
        let worst = worst(&system.outcomes(&self.batches)).min(self.goal.tolerance * motion.diagonal);
        let slack = (tune("SLACK", 0.02) * worst).max(1e-6 * motion.diagonal);
        let binding =
            if motion.mesh.binding.has_keys() { system.keys() } else { joints::bind(&system, slack) };
        let (tets, meshes) = layout.tets();
        Ok(Cage { binding, ..self.cutter.grid.cage(layout.vertices.clone(), tets, meshes) })
    }

    /// Adds the moments at which most tets fail. Returns false if all are known already.
    fn learn(&mut self, survey: &Survey) -> bool {
        let all = &self.cutter.motion.moments;
        let mut excess: Vec<(f64, Moment)> = all.iter().map(|&moment| (0.0, moment)).collect();
        survey
            .tets
            .iter()
            .for_each(|&(error, moment)| excess[moment].0 += (f64::from(error) - self.target).max(0.0));
        excess.retain(|(excess, moment)| *excess > 0.0 && !self.moments.contains(moment));
        excess.sort_by(|a, b| b.0.total_cmp(&a.0));
        let new: Vec<Moment> = excess.iter().take(4 * BATCH).map(|excess| excess.1).collect();
        self.batches.extend(self.cutter.motion.batches(&new));
        self.moments.extend(&new);
        !new.is_empty()
    }

    fn run(mut self) -> Result<Fitted, String> {
        let motion = self.cutter.motion;
        for surveys in 1.. {
            let met = self.refine()?;
            let cage = self.cage()?;
            let surveyor = Surveyor::new(&cage, motion);
            let survey = surveyor.survey(&motion.moments, false);
            let may_go_on = met && self.goal.suffices && self.goal.tets.is_some() && surveys < MOST_SURVEYS;
            if std::env::var("LOG").is_ok() {
                eprintln!("survey {:.5}", survey.worst() / motion.diagonal);
            }
            if may_go_on && survey.worst() > self.goal.tolerance * motion.diagonal && self.learn(&survey) {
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

fn worst(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|outcome| outcome.error).fold(0.0, f64::max)
}

pub fn fit(grid: &Grid, rounded: &Rounded, motion: &Motion, goal: Goal) -> Result<Cage, String> {
    let cutter = Cutter { grid, rounded, motion };
    let start = cutter.start();
    ensure!(!start.all.is_empty(), "the mesh has no area");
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
    let best = if too_many || suffices || whole.worst <= split.worst { whole } else { split };
    Ok(best.cage)
}
