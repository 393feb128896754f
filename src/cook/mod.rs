//! Cooks a mesh into a tetrahedral cage: voxelise, clip, weld, and fit the cage to the mesh's motion.
//!
//! Clipping is exact integer arithmetic, so the result is the same on any thread count, and a
//! vertex on a seam has the very same weights in both of its tets.
//!
//! [`cook`] follows a [`Recipe`]. `grid`, `cell` and `clip` cut the mesh into tets. `fit` or `nearest` binds the
//! cage's vertices, `strain` may limit their motion, and `measure` gives the error. `curves` adds a mesh's strands, and
//! `file` stores the result.

mod cage;
mod cell;
mod cholesky;
mod clip;
mod curves;
pub mod file;
mod fit;
mod grid;
mod groups;
mod lanes;
mod measure;
mod motion;
mod nearest;
mod overlap;
mod poses;
mod recipe;
mod strain;
mod stretch;
mod tracked;

pub use cage::{Cage, CageError, CurveArc, Fragment, MicroMesh, corner_weights, tet_map};
pub use clip::LATTICE_STEPS;
pub use curves::{Flexure, Thinning, UsualStrand, add_curves, measure_with_curves, with_guides};
pub use grid::{MAX_CELLS, Resolution, cut};
pub use groups::fit_groups;
pub use measure::{measure, measure_cached};
pub use motion::{Motion, spread};
pub use nearest::bind as bind_to_nearest;
pub use overlap::{with_overlap, with_overlap_cached};
pub use poses::{error_in_poses, representative_times};
pub use recipe::{
    BindMethod, DEFAULT_TOLERANCE, Recipe, SENSIBLE_TETS, STILL_CELLS, Shortfall, cook, cook_cached,
    cook_closest_cached,
};
pub use strain::{limit_strain, strained_share};
pub use tracked::nearest_barycentrics;

use crate::asset::{Mesh, Rig};
use crate::cache::Key;

/// The start of the cache key of anything that is cut from this mesh.
fn geometry_key(mesh: &Mesh) -> Key {
    Key::new().with(&mesh.positions).with(&mesh.triangles).with(&mesh.segments)
}

/// The same for anything that follows the mesh's motion too.
pub fn motion_key(mesh: &Mesh, rig: &Rig) -> Key {
    if !rig.cooked_times.is_empty() {
        // Only the poses that are seen count, so the size of a crowd costs nothing.
        let bytes = postcard::to_allocvec(&(&mesh.binding, &rig.nodes, &rig.joints, &rig.morphs));
        let key = geometry_key(mesh).with(&bytes.expect("plain data serialises"));
        return poses::key_with_poses(key, &motion::seen_poses(rig));
    }
    let motion_bytes = if mesh.binding.is_empty() {
        vec![]
    } else {
        postcard::to_allocvec(&(&mesh.binding, rig)).expect("plain data serialises")
    };
    geometry_key(mesh).with(&motion_bytes)
}
