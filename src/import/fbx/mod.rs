//! FBX, through ufbx: nodes, meshes, takes, cameras and lights, in metres with Y up.

mod material;
mod mesh;

use super::Ignored;
use super::blend::Curve;
use super::deforming::Deforming;
use crate::asset::{
    Asset, Camera, Channel, Clip, Emitter, Interpolation, Light, LightKind, Node, Part, Projection, Property,
};
use crate::loader::Folder;
use glam::{DAffine3, DQuat, DVec3, Vec3, Vec4};
use std::collections::HashMap;

/// Deflate packs numbers a thousandfold at most, so a sound file needs no more memory for each of its bytes.
const MEMORY_RATIO: usize = 4096;
const MAX_DEPTH: u32 = 1024;

/// By a clip and a blend channel's element.
type Weights = HashMap<(usize, u32), Curve>;

fn vector(own: ufbx::Vec3) -> DVec3 {
    DVec3::new(own.x, own.y, own.z)
}

fn rotation(own: ufbx::Quat) -> DQuat {
    DQuat::from_xyzw(own.x, own.y, own.z, own.w)
}

fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[
        m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23,
    ])
}

fn cause(error: ufbx::Error) -> String {
    format!("the FBX is cut off or malformed: {} {}", error.description, error.info()).trim_end().into()
}

fn allocator(bytes: &[u8]) -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts { memory_limit: MEMORY_RATIO * bytes.len().max(1 << 14), ..Default::default() }
}

fn load(bytes: &[u8]) -> Result<ufbx::SceneRoot, String> {
    let axes = ufbx::CoordinateAxes::right_handed_y_up;
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(bytes),
        result_allocator: allocator(bytes),
        file_format: ufbx::FileFormat::Fbx,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        node_depth_limit: MAX_DEPTH,
        use_blender_pbr_material: true,
        geometry_transform_handling: ufbx::GeometryTransformHandling::HelperNodes,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        target_axes: axes(),
        target_camera_axes: axes(),
        target_light_axes: axes(),
        target_unit_meters: 1.0,
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(cause)
}

fn projection(camera: &ufbx::Camera) -> Projection {
    let (tangents, size) = (camera.field_of_view_tan, camera.orthographic_size);
    match camera.projection_mode {
        ufbx::ProjectionMode::Perspective => Projection::Perspective {
            fov: 2.0 * tangents.y.atan() as f32,
            aspect: Some((tangents.x / tangents.y) as f32),
        },
        ufbx::ProjectionMode::Orthographic => {
            Projection::Orthographic { half_width: size.x as f32 / 2.0, half_height: size.y as f32 / 2.0 }
        }
    }
}

/// FBX's intensities have no unit. Its 100 is one here.
fn emitter(light: &ufbx::Light, ignored: &mut Ignored) -> Emitter {
    let [inner, outer] =
        [light.inner_angle, light.outer_angle].map(|whole| (whole / 2.0).to_radians() as f32);
    let kind = match light.type_ {
        ufbx::LightType::Directional => LightKind::Sun { radius: 0.0 },
        ufbx::LightType::Spot => LightKind::Spot { inner: inner.min(outer), outer },
        ufbx::LightType::Point => LightKind::Point,
        ufbx::LightType::Area | ufbx::LightType::Volume => {
            ignored.insert("the shapes of area and volume lights".into());
            LightKind::Point
        }
    };
    Emitter { kind, power: (vector(light.color) * light.intensity).as_vec3(), range: None }
}

fn channels(node: &ufbx::BakedNode) -> impl Iterator<Item = Channel> {
    let vectors = |keys: &[ufbx::BakedVec3]| -> (Vec<f32>, Vec<Vec4>) {
        keys.iter().map(|key| (key.time as f32, vector(key.value).as_vec3().extend(0.0))).unzip()
    };
    let turns =
        node.rotation_keys.iter().map(|key| (key.time as f32, Vec4::from(rotation(key.value).as_quat())));
    let keys = [
        (Property::Translation, vectors(&node.translation_keys)),
        (Property::Rotation, turns.unzip()),
        (Property::Scale, vectors(&node.scale_keys)),
    ];
    keys.into_iter().filter(|own| !own.1.0.is_empty()).map(|(property, (times, values))| Channel {
        node: node.typed_id,
        property,
        interpolation: Interpolation::Linear,
        times,
        values,
    })
}

/// ufbx folds pivots, Euler angles, curves and layers into plain keys.
fn takes(scene: &ufbx::Scene, bytes: &[u8], ignored: &mut Ignored) -> Result<(Vec<Clip>, Weights), String> {
    let (mut clips, mut weights) = (Vec::new(), Weights::new());
    // Blender also writes a shape's weight as a property of its mesh.
    let is_shape = |name: &str| scene.blend_channels.iter().any(|channel| channel.element.name == name);
    for stack in &scene.anim_stacks {
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(bytes),
            result_allocator: allocator(bytes),
            trim_start_time: true,
            resample_rate: 2.0 * scene.settings.frames_per_second.clamp(12.0, 120.0),
            key_reduction_enabled: true,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &stack.anim, options).map_err(cause)?;
        for element in &baked.elements {
            for property in &element.props {
                if property.name == "DeformPercent" {
                    let keys = property.keys.iter().map(|key| (key.time as f32, key.value.x as f32 / 100.0));
                    weights.insert((clips.len(), element.element_id), keys.collect());
                } else if !property.constant_value
                    && !property.name.starts_with("Lcl ")
                    && !is_shape(&property.name)
                {
                    ignored.insert(format!("animation of `{}`", property.name));
                }
            }
        }
        let duration =
            if baked.playback_duration > 0.0 { baked.playback_duration } else { baked.key_time_max };
        let channels: Vec<Channel> = baked.nodes.iter().flat_map(channels).collect();
        if !channels.is_empty() || !baked.elements.is_empty() {
            clips.push(Clip { name: stack.element.name.to_string(), duration, channels });
        }
    }
    Ok((clips, weights))
}

pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<Asset, String> {
    let (scene, mut asset) = (load(bytes)?, Asset::default());
    // They come with parents first.
    asset.rig.nodes = Vec::from_iter(scene.nodes.iter().map(|node| Node {
        parent: node.parent.as_ref().map(|parent| parent.element.typed_id),
        translation: vector(node.local_transform.translation),
        rotation: rotation(node.local_transform.rotation),
        scale: vector(node.local_transform.scale),
        matrix: None,
    }));
    let weights;
    (asset.rig.clips, weights) = takes(&scene, bytes, ignored)?;
    let (mut deforming, mut shared) = (Deforming::new(asset.rig.pose(None, 0.0)), HashMap::new());
    let (mut materials, mut shown) = (material::Materials::new(folder), Vec::new());
    for (source, node) in scene.nodes.iter().zip(0..) {
        shown.push(
            source.visible
                && asset.rig.nodes[node as usize].parent.is_none_or(|parent| shown[parent as usize]),
        );
        asset
            .cameras
            .extend(source.camera.as_ref().map(|camera| Camera { node, projection: projection(camera) }));
        if !shown[node as usize] {
            continue;
        }
        let light = source.light.as_ref().filter(|light| light.cast_light);
        asset.lights.extend(light.map(|light| Light { node, emitter: emitter(light, ignored) }));
        let Some(mesh) = source.mesh.as_ref().filter(|mesh| mesh.num_triangles > 0) else { continue };
        let mut add = || -> Result<(), String> {
            let key = (mesh.element.typed_id, materials.of(source, mesh, ignored)?);
            if let Some(&mesh) = shared.get(&key) {
                asset.parts.push(Part { mesh, node });
            } else if let Some(mesh) =
                mesh::read(mesh, node, &key.1, &weights, &mut asset.rig, &mut deforming, ignored)?
            {
                shared.insert(key, asset.meshes.len() as u32);
                asset.parts.push(Part { mesh: asset.meshes.len() as u32, node });
                asset.meshes.push(mesh);
            }
            Ok(())
        };
        add().map_err(|cause| format!("mesh `{}`: {cause}", source.element.name))?;
    }
    if !scene.nurbs_surfaces.is_empty() || !scene.nurbs_curves.is_empty() || !scene.line_curves.is_empty() {
        ignored.insert("NURBS and curves".into());
    }
    (asset.deforming, asset.rig.joints) = deforming.finish();
    Ok(Asset { materials: materials.list, images: materials.images.list, ..asset })
}

fn single(own: &ufbx::Vec3) -> Vec3 {
    vector(*own).as_vec3()
}
