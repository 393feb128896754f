//! The bindings and attributes that a prim passes down to its descendants, apart from its transform and visibility.

use super::attribute::Primvar;
use super::prim::Prim;
use super::shade::MaterialBinding;
use super::value;
use crate::import::Ignored;
use crate::import::surface::PrimvarInterpolation;
use glam::Vec3;
use openusd::sdf::Path;

/// What a prim inherits, with its own opinions applied. Instances share their prototype only if this is equal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Inherited {
    pub material: Option<Path>,
    /// Whether that material wins over any that is bound lower down.
    pub material_is_stronger: bool,
    pub skeleton: Option<Path>,
    pub animation_source: Option<Path>,
    /// Whether its purpose is one of the two that are not rendered.
    pub is_proxy_or_guide: bool,
    pub is_in_skel_root: bool,
    /// A constant `displayColor`, as bits so that it can be hashed.
    display_color_bits: Option<[u32; 3]>,
}

impl Inherited {
    /// What any prim gets from its ancestors and itself, wherever the traversal is.
    pub fn compute(prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        let mut inherited = Self::default();
        for ancestor in prim.ancestors_and_self() {
            inherited = inherited.for_child(&ancestor, ignored)?;
        }
        Ok(inherited)
    }

    /// Applies a child's own opinions to what its parent passes down.
    pub fn for_child(&self, prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        let mut child = self.clone();
        child.is_in_skel_root = self.is_in_skel_root || prim.type_name()? == "SkelRoot";
        for name in prim.property_names()? {
            match name.as_str() {
                "skel:skeleton" => child.skeleton = prim.targets(&name)?.pop(),
                "skel:animationSource" => child.animation_source = prim.targets(&name)?.pop(),
                "purpose" => match prim.token(&name)?.as_str() {
                    "" => {}
                    purpose => child.is_proxy_or_guide = matches!(purpose, "proxy" | "guide"),
                },
                "primvars:displayColor" => {
                    let primvar = prim.primvar(&name, 0.0, value::to_vector::<3, [f32; 3]>)?;
                    if let Some(Primvar { values, interpolation: PrimvarInterpolation::Whole }) = primvar {
                        child.display_color_bits = Some(values[0].map(f32::to_bits));
                    }
                }
                _ if name.starts_with("material:binding:collection") => {
                    ignored.insert("materials bound to collections".into());
                }
                _ if name.starts_with("material:binding") && !self.material_is_stronger => {
                    if let Some(binding) = MaterialBinding::read(prim)? {
                        child.material = Some(binding.material);
                        child.material_is_stronger = binding.is_stronger_than_descendants;
                    }
                }
                _ => {}
            }
        }
        Ok(child)
    }

    pub fn display_color(&self) -> Option<Vec3> {
        let color = Vec3::from_array(self.display_color_bits?.map(f32::from_bits));
        Some(color.max(Vec3::ZERO))
    }

    /// Redirects the paths that point into an instance to its prototype, so that instances compare equal.
    pub fn relative_to_prototype(&self, instance: &Path, prototype: &Path) -> Self {
        let redirect = |path: &Path| path.replace_prefix(instance, prototype).unwrap_or_else(|| path.clone());
        Self {
            material: self.material.as_ref().map(redirect),
            skeleton: self.skeleton.as_ref().map(redirect),
            animation_source: self.animation_source.as_ref().map(redirect),
            ..self.clone()
        }
    }
}
