//! The bindings and attributes that a prim passes down to its descendants, apart from its transform and visibility.
//! Materials are not among them, since a collection can bind any prim: `shade` finds those.

use super::prim::Prim;
use super::shade::primvar::InheritedPrimvars;
use super::skel::has_binding_api;
use super::xformable::is_imageable;
use openusd::sdf::Path;

/// What a prim inherits, with its own opinions applied.
#[derive(Clone, Default)]
pub struct Inherited {
    pub skeleton: Option<Path>,
    pub animation_source: Option<AnimationSource>,
    /// Whether its purpose is one of the two that are not rendered.
    pub is_proxy_or_guide: bool,
    pub is_in_skel_root: bool,
    /// Only those within the prototype or the model that is being collected. Its copies carry the others.
    pub primvars: InheritedPrimvars,
}

/// The `skel:animationSource` that a prim inherits.
#[derive(Clone)]
pub struct AnimationSource {
    /// The prim that has the relationship.
    owner: Path,
    pub target: Option<Path>,
}

impl AnimationSource {
    /// Whether it is a part of an instance's prototype, rather than given from outside.
    pub fn is_within(&self, instance: &Path) -> bool {
        (self.owner != *instance && self.owner.has_prefix(instance))
            || self.target.as_ref().is_some_and(|target| target.has_prefix(instance))
    }
}

/// All of an `Inherited` that decides what a prototype holds. Instances share their prototype only if this is equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InheritedKey {
    skeleton: Option<Path>,
    /// An animation from outside is not a part of the prototype. Each instance gives its own to its agents.
    animation_source: Option<Path>,
    is_proxy_or_guide: bool,
    is_in_skel_root: bool,
    primvar_owners: Vec<Path>,
}

impl Inherited {
    /// What any prim gets from its ancestors and itself, wherever the traversal is.
    pub fn compute(prim: &Prim) -> Result<Self, String> {
        let mut inherited = Self::default();
        for ancestor in prim.ancestors_and_self() {
            inherited = inherited.for_child(&ancestor, &ancestor.property_names())?;
        }
        Ok(inherited)
    }

    /// Applies a child's own opinions to what its parent passes down. `names` are those of its properties.
    pub fn for_child(&self, prim: &Prim, names: &[String]) -> Result<Self, String> {
        let mut child = self.clone();
        child.is_in_skel_root = self.is_in_skel_root || prim.type_name() == "SkelRoot";
        child.primvars = self.primvars.with_prim(prim.path(), names);
        for name in names {
            match name.as_str() {
                "skel:skeleton" if has_binding_api(prim) => child.skeleton = prim.targets(name).pop(),
                "skel:animationSource" if has_binding_api(prim) => {
                    let target = prim.targets(name).pop();
                    child.animation_source = Some(AnimationSource { owner: prim.path().clone(), target });
                }
                "purpose" if is_imageable(prim.type_name()) => match prim.token(name)?.as_str() {
                    "" => {}
                    purpose => child.is_proxy_or_guide = matches!(purpose, "proxy" | "guide"),
                },
                _ => {}
            }
        }
        Ok(child)
    }

    /// Its key, in which the paths that point into an instance are redirected to its prototype.
    pub fn key(&self, instance: &Path, prototype: &Path) -> InheritedKey {
        let redirect = |path: &Path| path.replace_prefix(instance, prototype).unwrap_or_else(|| path.clone());
        let own_source = self.animation_source.as_ref().filter(|source| source.is_within(instance));
        InheritedKey {
            skeleton: self.skeleton.as_ref().map(redirect),
            animation_source: own_source.and_then(|source| source.target.as_ref()).map(redirect),
            is_proxy_or_guide: self.is_proxy_or_guide,
            is_in_skel_root: self.is_in_skel_root,
            primvar_owners: self.primvars.paths(),
        }
    }
}
