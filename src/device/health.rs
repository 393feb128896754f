//! What `tetrace doctor` asks of this machine's devices.

use super::gpu::{Gpu, nvrtc::Nvrtc, ptx, version_text};
use super::optix::Context;
use super::{Choice, Device, cpu};
use crate::error::{Error, Result};
use indicatif::DecimalBytes;
use std::sync::Arc;

/// The driver's context and the paths take about this much before any shot.
const LEAST_FREE: usize = 1 << 30;

pub struct Driver {
    cuda_version: i32,
    pub gpus: u32,
}

impl Driver {
    /// The inner error says why there is none.
    pub fn find() -> Result<Result<Self, String>> {
        Ok(Gpu::driver()?.map(|(cuda_version, gpus)| Self { cuda_version, gpus }))
    }

    pub fn describe(&self) -> String {
        format!("CUDA {}; visible GPUs: {}", version_text(self.cuda_version), self.gpus)
    }

    pub fn nvrtc(&self) -> Result<String> {
        if ptx::are_shipped() {
            return Ok("not needed, since this release has every kernel compiled".into());
        }
        Ok(format!("version {}", version_text(Nvrtc::find(self.cuda_version)?.version)))
    }
}

pub struct Card(Arc<Gpu>);

impl Card {
    pub fn open(number: u32) -> Result<Self> {
        Gpu::open(number)?.map(Self).map_err(Error::Device)
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn uses_optix(&self, choice: Choice) -> bool {
        choice.takes_optix(&self.0)
    }

    pub fn memory(&self) -> Result<String> {
        let (free, total) = self.0.memory()?;
        let sizes = format!("{} of {} are free", DecimalBytes(free as u64), DecimalBytes(total as u64));
        if free < LEAST_FREE {
            return Err(Error::Memory(format!(
                "only {sizes}; stop the other processes that nvidia-smi lists"
            )));
        }
        Ok(sizes)
    }

    pub fn cuda(&self) -> Device {
        Device::Cuda(self.0.clone())
    }

    pub fn optix(&self) -> Result<Device> {
        Context::new(self.0.clone()).map(Device::Optix)
    }
}

pub fn host_memory() -> String {
    format!("{} are free", DecimalBytes(cpu::free_memory()))
}
