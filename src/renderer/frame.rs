//! Renders one frame: it poses each slice of the shutter and samples it in batches. The host then finishes it.

use super::centre_passes::{self, CentreHits};
use super::denoise::{DenoiseScope, denoise};
use super::develop::develop;
use super::film_parts::FilmParts;
use super::group::DeviceGroup;
use super::mattes::Manifests;
use super::shutter;
use super::worker::SharedDenoiser;
use crate::compile::{CompiledScene, FrameGrids, sample_seed};
use crate::device::RayList;
use crate::error::Result;
use crate::output::{Film, FrameImage};
use crate::threads;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

/// Batches grow to about this long, to keep the device busy and the progress bar moving.
const BATCH_SECONDS: f64 = 0.5;
/// A batch is cut to this share of that while the last frame may need the card, to be denoised.
const SHORT_BATCH_SHARE: f64 = 0.4;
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
    /// Whether the devices are posed at the frame's own time.
    is_posed_at_frame: bool,
}

/// A frame that has all its samples. Its devices must do nothing else until `DeviceGroup::release` has taken it.
pub(super) struct SampledFrame {
    frame: i32,
    progress: Progress,
    /// The rays through its pixels' centres, if a pass needs them.
    centre_rays: Option<RayList>,
}

/// A frame that needs no more tracing. Any thread may finish it, while its devices sample the next.
pub(super) struct TracedFrame<'a> {
    compiled: &'a CompiledScene,
    manifests: &'a Manifests,
    denoiser: Option<SharedDenoiser>,
    pub frame: i32,
    samples: u32,
    film: FilmParts,
    centre_hits: Option<CentreHits>,
    times: FrameTimes,
}

impl TracedFrame<'_> {
    /// Develops and denoises it. `on_return` is called once the devices have their memory back.
    pub fn finish(self, on_return: impl FnOnce() + Send) -> Result<RenderedFrame> {
        let Self { compiled, manifests, denoiser, frame, samples, film, centre_hits, mut times } = self;
        let start = Instant::now();
        let (mut image, inputs) = develop(compiled, frame, &film, samples, denoiser.is_some())?;
        drop(film);
        let centre_channels = || {
            let channels = centre_hits.map_or(Ok(vec![]), |hits| hits.channels(compiled, frame))?;
            on_return();
            Ok(channels)
        };
        let (denoised, centre_channels) = match denoiser.zip(inputs) {
            Some((denoiser, inputs)) => {
                let scope = DenoiseScope::of(compiled.scene());
                let clean = || {
                    let mut denoiser = denoiser.lock().unwrap_or_else(PoisonError::into_inner);
                    denoise(&mut image, &inputs, scope, &mut **denoiser)
                };
                threads::beside(clean, centre_channels)
            }
            None => (Ok(()), centre_channels()),
        };
        denoised?;
        image.channels.extend(centre_channels?);
        image.manifests = manifests.of_frame(compiled.scene(), &image);
        times.finish += start.elapsed();
        Ok(RenderedFrame { image, times })
    }
}

impl Progress {
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.start.elapsed().as_secs_f64()
    }

    fn seconds_left(&self) -> f64 {
        self.time_limit.map_or(f64::INFINITY, |limit| limit - self.seconds())
    }
}

impl<'a> DeviceGroup<'a> {
    pub(super) fn pose_slice(
        &mut self,
        frame: i32,
        offset: f64,
        grids: &FrameGrids,
        times: &mut FrameTimes,
    ) -> Result<()> {
        let start = Instant::now();
        let pose = self.compiled.with_volumes(self.compiled.pose_of_frame(frame, offset), grids);
        times.animate += start.elapsed();
        let _turn = self.lead().device.take_turn();
        let on_device = self.set_pose(&pose)?;
        times.animate += on_device.animate;
        times.build += on_device.build;
        Ok(())
    }

    /// Takes one batch, up to the sample `end` at most, and sizes the next by how long it took.
    fn sample_batch(&mut self, seed: u32, end: u32, progress: &mut Progress) -> Result<()> {
        let lead = self.lead();
        let _turn = lead.device.take_turn();
        let share = if lead.has_lent_denoiser() { SHORT_BATCH_SHARE } else { 1.0 };
        let count = ((f64::from(lead.batch_samples) * share).ceil() as u32).min(end - progress.samples);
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
    fn sample_slices(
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
        let grids = self.compiled.grids_of(frame)?;
        let resumed_at = progress.samples;
        for slice in shutter::slices(&settings).filter(|slice| slice.end > resumed_at) {
            let mut batch_start = Instant::now();
            self.pose_slice(frame, slice.offset, &grids, &mut progress.times)?;
            progress.is_posed_at_frame = slice.offset == 0.0;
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

    /// Samples a frame, after `prepare_to_sample`. It goes on from `earlier`, which must be a film of this very frame.
    pub(super) fn sample(
        &mut self,
        frame: i32,
        earlier: Option<Film>,
        observer: &mut dyn FrameObserver,
    ) -> Result<SampledFrame> {
        if let Some(film) = &earlier {
            self.restore_film(&film.sums)?;
        }
        let mut progress = Progress {
            samples: earlier.as_ref().map_or(0, |film| film.samples),
            earlier_seconds: earlier.map_or(0.0, |film| film.seconds),
            start: Instant::now(),
            time_limit: self.compiled.scene().settings.time_limit,
            times: FrameTimes::default(),
            is_posed_at_frame: false,
        };
        let compiled = self.compiled;
        let mut centre_rays = centre_passes::room_for_rays(self.lead(), compiled)?;
        let mut sample = || self.sample_slices(frame, &mut progress, observer);
        let (sampled, filled) = match &mut centre_rays {
            Some(rays) => threads::beside(sample, || centre_passes::make_rays(rays, compiled, frame)),
            None => (sample(), Ok(())),
        };
        sampled.and(filled).map(|()| SampledFrame { frame, progress, centre_rays })
    }

    /// Traces the rays through a frame's pixels' centres, and takes the frame off the devices.
    pub(super) fn release(&mut self, sampled: SampledFrame) -> Result<TracedFrame<'a>> {
        let SampledFrame { frame, progress, centre_rays } = sampled;
        let Self { compiled, manifests, .. } = *self;
        let _turn = self.lead().device.take_turn();
        let start = Instant::now();
        if centre_rays.is_some() && !progress.is_posed_at_frame {
            self.lead().set_pose(compiled, &compiled.pose_of_frame(frame, 0.0))?;
        }
        let centre_hits =
            centre_rays.map(|rays| CentreHits::trace(self.lead(), rays, compiled, frame)).transpose()?;
        Ok(TracedFrame {
            compiled,
            manifests,
            denoiser: self.lead().denoiser.clone(),
            frame,
            samples: progress.samples,
            film: self.take_film()?,
            centre_hits,
            times: FrameTimes { finish: start.elapsed(), ..progress.times },
        })
    }

    /// Samples a frame as `sample` does, and finishes it.
    pub fn render(
        &mut self,
        frame: i32,
        earlier: Option<Film>,
        observer: &mut dyn FrameObserver,
    ) -> Result<RenderedFrame> {
        let sampled = self.sample(frame, earlier, observer)?;
        self.release(sampled)?.finish(|| ())
    }
}
