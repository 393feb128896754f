//! The one implementation of `Backend`. It checks each call, and only then runs kernels.
//!
//! Devices differ in two things: the `Processor` that runs the kernels, and the `Accelerator` that holds the BVHs.

use super::array::{DeviceArray, RayList, Spares};
use super::backend::{Backend, LocatedHits, MemoryUse, PoseTimes, RAYS_AT_ONCE, Rows, Samples, SeamTest};
use super::buffer::{Buffer, Ledger};
use super::paging::PageCache;
use super::scene_buffers::SceneBuffers;
use crate::cancel::Canceller;
use crate::compile::{DeviceScene, Pose, ShapeTables, Traversal};
use crate::error::{Error, Result};
use crate::layout::{
    self, Hit, KernelScene, Ptr, RayJob, RayQuery, SampleJob, Seam, SeamCounts, SeamJob, Shape, UpdateJob,
};
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use std::time::Instant;

/// What runs kernels.
///
/// # Safety
/// Each unsafe method needs a scene and a job whose every address is valid on this processor, for the job's counts.
/// Those that trace also need the scene to be posed, and `features` to be the scene's own in that pose.
pub trait Processor: Send {
    type Buffer: Buffer;

    fn memory(&self) -> &<Self::Buffer as Buffer>::Memory;
    fn ledger(&self) -> &Ledger;
    /// The bytes in use on the whole card, if it is one.
    fn card_bytes(&self) -> Result<Option<u64>>;
    /// Queues one stage of a pose's update. Stages run in the order that they are given.
    unsafe fn update(&self, scene: &KernelScene, job: UpdateJob) -> Result<()>;
    /// Returns once all that is queued is done.
    fn wait(&self) -> Result<()>;
    fn prepare_to_sample(&mut self, features: u32) -> Result<()>;
    /// Lets `sample` leave pixels out while this has a request.
    fn set_interrupt(&mut self, _interrupt: Canceller) {}
    /// Returns once the samples are in the film. `pages` are the scene's, if it has paged images.
    unsafe fn sample(
        &mut self,
        scene: &KernelScene,
        job: SampleJob,
        features: u32,
        pages: Option<&mut PageCache<Self::Buffer>>,
    ) -> Result<()>;
    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob, features: u32) -> Result<()>;
    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()>;
}

/// What a pose is set for.
#[derive(Clone, Copy)]
pub enum PoseRole {
    /// BVHs are to be built in it, and refitted from it for the frames around this time.
    Key(f64),
    /// It is to be traced, and has this key time if it belongs to a frame.
    Traced(Option<f64>),
}

/// The acceleration structures over a scene's buffers.
pub trait Accelerator<P: Processor>: Default + Send {
    const TRAVERSAL: Traversal;

    /// Refuses a scene that has more than it can number.
    fn check_limits(_processor: &P, _scene: &DeviceScene) -> Result<()> {
        Ok(())
    }

    /// Comes before a scene's upload. Unless that `keeps_geometry`, it forgets all that refers to the old buffers.
    fn start_upload(&mut self, keeps_geometry: bool);

    /// Builds what never moves of one shape, and returns its `Shape::handles`.
    ///
    /// # Safety
    /// `shape` must be the upload of `tables`.
    unsafe fn add_shape(
        &mut self,
        _processor: &P,
        _tables: &ShapeTables,
        _shape: &Shape,
    ) -> Result<Ptr<u64>> {
        Ok(Ptr::NULL)
    }

    /// Makes room for what moves, unless that was kept.
    fn finish_upload(&mut self, processor: &P, buffers: &SceneBuffers<P::Buffer>) -> Result<()>;

    /// The key time that it would be given a pose at, before a pose that has this one.
    fn wanted_key_time(&self, _key_time: Option<f64>) -> Option<f64> {
        None
    }

    /// Whether the last `refit` kept the shape of the BVH over the tets.
    fn is_refitted(&self) -> bool {
        true
    }

    /// Brings every BVH to the vertices as they are now, and gives the scene its top level.
    ///
    /// # Safety
    /// `buffers` must be those of the last `finish_upload`, with their vertices posed.
    unsafe fn refit(
        &mut self,
        processor: &P,
        buffers: &mut SceneBuffers<P::Buffer>,
        role: PoseRole,
    ) -> Result<()>;
}

/// The seams of an isolated shape.
struct Seams<B> {
    edges: B,
    count: u32,
    borders: B,
}

/// A device, with the scene that is on it.
pub struct Loaded<P: Processor, A> {
    processor: P,
    accelerator: A,
    buffers: Option<SceneBuffers<P::Buffer>>,
    /// Whether the BVHs fit the vertices of the last pose.
    is_posed: bool,
    film: Option<DeviceArray<Vec4>>,
    spares: Spares,
    seams: Option<Seams<P::Buffer>>,
}

fn misuse(cause: &str) -> Error {
    Error::Bug(format!("a device was {cause}"))
}

fn no_scene() -> Error {
    misuse("used before it had a scene")
}

fn no_film() -> Error {
    misuse("asked for its film before it had one")
}

/// The first index and the length of each part that a long list is taken in.
fn parts(count: usize) -> impl Iterator<Item = (u64, u64)> {
    (0..count).step_by(RAYS_AT_ONCE).map(move |first| (first as u64, RAYS_AT_ONCE.min(count - first) as u64))
}

/// Whether kernels can trace a query with these options.
fn are_traceable(options: u32, has_reference: bool) -> bool {
    use layout::{RAY_KINDS, TRACE_ANY, TRACE_KIND_SHIFT, TRACE_REFERENCE, TRACE_SOLID, TRACE_SOURCE};
    let reference = if has_reference { TRACE_REFERENCE } else { 0 };
    let from_curve = if options & layout::TRACE_FROM_CURVE != 0 {
        layout::TRACE_FROM_CURVE | u32::MAX << layout::TRACE_SEGMENT_SHIFT
    } else {
        0
    };
    let allowed =
        TRACE_ANY | TRACE_SOLID | TRACE_SOURCE | reference | from_curve | RAY_KINDS << TRACE_KIND_SHIFT;
    // Any hit names no fragment, and so has no source.
    let asks_source_of_any = options & TRACE_ANY != 0 && options & TRACE_SOURCE != 0;
    options & !allowed == 0 && !asks_source_of_any
}

impl<P: Processor, A: Accelerator<P>> Loaded<P, A> {
    pub fn new(processor: P) -> Self {
        Self {
            processor,
            accelerator: A::default(),
            buffers: None,
            is_posed: false,
            film: None,
            spares: Spares::default(),
            seams: None,
        }
    }

    fn buffers(&self) -> Result<&SceneBuffers<P::Buffer>> {
        self.buffers.as_ref().ok_or_else(no_scene)
    }

    /// The scene that rays can be traced in, with the features that it needs.
    pub(super) fn posed_scene(&self) -> Result<(KernelScene, u32)> {
        let buffers = self.buffers()?;
        if !self.is_posed || buffers.missing_world_fragments().next().is_some() {
            return Err(misuse("asked to trace before its pose was whole"));
        }
        Ok((buffers.kernel_scene, buffers.features()))
    }

    /// Uploads a pose, and queues the kernels that move every vertex.
    fn animate(&mut self, pose: &Pose) -> Result<()> {
        let buffers = self.buffers.as_mut().ok_or_else(no_scene)?;
        if pose.revision != buffers.tables.revision {
            return Err(misuse("given a pose of another scene"));
        }
        self.is_posed = false;
        buffers.write_pose(pose)?;
        for job in buffers.animation_jobs() {
            // SAFETY: these stages follow only the addresses of the scene's own buffers, by its own indices.
            unsafe { self.processor.update(&buffers.kernel_scene, job) }?;
        }
        Ok(())
    }

    fn move_to(&mut self, pose: &Pose, role: PoseRole) -> Result<PoseTimes> {
        let start = Instant::now();
        self.animate(pose)?;
        self.processor.wait()?;
        let animate = start.elapsed();

        let buffers = self.buffers.as_mut().ok_or_else(no_scene)?;
        // SAFETY: `upload` keeps only buffers that the accelerator has finished with, and they were just posed.
        unsafe { self.accelerator.refit(&self.processor, buffers, role) }?;
        self.processor.wait()?;
        buffers.read_world_wishes()?;
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }

    /// An array that no queued work uses.
    fn array<T: Pod>(&self, count: usize) -> Result<DeviceArray<T>> {
        self.spares.array(count, |bytes| {
            let buffer = P::Buffer::zeroed(self.processor.memory(), bytes)?;
            self.processor.wait().map(|()| buffer)
        })
    }

    /// Queues the work that finds where hits are in a pose. They must be the nearest hits of rays in this scene.
    unsafe fn locate(&mut self, pose: &Pose, hits: &DeviceArray<Hit>) -> Result<DeviceArray<Vec3>> {
        self.animate(pose)?;
        let scene = self.buffers()?.kernel_scene;
        let points = self.array(hits.count())?;
        for (first, count) in parts(hits.count()) {
            let job = UpdateJob {
                hits: hits.pointer().at(first),
                points: points.pointer().at(first),
                stage: layout::STAGE_LOCATE,
                count: count as u32,
                width: 1,
                ..UpdateJob::zeroed()
            };
            // SAFETY: both lists are as long as the job, and the caller vouches for the hits.
            unsafe { self.processor.update(&scene, job) }?;
        }
        Ok(points)
    }

    /// The job for these rows, with a film of their size. It has no samples yet.
    fn film_job(&mut self, rows: Rows) -> Result<SampleJob> {
        let whole = self.buffers()?.tables.sample_job;
        if rows.first >= rows.step.min(whole.height) {
            return Err(misuse("given rows that the frame does not have"));
        }
        let height = (whole.height - rows.first).div_ceil(rows.step);
        let count = whole.width as usize * height as usize * whole.planes as usize;
        let film = match self.film.take().filter(|film| film.count() == count) {
            Some(film) => film,
            None => self.array(count)?,
        };
        let film = self.film.insert(film).pointer();
        Ok(SampleJob { film, first_row: rows.first, row_step: rows.step, height, ..whole })
    }
}

impl<P: Processor, A: Accelerator<P>> Backend for Loaded<P, A> {
    fn upload(&mut self, scene: &DeviceScene) -> Result<()> {
        if scene.traversal != A::TRAVERSAL {
            return Err(misuse("given a scene that was compiled for another kind of device"));
        }
        self.is_posed = false;
        self.seams = None;
        let earlier = self.buffers.take();
        A::check_limits(&self.processor, scene)?;
        let Self { processor, accelerator, .. } = self;
        accelerator.start_upload(earlier.as_ref().is_some_and(|earlier| earlier.has_geometry_of(scene)));
        // SAFETY: `SceneBuffers` passes each shape with the tables that it has uploaded it from.
        let accelerate =
            |tables: &ShapeTables, shape: &Shape| unsafe { accelerator.add_shape(processor, tables, shape) };
        let buffers = SceneBuffers::new(processor.memory(), scene, earlier, accelerate)?;
        accelerator.finish_upload(processor, &buffers)?;
        self.buffers = Some(buffers);
        Ok(())
    }

    fn wanted_key_time(&self, pose: &Pose) -> Option<f64> {
        self.accelerator.wanted_key_time(pose.key_time)
    }

    fn set_key_pose(&mut self, pose: &Pose) -> Result<()> {
        self.move_to(pose, PoseRole::Key(pose.moment.time)).map(drop)
    }

    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let times = self.move_to(pose, PoseRole::Traced(pose.key_time))?;
        self.is_posed = true;
        Ok(times)
    }

    fn is_refitted(&self) -> bool {
        self.accelerator.is_refitted()
    }

    fn missing_world_fragments(&self) -> Vec<usize> {
        self.buffers.iter().flat_map(SceneBuffers::missing_world_fragments).collect()
    }

    fn upload_world_fragments(&mut self) -> Result<()> {
        self.buffers.as_mut().ok_or_else(no_scene)?.upload_world_fragments()
    }

    fn prepare_to_sample(&mut self) -> Result<()> {
        let features = self.buffers()?.features();
        self.processor.prepare_to_sample(features)
    }

    fn add_samples(&mut self, Samples { numbers, seed, rows }: Samples) -> Result<()> {
        let (scene, features) = self.posed_scene()?;
        let job = self.film_job(rows)?;
        if numbers.is_empty() {
            return Ok(());
        }
        let job = SampleJob { first_sample: numbers.start, sample_count: numbers.len() as u32, seed, ..job };
        // SAFETY: the scene is posed, and the film has the size and the planes that the scene's own job states.
        let mut sample =
            |pages: Option<&mut PageCache<_>>| unsafe { self.processor.sample(&scene, job, features, pages) };
        match self.buffers.as_mut().and_then(|buffers| buffers.pages.as_mut()) {
            Some(pages) => pages.guard(|pages| sample(Some(pages))),
            None => sample(None),
        }
    }

    fn set_interrupt(&mut self, interrupt: Canceller) {
        self.processor.set_interrupt(interrupt);
    }

    fn film(&self) -> Result<&DeviceArray<Vec4>> {
        self.film.as_ref().ok_or_else(no_film)
    }

    fn take_film(&mut self) -> Result<DeviceArray<Vec4>> {
        self.film.take().ok_or_else(no_film)
    }

    fn restore_film(&mut self, rows: Rows, sums: &[Vec4]) -> Result<()> {
        self.film_job(rows)?;
        let film = self.film.as_mut().filter(|film| film.count() == sums.len());
        film.ok_or_else(|| misuse("given the sums of another film"))?.write(0, sums)
    }

    fn trace(&mut self, queries: &[RayQuery]) -> Result<Vec<Hit>> {
        let (scene, features) = self.posed_scene()?;
        let has_reference = self.buffers()?.tables.with_reference;
        if !queries.iter().all(|query| are_traceable(query.options, has_reference)) {
            return Err(misuse("given a ray with options that its scene cannot be traced with"));
        }
        let count = queries.len() as u64;
        let uploaded = P::Buffer::holding(self.processor.memory(), queries)?;
        let hits = P::Buffer::array::<Hit>(self.processor.memory(), count)?;
        let job = RayJob { queries: uploaded.pointer(), hits: hits.pointer(), count };
        // SAFETY: the scene is posed and has what the options ask for, and both lists are as long as the job.
        unsafe { self.processor.trace(&scene, job, features) }?;
        hits.read()
    }

    fn ray_list(&mut self, count: usize) -> Result<RayList> {
        self.array(count).map(RayList)
    }

    fn trace_and_locate(
        &mut self,
        RayList(queries): RayList,
        poses: &mut dyn Iterator<Item = Pose>,
    ) -> Result<LocatedHits> {
        let (scene, features) = self.posed_scene()?;
        if !self.spares.has_lent(&queries) {
            return Err(misuse("given the rays of another device"));
        }
        let hits = self.array(queries.count())?;
        let traced = parts(queries.count()).try_for_each(|(first, count)| {
            let job = RayJob { queries: queries.pointer().at(first), hits: hits.pointer().at(first), count };
            // SAFETY: the scene is posed, a `RayList` asks nothing else of it, and both lists are as long as the job.
            unsafe { self.processor.trace(&scene, job, features) }
        });
        // SAFETY: these are the hits of a `RayList`, and the scene is as it was.
        let points = traced.and_then(|()| poses.map(|pose| unsafe { self.locate(&pose, &hits) }).collect());
        // Even after a failure, no kernel may be left with an array.
        self.processor.wait()?;
        Ok(LocatedHits { hits, points: points? })
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.buffers()?.posed_vertices()
    }

    #[cfg(test)]
    fn copy_records(&self) -> Result<(Vec<layout::DeformingCopy>, Vec<layout::RigidCopy>)> {
        self.buffers()?.copy_records()
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        let tables = &self.buffers()?.tables;
        let shape = tables.shapes.first().filter(|_| tables.with_reference);
        let shape = shape.ok_or_else(|| misuse("given seams for a scene that is not an isolated shape"))?;
        let triangles = shape.mesh.triangles.len();
        let is_tet = |tet: u32| tet < shape.constants.tet_count;
        let is_of_shape = |seam: &Seam| {
            let partner_fits = seam.partner_tet == layout::NONE || is_tet(seam.partner_tet);
            is_tet(seam.tet) && partner_fits && (seam.source as usize) < triangles
        };
        let count = u32::try_from(seams.len()).unwrap_or_default();
        if count == 0 || borders.len() != triangles || !seams.iter().all(is_of_shape) {
            return Err(misuse("given the seams of another cage"));
        }
        let memory = self.processor.memory();
        let edges = P::Buffer::holding(memory, seams)?;
        self.seams = Some(Seams { edges, count, borders: P::Buffer::holding(memory, borders)? });
        Ok(())
    }

    fn test_seams(&mut self, test: SeamTest) -> Result<SeamCounts> {
        let (scene, _) = self.posed_scene()?;
        let seams = self.seams.as_ref().ok_or_else(|| misuse("asked to test seams before it had any"))?;
        let counts = P::Buffer::array::<SeamCounts>(self.processor.memory(), 1)?;
        let job = SeamJob {
            seams: seams.edges.pointer(),
            borders: seams.borders.pointer(),
            counts: counts.pointer(),
            seam_count: seams.count,
            closed: test.is_closed.into(),
            seed: test.seed,
            aimed: test.aimed,
            bundles: test.bundles.into(),
        };
        // SAFETY: the scene is posed, and `load_seams` has checked that it is an isolated shape with these seams.
        unsafe { self.processor.test_seams(&scene, job) }?;
        Ok(counts.read()?[0])
    }

    fn memory(&self) -> Result<MemoryUse> {
        let ledger = self.processor.ledger();
        let pages = self.buffers.as_ref().and_then(|buffers| buffers.pages.as_ref());
        Ok(MemoryUse {
            held: ledger.held(),
            peak: ledger.peak(),
            card: self.processor.card_bytes()?,
            texture_bytes_read: pages.map_or(0, |pages| pages.bytes_read),
        })
    }

    #[cfg(test)]
    fn allocated_bytes(&self) -> u64 {
        self.processor.ledger().allocated()
    }
}
