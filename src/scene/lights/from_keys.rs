//! Turns a shot file's `[environment]` and `[[light]]`s into a sky and lights.

use super::{Environment, Light, daylight};
use crate::asset::{Emitter, LightKind};
use crate::error::ensure;
use crate::import;
use crate::loader::Folder;
use crate::scene::shot::Clock;
use crate::scene::shot::keys::{self, Color, LightKey, LightType, ShotFile};
use crate::scene::{Curve, Track};
use glam::DVec3;

const SPOT_DEGREES: f64 = 90.0;

fn kind(source: &keys::Light) -> Result<LightKind, String> {
    let half = |angle: Option<keys::Angle>, default: f64| {
        (angle.map_or(default, |angle| angle.0) / 2.0).to_radians() as f32
    };
    Ok(match source.r#type {
        LightType::Sun => LightKind::Sun { radius: half(source.angle, daylight::SUN_DEGREES) },
        LightType::Point => LightKind::Point,
        LightType::Spot => {
            let (inner, outer) = (half(source.inner_angle, 0.0), half(source.angle, SPOT_DEGREES));
            ensure!(inner <= outer, "its `inner_angle` is wider than its `angle`");
            LightKind::Spot { inner, outer }
        }
        LightType::Sphere => {
            LightKind::Sphere { radius: source.radius.ok_or("this type of light needs a `radius`")?.0 as f32 }
        }
        LightType::Rectangle => {
            let [width, height] =
                source.size.ok_or("this type of light needs a `size`")?.map(|side| side.0 as f32);
            LightKind::Rectangle { width, height }
        }
    })
}

pub fn light(source: &keys::Light, clock: Clock) -> Result<Light, String> {
    use LightType::*;
    let times = clock.times(source.key.iter().map(|key| key.frame))?;
    let curve = |of: fn(&LightKey) -> Option<keys::Triple>, otherwise: Option<keys::Triple>| {
        let keys = times.iter().zip(&source.key).filter_map(|(&time, key)| Some((time, of(key)?.into())));
        Curve::through(keys, otherwise.map(DVec3::from))
    };
    let (position, aim) =
        (curve(|key| key.position, source.position), curve(|key| key.direction, source.direction));
    for (key, given, required, types) in [
        ("position", position.is_some(), true, &[Point, Spot, Sphere, Rectangle][..]),
        ("direction", aim.is_some(), true, &[Sun, Spot, Rectangle]),
        ("angle", source.angle.is_some(), false, &[Sun, Spot]),
        ("inner_angle", source.inner_angle.is_some(), false, &[Spot]),
        ("radius", source.radius.is_some(), false, &[Sphere]),
        ("size", source.size.is_some(), false, &[Rectangle]),
        ("up", source.up.is_some(), false, &[Rectangle]),
        ("visible", source.visible.is_some(), false, &[Sun, Sphere, Rectangle]),
    ] {
        let takes = types.contains(&source.r#type);
        ensure!(takes || !given, "this type of light has no `{key}`");
        ensure!(given || !(takes && required), "this type of light needs a `{key}`");
    }
    let track = Track {
        position: position.unwrap_or(Curve::constant(DVec3::ZERO)),
        aim: aim.unwrap_or(Curve::constant(DVec3::NEG_Y)),
        aims_at_point: false,
        up: Curve::constant(source.up.map_or(DVec3::Y, DVec3::from)),
    };
    ensure!(track.is_aimed(), "its `direction` is zero");
    let emitter =
        Emitter { kind: kind(source)?, power: Color::times(source.color, source.intensity), range: None };
    Ok(Light { visible: source.visible.unwrap_or_default(), ..Light::new(track.mount(), emitter) })
}

/// Daylight brings its sun.
fn sky(source: &keys::Environment, folder: &Folder) -> Result<(Environment, Option<Light>), String> {
    let color = Color::times(source.color, source.intensity);
    ensure!(
        source.file.is_some() || source.rotation.is_none() && source.color_space.is_none(),
        "`rotation` and `color_space` are for a `file`"
    );
    if let Some(daylight) = source.daylight {
        ensure!(source.file.is_none(), "it takes `file` or `daylight`, not both");
        let (image, sun) = daylight::bake(daylight, color)?;
        return Ok((Environment { color, image: Some(image), ..Environment::default() }, Some(sun)));
    }
    let read =
        source.file.as_ref().map(|file| import::read_environment_map(&folder.locate(file), &folder.loader));
    let (image, tagged) = read.transpose().map_err(|cause| cause.to_string())?.unzip();
    let primaries = source.color_space.map(|space| space.primaries()).or(tagged.flatten());
    Ok((
        Environment { color, image, primaries, rotation: source.rotation.map_or(0.0, |degrees| degrees.0) },
        None,
    ))
}

pub fn read(source: &ShotFile, folder: &Folder, clock: Clock) -> Result<(Environment, Vec<Light>), String> {
    let lights = source
        .light
        .iter()
        .zip(1..)
        .map(|(source, number)| light(source, clock).map_err(|cause| format!("light {number}: {cause}")));
    let mut lights = lights.collect::<Result<Vec<_>, _>>()?;
    let environment = source.environment.as_ref().map(|source| sky(source, folder)).transpose();
    let (sky, sun) = environment.map_err(|cause| format!("the environment: {cause}"))?.unwrap_or_default();
    lights.extend(sun);
    Ok((sky, lights))
}
