//! Gives each copy the coarsest level of detail that strays by less than the scene allows, in pixels.
//!
//! A copy keeps one level for all the shot's own frames, chosen where the camera is closest. So none can pop,
//! and no frame depends on which others are rendered. Each block of frames beyond those has its own levels.

use super::following::Looks;
use super::unseen::UnseenPoses;
use super::wind_trials::WindTrials;
use crate::cache::Cache;
use crate::cook::{self, Cage, Recipe, Resolution, UsualStrand};
use crate::error::{Error, Result};
use crate::memory;
use crate::scene::{Level, Model, ModelCopy, Scene, Selection, UnseenError, View, Window};
use glam::DVec3;
use rayon::prelude::*;
use std::sync::Arc;

/// A level has its own fragments and their BVH. It must save a tet for each triangle, and this many at least.
pub(super) const LEAST_SAVING: usize = 20_000;
/// Each fitted level has the tets of the one before it, over this.
const COARSENING: usize = 4;
/// A fitted cage is not made coarser than a few voxels' worth of tets.
const FEWEST_FITTED_TETS: usize = 24;
/// A copy this many of its radii out of view shows only in reflections and in long, soft shadows.
const UNSEEN_RADII: f64 = 4.0;
/// Such a copy may stray this many times as far.
const UNSEEN_ALLOWANCE: f64 = 4.0;
/// An agent that may stray by less than this share of its diagonal is followed frame by frame.
const FOLLOWED_ERROR: f64 = 0.03;

/// A copy that spans more than this share of the picture's height is in the foreground, and its strands are a level finer.
const FOREGROUND: f64 = 1.0 / 3.0;

/// The least depth at which a sphere's pixels are to be measured in this view, with a stage's data window.
pub(super) fn effective_depth(view: &View, data_window: Option<Window>, centre: DVec3, radius: f64) -> f64 {
    let seen = view.camera_to_world.matrix3.transpose() * (centre - view.camera_to_world.translation);
    let distance = seen.length().max(radius);
    let nearest = distance - radius;
    if view.lens.is_wide() {
        return nearest;
    }
    // This frustum is centred on the lens's axis, and holds the one that a film offset has moved.
    let slopes = view.reach(data_window);
    let outside_frustum = (seen.truncate().abs() + slopes * seen.z) / slopes.map(|slope| slope.hypot(1.0));
    if outside_frustum.max_element() > UNSEEN_RADII * radius {
        return nearest * UNSEEN_ALLOWANCE;
    }
    // Pixels are smaller angles away from the axis.
    let off_axis = seen.angle_between(DVec3::NEG_Z) + (radius / distance).asin();
    nearest * off_axis.min(slopes.length().atan()).cos().powi(2)
}

/// The length, in the mesh's units, that never spans more than one pixel on this copy.
pub(super) fn pixel_length(scene: &Scene, views: &[View], copy: &ModelCopy) -> f64 {
    let (centre, still_radius) = scene.bounding_sphere(copy);
    let radius = still_radius * (1.0 + 2.0 * copy.simple_wind().map_or(0.0, |wind| wind.strength));
    let data_window = scene.settings.data_window;
    let lengths =
        views.iter().map(|view| view.pixel_size(effective_depth(view, data_window, centre, radius)));
    lengths.fold(f64::INFINITY, f64::min) / copy.scale()
}

/// The level at which a copy's strands stay narrower than the scene's `lod`.
pub(super) fn strand_level(scene: &Scene, views: &[View], copy: &ModelCopy, usual: UsualStrand) -> u8 {
    let pixel = pixel_length(scene, views, copy);
    let size = scene.models[copy.model].range_of_motion(copy.clip).size().max_element();
    let is_in_foreground = size > FOREGROUND * f64::from(scene.settings.size.height) * pixel;
    usual.level_within(scene.settings.lod * pixel).saturating_sub(is_in_foreground.into())
}

/// A cage with about a quarter of the tets, or `None` if there is no such cage.
fn cook_coarser(model: &Model, finer: &Cage, cache: &Cache) -> Result<Option<Cage>> {
    let mesh = model.asset.deformable();
    let fewer_tets = finer.tets.len() / COARSENING;
    let recipe = if mesh.binding.is_empty() {
        Resolution::Cells(finer.grid.map(|cells| cells.div_ceil(2))).into()
    } else if fewer_tets >= FEWEST_FITTED_TETS {
        Recipe { tets: Some(fewer_tets as u32), strain_limit: model.recipe.strain_limit, ..Recipe::default() }
    } else {
        return Ok(None);
    };
    let cage =
        cook::cook_cached(&mesh, &model.asset.rig, &recipe, cache).map_err(|cause| model.error(cause))?;
    Ok((cage.tets.len() < finer.tets.len()).then_some(cage))
}

/// What one copy asks of a level.
struct Demand {
    /// How far it may stray, in the mesh's units.
    allowed_error: f64,
    /// How much it has of an error in the strongest wind.
    wind_share: f64,
}

/// Eases the demands of the agents that ask for fine cages, by following each through every frame if they are few enough.
fn follow_near_agents(scene: &Scene, copies: Selection, demands: &mut [Demand], diagonal: f64) {
    let is_near_agent = |copy: &ModelCopy, demand: &Demand| {
        demand.allowed_error < FOLLOWED_ERROR * diagonal && copy.agent().is_some()
    };
    let count =
        copies.templates().zip(&*demands).filter(|(copy, demand)| is_near_agent(copy, demand)).count();
    let Some(looks) = (count > 0).then(|| Looks::new(scene, count)).filter(|looks| looks.has_every_frame)
    else {
        return;
    };
    copies.templates().zip(demands).filter(|(copy, demand)| is_near_agent(copy, demand)).for_each(
        |(copy, demand)| {
            let followed = scene.settings.lod * looks.pixel_length(copy);
            demand.allowed_error = demand.allowed_error.max(followed);
        },
    );
}

/// One level of detail, with how far it strays, in the mesh's units.
#[derive(Clone)]
struct Rung {
    level: Level,
    clip_error: f64,
    /// The error in the strongest wind on any copy.
    wind_error: f64,
}

impl Rung {
    fn caged(cage: &Arc<Cage>, ripple: f32, wind: &WindTrials) -> Self {
        Self {
            level: Level { cage: Some(cage.clone()), ripple },
            clip_error: cage.error.map_or(0.0, |error| error.max * wind.diagonal()),
            wind_error: wind.cage_error(cage, ripple),
        }
    }

    /// The same cage, with its error in poses that its cook never saw where that is greater.
    fn with_unseen(self, unseen: Option<UnseenError>, wind: &WindTrials) -> Self {
        let unseen_error = unseen.map_or(0.0, |error| error.max * wind.diagonal());
        Self { clip_error: self.clip_error.max(unseen_error), ..self }
    }

    /// A rigid instance shows the mesh as it is stored, which may be anywhere in its range of motion.
    fn rigid(model: &Model, finest: &Cage, wind: &WindTrials) -> Self {
        let has_clips = model.asset.deforming.is_some();
        Self {
            level: Level { cage: None, ripple: 0.0 },
            clip_error: if has_clips { model.range_of_all_motion().size().length() } else { 0.0 },
            wind_error: wind.greatest_sway(finest),
        }
    }

    fn suits(&self, demand: &Demand) -> bool {
        self.clip_error + self.wind_error * demand.wind_share < demand.allowed_error
    }

    fn tets(&self) -> usize {
        self.level.cage.as_ref().map_or(0, |cage| cage.tets.len())
    }
}

/// A model's levels of detail, from its own cage down, as far as they have been cooked and measured.
#[derive(Clone, Default)]
pub struct Ladder {
    /// The cages after its own. The last is `None` if no coarser one can be made.
    coarser_cages: Vec<Option<Arc<Cage>>>,
    /// Its own cage and some of those.
    caged_rungs: Vec<Rung>,
    rigid_rung: Option<Rung>,
    /// The poses that its rungs are measured in too. It is `None` until they have been sampled.
    unseen: Option<UnseenPoses>,
}

impl Ladder {
    /// Keeps the cages, to be measured in another wind.
    pub fn forget_errors(&mut self) {
        self.caged_rungs.clear();
        self.rigid_rung = None;
        self.unseen = None;
    }

    /// Measures a cooked model's own cage in its copies' unseen poses, unless that has been done. It comes before `choose`.
    pub fn measure_unseen(&mut self, scene: &mut Scene, model: usize, copies: &[u32], cache: &Cache) {
        if self.unseen.is_none() {
            let unseen = self.unseen.insert(UnseenPoses::of(scene, scene.copies.select(copies)));
            let model = &mut scene.models[model];
            model.unseen_error = model.cage.as_ref().and_then(|cage| unseen.error(model, cage, cache));
        }
    }

    /// The level after `finer`, which has this number. Returns `None` if there is no coarser cage.
    fn next_rung(
        &mut self,
        (number, finer): (usize, &Cage),
        model: &Model,
        wind: &WindTrials,
        cache: &Cache,
    ) -> Result<Option<Rung>> {
        if number == self.coarser_cages.len() {
            self.coarser_cages.push(cook_coarser(model, finer, cache)?.map(Arc::new));
        }
        let Some(cage) = &self.coarser_cages[number] else { return Ok(None) };
        if number + 1 == self.caged_rungs.len() {
            let calm = Rung::caged(cage, 0.0, wind);
            let rippling = Rung::caged(cage, 1.0, wind);
            let rung = if calm.wind_error < rippling.wind_error { calm } else { rippling };
            let unseen = self.unseen.as_ref().and_then(|poses| poses.error(model, cage, cache));
            self.caged_rungs.push(rung.with_unseen(unseen, wind));
        }
        Ok(Some(self.caged_rungs[number + 1].clone()))
    }

    /// Returns the model's coarser levels, and the number of each copy's level. The model must be cooked.
    pub fn choose(
        &mut self,
        scene: &Scene,
        model: &Model,
        copies: Selection,
        wind: &WindTrials,
        cache: &Cache,
    ) -> Result<(Vec<Level>, Vec<u8>)> {
        let finest = model.cage.as_ref().expect("it is cooked");
        let mut chosen = vec![0; copies.len()];
        let least_saving = model.asset.triangles().max(LEAST_SAVING);
        let can_save = copies.len() * finest.tets.len() >= least_saving;
        if scene.settings.lod == 0.0 || model.asset.is_simulated() || !can_save {
            return Ok((vec![], chosen));
        }
        let views = scene.views();
        let demand = |copy: &ModelCopy| Demand {
            allowed_error: scene.settings.lod * pixel_length(scene, &views, copy),
            wind_share: wind.share(copy),
        };
        memory::check(copies.len(), "levels of detail", size_of::<Demand>()).map_err(Error::Memory)?;
        let mut demands: Vec<Demand> = copies.par_iter().map(|copy| demand(&copy)).collect();
        follow_near_agents(scene, copies, &mut demands, wind.diagonal());

        // Only the copies that one level suits can use the next, so that is cooked only if they are enough.
        if self.caged_rungs.is_empty() {
            self.caged_rungs.push(Rung::caged(finest, 1.0, wind).with_unseen(model.unseen_error, wind));
        }
        let mut rungs = vec![self.caged_rungs[0].clone()];
        while let Some(last @ Rung { level: Level { cage: Some(finer), .. }, .. }) = rungs.last() {
            let suited = demands.par_iter().filter(|demand| last.suits(demand)).count();
            let next = match suited * last.tets() >= least_saving {
                true => self.next_rung((rungs.len() - 1, finer), model, wind, cache)?,
                false => None,
            };
            let rigid = || self.rigid_rung.get_or_insert_with(|| Rung::rigid(model, finest, wind)).clone();
            rungs.push(next.unwrap_or_else(rigid));
        }

        // From the coarsest up, a level takes the copies that it suits, if together they save enough.
        for number in (1..rungs.len()).rev() {
            let is_taken = |level: u8, demand: &Demand| level == 0 && rungs[number].suits(demand);
            let taken =
                chosen.par_iter().zip(&demands).filter(|&(&level, demand)| is_taken(level, demand)).count();
            let saving_each = rungs[number - 1].tets() - rungs[number].tets();
            if taken * saving_each >= least_saving {
                let levels = chosen.par_iter_mut().zip(&demands);
                levels
                    .filter(|(level, demand)| is_taken(**level, demand))
                    .for_each(|(level, _)| *level = number as u8);
            }
        }
        Ok((rungs.into_iter().skip(1).map(|rung| rung.level).collect(), chosen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::fixtures::uncooked;
    use glam::DVec2;

    #[test]
    fn what_a_film_offset_or_a_data_window_brings_into_view_counts_as_seen() {
        let shot =
            "render.size = [10, 10]\ncamera = { position = [0, 0, 0], look_at = [0, 0, -1], fov = 20 }";
        let view = uncooked(shot, &[]).view(0.0);
        let is_seen =
            |view: &View, window| effective_depth(view, window, DVec3::new(5.0, 0.0, -10.0), 0.1) < 10.0;
        assert!(!is_seen(&view, None));
        assert!(is_seen(&View { centre: DVec2::new(0.5, 0.0), ..view }, None));
        assert!(is_seen(&view, Window::from_ndc([0.0, 0.0, 2.0, 1.0], view.size).ok()));
    }
}
