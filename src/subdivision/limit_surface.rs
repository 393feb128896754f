//! Subdivides one control mesh into triangles whose vertices lie on its limit surface, in every pose.

use super::control_mesh::{Channel, ControlMesh};
use super::masks::{Linear, Masks};
use super::morphs;
use super::normals::Sectors;
use super::piece::Piece;
use super::skin::Skin;
use super::topology::Topology;
use crate::asset::{Binding, Mesh, Rig, Scheme};
use glam::{DVec3, Vec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A channel's levels, from its first to some later one.
pub struct Hierarchy<'a> {
    channel: &'a Channel,
    later_levels: Vec<Topology>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(channel: &'a Channel, level: u8) -> Self {
        let mut hierarchy = Self { channel, later_levels: vec![] };
        (0..level).for_each(|_| hierarchy.deepen());
        hierarchy
    }

    pub fn deepen(&mut self) {
        self.later_levels.push(self.masks().split(self.last()));
    }

    fn masks(&self) -> Masks {
        self.channel.masks
    }

    pub fn level(&self, level: usize) -> &Topology {
        level.checked_sub(1).map_or(&self.channel.topology, |index| &self.later_levels[index])
    }

    pub fn last(&self) -> &Topology {
        self.level(self.later_levels.len())
    }

    /// The values at the last level's points, given that of each vertex of the mesh.
    fn refined<T: Linear>(&self, value_of: impl Fn(usize) -> T) -> Vec<T> {
        let first = self.channel.vertices.iter().map(|&vertex| value_of(vertex as usize)).collect();
        (0..self.later_levels.len())
            .fold(first, |values, level| self.masks().refine(self.level(level), &values))
    }

    /// The same on the limit surface.
    pub fn limit<T: Linear>(&self, value_of: impl Fn(usize) -> T) -> Vec<T> {
        self.masks().limit(self.last(), &self.refined(value_of))
    }

    /// The first level's face that a face of a later level lies in.
    pub fn control_face(&self, face: usize, level: usize) -> usize {
        match self.masks().scheme {
            _ if level == 0 => face,
            Scheme::Loop => face >> (2 * level),
            _ => self.channel.topology.face_of(face >> (2 * (level - 1))),
        }
    }
}

/// A face-varying attribute on the limit surface. It is empty if the mesh lacks it.
#[derive(Default)]
struct Attribute {
    values: Vec<Vec4>,
    /// The index of the value at each corner of the last level.
    corners: Vec<u32>,
}

impl Attribute {
    /// If it `may_be_on_points` and has no seam, it is smoothed just as the shape is, like USD's `vertex` primvars.
    fn new<T: Copy>(
        control: &ControlMesh,
        shape: &Hierarchy,
        values: &[T],
        may_be_on_points: bool,
        widen: impl Fn(T) -> Vec4,
    ) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        let channel = control.channel(|vertex| (widen(values[vertex]) + 0.0).to_array().map(f32::to_bits));
        let is_on_points = may_be_on_points && channel.vertices.len() == control.shape.vertices.len();
        let own = (!is_on_points).then(|| Hierarchy::new(&channel, shape.later_levels.len() as u8));
        let hierarchy = own.as_ref().unwrap_or(shape);
        let limits = hierarchy.limit(|vertex| widen(values[vertex]).as_dvec4());
        Self {
            values: limits.iter().map(|limit| limit.as_vec4()).collect(),
            corners: hierarchy.last().corners.clone(),
        }
    }

    fn at(&self, corners: &[u32]) -> impl Iterator<Item = Vec4> {
        let indices = corners.iter().filter_map(|&corner| self.corners.get(corner as usize));
        indices.map(|&index| self.values[index as usize])
    }
}

/// Where a surface's normals come from.
enum Shading<'a> {
    /// A smooth surface has its own.
    Limit(Sectors),
    /// A bilinear one is shaded as its control mesh was.
    Interpolated(Hierarchy<'a>),
}

impl Shading<'_> {
    /// For each corner of the last level, a number that only corners with one point and one normal share.
    fn corners(&self) -> &[u32] {
        match self {
            Self::Limit(sectors) => &sectors.of_corners,
            Self::Interpolated(hierarchy) => &hierarchy.last().corners,
        }
    }
}

/// The triangles of the last level's faces that are drawn, with a vertex wherever corners differ in anything.
#[derive(Default)]
struct Triangulation {
    triangles: Vec<[u32; 3]>,
    /// As in `Piece`.
    sources: Vec<u32>,
    /// A corner of each vertex.
    vertex_corners: Vec<u32>,
}

impl Triangulation {
    fn new(control: &ControlMesh, shape: &Hierarchy, shading: &[u32], attributes: &[&Attribute]) -> Self {
        let values_at = |corner: usize| {
            attributes.iter().filter_map(move |attribute| attribute.corners.get(corner).copied())
        };
        let mut own = Self::default();
        // Most normals have one vertex, which needs no hashing.
        let mut first_vertices = vec![None; shading.iter().max().map_or(0, |&last| last as usize + 1)];
        let mut other_vertices = FxHashMap::<(u32, Vec<u32>), u32>::default();
        let mut vertex_at = |corner: usize| {
            let new_vertex = own.vertex_corners.len() as u32;
            let mut vertex = *first_vertices[shading[corner] as usize].get_or_insert(new_vertex);
            if vertex != new_vertex
                && !values_at(corner).eq(values_at(own.vertex_corners[vertex as usize] as usize))
            {
                vertex = *other_vertices
                    .entry((shading[corner], values_at(corner).collect()))
                    .or_insert(new_vertex);
            }
            if vertex == new_vertex {
                own.vertex_corners.push(corner as u32);
            }
            vertex
        };

        for face in 0..shape.last().face_count() {
            let control_face = shape.control_face(face, shape.later_levels.len());
            let Some(source) = control.face_triangles[control_face] else { continue };
            let corners = shape.last().face(face);
            for last in corners.start + 2..corners.end {
                own.triangles.push([corners.start, last - 1, last].map(&mut vertex_at));
                own.sources.push(source);
            }
        }
        own
    }
}

/// A subdivided surface, which gives its vertices for any shape of its control mesh.
struct LimitSurface<'a> {
    shape: Hierarchy<'a>,
    shading: Shading<'a>,
    vertex_corners: Vec<u32>,
}

impl LimitSurface<'_> {
    /// Each vertex's entry in a list that is indexed by these numbers of its corner.
    fn indices(&self, of_corners: &[u32]) -> impl Iterator<Item = usize> {
        self.vertex_corners.iter().map(|&corner| of_corners[corner as usize] as usize)
    }

    /// The positions and the normals of its vertices, given those of the mesh's.
    fn vertices(&self, positions: &[Vec3], normals: &[Vec3]) -> (Vec<Vec3>, Vec<Vec3>) {
        let (masks, topology) = (self.shape.masks(), self.shape.last());
        let refined = self.shape.refined(|vertex| positions[vertex].as_dvec3());
        let limits = masks.limit(topology, &refined);
        let normals = match &self.shading {
            Shading::Limit(sectors) => sectors.normals(topology, masks.scheme, &refined),
            Shading::Interpolated(hierarchy) => {
                let sums = hierarchy
                    .limit(|vertex| normals.get(vertex).map_or(DVec3::ZERO, |normal| normal.as_dvec3()));
                sums.iter().map(|sum| sum.normalize_or_zero().as_vec3()).collect()
            }
        };
        (
            self.indices(&topology.corners).map(|point| limits[point].as_vec3()).collect(),
            self.indices(self.shading.corners()).map(|index| normals[index]).collect(),
        )
    }

    /// What moves its vertices as the limit surface of the moving mesh does.
    fn binding(&self, mesh: &Mesh) -> Binding {
        let own = &mesh.binding;
        let mut binding = Binding { spans: own.spans.clone(), ..Binding::default() };
        if own.has_joints() {
            let skins = self.shape.limit(|vertex| Skin::of_vertex(mesh, vertex));
            self.indices(&self.shape.last().corners).for_each(|point| skins[point].push_onto(&mut binding));
        }
        let of_key =
            |key: usize| self.vertices(own.key(key), own.normals_of_key(key).unwrap_or(&mesh.normals));
        let keys: Vec<_> = (0..own.key_count()).into_par_iter().map(of_key).collect();
        for (positions, normals) in keys {
            binding.keys.extend(positions);
            binding.key_normals.extend(normals);
        }
        binding
    }
}

/// One of a mesh's surfaces at a level that is not the first. Its tangents follow from its UVs.
pub fn subdivide(mesh: &Mesh, rig: &Rig, control: &ControlMesh, level: u8) -> Piece {
    let shape = Hierarchy::new(&control.shape, level);
    let by_vertex = control.shape.masks.is_linear.then(|| control.channel(|vertex| vertex));
    let shading = match &by_vertex {
        Some(channel) => Shading::Interpolated(Hierarchy::new(channel, level)),
        None => Shading::Limit(Sectors::new(shape.last())),
    };
    let decode_color = |color: [u16; 4]| Vec4::from(color.map(f32::from)) / f32::from(u16::MAX);
    let uvs = Attribute::new(control, &shape, &mesh.uvs, false, |uv| uv.extend(0.0).extend(0.0));
    let colors = Attribute::new(control, &shape, &mesh.colors, true, decode_color);
    let primvars = Vec::from_iter(
        mesh.primvars.iter().map(|values| Attribute::new(control, &shape, values, true, |value| value)),
    );

    let attributes = Vec::from_iter([&uvs, &colors].into_iter().chain(&primvars));
    let Triangulation { triangles, sources, vertex_corners } =
        Triangulation::new(control, &shape, shading.corners(), &attributes);
    let surface = LimitSurface { shape, shading, vertex_corners };
    let (positions, normals) = surface.vertices(&mesh.positions, &mesh.normals);
    let corners = &surface.vertex_corners;
    let mut subdivided = Mesh {
        positions,
        normals,
        uvs: uvs.at(corners).map(|uv| uv.truncate().truncate()).collect(),
        colors: colors.at(corners).map(Mesh::encode_color).collect(),
        primvars: primvars.iter().map(|primvar| primvar.at(corners).collect()).collect(),
        binding: surface.binding(mesh),
        triangles,
        materials: sources.iter().map(|&source| mesh.materials[source as usize]).collect(),
        ..Mesh::default()
    };
    let smoothing_groups =
        Vec::from_iter(surface.indices(surface.shading.corners()).map(|group| group as u32));
    morphs::turn_normals(&mut subdivided, rig, &smoothing_groups);
    Piece { mesh: subdivided, sources }
}
