//! Stands a shape's copies in their poses one by one, and sends the kernels' rays at each.

use super::{Fault, FaultKind, Subject};
use crate::cook::{Cage, tet_map};
use crate::device::{Backend, Device};
use crate::error::{Error, Result};
use crate::layout::{BUNDLE_RAYS, FAULT_DOUBLE_HIT, FAULT_LEAK, NONE, RayFault, SeamCounts, SeamJob};
use crate::random::Random;
use bytemuck::Zeroable;
use glam::DVec3;
use serde::Serialize;

/// Poses to test for each asset, unless there are more frames than this.
const POSES: usize = 128;
/// A tet counts as flat once it is sheared or squashed by this much.
const FLAT_RATIO: f64 = 16.0;
const BUNDLES_PER_BATCH: u64 = 1 << 20;
/// Of each source of faults, for each asset. The counts are always whole.
pub const LISTED_FAULTS: usize = 100;

pub struct Plan {
    pub frames: Vec<i32>,
    /// For each asset; rounded up to whole bundles in every pose.
    pub rays: u64,
    pub aimed: f32,
    pub seed: u64,
}

impl Plan {
    pub const DEFAULT_FRAMES: usize = POSES;
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub poses: u64,
    pub rays: u64,
    pub aimed_rays: u64,
    pub inside_rays: u64,
    pub leaks: u64,
    pub double_hits: u64,
    pub grazing_escapes: u64,
    /// Summed over the poses.
    pub inverted_tets: u64,
    pub flat_tets: u64,
    pub structure_faults: u64,
    pub source_holes: u64,
    #[serde(skip)]
    pub faults: Vec<Fault>,
}

impl Findings {
    pub fn add(&mut self, other: &Self) {
        self.poses += other.poses;
        self.rays += other.rays;
        self.aimed_rays += other.aimed_rays;
        self.inside_rays += other.inside_rays;
        self.leaks += other.leaks;
        self.double_hits += other.double_hits;
        self.grazing_escapes += other.grazing_escapes;
        self.inverted_tets += other.inverted_tets;
        self.flat_tets += other.flat_tets;
        self.structure_faults += other.structure_faults;
        self.source_holes += other.source_holes;
        self.faults.extend_from_slice(&other.faults);
    }

    fn add_tally(&mut self, tally: &SeamCounts, bundles: u64) {
        self.rays += bundles * u64::from(BUNDLE_RAYS);
        self.aimed_rays += tally.aimed;
        self.inside_rays += tally.inside;
        self.leaks += tally.faults[FAULT_LEAK as usize];
        self.double_hits += tally.faults[FAULT_DOUBLE_HIT as usize];
        self.grazing_escapes += tally.grazing_escapes;
    }

    /// A copy that is mirrored as a whole does not count as inverted.
    fn add_pose(&mut self, cage: &Cage, posed: &[DVec3], mirror: f64) {
        self.poses += 1;
        for (tet, &corners) in cage.tets.iter().enumerate() {
            let (rest, m) = (cage.rest_map(tet).matrix3, tet_map(posed, corners).matrix3);
            let lengths = DVec3::new(m.x_axis.length(), m.y_axis.length(), m.z_axis.length());
            let stretch =
                lengths / DVec3::new(rest.x_axis.length(), rest.y_axis.length(), rest.z_axis.length());
            let sheared = m.determinant().abs() * FLAT_RATIO <= lengths.element_product();
            self.flat_tets +=
                u64::from(sheared || stretch.min_element() * FLAT_RATIO <= stretch.max_element());
            self.inverted_tets += u64::from(m.determinant() * rest.determinant() * mirror < 0.0);
        }
    }
}

impl Subject<'_> {
    /// Pairs of a copy and a frame, over every frame: all pairs if they are few. The farthest copy
    /// has the most rounding, so it comes first; then the nearest; then the rest at random.
    fn poses(&self, plan: &Plan) -> Vec<(usize, i32)> {
        let (packed, scene) = (self.packed, self.packed.scene);
        let camera = scene.locate(&scene.camera.mount, scene.time_of(plan.frames[0])).translation;
        let remoteness = |copy: usize| {
            let place = packed.caged_sources[copy].transform;
            place.translation.distance(camera) / place.matrix3.determinant().abs().cbrt()
        };
        let mut copies: Vec<usize> = self.copies().collect();
        copies.sort_by(|&a, &b| remoteness(b).total_cmp(&remoteness(a)));
        copies[1..].reverse();
        let mut random = Random::new(plan.seed, 0);
        for i in 2..copies.len() {
            let other = i + random.below(copies.len() - i);
            copies.swap(i, other);
        }
        let count = (copies.len() * plan.frames.len()).min(POSES).max(plan.frames.len());
        (0..count).map(|i| (copies[i % copies.len()], plan.frames[i * plan.frames.len() / count])).collect()
    }

    fn copies(&self) -> impl Iterator<Item = usize> {
        self.packed.shapes[self.shape].copies.iter().map(|&copy| copy as usize)
    }

    fn cage(&self) -> &Cage {
        self.packed.shapes[self.shape].cage.expect("subjects are caged")
    }

    /// Returns the camera's position.
    fn stand(&self, backend: &mut dyn Backend, copy: usize, frame: i32) -> Result<DVec3> {
        let pose = self.packed.pose_alone(copy, self.packed.scene.time_of(frame));
        backend.set_pose(&pose)?;
        Ok(pose.origin)
    }

    fn describe(&self, found: &RayFault, copy: usize, frame: i32, posed: &[DVec3], camera: DVec3) -> Fault {
        let at = |vertices| {
            tet_map(vertices, self.cage().tets[found.tet as usize]).transform_point3(found.local.as_dvec3())
        };
        let kind = if found.kind == FAULT_LEAK { FaultKind::Leak } else { FaultKind::DoubleHit };
        Fault {
            copy: Some(self.packed.caged_sources[copy].name()),
            frame: Some(frame),
            position: camera + at(posed),
            ray: Some(found.query.into()),
            ..Fault::at_rest(kind, Some(found.tet), at(&self.cage().vertices))
        }
    }

    pub(super) fn trace(
        &self,
        device: &Device,
        plan: &Plan,
        epsilon: f64,
        stop_at_leak: bool,
        progress: &dyn Fn(u64),
    ) -> Result<Findings> {
        let alone = self.packed.alone(self.shape, epsilon);
        let mut backend = device.load(&alone)?;
        backend.load_seams(&self.structure.seams, &self.borders.flags)?;
        let (poses, mut random, mut findings) =
            (self.poses(plan), Random::new(plan.seed, 1), Findings::default());
        for &(copy, frame) in &poses {
            let camera = self.stand(&mut *backend, copy, frame)?;
            let posed: Vec<DVec3> =
                backend.posed_vertices()?.iter().map(|vertex| vertex.as_dvec3()).collect();
            findings.add_pose(
                self.cage(),
                &posed,
                self.packed.caged_sources[copy].transform.matrix3.determinant(),
            );
            let mut left = plan.rays.div_ceil(poses.len() as u64 * u64::from(BUNDLE_RAYS));
            while left > 0 {
                let bundles = left.min(BUNDLES_PER_BATCH);
                let job = SeamJob {
                    closed: self.borders.closed.into(),
                    seed: random.bits() as u32,
                    aimed: plan.aimed,
                    bundles,
                    ..SeamJob::zeroed()
                };
                let tally = backend.test_seams(job)?;
                findings.add_tally(&tally, bundles);
                let kept = tally
                    .kept
                    .iter()
                    .take((tally.kept_count as usize).min(LISTED_FAULTS - findings.faults.len()));
                findings.faults.extend(kept.map(|found| self.describe(found, copy, frame, &posed, camera)));
                if stop_at_leak && findings.leaks > 0 {
                    return Ok(findings);
                }
                left -= bundles;
                progress(bundles * u64::from(BUNDLE_RAYS));
            }
        }
        Ok(findings)
    }

    /// Traces the rays of this asset's faults again. Gives each fault, and whether it still happens.
    pub fn replay<'f>(&self, device: &Device, faults: &'f [Fault]) -> Result<Vec<(&'f Fault, bool)>> {
        let alone = self.packed.alone(self.shape, self.packed.shapes[self.shape].epsilon);
        let (mut backend, mut outcomes) = (device.load(&alone)?, Vec::new());
        for fault in faults.iter().filter(|fault| fault.asset == self.name() && fault.level == self.level()) {
            let (Some(name), Some(frame), Some(ray)) = (&fault.copy, fault.frame, fault.ray) else {
                continue;
            };
            let copy = self.copies().find(|&copy| self.packed.caged_sources[copy].name() == *name);
            self.stand(
                &mut *backend,
                copy.ok_or_else(|| Error::Input(format!("the report names {name}, which this input lacks")))?,
                frame,
            )?;
            let hit: Vec<bool> =
                backend.trace(&ray.probes(fault.kind))?.iter().map(|hit| hit.copy != NONE).collect();
            outcomes.push((fault, if fault.kind == FaultKind::Leak { !hit[0] } else { hit[0] && !hit[1] }));
        }
        Ok(outcomes)
    }
}
