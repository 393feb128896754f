//! Prepares the copies that stand in a physical wind: finds each model's branches, fits cages to their motion, and
//! gives each copy the coarsest level that stays within the scene's `lod`. The finest level of all is exact mode.

mod budget;
mod demand;
mod exposure;
mod groups;
mod ladder;
mod levels;
mod trials;

pub use ladder::posed_at_rest;

use super::cages::SMALL_MODEL_TRIANGLES;
use super::exact::{self, Candidate};
use super::levels::pixel_length;
use crate::cache::Cache;
use crate::context::Context;
use crate::error::Result;
use crate::scene::{EXACT_LEVEL, Mode, Model, ModelCopy, Scene};
use crate::warnings::Warning;
use demand::{ByDemand, Demand};
use exposure::{Exposure, Weather};
use levels::Demands;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use trials::WorstWind;

/// What one model's plants ask for, and what they get.
struct Choice {
    worst: Exposure,
    /// The wind that its trials blow.
    wind: WorstWind,
    diagonal: f64,
    /// How far its cage strays from its own clips, in the mesh's units.
    clip_error: f64,
    exact_bytes: u64,
    /// The level for each demand, which is `EXACT_LEVEL` if no cage meets it.
    levels: ByDemand<u8>,
}

fn find_all_branches(scene: &mut Scene, context: &Context) {
    let plants = scene.copies.templates().filter(|copy| copy.is_plant());
    let models = plants.fold(BTreeSet::new, |mut models, copy| {
        models.insert(copy.model);
        models
    });
    let models = models.reduce(BTreeSet::new, |a, b| &a | &b);
    let new = scene
        .models
        .iter_mut()
        .enumerate()
        .filter(|(index, model)| models.contains(index) && model.plant.is_none());
    let mut new = Vec::from_iter(new.map(|(_, model)| model));
    new.par_iter_mut().for_each(|model| ladder::find_branches(model));
    for model in new {
        let merged = model.plant.as_ref().map_or(0, |plant| plant.beams.plant().merged_branches);
        if merged > 0 {
            let what = format!(
                "{merged} of its lesser branches have no bones of their own, and sway with their neighbours"
            );
            context.give(Warning::notice(what).at_prim(&model.name));
        }
        if model.asset.deforming.is_some() {
            context.give(
                Warning::left_out("the flutter of leaves, on a plant with a motion of its own")
                    .at_prim(&model.name),
            );
        } else if model.recipe.strain_limit.is_some() {
            context.give(Warning::left_out("`strain_limit`, in a physical wind").at_prim(&model.name));
        }
    }
}

/// How many of each model's plants make each demand.
fn count_demands(scene: &Scene, demands: &[Option<Demand>]) -> FxHashMap<usize, ByDemand<usize>> {
    let count = |mut counts: FxHashMap<usize, ByDemand<usize>>, (index, demand): (usize, &Option<Demand>)| {
        if let Some(demand) = demand {
            counts.entry(scene.copies.template(index).model).or_insert([0; 256])[demand.index()] += 1;
        }
        counts
    };
    let counts = demands.par_iter().enumerate().fold(FxHashMap::default, count);
    counts.reduce(FxHashMap::default, |mut sums, counts| {
        for (model, counts) in counts {
            let sums = sums.entry(model).or_insert([0; 256]);
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        sums
    })
}

/// The choice for each model that is caged, with its finest level cooked and every copy on that.
fn start_choices(
    scene: &mut Scene,
    weather: &Weather,
    mode: Mode,
    cache: &Cache,
) -> Result<Vec<Option<Choice>>> {
    let worst_by_model = weather.worst_by_model(scene);
    let mut choices = Vec::new();
    for index in 0..scene.models.len() {
        let model = &mut scene.models[index];
        let worst = worst_by_model.get(&index).filter(|_| model.mode_or(mode) != Mode::Exact);
        let Some(&worst) = worst else {
            choices.push(None);
            continue;
        };
        let wind = weather.trial_wind(&scene.winds, worst);
        let diagonal = model.range_of_motion(None).size().length();
        let own_error = if model.asset.deforming.is_some() { model.cook_closest(cache)?.error } else { None };
        choices.push(Some(Choice {
            worst,
            wind,
            diagonal,
            clip_error: own_error.map_or(0.0, |error| error.max * diagonal),
            exact_bytes: exact::bytes_of(&model.asset.deformable()),
            levels: [0; 256],
        }));
    }
    Ok(choices)
}

impl Choice {
    /// Cooks a model's levels, and chooses one for each demand if those are given. Returns the bytes that its cages take.
    fn make(&mut self, model: &mut Model, demands: Option<Demands>, cache: &Cache) -> Result<u64> {
        // Only its cage knows how a simulated model moves, so it has no other level.
        let demands = demands.filter(|_| !model.asset.is_simulated());
        levels::cook(model, &self.wind, demands, cache)?;
        let Some(demands) = demands else { return Ok(0) };
        self.levels = levels::choose(model, demands);
        Ok(budget::bytes_of_all(model.plant.as_ref().expect("it is cooked"), demands.counts, &self.levels))
    }
}

/// Makes each model's choice, with its demands eased by this factor. Returns the bytes that all cages then take.
fn choose_levels(
    scene: &mut Scene,
    choices: &mut [Option<Choice>],
    (counts, factor): (&FxHashMap<usize, ByDemand<usize>>, f64),
    cache: &Cache,
) -> Result<u64> {
    let has_levels = scene.settings.lod > 0.0;
    let all = scene.models.iter_mut().zip(choices).enumerate();
    let (mut small, mut large): (Vec<_>, Vec<_>) = all
        .filter_map(|(index, (model, choice))| Some((index, model, choice.as_mut()?)))
        .partition(|(_, model, _)| model.asset.triangles() <= SMALL_MODEL_TRIANGLES);

    // Small models are cooked side by side, and the error is the first one's, whichever thread fails first.
    let mut bytes = 0;
    for batch in small.chunks_mut(rayon::current_num_threads()).chain(large.chunks_mut(1)) {
        let outcomes = batch.par_iter_mut().map(|(index, model, choice)| {
            let demands = Demands { counts: &counts[index], unit: factor * choice.diagonal };
            choice.make(model, has_levels.then_some(demands), cache)
        });
        bytes += outcomes.collect::<Vec<_>>().into_iter().sum::<Result<u64>>()?;
    }
    Ok(bytes)
}

/// Cooks the finest cage of each model that has plants and no levels. The copies keep their levels.
pub fn cook_as_given(scene: &mut Scene, mode: Mode, context: &Context) -> Result<()> {
    if scene.winds.fields.is_empty() {
        return Ok(());
    }
    find_all_branches(scene, context);
    let weather = Weather::new(scene);
    for (index, choice) in start_choices(scene, &weather, mode, &context.cache)?.into_iter().enumerate() {
        let has_levels = scene.models[index].plant.as_ref().is_some_and(|plant| !plant.levels.is_empty());
        if let Some(choice) = choice.filter(|_| !has_levels) {
            levels::cook(&mut scene.models[index], &choice.wind, None, &context.cache)?;
        }
    }
    Ok(())
}

/// Cooks every cage that the scene's plants need, and gives each its level. `mode` is for models that name none.
///
/// Returns the plants that no cage suits, which are left in their finest.
pub(super) fn choose(scene: &mut Scene, mode: Mode, context: &Context) -> Result<Vec<Candidate>> {
    if scene.winds.fields.is_empty() {
        return Ok(Vec::new());
    }
    find_all_branches(scene, context);
    let weather = Weather::new(scene);
    let mut choices = start_choices(scene, &weather, mode, &context.cache)?;
    let views = scene.views();
    let lod = scene.settings.lod;

    let demand_of = |copy: &ModelCopy| {
        let choice = choices[copy.model].as_ref()?;
        let exposure = weather.exposure(scene, copy)?;
        let allowed_error = lod * pixel_length(scene, &views, copy) - choice.clip_error;
        Some(Demand::new(allowed_error, &exposure, choice.worst.strain, choice.diagonal))
    };
    let demands: Vec<Option<Demand>> = scene.copies.par_iter().map(|copy| demand_of(&copy)).collect();
    let counts = count_demands(scene, &demands);
    let (factor, needed) = budget::least_easing(scene.settings.cage_memory, |factor| {
        choose_levels(scene, &mut choices, (&counts, factor), &context.cache)
    })?;
    let pixels_allowed = lod * factor;

    let candidate = |(index, demand): (usize, &Option<Demand>)| {
        let choice = choices[scene.copies.template(index).model]
            .as_ref()
            .filter(|choice| demand.is_some_and(|demand| choice.levels[demand.index()] == EXACT_LEVEL))?;
        let copy = &scene.copies.get(index);
        let finest = &scene.models[copy.model].plant.as_ref()?.levels[0];
        let error = demand::error_at(finest, &weather.exposure(scene, copy)?, choice.worst.strain);
        let pixels = (error + choice.clip_error) / pixel_length(scene, &views, copy);
        (pixels > pixels_allowed).then_some(Candidate {
            copy: index as u32,
            pixels: pixels as f32,
            bytes: choice.exact_bytes,
        })
    };
    let candidates = demands.par_iter().enumerate().filter_map(candidate).collect();
    if factor > 1.0 && pixels_allowed != scene.level_memory.pixels_allowed {
        context.give(budget::warning(pixels_allowed, lod, needed, scene.settings.cage_memory));
    }
    scene.level_memory.pixels_allowed = pixels_allowed;

    scene.copies.set_levels(|index, template| {
        let (choice, demand) = choices[template.model].as_ref().zip(demands[index])?;
        Some(Some(choice.levels[demand.index()]).filter(|&level| level != EXACT_LEVEL).unwrap_or(0))
    });
    Ok(candidates)
}
