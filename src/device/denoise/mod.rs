//! The denoisers: Open Image Denoise on the CPU, and OptiX's on a GPU.

mod oidn;

use super::Device;
use super::optix::{OptixContext, OptixDenoiser};
use crate::error::{Error, Result};
use crate::scene::{Denoise, Size};
use glam::Vec3;
use oidn::Oidn;

/// The remedies for a fault of OptiX's denoiser.
const MOUNT_WEIGHTS: &str =
    "it needs the driver's /usr/share/nvidia/nvoptix.bin, which a container may have to mount";
const USE_OIDN: &str = "--denoise=oidn needs no OptiX";

/// A picture with its guides, each from the top row down.
#[derive(Clone, Copy)]
pub struct NoisyImage<'a> {
    pub color: &'a [Vec3],
    pub albedo: &'a [Vec3],
    /// In world space.
    pub normal: &'a [Vec3],
}

/// A denoiser for pictures of one size. It panics if it is given another.
pub trait Denoiser: Send {
    fn denoise(&mut self, noisy: NoisyImage) -> Result<Vec<Vec3>>;
}

impl Device {
    /// The denoiser that a shot's setting takes on this device, if any.
    pub fn denoiser(
        &self,
        choice: Denoise,
        Size { width, height }: Size,
    ) -> Result<Option<Box<dyn Denoiser>>> {
        match (choice, self) {
            (Denoise::Off, _) => Ok(None),
            (Denoise::Oidn, _) | (Denoise::Auto, Self::Cpu { .. }) => {
                Self::oidn_denoiser(width, height).map(Some)
            }
            (Denoise::Optix | Denoise::Auto, _) => self.optix_denoiser(width, height).map(Some),
        }
    }

    /// Open Image Denoise, which runs on the CPU whatever the device.
    pub fn oidn_denoiser(width: u32, height: u32) -> Result<Box<dyn Denoiser>> {
        Ok(Box::new(Oidn::new(width as usize, height as usize)?))
    }

    pub fn optix_denoiser(&self, width: u32, height: u32) -> Result<Box<dyn Denoiser>> {
        let context = match self {
            Self::Cpu { .. } => {
                let cause = "OptiX's denoiser needs a render on an NVIDIA GPU; --denoise=oidn needs none";
                return Err(Error::Device(cause.into()));
            }
            Self::Cuda(gpu) => OptixContext::new(gpu.clone()).map_err(|cause| cause.with_remedy(USE_OIDN))?,
            Self::Optix(context) => context.clone(),
        };
        match OptixDenoiser::new(context, width, height) {
            Ok(denoiser) => Ok(Box::new(denoiser)),
            Err(cause @ Error::Device(_)) => Err(cause.with_remedy(MOUNT_WEIGHTS).with_remedy(USE_OIDN)),
            Err(cause) => Err(cause),
        }
    }
}
