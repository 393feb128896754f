//! What a model holds, whatever file it came from.
//!
//! These types are stored in `.cage` files field by field, so changing one needs a new format
//! version and a migration. After [`Asset::check`], every index is in range and every number finite.

pub mod builtin;
mod check;
mod material;
mod mesh;
mod rig;

pub use material::{Alpha, Image, Material, Texture, Wrap};
pub use mesh::{Extent, Influence, MAX_TRIANGLES, Mesh, Skin};
pub use rig::{Channel, Clip, Interpolation, Joint, Node, Property, Rig};

use glam::Vec3;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Asset {
    /// The meshes of `parts`.
    pub meshes: Vec<Mesh>,
    pub parts: Vec<Part>,
    /// All skinned geometry as one mesh, in its bind pose.
    pub skinned: Option<Mesh>,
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
    /// Colour times a sun's irradiance, or a point's intensity.
    pub power: Vec3,
    pub range: Option<f32>,
}

/// Angles are radians from the axis.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LightKind {
    Sun { radius: f32 },
    Point,
    Spot { inner: f32, outer: f32 },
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

    pub fn part_triangles(&self) -> usize {
        self.parts.iter().map(|part| self.meshes[part.mesh as usize].triangles.len()).sum()
    }

    pub fn triangles(&self) -> usize {
        self.part_triangles() + self.skinned.as_ref().map_or(0, |mesh| mesh.triangles.len())
    }

    /// The mesh that a cage moves: the skinned one, or else all the parts as they stand at rest.
    pub fn deformable(&self) -> Cow<'_, Mesh> {
        if let Some(mesh) = &self.skinned {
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
        let mesh = Mesh { skin: Skin::default(), ..self.deformable().into_owned() };
        Self { images: self.images.clone(), ..Self::of_mesh(mesh, self.materials.clone()) }
    }

    /// A box around everything, truly skinned, at a time in a clip.
    pub fn extent(&self, clip: Option<usize>, time: f64) -> Extent {
        let nodes = self.rig.pose(clip, time);
        let boxes: Vec<Extent> = self.meshes.iter().map(Mesh::extent).collect();
        let parts = self.parts.iter().flat_map(|part| {
            boxes[part.mesh as usize]
                .corners()
                .map(|corner| nodes[part.node as usize].transform_point3(corner))
        });
        let joints = self.rig.joint_maps(&nodes);
        parts.chain(self.skinned.iter().flat_map(|mesh| mesh.skinned_positions(&joints))).collect()
    }
}
