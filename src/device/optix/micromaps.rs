//! Builds the array of a shape's opacity micromaps, which its GASes refer to.

use super::OptixContext;
use super::api::{self, MicromapCount};
use crate::compile::{FOUR_STATES, Micromaps};
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::error::Result;
use std::ops::Range;
use std::ptr::{null, null_mut};

/// Counts of micromaps by their level, as OptiX takes them.
fn histogram(by_level: &[u32]) -> Vec<MicromapCount> {
    let levels = by_level.iter().zip(0..).filter(|&(&count, _)| count > 0);
    levels.map(|(&count, level)| MicromapCount { count, level, format: FOUR_STATES.into() }).collect()
}

/// The micromaps of one GAS's triangles, by device addresses.
#[derive(Clone)]
pub struct MicromapUse {
    array: u64,
    indices: u64,
    counts: Vec<MicromapCount>,
}

impl MicromapUse {
    /// As OptiX takes it. The result points into `self`.
    pub fn input(&self) -> api::TriangleMicromaps {
        api::TriangleMicromaps {
            indexing: api::MICROMAPS_INDEXED,
            array: self.array,
            indices: self.indices,
            index_bytes: size_of::<i32>() as u32,
            index_stride: 0,
            index_offset: 0,
            count_entries: self.counts.len() as u32,
            counts: if self.counts.is_empty() { null() } else { self.counts.as_ptr() },
        }
    }
}

/// A shape's micromaps on the card. It must outlive the GASes that use it.
pub struct MicromapArray {
    tables: Micromaps,
    array: GpuBuffer,
    indices: GpuBuffer,
}

impl MicromapArray {
    /// Returns `None` if every fragment is all of one kind.
    pub fn build(context: &OptixContext, tables: &Micromaps) -> Result<Option<Self>> {
        if tables.places.is_empty() {
            return Ok(None);
        }
        let gpu = &context.gpu;
        let bytes = GpuBuffer::holding(gpu, &tables.bytes)?;
        let places = GpuBuffer::holding(gpu, &tables.places)?;
        let counts = histogram(&tables.counts_by_level());
        let input = api::MicromapInput {
            flags: api::MICROMAPS_PREFER_FAST_TRACE,
            bytes: bytes.address(),
            places: places.address(),
            place_stride: 0,
            count_entries: counts.len() as u32,
            counts: counts.as_ptr(),
        };

        let mut sizes = api::MicromapSizes::default();
        // SAFETY: the input points to the counts, and no device memory is read.
        context.call("size its micromaps", |api| unsafe {
            (api.micromap_sizes)(context.object, &input, &mut sizes)
        })?;
        let array = GpuBuffer::zeroed(gpu, sizes.output)?;
        let scratch = GpuBuffer::zeroed(gpu, sizes.scratch)?;
        let buffers = api::MicromapBuffers {
            output: array.address(),
            output_bytes: array.bytes(),
            scratch: scratch.address(),
            scratch_bytes: scratch.bytes(),
        };
        // SAFETY: every place lies within the bytes, and both buffers have the sizes that OptiX asked for.
        context.call("build its micromaps", |api| unsafe {
            (api.micromap_build)(context.object, null_mut(), &input, &buffers)
        })?;
        gpu.wait()?;
        Ok(Some(Self { tables: tables.clone(), array, indices: GpuBuffer::holding(gpu, &tables.indices)? }))
    }

    /// What a GAS takes, whose triangles have this range of the indices. It needs nothing if the range is empty.
    pub fn use_of(&self, range: Range<usize>) -> Option<MicromapUse> {
        (!range.is_empty()).then(|| MicromapUse {
            array: self.array.address(),
            indices: self.indices.pointer::<i32>().at(range.start as u64).0,
            counts: histogram(&self.tables.uses_by_level(range)),
        })
    }
}
