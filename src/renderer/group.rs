//! One or more devices that work on the same frame.
//!
//! They take its rows in turn, so each gets as much sky as the others. A pixel is still summed by one thread,
//! and so comes out as it would on one device.

use super::film_parts::FilmParts;
use super::mattes::Manifests;
use super::worker::{SharedDenoiser, Worker};
use crate::cancel::Canceller;
use crate::compile::{CompiledScene, Pose};
use crate::device::{DeviceArray, PoseTimes, Rows, Samples};
use crate::error::Result;
use crate::scene::Size;
use crate::threads::on_each;
use glam::Vec4;
use std::ops::Range;

/// Workers that share a frame. The first is the lead, which also traces every ray that is not a sample.
pub struct DeviceGroup<'a> {
    pub(super) compiled: &'a CompiledScene,
    pub(super) manifests: &'a Manifests,
    workers: &'a mut [Worker],
    size: Size,
}

impl<'a> DeviceGroup<'a> {
    /// Workers beyond the number of rows are left idle.
    pub(super) fn new(
        compiled: &'a CompiledScene,
        manifests: &'a Manifests,
        workers: &'a mut [Worker],
    ) -> Self {
        let size = compiled.scene().settings.window().size;
        let busy = workers.len().min(size.height as usize);
        Self { compiled, manifests, workers: &mut workers[..busy], size }
    }

    pub(super) fn lead(&mut self) -> &mut Worker {
        &mut self.workers[0]
    }

    /// Runs a task on every worker at once, and tells each its rows.
    fn on_each<T: Send>(&mut self, task: impl Fn(&mut Worker, Rows) -> Result<T> + Sync) -> Result<Vec<T>> {
        let step = self.workers.len() as u32;
        on_each(self.workers.iter_mut().zip(0..), |(worker, first)| task(worker, Rows { first, step }))
    }

    /// The worker that each row of the film belongs to, plane after plane.
    fn row_owners(&self) -> impl Iterator<Item = usize> {
        (0..self.size.height as usize).map(|row| row % self.workers.len()).cycle()
    }

    /// The denoiser that the scene asks for, which is started if need be.
    pub(super) fn denoiser(&mut self) -> Result<Option<SharedDenoiser>> {
        let settings = &self.compiled.scene().settings;
        self.lead().start_denoiser(settings)?;
        Ok(self.lead().denoiser.clone())
    }

    /// Starts the denoiser and compiles the kernels, so that a frame's time is its own.
    pub(super) fn prepare_to_sample(&mut self) -> Result<()> {
        self.denoiser()?;
        self.on_each(|worker, _| worker.backend.prepare_to_sample()).map(drop)
    }

    /// Returns the lead's times.
    pub(super) fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let compiled = self.compiled;
        Ok(self.on_each(|worker, _| worker.set_pose(compiled, pose))?[0])
    }

    pub(super) fn add_samples(&mut self, numbers: Range<u32>, seed: u32) -> Result<()> {
        self.on_each(|worker, rows| {
            worker.backend.add_samples(Samples { numbers: numbers.clone(), seed, rows })
        })
        .map(drop)
    }

    /// The same, but an interruption may leave some pixels without those samples.
    pub(super) fn add_samples_unless(
        &mut self,
        numbers: Range<u32>,
        seed: u32,
        interrupt: &Canceller,
    ) -> Result<()> {
        self.workers.iter_mut().for_each(|worker| worker.backend.set_interrupt(interrupt.clone()));
        let outcome = self.add_samples(numbers, seed);
        self.workers.iter_mut().for_each(|worker| worker.backend.set_interrupt(Canceller::default()));
        outcome
    }

    /// The film, where it lies on the devices.
    pub(super) fn film(&self) -> Result<FilmParts<&DeviceArray<Vec4>>> {
        self.workers.iter().map(|worker| worker.backend.film()).collect::<Result<_>>().map(FilmParts)
    }

    /// A copy of the sums of the whole film.
    pub(super) fn read_film(&self) -> Result<Vec<Vec4>> {
        self.film()?.read_all(self.size)
    }

    /// Takes the film from the devices, which start the next frame on another.
    pub(super) fn take_film(&mut self) -> Result<FilmParts> {
        let parts =
            self.workers.iter_mut().map(|worker| worker.backend.take_film()).collect::<Result<_>>()?;
        Ok(FilmParts(parts))
    }

    pub(super) fn restore_film(&mut self, sums: &[Vec4]) -> Result<()> {
        if let [only] = self.workers {
            return only.backend.restore_film(Rows { first: 0, step: 1 }, sums);
        }
        let mut parts = vec![Vec::new(); self.workers.len()];
        for (row, owner) in sums.chunks(self.size.width as usize).zip(self.row_owners()) {
            parts[owner].extend(row);
        }
        self.on_each(|worker, rows| worker.backend.restore_film(rows, &parts[rows.first as usize])).map(drop)
    }
}
