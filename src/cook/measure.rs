//! Measures how far a caged surface strays from the truly skinned one.

use super::{Cage, bind::weights_in, tet_map};
use crate::asset::{Asset, Mesh};
use glam::{DAffine3, DVec3};
use rayon::prelude::*;

const POSES_PER_CLIP: u32 = 8;

/// Distances as fractions of the skinned mesh's diagonal.
#[derive(Clone, Copy, Debug)]
pub struct CageError {
    /// Weighted by area.
    pub rms: f64,
    pub max: f64,
}

/// The area-weighted sum of squared distances, and the largest squared distance. The difference
/// of the two surfaces is linear over each fragment, so both are exact.
fn compare(cage: &Cage, mesh: &Mesh, joints: &[DAffine3]) -> (f64, f64) {
    let truth: Vec<DVec3> = mesh.skinned_positions(joints).collect();
    let posed = cage.skinned(joints);
    let (mut sum, mut worst) = (0.0, 0.0_f64);
    for (tet, micro) in cage.meshes.iter().enumerate() {
        let (rest_map, posed_map) = (cage.rest_map(tet), tet_map(&posed, cage.tets[tet]));
        for fragment in &micro.fragments {
            let (rest, caged) = (micro.corners(fragment, &rest_map), micro.corners(fragment, &posed_map));
            let source = mesh.corners(fragment.source as usize);
            let [a, b, c] = mesh.triangles[fragment.source as usize].map(|vertex| truth[vertex as usize]);
            let gaps: [DVec3; 3] = std::array::from_fn(|i| {
                caged[i] - glam::DMat3::from_cols(a, b, c) * weights_in(source, rest[i])
            });
            let squares = DVec3::from_array(gaps.map(DVec3::length_squared));
            let area = (rest[1] - rest[0]).cross(rest[2] - rest[0]).length() / 2.0;
            sum += area * (squares.element_sum() + gaps.iter().sum::<DVec3>().length_squared()) / 12.0;
            if area > 0.0 {
                worst = worst.max(squares.max_element());
            }
        }
    }
    (sum, worst)
}

/// Over evenly spaced poses of every playable clip. `None` if nothing is skinned and animated.
pub fn measure_error(asset: &Asset, cage: &Cage) -> Option<CageError> {
    let (mesh, rig) = (asset.skinned.as_ref()?, &asset.rig);
    let playable = rig.clips.iter().enumerate().filter(|(_, clip)| !clip.morphs);
    let poses: Vec<(usize, f64)> = playable
        .flat_map(|(index, clip)| {
            (0..POSES_PER_CLIP)
                .map(move |i| (index, clip.duration * f64::from(i) / f64::from(POSES_PER_CLIP)))
        })
        .collect();
    let results: Vec<(f64, f64)> = poses
        .par_iter()
        .map(|&(clip, time)| compare(cage, mesh, &rig.joint_maps(&rig.pose(Some(clip), time))))
        .collect();
    let worst = results.iter().map(|result| result.1).reduce(f64::max)?;
    let mean = results.iter().map(|result| result.0).sum::<f64>() / (mesh.area() * results.len() as f64);
    let diagonal = mesh.extent().size().length();
    Some(CageError { rms: mean.sqrt() / diagonal, max: worst.sqrt() / diagonal })
}
