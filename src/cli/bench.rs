//! `tetrace bench`.

use super::{args, count, say};
use crate::bench::{self, Crop, Field, Measures, Motion};
use crate::compile::{Packed, TraceOptions};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::renderer::Renderer;
use crate::scene::Settings;
use crate::{files, output};
use serde::Serialize;
use std::time::Instant;

#[derive(Serialize)]
struct Case {
    asset: Crop,
    copies: u32,
    mode: Motion,
    device: &'static str,
    triangles: u64,
    tets: u64,
    estimated_bytes: u64,
    /// The worst that was seen on any copy with a coarser level of detail.
    #[serde(skip_serializing_if = "Option::is_none")]
    lod_pixels: Option<f64>,
    #[serde(flatten)]
    measures: Option<Measures>,
    /// Why there are no measures.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<String>,
}

fn print_row(names: [&str; 4], figures: [String; 7]) {
    let [asset, copies, mode, device] = names;
    say!(
        "{asset:<9}{copies:>8}  {mode:<7}{device:<6}{}",
        figures.map(|figure| format!("{figure:>13}")).concat()
    );
}

fn print(case: &Case) {
    let mut figures: [String; 7] = Default::default();
    figures[0] = count(case.tets).to_string();
    if let Some(found) = &case.measures {
        let values = [
            found.start_ms,
            found.animate_ms,
            found.build_ms,
            found.sample_ms,
            found.frame_ms,
            found.geometry_bytes as f64 / 1e6,
        ];
        figures[1..].clone_from_slice(&values.map(|value| format!("{value:.2}")));
    } else {
        figures[1] = "does not fit".into();
    }
    let [asset, mode] =
        [format!("{:?}", case.asset), format!("{:?}", case.mode)].map(|name| name.to_lowercase());
    print_row([&asset, &case.copies.to_string(), &mode, case.device], figures);
    if let Some(pixels) = case.lod_pixels {
        say!("  coarser levels stray by {pixels:.3} pixels at worst");
    }
}

fn devices(choices: &[Choice]) -> Result<Vec<Device>> {
    let choices = match choices {
        [] if Device::open(Choice::Auto)?.kind() == "cpu" => &[Choice::Cpu][..],
        [] => &[Choice::Cuda, Choice::Optix, Choice::Cpu],
        given => given,
    };
    choices.iter().map(|&choice| Device::open(choice)).collect()
}

fn measure(arguments: &args::Bench, device: &Device, packed: &Packed) -> Result<Measures> {
    let start = Instant::now();
    let mut renderer = Renderer::new(device, packed)?;
    let measures = bench::measure(&mut renderer, packed, start.elapsed())?;
    arguments.export.iter().try_for_each(|folder| bench::export(folder, renderer.backend(), packed))?;
    Ok(measures)
}

pub fn run(arguments: &args::Bench) -> Result<()> {
    let args::Bench { size, spp, bounces, frames, lod, shutter, .. } = *arguments;
    let devices = devices(&arguments.device)?;
    if arguments.export.is_some()
        && arguments.asset.len() * arguments.copies.len() * arguments.mode.len() * devices.len() > 1
    {
        return Err(Error::Usage(
            "--export needs one --asset, one count of --copies, one --mode and one --device".into(),
        ));
    }
    arguments.report.iter().try_for_each(|path| files::check_writable(path))?;
    devices.iter().for_each(|device| say!("device: {} ({})", device.kind(), device.description()));
    let headings = ["tets", "start ms", "animate ms", "build ms", "sample ms", "frame ms", "geometry MB"];
    print_row(["asset", "copies", "mode", "device"], headings.map(String::from));

    let (settings, mut cases) =
        (Settings { size, samples: spp, bounces, lod, shutter, ..Settings::default() }, Vec::new());
    for &asset in &arguments.asset {
        let field = Field::new(asset, arguments.triangles, arguments.grid, settings, frames)?;
        for (copies, mode) in
            arguments.copies.iter().flat_map(|&copies| arguments.mode.iter().map(move |&mode| (copies, mode)))
        {
            let scene = field.scene(copies, mode)?;
            let packed = Packed::new(&scene, TraceOptions { mode: mode.mode(), epsilon: None })?;
            for device in &devices {
                let (measures, skipped) = match measure(arguments, device, &packed) {
                    Err(Error::Memory(cause)) if arguments.export.is_none() => (None, Some(cause)),
                    other => (Some(other?), None),
                };
                let (counts, estimated_bytes) = (packed.counts, device.estimate(&packed).total());
                let triangles = counts.animated_triangles + counts.rigid_triangles;
                let case = Case {
                    asset,
                    copies,
                    mode,
                    device: device.kind(),
                    triangles,
                    tets: counts.tets,
                    estimated_bytes,
                    lod_pixels: if measures.is_some() { bench::lod_pixels(device, &packed)? } else { None },
                    measures,
                    skipped,
                };
                print(&case);
                cases.push(case);
            }
        }
    }
    let names: serde_json::Map<_, _> =
        devices.iter().map(|device| (device.kind().into(), device.description().into())).collect();
    let report = serde_json::json!({ "devices": names, "size": [size.width, size.height], "spp": spp, "bounces": bounces, "frames": frames, "lod": lod, "shutter": shutter, "cases": cases });
    arguments.report.iter().try_for_each(|path| output::write_report(path, &report))
}
