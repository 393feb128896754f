//! Strands on a skinned mesh. All the vertices of a strand take the joints and the morph targets of the point under its root.

use super::skin::{Pose, Root};
use super::vertices_of;
use crate::asset::{DualBlend, JointTerm, Mesh, Rig};
use glam::{DAffine3, DMat3, DVec3, Mat3, Vec3};
use rayon::prelude::*;

/// A joint's offset is left out if it is under this fraction of the mesh's diagonal. A fine skin then has none to store.
const LEAST_OFFSET: f64 = 1e-4;

/// How a pose turns and stretches the space around each root.
pub fn turns_at_roots(mesh: &Mesh, rig: &Rig, pose: &Pose, roots: &[Root]) -> Vec<Mat3> {
    let (&Pose::Start(clip), true) = (pose, mesh.binding.has_joints()) else {
        return vec![Mat3::IDENTITY; roots.len()];
    };
    let rig_pose = rig.rig_pose(clip, 0.0);
    let deform = mesh.binding.deformer(&rig_pose);
    let turn_at = |vertex: usize| {
        let origin = deform(vertex, DVec3::ZERO);
        let [x, y, z] = DVec3::AXES.map(|axis| deform(vertex, axis) - origin);
        DMat3::from_cols(x, y, z).as_mat3()
    };
    let of_vertices: Vec<Mat3> = (0..mesh.positions.len()).into_par_iter().map(turn_at).collect();
    roots.iter().map(|root| root.interpolate(mesh, &of_vertices)).collect()
}

/// The terms with which a point of a triangle stays on that triangle.
///
/// Each corner's joints move that corner and not the point, so they carry the way from the one to the other as offsets.
fn terms_at(mesh: &Mesh, root: &Root, least_offset: f32, terms: &mut Vec<JointTerm>) {
    let point = root.interpolate(mesh, &mesh.positions);
    terms.clear();
    for (vertex, share) in root.vertices(mesh).into_iter().filter(|&(_, share)| share > 0.0) {
        for term in mesh.binding.terms(vertex) {
            let index = terms.iter().position(|sum| sum.joint == term.joint).unwrap_or_else(|| {
                terms.push(JointTerm::plain(term.joint, 0.0));
                terms.len() - 1
            });
            terms[index].weight += term.weight * share;
            terms[index].offset += (term.offset + (mesh.positions[vertex] - point) * term.weight) * share;
        }
    }

    // The skin's terms come before the morph targets', which have no weight.
    terms.sort_by_key(|term| term.weight == 0.0);
    let skin_terms = terms.iter_mut().filter(|term| term.weight != 0.0);
    let mut offsets = Vec::from_iter(skin_terms.map(|term| &mut term.offset));
    if offsets.iter().all(|offset| offset.length() < least_offset) {
        offsets.iter_mut().for_each(|offset| **offset = Vec3::ZERO);
    }
}

fn dual_blend_at(mesh: &Mesh, root: &Root) -> DualBlend {
    let add = |sum: DualBlend, (vertex, weight): (usize, f32)| {
        let DualBlend { pivot, share } = mesh.binding.dual_blend(vertex);
        DualBlend { pivot: sum.pivot + pivot * weight, share: sum.share + share * weight }
    };
    root.vertices(mesh).into_iter().fold(DualBlend::default(), add)
}

/// Adds strands to the mesh that they grow on. They are in its bind pose.
pub fn append(mesh: &mut Mesh, strands: &Mesh, roots: &[Root]) {
    let least_offset = (LEAST_OFFSET * mesh.extent().size().length()) as f32;
    mesh.append(strands, DAffine3::IDENTITY);
    if !mesh.binding.has_joints() {
        return;
    }
    let mut terms = Vec::new();
    for (strand, root) in strands.strands().zip(roots) {
        terms_at(mesh, root, least_offset, &mut terms);
        let blend = dual_blend_at(mesh, root);
        for _ in vertices_of(strand) {
            mesh.binding.push_blended(terms.iter().copied(), blend);
        }
    }
}
