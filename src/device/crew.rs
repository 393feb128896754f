//! Several devices on one frame. They take its rows in turn, so each gets as much sky as the others.
//! A pixel is still summed by one thread, and so comes out as it would on one device.

use super::{Backend, Device, MemoryUse, PoseTimes};
use crate::compile::{Packed, Pose};
use crate::error::{Error, Result};
use crate::layout::{Hit, RayQuery, SampleJob, Seam, SeamCounts, SeamJob};
use glam::{Vec3, Vec4};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

type Task = Box<dyn FnOnce(&mut dyn Backend) + Send>;

/// A back end that stays on its own thread, as its card's context does.
struct Helper(Sender<Task>);

fn answer<T>(reply: Receiver<Result<T>>) -> Result<T> {
    reply.recv().map_err(|_| Error::Bug("a device's thread has ended".into()))?
}

impl Helper {
    /// With word of whether it has loaded.
    fn start<'a>(
        scope: &'a Scope<'a, '_>,
        device: &'a Device,
        packed: &'a Packed,
    ) -> (Self, Receiver<Result<()>>) {
        let ((sender, tasks), (tell, loaded)) = (channel::<Task>(), channel());
        scope.spawn(move || match device.load(packed) {
            Ok(mut backend) => {
                _ = tell.send(Ok(()));
                tasks.into_iter().for_each(|task| task(&mut *backend));
            }
            Err(cause) => _ = tell.send(Err(cause)),
        });
        (Self(sender), loaded)
    }

    fn ask<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut dyn Backend) -> Result<T> + Send + 'static,
    ) -> Receiver<Result<T>> {
        let (tell, reply) = channel();
        // If either end has gone, `answer` or an earlier error says so.
        _ = self.0.send(Box::new(move |backend| _ = tell.send(task(backend))));
        reply
    }
}

/// The lead also traces every ray that is not a sample.
pub struct Crew<'a> {
    lead: Box<dyn Backend + 'a>,
    helpers: Vec<Helper>,
    width: usize,
    height: usize,
}

impl<'a> Crew<'a> {
    /// Devices beyond the number of rows are left idle.
    pub fn load(
        scope: &'a Scope<'a, '_>,
        devices: &'a [Device],
        packed: &'a Packed,
    ) -> Result<Box<dyn Backend + 'a>> {
        let size = packed.scene.settings.window().size;
        let (width, height) = (size.width as usize, size.height as usize);
        let others = devices.iter().take(height).skip(1);
        let (helpers, loaded): (Vec<_>, Vec<_>) =
            others.map(|device| Helper::start(scope, device, packed)).unzip();
        let lead = devices[0].load(packed)?;
        loaded.into_iter().try_for_each(answer)?;
        Ok(if helpers.is_empty() { lead } else { Box::new(Self { lead, helpers, width, height }) })
    }

    fn size(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Runs a task on all at once, giving each its number.
    fn each<T: Send + 'static>(
        &mut self,
        task: impl Fn(&mut dyn Backend, usize) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let task = Arc::new(task);
        let ask = |(helper, member): (&Helper, usize)| {
            let task = task.clone();
            helper.ask(move |backend| task(backend, member))
        };
        let replies: Vec<_> = self.helpers.iter().zip(1..).map(ask).collect();
        std::iter::once(task(&mut *self.lead, 0)).chain(replies.into_iter().map(answer)).collect()
    }

    /// Whose each row of the film is, plane after plane.
    fn owners(&self) -> impl Iterator<Item = usize> {
        (0..self.height).map(|row| row % self.size()).cycle()
    }
}

fn share(job: SampleJob, member: usize, members: usize) -> SampleJob {
    let (first_row, row_step) = (member as u32, members as u32);
    SampleJob { first_row, row_step, height: (job.height - first_row).div_ceil(row_step), ..job }
}

impl Backend for Crew<'_> {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let pose = pose.clone();
        Ok(self.each(move |backend, _| backend.set_pose(&pose))?[0])
    }

    fn prepare_to_sample(&mut self) -> Result<()> {
        self.each(|backend, _| backend.prepare_to_sample()).map(drop)
    }

    fn add_samples(&mut self, job: SampleJob) -> Result<()> {
        let members = self.size();
        self.each(move |backend, member| backend.add_samples(share(job, member, members))).map(drop)
    }

    fn film(&self) -> Result<Vec<Vec4>> {
        let replies: Vec<_> =
            self.helpers.iter().map(|helper| helper.ask(|backend| backend.film())).collect();
        let films = std::iter::once(self.lead.film()).chain(replies.into_iter().map(answer));
        let films = films.collect::<Result<Vec<_>>>()?;
        let mut rows: Vec<_> = films.iter().map(|film| film.chunks(self.width)).collect();
        Ok(self.owners().map_while(|owner| rows[owner].next()).collect::<Vec<_>>().concat())
    }

    fn restore_film(&mut self, job: SampleJob, sums: &[Vec4]) -> Result<()> {
        let mut films = vec![Vec::new(); self.size()];
        sums.chunks(self.width).zip(self.owners()).for_each(|(row, owner)| films[owner].extend(row));
        self.each(move |backend, member| {
            backend.restore_film(share(job, member, films.len()), &films[member])
        })
        .map(drop)
    }

    fn trace(&mut self, probes: &[RayQuery]) -> Result<Vec<Hit>> {
        self.lead.trace(probes)
    }

    fn locate(&mut self, pose: &Pose, hits: &[Hit]) -> Result<Vec<Vec3>> {
        self.lead.locate(pose, hits)
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.lead.posed_vertices()
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        self.lead.load_seams(seams, borders)
    }

    fn test_seams(&mut self, job: SeamJob) -> Result<SeamCounts> {
        self.lead.test_seams(job)
    }

    fn memory(&self) -> Result<MemoryUse> {
        self.lead.memory()
    }
}
