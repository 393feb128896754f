//! Polygons as modelling programs hold them: shared points, and attributes on the faces' corners.
//!
//! A point is only a position, and a corner is one face's use of a point. Welding turns the corners that share a
//! point and all their attributes into one vertex, which is what a `Mesh` has.

use super::Ignored;
use super::polygon::{Face, Polygons};
use crate::asset::{CurveSegment, MAX_TRIANGLES, Mesh, Rules, flip_v};
use crate::error::ensure;
use glam::{DVec3, Vec2, Vec3, Vec4};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The material of a face that is not drawn.
pub const HOLE: u32 = u32::MAX;

/// The smoothing group of faces that stay flat.
pub const FLAT_GROUP: u32 = 0;

/// What an attribute has one value for. USD calls this a primvar's interpolation.
#[derive(Clone, Copy, PartialEq)]
pub enum PrimvarInterpolation {
    Whole,
    Face,
    Point,
    Corner,
}

/// The warning for normals that are not finite. Their vertices are shaded as if they had none.
pub const NORMALS_THAT_ARE_NOT_NUMBERS: &str = "normals that are not numbers";

/// A polygon mesh before it is welded. `normals`, `uvs`, `colors` and each of `primvars` are empty, or have a value
/// for each corner.
#[derive(Clone, Default)]
pub struct Surface {
    pub points: Vec<Vec3>,
    /// Each face's count of corners.
    pub sizes: Vec<u32>,
    /// The point at each corner, face after face.
    pub corners: Vec<u32>,
    /// Each face's material. If this is empty, all have the first.
    pub materials: Vec<u32>,
    /// The corners of a flat face have zero normals.
    pub normals: Vec<Vec3>,
    /// Texture coordinates, whose origin is the image's bottom left.
    pub uvs: Vec<Vec2>,
    /// Linear RGBA colours.
    pub colors: Vec<Vec4>,
    /// Further attributes, as in `Mesh::primvars`.
    pub primvars: Vec<Vec<Vec4>>,
    /// If there are any, its faces are strands and their corners are control vertices. A segment's first vertex is then
    /// a corner, and its material is the index of its face.
    pub segments: Vec<CurveSegment>,
    /// Whether a face's corners run clockwise when it is seen from the front.
    pub clockwise: bool,
    /// How it is subdivided, unless it is plain polygons.
    pub rules: Option<Rules>,
    /// What its file gives it that does not fit its faces. It is warned of once the faces become a mesh.
    pub left_out: Vec<&'static str>,
}

/// The values at `indices`, or an error if one is out of range.
pub fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Result<Vec<T>, String> {
    // Many formats have signed indices, so the message shows a negative one as it was written.
    let out_of_range = |index: u32| format!("it uses value {}, but there are {}", index as i32, values.len());
    let value_at = |&index: &u32| values.get(index as usize).copied().ok_or_else(|| out_of_range(index));
    indices.iter().map(value_at).collect()
}

impl Surface {
    /// Checks the faces against the corners, and the corners against the points. The other methods rely on both.
    pub fn check(&self) -> Result<(), String> {
        let points = self.points.len();
        let corners = self.corners.len();
        let needed: u64 = self.sizes.iter().copied().map(u64::from).sum();
        ensure!(needed == corners as u64, "its faces need {needed} corners, and it has {corners}");
        ensure!(
            points.max(corners / 3) <= MAX_TRIANGLES,
            "it has over {MAX_TRIANGLES} triangles or vertices"
        );
        match self.corners.iter().find(|&&point| point as usize >= points) {
            Some(&point) => Err(format!("a face uses vertex {}, but there are {points}", point as i32)),
            None => Ok(()),
        }
    }

    /// Each face's range of corners.
    pub fn faces(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.sizes.iter().map(move |&size| {
            let start = end;
            end += size as usize;
            start..end
        })
    }

    /// Spreads an attribute of any scope to one value for each corner.
    pub fn on_corners<T: Copy>(&self, values: &[T], scope: PrimvarInterpolation) -> Result<Vec<T>, String> {
        let needed = match scope {
            PrimvarInterpolation::Whole => 1,
            PrimvarInterpolation::Face => self.sizes.len(),
            PrimvarInterpolation::Point => self.points.len(),
            PrimvarInterpolation::Corner => self.corners.len(),
        };
        ensure!(values.len() >= needed, "it has {} values where {needed} are needed", values.len());
        Ok(match scope {
            PrimvarInterpolation::Whole => vec![values[0]; self.corners.len()],
            PrimvarInterpolation::Face => {
                let faces = self.sizes.iter().zip(values);
                faces.flat_map(|(&size, &value)| std::iter::repeat_n(value, size as usize)).collect()
            }
            PrimvarInterpolation::Point => gather(values, &self.corners)?,
            PrimvarInterpolation::Corner => values[..needed].to_vec(),
        })
    }

    /// A face's normal if its corners run anticlockwise, with a length of twice its area.
    pub fn area_normal(&self, face: Range<usize>) -> DVec3 {
        let points = &self.corners[face];
        let position = |corner: usize| self.points[points[corner] as usize].as_dvec3();
        let of_fan_triangle = |last| (position(last - 1) - position(0)).cross(position(last) - position(0));
        (2..points.len()).map(of_fan_triangle).sum()
    }

    /// Gives each corner that has no normal the mean of the faces around it that are in its smoothing group,
    /// weighted by their areas. `group` gives a face's group, and the faces of `FLAT_GROUP` stay flat.
    pub fn smooth(&mut self, group: impl Fn(usize) -> u32) {
        let smooth_faces = || self.faces().zip((0..).map(&group)).filter(|&(_, group)| group != FLAT_GROUP);

        // The faces' normals are summed for each pair of a point and a group.
        let mut sums = FxHashMap::<(u32, u32), DVec3>::default();
        for (face, group) in smooth_faces() {
            let normal = self.area_normal(face.clone());
            for &point in &self.corners[face] {
                *sums.entry((point, group)).or_default() += normal;
            }
        }
        if sums.is_empty() {
            return;
        }

        let sign = if self.clockwise { -1.0 } else { 1.0 };
        let mut normals = self.normals.clone();
        normals.resize(self.corners.len(), Vec3::ZERO);
        for (face, group) in smooth_faces() {
            for corner in face {
                if normals[corner] == Vec3::ZERO {
                    let sum = sums[&(self.corners[corner], group)];
                    normals[corner] = (sum * sign).normalize_or_zero().as_vec3();
                }
            }
        }
        self.normals = normals;
    }

    /// The surface, welded and triangulated.
    pub fn mesh(&self, ignored: &mut Ignored) -> Result<Mesh, String> {
        let (polygons, _) = self.welded()?;
        polygons.triangulated(ignored)
    }

    /// The faces, wound anticlockwise, with a vertex for each different corner of a point. It also returns each
    /// vertex's point. Only a subdivision surface keeps its holes, which shape the faces around them.
    pub fn welded(&self) -> Result<(Polygons, Vec<u32>), String> {
        let mut welder = Welder::new(self);
        let mut polygons = Polygons { left_out: self.left_out.clone(), ..Polygons::default() };
        if !self.normals.iter().all(|normal| normal.is_finite()) {
            polygons.left_out.push(NORMALS_THAT_ARE_NOT_NUMBERS);
        }
        if !self.segments.is_empty() {
            // Control vertices must stay in their rows, so none is welded.
            welder.source_corners = Vec::from_iter(0..self.corners.len());
            polygons.corners = Vec::from_iter(0..self.corners.len() as u32);
        }
        for (index, face) in self.faces().enumerate().take_while(|_| self.segments.is_empty()) {
            let material = self.materials.get(index).copied().unwrap_or_default();
            if material == HOLE && self.rules.is_none() {
                continue;
            }
            let size = face.len();
            polygons.faces.push(Face { size: size as u32, material });
            for step in 0..size {
                // A clockwise face is walked backwards from its first corner.
                let offset = if self.clockwise { (size - step) % size } else { step };
                polygons.corners.push(welder.vertex_at(face.start + offset));
            }
        }

        let source_corners = &welder.source_corners;
        let points: Vec<u32> = source_corners.iter().map(|&corner| self.corners[corner]).collect();
        polygons.vertices = Mesh {
            positions: gather(&self.points, &points)?,
            normals: welder.on_vertices(&self.normals).map(Vec3::normalize_or_zero).collect(),
            uvs: welder.on_vertices(&self.uvs).map(flip_v).collect(),
            colors: welder.on_vertices(&self.colors).map(Mesh::encode_color).collect(),
            primvars: self.primvars.iter().map(|values| welder.on_vertices(values).collect()).collect(),
            segments: self.segments.iter().map(|segment| self.with_material(segment)).collect(),
            ..Mesh::default()
        };
        polygons.vertices.check_geometry()?;
        polygons.subdivision = self.rules.clone().map(|rules| (rules, points.clone()));
        Ok((polygons, points))
    }

    /// One of its segments as a mesh has it.
    fn with_material(&self, segment: &CurveSegment) -> CurveSegment {
        CurveSegment {
            material: self.materials.get(segment.material as usize).copied().unwrap_or_default(),
            ..*segment
        }
    }
}

/// A corner's normal, UV and colour, and then its primvars, as bits that can be compared and hashed.
type AttributeBits = ([u32; 9], Vec<[u32; 4]>);

/// Numbers the vertices of a surface in the order in which its corners ask for them.
struct Welder<'a> {
    surface: &'a Surface,
    /// For each vertex, the corner that it was made from.
    source_corners: Vec<usize>,
    /// Each point's first vertex. Most points have no other, and so need no hashing.
    first_vertices: Vec<Option<u32>>,
    /// The other vertices, by their point and their attributes.
    other_vertices: FxHashMap<(u32, AttributeBits), u32>,
}

impl<'a> Welder<'a> {
    fn new(surface: &'a Surface) -> Self {
        Self {
            surface,
            source_corners: vec![],
            first_vertices: vec![None; surface.points.len()],
            other_vertices: FxHashMap::default(),
        }
    }

    fn attribute_bits(&self, corner: usize) -> AttributeBits {
        let normal = self.surface.normals.get(corner).copied().unwrap_or_default();
        let uv = self.surface.uvs.get(corner).copied().unwrap_or_default();
        let color = self.surface.colors.get(corner).copied().unwrap_or_default();
        let usual = [normal.x, normal.y, normal.z, uv.x, uv.y, color.x, color.y, color.z, color.w];
        let primvars = self.surface.primvars.iter().filter_map(|values| values.get(corner));
        (usual.map(f32::to_bits), primvars.map(|value| value.to_array().map(f32::to_bits)).collect())
    }

    /// The corner's vertex, which is a new one unless an earlier corner has the same point and attributes.
    fn vertex_at(&mut self, corner: usize) -> u32 {
        let point = self.surface.corners[corner];
        let new_vertex = self.source_corners.len() as u32;
        let mut vertex = *self.first_vertices[point as usize].get_or_insert(new_vertex);
        if vertex != new_vertex {
            let attributes = self.attribute_bits(corner);
            if attributes != self.attribute_bits(self.source_corners[vertex as usize]) {
                vertex = *self.other_vertices.entry((point, attributes)).or_insert(new_vertex);
            }
        }
        if vertex == new_vertex {
            self.source_corners.push(corner);
        }
        vertex
    }

    /// Each vertex's value of an attribute of the corners. There are none if the attribute is empty.
    fn on_vertices<T: Copy>(&self, corner_values: &[T]) -> impl Iterator<Item = T> {
        self.source_corners.iter().filter_map(|&corner| corner_values.get(corner).copied())
    }
}
