//! The CPU back end: the kernels, compiled by the C++ compiler, on every core.

mod buffer;
#[cfg(test)]
pub mod samplers;
mod top;

use super::resident::{Ledger, Resident};
use super::{Backend, MemoryUse, PoseTimes};
use crate::error::Result;
use crate::layout::{ALBEDO_SIZE, Bounds, Hit, Probe, SampleJob, Scene, Seam, SeamJob, Tally};
use crate::pack::{Packed, Pose};
use buffer::HostBuffer;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;
use std::sync::{Arc, LazyLock};
use std::time::Instant;
use top::TopLevel;

const TILE: u32 = 16;

// Those that take a scene need one whose addresses a live `Resident` filled in.
unsafe extern "C" {
    fn tetrace_pose_copy(scene: &Scene, copy: u32, tet_boxes: *mut Bounds);
    fn tetrace_rigid_bounds(scene: &Scene, index: u32, bounds: &mut Bounds);
    fn tetrace_sample_tile(scene: &Scene, job: &SampleJob, left: u32, top: u32, size: u32);
    fn tetrace_trace_probe(scene: &Scene, probe: &Probe, hit: &mut Hit);
    fn tetrace_test_bundle(scene: &Scene, job: &SeamJob, bundle: u32);
    safe fn tetrace_ggx_albedo(column: u32, row: u32, albedo: &mut Vec2);
}

/// The table that every back end's materials read.
pub fn ggx_albedo() -> &'static [Vec2] {
    static TABLE: LazyLock<Vec<Vec2>> = LazyLock::new(|| {
        let mut table = vec![Vec2::ZERO; ALBEDO_SIZE.pow(2) as usize];
        (0..)
            .zip(&mut table)
            .for_each(|(i, albedo)| tetrace_ggx_albedo(i % ALBEDO_SIZE, i / ALBEDO_SIZE, albedo));
        table
    });
    &TABLE
}

pub struct Cpu<'a> {
    resident: Resident<'a, HostBuffer>,
    top: TopLevel,
}

impl<'a> Cpu<'a> {
    pub fn new(packed: &'a Packed) -> Result<Self> {
        let (ledger, top) = (Arc::new(Ledger::default()), TopLevel::new(packed)?);
        ledger.add(size_of_val(&top.nodes[..]));
        Ok(Self { resident: Resident::new(&ledger, packed, None)?, top })
    }

    /// Before the first pose, the top level is an empty node that every ray misses.
    fn scene(&self) -> Scene {
        Scene { top: self.top.nodes.as_ptr() as u64, ..self.resident.scene }
    }
}

impl Backend for Cpu<'_> {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let start = Instant::now();
        self.resident.upload_pose(pose)?;
        let (scene, packed) = (self.resident.scene, self.resident.packed);
        self.top.refit_copies(packed, |copy| {
            let tets =
                packed.shapes[packed.caged[copy].shape as usize].cage.map_or(0, |cage| cage.tets.len());
            let mut boxes = vec![Bounds::EMPTY; tets];
            // SAFETY: there is a box for each tet, and each copy writes only its own vertices and tets.
            unsafe { tetrace_pose_copy(&scene, copy as u32, boxes.as_mut_ptr()) };
            boxes
        });
        let animate = start.elapsed();

        self.resident.load_wanted_fragments()?;
        let mut boxes = vec![Bounds::EMPTY; pose.rigid.len()];
        // SAFETY: the upload would have panicked had there been more rigid copies than room.
        (0..)
            .zip(&mut boxes)
            .for_each(|(index, bounds)| unsafe { tetrace_rigid_bounds(&scene, index, bounds) });
        self.top.build(&boxes, scene.tet_count);
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }

    fn add_samples(&mut self, job: SampleJob) -> Result<()> {
        let (job, scene) = (self.resident.with_film(job)?, self.scene());
        let columns = job.width.div_ceil(TILE);
        (0..columns * job.height.div_ceil(TILE)).into_par_iter().with_max_len(1).for_each(|tile| {
            // SAFETY: the film has the job's size, and tiles do not overlap.
            unsafe { tetrace_sample_tile(&scene, &job, tile % columns * TILE, tile / columns * TILE, TILE) }
        });
        Ok(())
    }

    fn film(&self) -> Result<Vec<Vec4>> {
        self.resident.film()
    }

    fn trace(&mut self, probes: &[Probe]) -> Result<Vec<Hit>> {
        let (scene, mut hits) = (self.scene(), vec![Hit::zeroed(); probes.len()]);
        // SAFETY: tracing only reads the scene.
        probes
            .par_iter()
            .zip(&mut hits)
            .for_each(|(probe, hit)| unsafe { tetrace_trace_probe(&scene, probe, hit) });
        Ok(hits)
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        self.resident.load_seams(seams, borders)
    }

    fn test_seams(&mut self, job: SeamJob, bundles: u32) -> Result<Tally> {
        let scene = self.scene();
        self.resident.tally(job, |job| {
            // SAFETY: the job's addresses are resident, and the tally is written atomically.
            (0..bundles)
                .into_par_iter()
                .for_each(|bundle| unsafe { tetrace_test_bundle(&scene, &job, bundle) });
            Ok(())
        })
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.resident.posed_vertices()
    }

    fn memory(&self) -> Result<MemoryUse> {
        Ok(MemoryUse { buffers: self.resident.memory.peak(), card: None })
    }
}
