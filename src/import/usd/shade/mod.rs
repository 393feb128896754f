//! UsdShade: the materials that are bound to prims, and the networks of shaders in them.
//!
//! `binding` finds a prim's Material. `preview_surface` and `network` turn that into a pattern for each input, and
//! `primvar` has what those patterns read of prims and of instances. `maps` then makes factors and maps of all the
//! patterns that are simple enough.

mod binding;
mod collection;
mod image_file;
mod input;
pub mod instancer;
mod maps;
pub mod mesh_light;
mod network;
mod preview_surface;
pub mod primvar;
mod uv_texture;

pub use maps::UvBounds;

use super::prim::Prim;
use crate::asset::{self, Alpha, Material, Operation, Pattern};
use crate::import::Ignored;
use crate::import::textures::Images;
use binding::Bindings;
use glam::Vec4;
use input::Input;
use openusd::sdf::Path;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The outputs of a Material that may lead to a UsdPreviewSurface, in the order in which they are tried.
const SURFACE_OUTPUTS: [&str; 2] = ["outputs:surface", MATERIALX_OUTPUT];
const MATERIALX_OUTPUT: &str = "outputs:mtlx:surface";

/// A material whose inputs are still patterns. They read every primvar as a `CopyPrimvar`.
#[derive(Clone)]
pub struct Look {
    /// It has the name, the kind of alpha, and the factors of the inputs that have no pattern.
    pub material: Material,
    pub inputs: Vec<(asset::Input, Pattern)>,
}

impl Look {
    fn input(&self, input: asset::Input) -> Option<&Pattern> {
        self.inputs.iter().find(|(fed, _)| *fed == input).map(|(_, pattern)| pattern)
    }

    /// The look of a gprim that has no material, which shows its display colour and opacity.
    pub fn of_display_primvars() -> Self {
        let material = Material { alpha: Alpha::Blend, ..Material::plain(false) };
        let primvar =
            |name: &str, fallback: Vec4| Pattern::new(Operation::CopyPrimvar(name.into()), [fallback.into()]);
        let inputs = vec![
            (asset::Input::BaseColor, primvar("displayColor", material.base_color)),
            (asset::Input::Alpha, primvar("displayOpacity", Vec4::ONE)),
        ];
        Self { material, inputs }
    }
}

/// The Materials and the bindings of a stage that have been read, so that each is read once.
#[derive(Default)]
pub struct MaterialCache {
    /// The images that all the materials' textures refer to.
    pub images: Images,
    pub bindings: Bindings,
    /// The names of the primvars that gprims so far have left for their copies to give.
    pub copy_primvars: HashSet<Arc<str>>,
    by_path: HashMap<Path, Option<Look>>,
}

impl MaterialCache {
    /// `None` for a Material that is missing, or has no UsdPreviewSurface.
    pub fn get(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<Look>, String> {
        let path = material.path();
        if !self.by_path.contains_key(path) {
            let ignored = &mut ignored.in_material(path);
            let look = self.read(material, ignored).map_err(|cause| format!("material {path}: {cause}"))?;
            self.by_path.insert(path.clone(), look);
        }
        Ok(self.by_path[path].clone())
    }

    fn read(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<Look>, String> {
        if !material.exists() || material.type_name() != "Material" {
            ignored.leave_out("bindings to materials that are missing");
            return Ok(None);
        }
        for output in SURFACE_OUTPUTS {
            let Some(shader) =
                Input::resolve(material, output)?.source_with_id("UsdPreviewSurface")?.cloned()
            else {
                continue;
            };
            note_other_outputs(material, &shader, ignored)?;
            return preview_surface::read(material.name(), &shader, &mut self.images, ignored).map(Some);
        }
        let is_materialx = Input::resolve(material, MATERIALX_OUTPUT)?.source.is_some();
        let kind = if is_materialx { "MaterialX materials" } else { "materials" };
        ignored.leave_out(format!("{kind} that have no UsdPreviewSurface"));
        Ok(None)
    }
}

/// Notes each output of a Material that leads to another shader than the `surface` that is read.
fn note_other_outputs(material: &Prim, surface: &Prim, ignored: &mut Ignored) -> Result<(), String> {
    for name in material.property_names().iter().filter(|name| name.starts_with("outputs:")) {
        let Some(source) = Input::resolve(material, name)?.source else { continue };
        if source.prim.path() == surface.path() {
            continue;
        }
        if name.ends_with(":surface") {
            ignored.approximate(format!("the shader of `{name}`, for which a UsdPreviewSurface stands in"));
        } else if name.ends_with(":displacement") {
            ignored.leave_out("displacement");
        } else {
            ignored.leave_out(format!("the shader of `{name}`"));
        }
    }
    Ok(())
}
