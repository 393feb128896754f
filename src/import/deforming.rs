//! Merges all of a model's meshes that are skinned or morphed into one, which is `Asset::deforming`.

use crate::asset::{DualBlend, Joint, JointTerm, MAX_TRIANGLES, Mesh, bind_transform, normal_matrix};
use crate::error::ensure;
use glam::{DAffine3, Vec3};
use std::collections::HashMap;

/// Each vertex's skin weights, with the joints numbered as in its own skin. A vertex that has none follows the
/// skin's first joint.
pub type Weights = Vec<Vec<JointTerm>>;

/// A morph target: the vertices that it moves, each with the offsets of its position and its normal.
pub type Target = Vec<(u32, [Vec3; 2])>;

/// One mesh of a file, with what deforms it, before it is merged.
#[derive(Clone, Default)]
pub struct Source {
    /// The mesh, into which each morph target's resting or stored weight is baked.
    pub mesh: Mesh,
    pub weights: Weights,
    /// Each vertex's share of dual-quaternion skinning. One that has none is skinned linearly.
    pub dual_shares: Vec<f32>,
    /// The morph targets that some clip moves.
    pub targets: Vec<Target>,
}

/// A skin whose joints have been added to the merged list.
#[derive(Clone, Copy)]
pub struct PlacedSkin {
    first_joint: u32,
    joint_count: u32,
    /// The transform from the skin's bind space to the merged mesh's.
    placement: DAffine3,
}

/// The merged mesh and its joints, while they are being built.
#[derive(Default)]
pub struct DeformingMeshBuilder {
    /// Each node's transform to the asset's space when no clip plays.
    resting_nodes: Vec<DAffine3>,
    mesh: Mesh,
    joints: Vec<Joint>,
    /// For each pair of a skin's joint and a morph target, the further joint that carries that target's offsets.
    morph_joints: HashMap<(u32, u32), u32>,
}

/// A morph target's offsets of a vertex that has this normal, once its mesh is transformed by `placement`.
pub fn placed_offsets(
    [offset, normal_offset]: [Vec3; 2],
    normal: Option<&Vec3>,
    placement: DAffine3,
) -> [Vec3; 2] {
    let placed_offset = placement.matrix3 * offset.as_dvec3();

    // The placed normal is brought to unit length, so its offset is scaled alike.
    let normal_matrix = normal_matrix(placement.matrix3);
    let length = normal.map_or(0.0, |normal| (normal_matrix * normal.as_dvec3()).length());
    let placed_normal_offset =
        if length > 0.0 { (normal_matrix * normal_offset.as_dvec3() / length).as_vec3() } else { Vec3::ZERO };
    [placed_offset.as_vec3(), placed_normal_offset]
}

impl PlacedSkin {
    /// Renumbers one vertex's joints for the merged list, and makes its weights sum to one.
    fn renumber_and_normalize(&self, terms: &mut Vec<JointTerm>) -> Result<(), String> {
        if terms.is_empty() {
            *terms = vec![JointTerm::plain(0, 1.0)];
        }
        let total: f32 = terms.iter().map(|term| term.weight).sum();
        for term in terms {
            ensure!(
                term.joint < self.joint_count,
                "a vertex follows joint {}, but its skin has {}",
                term.joint,
                self.joint_count
            );
            *term = JointTerm::plain(self.first_joint + term.joint, term.weight / total);
        }
        Ok(())
    }
}

impl DeformingMeshBuilder {
    pub fn new(resting_nodes: Vec<DAffine3>) -> Self {
        Self { resting_nodes, ..Self::default() }
    }

    /// Adds a skin's joints, each of which is a node and an inverse bind matrix.
    ///
    /// Skins have unrelated bind spaces. Each is placed where its first joint rests, so that they share one upright
    /// space of the right size, and its inverse bind matrices undo that placement.
    pub fn place(&mut self, nodes: &[u32], inverse_binds: &[DAffine3]) -> PlacedSkin {
        let placement = bind_transform(self.resting_nodes[nodes[0] as usize] * inverse_binds[0]);
        let undo_placement = placement.inverse();
        let first_joint = self.joints.len() as u32;
        for (&node, &inverse_bind) in nodes.iter().zip(inverse_binds) {
            self.joints.push(Joint { node, inverse_bind: inverse_bind * undo_placement, morph: None });
        }
        PlacedSkin { first_joint, joint_count: nodes.len() as u32, placement }
    }

    /// Adds a skin for a mesh that has none. Its one joint is the mesh's own node.
    pub fn place_unskinned(&mut self, node: u32) -> PlacedSkin {
        self.place(&[node], &[DAffine3::IDENTITY])
    }

    fn morph_joint(&mut self, joint: u32, morph: u32) -> u32 {
        *self.morph_joints.entry((joint, morph)).or_insert_with(|| {
            self.joints.push(Joint { morph: Some(morph), ..self.joints[joint as usize] });
            self.joints.len() as u32 - 1
        })
    }

    /// Adds a morph target's offsets to one vertex's terms. The offsets are skinned as the vertex is, so each of its
    /// joints carries its share of them. The skin's terms come first, and only they have weights.
    fn add_morph_terms(
        &mut self,
        terms: &mut Vec<JointTerm>,
        morph: u32,
        [offset, normal_offset]: [Vec3; 2],
    ) {
        let skin_term_count = terms.partition_point(|term| term.weight > 0.0);
        for index in 0..skin_term_count {
            let JointTerm { joint, weight, .. } = terms[index];
            terms.push(JointTerm {
                joint: self.morph_joint(joint, morph),
                weight: 0.0,
                offset: offset * weight,
                normal_offset: normal_offset * weight,
            });
        }
    }

    /// Merges a mesh that `skin` moves. The rig numbers the source's morph targets from `first_morph`.
    pub fn add(&mut self, source: Source, skin: PlacedSkin, first_morph: u32) -> Result<(), String> {
        let Source { mesh, mut weights, dual_shares, targets } = source;
        ensure!(
            self.mesh.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "the meshes that deform have over {MAX_TRIANGLES} triangles"
        );
        self.mesh.append(&mesh, skin.placement);

        weights.resize(mesh.positions.len(), vec![]);
        for terms in &mut weights {
            skin.renumber_and_normalize(terms)?;
        }
        for (morph, target) in (first_morph..).zip(targets) {
            for (vertex, offsets) in target {
                let offsets = placed_offsets(offsets, mesh.normals.get(vertex as usize), skin.placement);
                self.add_morph_terms(&mut weights[vertex as usize], morph, offsets);
            }
        }
        let pivot = skin.placement.translation.as_vec3();
        for (vertex, terms) in weights.into_iter().enumerate() {
            let share = dual_shares.get(vertex).copied().unwrap_or(0.0);
            self.mesh.binding.push_blended(terms, DualBlend { pivot, share });
        }
        Ok(())
    }

    /// The merged mesh, unless nothing deforms, and the rig's joints.
    pub fn finish(self) -> (Option<Mesh>, Vec<Joint>) {
        (Some(self.mesh).filter(|mesh| !mesh.is_empty()), self.joints)
    }
}
