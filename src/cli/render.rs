//! `tetrace render`.

use super::log::Log;
use super::sequence::{FrameReport, Sequence, Shift};
use super::unfinished::Unfinished;
use super::{args, count, fingerprint};
use crate::backend::Device;
use crate::error::{Error, Result, warn};
use crate::files;
use crate::output::{self, FrameNames, Review, Viewer};
use crate::pack::{Packed, Tracing};
use crate::render::milliseconds;
use crate::scene::{self, Aovs, Compression, Frames, Settings, Shot};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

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
    skipped: Vec<i32>,
}

fn open(arguments: &args::Render) -> Result<Shot> {
    let mut shot = arguments.subject.open(arguments.size)?;
    shot.settings = arguments.settings(shot.settings)?;
    let mut materials = shot.models.iter().flat_map(|model| &model.asset.materials);
    if shot.lights.is_empty()
        && shot.sky.color.max_element() == 0.0
        && materials.all(|material| material.emission.max_element() == 0.0)
    {
        warn("the shot has no [environment], [[light]] or emission, so it will be black");
    }
    Ok(shot)
}

/// Leaves out what the files could not hold.
fn suit_files(settings: &mut Settings, arguments: &args::Render, names: &FrameNames) {
    if names.are_previews() {
        if !arguments.aov.is_empty() {
            warn("a PNG holds only the beauty, so --aov is left out");
        }
        settings.aovs = Aovs::default();
    } else if matches!(settings.compression, Compression::Dwaa | Compression::Dwab)
        && settings.aovs.has_data()
    {
        warn("DWA compression would damage the data passes, so these frames use ZIP");
        settings.compression = Compression::Zip;
    }
}

/// With the path that it will have.
fn review(
    given: Option<&Path>,
    pattern: &Path,
    names: &FrameNames,
    shot: &Shot,
    frames: &Frames,
) -> Result<(Review, PathBuf)> {
    let beside = || {
        pattern
            .with_file_name(format!("{}.review.png", crate::numbered::stem(pattern)).trim_start_matches('.'))
    };
    let path = given.map_or_else(beside, Path::to_owned);
    if files::extension(&path) != "png" || frames.iter().any(|&frame| names.of(frame) == path) {
        return Err(Error::Usage(format!(
            "the review {} must be a .png, and not one of the frames",
            path.display()
        )));
    }
    // Every second frame plays for twice as long.
    let step = frames.windows(2).map(|pair| pair[1].abs_diff(pair[0])).min().unwrap_or(1);
    Ok((Review::new(&path, shot.settings.window().size, frames.len(), f64::from(step) / shot.fps)?, path))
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
    suit_files(&mut shot.settings, arguments, &names);
    let review =
        arguments.review.as_ref().map(|given| review(given.as_deref(), &pattern, &names, &shot, &frames));
    let (review, viewer) = (review.transpose()?, Viewer::new(&shot.settings)?);
    let unfinished = Unfinished::new(names.clone(), fingerprint::of(subject, &shot.settings));
    let is_done =
        |&frame: &i32| arguments.skip_existing && output::is_whole(&names.of(frame), unfinished.stamp(frame));
    let (skipped, wanted): (Vec<i32>, Vec<i32>) = frames.par_iter().copied().partition(is_done);
    let log = Log::new(arguments.progress, wanted.len() as u64 * u64::from(shot.settings.samples));
    for &frame in &skipped {
        unfinished.forget(frame);
        let text = format!("frame {frame}: {} is whole already", names.of(frame).display());
        log.event("skip", &text, serde_json::json!({ "frame": frame }));
    }
    if !wanted.is_empty() || subject.report.is_some() {
        let work = Work { arguments, tracing, unfinished: &unfinished, viewer: &viewer, log: &log, start };
        work.render(&mut shot, &wanted, skipped)?;
    }
    if let Some((mut review, path)) = review {
        frames.iter().try_for_each(|&frame| review.add(&output::read_picture(&names.of(frame), &viewer)?))?;
        review.finish()?;
        log.say(&format!("review: {}", path.display()));
    }
    log.finish();
    Ok(())
}

#[derive(Clone, Copy)]
struct Work<'a> {
    arguments: &'a args::Render,
    tracing: Tracing,
    unfinished: &'a Unfinished,
    viewer: &'a Viewer,
    log: &'a Log,
    start: Instant,
}

impl Work<'_> {
    /// Cooks the shot, loads it, renders the frames and reports on them.
    fn render(self, shot: &mut Shot, frames: &[i32], skipped: Vec<i32>) -> Result<()> {
        let (Self { arguments, tracing, unfinished, viewer, log, start }, subject) =
            (self, &self.arguments.subject);
        let devices = match &arguments.gpu {
            Some(gpus) => Device::open_gpus(subject.device, gpus)?,
            None => vec![Device::open(subject.device)?],
        };
        let (device, first) = (&devices[0], frames.first().map(|&frame| unfinished.names.of(frame)));
        subject.report.iter().chain(&first).try_for_each(|path| files::check_writable(path))?;
        devices
            .iter()
            .for_each(|device| log.say(&format!("device: {} ({})", device.kind(), device.description())));

        crate::detail::prepare(shot, tracing.mode)?;
        let packed = Packed::new(shot, tracing)?;
        let counts = packed.counts;
        let [animated, tets, rigid] =
            [counts.animated_triangles, counts.tets, counts.rigid_triangles].map(count);
        log.say(&format!("{animated} animated triangles in {tets} tets, and {rigid} rigid ones"));
        let sequence =
            Sequence { packed: &packed, unfinished, viewer, log, checkpoint_every: arguments.checkpoint };
        let Shift { frames: reports, began, memory } =
            sequence.render(&devices[..frames.len().clamp(1, devices.len())], frames)?;

        let Some(path) = &subject.report else { return Ok(()) };
        let (load_ms, models) = (milliseconds(began - start), shot.models.iter().enumerate());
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
            skipped,
        };
        output::write_report(path, &report)
    }
}
