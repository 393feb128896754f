//! Renders a run of frames, and writes each while the next one renders.

use super::say;
use crate::error::Result;
use crate::output::{self, Film, FrameNames, Review, Slate, Viewer};
use crate::render::{FrameTimes, Renderer, milliseconds};
use crate::scene::Shot;
use indicatif::ProgressBar;
use serde::Serialize;
use std::time::Instant;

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
    pub shot: &'a Shot,
    pub device: &'a str,
    pub names: FrameNames,
    pub viewer: Viewer,
    pub review: Option<Review>,
    pub bar: ProgressBar,
}

impl Sequence<'_> {
    fn write(&mut self, frame: i32, film: Film, times: FrameTimes) -> Result<FrameReport> {
        let (shot, path, samples, start) = (self.shot, self.names.of(frame), film.samples, Instant::now());
        let (posing, is_png) = (times.animate + times.build, self.names.are_previews());
        let seconds = (posing + times.trace + times.finish).as_secs_f64();
        let picture = (is_png || self.review.is_some()).then(|| self.viewer.picture(&film));
        if let Some(picture) = picture.as_ref().filter(|_| is_png) {
            output::write_png(&path, picture)?;
        } else {
            let timings = &[
                ("renderSeconds", seconds),
                ("poseSeconds", posing.as_secs_f64()),
                ("traceSeconds", times.trace.as_secs_f64()),
            ];
            let view = shot.view(shot.time_of(frame));
            output::write_exr(
                &path,
                film,
                &Slate { settings: &shot.settings, fps: shot.fps, frame, view, device: self.device, timings },
            )?;
        }
        self.review.iter_mut().zip(&picture).try_for_each(|(review, picture)| review.add(picture))?;
        let cut_short = if samples < shot.settings.samples {
            format!(", {samples} spp by the time limit")
        } else {
            String::new()
        };
        self.bar.suspend(|| say!("frame {frame}: {} ({seconds:.1} s{cut_short})", path.display()));
        let [animate_ms, build_ms, trace_ms, finish_ms, write_ms] =
            [times.animate, times.build, times.trace, times.finish, start.elapsed()].map(milliseconds);
        Ok(FrameReport {
            frame,
            path: path.display().to_string(),
            samples,
            animate_ms,
            build_ms,
            trace_ms,
            finish_ms,
            write_ms,
        })
    }

    /// A frame that is rendered is written, whatever comes after.
    pub fn render(mut self, renderer: &mut Renderer, frames: &[i32]) -> Result<Vec<FrameReport>> {
        let (bar, own) = (&self.bar.clone(), &mut self);
        let reports = std::thread::scope(|scope| {
            let (sender, receiver) = std::sync::mpsc::sync_channel(0);
            let writer = scope.spawn(move || {
                receiver
                    .into_iter()
                    .map(|(frame, film, times)| own.write(frame, film, times))
                    .collect::<Result<Vec<_>>>()
            });
            let rendered = (move || {
                for &frame in frames {
                    bar.set_message(format!("frame {frame}"));
                    let (film, times) = renderer.frame(frame, |samples| bar.inc(samples.into()))?;
                    // The writer hangs up when it fails.
                    if sender.send((frame, film, times)).is_err() {
                        break;
                    }
                }
                Ok(())
            })();
            let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            rendered.and(written)
        })?;
        bar.finish_and_clear();
        self.review.map(Review::finish).transpose()?;
        Ok(reports)
    }
}
