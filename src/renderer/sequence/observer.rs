//! Follows one frame of a sequence while it is sampled: it tells of progress, and takes checkpoints and snapshots.

use super::SequenceEvent;
use super::run::SequenceRun;
use super::unfinished::RESCUE_PATIENCE;
use crate::compile::CompiledScene;
use crate::error::{Error, Result};
use crate::output::{self, Film};
use crate::renderer::develop::develop;
use crate::renderer::{FrameObserver, FrameTimes};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The most work that may be only on a device, in case that stalls and a rescue cannot wait for it.
const MOST_AT_RISK: Duration = RESCUE_PATIENCE.saturating_mul(10);

/// The observer of one frame of a sequence.
pub struct SequenceObserver<'a> {
    run: &'a SequenceRun<'a>,
    compiled: &'a CompiledScene,
    frame: i32,
    /// The samples that the caller has been told of.
    reported_samples: u32,
    /// The count of the requests for a snapshot that came before this frame, or have been seen.
    seen_requests: u32,
    wants_snapshot: bool,
    start: Instant,
    last_checkpoint: Instant,
    last_held: Instant,
}

impl<'a> SequenceObserver<'a> {
    pub fn new(run: &'a SequenceRun<'a>, compiled: &'a CompiledScene, frame: i32) -> Self {
        let now = Instant::now();
        Self {
            run,
            compiled,
            frame,
            reported_samples: 0,
            seen_requests: (run.sequence.options.snapshot_requests)(),
            wants_snapshot: false,
            start: now,
            last_checkpoint: now,
            last_held: now,
        }
    }

    /// Tells the caller that a pixel has this many samples, if that is news.
    pub fn report(&mut self, samples: u32) {
        let added = samples - self.reported_samples;
        self.reported_samples = samples;
        if added > 0 {
            (self.run.on_event)(SequenceEvent::Sampled { frame: self.frame, samples, added });
        }
    }

    fn is_checkpoint_due(&self) -> bool {
        self.run
            .sequence
            .options
            .checkpoint_every
            .is_some_and(|every| self.last_checkpoint.elapsed() >= every)
    }

    /// Writes the frame so far, with no denoising and none of the passes that need rays of their own.
    fn write_snapshot(&self, film: &Film) -> Result<()> {
        let Self { run, compiled, frame, .. } = *self;
        let path = &run.sequence.plan.names.snapshot(frame);
        let samples = film.samples;
        let (image, _) = develop(compiled, frame, film, samples, false)?;
        let metadata = run.metadata(compiled, frame, FrameTimes::default());
        output::write_frame(path, image, &metadata, &compiled.context().warnings)?;
        (run.on_event)(SequenceEvent::Snapshot { frame, samples, path });
        Ok(())
    }
}

impl FrameObserver for SequenceObserver<'_> {
    fn after_batch(&mut self, samples: u32, batch: Duration) -> bool {
        self.report(samples);
        let requests = (self.run.sequence.options.snapshot_requests)();
        self.wants_snapshot = requests != self.seen_requests;
        self.seen_requests = requests;

        // A rescue could not wait for another such batch, for one that stalls, or for a long frame to be finished.
        let is_last = samples == self.compiled.scene().settings.samples;
        let at_risk_since = if is_last { self.start } else { self.last_held };
        let is_at_risk = batch > RESCUE_PATIENCE || at_risk_since.elapsed() > MOST_AT_RISK;
        is_at_risk || self.wants_snapshot || self.is_checkpoint_due() || self.run.canceller.is_cancelled()
    }

    fn keep(&mut self, film: Film) -> Result<()> {
        let film = Arc::new(film);
        self.run.unfinished.hold(self.frame, film.clone());
        self.last_held = Instant::now();
        if self.run.canceller.is_cancelled() {
            return Err(Error::Cancelled("the sequence was cancelled".into()));
        }

        // Neither a checkpoint nor a snapshot is worth the frame, so a failure is only a warning.
        let warn = |cause: Error| self.compiled.context().warn(cause);
        if self.is_checkpoint_due() {
            self.run.unfinished.write_checkpoint(self.frame, &film).unwrap_or_else(warn);
            self.last_checkpoint = Instant::now();
        }
        if self.wants_snapshot {
            self.write_snapshot(&film).unwrap_or_else(warn);
        }
        Ok(())
    }
}
