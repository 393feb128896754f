//! An asset as a scene uses it: with a name, and with a cage once one is needed.

mod fingerprint;
mod tessellation;

pub use fingerprint::{Fingerprint, Untessellated};
pub use tessellation::DEFAULT_TRIANGLE_BUDGET;

use super::variety::Variety;
use super::{Mode, PlantModel};
use crate::asset::builtin::Builtin;
use crate::asset::{Asset, Binding, Extent, JointTerm, MAX_TRIANGLES, Mesh, Rig};
use crate::cache::Cache;
use crate::context::Context;
use crate::cook::{self, Cage, Recipe, Resolution, Shortfall};
use crate::error::{self, Error, Result};
use crate::loader::Loader;
use crate::subdivision::Tessellation;
use crate::warnings::Warning;
use crate::{files, import, numbered};
use glam::Vec3;
use rayon::prelude::*;
use serde::Serialize;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// A clip's range of motion is measured at this many poses.
const MOTION_SAMPLES: u32 = 8;

/// A level of detail: a cheaper way to trace a model's distant copies.
#[derive(Clone)]
pub struct Level {
    /// The level's cage, or `None` for a rigid instance.
    pub cage: Option<Arc<Cage>>,
    /// Scales the wind's finest waves. A coarse cage may stray further by following them than by ignoring them.
    pub ripple: f32,
}

/// How far a cage strays in a sample of a shot's poses, where its cook has not seen them all.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct UnseenError {
    /// The worst error, as a fraction of the diagonal.
    pub max: f64,
    /// The size of the sample.
    pub poses: usize,
}

/// An asset under the name that a shot gives it, with how it is to be cooked and the cages that have been.
#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub asset: Asset,
    pub recipe: Recipe,
    /// How it is traced when it deforms. `None` leaves that to the command.
    pub mode: Option<Mode>,
    /// Its finest cage, once that has been cooked or read.
    pub cage: Option<Arc<Cage>>,
    /// How its finest cage misses the tolerance that was asked for, if it does.
    pub shortfall: Option<Shortfall>,
    /// Its levels of detail, each coarser than the one before.
    pub levels: Vec<Level>,
    /// That of its finest cage, once levels have been chosen.
    pub unseen_error: Option<UnseenError>,
    /// Whether it came with its cage, which a physical wind then keeps.
    pub has_given_cage: bool,
    /// Whether it has been given clips since that cage was cooked.
    pub has_clips_after_cook: bool,
    /// Whether its recipe's grid is that of a built-in asset, which nobody has asked for.
    has_builtin_grid: bool,
    /// Its branches and their levels of detail, if any copy stands in a physical wind.
    pub plant: Option<PlantModel>,
    /// If it is a plant that was joined from parts: the name of each model that it holds, and how many times.
    pub joined_from: Vec<(String, usize)>,
    /// What sets its copies apart.
    pub variety: Variety,
    /// What has been made of its control meshes and its displacement, once that is settled and if it has any.
    pub tessellation: Option<Tessellation>,
    /// What tells it from another that is read later. Only the models of a scene that may be read again have one.
    pub fingerprint: Option<Fingerprint>,
    pub untessellated: Option<Untessellated>,
    /// The answers of `range_of_motion`: first at rest, and then for each clip.
    cached_ranges: Vec<OnceLock<Extent>>,
    /// The answers of `is_seamless`, for each clip.
    cached_seamless: Vec<OnceLock<bool>>,
    /// The vertices that stand for its mesh in the ranges of a crowd's clips.
    cached_outer_vertices: OnceLock<Vec<usize>>,
}

/// Making a model, and finding things in it by name.
impl Model {
    pub fn new(name: &str, asset: Asset, cage: Option<Arc<Cage>>) -> Self {
        let clip_count = asset.rig.clips.len();
        Self {
            name: name.into(),
            asset,
            recipe: Recipe::default(),
            mode: None,
            has_given_cage: cage.is_some(),
            has_clips_after_cook: false,
            has_builtin_grid: false,
            plant: None,
            cage,
            shortfall: None,
            levels: vec![],
            unseen_error: None,
            joined_from: vec![],
            variety: Variety::default(),
            tessellation: None,
            fingerprint: None,
            untessellated: None,
            cached_outer_vertices: OnceLock::new(),
            cached_ranges: vec![OnceLock::new(); clip_count + 1],
            cached_seamless: vec![OnceLock::new(); clip_count],
        }
    }

    /// Generates a built-in asset. It has its full size, unless a number of triangles is given.
    pub fn builtin(name: &str, triangles: Option<u64>) -> Result<Self, String> {
        let builtin = Builtin::named(name)?;
        let recipe = Recipe { grid: builtin.grid.map(Resolution::Cells), ..Recipe::default() };
        Ok(Self { recipe, has_builtin_grid: true, ..Self::new(name, builtin.generate(triangles)?, None) })
    }

    /// Reads a model's file or a `.cage`. `fps` is the rate at which a vertex cache's frames are numbered.
    pub fn read(path: &Path, fps: f64, loader: &Loader) -> Result<Self> {
        let name = numbered::stem(path);
        if files::extension(path) == "cage" {
            let (asset, cage) = cook::file::read(path, loader)?;
            return Ok(Self::new(&name, asset, Some(cage.into())));
        }
        Ok(Self::new(&name, import::read_model(path, fps, loader)?, None))
    }

    /// Opens a model as the command line names it: a file, `builtin:NAME` or `builtin:NAME:TRIANGLES`.
    pub fn open(input: &Path, fps: f64, loader: &Loader) -> Result<Self> {
        let mut model = Self::read_or_generate(input, fps, loader)?;
        if model.cage.is_some() && loader.subdivision_level.is_some() {
            return Err(Error::Usage(
                "--subdivide is not for a .cage, which holds its mesh as it was cooked".into(),
            ));
        }
        model.follow_job(!import::is_stage(input), loader);
        Ok(model)
    }

    fn read_or_generate(input: &Path, fps: f64, loader: &Loader) -> Result<Self> {
        let Some(builtin) = input.to_str().and_then(|text| text.strip_prefix("builtin:")) else {
            return Self::read(input, fps, loader);
        };
        let Some((name, count)) = builtin.split_once(':') else {
            return Self::builtin(builtin, None).map_err(Error::Usage);
        };
        let Ok(triangles) = count.parse() else {
            return Err(Error::Usage(format!("`{count}` is not a number of triangles")));
        };
        Self::builtin(name, Some(triangles)).map_err(Error::Usage)
    }

    pub fn add_clip(&mut self, clip: crate::asset::Clip) {
        self.has_clips_after_cook = self.cage.is_some();
        self.asset.rig.clips.push(clip);
        self.cached_ranges.push(OnceLock::new());
        self.cached_seamless.push(OnceLock::new());
    }

    /// The index of the clip with this name. With no name it is the first clip, if there is any.
    pub fn find_clip(&self, name: Option<&str>) -> Result<Option<usize>, String> {
        let clips = &self.asset.rig.clips;
        let Some(name) = name else {
            return Ok(if clips.is_empty() { None } else { Some(0) });
        };
        match clips.iter().position(|clip| clip.name == name) {
            Some(index) => Ok(Some(index)),
            None => {
                let suggestion = error::suggest(name, clips.iter().map(|clip| clip.name.as_str()));
                Err(format!("`{}` has no clip `{name}`; {suggestion}", self.name))
            }
        }
    }

    /// Its materials' names, as Cryptomatte has them.
    pub fn material_names(&self) -> impl Iterator<Item = String> {
        self.asset.materials.iter().map(|material| format!("{}/{}", self.name, material.name))
    }

    /// An error in the input that names this model.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::from_reader(format!("asset `{}`: {cause}", self.name))
    }
}

/// Its cages.
impl Model {
    /// Sets the recipe. One that does not say how fine the cage should be keeps a built-in asset's own grid.
    pub fn set_recipe(&mut self, mut recipe: Recipe) {
        if !recipe.has_size() {
            recipe.grid = self.recipe.grid;
        } else {
            self.has_builtin_grid = false;
        }
        self.recipe = recipe;
    }

    /// Its recipe without a built-in asset's own grid.
    pub fn asked_recipe(&self) -> Recipe {
        Recipe { grid: self.recipe.grid.filter(|_| !self.has_builtin_grid), ..self.recipe }
    }

    fn cage_from(&self, cook: impl FnOnce(&Mesh, &Rig) -> Result<Cage, String>) -> Result<Cage> {
        if self.asset.deforming.is_none() && self.asset.part_triangles() > MAX_TRIANGLES {
            let cause =
                format!("its parts have over {MAX_TRIANGLES} triangles in all, too many for one cage");
            return Err(self.error(cause));
        }
        cook(&self.asset.deformable(), &self.asset.rig).map_err(|cause| self.error(cause))
    }

    /// Cuts a new cage by a recipe, or finds it in the cache if one is given.
    pub fn cut_cage(&self, recipe: &Recipe, cache: Option<&Cache>) -> Result<Cage> {
        self.cage_from(|mesh, rig| match cache {
            Some(cache) => cook::cook_cached(mesh, rig, recipe, cache),
            None => cook::cook(mesh, rig, recipe),
        })
    }

    /// The same, but the cage may miss the recipe's tolerance.
    pub fn cut_closest_cage(&self, recipe: &Recipe, cache: &Cache) -> Result<Cage> {
        self.cage_from(|mesh, rig| cook::cook_closest_cached(mesh, rig, recipe, cache))
    }

    /// The same as `cook`, but a tolerance that is missed is only noted in its `shortfall`.
    pub fn cook_closest(&mut self, cache: &Cache) -> Result<&Arc<Cage>> {
        if self.cage.is_none() {
            let cage = self.cut_closest_cage(&self.recipe, cache)?;
            self.shortfall = Shortfall::of_own_error(&self.recipe, &cage);
            self.cage = Some(cage.into());
        }
        self.cook(cache)
    }

    /// Gives it the cage of its own recipe, unless it has one.
    pub fn cook(&mut self, cache: &Cache) -> Result<&Arc<Cage>> {
        let cage = match self.cage.take() {
            Some(cage) => cage,
            None => self.cut_cage(&self.recipe, Some(cache))?.into(),
        };
        Ok(self.cage.insert(cage))
    }

    /// Warns if any share of its cage's tets stays past a strain limit.
    pub fn warn_of_strain(&self, strained_share: Option<f64>, context: &Context) {
        if let Some(share) = strained_share.filter(|&share| share > 0.0) {
            let percent = 100.0 * share;
            let what =
                format!("{percent:.3}% of tets stay past the strain limit, where the motion folds too hard");
            context.give(Warning::approximated(what).at_prim(&self.name));
        }
    }

    /// Warns if its cage misses the tolerance that was asked for, in poses that its cook never saw.
    pub fn warn_of_unseen_error(&self, context: &Context) {
        if let Some((UnseenError { max, .. }, tolerance)) = self.unseen_error.zip(self.recipe.tolerance)
            && max > tolerance
        {
            let what = format!(
                "poses that the cook never saw, where the cage strays by {max:.3e} of the diagonal, \
                 {:.2} times its tolerance of {tolerance}; lower that, or use `exact` mode",
                max / tolerance
            );
            context.give(Warning::approximated(what).at_prim(&self.name));
        }
    }

    /// The level of detail that a `ModelCopy::level` stands for. Zero is the model's own cage, and gives `None`.
    pub fn level(&self, level: u8) -> Option<&Level> {
        let index = usize::from(level).checked_sub(1)?;
        self.levels.get(index)
    }

    /// The mode that it is traced in: its own, or else `default`.
    pub fn mode_or(&self, default: Mode) -> Mode {
        match self.mode.unwrap_or(default) {
            // A simulation moves only the cage, so there is no truer motion to trace.
            Mode::Exact if self.asset.is_simulated() => Mode::Strict,
            mode => mode,
        }
    }

    /// Joins its rigid parts into the deforming mesh, so that one cage holds all.
    ///
    /// That is needed only if the parts move, or stand beside a deforming mesh.
    pub fn join_parts(&mut self) {
        let asset = &mut self.asset;
        if !asset.parts.is_empty() && (asset.deforming.is_some() || asset.has_moving_parts()) {
            asset.bind_parts();
            asset.rig.agent_poses.clear();
            self.cage = None;
        }
    }

    /// Makes its recipe and its mesh ready for a cage that wind bends.
    pub fn prepare_for_wind(&mut self) {
        if self.recipe.wind_cells.is_none() {
            self.recipe.wind_cells = Some(cook::STILL_CELLS);
            self.join_parts();
        }
    }

    /// Makes a model that has a skin or morph targets, but no clip to move them, a static mesh in its rest pose.
    pub fn freeze_if_still(&mut self) {
        let rig = &self.asset.rig;
        let is_still =
            |mesh: &&Mesh| mesh.binding.has_joints() && rig.clips.is_empty() && rig.body_morphs.is_empty();
        let Some(mesh) = self.asset.deforming.as_ref().filter(is_still) else { return };
        let frozen = mesh.frozen(&rig.rig_pose(None, 0.0));
        let asset = std::mem::take(&mut self.asset).with_mesh(frozen);
        let joined_from = std::mem::take(&mut self.joined_from);
        let variety = std::mem::take(&mut self.variety);
        *self = Self {
            recipe: self.recipe,
            mode: self.mode,
            joined_from,
            variety,
            tessellation: self.tessellation.take(),
            ..Self::new(&self.name, asset, None)
        };
    }

    /// Replaces all its motion with positions of its cage's vertices that were simulated elsewhere.
    pub fn drive(&mut self, pattern: &Path, fps: f64, loader: &Loader) -> Result<()> {
        self.tessellate_to_tolerance(&loader.context)?;

        // The strain limit is for the simulation, not for the motion that this replaces.
        let strain_limit = self.recipe.strain_limit.take();
        self.join_parts();
        let mut cage = Cage::clone(self.cook(&loader.context.cache)?);

        // Bind the cage to the simulation. With no true motion to compare against, it has no error.
        let (binding, rig) = import::read_simulation(pattern, cage.vertices.len(), &cage.tets, fps, loader)?;
        cage.binding = binding;
        cage.error = None;
        if let Some(limit) = strain_limit {
            cage.binding = cook::limit_strain(&cage, &rig, limit).map_err(|cause| self.error(cause))?;
            self.warn_of_strain(Some(cook::strained_share(&cage, limit)), &loader.context);
        }

        // The mesh keeps its shape and its materials, and loses its own motion.
        let mesh = Mesh { binding: Binding::default(), ..self.asset.deformable().into_owned() };
        let Asset { materials, images, .. } = std::mem::take(&mut self.asset);
        let asset = Asset { deforming: Some(mesh), rig, materials, images, ..Asset::default() };
        let tessellation = self.tessellation.take();
        *self = Self { mode: self.mode, tessellation, ..Self::new(&self.name, asset, Some(cage.into())) };
        Ok(())
    }
}

/// What is measured of its motion.
impl Model {
    /// Forgets what has been measured, once its clips have changed.
    pub fn forget_motion(&mut self) {
        let clip_count = self.asset.rig.clips.len();
        self.cached_ranges = vec![OnceLock::new(); clip_count + 1];
        self.cached_seamless = vec![OnceLock::new(); clip_count];
    }

    /// Whether a clip ends as it starts. A vertex cache never does, since its last frame comes before its first.
    pub fn is_seamless(&self, clip: usize) -> bool {
        *self.cached_seamless[clip].get_or_init(|| {
            if self.asset.deforming.as_ref().is_some_and(|mesh| !mesh.binding.has_joints()) {
                return false;
            }
            let diagonal = self.range_of_motion(Some(clip)).size().length();
            self.asset.rig.is_seamless(clip, diagonal)
        })
    }

    /// A box around the model in all of its clips, at rest, and as its deforming mesh is stored.
    pub fn range_of_all_motion(&self) -> Extent {
        let clip_count = self.asset.rig.clips.len();
        let clips = (0..clip_count).into_par_iter();
        let mut ranges: Vec<Extent> = clips.map(|clip| self.range_of_motion(Some(clip))).collect();
        ranges.push(self.range_of_motion(None));
        ranges.extend(self.asset.deforming.as_ref().map(Mesh::extent));
        ranges.into_iter().flat_map(|range| range.corners()).collect()
    }

    /// A box around the model through a whole clip or, with no clip, at rest.
    pub fn range_of_motion(&self, clip: Option<usize>) -> Extent {
        let index = clip.map_or(0, |clip| clip + 1);
        *self.cached_ranges[index].get_or_init(|| self.measure_range(clip))
    }

    fn measure_range(&self, clip: Option<usize>) -> Extent {
        // Only its cage knows how a simulated model moves.
        if let Some(cage) = &self.cage
            && self.asset.is_simulated()
            && clip.is_some()
        {
            return cage.binding.keys.iter().map(|position| position.as_dvec3()).collect();
        }
        let pose_count = if clip.is_some() { MOTION_SAMPLES } else { 1 };
        let duration = clip.map_or(0.0, |clip| self.asset.rig.clips[clip].duration);
        let times = (0..pose_count).map(|pose| duration * f64::from(pose) / f64::from(pose_count));
        let Asset { rig, deforming, parts, .. } = &self.asset;
        let is_crowd = clip.is_some() && !rig.cooked_times.is_empty() && parts.is_empty();
        let Some(mesh) = deforming.as_ref().filter(|_| is_crowd) else {
            return times.flat_map(|time| self.asset.extent(clip, time).corners()).collect();
        };

        // Each agent has a clip, so posing the whole mesh in each would take far too long.
        let vertices = self.cached_outer_vertices.get_or_init(|| outer_vertices(mesh, rig.joints.len()));
        let corners_at = |time| {
            let rig_pose = rig.rig_pose(clip, time);
            let pose_vertex = mesh.binding.deformer(&rig_pose);
            let posed = vertices.iter().map(|&vertex| pose_vertex(vertex, mesh.positions[vertex].as_dvec3()));
            posed.collect::<Extent>().corners()
        };
        times.flat_map(corners_at).collect()
    }
}

/// Of the vertices that follow each joint most, those that lie farthest along each axis, each way.
fn outer_vertices(mesh: &Mesh, joint_count: usize) -> Vec<usize> {
    let mut of_joints: Vec<Option<[usize; 6]>> = vec![None; joint_count];
    for (vertex, position) in mesh.positions.iter().enumerate() {
        let heaviest = mesh.binding.terms(vertex).max_by(|a, b| a.weight.total_cmp(&b.weight));
        let Some(JointTerm { joint, .. }) = heaviest else { continue };
        let farthest = of_joints[joint as usize].get_or_insert([vertex; 6]);
        for (so_far, direction) in farthest.iter_mut().zip(Vec3::AXES.iter().flat_map(|&axis| [axis, -axis]))
        {
            if position.dot(direction) > mesh.positions[*so_far].dot(direction) {
                *so_far = vertex;
            }
        }
    }
    let mut vertices: Vec<usize> = of_joints.into_iter().flatten().flatten().collect();
    vertices.sort_unstable();
    vertices.dedup();
    vertices
}
