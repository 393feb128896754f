//! Decides how fine each copy's cage must be. That takes the whole shot: its wind and its camera.

mod gale;
mod levels;

use crate::cook::{self, Recipe};
use crate::error::Result;
use crate::scene::{Mode, Model, ModelCopy, Scene};
use gale::WindTrials;

/// Voxels on the longest side, for the first try at a tolerance in wind.
const FIRST_CELLS: u32 = 4;

/// Wind is smooth, so its error falls with the square of a cell's size. A mesh's own motion gets half of the tolerance.
fn meet_tolerance(model: &mut Model, gale: &WindTrials, tolerance: f64) -> Result<()> {
    let (asked, moves) = (model.recipe, model.asset.deforming.is_some());
    let own = if moves { tolerance / 2.0 } else { 0.0 };
    let (allowed, mut cells) = ((tolerance - own) * gale.diagonal(), FIRST_CELLS);
    loop {
        model.recipe = Recipe { tolerance: Some(tolerance - own), wind_cells: Some(cells), ..asked };
        let cage = model.cut_cage(&model.recipe, Some(&crate::context::Context::default().cache))?;
        let (error, most) =
            (gale.strays(&cage, 1.0), asked.tets.map_or(cook::SENSIBLE_TETS, |most| most as usize));
        if error <= allowed && cage.tets.len() <= most {
            model.cage = Some(cage.into());
            return Ok(());
        }
        if cage.tets.len() > most || cells == cook::MAX_CELLS {
            return Err(model.fault(cook::no_sensible_cage(&asked, &cage, own + error / gale.diagonal())));
        }
        let finer = f64::from(cells) * (error / allowed).sqrt().min(2.0);
        cells = (finer.ceil() as u32).clamp(cells + 1, cook::MAX_CELLS);
    }
}

/// Cooks every cage that the shot needs, and gives each copy its level. `mode` is for models that name none.
pub fn prepare(scene: &mut Scene, mode: Mode) -> Result<()> {
    scene.prepare_for_wind();
    let mut members: Vec<Vec<usize>> = vec![vec![]; scene.models.len()];
    for (index, copy) in scene.copies.iter().enumerate().filter(|(_, copy)| scene.deforms(copy)) {
        members[copy.model].push(index);
    }
    for (index, _) in scene.caged_models(mode).into_iter().enumerate().filter(|model| model.1) {
        let copies: Vec<&ModelCopy> = members[index].iter().map(|&copy| &scene.copies[copy]).collect();
        let model = &mut scene.models[index];
        let gale = WindTrials::on(&model.asset, &copies);
        match model.recipe.tolerance {
            Some(tolerance) if model.cage.is_none() && gale.blows() => {
                meet_tolerance(model, &gale, tolerance)?
            }
            _ => _ = model.cook(&crate::context::Context::default().cache)?,
        }
        let (levels, chosen) = levels::choose(scene, &scene.models[index], &copies, &gale)?;
        scene.models[index].levels = levels;
        members[index].iter().zip(chosen).for_each(|(&copy, level)| scene.copies[copy].level = level);
    }
    Ok(())
}

impl Scene {
    pub fn prepare_for_wind(&mut self) {
        for copy in self.copies.iter().filter(|copy| copy.wind.is_some()) {
            self.models[copy.model].prepare_for_wind();
        }
    }

    /// Cooks every model that a cage deforms, as its recipe stands.
    pub fn cook(&mut self, mode: Mode) -> Result<()> {
        self.prepare_for_wind();
        let needed = self.caged_models(mode);
        let cache = crate::context::Context::default().cache;
        self.models
            .iter_mut()
            .zip(needed)
            .filter(|model| model.1)
            .try_for_each(|model| model.0.cook(&cache).map(drop))
    }
}
