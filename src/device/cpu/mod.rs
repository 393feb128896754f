//! The CPU: the kernels as the C++ compiler builds them, on every core.

mod buffer;
#[cfg(test)]
pub mod builds;
#[cfg(test)]
pub mod samplers;

pub use buffer::HostBuffer;

use super::buffer::Ledger;
use super::loaded::Processor;
use super::paging::{HostPager, PageCache};
use crate::cancel::Canceller;
use crate::error::Result;
use crate::host_kernels::Kernels;
use crate::layout::{
    FEATURE_ALL, KernelScene, RayJob, STAGE_AGENT_COPIES, STAGE_AGENTS, STAGE_JOINTS, STAGE_TRAVEL,
    SampleJob, SeamJob, UpdateJob,
};
use rayon::prelude::*;
use std::sync::Arc;

/// The pixels on a side of the square that one task samples.
const TILE_SIDE: u32 = 16;
/// How many of an update's threads, and how many rays of a list, one task takes.
const UPDATES_PER_TASK: u64 = 512;
/// The same where each thread may pose a whole skeleton.
const SKELETONS_PER_TASK: u64 = 16;
const RAYS_PER_TASK: usize = 1024;

/// A build of the CPU's kernels.
#[derive(Clone, Copy)]
pub struct CpuKernels {
    /// Its instruction set.
    pub name: &'static str,
    /// The kernels for a scene that needs these `FEATURE_` flags.
    for_features: fn(u32) -> Kernels,
}

impl CpuKernels {
    /// The build that this CPU runs fastest. It has every feature.
    pub fn best() -> Self {
        let (_, name) = Kernels::best();
        Self { name, for_features: |_| *Kernels::best().0 }
    }

    pub(super) fn whole(self) -> Kernels {
        (self.for_features)(FEATURE_ALL)
    }
}

/// The CPU, as a processor of kernels.
pub struct Cpu {
    kernels: CpuKernels,
    ledger: Arc<Ledger>,
    interrupt: Canceller,
}

impl Cpu {
    pub fn new(kernels: CpuKernels) -> Self {
        Self { kernels, ledger: Arc::default(), interrupt: Canceller::default() }
    }
}

impl Processor for Cpu {
    type Buffer = HostBuffer;

    fn memory(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn card_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()> {
        let update = self.kernels.whole().update;
        let threads = u64::from(job.count) * u64::from(job.width);
        let walks_rigs = matches!(job.stage, STAGE_TRAVEL | STAGE_JOINTS | STAGE_AGENTS | STAGE_AGENT_COPIES);
        let per_task = if walks_rigs { SKELETONS_PER_TASK } else { UPDATES_PER_TASK };
        (0..threads.div_ceil(per_task)).into_par_iter().for_each(|task| {
            let first = task * per_task;
            let end = threads.min(first + per_task);
            // SAFETY: the caller vouches for the job, and each thread writes only its own element.
            unsafe { update(scene, &job, first, end) }
        });
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn prepare_to_sample(&mut self, _: u32) -> Result<()> {
        Ok(())
    }

    fn set_interrupt(&mut self, interrupt: Canceller) {
        self.interrupt = interrupt;
    }

    unsafe fn sample(
        &mut self,
        scene: &KernelScene,
        job: SampleJob,
        features: u32,
        pages: Option<&mut PageCache<HostBuffer>>,
    ) -> Result<()> {
        let sample_tile = (self.kernels.for_features)(features).sample_tile;
        let pager = pages.map(HostPager::new);
        let columns = job.width.div_ceil(TILE_SIDE);
        let rows = job.height.div_ceil(TILE_SIDE);
        (0..columns * rows).into_par_iter().with_max_len(1).for_each(|tile| {
            if self.interrupt.is_cancelled() {
                return;
            }
            let left = tile % columns * TILE_SIDE;
            let top = tile / columns * TILE_SIDE;
            // SAFETY: the caller vouches for the job, and tiles do not overlap.
            let sample = |scene: &KernelScene| unsafe { sample_tile(scene, &job, left, top, TILE_SIDE) };
            match &pager {
                Some(pager) => pager.run(|paging| sample(&KernelScene { paging, ..*scene })),
                None => sample(scene),
            }
        });
        pager.map_or(Ok(()), HostPager::finish)
    }

    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob, _: u32) -> Result<()> {
        let trace = self.kernels.whole().trace;
        let rays = (0..job.count as usize).into_par_iter().with_max_len(RAYS_PER_TASK);
        // SAFETY: the caller vouches for the job, and each ray writes only its own hit.
        rays.for_each(|ray| unsafe { trace(scene, &job, ray as u64) });
        Ok(())
    }

    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()> {
        let test_bundle = self.kernels.whole().test_bundle;
        // SAFETY: the caller vouches for the job, and its counts are written atomically.
        (0..job.bundles as u32)
            .into_par_iter()
            .for_each(|bundle| unsafe { test_bundle(scene, &job, bundle) });
        Ok(())
    }
}
