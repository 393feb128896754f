//! Subdivides and displaces each model as finely as its nearest copy shows, within the shot's budget of triangles.
//!
//! The choice is made once, for the shot's own frames, so it is the same whichever of them a task renders. Only a
//! scene that is edited live chooses again, for a model that the camera has come much nearer to.

use super::levels::effective_depth;
use crate::asset::Extent;
use crate::context::Context;
use crate::error::Result;
use crate::scene::{ModelCopy, Scene, Settings, View};
use crate::subdivision::{Survey, least_easing};
use crate::warnings::{Subject, Warning};
use rayon::prelude::*;
use std::ops::Range;

/// A camera that is within a copy's bounds counts as being this share of its radius away.
const NEAREST_SHARE_OF_RADIUS: f64 = 1.0 / 16.0;

/// A model is tessellated again once its nearest copy looks this many times as large.
const MOST_MAGNIFICATION: f64 = 2.0;

/// What a model's copies ask of it.
#[derive(Clone, Copy)]
struct Demand {
    /// The length, in its own units, that never spans more than one pixel on any of them.
    pixel_length: f64,
    is_in_wind: bool,
}

impl Demand {
    const NONE: Self = Self { pixel_length: f64::INFINITY, is_in_wind: false };

    fn of(scene: &Scene, views: &[View], copy: &ModelCopy) -> Self {
        let (centre, radius) = scene.bounding_sphere(copy);
        let model_box = scene.models[copy.model].range_of_motion(copy.clip);
        let world_box = Extent::from_iter(copy.world_corners(model_box));
        let in_view = |view: &View| {
            // A sphere reaches far above a ground, so the box has a say too.
            let eye = view.camera_to_world.translation;
            let to_box = eye.distance(eye.clamp(world_box.low, world_box.high));
            let slope =
                if view.lens.is_wide() { 0.0 } else { view.reach(scene.settings.data_window).length() };
            let least_depth =
                if to_box > 0.0 { to_box / (1.0 + slope * slope) } else { NEAREST_SHARE_OF_RADIUS * radius };
            view.pixel_size(
                effective_depth(view, scene.settings.data_window, centre, radius).max(least_depth),
            )
        };
        let pixel_length = views.iter().map(in_view).fold(f64::INFINITY, f64::min) / copy.scale();
        Self { pixel_length, is_in_wind: copy.wind.is_some() }
    }

    fn and(self, other: Self) -> Self {
        Self {
            pixel_length: self.pixel_length.min(other.pixel_length),
            is_in_wind: self.is_in_wind || other.is_in_wind,
        }
    }
}

/// The demand on each model that is waiting.
fn demands(scene: &mut Scene, is_waiting: &[bool]) -> Vec<Demand> {
    let block = scene.block;
    scene.enter_block(None);
    let views = scene.views();
    let groups = Vec::from_iter(scene.copies.groups().filter(|(_, template)| is_waiting[template.model]));
    let of_group = |(group, template): (Range<usize>, &ModelCopy)| {
        let of_copies =
            group.into_par_iter().map(|index| Demand::of(scene, &views, &scene.copies.get(index)));
        (template.model, of_copies.reduce(|| Demand::NONE, Demand::and))
    };
    let mut demands = vec![Demand::NONE; scene.models.len()];
    for (model, demand) in groups.into_par_iter().map(of_group).collect::<Vec<_>>() {
        demands[model] = demands[model].and(demand);
    }
    scene.enter_block(block);
    demands
}

/// The models that have kept their control meshes, and whose triangles are now too coarse.
pub fn too_coarse(scene: &mut Scene) -> Vec<usize> {
    let are_kept = Vec::from_iter(scene.models.iter().map(|model| model.untessellated.is_some()));
    let demands = demands(scene, &are_kept);
    let is_too_coarse = |&index: &usize| {
        let kept = scene.models[index].untessellated.as_ref();
        kept.is_some_and(|kept| kept.pixel_length > MOST_MAGNIFICATION * demands[index].pixel_length)
    };
    (0..scene.models.len()).filter(is_too_coarse).collect()
}

/// A model that is waiting, with the error that it would like.
struct Candidate {
    model: usize,
    survey: Survey,
    error: f64,
}

/// Tessellates every model that needs it. If they would pass the budget, all stray by the same number of pixels more.
pub fn tessellate(scene: &mut Scene, context: &Context) -> Result<()> {
    let is_waiting = Vec::from_iter(scene.models.iter().map(|model| model.awaits_tessellation()));
    for (model, _) in scene.models.iter_mut().zip(&is_waiting).filter(|(_, is_waiting)| !**is_waiting) {
        model.asset.forget_control();
    }
    if !is_waiting.contains(&true) {
        return Ok(());
    }

    // With no levels of detail, rays may come from anywhere, so the tolerance holds as well.
    let Settings { lod, triangle_budget, .. } = scene.settings;
    let pixels = if lod > 0.0 { lod } else { Settings::default().lod };
    let mut candidates = Vec::new();
    for (index, demand) in
        demands(scene, &is_waiting).into_iter().enumerate().filter(|&(index, _)| is_waiting[index])
    {
        scene.models[index].keep_untessellated(demand.pixel_length);
        let model = &scene.models[index];
        let tolerated = if lod > 0.0 { f64::INFINITY } else { model.tolerated_error() };
        let error = (pixels * demand.pixel_length).min(tolerated).max(f64::MIN_POSITIVE);
        candidates.push(Candidate {
            model: index,
            survey: model.survey(error, demand.is_in_wind, context)?,
            error,
        });
    }

    let cost_at = |factor: f64| candidates.iter().map(|own| own.survey.cost(own.error * factor)).sum();
    let easing = least_easing(triangle_budget, cost_at);
    if easing > 1.0 {
        let mut warning = Warning::approximated(format!(
            "subdivision and displacement, which stray by up to {:.2} pixels where {pixels} are allowed, to fit \
             {triangle_budget} triangles; `render.triangle_budget = {:.0}` would hold them all",
            pixels * easing,
            cost_at(1.0).ceil()
        ));
        for own in
            candidates.iter().filter(|own| own.survey.cost(own.error * easing) < own.survey.cost(own.error))
        {
            warning.add_subject(|| Subject::Prim(scene.models[own.model].name.clone()));
        }
        context.give(warning);
    }
    for Candidate { model, survey, error } in candidates {
        scene.models[model].tessellate(survey, error * easing, context)?;
    }
    Ok(())
}
