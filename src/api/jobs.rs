//! The jobs beside rendering: cooking a model, validating a shot's seams, and fitting splats.

use super::{Device, Error, Shot};
use crate::cancel::Canceller;
use crate::cook::Recipe;
use crate::loader::Loader;
use crate::output::{self, Destination};
use crate::prepare::{CookOptions, cook_to_file};
use crate::scene::{DEFAULT_FPS, ExactLevelFor, Model};
use crate::train::{self, Training, TrainingOptions, TrainingSet};
use crate::validate::{Findings, ValidationOptions, Validator, Verdict};
use crate::{error, files};
use std::path::Path;

/// What [`cook`] made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cooked {
    /// How many tets its cage has.
    pub tets: usize,
    /// The furthest that it strays from the true motion, as a fraction of its diagonal. `None` if it has no motion.
    pub max_error: Option<f64>,
}

/// Cuts a model into a cage, and saves both as a `.cage` file.
///
/// `model` is a file, or `builtin:NAME`. `tolerance` is the worst error allowed, as a fraction of its diagonal.
pub fn cook(
    model: impl AsRef<Path>,
    cage: impl AsRef<Path>,
    tolerance: Option<f64>,
) -> Result<Cooked, Error> {
    cook_with(model.as_ref(), cage.as_ref(), tolerance, &Loader::default()).map_err(Error)
}

pub(super) fn cook_with(
    model: &Path,
    cage: &Path,
    tolerance: Option<f64>,
    loader: &Loader,
) -> error::Result<Cooked> {
    let model = Model::open(model, DEFAULT_FPS, loader)?;
    if model.asset.is_simulated() {
        return Err(model.error("a simulation drives its cage, so no other can be cut"));
    }
    output::refuse_clashes([Destination::new("cage", cage)], &loader.files())?;
    let recipe = Recipe { tolerance, ..Recipe::default() }.checked().map_err(error::Error::Usage)?;
    files::check_writable(cage)?;
    let options = CookOptions { recipe, ..CookOptions::default() };
    let report = cook_to_file(model, cage, &options, loader)?;
    Ok(Cooked { tets: report.tets, max_error: report.max_error })
}

/// What [`Shot::validate`] found.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Validated {
    /// Whether `tetrace validate` would pass it.
    pub passed: bool,
    /// How many rays were traced.
    pub rays: u64,
    /// How many of them passed through a seam.
    pub leaks: u64,
    /// How many met one surface twice at a seam.
    pub double_hits: u64,
    /// How many faults the cages' own structure has.
    pub structure_faults: u64,
    /// How many holes the source meshes have, where they are otherwise closed.
    pub source_holes: u64,
    /// How many cracks they have, where they are not welded.
    pub source_cracks: u64,
}

impl Shot {
    /// Checks that its cages leak no light, as `tetrace validate` does. `rays` replaces that command's default.
    pub fn validate(mut self, device: Device, rays: Option<u64>) -> Result<Validated, Error> {
        self.scene.exact_level_for = ExactLevelFor::NoModel;
        let interruption = self.source.loader.context.interruption().clone();
        let attempt = || {
            let (compiled, device, source) = self.compile_for(device)?;
            let mut validator = Validator::new(compiled, !source.is_shot, &[])?;
            validator.check_has_cages(&source.input)?;
            let options =
                ValidationOptions { rays: rays.map(|rays| rays.max(1)), ..ValidationOptions::default() };
            validator.validate(&device, &options, &|_| ())
        };
        let Verdict { passed, total, .. } = interruption.finish(attempt()).map_err(Error)?;
        let Findings { rays, leaks, double_hits, structure_faults, source_holes, source_cracks, .. } = total;
        Ok(Validated { passed, rays, leaks, double_hits, structure_faults, source_holes, source_cracks })
    }
}

/// What [`fit`] made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// How many splats the file has.
    pub splats: usize,
    /// The mean PSNR of the pictures that were held out, in decibels.
    pub psnr: Option<f64>,
}

/// Fits triangle splats in this many steps and saves them as a `.ply`, as `tetrace fit` does.
///
/// `input` is a folder or a file of posed photos, or a model or a shot to render views of.
pub fn fit(
    input: impl AsRef<Path>,
    splats: impl AsRef<Path>,
    device: Device,
    steps: u32,
) -> Result<Fitted, Error> {
    if !(1..=TrainingOptions::MOST_STEPS).contains(&steps) {
        return Err(Error::usage(format!("a fit takes 1 to {} steps", TrainingOptions::MOST_STEPS)));
    }
    let options = TrainingOptions { steps, ..TrainingOptions::default() };
    let loader = Loader::default();
    let attempt = || {
        let destinations = train::destinations(splats.as_ref())?;
        let device = device.open(&loader.context.cache)?;
        let set = TrainingSet::gather(input.as_ref(), &destinations, &options, &device, &loader, &|_| ())?;
        let mut training = Training::new(&device, &set, splats.as_ref(), &loader.context.warnings)?;
        training.run(&options, &Canceller::default(), &mut |_| ())?;
        let score = training.optimiser.score()?;
        Ok(Fitted { splats: training.optimiser.splats, psnr: score.map(|score| score.psnr) })
    };
    attempt().map_err(Error)
}
