//! AbcGeom's Camera schema.

use super::property::CompoundProperty;
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::bytes::cut_off;
use crate::import::stage::{Camera, Optics, Timeline};
use glam::DVec2;

/// The focal length is in millimetres, and the apertures are in centimetres.
const MILLIMETRES_PER_CENTIMETRE: f64 = 10.0;

/// Reads a camera from its `.geom` property.
pub fn read(
    schema: &CompoundProperty,
    path: &str,
    transform: AnimatedTransform,
    timeline: Timeline,
    ignored: &mut Ignored,
) -> Result<Camera, String> {
    let core = schema.simple(".core")?;
    let mut optics = Vec::new();
    for time in timeline.sample_times(core.is_time_varying()) {
        optics.push(decode_core(&core.interpolated(time), ignored)?);
    }
    Ok(Camera { path: path.into(), transform, orthographic: false, optics })
}

/// Decodes a sample of `.core`. Since the scene has no unit, the camera can have no depth of field.
fn decode_core(core: &[f64], ignored: &mut Ignored) -> Result<Optics, String> {
    let &[focal_length, aperture_x, film_offset_x, aperture_y, film_offset_y, lens_squeeze_ratio, ..] = core
    else {
        return Err(cut_off());
    };
    if film_offset_x != 0.0 || film_offset_y != 0.0 {
        ignored.insert("a camera's film offset".into());
    }
    let aperture = DVec2::new(aperture_x * lens_squeeze_ratio, aperture_y) * MILLIMETRES_PER_CENTIMETRE;
    Ok(Optics { window: aperture / focal_length, focus_distance: 0.0, lens_radius: 0.0 })
}
