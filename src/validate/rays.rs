//! Stands a shape's copies in their poses one by one, and sends the kernels' rays at each.

use super::fault::FaultRay;
use super::findings::LISTED_FAULTS;
use super::strands::{AimedRay, PosedStrands};
use super::{CagedShape, Fault, FaultKind, Findings};
use crate::compile::{DeviceKind, IsolatedShape};
use crate::cook::tet_map;
use crate::device::{Device, SeamTest};
use crate::error::{Error, Result};
use crate::layout::{BUNDLE_RAYS, FAULT_LEAK, NONE, RayFault, RayQuery, Seam};
use crate::random::Random;
use crate::renderer::Worker;
use glam::DVec3;

/// A job is cancelled only between batches, so each takes about a second.
const BUNDLES_PER_GPU_BATCH: u64 = 1 << 20;
const BUNDLES_PER_CPU_BATCH: u64 = 1 << 15;
/// The streams of random numbers that a plan's seed feeds.
const COPY_ORDER_STREAM: u64 = 0;
const RAY_SEED_STREAM: u64 = 1;
const STRAND_STREAM: u64 = 2;
/// Strands get one ray for this many of the plan's, and no more than this many in all, since the host aims them.
const RAYS_PER_STRAND_RAY: u64 = 4;
const MOST_STRAND_RAYS: u64 = 4_000_000;

/// The rays to send at each shape.
pub struct RayPlan {
    pub frames: Vec<i32>,
    /// It is rounded up to whole bundles in every pose.
    pub rays: u64,
    /// The share of the rays from inside a closed mesh that aim at seams.
    pub aimed: f32,
    pub seed: u64,
}

impl RayPlan {
    /// How many poses each shape is tested in, unless there are more frames than this.
    pub const POSES: usize = 128;
}

/// When tracing stops.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    AllRays,
    FirstLeak,
}

/// One deforming copy at one frame.
#[derive(Clone, Copy)]
struct TestPose {
    copy: usize,
    frame: i32,
}

/// A shape by itself on a device.
struct TestBench<'a> {
    isolated: IsolatedShape<'a>,
    worker: Worker,
    /// The seams to aim at and the flags of the source's borders, once they are loaded.
    seams: Option<(&'a [Seam], &'a [u32])>,
}

impl<'a> TestBench<'a> {
    fn load_seams(&mut self, seams: &'a [Seam], borders: &'a [u32]) -> Result<()> {
        self.seams = Some((seams, borders));
        self.worker.backend.load_seams(seams, borders)
    }

    /// Uploads the tables that have changed. That makes a device forget its seams.
    fn upload_again(&mut self) -> Result<()> {
        let tables = self.isolated.compiled().device_scene(self.worker.device.kind().traversal())?;
        self.worker.update(tables)?;
        self.seams.map_or(Ok(()), |(seams, borders)| self.load_seams(seams, borders))
    }

    /// Returns the camera's position, which the posed shape is relative to.
    fn set_pose(&mut self, TestPose { copy, frame }: TestPose) -> Result<DVec3> {
        if self.isolated.stand_in_for(copy) {
            self.upload_again()?;
        }
        let [key_pose, pose] = self.isolated.poses_of_frame(copy, frame);
        self.worker.backend.set_key_pose(&key_pose)?;
        self.worker.set_pose(self.isolated.compiled(), &pose)?;
        Ok(pose.origin)
    }
}

impl<'a> CagedShape<'a> {
    /// The indices of its deforming copies.
    fn copies(&self) -> impl Iterator<Item = usize> {
        self.shape.copies.iter().map(|&copy| copy as usize)
    }

    /// Its copies in the order to test them: the farthest, which has the most rounding, the nearest, and the rest at random.
    fn ordered_copies(&self, plan: &RayPlan) -> Vec<usize> {
        let scene = self.compiled.scene();
        let camera = scene.locate(&scene.camera.mount, scene.time_of(plan.frames[0])).translation;
        let distance_in_own_units = |copy: usize| {
            let transform = self.compiled.deforming_source(copy).transform;
            transform.translation.distance(camera) / transform.matrix3.determinant().abs().cbrt()
        };
        let mut copies: Vec<usize> = self.copies().collect();
        copies.sort_by(|&a, &b| distance_in_own_units(b).total_cmp(&distance_in_own_units(a)));
        copies[1..].reverse();
        let mut random = Random::new(plan.seed, COPY_ORDER_STREAM);
        for place in 2..copies.len() {
            let other = place + random.below(copies.len() - place);
            copies.swap(place, other);
        }
        copies
    }

    /// The poses to test, which cover every frame. If there are few pairs of a copy and a frame, that is all of them.
    fn test_poses(&self, plan: &RayPlan) -> Vec<TestPose> {
        let copies = self.ordered_copies(plan);
        let frames = &plan.frames;
        let count = (copies.len() * frames.len()).min(RayPlan::POSES).max(frames.len());
        let pose = |index: usize| TestPose {
            copy: copies[index % copies.len()],
            frame: frames[index * frames.len() / count],
        };
        (0..count).map(pose).collect()
    }

    fn load(&self, device: &Device, epsilon: f64, shows_curves: bool) -> Result<TestBench<'a>> {
        let mut isolated = IsolatedShape::new(self.compiled, self.index, epsilon, shows_curves);
        let worker = Worker::load(device, isolated.compiled())?;
        Ok(TestBench { isolated, worker, seams: None })
    }

    /// What a report says of a fault that a kernel has found. `posed` is the cage's vertices, relative to `camera`.
    fn describe(&self, found: &RayFault, pose: TestPose, posed: &[DVec3], camera: DVec3) -> Fault {
        let corners = self.cage.tets[found.tet as usize];
        let position_in = |vertices| tet_map(vertices, corners).transform_point3(found.local.as_dvec3());
        let kind = if found.kind == FAULT_LEAK { FaultKind::Leak } else { FaultKind::DoubleHit };
        Fault {
            copy: Some(self.compiled.deforming_source(pose.copy).name()),
            frame: Some(pose.frame),
            position: camera + position_in(posed),
            ray: Some(found.query.into()),
            ..Fault::at_rest(kind, Some(found.tet), position_in(&self.cage.vertices))
        }
    }

    /// Sends the plan's rays at it, clipped with this overlap. `progress` is told of each batch.
    pub(super) fn trace(
        &self,
        device: &Device,
        plan: &RayPlan,
        epsilon: f64,
        until: Until,
        progress: &dyn Fn(u64),
    ) -> Result<Findings> {
        if self.structure.seams.is_empty() {
            return Ok(Findings::default());
        }
        let mut bench = self.load(device, epsilon, false)?;
        bench.load_seams(&self.structure.seams, &self.borders.flags)?;
        let poses = self.test_poses(plan);
        let bundles_per_pose = plan.rays.div_ceil(poses.len() as u64 * u64::from(BUNDLE_RAYS));
        let bundles_per_batch =
            if device.kind() == DeviceKind::Cpu { BUNDLES_PER_CPU_BATCH } else { BUNDLES_PER_GPU_BATCH };
        let mut random = Random::new(plan.seed, RAY_SEED_STREAM);
        let mut findings = Findings::default();
        for pose in poses {
            let camera = bench.set_pose(pose)?;
            let backend = &mut bench.worker.backend;
            let posed: Vec<DVec3> =
                backend.posed_vertices()?.iter().map(|vertex| vertex.as_dvec3()).collect();
            let handedness = self.compiled.deforming_source(pose.copy).transform.matrix3.determinant();
            findings.add_pose(self.cage, &posed, handedness);
            findings.refitted_poses += u64::from(backend.is_refitted());

            for done in (0..bundles_per_pose).step_by(bundles_per_batch as usize) {
                self.compiled.context().interruption().check().map_err(Error::Cancelled)?;
                let bundles = (bundles_per_pose - done).min(bundles_per_batch);
                let counts = backend.test_seams(SeamTest {
                    bundles: bundles as u32,
                    seed: random.bits() as u32,
                    is_closed: self.borders.closed,
                    aimed: plan.aimed,
                })?;
                findings.add_counts(&counts, bundles);
                let listed = (counts.kept_count as usize).min(LISTED_FAULTS - findings.faults.len());
                let kept = counts.kept.iter().take(listed);
                findings.faults.extend(kept.map(|found| self.describe(found, pose, &posed, camera)));
                if until == Until::FirstLeak && findings.leaks > 0 {
                    return Ok(findings);
                }
                progress(bundles * u64::from(BUNDLE_RAYS));
            }
        }
        Ok(findings)
    }

    /// Aims rays at the seams of its strands, and follows each through the strand that it meets.
    pub(super) fn trace_strands(
        &self,
        device: &Device,
        plan: &RayPlan,
        progress: &dyn Fn(u64),
    ) -> Result<Findings> {
        let seams = &self.strands.seams;
        let mut findings = Findings::default();
        if seams.is_empty() {
            return Ok(findings);
        }
        let mut bench = self.load(device, self.shape.epsilon, true)?;
        let mesh = self.shape.mesh(self.compiled.scene());
        let poses = self.test_poses(plan);
        let rays_per_pose =
            (plan.rays / RAYS_PER_STRAND_RAY).min(MOST_STRAND_RAYS).div_ceil(poses.len() as u64);
        let mut random = Random::new(plan.seed, STRAND_STREAM);
        for pose in poses {
            self.compiled.context().interruption().check().map_err(Error::Cancelled)?;
            let camera = bench.set_pose(pose)?;
            let backend = &mut bench.worker.backend;
            let posed = Vec::from_iter(backend.posed_vertices()?.iter().map(|vertex| vertex.as_dvec3()));
            let vertices = &posed[posed.len() - self.cage.vertices.len()..];
            let time = self.compiled.scene().time_of(pose.frame);
            let copy = self.compiled.deforming_source(pose.copy);
            let linear = copy.transform_if_shown(time.into()).unwrap_or(copy.transform).matrix3;
            let scale = (linear.to_cols_array().iter().map(|x| x * x).sum::<f64>() / 3.0).sqrt();
            if self.structure.seams.is_empty() {
                findings.add_pose(self.cage, vertices, linear.determinant());
            }

            let strands = PosedStrands { cage: self.cage, mesh, vertices, scale };
            let aim = |_| {
                let seam = &seams[random.below(seams.len())];
                strands.aim(seam, &mut random)
            };
            let aimed: Vec<AimedRay> = (0..rays_per_pose).filter_map(aim).collect();
            let hits = backend.trace(&Vec::from_iter(aimed.iter().map(|ray| ray.query)))?;
            let onward = aimed.iter().zip(&hits).filter_map(|(ray, hit)| Some((ray, ray.onward(mesh, hit)?)));
            let (followed, queries): (Vec<&AimedRay>, Vec<RayQuery>) = onward.unzip();
            let later_hits = backend.trace(&queries)?;

            let fault = |kind, ray: &AimedRay, query: RayQuery| Fault {
                copy: Some(copy.name()),
                frame: Some(pose.frame),
                position: camera + ray.position,
                ray: Some(FaultRay { strand_options: Some(query.options), ..query.into() }),
                ..Fault::at_rest(kind, Some(ray.tet), ray.rest_position)
            };
            for (ray, _) in aimed.iter().zip(&hits).filter(|(_, hit)| hit.copy == NONE) {
                findings.leaks += 1;
                findings.faults.push(fault(FaultKind::StrandLeak, ray, ray.query));
            }
            for ((ray, query), hit) in followed.into_iter().zip(queries).zip(&later_hits) {
                if ray.meets_seam(mesh, hit) {
                    findings.double_hits += 1;
                    findings.faults.push(fault(FaultKind::StrandDoubleHit, ray, query));
                }
            }
            findings.faults.truncate(LISTED_FAULTS);
            findings.strand_rays += aimed.len() as u64;
            findings.rays += aimed.len() as u64;
            progress(aimed.len() as u64);
        }
        Ok(findings)
    }

    /// Returns `None` for a copy that is in another shape, with other strands or in another wind.
    fn copy_named(&self, name: &str) -> Result<Option<usize>> {
        let has_name = |&copy: &usize| self.compiled.deforming_source(copy).name() == name;
        let found = self.copies().find(has_name);
        let is_elsewhere = || {
            self.shape.curves.is_some()
                && (0..self.compiled.arrangement().deforming.len()).any(|copy| has_name(&copy))
        };
        if found.is_none() && !is_elsewhere() {
            return Err(Error::Input(format!("the report names {name}, which this input lacks")));
        }
        Ok(found)
    }

    /// Traces the rays of its own faults again. Gives each fault, and whether it still happens.
    pub fn replay<'f>(
        &self,
        device: &Device,
        faults: impl IntoIterator<Item = &'f Fault>,
    ) -> Result<Vec<(&'f Fault, bool)>> {
        let mut benches = [None, None];
        let mut outcomes = Vec::new();
        for fault in
            faults.into_iter().filter(|fault| fault.asset == self.name() && fault.level == self.shape.level)
        {
            let (Some(name), Some(frame), Some(ray)) = (&fault.copy, fault.frame, fault.ray) else {
                continue;
            };
            let Some(copy) = self.copy_named(name)? else { continue };
            let shows_curves = fault.kind.is_of_strand() && self.shape.curves.is_some();
            let bench = match &mut benches[usize::from(shows_curves)] {
                Some(bench) => bench,
                unloaded => unloaded.insert(self.load(device, self.shape.epsilon, shows_curves)?),
            };
            bench.set_pose(TestPose { copy, frame })?;
            let hits = bench.worker.backend.trace(&ray.queries(fault.kind))?;
            let [tested_hits, reference_hits] = [0, 1].map(|query| hits[query].copy != NONE);
            let happens = match fault.kind {
                FaultKind::Leak | FaultKind::StrandLeak => !tested_hits,
                FaultKind::StrandDoubleHit => tested_hits,
                _ => tested_hits && !reference_hits,
            };
            outcomes.push((fault, happens));
        }
        Ok(outcomes)
    }
}
