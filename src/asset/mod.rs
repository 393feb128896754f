//! Assets: the meshes, rig, materials, cameras and lights of a model, whatever file they came from.
//!
//! After [`Asset::check`], every index is in range and every number is finite.
//!
//! These types are serialised only to be hashed and, as a cage's binding, for the disk cache. A `.cage` file has
//! stored types of its own, so they are free to change.

mod animated_transform;
mod binding;
mod body;
mod borrowed_clips;
pub mod builtin;
mod camera;
mod check;
mod clip;
mod control;
mod curves;
mod cycle;
pub mod displacement;
mod dual_quaternion;
mod extent;
pub mod hair;
mod input;
mod light;
mod lookup;
mod material;
mod mesh;
mod open_pbr;
mod pattern;
mod playback;
mod primvars;
mod rig;
mod splats;
mod texture;

pub use animated_transform::{AnimatedTransform, Inverse, Moment, Motion, Product, Visibility};
pub use binding::{Binding, Influence, JointTerm, KeySpan, MAX_KEYED_VERTICES};
pub use body::{BodyMorph, BodyShape};
pub use borrowed_clips::RigMatch;
pub use camera::{Camera, Projection};
pub use clip::{Channel, Clip, Interpolation, Property};
pub use control::{
    BorderRule, CONTROL_MESHES, Control, ControlFaces, ControlSurface, INFINITELY_SHARP,
    MAX_SUBDIVISION_LEVEL, Rules, Scheme, SeamRule,
};
pub use curves::{Bezier, CurveSegment, MAX_SEGMENTS};
pub use dual_quaternion::{DualBlend, Skinning};
pub use extent::Extent;
pub use input::{Input, normal_map_decoding};
pub use light::{Emitter, Light, LightKind};
pub use lookup::Lookup;
pub use material::{Alpha, Map, Material, USUAL_IOR};
pub use mesh::{MAX_TRIANGLES, Mesh, normal_matrix};
pub use open_pbr::OPEN_PBR_DEFAULTS;
pub use pattern::{
    Derivation, Keys, MAX_PATTERN_HEIGHT, Math, Operation, Pattern, Step, flip_v, transform_2d,
};
pub use playback::{KeyGroup, Playback};
pub use primvars::{ConstantPrimvars, CopyPrimvars, PrimvarTable};
pub use rig::{Blend, Joint, Node, Rig, RigPose};
pub use splats::Splats;
pub use texture::{Image, Texture, Wrap, from_bottom_left_uvs};

use glam::DAffine3;
use serde::Serialize;
use std::borrow::Cow;

/// The most copies of assets in a shot.
pub const MAX_COPIES: usize = 1 << 24;

/// Everything that one model file holds, in the file's own space.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Asset {
    /// The rigid meshes, which `parts` place.
    pub meshes: Vec<Mesh>,
    pub parts: Vec<Part>,
    /// So many of the last parts are props that a shot has given it to hold.
    #[serde(skip)]
    pub prop_count: usize,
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
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Part {
    pub mesh: u32,
    pub node: u32,
}

impl Asset {
    /// An asset of one static mesh.
    pub fn of_mesh(mesh: Mesh, materials: Vec<Material>) -> Self {
        Self {
            meshes: vec![mesh],
            parts: vec![Part { mesh: 0, node: 0 }],
            rig: Rig { nodes: vec![Node::default()], ..Rig::default() },
            materials,
            ..Self::default()
        }
    }

    /// An asset of one static mesh, with this asset's materials.
    pub fn with_mesh(self, mesh: Mesh) -> Self {
        Self { images: self.images, ..Self::of_mesh(mesh, self.materials) }
    }

    /// Its rigid meshes, and then the one that deforms.
    pub fn all_meshes(&self) -> impl Iterator<Item = &Mesh> {
        self.meshes.iter().chain(&self.deforming)
    }

    pub fn all_meshes_mut(&mut self) -> impl Iterator<Item = &mut Mesh> {
        self.meshes.iter_mut().chain(&mut self.deforming)
    }

    /// Its parts, without the props that it holds.
    pub fn own_parts(&self) -> &[Part] {
        &self.parts[..self.parts.len() - self.prop_count]
    }

    /// The number of triangles in the rigid parts. A mesh counts once for each part that places it.
    pub fn part_triangles(&self) -> usize {
        self.parts.iter().map(|part| self.meshes[part.mesh as usize].triangles.len()).sum()
    }

    pub fn triangles(&self) -> usize {
        self.part_triangles() + self.deforming.as_ref().map_or(0, |mesh| mesh.triangles.len())
    }

    /// The number of segments of curves. A mesh counts once for each part that places it.
    pub fn segments(&self) -> usize {
        let of_parts = self.parts.iter().map(|part| &self.meshes[part.mesh as usize]);
        of_parts.chain(&self.deforming).map(|mesh| mesh.segments.len()).sum()
    }

    pub fn has_curves(&self) -> bool {
        self.all_meshes().any(Mesh::has_curves)
    }

    /// The mesh that a cage moves: the deforming one, or else all the parts in their rest pose.
    pub fn deformable(&self) -> Cow<'_, Mesh> {
        if let Some(mesh) = &self.deforming {
            return Cow::Borrowed(mesh);
        }
        let node_transforms = self.rig.node_transforms(None, 0.0);
        if let [part] = self.parts[..]
            && node_transforms[part.node as usize] == DAffine3::IDENTITY
        {
            return Cow::Borrowed(&self.meshes[part.mesh as usize]);
        }
        Cow::Owned(self.merge_parts(&node_transforms))
    }

    /// All the parts as one mesh, each under its node's transform.
    fn merge_parts(&self, node_transforms: &[DAffine3]) -> Mesh {
        let mut merged = Mesh::default();
        for part in &self.parts {
            merged.append(&self.meshes[part.mesh as usize], node_transforms[part.node as usize]);
        }
        merged
    }

    /// The mesh that a cage would move, as a static asset.
    pub fn at_rest(&self) -> Self {
        let mesh = Mesh { binding: Binding::default(), ..self.deformable().into_owned() };
        Self { images: self.images.clone(), ..Self::of_mesh(mesh, self.materials.clone()) }
    }

    /// The whole asset as one static mesh, truly deformed, at a time in a clip.
    pub fn baked(&self, clip: Option<usize>, time: f64) -> Mesh {
        let mut merged = self.merge_parts(&self.rig.node_transforms(clip, time));
        if let Some(mesh) = &self.deforming {
            merged.append(&mesh.baked(&self.rig.rig_pose(clip, time)), DAffine3::IDENTITY);
        }
        merged
    }

    /// Adds another asset's material, whose textures index `images`, and returns its index here.
    /// A material or an image that is here already is not added again.
    pub fn add_material(&mut self, material: &Material, images: &[Image]) -> u32 {
        let material = self.adopt_images(material, images);
        find_or_push(&mut self.materials, material, Material::eq)
    }

    /// Adds the images of another asset's material, and returns that material as it would be here.
    pub fn adopt_images(&mut self, material: &Material, images: &[Image]) -> Material {
        let mut new_index = |index: u32| self.add_image(images[index as usize].clone());
        let mut material = material.clone();
        for (_, texture) in &mut material.textures {
            texture.image = new_index(texture.image);
        }
        for (_, pattern) in &mut material.patterns {
            pattern.renumber_images(&mut new_index);
        }
        material
    }

    /// The index of an image, which is added unless it is here already.
    pub fn add_image(&mut self, image: Image) -> u32 {
        find_or_push(&mut self.images, image, |a, b| a.identity() == b.identity())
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
        let node_transforms = self.rig.node_transforms(None, 0.0);
        let meshes = std::mem::take(&mut self.meshes);
        self.prop_count = 0;
        for part in std::mem::take(&mut self.parts) {
            let bind_transform = bind_transform(node_transforms[part.node as usize]);
            let inverse_bind = bind_transform.inverse();
            let joint = self.rig.joints.len() as u32;
            self.rig.joints.push(Joint { node: part.node, inverse_bind, morph: None });

            let mesh = &meshes[part.mesh as usize];
            let deforming = self.deforming.get_or_insert_default();
            let first_triangle = deforming.triangles.len();
            deforming.append(mesh, bind_transform);
            if let Some(name) = self.rig.node_names.get(part.node as usize) {
                deforming.name_triangles_from(first_triangle, name);
            }
            for _ in &mesh.positions {
                deforming.binding.push([JointTerm::plain(joint, 1.0)]);
            }
        }
    }

    /// A box around everything, truly deformed, at a time in a clip, with its body shapes at both ends of their ranges.
    pub fn extent(&self, clip: Option<usize>, time: f64) -> Extent {
        let node_transforms = self.rig.node_transforms(clip, time);
        let mesh_extents: Vec<Extent> = self.meshes.iter().map(Mesh::extent).collect();
        let part_corners = self.parts.iter().flat_map(|part| {
            let transform = node_transforms[part.node as usize];
            mesh_extents[part.mesh as usize].corners().map(|corner| transform.transform_point3(corner))
        });
        let shares_of_shapes: &[f32] = if self.rig.body_morphs.is_empty() { &[0.0] } else { &[0.0, 1.0] };
        let poses =
            Vec::from_iter(shares_of_shapes.iter().map(|&share| self.rig.body_pose(clip, time, |_| share)));
        let deformed_vertices =
            self.deforming.iter().flat_map(|mesh| poses.iter().flat_map(|pose| mesh.posed(pose)));
        part_corners.chain(deformed_vertices).collect()
    }
}

/// The index of the first item of `list` that is the same as `item`, which is appended if there is none.
fn find_or_push<T>(list: &mut Vec<T>, item: T, is_same: impl Fn(&T, &T) -> bool) -> u32 {
    if let Some(index) = list.iter().position(|listed| is_same(listed, &item)) {
        return index as u32;
    }
    list.push(item);
    list.len() as u32 - 1
}

/// The transform that puts a mesh in the bind pose: its node's at rest, unless that would flatten it.
pub fn bind_transform(rest_transform: DAffine3) -> DAffine3 {
    if rest_transform.matrix3.determinant().is_normal() { rest_transform } else { DAffine3::IDENTITY }
}
