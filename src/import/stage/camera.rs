//! A stage's cameras, and the picture that it asks for.

use crate::asset::AnimatedTransform;
use glam::DVec2;

/// One of a stage's cameras.
#[derive(Clone)]
pub struct Camera {
    pub path: String,
    pub transform: AnimatedTransform,
    pub orthographic: bool,
    /// There is one entry for each frame, or one for all frames.
    pub optics: Vec<Optics>,
}

/// A camera's lens and film back at one frame.
#[derive(Clone, Copy)]
pub struct Optics {
    /// The width and height that the camera sees, one unit ahead.
    pub window: DVec2,
    /// The distance that is in focus.
    pub focus_distance: f64,
    pub lens_radius: f64,
}

/// What a stage says of the picture to be rendered.
#[derive(Default)]
pub struct Product {
    /// Its width and height in pixels, if the file chooses them.
    pub size: Option<[u32; 2]>,
}
