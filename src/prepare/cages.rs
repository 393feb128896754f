//! Cooks each model's cage to suit the wind on it, and gives each copy its level of detail.

use super::exact::{self, Candidate};
use super::levels::Ladder;
use super::wind_trials::WindTrials;
use super::{close_copies, plants};
use crate::cache::Cache;
use crate::context::Context;
use crate::cook::{self, Cage, Recipe, Shortfall};
use crate::error::Result;
use crate::scene::{Mode, Model, ModelCopy, Scene, Selection};
use crate::warnings::Warning;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The voxels on the longest side, in the first try at a tolerance in wind.
const FIRST_CELLS: u32 = 4;

/// Models of up to this many triangles are cooked side by side, since each alone keeps few threads busy.
pub(super) const SMALL_MODEL_TRIANGLES: usize = 20_000;

/// A cage that was cut for a tolerance in wind.
struct WindCage {
    cage: Cage,
    /// The voxels on its longest side.
    cells: u32,
    shortfall: Option<Shortfall>,
}

/// Finds a cage that stays within a tolerance in wind or, failing that, the finest that is sensible.
///
/// Wind is smooth, so its error falls with the square of a cell's size. A mesh's own motion gets half of the tolerance.
fn meet_tolerance(model: &Model, wind: &WindTrials, tolerance: f64, cache: &Cache) -> Result<WindCage> {
    let clip_tolerance = if model.asset.deforming.is_some() { tolerance / 2.0 } else { 0.0 };
    let wind_tolerance = tolerance - clip_tolerance;
    let allowed_error = wind_tolerance * wind.diagonal();
    let most_tets = model.recipe.tets.map_or(cook::SENSIBLE_TETS, |most| most as usize);
    let mut cells = FIRST_CELLS;
    let mut coarser = None;
    loop {
        let recipe = Recipe { tolerance: Some(wind_tolerance), wind_cells: Some(cells), ..model.recipe };
        let cage = model.cut_closest_cage(&recipe, cache)?;
        let error = wind.cage_error(&cage, 1.0);
        let clip_error = cage.error.map_or(0.0, |error| error.max);
        let misses_clips = clip_error > wind_tolerance;
        let is_sensible = cage.tets.len() <= most_tets;
        if error <= allowed_error && is_sensible && !misses_clips {
            return Ok(WindCage { cage, cells, shortfall: None });
        }

        let reached = clip_error.max(clip_tolerance) + error / wind.diagonal();
        let tried = WindCage { shortfall: Some(Shortfall::new(&model.recipe, &cage, reached)), cage, cells };
        if !is_sensible {
            return Ok(coarser.unwrap_or(tried));
        }
        if misses_clips || cells == cook::MAX_CELLS {
            return Ok(tried);
        }
        coarser = Some(tried);
        let finer = f64::from(cells) * (error / allowed_error).sqrt().min(2.0);
        cells = (finer.ceil() as u32).clamp(cells + 1, cook::MAX_CELLS);
    }
}

fn prepare_for_wind(scene: &mut Scene) {
    let is_windy = Vec::from_iter(scene.models.iter().map(|_| AtomicBool::new(false)));
    let is_news = |copy: &&ModelCopy| copy.wind.is_some() && !is_windy[copy.model].load(Relaxed);
    scene.copies.templates().filter(is_news).for_each(|copy| is_windy[copy.model].store(true, Relaxed));
    for (model, is_windy) in scene.models.iter_mut().zip(is_windy) {
        if is_windy.into_inner() {
            model.prepare_for_wind();
        }
    }
}

/// Cooks each model that needs a cage and has none, by its recipe alone. Levels of detail stay as they are.
pub fn cook_as_given(scene: &mut Scene, mode: Mode, cache: &Cache) -> Result<()> {
    prepare_for_wind(scene);
    let caged = scene.caged_models(mode);
    for (model, is_caged) in scene.models.iter_mut().zip(caged) {
        if is_caged {
            model.cook(cache)?;
        }
    }
    Ok(())
}

/// Where a model's own cage came from.
#[derive(Clone, Copy, Default, PartialEq)]
enum CageOrigin {
    /// It came with the model, or the model has none yet.
    #[default]
    Given,
    Recipe,
    /// It meets a tolerance in wind, with this many voxels on its longest side.
    Wind(u32),
}

/// What has been cooked and measured for one model.
#[derive(Clone, Default)]
struct ModelState {
    origin: CageOrigin,
    /// `None` until the wind on its copies is known, and again once those change.
    wind: Option<WindTrials>,
    ladder: Ladder,
    /// The shortfall that a warning has told of.
    told: Option<Shortfall>,
}

impl ModelState {
    /// Cooks the model for the wind on these copies, and returns that wind.
    fn measure_and_cook(
        &mut self,
        model: &mut Model,
        copies: Selection,
        cache: &Cache,
    ) -> Result<WindTrials> {
        let wind = WindTrials::new(&model.asset, copies, cache);
        self.cook(model, &wind, cache)?;
        Ok(wind)
    }

    /// Warns once of a tolerance that the model's cage misses. Fails if no exact copies can make up for it.
    fn tell_shortfall(&mut self, scene: &Scene, model: &Model, context: &Context) -> Result<()> {
        let Some(shortfall) = model.shortfall.filter(|_| model.shortfall != self.told) else { return Ok(()) };
        if !scene.has_exact_level(model) {
            return Err(model.error(shortfall.refusal()));
        }
        let what = format!(
            "its motion, since {shortfall}. Copies that are too close for that cage are traced exactly"
        );
        context.give(Warning::approximated(what).at_prim(&model.name));
        self.told = Some(shortfall);
        Ok(())
    }

    /// Gives the model the cage that this wind calls for. One that it has already stays, if it is the same.
    fn cook(&mut self, model: &mut Model, wind: &WindTrials, cache: &Cache) -> Result<()> {
        if self.origin == CageOrigin::Given && model.cage.is_some() {
            return Ok(());
        }
        let (cage, origin, shortfall) = match model.recipe.tolerance.filter(|_| wind.blows()) {
            Some(tolerance) => {
                let WindCage { cage, cells, shortfall } = meet_tolerance(model, wind, tolerance, cache)?;
                (cage, CageOrigin::Wind(cells), shortfall)
            }
            None if self.origin == CageOrigin::Recipe => return Ok(()),
            None => {
                let cage = model.cut_closest_cage(&model.recipe, cache)?;
                let shortfall = Shortfall::of_own_error(&model.recipe, &cage);
                (cage, CageOrigin::Recipe, shortfall)
            }
        };
        model.shortfall = shortfall;
        if origin != self.origin {
            model.cage = Some(cage.into());
            self.origin = origin;
            self.ladder = Ladder::default();
        }
        Ok(())
    }
}

/// The copies that are too close for the model's finest cage, given the indices and the levels of all its copies.
///
/// A simple wind is only a look, and a cage that smooths it is another. So its error counts only under a tolerance.
fn too_close(
    scene: &Scene,
    model: &Model,
    (indices, levels): (&[u32], &[u8]),
    wind: &WindTrials,
) -> Vec<Candidate> {
    if !scene.has_exact_level(model) {
        return Vec::new();
    }
    let cage = model.cage.as_ref().expect("it is cooked");
    let unseen_error = model.unseen_error.map_or(0.0, |error| error.max);
    let clip_error = cage.error.map_or(0.0, |error| error.max).max(unseen_error) * wind.diagonal();
    let wind_error = if model.recipe.tolerance.is_some() { wind.cage_error(cage, 1.0) } else { 0.0 };
    if clip_error + wind_error == 0.0 {
        return Vec::new();
    }
    let in_finest = indices.iter().zip(levels).filter(|&(_, &level)| level == 0);
    let in_finest = Vec::from_iter(in_finest.map(|(&index, _)| index));
    close_copies::find(scene, model, scene.copies.select(&in_finest), |copy| {
        clip_error + wind_error * wind.share(copy)
    })
}

/// Chooses a scene's cages. It remembers what it has cooked and measured, so choosing again after an edit is quick.
#[derive(Clone, Default)]
pub struct CageChooser {
    models: Vec<ModelState>,
}

impl CageChooser {
    /// Forgets all about the models that are not kept.
    pub fn keep_models(&mut self, is_kept: impl Fn(usize) -> bool) {
        for (_, state) in self.models.iter_mut().enumerate().filter(|&(model, _)| !is_kept(model)) {
            *state = ModelState::default();
        }
    }

    /// Forgets what was measured on these models' copies, which have changed.
    pub fn forget_copies(&mut self, models: &BTreeSet<usize>) {
        for &model in models {
            if let Some(state) = self.models.get_mut(model) {
                state.wind = None;
                state.ladder.forget_errors();
            }
        }
    }

    /// Cooks the small models that need it, one to a thread. `deforming_copies` has the indices of each model's.
    fn cook_small_models(
        &mut self,
        scene: &mut Scene,
        caged: &[bool],
        deforming_copies: &[Vec<u32>],
        cache: &Cache,
    ) -> Result<()> {
        let all = scene.models.iter_mut().zip(&mut self.models).enumerate();
        let mut small = Vec::from_iter(all.filter(|(index, (model, state))| {
            caged[*index]
                && state.wind.is_none()
                && model.asset.triangles() + model.asset.segments() <= SMALL_MODEL_TRIANGLES
        }));

        // A thread that waits within one cook takes up another, so batches bound the memory and the stack.
        for batch in small.chunks_mut(rayon::current_num_threads()) {
            let outcomes = batch.par_iter_mut().map(|(index, (model, state))| {
                let copies = scene.copies.select(&deforming_copies[*index]);
                state.measure_and_cook(model, copies, cache).map(|wind| state.wind = Some(wind))
            });
            // The error is the first model's, whichever thread fails first.
            outcomes.collect::<Vec<Result<()>>>().into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    /// Cooks every cage that the scene needs, and gives each copy its level. `mode` is for models that name none.
    pub fn choose(&mut self, scene: &mut Scene, mode: Mode, context: &Context) -> Result<()> {
        let mut candidates = self.choose_but_for_plants(scene, mode, context)?;
        candidates.extend(plants::choose(scene, mode, context)?);
        for (model, state) in scene.models.iter().zip(&mut self.models) {
            state.tell_shortfall(scene, model, context)?;
        }
        exact::spend(scene, candidates, context);
        Ok(())
    }

    /// The same for the copies that stand in no physical wind. Returns those that are too close for any cage.
    fn choose_but_for_plants(
        &mut self,
        scene: &mut Scene,
        mode: Mode,
        context: &Context,
    ) -> Result<Vec<Candidate>> {
        let cache = &context.cache;
        prepare_for_wind(scene);
        self.models.resize_with(scene.models.len(), ModelState::default);
        let mut deforming_copies: Vec<Vec<u32>> = vec![vec![]; scene.models.len()];
        for (group, copy) in scene.copies.groups().filter(|(_, copy)| scene.deforms(copy) && !copy.is_plant())
        {
            deforming_copies[copy.model].extend(group.start as u32..group.end as u32);
        }

        let caged = scene.caged_models(mode);
        self.cook_small_models(scene, &caged, &deforming_copies, cache)?;
        let mut candidates = Vec::new();
        for (model, state) in self.models.iter_mut().enumerate().filter(|&(model, _)| caged[model]) {
            let indices = &deforming_copies[model];
            let copies = scene.copies.select(indices);
            let wind = match state.wind.take() {
                Some(wind) => wind,
                None => state.measure_and_cook(&mut scene.models[model], copies, cache)?,
            };
            state.tell_shortfall(scene, &scene.models[model], context)?;
            state.ladder.measure_unseen(scene, model, indices, cache);
            let copies = scene.copies.select(indices);
            let (levels, chosen) = state.ladder.choose(scene, &scene.models[model], copies, &wind, cache)?;
            candidates.extend(too_close(scene, &scene.models[model], (indices, &chosen), &wind));
            state.wind = Some(wind);
            scene.models[model].levels = levels;
            for (&index, level) in indices.iter().zip(chosen) {
                scene.copies.set_level(index as usize, level);
            }
        }
        Ok(candidates)
    }
}
