//! UsdGeom's Camera schema. The fallbacks are those of the schema.

use super::prim::Prim;
use super::unread;
use crate::asset::AnimatedTransform;
use crate::import::stage::{Camera, Conform, Optics};
use glam::{DVec2, DVec4};

/// A focal length and the apertures are measured in tenths of the stage's unit.
const LENS_UNITS_PER_STAGE_UNIT: f64 = 10.0;
const DEFAULT_CLIPPING_RANGE: [f64; 2] = [1.0, 1e6];
/// The film speed that leaves the exposure as it is.
const BASE_ISO: f64 = 100.0;

/// A camera's optics are read anew at each frame if any of these attributes varies.
const OPTICS_ATTRIBUTES: [&str; 14] = [
    "focalLength",
    "horizontalAperture",
    "verticalAperture",
    "horizontalApertureOffset",
    "verticalApertureOffset",
    "fStop",
    "focusDistance",
    "clippingRange",
    "clippingPlanes",
    "exposure",
    "exposure:fStop",
    "exposure:iso",
    "exposure:responsivity",
    "exposure:time",
];

pub fn read(prim: &Prim, transform: AnimatedTransform, meters_per_unit: f64) -> Result<Camera, String> {
    let times = prim.timeline().sample_times(prim.any_time_varying(&OPTICS_ATTRIBUTES)?);
    let optics = times.map(|time| optics_at(prim, time, meters_per_unit)).collect::<Result<_, _>>()?;

    let mut left_out = Vec::new();
    let shutter = shutter_at(prim, 0.0)?;
    for time in prim.timeline().sample_times(prim.any_time_varying(&["shutter:open", "shutter:close"])?) {
        if shutter_at(prim, time)? != shutter {
            left_out.push("changes to its shutter after the first frame".into());
            break;
        }
    }
    if prim.any_time_varying(&["projection"])? {
        left_out.push("changes to its projection after the first frame".into());
    }
    left_out.extend(unread::properties(prim, &prim.property_names())?);
    Ok(Camera {
        path: prim.path().to_string(),
        transform,
        orthographic: prim.token("projection")? == "orthographic",
        lens_unit: meters_per_unit / LENS_UNITS_PER_STAGE_UNIT,
        optics,
        shutter,
        conform: Conform::Crop,
        squeeze: 1.0,
        size: None,
        left_out,
    })
}

/// When the shutter opens and closes, in frames. The attributes are in time codes.
fn shutter_at(prim: &Prim, time: f64) -> Result<[f64; 2], String> {
    let codes_per_second = prim.time_codes.code_at(1.0) - prim.time_codes.code_at(0.0);
    let frames_per_code = prim.timeline().fps / codes_per_second;
    let codes = [prim.number("shutter:open", time, 0.0)?, prim.number("shutter:close", time, 0.0)?];
    Ok(codes.map(|code| code * frames_per_code))
}

fn optics_at(prim: &Prim, time: f64, meters_per_unit: f64) -> Result<Optics, String> {
    let number = |name, fallback| prim.number(name, time, fallback);
    let range = prim.array("clippingRange", time, |range: [f64; 2]| range)?.pop();
    let plane_in_meters = |[a, b, c, d]: [f64; 4]| DVec4::new(a, b, c, d * meters_per_unit);

    // This and `exposure` make up UsdGeomCamera::ComputeLinearExposureScale.
    let sensitivity = number("exposure:responsivity", 1.0)?
        * number("exposure:time", 1.0)?
        * (number("exposure:iso", BASE_ISO)? / BASE_ISO)
        / number("exposure:fStop", 1.0)?.powi(2);
    Ok(Optics {
        focal_length: number("focalLength", 50.0)?,
        film: DVec2::new(number("horizontalAperture", 20.955)?, number("verticalAperture", 15.2908)?),
        film_offset: DVec2::new(
            number("horizontalApertureOffset", 0.0)?,
            number("verticalApertureOffset", 0.0)?,
        ),
        f_stop: number("fStop", 0.0)?,
        focus_distance: number("focusDistance", 0.0)? * meters_per_unit,
        clipping_range: range.unwrap_or(DEFAULT_CLIPPING_RANGE).map(|depth| depth * meters_per_unit),
        clipping_planes: prim.array("clippingPlanes", time, plane_in_meters)?,
        sensitivity,
        exposure: number("exposure", 0.0)?,
    })
}
