//! What a prim asks for that no module of this reader looks at.
//!
//! Types are held against a list of those that draw nothing, so one that is new or unknown gets a warning. Properties
//! cannot be, since pipelines add any number that mean nothing to a renderer, so they are known by name or namespace.

use super::prim::Prim;
use super::render::LINEAR_REC709_NAMES;
use super::{shot_keys, skel};
use crate::import::{Ignored, alembic};

/// Prims of these types draw nothing themselves, or are read by the prims that use them.
const UNDRAWN_TYPES: [&str; 19] = [
    "",
    "Xform",
    "Scope",
    "Camera",
    "SkelRoot",
    "Skeleton",
    "Shader",
    "NodeGraph",
    "Backdrop",
    "RenderSettings",
    "RenderProduct",
    "RenderVar",
    "LightFilter",
    "PluginLightFilter",
    "OpenVDBAsset",
    "Field3DAsset",
    "SpatialAudio",
    "LODDistanceHeuristic",
    "LODScreenSizeHeuristic",
];

/// The namespaces in which other renderers keep their settings, with or without `primvars:` before them.
const RENDERER_NAMESPACES: [&str; 8] =
    ["arnold", "cycles", "karma", "moonray", "octane", "redshift", "ri", "vray"];

/// Notes a prim whose type is none of those that are read.
pub fn note_type(type_name: &str, ignored: &mut Ignored) {
    if !UNDRAWN_TYPES.contains(&type_name) && !type_name.starts_with("Physics") {
        ignored.leave_out(format!("{type_name} prims"));
    }
}

/// The phrase for a property that is a setting of another renderer's.
fn foreign_setting(name: &str) -> Option<String> {
    let unprefixed = name.strip_prefix("primvars:").or(name.strip_prefix("inputs:")).unwrap_or(name);
    let (namespace, _) = unprefixed.split_once(':')?;
    RENDERER_NAMESPACES.contains(&namespace).then(|| format!("another renderer's `{namespace}:` settings"))
}

/// A phrase for each of a prim's properties that would change the picture, and is not read. `names` are all of them.
pub fn properties(prim: &Prim, names: &[String]) -> Result<Vec<String>, String> {
    let mut phrases = Vec::new();
    for name in names {
        if let Some(what) = foreign_setting(name) {
            phrases.push(what);
        } else if has_effect(prim, name)? {
            phrases.push(format!("`{name}`"));
        }
        phrases.extend(shot_keys::left_out_of(prim, name)?);
    }
    let is_of_skinning = |name: &String| name.starts_with("skel:") || name.starts_with("primvars:skel:");
    if names.iter().any(is_of_skinning) && !skel::has_binding_api(prim) {
        phrases.push("the `skel:` properties of a prim that lacks SkelBindingAPI, as in OpenUSD".into());
    }
    let lost_from_alembic = prim.composed.and_then(|prim| prim.metadata(alembic::LEFT_OUT)?.text());
    phrases.extend(lost_from_alembic.map(|what| format!("{what}, in an Alembic layer")));
    phrases.dedup();
    Ok(phrases)
}

/// Whether a property is one that is not read, and has a value at which it does something.
fn has_effect(prim: &Prim, name: &str) -> Result<bool, String> {
    let is_other_than =
        |neutral: &[&str]| prim.token(name).map(|token| !token.is_empty() && !neutral.contains(&&*token));
    match name {
        "motion:blurScale" | "motion:velocityScale" => prim.ever_differs(name, 1.0),
        "model:drawMode" => is_other_than(&["inherited", "default"]),
        "renderVisibility" => Ok(prim.token(name)? == "invisible" || prim.any_time_varying(&[name])?),
        "colorSpace:name" => is_other_than(&LINEAR_REC709_NAMES),
        "light:shaderId" => is_other_than(&[prim.type_name(), "DomeLight", "MeshLight"]),
        "lod:heuristics" => Ok(!prim.targets(name).is_empty()),
        // Houdini writes all four doors for every light.
        "barndoorleft" | "barndoorright" | "barndoortop" | "barndoorbottom" => prim.ever_differs(name, 0.0),
        _ if name.starts_with("backPlate:") && name.ends_with(":image") => prim.has_value(name),
        _ => Ok(false),
    }
}

/// Notes the `inputs:` of a shader or a light that have a value or a connection, and that are not read.
pub fn note_inputs(prim: &Prim, is_read: impl Fn(&str) -> bool, ignored: &mut Ignored) -> Result<(), String> {
    for name in prim.property_names() {
        let is_unread = name.strip_prefix("inputs:").is_some_and(|input| !is_read(input));
        if is_unread
            && foreign_setting(&name).is_none()
            && (prim.has_value(&name)? || !prim.connections(&name).is_empty())
        {
            ignored.leave_out(format!("`{name}`"));
        }
    }
    Ok(())
}
