//! The flags. Each value is checked as it is parsed, so a bad one is a usage error.

pub use super::render_args::Render;
use super::render_args::amount;
pub use super::submit::{Resubmit, Submit};
use crate::bench::{Crop, Motion};
use crate::compile::{MAX_EPSILON, TraceOptions};
use crate::cook::{BindMethod, Recipe, Resolution};
use crate::device::Choice;
use crate::error::{Error, Result};
use crate::scene::{self, DEFAULT_FPS, Frames, MAX_BOUNCES, MAX_SAMPLES, Mode, Model, Scene, Size};
use clap::{Args, Parser, Subcommand, value_parser};
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes: 0 done, 1 our bug, 2 usage, 3 bad input, 4 validation failed, 5 device or scheduler unfit, \
6 out of memory, 7 write failed, 130 and 143 stopped by a signal.";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Read from TO what a shot or a model says is under FROM
    #[arg(long, global = true, value_name = "FROM=TO")]
    pub map_path: Vec<crate::loader::PathMap>,
    /// Run as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "FOLDER")]
    pub directory: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Render frames of a shot, a model or a .cage
    Render(Box<Render>),
    /// Cut a model into a tetrahedral cage, and save it
    Cook(Cook),
    /// Check that cages leak no light at their seams
    Validate(Validate),
    /// Trace a table of rays, as a LiDAR would, and write what they hit
    Trace(super::trace::Trace),
    /// Fit triangle splats to posed pictures, or to views of a model
    Fit(super::fit::Fit),
    /// Print what a shot, a model or a .cage holds
    Info(Info),
    /// Send a render's missing frames to Slurm, and write an Open Job Description of them
    Submit(Box<Submit>),
    /// List a submitted job's missing and damaged frames, and send only those again
    Resubmit(Resubmit),
    /// Check this machine, and name the remedy for each fault
    Doctor(Doctor),
    /// Measure speed and memory on fields of built-in assets
    Bench(Bench),
    /// Print the JSON Schema of shot files, for editors
    Schema,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the compiled kernels, the completions and the manual under a release's folder
    #[command(hide = true)]
    Bundle { prefix: PathBuf },
}

fn epsilon(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=MAX_EPSILON).contains(value))
        .ok_or(format!("expected a number from 0 to {MAX_EPSILON}"))
}

fn rate(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|value| (1e-15..=1e15).contains(value)).ok_or("expected a rate above 0".into())
}

fn ray_count(text: &str) -> Result<u64, String> {
    let count = text.replace('_', "").parse().ok().filter(|count: &f64| (1.0..=1e13).contains(count));
    count.map(|count| count as u64).ok_or("expected a count from 1 to 1e13".into())
}

fn share(text: &str) -> Result<f32, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a number from 0 to 1".into())
}

/// How a bare model is cooked.
#[derive(Args)]
pub struct Cage {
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

impl Cage {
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
    /// Change any key of a shot, such as render.bounces=4 or light.1.intensity=2
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<scene::KeyOverride>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub cage: Cage,
}

impl Subject {
    pub fn tracing(&self) -> Result<TraceOptions> {
        if self.mode != Mode::Fast && self.epsilon.is_some() {
            return Err(Error::Usage("--epsilon is for fast mode; the others have no overlap".into()));
        }
        Ok(TraceOptions { mode: self.mode, epsilon: self.epsilon })
    }

    fn open_model(&self, recipe: Recipe, size: Option<Size>) -> Result<Scene> {
        let mut model = Model::open(&self.input, DEFAULT_FPS, &super::loader())?;
        model.follow(recipe);
        self.cage.drive.iter().try_for_each(|pattern| model.drive(pattern, DEFAULT_FPS, &super::loader()))?;
        Scene::of_model(model, self.clip.as_deref(), size).map_err(|cause| Error::input(&self.input, cause))
    }

    pub fn open(&self, size: Option<Size>) -> Result<Scene> {
        let (recipe, is_shot) = (self.cage.recipe()?, scene::is_shot_file(&self.input));
        let extension = crate::files::extension(&self.input);
        if recipe != Recipe::default() && matches!(extension.as_str(), "toml" | "cage") {
            return Err(Error::Usage(
                "--grid, --tolerance, --tets, --binding and --strain-limit are for a bare model; a shot or a .cage has its own".into(),
            ));
        }
        if is_shot && (self.clip.is_some() || self.cage.drive.is_some()) {
            return Err(Error::Usage("--clip and --drive are for a bare model; a shot names its own".into()));
        }
        let camera = self.camera.iter().map(|path| scene::KeyOverride::text(["stage", "camera"], path));
        let edits: Vec<scene::KeyOverride> = self.set.iter().cloned().chain(camera).collect();
        if !is_shot && !edits.is_empty() {
            return Err(Error::Usage(
                "--camera is for a stage, and --set is for a .toml shot or a stage; a bare model has no keys"
                    .into(),
            ));
        }
        let mut scene = if is_shot {
            Scene::read(&self.input, size, &edits, &super::loader())?
        } else {
            self.open_model(recipe, size)?
        };
        if is_shot && recipe != Recipe::default() {
            scene.models.iter_mut().for_each(|model| model.follow(recipe));
        }
        scene.settings.lod = self.lod.unwrap_or(scene.settings.lod);
        Ok(scene)
    }

    /// Those asked for. Else a shot has all its own, and a bare model or a still has its first.
    pub fn frames_of(&self, scene: &Scene, is_still: bool) -> Frames {
        match &self.frames {
            Some(frames) => frames.clone(),
            None if scene::is_shot_file(&self.input) && !is_still => scene.frames.clone(),
            None => Frames::span(scene.first_frame, 1),
        }
    }

    /// The input's name, for naming outputs.
    pub fn stem(&self) -> String {
        stem(&self.input)
    }
}

pub fn stem(input: &std::path::Path) -> String {
    crate::numbered::stem(input).trim_start_matches("builtin:").replace(':', "-")
}

#[derive(Args)]
pub struct Cook {
    /// A model (glTF, USD, FBX, Alembic, OBJ or PLY), a vertex cache (NAME.####.obj), a .cage to cook again, or builtin:NAME
    pub model: PathBuf,
    /// The .cage file to write [default: the model's name, here]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// Also write the cage as a Medit .mesh, for a simulator
    #[arg(long, value_name = "FILE")]
    pub export_tets: Option<PathBuf>,
    /// The rate at which the frames of a vertex cache or of --drive are numbered [default: 24]
    #[arg(long, value_parser = rate, allow_negative_numbers = true)]
    pub fps: Option<f64>,
    /// Also clip with this overlap into the cache, and report its cost. The .cage never holds one
    #[arg(long, value_parser = epsilon, allow_negative_numbers = true)]
    pub epsilon: Option<f64>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub cage: Cage,
}

#[derive(Args)]
pub struct Validate {
    #[command(flatten)]
    pub subject: Subject,
    /// Rays in all, such as 1e9 [default: 2e6 on the CPU, 2e8 on a GPU]
    #[arg(long, value_name = "N", value_parser = ray_count)]
    pub rays: Option<u64>,
    /// The share of rays from inside a closed mesh that aim at seams; with 0, every ray is a random one
    #[arg(long, value_name = "SHARE", value_parser = share, default_value_t = 0.75)]
    pub aimed: f32,
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,
    /// Also search for the smallest overlap that leaks no ray
    #[arg(long)]
    pub find_epsilon: bool,
    /// Pass a source mesh that is closed but for a few missing triangles
    #[arg(long)]
    pub allow_holes: bool,
    /// A .png of the assets with their faults marked [default, on failure: output/INPUT.faults.png]
    #[arg(short = 'o', long, value_name = "FILE")]
    pub picture: Option<PathBuf>,
    /// A .png from the shot's camera, coloured by how many pixels the cages stray
    #[arg(long, value_name = "FILE")]
    pub heat_map: Option<PathBuf>,
    /// Trace only the rays of the faults in this earlier report
    #[arg(long, value_name = "REPORT", conflicts_with_all = ["rays", "find_epsilon", "picture", "heat_map", "report", "frames"])]
    pub replay: Option<PathBuf>,
}

#[derive(Args)]
pub struct Info {
    /// A shot, a stage, a model, a .cage, or builtin:NAME
    pub input: PathBuf,
    /// The mode to estimate a shot's memory for
    #[arg(long, value_enum, default_value_t)]
    pub mode: Mode,
}

#[derive(Args)]
pub struct Doctor {
    /// The back end that must work
    #[arg(long, value_enum, default_value_t)]
    pub device: Choice,
}

/// Each flag that takes a list takes it with commas, and every combination is measured.
#[derive(Args)]
pub struct Bench {
    #[arg(long, value_enum, value_delimiter = ',', default_value = "tree,grass,creature")]
    pub asset: Vec<Crop>,
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "64,225,784", value_parser = value_parser!(u32).range(1..1 << 24))]
    pub copies: Vec<u32>,
    #[arg(long, value_enum, value_delimiter = ',', default_value = "rigid,exact,fast,strict")]
    pub mode: Vec<Motion>,
    /// [default: every back end that this machine has]
    #[arg(long, value_enum, value_delimiter = ',')]
    pub device: Vec<Choice>,
    /// Of each asset [default: its full size]
    #[arg(long, value_name = "N")]
    pub triangles: Option<u64>,
    /// [default: the asset's own]
    #[arg(long, value_name = "XxYxZ")]
    pub grid: Option<Resolution>,
    #[arg(long, value_name = "WxH", default_value = "1920x1080")]
    pub size: Size,
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub spp: u32,
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(..=i64::from(MAX_BOUNCES)))]
    pub bounces: u32,
    /// How far a coarser level of detail may stray
    #[arg(long, value_name = "PIXELS", value_parser = amount, default_value_t = 0.0)]
    pub lod: f64,
    /// Motion blur, in frames
    #[arg(long, value_name = "FRAMES", value_parser = amount, default_value_t = 0.0)]
    pub shutter: f64,
    /// How many frames to time, after one to warm up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(i32).range(1..=10_000))]
    pub frames: i32,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write one case's geometry, view and rays to this folder, for other renderers
    #[arg(long, value_name = "FOLDER")]
    pub export: Option<PathBuf>,
}
