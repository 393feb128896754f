//! Meshes of triangles and curves.

use super::binding::KeyBlend;
use super::{Binding, Control, CurveSegment, Extent, RigPose};
use crate::disjoint_sets::DisjointSets;
use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3, Vec4};
use serde::Serialize;
use std::ops::Range;

/// The most triangles, and the most vertices, in one mesh or one cage.
pub const MAX_TRIANGLES: usize = 1 << 28;

/// An indexed mesh. Each vertex attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Mesh {
    pub positions: Vec<Vec3>,
    /// Shading normals. One is zero where the faces are flat.
    pub normals: Vec<Vec3>,
    /// Tangents for normal maps, with the bitangent's sign last. One is zero where it follows from `uvs`.
    pub tangents: Vec<[f32; 4]>,
    /// Texture coordinates, measured from the image's top left.
    pub uvs: Vec<Vec2>,
    /// Linear RGBA, as [`Mesh::encode_color`] gives it.
    pub colors: Vec<[u16; 4]>,
    /// Further attributes, which only patterns read. A second set of texture coordinates is one of them.
    pub primvars: Vec<Vec<Vec4>>,
    pub binding: Binding,
    pub triangles: Vec<[u32; 3]>,
    /// Each triangle's material.
    pub materials: Vec<u32>,
    /// Its curves and points. No vertex serves both those and a triangle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<CurveSegment>,
    /// The polygons that its triangles came from, and how they are to be subdivided.
    #[serde(skip_serializing_if = "Control::is_plain")]
    pub control: Control,
    /// The names of the meshes that it was merged from, each with its triangles. They are never hashed.
    #[serde(skip)]
    pub named_triangles: Vec<(String, Range<usize>)>,
}

/// The matrix that transforms normals as `linear` transforms points. It does not leave them at unit length.
pub fn normal_matrix(linear: DMat3) -> DMat3 {
    let DMat3 { x_axis, y_axis, z_axis } = linear;
    let cofactors = DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    if linear.determinant() < 0.0 { -cofactors } else { cofactors }
}

impl Mesh {
    pub fn corners(&self, triangle: usize) -> [DVec3; 3] {
        self.triangles[triangle].map(|vertex| self.positions[vertex as usize].as_dvec3())
    }

    /// Whether it has nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.triangles.is_empty() && self.segments.is_empty()
    }

    /// The box around the triangles and the curves. A vertex that none of them uses does not count.
    pub fn extent(&self) -> Extent {
        let used_vertices = self.triangles.as_flattened().iter();
        let corners = used_vertices.map(|&vertex| self.positions[vertex as usize].as_dvec3());
        corners.chain(self.curve_corners()).collect()
    }

    pub fn triangle_area(&self, triangle: usize) -> f64 {
        let [a, b, c] = self.corners(triangle);
        (b - a).cross(c - a).length() / 2.0
    }

    pub fn area(&self) -> f64 {
        (0..self.triangles.len()).map(|triangle| self.triangle_area(triangle)).sum()
    }

    /// The number of each vertex's connected piece of the surface, and how many pieces there are.
    ///
    /// Readers split a vertex wherever its normals or its texture coordinates differ, so those at one position are joined.
    pub fn islands(&self) -> (Vec<u32>, usize) {
        let mut sets = DisjointSets::new(self.positions.len());
        for &[a, b, c] in &self.triangles {
            sets.union(a, b);
            sets.union(a, c);
        }
        // Adding zero makes a negative zero the same as a positive one.
        let keys = self.positions.iter().map(|position| (position + 0.0).to_array().map(f32::to_bits));
        let mut by_position: Vec<([u32; 3], u32)> = keys.zip(0..).collect();
        by_position.sort_unstable();
        for pair in by_position.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            sets.union(pair[0].1, pair[1].1);
        }
        sets.into_labels()
    }

    /// Each vertex's true position in a pose, which is what a cage approximates.
    pub fn posed<'a>(&'a self, rig_pose: &'a RigPose) -> impl Iterator<Item = DVec3> + 'a {
        let pose_vertex = self.binding.deformer(rig_pose);
        self.positions.iter().enumerate().map(move |(vertex, rest)| pose_vertex(vertex, rest.as_dvec3()))
    }

    /// The true pose as a mesh with no binding and no tangents. Its normals are not of unit length.
    pub fn baked(&self, rig_pose: &RigPose) -> Self {
        let key_blend = self.binding.key_blend(rig_pose);
        let skinning_matrix = self.binding.skinning_matrices(rig_pose);
        let posed_normal = |vertex: usize| match key_blend {
            Some(blend) => self.keyed_normal(vertex, blend),
            None if self.binding.has_joints() => {
                self.skinned_normal(vertex, skinning_matrix(vertex), rig_pose)
            }
            None => self.normals[vertex],
        };
        Self {
            positions: self.posed(rig_pose).map(|position| position.as_vec3()).collect(),
            normals: (0..self.normals.len()).map(posed_normal).collect(),
            uvs: self.uvs.clone(),
            colors: self.colors.clone(),
            primvars: self.primvars.clone(),
            triangles: self.triangles.clone(),
            materials: self.materials.clone(),
            segments: self.segments.clone(),
            control: self.control.clone(),
            ..Self::default()
        }
    }

    /// A skinned mesh's true pose as a static mesh, with its tangents.
    pub fn frozen(&self, rig_pose: &RigPose) -> Self {
        let skinning_matrix = self.binding.skinning_matrices(rig_pose);
        let posed_tangent = |(vertex, &[x, y, z, sign]): (usize, &[f32; 4])| {
            let skin = skinning_matrix(vertex);
            (skin * Vec3::new(x, y, z).as_dvec3()).normalize_or_zero().as_vec3().extend(sign).to_array()
        };
        let mut frozen = self.baked(rig_pose);
        frozen.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        Self { tangents: self.tangents.iter().enumerate().map(posed_tangent).collect(), ..frozen }
    }

    fn keyed_normal(&self, vertex: usize, blend: KeyBlend) -> Vec3 {
        let [from, to] = blend.keys.map(|key| {
            let key_normal = self.binding.key_normals.get(key * self.normals.len() + vertex);
            key_normal.copied().unwrap_or(self.normals[vertex])
        });
        from.lerp(to, blend.fraction as f32)
    }

    fn skinned_normal(&self, vertex: usize, skin: DMat3, rig_pose: &RigPose) -> Vec3 {
        let mut morphed_normal = self.normals[vertex];
        for term in self.binding.terms(vertex) {
            let joint = rig_pose.joints[term.joint as usize];
            // Only a morph target has a normal offset, and its joint's translation holds its weight.
            morphed_normal += term.normal_offset * joint.translation.x as f32;
        }
        (normal_matrix(skin) * morphed_normal.as_dvec3()).as_vec3()
    }

    /// Adds a transformed copy of `other`, without its binding. Front faces stay in front under a mirror.
    pub fn append(&mut self, other: &Self, transform: DAffine3) {
        let first_vertex = self.positions.len();
        let added = first_vertex..first_vertex + other.positions.len();
        let is_mirrored = transform.matrix3.determinant() < 0.0;
        let normal_matrix = normal_matrix(transform.matrix3);
        let transform_direction =
            |matrix: DMat3, direction: Vec3| (matrix * direction.as_dvec3()).normalize_or_zero().as_vec3();

        let normals = other.normals.iter().map(|&normal| transform_direction(normal_matrix, normal));
        let tangents = other.tangents.iter().map(|&[x, y, z, sign]| {
            let direction = transform_direction(transform.matrix3, Vec3::new(x, y, z));
            direction.extend(if is_mirrored { -sign } else { sign }).to_array()
        });
        append_attribute(&mut self.normals, &added, normals, Vec3::ZERO);
        append_attribute(&mut self.tangents, &added, tangents, [0.0; 4]);
        append_attribute(&mut self.uvs, &added, other.uvs.iter().copied(), Vec2::ZERO);
        append_attribute(&mut self.colors, &added, other.colors.iter().copied(), [u16::MAX; 4]);
        self.primvars.resize(self.primvars.len().max(other.primvars.len()), Vec::new());
        for (index, primvar) in self.primvars.iter_mut().enumerate() {
            let values = other.primvars.get(index).map_or(&[][..], Vec::as_slice);
            append_attribute(primvar, &added, values.iter().copied(), Vec4::ZERO);
        }

        let first_triangle = self.triangles.len();
        for (name, Range { start, end }) in &other.named_triangles {
            self.named_triangles.push((name.clone(), first_triangle + start..first_triangle + end));
        }

        self.control.append(&other.control, first_vertex as u32, first_triangle, is_mirrored);

        let transform_point = |point: &Vec3| transform.transform_point3(point.as_dvec3()).as_vec3();
        self.positions.extend(other.positions.iter().map(transform_point));
        self.triangles.extend(other.triangles.iter().map(|&[a, b, c]| {
            let corners = if is_mirrored { [a, c, b] } else { [a, b, c] };
            corners.map(|vertex| vertex + first_vertex as u32)
        }));
        self.materials.extend(&other.materials);
        self.append_segments(other, first_vertex as u32, transform.matrix3.determinant().abs().cbrt() as f32);
    }

    /// Gives this name, unless it is empty, to the triangles from `first` to the last.
    pub fn name_triangles_from(&mut self, first: usize, name: &str) {
        if !name.is_empty() {
            self.named_triangles.push((name.into(), first..self.triangles.len()));
        }
    }

    /// A linear colour as a vertex stores it, with 65,535 for one.
    pub fn encode_color(linear: Vec4) -> [u16; 4] {
        linear.to_array().map(|channel| (channel * f32::from(u16::MAX)).round() as u16)
    }
}

/// Appends the values of the `added` vertices to an attribute. If only the old vertices have it,
/// or only the added ones, the others get the value `absent`.
fn append_attribute<T: Copy>(
    attribute: &mut Vec<T>,
    added: &Range<usize>,
    values: impl ExactSizeIterator<Item = T>,
    absent: T,
) {
    if !attribute.is_empty() || values.len() > 0 {
        attribute.resize(added.start, absent);
        attribute.extend(values);
        attribute.resize(added.end, absent);
    }
}
