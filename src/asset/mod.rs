//! What a model holds, whatever file it came from.
//!
//! These types are stored in `.cage` files field by field, so changing one needs a new format
//! version and a migration. After [`Asset::check`], every index is in range and every number finite.

mod animated_transform;
mod binding;
pub mod builtin;
mod check;
mod material;
mod mesh;
mod rig;
mod splats;

pub use animated_transform::{AnimatedTransform, Moment};
pub use binding::{Binding, JointTerm, KeySpan, MAX_KEYED_VERTICES};
pub use material::{Alpha, Image, Map, Material, Texture, Wrap};
pub use mesh::{Extent, MAX_TRIANGLES, Mesh, normal_map};
pub use rig::{Channel, Clip, Interpolation, Joint, Node, Property, Rig, RigPose};
pub use splats::Splats;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// The most copies of assets in a shot.
pub const MAX_COPIES: usize = 1 << 24;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Asset {
    /// The meshes of `parts`.
    pub meshes: Vec<Mesh>,
    pub parts: Vec<Part>,
    /// All that joints, morph targets or keys move, as one mesh in its bind pose. If it has no binding,
    /// it goes wherever a simulated cage takes it.
    pub deforming: Option<Mesh>,
    pub rig: Rig,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub cameras: Vec<Camera>,
    pub lights: Vec<Light>,
}

/// A mesh that moves rigidly with a node.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub mesh: u32,
    pub node: u32,
}

/// Looks along its node's -Z.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Camera {
    pub node: u32,
    pub projection: Projection,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Projection {
    /// The angle is vertical, in radians.
    Perspective {
        fov: f32,
        aspect: Option<f32>,
    },
    Orthographic {
        half_width: f32,
        half_height: f32,
    },
}

/// Shines along its node's -Z.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Light {
    pub node: u32,
    pub emitter: Emitter,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Emitter {
    pub kind: LightKind,
    /// Colour times a sun's irradiance, or any other's greatest intensity.
    pub power: Vec3,
    pub range: Option<f32>,
}

/// Angles are radians from the axis.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LightKind {
    Sun {
        radius: f32,
    },
    Point,
    Spot {
        inner: f32,
        outer: f32,
    },
    Sphere {
        radius: f32,
    },
    /// Along its node's X and Y.
    Rectangle {
        width: f32,
        height: f32,
    },
}

impl Asset {
    /// One static mesh.
    pub fn of_mesh(mesh: Mesh, materials: Vec<Material>) -> Self {
        Self {
            meshes: vec![mesh],
            parts: vec![Part { mesh: 0, node: 0 }],
            rig: Rig { nodes: vec![Node::default()], ..Rig::default() },
            materials,
            ..Self::default()
        }
    }

    /// One static mesh, with this asset's materials.
    pub fn with_mesh(self, mesh: Mesh) -> Self {
        Self { images: self.images, ..Self::of_mesh(mesh, self.materials) }
    }

    pub fn part_triangles(&self) -> usize {
        self.parts.iter().map(|part| self.meshes[part.mesh as usize].triangles.len()).sum()
    }

    pub fn triangles(&self) -> usize {
        self.part_triangles() + self.deforming.as_ref().map_or(0, |mesh| mesh.triangles.len())
    }

    /// The mesh that a cage moves: the deforming one, or else all the parts as they stand at rest.
    pub fn deformable(&self) -> Cow<'_, Mesh> {
        if let Some(mesh) = &self.deforming {
            return Cow::Borrowed(mesh);
        }
        let nodes = self.rig.pose(None, 0.0);
        if let [part] = self.parts[..]
            && nodes[part.node as usize] == glam::DAffine3::IDENTITY
        {
            return Cow::Borrowed(&self.meshes[part.mesh as usize]);
        }
        let mut whole = Mesh::default();
        for part in &self.parts {
            whole.append(&self.meshes[part.mesh as usize], nodes[part.node as usize]);
        }
        Cow::Owned(whole)
    }

    /// The mesh that a cage would move, as a static asset.
    pub fn at_rest(&self) -> Self {
        let mesh = Mesh { binding: Binding::default(), ..self.deformable().into_owned() };
        Self { images: self.images.clone(), ..Self::of_mesh(mesh, self.materials.clone()) }
    }

    /// All of it as one still mesh, truly deformed, at a time in a clip.
    pub fn frozen(&self, clip: Option<usize>, time: f64) -> Mesh {
        let (nodes, mut whole) = (self.rig.pose(clip, time), Mesh::default());
        for part in &self.parts {
            whole.append(&self.meshes[part.mesh as usize], nodes[part.node as usize]);
        }
        if let Some(mesh) = &self.deforming {
            whole.append(&mesh.frozen(&self.rig.rig_pose(clip, time)), glam::DAffine3::IDENTITY);
        }
        whole
    }

    /// The number of a material whose textures count among `images`. It is added unless its like is here.
    pub fn adopt(&mut self, material: &Material, images: &[Image]) -> u32 {
        fn place<T>(list: &mut Vec<T>, item: T, alike: impl Fn(&T, &T) -> bool) -> u32 {
            list.iter().position(|own| alike(own, &item)).unwrap_or_else(|| {
                list.push(item);
                list.len() - 1
            }) as u32
        }
        let mut material = material.clone();
        for (_, texture) in &mut material.textures {
            let image = images[texture.image as usize].clone();
            texture.image = place(&mut self.images, image, |a, b| Arc::ptr_eq(&a.bytes, &b.bytes));
        }
        place(&mut self.materials, material, Material::eq)
    }

    /// Whether only its cage knows how it moves.
    pub fn is_simulated(&self) -> bool {
        self.deforming.as_ref().is_some_and(|mesh| mesh.binding.is_empty())
    }

    pub fn has_moving_parts(&self) -> bool {
        (0..self.rig.clips.len()).any(|clip| self.parts.iter().any(|part| self.rig.moves(clip, part.node)))
    }

    /// Moves every part into the deforming mesh, with a joint of its own, so that one cage can hold all.
    pub fn bind_parts(&mut self) {
        let (nodes, meshes) = (self.rig.pose(None, 0.0), std::mem::take(&mut self.meshes));
        for part in std::mem::take(&mut self.parts) {
            let (whole, mesh) = (self.deforming.get_or_insert_default(), &meshes[part.mesh as usize]);
            let (placement, joint) = (standing(nodes[part.node as usize]), self.rig.joints.len() as u32);
            self.rig.joints.push(Joint { node: part.node, inverse_bind: placement.inverse(), morph: None });
            whole.append(mesh, placement);
            mesh.positions.iter().for_each(|_| whole.binding.push([JointTerm::plain(joint, 1.0)]));
        }
    }

    /// A box around everything, truly deformed, at a time in a clip.
    pub fn extent(&self, clip: Option<usize>, time: f64) -> Extent {
        let nodes = self.rig.pose(clip, time);
        let boxes: Vec<Extent> = self.meshes.iter().map(Mesh::extent).collect();
        let parts = self.parts.iter().flat_map(|part| {
            boxes[part.mesh as usize]
                .corners()
                .map(|corner| nodes[part.node as usize].transform_point3(corner))
        });
        let rig_pose = self.rig.rig_pose(clip, time);
        parts.chain(self.deforming.iter().flat_map(|mesh| mesh.posed(&rig_pose))).collect()
    }
}

/// Where a mesh stands in the bind pose: as it rests, unless that would flatten it.
pub fn standing(resting: glam::DAffine3) -> glam::DAffine3 {
    if resting.matrix3.determinant().is_normal() { resting } else { glam::DAffine3::IDENTITY }
}
