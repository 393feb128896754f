//! The creature's skeleton and its clips. It faces +Z, and walks on the spot.

use crate::asset::{Channel, Clip, Interpolation, Joint, Node, Property, Rig};
use glam::{DAffine3, Quat, Vec2, Vec3, Vec3Swizzles, Vec4};
use std::f32::consts::{PI, TAU};

pub const BODY: u32 = 0;
pub const NECK: u32 = 1;
pub const HEAD: u32 = 2;
pub const TAIL: u32 = 3;
/// Each leg has an upper and a lower joint, in the order of `LEGS`.
pub const FIRST_LEG: u32 = 4;

const KEYS: u32 = 32;

pub struct Leg {
    pub hip: Vec3,
    pub knee: Vec3,
    pub hoof: Vec3,
}

const fn front(x: f32) -> Leg {
    Leg { hip: Vec3::new(x, 0.86, 0.33), knee: Vec3::new(x, 0.42, 0.36), hoof: Vec3::new(x, 0.03, 0.33) }
}

const fn hind(x: f32) -> Leg {
    Leg { hip: Vec3::new(x, 0.9, -0.38), knee: Vec3::new(x, 0.44, -0.53), hoof: Vec3::new(x, 0.03, -0.44) }
}

pub const LEGS: [Leg; 4] = [front(0.125), front(-0.125), hind(0.13), hind(-0.13)];

/// Each joint's parent and its place at rest.
fn skeleton() -> Vec<(Option<u32>, Vec3)> {
    let mut joints = vec![
        (None, Vec3::new(0.0, 0.92, 0.0)),
        (Some(BODY), Vec3::new(0.0, 1.0, 0.4)),
        (Some(NECK), Vec3::new(0.0, 1.42, 0.64)),
        (Some(BODY), Vec3::new(0.0, 1.03, -0.55)),
    ];
    for leg in &LEGS {
        joints.extend([(Some(BODY), leg.hip), (Some(joints.len() as u32), leg.knee)]);
    }
    joints
}

/// The turns about X of the hip and the knee that put the hoof at `target`, by the law of cosines.
fn reach(leg: &Leg, target: Vec3) -> [f32; 2] {
    let (upper, lower, wanted) =
        ((leg.knee - leg.hip).yz(), (leg.hoof - leg.knee).yz(), (target - leg.hip).yz());
    let (a, b, rest_bend) = (upper.length(), lower.length(), upper.angle_to(lower));
    let bend = ((wanted.length_squared() - a * a - b * b) / (2.0 * a * b))
        .clamp(-1.0, 1.0)
        .acos()
        .copysign(rest_bend);
    let knee = bend - rest_bend;
    [(upper + Vec2::from_angle(knee).rotate(lower)).angle_to(wanted), knee]
}

struct Gait {
    name: &'static str,
    seconds: f32,
    stride: f32,
    /// The part of the cycle that a hoof spends on the ground, and when each lands.
    rig_pose: f32,
    footfalls: [f32; 4],
    /// How far the neck is lowered, in radians.
    stoop: f32,
}

const GAITS: [Gait; 3] = [
    Gait {
        name: "Walk",
        seconds: 1.25,
        stride: 0.46,
        rig_pose: 0.65,
        footfalls: [0.25, 0.75, 0.0, 0.5],
        stoop: 0.15,
    },
    Gait {
        name: "Trot",
        seconds: 0.75,
        stride: 0.56,
        rig_pose: 0.45,
        footfalls: [0.5, 0.0, 0.0, 0.5],
        stoop: 0.0,
    },
    Gait {
        name: "Graze",
        seconds: 4.0,
        stride: 0.14,
        rig_pose: 0.85,
        footfalls: [0.25, 0.75, 0.0, 0.5],
        stoop: 1.45,
    },
];

impl Gait {
    /// How far the body has sunk, and every joint's turn, at a point of the cycle.
    fn pose(&self, cycle: f32) -> (f32, Vec<Quat>) {
        let (sway, bob) = ((TAU * cycle).sin(), (2.0 * TAU * cycle).sin());
        let sink = self.stride * (0.06 + 0.02 * bob);
        let mut turns = vec![
            Quat::IDENTITY,
            Quat::from_rotation_y(0.06 * sway) * Quat::from_rotation_x(self.stoop + 0.05 * bob),
            Quat::from_rotation_x(-0.5 * self.stoop - 0.05 * bob),
            Quat::from_rotation_y(0.4 * sway),
        ];
        for (leg, footfall) in LEGS.iter().zip(self.footfalls) {
            let step = (cycle - footfall).rem_euclid(1.0);
            let swing = ((step - self.rig_pose) / (1.0 - self.rig_pose)).max(0.0);
            let forward = if swing > 0.0 { -0.5 * (PI * swing).cos() } else { 0.5 - step / self.rig_pose };
            let target = leg.hoof
                + Vec3::new(0.0, sink + 0.28 * self.stride * (PI * swing).sin(), self.stride * forward);
            turns.extend(reach(leg, target).map(Quat::from_rotation_x));
        }
        (sink, turns)
    }

    fn clip(&self, body: Vec3) -> Clip {
        let cycles = (0..=KEYS).map(|key| key as f32 / KEYS as f32);
        let (times, poses): (Vec<f32>, Vec<_>) =
            cycles.map(|cycle| (cycle * self.seconds, self.pose(cycle))).unzip();
        let channel = |node, property, values| Channel {
            node,
            property,
            interpolation: Interpolation::Linear,
            times: times.clone(),
            values,
        };
        let mut channels = vec![channel(
            BODY,
            Property::Translation,
            poses.iter().map(|pose| (body - Vec3::Y * pose.0).extend(0.0)).collect(),
        )];
        for node in NECK..FIRST_LEG + 8 {
            channels.push(channel(
                node,
                Property::Rotation,
                poses.iter().map(|pose| Vec4::from(pose.1[node as usize])).collect(),
            ));
        }
        Clip { name: self.name.into(), duration: self.seconds.into(), channels }
    }
}

pub fn rig() -> Rig {
    let joints = skeleton();
    let node = |&(parent, place): &(Option<u32>, Vec3)| {
        let from = parent.map_or(Vec3::ZERO, |parent| joints[parent as usize].1);
        Node { parent, translation: place.as_dvec3() - from.as_dvec3(), ..Node::default() }
    };
    Rig {
        nodes: joints.iter().map(node).collect(),
        joints: (0..)
            .zip(&joints)
            .map(|(node, joint)| Joint {
                node,
                inverse_bind: DAffine3::from_translation(-joint.1.as_dvec3()),
                morph: None,
            })
            .collect(),
        morphs: vec![],
        clips: GAITS.iter().map(|gait| gait.clip(joints[0].1)).collect(),
    }
}
