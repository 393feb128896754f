//! Renders frames. A frame's pixels depend only on the shot, the frame's number and the seed: never
//! on other frames, on threads, or on how its samples were batched. A time limit alone breaks that.

mod data;
mod develop;
mod mattes;
mod shutter;

use crate::backend::{Backend, Denoiser, Device, MemoryUse};
use crate::error::Result;
use crate::layout::SampleJob;
use crate::output::{Film, Manifest};
use crate::pack::Packed;
use develop::Sums;
use std::time::{Duration, Instant};

/// Batches grow to about this long, to keep the device busy and the progress bar moving.
const BATCH_SECONDS: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
pub struct FrameTimes {
    /// These two are summed over the shutter.
    pub animate: Duration,
    pub build: Duration,
    pub trace: Duration,
    /// Reading the film, the data passes, and denoising.
    pub finish: Duration,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub struct Renderer<'a> {
    packed: &'a Packed<'a>,
    backend: Box<dyn Backend + 'a>,
    denoiser: Option<Box<dyn Denoiser>>,
    /// `None` if each frame needs its own.
    manifests: Option<Vec<Manifest>>,
    batch: u32,
}

impl<'a> Renderer<'a> {
    pub fn new(device: &Device, packed: &'a Packed) -> Result<Self> {
        let (mut backend, settings) = (device.load(packed)?, &packed.shot.settings);
        let denoiser = device.denoiser(settings.denoise, settings.window().size)?;
        backend.prepare_to_sample()?;
        Ok(Self { packed, backend, denoiser, manifests: mattes::whole_manifests(packed.shot), batch: 1 })
    }

    fn stand(&mut self, frame: i32, offset: f64, times: &mut FrameTimes) -> Result<()> {
        let start = Instant::now();
        let pose = self.packed.pose_near(frame, offset);
        times.animate += start.elapsed();
        let posing = self.backend.set_pose(&pose)?;
        (times.animate, times.build) = (times.animate + posing.animate, times.build + posing.build);
        Ok(())
    }

    /// Leaves the job's first sample at the number that were taken.
    fn expose(&mut self, frame: i32, job: &mut SampleJob, progress: impl Fn(u32)) -> Result<FrameTimes> {
        let (settings, opened, mut times) =
            (self.packed.shot.settings, Instant::now(), FrameTimes::default());
        let left =
            || settings.time_limit.map_or(f64::INFINITY, |limit| limit - opened.elapsed().as_secs_f64());
        if settings.noise > 0.0 {
            // The last frame ended with few pixels at work.
            self.batch = 1;
        }
        for slice in shutter::slices(&settings) {
            self.stand(frame, slice.offset, &mut times)?;
            while job.first_sample < slice.end {
                job.sample_count = self.batch.min(slice.end - job.first_sample);
                let start = Instant::now();
                self.backend.add_samples(*job)?;
                let taken = start.elapsed();
                times.trace += taken;
                job.first_sample += job.sample_count;
                progress(job.sample_count);
                let rate = f64::from(job.sample_count) / taken.as_secs_f64();
                self.batch = ((BATCH_SECONDS.min(left()) * rate) as u32).clamp(1, 4096);
                if left() <= 0.0 {
                    progress(settings.samples - job.first_sample);
                    return Ok(times);
                }
            }
        }
        Ok(times)
    }

    /// `progress` is told how many samples a pixel each batch added.
    pub fn frame(&mut self, frame: i32, progress: impl Fn(u32)) -> Result<(Film, FrameTimes)> {
        let (packed, mut job) = (self.packed, self.packed.job(frame));
        let (times, start) = (self.expose(frame, &mut job, progress)?, Instant::now());
        let mut film = Sums::new(self.backend.film()?, job)
            .develop(&packed.shot.settings, self.denoiser.as_deref_mut())?;
        film.channels.extend(data::channels(&mut *self.backend, packed, frame)?);
        film.manifests = self.manifests.clone().unwrap_or_else(|| mattes::seen_manifests(packed.shot, &film));
        Ok((film, FrameTimes { finish: start.elapsed(), ..times }))
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.backend
    }

    pub fn memory(&self) -> Result<MemoryUse> {
        self.backend.memory()
    }
}
