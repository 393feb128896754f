//! What an artist may ask of a cage, and the steps that follow from it.

use super::fit::{Goal, fit};
use super::grid::{Grid, MAX_CELLS, Resolution};
use super::measure::measure;
use super::motion::Motion;
use super::{Cage, cut, limit_strain, motion_key, nearest};
use crate::asset::{Mesh, Rig};
use crate::cache::Cache;
use crate::cancel::Interruption;
use crate::error::ensure;
use serde::Deserialize;

/// What Tetrace aims for when it is left to choose.
pub const DEFAULT_TOLERANCE: f64 = 0.002;
const DEFAULT_TETS: usize = 12_000;
/// Past this many tets, a cage costs about what a deformed mesh does.
pub const SENSIBLE_TETS: usize = 100_000;
/// The voxels on the longest side of a mesh with no motion of its own.
pub const STILL_CELLS: u32 = 12;
/// The voxels on the longest side for the paper's binding.
const NEAREST_CELLS: u32 = 48;
/// The voxels on the longest side of the grid that refinement starts from.
const STARTING_CELLS: u32 = 3;
/// With fewer tets than this, refinement starts from one voxel. Splitting can multiply the first
/// grid's tets, which must not use up a small allowance.
const FEW_TETS: u32 = 1000;

// How a cage's vertices follow the mesh. A doc comment here would become part of the shot's schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Bind")]
pub enum BindMethod {
    /// By least squares, with parts that move apart in tets of their own.
    #[default]
    Fitted,
    /// As the paper does: each cage vertex copies the mesh's nearest vertex.
    Nearest,
}

/// How a cage is to be cooked. Tetrace chooses whatever is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recipe {
    /// A fixed grid, which is not refined.
    pub grid: Option<Resolution>,
    /// The worst error allowed, as a fraction of the diagonal.
    pub tolerance: Option<f64>,
    /// The most tets.
    pub tets: Option<u32>,
    pub binding: BindMethod,
    /// No length in a tet is to grow or shrink by more than a factor of one plus this.
    pub strain_limit: Option<f64>,
    /// If wind will bend the cage too, it starts from this many voxels on its longest side.
    pub wind_cells: Option<u32>,
}

impl From<Resolution> for Recipe {
    fn from(grid: Resolution) -> Self {
        Self { grid: Some(grid), ..Self::default() }
    }
}

impl Recipe {
    /// Whether it says how fine the cage should be.
    pub fn has_size(&self) -> bool {
        self.grid.is_some() || self.tolerance.is_some() || self.tets.is_some()
    }

    /// Whether it asks for one particular cage, where a tolerance or the default leave the choice to Tetrace.
    pub fn fixes_cage(&self) -> bool {
        self.has_size() && self.tolerance.is_none() || self.binding == BindMethod::Nearest
    }

    /// The recipe itself, if its values are in range and go together.
    pub fn checked(self) -> Result<Self, String> {
        ensure!(
            self.tolerance.is_none_or(|value| (1e-5..=1.0).contains(&value)),
            "a tolerance is a fraction of the diagonal, from 0.00001 to 1"
        );
        ensure!(
            self.tets.is_none_or(|count| (6..=1_000_000).contains(&count)),
            "a cage may be limited to 6 to 1,000,000 tets"
        );
        ensure!(
            self.strain_limit.is_none_or(|value| (0.01..=100.0).contains(&value)),
            "a strain limit is from 0.01 to 100"
        );
        ensure!(
            self.grid.is_none() || self.tolerance.is_none() && self.tets.is_none(),
            "a grid fixes the cage, so it goes with no tolerance and no count of tets"
        );
        ensure!(
            self.binding == BindMethod::Fitted || self.tolerance.is_none(),
            "only the fitted binding can be refined to a tolerance"
        );
        Ok(self)
    }

    fn goal<'a>(&self, interruption: &'a Interruption) -> Goal<'a> {
        let max_tets = match self.tets {
            Some(count) => Some(count as usize),
            None if self.tolerance.is_some() => Some(SENSIBLE_TETS),
            None if self.grid.is_some() => None,
            None => Some(DEFAULT_TETS),
        };
        Goal {
            tolerance: self.tolerance.unwrap_or(DEFAULT_TOLERANCE),
            stops_at_tolerance: self.tolerance.is_some() || self.tets.is_none(),
            max_tets,
            may_give_up: self.tolerance.is_some(),
            interruption,
        }
    }

    /// The grid that a fitted cage is refined from.
    fn starting_grid(&self) -> Resolution {
        let spends_all_tets = self.tets.is_some() && self.tolerance.is_none();
        let cells = match self.wind_cells {
            Some(cells) if !spends_all_tets => cells,
            _ if self.tets.is_some_and(|count| count < FEW_TETS) => 1,
            _ => STARTING_CELLS,
        };
        self.grid.unwrap_or(Resolution::Cubes(cells))
    }
}

/// Cuts a cage around a mesh and, if the mesh has a motion of its own, binds the cage to follow it.
pub fn cook(mesh: &Mesh, rig: &Rig, recipe: &Recipe) -> Result<Cage, String> {
    within_tolerance(attempt(mesh, rig, recipe, &Interruption::default())?, recipe)
}

pub fn cook_cached(mesh: &Mesh, rig: &Rig, recipe: &Recipe, cache: &Cache) -> Result<Cage, String> {
    within_tolerance(attempt_cached(mesh, rig, recipe, cache)?, recipe)
}

fn within_tolerance(cage: Cage, recipe: &Recipe) -> Result<Cage, String> {
    match Shortfall::of_own_error(recipe, &cage) {
        Some(shortfall) => Err(shortfall.refusal()),
        None => Ok(cage),
    }
}

/// The same as `cook_cached`, but if no cage meets the tolerance, it settles for the closest that is sensible.
pub fn cook_closest_cached(mesh: &Mesh, rig: &Rig, recipe: &Recipe, cache: &Cache) -> Result<Cage, String> {
    let attempted = attempt_cached(mesh, rig, recipe, cache)?;
    let tets = recipe.tets.filter(|&tets| (tets as usize) < DEFAULT_TETS);
    let is_coarse = 2 * attempted.tets.len() < tets.map_or(DEFAULT_TETS, |tets| tets as usize);
    if Shortfall::of_own_error(recipe, &attempted).is_none() || !is_coarse {
        return Ok(attempted);
    }
    // The attempt was given up early, so the cage that no tolerance would have asked for may be closer.
    let usual = attempt_cached(mesh, rig, &Recipe { tolerance: None, tets, ..*recipe }, cache)?;
    let worst = |cage: &Cage| cage.error.map(|error| error.max);
    Ok(if worst(&usual) < worst(&attempted) { usual } else { attempted })
}

/// The cage that a recipe ends with, whether or not it meets the tolerance.
fn attempt(mesh: &Mesh, rig: &Rig, recipe: &Recipe, interruption: &Interruption) -> Result<Cage, String> {
    interruption.check()?;
    if mesh.has_curves() {
        return super::curves::cook(mesh, rig, recipe, |guided, recipe| {
            attempt(guided, rig, recipe, interruption)
        });
    }
    if mesh.binding.is_empty() {
        return cut_uniform(mesh, recipe, recipe.wind_cells.unwrap_or(STILL_CELLS));
    }

    let motion = Motion::new(mesh, rig);
    let mut cage = match recipe.binding {
        BindMethod::Nearest => {
            let cage = cut_uniform(mesh, recipe, NEAREST_CELLS)?;
            Cage { binding: nearest::bind(&cage, mesh), ..cage }
        }
        BindMethod::Fitted => {
            let grid = Grid::around(mesh, recipe.starting_grid())?;
            fit(&grid, &grid.round(mesh), &motion, recipe.goal(interruption))?
        }
    };
    if let Some(limit) = recipe.strain_limit
        && !rig.clips.is_empty()
    {
        cage.binding = limit_strain(&cage, rig, limit)?;
        cage.error = None;
    }

    cage.error = Some(cage.error.unwrap_or_else(|| measure(&cage, &motion)));
    Ok(cage)
}

fn attempt_cached(mesh: &Mesh, rig: &Rig, recipe: &Recipe, cache: &Cache) -> Result<Cage, String> {
    let key = motion_key(mesh, rig).with(format!("{recipe:?}").as_bytes());
    cache.get_or_make("cook", &key, || attempt(mesh, rig, recipe, &cache.interruption))
}

/// A cage of a uniform grid, with no binding. Unless the recipe gives a grid, or only a count of tets,
/// it has `default_cells` voxels on its longest side.
fn cut_uniform(mesh: &Mesh, recipe: &Recipe, default_cells: u32) -> Result<Cage, String> {
    match (recipe.grid, recipe.tets) {
        (Some(grid), _) => cut(mesh, grid),
        (None, Some(max_tets)) if recipe.tolerance.is_none() => cut_finest(mesh, max_tets as usize),
        (None, _) => cut(mesh, Resolution::Longest(default_cells)),
    }
}

/// The finest uniform cage with at most this many tets. The search doubles the resolution, and then bisects.
fn cut_finest(mesh: &Mesh, max_tets: usize) -> Result<Cage, String> {
    let mut best_cells = 1;
    let mut best = cut(mesh, Resolution::Longest(best_cells))?;
    let mut too_many_cells = MAX_CELLS + 1;
    while best_cells + 1 < too_many_cells {
        let cells = (2 * best_cells).min(best_cells.midpoint(too_many_cells));
        let cage = cut(mesh, Resolution::Longest(cells))?;
        if cage.tets.len() <= max_tets {
            best_cells = cells;
            best = cage;
        } else {
            too_many_cells = cells;
        }
    }
    Ok(best)
}

/// A tolerance that the closest cage found does not meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    recipe: Recipe,
    tets: usize,
    /// That cage's error, as a fraction of the diagonal.
    error: f64,
}

impl Shortfall {
    /// Returns `None` if the recipe has no tolerance, or if this error of the cage is within it.
    pub fn of(recipe: &Recipe, closest: &Cage, error: f64) -> Option<Self> {
        let is_missed = recipe.tolerance.is_some_and(|tolerance| error > tolerance);
        is_missed.then(|| Self::new(recipe, closest, error))
    }

    /// The same for the cage's error in its mesh's own motion.
    pub fn of_own_error(recipe: &Recipe, closest: &Cage) -> Option<Self> {
        Self::of(recipe, closest, closest.error?.max)
    }

    pub fn new(recipe: &Recipe, closest: &Cage, error: f64) -> Self {
        Self { recipe: *recipe, tets: closest.tets.len(), error }
    }

    /// The message of an error, with its remedies.
    pub fn refusal(&self) -> String {
        let strain = if self.recipe.strain_limit.is_some() { " or the strain limit" } else { "" };
        format!("{self}. Raise the tolerance{strain}, or render it in `exact` mode")
    }
}

impl std::fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { recipe, tets, error } = self;
        let tolerance = recipe.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        write!(
            formatter,
            "no sensible cage meets a tolerance of {tolerance}: one of {tets} tets strays by {error:.3e} of the diagonal"
        )?;
        let max_tets = recipe.tets.map_or(SENSIBLE_TETS, |most| most as usize);
        let was_given_up = 2 * tets < max_tets && recipe.strain_limit.is_none();
        if was_given_up {
            write!(formatter, ", and finer cells show that {max_tets} would not be enough")?;
        }
        Ok(())
    }
}
