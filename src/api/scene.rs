//! A shot on a device: posing it, tracing rays at it, and rendering it.

use super::Error;
use crate::backend::{Backend, Device, RAYS_AT_ONCE};
use crate::layout::{self, NONE, Probe, SEED_BY_HALF};
use crate::output::{self, Film, FrameNames, Slate, Viewer};
use crate::pack::Packed;
use crate::render::Renderer;
use crate::scene::{Placement, Shot};
use glam::DVec3;
use std::path::Path;

/// A shot that [`Shot::load`](super::Shot::load) has put on a device.
pub struct Scene<'a> {
    renderer: Renderer<'a>,
    packed: &'a Packed<'a>,
    sources: Vec<&'a Placement>,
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
    sources: &'a [&'a Placement],
    origin: DVec3,
}

/// A rendered picture, with the passes that its shot asks for.
pub struct Frame<'a> {
    film: Film,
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
        Ok(Frame { film, shot: self.packed.shot, number: frame, device: self.device })
    }
}

impl Posed<'_> {
    fn probe(&self, ray: &Ray) -> Result<Probe, Error> {
        let origin = (DVec3::from(ray.origin) - self.origin).as_vec3();
        let direction = DVec3::from(ray.direction).try_normalize().filter(|_| origin.is_finite());
        let direction = direction.ok_or_else(|| {
            Error(crate::error::Error::Usage(format!("{ray:?} has no origin, or no direction")))
        })?;
        Ok(Probe {
            ray: layout::Ray { origin, t_min: 0.0, direction: direction.as_vec3(), t_max: 1e30 },
            options: 0,
            seed: SEED_BY_HALF,
        })
    }

    /// What each ray hits, if anything. Many rays in one call are much faster than many calls.
    pub fn trace(&mut self, rays: &[Ray]) -> Result<Vec<Option<Hit>>, Error> {
        let mut hits = Vec::with_capacity(rays.len());
        for rays in rays.chunks(RAYS_AT_ONCE) {
            let probes: Vec<Probe> = rays.iter().map(|ray| self.probe(ray)).collect::<Result<_, _>>()?;
            hits.extend(self.backend.trace(&probes).map_err(Error)?.iter().zip(rays).map(|(hit, ray)| {
                (hit.copy != NONE).then(|| Hit {
                    distance: hit.t.into(),
                    point: (DVec3::from(ray.origin)
                        + DVec3::from(ray.direction).normalize() * f64::from(hit.t))
                    .into(),
                    copy: self.sources[hit.copy as usize].matte_name(),
                })
            }));
        }
        Ok(hits)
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
            output::write_png(&path, &Viewer::new(settings).picture(&self.film))
        } else {
            let slate =
                Slate { settings, fps: shot.fps, frame: *frame, stamp: None, view, device, timings: &[] };
            output::write_exr(&path, self.film.clone(), &slate)
        };
        written.map_err(Error)
    }
}
