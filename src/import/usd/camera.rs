//! UsdGeom's Camera schema. The fallbacks are those of the schema.

use super::prim::Prim;
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::stage::{Camera, Optics};
use glam::DVec2;

/// A focal length and the apertures are measured in tenths of the stage's unit.
const LENS_UNITS_PER_STAGE_UNIT: f64 = 10.0;

/// A camera's optics are read anew at each frame if any of these attributes varies.
const ANIMATED_ATTRIBUTES: [&str; 4] =
    ["horizontalAperture", "verticalAperture", "focalLength", "focusDistance"];

pub fn read(
    prim: &Prim,
    transform: AnimatedTransform,
    meters_per_unit: f64,
    ignored: &mut Ignored,
) -> Result<Camera, String> {
    let orthographic = prim.token("projection")? == "orthographic";
    if prim.number("horizontalApertureOffset", 0.0, 0.0)? != 0.0
        || prim.number("verticalApertureOffset", 0.0, 0.0)? != 0.0
    {
        ignored.insert("a camera's film offset".into());
    }

    let mut optics = Vec::new();
    for time in prim.timeline().sample_times(prim.any_time_varying(&ANIMATED_ATTRIBUTES)?) {
        optics.push(optics_at(prim, time, orthographic, meters_per_unit)?);
    }
    Ok(Camera { path: prim.path().to_string(), transform, orthographic, optics })
}

fn optics_at(prim: &Prim, time: f64, orthographic: bool, meters_per_unit: f64) -> Result<Optics, String> {
    let number = |name, fallback| prim.number(name, time, fallback);
    let aperture = DVec2::new(number("horizontalAperture", 20.955)?, number("verticalAperture", 15.2908)?);
    let focal_length = number("focalLength", 50.0)?;
    let focus_distance = number("focusDistance", 0.0)? * meters_per_unit;
    let f_stop = number("fStop", 0.0)?;

    if orthographic {
        let window = aperture / LENS_UNITS_PER_STAGE_UNIT * meters_per_unit;
        return Ok(Optics { window, focus_distance, lens_radius: 0.0 });
    }
    let has_depth_of_field = focus_distance > 0.0 && f_stop > 0.0;
    let focal_length_in_meters = focal_length / LENS_UNITS_PER_STAGE_UNIT * meters_per_unit;
    let lens_radius = if has_depth_of_field { focal_length_in_meters / f_stop / 2.0 } else { 0.0 };
    Ok(Optics { window: aperture / focal_length, focus_distance, lens_radius })
}
