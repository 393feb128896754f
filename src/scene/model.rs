//! An asset as a shot uses it: with a name, and with a cage once one is needed.

use super::Mode;
use crate::asset::builtin::Builtin;
use crate::asset::{Asset, Binding, Extent, MAX_TRIANGLES, Mesh};
use crate::cache::Cache;
use crate::cook::{self, Cage, Recipe, Resolution};
use crate::error::{self, Error, Result};
use crate::loader::Loader;
use crate::{files, import, numbered};
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// Poses of a clip that its range of motion is measured at.
const MOTION_SAMPLES: u32 = 8;

/// A cheaper way to trace a model's distant copies.
#[derive(Clone)]
pub struct Level {
    /// `None` for a rigid instance.
    pub cage: Option<Arc<Cage>>,
    /// Scales the wind's finest waves, which a coarse cage may follow worse than it ignores them.
    pub ripple: f32,
}

/// An asset under the name that a shot gives it, with how it is to be cooked and the cages that were.
#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub asset: Asset,
    pub recipe: Recipe,
    /// `None` leaves it to the command.
    pub mode: Option<Mode>,
    pub cage: Option<Arc<Cage>>,
    /// Ever coarser.
    pub levels: Vec<Level>,
    /// At rest, then for each clip.
    ranges: Vec<OnceLock<Extent>>,
    /// For each clip.
    seamless: Vec<OnceLock<bool>>,
}

impl Model {
    pub fn new(name: &str, asset: Asset, cage: Option<Arc<Cage>>) -> Self {
        Self {
            name: name.into(),
            ranges: vec![OnceLock::new(); asset.rig.clips.len() + 1],
            seamless: vec![OnceLock::new(); asset.rig.clips.len()],
            asset,
            recipe: Recipe::default(),
            mode: None,
            cage,
            levels: vec![],
        }
    }

    pub fn builtin(name: &str, triangles: Option<u64>) -> Result<Self, String> {
        let builtin = Builtin::named(name)?;
        let recipe = Recipe { grid: builtin.grid.map(Resolution::Cells), ..Recipe::default() };
        Ok(Self { recipe, ..Self::new(name, builtin.generate(triangles)?, None) })
    }

    /// `fps` is the rate at which a vertex cache's frames are numbered.
    pub fn read(path: &Path, fps: f64, loader: &Loader) -> Result<Self> {
        let name = numbered::stem(path);
        if files::extension(path) == "cage" {
            let (asset, cage) = cook::file::read(path, loader)?;
            return Ok(Self::new(&name, asset, Some(cage.into())));
        }
        Ok(Self::new(&name, import::read_model(path, fps, loader)?, None))
    }

    /// A file, `builtin:NAME` or `builtin:NAME:TRIANGLES`.
    pub fn open(input: &Path, fps: f64, loader: &Loader) -> Result<Self> {
        let Some(name) = input.to_str().and_then(|text| text.strip_prefix("builtin:")) else {
            return Self::read(input, fps, loader);
        };
        let Some((name, count)) = name.split_once(':') else {
            return Self::builtin(name, None).map_err(Error::Usage);
        };
        let count =
            count.parse().map_err(|_| Error::Usage(format!("`{count}` is not a number of triangles")))?;
        Self::builtin(name, Some(count)).map_err(Error::Usage)
    }

    /// Its materials' names, as Cryptomatte has them.
    pub fn material_names(&self) -> impl Iterator<Item = String> {
        self.asset.materials.iter().map(|material| format!("{}/{}", self.name, material.name))
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::Input(format!("asset `{}`: {cause}", self.name))
    }

    /// A recipe that names no size keeps a built-in asset's own grid.
    pub fn follow(&mut self, recipe: Recipe) {
        self.recipe = if recipe.has_size() { recipe } else { Recipe { grid: self.recipe.grid, ..recipe } };
    }

    /// Cuts a new cage by a recipe, or finds it in the cache if one is given.
    pub fn cut_cage(&self, recipe: &Recipe, cache: Option<&Cache>) -> Result<Cage> {
        if self.asset.deforming.is_none() && self.asset.part_triangles() > MAX_TRIANGLES {
            return Err(self.fault(format!(
                "its parts have over {MAX_TRIANGLES} triangles in all, too many for one cage"
            )));
        }
        let mesh = self.asset.deformable();
        let cage = match cache {
            Some(cache) => cook::cook_cached(&mesh, &self.asset.rig, recipe, cache),
            None => cook::cook(&mesh, &self.asset.rig, recipe),
        };
        cage.map_err(|cause| self.fault(cause))
    }

    /// Gives it the cage of its own recipe, unless it has one.
    pub fn cook(&mut self, cache: &Cache) -> Result<&Arc<Cage>> {
        let cage = match self.cage.take() {
            Some(cage) => cage,
            None => self.cut_cage(&self.recipe, Some(cache))?.into(),
        };
        Ok(self.cage.insert(cage))
    }

    /// `None` for its own cage.
    pub fn level(&self, level: u8) -> Option<&Level> {
        self.levels.get(usize::from(level).checked_sub(1)?)
    }

    /// Its own mode, or else the one given. A simulation has nothing truer than its cage.
    pub fn traced(&self, mode: Mode) -> Mode {
        match self.mode.unwrap_or(mode) {
            Mode::Exact if self.asset.is_simulated() => Mode::Strict,
            mode => mode,
        }
    }

    /// By name, or the first if none is given.
    pub fn clip(&self, name: Option<&str>) -> Result<Option<usize>, String> {
        let clips = &self.asset.rig.clips;
        let unknown = |name| {
            format!(
                "`{}` has no clip `{name}`; {}",
                self.name,
                error::suggest(name, clips.iter().map(|clip| clip.name.as_str()))
            )
        };
        match name {
            Some(name) => {
                clips.iter().position(|clip| clip.name == name).map(Some).ok_or_else(|| unknown(name))
            }
            None => Ok((!clips.is_empty()).then_some(0)),
        }
    }

    /// Parts that move, or that stand beside a deforming mesh, join it so that one cage holds all.
    pub fn unite(&mut self) {
        let asset = &mut self.asset;
        if !asset.parts.is_empty() && (asset.deforming.is_some() || asset.has_moving_parts()) {
            asset.bind_parts();
            self.cage = None;
        }
    }

    pub fn prepare_for_wind(&mut self) {
        if self.recipe.wind_cells.is_none() {
            self.recipe.wind_cells = Some(cook::STILL_CELLS);
            self.unite();
        }
    }

    /// Replaces all its motion with positions of its cage's vertices that were simulated elsewhere.
    pub fn drive(&mut self, pattern: &Path, fps: f64, loader: &Loader) -> Result<()> {
        // The limit is for the simulation, not for the motion that this replaces.
        let strain_limit = self.recipe.strain_limit.take();
        self.unite();
        let cage = Cage::clone(self.cook(&loader.context.cache)?);
        let (binding, rig) = import::read_simulation(pattern, cage.vertices.len(), &cage.tets, fps, loader)?;
        let mut cage = Cage { binding, error: None, ..cage };
        if let Some(limit) = strain_limit {
            cage.binding = cook::limit_strain(&cage, &rig, limit).map_err(|cause| self.fault(cause))?;
        }
        let deforming = Some(Mesh { binding: Binding::default(), ..self.asset.deformable().into_owned() });
        let Asset { materials, images, .. } = std::mem::take(&mut self.asset);
        let asset = Asset { deforming, rig, materials, images, ..Asset::default() };
        *self = Self { mode: self.mode, ..Self::new(&self.name, asset, Some(cage.into())) };
        Ok(())
    }

    /// Whether the clip ends as it starts. Keys never do: their last frame comes before their first.
    pub fn is_seamless(&self, clip: usize) -> bool {
        *self.seamless[clip].get_or_init(|| {
            self.asset.deforming.iter().all(|mesh| mesh.binding.has_joints())
                && self.asset.rig.is_seamless(clip, self.range_of_motion(Some(clip)).size().length())
        })
    }

    /// A box around the model in all of its clips, at rest, and as its deforming mesh is stored.
    pub fn range_of_all_motion(&self) -> Extent {
        let clips = (0..self.asset.rig.clips.len()).map(Some).chain([None]);
        let ranges = clips.map(|clip| self.range_of_motion(clip));
        ranges
            .chain(self.asset.deforming.iter().map(Mesh::extent))
            .flat_map(|range| range.corners())
            .collect()
    }

    /// A box around the model through a whole clip.
    pub fn range_of_motion(&self, clip: Option<usize>) -> Extent {
        *self.ranges[clip.map_or(0, |clip| clip + 1)].get_or_init(|| {
            if let Some(cage) = self.cage.as_ref().filter(|_| self.asset.is_simulated() && clip.is_some()) {
                return cage.binding.keys.iter().map(|point| point.as_dvec3()).collect();
            }
            let (poses, duration) =
                clip.map_or((1, 0.0), |clip| (MOTION_SAMPLES, self.asset.rig.clips[clip].duration));
            let times = (0..poses).map(|i| duration * f64::from(i) / f64::from(poses));
            times.flat_map(|time| self.asset.extent(clip, time).corners()).collect()
        })
    }
}
