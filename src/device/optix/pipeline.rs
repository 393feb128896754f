//! One ray-generation program, linked with the alpha and world-space tet programs.

use super::Context;
use super::api::{self, BindingTable, Object, Program, Record, Records, Status};
use crate::device::buffer::Buffer;
use crate::device::gpu::{GpuBuffer, ptx};
use crate::error::Result;
use crate::layout::{self, HIT_GROUP_TETS, HIT_GROUP_TRIANGLES, KernelScene};
use bytemuck::Pod;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::Arc;

const NO_PROGRAM: Program = Program { module: 0, name: null() };
const _: () = assert!(HIT_GROUP_TRIANGLES == 0 && HIT_GROUP_TETS == 1);

pub struct Pipeline<Job> {
    context: Arc<Context>,
    /// In the order that they were made, each with what destroys it. The last is the pipeline.
    objects: Vec<(Object, unsafe extern "C" fn(Object) -> Status)>,
    /// Ray generation, miss, then the hit groups.
    records: GpuBuffer,
    parameters: GpuBuffer,
    job: PhantomData<Job>,
}

impl<Job: Pod> Pipeline<Job> {
    /// `entry` must be the kernel file that defines `Job` as the same type.
    pub fn new(context: &Arc<Context>, entry: &str, features: u32) -> Result<Self> {
        let (api, gpu) = (&context.api, &context.gpu);
        let ptx = ptx::get(entry, features, gpu.cuda_version)?;
        let mut pipeline = Self {
            context: context.clone(),
            objects: Vec::new(),
            records: GpuBuffer::array::<Record>(gpu, 4)?,
            parameters: GpuBuffer::array::<(KernelScene, Job)>(gpu, 1)?,
            job: PhantomData,
        };
        let options = api::PipelineOptions {
            motion_blur: 0,
            graph_flags: api::GRAPH_ONE_INSTANCE_LEVEL,
            payload_words: if features & layout::FEATURE_SPLATS != 0 {
                layout::SPLAT_PAYLOAD_WORDS
            } else {
                layout::PAYLOAD_WORDS
            } as i32,
            attribute_words: 3,
            exception_flags: 0,
            parameters_name: c"launch".as_ptr(),
            primitive_flags: 0,
            opacity_micromaps: 0,
        };
        let module = pipeline.make("compile our programs", api.module_destroy, |module| {
            // SAFETY: the pointer and length are the PTX's, and the log arguments may be null.
            unsafe {
                (api.module_create)(
                    context.object,
                    &Default::default(),
                    &options,
                    ptx.as_ptr(),
                    ptx.len(),
                    null_mut(),
                    null_mut(),
                    module,
                )
            }
        })?;

        let program = |name: &'static CStr| Program { module, name: name.as_ptr() };
        let (mut groups, mut records) = (Vec::new(), [Record::default(); 4]);
        let kinds = [
            (api::GROUP_RAY_GENERATION, [program(c"__raygen__main"), NO_PROGRAM, NO_PROGRAM]),
            (api::GROUP_MISS, [NO_PROGRAM; 3]),
            (api::GROUP_HIT, [NO_PROGRAM, program(c"__anyhit__alpha"), NO_PROGRAM]),
            (api::GROUP_HIT, [NO_PROGRAM, NO_PROGRAM, program(c"__intersection__tet")]),
        ];
        for ((kind, programs), record) in kinds.into_iter().zip(&mut records) {
            let group = pipeline.make("group our programs", api.group_destroy, |group| {
                // SAFETY: the module is live, the names are static, and a zero word is the default options.
                unsafe {
                    (api.group_create)(
                        context.object,
                        &api::Group { kind, flags: 0, programs },
                        1,
                        &0,
                        null_mut(),
                        null_mut(),
                        group,
                    )
                }
            })?;
            // SAFETY: the group is live, and a record is as long as a header.
            context.check("pack a record", unsafe { (api.pack_record)(group, record) })?;
            groups.push(group);
        }
        pipeline.records.write(0, &records)?;
        let trace_depth = 1;
        pipeline.make("link our programs", api.pipeline_destroy, |linked| {
            // SAFETY: the pointer and count are the live groups'.
            unsafe {
                (api.pipeline_create)(
                    context.object,
                    &options,
                    &trace_depth,
                    groups.as_ptr(),
                    groups.len() as u32,
                    null_mut(),
                    null_mut(),
                    linked,
                )
            }
        })?;
        Ok(pipeline)
    }

    fn make(
        &mut self,
        action: &str,
        destroy: unsafe extern "C" fn(Object) -> Status,
        create: impl FnOnce(&mut Object) -> Status,
    ) -> Result<Object> {
        let mut object = 0;
        self.context.check(action, create(&mut object))?;
        self.objects.push((object, destroy));
        Ok(object)
    }

    /// Runs the program over a grid, and waits for it.
    ///
    /// # Safety
    /// Every address in the scene and the job must be valid for a grid of this size.
    pub unsafe fn launch(&mut self, scene: &KernelScene, job: Job, width: u32, height: u32) -> Result<()> {
        self.parameters.write(0, &[*scene])?;
        self.parameters.write(size_of::<KernelScene>(), &[job])?;
        let (base, stride) = (self.records.address(), size_of::<Record>() as u32);
        let table = BindingTable {
            ray_generation: base,
            miss: Records { base: base + u64::from(stride), stride, count: 1 },
            hit_groups: Records { base: base + 2 * u64::from(stride), stride, count: 2 },
            ..BindingTable::default()
        };
        let (pipeline, parameters) = (self.objects[self.objects.len() - 1].0, &self.parameters);
        // SAFETY: the table and the parameters are ours, and the caller vouches for the rest.
        let status = unsafe {
            (self.context.api.launch)(
                pipeline,
                null_mut(),
                parameters.address(),
                parameters.bytes(),
                &table,
                width,
                height,
                1,
            )
        };
        self.context.check("launch", status)?;
        self.context.gpu.wait()
    }
}

impl<Job> Drop for Pipeline<Job> {
    fn drop(&mut self) {
        for &(object, destroy) in self.objects.iter().rev() {
            // SAFETY: each is destroyed once, after everything that was made from it.
            unsafe { destroy(object) };
        }
    }
}
