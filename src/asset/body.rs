//! Body shapes: weights of morph targets that each copy has for itself, and adds to those of its clip.

use super::{Rig, RigPose};
use crate::random::Random;
use glam::{DAffine3, FloatExt};
use serde::Serialize;

/// Of the bodies that a cage is fitted to, this share has every shape at its least, and as many at its most.
const EXTREME_SHARE: f64 = 0.125;
/// In the others, a shape is at each end of its range this often. A cage strays furthest at the ends.
const END_SHARE: f64 = 0.4;

/// A blend shape that a shot varies from copy to copy. A reader keeps its morph targets, even if no clip moves them.
#[derive(Clone, Debug)]
pub struct BodyShape {
    /// With no name, it stands for every blend shape.
    pub name: Option<String>,
    /// The least and the greatest weight that a copy adds.
    pub range: [f32; 2],
}

impl BodyShape {
    /// The index and the range of the one among `shapes` that has this name.
    pub fn find(shapes: &[Self], name: &str) -> Option<(u32, [f32; 2])> {
        let index = shapes.iter().position(|shape| shape.name.as_deref().is_none_or(|own| own == name))?;
        Some((index as u32, shapes[index].range))
    }
}

/// A morph target that a body shape moves. A shape has several if it has in-betweens, or is on several meshes.
#[derive(Clone, Debug, Serialize)]
pub struct BodyMorph {
    /// Its index in `Rig::morphs`.
    pub morph: u32,
    /// The index of its shape among those that the reader was given.
    pub shape: u32,
    /// Rising weights of the shape from one end of its range to the other, each with what it adds to the target's.
    pub keys: Vec<(f32, f32)>,
}

impl BodyMorph {
    /// What a weight of its shape adds to the target's.
    pub fn added_weight(&self, weight: f32) -> f32 {
        let above = self.keys.partition_point(|&(key, _)| key < weight).clamp(1, self.keys.len() - 1);
        let (low, added_at_low) = self.keys[above - 1];
        let (high, added_at_high) = self.keys[above];
        let slope = if high > low { (added_at_high - added_at_low) / (high - low) } else { 0.0 };
        added_at_low + (weight - low) * slope
    }

    /// The same, this far through the shape's range.
    fn added_in_range(&self, share: f32) -> f32 {
        let (least, _) = self.keys[0];
        let (most, _) = self.keys[self.keys.len() - 1];
        self.added_weight(least.lerp(most, share))
    }
}

impl Rig {
    /// A morph target's place in `body_morphs`.
    pub fn body_morph_of(&self, morph: u32) -> Option<usize> {
        self.body_morphs.iter().position(|body_morph| body_morph.morph == morph)
    }

    /// Adds a weight for each of `body_morphs` to a pose, in which the nodes have these transforms.
    pub fn add_body(&self, pose: &mut RigPose, node_transforms: &[DAffine3], added_weights: &[f32]) {
        for (joint, posed) in self.joints.iter().zip(&mut pose.joints) {
            let Some(body_morph) = joint.morph.and_then(|morph| self.body_morph_of(morph)) else { continue };
            let added = f64::from(added_weights[body_morph]);
            posed.matrix3 += (node_transforms[joint.node as usize] * joint.inverse_bind).matrix3 * added;
            posed.translation.x += added;
        }
    }

    /// The pose of a body that has each shape as far through its range as `share_of_shape` says.
    pub fn body_pose(&self, clip: Option<usize>, time: f64, share_of_shape: impl Fn(u32) -> f32) -> RigPose {
        let mut pose = self.rig_pose(clip, time);
        if !self.body_morphs.is_empty() {
            let added = |morph: &BodyMorph| morph.added_in_range(share_of_shape(morph.shape));
            let added_weights: Vec<f32> = self.body_morphs.iter().map(added).collect();
            self.add_body(&mut pose, &self.node_transforms(clip, time), &added_weights);
        }
        pose
    }

    /// A pose for a cage to follow. Each time has a body of its own, so many times cover all that copies can have.
    pub fn trial_pose(&self, clip: Option<usize>, time: f64) -> RigPose {
        let mut random = Random::new(clip.map_or(0, |clip| clip as u64 + 1), time.to_bits());
        let kind_of_body = random.uniform();
        let seed = random.bits();
        self.body_pose(clip, time, |shape| match kind_of_body {
            ..EXTREME_SHARE => 0.0,
            _ if kind_of_body >= 1.0 - EXTREME_SHARE => 1.0,
            _ => {
                let drawn = Random::new(seed, shape.into()).uniform();
                ((drawn - END_SHARE) / (1.0 - 2.0 * END_SHARE)).clamp(0.0, 1.0) as f32
            }
        })
    }
}
