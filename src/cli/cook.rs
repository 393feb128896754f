//! `tetrace cook`.

use super::{args, count, say};
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use crate::output::{self, Destination};
use crate::prepare::{BranchReport, CookOptions, CookReport, cook_to_file};
use crate::scene::{DEFAULT_FPS, Model};
use std::path::Path;

fn check_flags(arguments: &args::Cook) -> Result<()> {
    if let Some(path) = &arguments.output {
        files::check_extension(path, "cage")?;
    }
    if let Some(path) = &arguments.export_tets {
        files::check_extension(path, "mesh")?;
    }
    if let Some(path) = &arguments.draw_branches {
        files::check_extension(path, "png")?;
    }
    let has_numbered_files = arguments.cage.drive.is_some() || Numbered::of_input(&arguments.model).is_some();
    if arguments.fps.is_some() && !has_numbered_files {
        return Err(Error::Usage("--fps is for a vertex cache, or for --drive".into()));
    }
    Ok(())
}

/// Refuses outputs that would replace the model's files, the simulation's, or each other.
fn refuse_clashes(arguments: &args::Cook, cage: &Path, loader: &Loader) -> Result<()> {
    if let Some(pattern) = &arguments.cage.drive
        && let Some(numbered) = Numbered::parse(pattern)
    {
        loader.list_frames(pattern, &numbered).map_err(|cause| Error::input(pattern, cause))?;
    }
    let destinations = [
        Some(Destination::new("cage", cage)),
        Destination::of_flag("tet mesh", &arguments.export_tets),
        Destination::of_flag("picture", &arguments.draw_branches),
        Destination::of_flag("report", &arguments.report),
    ];
    output::refuse_clashes(destinations.into_iter().flatten(), &loader.files())
}

fn print(path: &Path, report: &CookReport) {
    let [triangles, fragments, tets] =
        [report.source_triangles, report.clipped_triangles, report.tets].map(count);
    say!("{}: {triangles} triangles became {fragments} fragments in {tets} tets", path.display());
    if let Some(fragments) = report.overlapped_triangles {
        say!("with the overlap: {} fragments", count(fragments));
    }
    let percents =
        [report.rms_error, report.max_error, report.inverted_share].map(|share| Some(100.0 * share?));
    if let [Some(rms), Some(max), Some(inverted)] = percents {
        say!(
            "error against the true motion: {rms:.3}% of the diagonal RMS, {max:.3}% at worst; {inverted:.2}% of tets inverted"
        );
    }
}

fn print_branches(picture: &Path, report: &BranchReport) {
    let [trunks, limbs, twigs, stems, leaves] =
        [report.trunks, report.limbs, report.twigs, report.stems, report.leaves].map(count);
    say!(
        "{}: from the {}, trunks {trunks}, limbs {limbs}, twigs {twigs}, stems {stems}, leaves {leaves}",
        picture.display(),
        report.source
    );
    if report.merged > 0 {
        say!("{} more branches move with others, to keep within the limits", count(report.merged));
    }
}

pub fn run(arguments: &args::Cook, loader: &Loader) -> Result<()> {
    check_flags(arguments)?;
    let fps = arguments.fps.unwrap_or(DEFAULT_FPS);
    let options = CookOptions {
        recipe: arguments.cage.recipe()?,
        drive: arguments.cage.drive.as_deref().map(|pattern| (pattern, fps)),
        export_tets: arguments.export_tets.as_deref(),
        epsilon: arguments.epsilon,
        draw_branches: arguments.draw_branches.as_deref(),
    };
    let mut model = Model::open(&arguments.model, fps, loader)?;
    if let Some(skinning) = arguments.skinning {
        model.asset.set_skinning(skinning).map_err(|cause| Error::input(&arguments.model, cause))?;
        model.cage = None;
    }
    let path = arguments.output.clone().unwrap_or_else(|| format!("{}.cage", model.name).into());
    refuse_clashes(arguments, &path, loader)?;
    let extras = [&arguments.report, &arguments.export_tets, &arguments.draw_branches];
    files::check_all_writable(extras.into_iter().flatten().chain([&path]))?;
    // A damaged image would otherwise show only when the file is rendered.
    for image in &model.asset.images {
        image.check_texels().map_err(|cause| Error::input(&arguments.model, cause))?;
    }

    let names_image_files = crate::cook::file::names_image_files(&model.asset);
    let report = cook_to_file(model, &path, &options, loader)?;
    if names_image_files {
        loader.context.warn(format!(
            "{}: its textures are too large to hold, so it names their files by their paths from its own folder",
            path.display()
        ));
    }
    print(&path, &report);
    if let Some((picture, branches)) = options.draw_branches.zip(report.branches.as_ref()) {
        print_branches(picture, branches);
    }
    super::write_report(arguments.report.as_deref(), &report, loader)
}
