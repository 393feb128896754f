//! Takes one picture from its first draft to its last sample, a short step at a time.

use super::board::{Board, Plate, PlateContent};
use super::denoising::NoisyPlate;
use super::inspection;
use super::pace::{self, Pace};
use super::preparation::{Choices, Reading};
use super::protocol::Caption;
use crate::cancel::Canceller;
use crate::error::{Error, Result};
use crate::renderer::Renderer;
use crate::scene::{Denoise, Size};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

/// A GPU cannot be interrupted, so a batch takes about this long, or else one sample.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// A draft gets up to this many samples while it waits for its levels of detail.
const DRAFT_SAMPLES: u32 = 4;
/// A picture is shown when its samples have doubled, and at least this often.
const SHOWING_INTERVAL: Duration = Duration::from_secs(1);

/// What a picture is of.
pub struct Subject<'a> {
    pub choices: &'a Choices,
    pub reading: &'a Reading,
    /// The `change` and the `reloads` of its captions.
    pub change: u64,
    pub reloads: u64,
    /// Whether the levels of detail are those of its camera.
    pub has_own_levels: bool,
    /// Whether it is likely to last, and so is worth more than a draft.
    pub is_at_rest: bool,
}

/// The picture at one of its sizes.
struct Stage {
    /// What its sides are divided by.
    divisor: u32,
    /// Whether it is the first since a change.
    is_first: bool,
    samples: u32,
    batch_samples: u32,
    /// Whether any of it has been shown, if only raw.
    is_seen: bool,
    shown_samples: u32,
    shown_at: Instant,
}

impl Stage {
    /// Whether nothing has been drawn since the change.
    fn is_blank(&self) -> bool {
        self.is_first && self.samples == 0
    }

    fn new(divisor: u32, is_first: bool) -> Self {
        Self {
            divisor,
            is_first,
            samples: 0,
            batch_samples: 1,
            is_seen: false,
            shown_samples: 0,
            shown_at: Instant::now(),
        }
    }
}

pub struct Refiner {
    board: Arc<Board>,
    interrupt: Canceller,
    denoiser: Sender<NoisyPlate>,
    /// Whether the denoiser has a picture, and so takes no other.
    pub is_denoising: bool,
    pace: Pace,
    stage: Stage,
}

impl Refiner {
    pub fn new(board: Arc<Board>, interrupt: Canceller, denoiser: Sender<NoisyPlate>, size: Size) -> Self {
        let pace = Pace::default();
        let stage = Stage::new(pace.first_divisor(size), true);
        Self { board, interrupt, denoiser, is_denoising: false, pace, stage }
    }

    /// Starts on another picture of this size.
    pub fn restart(&mut self, size: Size) {
        self.stage = Stage::new(self.pace.first_divisor(size), true);
    }

    /// Goes on with the same picture at its next size, once the film has been lost or is no longer wanted.
    pub fn advance(&mut self, size: Size) {
        if !self.stage.is_blank() {
            self.stage = Stage::new(self.pace.next_divisor(size, self.stage.divisor), false);
        }
    }

    fn is_draft(&self, subject: &Subject) -> bool {
        self.stage.divisor > 1 || !subject.has_own_levels
    }

    fn wanted_samples(subject: &Subject) -> u32 {
        if subject.choices.look.is_inspection() { 1 } else { subject.reading.settings.samples }
    }

    fn size(&self, subject: &Subject) -> Size {
        pace::divided(subject.reading.settings.size, self.stage.divisor)
    }

    /// Gives the renderer the subject's camera and this stage's size, unless it is sampling with those.
    pub fn frame(&self, renderer: &mut Renderer, subject: &Subject) -> Result<()> {
        if self.stage.samples > 0 {
            return Ok(());
        }
        let full = subject.reading.settings;
        // An inspection has no film, and its errors are in the whole picture's pixels.
        let size = if subject.choices.look.is_inspection() { full.size } else { self.size(subject) };
        let pixel_aspect = if size == full.size { full.pixel_aspect } else { full.aspect() / size.aspect() };
        let camera = subject.choices.camera(renderer.scene(), subject.reading)?;
        renderer.reframe(camera, size, pixel_aspect);
        Ok(())
    }

    fn caption(&self, subject: &Subject, size: Size) -> Caption {
        let wanted_samples = Self::wanted_samples(subject);
        Caption {
            change: subject.change,
            reloads: subject.reloads,
            frame: subject.choices.frame,
            look: subject.choices.look,
            size: [size.width, size.height],
            samples: self.stage.samples,
            wanted_samples,
            is_draft: self.is_draft(subject),
            is_final: !self.is_draft(subject) && self.stage.samples == wanted_samples,
            ..Caption::default()
        }
    }

    fn inspect(&mut self, renderer: &mut Renderer, subject: &Subject, interrupt: &Canceller) -> Result<()> {
        let (colors, legend) =
            inspection::inspect(renderer, *subject.choices, self.size(subject), interrupt)?;
        self.stage.samples = 1;
        self.stage.shown_samples = 1;
        let size = Size { width: colors.width(), height: colors.height() };
        let caption = Caption { legend, ..self.caption(subject, size) };
        self.board.offer_plate(Plate { caption, content: PlateContent::Colors(colors) });
        Ok(())
    }

    fn sample(
        &mut self,
        renderer: &mut Renderer,
        subject: &Subject,
        most: u32,
        interrupt: &Canceller,
    ) -> Result<()> {
        let count = self.stage.batch_samples.min(most - self.stage.samples);
        let start = Instant::now();
        self.stage.samples = renderer.refine_unless(subject.choices.frame, count, interrupt)?;
        let batches = BATCH_TIME.div_duration_f64(start.elapsed());
        self.stage.batch_samples = ((f64::from(count) * batches) as u32).clamp(1, self.stage.samples);
        self.pace.measure(self.size(subject), renderer.sample_time());
        Ok(())
    }

    /// Shows the film if that is due. Only the whole picture is denoised, and its first sample is also shown raw.
    fn show(&mut self, renderer: &mut Renderer, subject: &Subject) -> Result<bool> {
        let caption = self.caption(subject, self.size(subject));
        let settings = renderer.scene().settings;
        let Stage { samples, shown_samples, shown_at, .. } = self.stage;
        let is_due =
            caption.is_final || samples >= 2 * shown_samples || shown_at.elapsed() >= SHOWING_INTERVAL;
        let is_denoised = settings.denoise != Denoise::Off && !caption.is_draft;
        if samples == shown_samples || !is_due {
            return Ok(false);
        }
        let is_first_sight = !std::mem::replace(&mut self.stage.is_seen, true);
        if !is_denoised || is_first_sight {
            let content = PlateContent::Frame(renderer.picture_so_far(false)?, settings.into());
            let caption = Caption { is_final: caption.is_final && !is_denoised, ..caption.clone() };
            self.board.offer_plate(Plate { caption, content });
        }
        if is_denoised && self.is_denoising {
            return Ok(false);
        }
        if is_denoised {
            let picture = renderer.develop_so_far(true)?;
            self.is_denoising = self.denoiser.send(NoisyPlate { picture, settings, caption }).is_ok();
        }
        self.stage.shown_samples = samples;
        self.stage.shown_at = Instant::now();
        Ok(true)
    }

    /// Does the next piece of work, and returns whether there was any.
    pub fn step(&mut self, renderer: &mut Renderer, subject: &Subject) -> Result<bool> {
        if self.stage.divisor > 1 && self.stage.samples > 0 && subject.has_own_levels && subject.is_at_rest {
            self.advance(subject.reading.settings.size);
        }
        let most = match Self::wanted_samples(subject) {
            wanted if subject.is_at_rest && !self.is_draft(subject) => wanted,
            wanted if subject.is_at_rest || self.stage.is_first => wanted.min(DRAFT_SAMPLES),
            // A scene that is being prepared must not wait for a large sample.
            _ => 0,
        };
        if self.stage.samples >= most {
            return self.show(renderer, subject);
        }

        self.frame(renderer, subject)?;
        // Nothing interrupts a first picture, so that a long drag still gets some.
        let interrupt = if self.stage.is_blank() { Canceller::default() } else { self.interrupt.clone() };
        let outcome = if subject.choices.look.is_inspection() {
            self.inspect(renderer, subject, &interrupt)
        } else {
            self.sample(renderer, subject, most, &interrupt)
                .and_then(|()| self.show(renderer, subject).map(drop))
        };
        if let Err(Error::Cancelled(_)) = outcome {
            self.stage = Stage::new(self.stage.divisor, self.stage.is_first);
            return Ok(true);
        }
        outcome.map(|()| true)
    }
}
