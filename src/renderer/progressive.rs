//! Renders a frame a few samples at a time, for a viewport that shows it as it refines.
//!
//! The film stays on the devices between calls. The samples are those of `Renderer::render`, in the same order, so the
//! finished pictures are equal. That order spreads the first samples over the whole shutter.

use super::centre_passes::{self, CentreHits};
use super::denoise::{DenoiseScope, DenoiserInputs, denoise};
use super::develop::develop;
use super::frame::FrameTimes;
use super::group::DeviceGroup;
use super::{Renderer, Worker, shutter};
use crate::cancel::Canceller;
use crate::compile::{CompiledScene, Purpose, sample_seed};
use crate::device::Denoiser;
use crate::error::{Error, Result};
use crate::output::{Channel, FrameImage};
use crate::scene::{Camera, Denoise, Size};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

/// What a renderer's devices hold between two progressive calls. Any other use of them starts this afresh.
#[derive(Default)]
pub(super) struct Progressive {
    film: Option<FilmSoFar>,
    /// The frame that all devices are posed at, and the offset from it within the shutter.
    pub posed_at: Option<(i32, f64)>,
    sample_time: Duration,
}

/// A film on the devices, which has at least one sample.
struct FilmSoFar {
    frame: i32,
    samples: u32,
    /// The passes that have rays of their own, once they have been traced.
    centre_channels: Option<Vec<Channel>>,
}

/// A frame as far as it has been sampled. It needs no renderer any more, so any thread may denoise it.
pub struct PictureSoFar {
    image: FrameImage,
    centre_channels: Vec<Channel>,
    for_denoiser: Option<(DenoiserInputs, DenoiseScope)>,
}

impl PictureSoFar {
    /// Denoises it, if it was developed for that. The denoiser must be for pictures of its size.
    pub fn denoise(&mut self, denoiser: &mut dyn Denoiser) -> Result<()> {
        let Some((inputs, scope)) = self.for_denoiser.take() else { return Ok(()) };
        denoise(&mut self.image, &inputs, scope, denoiser)
    }

    pub fn into_image(mut self) -> FrameImage {
        self.image.channels.extend(self.centre_channels);
        self.image
    }
}

impl Renderer {
    /// Takes a scene that was compiled elsewhere. If that began as a clone of its own, only what differs is uploaded.
    /// Returns the scene that it had.
    pub fn replace(&mut self, compiled: CompiledScene) -> CompiledScene {
        self.is_loaded = false;
        self.hit_copies = None;
        self.cancelled = None;
        std::mem::replace(&mut self.compiled, compiled)
    }

    /// As `CompiledScene::reframe`.
    pub fn reframe(&mut self, camera: Camera, size: Size, pixel_aspect: f64) {
        self.is_loaded = false;
        self.cancelled = None;
        self.compiled.reframe(camera, size, pixel_aspect);
    }

    /// All the devices, which must be loaded. No denoiser is started.
    fn loaded_group(&mut self) -> DeviceGroup<'_> {
        DeviceGroup::new(&self.compiled, &self.manifests, &mut self.workers)
    }

    fn pose_unless_there(&mut self, frame: i32, offset: f64) -> Result<()> {
        if self.progressive.posed_at.take() != Some((frame, offset)) {
            let grids = self.compiled.grids_of(frame)?;
            self.loaded_group().pose_slice(frame, offset, &grids, &mut FrameTimes::default())?;
        }
        self.progressive.posed_at = Some((frame, offset));
        Ok(())
    }

    /// Lends the lead device, posed at a frame, for tracing alone. The samples so far are kept.
    pub fn posed_lead(&mut self, frame: i32) -> Result<(&mut Worker, &CompiledScene)> {
        self.load_at(frame, Purpose::Frames)?;
        self.pose_unless_there(frame, 0.0)?;
        Ok((&mut self.workers[0], &self.compiled))
    }

    /// Adds up to `count` samples to each pixel of a frame, and returns how many each has now. The frame is finished
    /// when that is the settings' `samples`; their time limit does not count.
    ///
    /// It starts afresh after an edit, a render, a failure or another frame.
    pub fn refine(&mut self, frame: i32, count: u32) -> Result<u32> {
        self.refine_unless(frame, count, &Canceller::default())
    }

    /// The same, unless another thread interrupts it. The CPU then stops at once, and a GPU after its batch. All the
    /// samples are lost, the error is `Cancelled`, and the request is used up.
    pub fn refine_unless(&mut self, frame: i32, count: u32, interrupt: &Canceller) -> Result<u32> {
        self.load_at(frame, Purpose::Frames)?;
        let earlier = self.progressive.film.take().filter(|film| film.frame == frame);
        let mut film = earlier.unwrap_or(FilmSoFar { frame, samples: 0, centre_channels: None });

        let settings = self.scene().settings;
        let seed = sample_seed(&settings, frame);
        let goal = film.samples.saturating_add(count).min(settings.samples);
        for slice in shutter::slices(&settings) {
            let numbers = film.samples..slice.end.min(goal);
            if numbers.is_empty() {
                continue;
            }
            self.pose_unless_there(frame, slice.offset)?;
            let _turn = self.lead_device().take_turn();
            let start = Instant::now();
            self.loaded_group().add_samples_unless(numbers.clone(), seed, interrupt)?;
            self.progressive.sample_time = start.elapsed() / numbers.len() as u32;
            film.samples = numbers.end;
            if interrupt.take_request() {
                return Err(Error::Cancelled("the samples were interrupted".into()));
            }
        }
        let samples = film.samples;
        self.progressive.film = (samples > 0).then_some(film);
        Ok(samples)
    }

    /// How long the last sample that `refine` added took, without any posing.
    pub fn sample_time(&self) -> Duration {
        self.progressive.sample_time
    }

    /// Traces the passes that have rays of their own.
    fn centre_channels(&mut self, frame: i32) -> Result<Vec<Channel>> {
        let Some(mut rays) = centre_passes::room_for_rays(&mut self.workers[0], &self.compiled)? else {
            return Ok(Vec::new());
        };
        centre_passes::make_rays(&mut rays, &self.compiled, frame)?;
        self.pose_unless_there(frame, 0.0)?;
        self.progressive.posed_at = None;
        let _turn = self.lead_device().take_turn();
        CentreHits::trace(&mut self.workers[0], rays, &self.compiled, frame)?.channels(&self.compiled, frame)
    }

    /// Develops what `refine` has sampled. If it `is_for_denoiser` and the settings name one, it keeps what that needs.
    pub fn develop_so_far(&mut self, is_for_denoiser: bool) -> Result<PictureSoFar> {
        let Some(film) = self.progressive.film.take().filter(|_| self.is_loaded) else {
            return Err(Error::Usage("there is no picture, since no frame has samples of this scene".into()));
        };
        let FilmSoFar { frame, samples, centre_channels } = film;
        let centre_channels = centre_channels.map_or_else(|| self.centre_channels(frame), Ok)?;
        self.progressive.film =
            Some(FilmSoFar { frame, samples, centre_channels: Some(centre_channels.clone()) });

        let is_for_denoiser = is_for_denoiser && self.scene().settings.denoise != Denoise::Off;
        let group = self.loaded_group();
        let (mut image, inputs) = develop(group.compiled, frame, &group.film()?, samples, is_for_denoiser)?;
        image.manifests = self.manifests.of_frame(self.scene(), &image);
        let for_denoiser = inputs.map(|inputs| (inputs, DenoiseScope::of(self.scene())));
        Ok(PictureSoFar { image, centre_channels, for_denoiser })
    }

    /// The beauty and the passes that `refine` has sampled. If it `is_denoised`, that is by the settings' denoiser, if any.
    pub fn picture_so_far(&mut self, is_denoised: bool) -> Result<FrameImage> {
        let mut picture = self.develop_so_far(is_denoised)?;
        if is_denoised && let Some(denoiser) = self.loaded_group().denoiser()? {
            picture.denoise(&mut **denoiser.lock().unwrap_or_else(PoisonError::into_inner))?;
        }
        Ok(picture.into_image())
    }
}
