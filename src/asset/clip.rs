//! Animation clips: keyframed channels that move a rig's nodes and morph targets, as in glTF.

use glam::{DQuat, DVec4, Vec4};
use serde::Serialize;

/// A time that is held within a loop stops this fraction of the duration short of the next loop.
const END_MARGIN: f64 = 1e-7;
/// A time that rounding leaves this fraction of the duration short of a loop counts as that loop's start.
const LOOP_ROUNDING: f64 = 1e-9;

/// A named animation that loops.
#[derive(Clone, Debug, Serialize)]
pub struct Clip {
    pub name: String,
    /// The seconds from time zero until it loops.
    pub duration: f64,
    pub channels: Vec<Channel>,
}

/// The keys of one property of one node.
#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    pub node: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    /// Each key has one value, or in a cubic spline three: in-tangent, value and out-tangent.
    pub values: Vec<Vec4>,
}

/// What a channel animates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    /// The weight of this morph target, in each value's first component.
    Morph(u32),
}

/// How a channel's value changes between two keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

/// The rotation that a channel's value stands for. A value of no length gives the identity.
pub(super) fn to_rotation(value: DVec4) -> DQuat {
    value.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
}

impl Channel {
    pub(super) fn values_per_key(&self) -> usize {
        if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 }
    }

    /// A key's value, which in a cubic spline is the middle one of its three.
    fn key_value(&self, key: usize) -> DVec4 {
        let stride = self.values_per_key();
        self.values[key * stride + stride / 2].as_dvec4()
    }

    /// The value at a time, by Appendix C of the glTF 2.0 specification.
    pub(super) fn sample(&self, time: f64) -> DVec4 {
        // Key times are f32, and a frame that falls on a key must not land just before it.
        let next = self.times.partition_point(|&key_time| key_time <= time as f32);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return self.key_value(next.saturating_sub(1));
        }

        let previous = next - 1;
        let start = f64::from(self.times[previous]);
        let interval = f64::from(self.times[next]) - start;
        let t = (time - start) / interval;
        let from = self.key_value(previous);
        let to = self.key_value(next);
        if self.interpolation == Interpolation::CubicSpline {
            let out_tangent = self.values[3 * previous + 2].as_dvec4();
            let in_tangent = self.values[3 * next].as_dvec4();
            let eased = from.lerp(to, t * t * (3.0 - 2.0 * t));
            eased + (out_tangent * (1.0 - t) - in_tangent * t) * (interval * t * (1.0 - t))
        } else if self.property == Property::Rotation {
            to_rotation(from).slerp(to_rotation(to), t).into()
        } else {
            from.lerp(to, t)
        }
    }
}

impl Clip {
    /// The time nearest to `time` that is in the same loop as `anchor`.
    pub fn clamp_to_loop(&self, time: f64, anchor: f64) -> f64 {
        let start = anchor - self.time_in_loop(anchor);
        let end = start + self.duration * (1.0 - END_MARGIN);
        time.min(end).max(start)
    }

    /// The seconds since the clip last looped.
    pub(super) fn time_in_loop(&self, time: f64) -> f64 {
        if self.duration > 0.0 {
            let loops = (time / self.duration + LOOP_ROUNDING).floor();
            (time - loops * self.duration).max(0.0)
        } else {
            0.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::asset::{Node, Rig};

    /// A node's X in a clip of 4 seconds, which has keys at 1 and 3.
    fn position(interpolation: Interpolation, values: &[f32], time: f64) -> f64 {
        let channel = Channel {
            node: 0,
            property: Property::Translation,
            interpolation,
            times: vec![1.0, 3.0],
            values: values.iter().map(|&x| Vec4::X * x).collect(),
        };
        let clip = Clip { name: String::new(), duration: 4.0, channels: vec![channel] };
        let rig = Rig { nodes: vec![Node::default()], clips: vec![clip], ..Rig::default() };
        rig.node_transforms(Some(0), time)[0].translation.x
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
