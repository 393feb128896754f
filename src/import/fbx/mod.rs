//! FBX, through ufbx: nodes, meshes, takes, cameras and lights, in metres with Y up.

mod animation;
mod load;
mod material;
mod math;
mod mesh;
mod unread;

use super::Ignored;
use super::deforming::DeformingMeshBuilder;
use crate::asset::{Asset, BodyShape, Camera, Emitter, Light, LightKind, Node, Part, Projection};
use crate::loader::Folder;
use animation::BlendCurves;
use material::Materials;
use math::{dquat, dvec3};
use std::collections::HashMap;

pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<Asset, String> {
    let scene = load::load_scene(bytes)?;
    let (clips, blend_curves) = animation::bake_takes(&scene, bytes.len(), ignored)?;
    let mut asset = Asset::default();
    asset.rig.clips = clips;
    // ufbx lists parents before their children, as a rig does, so a node's `typed_id` is its index in the rig.
    asset.rig.nodes = scene.nodes.iter().map(|node| rig_node(node)).collect();
    asset.rig.node_names = scene.nodes.iter().map(|node| node.element.name.to_string()).collect();

    let mut meshes = MeshPlacer {
        blend_curves,
        body_shapes: &folder.loader.body_shapes,
        materials: Materials::new(folder),
        deforming: DeformingMeshBuilder::new(asset.rig.node_transforms(None, 0.0)),
        rigid_meshes: HashMap::new(),
    };
    let is_visible = visibility(&scene, ignored);
    for (node, rig_node) in scene.nodes.iter().zip(0..) {
        let ignored = &mut ignored.at_prim(&node.element.name);
        // A hidden camera can still be looked through.
        if let Some(camera) = &node.camera {
            asset.cameras.push(Camera { node: rig_node, projection: projection(camera) });
            unread::note_camera(camera, ignored);
        }
        if !is_visible[rig_node as usize] {
            continue;
        }
        unread::note_node(node, ignored);
        if let Some(light) = &node.light
            && light.cast_light
        {
            asset.lights.push(Light { node: rig_node, emitter: emitter(light, ignored) });
        }
        if let Some(mesh) = &node.mesh
            && mesh.num_triangles > 0
        {
            meshes
                .place(&mut asset, node, rig_node, mesh, ignored)
                .map_err(|cause| format!("mesh `{}`: {cause}", node.element.name))?;
        }
    }
    unread::note_scene(&scene, ignored);

    (asset.deforming, asset.rig.joints) = meshes.deforming.finish();
    asset.materials = meshes.materials.list;
    asset.images = meshes.materials.images.list;
    Ok(asset)
}

fn rig_node(node: &ufbx::Node) -> Node {
    Node {
        parent: node.parent.as_ref().map(|parent| parent.element.typed_id),
        translation: dvec3(node.local_transform.translation),
        rotation: dquat(node.local_transform.rotation),
        scale: dvec3(node.local_transform.scale),
        matrix: None,
    }
}

/// For each node, whether it and all the nodes above it are visible.
///
/// Of the children of a level-of-detail group, just the first is, which is the finest. Maya hides all but the level
/// that its viewport happened to show, so that child's own flag has no say.
fn visibility(scene: &ufbx::Scene, ignored: &mut Ignored) -> Vec<bool> {
    let mut own_flags: Vec<bool> = scene.nodes.iter().map(|node| node.visible).collect();
    for group in scene.lod_groups.iter().flat_map(|group| &group.element.instances) {
        // With a scale helper, ufbx has moved the group's children under that. Their order is their connections'.
        let parent = group.scale_helper.as_deref().unwrap_or(group);
        let children = parent.element.connections_dst.iter().filter_map(|link| ufbx::as_node(&link.src));
        for (level, child) in children.filter(|child| !child.is_geometry_transform_helper).enumerate() {
            own_flags[child.element.typed_id as usize] = level == 0;
            if level > 0 {
                ignored
                    .at_prim(&group.element.name)
                    .leave_out("all but the finest level of each level-of-detail group");
            }
        }
    }

    let mut is_visible: Vec<bool> = Vec::new();
    for (node, own_flag) in scene.nodes.iter().zip(own_flags) {
        let parent = node.parent.as_ref().map(|parent| parent.element.typed_id as usize);
        is_visible.push(own_flag && parent.is_none_or(|parent| is_visible[parent]));
    }
    is_visible
}

fn projection(camera: &ufbx::Camera) -> Projection {
    match camera.projection_mode {
        ufbx::ProjectionMode::Perspective => {
            let half_angle_tangents = camera.field_of_view_tan;
            Projection::Perspective {
                fov: 2.0 * half_angle_tangents.y.atan() as f32,
                aspect: Some((half_angle_tangents.x / half_angle_tangents.y) as f32),
            }
        }
        ufbx::ProjectionMode::Orthographic => {
            let size = camera.orthographic_size;
            Projection::Orthographic { half_width: size.x as f32 / 2.0, half_height: size.y as f32 / 2.0 }
        }
    }
}

/// A light's kind and power. FBX's intensities have no unit, and its 100 is one here.
fn emitter(light: &ufbx::Light, ignored: &mut Ignored) -> Emitter {
    let kind = match light.type_ {
        ufbx::LightType::Directional => LightKind::Sun { radius: 0.0 },
        ufbx::LightType::Point => LightKind::Point,
        ufbx::LightType::Spot => {
            // FBX gives a cone's whole angle, in degrees.
            let from_axis = |whole_angle: f64| (whole_angle / 2.0).to_radians() as f32;
            let outer = from_axis(light.outer_angle);
            LightKind::Spot { inner: from_axis(light.inner_angle).min(outer), outer }
        }
        ufbx::LightType::Area | ufbx::LightType::Volume => {
            ignored.approximate("area and volume lights, which become points");
            LightKind::Point
        }
    };
    Emitter { kind, power: (dvec3(light.color) * light.intensity).as_vec3(), range: None }
}

/// What two nodes must agree in to share a rigid mesh, since in FBX a node and not its mesh has the materials.
#[derive(PartialEq, Eq, Hash)]
struct RigidMeshKey {
    mesh: u32,
    materials: Vec<u32>,
}

/// Puts the nodes' meshes into an asset: rigid ones as parts, and the others into its one deforming mesh.
struct MeshPlacer<'a> {
    blend_curves: BlendCurves,
    body_shapes: &'a [BodyShape],
    materials: Materials<'a>,
    deforming: DeformingMeshBuilder,
    /// Each rigid mesh's index in `Asset::meshes`.
    rigid_meshes: HashMap<RigidMeshKey, u32>,
}

impl MeshPlacer<'_> {
    fn place(
        &mut self,
        asset: &mut Asset,
        node: &ufbx::Node,
        rig_node: u32,
        mesh: &ufbx::Mesh,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let materials = self.materials.of_node(node, mesh, ignored)?;
        let key = RigidMeshKey { mesh: mesh.element.typed_id, materials };
        if let Some(&shared) = self.rigid_meshes.get(&key) {
            asset.parts.push(Part { mesh: shared, node: rig_node });
            return Ok(());
        }

        let first_morph = asset.rig.morphs.len() as u32;
        let (mut source, vertex_points) = mesh::read_geometry(mesh, &key.materials, ignored)?;
        for channel in mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels) {
            let shape = mesh::blend_shape(channel, &self.blend_curves, asset.rig.clips.len());
            shape.add_to(&mut source, &vertex_points, &mut asset.rig, rig_node, self.body_shapes)?;
        }

        if let Some(skin) = mesh.skin_deformers.first().filter(|skin| !skin.clusters.is_empty()) {
            let skin = mesh::read_skin(skin, rig_node, &vertex_points);
            source.weights = skin.weights;
            source.mesh.name_triangles_from(0, &node.element.name);
            source.dual_shares = skin.dual_shares;
            let placed = self.deforming.place(&skin.joint_nodes, &skin.inverse_binds);
            self.deforming.add(source, placed, first_morph)?;
        } else if !source.targets.is_empty() {
            source.mesh.name_triangles_from(0, &node.element.name);
            let placed = self.deforming.place_unskinned(rig_node);
            self.deforming.add(source, placed, first_morph)?;
        } else {
            let index = asset.meshes.len() as u32;
            asset.meshes.push(source.mesh);
            asset.parts.push(Part { mesh: index, node: rig_node });
            self.rigid_meshes.insert(key, index);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::Loader;
    use std::path::Path;

    /// A group whose fine level is a hidden null over a square, and whose coarse level is a triangle.
    const LOD_GROUP: &str = r#"; FBX 7.4.0 project file
        FBXHeaderExtension: { FBXVersion: 7400 }
        Objects: {
            NodeAttribute: 1, "NodeAttribute::", "LodGroup" { }
            Model: 2, "Model::rock", "LodGroup" { }
            Model: 3, "Model::coarse", "Mesh" { }
            Model: 9, "Model::fine", "Null" {
                Properties70: { P: "Visibility", "Visibility", "", "A", 0 }
            }
            Model: 4, "Model::square", "Mesh" { }
            Geometry: 5, "Geometry::", "Mesh" {
                Vertices: *12 { a: 0,0,0,1,0,0,1,1,0,0,1,0 }
                PolygonVertexIndex: *4 { a: 0,1,2,-4 }
            }
            Geometry: 6, "Geometry::", "Mesh" {
                Vertices: *9 { a: 0,0,0,1,0,0,1,1,0 }
                PolygonVertexIndex: *3 { a: 0,1,-3 }
            }
        }
        Connections: {
            C: "OO",2,0
            C: "OO",1,2
            C: "OO",9,2
            C: "OO",3,2
            C: "OO",4,9
            C: "OO",5,4
            C: "OO",6,3
        }
    "#;

    #[test]
    fn a_level_of_detail_group_draws_its_first_level_alone() {
        let folder = Loader::default().folder(Path::new("."));
        let triangles =
            |text: &str| read(text.as_bytes(), &folder, &mut Ignored::default()).unwrap().triangles();
        assert_eq!(triangles(LOD_GROUP), 2);
        // Under a plain null, the hidden square stays hidden and the triangle shows.
        assert_eq!(triangles(&LOD_GROUP.replace("LodGroup", "Null")), 1);
    }
}
