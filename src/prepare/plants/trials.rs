//! Random moments of the worst wind on a model's copies. They make a clip, which a cage is fitted to like any other.

use crate::asset::{Channel, Clip, Extent, Interpolation, Joint, Node, Property, Rig};
use crate::cook::spread;
use crate::host_kernels::BentPlant;
use crate::layout::{DeformingCopy, PlantCopy, PushSegment};
use crate::plant::{self, Beams};
use crate::random::Random;
use crate::scene::{AirTables, WindField};
use bytemuck::Zeroable;
use glam::{DAffine3, DMat3, DVec3, Quat, Vec3, Vec4};
use std::f64::consts::TAU;

/// The moments in wind alone, and the further ones under a pusher.
const WIND_TRIALS: u64 = 48;
const PUSHED_TRIALS: u64 = 24;
/// Trials are spread over this many seconds.
const TRIAL_SECONDS: f64 = 1000.0;
/// The clip's keys a second, at which it is sampled at just its keys.
const KEY_RATE: f64 = 30.0;
/// The vertices whose sway is measured.
const SWAYED_VERTICES: usize = 4096;

/// The worst that any copy of a model meets.
pub struct WorstWind {
    pub field: WindField,
    pub scale: f64,
    /// The radius of the pushers, if any comes near a copy.
    pub push_radius: Option<f64>,
}

/// One copy, turned any way, at one moment.
struct Trial {
    air: AirTables,
    copy: DeformingCopy,
}

impl Trial {
    fn new(number: u64, worst: &WorstWind, extent: Extent, push_radius: Option<f64>) -> Self {
        let mut random = Random::new(0, number);
        let linear = DMat3::from_rotation_y(TAU * random.uniform()) * worst.scale;
        let plant = PlantCopy {
            seed: random.bits() as u32,
            tempo: plant::tempo(worst.scale) as f32,
            ..Zeroable::zeroed()
        };
        let copy = DeformingCopy { linear: DAffine3::from_mat3(linear).into(), plant, ..Zeroable::zeroed() };
        let time = TRIAL_SECONDS * random.uniform();
        let air = AirTables::new(std::slice::from_ref(&worst.field), &[], time, DVec3::ZERO);

        // A pusher stands anywhere among the plant's stems, and towers over them.
        let pusher = push_radius.map(|radius| {
            let place = extent.low + extent.size() * DVec3::new(random.uniform(), 0.0, random.uniform());
            let foot = (linear * place).as_vec3() + random.direction().with_y(0.0) * radius as f32;
            let height = (2.0 * extent.size().length() * worst.scale) as f32;
            PushSegment { from: foot, to: foot, radius: radius as f32, height, ..Zeroable::zeroed() }
        });
        Self { air: air.with_pushers(Vec::from_iter(pusher)), copy }
    }

    fn bent<'a>(&'a self, beams: &'a Beams) -> BentPlant<'a> {
        BentPlant::new(&self.air, beams, self.copy, Vec3::ZERO)
    }
}

/// Moments at which a plant's cages are fitted and measured.
pub struct Trials<'a> {
    beams: &'a Beams,
    /// Those in wind alone come first.
    trials: Vec<Trial>,
}

impl<'a> Trials<'a> {
    pub fn new(beams: &'a Beams, extent: Extent, worst: &WorstWind) -> Self {
        let count = WIND_TRIALS + if worst.push_radius.is_some() { PUSHED_TRIALS } else { 0 };
        let trial =
            |number| Trial::new(number, worst, extent, worst.push_radius.filter(|_| number >= WIND_TRIALS));
        Self { beams, trials: (0..count).map(trial).collect() }
    }

    pub fn has_pushes(&self) -> bool {
        self.trials.len() > WIND_TRIALS as usize
    }

    /// Only those in wind alone.
    pub fn without_pushes(beams: &'a Beams, extent: Extent, worst: &WorstWind) -> Self {
        Self::new(beams, extent, &WorstWind { push_radius: None, field: worst.field.clone(), ..*worst })
    }

    /// A rig with a joint for each bone, and one clip with a key for each trial.
    pub fn rig(&self) -> Rig {
        let bones = self.beams.bones();
        let pivot = |bone: u32| bones[bone as usize].pivot.as_dvec3();
        let node = |bone: u32| match bones[bone as usize].parent {
            parent if parent < bone => {
                Node { parent: Some(parent), translation: pivot(bone) - pivot(parent), ..Node::default() }
            }
            _ => Node { translation: pivot(bone), ..Node::default() },
        };
        let joint =
            |node: u32| Joint { node, inverse_bind: DAffine3::from_translation(-pivot(node)), morph: None };

        let poses = Vec::from_iter(self.trials.iter().map(|trial| trial.bent(self.beams)));
        let times = Vec::from_iter((0..poses.len()).map(|key| (key as f64 / KEY_RATE) as f32));
        let channel = |node: u32| {
            let bone = bones[node as usize];
            let rotation = |pose: &BentPlant| Quat::from_scaled_axis(pose.bend_of(bone.branch) * bone.turn);
            Channel {
                node,
                property: Property::Rotation,
                interpolation: Interpolation::Linear,
                times: times.clone(),
                values: poses.iter().map(rotation).map(Vec4::from).collect(),
            }
        };
        let count = bones.len() as u32;
        let duration = (poses.len() - 1) as f64 / KEY_RATE;
        Rig {
            nodes: (0..count).map(node).collect(),
            joints: (0..count).map(joint).collect(),
            clips: vec![Clip { name: "wind".into(), duration, channels: (1..count).map(channel).collect() }],
            ..Rig::default()
        }
    }

    /// The most radians that each branch bends by.
    pub fn most_bends(&self) -> Vec<f32> {
        let mut most = vec![0.0_f32; self.beams.branches().len()];
        for bent in self.trials.iter().map(|trial| trial.bent(self.beams)) {
            for (most, branch) in most.iter_mut().zip(0..) {
                *most = most.max(bent.bend_of(branch).length());
            }
        }
        most
    }

    /// The farthest that the branches take a vertex from these, its positions at rest.
    pub fn greatest_sway(&self, positions: &[Vec3]) -> f64 {
        let all = Vec::from_iter(0..positions.len() as u32);
        let vertices = spread(&all, SWAYED_VERTICES);
        let at_rest = Vec::from_iter(vertices.iter().map(|&vertex| positions[vertex as usize]));
        let sway_in = |trial: &Trial| {
            let swayed = trial.bent(self.beams).without_flutter().moved(&vertices, &at_rest);
            swayed.iter().zip(&at_rest).map(|(swayed, rest)| swayed.distance(*rest)).fold(0.0, f32::max)
        };
        self.trials.iter().map(sway_in).fold(0.0, f32::max).into()
    }
}
