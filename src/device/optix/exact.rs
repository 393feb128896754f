//! Exact mode: a GAS for each copy, refitted on several streams.
//!
//! Wind only bends, so its copies keep the compacted tree of the rest pose for good. Joints can take
//! a mesh far from any one pose, so skinned copies are rebuilt in place at each key.

use super::accel::{self, Operation, Source};
use super::{Context, api};
use crate::device::buffer::Buffer;
use crate::device::gpu::{GpuBuffer, Stream};
use crate::device::resident::Resident;
use crate::error::Result;
use crate::scene::Mode;

const STREAMS: usize = 4;

struct Gas {
    source: Source,
    output: GpuBuffer,
    skinned: bool,
}

pub struct ExactCopies {
    structures: Vec<Gas>,
    /// Each with its scratch.
    streams: Vec<(Stream, GpuBuffer)>,
    /// Beside `structures`: each one's index among the caged copies, and its handle.
    pub copies: GpuBuffer,
    pub handles: GpuBuffer,
}

/// Compacted copies of one build.
///
/// # Safety
/// The source's addresses must be valid.
unsafe fn compacted(context: &Context, rest: Source, count: usize) -> Result<Vec<GpuBuffer>> {
    let (gpu, sizes) = (&context.gpu, rest.sizes(context)?);
    let (staging, scratch) = (GpuBuffer::zeroed(gpu, sizes.output)?, GpuBuffer::zeroed(gpu, sizes.scratch)?);
    let size = GpuBuffer::array::<u64>(gpu, 1)?;
    let emit = api::Emit { address: size.address(), property: api::EMIT_COMPACTED_SIZE };
    // SAFETY: the buffers were sized for this source.
    let built = unsafe {
        rest.queue(
            context,
            Operation::Build,
            None,
            &scratch,
            (staging.address(), staging.bytes()),
            Some(&emit),
        )
    }?;
    let bytes = size.read::<usize>()?[0];
    let copy = |_| {
        let output = GpuBuffer::zeroed(gpu, bytes)?;
        // SAFETY: reading the size waited for the build.
        unsafe { accel::compact(context, built, (output.address(), bytes)) }.map(|_| output)
    };
    (0..count).map(copy).collect()
}

impl ExactCopies {
    pub fn new(context: &Context, resident: &Resident<GpuBuffer>) -> Result<Self> {
        let (gpu, packed) = (&context.gpu, resident.packed);
        let (mut structures, mut copies, mut scratch) = (Vec::new(), Vec::<u32>::new(), 0);
        for (source, shape) in
            packed.shapes.iter().zip(&resident.shapes).filter(|shape| shape.0.mode == Some(Mode::Exact))
        {
            let (vertex_count, count) = (shape.cage_vertex_count, source.mesh.triangles.len() as u32);
            let over = |vertices| Source::Triangles {
                vertices,
                vertex_count,
                fragments: shape.instanced.fragments.0,
                count,
                refits: true,
            };
            let (rest, skinned) = (over(shape.positions.0), !source.binding().is_empty());
            let sizes = rest.sizes(context)?;
            scratch = scratch.max(sizes.update_scratch).max(if skinned { sizes.scratch } else { 0 });
            let outputs = match skinned {
                true => source.copies.iter().map(|_| GpuBuffer::zeroed(gpu, sizes.output)).collect(),
                // SAFETY: the shape is resident.
                false => unsafe { compacted(context, rest, source.copies.len()) },
            };
            for (&copy, output) in source.copies.iter().zip(outputs?) {
                let vertices =
                    resident.scene.posed_vertices.at(packed.caged[copy as usize].first_vertex.into());
                structures.push(Gas { source: over(vertices.0), output, skinned });
            }
            copies.extend(&source.copies);
        }
        let streams =
            (0..STREAMS.min(copies.len())).map(|_| Ok((Stream::new(gpu)?, GpuBuffer::zeroed(gpu, scratch)?)));
        Ok(Self {
            structures,
            streams: streams.collect::<Result<_>>()?,
            copies: GpuBuffer::holding(gpu, &copies)?,
            handles: GpuBuffer::array::<u64>(gpu, copies.len() as u64)?,
        })
    }

    pub fn count(&self) -> u32 {
        self.structures.len() as u32
    }

    pub fn has_skins(&self) -> bool {
        self.structures.iter().any(|gas| gas.skinned)
    }

    /// After the vertices have moved. `operation` is for skinned copies, whose first must be a build.
    pub fn update(&mut self, context: &Context, operation: Operation) -> Result<()> {
        let queue = |(gas, (stream, scratch)): (&Gas, &(Stream, GpuBuffer))| {
            let (operation, output) = (
                if gas.skinned { operation } else { Operation::Refit },
                (gas.output.address(), gas.output.bytes()),
            );
            // SAFETY: `new` sized the buffers for this source, and a stream uses its scratch for one job at a time.
            unsafe { gas.source.queue(context, operation, Some(stream), scratch, output, None) }
        };
        let handles = self
            .structures
            .iter()
            .zip(self.streams.iter().cycle())
            .map(queue)
            .collect::<Result<Vec<u64>>>()?;
        self.handles.write(0, &handles)
    }
}
