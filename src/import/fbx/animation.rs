//! Takes, each of which becomes a clip. ufbx bakes their pivots, Euler angles, curves and layers into linear keys.

use super::load::{error_message, limited_allocator};
use super::math::{dquat, vec3};
use crate::asset::{Channel, Clip, Interpolation, Property};
use crate::import::blend_shape::Curve;
use crate::import::{Ignored, OF_A_CAMERA};
use glam::Vec4;
use std::collections::HashMap;

/// Curves that are not linear are sampled so many times in each frame.
const SAMPLES_PER_FRAME: f64 = 2.0;
/// The file's frame rate counts only within these bounds, so that an odd one gives neither coarse curves nor a
/// flood of keys.
const MIN_FPS: f64 = 12.0;
const MAX_FPS: f64 = 120.0;

/// The curves of blend channels' weights, by a clip's index and a channel's `element_id`.
pub type BlendCurves = HashMap<(usize, u32), Curve>;

/// A clip for each take that animates anything, and the weights of the blend channels in those clips.
pub fn bake_takes(
    scene: &ufbx::Scene,
    file_bytes: usize,
    ignored: &mut Ignored,
) -> Result<(Vec<Clip>, BlendCurves), String> {
    let mut clips = Vec::new();
    let mut blend_curves = BlendCurves::new();
    for take in &scene.anim_stacks {
        let options = ufbx::BakeOpts {
            temp_allocator: limited_allocator(file_bytes),
            result_allocator: limited_allocator(file_bytes),
            trim_start_time: true,
            resample_rate: SAMPLES_PER_FRAME * scene.settings.frames_per_second.clamp(MIN_FPS, MAX_FPS),
            key_reduction_enabled: true,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &take.anim, options).map_err(error_message)?;

        for element in &baked.elements {
            for property in &element.props {
                if property.name == "DeformPercent" {
                    blend_curves.insert((clips.len(), element.element_id), blend_curve(property));
                } else if is_left_out(property, scene) {
                    note_animation(&scene.elements[element.element_id as usize], &property.name, ignored);
                }
            }
        }

        let channels: Vec<Channel> = baked.nodes.iter().flat_map(transform_channels).collect();
        if channels.is_empty() && baked.elements.is_empty() {
            continue;
        }
        let duration =
            if baked.playback_duration > 0.0 { baked.playback_duration } else { baked.key_time_max };
        clips.push(Clip { name: take.element.name.to_string(), duration, channels });
    }
    Ok((clips, blend_curves))
}

/// Notes that one of an element's properties keeps its first value.
fn note_animation(element: &ufbx::Element, property: &str, ignored: &mut Ignored) {
    let name = element.instances.first().map_or(&element.name, |node| &node.element.name);
    let what = format!("animation of `{property}`");
    match element.type_ {
        ufbx::ElementType::Material => ignored.in_material(name).leave_out(what),
        ufbx::ElementType::Camera => ignored.at_prim(name).leave_out(format!("{OF_A_CAMERA} {what}")),
        _ => ignored.at_prim(name).leave_out(what),
    }
}

/// A blend channel's weight over time, from its percentage.
fn blend_curve(deform_percent: &ufbx::BakedProp) -> Curve {
    deform_percent.keys.iter().map(|key| (key.time as f32, key.value.x as f32 / 100.0)).collect()
}

/// Whether a property changes in a way that no channel of ours follows.
fn is_left_out(property: &ufbx::BakedProp, scene: &ufbx::Scene) -> bool {
    let name: &str = &property.name;
    let is_transform = name.starts_with("Lcl ");
    // Blender also writes a shape's weight as a property of its mesh.
    let is_blend_weight = || scene.blend_channels.iter().any(|channel| channel.element.name == name);
    !property.constant_value && !is_transform && !is_blend_weight()
}

/// A node's channels of translation, rotation and scale, but for those that have no keys.
fn transform_channels(node: &ufbx::BakedNode) -> impl Iterator<Item = Channel> {
    let channel = |property, (times, values)| Channel {
        node: node.typed_id,
        property,
        interpolation: Interpolation::Linear,
        times,
        values,
    };
    let vector_key = |key: &ufbx::BakedVec3| (key.time as f32, vec3(key.value).extend(0.0));
    let rotation_key = |key: &ufbx::BakedQuat| (key.time as f32, Vec4::from(dquat(key.value).as_quat()));
    let channels = [
        channel(Property::Translation, node.translation_keys.iter().map(vector_key).unzip()),
        channel(Property::Rotation, node.rotation_keys.iter().map(rotation_key).unzip()),
        channel(Property::Scale, node.scale_keys.iter().map(vector_key).unzip()),
    ];
    channels.into_iter().filter(|channel| !channel.times.is_empty())
}
