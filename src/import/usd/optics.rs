//! Cameras, and UsdLux's lights.

use super::material::read_file;
use super::prim::Prim;
use crate::asset::{AnimatedTransform, LightKind};
use crate::error::ensure;
use crate::files;
use crate::import::stage::{Camera, Dome, Glow, Optics};
use crate::import::{Ignored, sky};
use glam::{DMat3, DVec2, DVec3};
use std::f64::consts::PI;
use std::path::Path;

pub const LAMPS: [&str; 5] = ["CylinderLight", "DiskLight", "DistantLight", "RectLight", "SphereLight"];

/// `unit` is the stage's, in metres. A lens and its film are measured in tenths of that.
pub fn camera(
    prim: &Prim,
    route: AnimatedTransform,
    unit: f64,
    ignored: &mut Ignored,
) -> Result<Camera, String> {
    let orthographic = prim.text("projection")? == "orthographic";
    let optics = |time: f64| {
        let number = |name, absent| prim.number(name, time, absent);
        let (film, focal) = (
            DVec2::new(number("horizontalAperture", 20.955)?, number("verticalAperture", 15.2908)?),
            number("focalLength", 50.0)?,
        );
        let (focus, stop) = (number("focusDistance", 0.0)? * unit, number("fStop", 0.0)?);
        let lens_radius =
            if focus > 0.0 && stop > 0.0 && !orthographic { focal / 10.0 * unit / stop / 2.0 } else { 0.0 };
        Ok(Optics {
            window: if orthographic { film / 10.0 * unit } else { film / focal },
            focus,
            lens_radius,
        })
    };
    if prim.number("horizontalApertureOffset", 0.0, 0.0)? != 0.0
        || prim.number("verticalApertureOffset", 0.0, 0.0)? != 0.0
    {
        ignored.insert("a camera's film offset".into());
    }
    let varies = prim.varies(&["horizontalAperture", "verticalAperture", "focalLength", "focusDistance"])?;
    let optics = prim.clock.timeline.times_if(varies).map(optics).collect::<Result<_, String>>()?;
    Ok(Camera { path: prim.path().to_string(), route, orthographic, optics })
}

/// Lights from before 2021 have no `inputs:` in their names.
fn named(prim: &Prim, name: &str) -> Result<String, String> {
    let modern = format!("inputs:{name}");
    Ok(if prim.value(&modern, 0.0)?.is_none() && prim.value(name, 0.0)?.is_some() {
        name.into()
    } else {
        modern
    })
}

fn number(prim: &Prim, name: &str, absent: f64) -> Result<f64, String> {
    prim.number(&named(prim, name)?, 0.0, absent)
}

/// Rec.709 with a luminance of one, from Krystek's (1985) fit to the Planckian locus. 6,500 K is white.
fn black_body(kelvins: f64) -> DVec3 {
    let color = |t: f64| {
        let u = (0.860_117_757 + 1.541_182_54e-4 * t + 1.286_412_12e-7 * t * t)
            / (1.0 + 8.424_202_35e-4 * t + 7.081_451_63e-7 * t * t);
        let v = (0.317_398_726 + 4.228_062_45e-5 * t + 4.204_816_91e-8 * t * t)
            / (1.0 - 2.897_418_16e-5 * t + 1.614_560_53e-7 * t * t);
        let from_xyz = DMat3::from_cols_array(&[
            3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570,
        ]);
        (from_xyz * DVec3::new(3.0 * u, 2.0 * v, 4.0 - u - 10.0 * v)).max(DVec3::ZERO)
    };
    let balanced = color(kelvins.clamp(1000.0, 15_000.0)) / color(6500.0);
    balanced / balanced.dot(DVec3::new(0.2126, 0.7152, 0.0722))
}

/// One for each frame, or one for all.
fn radiances(prim: &Prim, usual: f64) -> Result<Vec<DVec3>, String> {
    let names = ["intensity", "exposure", "color", "colorTemperature"].map(|name| named(prim, name));
    let names = names.into_iter().collect::<Result<Vec<_>, _>>()?;
    let is_warmed = number(prim, "enableColorTemperature", 0.0)? != 0.0;
    let at = |time: f64| {
        let strength = prim.number(&names[0], time, usual)? * prim.number(&names[1], time, 0.0)?.exp2();
        let warmth = if is_warmed { black_body(prim.number(&names[3], time, 6500.0)?) } else { DVec3::ONE };
        let radiance =
            prim.array(&names[2], time, DVec3::from_array)?.pop().unwrap_or(DVec3::ONE) * warmth * strength;
        ensure!(
            radiance.abs().cmple(DVec3::splat(1e15)).all(),
            "its brightness is not a number within ±1e15"
        );
        Ok(radiance.max(DVec3::ZERO))
    };
    prim.clock
        .timeline
        .times_if(prim.varies(&Vec::from_iter(names.iter().map(String::as_str)))?)
        .map(at)
        .collect()
}

pub fn light(
    prim: &Prim,
    kind: &str,
    route: AnimatedTransform,
    unit: f64,
    ignored: &mut Ignored,
) -> Result<Glow, String> {
    let size = |name, absent| number(prim, name, absent).map(|own| own.abs() as f32);
    let (radius, radiances) =
        (size("radius", 0.5)?, radiances(prim, if kind == "DistantLight" { 50_000.0 } else { 1.0 })?);
    let shape = match kind {
        "DistantLight" => LightKind::Sun { radius: (size("angle", 0.53)?.min(179.0) / 2.0).to_radians() },
        "RectLight" => LightKind::Rectangle { width: size("width", 1.0)?, height: size("height", 1.0)? },
        // These two keep their areas.
        "DiskLight" => {
            LightKind::Rectangle { width: radius * PI.sqrt() as f32, height: radius * PI.sqrt() as f32 }
        }
        "CylinderLight" => LightKind::Sphere { radius: (radius * size("length", 1.0)? / 2.0).sqrt() },
        _ => LightKind::Sphere { radius },
    };
    if matches!(kind, "DiskLight" | "CylinderLight") {
        ignored.insert("the shapes of disc and cylinder lights".into());
    }
    for name in ["texture:file", "shaping:ies:file"] {
        ignored.extend(
            read_file(prim.value(&named(prim, name)?, 0.0)?, prim.loader)
                .map(|_| format!("a light's `{name}`")),
        );
    }
    let (outer, softness) =
        (size("shaping:cone:angle", 180.0)?.to_radians(), size("shaping:cone:softness", 0.0)?.min(1.0));
    let is_spot = outer < 89.9_f32.to_radians() && kind != "DistantLight";
    Ok(Glow {
        route,
        kind: shape,
        cone: is_spot.then_some([outer * (1.0 - softness), outer]),
        normalized: number(prim, "normalize", 0.0)? != 0.0,
        unit: unit as f32,
        radiances,
    })
}

/// `axes` are its own, in the world. Its image has its pole on Y and its centre on +Z, unless the pole is on Z.
pub fn dome(prim: &Prim, axes: DMat3, ignored: &mut Ignored) -> Result<Dome, String> {
    let mut image = None;
    if let Some((name, read)) = read_file(prim.value(&named(prim, "texture:file")?, 0.0)?, prim.loader) {
        let path = Path::new(name.trim_end_matches(']'));
        match files::extension(path).as_str() {
            "hdr" | "exr" => {
                image = Some(sky::decode(path, &read()?).map_err(|cause| format!("{name}: {cause}"))?)
            }
            other => _ = ignored.insert(format!("a dome's .{other} image")),
        }
    }
    let [y, z] = [axes.y_axis, axes.z_axis].map(DVec3::normalize_or_zero);
    let centre = if z.y > y.y { -y } else { z };
    if image.is_some() && y.y.max(z.y) < 0.999 {
        ignored.insert("a dome's tilt".into());
    }
    Ok(Dome {
        color: radiances(prim, 1.0)?[0].as_vec3(),
        image,
        rotation: (-centre.x).atan2(-centre.z).to_degrees(),
    })
}
