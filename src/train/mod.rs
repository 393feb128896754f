//! Trains triangle splats on posed pictures, after UTrice (2026). docs/splats.md says where it differs.
//!
//! This is what `tetrace fit` does. In the code, only cages are "fitted".

mod checkpoint;
mod densify;
mod initial;
mod optimiser;
mod orbit;
mod pictures;
pub mod score;

#[cfg(test)]
pub use optimiser::training_image;
pub use optimiser::{Optimiser, Progress};
pub use pictures::TrainingSet;

use crate::cancel::Canceller;
use crate::context::Warnings;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::input_graph::InputHash;
use crate::layout::TILE_SIDE;
use crate::output::Destination;
use crate::{files, import};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub const MAX_SPLATS: usize = 1 << 24;
const TILE_PIXELS: usize = (TILE_SIDE * TILE_SIDE) as usize;

/// What a user can say about a training. An option that is `None` has a default that depends on the input.
#[derive(Clone, Copy)]
pub struct TrainingOptions {
    pub steps: u32,
    /// The seconds that the steps must end within.
    pub time_limit: Option<f64>,
    pub most_splats: Option<u32>,
    /// The degree of the spherical harmonics.
    pub degree: u32,
    /// The pixels on a picture's longer side.
    pub size: Option<u32>,
    /// How many views of a model to render, and their samples.
    pub views: Option<u32>,
    pub samples: Option<u32>,
    /// One photo in so many is held out. With zero, none is.
    pub hold_out: Option<usize>,
    pub seed: u64,
    /// How often unfinished work is saved. With `None`, that happens only when it is cancelled.
    pub checkpoint_every: Option<Duration>,
}

impl TrainingOptions {
    pub const DEFAULT_STEPS: u32 = 15_000;
    pub const MOST_STEPS: u32 = 10_000_000;
    pub const MOST_DEGREE: u32 = 3;
}

impl Default for TrainingOptions {
    fn default() -> Self {
        Self {
            steps: Self::DEFAULT_STEPS,
            time_limit: None,
            most_splats: None,
            degree: Self::MOST_DEGREE,
            size: None,
            views: None,
            samples: None,
            hold_out: None,
            seed: 0,
            checkpoint_every: None,
        }
    }
}

/// What a training tells its caller as it goes.
pub enum TrainingEvent<'a> {
    Stepped {
        progress: Progress,
        splats: usize,
    },
    /// It has been cancelled, and has saved its steps.
    Stopped {
        steps: u32,
        checkpoint: &'a Path,
    },
}

fn checkpoint_beside(output: &Path) -> PathBuf {
    output.with_extension("ply.checkpoint")
}

/// The files that a training writes, unless `output` is a name that the splats cannot be written under.
pub fn destinations(output: &Path) -> Result<Vec<Destination>> {
    files::check_extension(output, "ply")?;
    files::check_writable(output)?;
    Ok(vec![Destination::new("splats", output), Destination::new("checkpoint", checkpoint_beside(output))])
}

/// Splats on their way to a file, with a checkpoint beside it.
pub struct Training<'a> {
    pub optimiser: Optimiser<'a>,
    /// The hash of all that the splats are trained on.
    inputs: InputHash,
    output: &'a Path,
    checkpoint: PathBuf,
}

impl<'a> Training<'a> {
    /// Starts afresh, or from the checkpoint beside `output` if that was made from the same inputs.
    pub fn new(device: &Device, set: &'a TrainingSet, output: &'a Path, warnings: &Warnings) -> Result<Self> {
        let checkpoint = checkpoint_beside(output);
        let earlier = checkpoint::read(&checkpoint, set.inputs, warnings);
        Ok(Self { optimiser: Optimiser::new(device, set, earlier)?, inputs: set.inputs, output, checkpoint })
    }

    fn save_checkpoint(&self) -> Result<()> {
        let inputs = self.inputs.references;
        checkpoint::write(&self.checkpoint, inputs, self.optimiser.progress, &self.optimiser.state()?)
    }

    /// Takes every step that is left, and writes the splats.
    pub fn run(
        &mut self,
        options: &TrainingOptions,
        canceller: &Canceller,
        on_event: &mut dyn FnMut(TrainingEvent),
    ) -> Result<()> {
        let start = Instant::now();
        let earlier_seconds = self.optimiser.progress.seconds;
        let mut last_checkpoint = start;
        while self.optimiser.progress.share < 1.0 {
            // A time limit hurries the whole schedule, so that the splats still settle.
            let seconds = earlier_seconds + start.elapsed().as_secs_f64();
            let share_of_time = options.time_limit.map_or(0.0, |limit| seconds / limit);
            let share_of_steps = f64::from(self.optimiser.progress.steps + 1) / f64::from(options.steps);
            self.optimiser.progress.seconds = seconds;
            self.optimiser.step(share_of_time.max(share_of_steps).min(1.0))?;
            let Optimiser { progress, splats, .. } = self.optimiser;
            on_event(TrainingEvent::Stepped { progress, splats });

            if canceller.take_request() {
                self.save_checkpoint()?;
                on_event(TrainingEvent::Stopped { steps: progress.steps, checkpoint: &self.checkpoint });
                return Err(Error::Cancelled(format!("the fit was stopped after {} steps", progress.steps)));
            }
            if options.checkpoint_every.is_some_and(|every| last_checkpoint.elapsed() >= every) {
                self.save_checkpoint()?;
                last_checkpoint = Instant::now();
            }
        }

        let asset = self.optimiser.asset()?;
        files::write_atomically(self.output, |file| import::splats::write_ply(file, &asset))?;
        // A short training never had one.
        let _ = std::fs::remove_file(&self.checkpoint);
        Ok(())
    }
}
