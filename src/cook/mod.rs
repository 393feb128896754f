//! Cooks a mesh into a tetrahedral cage: voxelise, split, clip, weld and bind.
//!
//! Clipping is exact integer arithmetic, so the result is the same on any thread count, and a
//! vertex on a seam has the very same weights in both of its tets.

mod bind;
mod clip;
pub mod file;
mod grid;
mod measure;
mod overlap;

pub use clip::ONE as LATTICE_STEPS;
pub use grid::Resolution;
pub use measure::measure_error;
pub use overlap::{with_overlap, with_overlap_cached};

use crate::asset::{Influence, MAX_TRIANGLES, Mesh, Skin};
use crate::cache::{self, Key};
use crate::error::ensure;
use glam::{DAffine3, DVec3, Vec3};
use grid::Grid;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Stored in `.cage` files field by field, as are the types below.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cage {
    /// The voxels that it was cut from, for information: nothing else assumes a grid.
    pub grid: [u32; 3],
    pub vertices: Vec<DVec3>,
    /// Corners by rising id.
    pub tets: Vec<[u32; 4]>,
    /// One for each tet, with no overlap.
    pub meshes: Vec<MicroMesh>,
    /// Empty unless the mesh is skinned.
    pub binding: Skin,
    /// Empty, or for each influence of `binding`: what is added to the vertex before that joint moves it.
    pub leads: Vec<Vec3>,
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

    /// The cage's vertices under these skinning matrices.
    pub fn skinned(&self, joints: &[DAffine3]) -> Vec<DVec3> {
        let pulled = |(vertex, &rest): (usize, &DVec3)| {
            let pulls = self.binding.of(vertex).iter().zip(vertex * self.binding.per_vertex as usize..);
            let pull = |(pull, index): (&Influence, usize)| {
                let lead = self.leads.get(index).copied().unwrap_or_default().as_dvec3();
                joints[pull.joint as usize].transform_point3(rest + lead) * f64::from(pull.weight)
            };
            pulls.map(pull).sum()
        };
        self.vertices.iter().enumerate().map(pulled).collect()
    }
}

pub fn cook(mesh: &Mesh, resolution: Resolution) -> Result<Cage, String> {
    let grid = Grid::around(mesh.extent(), resolution)?;
    let expected = grid.expected_fragments(mesh);
    ensure!(
        expected <= MAX_TRIANGLES as f64,
        "this grid would cut the mesh into about {expected:.0} fragments, and the limit is {MAX_TRIANGLES}; use a coarser one"
    );
    let points: Vec<_> = mesh.positions.par_iter().map(|p| grid.quantise(p.as_dvec3())).collect();
    let corners = |triangle: u32| mesh.triangles[triangle as usize].map(|vertex| points[vertex as usize]);

    let mut pairs: Vec<(u32, u32)> = (0..mesh.triangles.len() as u32)
        .into_par_iter()
        .fold(Vec::new, |mut pairs, triangle| {
            grid.tets_near(corners(triangle), &mut |tet| pairs.push((tet, triangle)));
            pairs
        })
        .flatten_iter()
        .collect();
    pairs.par_sort_unstable();

    let (tets, meshes): (Vec<[u32; 4]>, Vec<MicroMesh>) = pairs
        .par_chunk_by(|a, b| a.0 == b.0)
        .filter_map(|pairs| {
            let tet = grid.tet(pairs[0].0);
            let mut clipper = clip::Clipper::exact(tet.owned_faces(), pairs.len());
            for &(_, triangle) in pairs {
                clipper.add(corners(triangle).map(|point| tet.local(point)), triangle);
            }
            let micro = clipper.finish();
            (!micro.fragments.is_empty()).then(|| (grid.corner_ids(&tet), micro))
        })
        .unzip();
    ensure!(!tets.is_empty(), "the mesh has no area");

    let mut ids = tets.as_flattened().to_vec();
    ids.sort_unstable();
    ids.dedup();
    let mut cage = Cage {
        grid: grid.cells(),
        vertices: ids.iter().map(|&id| grid.corner(id)).collect(),
        tets: tets.iter().map(|tet| tet.map(|id| ids.partition_point(|&other| other < id) as u32)).collect(),
        meshes,
        binding: Skin::default(),
        leads: Vec::new(),
    };
    if !mesh.skin.is_empty() {
        (cage.binding, cage.leads) = bind::to_nearest(&cage, mesh);
    }
    Ok(cage)
}

fn geometry_key(mesh: &Mesh) -> Key {
    Key::new().with(&mesh.positions).with(&mesh.triangles)
}

pub fn cook_cached(mesh: &Mesh, resolution: Resolution) -> Result<Cage, String> {
    let key = geometry_key(mesh).with(&mesh.skin.influences).with(format!("{resolution:?}").as_bytes());
    cache::get_or_make("cook", &key, || cook(mesh, resolution))
}
