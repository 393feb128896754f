//! `tetrace validate`.

use super::{args, count, log::progress_bar, say};
use crate::compile::{Packed, TraceOptions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::scene::{Mode, Scene};
use crate::validate::{self, Fault, Findings, PixelError, Plan, Subject, Verdict};
use crate::{files, output, scene};
use serde::{Deserialize, Serialize};
use std::path::Path;

const CPU_RAYS: u64 = 2_000_000;
const GPU_RAYS: u64 = 200_000_000;
const PRINTED_FAULTS: usize = 3;

#[derive(Serialize)]
struct Report<'a> {
    passed: bool,
    mode: Mode,
    device: &'a str,
    device_name: String,
    #[serde(flatten)]
    total: &'a Findings,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_pixels: Option<f64>,
    pixel_errors: &'a [PixelError],
    assets: &'a [Verdict],
    faults: &'a [Fault],
}

fn describe(fault: &Fault) -> String {
    let tet = fault.tet.map(|tet| format!(" in tet {tet}")).unwrap_or_default();
    let when = fault
        .copy
        .as_ref()
        .zip(fault.frame)
        .map(|(copy, frame)| format!(", frame {frame} of {copy}"))
        .unwrap_or_default();
    format!("{}{tet} at {:.5}{when}", fault.kind, fault.position)
}

fn label(asset: &str, level: u8) -> String {
    if level == 0 { asset.into() } else { format!("{asset}, level {level}") }
}

fn print(verdict: &Verdict) {
    let found = &verdict.findings;
    let source = match verdict.source_open_edges {
        0 if verdict.closed => "closed".into(),
        0 => "the source's faces are not wound alike".into(),
        edges => format!("the source has {} open edges", count(edges)),
    };
    let overlap =
        if verdict.mode == Mode::Fast { format!(", epsilon {}", verdict.epsilon) } else { String::new() };
    say!(
        "{} ({source}{overlap}): {} rays in {} poses",
        label(&verdict.asset, verdict.level),
        count(found.rays),
        found.poses
    );
    say!(
        "  {} leaks, {} double hits, {} faults of structure",
        count(found.leaks),
        count(found.double_hits),
        count(found.structure_faults)
    );
    say!(
        "  {} inverted and {} flat tets, over all poses",
        count(found.inverted_tets),
        count(found.flat_tets)
    );
    if found.grazing_escapes > 0 {
        say!("  {} rays escaped along the surface, within rounding of it", count(found.grazing_escapes));
    }
    if found.source_holes > 0 {
        say!(
            "  {} triangles are missing from the source mesh itself, not from a seam; mend it, or pass --allow-holes",
            count(found.source_holes)
        );
    }
    found.faults.iter().take(PRINTED_FAULTS).for_each(|fault| say!("  {}", describe(fault)));
    match verdict.smallest_epsilon {
        Some(Some(epsilon)) => say!("  smallest epsilon that holds: {epsilon:e}"),
        Some(None) => say!("  no epsilon holds"),
        None => {}
    }
}

fn replay(path: &Path, packed: &Packed, device: &Device) -> Result<()> {
    #[derive(Deserialize)]
    struct Earlier {
        faults: Vec<Fault>,
    }
    let parse = |bytes: Vec<u8>| {
        serde_json::from_str(&files::text(&bytes))
            .map_err(|cause| format!("not a validation report: {cause}"))
    };
    let Earlier { faults } = files::read(path).and_then(parse).map_err(|cause| Error::input(path, cause))?;
    let mut outcomes = Vec::new();
    for subject in Subject::all(packed) {
        outcomes.extend(subject.replay(device, &faults)?);
    }
    if outcomes.is_empty() || outcomes.len() < faults.iter().filter(|fault| fault.ray.is_some()).count() {
        return Err(Error::input(path, "it lists no rays, or rays of an asset that this input lacks"));
    }
    outcomes.iter().for_each(|(fault, again)| {
        say!("{}: {}", describe(fault), if *again { "happens again" } else { "gone" })
    });
    match outcomes.iter().filter(|outcome| outcome.1).count() {
        0 => Ok(()),
        again => Err(Error::Invalid(format!("{again} of {} faults happen again", outcomes.len()))),
    }
}

/// Seams are tested one copy at a time, so they can be on a device that the whole shot does not fit.
fn pixel_errors(
    arguments: &args::Validate,
    scene: &Scene,
    device: &Device,
    tracing: TraceOptions,
) -> Result<Vec<PixelError>> {
    let heat_map = arguments.heat_map.as_ref();
    if arguments.replay.is_some() || heat_map.is_none() && !scene.caged_models(tracing.mode).contains(&true) {
        return Ok(vec![]);
    }
    let frames = arguments.subject.frames.as_ref().unwrap_or(&scene.frames);
    let view = match validate::look(device, &Packed::new(scene, tracing)?, frames) {
        Err(Error::Memory(cause)) if heat_map.is_none() => {
            super::warn(format!("errors in pixels are not measured: {cause}"));
            return Ok(vec![]);
        }
        view => view?,
    };
    for PixelError { asset, level, rms_pixels, max_pixels, worst_frame, .. } in &view.errors {
        let name = label(asset, *level);
        say!(
            "{name} strays {rms_pixels:.2} pixels RMS, and {max_pixels:.2} at worst, in frame {worst_frame}"
        );
    }
    if let Some(path) = heat_map {
        output::write_png(path, &validate::heat_map(&view))?;
        say!("heat map: {}", path.display());
    }
    Ok(view.errors)
}

pub fn run(arguments: &args::Validate) -> Result<()> {
    let subject = &arguments.subject;
    let tracing = subject.tracing()?;
    if tracing.mode == Mode::Exact {
        return Err(Error::Usage("exact mode has no cage, and so no seams to validate".into()));
    }
    if arguments.find_epsilon && tracing.mode != Mode::Fast {
        return Err(Error::Usage("--find-epsilon is for fast mode; strict mode has no overlap".into()));
    }
    let pictures = || arguments.picture.iter().chain(&arguments.heat_map);
    if let Some(path) = pictures().find(|path| files::extension(path) != "png") {
        return Err(Error::Usage(format!("the picture's name {} must end in .png", path.display())));
    }
    let mut scene = subject.open(None)?;
    let device = Device::open(subject.device)?;
    subject.report.iter().chain(pictures()).try_for_each(|path| files::check_writable(path))?;
    say!("device: {} ({})", device.kind(), device.description());
    crate::prepare::prepare(&mut scene, tracing.mode)?;
    let errors = pixel_errors(arguments, &scene, &device, tracing)?;
    validate::give_motion(&mut scene, !scene::is_shot_file(&subject.input) && subject.clip.is_none())?;
    scene.cook(tracing.mode)?;
    let packed = Packed::new(&scene, tracing)?;
    if let Some(path) = &arguments.replay {
        return replay(path, &packed, &device);
    }

    let assets = packed.shapes.iter().filter(|shape| shape.cage.is_some()).count() as u64;
    if assets == 0 {
        return Err(Error::input(&subject.input, "it places nothing with a cage to validate"));
    }
    let rays = arguments.rays.unwrap_or(if matches!(device, Device::Cpu(_)) { CPU_RAYS } else { GPU_RAYS });
    let frames = subject
        .frames
        .as_ref()
        .map_or_else(|| scene.frames.spread(Plan::DEFAULT_FRAMES).collect(), |frames| frames.to_vec());
    let plan = Plan { frames, rays: rays.div_ceil(assets), aimed: arguments.aimed, seed: arguments.seed };
    let (bar, mut verdicts, mut total) = (progress_bar(rays), Vec::new(), Findings::default());
    for asset in Subject::all(&packed) {
        bar.set_message(asset.name().to_owned());
        let mut verdict = asset.validate(&device, &plan, &|rays| bar.inc(rays))?;
        if arguments.find_epsilon && verdict.mode == Mode::Fast {
            verdict.smallest_epsilon = Some(asset.smallest_epsilon(&device, &plan)?);
        }
        bar.suspend(|| print(&verdict));
        total.add(&verdict.findings);
        verdicts.push(verdict);
    }
    bar.finish_and_clear();

    let passed = total.leaks + total.double_hits + total.structure_faults == 0
        && (total.source_holes == 0 || arguments.allow_holes);
    if let Some(path) = &subject.report {
        let (mode, device_name, faults) = (tracing.mode, device.description(), &total.faults);
        output::write_report(
            path,
            &Report {
                passed,
                mode,
                device: device.kind(),
                device_name,
                total: &total,
                max_pixels: errors.iter().map(|error| error.max_pixels).reduce(f64::max),
                pixel_errors: &errors,
                assets: &verdicts,
                faults,
            },
        )?;
    }
    if let Some(path) = arguments
        .picture
        .clone()
        .or_else(|| (!passed).then(|| format!("output/{}.faults.png", subject.stem()).into()))
    {
        match validate::draw(&scene, &total.faults).and_then(|picture| output::write_png(&path, &picture)) {
            Ok(()) => say!("picture: {}", path.display()),
            // A picture that nobody asked for must not hide the verdict.
            Err(cause) if arguments.picture.is_none() => super::warn(cause),
            Err(cause) => return Err(cause),
        }
    }
    say!("{}", if passed { "PASSED" } else { "FAILED" });
    if passed {
        Ok(())
    } else {
        Err(Error::Invalid(format!("{} failed validation", subject.input.display())))
    }
}
