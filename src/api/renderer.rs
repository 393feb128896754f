//! The public [`Renderer`]: frames and sequences. `edits` has its other methods.

use super::shot::Source;
use super::{Device, Error, Event, Frame, Posed, Shot};
use crate::cancel::Canceller;
use crate::compile::DeviceKind;
use crate::renderer::sequence::{Sequence, SequenceEvent, SequenceOptions, SequencePlan};
use crate::scene::Frames;
use std::path::Path;
use std::time::Duration;

/// How often an unfinished frame of a sequence is saved, as by `tetrace render`.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(300);

/// A shot on a device, which can be edited and rendered for as long as it is kept.
///
/// An edit is cheap, and several in a row cost no more than one: the next render or pose rewrites only the tables
/// that they touch. It then gives the pixels of a shot that was written that way.
pub struct Renderer {
    pub(crate) inner: crate::renderer::Renderer,
    pub(super) source: Source,
}

impl Renderer {
    /// Cooks what is not in the cache, and puts the shot on a device.
    pub fn new(shot: Shot, device: Device) -> Result<Self, Error> {
        let (compiled, device, source) = shot.compile_for(device).map_err(Error)?;
        let mut inner = crate::renderer::Renderer::new(compiled, device);
        let loaded = inner.group().map(drop);
        source.loader.context.interruption().finish(loaded).map_err(Error)?;
        Ok(Self { inner, source })
    }

    /// The device that it is on, which is never [`Device::Auto`].
    pub fn device(&self) -> Device {
        match self.inner.lead_device().kind() {
            DeviceKind::Optix => Device::Optix,
            DeviceKind::Cuda => Device::Cuda,
            DeviceKind::Cpu => Device::Cpu,
        }
    }

    /// A handle that stops this renderer's work from any thread, or from its callback.
    pub fn canceller(&self) -> Canceller {
        self.inner.canceller().clone()
    }

    /// Moves every copy to a frame, for rays to be traced.
    pub fn pose(&mut self, frame: i32) -> Result<Posed<'_>, Error> {
        self.inner.pose(frame).map(Posed).map_err(Error)
    }

    /// Renders a frame. If it was the last to be cancelled, and nothing has been edited since, it goes on from there.
    pub fn render(&mut self, frame: i32) -> Result<Frame<'static>, Error> {
        let of = self.inner.scene().settings.samples;
        let mut progress = |samples: u32| (self.source.callback)(Event::Sampled { frame, samples, of });
        let rendered = self.inner.render_with_progress(frame, &mut progress).map_err(Error)?;
        Ok(Frame::new(rendered.image, self.inner.metadata(frame), self.source.loader.clone()))
    }

    /// Renders frames to files, as `tetrace render --skip-existing` does. `names` has `####` for the frame's number.
    ///
    /// A frame whose file is whole, and was made from the same shot with the same edits, is left alone.
    /// An unfinished one is kept in a checkpoint, both now and then and when the render is cancelled.
    pub fn render_sequence(&mut self, frames: &[i32], names: impl AsRef<Path>) -> Result<(), Error> {
        let Some(frames) = Frames::of(frames) else { return Ok(()) };
        let scene = self.inner.scene();
        let Source { loader, origin, callback, .. } = &self.source;
        let of = scene.settings.samples;
        let plan = SequencePlan::new(frames, names.as_ref(), scene.settings, scene.blocks(), origin, loader)
            .map_err(Error)?;
        plan.refuse_clashes(&plan.frames, None).map_err(Error)?;
        let options = SequenceOptions {
            skip_existing: true,
            checkpoint_every: Some(CHECKPOINT_EVERY),
            snapshot_requests: || 0,
        };
        let sequence = Sequence::new(plan, options, scene.fps).map_err(Error)?;
        sequence.check_writable().map_err(Error)?;

        let on_event = |event: SequenceEvent| match event {
            SequenceEvent::Sampled { frame, samples, .. } => callback(Event::Sampled { frame, samples, of }),
            SequenceEvent::Written { path, report, .. } => {
                callback(Event::Written { frame: report.frame, path })
            }
            SequenceEvent::Starting(_) | SequenceEvent::Resumed { .. } | SequenceEvent::Snapshot { .. } => {}
        };
        sequence.render(&mut self.inner, &on_event).map(drop).map_err(Error)
    }
}
