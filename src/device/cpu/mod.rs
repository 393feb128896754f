//! The CPU: the kernels, compiled by the C++ compiler, on every core.

mod buffer;
pub mod kernels;
#[cfg(test)]
pub mod samplers;

use super::buffer::Ledger;
use super::own::Processor;
use super::{MemoryUse, Updater};
use crate::error::Result;
use crate::layout::{KernelScene, RayJob, SampleJob, SeamJob, UpdateJob};
pub use buffer::HostBuffer;
use kernels::Kernels;
use rayon::prelude::*;
use std::sync::Arc;

const TILE: u32 = 16;
/// How many of an update's threads one task runs.
const CHUNK: u64 = 512;

pub struct Cpu {
    kernels: &'static Kernels,
    ledger: Arc<Ledger>,
}

impl Cpu {
    pub fn new(kernels: &'static Kernels) -> Self {
        Self { kernels, ledger: Arc::default() }
    }
}

/// What this process could still allocate, within its container's limit.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // A container's own count of free memory would take its file cache for used.
    let allowed =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    allowed.min(system.available_memory())
}

impl Updater for Cpu {
    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()> {
        let threads = u64::from(job.count) * u64::from(job.width);
        (0..threads.div_ceil(CHUNK)).into_par_iter().for_each(|chunk| {
            // SAFETY: the caller vouches for the job, and each thread writes only its own element.
            unsafe { (self.kernels.update)(scene, &job, chunk * CHUNK, threads.min((chunk + 1) * CHUNK)) }
        });
        Ok(())
    }
}

impl Processor for Cpu {
    type Buffer = HostBuffer;

    fn memory(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    fn usage(&self) -> Result<MemoryUse> {
        Ok(MemoryUse { buffers: self.ledger.peak(), card: None })
    }

    unsafe fn sample(&mut self, scene: &KernelScene, job: SampleJob, _: u32) -> Result<()> {
        let columns = job.width.div_ceil(TILE);
        (0..columns * job.height.div_ceil(TILE)).into_par_iter().with_max_len(1).for_each(|tile| {
            // SAFETY: the caller vouches for the job, and tiles do not overlap.
            unsafe {
                (self.kernels.sample_tile)(scene, &job, tile % columns * TILE, tile / columns * TILE, TILE)
            }
        });
        Ok(())
    }

    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob) -> Result<()> {
        // SAFETY: the caller vouches for the job, and each ray writes only its own hit.
        (0..job.count as usize)
            .into_par_iter()
            .with_max_len(1024)
            .for_each(|ray| unsafe { (self.kernels.trace)(scene, &job, ray as u64) });
        Ok(())
    }

    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()> {
        // SAFETY: the caller vouches for the job, and the tally is written atomically.
        (0..job.bundles as u32)
            .into_par_iter()
            .for_each(|bundle| unsafe { (self.kernels.test_bundle)(scene, &job, bundle) });
        Ok(())
    }
}
