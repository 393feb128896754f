//! Renders one frame: it poses each slice of the shutter, samples it in batches, and develops the film.

use super::group::DeviceGroup;
use super::{centre_passes, develop, shutter};
use crate::compile::sample_seed;
use crate::error::Result;
use crate::output::{Film, FrameImage};
use std::time::{Duration, Instant};

/// Batches grow to about this long, to keep the device busy and the progress bar moving.
const BATCH_SECONDS: f64 = 0.5;
const MAX_BATCH_SAMPLES: u32 = 4096;

/// Where a frame's time went.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameTimes {
    /// Moving the vertices, summed over the shutter.
    pub animate: Duration,
    /// Building and refitting BVHs, summed over the shutter.
    pub build: Duration,
    pub trace: Duration,
    /// Reading the film, tracing the passes that have rays of their own, and denoising.
    pub finish: Duration,
}

impl FrameTimes {
    pub fn total(&self) -> Duration {
        self.animate + self.build + self.trace + self.finish
    }
}

/// A finished frame, and what it took.
pub struct RenderedFrame {
    pub image: FrameImage,
    pub times: FrameTimes,
}

/// What follows a frame as it is sampled.
pub trait FrameObserver {
    /// Hears how many samples a pixel has now, and how long the last batch took. Returns whether it wants the film.
    fn after_batch(&mut self, samples: u32, batch: Duration) -> bool;
    /// Takes the film that it asked for. An error stops the frame.
    fn keep(&mut self, film: Film) -> Result<()>;
}

/// How far a frame's sampling has come.
struct Progress {
    samples: u32,
    /// The seconds that an earlier run spent on it.
    earlier_seconds: f64,
    start: Instant,
    time_limit: Option<f64>,
    times: FrameTimes,
}

impl Progress {
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.start.elapsed().as_secs_f64()
    }

    fn seconds_left(&self) -> f64 {
        self.time_limit.map_or(f64::INFINITY, |limit| limit - self.seconds())
    }
}

impl DeviceGroup<'_> {
    fn pose_slice(&mut self, frame: i32, offset: f64, times: &mut FrameTimes) -> Result<()> {
        let start = Instant::now();
        let pose = self.compiled.pose_of_frame(frame, offset);
        times.animate += start.elapsed();
        let on_device = self.set_pose(&pose)?;
        times.animate += on_device.animate;
        times.build += on_device.build;
        Ok(())
    }

    /// Takes one batch, up to the sample `end` at most, and sizes the next by how long it took.
    fn sample_batch(&mut self, seed: u32, end: u32, progress: &mut Progress) -> Result<()> {
        let count = self.lead().batch_samples.min(end - progress.samples);
        let start = Instant::now();
        self.add_samples(progress.samples..progress.samples + count, seed)?;
        let taken = start.elapsed();
        progress.times.trace += taken;
        progress.samples += count;

        let samples_per_second = f64::from(count) / taken.as_secs_f64();
        let next_seconds = BATCH_SECONDS.min(progress.seconds_left());
        self.lead().batch_samples = ((next_seconds * samples_per_second) as u32).clamp(1, MAX_BATCH_SAMPLES);
        Ok(())
    }

    /// Samples until every pixel has its samples, or the time is up.
    fn sample(
        &mut self,
        frame: i32,
        progress: &mut Progress,
        observer: &mut dyn FrameObserver,
    ) -> Result<()> {
        let settings = self.compiled.scene().settings;
        let seed = sample_seed(&settings, frame);
        if settings.noise > 0.0 {
            // The last frame ended with few pixels at work, so its batches say nothing about this one's.
            self.lead().batch_samples = 1;
        }
        let resumed_at = progress.samples;
        for slice in shutter::slices(&settings).filter(|slice| slice.end > resumed_at) {
            let mut batch_start = Instant::now();
            self.pose_slice(frame, slice.offset, &mut progress.times)?;
            while progress.samples < slice.end {
                self.sample_batch(seed, slice.end, progress)?;
                if observer.after_batch(progress.samples, batch_start.elapsed()) {
                    let sums = self.read_film()?;
                    observer.keep(Film { sums, samples: progress.samples, seconds: progress.seconds() })?;
                }
                if progress.seconds_left() <= 0.0 {
                    return Ok(());
                }
                batch_start = Instant::now();
            }
        }
        Ok(())
    }

    fn finish(&mut self, frame: i32, progress: &Progress) -> Result<FrameImage> {
        let compiled = self.compiled;
        let film = Film { sums: self.read_film()?, samples: progress.samples, seconds: progress.seconds() };
        let mut image = develop(compiled, frame, film, self.lead().denoiser.as_deref_mut())?;
        image.channels.extend(centre_passes::channels(self.lead(), compiled, frame)?);
        image.manifests = self.manifests.of_frame(compiled.scene(), &image);
        Ok(image)
    }

    /// Renders a frame, after `prepare_to_sample`. It goes on from `earlier`, which must be a film of this very frame.
    pub fn render(
        &mut self,
        frame: i32,
        earlier: Option<Film>,
        observer: &mut dyn FrameObserver,
    ) -> Result<RenderedFrame> {
        if let Some(film) = &earlier {
            self.restore_film(&film.sums)?;
        }
        let mut progress = Progress {
            samples: earlier.as_ref().map_or(0, |film| film.samples),
            earlier_seconds: earlier.map_or(0.0, |film| film.seconds),
            start: Instant::now(),
            time_limit: self.compiled.scene().settings.time_limit,
            times: FrameTimes::default(),
        };
        self.sample(frame, &mut progress, observer)?;

        let start = Instant::now();
        let image = self.finish(frame, &progress)?;
        Ok(RenderedFrame { image, times: FrameTimes { finish: start.elapsed(), ..progress.times } })
    }
}
