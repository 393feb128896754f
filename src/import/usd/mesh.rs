//! A mesh or a solid at any time, with the materials of its subsets.

use super::gprim;
use super::inherited::{Inherited, binding};
use super::material::{Look, Looks};
use super::prim::{Prim, index, single, texts};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::surface::{HOLE, Scope, Surface};
use glam::{Vec3, Vec4};

const SHAPE: [&str; 5] = ["points", "faceVertexCounts", "faceVertexIndices", "normals", "primvars:normals"];

pub struct Geometry<'a> {
    prim: Prim<'a>,
    kind: String,
    /// Prims that list faces, each with a material's number. Other faces have `plain`.
    subsets: Vec<(Prim<'a>, u32)>,
    plain: u32,
    uvs: Option<String>,
    /// A primvar, and the materials that show it.
    colors: Option<(String, Vec<u32>)>,
}

fn first_uvs(prim: &Prim) -> Result<Option<String>, String> {
    for name in prim.properties()?.into_iter().filter(|name| name.starts_with("primvars:")) {
        if name == "primvars:st" || texts(prim.metadata(&name, "typeName")?).concat().starts_with("texCoord2")
        {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

impl<'a> Geometry<'a> {
    /// Adds its materials to `asset`.
    pub fn new(
        prim: &Prim<'a>,
        inherited: &Inherited,
        looks: &mut Looks,
        asset: &mut Asset,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let varied = prim
            .primvar("primvars:displayColor", 0.0, single::<3, Vec3>)?
            .is_some_and(|own| own.1 != Scope::Whole);
        let mut fallback = Look {
            material: Material::plain(varied),
            uvs: None,
            colors: varied.then(|| "displayColor".into()),
        };
        if let Some(color) = inherited.color().filter(|_| !varied) {
            fallback.material.base_color = color.extend(1.0);
        }
        let mut geometry = Self {
            prim: prim.clone(),
            kind: prim.type_name()?,
            subsets: vec![],
            plain: 0,
            uvs: None,
            colors: None,
        };
        let mut bound = vec![(None, inherited.material.clone())];
        for child in prim.children()? {
            if child.type_name()? == "GeomSubset"
                && matches!(child.text("elementType")?.as_str(), "" | "face")
            {
                bound.extend(
                    binding(&child)?
                        .filter(|_| !inherited.binds_strongly)
                        .map(|own| (Some(child), Some(own.0))),
                );
            }
        }
        for (subset, path) in bound {
            let look = path.map(|path| looks.of(&prim.other(&path), ignored)).transpose()?.flatten();
            let Look { mut material, uvs, mut colors } = look.unwrap_or_else(|| fallback.clone());
            if let Some(color) =
                inherited.color().filter(|_| !varied && colors.as_deref() == Some("displayColor"))
            {
                (material.base_color, colors) = (color.extend(material.base_color.w), None);
            }
            let number = asset.adopt(&material, &looks.images.list);
            geometry.uvs = geometry.uvs.or(uvs.map(|name| format!("primvars:{name}")));
            if let Some(name) = colors {
                geometry.colors.get_or_insert((format!("primvars:{name}"), vec![])).1.push(number);
            }
            match subset {
                Some(subset) => geometry.subsets.push((subset, number)),
                None => geometry.plain = number,
            }
        }
        let names = prim.properties()?;
        geometry.uvs = geometry.uvs.filter(|name| names.contains(name)).or(first_uvs(prim)?);
        Ok(geometry)
    }

    pub fn varies(&self) -> Result<bool, String> {
        self.prim.varies(if self.kind == "Mesh" { &SHAPE } else { &gprim::SIZES })
    }

    /// A primvar that does not fit its mesh is left out, as Hydra leaves it.
    fn on_corners<const N: usize, T: Copy + From<[f32; N]>>(
        &self,
        surface: &Surface,
        name: &str,
        time: f64,
    ) -> Result<Vec<T>, String> {
        let found = self.prim.primvar(name, time, single::<N, T>)?;
        Ok(found.and_then(|(values, scope)| surface.on_corners(&values, scope).ok()).unwrap_or_default())
    }

    fn polygons(&self, time: f64) -> Result<Surface, String> {
        let prim = &self.prim;
        let mut surface = Surface { points: prim.array("points", time, single)?, ..Surface::default() };
        if !surface.points.is_empty() {
            surface.sizes = prim.array("faceVertexCounts", time, index)?;
            surface.corners = prim.array("faceVertexIndices", time, index)?;
        }
        surface.clockwise = prim.text("orientation")? == "leftHanded";
        surface.check()?;
        match prim.text("subdivisionScheme")?.as_str() {
            "none" | "bilinear" => {
                surface.normals = self.on_corners(&surface, "primvars:normals", time)?;
                if surface.normals.is_empty() {
                    surface.normals = self.on_corners(&surface, "normals", time)?;
                }
            }
            _ => surface.smooth(|_| 1),
        }
        Ok(surface)
    }

    pub fn surface(&self, time: f64) -> Result<Surface, String> {
        let mut surface = if self.kind == "Mesh" {
            self.polygons(time)?
        } else {
            gprim::surface(&self.prim, &self.kind, time)?
        };
        surface.materials = vec![self.plain; surface.sizes.len()];
        let subsets = self.subsets.iter().map(|(subset, material)| (subset, "indices", *material));
        for (prim, name, material) in subsets.chain([(&self.prim, "holeIndices", HOLE)]) {
            for face in prim.array(name, time, index)? {
                let missing =
                    || format!("`{name}` of {} has face {}, which is not there", prim.path(), face as i32);
                *surface.materials.get_mut(face as usize).ok_or_else(missing)? = material;
            }
        }
        if let Some(name) = &self.uvs {
            surface.uvs = self.on_corners(&surface, name, time)?;
        }
        if let Some((name, showing)) = &self.colors {
            let colors: Vec<Vec3> = self.on_corners(&surface, name, time)?;
            let materials = surface.on_corners(&surface.materials, Scope::Face)?;
            let shown = |(color, material): (&Vec3, &u32)| {
                if showing.contains(material) { color.extend(1.0) } else { Vec4::ONE }
            };
            surface.colors = colors.iter().zip(&materials).map(shown).collect();
        }
        Ok(surface)
    }
}
