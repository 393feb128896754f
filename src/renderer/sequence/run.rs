//! The loop over a sequence's frames. Each group of devices has three threads, which pass each frame along:
//! one drives the devices, one develops and denoises, and one writes. None takes a frame until it is rid of the last.

use super::observer::SequenceObserver;
use super::unfinished::Unfinished;
use super::{FrameReport, Sequence, SequenceEvent};
use crate::cancel::Canceller;
use crate::compile::{CompiledScene, DeviceKind};
use crate::error::{Error, Result};
use crate::output::{self, FrameMetadata};
use crate::renderer::frame::{SampledFrame, TracedFrame};
use crate::renderer::group::DeviceGroup;
use crate::renderer::{FrameTimes, RenderedFrame, milliseconds};
use crate::threads;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Instant;

/// What all threads share while a sequence's frames of one block are rendered.
pub struct SequenceRun<'a> {
    pub sequence: &'a Sequence,
    pub wanted: &'a [i32],
    pub unfinished: &'a Unfinished,
    pub canceller: Canceller,
    pub on_event: &'a (dyn Fn(SequenceEvent) + Sync),
    pub device: DeviceKind,
    /// Whether devices begin a frame, on a second film, before the last is developed.
    pub has_second_film: bool,
    /// How many of the wanted frames have been handed out.
    pub taken: AtomicUsize,
}

/// Finishes each frame that comes and hands it to the writer. It tells when it is `done` with one's film.
fn finish_all(
    frames: Receiver<TracedFrame>,
    writer: SyncSender<(i32, RenderedFrame)>,
    done: Sender<()>,
) -> Result<()> {
    for traced in frames {
        let frame = traced.frame;
        // After its last frame, the tracer no longer listens.
        let rendered = traced.finish(|| _ = done.send(())).map_err(|cause| cause.in_frame(frame))?;
        if writer.send((frame, rendered)).is_err() {
            break;
        }
    }
    Ok(())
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
        // The deep file comes first, so that whoever waits for the flat one finds both.
        if let Some(names) = &plan.deep {
            output::write_deep(&names.of(frame), &image, &metadata)?;
        }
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

    /// Samples a frame, from its checkpoint if it has one.
    fn sample(&self, group: &mut DeviceGroup, frame: i32) -> Result<SampledFrame> {
        let compiled = group.compiled;
        let earlier = self.unfinished.read_checkpoint(frame, &compiled.context().warnings);
        if let Some(film) = &earlier {
            (self.on_event)(SequenceEvent::Resumed { frame, samples: film.samples });
        }
        let mut observer = SequenceObserver::new(self, compiled, frame);
        if !self.unfinished.begin_sampling(frame) {
            return Err(Error::Cancelled("the sequence was cancelled".into()));
        }
        let outcome = group.sample(frame, earlier, &mut observer);
        self.unfinished.end_sampling(frame);
        let sampled = outcome?;

        // A frame that the time limit has cut short still counts in full.
        observer.report(self.sequence.plan.settings.samples);
        Ok(sampled)
    }

    /// Takes frames until there are no more, and hands each to the finisher. That one tells when it is `done` with a film.
    ///
    /// The finisher hangs up when it or the writer fails, and whichever did has the error.
    fn trace_all<'a>(
        &self,
        group: &mut DeviceGroup<'a>,
        finisher: SyncSender<TracedFrame<'a>>,
        done: Receiver<()>,
    ) -> Result<()> {
        let mut is_finishing = false;
        while let Some(&frame) = self.wanted.get(self.taken.fetch_add(1, Relaxed)) {
            let sampled = self.sample(group, frame).map_err(|cause| cause.in_frame(frame))?;
            // This frame's hits take the memory of the last one's, and the next frame takes its film.
            if is_finishing && done.recv().is_err() {
                break;
            }
            let traced = group.release(sampled).map_err(|cause| cause.in_frame(frame))?;
            is_finishing = self.has_second_film;
            if finisher.send(traced).is_err() || (!is_finishing && done.recv().is_err()) {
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
        let (to_finisher, traced) = mpsc::sync_channel(0);
        let (to_writer, rendered) = mpsc::sync_channel(0);
        let (to_tracer, done) = mpsc::channel();
        let write =
            |(frame, rendered)| self.write(compiled, frame, rendered).map_err(|cause| cause.in_frame(frame));
        let outcome = std::thread::scope(|scope| {
            let writer = threads::spawn(scope, move || rendered.into_iter().map(write).collect())?;
            let finisher = threads::spawn_computing(scope, move || finish_all(traced, to_writer, to_tracer))?;
            let traced = self.trace_all(&mut group, to_finisher, done);
            traced.and(threads::join(finisher)).and(threads::join(writer))
        });
        if outcome.is_err() {
            self.taken.store(self.wanted.len(), Relaxed);
        }
        outcome
    }
}
