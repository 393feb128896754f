//! One device with a compiled scene on it.

use crate::compile::{CompiledScene, DeviceKind, DeviceScene, Pose, Purpose};
use crate::device::{Backend, Denoiser, Device, PoseTimes};
use crate::error::Result;
use crate::scene::{Denoise, Settings, Size};
use crate::threads;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A denoiser, which whatever thread finishes a frame may use.
pub(super) type SharedDenoiser = Arc<Mutex<Box<dyn Denoiser>>>;

/// A device that holds the tables of a compiled scene. Whoever poses it must bring that same scene.
pub struct Worker {
    pub device: Device,
    pub backend: Box<dyn Backend>,
    tables: DeviceScene,
    /// Only a worker that has finished frames has one.
    pub(super) denoiser: Option<SharedDenoiser>,
    /// The choice and the size that it was started for.
    denoiser_for: Option<(Denoise, Size)>,
    /// How many samples its group takes in its next batch.
    pub(super) batch_samples: u32,
}

/// Refuses a scene that a GPU cannot number or hold, where it would take the place of `held` bytes.
pub(super) fn check_device(compiled: &CompiledScene, device: &Device, held: u64) -> Result<()> {
    if device.kind() == DeviceKind::Cpu {
        return Ok(());
    }
    device.check_instances(compiled.arrangement())?;
    compiled.estimate(device.kind()).check(device.free_memory()? + held)
}

impl Worker {
    /// Puts a scene on a device, for a job that only borrows the scene and never edits it.
    pub fn load(device: &Device, compiled: &mut CompiledScene) -> Result<Self> {
        check_device(compiled, device, 0)?;
        compiled.host_estimate(device.kind(), Purpose::Rays).check(None)?;
        Self::new(device, compiled.device_scene(device.kind().traversal())?)
    }

    pub(super) fn new(device: &Device, tables: DeviceScene) -> Result<Self> {
        let mut backend = device.backend()?;
        backend.upload(&tables)?;
        Ok(Self {
            device: device.clone(),
            backend,
            tables,
            denoiser: None,
            denoiser_for: None,
            batch_samples: 1,
        })
    }

    /// The same, while another thread loads the kernels that will sample the scene.
    pub(super) fn for_frames(device: &Device, tables: DeviceScene) -> Result<Self> {
        if device.kind() == DeviceKind::Cpu {
            return Self::new(device, tables);
        }
        let preload = || {
            device.preload_sampling(&tables);
            Ok(())
        };
        threads::beside(|| Self::new(device, tables.clone()), preload).0
    }

    /// Replaces its tables with those of the edited scene.
    pub fn update(&mut self, tables: DeviceScene) -> Result<()> {
        self.backend.upload(&tables)?;
        self.tables = tables;
        self.batch_samples = 1;
        Ok(())
    }

    pub fn tables(&self) -> &DeviceScene {
        &self.tables
    }

    /// Takes the denoiser that was started for these settings.
    pub(super) fn set_denoiser(&mut self, denoiser: Option<Box<dyn Denoiser>>, settings: &Settings) {
        self.denoiser = denoiser.map(|denoiser| Arc::new(Mutex::new(denoiser)));
        self.denoiser_for = Some((settings.denoise, settings.window().size));
    }

    /// Starts the denoiser that these settings ask for, unless it has that one.
    pub(super) fn start_denoiser(&mut self, settings: &Settings) -> Result<()> {
        let size = settings.window().size;
        if self.denoiser_for != Some((settings.denoise, size)) {
            let denoiser = self.device.denoiser(settings.denoise, size)?;
            self.set_denoiser(denoiser, settings);
        }
        Ok(())
    }

    /// Whether an earlier frame is still to be denoised, perhaps in a turn at this worker's card.
    pub(super) fn has_lent_denoiser(&self) -> bool {
        let is_lent = self.denoiser.as_ref().is_some_and(|denoiser| Arc::strong_count(denoiser) > 1);
        is_lent && self.device.kind() != DeviceKind::Cpu
    }

    /// Moves every copy, so that rays can be traced. Whatever else the device needs for that counts as building.
    pub fn set_pose(&mut self, compiled: &CompiledScene, pose: &Pose) -> Result<PoseTimes> {
        let start = Instant::now();
        if let Some(key_time) = self.backend.wanted_key_time(pose) {
            self.backend.set_key_pose(&compiled.pose(key_time))?;
        }
        let animate = self.backend.set_pose(pose)?.animate;

        // A tet that has gone flat in this pose is traced in world space, with fragments of its own.
        let missing = self.backend.missing_world_fragments();
        if !missing.is_empty() {
            for shape in missing {
                compiled.add_world_fragments(&self.tables, shape)?;
            }
            self.backend.upload_world_fragments()?;
        }
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }
}
