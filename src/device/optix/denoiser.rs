//! OptiX's denoiser, whose weights come with the driver.

use super::OptixContext;
use super::api::{self, DenoiserLayer, DenoiserOptions, DenoiserSizes, Object, Picture};
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::device::{Denoiser, NoisyImage};
use crate::error::Result;
use glam::Vec3;
use std::ptr::null_mut;
use std::sync::Arc;

/// A denoiser's handle, which is destroyed when this is dropped.
struct Handle {
    context: Arc<OptixContext>,
    object: Object,
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is destroyed only here, before its context.
        let _ = self.context.call("stop its denoiser", |api| unsafe { (api.denoiser_destroy)(self.object) });
    }
}

/// A denoiser that is set up for one size of picture.
pub struct OptixDenoiser {
    handle: Handle,
    width: u32,
    height: u32,
    state: GpuBuffer,
    scratch: GpuBuffer,
    color: GpuBuffer,
    albedo: GpuBuffer,
    normal: GpuBuffer,
    output: GpuBuffer,
}

impl OptixDenoiser {
    /// Takes all of its memory now, so that a lack of it costs no render.
    pub fn new(context: Arc<OptixContext>, width: u32, height: u32) -> Result<Self> {
        let options = DenoiserOptions { guide_albedo: 1, guide_normal: 1, denoise_alpha: 0 };
        let mut object = 0;
        // SAFETY: the context is live.
        context.call("start its denoiser", |api| unsafe {
            (api.denoiser_create)(context.object, api::DENOISER_AOV, &options, &mut object)
        })?;
        let handle = Handle { context: context.clone(), object };

        let mut sizes = DenoiserSizes::default();
        // SAFETY: the denoiser is live.
        context.call("size its denoiser", |api| unsafe {
            (api.denoiser_sizes)(object, width, height, &mut sizes)
        })?;
        let state = GpuBuffer::zeroed(&context.gpu, sizes.state)?;
        let scratch = GpuBuffer::zeroed(&context.gpu, sizes.scratch)?;
        // SAFETY: both buffers have the sizes that OptiX asked for.
        context.call("set up its denoiser", |api| unsafe {
            (api.denoiser_setup)(
                object,
                null_mut(),
                width,
                height,
                state.address(),
                sizes.state,
                scratch.address(),
                sizes.scratch,
            )
        })?;

        let picture = || GpuBuffer::array::<Vec3>(&context.gpu, u64::from(width) * u64::from(height));
        let denoiser = Self {
            handle,
            width,
            height,
            state,
            scratch,
            color: picture()?,
            albedo: picture()?,
            normal: picture()?,
            output: picture()?,
        };
        // Uploads would not wait for the pictures to be cleared.
        context.gpu.wait().map(|()| denoiser)
    }

    fn picture(&self, pixels: &GpuBuffer) -> Picture {
        let pixel_bytes = size_of::<Vec3>() as u32;
        Picture {
            address: pixels.address(),
            width: self.width,
            height: self.height,
            row_bytes: self.width * pixel_bytes,
            pixel_bytes,
            format: api::PIXELS_FLOAT3,
        }
    }
}

impl Denoiser for OptixDenoiser {
    fn denoise(&mut self, noisy: NoisyImage) -> Result<Vec<Vec3>> {
        let inputs = [
            (&mut self.color, noisy.color),
            (&mut self.albedo, noisy.albedo),
            (&mut self.normal, noisy.normal),
        ];
        for (buffer, pixels) in inputs {
            assert!(size_of_val(pixels) == buffer.bytes());
            buffer.write_idle(0, bytemuck::cast_slice(pixels))?;
        }
        let mut guides = [Picture::default(); 6];
        guides[0] = self.picture(&self.albedo);
        guides[1] = self.picture(&self.normal);
        let layer = DenoiserLayer {
            input: self.picture(&self.color),
            output: self.picture(&self.output),
            ..DenoiserLayer::default()
        };
        let layer_count = 1;
        let [left, top] = [0, 0];
        let mut clean = vec![Vec3::ZERO; noisy.color.len()];
        let gpu = &self.handle.context.gpu;
        let turn = gpu.take_turn();
        // SAFETY: the pictures have the size that it was set up for, with this state and scratch.
        self.handle.context.call("denoise", |api| unsafe {
            (api.denoise)(
                self.handle.object,
                null_mut(),
                &api::DenoiserParameters::default(),
                self.state.address(),
                self.state.bytes(),
                &guides,
                &layer,
                layer_count,
                left,
                top,
                self.scratch.address(),
                self.scratch.bytes(),
            )
        })?;
        gpu.wait()?;
        drop(turn);
        self.output.read_idle(0, bytemuck::cast_slice_mut(&mut clean))?;
        Ok(clean)
    }
}
