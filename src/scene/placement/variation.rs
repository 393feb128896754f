//! Turns the keys that entries and a stage's edits share into one copy's own values.

use super::Wind;
use crate::error::ensure;
use crate::layout;
use crate::scene::shot::keys::{self, Tint, Varying, Visibility};
use glam::{DVec3, Vec3};

/// The value for a draw in [0, 1); three numbers are left to the caller.
pub fn pick(value: Option<Varying>, draw: f64) -> Option<f64> {
    match value? {
        Varying::One(number) => Some(number.0),
        Varying::Range([low, high]) => Some(low.0 + (high.0 - low.0) * draw),
        Varying::Axes(_) => None,
    }
}

pub fn check(numbers: &[(&str, Option<Varying>)], wind: Option<keys::Wind>) -> Result<(), String> {
    for (key, value) in numbers {
        ensure!(!matches!(value, Some(Varying::Axes(_))), "`{key}` cannot be three numbers");
    }
    ensure!(
        wind.and_then(|wind| wind.direction)
            .is_none_or(|own| DVec3::from(own).with_y(0.0).try_normalize().is_some()),
        "the wind's `direction` needs an X or a Z"
    );
    Ok(())
}

pub fn tint(tint: Option<Tint>, draw: f64) -> Vec3 {
    match tint {
        None => Vec3::ONE,
        Some(Tint::One(color)) => color.into(),
        Some(Tint::Between([from, to])) => Vec3::from(from).lerp(to.into(), draw as f32),
    }
}

/// `offset` is the copy's from the place that gusts are timed from.
pub fn wind(wind: keys::Wind, offset: DVec3, draw: f64) -> Wind {
    let direction =
        wind.direction.map_or(DVec3::X, |direction| DVec3::from(direction).with_y(0.0).normalize());
    let gust_speed = wind.gust_speed.map_or(8.0, |speed| speed.0);
    Wind {
        strength: wind.strength.0,
        direction,
        frequency: wind.frequency.map_or(0.5, |frequency| frequency.0),
        gust_speed,
        gust_period: wind.gust_period.map_or(4.0, |period| period.0),
        phase: wind.phase.map_or(draw, |phase| phase.0.rem_euclid(1.0)),
        gust_delay: offset.dot(direction) / gust_speed,
    }
}

/// What the plate already shows casts no new shadow on a catcher.
pub fn flags(visible: Visibility, holdout: bool, shadow_catcher: bool) -> Result<u32, String> {
    ensure!(!(holdout && shadow_catcher), "it cannot be both a `holdout` and a `shadow_catcher`");
    let hidden = Some(false);
    let flags = [
        (visible.camera == hidden, layout::RAY_CAMERA),
        (visible.shadow == hidden, layout::RAY_SHADOW | layout::RAY_CATCHER),
        (visible.diffuse == hidden, layout::RAY_DIFFUSE),
        (visible.specular == hidden, layout::RAY_SPECULAR),
        (visible.transmission == hidden, layout::RAY_TRANSMISSION),
        (holdout, layout::COPY_HOLDOUT | layout::RAY_CATCHER),
        (shadow_catcher, layout::COPY_CATCHER | layout::RAY_CATCHER),
    ];
    Ok(flags.iter().filter(|flag| flag.0).fold(0, |all, flag| all | flag.1))
}
