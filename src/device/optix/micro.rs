//! Builds the static μGAS, in batches.

use super::accel::{Operation, Source};
use super::{Context, api};
use crate::compile::MicroArrays;
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::error::Result;
use crate::layout::MicroMeshSet;

/// The uncompacted bytes that are built before waiting for their compacted sizes.
const BATCH_BYTES: usize = 64 << 20;

/// A compacted GAS for each μMesh. Returns the handles, and adds the memory behind them to `kept`.
///
/// One thread queues all the builds. Several, each with its own stream and buffers, made driver 580
/// fault now and then.
///
/// # Safety
/// `set` must be the upload of `arrays`.
pub unsafe fn build(
    context: &Context,
    arrays: &MicroArrays,
    set: &MicroMeshSet,
    kept: &mut Vec<GpuBuffer>,
) -> Result<Vec<u64>> {
    let source = |index: usize| {
        let (mesh, (vertex_count, count)) = (&arrays.meshes[index], arrays.sizes(index));
        let (vertices, fragments) =
            (set.vertices.at(mesh.first_vertex.into()).0, set.fragments.at(mesh.first_fragment.into()).0);
        Source::Triangles { vertices, vertex_count, fragments, count, refits: false }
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
            handles.push(unsafe {
                sources[handles.len()].queue(context, Operation::Build, None, &scratch, output, Some(&emit))
            }?);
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
            *handle = unsafe { super::accel::compact(context, *handle, (address, bytes)) }?;
            address += bytes as u64;
        }
        kept.push(buffer);
    }
    gpu.wait()?;
    Ok(handles)
}
