//! Builds a static, compacted GAS for each μMesh of a shape.

use super::accel::{self, Operation, Region, Source, Target};
use super::micromaps::MicromapArray;
use super::{OptixContext, OptixProcessor, api, curve_gas};
use crate::compile::{MicroMeshTables, Table};
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::error::Result;
use crate::layout::{Fragment, MicroMeshSet, Shape};

/// The uncompacted bytes that are built before waiting for their compacted sizes.
const BATCH_BYTES: usize = 64 << 20;

/// The GASes of one shape's μMeshes.
pub struct MicroGases {
    /// Each one's handle.
    pub handles: GpuBuffer,
    _memory: Vec<GpuBuffer>,
    _micromaps: Option<MicromapArray>,
    /// Holding the table that they were built from keeps its identity from passing to another.
    _fragments: Table<Fragment>,
}

fn source(
    tables: &MicroMeshTables,
    set: &MicroMeshSet,
    micromaps: Option<&MicromapArray>,
    index: usize,
) -> Source {
    let vertices = tables.vertex_range(index);
    let fragments = tables.fragment_range(index);
    Source::Triangles {
        vertices: set.vertices.at(vertices.start as u64).0,
        vertex_count: vertices.len() as u32,
        fragments: set.fragments.at(fragments.start as u64).0,
        count: fragments.len() as u32,
        refits: false,
        micromaps: micromaps.and_then(|array| array.use_of(tables.cutout_range(index))),
    }
}

/// Replaces each handle with that of a compacted copy, and returns the memory of those.
///
/// # Safety
/// The builds must be finished, and `sizes` must be those that they reported.
unsafe fn compact_all(context: &OptixContext, handles: &mut [u64], sizes: &[usize]) -> Result<GpuBuffer> {
    let aligned = sizes.iter().map(|bytes| bytes.next_multiple_of(api::ACCEL_ALIGNMENT));
    let memory = GpuBuffer::zeroed(&context.gpu, aligned.clone().sum())?;
    let mut address = memory.address();
    for (handle, bytes) in handles.iter_mut().zip(aligned) {
        // SAFETY: the caller vouches for the build, and its part of the memory is large enough.
        *handle = unsafe { accel::compact(context, *handle, Region { address, bytes }) }?;
        address += bytes as u64;
    }
    Ok(memory)
}

/// Builds one GAS. Returns the handle and the memory of its compacted copy.
///
/// # Safety
/// The source's addresses must be valid, and it must allow compaction.
pub unsafe fn build_compacted(context: &OptixContext, source: &Source) -> Result<(u64, GpuBuffer)> {
    // SAFETY: the caller vouches for the source.
    let (built, _staging, bytes) = unsafe { source.build_for_compaction(context) }?;
    let mut handles = [built];
    // SAFETY: the build is finished, and has reported this size.
    let memory = unsafe { compact_all(context, &mut handles, &[bytes]) }?;
    context.gpu.wait()?;
    Ok((handles[0], memory))
}

impl MicroGases {
    /// The one GAS of a rigid mesh with curves.
    ///
    /// # Safety
    /// The shape must be the upload of a mesh whose μMesh is in `tables`.
    pub unsafe fn of_curves(
        processor: &OptixProcessor,
        tables: &MicroMeshTables,
        shape: &Shape,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the shape.
        let (handle, memory) =
            unsafe { curve_gas::build_static(processor, shape, tables.fragments.len() as u32) }?;
        Ok(Self {
            handles: GpuBuffer::holding(&processor.context.gpu, &[handle])?,
            _memory: vec![memory],
            _micromaps: None,
            _fragments: tables.fragments.clone(),
        })
    }

    /// One thread queues all the builds. Several, each with its own stream and buffers, made driver 580
    /// fault now and then.
    ///
    /// # Safety
    /// `set` must be the upload of `tables`.
    pub unsafe fn build(
        context: &OptixContext,
        tables: &MicroMeshTables,
        set: &MicroMeshSet,
    ) -> Result<Self> {
        let gpu = &context.gpu;
        let micromaps = MicromapArray::build(context, &tables.micromaps)?;
        let sources: Vec<Source> =
            (0..tables.meshes.len()).map(|index| source(tables, set, micromaps.as_ref(), index)).collect();
        let sizes = sources.iter().map(|source| source.sizes(context)).collect::<Result<Vec<_>>>()?;
        let outputs = || sizes.iter().map(|size| size.output);
        let staging_bytes = outputs().sum::<usize>().min(BATCH_BYTES).max(outputs().max().unwrap_or(0));
        let staging = GpuBuffer::zeroed(gpu, staging_bytes)?;
        let scratch = GpuBuffer::zeroed(gpu, sizes.iter().map(|size| size.scratch).max().unwrap_or(0))?;
        let compacted_sizes = GpuBuffer::array::<u64>(gpu, sources.len() as u64)?;

        let mut handles = Vec::new();
        let mut memory = Vec::new();
        while handles.len() < sources.len() {
            // Build as many as the staging buffer holds.
            let first = handles.len();
            let mut used = 0;
            for index in first..sources.len() {
                let bytes = sizes[index].output;
                if used + bytes > staging_bytes {
                    break;
                }
                let output = Region { address: staging.address() + used as u64, bytes };
                let compacted_size = Some(compacted_sizes.pointer().at(index as u64));
                let target = Target { compacted_size, ..Target::new(output, &scratch) };
                // SAFETY: the source lies within the set, the buffers were sized above, and the builds
                // use the scratch in turn.
                handles.push(unsafe { sources[index].queue(context, Operation::Build, target) }?);
                used += bytes;
            }

            let reported = &compacted_sizes.read::<usize>()?[first..handles.len()];
            // SAFETY: reading the sizes has waited for the builds.
            memory.push(unsafe { compact_all(context, &mut handles[first..], reported) }?);
        }
        gpu.wait()?;
        drop((staging, scratch, compacted_sizes));
        Ok(Self {
            handles: GpuBuffer::holding(gpu, &handles)?,
            _memory: memory,
            _micromaps: micromaps,
            _fragments: tables.fragments.clone(),
        })
    }
}
