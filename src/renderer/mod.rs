//! The [`Renderer`], which owns a scene and its devices, and renders frames and sequences of it.
//!
//! A frame's pixels depend only on the scene, the frame's number and the seed: never on other frames, on earlier
//! edits, on threads, or on how its samples were batched. A time limit alone breaks that.

mod bands;
mod catchers;
mod centre_passes;
mod deep;
pub mod denoise;
mod develop;
mod film_parts;
mod frame;
mod group;
mod mattes;
mod progressive;
mod rays;
pub mod sequence;
mod shutter;
mod worker;

pub use frame::{FrameObserver, FrameTimes, RenderedFrame};
pub use progressive::PictureSoFar;
pub use rays::{PosedScene, WorldHit, WorldRay};
pub use worker::Worker;

use crate::cancel::Canceller;
use crate::compile::{CompiledScene, DeviceKind, Purpose};
use crate::device::{Denoiser, Device, MemoryUse};
use crate::error::{Error, Result};
use crate::output::{Film, FrameMetadata};
use crate::scene::{Scene, SceneEditor};
use crate::threads;
use group::DeviceGroup;
use mattes::Manifests;
use progressive::Progressive;
use std::time::Duration;

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// A scene that can be edited and rendered, with the devices that render it.
pub struct Renderer {
    compiled: CompiledScene,
    /// Never empty. The first is the lead.
    devices: Vec<Device>,
    /// One for each device, once the scene has been loaded.
    workers: Vec<Worker>,
    /// Whether the workers have every edit.
    is_loaded: bool,
    /// The estimated bytes on the host of the tables that the workers have.
    host_tables: u64,
    /// A denoiser for the lead, until that has a worker.
    early_denoiser: Option<Box<dyn Denoiser>>,
    /// Whether a sequence may sample a frame into a second film while the last is developed. By default cards do, and
    /// the CPU does not, since it would only take turns at both jobs.
    pub allows_second_film: bool,
    manifests: Manifests,
    /// For each number that a hit can name, the copy's index in the scene. It is listed when rays first need it.
    hit_copies: Option<Vec<u32>>,
    canceller: Canceller,
    /// The frame that was last cancelled, with its samples so far.
    cancelled: Option<(i32, Film)>,
    progressive: Progressive,
}

/// Passes on a lone frame's progress, and keeps its film if it is cancelled.
struct LoneFrame<'a> {
    progress: &'a mut dyn FnMut(u32),
    canceller: Canceller,
    kept: Option<Film>,
}

impl FrameObserver for LoneFrame<'_> {
    fn after_batch(&mut self, samples: u32, _: Duration) -> bool {
        (self.progress)(samples);
        self.canceller.is_cancelled()
    }

    fn keep(&mut self, film: Film) -> Result<()> {
        let cause = format!("the render was cancelled after {} samples", film.samples);
        self.kept = Some(film);
        Err(Error::Cancelled(cause))
    }
}

impl Renderer {
    /// Takes a scene and a device. Nothing is uploaded until it is needed, or until `load`.
    pub fn new(compiled: CompiledScene, device: Device) -> Self {
        Self::on_devices(compiled, vec![device])
    }

    /// The same for one or more devices, which share the work.
    pub fn on_devices(compiled: CompiledScene, devices: Vec<Device>) -> Self {
        assert!(!devices.is_empty(), "a renderer needs a device");
        Self {
            allows_second_film: devices[0].kind() != DeviceKind::Cpu,
            compiled,
            devices,
            workers: vec![],
            is_loaded: false,
            host_tables: 0,
            early_denoiser: None,
            manifests: Manifests::default(),
            hit_copies: None,
            canceller: Canceller::default(),
            cancelled: None,
            progressive: Progressive::default(),
        }
    }

    /// Takes the denoiser that its lead device would otherwise start before the first frame.
    pub fn with_denoiser(self, early_denoiser: Option<Box<dyn Denoiser>>) -> Self {
        Self { early_denoiser, ..self }
    }

    pub fn compiled(&self) -> &CompiledScene {
        &self.compiled
    }

    /// Frees the devices and the tables that were made for them.
    pub fn into_compiled(mut self) -> CompiledScene {
        self.compiled.forget_tables();
        self.compiled
    }

    pub fn scene(&self) -> &Scene {
        self.compiled.scene()
    }

    pub fn lead_device(&self) -> &Device {
        &self.devices[0]
    }

    pub fn canceller(&self) -> &Canceller {
        &self.canceller
    }

    /// Opens the scene to edits, which reach the devices when those are next used.
    pub fn edit(&mut self) -> SceneEditor<'_> {
        self.is_loaded = false;
        self.compiled.edit()
    }

    /// Compiles any edits, and uploads the tables that the devices lack. A scene that does not fit is refused first.
    pub fn load(&mut self) -> Result<()> {
        self.load_for(Purpose::Frames)
    }

    fn load_for(&mut self, purpose: Purpose) -> Result<()> {
        if self.is_loaded {
            return Ok(());
        }
        self.progressive = Progressive::default();
        if self.compiled.update()? {
            self.hit_copies = None;
            self.cancelled = None;
        }
        for (index, device) in self.devices.iter().enumerate() {
            let memory = self.workers.get(index).map(|worker| worker.backend.memory()).transpose()?;
            worker::check_device(&self.compiled, device, memory.map_or(0, |memory| memory.held))?;
        }
        let on_host = self.compiled.host_estimate(self.lead_device().kind(), purpose);
        on_host.check((!self.workers.is_empty()).then_some(self.host_tables))?;
        self.host_tables = on_host.tables();

        // If anything fails from here on, no worker is left, and the next call starts afresh.
        let mut earlier_workers = std::mem::take(&mut self.workers).into_iter();
        let mut uploads = Vec::new();
        for device in &self.devices {
            let tables = self.compiled.device_scene(device.kind().traversal())?;
            uploads.push((device, earlier_workers.next(), tables));
        }
        self.workers = threads::on_each(uploads, |(device, earlier, tables)| match earlier {
            Some(mut worker) => worker.update(tables).map(|()| worker),
            None if purpose == Purpose::Frames => Worker::for_frames(device, tables),
            None => Worker::new(device, tables),
        })?;
        if let Some(denoiser) = self.early_denoiser.take() {
            self.workers[0].set_denoiser(Some(denoiser), &self.compiled.scene().settings);
        }
        self.manifests = Manifests::new(self.scene());
        self.is_loaded = true;
        Ok(())
    }

    /// Loads the scene with the levels of detail and the overlaps that this frame is rendered with.
    fn load_at(&mut self, frame: i32, purpose: Purpose) -> Result<()> {
        if self.compiled.enter_block_of(frame) {
            self.is_loaded = false;
        }
        self.load_for(purpose)
    }

    /// Loads the scene, and makes groups of this many devices, each ready to render frames.
    fn groups(&mut self, devices_in_each: usize) -> Result<Vec<DeviceGroup<'_>>> {
        self.load()?;
        self.progressive = Progressive::default();
        let chunks = self.workers.chunks_mut(devices_in_each);
        let groups = chunks.map(|workers| DeviceGroup::new(&self.compiled, &self.manifests, workers));
        threads::on_each(groups, |mut group| group.prepare_to_sample().map(|()| group))
    }

    /// Whether the devices should sample each frame of a sequence while the last one's film is developed.
    ///
    /// That pays where there are passes to develop, and the devices have ample room for another film.
    fn gains_by_second_film(&self) -> Result<bool> {
        /// The free memory that counts as ample, over that of a frame. The first film may not be allocated yet.
        const AMPLE_FRAMES: u64 = 3;
        let layout = self.compiled.film_layout();
        let centre_bytes = self.compiled.centre_pass_bytes();
        if !self.allows_second_film || (layout.planes == 1 && centre_bytes == 0) {
            return Ok(false);
        }
        let free: Vec<u64> = self.devices.iter().map(Device::free_memory).collect::<Result<_>>()?;
        Ok(free.into_iter().all(|free| free >= AMPLE_FRAMES * (layout.bytes() + centre_bytes) as u64))
    }

    /// Loads the scene, and makes all the devices ready to share a frame.
    pub fn group(&mut self) -> Result<DeviceGroup<'_>> {
        Ok(self.groups(self.devices.len())?.remove(0))
    }

    /// Loads the scene, and lends the lead device to a job that traces rays of its own.
    pub fn lead(&mut self) -> Result<(&mut Worker, &CompiledScene)> {
        self.load_for(Purpose::Rays)?;
        self.progressive.posed_at = None;
        Ok((&mut self.workers[0], &self.compiled))
    }

    /// Moves every copy to a frame, for rays to be traced.
    pub fn pose(&mut self, frame: i32) -> Result<PosedScene<'_>> {
        self.load_at(frame, Purpose::Rays)?;
        self.progressive.posed_at = None;
        let compiled = &self.compiled;
        let hit_copies = self.hit_copies.get_or_insert_with(|| {
            compiled.arrangement().hit_targets(compiled.scene()).map(|(copy, _)| copy).collect()
        });
        PosedScene::new(&mut self.workers[0], compiled, hit_copies, frame)
    }

    pub fn render(&mut self, frame: i32) -> Result<RenderedFrame> {
        self.render_with_progress(frame, &mut |_| ())
    }

    /// Renders a frame, and tells `progress` how many samples a pixel has after each batch.
    ///
    /// If this frame was the last to be cancelled, and nothing has been edited since, it goes on from there.
    pub fn render_with_progress(
        &mut self,
        frame: i32,
        progress: &mut dyn FnMut(u32),
    ) -> Result<RenderedFrame> {
        if self.canceller.take_request() {
            return Err(Error::Cancelled("the render was cancelled before it began".into()));
        }
        self.load_at(frame, Purpose::Frames)?;
        let earlier =
            self.cancelled.take().filter(|&(cancelled, _)| cancelled == frame).map(|(_, film)| film);
        let mut observer = LoneFrame { progress, canceller: self.canceller.clone(), kept: None };
        let outcome = self.group()?.render(frame, earlier, &mut observer);
        if let Some(film) = observer.kept {
            self.canceller.take_request();
            self.cancelled = Some((frame, film));
        }
        outcome
    }

    /// What the file of one of its frames would say, with no stamp and no timings.
    pub fn metadata(&self, frame: i32) -> FrameMetadata {
        let warnings = &self.compiled().context().warnings;
        FrameMetadata::new(self.scene(), frame, self.lead_device().kind().name(), warnings)
    }

    /// Loads the scene, and gives the memory of the device that has held the most.
    pub fn memory(&mut self) -> Result<MemoryUse> {
        self.load()?;
        let uses: Vec<MemoryUse> =
            self.workers.iter().map(|worker| worker.backend.memory()).collect::<Result<_>>()?;
        Ok(uses.into_iter().max_by_key(|memory| memory.peak).expect("there is a device"))
    }
}
