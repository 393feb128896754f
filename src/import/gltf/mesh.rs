//! Meshes, and the merging of all skinned ones into a single mesh.

use super::{data::Data, material::uv_set, rig::Tree};
use crate::asset::{Influence, Joint, MAX_TRIANGLES, Mesh, Skin};
use crate::error::ensure;
use crate::import::Ignored;
use glam::{DAffine3, Mat4, Vec3};
use gltf::{Primitive, Semantic, mesh::Mode};
use std::collections::HashMap;

/// For each vertex, its influences by the joint numbers of its own skin.
type Weights = Vec<Vec<Influence>>;

fn triangles(mode: Mode, indices: &[u32]) -> Result<Vec<[u32; 3]>, String> {
    let runs = indices.windows(3);
    Ok(match mode {
        Mode::TriangleStrip => {
            runs.enumerate().map(|(i, run)| [run[0], run[1 + i % 2], run[2 - i % 2]]).collect()
        }
        Mode::TriangleFan => runs.map(|run| [run[1], run[2], indices[0]]).collect(),
        _ => {
            ensure!(indices.len().is_multiple_of(3), "{} indices do not make whole triangles", indices.len());
            indices.as_chunks().0.to_vec()
        }
    })
}

fn weights(primitive: &Primitive, vertices: usize, data: &Data) -> Result<Weights, String> {
    let mut lists = vec![Vec::new(); vertices];
    let sets = (0..)
        .map_while(|set| primitive.get(&Semantic::Joints(set)).zip(primitive.get(&Semantic::Weights(set))));
    for (joints, weights) in sets {
        let (joints, weights) = (data.integers::<4>(&joints)?, data.floats::<4, [f32; 4]>(&weights)?);
        ensure!(
            joints.len() == vertices && weights.len() == vertices,
            "its joints and weights do not match its vertices"
        );
        ensure!(
            weights.as_flattened().iter().all(|weight| weight.is_finite()),
            "a skin weight is not a number"
        );
        for (list, (joints, weights)) in lists.iter_mut().zip(joints.into_iter().zip(weights)) {
            list.extend(
                joints
                    .into_iter()
                    .zip(weights)
                    .filter(|pull| pull.1 > 0.0)
                    .map(|(joint, weight)| Influence { joint, weight }),
            );
        }
    }
    Ok(lists)
}

/// `morph` holds the weights that the mesh's morph targets rest at.
pub fn read(
    source: &gltf::Mesh,
    morph: &[f32],
    default_material: usize,
    data: &Data,
    ignored: &mut Ignored,
) -> Result<(Mesh, Weights), String> {
    let (mut whole, mut all_weights) = (Mesh::default(), Weights::new());
    for primitive in source.primitives() {
        if !matches!(primitive.mode(), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan) {
            ignored.insert("points and lines".into());
            continue;
        }
        let mut mesh = Mesh {
            positions: data.floats(&primitive.get(&Semantic::Positions).ok_or("it has no positions")?)?,
            ..Mesh::default()
        };
        if let Some(normals) = primitive.get(&Semantic::Normals) {
            mesh.normals = data.floats(&normals)?;
        }
        if let Some(uvs) =
            uv_set(&primitive.material()).and_then(|set| primitive.get(&Semantic::TexCoords(set)))
        {
            mesh.uvs = data.floats(&uvs)?;
        }
        if let Some(colors) = primitive.get(&Semantic::Colors(0)) {
            mesh.colors = data.quads(&colors)?.into_iter().map(Mesh::encode_color).collect();
        }
        for (target, &weight) in primitive.morph_targets().zip(morph).filter(|target| *target.1 != 0.0) {
            for (values, shifts) in
                [(&mut mesh.positions, target.positions()), (&mut mesh.normals, target.normals())]
            {
                let Some(shifts) = shifts else { continue };
                values
                    .iter_mut()
                    .zip(data.floats::<3, Vec3>(&shifts)?)
                    .for_each(|(value, shift)| *value += shift * weight);
            }
        }
        let indices = match primitive.indices() {
            Some(indices) => data.integers::<1>(&indices)?.into_flattened(),
            None => (0..mesh.positions.len() as u32).collect(),
        };
        mesh.triangles = triangles(primitive.mode(), &indices)?;
        mesh.materials =
            vec![primitive.material().index().unwrap_or(default_material) as u32; mesh.triangles.len()];
        mesh.check_geometry()?;
        ensure!(
            whole.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "it has over {MAX_TRIANGLES} triangles"
        );
        all_weights.extend(weights(&primitive, mesh.positions.len(), data)?);
        whole.append(&mesh, DAffine3::IDENTITY);
    }
    Ok((whole, all_weights))
}

/// Where a skin's joints are in the merged list, and where its bind pose stands in the asset.
#[derive(Clone, Copy)]
struct PlacedSkin {
    first_joint: u32,
    placement: DAffine3,
}

pub struct Skinned {
    resting_nodes: Vec<DAffine3>,
    mesh: Mesh,
    weights: Weights,
    joints: Vec<Joint>,
    skins: HashMap<usize, PlacedSkin>,
}

impl Skinned {
    pub fn new(resting_nodes: Vec<DAffine3>) -> Self {
        Self {
            resting_nodes,
            mesh: Mesh::default(),
            weights: Vec::new(),
            joints: Vec::new(),
            skins: HashMap::new(),
        }
    }

    /// Skins have unrelated bind spaces. Each is stood where its first joint rests, so that they
    /// share one upright space of the right size, and its inverse binds undo the move.
    fn place(&mut self, skin: &gltf::Skin, tree: &Tree, data: &Data) -> Result<PlacedSkin, String> {
        let nodes: Vec<u32> = skin.joints().map(|joint| tree.index(&joint)).collect();
        let binds: Vec<DAffine3> = match skin.inverse_bind_matrices() {
            Some(matrices) => data
                .floats::<16, [f32; 16]>(&matrices)?
                .iter()
                .map(|m| DAffine3::from_mat4(Mat4::from_cols_array(m).as_dmat4()))
                .collect(),
            None => vec![DAffine3::IDENTITY; nodes.len()],
        };
        ensure!(
            !nodes.is_empty() && binds.len() >= nodes.len(),
            "its skin has {} joints and {} inverse bind matrices",
            nodes.len(),
            binds.len()
        );
        let resting = self.resting_nodes[nodes[0] as usize] * binds[0];
        let placement = if resting.matrix3.determinant().is_normal() { resting } else { DAffine3::IDENTITY };
        let first_joint = self.joints.len() as u32;
        self.joints.extend(
            nodes
                .iter()
                .zip(binds)
                .map(|(&node, bind)| Joint { node, inverse_bind: bind * placement.inverse() }),
        );
        Ok(PlacedSkin { first_joint, placement })
    }

    /// Only the joints move a skinned mesh; its own node does not.
    pub fn add(
        &mut self,
        (mesh, weights): (Mesh, Weights),
        skin: &gltf::Skin,
        tree: &Tree,
        data: &Data,
    ) -> Result<(), String> {
        if !self.skins.contains_key(&skin.index()) {
            let placed = self.place(skin, tree, data)?;
            self.skins.insert(skin.index(), placed);
        }
        let (placed, joints) = (self.skins[&skin.index()], skin.joints().len() as u32);
        ensure!(
            self.mesh.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "the skins have over {MAX_TRIANGLES} triangles"
        );
        self.mesh.append(&mesh, placed.placement);
        for mut list in weights {
            if list.is_empty() {
                list.push(Influence { joint: 0, weight: 1.0 });
            }
            let total: f32 = list.iter().map(|pull| pull.weight).sum();
            for pull in &mut list {
                ensure!(
                    pull.joint < joints,
                    "a vertex follows joint {}, but its skin has {joints}",
                    pull.joint
                );
                *pull = Influence { joint: placed.first_joint + pull.joint, weight: pull.weight / total };
            }
            self.weights.push(list);
        }
        Ok(())
    }

    pub fn finish(self) -> (Option<Mesh>, Vec<Joint>) {
        let mesh = Mesh { skin: Skin::from_lists(&self.weights), ..self.mesh };
        ((!mesh.triangles.is_empty()).then_some(mesh), self.joints)
    }
}
