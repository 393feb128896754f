//! `tetrace bench`.

use super::{args, count, device_line, say};
use crate::bench::{Benchmark, Case, EXPORTED_FILES, Fields, Workload};
use crate::cache::Cache;
use crate::compile::DeviceKind;
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::output::{self, Destination};
use crate::scene::{Scene, Settings};
use serde_json::json;

const FIGURE_HEADINGS: [&str; 7] =
    ["tets", "start ms", "animate ms", "build ms", "sample ms", "frame ms", "geometry MB"];

fn print_row([name, copies, mode, device]: [&str; 4], figures: [String; FIGURE_HEADINGS.len()]) {
    let figures = figures.map(|figure| format!("{figure:>13}")).concat();
    say!("{name:<9}{copies:>8}  {mode:<7}{device:<6}{figures}");
}

fn print(case: &Case) {
    let mut figures: [String; _] = Default::default();
    figures[0] = count(case.tets).to_string();
    if let Some(found) = &case.measures {
        let megabytes = found.geometry_bytes as f64 / 1e6;
        let values =
            [found.start_ms, found.animate_ms, found.build_ms, found.sample_ms, found.frame_ms, megabytes];
        figures[1..].clone_from_slice(&values.map(|value| format!("{value:.2}")));
    } else {
        figures[1] = "does not fit".into();
    }
    match &case.workload {
        Workload::Field { asset, copies, mode } => {
            let [asset, mode] = [format!("{asset:?}"), format!("{mode:?}")].map(|name| name.to_lowercase());
            print_row([&asset, &copies.to_string(), &mode, case.device], figures);
        }
        Workload::Shot { shot } => print_row([shot, "", "", case.device], figures),
    }
    if let Some(pixels) = case.lod_pixels {
        say!("  coarser levels stray by {pixels:.3} pixels at worst");
    }
}

/// The devices that were asked for, or else every back end that this machine has.
fn open_devices(choices: &[Choice], cache: &Cache) -> Result<Vec<Device>> {
    let choices = match choices {
        [] if Device::open(Choice::Auto, cache)?.kind() == DeviceKind::Cpu => &[Choice::Cpu][..],
        [] => &[Choice::Cuda, Choice::Optix, Choice::Cpu],
        given => given,
    };
    choices.iter().map(|&choice| Device::open(choice, cache)).collect()
}

/// Refuses a report that would replace an exported file, or any file of the shots.
fn refuse_clashes(arguments: &args::Bench, loader: &Loader) -> Result<()> {
    // Only a file that is there can be an input, so a new report does not cost a second reading of the shots.
    if arguments.report.as_ref().is_some_and(|report| report.exists()) {
        arguments.shot.iter().try_for_each(|shot| Scene::open(shot, loader).map(drop))?;
    }
    let exported = arguments.export.iter().flat_map(|folder| EXPORTED_FILES.map(|name| folder.join(name)));
    let destinations = exported.map(|path| Destination::new("export", path));
    let report = Destination::of_flag("report", &arguments.report);
    output::refuse_clashes(destinations.chain(report), &loader.files())
}

pub fn run(arguments: &args::Bench, loader: &Loader) -> Result<()> {
    let args::Bench { size, spp, bounces, frames, lod, shutter, triangles, grid, .. } = *arguments;
    let devices = open_devices(&arguments.device, &loader.context.cache)?;
    let field_cases = arguments.asset.len() * arguments.copies.len() * arguments.mode.len() * devices.len();
    if arguments.export.is_some() && field_cases > 1 {
        return Err(Error::Usage(
            "--export needs one --asset, one count of --copies, one --mode and one --device".into(),
        ));
    }
    let loader = &loader.warning_once();
    refuse_clashes(arguments, loader)?;
    files::check_all_writable(&arguments.report)?;
    for device in &devices {
        say!("{}", device_line(device));
    }
    let first_headings = if arguments.shot.is_empty() {
        ["asset", "copies", "mode", "device"]
    } else {
        ["shot", "", "", "device"]
    };
    print_row(first_headings, FIGURE_HEADINGS.map(String::from));

    let benchmark = Benchmark { devices: &devices, frames, export: arguments.export.as_deref(), loader };
    let mut cases = Vec::new();
    let mut on_case = |case: Case| {
        print(&case);
        cases.push(case);
    };
    let mut report = if arguments.shot.is_empty() {
        let settings = Settings { size, samples: spp, bounces, lod, shutter, ..Settings::default() };
        let fields = Fields {
            assets: &arguments.asset,
            copies: &arguments.copies,
            modes: &arguments.mode,
            triangles,
            grid,
            settings,
        };
        benchmark.run_fields(&fields, &mut on_case)?;
        json!({ "size": [size.width, size.height], "spp": spp, "bounces": bounces, "lod": lod, "shutter": shutter })
    } else {
        arguments.shot.iter().try_for_each(|shot| benchmark.run_shot(shot, &mut on_case))?;
        json!({})
    };
    report["devices"] = devices.iter().map(|device| (device.kind().name(), device.description())).collect();
    report["frames"] = frames.into();
    report["cases"] = json!(cases);
    super::write_report(arguments.report.as_deref(), &report, loader)
}
