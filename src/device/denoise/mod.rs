//! The denoisers: Open Image Denoise on the CPU, and OptiX's on a GPU.

mod oidn;

use super::Device;
use super::optix::{OptixContext, OptixDenoiser};
use crate::error::{Error, Result};
use glam::Vec3;
use oidn::Oidn;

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
            Self::Cuda(gpu) => OptixContext::new(gpu.clone())?,
            Self::Optix(context) => context.clone(),
        };
        Ok(Box::new(OptixDenoiser::new(context, width, height)?))
    }
}
