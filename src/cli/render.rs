//! `tetrace render`.

use super::log::Log;
use super::opening::Opening;
use super::values::interval;
use super::{args, count, denoise, device_line, signals, write_report};
use crate::compile::{CompiledScene, DeviceKind, Purpose};
use crate::device::{Denoiser, Device};
use crate::error::Result;
use crate::files;
use crate::loader::Loader;
use crate::memory::Resident;
use crate::renderer::sequence::{
    FrameReport, Sequence, SequenceEvent, SequenceOptions, SequencePlan, SequenceReport,
};
use crate::renderer::{Renderer, milliseconds};
use crate::scene::{Scene, UnseenError};
use crate::threads;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::Instant;

/// What `--report` writes. docs/commands.md describes each key.
#[derive(Serialize)]
struct Report {
    device: &'static str,
    device_name: String,
    animated_triangles: u64,
    rigid_triangles: u64,
    tets: u64,
    epsilon: BTreeMap<String, f64>,
    unseen_error: BTreeMap<String, UnseenError>,
    estimated_bytes: u64,
    memory_bytes: u64,
    estimated_host_bytes: u64,
    host_memory_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    card_memory_bytes: Option<u64>,
    texture_bytes_read: u64,
    load_ms: f64,
    frames: Vec<FrameReport>,
    skipped: Vec<i32>,
}

impl Report {
    /// The report of one part of a shot, whose loading began at `start`. It lists no skipped frames.
    fn new(renderer: &mut Renderer, done: SequenceReport, start: Instant) -> Result<Self> {
        let memory = renderer.memory()?;
        let device = renderer.lead_device();
        let arrangement = renderer.compiled().arrangement();
        let models = renderer.scene().models.iter().enumerate();
        Ok(Self {
            device: device.kind().name(),
            device_name: device.description(),
            animated_triangles: arrangement.counts.animated_triangles,
            rigid_triangles: arrangement.counts.rigid_triangles,
            tets: arrangement.counts.tets,
            unseen_error: models
                .clone()
                .filter_map(|(_, model)| Some((model.name.clone(), model.unseen_error?)))
                .collect(),
            epsilon: models
                .filter_map(|(index, model)| Some((model.name.clone(), arrangement.epsilon_of(index)?)))
                .collect(),
            estimated_bytes: renderer.compiled().estimate(device.kind()).total() + done.second_film_bytes,
            memory_bytes: memory.peak,
            estimated_host_bytes: renderer.compiled().host_estimate(device.kind(), Purpose::Frames).total(),
            host_memory_bytes: Resident::measure().peak,
            card_memory_bytes: memory.card,
            texture_bytes_read: memory.texture_bytes_read,
            load_ms: milliseconds(done.ready - start),
            frames: done.frames,
            skipped: Vec::new(),
        })
    }

    /// Adds a later part. The counts stay those of the first, and the memory and the errors are the most of any.
    fn extend(&mut self, later: Self) {
        self.estimated_bytes = self.estimated_bytes.max(later.estimated_bytes);
        self.memory_bytes = self.memory_bytes.max(later.memory_bytes);
        self.estimated_host_bytes = self.estimated_host_bytes.max(later.estimated_host_bytes);
        self.host_memory_bytes = later.host_memory_bytes;
        self.card_memory_bytes = self.card_memory_bytes.max(later.card_memory_bytes);
        for (name, error) in later.unseen_error {
            let worst = self.unseen_error.entry(name).or_insert(error);
            *worst = UnseenError { max: worst.max.max(error.max), poses: worst.poses.max(error.poses) };
        }
        self.texture_bytes_read += later.texture_bytes_read;
        self.load_ms += later.load_ms;
        self.frames.extend(later.frames);
    }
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

/// One part of a shot, which has been read.
struct Part {
    scene: Scene,
    plan: SequencePlan,
    /// It has only this part's warnings, so a frame's header does not depend on what its task rendered before.
    loader: Loader,
    /// When its loading began.
    start: Instant,
}

impl Part {
    /// Reads the part that goes on from `frame`, or else the first.
    fn read(frame: Option<i32>, arguments: &args::Render, loader: &Loader) -> Result<Self> {
        let start = Instant::now();
        let loader = loader.warning_once();
        let (scene, plan) = arguments.plan(frame, &loader)?;
        arguments.check_warnings(&loader)?;
        Ok(Self { scene, plan, loader, start })
    }

    fn next_frame(&self) -> Option<i32> {
        self.plan.later_frames().first().copied()
    }
}

/// Cooks and compiles a part, which can add to its warnings.
fn compile(scene: Scene, arguments: &args::Render, loader: &Loader) -> Result<CompiledScene> {
    arguments.check_warnings(loader)?;
    let compiled = CompiledScene::for_tracing(scene, arguments.subject.trace_options()?, &loader.context)?;
    arguments.check_warnings(loader)?;
    Ok(compiled)
}

/// A render, which goes through the parts of its shot in turn. Only a shot with a long cache has more than one.
struct Job<'a> {
    arguments: &'a args::Render,
    loader: &'a Loader,
    log: Log,
    /// The devices, until a part needs them.
    opening: Option<Opening>,
    /// There are none until a part needs them.
    devices: Vec<Device>,
    report: Option<Report>,
    skipped: Vec<i32>,
}

impl Job<'_> {
    /// Waits for the devices, and checks that the outputs can be written.
    fn start(&mut self, opening: Opening, sequence: &Sequence) -> Result<()> {
        self.devices = opening.finish(self.arguments, self.loader)?;
        files::check_all_writable(&self.arguments.subject.report)?;
        sequence.check_writable()?;
        // A denoiser that cannot run must not cost a whole render.
        if let Some(temporal) = self.arguments.temporal_job(&sequence.plan)? {
            files::check_writable(&temporal.outputs.of(temporal.within[0]))?;
            self.devices[0].denoiser(temporal.denoiser, sequence.plan.settings.window().size)?;
        }
        for device in &self.devices {
            self.log.say(&device_line(device));
        }
        Ok(())
    }

    /// Does `start`, and compiles the first part that is rendered. If a card is still opening, both go on at once,
    /// and the denoiser is started too.
    fn start_and_compile(
        &mut self,
        mut opening: Opening,
        sequence: &Sequence,
        scene: Scene,
        loader: &Loader,
    ) -> Result<(CompiledScene, Option<Box<dyn Denoiser>>)> {
        let arguments = self.arguments;
        opening.begin(arguments, self.loader);
        // Nothing is cooked for a render that is known to fail.
        if !opening.is_under_way() || sequence.check_writable().is_err() {
            self.start(opening, sequence)?;
            return Ok((compile(scene, arguments, loader)?, None));
        }
        let compile_with_tables = || {
            let mut compiled = compile(scene, arguments, loader)?;
            let kind = arguments.subject.device.likely_kind();
            // A frame beyond the shot's own has other tables.
            let has_own_levels =
                sequence.wanted.first().is_some_and(|&frame| sequence.plan.needs_no_block(frame));
            if kind != DeviceKind::Cpu && has_own_levels {
                compiled.make_tables_early(kind);
            }
            Ok(compiled)
        };
        let start_with_denoiser = || {
            self.start(opening, sequence)?;
            // If this fails, the renderer tries again and reports it in its place.
            let settings = &sequence.plan.settings;
            Ok(self.devices[0].denoiser(settings.denoise, settings.window().size).unwrap_or_default())
        };
        let (denoiser, compiled) = threads::beside(start_with_denoiser, compile_with_tables);
        let denoiser = denoiser?;
        let mut compiled = compiled?;
        compiled.measure_resident();
        Ok((compiled, denoiser))
    }

    fn renderer(&mut self, sequence: &Sequence, scene: Scene, loader: &Loader) -> Result<Renderer> {
        let (compiled, denoiser) = match self.opening.take() {
            Some(opening) => self.start_and_compile(opening, sequence, scene, loader)?,
            None => (compile(scene, self.arguments, loader)?, None),
        };
        let counts = compiled.arrangement().counts;
        let [animated, tets, rigid] =
            [counts.animated_triangles, counts.tets, counts.rigid_triangles].map(count);
        self.log.say(&format!("{animated} animated triangles in {tets} tets, and {rigid} rigid ones"));
        Ok(Renderer::on_devices(compiled, self.devices.clone()).with_denoiser(denoiser))
    }

    /// Renders those frames of a part that are wanted.
    fn render_part(&mut self, Part { scene, plan, loader, start }: Part) -> Result<Sequence> {
        let options = SequenceOptions {
            skip_existing: self.arguments.skip_existing,
            checkpoint_every: interval(self.arguments.checkpoint),
            snapshot_requests: signals::snapshot_requests,
        };
        let samples = plan.settings.samples;
        let sequence = Sequence::new(plan, options, scene.fps)?;
        for &frame in &sequence.skipped {
            let text = format!("frame {frame}: {} is whole already", sequence.plan.names.of(frame).display());
            self.log.event("skip", &text, json!({ "frame": frame }));
            self.log.discount(samples.into());
            self.skipped.push(frame);
        }

        let wants_report = self.arguments.subject.report.is_some();
        if sequence.wanted.is_empty() && (!wants_report || self.report.is_some()) {
            // Whole frames do not excuse what only compiling finds.
            if self.arguments.deny_warnings {
                compile(scene, self.arguments, &loader)?;
            }
            return Ok(sequence);
        }
        let mut renderer = self.renderer(&sequence, scene, &loader)?;
        let log = &self.log;
        let done = sequence.render(&mut renderer, &|event| tell(event, samples, log))?;
        if wants_report {
            let of_part = Report::new(&mut renderer, done, start)?;
            match &mut self.report {
                Some(report) => report.extend(of_part),
                None => self.report = Some(of_part),
            }
        }
        Ok(sequence)
    }
}

pub fn run(arguments: &args::Render, loader: &Loader) -> Result<()> {
    let loader = &loader.warning_once();
    if arguments.cook_only {
        return arguments
            .for_each_part(loader, |scene, frames| compile(scene, arguments, loader)?.fill_cache(frames));
    }

    // A render that may skip all its frames must not need a card.
    let mut opening = Opening::default();
    if !arguments.skip_existing {
        opening.begin(arguments, loader);
    }
    let mut first = Part::read(None, arguments, loader)?;
    let mut next_frame = first.next_frame();
    if arguments.deny_warnings && next_frame.is_some() {
        // A later part may have warnings of its own, and there is room for only one part at a time.
        drop(first);
        arguments.for_each_part(loader, |scene, _| compile(scene, arguments, loader).map(drop))?;
        first = Part::read(None, arguments, loader)?;
    }

    let temporal = arguments.temporal_job(&first.plan)?;
    let work = first.plan.frames.len() as u64
        * (u64::from(first.plan.settings.samples) + u64::from(temporal.is_some()));
    let log = Log::new(arguments.progress, work);
    let mut job = Job {
        arguments,
        loader,
        log,
        opening: Some(opening),
        devices: Vec::new(),
        report: None,
        skipped: Vec::new(),
    };
    let first_sequence = job.render_part(first)?;
    while next_frame.is_some() {
        let mut part = Part::read(next_frame, arguments, loader)?;
        next_frame = part.next_frame();
        // The first part's review has every frame.
        part.plan.review = None;
        job.render_part(part)?;
    }

    if let Some(report) = job.report {
        let report = Report { skipped: job.skipped, ..report };
        write_report(arguments.subject.report.as_deref(), &report, loader)?;
    }
    if let Some(temporal) = &temporal {
        let open_device = || match job.devices.first() {
            Some(device) => Ok(device.clone()),
            None => Device::open(arguments.subject.device, &loader.context.cache),
        };
        denoise::denoise_frames(temporal, &temporal.within, arguments.skip_existing, open_device, &job.log)?;
    }
    first_sequence.write_review()?;
    if let Some(path) = &first_sequence.plan.review {
        job.log.say(&format!("review: {}", path.display()));
    }
    job.log.finish();
    Ok(())
}
