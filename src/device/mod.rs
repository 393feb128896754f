//! The devices that trace a `DeviceScene`: the CPU, plain CUDA and OptiX. All three run the same kernels.
//!
//! Every safe function here is sound for any arguments. The crate's only other `unsafe` is in `host_kernels`,
//! in `cli::out_of_memory`, and in one call each to meshopt's decoder and to map a file.

mod array;
mod backend;
mod buffer;
mod cpu;
mod cuda;
mod denoise;
mod gpu;
pub mod health;
mod loaded;
mod optix;
mod paging;
mod plant_buffers;
mod scene_buffers;
mod software_bvh;
pub mod trainer;
mod travel_buffers;
mod uploads;
mod volume_buffers;
mod wavefront;

pub use array::{DeviceArray, RayList};
pub use backend::{Backend, LocatedHits, MemoryUse, PoseTimes, RAYS_AT_ONCE, Rows, Samples, SeamTest};
#[cfg(test)]
pub use cpu::{builds, samplers};
pub use denoise::{Denoiser, NoisyImage};
pub use gpu::ptx::ship as ship_kernels;

use crate::cache::Cache;
use crate::compile::{DeviceKind, DeviceScene};
use crate::error::{Error, Result};
use crate::layout::{FEATURE_ALL_SURFACES, FEATURE_SPLATS};
use crate::memory::Room;
use crate::prepare::Arrangement;
use cpu::{Cpu, CpuKernels};
use cuda::Cuda;
use gpu::Gpu;
use gpu::ptx::Entry;
use loaded::Loaded;
use optix::{OptixContext, OptixProcessor, OptixStructures};
use software_bvh::SoftwareBvh;
use std::sync::Arc;

/// The kind of device that a user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Choice {
    /// OptiX on a card with RT cores, CUDA on any other NVIDIA card, and else the CPU.
    #[default]
    Auto,
    Optix,
    Cuda,
    Cpu,
}

impl Choice {
    /// The kind of device that it will most likely open, which is known long before that one is open.
    pub fn likely_kind(self) -> DeviceKind {
        match self {
            Self::Cpu => DeviceKind::Cpu,
            Self::Cuda => DeviceKind::Cuda,
            Self::Optix => DeviceKind::Optix,
            Self::Auto => match Gpu::first_surely_lacks_rt_cores() {
                Some(true) => DeviceKind::Cuda,
                Some(false) => DeviceKind::Optix,
                None => DeviceKind::Cpu,
            },
        }
    }
}

/// Some of the visible cards by their numbers, or else all of them.
#[derive(Clone, Debug, Default)]
pub struct Gpus(Option<Vec<u32>>);

impl std::str::FromStr for Gpus {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MOST: usize = 64;
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self(None));
        }
        let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
        match numbers {
            Some(numbers) if numbers.len() <= MOST => Ok(Self(Some(numbers))),
            _ => Err(format!("expected `all`, or up to {MOST} numbers such as 0,1")),
        }
    }
}

/// A device that is known to work, before any scene is loaded on it.
#[derive(Clone)]
pub enum Device {
    Cpu {
        kernels: CpuKernels,
        /// Why it is used, if it was not asked for.
        reason: Option<String>,
    },
    Cuda(Arc<Gpu>),
    Optix(Arc<OptixContext>),
}

impl Device {
    pub fn cpu() -> Self {
        Self::Cpu { kernels: CpuKernels::best(), reason: None }
    }

    /// Opens the first device of a kind. A GPU keeps its compiled kernels in the cache.
    ///
    /// A GPU that is present but cannot be used is an error, never a quiet night on the CPU.
    pub fn open(choice: Choice, cache: &Cache) -> Result<Self> {
        Self::open_numbered(choice, 0, cache)
    }

    /// Opens each of these GPUs. Nothing takes the place of one that is missing.
    pub fn open_gpus(choice: Choice, gpus: &Gpus, cache: &Cache) -> Result<Vec<Self>> {
        if choice == Choice::Cpu {
            return Err(Error::Usage("--gpu and --device cpu do not go together".into()));
        }
        let driver = gpu::Driver::start()?
            .map_err(|absence| Error::Device(format!("--gpu needs an NVIDIA GPU, but {absence}")))?;
        let numbers = gpus.0.clone().unwrap_or_else(|| (0..driver.gpus).collect());
        numbers.into_iter().map(|number| Self::open_numbered(choice, number, cache)).collect()
    }

    fn open_numbered(choice: Choice, number: u32, cache: &Cache) -> Result<Self> {
        if choice == Choice::Cpu {
            return Ok(Self::cpu());
        }
        match Gpu::open(number, cache)? {
            Ok(gpu) => Self::on_gpu(choice, gpu),
            Err(absence) if choice == Choice::Auto => {
                Ok(Self::Cpu { kernels: CpuKernels::best(), reason: Some(absence) })
            }
            Err(absence) => {
                let name = if choice == Choice::Cuda { "CUDA" } else { "OptiX" };
                Err(Error::Device(format!(
                    "{name} needs an NVIDIA GPU, but {absence}; --device cpu needs none"
                )))
            }
        }
    }

    /// The back end that a choice takes on a card. OptiX is asked whether the card has RT cores.
    fn on_gpu(choice: Choice, gpu: Arc<Gpu>) -> Result<Self> {
        if choice == Choice::Cuda || (choice == Choice::Auto && gpu.surely_lacks_rt_cores()) {
            return Ok(Self::Cuda(gpu));
        }
        match OptixContext::new(gpu.clone()) {
            Ok(context) if choice == Choice::Optix || context.has_rt_cores()? => Ok(Self::Optix(context)),
            Ok(_) => Ok(Self::Cuda(gpu)),
            Err(cause) => Err(cause.with_remedy("--device cuda renders on this GPU without OptiX")),
        }
    }

    pub fn kind(&self) -> DeviceKind {
        match self {
            Self::Cpu { .. } => DeviceKind::Cpu,
            Self::Cuda(_) => DeviceKind::Cuda,
            Self::Optix(_) => DeviceKind::Optix,
        }
    }

    fn gpu(&self) -> Option<&Arc<Gpu>> {
        match self {
            Self::Cpu { .. } => None,
            Self::Cuda(gpu) => Some(gpu),
            Self::Optix(context) => Some(&context.gpu),
        }
    }

    /// The card's name, or the CPU's threads and instruction set.
    pub fn description(&self) -> String {
        match self {
            Self::Cpu { kernels, reason } => {
                let because = reason.as_ref().map(|reason| format!(", because {reason}")).unwrap_or_default();
                format!("{} threads, {}{because}", rayon::current_num_threads(), kernels.name)
            }
            Self::Cuda(gpu) => gpu.name.clone(),
            Self::Optix(context) => context.gpu.name.clone(),
        }
    }

    /// The bytes that could still be allocated on it.
    pub fn free_memory(&self) -> Result<u64> {
        self.gpu().map_or_else(|| Ok(Room::now().free), |gpu| Ok(gpu.memory()?.free))
    }

    /// Refuses a scene that has more tets and copies than the device can number.
    pub fn check_instances(&self, arrangement: &Arrangement) -> Result<()> {
        let Self::Optix(context) = self else { return Ok(()) };
        let counts = arrangement.counts;
        context.check_instances(counts.tets + counts.rigid_instances + arrangement.deforming.len() as u64)
    }

    /// On a card, waits for its denoiser, and keeps that off it until the turn is dropped.
    pub fn take_turn(&self) -> Option<gpu::Turn> {
        self.gpu().map(|gpu| gpu.take_turn())
    }

    /// Loads the kernels that pose every scene, for a back end to find ready. A failure is left for that one to report.
    pub fn preload_posing(&self) {
        self.gpu().inspect(|gpu| gpu.preload(Entry::Update, FEATURE_ALL_SURFACES));
    }

    /// The same for the CUDA kernels that sample this scene, in a pose that has just the world-space tets it expects.
    pub fn preload_sampling(&self, scene: &DeviceScene) {
        let Some(gpu) = self.gpu() else { return };
        let features = scene.features_in_pose(scene.shapes.iter().any(|shape| shape.expects_world_tets));
        let entries: &[Entry] = match (self, features & FEATURE_SPLATS != 0) {
            (Self::Cuda(_), true) => &[Entry::CudaRenderSplats],
            (Self::Cuda(_), false) => &[Entry::Shade, Entry::CudaWalk],
            (_, true) => &[],
            (_, false) => &[Entry::Shade],
        };
        entries.iter().for_each(|&entry| gpu.preload(entry, features));
    }

    /// A back end that has no scene yet.
    pub fn backend(&self) -> Result<Box<dyn Backend>> {
        self.gpu().inspect(|gpu| gpu.ledger.restart_peak());
        Ok(match self {
            Self::Cpu { kernels, .. } => Box::new(Loaded::<_, SoftwareBvh<_>>::new(Cpu::new(*kernels))),
            Self::Cuda(gpu) => Box::new(Loaded::<_, SoftwareBvh<_>>::new(Cuda::new(gpu)?)),
            Self::Optix(context) => {
                Box::new(Loaded::<_, OptixStructures>::new(OptixProcessor::new(context)?))
            }
        })
    }
}
