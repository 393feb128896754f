//! `tetrace cook`.

use super::warn;
use super::{args, count, say};
use crate::cook::Recipe;
use crate::error::{Error, Result};
use crate::import::medit;
use crate::numbered::Numbered;
use crate::scene::{DEFAULT_FPS, Model};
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
    strained_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overlapped_triangles: Option<usize>,
    cook_ms: f64,
}

fn check_flags(arguments: &args::Cook) -> Result<()> {
    for (path, extension) in [(&arguments.output, "cage"), (&arguments.export_tets, "mesh")] {
        if let Some(path) = path.as_ref().filter(|path| files::extension(path) != extension) {
            return Err(Error::Usage(format!("the output name {} must end in .{extension}", path.display())));
        }
    }
    if arguments.fps.is_some()
        && arguments.cage.drive.is_none()
        && Numbered::of_input(&arguments.model).is_none()
    {
        return Err(Error::Usage("--fps is for a vertex cache, or for --drive".into()));
    }
    Ok(())
}

/// Leaves the model with no cage if a new one is to be cut. A simulation is tied to the cage that it was given.
fn prepare(model: &mut Model, arguments: &args::Cook, recipe: Recipe) -> Result<()> {
    let for_simulator = arguments.export_tets.is_some() || arguments.cage.drive.is_some();
    if model.asset.is_simulated() && recipe != Recipe::default() {
        return Err(model.fault("a simulation drives its cage, so no other can be cut; cook the model again"));
    }
    if recipe != Recipe::default() || !(for_simulator || model.asset.is_simulated()) {
        model.cage = None;
    }
    model.follow(recipe);
    if for_simulator || model.asset.deforming.is_none() {
        model.unite();
    }
    if model.asset.deforming.is_none() && recipe.tolerance.is_some() {
        warn(
            "it has no motion of its own, so every cage meets the tolerance; for wind, give the tolerance in the shot",
        );
    }
    Ok(())
}

pub fn run(arguments: &args::Cook) -> Result<()> {
    check_flags(arguments)?;
    let (recipe, fps) = (arguments.cage.recipe()?, arguments.fps.unwrap_or(DEFAULT_FPS));
    let mut model = Model::open(&arguments.model, fps, &super::loader())?;
    let path = arguments.output.clone().unwrap_or_else(|| PathBuf::from(format!("{}.cage", model.name)));
    let mut outputs = arguments.report.iter().chain(&arguments.export_tets).chain([&path]);
    outputs.try_for_each(|path| files::check_writable(path))?;
    prepare(&mut model, arguments, recipe)?;
    let decoded = model.asset.images.iter().try_for_each(|image| image.decode().map(drop));
    decoded.map_err(|cause| Error::input(&arguments.model, cause))?;

    let start = Instant::now();
    arguments.cage.drive.iter().try_for_each(|pattern| model.drive(pattern, fps, &super::loader()))?;
    let cage = model.cage.take().map_or_else(|| model.cut_cage(&model.recipe, None).map(Into::into), Ok)?;
    let cook_ms = start.elapsed().as_secs_f64() * 1e3;
    let (asset, mesh) = (&model.asset, model.asset.deformable());
    let (written, (source_area, clipped_area)) =
        rayon::join(|| cook::file::write(&path, asset, &cage), || (mesh.area(), cage.area()));
    written?;
    if let Some(path) = &arguments.export_tets {
        files::write_atomically(path, |file| medit::write(file, &cage.vertices, &cage.tets))?;
    }
    let error = cage.error;
    let overlapped = arguments.epsilon.map(|epsilon| {
        cook::with_overlap_cached(&cage, &mesh, epsilon, &crate::context::Context::default().cache)
    });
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
        strained_share: recipe.strain_limit.map(|limit| cook::strained_share(&cage, limit)),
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
    if let Some(share) = report.strained_share.filter(|&share| share > 0.0) {
        warn(format!(
            "{:.3}% of tets stay past the strain limit, where the motion folds too hard",
            100.0 * share
        ));
    }
    arguments.report.as_ref().map_or(Ok(()), |path| output::write_report(path, &report))
}
