//! Lights as UsdLux measures them, and their powers once their transforms give them a size.

use super::Timeline;
use crate::asset::{AnimatedTransform, Emitter, LightKind};
use crate::color::Primaries;
use crate::import::EnvironmentMap;
use glam::{DVec3, Mat3, Vec3};
use std::f32::consts::PI;

/// A dome light, which becomes the environment.
pub struct DomeLight {
    pub color: Vec3,
    /// Its latitude-longitude image, with the primaries that the image's file names.
    pub image: Option<(EnvironmentMap, Option<Primaries>)>,
    /// Its rotation about +Y, in degrees.
    pub rotation: f64,
}

/// A stage's dome lights. Only the first is kept.
pub type Domes = Option<DomeLight>;

/// A light whose size and power are in the world's units.
pub struct StageLight {
    pub transform: AnimatedTransform,
    pub emitter: Emitter,
    /// The colours that multiply its power. There is one for each frame, or one for all frames.
    pub gains: Vec<DVec3>,
}

/// A light as UsdLux describes it: a radiance, and a shape in the light's own space.
#[derive(Clone)]
pub struct LuxLight {
    pub transform: AnimatedTransform,
    pub shape: LightKind,
    /// The inner and outer angles of a cone that it is confined to, in radians.
    pub cone: Option<[f32; 2]>,
    /// Whether its radiance is divided by its area.
    pub normalize: bool,
    pub meters_per_unit: f32,
    /// There is one radiance for each frame, or one for all frames.
    pub radiances: Vec<DVec3>,
}

impl LuxLight {
    /// Gives the light the size that it has when it is first visible. Returns `None` if it is never on.
    pub fn into_lamp(self, timeline: Timeline) -> Option<StageLight> {
        let to_world = timeline.times().find_map(|time| self.transform.at(time))?;
        let shape = WorldShape::new(self.shape, to_world.matrix3.as_mat3());

        let power = if !self.normalize {
            shape.projected_area
        } else if matches!(shape.kind, LightKind::Sun { .. }) {
            1.0
        } else {
            // The area that divides the radiance is measured in the file's own units.
            self.meters_per_unit * self.meters_per_unit / shape.area_over_projected_area
        };
        let is_ever_lit = self.radiances.iter().any(|radiance| *radiance != DVec3::ZERO);
        let is_on = shape.projected_area.is_finite() && power > 0.0 && is_ever_lit;

        let kind = match self.cone {
            Some([inner, outer]) => LightKind::Spot { inner, outer },
            None => shape.kind,
        };
        let emitter = Emitter { kind, power: Vec3::splat(power), range: None };
        is_on.then_some(StageLight { transform: self.transform, emitter, gains: self.radiances })
    }
}

/// A light's shape, scaled to the world.
struct WorldShape {
    kind: LightKind,
    /// The area that faces along its axis. For a sun this is the projected solid angle, or one if it has no size.
    projected_area: f32,
    area_over_projected_area: f32,
}

impl WorldShape {
    fn new(local: LightKind, to_world: Mat3) -> Self {
        let [scale_x, scale_y, scale_z] =
            [to_world.x_axis, to_world.y_axis, to_world.z_axis].map(Vec3::length);
        let flat = |kind, projected_area| Self { kind, projected_area, area_over_projected_area: 1.0 };
        match local {
            LightKind::Sphere { radius } => {
                let radius = radius * (scale_x + scale_y + scale_z) / 3.0;
                let kind = if radius > 0.0 { LightKind::Sphere { radius } } else { LightKind::Point };
                Self { kind, projected_area: PI * radius * radius, area_over_projected_area: 4.0 }
            }
            LightKind::Rectangle { width, height } => {
                let kind = LightKind::Rectangle { width: width * scale_x, height: height * scale_y };
                flat(kind, width * scale_x * height * scale_y)
            }
            LightKind::Sun { radius } if radius > 0.0 => flat(local, PI * radius.sin().powi(2)),
            _ => flat(local, 1.0),
        }
    }
}
