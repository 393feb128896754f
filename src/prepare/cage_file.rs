//! Cooks one model into a `.cage` file, and reports on the cage.

use super::plants::posed_at_rest;
use crate::cook::{self, Recipe};
use crate::error::{Error, Result};
use crate::files;
use crate::import::medit;
use crate::loader::Loader;
use crate::output;
use crate::plant::{self, BranchKind, Source};
use crate::scene::Model;
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

/// How a model is cooked into a file.
#[derive(Clone, Copy, Default)]
pub struct CookOptions<'a> {
    pub recipe: Recipe,
    /// The numbered files of a simulation that moves the cage, and the rate of their frames.
    pub drive: Option<(&'a Path, f64)>,
    /// A Medit file to write the cage to as well, for a simulator.
    pub export_tets: Option<&'a Path>,
    /// An overlap to clip with into the cache. The file never holds one.
    pub epsilon: Option<f64>,
    /// A PNG to draw the model's branches in.
    pub draw_branches: Option<&'a Path>,
}

/// What a cook has made. docs/commands.md describes each key.
#[derive(Serialize)]
pub struct CookReport {
    pub source_triangles: usize,
    pub clipped_triangles: usize,
    pub tets: usize,
    cage_vertices: usize,
    grid: [u32; 3],
    source_area: f64,
    clipped_area: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rms_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inverted_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    strained_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlapped_triangles: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branches: Option<BranchReport>,
    cook_ms: f64,
}

/// The branches and leaves that were found in a model.
#[derive(Serialize)]
pub struct BranchReport {
    pub source: &'static str,
    pub trunks: usize,
    pub limbs: usize,
    pub twigs: usize,
    pub stems: usize,
    pub leaves: usize,
    pub merged: usize,
    bones: usize,
}

/// Finds the branches that wind would move, and draws them.
fn draw_branches(model: &mut Model, path: &Path) -> Result<BranchReport> {
    model.join_parts();
    let (mesh, rig) = posed_at_rest(model);
    let plant = plant::find(&mesh, &rig);
    output::write_png(path, &plant::draw(&mesh, &plant))?;

    Ok(BranchReport {
        source: match plant.source {
            Source::Geometry => "geometry",
            Source::Skeleton => "skeleton",
        },
        trunks: plant.count(BranchKind::Trunk),
        limbs: plant.count(BranchKind::Limb),
        twigs: plant.count(BranchKind::Twig),
        stems: plant.count(BranchKind::Stem),
        leaves: plant.leaves.len(),
        merged: plant.merged_branches,
        bones: plant.bones.len(),
    })
}

/// Leaves the model with no cage if a new one is to be cut. A simulation is tied to the cage that it was given.
fn make_ready(model: &mut Model, options: &CookOptions, loader: &Loader) -> Result<()> {
    let has_recipe = options.recipe != Recipe::default();
    let is_for_simulator = options.export_tets.is_some() || options.drive.is_some();
    if model.asset.is_simulated() && has_recipe {
        return Err(model.error("a simulation drives its cage, so no other can be cut; cook the model again"));
    }
    if has_recipe || !(is_for_simulator || model.asset.is_simulated()) {
        model.cage = None;
    }
    model.set_recipe(options.recipe);
    model.tessellate_to_tolerance(&loader.context)?;
    if is_for_simulator || model.asset.deforming.is_none() {
        model.join_parts();
    }
    if model.asset.deforming.is_none() && options.recipe.tolerance.is_some() {
        loader.context.warn(
            "it has no motion of its own, so every cage meets the tolerance; for wind, give the tolerance in the shot",
        );
    }
    Ok(())
}

/// Cuts the model's cage afresh, without the cache, and writes both to `path`.
pub fn cook_to_file(
    mut model: Model,
    path: &Path,
    options: &CookOptions,
    loader: &Loader,
) -> Result<CookReport> {
    make_ready(&mut model, options, loader)?;
    let start = Instant::now();
    if let Some((pattern, fps)) = options.drive {
        model.drive(pattern, fps, loader)?;
    }
    let cage = match model.cage.take() {
        Some(cage) => cage,
        None => Arc::new(model.cut_cage(&model.recipe, Some(&loader.context.cache.turned_off()))?),
    };
    loader.context.interruption().check().map_err(Error::Cancelled)?;
    let cook_ms = start.elapsed().as_secs_f64() * 1e3;

    let strained_share = options.recipe.strain_limit.map(|limit| cook::strained_share(&cage, limit));
    model.warn_of_strain(strained_share, &loader.context);
    let omissions = loader.context.warnings.omissions();

    let mesh = model.asset.deformable();
    let (written, [source_area, clipped_area]) = rayon::join(
        || cook::file::write(path, &model.asset, &cage, &omissions),
        || [mesh.area(), cage.area()],
    );
    written?;
    if let Some(path) = options.export_tets {
        files::write_atomically(path, |file| medit::write(file, &cage.vertices, &cage.tets))?;
    }

    let overlapped_triangles = options.epsilon.map(|epsilon| {
        let micro_meshes = cook::with_overlap_cached(&cage, &mesh, epsilon, &loader.context.cache);
        micro_meshes.iter().map(|micro_mesh| micro_mesh.fragments.len()).sum()
    });
    let source_triangles = mesh.triangles.len();
    let branches = options.draw_branches.map(|path| draw_branches(&mut model, path)).transpose()?;
    Ok(CookReport {
        source_triangles,
        clipped_triangles: cage.fragments(),
        tets: cage.tets.len(),
        cage_vertices: cage.vertices.len(),
        grid: cage.grid,
        source_area,
        clipped_area,
        rms_error: cage.error.map(|error| error.rms),
        max_error: cage.error.map(|error| error.max),
        inverted_share: cage.error.map(|error| error.inverted),
        strained_share,
        overlapped_triangles,
        branches,
        cook_ms,
    })
}
