//! A mesh's true motion, and the times at which cages are fitted to it and measured against it.

use super::lanes::{self, BATCH_SIZE, LANE_COUNT, Lanes};
use crate::asset::{Clip, Extent, Mesh, Rig, RigPose};
use crate::random::Random;
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

/// Between a clip's keys, the motion is sampled this often, but in no more than this many steps.
const SAMPLES_PER_SECOND: f64 = 30.0;
const MAX_STEPS_BETWEEN_KEYS: f64 = 16.0;
/// Keys count as one if they are closer than this fraction of the clip, or of this many seconds if it is longer.
const KEY_MERGE_FRACTION: f64 = 1e-5;
const KEY_MERGE_MAX_SECONDS: f64 = 100.0;
/// The last phase at which a clip is sampled. At its very end, it has already looped.
pub const LAST_PHASE: f64 = 1.0 - 1e-6;
/// Points whose paths stay this close, as a fraction of the diagonal, are one point.
const WELD_DISTANCE: f64 = 1e-4;
/// Multiples of this, the golden ratio less one, spread evenly over the unit interval.
pub const GOLDEN_STEP: f64 = 0.618_034;

/// A time in a clip, in seconds. With no clip, it is the rest pose or, from −1 down, one of `Rig::agent_poses`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClipTime {
    pub clip: Option<usize>,
    pub time: f64,
}

/// Two random projections of a point's path. Those of two points differ about as much as their paths do.
pub type PathSignature = [DVec3; 2];

/// A mesh with its rig, and the times that stand for all of its clips.
pub struct Motion<'a> {
    pub mesh: &'a Mesh,
    pub rig: &'a Rig,
    /// The length that errors are fractions of.
    pub diagonal: f64,
    /// The time of every key, and times between keys that are far apart. A rig may name fewer.
    pub times: Vec<ClipTime>,
    /// Poses that stand in place of the rig's clips, if there are any. A time is then an index into them.
    given_poses: &'a [RigPose],
    /// Each vertex's signature. There are none if the mesh has no binding.
    signatures: Vec<PathSignature>,
}

/// A batch of the mesh's true poses, each relative to an origin of its own so that f32 holds it well.
pub struct PoseBatch {
    pub rig_poses: [RigPose; BATCH_SIZE],
    pub origins: [DVec3; BATCH_SIZE],
    /// Each vertex's position in each pose.
    pub positions: Vec<Lanes>,
}

/// At most `count` of the items, evenly spread.
pub fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|i| items[(2 * i + 1) * items.len() / (2 * count)]).collect()
}

/// The distinct times of a clip's start, its channels' keys and its end, in order.
fn key_times(clip: &Clip) -> Vec<f64> {
    let duration = clip.duration.max(0.0);
    let end = duration * LAST_PHASE;
    let channel_times = clip.channels.iter().flat_map(|channel| &channel.times);
    let mut times: Vec<f64> = channel_times.map(|&time| f64::from(time).clamp(0.0, end)).collect();
    times.extend([0.0, end]);
    times.sort_by(f64::total_cmp);
    let min_interval = KEY_MERGE_FRACTION * duration.min(KEY_MERGE_MAX_SECONDS);
    times.dedup_by(|later, earlier| *later - *earlier < min_interval || later == earlier);
    times
}

/// The times at which one clip is sampled. A mesh with keys is sampled at just those.
fn sample_times(mesh: &Mesh, rig: &Rig, clip: usize) -> Vec<f64> {
    if let Some(span) = mesh.binding.spans.get(clip) {
        let duration = rig.clips[clip].duration.max(0.0);
        let steps = span.steps.max(1);
        return (0..steps).map(|step| duration * f64::from(step) / f64::from(steps)).collect();
    }
    let keys = key_times(&rig.clips[clip]);
    let mut times = Vec::new();
    for pair in keys.windows(2) {
        let interval = pair[1] - pair[0];
        let steps = (interval * SAMPLES_PER_SECOND).round().clamp(1.0, MAX_STEPS_BETWEEN_KEYS);
        times.extend((0..steps as u32).map(|step| pair[0] + interval * f64::from(step) / steps));
    }
    times.extend(keys.last());
    times
}

/// The times in as many loops of their clips as it takes to see enough bodies, of which each time has its own.
fn repeated_for_bodies(times: &[ClipTime], rig: &Rig) -> Vec<ClipTime> {
    const LEAST_BODIES: usize = 128;
    let in_loop = |&ClipTime { clip, time }: &ClipTime, index: usize| {
        let duration = clip.map(|clip| rig.clips[clip].duration).filter(|&duration| duration > 0.0);
        ClipTime { clip, time: time + index as f64 * duration.unwrap_or(1.0) }
    };
    let loops = 0..LEAST_BODIES.div_ceil(times.len());
    loops.flat_map(|index| times.iter().map(move |time| in_loop(time, index))).collect()
}

/// The diagonal of the mesh as it is stored or as its rig poses it at rest, whichever is shorter.
/// A rest pose that shrinks it to a quarter or less does not count.
pub fn diagonal(mesh: &Mesh, rig: &Rig) -> f64 {
    let stored = mesh.extent().size().length();
    let at_rest = mesh.posed(&rig.rig_pose(None, 0.0)).collect::<Extent>().size().length();
    if at_rest > stored / 4.0 { at_rest.min(stored) } else { stored }
}

/// The times that stand for all of a rig's clips, if it names any.
fn cooked_times(rig: &Rig) -> Vec<ClipTime> {
    rig.cooked_times.iter().map(|&(clip, time)| ClipTime { clip: Some(clip), time }).collect()
}

/// A time between each two neighbouring times of a clip.
fn times_between(times: &[ClipTime]) -> Vec<ClipTime> {
    let pairs = times.windows(2).filter(|pair| pair[0].clip.is_some() && pair[0].clip == pair[1].clip);
    let between = |(pair, index): (&[ClipTime], u32)| {
        // Each keeps a tenth of the interval away from both ends.
        let fraction = 0.1 + 0.8 * (0.5 + GOLDEN_STEP * f64::from(index)).fract();
        ClipTime { clip: pair[0].clip, time: pair[0].time + (pair[1].time - pair[0].time) * fraction }
    };
    pairs.zip(0..).map(between).collect()
}

/// Every pose that a cook fits or measures in, for a rig that names its times.
pub fn seen_poses(rig: &Rig) -> Vec<RigPose> {
    let times = cooked_times(rig);
    times.iter().chain(&times_between(&times)).map(|at| rig.rig_pose(at.clip, at.time)).collect()
}

impl<'a> Motion<'a> {
    pub fn new(mesh: &'a Mesh, rig: &'a Rig) -> Self {
        let mut times = cooked_times(rig);
        if times.is_empty() {
            for clip in 0..rig.clips.len() {
                let clip_time = |time| ClipTime { clip: Some(clip), time };
                times.extend(sample_times(mesh, rig, clip).into_iter().map(clip_time));
            }
        }
        if times.is_empty() {
            times.push(ClipTime { clip: None, time: 0.0 });
        }
        if !rig.body_morphs.is_empty() {
            times = repeated_for_bodies(&times, rig);
        }
        times.extend(
            (1..=rig.agent_poses.len()).map(|number| ClipTime { clip: None, time: -(number as f64) }),
        );
        Self::at_times(mesh, rig, times, &[])
    }

    /// The motion that takes just these poses, of which there is at least one.
    pub fn of_poses(mesh: &'a Mesh, rig: &'a Rig, poses: &'a [RigPose]) -> Self {
        let times = (0..poses.len()).map(|index| ClipTime { clip: None, time: index as f64 });
        Self::at_times(mesh, rig, times.collect(), poses)
    }

    fn at_times(mesh: &'a Mesh, rig: &'a Rig, times: Vec<ClipTime>, given_poses: &'a [RigPose]) -> Self {
        let diagonal = diagonal(mesh, rig);
        let mut motion = Self { mesh, rig, diagonal, times, given_poses, signatures: vec![] };
        if !mesh.binding.is_empty() {
            let (first, second) = rayon::join(|| motion.project_paths(0), || motion.project_paths(1));
            motion.signatures = first.into_iter().zip(second).map(PathSignature::from).collect();
        }
        motion
    }

    /// For each vertex, the sum of its positions at all times, with a random weight for each time.
    fn project_paths(&self, stream: u64) -> Vec<DVec3> {
        // A uniform variate has a variance of 1/12, so this makes the weights' variances sum to one.
        let scale = (12.0 / self.times.len() as f64).sqrt();
        let mut random = Random::new(0, stream);
        let weighted_poses =
            self.times.iter().map(|&time| (self.rig_pose(time), (random.uniform() - 0.5) * scale));

        if self.mesh.binding.has_keys() || self.mesh.binding.has_dual_quaternions() {
            let mut sums = vec![DVec3::ZERO; self.mesh.positions.len()];
            for (rig_pose, weight) in weighted_poses {
                for (sum, position) in sums.iter_mut().zip(self.mesh.posed(&rig_pose)) {
                    *sum += position * weight;
                }
            }
            return sums;
        }

        // Other skins are linear in the joints, so it is enough to sum those and skin the mesh once.
        let mut joints = vec![DAffine3::from_mat3(DMat3::ZERO); self.rig.joints.len()];
        for (rig_pose, weight) in weighted_poses {
            for (sum, joint) in joints.iter_mut().zip(rig_pose.joints) {
                sum.matrix3 += joint.matrix3 * weight;
                sum.translation += joint.translation * weight;
            }
        }
        self.mesh.posed(&RigPose { joints, clip: None, phase: 0.0 }).collect()
    }

    pub fn rig_pose(&self, at: ClipTime) -> RigPose {
        match self.given_poses {
            [] if at.clip.is_none() && at.time < 0.0 => RigPose {
                joints: self.rig.agent_poses[-at.time as usize - 1].clone(),
                clip: None,
                phase: 0.0,
            },
            [] => self.rig.trial_pose(at.clip, at.time),
            poses => poses[at.time as usize].clone(),
        }
    }

    /// A time between each two neighbouring times of a clip. No fit ever sees these.
    pub fn held_out_times(&self) -> Vec<ClipTime> {
        times_between(&self.times)
    }

    /// The signature of the point with these barycentric weights in a triangle.
    pub fn signature(&self, triangle: [u32; 3], barycentrics: DVec3) -> PathSignature {
        if self.signatures.is_empty() {
            return PathSignature::default();
        }
        let interpolate = |projection: usize| {
            (0..3).map(|k| self.signatures[triangle[k] as usize][projection] * barycentrics[k]).sum()
        };
        [interpolate(0), interpolate(1)]
    }

    /// Whether two points that rest at one place stay together, within `leeway` times the weld distance.
    pub fn stay_together(&self, a: PathSignature, b: PathSignature, leeway: f64) -> bool {
        a[0].distance(b[0]).max(a[1].distance(b[1])) <= leeway * WELD_DISTANCE * self.diagonal
    }

    /// Poses the mesh at up to `BATCH_SIZE` times, which are repeated if they are fewer.
    pub fn batch(&self, times: &[ClipTime]) -> PoseBatch {
        let rig_poses = std::array::from_fn(|pose| self.rig_pose(times[pose % times.len()]));
        // A pose's origin is where it takes one vertex of the surface.
        let anchor = self.mesh.triangles[0][0] as usize;
        let anchor_at_rest = self.mesh.positions[anchor].as_dvec3();
        let origins =
            rig_poses.each_ref().map(|rig_pose| self.mesh.binding.deformer(rig_pose)(anchor, anchor_at_rest));

        let mut positions = vec![[0.0; LANE_COUNT]; self.mesh.positions.len()];
        for (pose, rig_pose) in rig_poses.iter().enumerate() {
            for (vertex, position) in positions.iter_mut().zip(self.mesh.posed(rig_pose)) {
                lanes::set(vertex, pose, (position - origins[pose]).as_vec3().to_array());
            }
        }
        PoseBatch { rig_poses, origins, positions }
    }

    pub fn batches(&self, times: &[ClipTime]) -> Vec<PoseBatch> {
        times.par_chunks(BATCH_SIZE).map(|times| self.batch(times)).collect()
    }
}
