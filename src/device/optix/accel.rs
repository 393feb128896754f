//! Builds and refits acceleration structures.

use super::Context;
use super::api::{self, BuildInput, BuildOptions, BuildSizes, Geometry};
use crate::device::buffer::Buffer;
use crate::device::gpu::{GpuBuffer, Stream};
use crate::error::Result;
use crate::layout::Fragment;
use glam::Vec3;
use std::ptr::null_mut;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Build,
    /// Keeps the tree of the last build, whose source must have allowed it, and fits new boxes.
    Refit,
}

/// What to build from, by device addresses.
#[derive(Clone, Copy)]
pub enum Source {
    Triangles { vertices: u64, vertex_count: u32, fragments: u64, count: u32, refits: bool },
    Boxes { boxes: u64, count: u32 },
    Instances { instances: u64, count: u32, refits: bool },
}

impl Source {
    /// The result points into `self`.
    fn input(&self) -> BuildInput {
        let mut geometry = Geometry { zeros: [0; 1024] };
        let kind = match *self {
            Self::Triangles { ref vertices, vertex_count, fragments, count, .. } => {
                geometry.triangles = api::Triangles {
                    vertices,
                    vertex_count,
                    vertex_format: api::VERTEX_FLOAT3,
                    vertex_stride: size_of::<Vec3>() as u32,
                    indices: fragments,
                    triangle_count: count,
                    index_format: api::INDEX_U32X3,
                    index_stride: size_of::<Fragment>() as u32,
                    transform: 0,
                    flags: &0,
                    record_count: 1,
                };
                api::INPUT_TRIANGLES
            }
            Self::Boxes { ref boxes, count } => {
                geometry.boxes = api::Boxes {
                    boxes,
                    count,
                    stride: 0,
                    flags: &api::GEOMETRY_NO_DUPLICATES,
                    record_count: 1,
                };
                api::INPUT_BOXES
            }
            Self::Instances { instances, count, .. } => {
                geometry.instances = api::Instances { instances, count, stride: 0 };
                api::INPUT_INSTANCES
            }
        };
        BuildInput { kind, geometry }
    }

    fn options(&self, operation: Operation) -> BuildOptions {
        let flags = match self {
            Self::Triangles { .. } => api::PREFER_FAST_TRACE | api::ALLOW_COMPACTION,
            Self::Boxes { .. } => api::PREFER_FAST_TRACE,
            // This takes a third off each frame's update, and adds 2% to tracing.
            Self::Instances { .. } => api::PREFER_FAST_BUILD,
        };
        let refits =
            matches!(self, Self::Triangles { refits: true, .. } | Self::Instances { refits: true, .. });
        BuildOptions {
            flags: flags | if refits { api::ALLOW_UPDATE } else { 0 },
            operation: if operation == Operation::Build {
                api::OPERATION_BUILD
            } else {
                api::OPERATION_UPDATE
            },
            motion: [0; 3],
        }
    }

    pub fn sizes(&self, context: &Context) -> Result<BuildSizes> {
        let mut sizes = BuildSizes::default();
        // SAFETY: the input points into `self`, and no device memory is read.
        context.check("size a BVH", unsafe {
            (context.api.accel_sizes)(
                context.object,
                &self.options(Operation::Build),
                &self.input(),
                1,
                &mut sizes,
            )
        })?;
        Ok(BuildSizes { output: sizes.output.next_multiple_of(api::ACCEL_ALIGNMENT), ..sizes })
    }

    /// Queues the work on a stream, or on the default one, and returns the handle.
    ///
    /// # Safety
    /// The source's addresses must be valid, and the buffers as large as `sizes` asked.
    pub unsafe fn queue(
        &self,
        context: &Context,
        operation: Operation,
        stream: Option<&Stream>,
        scratch: &GpuBuffer,
        output: (u64, usize),
        emit: Option<&api::Emit>,
    ) -> Result<u64> {
        let (mut handle, options, input) = (0, self.options(operation), self.input());
        let (scratch, scratch_bytes, emits) = (scratch.address(), scratch.bytes(), u32::from(emit.is_some()));
        // SAFETY: the input points into `self`, and the caller vouches for the device memory.
        let status = unsafe {
            (context.api.accel_build)(
                context.object,
                stream.map_or(null_mut(), |stream| stream.0.cast()),
                &options,
                &input,
                1,
                scratch,
                scratch_bytes,
                output.0,
                output.1,
                &mut handle,
                emit,
                emits,
            )
        };
        context.check("build a BVH", status)?;
        Ok(handle)
    }
}

/// Queues a compacted copy, and returns its handle.
///
/// # Safety
/// The build must be finished, and `output` an address and the size that the build reported.
pub unsafe fn compact(context: &Context, built: u64, output: (u64, usize)) -> Result<u64> {
    let mut handle = 0;
    // SAFETY: the caller vouches for both structures.
    let status = unsafe {
        (context.api.accel_compact)(context.object, null_mut(), built, output.0, output.1, &mut handle)
    };
    context.check("compact a BVH", status).map(|()| handle)
}

/// A structure that owns the buffer it is built from, and can be built again in place.
pub struct Rebuilt {
    pub items: GpuBuffer,
    source: Source,
    output: GpuBuffer,
    scratch: GpuBuffer,
}

impl Rebuilt {
    /// `source` gets the address of `count` zeroed items of type `T`.
    pub fn new<T>(context: &Context, count: u64, source: impl Fn(u64, u32) -> Source) -> Result<Self> {
        let items = GpuBuffer::array::<T>(&context.gpu, count)?;
        let source = source(items.address(), count as u32);
        let sizes = if count == 0 { BuildSizes::default() } else { source.sizes(context)? };
        Ok(Self {
            items,
            source,
            output: GpuBuffer::zeroed(&context.gpu, sizes.output)?,
            scratch: GpuBuffer::zeroed(&context.gpu, sizes.scratch.max(sizes.update_scratch))?,
        })
    }

    /// With no items the handle is null, which every ray misses.
    pub fn build(&self, context: &Context, operation: Operation) -> Result<u64> {
        if self.items.bytes() == 0 {
            return Ok(0);
        }
        // SAFETY: `new` made all three buffers for this source.
        unsafe {
            self.source.queue(
                context,
                operation,
                None,
                &self.scratch,
                (self.output.address(), self.output.bytes()),
                None,
            )
        }
    }
}
