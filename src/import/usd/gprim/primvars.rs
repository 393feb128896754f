//! Connects the primvars that a gprim's looks read to what the gprim has: constants, its first texture coordinates,
//! its vertex colours, or further attributes of its vertices.

use crate::asset::{Input, Keys, Operation, Pattern};
use crate::import::Ignored;
use crate::import::curves::{Attribute, Strands};
use crate::import::surface::{PrimvarInterpolation, Surface};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::primvar::{InheritedPrimvars, NAMESPACE, POINTS, Primvar};
use crate::import::usd::shade::{Look, UvBounds};
use crate::import::usd::{curves, value};
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use std::collections::HashMap;
use std::sync::Arc;

/// The primvars in which programs keep a mesh's points at rest.
const REST_PRIMVARS: [&str; 2] = ["rest", "Pref"];

/// An attribute of a gprim's vertices that only patterns read.
enum Further<'a> {
    Primvar(Primvar<'a>),
    /// The gprim's points at the first frame. They stay as they are when its surface is moved, merged or skinned.
    Points(Vec<Vec3>),
}

/// The primvars that a gprim's surface carries.
#[derive(Default)]
pub struct VertexPrimvars<'a> {
    uvs: Option<Primvar<'a>>,
    colors: Option<Primvar<'a>>,
    /// The indices of the materials that show `colors`.
    colored_materials: Vec<u32>,
    others: Vec<Further<'a>>,
}

/// A primvar's value at each corner. There are none if it does not match the surface at this time.
fn on_corners(
    primvar: &Primvar,
    surface: &Surface,
    strands: Option<&Strands>,
    time: f64,
) -> Result<Vec<Vec4>, String> {
    let Some(read) = primvar.at(time)? else { return Ok(Vec::new()) };
    let Some(strands) = strands else {
        return Ok(surface.on_corners(&read.values, read.interpolation).unwrap_or_default());
    };
    let scope = curves::stated_scope(&primvar.prim, &primvar.attribute);
    Ok(strands.on_vertices(&Attribute { values: read.values, scope }).unwrap_or_default())
}

impl VertexPrimvars<'_> {
    /// Gives them to a surface that has its materials. One of curves comes with its strands.
    pub fn add_to(&self, surface: &mut Surface, strands: Option<&Strands>, time: f64) -> Result<(), String> {
        if let Some(uvs) = &self.uvs {
            surface.uvs = on_corners(uvs, surface, strands, time)?.into_iter().map(Vec4::xy).collect();
        }
        if let Some(colors) = &self.colors {
            // Vertex colours multiply every material, so they are white where one does not show them.
            let materials = surface.on_corners(&surface.materials, PrimvarInterpolation::Face)?;
            let shown = |(color, material): (Vec4, u32)| {
                if self.colored_materials.contains(&material) { color.with_w(1.0) } else { Vec4::ONE }
            };
            surface.colors =
                on_corners(colors, surface, strands, time)?.into_iter().zip(materials).map(shown).collect();
        }
        for further in &self.others {
            let values = match further {
                Further::Primvar(primvar) => on_corners(primvar, surface, strands, time)?,
                Further::Points(first) => {
                    let points = if first.len() == surface.points.len() { first } else { &surface.points };
                    let points = Vec::from_iter(points.iter().map(|point| point.extend(1.0)));
                    surface.on_corners(&points, PrimvarInterpolation::Point)?
                }
            };
            surface.primvars.push(values);
        }
        Ok(())
    }
}

/// What a gprim has of one primvar.
enum Found<'a> {
    /// It is the same all over, and may be inherited.
    Constant(Keys),
    Varying {
        primvar: Primvar<'a>,
        bounds: UvBounds,
    },
    Points(Vec<Vec3>),
}

impl Found<'_> {
    fn bounds(&self) -> UvBounds {
        if let Self::Varying { bounds, .. } = self { *bounds } else { None }
    }
}

/// Binds the looks of one gprim.
pub struct PrimvarBinder<'a> {
    /// The primvars that the looks read and the gprim has.
    found: HashMap<Arc<str>, Found<'a>>,
    /// The name of the one that is the first texture coordinates, if a texture reads those by name.
    uv_name: Option<Arc<str>>,
    has_uvs: bool,
    /// Curves have no UV sets to choose from, and get those of their skin if they have none.
    is_of_curves: bool,
    /// They are looked for only if a texture needs them.
    pub uv_bounds: UvBounds,
    color_name: Option<Arc<str>>,
    other_names: Vec<Arc<str>>,
    result: VertexPrimvars<'a>,
}

impl<'a> PrimvarBinder<'a> {
    pub fn new(
        prim: &Prim<'a>,
        type_name: &str,
        inherited: &InheritedPrimvars,
        looks: &[Look],
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let property_names = prim.property_names();
        let own_names: Vec<&str> =
            property_names.iter().filter_map(|name| name.strip_prefix(NAMESPACE)).collect();
        let patterns = || looks.iter().flat_map(|look| &look.inputs).map(|(_, pattern)| pattern);

        let mut found = HashMap::new();
        for name in patterns().flat_map(Pattern::copy_primvars) {
            if found.contains_key(name) {
                continue;
            }
            if &**name == POINTS {
                found.insert(name.clone(), rest_points(prim, type_name, &own_names, ignored)?);
                continue;
            }
            let own = if own_names.contains(&&**name) { Primvar::of(prim, name)? } else { None };
            let value = match own {
                Some(own) if !own.is_constant()? => read_varying(own, type_name, ignored)?,
                _ => inherited.find(prim, name)?.map(Found::Constant),
            };
            found.extend(value.map(|value| (name.clone(), value)));
        }

        // The first texture that reads a pair of the gprim's decides its first coordinates, unless a shader asks for
        // those by their number.
        let usual_uvs = first_uv_set(prim, &own_names)?;
        let asks_by_number = usual_uvs.is_some() && patterns().any(reads_first_uvs);
        let is_allowed = |name: &&Arc<str>| {
            !asks_by_number
                || usual_uvs.as_ref().is_some_and(|uvs| uvs.attribute.strip_prefix(NAMESPACE) == Some(name))
        };
        let is_pair = |name: &&Arc<str>| matches!(found.get(*name), Some(Found::Varying { primvar, .. }) if primvar.is_pair());
        let textured = patterns().filter(|pattern| pattern.lookups().next().is_some());
        let uv_name = textured.flat_map(Pattern::copy_primvars).filter(is_allowed).find(is_pair).cloned();
        let uvs = match &uv_name {
            Some(name) => Primvar::of(prim, name)?,
            None => usual_uvs,
        };
        let uv_bounds = match (&uv_name, &uvs) {
            (Some(name), _) => found[name].bounds(),
            (None, Some(uvs)) if patterns().any(|pattern| pattern.lookups().next().is_some()) => {
                read_varying(uvs.clone(), type_name, ignored)?.and_then(|uvs| uvs.bounds())
            }
            _ => None,
        };
        Ok(Self {
            found,
            uv_bounds,
            uv_name,
            has_uvs: uvs.is_some() || type_name == "Plane",
            is_of_curves: curves::TYPES.contains(&type_name),
            color_name: None,
            other_names: Vec::new(),
            result: VertexPrimvars { uvs, ..VertexPrimvars::default() },
        })
    }

    /// Replaces the primvars that the gprim has. Returns whether the look's base colour has become the vertex colours.
    pub fn bind(&mut self, look: &mut Look, ignored: &mut Ignored) -> bool {
        let mut shows_colors = false;
        for (input, pattern) in &mut look.inputs {
            if *input == Input::BaseColor && self.becomes_colors(pattern) {
                shows_colors = true;
                *pattern = Vec4::ONE.into();
            }
            *pattern = pattern.with_primvars(&mut |name, fallback| self.replacement(name, fallback, ignored));
        }
        shows_colors
    }

    /// Whether a base colour is just the one varying primvar that is stored as vertex colours.
    fn becomes_colors(&mut self, pattern: &Pattern) -> bool {
        let Operation::CopyPrimvar(name) = &pattern.operation else { return false };
        matches!(self.found.get(name), Some(Found::Varying { .. }))
            && self.color_name.get_or_insert_with(|| name.clone()) == name
    }

    fn replacement(&mut self, name: &Arc<str>, fallback: &Pattern, ignored: &mut Ignored) -> Option<Pattern> {
        match self.found.get(name) {
            Some(Found::Constant(keys)) => Some(keys.clone().into()),
            Some(Found::Varying { .. }) if self.uv_name.as_ref() == Some(name) => Some(Pattern::uvs()),
            Some(Found::Varying { .. } | Found::Points(_)) => {
                if !self.other_names.contains(name) {
                    self.other_names.push(name.clone());
                }
                let index = self.other_names.iter().position(|other| other == name)?;
                Some(Pattern::new(Operation::VertexPrimvar(index as u32), []))
            }
            None if *fallback != Pattern::uvs() || self.is_of_curves => None,
            None if self.has_uvs => {
                ignored.approximate(format!(
                    "the missing primvar `{name}`, for which the mesh's first UVs stand in"
                ));
                None
            }
            None => Some(Pattern::new(Operation::CopyPrimvar(name.clone()), [Vec4::ZERO.into()])),
        }
    }

    /// Notes the index that the look which was last bound has as a material.
    pub fn note_material(&mut self, index: u32, shows_colors: bool) {
        if shows_colors {
            self.result.colored_materials.push(index);
        }
    }

    pub fn finish(self) -> VertexPrimvars<'a> {
        let varying = |name: &Arc<str>| match self.found.get(name) {
            Some(Found::Varying { primvar, .. }) => Some(primvar.clone()),
            _ => None,
        };
        let further = |name: &Arc<str>| match self.found.get(name) {
            Some(Found::Points(points)) => Some(Further::Points(points.clone())),
            _ => varying(name).map(Further::Primvar),
        };
        VertexPrimvars {
            colors: self.color_name.as_ref().and_then(varying),
            others: self.other_names.iter().filter_map(further).collect(),
            ..self.result
        }
    }
}

/// Whether a pattern reads the first texture coordinates other than as a primvar's fallback.
fn reads_first_uvs(pattern: &Pattern) -> bool {
    let uvs = Pattern::uvs();
    let reads =
        |part: &Pattern| !matches!(part.operation, Operation::CopyPrimvar(_)) && part.operands.contains(&uvs);
    *pattern == uvs || pattern.parts().into_iter().any(reads)
}

/// A gprim's points at rest: a primvar that holds those, or else its own at the first frame.
fn rest_points<'a>(
    prim: &Prim<'a>,
    type_name: &str,
    own_names: &[&str],
    ignored: &mut Ignored,
) -> Result<Found<'a>, String> {
    for name in REST_PRIMVARS.into_iter().filter(|name| own_names.contains(name)) {
        if let Some(primvar) = Primvar::of(prim, name)?
            && let Some(found) = read_varying(primvar, type_name, ignored)?
        {
            return Ok(found);
        }
    }
    Ok(Found::Points(prim.array("points", 0.0, value::to_vector)?))
}

/// A gprim's primvar that is not constant. One that does not match its mesh is left out, as Hydra leaves it.
fn read_varying<'a>(
    primvar: Primvar<'a>,
    type_name: &str,
    ignored: &mut Ignored,
) -> Result<Option<Found<'a>>, String> {
    let prim = &primvar.prim;
    let is_of_curves = curves::TYPES.contains(&type_name);
    let topology_varies = match is_of_curves {
        true => curves::topology_varies(prim)?,
        false => prim.any_time_varying(&["faceVertexCounts", "faceVertexIndices"])?,
    };
    if topology_varies {
        return Ok(Some(Found::Varying { primvar, bounds: None }));
    }
    if primvar.is_time_varying()? {
        ignored.leave_out(format!("the animation of `{}` where it varies over a mesh", primvar.attribute));
    }
    if value::last_number(prim.property_metadata(&primvar.attribute, "elementSize"))
        .is_some_and(|size| size > 1.0)
    {
        ignored.leave_out(format!("the `elementSize` of `{}`", primvar.attribute));
    }
    let Some(read) = primvar.at(0.0)? else { return Ok(None) };
    let needed = match read.interpolation {
        _ if is_of_curves => {
            let stated = curves::stated_scope(prim, &primvar.attribute);
            curves::strands_at(prim, 0.0)?.fitting_scope(stated, read.values.len()).map_or(usize::MAX, |_| 1)
        }
        _ if type_name != "Mesh" => usize::MAX,
        PrimvarInterpolation::Whole => 1,
        PrimvarInterpolation::Face => prim.array("faceVertexCounts", 0.0, value::to_index)?.len(),
        PrimvarInterpolation::Point => prim.array("points", 0.0, |_: [f64; 3]| ())?.len(),
        PrimvarInterpolation::Corner => prim.array("faceVertexIndices", 0.0, value::to_index)?.len(),
    };
    if read.values.len() < needed {
        ignored.leave_out(format!("`{}` where it does not match its {type_name}", primvar.attribute));
        return Ok(None);
    }
    let widen = |[low, high]: [Vec2; 2], value: &Vec4| [low.min(value.xy()), high.max(value.xy())];
    let bounds = read.values.iter().fold([Vec2::MAX, Vec2::MIN], widen);
    Ok(Some(Found::Varying { primvar, bounds: Some(bounds) }))
}

/// The primvar `st`, or else the first whose type is that of texture coordinates.
fn first_uv_set<'a>(prim: &Prim<'a>, names: &[&str]) -> Result<Option<Primvar<'a>>, String> {
    if names.contains(&"st") {
        return Primvar::of(prim, "st");
    }
    for &name in names {
        let type_name = value::tokens(prim.property_metadata(&format!("{NAMESPACE}{name}"), "typeName"));
        if type_name.concat().starts_with("texCoord2") {
            return Primvar::of(prim, name);
        }
    }
    Ok(None)
}
