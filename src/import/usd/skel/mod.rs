//! UsdSkel. A skeleton and the meshes that it skins and blends are a *body*, and each use of one is an *agent*.
//!
//! This file groups a subtree's meshes by their skeletons. `crowd` finds each group's `body`, and `clips` finally reads
//! each `animation`. A body becomes one model, however many agents it has.

mod animation;
mod blend_shape;
mod body;
mod clips;
mod crowd;
mod groom;
mod influences;
mod skeleton;
mod travel;

pub use clips::animate;
pub use crowd::Crowd;

use super::inherited::Inherited;
use super::prim::Prim;
use super::prim_state::PrimState;
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::stage::ShotKeys;
use indexmap::IndexMap;
use indexmap::map::Entry;
use influences::{JOINT_INDICES, owner_of};
use openusd::sdf::Path;
use std::sync::Arc;

/// Whether SkelBindingAPI is applied to a prim. Without it, OpenUSD ignores the prim's `skel:` properties.
pub fn has_binding_api(prim: &Prim) -> bool {
    prim.api_schemas().iter().any(|schema| schema == "SkelBindingAPI")
}

/// Whether a prim places a skeleton: it is a SkelRoot or a Skeleton, or the parent of one.
pub fn is_agent(prim: &Prim) -> bool {
    let is_of_skel = |prim: &Prim| matches!(prim.type_name(), "SkelRoot" | "Skeleton");
    is_of_skel(prim) || prim.children().iter().any(is_of_skel)
}

/// The names of a mesh's blend shapes, which it cannot inherit.
fn blend_shape_names(mesh: &Prim) -> Result<Vec<String>, String> {
    let names = mesh.tokens("skel:blendShapes")?;
    Ok(if names.is_empty() || has_binding_api(mesh) { names } else { Vec::new() })
}

/// A gprim that a skeleton deforms, by its joints or by blend shapes.
pub struct SkinningTarget<'a> {
    prim: Prim<'a>,
    skeleton: Prim<'a>,
    has_joint_influences: bool,
}

impl<'a> SkinningTarget<'a> {
    /// Returns `None` unless the gprim is under a SkelRoot, is bound to a Skeleton, and has something to deform it by.
    pub fn of(prim: &Prim<'a>, inherited: &Inherited, ignored: &mut Ignored) -> Result<Option<Self>, String> {
        if !inherited.is_in_skel_root {
            if inherited.skeleton.is_some() {
                ignored.leave_out("the skeleton of a mesh that is not under a SkelRoot");
            }
            return Ok(None);
        }
        let has_joint_influences = owner_of(prim, JOINT_INDICES)?.is_some();
        if !has_joint_influences && blend_shape_names(prim)?.is_empty() {
            return Ok(None);
        }
        let skeleton = inherited.skeleton.as_ref().map(|path| prim.prim_at(path));
        let Some(skeleton) = skeleton.filter(|skeleton| skeleton.type_name() == "Skeleton") else {
            ignored.leave_out("the skin and the blend shapes of a mesh that is bound to no Skeleton");
            return Ok(None);
        };
        Ok(Some(Self { prim: prim.clone(), skeleton, has_joint_influences }))
    }
}

/// The skinning targets of a subtree, grouped into the agents that they will become.
#[derive(Default)]
pub struct SkelBindings {
    /// The targets of one skeleton that are shown together share its path, and the address of their visibility if that
    /// varies. One that has no joint influences is under its own path.
    groups: IndexMap<(Path, Option<usize>), SkelBinding>,
}

/// Targets that move as one.
pub struct SkelBinding {
    /// What an edit names it by.
    pub path: Path,
    /// The skeleton whose animation it plays.
    skeleton: Path,
    has_joint_influences: bool,
    /// Targets with joint influences are in their skeleton's space. One with only blend shapes stays in its own.
    transform: AnimatedTransform,
    visibility: AnimatedTransform,
    /// Each target's path, with what it inherits.
    targets: Vec<(Path, Inherited)>,
    first_target_transform: AnimatedTransform,
    /// The index of its body, if any groom has joined the one that its targets make.
    groomed_body: Option<u32>,
    /// The `tetrace:` primvars of all its targets, and whether each has them all.
    keys: ShotKeys,
    has_equal_keys: bool,
}

impl SkelBindings {
    /// Adds a target, given its `state` and the `visibility` in that.
    pub fn add(
        &mut self,
        target: &SkinningTarget,
        state: &PrimState,
        visibility: &AnimatedTransform,
    ) -> Result<(), String> {
        let &SkinningTarget { ref prim, ref skeleton, has_joint_influences } = target;
        let owner = if has_joint_influences { skeleton.path() } else { prim.path() };
        let visibility_address = match visibility {
            AnimatedTransform::Fixed(_) => None,
            AnimatedTransform::Moving(motion) => Some(Arc::as_ptr(motion).addr()),
        };
        let binding = match self.groups.entry((owner.clone(), visibility_address)) {
            Entry::Occupied(entry) => {
                let binding = entry.into_mut();
                binding.path = owner.clone();
                binding
            }
            Entry::Vacant(entry) => entry.insert(SkelBinding {
                path: if visibility_address.is_some() { prim.path().clone() } else { owner.clone() },
                skeleton: skeleton.path().clone(),
                has_joint_influences,
                transform: match has_joint_influences {
                    true => state.transform_of(skeleton)?,
                    false => state.transform.clone(),
                },
                visibility: visibility.clone(),
                targets: Vec::new(),
                first_target_transform: state.transform.clone(),
                groomed_body: None,
                keys: state.keys.clone(),
                has_equal_keys: true,
            }),
        };
        binding.has_equal_keys &= binding.keys == state.keys;
        binding.add_keys(&state.keys);
        binding.targets.push((prim.path().clone(), state.inherited.clone()));
        Ok(())
    }

    /// The groups, in the order of their paths.
    pub fn into_sorted(self) -> Vec<SkelBinding> {
        let mut bindings = Vec::from_iter(self.groups.into_values());
        bindings.sort_by(|a, b| a.path.cmp(&b.path));
        bindings
    }
}

impl SkelBinding {
    pub fn add_keys(&mut self, keys: &ShotKeys) {
        self.keys = self.keys.over(keys);
    }

    pub fn is_always_visible(&self) -> bool {
        matches!(self.visibility, AnimatedTransform::Fixed(_))
    }

    pub fn target_paths(&self) -> impl Iterator<Item = &Path> {
        self.targets.iter().map(|(path, _)| path)
    }

    /// The lowest prim that is above all its targets. The primvars there and above are its copy's, not its body's.
    pub fn common_ancestor(&self) -> Path {
        let is_above_all =
            |prim: &Path| self.targets.iter().all(|(target, _)| target != prim && target.has_prefix(prim));
        let (first, _) = &self.targets[0];
        first.ancestors_below_root().find(is_above_all).unwrap_or_else(Path::abs_root)
    }
}
