//! AbcGeom's Curves and Points schemas.

use super::archive::Archive;
use super::geom_param::GeomParam;
use super::points::PointSamples;
use super::property::{CompoundProperty, SimpleProperty};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::curves::{Attribute, Form, Nurbs, Scope, Strands, Value, Wrap};
use crate::import::stage::{Caches, Drawable, MeshSampler, PointMotion, PointRates};
use crate::import::surface::Surface;
use crate::layout::{SEGMENT_BEZIER, SEGMENT_BSPLINE, SEGMENT_CATMULL_ROM, SEGMENT_LINEAR};
use glam::{Vec2, Vec3, Vec4};

pub const OTHER_BASES: &str = "curves in the Hermite or the power basis";

/// The codes in `curveBasisAndType`, which holds a type, a periodicity and a basis.
mod code {
    pub const LINEAR: u32 = 1;
    pub const VARIABLE_ORDER: u32 = 2;
    pub const PERIODIC: u32 = 1;
    pub const BEZIER: u32 = 1;
    pub const CATMULL_ROM: u32 = 3;
}

/// What the points of an object make.
#[derive(Clone, Copy)]
pub enum Kind {
    Points,
    Basis(Form),
    Nurbs { is_periodic: bool },
}

impl Kind {
    /// `schema` is the object's `.geom` property. Returns `None` for one of `OTHER_BASES`.
    pub fn read(schema_name: &str, schema: &CompoundProperty) -> Result<Option<Self>, String> {
        if schema_name == "Points" {
            return Ok(Some(Self::Points));
        }
        let [curve_type, periodicity, basis, ..] = schema.simple("curveBasisAndType")?.held_indices(0.0)[..]
        else {
            return Err("its curves have no type".into());
        };
        let is_periodic = periodicity == code::PERIODIC;
        let has_knots = schema.simple(".knots")?.samples.values.iter().any(|bytes| !bytes.is_empty());
        let is_cubic = schema.simple(".orders")?.held(0.0).iter().all(|&order| order == 4.0);
        let basis = match (curve_type, basis) {
            // Blender calls its hair linear. Maya names the B-spline basis even for lines.
            (_, code::CATMULL_ROM) => SEGMENT_CATMULL_ROM,
            (code::LINEAR, _) => SEGMENT_LINEAR,
            (_, code::BEZIER) if is_cubic => SEGMENT_BEZIER,
            _ if basis > code::CATMULL_ROM => return Ok(None),
            _ if has_knots || curve_type == code::VARIABLE_ORDER => {
                return Ok(Some(Self::Nurbs { is_periodic }));
            }
            _ => SEGMENT_BSPLINE,
        };
        // Alembic cannot say that a curve is pinned, and hair is meant to reach its root.
        Ok(Some(Self::Basis(Form::new(basis, if is_periodic { Wrap::Periodic } else { Wrap::Pinned }))))
    }

    pub fn widths_name(self) -> &'static str {
        if matches!(self, Self::Points) { ".widths" } else { "width" }
    }
}

/// Whether the normals of curves are those of ribbons. Blender's particle hair has the skin's instead, one to a strand.
pub fn has_ribbons(schema: &CompoundProperty) -> Result<bool, String> {
    let normals: Vec<Vec3> = GeomParam::read(schema, "N")?.values_at(0.0);
    Ok(normals.len() != schema.excerpted("nVertices")?.held(0.0).len())
}

/// Reads curves or points over the frames of the archive's excerpt, in their own space. `properties` are the object's.
pub fn read(
    archive: &Archive,
    schema_name: &str,
    properties: &CompoundProperty,
    path: &str,
    caches: &mut Caches,
    ignored: &mut Ignored,
) -> Result<Vec<Drawable>, String> {
    let schema = properties.compound(".geom")?;
    let Some(kind) = Kind::read(schema_name, &schema)? else {
        ignored.leave_out(OTHER_BASES);
        return Ok(Vec::new());
    };
    let curves = Curves::read(kind, &schema)?;
    let first_points = curves.points_at(0.0);
    let first_strands = curves.strands_over(first_points.len(), 0.0)?;
    first_strands.note_unsupported(curves.widths.has_values(0.0), ignored);
    let default_width = first_strands.default_width(&first_points);
    drop((first_points, first_strands));

    let colors = curves.colors.iter().map(|(colors, _)| colors);
    if !curves.topology_varies() && colors.chain([&curves.uvs]).any(GeomParam::is_time_varying) {
        ignored.leave_out("the animation of the UVs and colours of curves and points");
    }
    let sampler = MeshSampler {
        path,
        materials: &Asset { materials: vec![Material::plain(curves.colors.is_some())], ..Asset::default() },
        timeline: archive.timeline,
        is_time_varying: curves.points.positions.is_time_varying() || curves.widths.is_time_varying(),
        surface_at: &|time| curves.surface_at(time, default_width),
        motion: &curves,
    };
    sampler.drawables(caches, ignored)
}

/// The properties of a Curves or a Points object.
struct Curves<'a> {
    kind: Kind,
    points: PointSamples<'a>,
    counts: SimpleProperty<'a>,
    orders: SimpleProperty<'a>,
    knots: SimpleProperty<'a>,
    weights: SimpleProperty<'a>,
    widths: GeomParam<'a>,
    normals: Option<GeomParam<'a>>,
    uvs: GeomParam<'a>,
    colors: Option<(GeomParam<'a>, bool)>,
}

impl<'a> Curves<'a> {
    fn read(kind: Kind, schema: &CompoundProperty<'a>) -> Result<Self, String> {
        Ok(Self {
            kind,
            points: PointSamples::read(schema)?,
            counts: schema.excerpted("nVertices")?,
            orders: schema.excerpted(".orders")?,
            knots: schema.excerpted(".knots")?,
            weights: schema.excerpted("w")?,
            widths: GeomParam::read(schema, kind.widths_name())?,
            normals: has_ribbons(schema)?.then(|| GeomParam::read(schema, "N")).transpose()?,
            uvs: GeomParam::read(schema, "uv")?,
            colors: GeomParam::colors(schema)?,
        })
    }

    fn topology_varies(&self) -> bool {
        let samples = &self.points.positions.samples.values;
        self.counts.is_time_varying() || samples.iter().any(|bytes| bytes.len() != samples[0].len())
    }

    fn points_at(&self, time: f64) -> Vec<Vec3> {
        self.points.at(time, self.topology_varies())
    }

    /// Its strands at a time when it has so many points.
    fn strands_over(&self, point_count: usize, time: f64) -> Result<Strands, String> {
        let counts = self.counts.held_indices(time);
        match self.kind {
            Kind::Points => Strands::of_points(point_count),
            Kind::Basis(form) => Strands::new(form, counts, point_count),
            Kind::Nurbs { is_periodic } => {
                let nurbs = Nurbs {
                    orders: self.orders.held_indices(time),
                    knots: self.knots.held(time),
                    weights: self.weights.held(time),
                    ranges: Vec::new(),
                    is_periodic,
                };
                Strands::of_nurbs(&nurbs, counts, point_count)
            }
        }
    }

    fn surface_at(&self, time: f64, default_width: f32) -> Result<Surface, String> {
        let points = self.points_at(time);
        let strands = self.strands_over(points.len(), time)?;
        let widths = attribute_at(&self.widths, time, |[width]| width);
        let normals = self.normals.as_ref().and_then(|normals| attribute_at(normals, time, Vec3::from));
        let mut surface = strands.surface(points, widths, default_width, normals)?;

        let uvs = attribute_at(&self.uvs, time, Vec2::from);
        surface.uvs = on_vertices(&strands, uvs, "UVs that do not match their curves", &mut surface.left_out);
        let colors = match &self.colors {
            Some((colors, true)) => attribute_at(colors, time, Vec4::from),
            Some((colors, false)) => attribute_at(colors, time, |rgb| Vec3::from_array(rgb).extend(1.0)),
            None => None,
        };
        if colors.iter().flat_map(|colors| &colors.values).any(|color| color.w < 1.0) {
            surface.left_out.push("the alpha of its colours");
        }
        let colors =
            on_vertices(&strands, colors, "colours that do not match their curves", &mut surface.left_out);
        surface.colors = colors.into_iter().map(|color| color.with_w(1.0)).collect();
        Ok(surface)
    }
}

impl PointMotion for Curves<'_> {
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String> {
        self.points.point_times(range)
    }

    fn has_velocities(&self) -> Result<bool, String> {
        self.points.has_velocities()
    }

    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String> {
        let Some(rates) = self.points.rates_at(time)? else { return Ok(None) };
        Ok(Some(self.strands_over(rates.velocities.len(), time)?.convert_rates(rates)))
    }
}

/// A parameter, unless it has no values. Each is made from `N` numbers.
fn attribute_at<const N: usize, T>(
    parameter: &GeomParam,
    time: f64,
    to_value: impl Fn([f32; N]) -> T,
) -> Option<Attribute<T>> {
    let scope = match parameter.geo_scope {
        "con" => Scope::Constant,
        "uni" => Scope::Uniform,
        "var" | "fvr" => Scope::Varying,
        _ => Scope::Vertex,
    };
    let values = parameter.values_at::<N, [f32; N]>(time).into_iter().map(to_value).collect();
    parameter.has_values(time).then_some(Attribute { values, scope })
}

/// A value for each control vertex, or none at all. An attribute that does not fit is left out as `what`.
fn on_vertices<T: Value>(
    strands: &Strands,
    attribute: Option<Attribute<T>>,
    what: &'static str,
    left_out: &mut Vec<&'static str>,
) -> Vec<T> {
    let Some(attribute) = attribute else { return Vec::new() };
    strands.on_vertices(&attribute).unwrap_or_else(|| {
        left_out.push(what);
        Vec::new()
    })
}
