//! The hierarchy of nodes, and the skins that use them as joints.

use super::buffers::Buffers;
use crate::asset::Node;
use crate::error::ensure;
use glam::{DAffine3, Mat4, Quat, Vec3};
use gltf::scene::Transform;

/// The file's nodes in the rig's order, in which parents come first. The other lists are in the file's order.
pub struct NodeTree<'a> {
    rig_order: Vec<gltf::Node<'a>>,
    rig_indices: Vec<u32>,
    parents: Vec<Option<usize>>,
    is_in_scene: Vec<bool>,
}

fn affine(matrix: Mat4) -> DAffine3 {
    DAffine3::from_mat4(matrix.as_dmat4())
}

/// Each node's parent, since the file lists only children.
fn find_parents(document: &gltf::Document) -> Result<Vec<Option<usize>>, String> {
    let mut parents = vec![None; document.nodes().len()];
    for node in document.nodes() {
        for child in node.children() {
            ensure!(parents[child.index()].is_none(), "node {} has two parents", child.index());
            parents[child.index()] = Some(node.index());
        }
    }
    Ok(parents)
}

/// The nodes, depth first and with siblings in the file's order. Those in a cycle are never reached.
fn depth_first<'a>(document: &'a gltf::Document, parents: &[Option<usize>]) -> Vec<gltf::Node<'a>> {
    let mut order = Vec::new();
    let mut stack: Vec<_> = document.nodes().filter(|node| parents[node.index()].is_none()).collect();
    stack.reverse();
    while let Some(node) = stack.pop() {
        let first_child = stack.len();
        stack.extend(node.children());
        stack[first_child..].reverse();
        order.push(node);
    }
    order
}

impl<'a> NodeTree<'a> {
    pub fn new(document: &'a gltf::Document) -> Result<Self, String> {
        let count = document.nodes().len();
        let parents = find_parents(document)?;
        let rig_order = depth_first(document, &parents);
        ensure!(rig_order.len() == count, "its nodes form a cycle");

        // The scene is the default one, or else the first. A file with no scene shows every node.
        let scene = document.default_scene().or_else(|| document.scenes().next());
        let mut is_in_scene = vec![scene.is_none(); count];
        for root in scene.iter().flat_map(gltf::Scene::nodes) {
            is_in_scene[root.index()] = true;
        }

        let mut rig_indices = vec![0; count];
        for (node, rig_index) in rig_order.iter().zip(0..) {
            rig_indices[node.index()] = rig_index;
            if let Some(parent) = parents[node.index()] {
                is_in_scene[node.index()] |= is_in_scene[parent];
            }
        }
        Ok(Self { rig_order, rig_indices, parents, is_in_scene })
    }

    pub fn rig_index(&self, node: &gltf::Node) -> u32 {
        self.rig_indices[node.index()]
    }

    /// The nodes whose meshes, cameras and lights are shown.
    pub fn scene_nodes(&self) -> impl Iterator<Item = &gltf::Node<'a>> {
        self.rig_order.iter().filter(|node| self.is_in_scene[node.index()])
    }

    /// Every node, whether it is in the scene or not, as the rig has it.
    pub fn rig_nodes(&self) -> Vec<Node> {
        self.rig_order.iter().map(|node| self.rig_node(node)).collect()
    }

    /// The names of those nodes.
    pub fn rig_node_names(&self) -> Vec<String> {
        self.rig_order.iter().map(|node| node.name().unwrap_or_default().into()).collect()
    }

    fn rig_node(&self, node: &gltf::Node) -> Node {
        let parent = self.parents[node.index()].map(|parent| self.rig_indices[parent]);
        match node.transform() {
            Transform::Matrix { matrix } => {
                Node { parent, matrix: Some(affine(Mat4::from_cols_array_2d(&matrix))), ..Node::default() }
            }
            Transform::Decomposed { translation, rotation, scale } => Node {
                parent,
                translation: Vec3::from_array(translation).as_dvec3(),
                rotation: Quat::from_array(rotation).as_dquat().normalize(),
                scale: Vec3::from_array(scale).as_dvec3(),
                matrix: None,
            },
        }
    }

    /// The rig's nodes for a skin's joints, and their inverse bind matrices.
    pub fn skin_joints(
        &self,
        skin: &gltf::Skin,
        buffers: &Buffers,
    ) -> Result<(Vec<u32>, Vec<DAffine3>), String> {
        let joints: Vec<u32> = skin.joints().map(|joint| self.rig_index(&joint)).collect();
        let inverse_binds = match skin.inverse_bind_matrices() {
            Some(accessor) => {
                let matrices: Vec<[f32; 16]> = buffers.floats(&accessor)?;
                matrices.iter().map(Mat4::from_cols_array).map(affine).collect()
            }
            None => vec![DAffine3::IDENTITY; joints.len()],
        };
        ensure!(
            !joints.is_empty() && inverse_binds.len() >= joints.len(),
            "its skin has {} joints and {} inverse bind matrices",
            joints.len(),
            inverse_binds.len()
        );
        Ok((joints, inverse_binds))
    }
}
