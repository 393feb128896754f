//! UsdShade: the materials that are bound to prims, and the networks of shaders in them.

mod input;
mod preview_surface;
mod uv_texture;

use super::prim::Prim;
use super::value;
use crate::asset::Material;
use crate::import::Ignored;
use crate::import::textures::Images;
use input::Input;
use openusd::sdf::Path;
use std::collections::HashMap;

/// The relationships that bind a material, in the order in which they are tried.
const BINDING_RELATIONSHIPS: [&str; 3] =
    ["material:binding:preview", "material:binding", "material:binding:full"];

/// The outputs of a Material that may lead to a UsdPreviewSurface, in the order in which they are tried.
const SURFACE_OUTPUTS: [&str; 2] = ["outputs:surface", "outputs:mtlx:surface"];

/// A prim's direct binding to a Material.
pub struct MaterialBinding {
    pub material: Path,
    pub is_stronger_than_descendants: bool,
}

impl MaterialBinding {
    /// The binding on the prim itself, if it has one.
    pub fn read(prim: &Prim) -> Result<Option<Self>, String> {
        for name in BINDING_RELATIONSHIPS {
            if let Some(material) = prim.targets(name)?.pop() {
                let strength = value::tokens(prim.property_metadata(name, "bindMaterialAs")?);
                let is_stronger_than_descendants = strength == ["strongerThanDescendants"];
                return Ok(Some(Self { material, is_stronger_than_descendants }));
            }
        }
        Ok(None)
    }
}

/// One of our materials, with the names of the primvars that its shaders read.
#[derive(Clone)]
pub struct SurfaceMaterial {
    pub material: Material,
    pub uv_primvar: Option<String>,
    pub color_primvar: Option<String>,
}

/// The Materials of a stage that have been read, so that each is read once.
#[derive(Default)]
pub struct MaterialCache {
    /// The images that all the materials' textures refer to.
    pub images: Images,
    by_path: HashMap<Path, Option<SurfaceMaterial>>,
}

impl MaterialCache {
    /// `None` for a Material that is missing, or has no UsdPreviewSurface.
    pub fn get(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<SurfaceMaterial>, String> {
        let path = material.path();
        if !self.by_path.contains_key(path) {
            let surface =
                self.read(material, ignored).map_err(|cause| format!("material {path}: {cause}"))?;
            self.by_path.insert(path.clone(), surface);
        }
        Ok(self.by_path[path].clone())
    }

    fn read(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<SurfaceMaterial>, String> {
        for output in SURFACE_OUTPUTS {
            if let Some(shader) = Input::resolve(material, output)?.source_with_id("UsdPreviewSurface")? {
                return preview_surface::read(material.name(), shader, &mut self.images, ignored).map(Some);
            }
        }
        ignored.insert("materials that have no UsdPreviewSurface".into());
        Ok(None)
    }
}
