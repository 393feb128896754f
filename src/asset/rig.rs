//! Node trees, joints and clips. A pose is a pure function of the clip and the time.

use glam::{DAffine3, DQuat, DVec3, DVec4, Vec4};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rig {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    pub joints: Vec<Joint>,
    /// The weight at which each morph target rests. The mesh is stored with all of them at zero.
    pub morphs: Vec<f32>,
    pub clips: Vec<Clip>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Node {
    pub parent: Option<u32>,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// Applied before the three above, for a node that its file gives as a matrix.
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
    /// It has a matrix only if the map shears or flattens.
    pub fn of(parent: Option<u32>, map: DAffine3) -> Self {
        let (scale, rotation, translation) = map.to_scale_rotation_translation();
        let again = DAffine3::from_scale_rotation_translation(scale, rotation.normalize(), translation);
        if again.matrix3.abs_diff_eq(map.matrix3, 1e-5 * scale.abs().max_element()) {
            Self { parent, translation, rotation: rotation.normalize(), scale, matrix: None }
        } else {
            Self { parent, matrix: Some(map), ..Self::default() }
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Joint {
    pub node: u32,
    /// From the deforming mesh's space to the node's.
    pub inverse_bind: DAffine3,
    /// Such a joint carries this target's shifts: its map is the node's, times the target's weight.
    pub morph: Option<u32>,
}

/// A moment of a clip, as a binding needs it.
#[derive(Clone, Debug)]
pub struct RigPose {
    /// The skinning matrices. A morph's joint moves no points, so its translation holds the weight.
    pub joints: Vec<DAffine3>,
    pub clip: Option<usize>,
    /// How far through the clip, in [0, 1).
    pub phase: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clip {
    pub name: String,
    /// In seconds from time zero; the clip loops after it.
    pub duration: f64,
    pub channels: Vec<Channel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    pub node: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    /// One for each key, or for a cubic spline three: in-tangent, value and out-tangent.
    pub values: Vec<Vec4>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    /// The weight of this morph target, in each value's first component.
    Morph(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

fn rotation(value: DVec4) -> DQuat {
    value.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
}

impl Channel {
    pub fn values_per_key(&self) -> usize {
        if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 }
    }

    /// Appendix C of the glTF 2.0 specification.
    fn sample(&self, time: f64) -> DVec4 {
        let stride = self.values_per_key();
        let value = |key: usize| self.values[key * stride + stride / 2].as_dvec4();
        // Key times are f32, and a frame that falls on a key must not land just before it.
        let next = self.times.partition_point(|&key| key <= time as f32);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return value(next.saturating_sub(1));
        }
        let (from, to, start) = (value(next - 1), value(next), f64::from(self.times[next - 1]));
        let span = f64::from(self.times[next]) - start;
        let s = (time - start) / span;
        if self.interpolation == Interpolation::CubicSpline {
            let (leaving, arriving) =
                (self.values[next * 3 - 1].as_dvec4(), self.values[next * 3].as_dvec4());
            from.lerp(to, s * s * (3.0 - 2.0 * s))
                + (leaving * (1.0 - s) - arriving * s) * (span * s * (1.0 - s))
        } else if self.property == Property::Rotation {
            rotation(from).slerp(rotation(to), s).into()
        } else {
            from.lerp(to, s)
        }
    }
}

impl Clip {
    /// The time nearest to `time` that is in the same loop as `anchor`.
    pub fn held(&self, time: f64, anchor: f64) -> f64 {
        let start = anchor - self.looped(anchor);
        time.min(start + self.duration * (1.0 - 1e-7)).max(start)
    }

    /// A time that rounding leaves just short of a loop counts as the next loop's start.
    fn looped(&self, time: f64) -> f64 {
        if self.duration > 0.0 {
            (time - (time / self.duration + 1e-9).floor() * self.duration).max(0.0)
        } else {
            0.0
        }
    }
}

impl Rig {
    /// Every node's transform to the asset's space. With no clip, nodes stand as the file has them.
    pub fn pose(&self, clip: Option<usize>, time: f64) -> Vec<DAffine3> {
        let mut nodes = self.nodes.clone();
        if let Some(clip) = clip.map(|index| &self.clips[index]) {
            let time = clip.looped(time);
            for channel in &clip.channels {
                let (node, value) = (&mut nodes[channel.node as usize], || channel.sample(time));
                match channel.property {
                    Property::Translation => node.translation = value().truncate(),
                    Property::Rotation => node.rotation = rotation(value()),
                    Property::Scale => node.scale = value().truncate(),
                    Property::Morph(_) => {}
                }
            }
        }
        let mut posed: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let moved =
                DAffine3::from_scale_rotation_translation(node.scale, node.rotation, node.translation);
            let local = node.matrix.map_or(moved, |matrix| moved * matrix);
            posed.push(node.parent.map_or(local, |parent| posed[parent as usize] * local));
        }
        posed
    }

    pub fn rig_pose(&self, clip: Option<usize>, time: f64) -> RigPose {
        let (nodes, mut phase) = (self.pose(clip, time), 0.0);
        let mut weights: Vec<f64> = self.morphs.iter().copied().map(f64::from).collect();
        if let Some(clip) = clip.map(|index| &self.clips[index]) {
            let time = clip.looped(time);
            phase = if time > 0.0 { time / clip.duration } else { 0.0 };
            for channel in &clip.channels {
                if let Property::Morph(morph) = channel.property {
                    weights[morph as usize] = channel.sample(time).x;
                }
            }
        }
        let map = |joint: &Joint| {
            let map = nodes[joint.node as usize] * joint.inverse_bind;
            let weight = joint.morph.map(|morph| weights[morph as usize]);
            weight.map_or(map, |weight| DAffine3 {
                matrix3: map.matrix3 * weight,
                translation: DVec3::X * weight,
            })
        };
        RigPose { joints: self.joints.iter().map(map).collect(), clip, phase }
    }

    /// Whether a clip ends as it starts, to a thousandth of `size`.
    pub fn is_seamless(&self, clip: usize, size: f64) -> bool {
        let maps =
            |time| self.pose(Some(clip), time).into_iter().chain(self.rig_pose(Some(clip), time).joints);
        maps(0.0).zip(maps(self.clips[clip].held(f64::MAX, 0.0))).all(|(start, end)| {
            start.translation.distance(end.translation) <= 1e-3 * size
                && start.matrix3.abs_diff_eq(end.matrix3, 1e-3 * start.matrix3.x_axis.length().max(1e-9))
        })
    }

    /// Whether the clip moves this node or one above it.
    pub fn moves(&self, clip: usize, node: u32) -> bool {
        let mut line = std::iter::successors(Some(node), |&node| self.nodes[node as usize].parent);
        line.any(|node| {
            self.clips[clip]
                .channels
                .iter()
                .any(|channel| channel.node == node && !matches!(channel.property, Property::Morph(_)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(interpolation: Interpolation, values: &[f32], time: f64) -> f64 {
        let values = values.iter().map(|&x| Vec4::X * x).collect();
        let channel = Channel {
            node: 0,
            property: Property::Translation,
            interpolation,
            times: vec![1.0, 3.0],
            values,
        };
        let clip = Clip { name: String::new(), duration: 4.0, channels: vec![channel] };
        Rig { nodes: vec![Node::default()], clips: vec![clip], ..Rig::default() }.pose(Some(0), time)[0]
            .translation
            .x
    }

    #[test]
    fn keys_hold_outside_their_range_and_clips_loop() {
        for (time, expected) in [(0.0, 10.0), (1.5, 12.5), (3.5, 20.0), (6.0, 15.0), (-2.0, 15.0)] {
            assert_eq!(position(Interpolation::Linear, &[10.0, 20.0], time), expected);
        }
    }

    #[test]
    fn a_step_changes_on_its_key() {
        assert_eq!(position(Interpolation::Step, &[10.0, 20.0], 2.99), 10.0);
        assert_eq!(position(Interpolation::Step, &[10.0, 20.0], 3.0), 20.0);
    }

    #[test]
    fn a_cubic_spline_reproduces_a_cubic() {
        // t³ and its slope at 1 and 3; the outer tangents must be ignored.
        for time in [1.25, 2.0, 2.9_f64] {
            let found = position(Interpolation::CubicSpline, &[99.0, 1.0, 3.0, 27.0, 27.0, 99.0], time);
            assert!((found - time.powi(3)).abs() < 1e-12, "{found} at {time}");
        }
    }
}
