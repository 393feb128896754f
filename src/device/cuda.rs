//! Plain CUDA, which runs the kernels with software traversal.

use super::buffer::{Buffer, Ledger};
use super::gpu::ptx::Entry;
use super::gpu::{Gpu, GpuBuffer, Kernel};
use super::loaded::Processor;
use crate::error::Result;
use crate::layout::{
    FEATURE_ALL_SURFACES, FEATURE_IRREGULAR, FEATURE_SPLATS, KernelScene, PATH_BYTES, RICH_PATH_BYTES,
    RayJob, STAGE_JOINTS, STAGE_TRAVEL, SampleJob, SeamJob, THREAD_PATHS, USUAL_RIG_SLOTS, UpdateJob,
    WARP_TILE_HEIGHT, WARP_TILE_WIDTH,
};
use std::sync::Arc;

/// A card, as a processor of CUDA kernels.
pub struct Cuda {
    gpu: Arc<Gpu>,
    update: Kernel,
    place_travellers: Kernel,
    pose_usual_rigs: Kernel,
    pose_any_rigs: Kernel,
    next_pixel: GpuBuffer,
    /// Room for the paths of every resident thread. It is empty until it is needed.
    paths: GpuBuffer,
}

impl Cuda {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let update_kernel = |name| Kernel::load(gpu, Entry::Update, FEATURE_ALL_SURFACES, name);
        Ok(Self {
            gpu: gpu.clone(),
            update: update_kernel(c"run")?,
            place_travellers: update_kernel(c"place_travellers")?,
            pose_usual_rigs: update_kernel(c"pose_usual_rigs")?,
            pose_any_rigs: update_kernel(c"pose_any_rigs")?,
            next_pixel: GpuBuffer::array::<u32>(gpu, 1)?,
            paths: GpuBuffer::zeroed(gpu, 0)?,
        })
    }

    fn kernel(&self, entry: Entry, features: u32) -> Result<Kernel> {
        Kernel::load(&self.gpu, entry, features, c"run")
    }

    /// The kernel of persistent threads for these features. Also makes room for its paths.
    fn persistent_kernel(&mut self, features: u32) -> Result<Kernel> {
        let kernel = self.kernel(Entry::CudaRender, features)?;
        let path_bytes = if features & !FEATURE_IRREGULAR == 0 { PATH_BYTES } else { RICH_PATH_BYTES };
        let bytes = kernel.resident_threads()? as usize * (THREAD_PATHS * path_bytes) as usize;
        if self.paths.bytes() < bytes {
            self.paths = GpuBuffer::zeroed(&self.gpu, bytes)?;
        }
        Ok(kernel)
    }
}

impl Processor for Cuda {
    type Buffer = GpuBuffer;

    fn memory(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    fn ledger(&self) -> &Ledger {
        &self.gpu.ledger
    }

    fn card_bytes(&self) -> Result<Option<u64>> {
        self.gpu.memory().map(|memory| Some(memory.total - memory.free))
    }

    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()> {
        let threads = u64::from(job.count) * u64::from(job.width);
        let kernel = match job.stage {
            STAGE_TRAVEL => &self.place_travellers,
            STAGE_JOINTS if job.rig_slots <= USUAL_RIG_SLOTS => &self.pose_usual_rigs,
            STAGE_JOINTS => &self.pose_any_rigs,
            _ => &self.update,
        };
        // SAFETY: these are the kernel's arguments, and the caller vouches for their addresses.
        unsafe { kernel.launch(threads, *scene, job) }
    }

    fn wait(&self) -> Result<()> {
        self.gpu.wait()
    }

    fn prepare_to_sample(&mut self, features: u32) -> Result<()> {
        if features & FEATURE_SPLATS != 0 {
            return self.kernel(Entry::CudaRenderSplats, features).map(drop);
        }
        self.persistent_kernel(features).map(drop)
    }

    unsafe fn sample(&mut self, scene: &KernelScene, job: SampleJob, features: u32) -> Result<()> {
        if features & FEATURE_SPLATS != 0 {
            let width = job.width.next_multiple_of(WARP_TILE_WIDTH);
            let height = job.height.next_multiple_of(WARP_TILE_HEIGHT);
            let kernel = self.kernel(Entry::CudaRenderSplats, features)?;
            // SAFETY: as in `update`. A thread beyond the film does nothing.
            unsafe { kernel.launch(u64::from(width) * u64::from(height), *scene, job) }?;
        } else {
            let kernel = self.persistent_kernel(features)?;
            self.next_pixel.write(0, &[0_u32])?;
            let job = SampleJob { next_pixel: self.next_pixel.pointer(), paths: self.paths.address(), ..job };
            // SAFETY: as in `update`. Its threads take pixels until there are no more.
            unsafe { kernel.launch(kernel.resident_threads()?, *scene, job) }?;
        }
        self.wait()
    }

    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob, features: u32) -> Result<()> {
        // SAFETY: as in `update`.
        unsafe { self.kernel(Entry::CudaRays, features)?.launch(job.count, *scene, job) }
    }

    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()> {
        // SAFETY: as in `update`.
        unsafe { self.kernel(Entry::CudaSeams, FEATURE_ALL_SURFACES)?.launch(job.bundles, *scene, job) }
    }
}
