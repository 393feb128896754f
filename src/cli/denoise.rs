//! `tetrace denoise`.

use super::log::{Log, Style};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use crate::output::{self, Condition, Destination, FrameNames};
use crate::scene::{Denoise, Frames};
use crate::temporal::{DEFAULT_RADIUS, DenoiserSlot, MAX_RADIUS, TemporalJob};
use crate::warnings::Warning;
use clap::{Args, value_parser};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The flags of `tetrace denoise`.
#[derive(Args)]
pub struct DenoiseFrames {
    /// Frames that were rendered with --temporal-passes, as NAME.####.exr
    input: PathBuf,
    /// The denoised frames [default: NAME.denoised.####.exr, beside them]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// The frames to write, such as 1-48 [default: all of --within]
    #[arg(long, allow_hyphen_values = true)]
    frames: Option<Frames>,
    /// The frames that may serve as neighbours, such as those between two cuts [default: all on disk]
    #[arg(long, value_name = "FRAMES", allow_hyphen_values = true)]
    within: Option<Frames>,
    /// How many frames on each side are used
    #[arg(long, value_name = "FRAMES", default_value_t = DEFAULT_RADIUS, value_parser = value_parser!(u32).range(..=i64::from(MAX_RADIUS)))]
    radius: u32,
    /// The denoiser
    #[arg(long, value_enum, default_value = "auto")]
    with: Denoise,
    #[arg(long, value_enum, default_value_t)]
    device: Choice,
    /// Leave alone each frame that is whole, and was made from the same frames
    #[arg(long)]
    skip_existing: bool,
    /// How progress is shown
    #[arg(long, value_enum, value_name = "STYLE", default_value_t, overrides_with = "progress")]
    progress: Style,
}

/// The pattern of the frames that are denoised from these, unless another is given.
pub fn output_pattern(rendered: &Path, given: Option<&Path>) -> PathBuf {
    match (given, Numbered::parse(rendered)) {
        (Some(given), _) => given.into(),
        (None, Some(numbered)) => numbered.pattern_with("denoised"),
        (None, None) => rendered.with_extension("denoised.exr"),
    }
}

/// Says so if frames are not consecutive, and so cannot help each other.
pub fn warn_of_gaps(job: &TemporalJob, loader: &Loader) {
    if job.radius > 0
        && job.within.len() > 1
        && job.within.iter().all(|&frame| job.window(frame).count() == 1)
    {
        let what = "temporal denoising of frames that are not consecutive, each of which is denoised alone";
        loader.context.give(Warning::approximated(what));
    }
}

/// Denoises these frames. A device is opened only once one of them needs it.
pub fn denoise_frames(
    job: &TemporalJob,
    frames: &[i32],
    skip_existing: bool,
    open_device: impl FnOnce() -> Result<Device>,
    log: &Log,
) -> Result<()> {
    let (whole, wanted): (Vec<i32>, Vec<i32>) =
        frames.iter().partition(|&&frame| skip_existing && job.condition(frame) == Condition::Whole);
    for frame in whole {
        let text = format!("frame {frame}: {} is whole already", job.outputs.of(frame).display());
        log.event("skip_denoised", &text, json!({ "frame": frame }));
        log.discount(1);
    }
    let Some(&first) = wanted.first() else { return Ok(()) };
    files::check_writable(&job.outputs.of(first))?;
    let device = if job.denoiser == Denoise::Oidn { Device::cpu() } else { open_device()? };
    let mut denoisers = DenoiserSlot::new(&device);
    for frame in wanted {
        let start = Instant::now();
        job.denoise(frame, &mut denoisers).map_err(|cause| cause.in_frame(frame))?;
        let path = job.outputs.of(frame).display().to_string();
        let text = format!("frame {frame}: {path} (denoised in {:.1} s)", start.elapsed().as_secs_f64());
        log.event("denoised", &text, json!({ "frame": frame, "path": path }));
        log.advance(&format!("denoising frame {frame}"), 1);
    }
    Ok(())
}

impl DenoiseFrames {
    /// The frames that may serve as neighbours.
    fn within(&self, loader: &Loader) -> Result<Frames> {
        let on_disk = match (&self.within, Numbered::parse(&self.input)) {
            (Some(within), _) => return Ok(within.clone()),
            (None, None) => vec![self.frames.as_ref().map_or(1, |frames| frames[0])],
            (None, Some(numbered)) => numbered.frames(&loader.context.listings).map_err(|cause| {
                Error::input(&self.input, cause).with_remedy("--within says which frames to use")
            })?,
        };
        Ok(Frames::of(&on_disk).expect("there is at least one"))
    }
}

pub fn run(arguments: &DenoiseFrames, loader: &Loader) -> Result<()> {
    if arguments.with == Denoise::Off {
        return Err(Error::Usage("--with must be auto, optix or oidn".into()));
    }
    if files::extension(&arguments.input) != "exr" {
        return Err(Error::Usage(format!("the frames {} must be EXRs", arguments.input.display())));
    }
    let within = arguments.within(loader)?;
    let frames = arguments.frames.clone().unwrap_or(within.clone());
    let outputs = output_pattern(&arguments.input, arguments.output.as_deref());
    let job = TemporalJob {
        inputs: FrameNames::of_kinds(&arguments.input, within.len().max(frames.len()), &["exr"])?,
        outputs: FrameNames::of_kinds(&outputs, frames.len(), &["exr"])?,
        within,
        radius: arguments.radius,
        denoiser: arguments.with,
    };
    let inputs = Vec::from_iter(job.within.iter().chain(frames.iter()).map(|&frame| job.inputs.of(frame)));
    let destinations = frames.iter().map(|&frame| Destination::new("denoised frame", job.outputs.of(frame)));
    output::refuse_clashes(destinations, &inputs)?;
    warn_of_gaps(&job, loader);

    let log = Log::new(arguments.progress, frames.len() as u64);
    let open_device = || Device::open(arguments.device, &loader.context.cache);
    denoise_frames(&job, &frames, arguments.skip_existing, open_device, &log)?;
    log.finish();
    Ok(())
}
