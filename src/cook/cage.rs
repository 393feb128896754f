//! The cage, which is what cooking makes: tets, each with the fragments of the mesh that lie in it.
//!
//! The disk cache holds these types as serde lays them out, so a change to them must raise `cache::REVISION`.

use crate::asset::{Binding, RigPose};
use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A tetrahedral mesh whose vertices carry a triangle mesh with them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cage {
    /// The number of voxels on each side of the grid that it was cut from. It is only for information:
    /// nothing else assumes a grid.
    pub grid: [u32; 3],
    /// The size of a voxel. The mesh was rounded to 2^-24 of it.
    pub voxel: DVec3,
    /// The rest positions. Several vertices may rest at one place, to carry parts that move apart.
    pub vertices: Vec<DVec3>,
    /// Each tet's corners, by rising index.
    pub tets: Vec<[u32; 4]>,
    /// Each tet's μMesh, with no overlap.
    pub meshes: Vec<MicroMesh>,
    /// What moves the vertices. It is empty if the mesh has no motion of its own.
    pub binding: Binding,
    /// How far it strays from the mesh's own motion, if the mesh has any.
    pub error: Option<CageError>,
    /// The parts of the mesh's curves, strand after strand, from each one's root to its tip.
    pub arcs: Vec<CurveArc>,
    /// The tets that carry those. Only a cage with curves has tets with no fragments, and they come last.
    pub curve_tets: std::ops::Range<usize>,
}

/// The part of a curve's segment that one tet carries. It may reach out of that tet.
#[repr(C)]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct CurveArc {
    pub segment: u32,
    pub tet: u32,
    /// Its ends, in `ARC_STEPS` of the segment's parameter.
    pub range: [u16; 2],
}

impl CurveArc {
    /// The segment's parameter at each of its ends.
    pub fn parameters(&self) -> [f64; 2] {
        self.range.map(|step| f64::from(step) / f64::from(crate::layout::ARC_STEPS))
    }
}

/// The fragments in one tet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MicroMesh {
    /// Positions in the tet's own space, as multiples of 2^-24: see [`corner_weights`].
    pub vertices: Vec<Vec3>,
    /// The fragments, by rising source triangle. Each is wound as its source is.
    pub fragments: Vec<Fragment>,
}

/// A triangle of a μMesh, which is all or a part of a triangle of the source mesh.
#[repr(C)]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Fragment {
    pub corners: [u32; 3],
    pub source: u32,
}

/// The distance between the caged surface and the truly deformed one, as a fraction of the mesh's diagonal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CageError {
    /// The root mean square, weighted by area, at times that no fit has seen.
    pub rms: f64,
    /// The worst at those times, and at the keys too.
    pub max: f64,
    /// The share of tets that face the other way from most.
    pub inverted: f64,
}

/// A point's barycentric weights. Inside a tet, its own coordinates have 1 >= x >= y >= z >= 0.
pub fn corner_weights(local: Vec3) -> [f32; 4] {
    [1.0 - local.x, local.x - local.y, local.y - local.z, local.z]
}

/// The map from a tet's own space to the space of `vertices`.
pub fn tet_map(vertices: &[DVec3], tet: [u32; 4]) -> DAffine3 {
    let [a, b, c, d] = tet.map(|corner| vertices[corner as usize]);
    DAffine3::from_cols(b - a, c - b, d - c, a)
}

pub(super) fn triangle_area([a, b, c]: [DVec3; 3]) -> f64 {
    (b - a).cross(c - a).length() / 2.0
}

impl MicroMesh {
    /// Where a map of the tet takes one fragment's corners.
    pub fn corners(&self, fragment: &Fragment, map: &DAffine3) -> [DVec3; 3] {
        fragment.corners.map(|corner| map.transform_point3(self.vertices[corner as usize].as_dvec3()))
    }

    fn area(&self, map: &DAffine3) -> f64 {
        self.fragments.iter().map(|fragment| triangle_area(self.corners(fragment, map))).sum()
    }
}

impl Cage {
    /// The map from a tet's own space to the mesh's, at rest.
    pub fn rest_map(&self, tet: usize) -> DAffine3 {
        tet_map(&self.vertices, self.tets[tet])
    }

    /// How many of its tets have fragments.
    pub fn surface_tets(&self) -> usize {
        self.meshes.partition_point(|micro| !micro.fragments.is_empty())
    }

    /// How many tets a device traces: those with fragments, and then those with curves. One with both counts twice.
    pub fn traced_tets(&self) -> usize {
        self.surface_tets() + self.curve_tets.len()
    }

    /// The number of fragments in all its tets.
    pub fn fragments(&self) -> usize {
        self.meshes.iter().map(|micro| micro.fragments.len()).sum()
    }

    /// The area of all its fragments at rest.
    pub fn area(&self) -> f64 {
        let areas: Vec<f64> =
            self.meshes.par_iter().enumerate().map(|(tet, micro)| micro.area(&self.rest_map(tet))).collect();
        // A sum in order rounds alike on any number of threads.
        areas.iter().sum()
    }

    /// Each vertex's position in a pose.
    pub fn posed(&self, rig_pose: &RigPose) -> Vec<DVec3> {
        let pose_vertex = self.binding.deformer(rig_pose);
        self.vertices.iter().enumerate().map(|(vertex, &rest)| pose_vertex(vertex, rest)).collect()
    }
}
