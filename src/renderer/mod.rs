//! Renders frames. A frame's pixels depend only on the shot, the frame's number and the seed: never
//! on other frames, on threads, or on how its samples were batched. A time limit alone breaks that.

mod data;
mod develop;
mod mattes;
mod rays;
mod shutter;

pub use rays::first_hits;

use crate::compile::Packed;
use crate::device::{Backend, Denoiser, Device, MemoryUse};
use crate::error::Result;
use crate::layout::SampleJob;
use crate::output::{Film, FrameImage, Manifest};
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

impl FrameTimes {
    pub fn total(&self) -> Duration {
        self.animate + self.build + self.trace + self.finish
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Follows a frame as it is sampled.
pub trait Watcher {
    /// After each batch, which took this long. Returns whether it wants to be given the exposure.
    fn has_sampled(&mut self, samples: u32, batch: Duration) -> bool;
    fn keep(&mut self, exposure: Film) -> Result<()>;
}

struct Progress<F>(F);

impl<F: Fn(u32)> Watcher for Progress<F> {
    fn has_sampled(&mut self, samples: u32, _: Duration) -> bool {
        self.0(samples);
        false
    }

    fn keep(&mut self, _: Film) -> Result<()> {
        Ok(())
    }
}

/// The frame so far, with no denoising and none of the passes that need rays of their own.
pub fn snapshot(packed: &Packed, frame: i32, exposure: Film) -> Result<FrameImage> {
    let job = SampleJob { first_sample: exposure.samples, ..packed.job(frame) };
    Sums::new(exposure.sums, job).develop(&packed.scene.settings, None)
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
        Self::on(device.load(packed)?, device, packed)
    }

    /// The device is the back end's, or its lead's.
    pub fn on(mut backend: Box<dyn Backend + 'a>, device: &Device, packed: &'a Packed) -> Result<Self> {
        let settings = &packed.scene.settings;
        let denoiser = device.denoiser(settings.denoise, settings.window().size)?;
        backend.prepare_to_sample()?;
        Ok(Self { packed, backend, denoiser, manifests: mattes::whole_manifests(packed.scene), batch: 1 })
    }

    fn stand(&mut self, frame: i32, offset: f64, times: &mut FrameTimes) -> Result<()> {
        let start = Instant::now();
        let pose = self.packed.pose_near(frame, offset);
        times.animate += start.elapsed();
        let posing = self.backend.set_pose(&pose)?;
        (times.animate, times.build) = (times.animate + posing.animate, times.build + posing.build);
        Ok(())
    }

    /// Leaves the job's first sample at the number that were taken. `spent` is of the time limit.
    fn expose(
        &mut self,
        frame: i32,
        job: &mut SampleJob,
        spent: f64,
        watcher: &mut dyn Watcher,
    ) -> Result<FrameTimes> {
        let (settings, opened, mut times) =
            (self.packed.scene.settings, Instant::now(), FrameTimes::default());
        let seconds = || spent + opened.elapsed().as_secs_f64();
        let left = || settings.time_limit.map_or(f64::INFINITY, |limit| limit - seconds());
        if settings.noise > 0.0 {
            // The last frame ended with few pixels at work.
            self.batch = 1;
        }
        let resumed_at = job.first_sample;
        for slice in shutter::slices(&settings).filter(|slice| slice.end > resumed_at) {
            let mut last = Instant::now();
            self.stand(frame, slice.offset, &mut times)?;
            while job.first_sample < slice.end {
                job.sample_count = self.batch.min(slice.end - job.first_sample);
                let start = Instant::now();
                self.backend.add_samples(*job)?;
                let taken = start.elapsed();
                times.trace += taken;
                job.first_sample += job.sample_count;
                let rate = f64::from(job.sample_count) / taken.as_secs_f64();
                self.batch = ((BATCH_SECONDS.min(left()) * rate) as u32).clamp(1, 4096);
                if watcher.has_sampled(job.first_sample, last.elapsed()) {
                    watcher.keep(Film {
                        sums: self.backend.film()?,
                        samples: job.first_sample,
                        seconds: seconds(),
                    })?;
                }
                if left() <= 0.0 {
                    return Ok(times);
                }
                last = Instant::now();
            }
        }
        Ok(times)
    }

    /// `progress` is told how many samples a pixel has after each batch.
    pub fn frame(&mut self, frame: i32, progress: impl Fn(u32)) -> Result<(FrameImage, FrameTimes)> {
        self.resume(frame, None, &mut Progress(progress))
    }

    /// An earlier exposure must be of this very frame.
    pub fn resume(
        &mut self,
        frame: i32,
        earlier: Option<Film>,
        watcher: &mut dyn Watcher,
    ) -> Result<(FrameImage, FrameTimes)> {
        let (packed, mut job, mut spent) = (self.packed, self.packed.job(frame), 0.0);
        if let Some(Film { sums, samples, seconds }) = earlier {
            self.backend.restore_film(job, &sums)?;
            (job.first_sample, spent) = (samples, seconds);
        }
        let (times, start) = (self.expose(frame, &mut job, spent, watcher)?, Instant::now());
        let mut film = Sums::new(self.backend.film()?, job)
            .develop(&packed.scene.settings, self.denoiser.as_deref_mut())?;
        film.channels.extend(data::channels(&mut *self.backend, packed, frame)?);
        film.manifests =
            self.manifests.clone().unwrap_or_else(|| mattes::seen_manifests(packed.scene, &film));
        Ok((film, FrameTimes { finish: start.elapsed(), ..times }))
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.backend
    }

    pub fn memory(&self) -> Result<MemoryUse> {
        self.backend.memory()
    }
}
