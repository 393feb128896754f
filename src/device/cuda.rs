//! Plain CUDA, which runs Tetrace's own traversal.

use super::buffer::Buffer;
use super::gpu::{Gpu, GpuBuffer, Kernel, Module};
use super::own::Processor;
use super::{MemoryUse, Updater};
use crate::error::Result;
use crate::layout::{
    FEATURE_IRREGULAR, KernelScene, PATH_BYTES, RICH_PATH_BYTES, RayJob, SampleJob, SeamJob, THREAD_PATHS,
    UpdateJob,
};
use std::sync::Arc;

const SPLAT_RENDER: &str = "device/cuda/render_splats.cu";

pub struct Cuda {
    gpu: Arc<Gpu>,
    update: Kernel,
    next_pixel: GpuBuffer,
    /// Empty until it is needed.
    paths: GpuBuffer,
}

impl Cuda {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        gpu.bind()?;
        let update = Module::of(gpu, "device/cuda/update.cu")?.kernel(c"run")?;
        Ok(Self {
            gpu: gpu.clone(),
            update,
            paths: GpuBuffer::zeroed(gpu, 0)?,
            next_pixel: GpuBuffer::array::<u32>(gpu, 1)?,
        })
    }

    /// Also makes room for its paths.
    fn renderer(&mut self, features: u32) -> Result<Kernel> {
        let render = Module::with(&self.gpu, "device/cuda/render.cu", features)?.kernel(c"run")?;
        let path = if features & !FEATURE_IRREGULAR == 0 { PATH_BYTES } else { RICH_PATH_BYTES };
        let bytes = render.resident_threads()? as usize * (THREAD_PATHS * path) as usize;
        if self.paths.bytes() < bytes {
            self.paths = GpuBuffer::zeroed(&self.gpu, bytes)?;
        }
        Ok(render)
    }

    fn kernel(&self, entry: &'static str, features: u32) -> Result<Kernel> {
        Module::with(&self.gpu, entry, features)?.kernel(c"run")
    }
}

impl Updater for Cuda {
    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()> {
        // SAFETY: these are the kernel's arguments, and the caller vouches for their addresses.
        unsafe { self.update.launch(u64::from(job.count) * u64::from(job.width), *scene, job) }
    }

    fn wait(&self) -> Result<()> {
        self.gpu.wait()
    }
}

impl Processor for Cuda {
    type Buffer = GpuBuffer;

    fn memory(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    fn usage(&self) -> Result<MemoryUse> {
        self.gpu.usage()
    }

    fn prepare_to_sample(&mut self, scene: &KernelScene, features: u32) -> Result<()> {
        if scene.has_splats != 0 {
            self.kernel(SPLAT_RENDER, crate::layout::FEATURE_ALL)
        } else {
            self.renderer(features)
        }
        .map(drop)
    }

    unsafe fn sample(&mut self, scene: &KernelScene, job: SampleJob, features: u32) -> Result<()> {
        if scene.has_splats != 0 {
            let threads =
                u64::from(job.width.next_multiple_of(8)) * u64::from(job.height.next_multiple_of(4));
            // SAFETY: as in `update`.
            return unsafe {
                self.kernel(SPLAT_RENDER, crate::layout::FEATURE_ALL)?.launch(threads, *scene, job)
            }
            .and_then(|()| self.wait());
        }
        let render = self.renderer(features)?;
        self.next_pixel.write(0, &[0_u32])?;
        let job = SampleJob { next_pixel: self.next_pixel.pointer(), paths: self.paths.address(), ..job };
        // SAFETY: as in `update`. Its threads take pixels until there are no more.
        unsafe { render.launch(render.resident_threads()?, *scene, job) }?;
        self.wait()
    }

    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob) -> Result<()> {
        let features = if scene.has_splats != 0 {
            crate::layout::FEATURE_ALL
        } else {
            crate::layout::FEATURE_ALL_SURFACES
        };
        // SAFETY: as in `update`.
        unsafe { self.kernel("device/cuda/rays.cu", features)?.launch(job.count, *scene, job) }
    }

    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()> {
        // SAFETY: as in `update`.
        unsafe {
            self.kernel("device/cuda/seams.cu", crate::layout::FEATURE_ALL_SURFACES)?.launch(
                job.bundles,
                *scene,
                job,
            )
        }
    }
}
