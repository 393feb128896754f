//! The OptiX back end: a static μGAS per tet, under an instance AS that is refitted or rebuilt every frame.
//!
//! The instances are the tets, the exact copies, then the rigid ones. If all tets are strict, they are
//! instead custom primitives in one GAS, whose instance comes last.

mod accel;
mod api;
mod context;
mod denoiser;
mod exact;
mod micro;
mod pipeline;

pub use context::Context;
pub use denoiser::OptixDenoiser;

use super::buffer::Buffer;
use super::cuda::Cuda;
use super::gpu::{GpuBuffer, Kernel, Module};
use super::resident::Resident;
use super::{Backend, MemoryUse, PoseTimes};
use crate::compile::{MicroArrays, Packed, Pose};
use crate::error::{Error, Result};
use crate::layout::{
    self, Bounds, GpuInstance, Hit, InstanceJob, Ptr, RayJob, RayQuery, SampleJob, Seam, SeamCounts, SeamJob,
};
use crate::scene::Mode;
use accel::{Operation, Rebuilt, Source};
use bytemuck::{Pod, Zeroable};
use exact::ExactCopies;
use glam::{Vec3, Vec4};
use pipeline::Pipeline;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// OptiX's limit on instances, and on their ids.
const MAX_INSTANCES: u64 = 1 << 28;

pub struct Optix<'a> {
    context: Arc<Context>,
    cuda: Cuda,
    resident: Resident<'a, GpuBuffer>,
    describe: [Kernel; 2],
    job: InstanceJob,
    changed: GpuBuffer,
    exact: ExactCopies,
    instances: Rebuilt,
    /// Empty unless all tets are strict, or validation needs them as its reference.
    tet_boxes: Rebuilt,
    /// Whether the instance AS is refitted between keys.
    refits: bool,
    /// The time at which the trees that are refitted were built.
    key_time: Option<f64>,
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
    (entry, features): (&str, u32),
) -> Result<&'p mut Pipeline<Job>> {
    match slot {
        Some(pipeline) => Ok(pipeline),
        None => Ok(slot.insert(Pipeline::new(context, entry, features | layout::FEATURE_IRREGULAR)?)),
    }
}

fn render_entry(resident: &Resident<GpuBuffer>) -> (&'static str, u32) {
    if resident.scene.has_splats != 0 {
        ("device/optix/render.cu", layout::FEATURE_ALL)
    } else {
        ("device/optix/render.cu", resident.features())
    }
}

/// Whether each tet is an instance.
pub fn instances_tets(packed: &Packed) -> bool {
    packed.shapes.iter().any(|shape| shape.mode == Some(Mode::Fast))
}

/// A refit cannot turn an instance into a world-space tet, which joints call for in nearly every frame.
fn refits_instances(packed: &Packed) -> bool {
    let skinned =
        packed.shapes.iter().any(|shape| shape.mode == Some(Mode::Fast) && !shape.binding().is_empty());
    instances_tets(packed) && !skinned && !packed.with_reference
}

impl<'a> Optix<'a> {
    pub fn new(context: &Arc<Context>, packed: &'a Packed) -> Result<Self> {
        let (gpu, counts) = (&context.gpu, packed.counts);
        let ids = counts.tets + packed.caged.len() as u64 + counts.rigid_copies;
        if ids >= MAX_INSTANCES {
            return Err(Error::Memory(format!(
                "the shot has {ids} tets and copies, and OptiX takes {MAX_INSTANCES}; use --device cuda, or coarser grids"
            )));
        }
        let (cuda, module, mut micro_gas) =
            (Cuda::new(gpu)?, Module::of(gpu, "device/cuda/instances.cu")?, Vec::new());
        // SAFETY: `Resident` passes each set with the arrays that it uploaded it from.
        let mut accelerate =
            |arrays: &MicroArrays, set: &_| unsafe { micro::build(context, arrays, set, &mut micro_gas) };
        let mut resident = Resident::new(gpu, packed, Some(&mut accelerate))?;
        resident.scene.tet_owners = resident.keep_buffer(GpuBuffer::array::<u32>(gpu, counts.tets)?);
        let exact = ExactCopies::new(context, &resident)?;

        let instanced_tets = if instances_tets(packed) { counts.tets } else { 0 };
        let boxed_tets = if instanced_tets == 0 || packed.with_reference { counts.tets } else { 0 };
        let count = instanced_tets + u64::from(exact.count()) + counts.rigid_copies + boxed_tets.min(1);
        let refits = refits_instances(packed);
        let instances = Rebuilt::new::<GpuInstance>(context, count, |instances, count| Source::Instances {
            instances,
            count,
            refits,
        })?;
        let boxes =
            |count| Rebuilt::new::<Bounds>(context, count, |boxes, count| Source::Boxes { boxes, count });
        let (tet_boxes, mut unit_box, changed) =
            (boxes(boxed_tets)?, boxes(1)?, GpuBuffer::array::<u32>(gpu, 1)?);
        unit_box.items.write(0, &[Bounds { low: Vec3::ZERO, high: Vec3::ONE }])?;
        let first = instances.items.pointer();
        let job = InstanceJob {
            tet_instances: if instanced_tets > 0 { first } else { Ptr::new(0) },
            tet_boxes: tet_boxes.items.pointer(),
            whole_instances: first.at(instanced_tets),
            exact_copies: exact.copies.pointer(),
            exact_handles: exact.handles.pointer(),
            changed: changed.pointer(),
            unit_box: unit_box.build(context, Operation::Build)?,
            exact_count: exact.count(),
            rigid_count: counts.rigid_copies as u32,
        };
        Ok(Self {
            context: context.clone(),
            describe: [module.kernel(c"describe_tets")?, module.kernel(c"describe_whole_copies")?],
            cuda,
            resident,
            job,
            changed,
            exact,
            instances,
            tet_boxes,
            refits,
            key_time: None,
            render: None,
            rays: None,
            seams: None,
            _unit_box: unit_box,
            _micro_gas: micro_gas,
        })
    }

    fn build_tet_boxes(&mut self) -> Result<()> {
        let handle = self.tet_boxes.build(&self.context, Operation::Build)?;
        if handle == 0 {
            return Ok(());
        }
        let mask = layout::MASK_REFERENCE
            | if self.job.tet_instances.0 == 0 { layout::MASK_RENDERED | layout::RAY_KINDS } else { 0 };
        let rows = std::array::from_fn(|i| f32::from(i % 5 == 0));
        let instance =
            GpuInstance { rows, hit_group: layout::HIT_GROUP_TETS, mask, handle, ..GpuInstance::zeroed() };
        self.instances.items.write(self.instances.items.bytes() - size_of::<GpuInstance>(), &[instance])
    }

    /// Brings every tree to the pose, and returns how long the vertices took to move.
    fn stand(&mut self, pose: &Pose, operation: Operation) -> Result<Duration> {
        let start = Instant::now();
        self.changed.write(0, &[0_u32])?;
        self.resident.animate(&self.cuda, pose)?;
        self.context.gpu.wait()?;
        let animate = start.elapsed();

        self.exact.update(&self.context, operation)?;
        let (scene, job) = (self.resident.scene, self.job);
        let threads =
            [u64::from(scene.deforming_count) * Kernel::BLOCK, u64::from(job.exact_count + job.rigid_count)];
        for (kernel, threads) in self.describe.iter().zip(threads) {
            // SAFETY: both take a scene and this job, whose buffers were sized for it.
            unsafe { kernel.launch(threads, scene, job) }?;
        }
        self.build_tet_boxes()?;
        let refit = self.refits && operation == Operation::Refit && self.changed.read::<u32>()? == [0];
        if self.refits && !refit {
            self.key_time = None;
        }
        self.resident.scene.top =
            self.instances.build(&self.context, if refit { Operation::Refit } else { Operation::Build })?;
        self.resident.load_wanted_fragments()?;
        Ok(animate)
    }
}

impl Backend for Optix<'_> {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let start = Instant::now();
        let wanted = pose.key_time.filter(|_| self.refits || self.exact.has_skins());
        if let Some(time) = wanted.filter(|_| wanted != self.key_time) {
            self.stand(&self.resident.packed.pose(time), Operation::Build)?;
        }
        self.key_time = wanted;
        let animate = self.stand(pose, if wanted.is_some() { Operation::Refit } else { Operation::Build })?;
        self.context.gpu.wait()?;
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }

    fn prepare_to_sample(&mut self) -> Result<()> {
        pipeline(&mut self.render, &self.context, render_entry(&self.resident)).map(drop)
    }

    fn add_samples(&mut self, job: SampleJob) -> Result<()> {
        let job = self.resident.with_film(job)?;
        let render = pipeline(&mut self.render, &self.context, render_entry(&self.resident))?;
        // SAFETY: the scene is resident, and the film has the job's size.
        unsafe { render.launch(self.resident.posed_scene(), job, job.width, job.height) }
    }

    fn restore_film(&mut self, job: SampleJob, sums: &[Vec4]) -> Result<()> {
        self.resident.restore_film(job, sums)
    }

    fn film(&self) -> Result<Vec<Vec4>> {
        self.resident.film()
    }

    fn trace(&mut self, probes: &[RayQuery]) -> Result<Vec<Hit>> {
        let features = if self.resident.scene.has_splats != 0 {
            layout::FEATURE_ALL
        } else {
            layout::FEATURE_ALL_SURFACES
        };
        let (scene, rays) = (
            self.resident.posed_scene(),
            pipeline(&mut self.rays, &self.context, ("device/optix/rays.cu", features))?,
        );
        // SAFETY: the scene is resident, and both lists are as long as the grid.
        self.resident.hits(probes, |job| unsafe { rays.launch(scene, job, job.count as u32, 1) })
    }

    fn locate(&mut self, pose: &Pose, hits: &[Hit]) -> Result<Vec<Vec3>> {
        self.resident.locate(&self.cuda, pose, hits)
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        self.resident.load_seams(seams, borders)
    }

    fn test_seams(&mut self, job: SeamJob) -> Result<SeamCounts> {
        let (scene, seams) = (
            self.resident.posed_scene(),
            pipeline(
                &mut self.seams,
                &self.context,
                ("device/optix/seams.cu", layout::FEATURE_ALL_SURFACES),
            )?,
        );
        // SAFETY: the scene and the job's addresses are resident, and suit any grid.
        self.resident.tally(job, |job| unsafe { seams.launch(scene, job, job.bundles as u32, 1) })
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.resident.posed_vertices()
    }

    fn memory(&self) -> Result<MemoryUse> {
        self.context.gpu.usage()
    }
}
