//! `tetrace render`.

use super::{args, count, say};
use crate::backend::Device;
use crate::error::{Result, warn};
use crate::files;
use crate::output::{self, Film, FrameNames};
use crate::pack::Packed;
use crate::render::{FrameTimes, Renderer, milliseconds};
use crate::scene::{self, Frames, Shot};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

#[derive(Serialize)]
struct FrameReport {
    frame: i32,
    path: String,
    animate_ms: f64,
    build_ms: f64,
    trace_ms: f64,
    write_ms: f64,
}

#[derive(Serialize)]
struct Report<'a> {
    device: &'a str,
    device_name: String,
    animated_triangles: u64,
    rigid_triangles: u64,
    tets: u64,
    epsilon: BTreeMap<&'a str, f64>,
    estimated_bytes: u64,
    memory_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    card_memory_bytes: Option<u64>,
    load_ms: f64,
    frames: Vec<FrameReport>,
}

/// It shows only on a terminal.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(length).with_style(style)
}

fn open(arguments: &args::Render) -> Result<Shot> {
    let mut shot = arguments.subject.open(arguments.size)?;
    let settings = &mut shot.settings;
    settings.samples = arguments.spp.unwrap_or(settings.samples);
    settings.bounces = arguments.bounces.unwrap_or(settings.bounces);
    settings.seed = arguments.seed.unwrap_or(settings.seed);
    let mut materials = shot.models.iter().flat_map(|model| &model.asset.materials);
    if shot.lights.is_empty()
        && shot.sky.color.max_element() == 0.0
        && materials.all(|material| material.emission.max_element() == 0.0)
    {
        warn("the shot has no [environment], [[light]] or emission, so it will be black");
    }
    Ok(shot)
}

/// Writes each frame while the next one renders. A frame that is rendered is written, whatever comes after.
fn render_frames(
    renderer: &mut Renderer,
    frames: &Frames,
    names: &FrameNames,
    exposure: f32,
    bar: &ProgressBar,
) -> Result<Vec<FrameReport>> {
    let write = |(frame, film, times, rendering): (i32, Film, FrameTimes, Duration)| {
        let (path, start) = (names.of(frame), Instant::now());
        film.write(&path, exposure)?;
        bar.suspend(|| say!("frame {frame}: {} ({:.1} s)", path.display(), rendering.as_secs_f64()));
        let [animate_ms, build_ms, trace_ms, write_ms] =
            [times.animate, times.build, times.trace, start.elapsed()].map(milliseconds);
        Ok(FrameReport { frame, path: path.display().to_string(), animate_ms, build_ms, trace_ms, write_ms })
    };
    std::thread::scope(|scope| {
        let (sender, receiver) = std::sync::mpsc::sync_channel(0);
        let writer = scope.spawn(move || receiver.into_iter().map(write).collect::<Result<Vec<_>>>());
        let rendered = (move || {
            for &frame in frames.iter() {
                bar.set_message(format!("frame {frame}"));
                let start = Instant::now();
                let (film, times) = renderer.frame(frame, |samples| bar.inc(samples.into()))?;
                // The writer hangs up when it fails.
                if sender.send((frame, film, times, start.elapsed())).is_err() {
                    break;
                }
            }
            Ok(())
        })();
        let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        rendered.and(written)
    })
}

pub fn run(arguments: &args::Render) -> Result<()> {
    let (subject, start) = (&arguments.subject, Instant::now());
    let tracing = subject.tracing()?;
    let mut shot = open(arguments)?;
    let own_frames = if scene::is_shot_file(&subject.input) {
        shot.frames.clone()
    } else {
        Frames::span(shot.first_frame, 1)
    };
    let frames = subject.frames.clone().unwrap_or(own_frames);
    let pattern =
        arguments.output.clone().unwrap_or_else(|| format!("output/{}.####.exr", subject.stem()).into());
    let names = FrameNames::new(&pattern, frames.len())?;
    let device = Device::open(subject.device)?;
    subject.report.iter().chain([&names.of(frames[0])]).try_for_each(|path| files::check_writable(path))?;
    say!("device: {} ({})", device.kind(), device.description());

    crate::detail::prepare(&mut shot, tracing.mode)?;
    let packed = Packed::new(&shot, tracing)?;
    let counts = packed.counts;
    say!(
        "{} animated triangles in {} tets, and {} rigid ones",
        count(counts.animated_triangles),
        count(counts.tets),
        count(counts.rigid_triangles)
    );
    let mut renderer = Renderer::new(&device, &packed)?;
    let load_ms = milliseconds(start.elapsed());

    let bar = progress_bar(frames.len() as u64 * u64::from(shot.settings.samples));
    let reports = render_frames(&mut renderer, &frames, &names, shot.settings.exposure, &bar)?;
    bar.finish_and_clear();

    let Some(path) = &subject.report else { return Ok(()) };
    let (memory, models) = (renderer.memory()?, shot.models.iter().enumerate());
    let report = Report {
        device: device.kind(),
        device_name: device.description(),
        animated_triangles: counts.animated_triangles,
        rigid_triangles: counts.rigid_triangles,
        tets: counts.tets,
        epsilon: models
            .filter_map(|(index, model)| Some((model.name.as_str(), packed.epsilon_of(index)?)))
            .collect(),
        estimated_bytes: device.estimate(&packed).total(),
        memory_bytes: memory.buffers,
        card_memory_bytes: memory.card,
        load_ms,
        frames: reports,
    };
    output::write_report(path, &report)
}
