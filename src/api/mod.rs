//! The library's public items. They are few, since each is kept in every later release.

mod edits;
mod frame;
mod job;
mod jobs;
mod rays;
mod renderer;
mod shot;

pub use frame::Frame;
pub use job::Job;
pub use jobs::{Cooked, Fitted, Validated, cook, fit};
pub use rays::{Hit, Posed, Ray};
pub use renderer::Renderer;
pub use shot::{Scene, Shot};

use crate::cache::Cache;
use crate::device::{self, Choice};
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

    fn usage(cause: String) -> Self {
        Self(crate::error::Error::Usage(cause))
    }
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

impl Device {
    fn open(self, cache: &Cache) -> crate::error::Result<device::Device> {
        let choice = match self {
            Self::Auto => Choice::Auto,
            Self::Optix => Choice::Optix,
            Self::Cuda => Choice::Cuda,
            Self::Cpu => Choice::Cpu,
        };
        device::Device::open(choice, cache)
    }
}

/// What the callback of a [`Shot`] is told. Any thread may call it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something has been left out or approximated, or has gone wrong without stopping the work.
    Warning(&'a str),
    /// A batch of samples is in a frame's film.
    #[non_exhaustive]
    Sampled {
        /// The frame's number.
        frame: i32,
        /// How many samples a pixel has now.
        samples: u32,
        /// How many it is to have.
        of: u32,
    },
    /// A frame of a sequence is whole on disk.
    #[non_exhaustive]
    Written {
        /// The frame's number.
        frame: i32,
        /// Its file.
        path: &'a Path,
    },
}
