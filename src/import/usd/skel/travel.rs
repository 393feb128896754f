//! Moves the travel that an animation has in its joints into its agent's transform.
//!
//! The clip takes the skeleton back by just as much as the transform takes it on, so no point changes its place. But the
//! model stays about its origin, where its bounds are tight and `f32` is precise.

use super::animation::Animation;
use super::body::Body;
use super::skeleton::{SKELETON_NODE, node_of_joint};
use crate::asset::{AnimatedTransform, Channel, Interpolation, Node, Property};
use crate::import::stage::{TimeSamples, XformOp};
use glam::{DAffine3, DVec3, Quat, Vec3, Vec4};

/// A body's anchor is the lowest joint that carries this share of its weight.
const ANCHOR_SHARE: f64 = 0.9;

/// The joint that tells where a body is. It is usually the hips, since a root may stay behind.
pub struct Anchor {
    /// Its node and that node's ancestors, with their indices.
    chain: Vec<(u32, Node)>,
    at_rest: DVec3,
    /// The body's diagonal. A shorter way is no travel.
    body_size: f64,
}

impl Anchor {
    /// `None` for a body that has no joints.
    pub fn of(body: &Body) -> Option<Self> {
        let rig = body.skeleton.rig();
        let mut carried = vec![0.0; rig.nodes.len()];
        for (joint, weight) in body.joint_weights().into_iter().enumerate().rev() {
            let node = node_of_joint(joint as u32) as usize;
            carried[node] += weight;
            if let Some(parent) = rig.nodes[node].parent.filter(|&parent| parent != SKELETON_NODE) {
                carried[parent as usize] += carried[node];
            }
        }
        let most = carried.iter().copied().fold(0.0, f64::max);
        let anchor = carried.iter().rposition(|&weight| weight > ANCHOR_SHARE * most)?;
        let nodes = std::iter::successors(Some(anchor as u32), |&node| rig.nodes[node as usize].parent);
        Some(Self {
            chain: nodes.map(|node| (node, rig.nodes[node as usize])).collect(),
            at_rest: rig.node_transforms(None, 0.0)[anchor].translation,
            body_size: body.size(),
        })
    }

    /// About where it is at a time. `elements` has the animation's index for each node of the chain that it poses.
    fn position(&self, animation: &Animation, elements: &[Option<usize>], time: f64) -> DVec3 {
        let bracket = animation.translations.bracket(time);
        let [lower, upper] =
            [bracket.lower, bracket.upper].map(|index| &animation.translations.values[index]);
        let rotations = animation.rotations.held(time);
        let scales = animation.scales.held(time);
        let to_vector = |key: Vec4| key.truncate().as_dvec3();

        let mut position = DVec3::ZERO;
        for (&(_, node), &element) in self.chain.iter().zip(elements) {
            let key_in = |sample: &[Vec4]| sample.get(element?).copied();
            let between = |(from, to): (Vec4, Vec4)| to_vector(from).lerp(to_vector(to), bracket.weight);
            let animated = DAffine3::from_scale_rotation_translation(
                key_in(scales).map_or(node.scale, to_vector),
                key_in(rotations).map_or(node.rotation, |key| Quat::from_vec4(key).as_dquat()),
                key_in(lower).zip(key_in(upper)).map_or(node.translation, between),
            );
            let matrix = node.matrix.filter(|_| element.is_none()).unwrap_or_default();
            position = animated.transform_point3(matrix.transform_point3(position));
        }
        position
    }

    /// The travel in an animation, unless the body keeps near to where it rests.
    pub fn travel(&self, animation: &Animation) -> Option<Travel> {
        let element_of = |&(node, _): &(u32, Node)| animation.nodes.iter().position(|&own| own == Some(node));
        let elements = Vec::from_iter(self.chain.iter().map(element_of));
        let sampled = [&animation.translations.times, &animation.rotations.times];
        let times = sampled.into_iter().max_by_key(|times| times.len())?.clone();
        let offset_at = |&time: &f64| (self.position(animation, &elements, time) - self.at_rest).as_vec3();
        let offsets = Vec::from_iter(times.iter().map(offset_at));

        let stays_near =
            |centre: Vec3| offsets.iter().all(|offset| f64::from(offset.distance(centre)) <= self.body_size);
        if stays_near(Vec3::ZERO) || !offsets.iter().all(|offset| offset.is_finite()) {
            return None;
        }
        let stands = stays_near(offsets[0]);
        Some(Travel(if stands {
            TimeSamples::constant(offsets[0])
        } else {
            TimeSamples::new(times, offsets)
        }))
    }
}

/// How far a body is from where it rests, in its skeleton's space.
pub struct Travel(TimeSamples<Vec3>);

impl Travel {
    pub fn transform(&self) -> Result<AnimatedTransform, String> {
        XformOp::Translate.transform(self.0.clone().map(|offset| Some(offset.as_dvec3().to_array().into())))
    }

    /// The channel that undoes `transform`, in a clip that starts at `start` on the stage.
    pub fn undoing_channel(&self, start: f64) -> Channel {
        Channel {
            node: SKELETON_NODE,
            property: Property::Translation,
            interpolation: Interpolation::Linear,
            times: self.0.times.iter().map(|time| (time - start) as f32).collect(),
            values: self.0.values.iter().map(|offset| (-offset).extend(0.0)).collect(),
        }
    }
}
