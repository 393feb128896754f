//! The devices that trace a packed shot. Each offers whole stages, and all run the same kernels.
//! But for one call to a decoder, all of the crate's `unsafe` is below this module.

mod buffer;
mod cpu;
mod crew;
mod cuda;
mod denoise;
pub mod estimate;
mod gpu;
pub mod health;
mod oidn;
mod optix;
mod own;
mod resident;
pub mod trainer;

pub use cpu::kernels::{sway, wind_phases};
#[cfg(test)]
pub use cpu::samplers;
pub use crew::Crew;
pub use denoise::Denoiser;
pub use gpu::ptx::ship as ship_kernels;

use crate::compile::{Packed, Pose};
use crate::error::{Error, Result};
use crate::layout::{Hit, KernelScene, RayQuery, SampleJob, Seam, SeamCounts, SeamJob, UpdateJob};
use cpu::kernels::Kernels;
use estimate::{Estimate, Kind};
use glam::{Vec3, Vec4};
use std::sync::Arc;
use std::time::Duration;

/// Longer lists of rays or hits go in parts, which bounds the memory that they take.
pub const RAYS_AT_ONCE: usize = 1 << 19;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Choice {
    /// OptiX on a card with RT cores, CUDA on any other NVIDIA card, else the CPU.
    #[default]
    Auto,
    Optix,
    Cuda,
    Cpu,
}

impl Choice {
    fn takes_optix(self, gpu: &gpu::Gpu) -> bool {
        self == Self::Optix || self == Self::Auto && gpu.has_rt_cores
    }
}

/// Visible cards by their numbers, or else all of them.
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
        let numbers = numbers.filter(|numbers| numbers.len() <= MOST);
        Ok(Self(Some(numbers.ok_or(format!("expected `all`, or up to {MOST} numbers such as 0,1"))?)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PoseTimes {
    /// Moving the vertices.
    pub animate: Duration,
    /// Building or refitting every tree that moves.
    pub build: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    /// The most that Tetrace's own buffers have held at once, scratch included.
    pub buffers: u64,
    /// What is in use on the whole card now, with the driver's context and any other process.
    pub card: Option<u64>,
}

/// Runs the stages of a frame's update, in the order that they are given.
trait Updater {
    /// # Safety
    /// The scene must be resident, and the job's addresses must suit its stage and counts.
    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()>;
    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

/// A shot on a device. A pose must be set before anything is traced.
pub trait Backend {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes>;
    /// Compiles what sampling needs now, so that the first frame's time is its own.
    fn prepare_to_sample(&mut self) -> Result<()> {
        Ok(())
    }
    /// The back end fills in the job's film, which a first sample of zero clears.
    fn add_samples(&mut self, job: SampleJob) -> Result<()>;
    /// The sums of the samples so far, plane after plane.
    fn film(&self) -> Result<Vec<Vec4>>;
    /// Puts back what `film` gave for such a job.
    fn restore_film(&mut self, job: SampleJob, sums: &[Vec4]) -> Result<()>;
    /// Rays and vertices are relative to the camera.
    fn trace(&mut self, probes: &[RayQuery]) -> Result<Vec<Hit>>;
    /// Where points that `trace` has hit are in another pose. A pose must be set again afterwards.
    fn locate(&mut self, pose: &Pose, hits: &[Hit]) -> Result<Vec<Vec3>>;
    fn posed_vertices(&self) -> Result<Vec<Vec3>>;
    /// For a shot packed by `Packed::alone`. The seams must be of its cage.
    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()>;
    /// The back end fills in the job's addresses and its count of seams.
    fn test_seams(&mut self, job: SeamJob) -> Result<SeamCounts>;
    fn memory(&self) -> Result<MemoryUse>;
}

/// A device that is known to work, before any shot is loaded on it.
pub enum Device {
    /// With the reason, if it was not asked for.
    Cpu(Option<String>),
    Cuda(Arc<gpu::Gpu>),
    Optix(Arc<optix::Context>),
}

impl Device {
    /// A GPU that is present but cannot be used is an error, never a quiet night on the CPU.
    pub fn open(choice: Choice) -> Result<Self> {
        Self::open_numbered(choice, 0)
    }

    /// A worker for each of these GPUs. Nothing takes the place of one that is missing.
    pub fn open_gpus(choice: Choice, gpus: &Gpus) -> Result<Vec<Self>> {
        if choice == Choice::Cpu {
            return Err(Error::Usage("--gpu and --device cpu do not go together".into()));
        }
        let count = gpu::Gpu::driver()?
            .map_err(|absence| Error::Device(format!("--gpu needs an NVIDIA GPU, but {absence}")))?
            .1;
        let numbers = gpus.0.clone().unwrap_or_else(|| (0..count).collect());
        numbers.into_iter().map(|number| Self::open_numbered(choice, number)).collect()
    }

    fn open_numbered(choice: Choice, number: u32) -> Result<Self> {
        if choice == Choice::Cpu {
            return Ok(Self::Cpu(None));
        }
        match (gpu::Gpu::open(number)?, choice) {
            (Ok(gpu), _) if !choice.takes_optix(&gpu) => Ok(Self::Cuda(gpu)),
            (Ok(gpu), _) => Ok(Self::Optix(optix::Context::new(gpu)?)),
            (Err(absence), Choice::Auto) => Ok(Self::Cpu(Some(absence))),
            (Err(absence), _) => Err(Error::Device(format!(
                "{} needs an NVIDIA GPU, but {absence}; --device cpu needs none",
                if choice == Choice::Cuda { "CUDA" } else { "OptiX" }
            ))),
        }
    }

    /// As `--device` spells it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Cuda(_) => "cuda",
            Self::Optix(_) => "optix",
        }
    }

    fn gpu(&self) -> Option<&Arc<gpu::Gpu>> {
        match self {
            Self::Cpu(_) => None,
            Self::Cuda(gpu) => Some(gpu),
            Self::Optix(context) => Some(&context.gpu),
        }
    }

    pub fn description(&self) -> String {
        let cores = format!("{} threads, {}", rayon::current_num_threads(), Kernels::best().1);
        match self {
            Self::Cpu(Some(reason)) => format!("{cores}, because {reason}"),
            _ => self.gpu().map_or(cores, |gpu| gpu.name.clone()),
        }
    }

    pub fn estimate<'a>(&self, packed: &'a Packed) -> Estimate<'a> {
        Estimate::of(
            packed,
            match self {
                Self::Cpu(_) => Kind::Cpu,
                Self::Cuda(_) => Kind::Cuda,
                Self::Optix(_) => Kind::Optix,
            },
        )
    }

    /// Refuses a shot that would not fit, before allocating any of it.
    pub fn load<'a>(&self, packed: &'a Packed) -> Result<Box<dyn Backend + 'a>> {
        let free = match self.gpu() {
            Some(gpu) => {
                gpu.bind()?;
                gpu.ledger.forget();
                gpu.memory()?.0 as u64
            }
            None => cpu::free_memory(),
        };
        self.estimate(packed).check(self.kind(), free)?;
        Ok(match self {
            Self::Cpu(_) => Box::new(own::Own::new(cpu::Cpu::new(Kernels::best().0), packed)?),
            Self::Cuda(gpu) => Box::new(own::Own::new(cuda::Cuda::new(gpu)?, packed)?),
            Self::Optix(context) => Box::new(optix::Optix::new(context, packed)?),
        })
    }
}

/// The CPU back end as it runs where there is no AVX2.
#[cfg(test)]
pub fn portable<'a>(packed: &'a Packed) -> Box<dyn Backend + 'a> {
    Box::new(own::Own::new(cpu::Cpu::new(&cpu::kernels::TETRACE_PORTABLE), packed).unwrap())
}
