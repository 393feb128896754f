//! Which of one model's levels of detail are worth cooking, and which of them each demand gets.

use super::budget;
use super::demand::{ByDemand, Demand};
use super::ladder::Ladder;
use super::trials::WorstWind;
use crate::cache::Cache;
use crate::error::Result;
use crate::prepare::levels::LEAST_SAVING;
use crate::scene::{EXACT_LEVEL, Model, PlantLevel};

/// About what a triangle takes in a level's fragments and their BVH.
const BYTES_PER_TRIANGLE: u64 = 25;

/// What a model's plants ask for.
#[derive(Clone, Copy)]
pub struct Demands<'a> {
    /// How many make each demand.
    pub counts: &'a ByDemand<usize>,
    /// As `Demand::is_met_by` takes it.
    pub unit: f64,
}

impl Demands<'_> {
    fn met_by(self, level: &PlantLevel) -> impl Iterator<Item = Demand> {
        Demand::all().filter(move |demand| demand.is_met_by(level, self.unit))
    }

    fn copies(self, demands: impl Iterator<Item = Demand>) -> u64 {
        demands.map(|demand| self.counts[demand.index()] as u64).sum()
    }
}

/// A level has its own fragments and their BVH, so it must save this many bytes over all copies.
fn least_saving(model: &Model) -> u64 {
    model.asset.triangles().max(LEAST_SAVING) as u64 * BYTES_PER_TRIANGLE
}

/// Cooks a model's finest level and, if its demands are given, as many coarser ones as are worth it.
pub fn cook(model: &mut Model, wind: &WorstWind, demands: Option<Demands>, cache: &Cache) -> Result<()> {
    let has_own_motion = model.asset.deforming.is_some();
    let own_cage =
        if has_own_motion || model.has_given_cage { Some(model.cook_closest(cache)?.clone()) } else { None };
    let mut plant = model.plant.clone().expect("its branches are found");
    let ladder = Ladder::new(model, &plant.beams, wind, cache);
    let trials = ladder.key();
    let is_current = plant.trials == trials;
    let mut cooked = plant.levels.iter().filter(|level| is_current && level.cage.is_some()).cloned();
    let mut levels = vec![cooked.next().map_or_else(|| ladder.finest(own_cage.as_ref()), Ok)?];

    // Only the copies that one level suits can use the next, so that is cooked only if they are enough.
    if let Some(demands) = demands.filter(|_| !has_own_motion) {
        while let Some(last) = levels.last().filter(|last| last.cage.is_some()) {
            let most_saving = demands.copies(demands.met_by(last)) * budget::bytes_of(last, &plant);
            let next = match most_saving >= least_saving(model) {
                true => cooked.next().map_or_else(|| ladder.coarser_than(last), |level| Ok(Some(level)))?,
                false => None,
            };
            levels.push(next.unwrap_or_else(|| ladder.rigid()));
        }
    }
    if own_cage.is_none() {
        model.shortfall = ladder.shortfall(&levels[0]);
    }
    plant.trials = trials;
    plant.levels = levels;
    model.plant = Some(plant);
    Ok(())
}

/// The level for each demand, which is `EXACT_LEVEL` if no cage meets it.
///
/// From the coarsest up, a level takes those that it meets, if together they save enough.
pub fn choose(model: &Model, demands: Demands) -> ByDemand<u8> {
    let plant = model.plant.as_ref().expect("it is cooked");
    let mut chosen = [EXACT_LEVEL; 256];
    for (number, level) in plant.levels.iter().enumerate().rev() {
        let taken =
            Vec::from_iter(demands.met_by(level).filter(|demand| chosen[demand.index()] == EXACT_LEVEL));
        let saves_enough = |finer: &PlantLevel| {
            let saving_each = budget::bytes_of(finer, plant).saturating_sub(budget::bytes_of(level, plant));
            demands.copies(taken.iter().copied()) * saving_each >= least_saving(model)
        };
        if plant.levels[..number].last().is_none_or(saves_enough) {
            taken.iter().for_each(|demand| chosen[demand.index()] = number as u8);
        }
    }
    chosen
}
