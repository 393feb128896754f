//! What both denoisers offer, and the choice between them.

use super::Device;
use super::oidn::Oidn;
use super::optix::{Context, OptixDenoiser};
use crate::error::{Error, Result};
use crate::scene::{Denoise, Size};
use glam::Vec3;

/// The colour, the albedo and the normal in the world, each from the top row down.
pub type Noisy<'a> = [&'a [Vec3]; 3];

pub trait Denoiser {
    fn denoise(&mut self, noisy: Noisy) -> Result<Vec<Vec3>>;
}

impl Device {
    /// One is never put in the other's place, since a sequence's frames must match.
    pub fn denoiser(&self, choice: Denoise, size: Size) -> Result<Option<Box<dyn Denoiser>>> {
        let context = match (choice, self) {
            (Denoise::Off, _) => return Ok(None),
            (Denoise::Oidn, _) | (Denoise::Auto, Self::Cpu(_)) => {
                return Ok(Some(Box::new(Oidn::new(size)?)));
            }
            (Denoise::Optix, Self::Cpu(_)) => {
                return Err(Error::Device(
                    "OptiX's denoiser needs a render on an NVIDIA GPU; --denoise=oidn needs none".into(),
                ));
            }
            (_, Self::Cuda(gpu)) => Context::new(gpu.clone())?,
            (_, Self::Optix(context)) => context.clone(),
        };
        Ok(Some(Box::new(OptixDenoiser::new(context, size)?)))
    }
}
