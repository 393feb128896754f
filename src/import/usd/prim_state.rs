//! The state that the traversal carries down from a prim to its children.

use super::inherited::Inherited;
use super::prim::Prim;
use super::{shot_keys, xformable};
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use crate::import::stage::{MAX_DEPTH, ShotKeys};
use glam::{DAffine3, DMat3};
use openusd::sdf::Path;
use std::rc::Rc;

/// A prim's transform, visibility and bindings. They are relative to the space in which the prim is being collected:
/// the world's, or that of a prototype or a component.
#[derive(Clone)]
pub struct PrimState {
    pub transform: AnimatedTransform,
    /// An identity transform that is absent while the prim is invisible. It is `None` if the prim always is.
    pub visibility: Option<AnimatedTransform>,
    pub inherited: Inherited,
    /// The `tetrace:` primvars of the prim and of its ancestors in this space. Its instances have the others.
    pub keys: ShotKeys,
    /// The prim whose space this is, or the pseudo-root for the world's.
    space_root: Path,
    /// The transform of the stage itself, in this space.
    stage_transform: AnimatedTransform,
    /// The nearest SkelRoot in this space, with its transform.
    skel_root: Option<Rc<(Path, AnimatedTransform)>>,
    depth: usize,
}

impl PrimState {
    pub fn of_pseudo_root(stage_to_world: DMat3) -> Self {
        let transform = AnimatedTransform::Fixed(DAffine3::from_mat3(stage_to_world));
        Self {
            stage_transform: transform.clone(),
            transform,
            visibility: Some(AnimatedTransform::IDENTITY),
            inherited: Inherited::default(),
            keys: ShotKeys::default(),
            space_root: Path::abs_root(),
            skel_root: None,
            depth: 0,
        }
    }

    fn is_in_world(&self) -> bool {
        self.space_root.is_abs_root()
    }

    /// The state of a child of the prim that has this one.
    pub fn for_child(&self, child: &Prim, property_names: &[String]) -> Result<Self, String> {
        ensure!(self.depth < MAX_DEPTH, "it nests over {MAX_DEPTH} levels deep");
        let transform =
            xformable::transform(child, &self.transform, &self.stage_transform, self.is_in_world())?;
        let skel_root = match child.type_name() {
            "SkelRoot" => Some(Rc::new((child.path().clone(), transform.clone()))),
            _ => self.skel_root.clone(),
        };
        let visibility = match (&self.visibility, xformable::visibility(child, self.is_in_world())?) {
            (Some(of_parent), Some(of_child)) => Some(of_parent.compose(&of_child)),
            _ => None,
        };
        Ok(Self {
            transform,
            visibility,
            inherited: self.inherited.for_child(child, property_names)?,
            keys: shot_keys::of_primvars(child, property_names)?.over(&self.keys),
            space_root: self.space_root.clone(),
            stage_transform: self.stage_transform.clone(),
            skel_root,
            depth: self.depth + 1,
        })
    }

    /// The state of the same prim, which is at `path`, in its own space.
    pub fn in_local_space(&self, path: &Path) -> Self {
        Self {
            transform: AnimatedTransform::IDENTITY,
            visibility: Some(AnimatedTransform::IDENTITY),
            inherited: self.inherited.clone(),
            keys: ShotKeys::default(),
            space_root: path.clone(),
            stage_transform: self.transform.inverse().compose(&self.stage_transform),
            skel_root: None,
            depth: self.depth,
        }
    }

    /// The parent's state for a prototype of the PointInstancer that has this state. A prototype keeps its own
    /// transform and the bindings of its ancestors, but not their transforms, visibility or purpose.
    pub fn for_prototype(&self, instancer: &Prim, prototype: &Path) -> Result<Self, String> {
        let parent = prototype.parent().unwrap_or_else(Path::abs_root);
        let mut inherited = Inherited::compute(&instancer.prim_at(&parent))?;
        inherited.is_proxy_or_guide = false;
        let mut keys = ShotKeys::default();
        for ancestor in instancer.prim_at(&parent).ancestors_and_self() {
            if !instancer.path().has_prefix(ancestor.path()) {
                keys = shot_keys::of_primvars(&ancestor, &ancestor.property_names())?.over(&keys);
            }
        }
        Ok(Self {
            transform: AnimatedTransform::IDENTITY,
            visibility: Some(AnimatedTransform::IDENTITY),
            inherited,
            keys,
            space_root: parent,
            stage_transform: AnimatedTransform::IDENTITY,
            skel_root: None,
            depth: self.depth,
        })
    }

    /// The prim's transform, which is absent while the prim is invisible. It is `None` if the prim always is.
    pub fn visible_transform(&self) -> Option<AnimatedTransform> {
        Some(self.visibility.as_ref()?.compose(&self.transform))
    }

    /// The transform in this space of any prim, such as a skeleton that the traversal has not come to.
    pub fn transform_of(&self, prim: &Prim) -> Result<AnimatedTransform, String> {
        let (mut transform, levels_to_skip) = match self.skel_root.as_deref() {
            Some((root, transform)) if prim.path().has_prefix(root) => {
                (transform.clone(), root.prim_element_count())
            }
            _ if prim.path().has_prefix(&self.space_root) && !self.is_in_world() => {
                (AnimatedTransform::IDENTITY, self.space_root.prim_element_count())
            }
            _ => (self.stage_transform.clone(), 0),
        };
        for ancestor in prim.ancestors_and_self().iter().skip(levels_to_skip) {
            transform =
                xformable::transform(ancestor, &transform, &self.stage_transform, self.is_in_world())?;
        }
        Ok(transform)
    }
}
