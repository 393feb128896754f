//! Puts a mesh's curves in its cage.
//!
//! The cage is fitted to the triangles and to a sample of the strands, which `guides` makes into thin triangles.
//! Then `embed` walks every strand through the tets, and `error` measures how far they stray.

mod embed;
mod error;
mod flex;
mod guides;
mod strand;
mod tets;
mod thinning;

pub use embed::add_curves;
pub use error::{measure_with_curves, worst_with_curves};
pub use flex::Flexure;
pub use thinning::{Thinning, UsualStrand};

use super::motion::{Motion, diagonal};
use super::{Cage, CageError, Recipe};
use crate::asset::{Mesh, Rig};
use error::StrandErrors;
use guides::{Guides, surface_of};

/// How often a cage is fitted, if strands that were no guides keep missing its tolerance.
const MOST_FITS: usize = 3;
/// Each further fit aims for this share of the last one's tolerance.
const TIGHTENING: f64 = 0.75;

/// A mesh with some of its strands as thin triangles, in place of its curves.
pub fn with_guides(mesh: &Mesh) -> Mesh {
    Guides::spread_over(mesh).as_triangles()
}

/// Cooks a mesh that has curves. `cook_surface` cooks one that has only triangles.
pub fn cook(
    mesh: &Mesh,
    rig: &Rig,
    recipe: &Recipe,
    cook_surface: impl Fn(&Mesh, &Recipe) -> Result<Cage, String>,
) -> Result<Cage, String> {
    let mut guides = Guides::spread_over(mesh);
    let mut aim = *recipe;
    let mut best: Option<Cage> = None;
    for _ in 0..MOST_FITS {
        let guided = guides.as_triangles();
        let fitted = cook_surface(&guided, &aim)?;
        let motion = Motion::new(&guided, rig);
        let mut cage = add_curves(fitted, mesh, &motion);
        let Some(of_guides) = cage.error else { return Ok(cage) };

        let errors = StrandErrors::measure(&cage, mesh, &motion, true);
        let diagonal = diagonal(mesh, rig);
        let of_fit = of_guides.max * motion.diagonal / diagonal;
        let max = of_fit.max(errors.worst() / diagonal);
        cage.error = Some(CageError { max, ..of_guides });
        if best.as_ref().and_then(|best| best.error).is_none_or(|error| max < error.max) {
            best = Some(cage);
        }

        // Only a tolerance that was asked for, and that the guides have met, is worth another fit.
        let Some(tolerance) = recipe.tolerance.filter(|&tolerance| of_fit <= tolerance && max > tolerance)
        else {
            break;
        };
        guides.add(errors.worst_strands(TIGHTENING * tolerance * diagonal));
        aim.tolerance = aim.tolerance.map(|tolerance| TIGHTENING * tolerance);
    }
    Ok(best.expect("it has been fitted once"))
}
