//! The creature's skeleton and its clips. It faces +Z, and walks on the spot.

use crate::asset::{Channel, Clip, Interpolation, Joint, Node, Property, Rig};
use glam::{DAffine3, Quat, Vec2, Vec3, Vec3Swizzles, Vec4};
use std::f32::consts::{PI, TAU};

pub const BODY: u32 = 0;
pub const NECK: u32 = 1;
pub const HEAD: u32 = 2;
pub const TAIL: u32 = 3;
/// The first joint of the legs. Each leg has an upper and a lower joint, in the order of `LEGS`.
pub const FIRST_LEG: u32 = 4;
pub const JOINT_COUNT: u32 = FIRST_LEG + 2 * LEGS.len() as u32;

const JOINT_NAMES: [&str; JOINT_COUNT as usize] = [
    "body",
    "neck",
    "head",
    "tail",
    "front_thigh.l",
    "front_shin.l",
    "front_thigh.r",
    "front_shin.r",
    "hind_thigh.l",
    "hind_shin.l",
    "hind_thigh.r",
    "hind_shin.r",
];

/// The intervals between keys in one cycle of a gait.
const STEPS_PER_CYCLE: u32 = 32;

/// The points of one leg at rest.
pub struct Leg {
    pub hip: Vec3,
    pub knee: Vec3,
    pub hoof: Vec3,
}

pub const LEGS: [Leg; 4] = [Leg::front(0.125), Leg::front(-0.125), Leg::hind(0.13), Leg::hind(-0.13)];

impl Leg {
    const fn front(x: f32) -> Self {
        Self { hip: Vec3::new(x, 0.86, 0.33), knee: Vec3::new(x, 0.42, 0.36), hoof: Vec3::new(x, 0.03, 0.33) }
    }

    const fn hind(x: f32) -> Self {
        Self {
            hip: Vec3::new(x, 0.9, -0.38),
            knee: Vec3::new(x, 0.44, -0.53),
            hoof: Vec3::new(x, 0.03, -0.44),
        }
    }

    /// The angles about X of the hip and the knee that put the hoof at `target`, by the law of cosines.
    fn inverse_kinematics(&self, target: Vec3) -> [f32; 2] {
        let upper = (self.knee - self.hip).yz();
        let lower = (self.hoof - self.knee).yz();
        let to_target = (target - self.hip).yz();

        let (a, b) = (upper.length(), lower.length());
        let cos_bend = (to_target.length_squared() - a * a - b * b) / (2.0 * a * b);
        let rest_bend = upper.angle_to(lower);
        let bend = cos_bend.clamp(-1.0, 1.0).acos().copysign(rest_bend);

        let knee_angle = bend - rest_bend;
        let to_hoof = upper + Vec2::from_angle(knee_angle).rotate(lower);
        [to_hoof.angle_to(to_target), knee_angle]
    }
}

/// A joint of the skeleton, with its position at rest.
struct Bone {
    parent: Option<u32>,
    position: Vec3,
}

fn skeleton() -> Vec<Bone> {
    let mut bones = vec![
        Bone { parent: None, position: Vec3::new(0.0, 0.92, 0.0) },
        Bone { parent: Some(BODY), position: Vec3::new(0.0, 1.0, 0.4) },
        Bone { parent: Some(NECK), position: Vec3::new(0.0, 1.42, 0.64) },
        Bone { parent: Some(BODY), position: Vec3::new(0.0, 1.03, -0.55) },
    ];
    for leg in &LEGS {
        let upper_joint = bones.len() as u32;
        bones.push(Bone { parent: Some(BODY), position: leg.hip });
        bones.push(Bone { parent: Some(upper_joint), position: leg.knee });
    }
    bones
}

/// One way of walking, which becomes a clip of one cycle.
struct Gait {
    name: &'static str,
    seconds: f32,
    stride: f32,
    /// The part of the cycle that a hoof spends on the ground.
    duty_factor: f32,
    /// The phase at which each hoof lands.
    footfalls: [f32; 4],
    /// How far the neck is lowered, in radians.
    stoop: f32,
}

const GAITS: [Gait; 3] = [
    Gait {
        name: "Walk",
        seconds: 1.25,
        stride: 0.46,
        duty_factor: 0.65,
        footfalls: [0.25, 0.75, 0.0, 0.5],
        stoop: 0.15,
    },
    Gait {
        name: "Trot",
        seconds: 0.75,
        stride: 0.56,
        duty_factor: 0.45,
        footfalls: [0.5, 0.0, 0.0, 0.5],
        stoop: 0.0,
    },
    Gait {
        name: "Graze",
        seconds: 4.0,
        stride: 0.14,
        duty_factor: 0.85,
        footfalls: [0.25, 0.75, 0.0, 0.5],
        stoop: 1.45,
    },
];

/// The skeleton at one phase of a gait.
struct GaitPose {
    /// How far the body is below its rest position.
    sink: f32,
    /// Each joint's rotation.
    rotations: Vec<Quat>,
}

impl Gait {
    /// The pose at a phase of the cycle, from 0 to 1.
    fn pose(&self, phase: f32) -> GaitPose {
        let sway = (TAU * phase).sin();
        let bob = (2.0 * TAU * phase).sin();
        let sink = self.stride * (0.06 + 0.02 * bob);

        let neck = Quat::from_rotation_y(0.06 * sway) * Quat::from_rotation_x(self.stoop + 0.05 * bob);
        let head = Quat::from_rotation_x(-0.5 * self.stoop - 0.05 * bob);
        let tail = Quat::from_rotation_y(0.4 * sway);
        let mut rotations = vec![Quat::IDENTITY, neck, head, tail];

        // A hoof slides back while it is on the ground, and then swings forward in an arc.
        for (leg, footfall) in LEGS.iter().zip(self.footfalls) {
            let leg_phase = (phase - footfall).rem_euclid(1.0);
            let swing = ((leg_phase - self.duty_factor) / (1.0 - self.duty_factor)).max(0.0);
            let forward =
                if swing > 0.0 { -0.5 * (PI * swing).cos() } else { 0.5 - leg_phase / self.duty_factor };
            let lift = 0.28 * self.stride * (PI * swing).sin();
            let target = leg.hoof + Vec3::new(0.0, sink + lift, self.stride * forward);
            rotations.extend(leg.inverse_kinematics(target).map(Quat::from_rotation_x));
        }
        GaitPose { sink, rotations }
    }

    fn clip(&self, body_position: Vec3) -> Clip {
        let phases = (0..=STEPS_PER_CYCLE).map(|key| key as f32 / STEPS_PER_CYCLE as f32);
        let times: Vec<f32> = phases.clone().map(|phase| phase * self.seconds).collect();
        let poses: Vec<GaitPose> = phases.map(|phase| self.pose(phase)).collect();
        let channel = |node, property, values| Channel {
            node,
            property,
            interpolation: Interpolation::Linear,
            times: times.clone(),
            values,
        };

        let translations = poses.iter().map(|pose| (body_position - Vec3::Y * pose.sink).extend(0.0));
        let mut channels = vec![channel(BODY, Property::Translation, translations.collect())];
        for node in NECK..JOINT_COUNT {
            let rotations = poses.iter().map(|pose| Vec4::from(pose.rotations[node as usize]));
            channels.push(channel(node, Property::Rotation, rotations.collect()));
        }
        Clip { name: self.name.into(), duration: self.seconds.into(), channels }
    }
}

pub fn rig() -> Rig {
    let bones = skeleton();
    let mut rig = Rig::default();
    for (node, &Bone { parent, position }) in (0..).zip(&bones) {
        let parent_position = parent.map_or(Vec3::ZERO, |parent| bones[parent as usize].position);
        let translation = position.as_dvec3() - parent_position.as_dvec3();
        rig.nodes.push(Node { parent, translation, ..Node::default() });
        let inverse_bind = DAffine3::from_translation(-position.as_dvec3());
        rig.joints.push(Joint { node, inverse_bind, morph: None });
    }
    rig.node_names = JOINT_NAMES.map(String::from).into();
    rig.clips = GAITS.iter().map(|gait| gait.clip(bones[BODY as usize].position)).collect();
    rig
}
