//! The loop over a sequence's frames. Each group of devices renders one while it writes the last.

use super::observer::SequenceObserver;
use super::unfinished::Unfinished;
use super::{FrameReport, Sequence, SequenceEvent};
use crate::cancel::Canceller;
use crate::compile::{CompiledScene, DeviceKind};
use crate::error::{Error, Result};
use crate::output::{self, FrameMetadata};
use crate::renderer::group::DeviceGroup;
use crate::renderer::{FrameTimes, RenderedFrame, milliseconds, threads};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::time::Instant;

/// What all threads share while a sequence's frames of one block are rendered.
pub struct SequenceRun<'a> {
    pub sequence: &'a Sequence,
    pub wanted: &'a [i32],
    pub unfinished: &'a Unfinished,
    pub canceller: Canceller,
    pub on_event: &'a (dyn Fn(SequenceEvent) + Sync),
    pub device: DeviceKind,
    /// How many of the wanted frames have been handed out.
    pub taken: AtomicUsize,
}

impl SequenceRun<'_> {
    /// What a frame's file says, but for its stamp.
    pub fn metadata(&self, compiled: &CompiledScene, frame: i32, times: FrameTimes) -> FrameMetadata {
        FrameMetadata {
            settings: self.sequence.plan.settings,
            timings: vec![
                ("renderSeconds", times.total().as_secs_f64()),
                ("poseSeconds", (times.animate + times.build).as_secs_f64()),
                ("traceSeconds", times.trace.as_secs_f64()),
            ],
            ..FrameMetadata::new(compiled.scene(), frame, self.device.name(), &compiled.context().warnings)
        }
    }

    fn write(&self, compiled: &CompiledScene, frame: i32, rendered: RenderedFrame) -> Result<FrameReport> {
        let RenderedFrame { image, times } = rendered;
        let plan = &self.sequence.plan;
        let path = plan.names.of(frame);
        let samples = image.samples;
        let start = Instant::now();
        let metadata =
            FrameMetadata { stamp: Some(plan.stamp(frame)), ..self.metadata(compiled, frame, times) };
        output::write_frame(&path, image, &metadata, &compiled.context().warnings)?;
        self.unfinished.forget(frame);

        let report = FrameReport {
            frame,
            path: path.display().to_string(),
            samples,
            animate_ms: milliseconds(times.animate),
            build_ms: milliseconds(times.build),
            trace_ms: milliseconds(times.trace),
            finish_ms: milliseconds(times.finish),
            write_ms: milliseconds(start.elapsed()),
        };
        (self.on_event)(SequenceEvent::Written { path: &path, report: &report, time: times.total() });
        Ok(report)
    }

    /// Renders a frame, from its checkpoint if it has one.
    fn render(&self, group: &mut DeviceGroup, frame: i32) -> Result<RenderedFrame> {
        let compiled = group.compiled;
        let earlier = self.unfinished.read_checkpoint(frame, &compiled.context().warnings);
        if let Some(film) = &earlier {
            (self.on_event)(SequenceEvent::Resumed { frame, samples: film.samples });
        }
        let mut observer = SequenceObserver::new(self, compiled, frame);
        if !self.unfinished.begin_sampling(frame) {
            return Err(Error::Cancelled("the sequence was cancelled".into()));
        }
        let outcome = group.render(frame, earlier, &mut observer);
        self.unfinished.end_sampling(frame);
        let rendered = outcome?;

        // A frame that the time limit has cut short still counts in full.
        observer.report(self.sequence.plan.settings.samples);
        Ok(rendered)
    }

    /// Takes frames until there are no more, and hands each to the writer.
    fn render_all(&self, group: &mut DeviceGroup, writer: SyncSender<(i32, RenderedFrame)>) -> Result<()> {
        while let Some(&frame) = self.wanted.get(self.taken.fetch_add(1, Relaxed)) {
            let rendered = self.render(group, frame).map_err(|cause| cause.in_frame(frame))?;
            // The writer hangs up when it fails, and has the error.
            if writer.send((frame, rendered)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Does one group's share. A frame that is rendered is written, whatever comes after.
    ///
    /// If it fails, the other groups stop after their frames.
    pub fn work(&self, mut group: DeviceGroup) -> Result<Vec<FrameReport>> {
        let compiled = group.compiled;
        let (sender, receiver) = mpsc::sync_channel(0);
        let write =
            |(frame, rendered)| self.write(compiled, frame, rendered).map_err(|cause| cause.in_frame(frame));
        let outcome = std::thread::scope(|scope| {
            let writer = threads::spawn(scope, move || receiver.into_iter().map(write).collect())?;
            let rendered = self.render_all(&mut group, sender);
            rendered.and(threads::join(writer))
        });
        if outcome.is_err() {
            self.taken.store(self.wanted.len(), Relaxed);
        }
        outcome
    }
}
