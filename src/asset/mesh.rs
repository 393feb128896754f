//! Triangle meshes and their extents.

use super::{Binding, RigPose};
use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

/// The most triangles, and the most vertices, in one mesh or one cage.
pub const MAX_TRIANGLES: usize = 1 << 28;

/// Each vertex attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mesh {
    pub positions: Vec<Vec3>,
    /// Zero where the faces are flat.
    pub normals: Vec<Vec3>,
    /// For normal maps, with the bitangent's sign last. Zero where they follow from `uvs`.
    pub tangents: Vec<[f32; 4]>,
    /// From the image's top left.
    pub uvs: Vec<Vec2>,
    /// Linear RGBA.
    pub colors: Vec<[u16; 4]>,
    pub binding: Binding,
    pub triangles: Vec<[u32; 3]>,
    /// One for each triangle.
    pub materials: Vec<u32>,
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub low: DVec3,
    pub high: DVec3,
}

impl Extent {
    pub fn size(&self) -> DVec3 {
        self.high - self.low
    }

    pub fn centre(&self) -> DVec3 {
        (self.low + self.high) / 2.0
    }

    pub fn corners(&self) -> [DVec3; 8] {
        std::array::from_fn(|i| {
            DVec3::select(glam::BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), self.high, self.low)
        })
    }
}

impl FromIterator<DVec3> for Extent {
    fn from_iter<I: IntoIterator<Item = DVec3>>(points: I) -> Self {
        let empty = Self { low: DVec3::INFINITY, high: DVec3::NEG_INFINITY };
        points.into_iter().fold(empty, |so_far, p| Self { low: so_far.low.min(p), high: so_far.high.max(p) })
    }
}

/// What a map does to normals, which it does not leave at unit length.
pub fn normal_map(m: DMat3) -> DMat3 {
    let cofactors =
        DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis));
    if m.determinant() < 0.0 { -cofactors } else { cofactors }
}

/// Appends `added` values to a vertex attribute that either side may lack.
fn append_attribute<T: Copy>(
    own: &mut Vec<T>,
    counts: [usize; 2],
    added: impl ExactSizeIterator<Item = T>,
    absent: T,
) {
    if !own.is_empty() || added.len() > 0 {
        own.resize(counts[0], absent);
        own.extend(added);
        own.resize(counts[0] + counts[1], absent);
    }
}

impl Mesh {
    pub fn corners(&self, triangle: usize) -> [DVec3; 3] {
        self.triangles[triangle].map(|vertex| self.positions[vertex as usize].as_dvec3())
    }

    /// Of the triangles; a vertex that none uses does not count.
    pub fn extent(&self) -> Extent {
        self.triangles
            .as_flattened()
            .iter()
            .map(|&vertex| self.positions[vertex as usize].as_dvec3())
            .collect()
    }

    pub fn triangle_area(&self, triangle: usize) -> f64 {
        let [a, b, c] = self.corners(triangle);
        (b - a).cross(c - a).length() / 2.0
    }

    pub fn area(&self) -> f64 {
        (0..self.triangles.len()).map(|triangle| self.triangle_area(triangle)).sum()
    }

    /// The true pose that a cage approximates.
    pub fn posed<'a>(&'a self, rig_pose: &'a RigPose) -> impl Iterator<Item = DVec3> + 'a {
        let moved = self.binding.mover(rig_pose);
        self.positions.iter().enumerate().map(move |(vertex, rest)| moved(vertex, rest.as_dvec3()))
    }

    /// The true pose as a mesh with no binding and no tangents. Its normals are not of unit length.
    pub fn frozen(&self, rig_pose: &RigPose) -> Self {
        let (binding, keys) = (&self.binding, self.binding.keys_around(rig_pose));
        let normal = |(vertex, &rest): (usize, &Vec3)| match keys {
            Some((keys, share)) => {
                let of =
                    |key| binding.key_normals.get(key * self.normals.len() + vertex).map_or(rest, |own| *own);
                of(keys[0]).lerp(of(keys[1]), share as f32)
            }
            None if binding.has_joints() => {
                let (map, normal) = binding.pulls(vertex).fold((DMat3::ZERO, rest), |(map, normal), pull| {
                    let joint = rig_pose.joints[pull.joint as usize];
                    (
                        map + joint.matrix3 * f64::from(pull.weight),
                        normal + pull.normal_lead * joint.translation.x as f32,
                    )
                });
                (normal_map(map) * normal.as_dvec3()).as_vec3()
            }
            None => rest,
        };
        Self {
            positions: self.posed(rig_pose).map(|point| point.as_vec3()).collect(),
            normals: self.normals.iter().enumerate().map(normal).collect(),
            uvs: self.uvs.clone(),
            colors: self.colors.clone(),
            triangles: self.triangles.clone(),
            materials: self.materials.clone(),
            ..Self::default()
        }
    }

    /// Adds a transformed copy of `other`, without its binding. Front faces stay in front under a mirror.
    pub fn append(&mut self, other: &Self, transform: DAffine3) {
        let counts = [self.positions.len(), other.positions.len()];
        let (mirrored, turn) = (transform.matrix3.determinant() < 0.0, normal_map(transform.matrix3));
        let normals = other.normals.iter().map(|n| (turn * n.as_dvec3()).normalize_or_zero().as_vec3());
        append_attribute(&mut self.normals, counts, normals, Vec3::ZERO);
        let tangents = other.tangents.iter().map(|&[x, y, z, sign]| {
            let along = (transform.matrix3 * Vec3::new(x, y, z).as_dvec3()).normalize_or_zero().as_vec3();
            along.extend(if mirrored { -sign } else { sign }).to_array()
        });
        append_attribute(&mut self.tangents, counts, tangents, [0.0; 4]);
        append_attribute(&mut self.uvs, counts, other.uvs.iter().copied(), Vec2::ZERO);
        append_attribute(&mut self.colors, counts, other.colors.iter().copied(), [u16::MAX; 4]);
        self.positions
            .extend(other.positions.iter().map(|p| transform.transform_point3(p.as_dvec3()).as_vec3()));
        self.triangles.extend(other.triangles.iter().map(|&[a, b, c]| {
            if mirrored { [a, c, b] } else { [a, b, c] }.map(|vertex| vertex + counts[0] as u32)
        }));
        self.materials.extend(&other.materials);
    }

    pub fn encode_color(linear: glam::Vec4) -> [u16; 4] {
        linear.to_array().map(|channel| (channel * 65535.0).round() as u16)
    }
}
