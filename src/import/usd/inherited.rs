//! What a prim passes down to those under it, apart from its place.

use super::prim::{Prim, single, texts};
use crate::import::Ignored;
use crate::import::surface::Scope;
use glam::Vec3;
use openusd::sdf::Path;

/// Instances of one prototype are alike only if this is.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Inherited {
    pub material: Option<Path>,
    /// That material wins over any that is bound lower down.
    pub binds_strongly: bool,
    pub skeleton: Option<Path>,
    pub animation: Option<Path>,
    /// Its purpose is `proxy` or `guide`.
    pub is_stand_in: bool,
    pub in_skel_root: bool,
    color_bits: Option<[u32; 3]>,
}

/// With whether it is stronger than those of the prim's descendants.
pub fn binding(prim: &Prim) -> Result<Option<(Path, bool)>, String> {
    for name in ["material:binding:preview", "material:binding", "material:binding:full"] {
        if let Some(path) = prim.targets(name)?.pop() {
            return Ok(Some((
                path,
                texts(prim.metadata(name, "bindMaterialAs")?) == ["strongerThanDescendants"],
            )));
        }
    }
    Ok(None)
}

impl Inherited {
    pub fn color(&self) -> Option<Vec3> {
        self.color_bits.map(|bits| Vec3::from_array(bits.map(f32::from_bits)).max(Vec3::ZERO))
    }

    pub fn at(&self, prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        let mut own =
            Self { in_skel_root: self.in_skel_root || prim.type_name()? == "SkelRoot", ..self.clone() };
        for name in prim.properties()? {
            match name.as_str() {
                "skel:skeleton" => own.skeleton = prim.targets(&name)?.pop(),
                "skel:animationSource" => own.animation = prim.targets(&name)?.pop(),
                "purpose" => {
                    let purpose = prim.text(&name)?;
                    own.is_stand_in = matches!(purpose.as_str(), "proxy" | "guide")
                        || purpose.is_empty() && self.is_stand_in;
                }
                "primvars:displayColor" => {
                    if let Some((colors, Scope::Whole)) = prim.primvar(&name, 0.0, single::<3, [f32; 3]>)? {
                        own.color_bits = Some(colors[0].map(f32::to_bits));
                    }
                }
                _ if name.starts_with("material:binding:collection") => {
                    _ = ignored.insert("materials bound to collections".into())
                }
                _ if name.starts_with("material:binding") && !self.binds_strongly => {
                    if let Some((path, strongly)) = binding(prim)? {
                        (own.material, own.binds_strongly) = (Some(path), strongly);
                    }
                }
                _ => {}
            }
        }
        Ok(own)
    }

    /// What a prim gets from its ancestors and itself, wherever the walk is.
    pub fn of(prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        prim.line().iter().try_fold(Self::default(), |above, prim| above.at(prim, ignored))
    }

    /// With paths that point into an instance pointing into its prototype.
    pub fn shared(&self, instance: &Path, prototype: &Path) -> Self {
        let moved = |path: &Option<Path>| {
            path.as_ref().map(|path| path.replace_prefix(instance, prototype).unwrap_or_else(|| path.clone()))
        };
        Self {
            material: moved(&self.material),
            skeleton: moved(&self.skeleton),
            animation: moved(&self.animation),
            ..self.clone()
        }
    }
}
