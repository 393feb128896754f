//! A mesh's joint influences: which joints move each of its points, and by how much.

use super::has_binding_api;
use super::skeleton::Skeleton;
use crate::asset::JointTerm;
use crate::import::Ignored;
use crate::import::deforming::Weights;
use crate::import::surface::PrimvarInterpolation;
use crate::import::usd::prim::Prim;
use crate::import::usd::value::{last_number, to_f32, to_index};

pub const JOINT_INDICES: &str = "primvars:skel:jointIndices";
const JOINT_WEIGHTS: &str = "primvars:skel:jointWeights";
pub const JOINT_ORDER: &str = "skel:joints";

/// The influences on each vertex, given the point that each vertex was made from. The list is empty if the mesh has
/// no influences, or the skeleton no joints.
pub fn read(
    mesh: &Prim,
    skeleton: &Skeleton,
    vertex_points: &[u32],
    ignored: &mut Ignored,
) -> Result<Weights, String> {
    let joint_order = inherited(mesh, JOINT_ORDER, |owner, name| owner.tokens(name))?;
    let Some(indices_owner) = owner_of(mesh, JOINT_INDICES)? else { return Ok(Vec::new()) };
    let Some(indices) = indices_owner.primvar(JOINT_INDICES, 0.0, to_index)? else { return Ok(Vec::new()) };
    if skeleton.joint_count() == 0 {
        return Ok(Vec::new());
    }
    if joint_order.iter().any(|path| skeleton.joint_index(path).is_none()) {
        ignored.leave_out("the joints in `skel:joints` that its skeleton lacks");
    }
    for name in [JOINT_INDICES, JOINT_WEIGHTS] {
        if inherited(mesh, name, |owner, name| owner.any_time_varying(&[name]))? {
            ignored.leave_out(format!("the animation of `{name}`"));
        }
    }
    let weights = inherited(mesh, JOINT_WEIGHTS, |owner, name| owner.primvar(name, 0.0, to_f32))?;
    let element_size = last_number(indices_owner.property_metadata(JOINT_INDICES, "elementSize"));
    let influences = Influences {
        skeleton,
        joint_order,
        is_rigid: indices.interpolation == PrimvarInterpolation::Whole,
        indices: indices.values,
        weights: weights.map(|primvar| primvar.values).unwrap_or_default(),
        per_point: element_size.unwrap_or(1.0) as usize,
    };
    vertex_points.iter().map(|&point| influences.on_point(point)).collect()
}

/// The prim that gives a mesh one of SkelBindingAPI's attributes, if any does: the mesh, or else its nearest ancestor
/// that has a value, up to its outermost SkelRoot. As in OpenUSD, a prim counts only if that schema is applied to it.
pub fn owner_of<'a>(mesh: &Prim<'a>, attribute: &str) -> Result<Option<Prim<'a>>, String> {
    if mesh.has_value(attribute)? && has_binding_api(mesh) {
        return Ok(Some(mesh.clone()));
    }
    let mut owner = None;
    let mut is_in_skel_root = false;
    for prim in mesh.ancestors_and_self() {
        is_in_skel_root |= prim.type_name() == "SkelRoot";
        if is_in_skel_root && prim.has_value(attribute)? && has_binding_api(&prim) {
            owner = Some(prim);
        }
    }
    Ok(owner)
}

/// What `read` makes of an attribute on the prim that gives it to a mesh. If none does, it is the default of its type.
pub fn inherited<T: Default>(
    mesh: &Prim,
    attribute: &str,
    read: impl FnOnce(&Prim, &str) -> Result<T, String>,
) -> Result<T, String> {
    owner_of(mesh, attribute)?.map_or_else(|| Ok(T::default()), |owner| read(&owner, attribute))
}

/// A mesh's joint indices and weights, as its primvars have them.
struct Influences<'a> {
    skeleton: &'a Skeleton,
    /// The paths of the joints that the indices count among. If it is empty, they count among the skeleton's.
    joint_order: Vec<String>,
    /// Whether one set of influences serves every point.
    is_rigid: bool,
    indices: Vec<u32>,
    weights: Vec<f32>,
    /// How many indices and weights each point has.
    per_point: usize,
}

impl Influences<'_> {
    /// The influences on a point that have any weight, or else the skeleton's fallback joint.
    fn on_point(&self, point: u32) -> Result<Vec<JointTerm>, String> {
        let start = if self.is_rigid { 0 } else { (point as usize).saturating_mul(self.per_point) };
        let end = start.saturating_add(self.per_point);
        let (Some(indices), Some(weights)) = (self.indices.get(start..end), self.weights.get(start..end))
        else {
            return Err("its joint indices and weights are too few for its points".into());
        };

        let mut terms = Vec::new();
        for (&index, &weight) in indices.iter().zip(weights) {
            if weight > 0.0 {
                terms.push(JointTerm::plain(self.skeleton_joint(index)?, weight));
            }
        }
        if terms.is_empty() {
            return Ok(vec![JointTerm::plain(self.skeleton.fallback_joint(), 1.0)]);
        }
        Ok(terms)
    }

    /// The skeleton's joint for one of the mesh's indices. A path that the skeleton lacks gives the fallback joint.
    fn skeleton_joint(&self, index: u32) -> Result<u32, String> {
        match self.joint_order.get(index as usize) {
            Some(path) => Ok(self.skeleton.joint_index(path).unwrap_or(self.skeleton.fallback_joint())),
            None if self.joint_order.is_empty() && index < self.skeleton.joint_count() => Ok(index),
            None => Err(format!("a point follows joint {}, which is not there", index as i32)),
        }
    }
}
