//! UsdGeom's BasisCurves, NurbsCurves, HermiteCurves and Points.

use super::prim::Prim;
use super::value::{self, to_f32, to_f64, to_index, to_vector};
use crate::import::Ignored;
use crate::import::curves::{Attribute, Form, Nurbs, Scope, Strands, Wrap};
use crate::import::surface::Surface;
use crate::layout::{SEGMENT_BEZIER, SEGMENT_BSPLINE, SEGMENT_CATMULL_ROM, SEGMENT_LINEAR};
use glam::Vec3;

pub const TYPES: [&str; 4] = ["BasisCurves", "NurbsCurves", "HermiteCurves", "Points"];

/// Curves are read anew at each frame if any of these attributes varies.
pub const SHAPE_ATTRIBUTES: [&str; 9] = [
    "points",
    "curveVertexCounts",
    "widths",
    "primvars:widths",
    "normals",
    "primvars:normals",
    "tangents",
    "knots",
    "pointWeights",
];

/// A prim whose type is one of `TYPES`.
pub struct Curves<'a> {
    prim: Prim<'a>,
    /// It is that of the first frame, so that it never changes.
    default_width: f32,
}

impl<'a> Curves<'a> {
    /// Notes what is left out of the prim's shape or approximated, as far as its first frame shows.
    pub fn new(prim: &Prim<'a>, ignored: &mut Ignored) -> Result<Self, String> {
        let points = prim.array("points", 0.0, to_vector)?;
        let strands = strands_over(prim, points.len(), 0.0)?;
        let widths = own_or_primvar(prim, "widths", 0.0, to_f32)?;
        strands.note_unsupported(widths.is_some(), ignored);
        let lacks_points = points.is_empty() && prim.sample_times_around("points", [0.0; 2])?.is_empty();
        if lacks_points && !prim.array("curveVertexCounts", 0.0, to_index)?.is_empty() {
            ignored.leave_out("curves that have no `points`");
        }
        if prim.api_schemas().iter().any(|schema| schema == "MeshLightAPI") {
            ignored.leave_out("MeshLightAPI on curves and points");
        }
        Ok(Self { prim: prim.clone(), default_width: strands.default_width(&points) })
    }

    /// Its segments, points and normals, and the strands by which its primvars are read.
    pub fn surface_at(&self, time: f64) -> Result<(Surface, Strands), String> {
        let prim = &self.prim;
        let points = prim.array("points", time, to_vector)?;
        let strands = strands_over(prim, points.len(), time)?;
        let widths = own_or_primvar(prim, "widths", time, to_f32)?;
        let normals = own_or_primvar(prim, "normals", time, to_vector::<3, Vec3>)?;
        let mut surface = strands.surface(points, widths, self.default_width, normals)?;
        if prim.type_name() == "HermiteCurves" {
            strands.bend_along_tangents(&mut surface.points, &prim.array("tangents", time, to_vector)?)?;
        }
        Ok((surface, strands))
    }
}

fn point_count(prim: &Prim, time: f64) -> Result<usize, String> {
    Ok(prim.array("points", time, |_: [f64; 3]| ())?.len())
}

pub fn strands_at(prim: &Prim, time: f64) -> Result<Strands, String> {
    strands_over(prim, point_count(prim, time)?, time)
}

/// A prim's strands at a time when it has so many points.
fn strands_over(prim: &Prim, point_count: usize, time: f64) -> Result<Strands, String> {
    let counts = if point_count > 0 { prim.array("curveVertexCounts", time, to_index)? } else { Vec::new() };
    match prim.type_name() {
        "Points" => Strands::of_points(point_count),
        "HermiteCurves" => Strands::of_hermite(counts, point_count),
        "NurbsCurves" => {
            let nurbs = Nurbs {
                orders: prim.array("order", time, to_index)?,
                knots: prim.array("knots", time, to_f64)?,
                weights: prim.array("pointWeights", time, to_f64)?,
                ranges: prim.array("ranges", time, |range| range)?,
                // The schema has no wrap, but a layer of Alembic does.
                is_periodic: prim.token("wrap")? == "periodic",
            };
            Strands::of_nurbs(&nurbs, counts, point_count)
        }
        _ => Strands::new(form(prim)?, counts, point_count),
    }
}

/// The fallbacks are those of the schema.
fn form(prim: &Prim) -> Result<Form, String> {
    let basis = match (prim.token("type")?.as_str(), prim.token("basis")?.as_str()) {
        ("linear", _) => SEGMENT_LINEAR,
        ("" | "cubic", "" | "bezier") => SEGMENT_BEZIER,
        ("" | "cubic", "bspline") => SEGMENT_BSPLINE,
        ("" | "cubic", "catmullRom") => SEGMENT_CATMULL_ROM,
        ("" | "cubic", other) => {
            return Err(format!("its `basis` is `{other}`, and not `bezier`, `bspline` or `catmullRom`"));
        }
        (other, _) => return Err(format!("its `type` is `{other}`, and not `linear` or `cubic`")),
    };
    let wrap = match prim.token("wrap")?.as_str() {
        "" | "nonperiodic" => Wrap::Open,
        "periodic" => Wrap::Periodic,
        "pinned" => Wrap::Pinned,
        other => {
            return Err(format!("its `wrap` is `{other}`, and not `nonperiodic`, `periodic` or `pinned`"));
        }
    };
    Ok(Form::new(basis, wrap))
}

/// Whether a prim's strands change, so that it is a series of meshes.
pub fn topology_varies(prim: &Prim) -> Result<bool, String> {
    if prim.type_name() != "Points" || !prim.any_time_varying(&["points"])? {
        return prim.any_time_varying(&["curveVertexCounts"]);
    }
    let [first, middle, last] = prim.timeline().probe_times().map(|time| point_count(prim, time));
    let [first, middle, last] = [first?, middle?, last?];
    Ok(first != middle || middle != last)
}

/// The scope that an attribute states. One of the schema's own falls back to `vertex`, and a primvar to `constant`.
pub fn stated_scope(prim: &Prim, attribute: &str) -> Scope {
    match value::tokens(prim.property_metadata(attribute, "interpolation")).concat().as_str() {
        "uniform" => Scope::Uniform,
        "varying" | "faceVarying" => Scope::Varying,
        "vertex" => Scope::Vertex,
        "" if !attribute.contains(':') => Scope::Vertex,
        _ => Scope::Constant,
    }
}

/// One of the schema's attributes, unless a primvar of its name overrides it.
fn own_or_primvar<const N: usize, T: Copy>(
    prim: &Prim,
    name: &str,
    time: f64,
    to_element: impl Fn([f64; N]) -> T,
) -> Result<Option<Attribute<T>>, String> {
    for attribute in [&format!("primvars:{name}"), name] {
        if let Some(primvar) = prim.primvar(attribute, time, &to_element)? {
            return Ok(Some(Attribute { values: primvar.values, scope: stated_scope(prim, attribute) }));
        }
    }
    Ok(None)
}
