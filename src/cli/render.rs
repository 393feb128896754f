//! `tetrace render`.

use super::log::Log;
use super::values::interval;
use super::{args, count, device_line, signals};
use crate::compile::CompiledScene;
use crate::device::Device;
use crate::error::Result;
use crate::loader::Loader;
use crate::renderer::sequence::{FrameReport, Sequence, SequenceEvent, SequenceOptions, SequenceReport};
use crate::renderer::{Renderer, milliseconds};
use crate::scene::Scene;
use crate::{files, output};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

/// What `--report` writes. docs/commands.md describes each key.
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
    skipped: &'a [i32],
}

fn write_report(
    path: &Path,
    renderer: &mut Renderer,
    sequence: &Sequence,
    done: SequenceReport,
    start: Instant,
) -> Result<()> {
    let memory = renderer.memory()?;
    let device = renderer.lead_device();
    let arrangement = renderer.compiled().arrangement();
    let models = renderer.scene().models.iter().enumerate();
    let report = Report {
        device: device.kind().name(),
        device_name: device.description(),
        animated_triangles: arrangement.counts.animated_triangles,
        rigid_triangles: arrangement.counts.rigid_triangles,
        tets: arrangement.counts.tets,
        epsilon: models
            .filter_map(|(index, model)| Some((model.name.as_str(), arrangement.epsilon_of(index)?)))
            .collect(),
        estimated_bytes: renderer.compiled().estimate(device.kind()).total(),
        memory_bytes: memory.peak,
        card_memory_bytes: memory.card,
        load_ms: milliseconds(done.ready - start),
        frames: done.frames,
        skipped: &sequence.skipped,
    };
    output::write_report(path, &report)
}

/// Prints an event of a sequence whose frames are to have `all_samples`.
fn tell(event: SequenceEvent, all_samples: u32, log: &Log) {
    match event {
        SequenceEvent::Starting(unfinished) => {
            let unfinished = unfinished.clone();
            signals::before_stopping(Box::new(move || unfinished.rescue().into()));
        }
        SequenceEvent::Resumed { frame, samples } => {
            let text = format!("frame {frame} resumes from {samples} spp");
            log.event("resume", &text, json!({ "frame": frame, "samples": samples }));
        }
        SequenceEvent::Sampled { frame, added, .. } => log.advance(&format!("frame {frame}"), added.into()),
        SequenceEvent::Snapshot { frame, samples, path } => {
            let path = path.display().to_string();
            let text = format!("frame {frame}: {path} ({samples} spp so far)");
            log.event("snapshot", &text, json!({ "frame": frame, "path": path }));
        }
        SequenceEvent::Written { report, time, .. } => {
            let FrameReport { frame, path, samples, .. } = report;
            let cut_short = if *samples < all_samples {
                format!(", {samples} spp by the time limit")
            } else {
                String::new()
            };
            log.event(
                "frame",
                &format!("frame {frame}: {path} ({:.1} s{cut_short})", time.as_secs_f64()),
                json!(report),
            );
        }
    }
}

/// Opens the devices, checks that the outputs can be written, and only then cooks the scene.
fn start_renderer(
    arguments: &args::Render,
    scene: Scene,
    sequence: &Sequence,
    loader: &Loader,
    log: &Log,
) -> Result<Renderer> {
    let subject = &arguments.subject;
    let cache = &loader.context.cache;
    let devices = match &arguments.gpu {
        Some(gpus) => Device::open_gpus(subject.device, gpus, cache)?,
        None => vec![Device::open(subject.device, cache)?],
    };
    files::check_all_writable(&subject.report)?;
    sequence.check_writable()?;
    for device in &devices {
        log.say(&device_line(device));
    }

    let compiled = CompiledScene::new(scene, subject.trace_options()?, &loader.context)?;
    let counts = compiled.arrangement().counts;
    let [animated, tets, rigid] = [counts.animated_triangles, counts.tets, counts.rigid_triangles].map(count);
    log.say(&format!("{animated} animated triangles in {tets} tets, and {rigid} rigid ones"));
    Ok(Renderer::on_devices(compiled, devices))
}

pub fn run(arguments: &args::Render, loader: &Loader) -> Result<()> {
    let start = Instant::now();
    let subject = &arguments.subject;
    let (scene, plan) = arguments.plan(loader)?;
    if arguments.cook_only {
        CompiledScene::new(scene, subject.trace_options()?, &loader.context)?.cache_overlaps();
        return Ok(());
    }

    let options = SequenceOptions {
        skip_existing: arguments.skip_existing,
        checkpoint_every: interval(arguments.checkpoint),
        snapshot_requests: signals::snapshot_requests,
    };
    let samples = plan.settings.samples;
    let mut sequence = Sequence::new(plan, options, scene.fps)?;
    let log = Log::new(arguments.progress, sequence.wanted.len() as u64 * u64::from(samples));
    for &frame in &sequence.skipped {
        let text = format!("frame {frame}: {} is whole already", sequence.plan.names.of(frame).display());
        log.event("skip", &text, json!({ "frame": frame }));
    }

    if !sequence.wanted.is_empty() || subject.report.is_some() {
        let mut renderer = start_renderer(arguments, scene, &sequence, loader, &log)?;
        let done = sequence.render(&mut renderer, &|event| tell(event, samples, &log))?;
        if let Some(path) = &subject.report {
            write_report(path, &mut renderer, &sequence, done, start)?;
        }
    }
    sequence.write_review()?;
    if let Some(path) = &sequence.plan.review {
        log.say(&format!("review: {}", path.display()));
    }
    log.finish();
    Ok(())
}
