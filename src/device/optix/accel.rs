//! Builds and refits acceleration structures.

use super::OptixContext;
use super::api::{self, BuildInput, BuildOptions, BuildSizes, Geometry};
use super::micromaps::MicromapUse;
use crate::device::buffer::Buffer;
use crate::device::gpu::{GpuBuffer, Stream};
use crate::error::Result;
use crate::layout::{Bounds, Fragment, GpuInstance, Ptr};
use glam::Vec3;
use std::ptr::null_mut;

/// What is done to an acceleration structure.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Build,
    /// Keeps the tree of the last build, whose source must have allowed it, and fits new boxes.
    Refit,
}

/// What to build from, by device addresses.
#[derive(Clone)]
pub enum Source {
    Triangles {
        vertices: u64,
        vertex_count: u32,
        fragments: u64,
        count: u32,
        refits: bool,
        micromaps: Option<MicromapUse>,
    },
    Boxes {
        boxes: u64,
        count: u32,
        compacts: bool,
    },
    Instances {
        instances: u64,
        count: u32,
        refits: bool,
    },
}

impl Source {
    /// The source as OptiX takes it. The result points into `self`.
    fn input(&self) -> BuildInput {
        let mut geometry = Geometry { zeros: [0; 1024] };
        let kind = match *self {
            Self::Triangles { ref vertices, vertex_count, fragments, count, ref micromaps, .. } => {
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
                if let Some(micromaps) = micromaps {
                    geometry.mapped.micromaps = micromaps.input();
                }
                api::INPUT_TRIANGLES
            }
            Self::Boxes { ref boxes, count, .. } => {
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
            Self::Triangles { .. } | Self::Boxes { compacts: true, .. } => {
                api::PREFER_FAST_TRACE | api::ALLOW_COMPACTION
            }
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

    /// The bytes that building it takes.
    pub fn sizes(&self, context: &OptixContext) -> Result<BuildSizes> {
        let options = self.options(Operation::Build);
        let mut sizes = BuildSizes::default();
        // SAFETY: the input points into `self`, and no device memory is read.
        context.call("size a BVH", |api| unsafe {
            (api.accel_sizes)(context.object, &options, &self.input(), 1, &mut sizes)
        })?;
        Ok(BuildSizes { output: sizes.output.next_multiple_of(api::ACCEL_ALIGNMENT), ..sizes })
    }

    /// Builds it and waits. Returns the handle, its memory, and the bytes that a compacted copy would take.
    ///
    /// # Safety
    /// The source's addresses must be valid.
    pub unsafe fn build_for_compaction(&self, context: &OptixContext) -> Result<(u64, GpuBuffer, usize)> {
        let gpu = &context.gpu;
        let sizes = self.sizes(context)?;
        let staging = GpuBuffer::zeroed(gpu, sizes.output)?;
        let scratch = GpuBuffer::zeroed(gpu, sizes.scratch)?;
        let compacted_size = GpuBuffer::array::<u64>(gpu, 1)?;
        let target =
            Target { compacted_size: Some(compacted_size.pointer()), ..Target::new(&staging, &scratch) };
        // SAFETY: the buffers were sized for this source.
        let built = unsafe { self.queue(context, Operation::Build, target) }?;
        let bytes = compacted_size.read::<usize>()?[0];
        Ok((built, staging, bytes))
    }

    /// Queues a build or a refit, and returns the handle.
    ///
    /// # Safety
    /// The source's addresses must be valid, and the target's memory as large as `sizes` asked.
    pub unsafe fn queue(&self, context: &OptixContext, operation: Operation, target: Target) -> Result<u64> {
        let options = self.options(operation);
        let emit = target
            .compacted_size
            .map(|size| api::Emit { address: size.0, property: api::EMIT_COMPACTED_SIZE });
        let mut handle = 0;
        // SAFETY: the input points into `self`, and the caller vouches for the device memory.
        context.call("build a BVH", |api| unsafe {
            (api.accel_build)(
                context.object,
                target.stream.map_or(null_mut(), Stream::handle),
                &options,
                &self.input(),
                1,
                target.scratch.address(),
                target.scratch.bytes(),
                target.output.address,
                target.output.bytes,
                &mut handle,
                emit.as_ref(),
                emit.is_some().into(),
            )
        })?;
        Ok(handle)
    }
}

/// A range of device memory.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    pub bytes: usize,
}

impl From<&GpuBuffer> for Region {
    fn from(buffer: &GpuBuffer) -> Self {
        Self { address: buffer.address(), bytes: buffer.bytes() }
    }
}

/// Where a build runs, and what it writes.
pub struct Target<'a> {
    pub output: Region,
    pub scratch: &'a GpuBuffer,
    /// `None` for the default stream.
    pub stream: Option<&'a Stream>,
    /// Where to write the bytes that a compacted copy would take.
    pub compacted_size: Option<Ptr<u64>>,
}

impl<'a> Target<'a> {
    pub fn new(output: impl Into<Region>, scratch: &'a GpuBuffer) -> Self {
        Self { output: output.into(), scratch, stream: None, compacted_size: None }
    }
}

/// Queues a compacted copy, and returns its handle.
///
/// # Safety
/// The build must be finished, and `output` must have the size that it reported.
pub unsafe fn compact(context: &OptixContext, built: u64, output: Region) -> Result<u64> {
    let mut handle = 0;
    // SAFETY: the caller vouches for both structures.
    context.call("compact a BVH", |api| unsafe {
        (api.accel_compact)(context.object, null_mut(), built, output.address, output.bytes, &mut handle)
    })?;
    Ok(handle)
}

/// A structure that owns the items that it is built from, and can be built again in place.
pub struct DynamicAccel {
    pub items: GpuBuffer,
    source: Source,
    output: GpuBuffer,
    scratch: GpuBuffer,
}

impl DynamicAccel {
    /// A GAS over this many custom primitives, whose boxes are still zero.
    pub fn over_boxes(context: &OptixContext, count: u32) -> Result<Self> {
        let items = GpuBuffer::array::<Bounds>(&context.gpu, count.into())?;
        let source = Source::Boxes { boxes: items.address(), count, compacts: false };
        Self::new(context, items, source)
    }

    /// An instance AS over this many instances, which are still zero.
    pub fn over_instances(context: &OptixContext, count: u32, refits: bool) -> Result<Self> {
        let items = GpuBuffer::array::<GpuInstance>(&context.gpu, count.into())?;
        let source = Source::Instances { instances: items.address(), count, refits };
        Self::new(context, items, source)
    }

    fn new(context: &OptixContext, items: GpuBuffer, source: Source) -> Result<Self> {
        let sizes = if items.bytes() == 0 { BuildSizes::default() } else { source.sizes(context)? };
        Ok(Self {
            items,
            source,
            output: GpuBuffer::zeroed(&context.gpu, sizes.output)?,
            scratch: GpuBuffer::zeroed(&context.gpu, sizes.scratch.max(sizes.update_scratch))?,
        })
    }

    /// Queues a build or a refit, and returns the handle. With no items that is null, which every ray misses.
    ///
    /// # Safety
    /// Each instance's handle must be live or null. A refit must follow a build that allowed it.
    pub unsafe fn build(&self, context: &OptixContext, operation: Operation) -> Result<u64> {
        if self.items.bytes() == 0 {
            return Ok(0);
        }
        // SAFETY: `new` made all three buffers for this source, and the caller vouches for the items.
        unsafe { self.source.queue(context, operation, Target::new(&self.output, &self.scratch)) }
    }
}
