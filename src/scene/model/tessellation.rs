//! Tessellates a model where no camera has a say: at a level that is fixed, or to its cage's tolerance.

use super::Model;
use crate::context::Context;
use crate::cook::DEFAULT_TOLERANCE;
use crate::error::Result;
use crate::loader::Loader;
use crate::subdivision::{Request, Survey, least_easing};
use crate::warnings::Warning;

/// The triangles that tessellation may add to a shot, unless that says otherwise.
pub const DEFAULT_TRIANGLE_BUDGET: u64 = 4_000_000;
/// The triangles may stray by this share of what a cage may.
const SHARE_OF_TOLERANCE: f64 = 0.25;

impl Model {
    /// Gives it the level that its job has for all models, if that has one, and counts its tessellation among the inputs.
    pub fn follow_job(&mut self, smooths_polygons: bool, loader: &Loader) {
        if let Some(level) = loader.subdivision_level.filter(|_| self.cage.is_none()) {
            Request { level: Some(level), scheme: None, smooths_polygons }.apply(&mut self.asset);
        }
        if self.asset.needs_tessellation() {
            loader.record_tessellation();
        }
    }

    /// Whether it is yet to be subdivided or displaced. A cage has been cut from a mesh as it is.
    pub fn awaits_tessellation(&self) -> bool {
        self.tessellation.is_none() && self.cage.is_none() && self.asset.needs_tessellation()
    }

    /// The error that its tolerance allows its triangles, in its own units.
    pub fn tolerated_error(&self) -> f64 {
        let tolerance = self.recipe.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        SHARE_OF_TOLERANCE * tolerance * self.range_of_motion(None).size().length()
    }

    /// `is_in_wind` says whether a cage will hold it though it has no motion of its own.
    pub fn survey(&self, least_error: f64, is_in_wind: bool, context: &Context) -> Result<Survey> {
        let shares_parts = !is_in_wind && self.asset.deforming.is_none();
        Survey::new(&self.asset, least_error, shares_parts, &context.warnings)
            .map_err(|cause| self.error(cause))
    }

    pub fn tessellate(&mut self, survey: Survey, allowed_error: f64, context: &Context) -> Result<()> {
        let outcome = survey.tessellate(&mut self.asset, allowed_error, &self.name, &context.warnings);
        self.tessellation = Some(outcome.map_err(|cause| self.error(cause))?);
        self.forget_motion();
        self.cached_outer_vertices = Default::default();
        Ok(())
    }

    /// Tessellates it if all its meshes have a fixed level.
    pub fn tessellate_if_fixed(&mut self, context: &Context) -> Result<()> {
        let is_fixed = self.asset.all_meshes().all(|mesh| mesh.control.level.is_some());
        if is_fixed { self.tessellate_to_tolerance(context) } else { Ok(()) }
    }

    pub fn tessellate_to_tolerance(&mut self, context: &Context) -> Result<()> {
        if !self.awaits_tessellation() {
            self.asset.forget_control();
            return Ok(());
        }
        let error = self.tolerated_error();
        let survey = self.survey(error, true, context)?;
        let easing = least_easing(DEFAULT_TRIANGLE_BUDGET, |factor| survey.cost(error * factor));
        if easing > 1.0 {
            let what = format!(
                "its subdivision or displacement, which strays up to {easing:.1} times as far as its tolerance asks, \
                 to stay within {DEFAULT_TRIANGLE_BUDGET} triangles; `--subdivide` fixes a level"
            );
            context.give(Warning::approximated(what).at_prim(&self.name));
        }
        self.tessellate(survey, error * easing, context)
    }
}
