//! The library's public items. They are few, since each is kept in every later release.

mod scene;

pub use scene::{Frame, Hit, Posed, Ray, Scene};

use crate::compile::{Packed, TraceOptions};
use crate::cook::Recipe;
use crate::device::{self, Choice};
use crate::scene::{DEFAULT_FPS, Model};
use std::path::Path;

/// Why a call failed. Its text names the file, the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(crate::error::Error);

impl Error {
    /// What the `tetrace` command would exit with, which tells the kind of failure.
    pub fn exit_code(&self) -> u8 {
        self.0.exit_code()
    }
}

/// What [`cook`] made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cooked {
    /// In its cage.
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
    let attempt = || {
        let mut model = Model::open(model.as_ref(), DEFAULT_FPS, &Default::default())?;
        if model.asset.is_simulated() {
            return Err(model.fault("a simulation drives its cage, so no other can be cut"));
        }
        model
            .follow(Recipe { tolerance, ..Recipe::default() }.checked().map_err(crate::error::Error::Usage)?);
        if model.asset.deforming.is_none() {
            model.unite();
        }
        let own = model.cut_cage(&model.recipe, None)?;
        crate::cook::file::write(cage.as_ref(), &model.asset, &own)?;
        Ok(Cooked { tets: own.tets.len(), max_error: own.error.map(|error| error.max) })
    };
    attempt().map_err(Error)
}

/// What traces the rays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// OptiX on a card with RT cores, CUDA on any other NVIDIA card, and else the CPU.
    #[default]
    Auto,
    /// The first visible GPU, through OptiX.
    Optix,
    /// The first visible GPU, with Tetrace's own trees.
    Cuda,
    /// Every core.
    Cpu,
}

/// Models, their copies, a camera, lights and settings.
pub struct Shot(crate::scene::Scene);

impl Shot {
    /// Reads whatever `tetrace render` takes: a shot file, a stage, a model or a `.cage`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        crate::scene::Scene::open(path.as_ref(), &Default::default()).map(Self).map_err(Error)
    }

    /// Reads the text of a shot file. Paths in it are relative to the working folder.
    pub fn parse(text: &str) -> Result<Self, Error> {
        crate::scene::Scene::parse(text, &Default::default()).map(Self).map_err(Error)
    }

    /// Its own frames, in rising order. Any other can be rendered too.
    pub fn frames(&self) -> &[i32] {
        &self.0.frames
    }

    /// Cooks what is not in the cache, and holds the shot on a device for as long as `work` runs.
    pub fn load<T>(
        mut self,
        device: Device,
        work: impl FnOnce(&mut Scene) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let choice = match device {
            Device::Auto => Choice::Auto,
            Device::Optix => Choice::Optix,
            Device::Cuda => Choice::Cuda,
            Device::Cpu => Choice::Cpu,
        };
        let (device, tracing) = (device::Device::open(choice).map_err(Error)?, TraceOptions::default());
        crate::prepare::prepare(&mut self.0, tracing.mode).map_err(Error)?;
        let packed = Packed::new(&self.0, tracing).map_err(Error)?;
        work(&mut Scene::new(&device, &packed).map_err(Error)?)
    }
}
