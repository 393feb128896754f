//! Measures the clips that a crowd plays: how far each travels, and how its steps line up with the others'.

use super::feet::{FootPath, SAMPLES, SampledClip, Standing};
use super::legs::{LegNodes, find_legs, leg_records};
use super::stances::{Stances, floor_of, travel_of};
use crate::asset::{Asset, Joint};
use crate::layout::{self, FootSample, Gait, NONE};
use crate::scene::Model;
use crate::scene::motion::{Stride, posed_vertices};
use glam::DVec3;

/// A clip that has no legs to go by stands, unless a loop takes the model over this share of its height.
const LEAST_TRAVEL: f64 = 0.05;
/// A clip's root motion counts if its last pose differs from its first by less than this share of that motion.
const MOST_POSE_CHANGE: f64 = 0.25;
/// Knees are chosen from this many poses of each clip.
const LEG_POSES: usize = 16;

/// A crowd's gaits, with the legs that walk them.
#[derive(Default)]
pub struct Gaits {
    pub records: Vec<Gait>,
    /// These four are empty unless its feet are planted.
    pub legs: Vec<layout::Leg>,
    pub foot_samples: Vec<FootSample>,
    pub leg_joint_of_node: Vec<u32>,
    /// Joints whose origins are each leg's `LEG_POINTS`.
    pub leg_points: Vec<Joint>,
    /// The units a second at which each gait travels, when it plays at its own speed.
    pub paces: Vec<f64>,
    /// Whether each gait stands, with a foot that never leaves the ground.
    pub is_rooted: Vec<bool>,
    /// The way that the model faces.
    pub forward: DVec3,
    pub height: f64,
    /// Half of its length on the ground.
    pub half_size: f32,
    pub foot_count: usize,
}

/// A clip that a crowd plays, with the pace that its entry gives it, if any.
#[derive(Clone, Copy)]
pub struct PacedClip {
    pub clip: Option<usize>,
    pub pace: Option<f64>,
}

/// Whether a clip that takes the model this far leaves it in about its first pose, as a gait does and a fall does not.
fn ends_as_it_starts(asset: &Asset, clip: Option<usize>, root_motion: DVec3) -> bool {
    let end = clip.map_or(0.0, |clip| asset.rig.clips[clip].clamp_to_loop(f64::MAX, 0.0));
    let [first, last] = [0.0, end].map(|time| posed_vertices(asset, clip, time));
    let strays = first.iter().zip(&last).map(|(first, last)| last.distance(first + root_motion));
    strays.sum::<f64>() / (first.len() as f64) < MOST_POSE_CHANGE * root_motion.length()
}

/// A clip, with how it moves.
struct MeasuredClip {
    clip: Option<usize>,
    duration: f64,
    stride: Stride,
    root_motion: DVec3,
    sampled: SampledClip,
}

impl MeasuredClip {
    fn new(asset: &Asset, standing: &Standing, PacedClip { clip, pace }: PacedClip) -> Result<Self, String> {
        let duration = clip.map_or(0.0, |clip| asset.rig.clips[clip].duration);
        let mut stride = clip.map_or(Stride::default(), |clip| Stride::measure(asset, clip));
        if stride.root_motion_cycle.is_some() && !ends_as_it_starts(asset, clip, stride.velocity * duration) {
            stride = Stride::default();
        }
        let root_motion = stride.velocity * stride.root_motion_cycle.unwrap_or(0.0);
        let sampled = SampledClip::new(asset, standing, clip, root_motion);
        if stride.root_motion_cycle.is_none() && duration > 0.0 {
            if standing.feet.len() > 1 {
                stride.velocity = travel_of(&sampled.feet, standing.height()) / duration;
            } else if stride.velocity.length() * duration <= LEAST_TRAVEL * standing.height() {
                stride.velocity = DVec3::ZERO;
            }
        }
        let stride = pace.map_or(Ok(stride), |pace| stride.with_pace(pace))?;
        Ok(Self { clip, duration, stride, root_motion, sampled })
    }

    /// How far one loop takes the model.
    fn travel(&self) -> DVec3 {
        self.stride.velocity * self.duration
    }

    fn travels(&self) -> bool {
        self.travel() != DVec3::ZERO
    }

    fn stances(&self, height: f64) -> Vec<Stances<'_>> {
        self.sampled.feet.iter().map(|foot| Stances::new(foot, self.travel(), height)).collect()
    }

    /// How far each foot is ahead of its mean place, in each sample.
    fn reaches(&self) -> Vec<Vec<f64>> {
        let reach = |foot: &FootPath| {
            let mean = foot.centres.iter().sum::<DVec3>() / SAMPLES as f64;
            foot.centres.iter().map(|centre| (centre - mean).dot(self.travel())).collect()
        };
        self.sampled.feet.iter().map(reach).collect()
    }
}

/// How many step cycles a clip has: the steps that most of its feet take.
fn step_cycles(stances: &[Stances]) -> usize {
    let mut counts = Vec::from_iter(stances.iter().map(Stances::count).filter(|&count| count > 0));
    counts.sort_unstable();
    counts.get(counts.len().saturating_sub(1) / 2).copied().unwrap_or(1)
}

/// The share of its loop at which a clip's feet swing most as those of the `leading` clip do from its start.
/// Each is given with its step cycles.
fn matching_phase(
    (own, own_cycles): (&MeasuredClip, usize),
    (leading, leading_cycles): (&MeasuredClip, usize),
) -> f32 {
    let feet = Vec::from_iter(own.reaches().into_iter().zip(leading.reaches()));
    let correlation = |shift: usize| -> f64 {
        let of_step = |step: usize| -> f64 {
            let own_sample = (shift + step / own_cycles) % SAMPLES;
            feet.iter().map(|(own, leading)| own[own_sample] * leading[step / leading_cycles]).sum()
        };
        (0..SAMPLES).map(of_step).sum()
    };
    let correlations = (0..SAMPLES).rev().map(|shift| (correlation(shift), shift));
    correlations.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, shift)| shift as f32 / SAMPLES as f32)
}

/// The model at rest, with its legs. If it has none there, as when it rests lying down, it is taken as a clip starts.
fn stand(asset: &Asset, clips: &[PacedClip]) -> (Standing, Option<Vec<LegNodes>>) {
    let poses_of = |&PacedClip { clip, .. }: &PacedClip| {
        let duration = clip.map_or(0.0, |clip| asset.rig.clips[clip].duration);
        (0..LEG_POSES)
            .map(move |pose| asset.rig.node_transforms(clip, duration * pose as f64 / LEG_POSES as f64))
    };
    let poses = Vec::from_iter(clips.iter().flat_map(poses_of));
    let [at_rest, in_clip] = [None, clips[0].clip].map(|clip| {
        let standing = Standing::new(asset, clip);
        let legs = find_legs(&asset.rig, &standing, &poses);
        (standing, legs)
    });
    if at_rest.1.is_none() && in_clip.1.is_some() { in_clip } else { at_rest }
}

impl Gaits {
    /// There is a gait for each of `clips`, of which there is at least one.
    pub fn measure(model: &Model, clips: &[PacedClip], plants_feet: bool) -> Result<Self, String> {
        let asset = &model.asset;
        let (standing, legs) = stand(asset, clips);
        let clips: Vec<_> =
            clips.iter().map(|&clip| MeasuredClip::new(asset, &standing, clip)).collect::<Result<_, _>>()?;
        let stances = Vec::from_iter(clips.iter().map(|clip| clip.stances(standing.height())));

        // The first gait that travels leads: the model faces its way, and the others fall in with its steps.
        let leader = clips.iter().position(MeasuredClip::travels).unwrap_or(0);
        let leading = (&clips[leader], step_cycles(&stances[leader]));
        let record = |(index, own): (usize, &MeasuredClip)| {
            let cycles = step_cycles(&stances[index]);
            let is_seamless =
                own.root_motion != DVec3::ZERO || own.clip.is_none_or(|clip| model.is_seamless(clip));
            Gait {
                duration: own.duration,
                stride: (own.travel() / cycles as f64).as_vec3(),
                root_motion: own.root_motion.as_vec3(),
                cycles: cycles as f32,
                first_phase: if own.travels() && index != leader {
                    matching_phase((own, cycles), leading)
                } else {
                    0.0
                },
                clip: own.clip.map_or(NONE, |clip| clip as u32),
                is_seamless: is_seamless.into(),
            }
        };
        let is_rooted = |(clip, feet): (&MeasuredClip, &Vec<Stances>)| {
            !clip.travels() && feet.iter().any(|foot| foot.is_rooted(floor_of(feet, &standing)))
        };

        let size = standing.extent.size();
        let mut gaits = Self {
            records: clips.iter().enumerate().map(record).collect(),
            paces: clips.iter().map(|clip| clip.stride.velocity.length()).collect(),
            is_rooted: clips.iter().zip(&stances).map(is_rooted).collect(),
            forward: clips[leader].stride.forward(),
            height: size.y,
            half_size: (size.x.max(size.z) / 2.0) as f32,
            foot_count: standing.feet.len(),
            ..Self::default()
        };
        if let Some(legs) = legs.filter(|_| plants_feet) {
            gaits.legs = leg_records(&legs, &standing.nodes, gaits.forward);
            gaits.add_leg_joints(&legs, asset.rig.nodes.len());
            for (clip, feet) in clips.iter().zip(&stances) {
                gaits.add_foot_samples(&legs, clip, feet, floor_of(feet, &standing));
            }
        }
        Ok(gaits)
    }

    fn add_leg_joints(&mut self, legs: &[LegNodes], node_count: usize) {
        self.leg_points = legs.iter().flat_map(LegNodes::points).collect();
        self.leg_joint_of_node = vec![NONE; node_count];
        for (node, place) in legs.iter().flat_map(LegNodes::turned_nodes).zip(0..) {
            if let Some(node) = node {
                self.leg_joint_of_node[node as usize] = place;
            }
        }
    }

    fn add_foot_samples(&mut self, legs: &[LegNodes], clip: &MeasuredClip, feet: &[Stances], floor: f64) {
        for (leg, foot) in legs.iter().zip(feet) {
            let tip_in = |nodes: &Vec<glam::DAffine3>| {
                let [_, _, tip, _, heel, toe] = leg.posed(nodes);
                (tip, tip.y - heel.y.min(toe.y))
            };
            let tips = Vec::from_iter(clip.sampled.nodes.iter().map(tip_in));
            self.foot_samples.extend(foot.foot_samples(&tips, floor, step_cycles(feet), clip.travels()));
        }
    }

    pub fn travels(&self, gait: u32) -> bool {
        self.records[gait as usize].stride != glam::Vec3::ZERO
    }

    /// The step cycles at which a gait is this many seconds into its clip.
    pub fn cycles_at(&self, gait: u32, seconds: f64) -> f64 {
        let Gait { duration, cycles, first_phase, .. } = self.records[gait as usize];
        if duration > 0.0 { (seconds / duration - f64::from(first_phase)) * f64::from(cycles) } else { 0.0 }
    }
}
