//! The lights that a model file holds.

use glam::Vec3;
use serde::Serialize;

/// A light that moves with a node, and shines along the node's -Z.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Light {
    pub node: u32,
    pub emitter: Emitter,
}

/// A light's shape and strength, apart from where it is.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Emitter {
    pub kind: LightKind,
    /// Its colour times its irradiance if it is a sun, or else times its greatest intensity.
    pub power: Vec3,
    pub range: Option<f32>,
}

/// The shape of a light. Angles are in radians from its axis.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum LightKind {
    Sun {
        radius: f32,
    },
    Point,
    Spot {
        inner: f32,
        outer: f32,
    },
    Sphere {
        radius: f32,
    },
    /// Its width lies along its node's X, and its height along Y.
    Rectangle {
        width: f32,
        height: f32,
    },
}
