//! The cameras that a model file holds.

use serde::Serialize;

/// A camera that moves with a node, and looks along the node's -Z.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Camera {
    pub node: u32,
    pub projection: Projection,
}

/// How a camera maps its view to the picture.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Projection {
    Perspective {
        /// The vertical field of view, in radians.
        fov: f32,
        aspect: Option<f32>,
    },
    Orthographic {
        half_width: f32,
        half_height: f32,
    },
}
