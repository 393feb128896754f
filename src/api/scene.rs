//! A shot on a device: posing it, tracing rays at it, and rendering it.

use super::Error;
use crate::compile::Packed;
use crate::device::{Backend, Device};
use crate::output::{self, FrameImage, FrameMetadata, FrameNames, PreviewTransform};
use crate::renderer::{Renderer, first_hits};
use crate::scene::{ModelCopy, Scene as Shot};
use glam::DVec3;
use std::path::Path;

/// A shot that [`Shot::load`](super::Shot::load) has put on a device.
pub struct Scene<'a> {
    renderer: Renderer<'a>,
    packed: &'a Packed<'a>,
    sources: Vec<&'a ModelCopy>,
    device: &'static str,
}

/// In the shot's own space.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub origin: [f64; 3],
    /// Of any length but zero.
    pub direction: [f64; 3],
}

/// The first surface that a ray meets. One that is partly clear counts where it is at least half opaque.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// From the ray's origin.
    pub distance: f64,
    /// In the shot's own space.
    pub point: [f64; 3],
    /// The copy's name, as Cryptomatte has it.
    pub copy: String,
}

/// A scene as it stands at one frame.
pub struct Posed<'a> {
    backend: &'a mut dyn Backend,
    sources: &'a [&'a ModelCopy],
    origin: DVec3,
}

/// A rendered picture, with the passes that its shot asks for.
pub struct Frame<'a> {
    film: FrameImage,
    shot: &'a Shot,
    number: i32,
    device: &'static str,
}

impl<'a> Scene<'a> {
    pub(super) fn new(device: &Device, packed: &'a Packed) -> crate::error::Result<Self> {
        Ok(Self {
            renderer: Renderer::new(device, packed)?,
            packed,
            sources: packed.sources().collect(),
            device: device.kind(),
        })
    }

    /// Moves every copy to a frame.
    pub fn pose(&mut self, frame: i32) -> Result<Posed<'_>, Error> {
        let (pose, backend) = (self.packed.pose_of_frame(frame), self.renderer.backend());
        backend.set_pose(&pose).map_err(Error)?;
        Ok(Posed { backend, sources: &self.sources, origin: pose.origin })
    }

    /// Gives the pixels that `tetrace render` gives for a shot or a stage.
    pub fn render(&mut self, frame: i32) -> Result<Frame<'a>, Error> {
        let film = self.renderer.frame(frame, |_| ()).map_err(Error)?.0;
        Ok(Frame { film, shot: self.packed.scene, number: frame, device: self.device })
    }
}

impl Posed<'_> {
    /// What each ray hits, if anything. Many rays in one call are much faster than many calls.
    pub fn trace(&mut self, rays: &[Ray]) -> Result<Vec<Option<Hit>>, Error> {
        let checked = |ray: &Ray| {
            let origin = DVec3::from(ray.origin);
            let direction =
                DVec3::from(ray.direction).try_normalize().filter(|_| origin.as_vec3().is_finite());
            let unfit =
                || Error(crate::error::Error::Usage(format!("{ray:?} has no origin, or no direction")));
            Ok([origin, direction.ok_or_else(unfit)?])
        };
        let rays: Vec<[DVec3; 2]> = rays.iter().map(checked).collect::<Result<_, Error>>()?;
        let hit = |(found, [origin, direction]): (Option<(f64, usize)>, &[DVec3; 2])| {
            let (distance, source) = found?;
            Some(Hit {
                distance,
                point: (origin + direction * distance).into(),
                copy: self.sources[source].matte_name(),
            })
        };
        Ok(first_hits(self.backend, self.origin, &rays)
            .map_err(Error)?
            .into_iter()
            .zip(&rays)
            .map(hit)
            .collect())
    }
}

impl Frame<'_> {
    /// The width and the height, with any crop and overscan.
    pub fn size(&self) -> [u32; 2] {
        [self.film.size.width, self.film.size.height]
    }

    /// Linear, premultiplied RGBA, from the top row down.
    pub fn pixels(&self) -> &[[f32; 4]] {
        bytemuck::cast_slice(&self.film.pixels)
    }

    /// Writes an `.exr` or a `.png`, whole or not at all. A `####` in its name becomes the frame's number.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (names, Self { shot, number: frame, device, .. }) =
            (FrameNames::new(path.as_ref(), 1).map_err(Error)?, self);
        let (path, settings, view) = (names.of(*frame), &shot.settings, shot.view(shot.time_of(*frame)));
        let written = if names.are_previews() {
            output::write_png(&path, &PreviewTransform::new(settings).picture(&self.film))
        } else {
            let slate = FrameMetadata {
                settings,
                fps: shot.fps,
                frame: *frame,
                stamp: None,
                view,
                device,
                timings: &[],
            };
            output::write_exr(&path, self.film.clone(), &slate)
        };
        written.map_err(Error)
    }
}
