//! Exact mode: a GAS for each copy, refitted on several streams.
//!
//! Wind only bends, so its copies keep the compacted tree of the rest pose for good. Clips can take
//! a mesh far from any one pose, so their copies are rebuilt in place at each key.

use super::accel::{self, Operation, Source, Target};
use super::curve_gas::PosedCurves;
use super::{OptixContext, OptixProcessor};
use crate::compile::ShapeKind;
use crate::device::buffer::Buffer;
use crate::device::gpu::{GpuBuffer, Stream};
use crate::device::scene_buffers::SceneBuffers;
use crate::error::Result;
use crate::layout::{ItemBoxJob, KernelScene, Ptr};
use glam::Vec3;

const STREAMS: usize = 4;

/// One copy's GAS.
struct CopyGas {
    source: Source,
    output: GpuBuffer,
    has_clips: bool,
}

/// A stream, with the scratch that its builds use in turn.
struct Lane {
    stream: Stream,
    scratch: GpuBuffer,
}

/// The GASes of all copies in exact mode.
pub struct ExactCopies {
    gases: Vec<CopyGas>,
    /// Those of the copies with curves, which come after the others.
    with_curves: Vec<PosedCurves>,
    lanes: Vec<Lane>,
    /// Each one's index among the deforming copies.
    pub copies: GpuBuffer,
    pub handles: GpuBuffer,
}

/// Builds a GAS once, and returns this many compacted copies of it.
///
/// # Safety
/// The source's addresses must be valid.
unsafe fn compacted_copies(context: &OptixContext, source: Source, count: usize) -> Result<Vec<GpuBuffer>> {
    let gpu = &context.gpu;
    // SAFETY: the caller vouches for the source.
    let (built, _staging, bytes) = unsafe { source.build_for_compaction(context) }?;
    let copy = |_| {
        let output = GpuBuffer::zeroed(gpu, bytes)?;
        // SAFETY: reading the size has waited for the build.
        unsafe { accel::compact(context, built, (&output).into()) }?;
        Ok(output)
    };
    (0..count).map(copy).collect()
}

impl ExactCopies {
    pub fn new(processor: &OptixProcessor, buffers: &SceneBuffers<GpuBuffer>) -> Result<Self> {
        let context = &*processor.context;
        let gpu = &context.gpu;
        let tables = &buffers.tables;
        let mut gases = Vec::new();
        let mut copies: Vec<u32> = Vec::new();
        let mut scratch_bytes = 0;
        let exact_shapes =
            (0..tables.shapes.len()).filter(|&index| tables.shapes[index].kind == ShapeKind::Exact);
        let (curved_shapes, plain_shapes): (Vec<usize>, Vec<usize>) =
            exact_shapes.partition(|&index| tables.shapes[index].has_curves());
        for index in plain_shapes {
            let shape = &buffers.shapes[index];
            let batch = &tables.copies.batches[index];
            let over = |vertices: Ptr<Vec3>| Source::Triangles {
                vertices: vertices.0,
                vertex_count: shape.cage_vertex_count,
                fragments: shape.instanced.fragments.0,
                count: tables.shapes[index].mesh.triangles.len() as u32,
                refits: true,
                micromaps: None,
            };
            let at_rest = over(shape.positions);
            let sizes = at_rest.sizes(context)?;
            let has_clips = !tables.shapes[index].cage_binding().is_empty();
            scratch_bytes =
                scratch_bytes.max(sizes.update_scratch).max(if has_clips { sizes.scratch } else { 0 });

            let outputs: Vec<GpuBuffer> = match has_clips {
                true => batch.iter().map(|_| GpuBuffer::zeroed(gpu, sizes.output)).collect::<Result<_>>()?,
                // SAFETY: the addresses are those of the shape's own buffers.
                false => unsafe { compacted_copies(context, at_rest, batch.len()) }?,
            };
            for (&copy, output) in batch.iter().zip(outputs) {
                let first_vertex = tables.copies.deforming[copy as usize].first_vertex;
                let source = over(buffers.kernel_scene.posed_vertices.at(first_vertex.into()));
                gases.push(CopyGas { source, output, has_clips });
            }
            copies.extend(batch.iter());
        }

        let mut with_curves = Vec::new();
        for index in curved_shapes {
            let items = buffers.shapes[index].instanced.fragments;
            let count = tables.shapes[index].instanced.as_ref().map_or(0, |set| set.fragments.len() as u32);
            for &copy in tables.copies.batches[index].iter() {
                let first_vertex = tables.copies.deforming[copy as usize].first_vertex;
                let vertices = buffers.kernel_scene.posed_vertices.at(first_vertex.into());
                with_curves.push(PosedCurves::new(
                    processor,
                    ItemBoxJob { items, vertices, boxes: Ptr::NULL, count, copy },
                )?);
                copies.push(copy);
            }
        }
        let lane =
            |_| Ok(Lane { stream: Stream::new(gpu)?, scratch: GpuBuffer::zeroed(gpu, scratch_bytes)? });
        Ok(Self {
            gases,
            with_curves,
            lanes: (0..STREAMS.min(copies.len())).map(lane).collect::<Result<_>>()?,
            copies: GpuBuffer::holding(gpu, &copies)?,
            handles: GpuBuffer::array::<u64>(gpu, copies.len() as u64)?,
        })
    }

    pub fn count(&self) -> u32 {
        (self.gases.len() + self.with_curves.len()) as u32
    }

    pub fn has_clips(&self) -> bool {
        self.gases.iter().any(|gas| gas.has_clips)
    }

    /// Brings each GAS to its copy's vertices. `operation` is for the copies that have clips.
    ///
    /// # Safety
    /// The buffers that it was made for must be live, and its first operation must be a build.
    pub unsafe fn update(
        &mut self,
        processor: &OptixProcessor,
        scene: KernelScene,
        operation: Operation,
    ) -> Result<()> {
        let context = &*processor.context;
        let mut handles = Vec::with_capacity(self.gases.len());
        for (gas, lane) in self.gases.iter().zip(self.lanes.iter().cycle()) {
            let operation = if gas.has_clips { operation } else { Operation::Refit };
            let target = Target { stream: Some(&lane.stream), ..Target::new(&gas.output, &lane.scratch) };
            // SAFETY: `new` sized the buffers for this source, and the caller vouches for its vertices.
            handles.push(unsafe { gas.source.queue(context, operation, target) }?);
        }
        for curves in &self.with_curves {
            // SAFETY: the caller vouches for the scene.
            handles.push(unsafe { curves.build(processor, scene) }?);
        }
        self.handles.write(0, &handles)
    }
}
