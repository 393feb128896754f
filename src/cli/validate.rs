//! `tetrace validate`.

use super::{args, count, device_line, log::progress_bar, say};
use crate::compile::CompiledScene;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::scene::{self, ExactLevelFor, Mode, Scene};
use crate::validate::{
    self, Fault, Findings, PixelError, PixelErrors, ShapeVerdict, ValidationEvent, ValidationOptions,
    Validator, Verdict,
};
use crate::{files, output};
use serde::Serialize;
use std::path::Path;

/// How many of each shape's faults are printed.
const PRINTED_FAULTS: usize = 3;

/// What `--report` writes. docs/validation.md describes each key.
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
    assets: &'a [ShapeVerdict],
    faults: &'a [Fault],
}

fn describe(fault: &Fault) -> String {
    let tet = fault.tet.map(|tet| format!(" in tet {tet}")).unwrap_or_default();
    let when = match (&fault.copy, fault.frame) {
        (Some(copy), Some(frame)) => format!(", frame {frame} of {copy}"),
        _ => String::new(),
    };
    format!("{}{tet} at {:.5}{when}", fault.kind, fault.position)
}

fn label(asset: &str, level: u8) -> String {
    if level == 0 { asset.into() } else { format!("{asset}, level {level}") }
}

/// The misses that are no leaks, by their excuse.
fn excuses(found: &Findings) -> String {
    let [all, grazing, outline, border] =
        [found.excused(), found.excused_grazing, found.excused_outline, found.excused_border].map(count);
    match found.excused() {
        0 => "no miss excused".into(),
        _ => format!(
            "{all} misses excused by rounding: {grazing} along the surface, {outline} at an outline, {border} at a border"
        ),
    }
}

fn print_what_rays_could_see(verdict: &ShapeVerdict) {
    let found = &verdict.findings;
    say!("  {}", excuses(found));
    if let Some(seams) = verdict.strand_seams {
        say!(
            "  {} of the rays were aimed at the {} seams of its strands",
            count(found.strand_rays),
            count(seams)
        );
    }
    if found.sampled_rays > 0 {
        let percent = 100.0 * found.decisive_rays as f64 / found.sampled_rays as f64;
        let passed_by = count(found.passed_by);
        say!(
            "  {percent:.0}% of the rays through seams could have shown a leak, and {passed_by} passed the surface by"
        );
    }
    if verdict.mode == Mode::Fast && found.aimed_rays > 0 && found.overlap_rays == 0 {
        say!("  its tets are all traced in world space, as in strict mode, so epsilon has no say");
    }
}

fn print(verdict: &ShapeVerdict) {
    let found = &verdict.findings;
    let source = match verdict.source_open_edges {
        0 if verdict.seam_edges == 0 => "curves".into(),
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
    print_what_rays_could_see(verdict);
    if found.source_holes > 0 {
        let holes = count(found.source_holes);
        say!(
            "  {holes} holes, where faces are missing from the source mesh itself; mend it, or pass --allow-holes"
        );
    }
    if found.source_cracks > 0 {
        let cracks = count(found.source_cracks);
        say!("  {cracks} cracks, where the source mesh itself is not welded; mend it, or pass --allow-holes");
    }
    for fault in found.faults.iter().take(PRINTED_FAULTS) {
        say!("  {}", describe(fault));
    }
    match verdict.smallest_epsilon {
        Some(Some(epsilon)) => say!("  smallest epsilon that holds: {epsilon:e}"),
        Some(None) => say!("  no epsilon holds"),
        None => {}
    }
}

fn replay(report: &Path, compiled: CompiledScene, every_clip: bool, device: &Device) -> Result<()> {
    let faults = validate::read_faults(report)?;
    let mut validator = Validator::new(compiled, every_clip, &validate::frames_of(&faults))?;
    let unfit = || Error::input(report, "it lists no rays, or rays of an asset that this input lacks");
    let outcomes = validator.replay(device, &faults)?.ok_or_else(unfit)?;
    for &(fault, happens) in &outcomes {
        say!("{}: {}", describe(fault), if happens { "happens again" } else { "gone" });
    }
    match outcomes.iter().filter(|&&(_, happens)| happens).count() {
        0 => Ok(()),
        again => Err(Error::Invalid(format!("{again} of {} faults happen again", outcomes.len()))),
    }
}

impl args::Validate {
    /// The pictures that are asked for.
    fn pictures(&self) -> impl Iterator<Item = &std::path::PathBuf> {
        self.picture.iter().chain(&self.heat_map)
    }

    /// Where a failure's picture goes if none is asked for.
    fn default_picture(&self) -> std::path::PathBuf {
        format!("output/{}.faults.png", self.subject.stem()).into()
    }

    /// Refuses outputs that would replace an input, the report that is replayed, or each other.
    fn refuse_clashes(&self, loader: &Loader) -> Result<()> {
        let picture = self.picture.clone().unwrap_or_else(|| self.default_picture());
        let destinations = [
            Some(output::Destination::new("picture", picture)),
            output::Destination::of_flag("heat map", &self.heat_map),
            output::Destination::of_flag("report", &self.subject.report),
        ];
        let mut inputs = loader.files();
        inputs.extend(self.replay.clone());
        output::refuse_clashes(destinations.into_iter().flatten(), &inputs)
    }

    fn check(&self) -> Result<()> {
        let mode = self.subject.mode;
        if mode == Mode::Exact {
            return Err(Error::Usage("exact mode has no cage, and so no seams to validate".into()));
        }
        if self.find_epsilon && mode != Mode::Fast {
            return Err(Error::Usage("--find-epsilon is for fast mode; strict mode has no overlap".into()));
        }
        match self.pictures().find(|path| files::extension(path) != "png") {
            Some(path) => {
                Err(Error::Usage(format!("the picture's name {} must end in .png", path.display())))
            }
            None => Ok(()),
        }
    }

    /// Measures and prints the errors in pixels, and writes any heat map of them.
    fn pixel_errors(&self, compiled: &mut CompiledScene, device: &Device) -> Result<Vec<PixelError>> {
        let frames = self.subject.frames.as_ref().unwrap_or(&compiled.scene().frames).clone();
        let measured = match self.heat_map {
            Some(_) => Some(PixelErrors::measure(compiled, device, &frames)?),
            None => PixelErrors::measure_if_possible(compiled, device, &frames)?,
        };
        let Some(measured) = measured else { return Ok(vec![]) };
        for PixelError { asset, level, rms_pixels, max_pixels, worst_frame, .. } in &measured.errors {
            let name = label(asset, *level);
            say!(
                "{name} strays {rms_pixels:.2} pixels RMS, and {max_pixels:.2} at worst, in frame {worst_frame}"
            );
        }
        if let Some(path) = &self.heat_map {
            output::write_png(path, &validate::heat_map(&measured))?;
            say!("heat map: {}", path.display());
        }
        Ok(measured.errors)
    }

    /// Tests the seams, and prints each shape's verdict as it comes.
    fn test_seams(&self, validator: &mut Validator, device: &Device) -> Result<Verdict> {
        let Self { rays, aimed, seed, find_epsilon, allow_holes, .. } = *self;
        let options = ValidationOptions {
            frames: self.subject.frames.clone(),
            rays,
            aimed,
            seed,
            find_epsilon,
            allow_holes,
        };
        let bar = progress_bar(options.rays_on(device));
        let verdict = validator.validate(device, &options, &|event| match event {
            ValidationEvent::Traced { asset, rays } => {
                bar.set_message(asset.to_owned());
                bar.inc(rays);
            }
            ValidationEvent::Finished(verdict) => bar.suspend(|| print(verdict)),
        })?;
        bar.finish_and_clear();
        Ok(verdict)
    }

    /// Writes the picture of the faults, if one is asked for or if there are any.
    fn write_picture(&self, validator: &Validator, verdict: &Verdict, loader: &Loader) -> Result<()> {
        let on_failure = || (!verdict.passed).then(|| self.default_picture());
        let Some(path) = self.picture.clone().or_else(on_failure) else { return Ok(()) };
        match validator.picture(&verdict.total.faults).and_then(|picture| output::write_png(&path, &picture))
        {
            Ok(()) => say!("picture: {}", path.display()),
            // A picture that nobody asked for must not hide the verdict.
            Err(cause) if self.picture.is_none() => loader.context.warn(cause),
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}

pub fn run(arguments: &args::Validate, loader: &Loader) -> Result<()> {
    let subject = &arguments.subject;
    let options = subject.trace_options()?;
    arguments.check()?;
    let mut scene =
        Scene { exact_level_for: ExactLevelFor::NoModel, ..subject.open(Default::default(), loader)? };
    arguments.refuse_clashes(loader)?;
    let device = Device::open(subject.device, &loader.context.cache)?;
    files::check_all_writable(subject.report.iter().chain(arguments.pictures()))?;
    say!("{}", device_line(&device));

    // A bare model is checked as `cook` would save it.
    if !crate::scene::is_shot_file(&subject.input) {
        scene.models[0].tessellate_to_tolerance(&loader.context)?;
    }
    let mut compiled = CompiledScene::new(scene, options, &loader.context)?;
    if arguments.deny_warnings {
        loader.context.warnings.deny()?;
    }
    let every_clip = !scene::is_shot_file(&subject.input) && subject.clip.is_none();
    if let Some(report) = &arguments.replay {
        return replay(report, compiled, every_clip, &device);
    }
    let pixel_errors = arguments.pixel_errors(&mut compiled, &device)?;
    let mut validator = Validator::new(compiled, every_clip, subject.frames.as_deref().unwrap_or_default())?;
    validator.check_has_cages(&subject.input)?;
    let verdict = arguments.test_seams(&mut validator, &device)?;

    if let Some(path) = &subject.report {
        let report = Report {
            passed: verdict.passed,
            mode: options.mode,
            device: device.kind().name(),
            device_name: device.description(),
            total: &verdict.total,
            max_pixels: pixel_errors.iter().map(|error| error.max_pixels).reduce(f64::max),
            pixel_errors: &pixel_errors,
            assets: &verdict.shapes,
            faults: &verdict.total.faults,
        };
        super::write_report(Some(path), &report, loader)?;
    }
    arguments.write_picture(&validator, &verdict, loader)?;
    if verdict.shapes.len() > 1 {
        say!("in all: {} rays, {}", count(verdict.total.rays), excuses(&verdict.total));
    }
    if verdict.passed {
        let untested = verdict.shapes.iter().filter(|shape| shape.is_untested());
        match Vec::from_iter(untested.map(|shape| label(&shape.asset, shape.level))).join("; ").as_str() {
            "" => say!("PASSED"),
            names => say!("PASSED, but untested: {names}"),
        }
        return Ok(());
    }
    say!("FAILED");
    Err(Error::Invalid(format!("{} failed validation", subject.input.display())))
}
