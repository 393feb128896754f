//! A geometric prim, which is a Mesh or an implicit solid, with the materials of its GeomSubsets.

use super::inherited::Inherited;
use super::prim::Prim;
use super::shade::{MaterialBinding, MaterialCache, SurfaceMaterial};
use super::value::{self, to_index, to_vector};
use super::{implicit, mesh};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::surface::{HOLE, PrimvarInterpolation, Surface};
use glam::{Vec3, Vec4};
use openusd::sdf::Path;

const DISPLAY_COLOR: &str = "displayColor";

/// A geometric prim whose materials have been resolved, and whose surface can be read at any time.
pub struct Gprim<'a> {
    prim: Prim<'a>,
    type_name: String,
    /// The index of the material of the faces that are in no subset.
    material: u32,
    subsets: Vec<Subset<'a>>,
    /// The name of the attribute that has its texture coordinates.
    uv_attribute: Option<String>,
    colors: Option<VertexColors>,
}

/// A GeomSubset of faces, with the index of its material.
struct Subset<'a> {
    prim: Prim<'a>,
    material: u32,
}

/// The primvar that colours a gprim.
struct VertexColors {
    attribute: String,
    /// The indices of the materials that show it.
    materials: Vec<u32>,
}

impl<'a> Gprim<'a> {
    /// Resolves the prim's materials, and adds them to `asset`.
    pub fn new(
        prim: &Prim<'a>,
        inherited: &Inherited,
        cache: &mut MaterialCache,
        asset: &mut Asset,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let display_color = DisplayColor::read(prim, inherited)?;
        let mut gprim = Self {
            prim: prim.clone(),
            type_name: prim.type_name()?,
            material: 0,
            subsets: Vec::new(),
            uv_attribute: None,
            colors: None,
        };
        let subset_bindings = subset_bindings(prim, inherited)?;

        let mut add_material = |gprim: &mut Self, path: Option<&Path>| -> Result<u32, String> {
            let bound = match path {
                Some(path) => cache.get(&prim.prim_at(path), ignored)?,
                None => None,
            };
            let surface = display_color.apply_to(bound);
            let index = asset.add_material(&surface.material, &cache.images.list);
            gprim.use_primvars_of(surface, index);
            Ok(index)
        };
        gprim.material = add_material(&mut gprim, inherited.material.as_ref())?;
        for (subset, path) in subset_bindings {
            let material = add_material(&mut gprim, Some(&path))?;
            gprim.subsets.push(Subset { prim: subset, material });
        }

        // If no material names texture coordinates that the prim has, it gets its first set.
        let property_names = prim.property_names()?;
        let first_set = first_uv_attribute(prim, &property_names)?;
        gprim.uv_attribute = gprim.uv_attribute.filter(|name| property_names.contains(name)).or(first_set);
        Ok(gprim)
    }

    /// Notes the primvars that the material at `index` reads. The first material to name one decides for all.
    fn use_primvars_of(&mut self, surface: SurfaceMaterial, index: u32) {
        if let Some(name) = surface.uv_primvar {
            self.uv_attribute.get_or_insert_with(|| format!("primvars:{name}"));
        }
        if let Some(name) = surface.color_primvar {
            let unused = || VertexColors { attribute: format!("primvars:{name}"), materials: Vec::new() };
            self.colors.get_or_insert_with(unused).materials.push(index);
        }
    }

    fn is_mesh(&self) -> bool {
        self.type_name == "Mesh"
    }

    pub fn is_time_varying(&self) -> Result<bool, String> {
        self.prim.any_time_varying(if self.is_mesh() {
            &mesh::SHAPE_ATTRIBUTES
        } else {
            &implicit::SIZE_ATTRIBUTES
        })
    }

    pub fn surface_at(&self, time: f64) -> Result<Surface, String> {
        let mut surface = if self.is_mesh() {
            mesh::surface_at(&self.prim, time)?
        } else {
            implicit::tessellate(&self.prim, &self.type_name, time)?
        };

        surface.materials = vec![self.material; surface.sizes.len()];
        for subset in &self.subsets {
            assign_material(&mut surface, &subset.prim, "indices", time, subset.material)?;
        }
        assign_material(&mut surface, &self.prim, "holeIndices", time, HOLE)?;

        if let Some(name) = &self.uv_attribute {
            surface.uvs = mesh::primvar_on_corners(&self.prim, &surface, name, time)?;
        }
        if let Some(colors) = &self.colors {
            surface.colors = self.corner_colors(&surface, colors, time)?;
        }
        Ok(surface)
    }

    /// Each corner's colour, which is white where the face's material does not show the primvar.
    fn corner_colors(
        &self,
        surface: &Surface,
        colors: &VertexColors,
        time: f64,
    ) -> Result<Vec<Vec4>, String> {
        let values: Vec<Vec3> = mesh::primvar_on_corners(&self.prim, surface, &colors.attribute, time)?;
        let corner_materials = surface.on_corners(&surface.materials, PrimvarInterpolation::Face)?;
        let shown_color = |(color, material): (&Vec3, &u32)| {
            if colors.materials.contains(material) { color.extend(1.0) } else { Vec4::ONE }
        };
        Ok(values.iter().zip(&corner_materials).map(shown_color).collect())
    }
}

/// A gprim's `displayColor`.
#[derive(Clone, Copy)]
enum DisplayColor {
    Absent,
    /// The prim has one colour all over, which it may have inherited.
    Constant(Vec3),
    /// The prim's colour varies over its faces or its points.
    Varying,
}

impl DisplayColor {
    fn read(prim: &Prim, inherited: &Inherited) -> Result<Self, String> {
        let primvar = prim.primvar("primvars:displayColor", 0.0, to_vector::<3, Vec3>)?;
        if primvar.is_some_and(|primvar| primvar.interpolation != PrimvarInterpolation::Whole) {
            return Ok(Self::Varying);
        }
        Ok(inherited.display_color().map_or(Self::Absent, Self::Constant))
    }

    /// Folds a constant colour into a bound material that reads it. With no such material, makes a plain one.
    fn apply_to(self, bound: Option<SurfaceMaterial>) -> SurfaceMaterial {
        let Some(mut surface) = bound else { return self.plain_material() };
        if let Self::Constant(color) = self
            && surface.color_primvar.as_deref() == Some(DISPLAY_COLOR)
        {
            surface.material.base_color = color.extend(surface.material.base_color.w);
            surface.color_primvar = None;
        }
        surface
    }

    fn plain_material(self) -> SurfaceMaterial {
        let is_varying = matches!(self, Self::Varying);
        let mut material = Material::plain(is_varying);
        if let Self::Constant(color) = self {
            material.base_color = color.extend(1.0);
        }
        SurfaceMaterial {
            material,
            uv_primvar: None,
            color_primvar: is_varying.then(|| DISPLAY_COLOR.into()),
        }
    }
}

/// The GeomSubsets of faces whose own bindings apply, each with the path of its material.
fn subset_bindings<'a>(prim: &Prim<'a>, inherited: &Inherited) -> Result<Vec<(Prim<'a>, Path)>, String> {
    let mut bindings = Vec::new();
    for child in prim.children()? {
        let is_face_subset =
            child.type_name()? == "GeomSubset" && matches!(child.token("elementType")?.as_str(), "" | "face");
        if is_face_subset
            && let Some(binding) = MaterialBinding::read(&child)?
            && !inherited.material_is_stronger
        {
            bindings.push((child, binding.material));
        }
    }
    Ok(bindings)
}

/// The first primvar that is named `st`, or whose type is that of texture coordinates.
fn first_uv_attribute(prim: &Prim, property_names: &[String]) -> Result<Option<String>, String> {
    for name in property_names.iter().filter(|name| name.starts_with("primvars:")) {
        if name == "primvars:st"
            || value::tokens(prim.property_metadata(name, "typeName")?).concat().starts_with("texCoord2")
        {
            return Ok(Some(name.clone()));
        }
    }
    Ok(None)
}

/// Gives a material to the faces that the attribute `name` of `prim` lists.
fn assign_material(
    surface: &mut Surface,
    prim: &Prim,
    name: &str,
    time: f64,
    material: u32,
) -> Result<(), String> {
    for face in prim.array(name, time, to_index)? {
        let Some(face_material) = surface.materials.get_mut(face as usize) else {
            return Err(format!("`{name}` of {} has face {}, which is not there", prim.path(), face as i32));
        };
        *face_material = material;
    }
    Ok(())
}
