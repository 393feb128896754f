//! The checks that a stored cage passes, so that kernels stay within their arrays.

use crate::asset::{Asset, MAX_SEGMENTS, MAX_TRIANGLES};
use crate::cook::{Cage, CurveArc, Fragment};
use crate::error::ensure;
use glam::Vec3;

/// A μMesh's coordinates are from 0 to 1 in its tet. One that is this far from zero has strayed.
const MAX_LOCAL_COORDINATE: f32 = 16.0;

/// The asset must have passed its own checks.
pub fn check_cage(cage: &Cage, asset: &Asset) -> Result<(), String> {
    let source_count = match &asset.deforming {
        Some(mesh) => mesh.triangles.len(),
        None => asset.part_triangles(),
    };
    ensure!(source_count.max(cage.fragments()) <= MAX_TRIANGLES, "it has over {MAX_TRIANGLES} triangles");
    ensure!(
        !cage.tets.is_empty() && cage.tets.len() == cage.meshes.len(),
        "its tets and μMeshes do not match"
    );
    ensure!(cage.binding.is_empty() == asset.deforming.is_none(), "its binding does not match the asset");
    ensure!(cage.vertices.iter().all(|vertex| vertex.is_finite()), "a vertex is not a number");
    ensure!(cage.voxel.is_finite(), "its voxel is not a number");
    ensure!(
        !cage.binding.has_joints() || asset.deforming.iter().all(|mesh| mesh.binding.has_joints()),
        "it has joints, and its mesh has none"
    );
    cage.binding.check(cage.vertices.len(), &asset.rig)?;
    let surface_tets = cage.meshes.iter().filter(|micro| !micro.fragments.is_empty()).count();
    (0..cage.tets.len()).try_for_each(|tet| {
        let has_fragments = !asset.has_curves() || tet < surface_tets;
        check_tet(cage, tet, source_count, has_fragments)
    })?;
    check_arcs(cage, asset)
}

fn check_arcs(cage: &Cage, asset: &Asset) -> Result<(), String> {
    let segment_count = asset.deforming.as_ref().map_or_else(|| asset.segments(), |mesh| mesh.segments.len());
    let tets = &cage.curve_tets;
    let is_in_range = |arc: &CurveArc| {
        (arc.segment as usize) < segment_count
            && tets.contains(&(arc.tet as usize))
            && arc.range[0] < arc.range[1]
    };
    ensure!(
        segment_count <= MAX_SEGMENTS
            && (segment_count == 0) == cage.arcs.is_empty()
            && tets.start <= tets.end
            && tets.end <= cage.tets.len()
            && cage.arcs.iter().all(is_in_range),
        "its arcs do not match its curves and its tets"
    );
    Ok(())
}

fn check_tet(cage: &Cage, tet: usize, source_count: usize, has_fragments: bool) -> Result<(), String> {
    let corners = cage.tets[tet];
    let corners_exist = corners.is_sorted_by(|a, b| a < b) && (corners[3] as usize) < cage.vertices.len();
    ensure!(
        corners_exist && cage.rest_map(tet).matrix3.determinant().is_normal(),
        "tet {tet} has bad corners"
    );

    let micro = &cage.meshes[tet];
    let is_near_tet = |vertex: &Vec3| vertex.is_finite() && vertex.abs().max_element() < MAX_LOCAL_COORDINATE;
    ensure!(micro.vertices.iter().all(is_near_tet), "tet {tet} has a stray vertex");

    let is_in_range = |fragment: &Fragment| {
        (fragment.source as usize) < source_count
            && fragment.corners.iter().all(|&corner| (corner as usize) < micro.vertices.len())
    };
    ensure!(
        micro.fragments.is_empty() != has_fragments && micro.fragments.iter().all(is_in_range),
        "tet {tet} has bad fragments"
    );
    Ok(())
}
