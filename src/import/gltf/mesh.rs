//! Meshes, with their skin weights and the morph targets that clips move.

use super::{data::Data, material::Needs};
use crate::asset::{JointTerm, MAX_TRIANGLES, Mesh};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::deforming::{Source, Target, Weights};
use glam::{DAffine3, Vec3};
use gltf::{Primitive, Semantic, mesh::Mode};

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
                    .map(|(joint, weight)| JointTerm::plain(joint, weight)),
            );
        }
    }
    Ok(lists)
}

/// `morph` holds the weights that the mesh's morph targets rest at, and `moving` the targets to keep.
pub fn read(
    source: &gltf::Mesh,
    morph: &[f32],
    moving: &[usize],
    needs: &[Needs],
    data: &Data,
    ignored: &mut Ignored,
) -> Result<Source, String> {
    let (mut whole, mut all_weights) = (Mesh::default(), Weights::new());
    let mut targets = vec![Target::new(); moving.len()];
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
        let material = primitive.material().index().unwrap_or(needs.len() - 1);
        if let Some(tangents) = primitive.get(&Semantic::Tangents).filter(|_| needs[material].tangents) {
            mesh.tangents = data.floats::<4, [f32; 4]>(&tangents)?;
        }
        if let Some(uvs) = primitive.get(&Semantic::TexCoords(needs[material].uv_set.unwrap_or(0))) {
            mesh.uvs = data.floats(&uvs)?;
        }
        if let Some(colors) = primitive.get(&Semantic::Colors(0)) {
            mesh.colors = data.quads(&colors)?.into_iter().map(Mesh::encode_color).collect();
        }
        for (number, target) in primitive.morph_targets().enumerate() {
            let (weight, kept) = (morph.get(number).copied().unwrap_or(0.0), moving.binary_search(&number));
            if weight == 0.0 && kept.is_err() {
                continue;
            }
            let count = mesh.positions.len();
            let read = |shifts: Option<gltf::Accessor>| match shifts {
                Some(shifts) if shifts.count() != count => {
                    Err(format!("morph target {number} does not match its vertices"))
                }
                Some(shifts) => data.floats::<3, Vec3>(&shifts),
                None => Ok(vec![Vec3::ZERO; count]),
            };
            let (positions, normals) = (read(target.positions())?, read(target.normals())?);
            for (values, shifts) in [(&mut mesh.positions, &positions), (&mut mesh.normals, &normals)] {
                values.iter_mut().zip(shifts).for_each(|(value, shift)| *value += *shift * weight);
            }
            if let Ok(kept) = kept {
                // Appending the mesh will bring its normals to unit length.
                let scale = |vertex: usize| {
                    mesh.normals.get(vertex).map_or(0.0, |normal| {
                        normal.normalize_or_zero().length() / normal.length().max(1e-20)
                    })
                };
                let shifts = (0..count).map(|vertex| [positions[vertex], normals[vertex] * scale(vertex)]);
                targets[kept].extend(
                    (whole.positions.len() as u32..).zip(shifts).filter(|shift| shift.1 != [Vec3::ZERO; 2]),
                );
            }
        }
        let indices = match primitive.indices() {
            Some(indices) => data.integers::<1>(&indices)?.into_flattened(),
            None => (0..mesh.positions.len() as u32).collect(),
        };
        mesh.triangles = triangles(primitive.mode(), &indices)?;
        mesh.materials = vec![material as u32; mesh.triangles.len()];
        mesh.check_geometry()?;
        ensure!(
            whole.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "it has over {MAX_TRIANGLES} triangles"
        );
        all_weights.extend(weights(&primitive, mesh.positions.len(), data)?);
        whole.append(&mesh, DAffine3::IDENTITY);
    }
    Ok(Source { mesh: whole, weights: all_weights, targets })
}
