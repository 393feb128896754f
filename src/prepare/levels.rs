//! Gives each copy the coarsest level of detail that strays by less than the shot allows, in pixels.
//!
//! A copy keeps one level for the whole shot, chosen where the camera is closest. So none can pop,
//! and no frame depends on which others are rendered.

use super::gale::WindTrials;
use crate::cook::{self, Cage, Recipe, Resolution};
use crate::error::Result;
use crate::scene::{Level, Model, ModelCopy, Scene, View};
use glam::DVec3;
use rayon::prelude::*;

/// A level has its own fragments and their BVH. It must save a tet for each triangle, and this many at least.
const LEAST_SAVING: usize = 20_000;
/// A fitted cage is not made coarser than a few voxels' worth.
const FEWEST_FITTED_TETS: usize = 24;
/// A copy this many of its radii out of view shows only in reflections and in long, soft shadows,
/// and may stray this many times as far.
const UNSEEN_RADII: f64 = 4.0;
const UNSEEN_ALLOWANCE: f64 = 4.0;

/// How far a level strays, in the mesh's units.
#[derive(Clone, Copy)]
struct Strays {
    in_clips: f64,
    in_wind: f64,
    tets: usize,
}

/// The length, in the mesh's units, that never spans more than one pixel on this copy.
fn pixel_length(scene: &Scene, views: &[View], copy: &ModelCopy) -> f64 {
    let (centre, radius) = scene.sphere(copy);
    let radius = radius * (1.0 + 2.0 * copy.wind.map_or(0.0, |wind| wind.strength));
    let span = |view: &View| {
        let (seen, slopes) = (view.place.matrix3.transpose() * (centre - view.place.translation), view.half);
        let distance = seen.length().max(radius);
        if view.lens.is_wide() {
            return distance - radius;
        }
        let outside = (seen.truncate().abs() + slopes * seen.z) / slopes.map(|slope| slope.hypot(1.0));
        if outside.max_element() > UNSEEN_RADII * radius {
            return (distance - radius) * UNSEEN_ALLOWANCE;
        }
        // Pixels are smaller angles away from the axis.
        let angle = seen.angle_between(DVec3::NEG_Z) + (radius / distance).asin();
        (distance - radius) * angle.min(slopes.length().atan()).cos().powi(2)
    };
    views.iter().map(|view| view.pixel_size(span(view))).fold(f64::INFINITY, f64::min) / copy.scale()
}

/// About a quarter of the tets, or `None` if there is no such cage.
fn coarser(model: &Model, finer: &Cage) -> Result<Option<Cage>> {
    let (mesh, tets) = (model.asset.deformable(), finer.tets.len());
    let recipe = if mesh.binding.is_empty() {
        Resolution::Cells(finer.grid.map(|cells| cells.div_ceil(2))).into()
    } else if tets / 4 >= FEWEST_FITTED_TETS {
        Recipe { tets: Some(tets as u32 / 4), strain_limit: model.recipe.strain_limit, ..Recipe::default() }
    } else {
        return Ok(None);
    };
    let cage = cook::cook_cached(&mesh, &model.asset.rig, &recipe, &crate::context::Context::default().cache)
        .map_err(|cause| model.fault(cause))?;
    Ok((cage.tets.len() < tets).then_some(cage))
}

/// A rigid instance shows the mesh as it is stored, which may be anywhere in its range of motion.
fn rigid_strays(model: &Model, cage: &Cage, gale: &WindTrials) -> Strays {
    let in_clips =
        if model.asset.deforming.is_some() { model.range_of_all_motion().size().length() } else { 0.0 };
    Strays { in_clips, in_wind: gale.moves(cage), tets: 0 }
}

/// The model's levels, and the number of each copy's.
pub fn choose(
    scene: &Scene,
    model: &Model,
    copies: &[&ModelCopy],
    gale: &WindTrials,
) -> Result<(Vec<Level>, Vec<u8>)> {
    let (own, mut chosen) = (model.cage.as_ref().expect("it is cooked"), vec![0; copies.len()]);
    let least_saving = model.asset.triangles().max(LEAST_SAVING);
    if scene.settings.lod == 0.0 || model.asset.is_simulated() || copies.len() * own.tets.len() < least_saving
    {
        return Ok((vec![], chosen));
    }
    let views = scene.views();
    let allowed: Vec<f64> =
        copies.par_iter().map(|copy| scene.settings.lod * pixel_length(scene, &views, copy)).collect();
    let suits = |strays: &Strays, copy: usize| {
        strays.in_clips + strays.in_wind * gale.share(copies[copy]) < allowed[copy]
    };
    let strays_of = |cage: &Cage, ripple: f32| Strays {
        in_clips: cage.error.map_or(0.0, |error| error.max * gale.diagonal()),
        in_wind: gale.strays(cage, ripple),
        tets: cage.tets.len(),
    };
    // Only the copies that one level suits can use the next, so it is cooked only if they are enough.
    let pays = |strays: &Strays| {
        (0..copies.len()).filter(|&copy| suits(strays, copy)).count() * strays.tets >= least_saving
    };
    let (mut levels, mut ladder) = (Vec::<Level>::new(), vec![strays_of(own, 1.0)]);
    while pays(&ladder[levels.len()]) {
        let finer = levels.last().and_then(|level| level.cage.as_ref()).unwrap_or(own);
        let Some(cage) = coarser(model, finer)? else { break };
        let [calm, rippling] = [0.0, 1.0].map(|ripple| (strays_of(&cage, ripple), ripple));
        let (strays, ripple) = if calm.0.in_wind < rippling.0.in_wind { calm } else { rippling };
        ladder.push(strays);
        levels.push(Level { cage: Some(cage.into()), ripple });
    }
    ladder.push(rigid_strays(model, own, gale));
    levels.push(Level { cage: None, ripple: 0.0 });

    for level in (1..ladder.len()).rev() {
        let takers: Vec<usize> =
            (0..copies.len()).filter(|&copy| chosen[copy] == 0 && suits(&ladder[level], copy)).collect();
        if takers.len() * (ladder[level - 1].tets - ladder[level].tets) >= least_saving {
            takers.into_iter().for_each(|copy| chosen[copy] = level as u8);
        }
    }
    Ok((levels, chosen))
}
