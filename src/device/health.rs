//! What `tetrace doctor` asks of this machine's devices.

pub use super::gpu::Driver;

use super::gpu::{CardMemory, Gpu, nvrtc::Nvrtc, ptx, version_text};
use super::{Choice, Denoiser, Device, NoisyImage};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::memory::Room;
use glam::Vec3;
use indicatif::DecimalBytes;
use std::sync::Arc;

/// The driver's context and the paths take about this many bytes before any scene.
const LEAST_FREE: u64 = 1 << 30;
/// The pixels on a side of the picture that denoisers are tried on.
const DENOISED_SIDE: u32 = 64;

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
        // Only starting OptiX can fail here, and then only if it is needed.
        !matches!(Device::on_gpu(choice, self.0.clone()), Ok(Device::Cuda(_)))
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
        Device::on_gpu(Choice::Optix, self.0.clone())
    }
}

/// Fails unless a denoiser leaves a plain grey picture about as it is.
fn check_denoiser(mut denoiser: Box<dyn Denoiser>) -> Result<()> {
    const GREY: f32 = 0.5;
    let pixels = DENOISED_SIDE.pow(2) as usize;
    let grey = vec![Vec3::splat(GREY); pixels];
    let clean =
        denoiser.denoise(NoisyImage { color: &grey, albedo: &grey, normal: &vec![Vec3::Z; pixels] })?;
    let mean = clean.iter().map(|pixel| pixel.y).sum::<f32>() / pixels as f32;
    if (mean - GREY).abs() < GREY / 2.0 {
        return Ok(());
    }
    Err(Error::Device(format!("it turns a grey of {GREY} into {mean}; install it again")))
}

pub fn check_oidn() -> Result<()> {
    check_denoiser(Device::oidn_denoiser(DENOISED_SIDE, DENOISED_SIDE)?)
}

pub fn check_optix_denoiser(device: &Device) -> Result<()> {
    check_denoiser(device.optix_denoiser(DENOISED_SIDE, DENOISED_SIDE)?)
}

pub fn describe_host_memory() -> String {
    let Room { limit, free, .. } = Room::now();
    format!("{} are free within {limit}", DecimalBytes(free))
}
