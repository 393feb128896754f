//! UsdShade: the materials that are bound to prims, and the networks of shaders in them.
//!
//! `binding` finds a prim's Material. `preview_surface`, `materialx` and `network` turn that into a pattern for each input, and
//! `primvar` has what those patterns read of prims and of instances. `maps` then makes factors and maps of all the
//! patterns that are simple enough.

mod binding;
pub mod collection;
mod displacement;
mod image_file;
mod input;
pub mod instancer;
mod maps;
pub mod materialx;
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
use crate::loader::Loader;
use binding::Bindings;
use displacement::{MATERIALX_DISPLACEMENT, UNIVERSAL_DISPLACEMENT};
use glam::Vec4;
use input::Input;
use network::NetworkReader;
use openusd::sdf::Path;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The outputs of a Material that may lead to a surface shader that is read.
const SURFACE_OUTPUTS: [&str; 2] = [UNIVERSAL_OUTPUT, MATERIALX_OUTPUT];
const UNIVERSAL_OUTPUT: &str = "outputs:surface";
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

    /// Replaces any pattern that the input had.
    fn set(&mut self, input: asset::Input, pattern: Pattern) {
        self.inputs.retain(|(fed, _)| *fed != input);
        self.inputs.push((input, pattern));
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
    /// The shot's units in a length that a material gives, if that is not the stage's own unit.
    unit: Option<f64>,
}

impl MaterialCache {
    pub fn with_unit(unit: f64, loader: &Loader) -> Self {
        Self { images: Images::new(loader), unit: Some(unit), ..Self::default() }
    }

    /// `None` for a Material that is missing, or has no surface shader that is read.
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
        let mut shaders = Vec::new();
        for output in SURFACE_OUTPUTS {
            if let Some(source) = Input::resolve(material, output)?.source {
                shaders.push((source.prim.token("info:id")?, source.prim));
            }
        }
        // A UsdPreviewSurface is only a preview of a shader of MaterialX's.
        let hair = shaders.last().map(|(_, shader)| materialx::hair_bsdf(shader)).transpose()?.flatten();
        let full = shaders.iter().rfind(|(id, _)| hair.is_some() || materialx::is_surface(id));
        let preview = shaders.iter().find(|(id, _)| id.contains("UsdPreviewSurface"));
        let Some((_, shader)) = full.or(preview) else {
            ignored.leave_out(match shaders.last().filter(|(id, _)| id.starts_with("ND_")) {
                Some((id, _)) => format!("the surface shader `{id}`"),
                None => "materials that have no UsdPreviewSurface or MaterialX surface".into(),
            });
            return Ok(None);
        };
        note_other_outputs(material, shader, full.is_some(), ignored)?;

        let stage_to_world = super::stage_to_world(material.stage)?;
        let unit = self.unit.unwrap_or(stage_to_world.x_axis.length());
        let mut network = NetworkReader::new(&mut self.images, ignored, stage_to_world, unit);
        let read = if full.is_some() { materialx::read_surface } else { preview_surface::read };
        let mut look = match &hair {
            Some(bsdf) => materialx::read_hair(material.name(), shader, bsdf, &mut network)?,
            None => read(material.name(), shader, &mut network)?,
        };
        displacement::read(&mut look, material, shader, &mut network)?;
        for (input, pattern) in &look.inputs {
            pattern.check().map_err(|cause| format!("the graph for its {input:?}: {cause}"))?;
        }
        Ok(Some(look))
    }
}

/// Notes each output of a Material that leads to another shader than the `surface` that is read.
fn note_other_outputs(
    material: &Prim,
    surface: &Prim,
    is_materialx: bool,
    ignored: &mut Ignored,
) -> Result<(), String> {
    for name in material.property_names().iter().filter(|name| name.starts_with("outputs:")) {
        let input = Input::resolve(material, name)?;
        let Some(source) = &input.source else { continue };
        let is_preview = is_materialx && input.source_with_id("UsdPreviewSurface")?.is_some();
        if source.prim.path() == surface.path() || is_preview && name == UNIVERSAL_OUTPUT {
            continue;
        }
        if name.ends_with(":surface") {
            let stand_in = if is_materialx { "a shader of MaterialX's" } else { "a UsdPreviewSurface" };
            ignored.approximate(format!("the shader of `{name}`, for which {stand_in} stands in"));
        } else if name.ends_with(":displacement") {
            let is_read = [UNIVERSAL_DISPLACEMENT, MATERIALX_DISPLACEMENT].contains(&name.as_str());
            if !is_read {
                ignored.leave_out("displacement");
            }
        } else {
            ignored.leave_out(format!("the shader of `{name}`"));
        }
    }
    Ok(())
}
