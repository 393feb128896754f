//! Builds acceleration structures: compacted μGAS in batches, and those rebuilt every frame.

use super::Context;
use super::api::{self, BuildInput, BuildOptions, BuildSizes, Geometry};
use crate::backend::gpu::GpuBuffer;
use crate::backend::resident::Buffer;
use crate::error::Result;
use crate::layout::{Fragment, MicroSet};
use crate::pack::MicroArrays;
use glam::Vec3;
use std::ptr::null_mut;

/// The uncompacted bytes that are built before waiting for their compacted sizes.
const BATCH_BYTES: usize = 64 << 20;

/// What to build from, by device addresses.
#[derive(Clone, Copy)]
pub enum Source {
    Triangles { vertices: u64, vertex_count: u32, fragments: u64, count: u32 },
    Boxes { boxes: u64, count: u32 },
    Instances { instances: u64, count: u32 },
}

impl Source {
    /// The result points into `self`.
    fn input(&self) -> BuildInput {
        let mut geometry = Geometry { zeros: [0; 1024] };
        let kind = match *self {
            Self::Triangles { ref vertices, vertex_count, fragments, count } => {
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
            Self::Instances { instances, count } => {
                geometry.instances = api::Instances { instances, count, stride: 0 };
                api::INPUT_INSTANCES
            }
        };
        BuildInput { kind, geometry }
    }

    fn options(&self) -> BuildOptions {
        let flags = match self {
            Self::Triangles { .. } => api::PREFER_FAST_TRACE | api::ALLOW_COMPACTION,
            Self::Boxes { .. } => api::PREFER_FAST_TRACE,
            // This takes a third off each frame's update, and adds 2% to tracing.
            Self::Instances { .. } => api::PREFER_FAST_BUILD,
        };
        BuildOptions { flags, operation: api::OPERATION_BUILD, motion: [0; 3] }
    }

    fn sizes(&self, context: &Context) -> Result<BuildSizes> {
        let mut sizes = BuildSizes::default();
        // SAFETY: the input points into `self`, and no device memory is read.
        context.check("size a BVH", unsafe {
            (context.api.accel_sizes)(context.object, &self.options(), &self.input(), 1, &mut sizes)
        })?;
        Ok(BuildSizes { output: sizes.output.next_multiple_of(api::ACCEL_ALIGNMENT), ..sizes })
    }

    /// Queues the build and returns its handle.
    ///
    /// # Safety
    /// The source's addresses must be valid, and the buffers as large as `sizes` asked.
    unsafe fn build(
        &self,
        context: &Context,

        scratch: &GpuBuffer,
        output: (u64, usize),
        emit: Option<&api::Emit>,
    ) -> Result<u64> {
        let (mut handle, options, input) = (0, self.options(), self.input());
        let (scratch, scratch_bytes, emits) = (scratch.address(), scratch.bytes(), u32::from(emit.is_some()));
        // SAFETY: the input points into `self`, and the caller vouches for the device memory.
        let status = unsafe {
            (context.api.accel_build)(
                context.object,
                null_mut(),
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

/// A structure that owns the buffer it is built from, and can be built again in place.
pub struct Rebuilt {
    pub items: GpuBuffer,
    source: Source,
    output: GpuBuffer,
    scratch: GpuBuffer,
}

impl Rebuilt {
    /// `source` gets the address of `count` zeroed items of type `T`.
    pub fn new<T>(context: &Context, count: u64, source: fn(u64, u32) -> Source) -> Result<Self> {
        let items = GpuBuffer::array::<T>(&context.gpu, count)?;
        let source = source(items.address(), count as u32);
        let sizes = if count == 0 { BuildSizes::default() } else { source.sizes(context)? };
        Ok(Self {
            items,
            source,
            output: GpuBuffer::zeroed(&context.gpu, sizes.output)?,
            scratch: GpuBuffer::zeroed(&context.gpu, sizes.scratch)?,
        })
    }

    /// With no items the handle is null, which every ray misses.
    pub fn build(&self, context: &Context) -> Result<u64> {
        if self.items.bytes() == 0 {
            return Ok(0);
        }
        // SAFETY: `new` made all three buffers for this source.
        unsafe {
            self.source.build(context, &self.scratch, (self.output.address(), self.output.bytes()), None)
        }
    }
}

/// A compacted GAS for each μMesh. Returns the handles, and adds the memory behind them to `kept`.
///
/// One thread queues all the builds. Several, each with its own stream and buffers, made driver 580
/// fault now and then.
///
/// # Safety
/// `set` must be the upload of `arrays`.
pub unsafe fn build_micro_meshes(
    context: &Context,
    arrays: &MicroArrays,
    set: &MicroSet,
    kept: &mut Vec<GpuBuffer>,
) -> Result<Vec<u64>> {
    let source = |index: usize| {
        let (mesh, (vertex_count, count)) = (&arrays.meshes[index], arrays.sizes(index));
        let vertices = set.vertices.0 + u64::from(mesh.first_vertex) * size_of::<Vec3>() as u64;
        let fragments = set.fragments.0 + u64::from(mesh.first_fragment) * size_of::<Fragment>() as u64;
        Source::Triangles { vertices, vertex_count, fragments, count }
    };
    let (gpu, sources) = (&context.gpu, (0..arrays.meshes.len()).map(source).collect::<Vec<_>>());
    let sizes = sources.iter().map(|source| source.sizes(context)).collect::<Result<Vec<_>>>()?;
    let largest = sizes.iter().map(|size| size.output).max().unwrap_or(0);
    let staging = GpuBuffer::zeroed(
        gpu,
        sizes.iter().map(|size| size.output).sum::<usize>().min(BATCH_BYTES).max(largest),
    )?;
    let scratch = GpuBuffer::zeroed(gpu, sizes.iter().map(|size| size.scratch).max().unwrap_or(0))?;
    let compacted_sizes = GpuBuffer::array::<u64>(gpu, sources.len() as u64)?;
    let mut handles = Vec::new();
    while handles.len() < sources.len() {
        let (first, mut used) = (handles.len(), 0);
        while let Some(size) = sizes.get(handles.len()).filter(|size| used + size.output <= staging.bytes()) {
            let emit = api::Emit {
                address: compacted_sizes.address() + 8 * handles.len() as u64,
                property: api::EMIT_COMPACTED_SIZE,
            };
            let output = (staging.address() + used as u64, size.output);
            // SAFETY: the source lies within the set, the buffers were sized above, and the builds
            // use the scratch in turn.
            handles.push(unsafe { sources[handles.len()].build(context, &scratch, output, Some(&emit)) }?);
            used += size.output;
        }
        let needed: Vec<usize> = compacted_sizes.read::<usize>()?[first..handles.len()]
            .iter()
            .map(|bytes| bytes.next_multiple_of(api::ACCEL_ALIGNMENT))
            .collect();
        let buffer = GpuBuffer::zeroed(gpu, needed.iter().sum())?;
        let mut address = buffer.address();
        for (handle, bytes) in handles[first..].iter_mut().zip(needed) {
            // SAFETY: the build is finished, and its part of the buffer has the size that it reported.
            context.check("compact a BVH", unsafe {
                (context.api.accel_compact)(context.object, null_mut(), *handle, address, bytes, handle)
            })?;
            address += bytes as u64;
        }
        kept.push(buffer);
    }
    gpu.wait()?;
    Ok(handles)
}
