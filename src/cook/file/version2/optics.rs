//! The stored types of the chunks `CAMERAS` and `LIGHTS`.

use crate::asset;
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// The chunk `CAMERAS` is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Camera {
    node: u32,
    projection: Projection,
}

/// A camera's kind of lens, with its size.
#[derive(Serialize, Deserialize)]
enum Projection {
    Perspective { fov: f32, aspect: Option<f32> },
    Orthographic { half_width: f32, half_height: f32 },
}

/// The chunk `LIGHTS` is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Light {
    node: u32,
    kind: LightKind,
    power: [f32; 3],
    range: Option<f32>,
}

/// A light's shape, with its size.
#[derive(Serialize, Deserialize)]
enum LightKind {
    Sun { radius: f32 },
    Point,
    Spot { inner: f32, outer: f32 },
    Sphere { radius: f32 },
    Rectangle { width: f32, height: f32 },
}

impl Camera {
    pub fn store(camera: &asset::Camera) -> Self {
        let projection = match camera.projection {
            asset::Projection::Perspective { fov, aspect } => Projection::Perspective { fov, aspect },
            asset::Projection::Orthographic { half_width, half_height } => {
                Projection::Orthographic { half_width, half_height }
            }
        };
        Self { node: camera.node, projection }
    }

    pub fn load(self) -> asset::Camera {
        let projection = match self.projection {
            Projection::Perspective { fov, aspect } => asset::Projection::Perspective { fov, aspect },
            Projection::Orthographic { half_width, half_height } => {
                asset::Projection::Orthographic { half_width, half_height }
            }
        };
        asset::Camera { node: self.node, projection }
    }
}

impl Light {
    pub fn store(light: &asset::Light) -> Self {
        let asset::Emitter { kind, power, range } = light.emitter;
        let kind = match kind {
            asset::LightKind::Sun { radius } => LightKind::Sun { radius },
            asset::LightKind::Point => LightKind::Point,
            asset::LightKind::Spot { inner, outer } => LightKind::Spot { inner, outer },
            asset::LightKind::Sphere { radius } => LightKind::Sphere { radius },
            asset::LightKind::Rectangle { width, height } => LightKind::Rectangle { width, height },
        };
        Self { node: light.node, kind, power: power.to_array(), range }
    }

    pub fn load(self) -> asset::Light {
        let kind = match self.kind {
            LightKind::Sun { radius } => asset::LightKind::Sun { radius },
            LightKind::Point => asset::LightKind::Point,
            LightKind::Spot { inner, outer } => asset::LightKind::Spot { inner, outer },
            LightKind::Sphere { radius } => asset::LightKind::Sphere { radius },
            LightKind::Rectangle { width, height } => asset::LightKind::Rectangle { width, height },
        };
        let emitter = asset::Emitter { kind, power: Vec3::from_array(self.power), range: self.range };
        asset::Light { node: self.node, emitter }
    }
}
