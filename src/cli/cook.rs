//! `tetrace cook`.

use super::{args, count, say};
use crate::error::{Error, Result};
use crate::scene::Model;
use crate::{cook, files, output};
use serde::Serialize;
use std::path::PathBuf;
use std::time::Instant;

#[derive(Serialize)]
struct Report {
    source_triangles: usize,
    clipped_triangles: usize,
    tets: usize,
    cage_vertices: usize,
    grid: [u32; 3],
    source_area: f64,
    clipped_area: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    rms_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inverted_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overlapped_triangles: Option<usize>,
    cook_ms: f64,
}

pub fn run(arguments: &args::Cook) -> Result<()> {
    if let Some(path) = arguments.output.as_ref().filter(|path| files::extension(path) != "cage") {
        return Err(Error::Usage(format!("the output name {} must end in .cage", path.display())));
    }
    let (recipe, mut model) = (arguments.cage.recipe()?, Model::open(&arguments.model)?);
    let path = arguments.output.clone().unwrap_or_else(|| PathBuf::from(format!("{}.cage", model.name)));
    arguments.report.iter().chain([&path]).try_for_each(|path| files::check_writable(path))?;
    model.follow(recipe);
    if model.asset.deforming.is_none() && model.asset.has_moving_parts() {
        model.asset.bind_parts();
    }
    let asset = &model.asset;
    asset
        .images
        .iter()
        .try_for_each(|image| image.decode().map(drop))
        .map_err(|cause| Error::input(&arguments.model, cause))?;

    let start = Instant::now();
    let cage = model.cut_cage(cook::cook)?;
    let cook_ms = start.elapsed().as_secs_f64() * 1e3;
    let mesh = asset.deformable();
    let (written, (source_area, clipped_area)) =
        rayon::join(|| cook::file::write(&path, asset, &cage), || (mesh.area(), cage.area()));
    written?;
    let error = cage.error;
    let overlapped = arguments.epsilon.map(|epsilon| cook::with_overlap_cached(&cage, &mesh, epsilon));
    let report = Report {
        source_triangles: mesh.triangles.len(),
        clipped_triangles: cage.fragments(),
        tets: cage.tets.len(),
        cage_vertices: cage.vertices.len(),
        grid: cage.grid,
        source_area,
        clipped_area,
        rms_error: error.map(|error| error.rms),
        max_error: error.map(|error| error.max),
        inverted_share: error.map(|error| error.inverted),
        overlapped_triangles: overlapped.map(|meshes| meshes.iter().map(|micro| micro.fragments.len()).sum()),
        cook_ms,
    };
    say!(
        "{}: {} triangles became {} fragments in {} tets",
        path.display(),
        count(report.source_triangles),
        count(report.clipped_triangles),
        count(report.tets)
    );
    if let Some(fragments) = report.overlapped_triangles {
        say!("with the overlap: {} fragments", count(fragments));
    }
    if let Some(error) = error {
        say!(
            "error against the true motion: {:.3}% of the diagonal RMS, {:.3}% at worst; {:.2}% of tets inverted",
            100.0 * error.rms,
            100.0 * error.max,
            100.0 * error.inverted
        );
    }
    arguments.report.as_ref().map_or(Ok(()), |path| output::write_report(path, &report))
}
