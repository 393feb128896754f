//! The devices that trace a packed shot. Each offers whole stages, and all run the same kernels.
//! All of the crate's `unsafe` is below this module.

mod cpu;
mod gpu;
mod optix;
mod resident;

#[cfg(test)]
pub use cpu::samplers;

use crate::error::{Error, Result};
use crate::layout::{Hit, Probe, SampleJob, Seam, SeamJob, Tally};
use crate::pack::{Packed, Pose};
use glam::{Vec3, Vec4};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Choice {
    /// OptiX if there is an NVIDIA GPU, else the CPU.
    #[default]
    Auto,
    Optix,
    Cpu,
}

#[derive(Clone, Copy, Debug)]
pub struct PoseTimes {
    /// Moving the cages and describing their tets.
    pub animate: Duration,
    /// Building the top level.
    pub build: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    /// The most that Tetrace's own buffers have held at once, scratch included.
    pub buffers: u64,
    /// What is in use on the whole card now, with the driver's context and any other process.
    pub card: Option<u64>,
}

pub trait Backend {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes>;
    /// Compiles what sampling needs now, so that the first frame's time is its own.
    fn prepare_to_sample(&mut self) -> Result<()> {
        Ok(())
    }
    /// The back end fills in the job's film, which a first sample of zero clears.
    fn add_samples(&mut self, job: SampleJob) -> Result<()>;
    /// The sums of the samples so far.
    fn film(&self) -> Result<Vec<Vec4>>;
    /// Rays and vertices are relative to the camera.
    fn trace(&mut self, probes: &[Probe]) -> Result<Vec<Hit>>;
    fn posed_vertices(&self) -> Result<Vec<Vec3>>;
    /// For a shot packed by `Packed::alone`. The seams must be of its cage.
    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()>;
    /// The back end fills in the job's addresses and its count of seams.
    fn test_seams(&mut self, job: SeamJob, bundles: u32) -> Result<Tally>;
    fn memory(&self) -> Result<MemoryUse>;
}

/// A device that is known to work, before any shot is loaded on it.
pub enum Device {
    /// With the reason, if it was not asked for.
    Cpu(Option<String>),
    Optix(std::sync::Arc<optix::Context>),
}

impl Device {
    /// A GPU that is present but cannot be used is an error, never a quiet night on the CPU.
    pub fn open(choice: Choice) -> Result<Self> {
        if choice == Choice::Cpu {
            return Ok(Self::Cpu(None));
        }
        match (gpu::Gpu::open()?, choice) {
            (Ok(gpu), _) => Ok(Self::Optix(optix::Context::new(gpu)?)),
            (Err(absence), Choice::Auto) => Ok(Self::Cpu(Some(absence))),
            (Err(absence), _) => Err(Error::Device(format!(
                "OptiX needs an NVIDIA GPU, but {absence}; --device cpu needs none"
            ))),
        }
    }

    /// As `--device` spells it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Optix(_) => "optix",
        }
    }

    pub fn description(&self) -> String {
        match self {
            Self::Cpu(None) => format!("{} threads", rayon::current_num_threads()),
            Self::Cpu(Some(reason)) => format!("{} threads, because {reason}", rayon::current_num_threads()),
            Self::Optix(context) => context.gpu.name.clone(),
        }
    }

    pub fn load<'a>(&self, packed: &'a Packed) -> Result<Box<dyn Backend + 'a>> {
        Ok(match self {
            Self::Cpu(_) => Box::new(cpu::Cpu::new(packed)?),
            Self::Optix(context) => Box::new(optix::Optix::new(context, packed)?),
        })
    }
}
