//! The GASes of meshes that have curves and no cage. Each of their triangles and pieces is a custom primitive.

use super::OptixProcessor;
use super::accel::{DynamicAccel, Operation, Source};
use super::micro_gas::build_compacted;
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::error::Result;
use crate::layout::{Bounds, ItemBoxJob, KernelScene, NONE, Shape};
use bytemuck::Zeroable;

/// Builds the GAS of a rigid shape with this many items. Returns its handle, and its memory.
///
/// # Safety
/// The shape's addresses must be valid.
pub unsafe fn build_static(
    processor: &OptixProcessor,
    shape: &Shape,
    count: u32,
) -> Result<(u64, GpuBuffer)> {
    let boxes = GpuBuffer::array::<Bounds>(&processor.context.gpu, count.into())?;
    let job = ItemBoxJob {
        items: shape.instanced.fragments,
        vertices: shape.positions,
        boxes: boxes.pointer(),
        count,
        copy: NONE,
    };
    // SAFETY: the kernel reads no scene for a job with no copy, and there is a box for each item.
    unsafe {
        processor.describe_items.launch(count.into(), KernelScene::zeroed(), job)?;
        build_compacted(&processor.context, &Source::Boxes { boxes: boxes.address(), count, compacts: true })
    }
}

/// The GAS of one exact copy, which is built anew for each pose.
pub struct PosedCurves {
    job: ItemBoxJob,
    accel: DynamicAccel,
}

impl PosedCurves {
    /// The job needs no address for its boxes.
    pub fn new(processor: &OptixProcessor, job: ItemBoxJob) -> Result<Self> {
        let accel = DynamicAccel::over_boxes(&processor.context, job.count)?;
        Ok(Self { job: ItemBoxJob { boxes: accel.items.pointer(), ..job }, accel })
    }

    /// Returns its handle.
    ///
    /// # Safety
    /// The scene must be the one that its job is for, with its vertices posed.
    pub unsafe fn build(&self, processor: &OptixProcessor, scene: KernelScene) -> Result<u64> {
        // SAFETY: the caller vouches for the scene, and the boxes are written before the build reads them.
        unsafe {
            processor.describe_items.launch(self.job.count.into(), scene, self.job)?;
            self.accel.build(&processor.context, Operation::Build)
        }
    }
}
