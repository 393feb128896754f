//! OptiX's acceleration structures over a scene.
//!
//! The instances are the tets, the exact copies, and then the rigid ones. If all tets are strict, they are
//! instead custom primitives in one GAS, whose instance comes last.

use super::accel::{DynamicAccel, Operation};
use super::exact::ExactCopies;
use super::micro_gas::MicroGases;
use super::{OptixContext, OptixProcessor};
use crate::compile::{DeviceScene, ShapeKind, ShapeTables, Traversal};
use crate::device::buffer::Buffer;
use crate::device::gpu::GpuBuffer;
use crate::device::loaded::{Accelerator, PoseRole};
use crate::device::scene_buffers::SceneBuffers;
use crate::error::Result;
use crate::layout::{self, Bounds, GpuInstance, InstanceJob, KernelScene, Ptr, Shape};
use bytemuck::Zeroable;
use glam::Vec3;
use rustc_hash::FxHashMap;

const IDENTITY_ROWS: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

/// What is built or refitted for every pose.
struct MovingStructures {
    job: InstanceJob,
    tet_owners: GpuBuffer,
    /// The flag that `InstanceJob::changed` points to.
    changed: GpuBuffer,
    exact: ExactCopies,
    instances: DynamicAccel,
    /// The tets as custom primitives. It is empty unless all are strict, or validation needs them as its reference.
    tet_boxes: DynamicAccel,
    _unit_box: DynamicAccel,
    /// Whether the instance AS is refitted between keys.
    refits_instances: bool,
    /// Whether it was refitted for the last pose.
    is_refitted: bool,
    /// The handle that `tet_boxes` had in the last pose.
    tet_boxes_handle: u64,
    /// The time of the pose that the structures which are refitted were built in.
    key_time: Option<f64>,
}

impl MovingStructures {
    fn new(processor: &OptixProcessor, buffers: &SceneBuffers<GpuBuffer>) -> Result<Self> {
        let context = &*processor.context;
        let gpu = &context.gpu;
        let tables = &buffers.tables;
        let tet_count = tables.copies.counts.tets as u32;
        let rigid_count = tables.copies.rigid.len() as u32;
        let tet_owners = GpuBuffer::array::<u32>(gpu, tet_count.into())?;
        let exact = ExactCopies::new(processor, buffers)?;

        let fast_shapes = || tables.shapes.iter().filter(|shape| shape.kind == ShapeKind::Fast);
        let has_fast_tets = fast_shapes().next().is_some();
        let instanced_tets = if has_fast_tets { tet_count } else { 0 };
        let boxed_tets = if !has_fast_tets || tables.with_reference { tet_count } else { 0 };
        let instance_count = instanced_tets + exact.count() + rigid_count + u32::from(boxed_tets > 0);

        // A refit cannot turn an instance into a world-space tet, which clips call for in nearly every pose.
        let has_clips = fast_shapes().any(|shape| !shape.cage_binding().is_empty());
        let refits_instances = has_fast_tets && !has_clips;
        let instances = DynamicAccel::over_instances(context, instance_count, refits_instances)?;
        let tet_boxes = DynamicAccel::over_boxes(context, boxed_tets)?;
        let mut unit_box = DynamicAccel::over_boxes(context, 1)?;
        unit_box.items.write(0, &[Bounds { low: Vec3::ZERO, high: Vec3::ONE }])?;
        let changed = GpuBuffer::array::<u32>(gpu, 1)?;

        let first_instance = instances.items.pointer();
        let job = InstanceJob {
            tet_instances: if has_fast_tets { first_instance } else { Ptr::NULL },
            tet_boxes: tet_boxes.items.pointer(),
            whole_instances: first_instance.at(instanced_tets.into()),
            exact_copies: exact.copies.pointer(),
            exact_handles: exact.handles.pointer(),
            changed: changed.pointer(),
            // SAFETY: it has no instances, and this is a build.
            unit_box: unsafe { unit_box.build(context, Operation::Build) }?,
            exact_count: exact.count(),
            rigid_count,
        };
        Ok(Self {
            job,
            tet_owners,
            changed,
            exact,
            instances,
            tet_boxes,
            _unit_box: unit_box,
            refits_instances,
            is_refitted: false,
            tet_boxes_handle: 0,
            key_time: None,
        })
    }

    /// Whether anything is built at keys and refitted between them.
    fn uses_keys(&self) -> bool {
        self.refits_instances || self.exact.has_clips()
    }

    /// Builds the GAS over the tets' boxes, if there is one, and writes its instance.
    fn build_tet_boxes(&mut self, context: &OptixContext) -> Result<()> {
        // SAFETY: it has no instances, and this is a build.
        let handle = unsafe { self.tet_boxes.build(context, Operation::Build) }?;
        self.tet_boxes_handle = handle;
        if handle == 0 {
            return Ok(());
        }
        let is_rendered = self.job.tet_instances.is_null();
        let mask =
            layout::MASK_REFERENCE | if is_rendered { layout::MASK_RENDERED | layout::RAY_KINDS } else { 0 };
        let instance = GpuInstance {
            rows: IDENTITY_ROWS,
            hit_group: layout::HIT_GROUP_TETS,
            mask,
            handle,
            ..Zeroable::zeroed()
        };
        let last = self.instances.items.bytes() - size_of::<GpuInstance>();
        self.instances.items.write(last, &[instance])
    }

    /// Writes every instance, and every tet's box.
    ///
    /// # Safety
    /// The scene must be the one that this was made for, with its vertices posed.
    unsafe fn describe(&mut self, processor: &OptixProcessor, scene: KernelScene) -> Result<()> {
        self.changed.write(0, &[0_u32])?;
        // A block serves each deforming copy's tets, and a thread each whole copy.
        let tet_threads = u64::from(scene.deforming_count) * u64::from(layout::BLOCK_THREADS);
        let whole_threads = u64::from(self.job.exact_count + self.job.rigid_count);
        // SAFETY: both kernels take a scene and this job, whose buffers were sized for that scene.
        unsafe {
            processor.describe_tets.launch(tet_threads, scene, self.job)?;
            processor.describe_whole_copies.launch(whole_threads, scene, self.job)
        }
    }

    /// # Safety
    /// As for `describe`.
    unsafe fn refit(
        &mut self,
        processor: &OptixProcessor,
        scene: &mut KernelScene,
        role: PoseRole,
    ) -> Result<()> {
        let context = &processor.context;
        let built_at = self.key_time.take();
        let is_near_key =
            matches!(role, PoseRole::Traced(key_time) if key_time.is_some() && key_time == built_at);
        let operation = if is_near_key { Operation::Refit } else { Operation::Build };

        scene.tet_owners = self.tet_owners.pointer();
        // SAFETY: the caller vouches for the scene, and there is a key time only after a build.
        unsafe {
            self.exact.update(processor, *scene, operation)?;
            self.describe(processor, *scene)?;
        }
        let earlier_handle = self.tet_boxes_handle;
        self.build_tet_boxes(context)?;
        let may_refit = self.refits_instances && is_near_key && self.tet_boxes_handle == earlier_handle;
        let can_refit = may_refit && self.changed.read::<u32>()? == [0];
        self.is_refitted = can_refit;
        let operation = if can_refit { Operation::Refit } else { Operation::Build };
        // SAFETY: every instance was just written, and a refit follows the build at the key.
        scene.top = unsafe { self.instances.build(context, operation) }?;

        self.key_time = match role {
            PoseRole::Key(time) => Some(time).filter(|_| self.uses_keys()),
            // A build away from the key must not be refitted, or a frame would depend on the one before it.
            PoseRole::Traced(_) => built_at.filter(|_| can_refit || is_near_key && !self.refits_instances),
        };
        Ok(())
    }
}

/// The accelerator of the OptiX device.
#[derive(Default)]
pub struct OptixStructures {
    moving: Option<MovingStructures>,
    /// The static GASes, by the identity of the table of their fragments.
    micro_gases: FxHashMap<usize, MicroGases>,
    /// Those of the scene before, which the current one has not asked for yet.
    earlier_micro_gases: FxHashMap<usize, MicroGases>,
}

impl Accelerator<OptixProcessor> for OptixStructures {
    const TRAVERSAL: Traversal = Traversal::Optix;

    fn check_limits(processor: &OptixProcessor, scene: &DeviceScene) -> Result<()> {
        let copies = &scene.copies;
        processor
            .context
            .check_instances(copies.counts.tets + (copies.deforming.len() + copies.rigid.len()) as u64)
    }

    fn start_upload(&mut self, keeps_geometry: bool) {
        self.moving.take_if(|_| !keeps_geometry);
        // Positions are relative to the camera, so any edit may leave the key's pose behind.
        self.moving.iter_mut().for_each(|moving| moving.key_time = None);
        self.earlier_micro_gases.extend(self.micro_gases.drain());
    }

    unsafe fn add_shape(
        &mut self,
        processor: &OptixProcessor,
        tables: &ShapeTables,
        shape: &Shape,
    ) -> Result<Ptr<u64>> {
        let Some(instanced) = tables.instanced.as_ref().filter(|_| tables.kind != ShapeKind::Exact) else {
            return Ok(Ptr::NULL);
        };
        let identity = instanced.fragments.contents().identity();
        let gases = match self.earlier_micro_gases.remove(&identity) {
            Some(gases) => gases,
            None if tables.has_curves() && tables.cage.is_none() => {
                // SAFETY: the caller vouches for the shape.
                unsafe { MicroGases::of_curves(processor, instanced, shape) }?
            }
            // SAFETY: the caller vouches for the shape.
            None => unsafe { MicroGases::build(&processor.context, instanced, &shape.instanced) }?,
        };
        Ok(self.micro_gases.entry(identity).or_insert(gases).handles.pointer())
    }

    fn finish_upload(&mut self, processor: &OptixProcessor, buffers: &SceneBuffers<GpuBuffer>) -> Result<()> {
        self.earlier_micro_gases.clear();
        if self.moving.is_none() {
            self.moving = Some(MovingStructures::new(processor, buffers)?);
        }
        Ok(())
    }

    fn wanted_key_time(&self, key_time: Option<f64>) -> Option<f64> {
        let moving = self.moving.as_ref()?;
        key_time.filter(|_| moving.uses_keys() && key_time != moving.key_time)
    }

    fn is_refitted(&self) -> bool {
        self.moving.as_ref().is_some_and(|moving| moving.is_refitted)
    }

    unsafe fn refit(
        &mut self,
        processor: &OptixProcessor,
        buffers: &mut SceneBuffers<GpuBuffer>,
        role: PoseRole,
    ) -> Result<()> {
        let moving = self.moving.as_mut().expect("its upload is finished");
        // SAFETY: the caller vouches for the buffers.
        unsafe { moving.refit(processor, &mut buffers.kernel_scene, role) }
    }
}
