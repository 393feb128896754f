//! Merges every mesh that is skinned or morphs into one.

use crate::asset::{Joint, JointTerm, MAX_TRIANGLES, Mesh, normal_map, standing};
use crate::error::ensure;
use glam::{DAffine3, Vec3};
use std::collections::HashMap;

/// For each vertex, its pulls by the joint numbers of its own skin. One with none follows the first joint.
pub type Weights = Vec<Vec<JointTerm>>;

/// The vertices that a morph target moves, each with the shifts of its position and its normal.
pub type Target = Vec<(u32, [Vec3; 2])>;

#[derive(Clone, Default)]
pub struct Source {
    /// With its morph targets at rest.
    pub mesh: Mesh,
    pub weights: Weights,
    /// Only those that move.
    pub targets: Vec<Target>,
}

/// Where a skin's joints are in the merged list, and where its bind pose stands in the asset.
#[derive(Clone, Copy)]
pub struct PlacedSkin {
    first_joint: u32,
    count: u32,
    placement: DAffine3,
}

#[derive(Default)]
pub struct Deforming {
    resting_nodes: Vec<DAffine3>,
    mesh: Mesh,
    joints: Vec<Joint>,
    /// By a skin's joint and a morph target.
    morph_joints: HashMap<(u32, u32), u32>,
}

/// A target's shifts of a vertex that has this normal, once its mesh is placed.
pub fn placed_shifts(
    [shift, normal_shift]: [Vec3; 2],
    normal: Option<&Vec3>,
    placement: DAffine3,
) -> [Vec3; 2] {
    let turn = normal_map(placement.matrix3);
    let length = normal.map_or(0.0, |normal| (turn * normal.as_dvec3()).length());
    let normal_shift =
        if length > 0.0 { (turn * normal_shift.as_dvec3() / length).as_vec3() } else { Vec3::ZERO };
    [(placement.matrix3 * shift.as_dvec3()).as_vec3(), normal_shift]
}

impl Deforming {
    pub fn new(resting_nodes: Vec<DAffine3>) -> Self {
        Self { resting_nodes, ..Self::default() }
    }

    /// Skins have unrelated bind spaces. Each is stood where its first joint rests, so that they
    /// share one upright space of the right size, and its inverse binds undo the move.
    pub fn place(&mut self, nodes: &[u32], inverse_binds: &[DAffine3]) -> PlacedSkin {
        let placement = standing(self.resting_nodes[nodes[0] as usize] * inverse_binds[0]);
        let first_joint = self.joints.len() as u32;
        let joint = |(&node, &bind): (&u32, &DAffine3)| Joint {
            node,
            inverse_bind: bind * placement.inverse(),
            morph: None,
        };
        self.joints.extend(nodes.iter().zip(inverse_binds).map(joint));
        PlacedSkin { first_joint, count: nodes.len() as u32, placement }
    }

    /// For a mesh with no skin, whose node is its one joint.
    pub fn place_on(&mut self, node: u32) -> PlacedSkin {
        self.place(&[node], &[DAffine3::IDENTITY])
    }

    fn morph_joint(&mut self, joint: u32, morph: u32) -> u32 {
        *self.morph_joints.entry((joint, morph)).or_insert_with(|| {
            self.joints.push(Joint { morph: Some(morph), ..self.joints[joint as usize] });
            self.joints.len() as u32 - 1
        })
    }

    /// The source's targets are numbered from `first_morph`.
    pub fn add(&mut self, source: Source, skin: PlacedSkin, first_morph: u32) -> Result<(), String> {
        let Source { mesh, mut weights, targets } = source;
        ensure!(
            self.mesh.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "the meshes that deform have over {MAX_TRIANGLES} triangles"
        );
        self.mesh.append(&mesh, skin.placement);
        weights.resize(mesh.positions.len(), vec![]);
        for list in &mut weights {
            if list.is_empty() {
                *list = vec![JointTerm::plain(0, 1.0)];
            }
            let total: f32 = list.iter().map(|pull| pull.weight).sum();
            for pull in list {
                ensure!(
                    pull.joint < skin.count,
                    "a vertex follows joint {}, but its skin has {}",
                    pull.joint,
                    skin.count
                );
                *pull = JointTerm::plain(skin.first_joint + pull.joint, pull.weight / total);
            }
        }
        for (morph, target) in (first_morph..).zip(targets) {
            for (vertex, shifts) in target {
                let list = &mut weights[vertex as usize];
                let [lead, normal_lead] =
                    placed_shifts(shifts, mesh.normals.get(vertex as usize), skin.placement);
                for slot in 0..list.partition_point(|pull| pull.weight > 0.0) {
                    let JointTerm { joint, weight, .. } = list[slot];
                    let joint = self.morph_joint(joint, morph);
                    list.push(JointTerm {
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
