//! Gathers what splats are trained on: photos that are given, or views that are rendered of a model.

use super::orbit::{self, Orbit};
use super::{MAX_SPLATS, TILE_PIXELS, TrainingOptions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::import::capture::{self, Capture, Photo};
use crate::input_graph::InputHash;
use crate::layout::TILE_SIDE;
use crate::loader::Loader;
use crate::output::{self, Destination};
use crate::scene::Scene;
use serde_json::json;
use std::path::Path;

/// The defaults for photos: the pixels on the longer side, and one in how many is held out.
const PHOTO_SIDE: u32 = 1600;
const HOLD_OUT_EVERY: usize = 8;
/// The defaults for rendered views.
const VIEWS: u32 = 100;
const VIEW_SIDE: u32 = 800;
const VIEW_SAMPLES: u32 = 64;
/// The fewest and the most tiles in a step.
const LEAST_TILES: usize = 4;
const MOST_TILES: usize = 512;

/// The numbers that a training keeps to from its first step to its last.
#[derive(Clone, Copy)]
pub struct TrainingPlan {
    pub most_splats: usize,
    /// The degree of the spherical harmonics.
    pub degree: u32,
    /// The tiles of rays in each step.
    pub tiles: usize,
    pub seed: u64,
}

impl TrainingPlan {
    /// The plan for pictures of this many pixels. A step has about two rays for every five of those.
    fn new(options: &TrainingOptions, pixels: usize) -> Self {
        Self {
            most_splats: options.most_splats.map_or(pixels.min(MAX_SPLATS), |most| most as usize),
            degree: options.degree,
            tiles: (pixels * 2 / 5 / TILE_PIXELS).clamp(LEAST_TILES, MOST_TILES),
            seed: options.seed,
        }
    }
}

/// Posed pictures, of which at least two are not held out, and each is at least as large as a tile.
pub struct TrainingSet {
    pub capture: Capture,
    pub plan: TrainingPlan,
    /// The hash of the files and the options that it was made from.
    pub(super) inputs: InputHash,
}

pub(super) fn pixel_count(photo: &Photo) -> usize {
    photo.picture.width() as usize * photo.picture.height() as usize
}

impl TrainingSet {
    /// Reads photos, or renders views of a model or a shot. `on_view` hears of each view with their count.
    ///
    /// It fails before any view if one of the job's `destinations` is among what it has read.
    pub fn gather(
        input: &Path,
        destinations: &[Destination],
        options: &TrainingOptions,
        device: &Device,
        loader: &Loader,
        on_view: &dyn Fn(usize),
    ) -> Result<Self> {
        let refuse_clashes = || output::refuse_clashes(destinations.to_vec(), &loader.files());
        let mut set = if capture::is_capture(input) {
            let set = Self::of_photos(input, options, loader)?;
            refuse_clashes()?;
            set
        } else if options.hold_out.is_some() {
            let cause = "--hold-out is for photos; more views of a model are rendered to score it";
            return Err(Error::Usage(cause.into()));
        } else {
            let scene = Scene::open(input, loader)?;
            refuse_clashes()?;
            Self::of_scene(scene, options, device, loader, on_view)?
        };

        // Checkpoints hold this hash, so the list is released, and may only grow by what is not at its default.
        let TrainingPlan { most_splats, degree, seed, .. } = set.plan;
        let TrainingOptions { size, samples, hold_out, .. } = options;
        let builtin = input.to_str().filter(|input| input.starts_with("builtin:"));
        let views = set.training_photos().count();
        let settings = json!([builtin, most_splats, degree, seed, views, size, samples, hold_out]);
        set.inputs = loader.hash(settings.to_string().as_bytes());
        Ok(set)
    }

    fn of_photos(input: &Path, options: &TrainingOptions, loader: &Loader) -> Result<Self> {
        if options.views.is_some() || options.samples.is_some() {
            return Err(Error::Usage(
                "--views and --spp are for a model or a shot; these pictures are given".into(),
            ));
        }
        let mut capture = capture::read(input, options.size.unwrap_or(PHOTO_SIDE), loader)?;
        let photos = &mut capture.photos;
        let every = options.hold_out.unwrap_or(HOLD_OUT_EVERY);
        if every > 0 && !photos.iter().any(|photo| photo.is_held_out) {
            for photo in photos.iter_mut().step_by(every) {
                photo.is_held_out = true;
            }
        }

        if photos.iter().filter(|photo| !photo.is_held_out).count() < 2 {
            return Err(Error::input(input, "a fit needs two pictures, beside any that are held out"));
        }
        if photos.iter().any(|photo| photo.picture.width().min(photo.picture.height()) < TILE_SIDE) {
            return Err(Error::input(input, format!("a picture must be at least {TILE_SIDE} pixels a side")));
        }
        let plan = TrainingPlan::new(options, pixel_count(&photos[0]));
        Ok(Self { capture, plan, inputs: InputHash::default() })
    }

    /// Renders views of a scene from all around.
    pub fn of_scene(
        scene: Scene,
        options: &TrainingOptions,
        device: &Device,
        loader: &Loader,
        on_view: &dyn Fn(usize),
    ) -> Result<Self> {
        let orbit = Orbit {
            views: options.views.unwrap_or(VIEWS) as usize,
            side: options.size.unwrap_or(VIEW_SIDE),
            samples: options.samples.unwrap_or(VIEW_SAMPLES),
        };
        let plan = TrainingPlan::new(options, (orbit.side as usize).pow(2));
        let capture = orbit::photograph(scene, orbit, plan, device, &loader.context, on_view)?;
        Ok(Self { capture, plan, inputs: InputHash::default() })
    }

    /// The photos that are not held out, each with its number among all.
    pub fn training_photos(&self) -> impl Iterator<Item = (u32, &Photo)> {
        (0..).zip(&self.capture.photos).filter(|(_, photo)| !photo.is_held_out)
    }
}
