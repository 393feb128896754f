//! The shape that a UsdLux light has in the world, and the power that its radiance gives it.

use super::lights::sun_spread;
use crate::import::stage::{LuxEmitter, LuxInputs, LuxKind};
use crate::layout;
use bytemuck::Zeroable;
use glam::{DMat3, DVec3};
use std::f64::consts::{PI, TAU};

/// No light reaches less far from its centre than this many metres, so that one of no size is still a surface.
const LEAST_REACH: f64 = 1e-5;

/// An ellipsoid is a sphere if its axes are at right angles and of one length, to within about this share.
const SPHERE_TOLERANCE: f64 = 1e-5;

/// The exponent of Thomsen's formula for an ellipsoid's area, which is within 1.1%.
const THOMSEN_EXPONENT: f64 = 1.6075;

/// The steps in which the area of a cylinder is summed around it.
const PERIMETER_STEPS: u32 = 64;

/// A light's shape in the world.
pub struct WorldShape {
    /// A light with only its kind, its direction and its size filled in.
    pub light: layout::Light,
    /// What turns the radiance of the light's inputs into its `power`.
    pub power_per_radiance: f64,
}

/// The two measures of a surface.
struct Areas {
    /// The greatest that it projects to, or nearly so.
    projected: f64,
    surface: f64,
}

impl WorldShape {
    /// `unit_axes` are those of the light's transform `to_world`.
    pub fn new(emitter: &LuxEmitter, inputs: &LuxInputs, to_world: DMat3, unit_axes: DMat3) -> Self {
        let radius = inputs.radius;
        let (kind, reach) = match emitter.kind {
            LuxKind::Distant | LuxKind::Dome => return Self::distant(inputs, unit_axes),
            LuxKind::Cylinder => (layout::LIGHT_CYLINDER, DVec3::new(inputs.length / 2.0, radius, radius)),
            LuxKind::Disk => (layout::LIGHT_DISC, DVec3::new(radius, radius, 0.0)),
            LuxKind::Rect => (layout::LIGHT_RECTANGLE, DVec3::new(inputs.width, inputs.height, 0.0) / 2.0),
            LuxKind::Sphere => (layout::LIGHT_ELLIPSOID, DVec3::splat(radius)),
        };
        let true_axes = [0, 1, 2].map(|axis| to_world.col(axis) * reach[axis].abs());
        let mut axes = [0, 1, 2].map(|axis| {
            if true_axes[axis].length() < LEAST_REACH {
                unit_axes.col(axis) * LEAST_REACH
            } else {
                true_axes[axis]
            }
        });

        let areas = Areas::of(kind, axes);
        let power_per_radiance = if inputs.normalize {
            emitter.meters_per_unit.powi(2) * areas.projected / areas.surface
        } else {
            Areas::of(kind, true_axes).projected
        };

        // A shear turns a flat light's normal away from its axis.
        let mut direction = -unit_axes.z_axis;
        if matches!(kind, layout::LIGHT_DISC | layout::LIGHT_RECTANGLE) {
            let normal = axes[0].cross(axes[1]).normalize_or(direction);
            direction = normal * normal.dot(direction).signum();
            axes[2] = DVec3::ZERO;
        }
        let mut light = layout::Light {
            kind,
            direction: direction.as_vec3(),
            axes: axes.map(|axis| axis.as_vec3()),
            area: areas.projected as f32,
            ..Zeroable::zeroed()
        };
        if kind == layout::LIGHT_ELLIPSOID
            && let Some(radius) = sphere_radius(true_axes)
        {
            let kind = if radius < LEAST_REACH { layout::LIGHT_POINT } else { layout::LIGHT_SPHERE };
            light = layout::Light { kind, radius: radius as f32, axes: Zeroable::zeroed(), ..light };
        }
        Self { light, power_per_radiance }
    }

    /// The formulas are those of LightAPI's `normalize`.
    fn distant(inputs: &LuxInputs, unit_axes: DMat3) -> Self {
        let radius = (inputs.angle / 2.0).to_radians().clamp(0.0, PI);
        let sine2 = radius.sin().powi(2);
        let size_factor = match radius {
            0.0 => 1.0,
            _ if radius <= PI / 2.0 => PI * sine2,
            _ => PI * (2.0 - sine2),
        };
        let spread = sun_spread(radius as f32);
        let solid_angle = if spread > 0.0 { TAU * f64::from(spread) } else { size_factor };
        let direction = -unit_axes.z_axis.as_vec3();
        Self {
            light: layout::Light { kind: layout::LIGHT_SUN, direction, spread, ..Zeroable::zeroed() },
            power_per_radiance: if inputs.normalize { solid_angle / size_factor } else { solid_angle },
        }
    }
}

/// The radius of the ellipsoid that has these axes, if it is a sphere.
fn sphere_radius([x, y, z]: [DVec3; 3]) -> Option<f64> {
    let radius2 = x.length_squared();
    let errors = [y.length_squared() - radius2, z.length_squared() - radius2, x.dot(y), y.dot(z), z.dot(x)];
    errors.iter().all(|error| error.abs() <= SPHERE_TOLERANCE * radius2).then(|| radius2.sqrt())
}

impl Areas {
    /// The areas of the `LIGHT_` kind's unit shape, mapped by these axes.
    fn of(kind: u32, [x, y, z]: [DVec3; 3]) -> Self {
        let flat = |area: f64| Self { projected: area, surface: area };
        match kind {
            layout::LIGHT_RECTANGLE => flat(4.0 * x.cross(y).length()),
            layout::LIGHT_DISC => flat(PI * x.cross(y).length()),
            layout::LIGHT_CYLINDER => {
                let step = TAU / f64::from(PERIMETER_STEPS);
                let strips = (0..PERIMETER_STEPS).map(|index| {
                    let (sine, cosine) = (step * f64::from(index)).sin_cos();
                    2.0 * x.cross(y * cosine + z * sine).length() * step
                });
                Self { projected: 4.0 * x.cross(y).length().max(x.cross(z).length()), surface: strips.sum() }
            }
            _ => {
                let sections = PI * DVec3::new(y.cross(z).length(), z.cross(x).length(), x.cross(y).length());
                let mean =
                    (sections.powf(THOMSEN_EXPONENT).element_sum() / 3.0).powf(THOMSEN_EXPONENT.recip());
                Self { projected: sections.max_element(), surface: 4.0 * mean }
            }
        }
    }
}
