//! `tetrace view`.

use super::opening;
use super::subject::Subject;
use super::values::{amount, stops};
use super::{device_line, say};
use crate::device::Gpus;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::scene::{Denoise, MAX_BOUNCES, MAX_SAMPLES, Scene, ShotRequest, Size, ViewTransform, Window};
use crate::view::{Source, Viewer};
use clap::{Args, value_parser};
use std::io::Write;
use std::process::{Command, Stdio};

/// The flags of `tetrace view`.
#[derive(Args)]
#[command(mut_arg("report", |report| report.hide(true)))]
pub struct View {
    #[command(flatten)]
    subject: Subject,
    /// Only print the page's address
    #[arg(long)]
    no_browser: bool,
    /// The port of 127.0.0.1 to listen on [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Share the work among these visible GPUs, such as 0,1 or all [default: the first]
    #[arg(long, value_name = "NUMBERS")]
    gpu: Option<Gpus>,
    /// The size that the picture refines to [default: the shot's, or 1280x720]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The samples per pixel that it refines to [default: the shot's, or 64]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    spp: Option<u32>,
    /// How often a path may scatter [default: the shot's, or 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_BOUNCES)))]
    bounces: Option<u32>,
    /// Motion blur: how long the shutter is open, centred on the frame [default: the shot's or its camera's, or 0]
    #[arg(long, value_name = "FRAMES", value_parser = amount, allow_negative_numbers = true)]
    shutter: Option<f64>,
    /// Start with denoising on
    #[arg(long, value_enum, value_name = "WITH", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    denoise: Option<Denoise>,
    /// The view to start with: srgb, aces, ocio for the default view of $OCIO, or its DISPLAY/VIEW [default: the shot's]
    #[arg(long)]
    view: Option<ViewTransform>,
    /// The exposure to start with [default: the shot's]
    #[arg(long, value_name = "STOPS", value_parser = stops, allow_negative_numbers = true)]
    exposure: Option<f32>,
}

impl View {
    /// Reads the part of the shot that holds a frame, with the flags on top of its settings.
    fn read(&self, frame: Option<i32>, loader: &Loader) -> Result<Scene> {
        // The page may ask for the motion pass at any time.
        let request = ShotRequest {
            size: self.size,
            shutter: self.shutter,
            has_motion_pass: Some(true),
            ..self.subject.request_for(frame)
        };
        let mut scene = self.subject.open(request, loader)?;
        let settings = &mut scene.settings;
        settings.samples = self.spp.unwrap_or(settings.samples);
        settings.bounces = self.bounces.unwrap_or(settings.bounces);
        settings.denoise = self.denoise.unwrap_or(settings.denoise);
        settings.view = self.view.or(settings.view);
        settings.exposure = self.exposure.unwrap_or(settings.exposure);
        settings.override_shutter(self.shutter);
        settings.check().map_err(Error::Usage)?;
        if settings.window() != (Window { left: 0, top: 0, size: settings.size }) {
            loader.context.warn("the view shows the whole picture, with no crop, overscan or data window");
        }
        super::render_args::warn_if_unlit(&scene, loader);
        Ok(scene)
    }
}

/// Starts the user's browser, unless this machine has no screen for it. Returns whether one was started.
fn open_browser(address: &str) -> bool {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
    let has_screen = variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some();
    let Some(program) = variable("BROWSER").or(has_screen.then(|| "xdg-open".into())) else { return false };
    let mut browser = Command::new(program);
    browser.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Ctrl-C goes to the terminal's whole group of processes, and must not close the browser.
    std::os::unix::process::CommandExt::process_group(&mut browser, 0).spawn().is_ok()
}

/// This machine's name, for the user's `ssh`.
fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").map_or("HOST".into(), |name| name.trim().into())
}

pub fn run(arguments: View, loader: &Loader) -> Result<()> {
    if arguments.subject.report.is_some() {
        return Err(Error::Usage("`view` writes no --report".into()));
    }
    let loader = loader.warning_once();
    let options = arguments.subject.trace_options()?;
    let viewer = Viewer::listen(arguments.port.filter(|&port| port != 0))?;
    let devices = opening::open(arguments.subject.device, arguments.gpu.as_ref(), &loader.context.cache)?;

    let addresses = viewer.addresses.clone();
    let device_lines = Vec::from_iter(devices.iter().map(device_line));
    let wants_browser = !arguments.no_browser;
    let announce = move || {
        say!("{}", addresses.page);
        let port = addresses.port;
        let mut notes = device_lines;
        if !(wants_browser && open_browser(&addresses.launch)) {
            notes.push(format!(
                "Open that address in a browser. From another machine, first run: ssh -N -L {port}:127.0.0.1:{port} {}", host_name()
            ));
        }
        // A closed log must not end the view.
        let _ = writeln!(std::io::stderr(), "{}\nCtrl-C ends the view.", notes.join("\n"));
    };
    let source = Source {
        input: arguments.subject.input.clone(),
        frames: arguments.subject.frames.clone(),
        options,
        loader,
        read: Box::new(move |frame, loader| arguments.read(frame, loader)),
    };
    match viewer.run(source, devices, announce)? {}
}
