//! Merges every mesh that is skinned or morphs into one.

use super::{data::Data, mesh::Source, rig::Tree};
use crate::asset::{Joint, MAX_TRIANGLES, Mesh, Pull, normal_map, standing};
use crate::error::ensure;
use glam::{DAffine3, Mat4};
use std::collections::HashMap;

/// Where a skin's joints are in the merged list, and where its bind pose stands in the asset.
#[derive(Clone, Copy)]
struct PlacedSkin {
    first_joint: u32,
    count: u32,
    placement: DAffine3,
}

#[derive(Default)]
pub struct Deforming {
    resting_nodes: Vec<DAffine3>,
    mesh: Mesh,
    joints: Vec<Joint>,
    skins: HashMap<usize, PlacedSkin>,
    /// By a skin's joint and a morph target.
    morph_joints: HashMap<(u32, u32), u32>,
}

fn inverse_binds(skin: &gltf::Skin, data: &Data) -> Result<Vec<DAffine3>, String> {
    let joints = skin.joints().len();
    let binds: Vec<DAffine3> = match skin.inverse_bind_matrices() {
        Some(matrices) => data
            .floats::<16, [f32; 16]>(&matrices)?
            .iter()
            .map(|m| DAffine3::from_mat4(Mat4::from_cols_array(m).as_dmat4()))
            .collect(),
        None => vec![DAffine3::IDENTITY; joints],
    };
    ensure!(
        joints > 0 && binds.len() >= joints,
        "its skin has {joints} joints and {} inverse bind matrices",
        binds.len()
    );
    Ok(binds)
}

impl Deforming {
    pub fn new(resting_nodes: Vec<DAffine3>) -> Self {
        Self { resting_nodes, ..Self::default() }
    }

    /// Skins have unrelated bind spaces. Each is stood where its first joint rests, so that they
    /// share one upright space of the right size, and its inverse binds undo the move.
    fn place(&mut self, nodes: &[u32], binds: &[DAffine3]) -> PlacedSkin {
        let placement = standing(self.resting_nodes[nodes[0] as usize] * binds[0]);
        let first_joint = self.joints.len() as u32;
        let joint = |(&node, &bind): (&u32, &DAffine3)| Joint {
            node,
            inverse_bind: bind * placement.inverse(),
            morph: None,
        };
        self.joints.extend(nodes.iter().zip(binds).map(joint));
        PlacedSkin { first_joint, count: nodes.len() as u32, placement }
    }

    /// Only the joints move a skinned mesh. Any other has its own node as its one joint.
    fn skin_of(&mut self, node: &gltf::Node, tree: &Tree, data: &Data) -> Result<PlacedSkin, String> {
        let Some(skin) = node.skin() else {
            return Ok(self.place(&[tree.index(node)], &[DAffine3::IDENTITY]));
        };
        if !self.skins.contains_key(&skin.index()) {
            let nodes: Vec<u32> = skin.joints().map(|joint| tree.index(&joint)).collect();
            let placed = self.place(&nodes, &inverse_binds(&skin, data)?);
            self.skins.insert(skin.index(), placed);
        }
        Ok(self.skins[&skin.index()])
    }

    fn morph_joint(&mut self, joint: u32, morph: u32) -> u32 {
        *self.morph_joints.entry((joint, morph)).or_insert_with(|| {
            self.joints.push(Joint { morph: Some(morph), ..self.joints[joint as usize] });
            self.joints.len() as u32 - 1
        })
    }

    /// The source's targets are numbered from `first_morph`.
    pub fn add(
        &mut self,
        source: Source,
        node: &gltf::Node,
        first_morph: u32,
        tree: &Tree,
        data: &Data,
    ) -> Result<(), String> {
        let (Source { mesh, mut weights, targets }, skin) = (source, self.skin_of(node, tree, data)?);
        ensure!(
            self.mesh.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "the meshes that deform have over {MAX_TRIANGLES} triangles"
        );
        self.mesh.append(&mesh, skin.placement);
        for list in &mut weights {
            if list.is_empty() || node.skin().is_none() {
                *list = vec![Pull::plain(0, 1.0)];
            }
            let total: f32 = list.iter().map(|pull| pull.weight).sum();
            for pull in list {
                ensure!(
                    pull.joint < skin.count,
                    "a vertex follows joint {}, but its skin has {}",
                    pull.joint,
                    skin.count
                );
                *pull = Pull::plain(skin.first_joint + pull.joint, pull.weight / total);
            }
        }
        let (linear, turn) = (skin.placement.matrix3, normal_map(skin.placement.matrix3));
        for (morph, target) in (first_morph..).zip(targets) {
            for (vertex, [shift, normal_shift]) in target {
                let (list, normal) = (&mut weights[vertex as usize], mesh.normals.get(vertex as usize));
                let length = normal.map_or(0.0, |normal| (turn * normal.as_dvec3()).length());
                let normal_lead = if length > 0.0 {
                    (turn * normal_shift.as_dvec3() / length).as_vec3()
                } else {
                    glam::Vec3::ZERO
                };
                let lead = (linear * shift.as_dvec3()).as_vec3();
                for slot in 0..list.partition_point(|pull| pull.weight > 0.0) {
                    let Pull { joint, weight, .. } = list[slot];
                    let joint = self.morph_joint(joint, morph);
                    list.push(Pull {
                        joint,
                        weight: 0.0,
                        lead: lead * weight,
                        normal_lead: normal_lead * weight,
                    });
                }
            }
        }
        weights.into_iter().for_each(|pulls| self.mesh.binding.push(pulls));
        Ok(())
    }

    pub fn finish(self) -> (Option<Mesh>, Vec<Joint>) {
        ((!self.mesh.triangles.is_empty()).then_some(self.mesh), self.joints)
    }
}
