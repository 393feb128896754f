//! An asset as a shot uses it: with a name, and with a cage once one is needed.

use super::Mode;
use crate::asset::builtin::Builtin;
use crate::asset::{Asset, Extent, MAX_TRIANGLES, Mesh, Rig};
use crate::cook::{self, Cage, Recipe, Resolution};
use crate::error::{self, Error, Result};
use crate::{files, import};
use std::path::Path;
use std::sync::OnceLock;

/// Poses of a clip that its range of motion is measured at.
const MOTION_SAMPLES: u32 = 8;

pub struct Model {
    pub name: String,
    pub asset: Asset,
    pub recipe: Recipe,
    /// `None` leaves it to the command.
    pub mode: Option<Mode>,
    pub cage: Option<Cage>,
    /// At rest, then for each clip.
    ranges: Vec<OnceLock<Extent>>,
}

impl Model {
    pub fn new(name: &str, asset: Asset, cage: Option<Cage>) -> Self {
        Self {
            name: name.into(),
            ranges: vec![OnceLock::new(); asset.rig.clips.len() + 1],
            asset,
            recipe: Recipe::default(),
            mode: None,
            cage,
        }
    }

    pub fn builtin(name: &str, triangles: Option<u64>) -> Result<Self, String> {
        let builtin = Builtin::named(name)?;
        let recipe = Recipe { grid: builtin.grid.map(Resolution::Cells), ..Recipe::default() };
        Ok(Self { recipe, ..Self::new(name, builtin.generate(triangles)?, None) })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if files::extension(path) == "cage" {
            let (asset, cage) = cook::file::read(path)?;
            return Ok(Self::new(&name, asset, Some(cage)));
        }
        Ok(Self::new(&name, import::read_model(path)?, None))
    }

    /// A file, `builtin:NAME` or `builtin:NAME:TRIANGLES`.
    pub fn open(input: &Path) -> Result<Self> {
        let Some(name) = input.to_str().and_then(|text| text.strip_prefix("builtin:")) else {
            return Self::read(input);
        };
        let Some((name, count)) = name.split_once(':') else {
            return Self::builtin(name, None).map_err(Error::Usage);
        };
        let count =
            count.parse().map_err(|_| Error::Usage(format!("`{count}` is not a number of triangles")))?;
        Self::builtin(name, Some(count)).map_err(Error::Usage)
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::Input(format!("asset `{}`: {cause}", self.name))
    }

    /// A recipe that names no size keeps a built-in asset's own grid.
    pub fn follow(&mut self, recipe: Recipe) {
        self.recipe = if recipe.has_size() { recipe } else { Recipe { grid: self.recipe.grid, ..recipe } };
    }

    /// Cuts a new cage with `cook`, which may be the cached kind.
    pub fn cut_cage(&self, cook: fn(&Mesh, &Rig, &Recipe) -> Result<Cage, String>) -> Result<Cage> {
        if self.asset.deforming.is_none() && self.asset.part_triangles() > MAX_TRIANGLES {
            return Err(self.fault(format!(
                "its parts have over {MAX_TRIANGLES} triangles in all, too many for one cage"
            )));
        }
        cook(&self.asset.deformable(), &self.asset.rig, &self.recipe).map_err(|cause| self.fault(cause))
    }

    pub fn cook(&mut self) -> Result<()> {
        if self.cage.is_none() {
            self.cage = Some(self.cut_cage(cook::cook_cached)?);
        }
        Ok(())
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

    /// Wind bends one cage, so parts that move, or that stand beside a deforming mesh, must join it.
    pub fn prepare_for_wind(&mut self) {
        let is_ready = std::mem::replace(&mut self.recipe.in_wind, true) || self.asset.parts.is_empty();
        if !is_ready && (self.asset.deforming.is_some() || self.asset.has_moving_parts()) {
            self.asset.bind_parts();
            self.cage = None;
        }
    }

    /// A box around the model through a whole clip.
    pub fn range_of_motion(&self, clip: Option<usize>) -> Extent {
        *self.ranges[clip.map_or(0, |clip| clip + 1)].get_or_init(|| {
            let (poses, duration) =
                clip.map_or((1, 0.0), |clip| (MOTION_SAMPLES, self.asset.rig.clips[clip].duration));
            let times = (0..poses).map(|i| duration * f64::from(i) / f64::from(poses));
            times.flat_map(|time| self.asset.extent(clip, time).corners()).collect()
        })
    }
}
