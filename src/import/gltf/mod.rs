//! glTF 2.0 and GLB: the default scene, with its skins, morph targets, animations, cameras and lights.

mod animation;
mod buffers;
mod compression;
mod document;
mod glb;
mod instancing;
mod material;
mod mesh;
mod morph;
mod nodes;
mod unread;

use super::Ignored;
use super::deforming::{DeformingMeshBuilder, PlacedSkin, Source};
use crate::asset::{Asset, Camera, Emitter, Light, LightKind, Part, Projection};
use crate::loader::Folder;
use buffers::Buffers;
use document::Parsed;
use glam::Vec3;
use gltf::khr_lights_punctual::Kind;
use material::{Materials, VertexNeeds};
use morph::Morphs;
use nodes::NodeTree;
use std::collections::HashMap;
use std::ops::Range;

pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<Asset, String> {
    let Parsed { document, buffers, target_names } = document::parse(bytes, folder, ignored)?;
    let tree = NodeTree::new(&document)?;
    let Materials { materials, vertex_needs, images, .. } = Materials::read(&document, &buffers, ignored)?;
    let mut asset = Asset { materials, images, ..Asset::default() };
    asset.rig.nodes = tree.rig_nodes();
    let instances = instancing::add_instances(&mut asset.rig, &tree, &document, &buffers)?;
    asset.rig.node_names = tree.rig_node_names();
    asset.rig.node_names.resize(asset.rig.nodes.len(), String::new());

    let mut morphs = Morphs::find(&document, &buffers, target_names)?;
    morphs.keep_body_shapes(&document, &folder.loader.body_shapes);
    let mut meshes = MeshPlacer {
        tree: &tree,
        buffers: &buffers,
        vertex_needs: &vertex_needs,
        morphs: &mut morphs,
        ignored,
        deforming: DeformingMeshBuilder::new(asset.rig.node_transforms(None, 0.0)),
        skins: HashMap::new(),
        rigid_meshes: HashMap::new(),
    };
    for node in tree.scene_nodes() {
        let rig_node = tree.rig_index(node);
        if let Some(camera) = node.camera() {
            asset.cameras.push(Camera { node: rig_node, projection: projection(&camera) });
        }
        if let Some(light) = node.light() {
            asset.lights.push(Light { node: rig_node, emitter: emitter(&light) });
        }
        if let Some(mesh) = node.mesh() {
            let rig_nodes = instances.get(&node.index()).cloned().unwrap_or(rig_node..rig_node + 1);
            meshes
                .place(&mut asset, node, &mesh, rig_nodes)
                .map_err(|cause| format!("mesh `{}`: {cause}", name_or_index(mesh.name(), mesh.index())))?;
        }
    }
    (asset.deforming, asset.rig.joints) = meshes.deforming.finish();

    for animation in document.animations() {
        asset.rig.clips.push(animation::read_clip(&animation, &tree, &morphs, &buffers)?);
    }
    Ok(asset)
}

/// What Tetrace calls a mesh, a material, an image or an animation, since glTF's names are optional.
fn name_or_index(name: Option<&str>, index: usize) -> String {
    name.map_or_else(|| index.to_string(), str::to_owned)
}

fn projection(camera: &gltf::Camera) -> Projection {
    match camera.projection() {
        gltf::camera::Projection::Perspective(lens) => {
            Projection::Perspective { fov: lens.yfov(), aspect: lens.aspect_ratio() }
        }
        gltf::camera::Projection::Orthographic(lens) => {
            Projection::Orthographic { half_width: lens.xmag(), half_height: lens.ymag() }
        }
    }
}

fn emitter(light: &gltf::khr_lights_punctual::Light) -> Emitter {
    let kind = match light.kind() {
        Kind::Directional => LightKind::Sun { radius: 0.0 },
        Kind::Point => LightKind::Point,
        Kind::Spot { inner_cone_angle, outer_cone_angle } => {
            LightKind::Spot { inner: inner_cone_angle, outer: outer_cone_angle }
        }
    };
    Emitter { kind, power: Vec3::from_array(light.color()) * light.intensity(), range: light.range() }
}

/// What two nodes must agree in to share a rigid mesh.
#[derive(PartialEq, Eq, Hash)]
struct RigidMeshKey {
    mesh: usize,
    /// The bits of the morph weights that are baked into it.
    morph_weights: Vec<u32>,
}

/// Puts the nodes' meshes into an asset: rigid ones as parts, and the others into its one deforming mesh.
struct MeshPlacer<'a> {
    tree: &'a NodeTree<'a>,
    buffers: &'a Buffers<'a>,
    vertex_needs: &'a [VertexNeeds],
    morphs: &'a mut Morphs,
    ignored: &'a mut Ignored,
    deforming: DeformingMeshBuilder,
    /// The skins that `deforming` has, by their indices in the file.
    skins: HashMap<usize, PlacedSkin>,
    /// Each rigid mesh's index in `Asset::meshes`, or `None` if it has no triangles.
    rigid_meshes: HashMap<RigidMeshKey, Option<u32>>,
}

impl MeshPlacer<'_> {
    /// Adds a node's mesh at each of `rig_nodes`, which are that node or its instances.
    fn place(
        &mut self,
        asset: &mut Asset,
        node: &gltf::Node,
        mesh: &gltf::Mesh,
        rig_nodes: Range<u32>,
    ) -> Result<(), String> {
        if node.skin().is_none() && self.morphs.animated_targets(node).is_empty() {
            if let Some(mesh) = self.rigid_mesh(asset, node, mesh)? {
                asset.parts.extend(rig_nodes.map(|node| Part { mesh, node }));
            }
            return Ok(());
        }

        let mut source = self.read_mesh(node, mesh)?;
        source.mesh.name_triangles_from(0, node.name().or(mesh.name()).unwrap_or_default());
        let first_morph = asset.rig.morphs.len() as u32;
        self.morphs.add_to_rig(&mut asset.rig, node, &mut source);
        if let Some(skin) = node.skin() {
            // Only its joints move a skinned mesh, and its own node does not.
            let skin = self.placed_skin(&skin)?;
            return self.deforming.add(source, skin, first_morph);
        }

        // A mesh that only morphs follows its node, whatever skin weights it has.
        source.weights = vec![];
        for rig_node in rig_nodes {
            let skin = self.deforming.place_unskinned(rig_node);
            self.deforming.add(source.clone(), skin, first_morph)?;
        }
        Ok(())
    }

    fn read_mesh(&mut self, node: &gltf::Node, mesh: &gltf::Mesh) -> Result<Source, String> {
        let reader = mesh::MeshReader {
            rest_weights: morph::rest_weights(node),
            animated_targets: &self.morphs.animated_targets(node),
            vertex_needs: self.vertex_needs,
            buffers: self.buffers,
        };
        reader.read(
            mesh,
            &mut self.ignored.at_prim(unread::label(node.name().or(mesh.name()), "node", node.index())),
        )
    }

    /// The index of a node's mesh in `Asset::meshes`, to which its first user adds it. A mesh with no triangles has
    /// none.
    fn rigid_mesh(
        &mut self,
        asset: &mut Asset,
        node: &gltf::Node,
        mesh: &gltf::Mesh,
    ) -> Result<Option<u32>, String> {
        let morph_weights = morph::rest_weights(node).iter().copied().map(f32::to_bits).collect();
        let key = RigidMeshKey { mesh: mesh.index(), morph_weights };
        if let Some(&index) = self.rigid_meshes.get(&key) {
            return Ok(index);
        }
        let mesh = self.read_mesh(node, mesh)?.mesh;
        let mut index = None;
        if !mesh.triangles.is_empty() {
            index = Some(asset.meshes.len() as u32);
            asset.meshes.push(mesh);
        }
        self.rigid_meshes.insert(key, index);
        Ok(index)
    }

    /// A skin's place among the asset's joints, to which its first user adds it.
    fn placed_skin(&mut self, skin: &gltf::Skin) -> Result<PlacedSkin, String> {
        if let Some(&placed) = self.skins.get(&skin.index()) {
            return Ok(placed);
        }
        let (joints, inverse_binds) = self.tree.skin_joints(skin, self.buffers)?;
        let placed = self.deforming.place(&joints, &inverse_binds);
        self.skins.insert(skin.index(), placed);
        Ok(placed)
    }
}
