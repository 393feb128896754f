//! OptiX's denoiser, whose weights come with the driver.

use super::Context;
use super::api::{self, DenoiserLayer, DenoiserOptions, DenoiserSizes, Object, Picture};
use crate::device::buffer::Buffer;
use crate::device::denoise::{Denoiser, Noisy};
use crate::device::gpu::GpuBuffer;
use crate::error::Result;
use crate::scene::Size;
use glam::Vec3;
use std::ptr::null_mut;
use std::sync::Arc;

pub struct OptixDenoiser {
    context: Arc<Context>,
    object: Object,
    size: Size,
    state: GpuBuffer,
    scratch: GpuBuffer,
    /// The colour, the albedo, the normal and the result.
    pictures: Vec<GpuBuffer>,
}

impl OptixDenoiser {
    /// Takes all of its memory now, so that a lack of it costs no render.
    pub fn new(context: Arc<Context>, size: Size) -> Result<Self> {
        let (api, gpu, Size { width, height }) = (&context.api, &context.gpu, size);
        let (state, scratch) = (GpuBuffer::zeroed(gpu, 0)?, GpuBuffer::zeroed(gpu, 0)?);
        let mut own = Self { context: context.clone(), object: 0, size, state, scratch, pictures: vec![] };
        let (options, mut sizes) = (
            DenoiserOptions { guide_albedo: 1, guide_normal: 1, denoise_alpha: 0 },
            DenoiserSizes::default(),
        );
        // SAFETY: the context is live, and each buffer has the size that OptiX asks for.
        unsafe {
            context.check(
                "start its denoiser",
                (api.denoiser_create)(context.object, api::DENOISER_AOV, &options, &mut own.object),
            )?;
            context
                .check("size its denoiser", (api.denoiser_sizes)(own.object, width, height, &mut sizes))?;
            (own.state, own.scratch) =
                (GpuBuffer::zeroed(gpu, sizes.state)?, GpuBuffer::zeroed(gpu, sizes.scratch)?);
            let status = (api.denoiser_setup)(
                own.object,
                null_mut(),
                width,
                height,
                own.state.address(),
                sizes.state,
                own.scratch.address(),
                sizes.scratch,
            );
            context.check("set up its denoiser", status)?;
        }
        own.pictures = (0..4)
            .map(|_| GpuBuffer::array::<Vec3>(gpu, u64::from(width) * u64::from(height)))
            .collect::<Result<_>>()?;
        Ok(own)
    }

    fn picture(&self, index: usize) -> Picture {
        let (Size { width, height }, pixel_bytes) = (self.size, size_of::<Vec3>() as u32);
        Picture {
            address: self.pictures[index].address(),
            width,
            height,
            row_bytes: width * pixel_bytes,
            pixel_bytes,
            format: api::PIXELS_FLOAT3,
        }
    }
}

impl Denoiser for OptixDenoiser {
    fn denoise(&mut self, noisy: Noisy) -> Result<Vec<Vec3>> {
        self.pictures.iter_mut().zip(noisy).try_for_each(|(picture, pixels)| picture.write(0, pixels))?;
        let mut guides = [Picture::default(); 6];
        (guides[0], guides[1]) = (self.picture(1), self.picture(2));
        let layer =
            DenoiserLayer { input: self.picture(0), output: self.picture(3), ..DenoiserLayer::default() };
        let Self { context, object, state, scratch, .. } = self;
        // SAFETY: the pictures have the size that it was set up for, with this state and scratch.
        let status = unsafe {
            (context.api.denoise)(
                *object,
                null_mut(),
                &[0; 4],
                state.address(),
                state.bytes(),
                &guides,
                &layer,
                1,
                0,
                0,
                scratch.address(),
                scratch.bytes(),
            )
        };
        context.check("denoise", status)?;
        self.pictures[3].read()
    }
}

impl Drop for OptixDenoiser {
    fn drop(&mut self) {
        if self.object != 0 {
            // SAFETY: it is destroyed only here, before its context.
            unsafe { (self.context.api.denoiser_destroy)(self.object) };
        }
    }
}
