//! Renders frames. A frame's pixels depend only on the shot, the frame's number and the seed: never
//! on other frames, on threads, or on how its samples were batched.

use crate::backend::{Backend, Device, MemoryUse};
use crate::error::Result;
use crate::layout::SampleJob;
use crate::output::Film;
use crate::pack::Packed;
use crate::random::Random;
use bytemuck::Zeroable;
use std::time::{Duration, Instant};

/// Batches grow to about this long, to keep the device busy and the progress bar moving.
const BATCH_SECONDS: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub struct FrameTimes {
    pub animate: Duration,
    pub build: Duration,
    pub trace: Duration,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub struct Renderer<'a> {
    packed: &'a Packed<'a>,
    backend: Box<dyn Backend + 'a>,
    batch: u32,
}

impl<'a> Renderer<'a> {
    pub fn new(device: &Device, packed: &'a Packed) -> Result<Self> {
        let mut backend = device.load(packed)?;
        backend.prepare_to_sample()?;
        Ok(Self { packed, backend, batch: 1 })
    }

    /// `progress` is told how many samples a pixel each batch added.
    pub fn frame(&mut self, frame: i32, progress: impl Fn(u32)) -> Result<(Film, FrameTimes)> {
        let (shot, start) = (self.packed.shot, Instant::now());
        let (settings, pose) = (shot.settings, self.packed.pose_of_frame(frame));
        let on_host = start.elapsed();
        let posing = self.backend.set_pose(&pose)?;

        let mut job = SampleJob {
            width: settings.size.width,
            height: settings.size.height,
            seed: Random::new(settings.seed, frame as u64).bits() as u32,
            bounces: settings.bounces,
            transparent: settings.transparent.into(),
            ..SampleJob::zeroed()
        };
        let mut trace = Duration::ZERO;
        while job.first_sample < settings.samples {
            job.sample_count = self.batch.min(settings.samples - job.first_sample);
            let start = Instant::now();
            self.backend.add_samples(job)?;
            let taken = start.elapsed();
            self.batch =
                ((BATCH_SECONDS / taken.as_secs_f64() * f64::from(job.sample_count)) as u32).clamp(1, 4096);
            trace += taken;
            job.first_sample += job.sample_count;
            progress(job.sample_count);
        }
        let mut pixels = self.backend.film()?;
        pixels.iter_mut().for_each(|sum| *sum /= settings.samples as f32);
        Ok((
            Film { size: settings.size, pixels },
            FrameTimes { animate: on_host + posing.animate, build: posing.build, trace },
        ))
    }

    /// It stands in the pose of the last frame.
    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.backend
    }

    pub fn memory(&self) -> Result<MemoryUse> {
        self.backend.memory()
    }
}
