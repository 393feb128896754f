//! A mesh's true motion, and the moments at which cages are fitted to it and measured against it.

use crate::asset::{Extent, Mesh, Rig, RigPose};
use crate::random::Random;
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

/// Poses are worked on in batches, which fill the processor's vector lanes.
pub const BATCH: usize = 8;
/// A point in each pose of a batch: all the Xs, then the Ys, then the Zs.
pub type Lanes<T = f32> = [T; 3 * BATCH];

/// Moments between a clip's keys, to the second, and the most between any two.
const RATE: f64 = 30.0;
const MOST_STEPS: f64 = 16.0;
/// Points whose paths stay this close, as a fraction of the diagonal, are one point.
const WELD: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub clip: Option<usize>,
    pub time: f64,
}

/// Two random sums over a point's path. Those of two points differ about as much as their paths do.
pub type Print = [DVec3; 2];

pub struct Motion<'a> {
    pub mesh: &'a Mesh,
    pub rig: &'a Rig,
    /// What errors are fractions of.
    pub diagonal: f64,
    /// Every key, and moments between those that are far apart.
    pub moments: Vec<Moment>,
    /// For each vertex. Empty if the mesh has no binding.
    pub prints: Vec<Print>,
}

/// Some poses of the mesh, each around its own origin so that f32 holds it well.
pub struct Batch {
    pub stances: [RigPose; BATCH],
    pub origins: [DVec3; BATCH],
    pub truth: Vec<Lanes>,
}

pub fn lanes(point: impl Fn(usize) -> DVec3) -> Lanes<f64> {
    let points: [DVec3; BATCH] = std::array::from_fn(point);
    std::array::from_fn(|lane| points[lane % BATCH][lane / BATCH])
}

pub fn lane(lanes: &Lanes<f64>, pose: usize) -> DVec3 {
    DVec3::new(lanes[pose], lanes[BATCH + pose], lanes[2 * BATCH + pose])
}

/// At most `count` of the items, evenly spread.
pub fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|i| items[(2 * i + 1) * items.len() / (2 * count)]).collect()
}

fn times_of(mesh: &Mesh, rig: &Rig, clip: usize) -> Vec<f64> {
    let duration = rig.clips[clip].duration.max(0.0);
    if let Some(span) = mesh.binding.spans.get(clip) {
        return (0..span.steps.max(1))
            .map(|step| duration * f64::from(step) / f64::from(span.steps.max(1)))
            .collect();
    }
    // At its very end, a clip has already looped.
    let end = duration * (1.0 - 1e-6);
    let keys = rig.clips[clip].channels.iter().flat_map(|channel| &channel.times);
    let mut keys: Vec<f64> = keys.map(|&time| f64::from(time).clamp(0.0, end)).chain([0.0, end]).collect();
    keys.sort_by(f64::total_cmp);
    keys.dedup_by(|later, earlier| *later - *earlier < 1e-5 * duration.min(100.0) || later == earlier);
    let between = keys.windows(2).flat_map(|pair| {
        let steps = ((pair[1] - pair[0]) * RATE).round().clamp(1.0, MOST_STEPS);
        (0..steps as u32).map(move |step| pair[0] + (pair[1] - pair[0]) * f64::from(step) / steps)
    });
    between.chain(keys.last().copied()).collect()
}

impl<'a> Motion<'a> {
    pub fn new(mesh: &'a Mesh, rig: &'a Rig) -> Self {
        let of_clip =
            |clip| times_of(mesh, rig, clip).into_iter().map(move |time| Moment { clip: Some(clip), time });
        let mut moments: Vec<Moment> = (0..rig.clips.len()).flat_map(of_clip).collect();
        if moments.is_empty() {
            moments.push(Moment { clip: None, time: 0.0 });
        }
        let (stored, resting) = (
            mesh.extent().size().length(),
            mesh.posed(&rig.rig_pose(None, 0.0)).collect::<Extent>().size().length(),
        );
        let diagonal = if resting > stored / 4.0 { resting.min(stored) } else { stored };
        let mut motion = Self { mesh, rig, diagonal, moments, prints: vec![] };
        if !mesh.binding.is_empty() {
            let (first, second) = rayon::join(|| motion.random_sum(0), || motion.random_sum(1));
            motion.prints = first.into_iter().zip(second).map(Print::from).collect();
        }
        motion
    }

    fn random_sum(&self, stream: u64) -> Vec<DVec3> {
        let (mut random, scale) = (Random::new(0, stream), (12.0 / self.moments.len() as f64).sqrt());
        let nothing = DAffine3::from_mat3(DMat3::ZERO);
        let (mut joints, mut sums) =
            (vec![nothing; self.rig.joints.len()], vec![DVec3::ZERO; self.mesh.positions.len()]);
        for &moment in &self.moments {
            let (rig_pose, share) = (self.rig_pose(moment), (random.unit() - 0.5) * scale);
            if self.mesh.binding.has_keys() {
                sums.iter_mut()
                    .zip(self.mesh.posed(&rig_pose))
                    .for_each(|(sum, point)| *sum += point * share);
            }
            for (sum, joint) in joints.iter_mut().zip(rig_pose.joints) {
                sum.matrix3 += joint.matrix3 * share;
                sum.translation += joint.translation * share;
            }
        }
        // Skinning is linear in the joints.
        if self.mesh.binding.has_keys() {
            sums
        } else {
            self.mesh.posed(&RigPose { joints, clip: None, phase: 0.0 }).collect()
        }
    }

    pub fn rig_pose(&self, moment: Moment) -> RigPose {
        self.rig.rig_pose(moment.clip, moment.time)
    }

    /// One between each two moments of a clip. No fit ever sees these.
    pub fn held_out(&self) -> Vec<Moment> {
        let pairs = self.moments.windows(2).filter(|pair| pair[0].clip == pair[1].clip);
        let between = |(pair, number): (&[Moment], u32)| {
            let share = 0.1 + 0.8 * (0.5 + 0.618_034 * f64::from(number)).fract();
            Moment { time: pair[0].time + (pair[1].time - pair[0].time) * share, ..pair[0] }
        };
        pairs.zip(0..).map(between).collect()
    }

    /// Of a point in a triangle.
    pub fn print(&self, vertices: [u32; 3], shares: DVec3) -> Print {
        let at = |sum: usize| (0..3).map(|k| self.prints[vertices[k] as usize][sum] * shares[k]).sum();
        if self.prints.is_empty() { Print::default() } else { [at(0), at(1)] }
    }

    /// Whether two points that rest at one place stay together, with this much leeway.
    pub fn together(&self, a: Print, b: Print, leeway: f64) -> bool {
        a[0].distance(b[0]).max(a[1].distance(b[1])) <= leeway * WELD * self.diagonal
    }

    /// Takes up to `BATCH` moments, and repeats them if they are fewer.
    pub fn batch(&self, moments: &[Moment]) -> Batch {
        let stances: [RigPose; BATCH] =
            std::array::from_fn(|pose| self.rig_pose(moments[pose % moments.len()]));
        let (mut origins, mut truth) =
            ([DVec3::ZERO; BATCH], vec![[0.0; 3 * BATCH]; self.mesh.positions.len()]);
        for (pose, rig_pose) in stances.iter().enumerate() {
            let first = self.mesh.triangles[0][0] as usize;
            origins[pose] = self.mesh.binding.mover(rig_pose)(first, self.mesh.positions[first].as_dvec3());
            for (lanes, point) in truth.iter_mut().zip(self.mesh.posed(rig_pose)) {
                [lanes[pose], lanes[BATCH + pose], lanes[2 * BATCH + pose]] =
                    (point - origins[pose]).as_vec3().to_array();
            }
        }
        Batch { stances, origins, truth }
    }

    pub fn batches(&self, moments: &[Moment]) -> Vec<Batch> {
        moments.par_chunks(BATCH).map(|moments| self.batch(moments)).collect()
    }
}
