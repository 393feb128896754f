//! `tetrace trace`.

use super::{args, count, say};
use crate::compile::Packed;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::import::table::{self, RayRow};
use crate::output::{self, FrameNames};
use crate::{files, renderer};
use glam::DVec3;
use serde::Serialize;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Trace {
    #[command(flatten)]
    subject: args::Subject,
    /// A CSV or PLY table with the columns x, y, z, dx, dy and dz
    #[arg(long, value_name = "FILE")]
    rays: PathBuf,
    /// A .csv name, with #### for the frame [default: output/INPUT.####.csv]
    #[arg(short, long)]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct FrameReport {
    frame: i32,
    hits: usize,
    trace_ms: f64,
}

/// A row for each ray, so that the two files line up.
fn write(
    file: impl Write,
    rays: &[[DVec3; 2]],
    hits: &[Option<(f64, usize)>],
    name: impl Fn(usize) -> String,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(["ray", "distance", "x", "y", "z", "copy"])?;
    for ((&[origin, direction], hit), number) in rays.iter().zip(hits).zip(1_u32..) {
        let point = hit.map(|hit| origin + direction * hit.0);
        let [x, y, z] = [0, 1, 2].map(|axis| point.map(|own| own[axis]));
        // A spreadsheet would take such a name for a formula.
        let name = hit.map(|hit| name(hit.1)).map(|own| {
            if own.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{own}") } else { own }
        });
        writer.serialize((number, hit.map(|hit| hit.0 as f32), x, y, z, name))?;
    }
    writer.flush()
}

pub fn run(Trace { subject, rays: table, output }: &Trace) -> Result<()> {
    let rays: Vec<[DVec3; 2]> = table::read(table, &super::loader())?
        .into_iter()
        .map(|RayRow { origin, direction }| [origin, direction])
        .collect();
    let (tracing, mut scene) = (subject.tracing()?, subject.open(None)?);
    // The rays need not come from the camera, which levels of detail are chosen for.
    scene.settings.lod = subject.lod.unwrap_or_default();
    let frames = subject.frames_of(&scene, false);
    let pattern = output.clone().unwrap_or_else(|| format!("output/{}.####.csv", subject.stem()).into());
    let names = FrameNames::of_kinds(&pattern, frames.len(), &["csv"])?;
    if frames.iter().any(|&frame| files::are_same(&names.of(frame), table)) {
        return Err(Error::Usage(format!("the hits would replace the rays in {}", table.display())));
    }
    let device = Device::open(subject.device)?;
    subject.report.iter().chain([&names.of(frames[0])]).try_for_each(|path| files::check_writable(path))?;
    crate::prepare::prepare(&mut scene, tracing.mode)?;
    let packed = Packed::new(&scene, tracing)?;
    let (mut backend, sources, mut reports) =
        (device.load(&packed)?, Vec::from_iter(packed.sources()), Vec::new());
    for &frame in frames.iter() {
        let (pose, path) = (packed.pose_of_frame(frame), names.of(frame));
        backend.set_pose(&pose)?;
        let start = Instant::now();
        let found = renderer::first_hits(&mut *backend, pose.origin, &rays)?;
        let (trace_ms, hits) = (renderer::milliseconds(start.elapsed()), found.iter().flatten().count());
        files::write_atomically(&path, |file| {
            write(file, &rays, &found, |source| sources[source].matte_name())
        })?;
        say!("frame {frame}: {} ({} of {} rays hit)", path.display(), count(hits), count(rays.len()));
        reports.push(FrameReport { frame, hits, trace_ms });
    }
    let report = serde_json::json!({ "device": device.kind(), "rays": rays.len(), "frames": reports });
    subject.report.iter().try_for_each(|path| output::write_report(path, &report))
}
