//! `tetrace fit`.

use super::log::{Log, Style};
use super::values::{amount, interval};
use super::{count, device_line, signals, subject};
use crate::cancel::Canceller;
use crate::device::{Choice, Device};
use crate::error::Result;
use crate::import::capture::{self, MAX_PHOTOS};
use crate::layout::TILE_SIDE;
use crate::loader::Loader;
use crate::output::Destination;
use crate::scene::MAX_SAMPLES;
use crate::train::score::Score;
use crate::train::{self, MAX_SPLATS, Optimiser, Training, TrainingEvent, TrainingOptions, TrainingSet};
use crate::{files, output};
use clap::value_parser;
use serde_json::json;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The parts of the progress bar that rendering views and training take.
const VIEWS_WORK: u64 = 100_000;
const TRAINING_WORK: u64 = 900_000;
/// How long a signal waits for the step under way, and for its checkpoint.
const STOP_PATIENCE: Duration = Duration::from_millis(1800);

/// The flags of `tetrace fit`.
#[derive(clap::Args)]
pub struct Fit {
    /// A COLMAP folder, a transforms.json or its folder, or a model, a shot or builtin:NAME to render views of
    input: PathBuf,
    /// The .ply to write [default: INPUT.splats.ply, here]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    device: Choice,
    #[arg(long, value_name = "N", default_value_t = TrainingOptions::DEFAULT_STEPS, value_parser = value_parser!(u32).range(1..=i64::from(TrainingOptions::MOST_STEPS)))]
    steps: u32,
    /// Hurry the fit, if need be, so that its steps end within this time
    #[arg(long, value_name = "SECONDS", value_parser = amount)]
    time_limit: Option<f64>,
    /// The most splats [default: as many as a picture has pixels]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_SPLATS as i64))]
    splats: Option<u32>,
    /// Of the spherical harmonics; 0 looks the same from every side
    #[arg(long, value_name = "N", default_value_t = TrainingOptions::MOST_DEGREE, value_parser = value_parser!(u32).range(0..=i64::from(TrainingOptions::MOST_DEGREE)))]
    degree: u32,
    /// A picture's longer side; larger photos are shrunk to it [default: 1600, or 800 for rendered views]
    #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u32).range(i64::from(TILE_SIDE)..=16_384))]
    size: Option<u32>,
    /// How many views to render for training [default: 100]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=MAX_PHOTOS as i64))]
    views: Option<u32>,
    /// Samples per pixel in those [default: 64]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    spp: Option<u32>,
    /// Hold out every Nth photo to score the fit, unless the data set names its own; 0 holds out none [default: 8]
    #[arg(long, value_name = "N")]
    hold_out: Option<usize>,
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    /// How often an unfinished fit is saved; with 0, only on SIGINT and SIGTERM
    #[arg(long, value_name = "SECONDS", value_parser = amount, default_value_t = 300.0)]
    checkpoint: f64,
    /// How progress is shown
    #[arg(long, value_enum, value_name = "STYLE", default_value_t)]
    progress: Style,
    /// A .png of a held-out picture, with the splats beside it
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Fit {
    fn options(&self) -> TrainingOptions {
        TrainingOptions {
            steps: self.steps,
            time_limit: self.time_limit.filter(|&seconds| seconds > 0.0),
            most_splats: self.splats,
            degree: self.degree,
            size: self.size,
            views: self.views,
            samples: self.spp,
            hold_out: self.hold_out,
            seed: self.seed,
            checkpoint_every: interval(self.checkpoint),
        }
    }

    /// The name of the splats' file and all that the job writes, once it is known that those can be written.
    fn checked_output(&self) -> Result<(PathBuf, Vec<Destination>)> {
        // A folder of photos may be given as `.`.
        let whole_path = self.input.canonicalize().ok().filter(|_| capture::is_capture(&self.input));
        let stem = subject::stem(whole_path.as_ref().unwrap_or(&self.input));
        let path = self.output.clone().unwrap_or_else(|| format!("{stem}.splats.ply").into());
        if let Some(compare) = &self.compare {
            files::check_extension(compare, "png")?;
        }
        let mut destinations = train::destinations(&path)?;
        destinations.extend(Destination::of_flag("comparison", &self.compare));
        destinations.extend(Destination::of_flag("report", &self.report));
        files::check_all_writable(self.compare.iter().chain(&self.report))?;
        Ok((path, destinations))
    }
}

/// Trains to the end, with a progress bar. A signal stops it, and waits for its checkpoint.
fn run_training(training: &mut Training, options: &TrainingOptions, log: &Log) -> Result<()> {
    let canceller = Canceller::default();
    let (tell_signal, outcome) = mpsc::channel();
    let for_signal = canceller.clone();
    signals::before_stopping(Box::new(move || {
        for_signal.cancel();
        outcome.recv_timeout(STOP_PATIENCE).unwrap_or_default()
    }));

    let mut shown_work = 0;
    training.run(options, &canceller, &mut |event| match event {
        TrainingEvent::Stepped { progress, splats } => {
            let work = (progress.share * TRAINING_WORK as f64) as u64;
            log.advance(&format!("{} splats", count(splats)), work.saturating_sub(shown_work));
            shown_work = work;
        }
        TrainingEvent::Stopped { steps, checkpoint } => {
            let _ = tell_signal.send(format!(": {steps} steps are kept in {}", checkpoint.display()));
        }
    })
}

pub fn run(arguments: &Fit, loader: &Loader) -> Result<()> {
    let start = Instant::now();
    let (path, destinations) = arguments.checked_output()?;
    let options = arguments.options();
    let log = Log::new(arguments.progress, VIEWS_WORK + TRAINING_WORK);
    let device = Device::open(arguments.device, &loader.context.cache)?;
    log.say(&device_line(&device));

    let on_view = |all_views: usize| log.advance("views", VIEWS_WORK / all_views as u64);
    let set = TrainingSet::gather(&arguments.input, &destinations, &options, &device, loader, &on_view)?;
    let pictures_seconds = start.elapsed().as_secs_f64();
    let views = set.training_photos().count();

    let mut training = Training::new(&device, &set, &path, &loader.context.warnings)?;
    let Optimiser { splats, progress, .. } = training.optimiser;
    log.say(&format!("{views} pictures and {} splats, from step {}", count(splats), progress.steps));
    run_training(&mut training, &options, &log)?;
    let Optimiser { splats, progress, .. } = training.optimiser;
    log.say(&format!(
        "{}: {} splats, after {} steps in {:.0} s",
        path.display(),
        count(splats),
        progress.steps,
        progress.seconds
    ));

    let mut report = json!({
        "device": device.kind().name(),
        "device_name": device.description(),
        "views": views,
        "splats": splats,
        "steps": progress.steps,
        "pictures_seconds": pictures_seconds,
        "fit_seconds": progress.seconds,
    });
    if let Some(Score { views, psnr, ssim, fps, comparison }) = training.optimiser.score()? {
        log.say(&format!(
            "{views} held-out pictures: PSNR {psnr:.2} dB, SSIM {ssim:.4}, {fps:.1} frames a second"
        ));
        report["held_out"] = json!({ "views": views, "psnr": psnr, "ssim": ssim, "fps": fps });
        arguments.compare.iter().try_for_each(|path| output::write_png(path, &comparison))?;
    } else if arguments.compare.is_some() {
        loader.context.warn("no picture is held out, so there is none to --compare");
    }
    super::write_report(arguments.report.as_deref(), &report, loader)?;
    log.finish();
    Ok(())
}
