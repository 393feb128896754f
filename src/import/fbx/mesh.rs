//! A mesh with its skin and its blend shapes.

use super::{Weights, affine, single};
use crate::asset::{JointTerm, Mesh, Rig};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::blend::BlendShape;
use crate::import::deforming::{Deforming, Source};
use crate::import::surface::Surface;
use glam::{DAffine3, DVec2, DVec4, Vec3};

fn surface(mesh: &ufbx::Mesh, materials: &[u32]) -> Surface {
    let corners = || {
        mesh.faces
            .iter()
            .flat_map(|face| face.index_begin as usize..(face.index_begin + face.num_indices) as usize)
    };
    let having = |exists: bool| corners().filter(move |_| exists);
    let material = |face| mesh.face_material.get(face).and_then(|&slot| materials.get(slot as usize));
    let (uv, color) = (
        |own: ufbx::Vec2| DVec2::new(own.x, own.y),
        |own: ufbx::Vec4| DVec4::new(own.x, own.y, own.z, own.w),
    );
    Surface {
        points: mesh.vertices.iter().map(single).collect(),
        sizes: mesh.faces.iter().map(|face| face.num_indices).collect(),
        corners: corners().map(|corner| mesh.vertex_indices[corner]).collect(),
        materials: (0..mesh.num_faces).map(|face| *material(face).unwrap_or(&materials[0])).collect(),
        normals: having(mesh.vertex_normal.exists)
            .map(|corner| single(&mesh.vertex_normal[corner]))
            .collect(),
        uvs: having(mesh.vertex_uv.exists).map(|corner| uv(mesh.vertex_uv[corner]).as_vec2()).collect(),
        // A material would not show them.
        colors: having(mesh.vertex_color.exists && mesh.materials.is_empty())
            .map(|corner| color(mesh.vertex_color[corner]).as_vec4())
            .collect(),
        clockwise: false,
    }
}

fn blend_shape(channel: &ufbx::BlendChannel, weights: &Weights, clips: usize) -> BlendShape {
    let stop = |key: &ufbx::BlendKeyframe| {
        let shape = &key.shape;
        let shifts = shape.offset_vertices.iter().zip(&shape.position_offsets).enumerate().map(
            |(i, (&point, shift))| {
                let share = shape.offset_weights.get(i).map_or(1.0, |&share| share as f32);
                (
                    point,
                    [single(shift), shape.normal_offsets.get(i).map_or(Vec3::ZERO, single)]
                        .map(|own| own * share),
                )
            },
        );
        (key.target_weight as f32, shifts.collect())
    };
    let curve = |clip| weights.get(&(clip, channel.element.element_id)).cloned().unwrap_or_default();
    BlendShape {
        stops: channel.keyframes.iter().map(stop).collect(),
        rest: channel.weight as f32,
        curves: (0..clips).map(curve).collect(),
    }
}

/// Returns a mesh that is rigid, and adds any other to `deforming`.
pub fn read(
    mesh: &ufbx::Mesh,
    node: u32,
    materials: &[u32],
    weights: &Weights,
    rig: &mut Rig,
    deforming: &mut Deforming,
    ignored: &mut Ignored,
) -> Result<Option<Mesh>, String> {
    ensure!(
        mesh.cache_deformers.is_empty(),
        "it is moved by a geometry cache, which is not supported; export Alembic"
    );
    ensure!(mesh.skin_deformers.len() < 2, "it has more than one skin, which is not supported");
    let surface = surface(mesh, materials);
    surface.check()?;
    let ((polygons, points), first_morph) = (surface.welded()?, rig.morphs.len() as u32);
    let mut source = Source { mesh: polygons.triangulated(ignored)?, ..Source::default() };
    for channel in mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels) {
        blend_shape(channel, weights, rig.clips.len()).add_to(&mut source, &points, rig, node)?;
    }
    let skin = match mesh.skin_deformers.first().filter(|skin| !skin.clusters.is_empty()) {
        None if source.targets.is_empty() => return Ok(Some(source.mesh)),
        None => deforming.place_on(node),
        Some(skin) => {
            if matches!(skin.skinning_method, ufbx::SkinningMethod::DualQuaternion) || skin.num_dq_weights > 0
            {
                ignored.insert("dual quaternions, so skins blend linearly".into());
            }
            let joints = skin.clusters.iter().map(|cluster| {
                (
                    cluster.bone_node.as_ref().map_or(node, |bone| bone.element.typed_id),
                    affine(&cluster.geometry_to_bone),
                )
            });
            // A vertex that no bone pulls stays with its mesh's node, which is the last joint.
            let (nodes, binds): (Vec<u32>, Vec<DAffine3>) =
                joints.chain([(node, DAffine3::IDENTITY)]).unzip();
            let pulls = |&point: &u32| {
                let own = skin.vertices.get(point as usize).map_or(&[][..], |vertex| {
                    &skin.weights.as_ref()[vertex.weight_begin as usize..][..vertex.num_weights as usize]
                });
                let pulls = own.iter().map(|pull| JointTerm::plain(pull.cluster_index, pull.weight as f32));
                let pulls: Vec<JointTerm> = pulls.filter(|pull| pull.weight > 0.0).collect();
                if pulls.is_empty() { vec![JointTerm::plain(nodes.len() as u32 - 1, 1.0)] } else { pulls }
            };
            source.weights = points.iter().map(pulls).collect();
            deforming.place(&nodes, &binds)
        }
    };
    deforming.add(source, skin, first_morph).map(|()| None)
}
