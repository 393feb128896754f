//! The OptiX back end: a static μGAS per tet, and an instance AS that is rebuilt every frame.
//!
//! In fast mode the instances are the tets, then the rigid copies. In strict mode they are the
//! rigid copies, then one instance of a GAS that has a custom primitive per tet.

mod accel;
mod api;
mod context;
mod pipeline;

pub use context::Context;

use super::gpu::{GpuBuffer, Module, nvrtc};
use super::resident::{Buffer, Resident};
use super::{Backend, MemoryUse, PoseTimes};
use crate::error::Result;
use crate::layout::{
    self, Bounds, GpuInstance, Hit, InstanceJob, Probe, Ptr, RayJob, SampleJob, Seam, SeamJob, Tally,
};
use crate::pack::{MicroArrays, Mode, Packed, Pose};
use accel::{Rebuilt, Source};
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use pipeline::Pipeline;
use std::sync::Arc;
use std::time::Instant;

pub struct Optix<'a> {
    context: Arc<Context>,
    resident: Resident<'a, GpuBuffer>,
    pose_kernels: Module,
    job: InstanceJob,
    instances: Rebuilt,
    /// Empty in fast mode, unless validation needs them as its reference.
    tet_boxes: Rebuilt,
    /// Each is compiled when it is first used.
    render: Option<Pipeline<SampleJob>>,
    rays: Option<Pipeline<RayJob>>,
    seams: Option<Pipeline<SeamJob>>,
    _unit_box: Rebuilt,
    _micro_gas: Vec<GpuBuffer>,
}

fn pipeline<'p, Job: Pod>(
    slot: &'p mut Option<Pipeline<Job>>,
    context: &Arc<Context>,
    entry: &str,
) -> Result<&'p mut Pipeline<Job>> {
    match slot {
        Some(pipeline) => Ok(pipeline),
        None => Ok(slot.insert(Pipeline::new(context, entry)?)),
    }
}

impl<'a> Optix<'a> {
    pub fn new(context: &Arc<Context>, packed: &'a Packed) -> Result<Self> {
        let gpu = &context.gpu;
        gpu.bind()?;
        let pose_kernels = Module::load(gpu, &nvrtc::ptx("cuda/pose.cu", gpu.cuda_version)?)?;
        let mut micro_gas = Vec::new();
        // SAFETY: `Resident` passes each set with the arrays that it uploaded it from.
        let mut accelerate = |arrays: &MicroArrays, set: &_| unsafe {
            accel::build_micro_meshes(context, arrays, set, &mut micro_gas)
        };
        let resident = Resident::new(gpu, packed, Some(&mut accelerate))?;

        let counts = packed.counts;
        let instanced_tets = if packed.mode == Mode::Fast { counts.tets } else { 0 };
        let boxed_tets = if packed.traces_strictly() { counts.tets } else { 0 };
        let instance_count = instanced_tets + counts.rigid_copies + boxed_tets.min(1);
        let instances = Rebuilt::new::<GpuInstance>(context, instance_count, |instances, count| {
            Source::Instances { instances, count }
        })?;
        let boxes =
            |count| Rebuilt::new::<Bounds>(context, count, |boxes, count| Source::Boxes { boxes, count });
        let (tet_boxes, mut unit_box) = (boxes(boxed_tets)?, boxes(1)?);
        unit_box.items.write(0, &[Bounds { low: Vec3::ZERO, high: Vec3::ONE }])?;
        let first = instances.items.address();
        let job = InstanceJob {
            tet_instances: Ptr::new(if instanced_tets > 0 { first } else { 0 }),
            tet_boxes: tet_boxes.items.pointer(),
            rigid_instances: Ptr::new(first + instanced_tets * size_of::<GpuInstance>() as u64),
            unit_box: unit_box.build(context)?,
            rigid_count: counts.rigid_copies,
        };
        let context = context.clone();
        Ok(Self {
            context,
            resident,
            pose_kernels,
            job,
            instances,
            tet_boxes,
            render: None,
            rays: None,
            seams: None,
            _unit_box: unit_box,
            _micro_gas: micro_gas,
        })
    }
}

impl Backend for Optix<'_> {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let start = Instant::now();
        self.resident.upload_pose(pose)?;
        let (scene, copies) = (self.resident.scene, self.resident.packed.caged.len() as u32);
        let rigid_blocks = (self.job.rigid_count as u32).div_ceil(Module::BLOCK);
        for (kernel, blocks) in
            [(c"move_cages", copies), (c"describe_tets", copies), (c"describe_rigid_copies", rigid_blocks)]
        {
            // SAFETY: all three take a scene and this job, whose buffers were sized for it.
            unsafe { self.pose_kernels.launch(kernel, blocks, scene, self.job) }?;
        }
        self.context.gpu.wait()?;
        let animate = start.elapsed();

        self.resident.load_wanted_fragments()?;
        let handle = self.tet_boxes.build(&self.context)?;
        if handle != 0 {
            let mask = layout::MASK_REFERENCE | if scene.strict == 0 { 0 } else { layout::MASK_RENDERED };
            let rows = std::array::from_fn(|i| f32::from(i % 5 == 0));
            let instance = GpuInstance {
                rows,
                hit_group: layout::HIT_GROUP_TETS,
                mask,
                handle,
                ..GpuInstance::zeroed()
            };
            self.instances
                .items
                .write(self.instances.items.bytes() - size_of::<GpuInstance>(), &[instance])?;
        }
        self.resident.scene.top = self.instances.build(&self.context)?;
        self.context.gpu.wait()?;
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }

    fn prepare_to_sample(&mut self) -> Result<()> {
        pipeline(&mut self.render, &self.context, "optix/render.cu").map(drop)
    }

    fn add_samples(&mut self, job: SampleJob) -> Result<()> {
        let job = self.resident.with_film(job)?;
        let render = pipeline(&mut self.render, &self.context, "optix/render.cu")?;
        // SAFETY: the scene is resident, and the film has the job's size.
        unsafe { render.launch(&self.resident.scene, job, job.width, job.height) }
    }

    fn film(&self) -> Result<Vec<Vec4>> {
        self.resident.film()
    }

    fn trace(&mut self, probes: &[Probe]) -> Result<Vec<Hit>> {
        let gpu = &self.context.gpu;
        let (uploaded, hits) =
            (GpuBuffer::holding(gpu, probes)?, GpuBuffer::array::<Hit>(gpu, probes.len() as u64)?);
        let job = RayJob { probes: uploaded.pointer(), hits: hits.pointer() };
        let rays = pipeline(&mut self.rays, &self.context, "optix/rays.cu")?;
        // SAFETY: the scene is resident, and both lists are as long as the grid.
        unsafe { rays.launch(&self.resident.scene, job, probes.len() as u32, 1) }?;
        hits.read()
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        self.resident.load_seams(seams, borders)
    }

    fn test_seams(&mut self, job: SeamJob, bundles: u32) -> Result<Tally> {
        let (scene, seams) =
            (self.resident.scene, pipeline(&mut self.seams, &self.context, "optix/seams.cu")?);
        // SAFETY: the scene and the job's addresses are resident, and suit any grid.
        self.resident.tally(job, |job| unsafe { seams.launch(&scene, job, bundles, 1) })
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.resident.posed_vertices()
    }

    fn memory(&self) -> Result<MemoryUse> {
        let (free, total) = self.context.gpu.memory()?;
        Ok(MemoryUse { buffers: self.context.gpu.ledger.peak(), card: Some((total - free) as u64) })
    }
}
