//! Renders a sequence of frames to files. It skips those that are whole, and resumes those that have a checkpoint.

mod inputs;
mod observer;
mod plan;
mod run;
mod unfinished;

pub use inputs::SceneOrigin;
pub use plan::SequencePlan;
pub use unfinished::Unfinished;

use super::Renderer;
use crate::compile::Purpose;
use crate::error::{Error, Result};
use crate::output::{self, Condition};
use crate::{files, numbered, threads};
use run::SequenceRun;
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How a sequence is rendered.
#[derive(Clone, Copy)]
pub struct SequenceOptions {
    /// Whether to leave alone each frame that is whole, and was made from the same inputs.
    pub skip_existing: bool,
    /// How often an unfinished frame is saved. With `None`, that happens only when the sequence is stopped.
    pub checkpoint_every: Option<Duration>,
    /// Counts the requests for a snapshot so far. Each time that it rises, the frames under way are written as they are.
    pub snapshot_requests: fn() -> u32,
}

/// What a sequence tells its caller. Any of its threads may do so.
pub enum SequenceEvent<'a> {
    /// Rendering is about to begin. Whoever may have to end the process should `rescue` these frames first.
    Starting(&'a Arc<Unfinished>),
    /// A frame goes on from its checkpoint.
    Resumed {
        frame: i32,
        samples: u32,
    },
    /// A frame's pixels have `samples`, which is `added` more than when it was last heard of.
    Sampled {
        frame: i32,
        samples: u32,
        added: u32,
    },
    Snapshot {
        frame: i32,
        samples: u32,
        path: &'a Path,
    },
    /// A frame is whole on disk, and took this long to render.
    Written {
        path: &'a Path,
        report: &'a FrameReport,
        time: Duration,
    },
}

/// One frame's entry in a render's report.
#[derive(Serialize)]
pub struct FrameReport {
    pub frame: i32,
    pub path: String,
    pub samples: u32,
    animate_ms: f64,
    build_ms: f64,
    trace_ms: f64,
    finish_ms: f64,
    write_ms: f64,
}

/// What a sequence's run has done.
pub struct SequenceReport {
    /// When the devices were ready for the first frame.
    pub ready: Instant,
    pub frames: Vec<FrameReport>,
    /// What each device has taken for a second film, beyond the scene's estimate.
    pub second_film_bytes: u64,
}

/// A sequence whose files have been looked at, so that it knows which frames to render.
pub struct Sequence {
    pub plan: SequencePlan,
    /// The frames to render.
    pub wanted: Vec<i32>,
    /// The frames that are whole already.
    pub skipped: Vec<i32>,
    options: SequenceOptions,
    fps: f64,
}

impl Sequence {
    /// `fps` is the scene's frame rate, which a review plays at.
    pub fn new(plan: SequencePlan, options: SequenceOptions, fps: f64) -> Result<Self> {
        let survey = if options.skip_existing { plan.survey() } else { vec![] };
        let whole = survey.into_iter().filter(|&(_, condition)| condition == Condition::Whole);
        let skipped: Vec<i32> = whole.map(|(frame, _)| frame).collect();
        let wanted =
            plan.part.iter().copied().filter(|frame| skipped.binary_search(frame).is_err()).collect();

        files::check_all_writable(&plan.review)?;
        for &frame in &skipped {
            plan.remove_checkpoint(frame);
        }
        Ok(Self { plan, wanted, skipped, options, fps })
    }

    /// Fails now if writing the first frame is bound to.
    pub fn check_writable(&self) -> Result<()> {
        self.wanted.first().map_or(Ok(()), |&frame| files::check_all_writable(self.plan.files_of(frame)))
    }

    /// Renders the wanted frames of the scene that the plan was made for.
    ///
    /// Each device takes the next frame that is free. If there are too few to go round, all work on each.
    /// If it is cancelled, the frames under way are kept in checkpoints.
    pub fn render(
        &self,
        renderer: &mut Renderer,
        on_event: &(dyn Fn(SequenceEvent) + Sync),
    ) -> Result<SequenceReport> {
        match self.wanted.first() {
            Some(&frame) => renderer.load_at(frame, Purpose::Frames)?,
            None => renderer.load()?,
        }
        let canceller = renderer.canceller().clone();
        let layout = renderer.compiled().film_layout();
        let unfinished = Arc::new(Unfinished::new(self.plan.clone(), layout, canceller.clone()));
        on_event(SequenceEvent::Starting(&unfinished));
        let device = renderer.lead_device().kind();
        let devices = renderer.devices.len();
        let group_size = if self.wanted.len() < devices { devices } else { 1 };
        renderer.groups(group_size)?;
        let ready = Instant::now();

        let mut frames: Vec<FrameReport> = Vec::new();
        let mut has_second_film = false;
        for wanted in self.plan.blocks.split(&self.wanted) {
            renderer.load_at(wanted[0], Purpose::Frames).map_err(|cause| cause.in_frame(wanted[0]))?;
            let has_later_frames = wanted.len() > devices / group_size;
            has_second_film = has_second_film || (has_later_frames && renderer.gains_by_second_film()?);
            let run = SequenceRun {
                sequence: self,
                wanted,
                unfinished: &unfinished,
                canceller: canceller.clone(),
                on_event,
                device,
                has_second_film,
                taken: 0.into(),
            };
            match threads::on_each(renderer.groups(group_size)?, |group| run.work(group)) {
                Err(Error::Cancelled(_)) => {
                    let cause = format!("the sequence was stopped{}", unfinished.rescue());
                    canceller.take_request();
                    return Err(Error::Cancelled(cause));
                }
                outcome => frames.extend(outcome?.into_iter().flatten()),
            }
        }
        frames.sort_by_key(|report| report.frame);
        let second_film_bytes = if has_second_film { (layout.bytes() / group_size) as u64 } else { 0 };
        Ok(SequenceReport { ready, frames, second_film_bytes })
    }

    /// Puts all the frames, which must be whole, into the review if the plan has one.
    pub fn write_review(&self) -> Result<()> {
        let Some(path) = &self.plan.review else { return Ok(()) };
        // Every second frame plays for twice as long.
        let seconds = f64::from(numbered::least_step(&self.plan.frames)) / self.fps;
        output::write_review(path, &self.plan.paths(), &self.plan.settings, seconds)
    }
}
