//! The commands and their flags. Each value is checked as it is parsed, so a bad one is a usage error.
//!
//! A doc comment on a flag or a command is its line in `--help`.

pub use super::render_args::Render;
pub use super::submit::{Resubmit, Submit};

use super::subject::{CageFlags, Subject};
use super::values::{amount, epsilon, rate, ray_count, share};
use crate::asset::{MAX_SUBDIVISION_LEVEL, Skinning};
use crate::bench::{FieldAsset, FieldMode};
use crate::cook::Resolution;
use crate::device::Choice;
use crate::scene::{Denoise, MAX_BOUNCES, MAX_SAMPLES, Mode, Size};
use crate::validate::ValidationOptions;
use clap::{Args, Parser, Subcommand, value_parser};
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes: 0 done, 1 our bug, 2 usage, 3 bad input, 4 validation failed, 5 device or scheduler unfit, \
6 out of memory, 7 write failed, 130 and 143 stopped by a signal.";

/// The whole command line.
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
    /// Keep cooked cages and compiled kernels here [default: TETRACE_CACHE, or the user's own cache]
    #[arg(long, global = true, value_name = "FOLDER")]
    pub cache: Option<PathBuf>,
    /// Subdivide and displace to this level; 0 is the control mesh [default: as finely as the shot or the tolerance needs]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u8).range(..=i64::from(MAX_SUBDIVISION_LEVEL)))]
    pub subdivide: Option<u8>,
}

/// The commands.
#[derive(Subcommand)]
pub enum Command {
    /// Render frames of a shot, a model or a .cage
    Render(Box<Render>),
    /// Show a shot in a browser as it refines, and follow its files as they are saved
    View(Box<super::view::View>),
    /// Denoise rendered frames with the help of their neighbours, so that they do not flicker
    Denoise(super::denoise::DenoiseFrames),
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
    /// Measure speed and memory on fields of built-in assets, or on shots
    Bench(Bench),
    /// Print the JSON Schema of shot files, for editors
    Schema,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the compiled kernels, the completions and the manual under a release's folder
    #[command(hide = true)]
    Bundle { prefix: PathBuf },
}

/// The flags of `tetrace cook`.
#[derive(Args)]
pub struct Cook {
    /// A model (glTF, USD, FBX, Alembic, OBJ or PLY), a vertex cache (NAME.####.obj), a .cage to cook again, or builtin:NAME
    pub model: PathBuf,
    /// The .cage file to write [default: the model's name, here]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// How the model's joints are blended [default: what its file asks for, or else linear]
    #[arg(long, value_enum)]
    pub skinning: Option<Skinning>,
    /// Also write the cage as a Medit .mesh, for a simulator
    #[arg(long, value_name = "FILE")]
    pub export_tets: Option<PathBuf>,
    /// Also draw the branches that wind would move, as a PNG, and count them
    #[arg(long, value_name = "FILE")]
    pub draw_branches: Option<PathBuf>,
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
    pub cage: CageFlags,
}

/// The flags of `tetrace validate`.
#[derive(Args)]
pub struct Validate {
    #[command(flatten)]
    pub subject: Subject,
    /// Rays in all, such as 1e9 [default: 2e6 on the CPU, 2e8 on a GPU]
    #[arg(long, value_name = "N", value_parser = ray_count)]
    pub rays: Option<u64>,
    /// The share of rays from inside a closed mesh that aim at seams; with 0, every ray is a random one
    #[arg(long, value_name = "SHARE", value_parser = share, default_value_t = ValidationOptions::DEFAULT_AIMED)]
    pub aimed: f32,
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,
    /// Also search for the smallest overlap that leaks no ray
    #[arg(long)]
    pub find_epsilon: bool,
    /// Pass a source mesh that is closed but for holes and cracks
    #[arg(long)]
    pub allow_holes: bool,
    /// Exit 3 before the first ray if anything is left out or approximated
    #[arg(long)]
    pub deny_warnings: bool,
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

/// The flags of `tetrace info`.
#[derive(Args)]
pub struct Info {
    /// A shot, a stage, a model, a .cage, or builtin:NAME
    pub input: PathBuf,
    /// The mode to estimate a shot's memory for
    #[arg(long, value_enum, default_value_t)]
    pub mode: Mode,
}

/// The flags of `tetrace doctor`.
#[derive(Args)]
pub struct Doctor {
    /// The back end that must work
    #[arg(long, value_enum, default_value_t)]
    pub device: Choice,
    /// The denoiser that must work
    #[arg(long, value_enum, value_name = "WITH", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    pub denoise: Option<Denoise>,
}

/// The flags of `bench` that only a field has a use for.
const FIELD_FLAGS: [&str; 11] =
    ["asset", "copies", "mode", "triangles", "grid", "size", "spp", "bounces", "lod", "shutter", "export"];

/// Each flag that takes a list takes it with commas, and every combination is measured.
#[derive(Args)]
pub struct Bench {
    #[arg(long, value_enum, value_delimiter = ',', default_value = "tree,grass,creature")]
    pub asset: Vec<FieldAsset>,
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "64,225,784", value_parser = value_parser!(u32).range(1..1 << 24))]
    pub copies: Vec<u32>,
    #[arg(long, value_enum, value_delimiter = ',', default_value = "rigid,exact,fast,strict")]
    pub mode: Vec<FieldMode>,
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
    /// Measure these shots, with their own settings, in place of the fields
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = FIELD_FLAGS)]
    pub shot: Vec<PathBuf>,
}
