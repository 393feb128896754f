//! Turns a shot file's `[[light]]` into a light, and its `[environment]` into an environment.

use super::daylight::{self, SunAndSky};
use super::{Environment, Light};
use crate::asset::{Emitter, LightKind};
use crate::error::ensure;
use crate::import::{self, stage::LightTags};
use crate::loader::Folder;
use crate::scene::Curve;
use crate::scene::motion::{Aim, Track};
use crate::scene::shot::keys::{self, Angle, Color, LightType};
use crate::scene::shot::{Clock, Keyframes};
use glam::DVec3;

/// The group of a daylight's sun.
const DEFAULT_SUN_GROUP: &str = "sun";
/// The full width of a spot's cone.
const DEFAULT_SPOT_DEGREES: f64 = 90.0;

impl Light {
    pub(in crate::scene) fn from_keys(keys: &keys::Light, clock: Clock) -> Result<Self, String> {
        let keyframes = Keyframes::new(&keys.key, |key| key.frame, clock)?;
        let position = keyframes.curve(|key| key.position, keys.position);
        let direction = keyframes.curve(|key| key.direction, keys.direction);
        check_keys_suit_type(keys, position.is_some(), direction.is_some())?;

        // A type that has no position or no direction gets one that makes no difference to it.
        let track = Track {
            position: position.unwrap_or(Curve::constant(DVec3::ZERO)),
            aim: Aim::Along(direction.unwrap_or(Curve::constant(DVec3::NEG_Y))),
            up: Curve::constant(keys.up.map_or(DVec3::Y, DVec3::from)),
        };
        ensure!(track.always_has_direction(), "its `direction` is zero");

        let emitter = Emitter {
            kind: light_kind(keys)?,
            power: Color::with_intensity(keys.color, keys.intensity),
            range: None,
        };
        let tags =
            LightTags::default().with_keys(keys.group.as_deref(), [&keys.light_link, &keys.shadow_link])?;
        Ok(Self { visible: keys.visible.unwrap_or_default(), tags, ..Self::new(track.into_mount(), emitter) })
    }
}

/// Refuses keys that the light's type does not have. The position and the direction may have come from keyframes.
fn check_keys_suit_type(keys: &keys::Light, has_position: bool, has_direction: bool) -> Result<(), String> {
    use LightType::{Point, Rectangle, Sphere, Spot, Sun};

    let only_for = |types: &[LightType], key: &str, is_given: bool| {
        ensure!(!is_given || types.contains(&keys.r#type), "this type of light has no `{key}`");
        Ok(())
    };
    let needed_by = |types: &[LightType], key: &str, is_given: bool| {
        ensure!(is_given || !types.contains(&keys.r#type), "this type of light needs a `{key}`");
        only_for(types, key, is_given)
    };
    needed_by(&[Point, Spot, Sphere, Rectangle], "position", has_position)?;
    needed_by(&[Sun, Spot, Rectangle], "direction", has_direction)?;
    only_for(&[Sun, Spot], "angle", keys.angle.is_some())?;
    only_for(&[Spot], "inner_angle", keys.inner_angle.is_some())?;
    only_for(&[Sphere], "radius", keys.radius.is_some())?;
    only_for(&[Rectangle], "size", keys.size.is_some())?;
    only_for(&[Rectangle], "up", keys.up.is_some())?;
    only_for(&[Sun, Sphere, Rectangle], "visible", keys.visible.is_some())
}

fn light_kind(keys: &keys::Light) -> Result<LightKind, String> {
    match keys.r#type {
        LightType::Sun => {
            Ok(LightKind::Sun { radius: half_angle(keys.angle, daylight::SUN_DIAMETER_DEGREES) })
        }
        LightType::Point => Ok(LightKind::Point),
        LightType::Spot => {
            let inner = half_angle(keys.inner_angle, 0.0);
            let outer = half_angle(keys.angle, DEFAULT_SPOT_DEGREES);
            ensure!(inner <= outer, "its `inner_angle` is wider than its `angle`");
            Ok(LightKind::Spot { inner, outer })
        }
        LightType::Sphere => {
            let radius = keys.radius.ok_or("this type of light needs a `radius`")?;
            Ok(LightKind::Sphere { radius: radius.0 as f32 })
        }
        LightType::Rectangle => {
            let [width, height] = keys.size.ok_or("this type of light needs a `size`")?;
            Ok(LightKind::Rectangle { width: width.0 as f32, height: height.0 as f32 })
        }
    }
}

/// Half of a cone's full width, in radians.
fn half_angle(full_width: Option<Angle>, default_degrees: f64) -> f32 {
    let degrees = full_width.map_or(default_degrees, |Angle(degrees)| degrees);
    (degrees / 2.0).to_radians() as f32
}

impl Environment {
    /// Also returns the sun, if the environment is daylight.
    pub(in crate::scene) fn from_keys(
        keys: &keys::Environment,
        folder: &Folder,
    ) -> Result<(Self, Option<Light>), String> {
        let has_image_keys = keys.rotation.is_some() || keys.color_space.is_some();
        ensure!(keys.file.is_some() || !has_image_keys, "`rotation` and `color_space` are for a `file`");

        let color = Color::with_intensity(keys.color, keys.intensity);
        let links = [&keys.light_link, &keys.shadow_link];
        let tags = LightTags::default().with_keys(keys.group.as_deref(), links)?;
        match (&keys.file, &keys.daylight) {
            (None, None) => Ok((Self { color, ..Self::default() }.with_tags(tags), None)),
            (None, Some(daylight)) => {
                let SunAndSky { mut sun, sky, turbidity } = daylight::bake(daylight, color)?;
                sun.tags = tags.with_keys(daylight.group.as_deref().or(Some(DEFAULT_SUN_GROUP)), links)?;
                let environment =
                    Self { color, image: Some(sky), turbidity: Some(turbidity), ..Self::default() };
                Ok((environment.with_tags(tags), Some(sun)))
            }
            (Some(file), None) => {
                let (image, file_primaries) =
                    import::read_environment_map(&folder.locate(file), &folder.loader)
                        .map_err(|cause| cause.to_string())?;
                let environment = Self {
                    color,
                    image: Some(image),
                    primaries: keys.color_space.map(|space| space.primaries()).or(file_primaries),
                    rotation: keys.rotation.map_or(0.0, |degrees| degrees.0),
                    ..Self::default()
                };
                Ok((environment.with_tags(tags), None))
            }
            (Some(_), Some(_)) => Err("it takes `file` or `daylight`, not both".into()),
        }
    }
}
