//! What an artist may ask of a cage, and the steps that follow from it.

use super::fit::{Goal, fit};
use super::grid::{Grid, Resolution};
use super::measure::measure;
use super::motion::Motion;
use super::{Cage, geometry_key, nearest, strain};
use crate::asset::{Mesh, Rig};
use crate::cache::Cache;
use crate::error::ensure;
use serde::Deserialize;

/// What Tetrace aims for when it is left to choose.
const DEFAULT_TOLERANCE: f64 = 0.002;
const DEFAULT_TETS: usize = 12_000;
/// Past this, a cage costs about what a deformed mesh does.
pub const SENSIBLE_TETS: usize = 100_000;
/// Voxels on the longest side: for a mesh with no motion of its own, for the paper's binding, and where refinement starts.
pub const STILL_CELLS: u32 = 12;
const NEAREST_CELLS: u32 = 48;
const COARSEST_CELLS: u32 = 3;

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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recipe {
    pub grid: Option<Resolution>,
    /// The worst error allowed, as a fraction of the diagonal.
    pub tolerance: Option<f64>,
    /// The most tets.
    pub tets: Option<u32>,
    pub binding: BindMethod,
    pub strain_limit: Option<f64>,
    /// Wind will bend it too, so it starts from this many voxels on its longest side.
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

    fn goal(&self) -> Goal {
        let most = if self.tolerance.is_some() {
            Some(SENSIBLE_TETS)
        } else {
            self.grid.is_none().then_some(DEFAULT_TETS)
        };
        Goal {
            tolerance: self.tolerance.unwrap_or(DEFAULT_TOLERANCE),
            suffices: self.tolerance.is_some() || self.tets.is_none(),
            tets: self.tets.map(|count| count as usize).or(most),
        }
    }
}

/// The grid alone. A count of tets gives the finest one that stays within it.
fn uniform(mesh: &Mesh, recipe: &Recipe, cells: u32) -> Result<Cage, String> {
    let cut = |cells: u32| super::cut(mesh, Resolution::Longest(cells));
    let Some(most) = recipe.tets.filter(|_| recipe.grid.is_none() && recipe.tolerance.is_none()) else {
        return super::cut(mesh, recipe.grid.unwrap_or(Resolution::Longest(cells)));
    };
    let (mut fits, mut best, mut too_fine) = (1, cut(1)?, super::grid::MAX_CELLS + 1);
    while fits + 1 < too_fine {
        let cells = (2 * fits).min(fits.midpoint(too_fine));
        match cut(cells)? {
            cage if cage.tets.len() <= most as usize => (fits, best) = (cells, cage),
            _ => too_fine = cells,
        }
    }
    Ok(best)
}

pub fn cook(mesh: &Mesh, rig: &Rig, recipe: &Recipe) -> Result<Cage, String> {
    if mesh.binding.is_empty() {
        return uniform(mesh, recipe, recipe.wind_cells.unwrap_or(STILL_CELLS));
    }
    let motion = Motion::new(mesh, rig);
    let mut cage = if recipe.binding == BindMethod::Nearest {
        let cage = uniform(mesh, recipe, NEAREST_CELLS)?;
        Cage { binding: nearest::bind(&cage, mesh), ..cage }
    } else {
        // Splitting can multiply the first grid's tets, which must not use up a small allowance.
        let cells = match (recipe.tets, recipe.tolerance, recipe.wind_cells) {
            (None, _, Some(cells)) | (_, Some(_), Some(cells)) => cells,
            (Some(..1000), ..) => 1,
            _ => COARSEST_CELLS,
        };
        let grid = Grid::around(mesh, recipe.grid.unwrap_or(Resolution::Cubes(cells)))?;
        fit(&grid, &grid.rounded(mesh), &motion, recipe.goal())?
    };
    if let Some(limit) = recipe.strain_limit.filter(|_| !rig.clips.is_empty()) {
        (cage.binding, cage.error) = (strain::limit_strain(&cage, rig, limit)?, None);
    }
    let error = *cage.error.insert(cage.error.unwrap_or_else(|| measure(&cage, &motion)));
    if recipe.tolerance.is_some_and(|tolerance| error.max > tolerance) {
        return Err(no_sensible_cage(recipe, &cage, error.max));
    }
    Ok(cage)
}

pub fn no_sensible_cage(recipe: &Recipe, best: &Cage, error: f64) -> String {
    let strain = if recipe.strain_limit.is_some() { " or the strain limit" } else { "" };
    format!(
        "no sensible cage meets a tolerance of {}: one of {} tets strays by {error:.3e} of the diagonal. Raise the tolerance{strain}, or render it in `exact` mode",
        recipe.tolerance.unwrap_or(DEFAULT_TOLERANCE),
        best.tets.len(),
    )
}

pub fn cook_cached(mesh: &Mesh, rig: &Rig, recipe: &Recipe, cache: &Cache) -> Result<Cage, String> {
    let motion =
        if mesh.binding.is_empty() { Ok(vec![]) } else { postcard::to_allocvec(&(&mesh.binding, rig)) };
    let key = geometry_key(mesh)
        .with(&motion.expect("plain data serialises"))
        .with(format!("{recipe:?}").as_bytes());
    cache.get_or_make("cook", &key, || cook(mesh, rig, recipe))
}
