//! Dual-quaternion skinning, after Kavan, Collins, Žára and O'Sullivan, "Geometric Skinning with Approximate Dual
//! Quaternion Blending" (2008). kernels/deform/dual_quaternion.h is its twin on a device.
//!
//! Each joint is split into a stretch and a rigid motion. The stretches blend linearly and come first, as in UsdSkel.

use super::{Asset, JointTerm, RigPose};
use crate::error::ensure;
use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use serde::{Deserialize, Serialize};

/// The most steps of a polar decomposition. A joint that stretches a thousandfold takes six.
const MAX_POLAR_STEPS: usize = 12;
/// It ends once a matrix and its cofactors, each of unit norm, are this close.
const POLAR_TOLERANCE: f64 = 1e-9;
/// Cofactors, or a sum of quaternions, with a smaller norm than this name no rotation.
const LEAST_NORM: f64 = 1e-6;

// How an asset's joints are blended. A doc comment here would become part of the shot's schema.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Skinning {
    /// By their matrices.
    Linear,
    /// By dual quaternions, which keep the volume of a limb that bends or twists.
    DualQuaternion,
}

/// How one vertex is skinned by dual quaternions, laid out as kernels read it.
#[repr(C)]
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable,
)]
pub struct DualBlend {
    /// The point that joints stretch it from. USD and FBX take the skin's origin, and Blender the vertex itself.
    pub pivot: Vec3,
    /// How far it goes from where linear skinning puts it, to where dual quaternions do.
    pub share: f32,
}

impl DualBlend {
    /// The same for a mesh that has been moved by `placement`.
    pub fn placed(self, placement: DAffine3) -> Self {
        Self { pivot: placement.transform_point3(self.pivot.as_dvec3()).as_vec3(), ..self }
    }
}

fn frobenius_norm(matrix: DMat3) -> f64 {
    (0..3).map(|column| matrix.col(column).length_squared()).sum::<f64>().sqrt()
}

/// The rotation in a matrix's polar decomposition, by Newton's iteration with Higham's scaling (1986).
/// A mirror counts as a negative stretch. A matrix that leaves only a line or a point has no rotation.
fn nearest_rotation(matrix: DMat3) -> DQuat {
    let mut estimate = if matrix.determinant() < 0.0 { -matrix } else { matrix };
    for _ in 0..MAX_POLAR_STEPS {
        let scaled @ DMat3 { x_axis, y_axis, z_axis } =
            estimate / frobenius_norm(estimate).max(f64::MIN_POSITIVE);
        let cofactors = DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
        let norm = frobenius_norm(cofactors);
        if norm < LEAST_NORM {
            return DQuat::IDENTITY;
        }
        estimate = scaled + cofactors / norm;
        if frobenius_norm(scaled - cofactors / norm) < POLAR_TOLERANCE {
            break;
        }
    }
    let column = |index| estimate.col(index).normalize();
    DQuat::from_mat3(&DMat3::from_cols(column(0), column(1), column(2))).normalize()
}

/// A skinning matrix, with the rotation and the stretch whose product it is.
struct SplitJoint {
    transform: DAffine3,
    rotation: DQuat,
    stretch: DMat3,
}

/// The joints of one pose, ready to be blended as dual quaternions.
pub(super) struct DualPose(Vec<SplitJoint>);

impl DualPose {
    pub fn new(rig_pose: &RigPose) -> Self {
        let split = |&transform: &DAffine3| {
            let rotation = nearest_rotation(transform.matrix3);
            let stretch = DMat3::from_quat(rotation.conjugate()) * transform.matrix3;
            SplitJoint { transform, rotation, stretch }
        };
        Self(rig_pose.joints.iter().map(split).collect())
    }

    /// What must be added to the linear blend of a vertex's joints, for its share of dual quaternions.
    pub fn correction(&self, terms: impl Iterator<Item = JointTerm> + Clone, blend: DualBlend) -> DAffine3 {
        let skin_terms = terms.filter(|term| term.weight != 0.0);
        let heaviest = skin_terms.clone().reduce(|a, b| if b.weight > a.weight { b } else { a });
        let Some(heaviest) = heaviest.filter(|_| blend.share != 0.0) else { return DAffine3::ZERO };
        let hemisphere = self.0[heaviest.joint as usize].rotation;
        let pivot = blend.pivot.as_dvec3();

        // Sum the joints, with the pivot as the origin of their rigid motions.
        let mut real = DQuat::IDENTITY * 0.0;
        let mut dual = real;
        let mut stretch = DMat3::ZERO;
        let mut linear = DMat3::ZERO;
        let mut linear_pivot = DVec3::ZERO;
        for term in skin_terms {
            let joint = &self.0[term.joint as usize];
            let weight = f64::from(term.weight);
            let rotation =
                joint.rotation * if joint.rotation.dot(hemisphere) < 0.0 { -weight } else { weight };
            let moved_pivot = joint.transform.transform_point3(pivot);
            real += rotation;
            dual += DQuat::from_vec4(moved_pivot.extend(0.0)) * rotation;
            stretch += joint.stretch * weight;
            linear += joint.transform.matrix3 * weight;
            linear_pivot += moved_pivot * weight;
        }
        if real.length() < LEAST_NORM {
            return DAffine3::ZERO;
        }

        let blended = DMat3::from_quat(real.normalize()) * stretch;
        let blended_pivot = (dual * real.conjugate()).xyz() / real.length_squared();
        let share = f64::from(blend.share);
        let matrix = (blended - linear) * share;
        DAffine3::from_mat3_translation(matrix, (blended_pivot - linear_pivot) * share - matrix * pivot)
    }
}

impl Asset {
    /// Changes how its joints are blended, whatever its file asked for.
    pub fn set_skinning(&mut self, skinning: Skinning) -> Result<(), String> {
        let has_skin = self.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_joints());
        ensure!(has_skin, "it has no joints, so it takes no `skinning`");
        let mesh = self.deforming.as_mut().expect("it has a skin");
        let asked = std::mem::take(&mut mesh.binding.dual_blends);
        if skinning == Skinning::DualQuaternion {
            let blend = |(vertex, &position): (usize, &Vec3)| {
                let own = asked.get(vertex).filter(|blend| blend.share > 0.0);
                DualBlend { pivot: own.map_or(position, |blend| blend.pivot), share: 1.0 }
            };
            mesh.binding.dual_blends = mesh.positions.iter().enumerate().map(blend).collect();
        }
        Ok(())
    }
}
