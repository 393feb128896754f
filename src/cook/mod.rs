//! Cooks a mesh into a tetrahedral cage: voxelise, clip, weld, and fit the cage to the mesh's motion.
//!
//! Clipping is exact integer arithmetic, so the result is the same on any thread count, and a
//! vertex on a seam has the very same weights in both of its tets.

mod cell;
mod cholesky;
mod clip;
pub mod file;
mod fit;
mod grid;
mod measure;
mod motion;
mod nearest;
mod overlap;
mod probe;
mod recipe;
mod strain;

pub use clip::ONE as LATTICE_STEPS;
pub use grid::{MAX_CELLS, Resolution};
pub use measure::CageError;
pub use motion::{Motion, spread};
pub use overlap::{with_overlap, with_overlap_cached};
pub use recipe::{BindMethod, Recipe, SENSIBLE_TETS, STILL_CELLS, cook, cook_cached, no_sensible_cage};
pub use strain::{limit_strain, strained_share};

use crate::asset::{Binding, Mesh, RigPose};
use crate::cache::Key;
use crate::error::ensure;
use glam::{DAffine3, DVec3, Vec3};
use grid::Grid;
use probe::Patch;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Stored in `.cage` files field by field, as are the types below.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cage {
    /// The voxels that it was cut from, for information: nothing else assumes a grid.
    pub grid: [u32; 3],
    /// Their size. The mesh was rounded to 2^-24 of it.
    pub voxel: DVec3,
    /// Several may rest at one place, to carry parts that move apart.
    pub vertices: Vec<DVec3>,
    /// Corners by rising id.
    pub tets: Vec<[u32; 4]>,
    /// One for each tet, with no overlap.
    pub meshes: Vec<MicroMesh>,
    /// Empty if the mesh has no motion of its own.
    pub binding: Binding,
    /// Against the mesh's own motion, if it has any.
    pub error: Option<CageError>,
}

/// The fragments in one tet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MicroMesh {
    /// In the tet's own space, as multiples of 2^-24: see [`corner_weights`].
    pub vertices: Vec<Vec3>,
    /// By rising source triangle, and wound as it is.
    pub fragments: Vec<Fragment>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Fragment {
    pub corners: [u32; 3],
    pub source: u32,
}

/// A point's barycentric weights. Inside a tet, its own coordinates have 1 >= x >= y >= z >= 0.
pub fn corner_weights(local: Vec3) -> [f32; 4] {
    [1.0 - local.x, local.x - local.y, local.y - local.z, local.z]
}

/// From a tet's own space to the space of `vertices`.
pub fn tet_map(vertices: &[DVec3], tet: [u32; 4]) -> DAffine3 {
    let [a, b, c, d] = tet.map(|corner| vertices[corner as usize]);
    DAffine3::from_cols(b - a, c - b, d - c, a)
}

impl MicroMesh {
    pub fn corners(&self, fragment: &Fragment, map: &DAffine3) -> [DVec3; 3] {
        fragment.corners.map(|corner| map.transform_point3(self.vertices[corner as usize].as_dvec3()))
    }
}

impl Cage {
    pub fn rest_map(&self, tet: usize) -> DAffine3 {
        tet_map(&self.vertices, self.tets[tet])
    }

    pub fn fragments(&self) -> usize {
        self.meshes.iter().map(|mesh| mesh.fragments.len()).sum()
    }

    pub fn area(&self) -> f64 {
        let of_tet = |(tet, mesh): (usize, &MicroMesh)| {
            let map = self.rest_map(tet);
            let corners = mesh.fragments.iter().map(|fragment| mesh.corners(fragment, &map));
            corners.map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
        };
        self.meshes.par_iter().enumerate().map(of_tet).collect::<Vec<f64>>().iter().sum()
    }

    pub fn posed(&self, rig_pose: &RigPose) -> Vec<DVec3> {
        let moved = self.binding.mover(rig_pose);
        self.vertices.iter().enumerate().map(|(vertex, &rest)| moved(vertex, rest)).collect()
    }

    /// One for each tet.
    pub fn patches(&self, motion: &Motion) -> Vec<Patch> {
        self.meshes
            .par_iter()
            .enumerate()
            .map(|(tet, micro)| Patch::of(micro, &self.rest_map(tet), motion))
            .collect()
    }
}

/// The tets of a grid that the mesh crosses, with no binding.
pub fn cut(mesh: &Mesh, resolution: Resolution) -> Result<Cage, String> {
    let grid = Grid::around(mesh, resolution)?;
    let rounded = grid.rounded(mesh);
    let clipped = grid.occupied(&rounded).into_par_iter().map(|mut cell| (cell.sites(), cell.clip(&rounded)));
    let (tets, meshes): (Vec<_>, Vec<MicroMesh>) = clipped.filter(|tet| !tet.1.fragments.is_empty()).unzip();
    ensure!(!tets.is_empty(), "the mesh has no area");
    let mut sites = tets.as_flattened().to_vec();
    sites.sort_unstable();
    sites.dedup();
    let tets =
        tets.iter().map(|tet| tet.map(|site| sites.partition_point(|&other| other < site) as u32)).collect();
    Ok(grid.cage(sites.iter().map(|&site| grid.position(site)).collect(), tets, meshes))
}

fn geometry_key(mesh: &Mesh) -> Key {
    Key::new().with(&mesh.positions).with(&mesh.triangles)
}
