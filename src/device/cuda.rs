//! Plain CUDA, which runs the kernels with software traversal.

use super::buffer::Ledger;
use super::gpu::ptx::Entry;
use super::gpu::{Gpu, GpuBuffer, Kernel};
use super::loaded::Processor;
use super::paging::PageCache;
use super::wavefront::{Stages, Wavefront};
use crate::error::Result;
use crate::layout::{
    BVH_WIDTH, CUDA_WAVEFRONT_BYTES, FEATURE_ALL_SURFACES, FEATURE_SPLATS, KernelScene, RayJob,
    STAGE_AGENT_COPIES, STAGE_AGENTS, STAGE_BONES, STAGE_BRANCHES, STAGE_COPY_NODES, STAGE_DUAL_VERTICES,
    STAGE_JOINTS, STAGE_RIBBONS, STAGE_STIR, STAGE_TRAVEL, STAGE_VERTICES, SampleJob, SeamJob,
    USUAL_RIG_SLOTS, UpdateJob, WARP_TILE_HEIGHT, WARP_TILE_WIDTH,
};
use std::sync::Arc;

/// The lanes of the wavefront, and the share of the card's threads that one lane's walk takes. The shares add up to
/// more than the card, since some lane is always shading or ending.
const LANES: u32 = 3;
const WALK_PERCENT: u64 = 40;

/// A card, as a processor of CUDA kernels.
pub struct Cuda {
    gpu: Arc<Gpu>,
    update: Kernel,
    place_travellers: Kernel,
    pose_plants: Kernel,
    pose_dual_skins: Kernel,
    pose_vertices: Kernel,
    pose_strands: Kernel,
    refit_copies: Kernel,
    pose_usual_rigs: Kernel,
    pose_any_rigs: Kernel,
    wavefront: Wavefront,
}

impl Cuda {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let update_kernel = |name| Kernel::load(gpu, Entry::Update, FEATURE_ALL_SURFACES, name);
        Ok(Self {
            gpu: gpu.clone(),
            update: update_kernel(c"run")?,
            pose_plants: update_kernel(c"pose_plants")?,
            pose_dual_skins: update_kernel(c"pose_dual_skins")?,
            pose_vertices: update_kernel(c"pose_vertices")?,
            pose_strands: update_kernel(c"pose_strands")?,
            refit_copies: update_kernel(c"refit_copies")?,
            place_travellers: update_kernel(c"place_travellers")?,
            pose_usual_rigs: update_kernel(c"pose_usual_rigs")?,
            pose_any_rigs: update_kernel(c"pose_any_rigs")?,
            wavefront: Wavefront::new(gpu, LANES, CUDA_WAVEFRONT_BYTES)?,
        })
    }

    fn kernel(&self, entry: Entry, features: u32) -> Result<Kernel> {
        Kernel::load(&self.gpu, entry, features, c"run")
    }

    fn crowd_kernel(&self, job: &UpdateJob) -> Result<Kernel> {
        let name = match job.stage {
            STAGE_AGENTS => c"pose_agents",
            _ if job.rig_slots <= USUAL_RIG_SLOTS => c"place_usual_rigs",
            _ => c"place_any_rigs",
        };
        Kernel::load(&self.gpu, Entry::Crowd, FEATURE_ALL_SURFACES, name)
    }

    /// The stages of the wavefront for these features, and the kernel that traces its rays.
    fn wavefront_kernels(&self, features: u32) -> Result<(Stages, Kernel)> {
        Ok((Stages::load(&self.gpu, features)?, Kernel::load(&self.gpu, Entry::CudaWalk, features, c"walk")?))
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
        let per_part = if job.stage == STAGE_COPY_NODES { BVH_WIDTH } else { 1 };
        let threads = u64::from(job.count) * u64::from(job.width) * u64::from(per_part);
        // Only shots with agents compile their kernels.
        let crowd_kernel;
        let kernel = match job.stage {
            STAGE_AGENTS | STAGE_AGENT_COPIES => {
                crowd_kernel = self.crowd_kernel(&job)?;
                &crowd_kernel
            }
            STAGE_BRANCHES | STAGE_BONES => &self.pose_plants,
            STAGE_DUAL_VERTICES => &self.pose_dual_skins,
            STAGE_VERTICES => &self.pose_vertices,
            STAGE_STIR | STAGE_RIBBONS => &self.pose_strands,
            STAGE_COPY_NODES => &self.refit_copies,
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
        self.wavefront_kernels(features).map(drop)
    }

    unsafe fn sample(
        &mut self,
        scene: &KernelScene,
        job: SampleJob,
        features: u32,
        pages: Option<&mut PageCache<GpuBuffer>>,
    ) -> Result<()> {
        if features & FEATURE_SPLATS != 0 {
            let width = job.width.next_multiple_of(WARP_TILE_WIDTH);
            let height = job.height.next_multiple_of(WARP_TILE_HEIGHT);
            let kernel = self.kernel(Entry::CudaRenderSplats, features)?;
            // SAFETY: as in `update`. A thread beyond the film does nothing.
            unsafe { kernel.launch(u64::from(width) * u64::from(height), *scene, job) }?;
            return self.wait();
        }
        let (stages, walk) = self.wavefront_kernels(features)?;
        let threads = walk.resident_threads()? * WALK_PERCENT / 100;
        let jobs = self.wavefront.begin(job, &stages)?;
        // SAFETY: as in `update`. The walk's threads take rays until there are no more.
        unsafe {
            self.wavefront.run(scene, &jobs, &stages, pages, |stream, job| {
                walk.launch_on(Some(stream), threads, *scene, job)
            })
        }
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
