//! UsdLux's lights. The fallbacks are those of the schemas.

use super::prim::Prim;
use super::prim_state::PrimState;
use super::resolver::ReferencedFile;
use crate::asset::{AnimatedTransform, LightKind};
use crate::error::ensure;
use crate::files;
use crate::import::stage::{DomeLight, Domes, LuxLight, MAX_MAGNITUDE};
use crate::import::{Ignored, environment_map};
use glam::{DMat3, DVec3};
use std::f64::consts::PI;
use std::path::Path;

/// The types that `read_light` reads.
pub const LIGHT_TYPES: [&str; 5] = ["CylinderLight", "DiskLight", "DistantLight", "RectLight", "SphereLight"];

/// The types that `add_dome` reads.
pub const DOME_TYPES: [&str; 2] = ["DomeLight", "DomeLight_1"];

/// A distant light's angular diameter is limited to this many degrees, just short of a hemisphere.
const MAX_SUN_DEGREES: f32 = 179.0;

/// A shaping cone makes a spot light only if its half-angle is below this many degrees. One of 90 does not.
const MAX_SPOT_DEGREES: f32 = 89.9;

/// A dome counts as upright if the cosine between its pole and the world's up is at least this, about 2.5°.
const UPRIGHT_COSINE: f64 = 0.999;

/// The range of temperatures that Krystek's approximation covers.
const MIN_KELVINS: f64 = 1000.0;
const MAX_KELVINS: f64 = 15_000.0;

/// The colour temperature that is white.
const WHITE_KELVINS: f64 = 6500.0;

const XYZ_TO_REC709: DMat3 =
    DMat3::from_cols_array(&[3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570]);
const REC709_LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// Reads a prim whose type is one of `LIGHT_TYPES`.
pub fn read_light(
    prim: &Prim,
    type_name: &str,
    transform: AnimatedTransform,
    meters_per_unit: f64,
    ignored: &mut Ignored,
) -> Result<LuxLight, String> {
    let is_distant = type_name == "DistantLight";
    let radius = size_input(prim, "radius", 0.5)?;
    let radiances = radiances(prim, if is_distant { 50_000.0 } else { 1.0 })?;
    let shape = shape(prim, type_name, radius)?;

    if matches!(type_name, "DiskLight" | "CylinderLight") {
        ignored.insert("the shapes of disc and cylinder lights".into());
    }
    for name in ["texture:file", "shaping:ies:file"] {
        if file_input(prim, name)?.is_some() {
            ignored.insert(format!("a light's `{name}`"));
        }
    }

    let cone = shaping_cone(prim)?;
    Ok(LuxLight {
        transform,
        shape,
        cone: if is_distant { None } else { cone },
        normalize: number_input(prim, "normalize", 0.0)? != 0.0,
        meters_per_unit: meters_per_unit as f32,
        radiances,
    })
}

/// A light's shape in its own space. A disc becomes a square, and a cylinder a sphere, of the same area.
fn shape(prim: &Prim, type_name: &str, radius: f32) -> Result<LightKind, String> {
    Ok(match type_name {
        "DistantLight" => {
            let diameter = size_input(prim, "angle", 0.53)?.min(MAX_SUN_DEGREES);
            LightKind::Sun { radius: (diameter / 2.0).to_radians() }
        }
        "RectLight" => {
            let width = size_input(prim, "width", 1.0)?;
            let height = size_input(prim, "height", 1.0)?;
            LightKind::Rectangle { width, height }
        }
        "DiskLight" => {
            let side = radius * PI.sqrt() as f32;
            LightKind::Rectangle { width: side, height: side }
        }
        "CylinderLight" => {
            let length = size_input(prim, "length", 1.0)?;
            LightKind::Sphere { radius: (radius * length / 2.0).sqrt() }
        }
        _ => LightKind::Sphere { radius },
    })
}

/// The inner and outer angles of ShapingAPI's cone in radians, if that is narrow enough to make a spot light.
fn shaping_cone(prim: &Prim) -> Result<Option<[f32; 2]>, String> {
    let outer = size_input(prim, "shaping:cone:angle", 180.0)?.to_radians();
    let softness = size_input(prim, "shaping:cone:softness", 0.0)?.min(1.0);
    let inner = outer * (1.0 - softness);
    Ok((outer < MAX_SPOT_DEGREES.to_radians()).then_some([inner, outer]))
}

/// Reads a prim whose type is one of `DOME_TYPES`.
pub fn add_dome(
    prim: &Prim,
    state: &PrimState,
    stage_to_world: DMat3,
    domes: &mut Domes,
    ignored: &mut Ignored,
) -> Result<(), String> {
    if domes.is_some() {
        ignored.insert("a second dome light".into());
        return Ok(());
    }
    let dome_to_stage = state.transform_in_stage().at(0.0).unwrap_or_default().matrix3;
    *domes = Some(read_dome(prim, stage_to_world * dome_to_stage, ignored)?);
    Ok(())
}

fn read_dome(prim: &Prim, dome_to_world: DMat3, ignored: &mut Ignored) -> Result<DomeLight, String> {
    let mut image = None;
    if let Some(file) = file_input(prim, "texture:file")? {
        // A file within a package is named as `shot.usdz[sky.exr]`.
        let path = Path::new(file.name().trim_end_matches(']'));
        let extension = files::extension(path);
        if matches!(extension.as_str(), "hdr" | "exr") {
            let decoded = environment_map::decode(path, &file.read()?);
            image = Some(decoded.map_err(|cause| format!("{}: {cause}", file.name()))?);
        } else {
            ignored.insert(format!("a dome's .{extension} image"));
        }
    }

    // The image has its pole on the dome's Y and its centre on +Z. But if the dome's Z is nearer to the world's up,
    // the pole is on Z and the centre on -Y.
    let y_axis = dome_to_world.y_axis.normalize_or_zero();
    let z_axis = dome_to_world.z_axis.normalize_or_zero();
    let centre = if z_axis.y > y_axis.y { -y_axis } else { z_axis };
    if image.is_some() && y_axis.y.max(z_axis.y) < UPRIGHT_COSINE {
        ignored.insert("a dome's tilt".into());
    }
    let rotation = (-centre.x).atan2(-centre.z).to_degrees();

    let color = radiances(prim, 1.0)?[0].as_vec3();
    Ok(DomeLight { color, image, rotation })
}

/// A light's radiance at each frame, or one radiance for all frames.
fn radiances(prim: &Prim, fallback_intensity: f64) -> Result<Vec<DVec3>, String> {
    let intensity = input_attribute(prim, "intensity")?;
    let exposure = input_attribute(prim, "exposure")?;
    let color = input_attribute(prim, "color")?;
    let temperature = input_attribute(prim, "colorTemperature")?;
    let uses_temperature = number_input(prim, "enableColorTemperature", 0.0)? != 0.0;
    let is_time_varying = prim.any_time_varying(&[&intensity, &exposure, &color, &temperature])?;

    let mut radiances = Vec::new();
    for time in prim.timeline().sample_times(is_time_varying) {
        let scale =
            prim.number(&intensity, time, fallback_intensity)? * prim.number(&exposure, time, 0.0)?.exp2();
        let tint = if uses_temperature {
            blackbody_color(prim.number(&temperature, time, WHITE_KELVINS)?)
        } else {
            DVec3::ONE
        };
        let base_color = prim.array(&color, time, DVec3::from_array)?.pop().unwrap_or(DVec3::ONE);
        let radiance = base_color * tint * scale;
        ensure!(
            radiance.abs().cmple(DVec3::splat(MAX_MAGNITUDE)).all(),
            "its brightness is not a number within ±{MAX_MAGNITUDE:e}"
        );
        radiances.push(radiance.max(DVec3::ZERO));
    }
    Ok(radiances)
}

/// A black body's colour in Rec.709, with a luminance of one, and balanced so that `WHITE_KELVINS` is white.
fn blackbody_color(kelvins: f64) -> DVec3 {
    let balanced = planckian_locus(kelvins.clamp(MIN_KELVINS, MAX_KELVINS)) / planckian_locus(WHITE_KELVINS);
    balanced / balanced.dot(REC709_LUMINANCE)
}

/// The unscaled Rec.709 colour at `t` kelvins, from Krystek's (1985) approximation to the locus in CIE 1960 (u, v).
fn planckian_locus(t: f64) -> DVec3 {
    let u = (0.860_117_757 + 1.541_182_54e-4 * t + 1.286_412_12e-7 * t * t)
        / (1.0 + 8.424_202_35e-4 * t + 7.081_451_63e-7 * t * t);
    let v = (0.317_398_726 + 4.228_062_45e-5 * t + 4.204_816_91e-8 * t * t)
        / (1.0 - 2.897_418_16e-5 * t + 1.614_560_53e-7 * t * t);
    let xyz = DVec3::new(3.0 * u, 2.0 * v, 4.0 - u - 10.0 * v);
    (XYZ_TO_REC709 * xyz).max(DVec3::ZERO)
}

/// The name of the attribute that holds an input. Lights from before 2021 have no `inputs:` in their names.
fn input_attribute(prim: &Prim, name: &str) -> Result<String, String> {
    let modern_name = format!("inputs:{name}");
    let is_legacy = !prim.has_value(&modern_name)? && prim.has_value(name)?;
    Ok(if is_legacy { name.into() } else { modern_name })
}

/// An input at the first frame.
fn number_input(prim: &Prim, name: &str, fallback: f64) -> Result<f64, String> {
    prim.number(&input_attribute(prim, name)?, 0.0, fallback)
}

/// A length or an angle at the first frame, without its sign.
fn size_input(prim: &Prim, name: &str, fallback: f64) -> Result<f32, String> {
    Ok(number_input(prim, name, fallback)?.abs() as f32)
}

fn file_input<'a>(prim: &Prim<'a>, name: &str) -> Result<Option<ReferencedFile<'a>>, String> {
    prim.file(&input_attribute(prim, name)?)
}
