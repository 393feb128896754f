//! What USD and Alembic files come to: shared models, and copies, cameras and lights that travel on routes.
//! It is in metres with Y up, and time is in seconds from its first frame.

mod assemble;
mod library;
mod light;
mod ops;
mod shape;
mod time;

pub(super) use library::{Found, Library, Member};
pub(super) use light::Glow;
pub use light::{Dome, Lamp};
pub(super) use ops::{Op, route_of};
pub(super) use shape::members;
pub(super) use time::Samples;
pub use time::Timeline;

use crate::asset::{AnimatedTransform, Asset};
use glam::DVec2;
use std::sync::Arc;

/// How deep objects, and prototypes within them, may be.
pub(super) const MAX_DEPTH: usize = 256;

pub struct Stage {
    pub timeline: Timeline,
    pub size: Option<[u32; 2]>,
    /// With names that differ.
    pub models: Vec<(String, Asset)>,
    pub copies: Vec<Instance>,
    /// The one to render from comes first.
    pub cameras: Vec<Camera>,
    pub lights: Vec<Lamp>,
    pub dome: Option<Dome>,
}

#[derive(Clone)]
pub struct Instance {
    pub model: usize,
    pub clip: Option<usize>,
    /// Of the object that placed it, with its id if that is an instancer.
    pub path: Arc<str>,
    pub number: Option<u32>,
    /// Of the prototype or the object that it is a copy of.
    pub source: Arc<str>,
    /// Tells it from the other copies that have its path and its number.
    pub stream: u64,
    pub route: AnimatedTransform,
}

#[derive(Clone)]
pub struct Camera {
    pub path: String,
    pub route: AnimatedTransform,
    pub orthographic: bool,
    /// One for each frame, or one for all.
    pub optics: Vec<Optics>,
}

#[derive(Clone, Copy)]
pub struct Optics {
    /// The width and height that the film sees, one unit ahead.
    pub window: DVec2,
    pub focus: f64,
    pub lens_radius: f64,
}

impl Stage {
    /// Every copy, as one asset with one clip.
    pub fn flatten(self) -> Result<Asset, String> {
        let pieces = self.copies.into_iter().map(|copy| assemble::Piece {
            model: copy.model,
            clip: copy.clip,
            route: copy.route,
        });
        let models: Vec<&Asset> = self.models.iter().map(|model| &model.1).collect();
        let mut asset = assemble::assemble(&models, &pieces.collect::<Vec<_>>(), self.timeline)?;
        // A cycle whose last frame repeats its first would otherwise show that pose twice.
        if self.timeline.frames > 1
            && !asset.rig.clips.is_empty()
            && asset.deforming.iter().all(|mesh| mesh.binding.has_joints())
            && asset.rig.is_seamless(0, asset.extent(None, 0.0).size().length())
        {
            asset.rig.clips[0].duration -= self.timeline.fps.recip();
        }
        Ok(asset)
    }
}
