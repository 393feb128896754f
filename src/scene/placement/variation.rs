//! Turns the keys that entries and a stage's edits share into one copy's values.
//!
//! A parameter named `random` is one of that copy's random numbers, in [0, 1).

use crate::error::ensure;
use crate::layout;
use crate::scene::shot::keys::{Number, Tint, Varying, Visibility};
use glam::{DQuat, DVec3, EulerRot, Vec3};

/// Refuses `[x, y, z]` for a key that takes a number or a range.
pub fn check_scalar(key: &str, value: Option<Varying>) -> Result<(), String> {
    ensure!(!matches!(value, Some(Varying::Axes(_))), "`{key}` cannot be three numbers");
    Ok(())
}

/// The key's number, or a random one in its range. It is `None` if the key is left out or is `[x, y, z]`.
pub fn scalar(value: Option<Varying>, random: f64) -> Option<f64> {
    match value? {
        Varying::One(Number(number)) => Some(number),
        Varying::Range([Number(low), Number(high)]) => Some(low + (high - low) * random),
        Varying::Axes(_) => None,
    }
}

/// The factors along X, Y and Z that a `scale` gives.
pub fn scale(scale: Option<Varying>, random: f64) -> DVec3 {
    match scale {
        Some(Varying::Axes(factors)) => factors.into(),
        uniform => DVec3::splat(scalar(uniform, random).unwrap_or(1.0)),
    }
}

/// The degrees about X, Y and Z that a `rotation` gives, unless it is left out.
pub fn degrees(rotation: Option<Varying>, random: f64) -> Option<DVec3> {
    match rotation {
        Some(Varying::Axes(degrees)) => Some(degrees.into()),
        about_y => scalar(about_y, random).map(|degrees| DVec3::Y * degrees),
    }
}

/// The rotation about X, then Y, then Z.
pub fn rotation(degrees: DVec3) -> DQuat {
    let radians = degrees.map(f64::to_radians);
    DQuat::from_euler(EulerRot::ZYX, radians.z, radians.y, radians.x)
}

pub fn tint(tint: Option<Tint>, random: f64) -> Vec3 {
    match tint {
        None => Vec3::ONE,
        Some(Tint::One(color)) => color.into(),
        Some(Tint::Between([from, to])) => Vec3::from(from).lerp(to.into(), random as f32),
    }
}

/// The value of `ModelCopy::flags`.
pub fn copy_flags(visible: Visibility, holdout: bool, shadow_catcher: bool) -> Result<u32, String> {
    ensure!(!(holdout && shadow_catcher), "it cannot be both a `holdout` and a `shadow_catcher`");
    let mut flags = 0;
    for (is_visible, rays) in [
        (visible.camera, layout::RAY_CAMERA),
        (visible.shadow, layout::RAY_SHADOW | layout::RAY_CATCHER),
        (visible.diffuse, layout::RAY_DIFFUSE),
        (visible.specular, layout::RAY_SPECULAR),
        (visible.transmission, layout::RAY_TRANSMISSION),
    ] {
        if is_visible == Some(false) {
            flags |= rays;
        }
    }

    // Holdouts and catchers stand for what the plate already shows, so they cast no new shadow on a catcher.
    if holdout {
        flags |= layout::COPY_HOLDOUT | layout::RAY_CATCHER;
    }
    if shadow_catcher {
        flags |= layout::COPY_CATCHER | layout::RAY_CATCHER;
    }
    Ok(flags)
}
