//! The trees that are refitted every frame: one shape for all copies of a cage, and one over the copies.
//! Each depends on the shot alone, so a frame never depends on the frames before it.

use super::Packed;
use super::bvh::{self, Bvh, Costs};
use crate::asset::Extent;
use crate::cook::{Cage, MicroMesh};
use crate::layout::{Bounds, CageLeaf, RigidCopy};
use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;

/// The builder sees nothing farther than this, so that areas stay finite.
const REACH: Vec3 = Vec3::splat(1e16);

pub fn over_tets(cage: &Cage) -> (Bvh, Vec<CageLeaf>) {
    let around = |(tet, micro): (usize, &MicroMesh)| {
        let map = cage.rest_map(tet);
        micro
            .vertices
            .iter()
            .map(|vertex| Bounds::of(map.transform_point3(vertex.as_dvec3()).as_vec3()))
            .collect()
    };
    let tree =
        bvh::build(&cage.meshes.par_iter().enumerate().map(around).collect::<Vec<Bounds>>(), Costs::TREES);
    let leaves = tree
        .order
        .iter()
        .map(|&tet| CageLeaf { corners: cage.tets[tet as usize], tet, unused: [0; 3] })
        .collect();
    (tree, leaves)
}

fn moved(extent: Extent, place: impl Fn(DVec3) -> DVec3) -> Bounds {
    extent
        .corners()
        .into_iter()
        .map(|corner| Bounds::of(place(corner).as_vec3().clamp(-REACH, REACH)))
        .collect()
}

/// Its items are the caged copies, then the rigid ones, which are also returned as at the shot's first frame.
pub fn over_copies(packed: &Packed) -> (Bvh, Vec<RigidCopy>) {
    let scene = packed.scene;
    let pose = packed.pose(scene.time_of(scene.frames[0]));
    let caged = packed.caged_sources.iter().map(|copy| {
        moved(scene.models[copy.model].range_of_motion(copy.clip), |point| {
            copy.transform.transform_point3(point) - pose.origin
        })
    });
    let rigid = pose.rigid.iter().map(|copy| {
        let m = copy.to_world;
        let map = DAffine3::from_cols(m.x.into(), m.y.into(), m.z.into(), m.origin.into());
        moved(packed.shapes[copy.shape as usize].extent, |point| map.transform_point3(point))
    });
    (bvh::build(&caged.chain(rigid).collect::<Vec<_>>(), Costs::TREES), pose.rigid)
}
