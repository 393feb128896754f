//! `tetrace fit`.

use super::log::{Log, Style};
use super::render_args::amount;
use super::{count, signals};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::import::capture::{self, Capture, MAX_PHOTOS};
use crate::layout::TILE_SIDE;
use crate::scene::{MAX_SAMPLES, Scene};
use crate::train::{self, MAX_SPLATS, Orbit, Plan, TILE_PIXELS, checkpoint};
use crate::{files, import, output};
use clap::value_parser;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The whole of the progress bar.
const WORK: u64 = 1_000_000;

#[derive(clap::Args)]
pub struct Fit {
    /// A COLMAP folder, a transforms.json or its folder, or a model, a shot or builtin:NAME to render views of
    input: PathBuf,
    /// The .ply to write [default: INPUT.splats.ply, here]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    device: Choice,
    #[arg(long, value_name = "N", default_value_t = 15_000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    steps: u32,
    /// Hurry the fit, if need be, so that its steps end within this time
    #[arg(long, value_name = "SECONDS", value_parser = amount)]
    time_limit: Option<f64>,
    /// The most splats [default: as many as a picture has pixels]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_SPLATS as i64))]
    splats: Option<u32>,
    /// Of the spherical harmonics; 0 looks the same from every side
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(0..=3))]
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
    /// A step has about two rays for every five pixels of a picture.
    fn plan(&self, pixels: usize) -> Plan {
        let most_splats = self.splats.map_or(pixels.min(MAX_SPLATS), |own| own as usize);
        Plan {
            most_splats,
            degree: self.degree,
            tiles: (pixels * 2 / 5 / TILE_PIXELS).clamp(4, 512),
            seed: self.seed,
        }
    }

    fn photos(&self) -> Result<(Capture, Plan)> {
        if self.views.is_some() || self.spp.is_some() {
            return Err(Error::Usage(
                "--views and --spp are for a model or a shot; these pictures are given".into(),
            ));
        }
        let (mut capture, every) = (
            capture::read(&self.input, self.size.unwrap_or(1600), &super::loader())?,
            self.hold_out.unwrap_or(8),
        );
        if every > 0 && !capture.photos.iter().any(|photo| photo.is_held_out) {
            capture.photos.iter_mut().step_by(every).for_each(|photo| photo.is_held_out = true);
        }
        if capture.photos.iter().filter(|photo| !photo.is_held_out).count() < 2 {
            return Err(Error::input(&self.input, "a fit needs two pictures, beside any that are held out"));
        }
        if capture.photos.iter().any(|photo| photo.picture.width().min(photo.picture.height()) < TILE_SIDE) {
            return Err(Error::input(
                &self.input,
                format!("a picture must be at least {TILE_SIDE} pixels a side"),
            ));
        }
        let plan = self.plan(capture.photos[0].picture.len() / 4);
        Ok((capture, plan))
    }

    fn views(&self, device: &Device, log: &Log) -> Result<(Capture, Plan)> {
        if self.hold_out.is_some() {
            return Err(Error::Usage(
                "--hold-out is for photos; more views of a model are rendered to score it".into(),
            ));
        }
        let orbit = Orbit {
            views: self.views.unwrap_or(100) as usize,
            side: self.size.unwrap_or(800),
            samples: self.spp.unwrap_or(64),
        };
        let (scene, plan) =
            (Scene::open(&self.input, &super::loader())?, self.plan((orbit.side as usize).pow(2)));
        Ok((
            train::photograph(scene, orbit, plan, device, || {
                log.advance("views", WORK / 10 / (orbit.views as u64 * 9 / 8 + 1))
            })?,
            plan,
        ))
    }

    fn output(&self) -> Result<PathBuf> {
        let input = if capture::is_capture(&self.input) {
            self.input.canonicalize().unwrap_or(self.input.clone())
        } else {
            self.input.clone()
        };
        let path =
            self.output.clone().unwrap_or_else(|| format!("{}.splats.ply", super::args::stem(&input)).into());
        for (own, extension) in [(Some(&path), "ply"), (self.compare.as_ref(), "png")] {
            if let Some(own) = own.filter(|own| files::extension(own) != extension) {
                return Err(Error::Usage(format!(
                    "the output name {} must end in .{extension}",
                    own.display()
                )));
            }
        }
        if files::are_same(&path, &self.input) {
            return Err(Error::Usage(format!("the splats would replace {}", path.display())));
        }
        [&path]
            .into_iter()
            .chain(&self.compare)
            .chain(&self.report)
            .try_for_each(|own| files::check_writable(own))?;
        Ok(path)
    }

    /// Returns only when the fit is done.
    fn train(&self, fit: &mut train::Fit, (saved, inputs): (&Path, u128), log: &Log) -> Result<()> {
        let (start, earlier, (done, waiting)) = (Instant::now(), fit.progress.seconds, mpsc::channel());
        signals::before_stopping(Box::new(move || {
            waiting.recv_timeout(Duration::from_millis(1800)).unwrap_or_default()
        }));
        let (mut last_saved, mut shown) = (start, 0);
        while fit.progress.share < 1.0 {
            fit.progress.seconds = earlier + start.elapsed().as_secs_f64();
            let hurried = self
                .time_limit
                .filter(|&limit| limit > 0.0)
                .map_or(0.0, |limit| fit.progress.seconds / limit);
            fit.step(hurried.max(f64::from(fit.progress.steps + 1) / f64::from(self.steps)).min(1.0))?;
            let work = (fit.progress.share * 0.9 * WORK as f64) as u64;
            log.advance(
                &format!("{} splats", count(fit.splats)),
                work.saturating_sub(std::mem::replace(&mut shown, work)),
            );
            if signals::is_stopping()
                || self.checkpoint > 0.0 && last_saved.elapsed().as_secs_f64() >= self.checkpoint
            {
                checkpoint::write(saved, inputs, fit.progress, &fit.state()?)?;
                last_saved = Instant::now();
                if signals::is_stopping() {
                    let _ =
                        done.send(format!(": {} steps are kept in {}", fit.progress.steps, saved.display()));
                    signals::yield_if_stopping();
                }
            }
        }
        Ok(())
    }
}

pub fn run(arguments: &Fit) -> Result<()> {
    let (start, path, log) = (Instant::now(), arguments.output()?, Log::new(arguments.progress, WORK));
    let device = Device::open(arguments.device)?;
    log.say(&format!("device: {} ({})", device.kind(), device.description()));
    let (capture, plan) = if capture::is_capture(&arguments.input) {
        arguments.photos()?
    } else {
        arguments.views(&device, &log)?
    };
    let (views, pictures_seconds) =
        (capture.photos.iter().filter(|photo| !photo.is_held_out).count(), start.elapsed().as_secs_f64());
    let Fit { size, spp, hold_out, .. } = arguments;
    let builtin = arguments.input.to_str().filter(|input| input.starts_with("builtin:"));
    let settings = json!([builtin, plan.most_splats, plan.degree, plan.seed, views, size, spp, hold_out]);
    let (inputs, saved) =
        (super::loader().digest(settings.to_string().as_bytes()), path.with_extension("ply.checkpoint"));
    let mut fit = train::Fit::new(&device, &capture, plan, checkpoint::read(&saved, inputs))?;
    log.say(&format!("{views} pictures and {} splats, from step {}", count(fit.splats), fit.progress.steps));
    arguments.train(&mut fit, (&saved, inputs), &log)?;

    let asset = fit.asset()?;
    files::write_atomically(&path, |file| import::splats::write_ply(file, &asset))?;
    let _ = std::fs::remove_file(saved);
    log.say(&format!(
        "{}: {} splats, after {} steps in {:.0} s",
        path.display(),
        count(fit.splats),
        fit.progress.steps,
        fit.progress.seconds
    ));
    let mut report = json!({
        "device": device.kind(),
        "device_name": device.description(),
        "views": views,
        "splats": fit.splats,
        "steps": fit.progress.steps,
        "pictures_seconds": pictures_seconds,
        "fit_seconds": fit.progress.seconds,
    });
    match fit.score()? {
        Some(train::score::Score { views, psnr, ssim, fps, comparison }) => {
            log.say(&format!(
                "{views} held-out pictures: PSNR {psnr:.2} dB, SSIM {ssim:.4}, {fps:.1} frames a second"
            ));
            report["held_out"] = json!({ "views": views, "psnr": psnr, "ssim": ssim, "fps": fps });
            arguments.compare.iter().try_for_each(|path| output::write_png(path, &comparison))?;
        }
        None => arguments
            .compare
            .iter()
            .for_each(|_| super::warn("no picture is held out, so there is none to --compare")),
    }
    arguments.report.iter().try_for_each(|path| output::write_report(path, &report))?;
    log.finish();
    Ok(())
}
