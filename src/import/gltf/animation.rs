//! Animations, each of which becomes a clip.

use super::buffers::Buffers;
use super::morph::Morphs;
use super::name_or_index;
use super::nodes::NodeTree;
use crate::asset::{Channel, Clip, Interpolation, Property};
use crate::error::ensure;
use gltf::animation::{Interpolation as GltfInterpolation, Property as GltfProperty};
use gltf::scene::Transform;

pub fn interpolation(sampler: &gltf::animation::Sampler) -> Interpolation {
    match sampler.interpolation() {
        GltfInterpolation::Step => Interpolation::Step,
        GltfInterpolation::Linear => Interpolation::Linear,
        GltfInterpolation::CubicSpline => Interpolation::CubicSpline,
    }
}

/// Reads an animation as a clip, which lasts until its latest key.
pub fn read_clip(
    animation: &gltf::Animation,
    tree: &NodeTree,
    morphs: &Morphs,
    buffers: &Buffers,
) -> Result<Clip, String> {
    let name = name_or_index(animation.name(), animation.index());
    let mut duration = 0.0_f64;
    let mut channels = Vec::new();
    for channel in animation.channels() {
        let node = channel.target().node();
        let rig_node = tree.rig_index(&node);
        let sampler = channel.sampler();
        let times = buffers.scalars(&sampler.input())?;
        let last_time = times.last().copied().unwrap_or_default();
        duration = duration.max(f64::from(last_time));

        let property = match channel.target().property() {
            GltfProperty::Translation => Property::Translation,
            GltfProperty::Rotation => Property::Rotation,
            GltfProperty::Scale => Property::Scale,
            GltfProperty::MorphTargetWeights => {
                channels.extend(morphs.read_channels(&channel, rig_node, &times, buffers)?);
                continue;
            }
        };
        ensure!(
            matches!(node.transform(), Transform::Decomposed { .. }),
            "clip `{name}` moves node {}, which has a matrix",
            node.index()
        );
        channels.push(Channel {
            node: rig_node,
            property,
            interpolation: interpolation(&sampler),
            times,
            values: buffers.vec3s_or_vec4s(&sampler.output())?,
        });
    }
    Ok(Clip { name, duration, channels })
}
