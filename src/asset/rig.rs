//! Rigs: a tree of nodes, with the joints and clips that use it. A pose depends only on the clip and the time.

use super::clip::to_rotation;
use super::{BodyMorph, Clip, Property};
use glam::{DAffine3, DQuat, DVec3};
use serde::Serialize;

/// A scale and a rotation stand for a matrix if they reproduce it to this fraction of its largest scale.
const DECOMPOSITION_TOLERANCE: f64 = 1e-5;
/// A clip is seamless if its two ends agree to this fraction.
const SEAMLESS_TOLERANCE: f64 = 1e-3;

/// All that animates an asset.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Rig {
    /// The transform tree. Parents come before their children.
    pub nodes: Vec<Node>,
    pub joints: Vec<Joint>,
    /// The weight at which each morph target rests. The mesh is stored with all of them at zero.
    pub morphs: Vec<f32>,
    pub clips: Vec<Clip>,
    /// The morph targets to whose weights each copy adds its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub body_morphs: Vec<BodyMorph>,
    /// No names, or one for each node, which is empty if its file gives it none. Names are never hashed.
    #[serde(skip)]
    pub node_names: Vec<String>,
    /// The same for the morph targets. Those of different meshes may share a name.
    #[serde(skip)]
    pub morph_names: Vec<String>,
    /// If it has too many clips for a cook to see: the clips and times that stand for all, in order.
    pub cooked_times: Vec<(usize, f64)>,
    /// The skinning matrices of some poses that agents take, which a cook sees beside the clips.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent_poses: Vec<Vec<DAffine3>>,
}

/// A node of the transform tree, with its rest transform to its parent's space.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Node {
    pub parent: Option<u32>,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// The transform of a node that its file gives as a matrix. It applies before the three above.
    pub matrix: Option<DAffine3>,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            parent: None,
            translation: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            matrix: None,
        }
    }
}

impl Node {
    /// A node with this transform. It has a matrix only if the transform shears or flattens.
    pub fn of(parent: Option<u32>, transform: DAffine3) -> Self {
        let (scale, rotation, translation) = transform.to_scale_rotation_translation();
        let rotation = rotation.normalize();
        let recomposed = DAffine3::from_scale_rotation_translation(scale, rotation, translation);
        let tolerance = DECOMPOSITION_TOLERANCE * scale.abs().max_element();
        if recomposed.matrix3.abs_diff_eq(transform.matrix3, tolerance) {
            Self { parent, translation, rotation, scale, matrix: None }
        } else {
            Self { parent, matrix: Some(transform), ..Self::default() }
        }
    }

    fn local_transform(&self) -> DAffine3 {
        let animated = DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation);
        self.matrix.map_or(animated, |matrix| animated * matrix)
    }
}

/// A node that vertices can be bound to.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Joint {
    pub node: u32,
    /// The transform from the deforming mesh's space to the node's.
    pub inverse_bind: DAffine3,
    /// The morph target whose offsets this joint carries. Its matrix is then multiplied by the target's weight.
    pub morph: Option<u32>,
}

/// A rig at one time in a clip, as a binding needs it.
#[derive(Clone, Debug)]
pub struct RigPose {
    /// The skinning matrices. A morph target's joint moves no points, so its translation holds its weight in X.
    pub joints: Vec<DAffine3>,
    pub clip: Option<usize>,
    /// How far through the clip the time is, in [0, 1).
    pub phase: f64,
}

/// A mix of two clips, each at a time of its own. With no clip, that side is the rest pose.
#[derive(Clone, Copy, Debug)]
pub struct Blend {
    pub clips: [Option<usize>; 2],
    pub times: [f64; 2],
    /// The second clip's weight.
    pub weight: f64,
}

impl Blend {
    /// One clip alone.
    pub fn of(clip: Option<usize>, time: f64) -> Self {
        Self { clips: [clip; 2], times: [time; 2], weight: 1.0 }
    }
}

impl Rig {
    /// The nodes at a time in a clip. With no clip, they are as the file has them.
    fn sampled_nodes(&self, clip: Option<usize>, time: f64) -> Vec<Node> {
        let mut nodes = self.nodes.clone();
        if let Some(clip) = clip.map(|index| &self.clips[index]) {
            let time = clip.time_in_loop(time);
            for channel in &clip.channels {
                let node = &mut nodes[channel.node as usize];
                match channel.property {
                    Property::Translation => node.translation = channel.sample(time).truncate(),
                    Property::Rotation => node.rotation = to_rotation(channel.sample(time)),
                    Property::Scale => node.scale = channel.sample(time).truncate(),
                    Property::Morph(_) => {}
                }
            }
        }
        nodes
    }

    /// The nodes in a blend. Rotations are mixed linearly, the short way round.
    pub fn blended_nodes(&self, blend: Blend) -> Vec<Node> {
        let mut nodes = self.sampled_nodes(blend.clips[1], blend.times[1]);
        if blend.weight < 1.0 {
            for (node, from) in nodes.iter_mut().zip(self.sampled_nodes(blend.clips[0], blend.times[0])) {
                node.translation = from.translation.lerp(node.translation, blend.weight);
                node.rotation = from.rotation.lerp(node.rotation, blend.weight);
                node.scale = from.scale.lerp(node.scale, blend.weight);
            }
        }
        nodes
    }

    /// Each of these nodes' transform to the asset's space. `adjust` may change one before its children take it up.
    pub fn chain(nodes: &[Node], adjust: impl Fn(usize, DAffine3) -> DAffine3) -> Vec<DAffine3> {
        let mut transforms: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            let local = node.local_transform();
            transforms
                .push(adjust(index, node.parent.map_or(local, |parent| transforms[parent as usize] * local)));
        }
        transforms
    }

    /// Every node's transform to the asset's space. With no clip, nodes are as the file has them.
    pub fn node_transforms(&self, clip: Option<usize>, time: f64) -> Vec<DAffine3> {
        Self::chain(&self.sampled_nodes(clip, time), |_, transform| transform)
    }

    fn morph_weights(&self, clip: Option<usize>, time: f64) -> Vec<f64> {
        let mut weights: Vec<f64> = self.morphs.iter().copied().map(f64::from).collect();
        if let Some(clip) = clip.map(|index| &self.clips[index]) {
            for channel in &clip.channels {
                if let Property::Morph(morph) = channel.property {
                    weights[morph as usize] = channel.sample(clip.time_in_loop(time)).x;
                }
            }
        }
        weights
    }

    pub fn rig_pose(&self, clip: Option<usize>, time: f64) -> RigPose {
        self.pose_of_nodes(&self.node_transforms(clip, time), Blend::of(clip, time))
    }

    /// The pose in which the nodes have these transforms, and the morph targets follow a blend. Keys follow its second clip.
    pub fn pose_of_nodes(&self, node_transforms: &[DAffine3], blend: Blend) -> RigPose {
        let Blend { clips: [earlier_clip, clip], times: [earlier_time, time], weight } = blend;
        let mut morph_weights = self.morph_weights(clip, time);
        if weight < 1.0 {
            for (later, earlier) in
                morph_weights.iter_mut().zip(self.morph_weights(earlier_clip, earlier_time))
            {
                *later = earlier + (*later - earlier) * weight;
            }
        }
        let phase_in =
            |clip: &Clip| if clip.duration > 0.0 { clip.time_in_loop(time) / clip.duration } else { 0.0 };
        let phase = clip.map_or(0.0, |clip| phase_in(&self.clips[clip]));

        let skinning_matrix = |joint: &Joint| {
            let transform = node_transforms[joint.node as usize] * joint.inverse_bind;
            let Some(morph) = joint.morph else { return transform };
            let weight = morph_weights[morph as usize];
            DAffine3 { matrix3: transform.matrix3 * weight, translation: DVec3::X * weight }
        };
        RigPose { joints: self.joints.iter().map(skinning_matrix).collect(), clip, phase }
    }

    /// Whether a clip ends as it starts, to a thousandth of `size`.
    pub fn is_seamless(&self, clip: usize, size: f64) -> bool {
        let transforms_at = |time| {
            self.node_transforms(Some(clip), time).into_iter().chain(self.rig_pose(Some(clip), time).joints)
        };
        let end_time = self.clips[clip].clamp_to_loop(f64::MAX, 0.0);
        transforms_at(0.0).zip(transforms_at(end_time)).all(|(start, end)| {
            let scale = start.matrix3.x_axis.length().max(1e-9);
            start.translation.distance(end.translation) <= SEAMLESS_TOLERANCE * size
                && start.matrix3.abs_diff_eq(end.matrix3, SEAMLESS_TOLERANCE * scale)
        })
    }

    /// Whether the clip moves this node or one of its ancestors.
    pub fn moves(&self, clip: usize, node: u32) -> bool {
        let is_animated = |node: u32| {
            let mut channels = self.clips[clip].channels.iter();
            channels.any(|channel| channel.node == node && !matches!(channel.property, Property::Morph(_)))
        };
        self.lineage(node).any(is_animated)
    }

    /// A node and its ancestors, from itself up.
    pub fn lineage(&self, node: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(node), |&node| self.nodes[node as usize].parent)
    }
}
