//! Renders a run of frames on one device or several, and writes each while the next one renders.

use super::log::Log;
use super::signals;
use super::unfinished::{PATIENCE, Unfinished};
use super::warn;
use crate::compile::Packed;
use crate::device::{Crew, Device, MemoryUse};
use crate::error::Result;
use crate::output::{self, Film, FrameImage, FrameMetadata, PreviewTransform, Stamp, checkpoint};
use crate::renderer::{self, FrameTimes, Renderer, Watcher, milliseconds};
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(Serialize)]
pub struct FrameReport {
    frame: i32,
    path: String,
    samples: u32,
    animate_ms: f64,
    build_ms: f64,
    trace_ms: f64,
    finish_ms: f64,
    write_ms: f64,
}

pub struct Sequence<'a> {
    pub packed: &'a Packed<'a>,
    pub unfinished: &'a Unfinished,
    pub viewer: &'a PreviewTransform,
    pub log: &'a Log,
    /// Seconds; zero for never.
    pub checkpoint_every: f64,
}

/// One frame, while it is sampled.
struct Watch<'a> {
    sequence: &'a Sequence<'a>,
    device: &'a Device,
    frame: i32,
    /// The samples that the log has been told of.
    told: u32,
    /// The requests that came before, or have been answered.
    snapshots: u32,
    started: Instant,
    saved: Instant,
    held: Instant,
    wants_snapshot: bool,
}

impl Watch<'_> {
    fn is_due(&self) -> bool {
        let every = self.sequence.checkpoint_every;
        every > 0.0 && self.saved.elapsed().as_secs_f64() >= every
    }
}

impl Watcher for Watch<'_> {
    fn has_sampled(&mut self, samples: u32, batch: Duration) -> bool {
        self.sequence.log.advance(
            &format!("frame {}", self.frame),
            (samples - std::mem::replace(&mut self.told, samples)).into(),
        );
        self.wants_snapshot = std::mem::replace(&mut self.snapshots, signals::snapshots()) != self.snapshots;
        // A signal could not wait for another such batch, for one that stalls, or for a long frame to be finished.
        let is_last = samples == self.sequence.packed.scene.settings.samples;
        let at_risk =
            batch > PATIENCE || (if is_last { self.started } else { self.held }).elapsed() > 10 * PATIENCE;
        at_risk || self.wants_snapshot || self.is_due() || signals::is_stopping()
    }

    fn keep(&mut self, exposure: Film) -> Result<()> {
        let (sequence, frame, exposure) = (self.sequence, self.frame, Arc::new(exposure));
        sequence.unfinished.hold(frame, exposure.clone());
        self.held = Instant::now();
        if signals::is_stopping() {
            sequence.unfinished.set_sampling(frame, false);
            signals::yield_if_stopping();
        }
        // Neither of these is worth the frame.
        if self.is_due() {
            sequence.unfinished.save(frame, &exposure).unwrap_or_else(warn);
            self.saved = Instant::now();
        }
        if self.wants_snapshot {
            let (path, samples) = (sequence.unfinished.names.snapshot(frame), exposure.samples);
            let film = renderer::snapshot(sequence.packed, frame, Arc::unwrap_or_clone(exposure))?;
            let text = format!("frame {frame}: {} ({samples} spp so far)", path.display());
            match sequence.store(&path, frame, film, None, FrameTimes::default(), self.device) {
                Ok(()) => sequence.log.event(
                    "snapshot",
                    &text,
                    json!({ "frame": frame, "path": path.display().to_string() }),
                ),
                Err(cause) => warn(cause),
            }
        }
        Ok(())
    }
}

impl Sequence<'_> {
    fn store(
        &self,
        path: &Path,
        frame: i32,
        film: FrameImage,
        stamp: Option<Stamp>,
        times: FrameTimes,
        device: &Device,
    ) -> Result<()> {
        if self.unfinished.names.are_previews() {
            return output::write_stamped_png(path, &self.viewer.picture(&film), stamp);
        }
        let timings = [
            ("renderSeconds", times.total()),
            ("poseSeconds", times.animate + times.build),
            ("traceSeconds", times.trace),
        ];
        let (scene, timings) = (self.packed.scene, &timings.map(|(name, time)| (name, time.as_secs_f64())));
        let view = scene.view(scene.time_of(frame));
        output::write_exr(
            path,
            film,
            &FrameMetadata {
                settings: &scene.settings,
                fps: scene.fps,
                frame,
                stamp,
                view,
                device: device.kind(),
                timings,
            },
        )
    }

    fn write(&self, frame: i32, film: FrameImage, times: FrameTimes, device: &Device) -> Result<FrameReport> {
        let (path, samples, start) = (self.unfinished.names.of(frame), film.samples, Instant::now());
        self.store(&path, frame, film, Some(self.unfinished.stamp(frame)), times, device)?;
        self.unfinished.forget(frame);
        let [animate_ms, build_ms, trace_ms, finish_ms, write_ms] =
            [times.animate, times.build, times.trace, times.finish, start.elapsed()].map(milliseconds);
        let report = FrameReport {
            frame,
            path: path.display().to_string(),
            samples,
            animate_ms,
            build_ms,
            trace_ms,
            finish_ms,
            write_ms,
        };
        let cut_short = if samples < self.packed.scene.settings.samples {
            format!(", {samples} spp by the time limit")
        } else {
            String::new()
        };
        let text =
            format!("frame {frame}: {} ({:.1} s{cut_short})", report.path, times.total().as_secs_f64());
        self.log.event("frame", &text, json!(report));
        Ok(report)
    }

    /// From its checkpoint, if it has one.
    fn sample(
        &self,
        renderer: &mut Renderer,
        frame: i32,
        device: &Device,
    ) -> Result<(FrameImage, FrameTimes)> {
        let (settings, unfinished) = (&self.packed.scene.settings, self.unfinished);
        let sums = settings.window().pixels() * self.packed.job(frame).planes as usize;
        signals::yield_if_stopping();
        let earlier = checkpoint::read(
            &unfinished.names.checkpoint(frame),
            unfinished.stamp(frame),
            sums,
            settings.samples,
        );
        if let Some(Film { samples, .. }) = earlier {
            self.log.event(
                "resume",
                &format!("frame {frame} resumes from {samples} spp"),
                json!({ "frame": frame, "samples": samples }),
            );
        }
        let (snapshots, now) = (signals::snapshots(), Instant::now());
        let mut watch = Watch {
            sequence: self,
            device,
            frame,
            told: 0,
            snapshots,
            started: now,
            saved: now,
            held: now,
            wants_snapshot: false,
        };
        unfinished.set_sampling(frame, true);
        let rendered = renderer.resume(frame, earlier, &mut watch);
        unfinished.set_sampling(frame, false);
        self.log.advance(&format!("frame {frame}"), (settings.samples - watch.told).into());
        rendered
    }

    /// Takes frames until there are no more. One that is rendered is written, whatever comes after.
    fn work(&self, crew: &[Device], next: impl Fn() -> Option<i32>) -> Result<Shift> {
        let device = &crew[0];
        std::thread::scope(|scope| {
            let mut renderer = Renderer::on(Crew::load(scope, crew, self.packed)?, device, self.packed)?;
            let began = Instant::now();
            let (sender, receiver) = std::sync::mpsc::sync_channel(0);
            let write = |(frame, (film, times))| {
                self.write(frame, film, times, device).map_err(|cause| cause.in_frame(frame))
            };
            let writer = scope.spawn(move || receiver.into_iter().map(write).collect::<Result<Vec<_>>>());
            let rendered = (|| {
                while let Some(frame) = next() {
                    let rendered =
                        self.sample(&mut renderer, frame, device).map_err(|cause| cause.in_frame(frame))?;
                    // The writer hangs up when it fails.
                    if sender.send((frame, rendered)).is_err() {
                        break;
                    }
                }
                Ok(())
            })();
            drop(sender);
            Ok(Shift { frames: rendered.and(joined(writer))?, began, memory: renderer.memory()? })
        })
    }

    /// Each device takes the next frame that is free, unless there are too few to go round: then all
    /// work on each. If one fails, the others stop after their frames.
    pub fn render(&self, devices: &[Device], frames: &[i32]) -> Result<Shift> {
        let crews = devices.chunks(if frames.len() < devices.len() { devices.len() } else { 1 });
        let taken = AtomicUsize::new(0);
        let next = || frames.get(taken.fetch_add(1, Relaxed)).copied();
        let work = |crew| self.work(crew, next).inspect_err(|_| taken.store(frames.len(), Relaxed));
        let shifts = std::thread::scope(|scope| {
            let workers: Vec<_> = crews.map(|crew| scope.spawn(move || work(crew))).collect();
            workers.into_iter().map(joined).collect::<Result<Vec<_>>>()
        })?;
        let mut all = shifts.into_iter().reduce(Shift::with).expect("there is a device");
        all.frames.sort_by_key(|report| report.frame);
        Ok(all)
    }
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// What some devices have done.
pub struct Shift {
    pub frames: Vec<FrameReport>,
    pub began: Instant,
    /// Of the device that took the most.
    pub memory: MemoryUse,
}

impl Shift {
    fn with(mut self, other: Self) -> Self {
        self.frames.extend(other.frames);
        let memory = std::cmp::max_by_key(self.memory, other.memory, |memory| memory.buffers);
        Self { began: self.began.min(other.began), memory, ..self }
    }
}
