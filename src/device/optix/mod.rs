//! The OptiX device: a static GAS for each tet, under an instance AS that is refitted or rebuilt for every pose.

mod accel;
mod api;
mod context;
mod curve_gas;
mod denoiser;
mod exact;
mod micro_gas;
mod micromaps;
mod pipeline;
mod structures;

pub use context::OptixContext;
pub use denoiser::OptixDenoiser;
pub use structures::OptixStructures;

use super::buffer::Ledger;
use super::cuda::Cuda;
use super::gpu::ptx::{Entry, Variant};
use super::gpu::{Gpu, GpuBuffer, Kernel, Stream};
use super::loaded::Processor;
use super::paging::PageCache;
use super::wavefront::{Stages, Wavefront};
use crate::error::Result;
use crate::layout::{
    FEATURE_ALL_SURFACES, FEATURE_SPLATS, KernelScene, OPTIX_WAVEFRONT_BYTES, RayJob, SLOT_RAYS, SampleJob,
    SeamJob, UpdateJob, WavefrontJob,
};
use bytemuck::Pod;
use pipeline::Pipeline;
use std::collections::{HashMap, hash_map};
use std::sync::Arc;

/// The lanes of the wavefront.
const LANES: u32 = 2;

/// A card that traces through OptiX's pipelines, and moves vertices with plain CUDA.
pub struct OptixProcessor {
    context: Arc<OptixContext>,
    cuda: Cuda,
    /// The kernels that write the instances of tets, and those of whole copies.
    describe_tets: Kernel,
    describe_whole_copies: Kernel,
    /// The kernel that writes the boxes of a mesh with curves and no cage.
    describe_items: Kernel,
    /// Each is compiled when it is first used. Launches of one pipeline take turns, so each lane has its own.
    pipelines: HashMap<(Variant, u32), Pipeline>,
    wavefront: Wavefront,
}

impl OptixProcessor {
    pub fn new(context: &Arc<OptixContext>) -> Result<Self> {
        let describing = |name| Kernel::load(&context.gpu, Entry::Instances, FEATURE_ALL_SURFACES, name);
        Ok(Self {
            context: context.clone(),
            cuda: Cuda::new(&context.gpu)?,
            describe_tets: describing(c"describe_tets")?,
            describe_whole_copies: describing(c"describe_whole_copies")?,
            describe_items: describing(c"describe_items")?,
            pipelines: HashMap::new(),
            wavefront: Wavefront::new(&context.gpu, LANES, OPTIX_WAVEFRONT_BYTES)?,
        })
    }

    fn pipeline<Job: Pod>(&mut self, entry: Entry, features: u32) -> Result<&mut Pipeline> {
        self.pipeline_of_lane::<Job>(entry.variant(features), 0)
    }

    fn pipeline_of_lane<Job: Pod>(&mut self, variant: Variant, lane: u32) -> Result<&mut Pipeline> {
        Ok(match self.pipelines.entry((variant, lane)) {
            hash_map::Entry::Occupied(found) => found.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(Pipeline::new::<Job>(&self.context, variant)?),
        })
    }
}

impl Processor for OptixProcessor {
    type Buffer = GpuBuffer;

    fn memory(&self) -> &Arc<Gpu> {
        self.cuda.memory()
    }

    fn ledger(&self) -> &Ledger {
        self.cuda.ledger()
    }

    fn card_bytes(&self) -> Result<Option<u64>> {
        self.cuda.card_bytes()
    }

    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()> {
        // SAFETY: the caller vouches for the job.
        unsafe { self.cuda.update(scene, job) }
    }

    fn wait(&self) -> Result<()> {
        self.cuda.wait()
    }

    fn prepare_to_sample(&mut self, features: u32) -> Result<()> {
        if features & FEATURE_SPLATS != 0 {
            return self.pipeline::<SampleJob>(Entry::OptixRenderSplats, features).map(drop);
        }
        Stages::load(&self.context.gpu, features)?;
        let walk = Entry::OptixWalk.variant(features);
        (0..LANES).try_for_each(|lane| self.pipeline_of_lane::<WavefrontJob>(walk, lane).map(drop))
    }

    unsafe fn sample(
        &mut self,
        scene: &KernelScene,
        job: SampleJob,
        features: u32,
        pages: Option<&mut PageCache<GpuBuffer>>,
    ) -> Result<()> {
        if features & FEATURE_SPLATS != 0 {
            let pipeline = self.pipeline::<SampleJob>(Entry::OptixRenderSplats, features)?;
            // SAFETY: this is the entry's job, the caller vouches for it, and the grid is its film.
            return unsafe { pipeline.launch(scene, job, job.width, job.height) };
        }
        let stages = Stages::load(&self.context.gpu, features)?;
        let jobs = self.wavefront.begin(job, &stages)?;
        let variant = Entry::OptixWalk.variant(features);
        for &job in &jobs {
            self.pipeline_of_lane::<WavefrontJob>(variant, job.first_tile)?.set_parameters(scene, job)?;
        }
        let pipelines = &self.pipelines;
        // SAFETY: each lane's pipeline has just been given its job, and a thread with no ray does nothing.
        let walk = |stream: &Stream, job: WavefrontJob| unsafe {
            pipelines[&(variant, job.first_tile)].queue(Some(stream), SLOT_RAYS * job.slot_count, 1)
        };
        // SAFETY: the caller vouches for the scene and the samples.
        unsafe { self.wavefront.run(scene, &jobs, &stages, pages, walk) }
    }

    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob, features: u32) -> Result<()> {
        // OptiX refuses an empty launch.
        if job.count == 0 {
            return Ok(());
        }
        let pipeline = self.pipeline::<RayJob>(Entry::OptixRays, features)?;
        // SAFETY: this is the entry's job, the caller vouches for it, and the grid is no longer than its lists.
        unsafe { pipeline.launch(scene, job, job.count as u32, 1) }
    }

    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()> {
        let pipeline = self.pipeline::<SeamJob>(Entry::OptixSeams, FEATURE_ALL_SURFACES)?;
        // SAFETY: this is the entry's job, the caller vouches for it, and it suits any grid.
        unsafe { pipeline.launch(scene, job, job.bundles as u32, 1) }
    }
}
