//! Curves and points as files hold them: a count of points for each strand, and attributes in four scopes.
//!
//! `Strands` turns those into a `Surface` whose faces are strands and whose corners are control vertices. The rules are
//! those of UsdGeomBasisCurves, which Alembic shares. `form` has them for one strand, and `nurbs` makes Béziers of
//! the curves that no basis of ours can hold.

mod form;
mod nurbs;

pub use form::{Form, Wrap};
pub use nurbs::Nurbs;

use super::Ignored;
use super::stage::PointRates;
use super::surface::Surface;
use crate::asset::{Bezier, CurveSegment, Extent, MAX_SEGMENTS};
use crate::error::ensure;
use crate::layout::{SEGMENT_BEZIER, SEGMENT_POINT, SEGMENT_RIBBON};
use glam::Vec3;
use nurbs::Conversion;
use std::ops::{Add, Mul, Range, Sub};

/// With no widths, a strand is this much of the mean strand's length wide, and a point this much of its cloud's diagonal.
/// Hydra draws such curves as hairlines too.
const DEFAULT_WIDTH_SHARE: f32 = 0.01;

const TOO_FEW_VERTICES: &str = "curves that have too few vertices for their basis";
const SURPLUS_VERTICES: &str = "the vertices of a Bézier curve that complete no segment";

/// What can be interpolated along a strand.
pub trait Value: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self> {}

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>> Value for T {}

/// What an attribute of curves has one value for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Constant,
    /// Each strand.
    Uniform,
    /// Each end of a segment, with straight lines between them.
    Varying,
    /// Each point, interpolated as the points are.
    Vertex,
}

/// An attribute's values, with the scope that its file states.
pub struct Attribute<T> {
    pub values: Vec<T>,
    pub scope: Scope,
}

/// How the points of one object make strands.
pub struct Strands {
    form: Form,
    /// How many points each strand has, after any conversion.
    counts: Vec<u32>,
    /// How many points the strands use in the file, and how many it has.
    used_points: usize,
    file_points: usize,
    conversion: Option<Conversion>,
    approximated: Vec<&'static str>,
}

/// Where one strand's values are, in attributes of each scope.
struct StrandValues {
    index: usize,
    points: Range<usize>,
    varying: Range<usize>,
}

impl Strands {
    pub fn new(form: Form, counts: Vec<u32>, file_points: usize) -> Result<Self, String> {
        if let Some(&count) = counts.iter().find(|&&count| (count as i32) < 0) {
            return Err(format!("a curve has {} vertices", count as i32));
        }
        let needed: u64 = counts.iter().copied().map(u64::from).sum();
        ensure!(needed <= file_points as u64, "its curves need {needed} points, and it has {file_points}");
        let used_points = needed as usize;
        Ok(Self { form, counts, used_points, file_points, conversion: None, approximated: Vec::new() })
    }

    /// Each point is a strand by itself.
    pub fn of_points(count: usize) -> Result<Self, String> {
        Self::new(Form::new(SEGMENT_POINT, Wrap::Open), vec![1; count], count)
    }

    pub fn are_points(&self) -> bool {
        self.form.basis == SEGMENT_POINT
    }

    /// The same strands as Béziers.
    fn converted(self, conversion: Conversion, is_periodic: bool) -> Self {
        let form = Form::new(SEGMENT_BEZIER, if is_periodic { Wrap::Closed } else { Wrap::Open });
        Self { form, counts: conversion.counts(), conversion: Some(conversion), ..self }
    }

    fn iter(&self) -> impl Iterator<Item = StrandValues> {
        let mut points = 0..0;
        let mut varying = 0..0;
        self.counts.iter().enumerate().map(move |(index, &count)| {
            points = points.end..points.end + count as usize;
            varying = varying.end..varying.end + self.form.varying_count(count as usize);
            StrandValues { index, points: points.clone(), varying: varying.clone() }
        })
    }

    fn sum_over_strands(&self, of_count: fn(Form, usize) -> usize) -> usize {
        self.counts.iter().map(|&count| of_count(self.form, count as usize)).sum()
    }

    fn needed_values(&self, scope: Scope) -> usize {
        match scope {
            Scope::Constant => 1,
            Scope::Uniform => self.counts.len(),
            Scope::Varying => self.sum_over_strands(Form::varying_count),
            Scope::Vertex => self.used_points,
        }
    }

    /// The scope in which so many values are read, unless they fit none. Exporters state scopes loosely, so the count
    /// has a say, as in OpenUSD's `ComputeInterpolationForSize`.
    pub fn fitting_scope(&self, stated: Scope, count: usize) -> Option<Scope> {
        let scopes = [stated, Scope::Constant, Scope::Uniform, Scope::Vertex, Scope::Varying];
        let exact = scopes.into_iter().find(|&scope| self.needed_values(scope) == count);
        let has_spare_points = stated == Scope::Vertex && count == self.file_points;
        exact.or((has_spare_points || stated == Scope::Constant && count > 0).then_some(stated))
    }

    /// An attribute's value at each control vertex of the surface, unless it does not fit.
    pub fn on_vertices<T: Value>(&self, attribute: &Attribute<T>) -> Option<Vec<T>> {
        let scope = self.fitting_scope(attribute.scope, attribute.values.len())?;
        let conversion = self.conversion.as_ref().filter(|_| scope == Scope::Vertex);
        let converted = conversion.map(|conversion| conversion.apply(&attribute.values));
        let values = converted.as_ref().unwrap_or(&attribute.values);

        let mut spread = Vec::with_capacity(self.sum_over_strands(Form::vertex_count));
        for StrandValues { index, points, varying } in self.iter() {
            spread.extend((0..self.form.vertex_count(points.len())).map(|vertex| match scope {
                Scope::Constant => values[0],
                Scope::Uniform => values[index],
                Scope::Varying => self.form.varying_at(&values[varying.clone()], vertex),
                Scope::Vertex => values[points.start + vertex % points.len()],
            }));
        }
        Some(spread)
    }

    /// The rates of the surface's points, given those of the file's.
    pub fn convert_rates(&self, rates: PointRates) -> PointRates {
        let Some(conversion) = &self.conversion else { return rates };
        let convert = |values: Vec<Vec3>| if values.is_empty() { values } else { conversion.apply(&values) };
        PointRates {
            velocities: convert(rates.velocities),
            accelerations: convert(rates.accelerations),
            ..rates
        }
    }

    /// If the surface's points are not the file's: the file's point that has the most say in each of them.
    pub fn nearest_file_points(&self) -> Option<Vec<u32>> {
        self.conversion.as_ref().map(Conversion::heaviest_points)
    }

    /// The width for these points if their file gives none.
    pub fn default_width(&self, points: &[Vec3]) -> f32 {
        let size = if self.are_points() || self.counts.is_empty() {
            Extent::from_iter(points.iter().map(|point| point.as_dvec3())).size().length()
        } else {
            let points = self.conversion.as_ref().map_or(points.into(), |to| to.apply(points));
            let legs = self.iter().flat_map(|strand| points[strand.points].windows(2));
            legs.map(|leg| f64::from(leg[0].distance(leg[1]))).sum::<f64>() / self.counts.len() as f64
        };
        DEFAULT_WIDTH_SHARE * if size.is_normal() { size as f32 } else { 1.0 }
    }

    fn left_out(&self) -> Vec<&'static str> {
        let counts = || self.counts.iter().map(|&count| count as usize);
        let lacks_vertices = counts().any(|count| self.form.segment_count(count) == 0);
        let has_surplus = counts().any(|count| self.form.has_surplus(count));
        [(lacks_vertices, TOO_FEW_VERTICES), (has_surplus, SURPLUS_VERTICES)]
            .into_iter()
            .filter_map(|(is_so, what)| is_so.then_some(what))
            .collect()
    }

    /// Notes what is left out of them or approximated. `has_widths` tells whether their file gives any.
    pub fn note_unsupported(&self, has_widths: bool, ignored: &mut Ignored) {
        self.left_out().into_iter().for_each(|what| ignored.leave_out(what));
        self.approximated.iter().for_each(|what| ignored.approximate(what));
        if !has_widths && !self.counts.is_empty() {
            ignored.approximate(match self.are_points() {
                true => "points that have no widths, which are 1% as wide as their cloud",
                false => "curves that have no widths, which are 1% as wide as they are long on average",
            });
        }
    }

    /// The strands as a surface. Normals make ribbons of them.
    pub fn surface(
        &self,
        points: Vec<Vec3>,
        widths: Option<Attribute<f32>>,
        default_width: f32,
        normals: Option<Attribute<Vec3>>,
    ) -> Result<Surface, String> {
        let segment_count = self.sum_over_strands(Form::segment_count);
        ensure!(
            segment_count <= MAX_SEGMENTS,
            "it has {segment_count} segments, and the limit is {MAX_SEGMENTS}"
        );
        crate::memory::check(segment_count, "segments of curves", size_of::<CurveSegment>())?;

        let mut surface = Surface { left_out: self.left_out(), ..Surface::default() };
        surface.points =
            self.conversion.as_ref().map(|conversion| conversion.apply(&points)).unwrap_or(points);
        if let Some(normals) = normals.filter(|normals| normals.values.iter().any(|n| *n != Vec3::ZERO)) {
            match self.on_vertices(&normals) {
                _ if self.are_points() => surface.left_out.push("the normals of points, which are spheres"),
                Some(normals) => surface.normals = normals,
                None => surface.left_out.push("normals that do not match their curves"),
            }
        }

        let ribbon = if surface.normals.is_empty() { 0 } else { SEGMENT_RIBBON };
        surface.corners.reserve(self.sum_over_strands(Form::vertex_count));
        surface.segments.reserve(segment_count);
        for StrandValues { index, points, .. } in self.iter() {
            let first_vertex = surface.corners.len();
            let strand = surface.segments.len() as u32;
            surface.segments.extend(self.form.segments(points.len()).map(|(vertex, kind)| CurveSegment {
                radii: [default_width / 2.0; 4],
                first_vertex: (first_vertex + vertex) as u32,
                kind: kind | ribbon,
                material: index as u32,
                strand,
            }));
            let vertex_count = self.form.vertex_count(points.len());
            surface.sizes.push(vertex_count as u32);
            surface.corners.extend(points.cycle().take(vertex_count).map(|point| point as u32));
        }
        surface.check()?;

        if let Some(widths) = widths {
            self.set_radii(&mut surface, &widths);
        }
        Ok(surface)
    }

    fn set_radii(&self, surface: &mut Surface, widths: &Attribute<f32>) {
        // One that is not a number stays so, and is refused with its mesh.
        let radius = |width: f64| if width < 0.0 { 0.0 } else { width as f32 / 2.0 };
        if widths.values.iter().any(|&width| width < 0.0) {
            surface.left_out.push("the parts of curves whose widths are negative");
        }

        if self.fitting_scope(widths.scope, widths.values.len()) == Some(Scope::Varying) {
            let mut segments = surface.segments.iter_mut();
            for StrandValues { points, varying, .. } in self.iter() {
                let ends = &widths.values[varying];
                for (index, segment) in
                    segments.by_ref().take(self.form.segment_count(points.len())).enumerate()
                {
                    let [from, to] = [index, index + 1].map(|end| f64::from(ends[end % ends.len()]));
                    segment.radii =
                        [0.0, 1.0, 2.0, 3.0].map(|thirds| radius(from + (to - from) * thirds / 3.0));
                }
            }
        } else if let Some(on_vertices) = self.on_vertices(widths) {
            for segment in &mut surface.segments {
                let Bezier(widths) = segment.curve(|vertex| f64::from(on_vertices[vertex]));
                segment.radii = widths.map(radius);
            }
        } else {
            surface.left_out.push("widths that do not match their curves");
        }
    }
}
