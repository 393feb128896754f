//! Lights as UsdLux measures them, and their powers once their places give them a size.

use super::Timeline;
use crate::asset::{AnimatedTransform, Emitter, LightKind};
use crate::color::Primaries;
use crate::import::EnvironmentMap;
use glam::{DVec3, Vec3};
use std::f32::consts::PI;

pub struct Dome {
    pub color: Vec3,
    pub image: Option<(EnvironmentMap, Option<Primaries>)>,
    /// Degrees about +Y.
    pub rotation: f64,
}

pub struct Lamp {
    pub route: AnimatedTransform,
    pub emitter: Emitter,
    /// Multiplies its power. One for each frame, or one for all.
    pub gains: Vec<DVec3>,
}

/// A light in its own space.
#[derive(Clone)]
pub struct Glow {
    pub route: AnimatedTransform,
    pub kind: LightKind,
    /// The inner and outer angles of a cone that it is confined to.
    pub cone: Option<[f32; 2]>,
    /// Its radiance is divided by its area.
    pub normalized: bool,
    /// The file's, in metres.
    pub unit: f32,
    pub radiances: Vec<DVec3>,
}

impl Glow {
    /// `None` if it is never on.
    pub fn lamp(self, timeline: Timeline) -> Option<Lamp> {
        let axes = timeline.times().find_map(|time| self.route.at(time))?.matrix3.as_mat3();
        let [x, y, z] = [axes.x_axis, axes.y_axis, axes.z_axis].map(Vec3::length);
        // The area that faces along its axis, and its whole area's ratio to that.
        let (kind, facing, ratio) = match self.kind {
            LightKind::Sphere { radius } => {
                let radius = radius * (x + y + z) / 3.0;
                (
                    if radius > 0.0 { LightKind::Sphere { radius } } else { LightKind::Point },
                    PI * radius * radius,
                    4.0,
                )
            }
            LightKind::Rectangle { width, height } => {
                (LightKind::Rectangle { width: width * x, height: height * y }, width * x * height * y, 1.0)
            }
            LightKind::Sun { radius } if radius > 0.0 => (self.kind, PI * radius.sin().powi(2), 1.0),
            kind => (kind, 1.0, 1.0),
        };
        // A normalised light's area is in the file's own units.
        let units = if matches!(kind, LightKind::Sun { .. }) { 1.0 } else { self.unit * self.unit };
        let power = if self.normalized { units / ratio } else { facing };
        let kind = self.cone.map_or(kind, |[inner, outer]| LightKind::Spot { inner, outer });
        let emitter = Emitter { kind, power: Vec3::splat(power), range: None };
        (facing.is_finite() && power > 0.0 && self.radiances.iter().any(|own| *own != DVec3::ZERO))
            .then_some(Lamp { route: self.route, emitter, gains: self.radiances })
    }
}
