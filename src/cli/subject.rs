//! The flags that several commands share: what to load, and how to cook and trace it.

use super::values::{amount, epsilon};
use crate::cook::{BindMethod, Recipe, Resolution};
use crate::device::Choice;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::prepare::TraceOptions;
use crate::renderer::sequence::SceneOrigin;
use crate::scene::{self, DEFAULT_FPS, Frames, KeyOverride, Mode, Model, Scene, ShotRequest, Size};
use crate::{files, numbered};
use clap::Args;
use std::path::{Path, PathBuf};

/// How a bare model is cooked.
#[derive(Args)]
pub struct CageFlags {
    /// The worst error allowed, as a fraction of the diagonal [default: 0.002, if 12,000 tets suffice]
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    pub tolerance: Option<f64>,
    /// The most tets; with no tolerance, all are spent
    #[arg(long, value_name = "N")]
    pub tets: Option<u32>,
    /// A fixed grid of voxels, with no refinement
    #[arg(long, value_name = "XxYxZ")]
    pub grid: Option<Resolution>,
    /// How cage vertices follow the mesh
    #[arg(long, value_enum, default_value_t)]
    pub binding: BindMethod,
    /// Let no length in a tet grow or shrink by more than a factor of 1 + LIMIT
    #[arg(long, value_name = "LIMIT", allow_negative_numbers = true)]
    pub strain_limit: Option<f64>,
    /// Move the cage by positions simulated elsewhere: numbered .mesh, .obj or .ply files, as sim.####.mesh
    #[arg(long, value_name = "FILES")]
    pub drive: Option<PathBuf>,
}

impl CageFlags {
    pub fn recipe(&self) -> Result<Recipe> {
        let Self { tolerance, tets, grid, binding, strain_limit, .. } = *self;
        Recipe { grid, tolerance, tets, binding, strain_limit, wind_cells: None }
            .checked()
            .map_err(Error::Usage)
    }
}

/// What to trace, and how.
#[derive(Args)]
pub struct Subject {
    /// A shot (.toml, .usd, .usda, .usdc, .usdz, .abc), a model (.gltf, .glb, .fbx, .obj, .ply), splats (.ply, .pt, .off), a vertex cache (NAME.####.obj), a .cage, or builtin:NAME
    pub input: PathBuf,
    /// Such as 1-48 or 1001-1100x2,1200 [default: the shot's own]
    #[arg(long, allow_hyphen_values = true)]
    pub frames: Option<Frames>,
    /// The clip that a bare model plays [default: its first]
    #[arg(long, value_name = "NAME")]
    pub clip: Option<String>,
    /// The camera of a USD or Alembic stage, by its path or its name [default: the one that it chooses, or its first]
    #[arg(long, value_name = "PATH")]
    pub camera: Option<String>,

    #[arg(long, value_enum, default_value_t)]
    pub device: Choice,
    /// For assets that name no mode of their own
    #[arg(long, value_enum, default_value_t)]
    pub mode: Mode,
    /// Fast mode's overlap at seams, as a fraction of a tet [default: derived from the shot]
    #[arg(long, value_parser = epsilon, allow_negative_numbers = true)]
    pub epsilon: Option<f64>,
    /// How far a coarser level of detail may stray; 0 uses none [default: the shot's, or 0.5]
    #[arg(long, value_name = "PIXELS", value_parser = amount, allow_negative_numbers = true)]
    pub lod: Option<f64>,
    /// Change any key of a shot, such as render.bounces=4, or edit a stage, as in /World/key.light.exposure=1
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<KeyOverride>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub cage: CageFlags,
}

impl Subject {
    pub fn trace_options(&self) -> Result<TraceOptions> {
        if self.mode != Mode::Fast && self.epsilon.is_some() {
            return Err(Error::Usage("--epsilon is for fast mode; the others have no overlap".into()));
        }
        Ok(TraceOptions { mode: self.mode, epsilon: self.epsilon })
    }

    /// What these flags add to the hash of a frame's inputs.
    pub fn origin(&self) -> Result<SceneOrigin> {
        Ok(SceneOrigin {
            trace: self.trace_options()?,
            clip: self.clip.clone(),
            camera: self.camera.clone(),
            overrides: self.set.clone(),
            recipe: self.cage.recipe()?,
            ..SceneOrigin::of_input(&self.input)
        })
    }

    /// Refuses the flags that this kind of input has no use for.
    fn check(&self, recipe: Recipe) -> Result<()> {
        let is_shot = scene::is_shot_file(&self.input);
        let has_own_recipe = matches!(files::extension(&self.input).as_str(), "toml" | "cage");
        let fault = if has_own_recipe && recipe != Recipe::default() {
            "--grid, --tolerance, --tets, --binding and --strain-limit are for a bare model; a shot or a .cage has its own"
        } else if is_shot && (self.clip.is_some() || self.cage.drive.is_some()) {
            "--clip and --drive are for a bare model; a shot names its own"
        } else if !is_shot && (self.camera.is_some() || !self.set.is_empty()) {
            "--camera is for a stage, and --set is for a .toml shot or a stage; a bare model has no keys"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }

    fn open_model(&self, recipe: Recipe, size: Option<Size>, loader: &Loader) -> Result<Scene> {
        let mut model = Model::open(&self.input, DEFAULT_FPS, loader)?;
        model.set_recipe(recipe);
        if let Some(pattern) = &self.cage.drive {
            model.drive(pattern, DEFAULT_FPS, loader)?;
        }
        Scene::from_model(model, self.clip.as_deref(), size).map_err(|cause| Error::input(&self.input, cause))
    }

    fn open_shot(&self, recipe: Recipe, request: ShotRequest, loader: &Loader) -> Result<Scene> {
        let camera = self.camera.iter().map(|path| KeyOverride::text(["stage", "camera"], path));
        let overrides: Vec<KeyOverride> = self.set.iter().cloned().chain(camera).collect();
        let mut scene = Scene::read_for(&self.input, request, &overrides, loader)?;
        if recipe != Recipe::default() {
            for model in &mut scene.models {
                model.set_recipe(recipe);
            }
        }
        Ok(scene)
    }

    /// Reads the input.
    pub fn open(&self, request: ShotRequest, loader: &Loader) -> Result<Scene> {
        let recipe = self.cage.recipe()?;
        self.check(recipe)?;
        let mut scene = if scene::is_shot_file(&self.input) {
            self.open_shot(recipe, request, loader)?
        } else {
            self.open_model(recipe, request.size, loader)?
        };
        scene.settings.lod = self.lod.unwrap_or(scene.settings.lod);
        if let Some(frame) = self.request_for(request.frame).frame {
            scene.enter_block(scene.blocks().of(frame));
        }
        Ok(scene)
    }

    /// Asks for the part of a shot that holds a frame, which by default is the first that was asked for.
    pub fn request_for(&self, frame: Option<i32>) -> ShotRequest {
        let frame = frame.or(self.frames.as_ref().map(|frames| frames[0]));
        ShotRequest { is_for_one_frame: true, frame, ..ShotRequest::default() }
    }

    /// The frames that were asked for. Else a shot has all its own, and a bare model or a still has its first.
    pub fn frames_of(&self, scene: &Scene, is_still: bool) -> Frames {
        match &self.frames {
            Some(frames) => frames.clone(),
            None if scene::is_shot_file(&self.input) && !is_still => scene.frames.clone(),
            None => Frames::span(scene.first_frame, 1),
        }
    }

    pub fn stem(&self) -> String {
        stem(&self.input)
    }
}

/// An input's name, for naming outputs.
pub fn stem(input: &Path) -> String {
    numbered::stem(input).trim_start_matches("builtin:").replace(':', "-")
}
