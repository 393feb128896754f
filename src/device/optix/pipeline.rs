//! One ray-generation program, linked with the programs for alpha, for world-space tets and for curves.

use super::OptixContext;
use super::api::{self, BindingTable, Functions, Object, Program, Record, Records, Status};
use crate::device::buffer::Buffer;
use crate::device::gpu::ptx::Variant;
use crate::device::gpu::{GpuBuffer, Stream};
use crate::error::Result;
use crate::layout::{
    FEATURE_ALPHA, HIT_GROUP_CURVES, HIT_GROUP_TETS, HIT_GROUP_TRIANGLES, KernelScene, PAYLOAD_WORDS,
    SPLAT_PAYLOAD_WORDS,
};
use bytemuck::Pod;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

const NO_PROGRAM: Program = Program { module: 0, name: null() };
/// A world-space tet reports its hit's two weights and its fragment.
const ATTRIBUTE_WORDS: i32 = 3;
/// Only the ray-generation program traces rays.
const TRACE_DEPTH: u32 = 1;

/// The places of the binding table's records. The hit groups are in the order that the layout numbers them.
const RAY_GENERATION_RECORD: u64 = 0;
const MISS_RECORD: u64 = 1;
const FIRST_HIT_RECORD: u64 = 2;
const HIT_RECORDS: u32 = 3;
const _: () = assert!(HIT_GROUP_TRIANGLES == 0 && HIT_GROUP_TETS == 1 && HIT_GROUP_CURVES == 2);

/// One of OptiX's objects, with the function that destroys it.
struct Owned {
    object: Object,
    destroy: unsafe extern "C" fn(Object) -> Status,
}

/// A linked pipeline, with its binding table and room for its launch parameters.
pub struct Pipeline {
    context: Arc<OptixContext>,
    /// Its objects in the order that they were made. The last is the pipeline itself.
    objects: Vec<Owned>,
    records: GpuBuffer,
    /// Room for the scene, followed by the job.
    parameters: GpuBuffer,
}

impl Pipeline {
    /// `Job` is the type that the variant's entry file names so.
    pub fn new<Job: Pod>(context: &Arc<OptixContext>, variant: Variant) -> Result<Self> {
        let gpu = &context.gpu;
        let ptx = gpu.ptx(variant)?;
        let mut pipeline = Self {
            context: context.clone(),
            objects: Vec::new(),
            records: GpuBuffer::array::<Record>(gpu, FIRST_HIT_RECORD + u64::from(HIT_RECORDS))?,
            parameters: GpuBuffer::array::<(KernelScene, Job)>(gpu, 1)?,
        };
        let options = api::PipelineOptions {
            motion_blur: 0,
            graph_flags: api::GRAPH_ONE_INSTANCE_LEVEL,
            payload_words: if variant.has_splats() { SPLAT_PAYLOAD_WORDS } else { PAYLOAD_WORDS } as i32,
            attribute_words: ATTRIBUTE_WORDS,
            exception_flags: 0,
            parameters_name: c"launch".as_ptr(),
            primitive_flags: 0,
            opacity_micromaps: (variant.features() & FEATURE_ALPHA != 0).into(),
        };

        let module_options = api::ModuleOptions::default();
        // SAFETY: the pointer and the length are the PTX's, and the log arguments may be null.
        let module =
            pipeline.make("compile our programs", context.api.module_destroy, |api, module| unsafe {
                (api.module_create)(
                    context.object,
                    &module_options,
                    &options,
                    ptx.as_ptr(),
                    ptx.len(),
                    null_mut(),
                    null_mut(),
                    module,
                )
            })?;
        let groups = pipeline.make_groups(module)?;
        // SAFETY: the pointer and the count are the live groups'.
        pipeline.make("link our programs", context.api.pipeline_destroy, |api, linked| unsafe {
            let count = groups.len() as u32;
            (api.pipeline_create)(
                context.object,
                &options,
                &TRACE_DEPTH,
                groups.as_ptr(),
                count,
                null_mut(),
                null_mut(),
                linked,
            )
        })?;
        Ok(pipeline)
    }

    /// Makes an object that lives as long as the pipeline.
    fn make(
        &mut self,
        action: &str,
        destroy: unsafe extern "C" fn(Object) -> Status,
        create: impl FnOnce(&Functions, &mut Object) -> Status,
    ) -> Result<Object> {
        let mut object = 0;
        self.context.call(action, |api| create(api, &mut object))?;
        self.objects.push(Owned { object, destroy });
        Ok(object)
    }

    /// Makes a program group for each record, and fills the binding table.
    fn make_groups(&mut self, module: Object) -> Result<Vec<Object>> {
        let context = self.context.clone();
        let program = |name: &'static CStr| Program { module, name: name.as_ptr() };
        let descriptions = [
            (api::GROUP_RAY_GENERATION, [program(c"__raygen__main"), NO_PROGRAM, NO_PROGRAM]),
            (api::GROUP_MISS, [NO_PROGRAM; 3]),
            (api::GROUP_HIT, [NO_PROGRAM, program(c"__anyhit__alpha"), NO_PROGRAM]),
            (api::GROUP_HIT, [NO_PROGRAM, NO_PROGRAM, program(c"__intersection__tet")]),
            (api::GROUP_HIT, [NO_PROGRAM, NO_PROGRAM, program(c"__intersection__item")]),
        ];
        let mut groups = Vec::new();
        let mut records = Vec::new();
        for (kind, programs) in descriptions {
            let description = api::Group { kind, flags: 0, programs };
            // SAFETY: the module is live, the names are static, and a zero word is the default options.
            let group = self.make("group our programs", context.api.group_destroy, |api, group| unsafe {
                (api.group_create)(context.object, &description, 1, &0, null_mut(), null_mut(), group)
            })?;
            let mut record = Record::default();
            // SAFETY: the group is live, and a record is as long as a header.
            context.call("pack a record", |api| unsafe { (api.pack_record)(group, &mut record) })?;
            groups.push(group);
            records.push(record);
        }
        self.records.write(0, &records)?;
        Ok(groups)
    }

    /// Runs the ray-generation program over a grid, and waits for it.
    ///
    /// # Safety
    /// `Job` must be its entry file's, and every address in the scene and the job must be valid for such a grid.
    pub unsafe fn launch<Job: Pod>(
        &mut self,
        scene: &KernelScene,
        job: Job,
        width: u32,
        height: u32,
    ) -> Result<()> {
        self.set_parameters(scene, job)?;
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.queue(None, width, height) }?;
        self.context.gpu.wait()
    }

    pub fn set_parameters<Job: Pod>(&mut self, scene: &KernelScene, job: Job) -> Result<()> {
        self.parameters.write(0, &[*scene])?;
        self.parameters.write(size_of::<KernelScene>(), &[job])
    }

    /// Queues the ray-generation program over a grid, on a stream or else on the default one.
    ///
    /// # Safety
    /// The parameters that were last set must be as `launch` needs them.
    pub unsafe fn queue(&self, stream: Option<&Stream>, width: u32, height: u32) -> Result<()> {
        let record = |place: u64| self.records.pointer::<Record>().at(place).0;
        let stride = size_of::<Record>() as u32;
        let table = BindingTable {
            ray_generation: record(RAY_GENERATION_RECORD),
            miss: Records { base: record(MISS_RECORD), stride, count: 1 },
            hit_groups: Records { base: record(FIRST_HIT_RECORD), stride, count: HIT_RECORDS },
            ..BindingTable::default()
        };
        let pipeline = self.objects.last().expect("it is linked").object;
        let parameters = &self.parameters;
        // SAFETY: the table and the parameters are ours, and the caller vouches for the rest.
        self.context.call("launch", |api| unsafe {
            (api.launch)(
                pipeline,
                stream.map_or(null_mut(), Stream::handle),
                parameters.address(),
                parameters.bytes(),
                &table,
                width,
                height,
                1,
            )
        })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        for &Owned { object, destroy } in self.objects.iter().rev() {
            // SAFETY: each is destroyed once, after everything that was made from it.
            let _ = self.context.call("destroy our programs", |_| unsafe { destroy(object) });
        }
    }
}
