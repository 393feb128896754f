//! A mesh's faces, its blend shapes and its skin. FBX's control points are the points of a `Surface`.

use super::animation::BlendCurves;
use super::math::{daffine3, vec2, vec3, vec4};
use crate::asset::{BorderRule, INFINITELY_SHARP, JointTerm, Rules, SeamRule};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::blend_shape::BlendShape;
use crate::import::deforming::{Source, Target, Weights};
use crate::import::surface::Surface;
use glam::{DAffine3, Vec3};

/// How a mesh is subdivided, if its file gives it any levels and shows them. FBX has creases from zero to one.
fn subdivision_rules(mesh: &ufbx::Mesh) -> Option<Rules> {
    use ufbx::SubdivisionDisplayMode::{HullAndSmooth, Smooth};
    let levels = mesh.subdivision_preview_levels.max(mesh.subdivision_render_levels);
    if levels == 0 || !matches!(mesh.subdivision_display_mode, HullAndSmooth | Smooth) {
        return None;
    }
    let sharpness = |crease: f64| (crease > 0.0).then(|| crease.min(1.0) as f32 * INFINITELY_SHARP);
    let point = |corner: u32| mesh.vertex_indices.get(corner as usize).copied();
    let creased_edge =
        |(edge, &crease): (&ufbx::Edge, &f64)| Some(([point(edge.a)?, point(edge.b)?], sharpness(crease)?));
    let sharp_corner = |corner: usize| Some((point(corner as u32)?, sharpness(mesh.vertex_crease[corner])?));
    let corners_with_creases = if mesh.vertex_crease.exists { 0..mesh.num_indices } else { 0..0 };
    let has_sharp_corners = mesh.subdivision_boundary == ufbx::SubdivisionBoundary::SharpCorners;
    Some(Rules {
        is_stated: true,
        borders: if has_sharp_corners { BorderRule::EdgesAndCorners } else { BorderRule::Edges },
        seams: SeamRule::Boundaries,
        creases: mesh.edges.iter().zip(mesh.edge_crease.iter()).filter_map(creased_edge).collect(),
        corners: corners_with_creases.filter_map(sharp_corner).collect(),
        ..Rules::default()
    })
}

/// A mesh's faces and their attributes. `materials` has the asset's material for each of the node's slots.
fn surface(mesh: &ufbx::Mesh, materials: &[u32]) -> Surface {
    let corners_of =
        |face: &ufbx::Face| face.index_begin as usize..(face.index_begin + face.num_indices) as usize;
    let corners = || mesh.faces.iter().flat_map(corners_of);
    let material_of = |face: usize| {
        let in_slot = mesh.face_material.get(face).and_then(|&slot| materials.get(slot as usize));
        *in_slot.unwrap_or(&materials[0])
    };
    let mut surface = Surface {
        points: mesh.vertices.iter().copied().map(vec3).collect(),
        sizes: mesh.faces.iter().map(|face| face.num_indices).collect(),
        corners: corners().map(|corner| mesh.vertex_indices[corner]).collect(),
        materials: (0..mesh.num_faces).map(material_of).collect(),
        rules: subdivision_rules(mesh),
        ..Surface::default()
    };
    if mesh.vertex_normal.exists {
        surface.normals = corners().map(|corner| vec3(mesh.vertex_normal[corner])).collect();
    }
    if mesh.vertex_uv.exists {
        surface.uvs = corners().map(|corner| vec2(mesh.vertex_uv[corner])).collect();
    }
    // A material would not show vertex colours, so only a mesh that has none keeps them.
    if mesh.vertex_color.exists && mesh.materials.is_empty() {
        surface.colors = corners().map(|corner| vec4(mesh.vertex_color[corner])).collect();
    }
    surface
}

/// A mesh's triangles with nothing yet that deforms them, and the control point of each of its vertices.
pub fn read_geometry(
    mesh: &ufbx::Mesh,
    materials: &[u32],
    ignored: &mut Ignored,
) -> Result<(Source, Vec<u32>), String> {
    ensure!(
        mesh.cache_deformers.is_empty(),
        "it is moved by a geometry cache, which is not supported; export Alembic"
    );
    ensure!(mesh.skin_deformers.len() < 2, "it has more than one skin, which is not supported");
    let surface = surface(mesh, materials);
    surface.check()?;
    let (polygons, vertex_points) = surface.welded()?;
    let source = Source { mesh: polygons.triangulated(ignored)?, ..Source::default() };
    Ok((source, vertex_points))
}

/// The control points that a shape moves, each with the offsets of its position and its normal.
fn shape_offsets(shape: &ufbx::BlendShape) -> Target {
    let moved_points = shape.offset_vertices.iter().zip(&shape.position_offsets);
    let mut target = Target::with_capacity(shape.offset_vertices.len());
    for (index, (&point, &offset)) in moved_points.enumerate() {
        let normal_offset = shape.normal_offsets.get(index).copied().map_or(Vec3::ZERO, vec3);
        let weight = shape.offset_weights.get(index).map_or(1.0, |&weight| weight as f32);
        target.push((point, [vec3(offset) * weight, normal_offset * weight]));
    }
    target
}

/// A blend channel, whose "keyframes" are its full shape and its in-betweens.
pub fn blend_shape(channel: &ufbx::BlendChannel, curves: &BlendCurves, clip_count: usize) -> BlendShape {
    let stop =
        |keyframe: &ufbx::BlendKeyframe| (keyframe.target_weight as f32, shape_offsets(&keyframe.shape));
    let curve_in = |clip| curves.get(&(clip, channel.element.element_id)).cloned().unwrap_or_default();
    BlendShape {
        name: channel.element.name.to_string(),
        modelled_name: channel.element.name.rsplit('.').next().unwrap_or_default().into(),
        stops: channel.keyframes.iter().map(stop).collect(),
        rest: channel.weight as f32,
        curves: (0..clip_count).map(curve_in).collect(),
    }
}

/// A skin deformer, with a joint for each of its clusters and a last one for the mesh's own node.
pub struct Skin {
    pub joint_nodes: Vec<u32>,
    pub inverse_binds: Vec<DAffine3>,
    pub weights: Weights,
    pub dual_shares: Vec<f32>,
}

/// A control point's weights that are not zero.
fn point_weights(skin: &ufbx::SkinDeformer, point: u32) -> Vec<JointTerm> {
    let Some(vertex) = skin.vertices.get(point as usize) else { return vec![] };
    let weights = &skin.weights.as_ref()[vertex.weight_begin as usize..][..vertex.num_weights as usize];
    let terms = weights.iter().map(|entry| JointTerm::plain(entry.cluster_index, entry.weight as f32));
    terms.filter(|term| term.weight > 0.0).collect()
}

/// A control point's share of dual quaternions. Only a blended skin heeds the weights that were painted for that.
fn dual_share(skin: &ufbx::SkinDeformer, point: u32) -> f32 {
    match skin.skinning_method {
        ufbx::SkinningMethod::Linear | ufbx::SkinningMethod::Rigid => 0.0,
        ufbx::SkinningMethod::DualQuaternion => 1.0,
        ufbx::SkinningMethod::BlendedDqLinear => {
            skin.vertices.get(point as usize).map_or(0.0, |vertex| vertex.dq_weight as f32)
        }
    }
}

/// Reads the skin of the mesh at `mesh_node`, whose vertices were welded from these control points.
pub fn read_skin(skin: &ufbx::SkinDeformer, mesh_node: u32, vertex_points: &[u32]) -> Skin {
    let mut joint_nodes = Vec::new();
    let mut inverse_binds = Vec::new();
    for cluster in &skin.clusters {
        joint_nodes.push(cluster.bone_node.as_ref().map_or(mesh_node, |bone| bone.element.typed_id));
        inverse_binds.push(daffine3(&cluster.geometry_to_bone));
    }

    // A vertex that no bone moves stays with its mesh's node.
    let mesh_joint = joint_nodes.len() as u32;
    joint_nodes.push(mesh_node);
    inverse_binds.push(DAffine3::IDENTITY);
    let vertex_weights = |&point: &u32| {
        let terms = point_weights(skin, point);
        if terms.is_empty() { vec![JointTerm::plain(mesh_joint, 1.0)] } else { terms }
    };
    Skin {
        joint_nodes,
        inverse_binds,
        weights: vertex_points.iter().map(vertex_weights).collect(),
        dual_shares: vertex_points.iter().map(|&point| dual_share(skin, point)).collect(),
    }
}
