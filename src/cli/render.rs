//! `tetrace render`.

use super::log::Log;
use super::plan::Plan;
use super::sequence::{FrameReport, Sequence, Shift};
use super::unfinished::Unfinished;
use super::{args, count};
use crate::compile::{Packed, TraceOptions};
use crate::device::Device;
use crate::error::Result;
use crate::files;
use crate::output::{self, Condition, PreviewTransform, Review};
use crate::renderer::milliseconds;
use crate::scene::Scene;
use serde::Serialize;
use std::collections::BTreeMap;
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

pub fn run(arguments: &args::Render) -> Result<()> {
    let (subject, start) = (&arguments.subject, Instant::now());
    let plan = Plan::new(arguments)?;
    let whole = arguments.skip_existing.then(|| plan.survey()).into_iter().flatten();
    let skipped: Vec<i32> = whole.filter(|found| found.1 == Condition::Whole).map(|found| found.0).collect();
    let Plan { mut scene, tracing, frames, names, review, inputs, .. } = plan;
    if arguments.cook_only {
        crate::prepare::prepare(&mut scene, tracing.mode)?;
        return Packed::new(&scene, tracing).map(|packed| packed.cache_overlaps());
    }
    // Every second frame plays for twice as long.
    let (size, seconds) =
        (scene.settings.window().size, f64::from(crate::numbered::least_step(&frames)) / scene.fps);
    let review =
        review.map(|path| Ok((Review::new(&path, size, frames.len(), seconds)?, path))).transpose()?;
    let (viewer, unfinished) =
        (PreviewTransform::new(&scene.settings), Unfinished::new(names.clone(), inputs));
    let wanted: Vec<i32> =
        frames.iter().copied().filter(|frame| skipped.binary_search(frame).is_err()).collect();
    let log = Log::new(arguments.progress, wanted.len() as u64 * u64::from(scene.settings.samples));
    for &frame in &skipped {
        unfinished.forget(frame);
        let text = format!("frame {frame}: {} is whole already", names.of(frame).display());
        log.event("skip", &text, serde_json::json!({ "frame": frame }));
    }
    if !wanted.is_empty() || subject.report.is_some() {
        let work = Work { arguments, tracing, unfinished: &unfinished, viewer: &viewer, log: &log, start };
        work.render(&mut scene, &wanted, skipped)?;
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
    tracing: TraceOptions,
    unfinished: &'a Unfinished,
    viewer: &'a PreviewTransform,
    log: &'a Log,
    start: Instant,
}

impl Work<'_> {
    /// Cooks the shot, loads it, renders the frames and reports on them.
    fn render(self, scene: &mut Scene, frames: &[i32], skipped: Vec<i32>) -> Result<()> {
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

        crate::prepare::prepare(scene, tracing.mode)?;
        let packed = Packed::new(scene, tracing)?;
        let counts = packed.counts;
        let [animated, tets, rigid] =
            [counts.animated_triangles, counts.tets, counts.rigid_triangles].map(count);
        log.say(&format!("{animated} animated triangles in {tets} tets, and {rigid} rigid ones"));
        let sequence =
            Sequence { packed: &packed, unfinished, viewer, log, checkpoint_every: arguments.checkpoint };
        let Shift { frames: reports, began, memory } = sequence.render(&devices, frames)?;

        let Some(path) = &subject.report else { return Ok(()) };
        let (load_ms, models) = (milliseconds(began - start), scene.models.iter().enumerate());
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
