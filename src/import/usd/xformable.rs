//! UsdGeom's Xformable and Imageable schemas: where a prim is, and when it is visible.

use super::prim::Prim;
use super::samples::read_samples;
use super::skel::is_agent;
use super::value;
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::stage::{Portion, XformOp};

/// This entry of `xformOpOrder` discards the parent's transform, and the operations before it.
const RESET_XFORM_STACK: &str = "!resetXformStack!";

/// This prefix of an entry inverts its operation.
const INVERT_PREFIX: &str = "!invert!";

/// OpenUSD's schemas that are Xformable, apart from its lights.
const XFORMABLE_TYPES: [&str; 30] = [
    "Xform",
    "Mesh",
    "PointInstancer",
    "Camera",
    "SkelRoot",
    "Skeleton",
    "Cube",
    "Sphere",
    "Cylinder",
    "Cylinder_1",
    "Cone",
    "Capsule",
    "Capsule_1",
    "Plane",
    "Points",
    "BasisCurves",
    "HermiteCurves",
    "NurbsCurves",
    "NurbsPatch",
    "TetMesh",
    "Volume",
    "OpenVDBAsset",
    "Field3DAsset",
    "LightFilter",
    "PluginLightFilter",
    "DomeLight_1",
    "SpatialAudio",
    "GenerativeProcedural",
    "ParticleField",
    "ParticleField3DGaussianSplat",
];

/// Whether a prim of this type can have a transform. On any other, such as a Scope or a prim with no type, the
/// operations mean nothing.
fn is_xformable(type_name: &str) -> bool {
    XFORMABLE_TYPES.contains(&type_name) || type_name.ends_with("Light")
}

/// Whether a prim of this type can have a visibility and a purpose.
pub fn is_imageable(type_name: &str) -> bool {
    type_name == "Scope" || is_xformable(type_name)
}

/// Names the type of a prim that lists operations, but cannot have a transform.
pub fn warn_of_void_ops(prim: &Prim, ignored: &mut Ignored) -> Result<(), String> {
    let type_name = prim.type_name();
    if !is_xformable(type_name) && !prim.tokens("xformOpOrder")?.is_empty() {
        let kind = if type_name.is_empty() { "typeless" } else { type_name };
        ignored.leave_out(format!("the transforms of {kind} prims, which are not Xformable"));
    }
    Ok(())
}

/// A prim's transform, given its parent's and the stage's own, which a prim that resets the stack starts from.
/// `is_in_world` says that it is in no prototype or component, whose motion may become a clip of all frames.
pub fn transform(
    prim: &Prim,
    parent: &AnimatedTransform,
    stage: &AnimatedTransform,
    is_in_world: bool,
) -> Result<AnimatedTransform, String> {
    if !is_xformable(prim.type_name()) {
        return Ok(parent.clone());
    }
    let mut base = parent;
    let mut local = AnimatedTransform::IDENTITY;
    for entry in prim.tokens("xformOpOrder")? {
        if entry == RESET_XFORM_STACK {
            base = stage;
            local = AnimatedTransform::IDENTITY;
        } else if let Some(op_transform) = op_transform(prim, &entry, is_in_world)? {
            local = local.compose(&op_transform);
        }
    }
    Ok(base.compose(&local))
}

/// The transform for an entry of `xformOpOrder`, or `None` if its attribute has no value.
fn op_transform(prim: &Prim, entry: &str, is_in_world: bool) -> Result<Option<AnimatedTransform>, String> {
    let name = entry.trim_start_matches(INVERT_PREFIX);
    let op = parse_op(name).ok_or_else(|| format!("`{name}` is not a transform operation"))?;
    let samples = prim.op_samples(name, is_in_world)?;
    if samples.values.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let samples = samples.map(|numbers| (!numbers.is_empty()).then_some(numbers));
    let transform = op.transform(samples).map_err(|cause| format!("`{name}`: {cause}"))?;
    Ok(Some(if entry.starts_with(INVERT_PREFIX) { transform.inverse() } else { transform }))
}

/// The operation that an attribute's name stands for, as `xformOp:rotateXYZ` or `xformOp:translate:pivot`.
fn parse_op(name: &str) -> Option<XformOp> {
    let op_type = name.strip_prefix("xformOp:")?.split(':').next()?;
    let (verb, axis_letters) = op_type.split_at(op_type.find(char::is_uppercase).unwrap_or(op_type.len()));
    let axes: Vec<usize> = axis_letters.chars().map(|letter| "XYZ".find(letter)).collect::<Option<_>>()?;
    Some(match (verb, &axes[..]) {
        ("translate", []) => XformOp::Translate,
        ("translate", &[axis]) => XformOp::TranslateAlong(axis),
        ("scale", []) => XformOp::Scale,
        ("scale", &[axis]) => XformOp::ScaleAlong(axis),
        ("rotate", &[axis]) => XformOp::RotateAbout(axis),
        ("rotate", &[first, second, third]) => XformOp::RotateEuler([first, second, third]),
        ("orient", []) => XformOp::Orient,
        ("transform", []) => XformOp::Matrix,
        _ => return None,
    })
}

/// An identity transform that is absent while the prim itself is `invisible`. `None` if it always is.
pub fn visibility(prim: &Prim, is_in_world: bool) -> Result<Option<AnimatedTransform>, String> {
    if !is_imageable(prim.type_name()) {
        return Ok(Some(AnimatedTransform::IDENTITY));
    }
    let portion = prim.portion_of_agent(&["visibility"], 1, || is_in_world && is_agent(prim))?;
    if portion != Portion::Whole {
        // It is traversed even if these frames hide it, so that an edit finds it in every segment.
        let times = prim.sample_times_for("visibility", prim.timeline().selected_frames(portion))?;
        let is_visible =
            read_samples(&times, |time| Ok(prim.tokens_at("visibility", time)? != ["invisible"]))?;
        return Ok(Some(is_visible.visibility()));
    }
    let is_visible = prim.time_samples("visibility", |sample| Ok(value::tokens(sample) != ["invisible"]))?;
    Ok(if is_visible.is_time_varying() {
        Some(is_visible.visibility())
    } else {
        is_visible.values[0].then_some(AnimatedTransform::IDENTITY)
    })
}
