//! What `tetrace doctor` asks of this machine's devices.

pub use super::gpu::Driver;

use super::gpu::{CardMemory, Gpu, nvrtc::Nvrtc, ptx, version_text};
use super::optix::OptixContext;
use super::{Choice, Device, cpu};
use crate::cache::Cache;
use crate::error::{Error, Result};
use indicatif::DecimalBytes;
use std::sync::Arc;

/// The driver's context and the paths take about this many bytes before any scene.
const LEAST_FREE: u64 = 1 << 30;

impl Driver {
    pub fn describe(&self) -> String {
        format!("CUDA {}; visible GPUs: {}", version_text(self.cuda_version), self.gpus)
    }

    /// Describes the NVRTC that would compile kernels for it.
    pub fn check_nvrtc(&self) -> Result<String> {
        if ptx::are_shipped() {
            return Ok("not needed, since this release has every kernel compiled".into());
        }
        Ok(format!("version {}", version_text(Nvrtc::find(self.cuda_version)?.version)))
    }
}

/// A card that can be tried through each back end.
pub struct Card(Arc<Gpu>);

impl Card {
    pub fn open(number: u32, cache: &Cache) -> Result<Self> {
        Gpu::open(number, cache)?.map(Self).map_err(Error::Device)
    }

    pub fn uses_optix(&self, choice: Choice) -> bool {
        choice.takes_optix(&self.0)
    }

    /// Describes the card and its memory, unless too little of that is free.
    pub fn check_memory(&self) -> Result<String> {
        let CardMemory { free, total } = self.0.memory()?;
        let sizes = format!("{} of {} are free", DecimalBytes(free), DecimalBytes(total));
        if free < LEAST_FREE {
            return Err(Error::Memory(format!(
                "only {sizes}; stop the other processes that nvidia-smi lists"
            )));
        }
        Ok(format!("{}, {sizes}", self.0.name))
    }

    pub fn cuda(&self) -> Device {
        Device::Cuda(self.0.clone())
    }

    pub fn optix(&self) -> Result<Device> {
        OptixContext::new(self.0.clone()).map(Device::Optix)
    }
}

pub fn describe_host_memory() -> String {
    format!("{} are free", DecimalBytes(cpu::free_memory()))
}
