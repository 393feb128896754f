//! A geometric prim, which is a Mesh, an implicit solid, curves or points, with the materials of its GeomSubsets.

mod primvars;

use super::curves::{self, Curves};
use super::inherited::Inherited;
use super::prim::Prim;
use super::shade::mesh_light::MeshLight;
use super::shade::{Look, MaterialCache};
use super::value::to_index;
use super::{implicit, mesh};
use crate::asset::Asset;
use crate::import::Ignored;
use crate::import::stage::{PointMotion, PointRates, digest};
use crate::import::surface::{HOLE, Surface};
use openusd::sdf::Path;
use primvars::{PrimvarBinder, VertexPrimvars};
use std::hash::{Hash, Hasher};

/// A geometric prim whose materials have been resolved, and whose surface can be read at any time.
pub struct Gprim<'a> {
    prim: Prim<'a>,
    type_name: &'a str,
    curves: Option<Curves<'a>>,
    /// The index of the material of the faces that are in no subset.
    material: u32,
    subsets: Vec<Subset<'a>>,
    primvars: VertexPrimvars<'a>,
}

/// A GeomSubset of faces, with the index of its material.
struct Subset<'a> {
    prim: Prim<'a>,
    material: u32,
}

impl<'a> Gprim<'a> {
    /// Resolves the prim's materials, and adds them to `asset`. A primvar that neither the prim nor `inherited` has is
    /// left for its copies to give.
    pub fn new(
        prim: &Prim<'a>,
        inherited: &Inherited,
        cache: &mut MaterialCache,
        asset: &mut Asset,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let type_name = prim.type_name();
        let curves = curves::TYPES.contains(&type_name).then(|| Curves::new(prim, ignored)).transpose()?;
        let light = match curves {
            Some(_) => None,
            None => MeshLight::read(prim, || shape_at(prim, type_name, 0.0), ignored)?,
        };
        let own_binding = cache.bindings.bound_material(prim, ignored)?;
        let subsets = subset_bindings(prim, own_binding.as_ref(), cache, ignored)?;
        if type_name == "Mesh" {
            mesh::note_unsupported(prim, ignored)?;
            note_face_lists(prim, &subsets, ignored)?;
        }

        let mut looks = Vec::new();
        for binding in std::iter::once(&own_binding).chain(subsets.iter().map(|(_, binding)| binding)) {
            let bound =
                binding.as_ref().map(|path| cache.get(&prim.prim_at(path), ignored)).transpose()?.flatten();
            looks.push(match &light {
                Some(light) => light.apply_to(bound, ignored),
                None => bound.unwrap_or_else(Look::of_display_primvars),
            });
        }

        let mut binder = PrimvarBinder::new(prim, type_name, &inherited.primvars, &looks, ignored)?;
        let mut materials = Vec::new();
        for mut look in looks {
            let shows_colors = binder.bind(&mut look, ignored);
            let material = look.into_material(binder.uv_bounds, &mut cache.images, ignored)?;
            cache.copy_primvars.extend(material.copy_primvars().cloned());
            let index = asset.add_material(&material, &cache.images.list);
            binder.note_material(index, shows_colors);
            materials.push(index);
        }

        let subsets = subsets.into_iter().zip(&materials[1..]);
        let subsets = subsets.map(|((prim, _), &material)| Subset { prim, material }).collect();
        Ok(Self {
            prim: prim.clone(),
            type_name,
            curves,
            material: materials[0],
            subsets,
            primvars: binder.finish(),
        })
    }

    fn is_mesh(&self) -> bool {
        self.type_name == "Mesh"
    }

    pub fn is_time_varying(&self) -> Result<bool, String> {
        self.prim.any_time_varying(if self.is_mesh() {
            &mesh::SHAPE_ATTRIBUTES
        } else if self.curves.is_some() {
            &curves::SHAPE_ATTRIBUTES
        } else {
            &implicit::SIZE_ATTRIBUTES
        })
    }

    pub fn surface_at(&self, time: f64) -> Result<Surface, String> {
        let (mut surface, strands) = match &self.curves {
            Some(curves) => curves.surface_at(time).map(|(surface, strands)| (surface, Some(strands)))?,
            None => (shape_at(&self.prim, self.type_name, time)?, None),
        };
        surface.materials = vec![self.material; surface.sizes.len()];
        for subset in &self.subsets {
            assign_material(&mut surface, &subset.prim, "indices", time, subset.material)?;
        }
        if strands.is_none() {
            assign_material(&mut surface, &self.prim, "holeIndices", time, HOLE)?;
        }
        self.primvars.add_to(&mut surface, strands.as_ref(), time)?;
        Ok(surface)
    }

    /// If its surface's points are not those in its file: the one there that has the most say in each.
    pub fn nearest_file_points(&self) -> Result<Option<Vec<u32>>, String> {
        let strands = self.curves.as_ref().map(|_| curves::strands_at(&self.prim, 0.0)).transpose()?;
        Ok(strands.and_then(|strands| strands.nearest_file_points()))
    }
}

impl PointMotion for Gprim<'_> {
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String> {
        self.prim.point_times(range)
    }

    fn has_velocities(&self) -> Result<bool, String> {
        self.prim.has_velocities()
    }

    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String> {
        match self.prim.rates_at(time)? {
            Some(rates) if self.curves.is_some() => {
                Ok(Some(curves::strands_at(&self.prim, rates.start)?.convert_rates(rates)))
            }
            rates => Ok(rates),
        }
    }
}

/// Hashes a gprim's materials, and the opinions on all else that is read of it but for its place and its visibility.
pub fn hash_opinions(
    prim: &Prim,
    cache: &mut MaterialCache,
    hasher: &mut impl Hasher,
    ignored: &mut Ignored,
) -> Result<(), String> {
    (prim.type_name(), prim.api_schemas()).hash(hasher);
    let is_read = |name: &str| !(name.starts_with("xformOp") || matches!(name, "visibility" | "extent"));
    prim.hash_opinions_where(is_read, hasher)?;
    // Value clips can give these values though no layer declares them.
    let is_curves = curves::TYPES.contains(&prim.type_name());
    prim.hash_opinions(if is_curves { &curves::SHAPE_ATTRIBUTES } else { &mesh::SHAPE_ATTRIBUTES }, hasher)?;

    let own_binding = cache.bindings.bound_material(prim, ignored)?;
    let subsets = subset_bindings(prim, own_binding.as_ref(), cache, ignored)?;
    for (subset, _) in &subsets {
        subset.hash_opinions(&["indices"], hasher)?;
    }
    for binding in std::iter::once(&own_binding).chain(subsets.iter().map(|(_, binding)| binding)) {
        let look =
            binding.as_ref().map(|path| cache.get(&prim.prim_at(path), ignored)).transpose()?.flatten();
        look.map(|look| digest(&(look.material, look.inputs))).hash(hasher);
    }
    Ok(())
}

/// A gprim's polygons and normals.
fn shape_at(prim: &Prim, type_name: &str, time: f64) -> Result<Surface, String> {
    if type_name == "Mesh" {
        mesh::surface_at(prim, time)
    } else {
        implicit::tessellate(prim, type_name, time)
    }
}

/// The GeomSubsets of faces that are bound otherwise than their gprim, each with the path of its material.
fn subset_bindings<'a>(
    prim: &Prim<'a>,
    own_binding: Option<&Path>,
    cache: &mut MaterialCache,
    ignored: &mut Ignored,
) -> Result<Vec<(Prim<'a>, Option<Path>)>, String> {
    let mut bindings = Vec::new();
    for child in prim.children() {
        if child.type_name() != "GeomSubset" || !child.is_defined() || !child.is_active() {
            continue;
        }
        if matches!(child.token("elementType")?.as_str(), "" | "face") {
            let binding = cache.bindings.bound_material(&child, ignored)?;
            if binding.as_ref() != own_binding {
                bindings.push((child, binding));
            }
        } else if curves::TYPES.contains(&prim.type_name())
            && cache.bindings.bound_material(&child, ignored)?.as_ref() != own_binding
        {
            ignored.leave_out("the materials of subsets of segments or points");
        }
    }
    Ok(bindings)
}

/// Names what is left out of a mesh's holes and subsets. They are read at each frame only if its faces are.
fn note_face_lists(
    mesh: &Prim,
    subsets: &[(Prim, Option<Path>)],
    ignored: &mut Ignored,
) -> Result<(), String> {
    if subsets.is_empty() && !mesh.has_value("holeIndices")? {
        return Ok(());
    }
    let faces_vary = mesh.any_time_varying(&["faceVertexCounts", "faceVertexIndices"])?;
    let face_count = mesh.array("faceVertexCounts", 0.0, to_index)?.len();
    for (prim, name) in subsets.iter().map(|(subset, _)| (subset, "indices")).chain([(mesh, "holeIndices")]) {
        if !faces_vary && prim.any_time_varying(&[name])? {
            ignored.at_prim(prim.path()).leave_out(format!("the animation of `{name}`"));
        }
        if prim.array(name, 0.0, to_index)?.into_iter().any(|face| face as usize >= face_count) {
            ignored.at_prim(prim.path()).leave_out(format!("the faces in `{name}` that the mesh lacks"));
        }
    }
    Ok(())
}

/// Gives a material to the faces that the attribute `name` of `prim` lists. As in Hydra, one that is not there is skipped.
fn assign_material(
    surface: &mut Surface,
    prim: &Prim,
    name: &str,
    time: f64,
    material: u32,
) -> Result<(), String> {
    for face in prim.array(name, time, to_index)? {
        if let Some(face_material) = surface.materials.get_mut(face as usize) {
            *face_material = material;
        }
    }
    Ok(())
}
