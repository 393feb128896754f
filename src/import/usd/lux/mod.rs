//! UsdLux's lights and domes. The fallbacks are those of the schemas.

mod files;
mod inputs;
mod links;

pub use files::LightFiles;
pub use links::link_lights;

use super::prim::Prim;
use super::{unread, value};
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::stage::{LuxEmitter, LuxInputs, LuxKind, LuxLight};
use glam::DVec3;
use inputs::{input_attribute, read_inputs};

/// The collections of what a light shines on, and of what casts its shadows.
const LINKS: [&str; 2] = ["lightLink", "shadowLink"];

const DISTANT_INTENSITY: f64 = 50_000.0;

/// The half-angle of the cone of a light that has ShapingAPI, and no angle of its own.
const SHAPING_CONE_DEGREES: f64 = 90.0;

/// The kind of light that a prim of this type is, if it is one that `read` reads.
pub fn kind_of(type_name: &str) -> Option<LuxKind> {
    Some(match type_name {
        "CylinderLight" => LuxKind::Cylinder,
        "DiskLight" => LuxKind::Disk,
        "DistantLight" => LuxKind::Distant,
        "DomeLight" | "DomeLight_1" => LuxKind::Dome,
        "RectLight" => LuxKind::Rect,
        "SphereLight" => LuxKind::Sphere,
        _ => return None,
    })
}

pub fn read(
    prim: &Prim,
    kind: LuxKind,
    transform: AnimatedTransform,
    meters_per_unit: f64,
    files: &mut LightFiles,
    ignored: &mut Ignored,
) -> Result<LuxLight, String> {
    let is_dome = kind == LuxKind::Dome;
    let mut fallbacks = LuxInputs::default();
    if kind == LuxKind::Distant {
        fallbacks.intensity = DISTANT_INTENSITY;
    }
    if !is_dome && prim.api_schemas().iter().any(|schema| schema == "ShapingAPI") {
        fallbacks.cone_angle = SHAPING_CONE_DEGREES;
    }
    let frames = read_inputs(prim, fallbacks)?;

    note_unsupported(prim, ignored)?;
    let is_read = |name: &str| match name {
        "texture:file" => is_dome || kind == LuxKind::Rect,
        "texture:format" | "shaping:ies:file" => true,
        _ => inputs::is_read(name),
    };
    unread::note_inputs(prim, is_read, ignored)?;
    if frames.iter().any(|inputs| inputs.signed_radiance().min_element() < 0.0) {
        ignored.leave_out("negative light");
    }
    if is_dome {
        note_unsupported_in_dome(prim, &frames, ignored)?;
    }

    let emitter = LuxEmitter {
        kind,
        frames,
        fps: prim.timeline().fps,
        meters_per_unit,
        visible: is_dome,
        has_pole_on_z: has_pole_on_z(prim)?,
        image: if is_dome || kind == LuxKind::Rect { files.image(prim, kind, ignored)? } else { None },
        profile: if is_dome { None } else { files.profile(prim, ignored)? },
    };
    Ok(LuxLight {
        path: prim.path().as_str().into(),
        transform,
        emitter: emitter.into(),
        tags: Default::default(),
    })
}

/// The radiance of a prim that has LightAPI, at each frame or once for all frames.
pub fn radiances(prim: &Prim, fallback_intensity: f64) -> Result<Vec<DVec3>, String> {
    let frames = read_inputs(prim, LuxInputs { intensity: fallback_intensity, ..LuxInputs::default() })?;
    frames.iter().map(|inputs| inputs.check().map(|()| inputs.radiance())).collect()
}

/// Whether a prim that has LightAPI divides its radiance by its area, at the first frame.
pub fn is_normalized(prim: &Prim) -> Result<bool, String> {
    Ok(prim.number(&input_attribute(prim, "normalize")?, 0.0, 0.0)? != 0.0)
}

/// Only the second version of the dome's schema may have its pole on Z.
fn has_pole_on_z(prim: &Prim) -> Result<bool, String> {
    if prim.type_name() != "DomeLight_1" {
        return Ok(false);
    }
    Ok(match prim.token("poleAxis")?.as_str() {
        "Y" => false,
        "Z" => true,
        _ => value::tokens(prim.stage_metadata("upAxis")) == ["Z"],
    })
}

/// Whether one of a light's `LINKS` is other than its fallback, which has everything.
fn may_leave_some_out(prim: &Prim, link: &str) -> Result<bool, String> {
    let property = |name: &str| format!("collection:{link}:{name}");
    Ok(prim.number(&property("includeRoot"), 0.0, 1.0)? == 0.0
        || prim.token(&property("expansionRule"))? == "explicitOnly"
        || !prim.targets(&property("excludes")).is_empty()
// An included collection brings its own excludes.
|| prim.targets(&property("includes")).iter().any(|path| path.is_property_path())
        || prim.property_names().contains(&property("membershipExpression")))
}

/// Names the links, filters and connections of a mesh that has LightAPI.
pub fn note_unsupported_in_mesh(prim: &Prim, ignored: &mut Ignored) -> Result<(), String> {
    for link in LINKS {
        if may_leave_some_out(prim, link)? {
            ignored.leave_out(format!("the links of a mesh that is a light (`collection:{link}`)"));
        }
    }
    note_unsupported(prim, ignored)
}

/// Names the filters and connections of a prim that has LightAPI.
fn note_unsupported(prim: &Prim, ignored: &mut Ignored) -> Result<(), String> {
    let properties = prim.property_names();
    if !prim.targets("light:filters").is_empty() || !prim.targets("filters").is_empty() {
        ignored.leave_out("light filters");
    }
    for name in properties.iter().filter(|name| name.starts_with("inputs:")) {
        if !prim.connections(name).is_empty() {
            ignored.leave_out(format!("the connection of a light's `{name}`"));
        }
    }
    Ok(())
}

fn note_unsupported_in_dome(prim: &Prim, frames: &[LuxInputs], ignored: &mut Ignored) -> Result<(), String> {
    let has_profile = files::file_input(prim, "shaping:ies:file", ignored)?.is_some();
    if has_profile || frames.iter().any(LuxInputs::has_cone_or_focus) {
        ignored.leave_out("a dome's shaping");
    }
    if !prim.targets("portals").is_empty() {
        ignored.leave_out("a dome's portals");
    }
    let format = prim.token(&input_attribute(prim, "texture:format")?)?;
    if !matches!(format.as_str(), "" | "automatic" | "latlong") {
        ignored.approximate(format!(
            "a dome's `{format}` layout, whose image is read as latitude and longitude"
        ));
    }
    Ok(())
}
