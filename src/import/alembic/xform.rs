//! AbcGeom's Xform schema and its visibility property: where an object is, and when it is visible.

use super::property::CompoundProperty;
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use crate::import::stage::{TimeSamples, XformOp};

/// Every operation must start within this many of a transform's channels. Evaluating a stack recurses through it.
const MAX_CHANNELS: usize = 1024;

/// An operation's code has its type above this many bits, which hold a hint for modelling programs.
const HINT_BITS: u32 = 4;

/// The transform of an Xform's children, given its own parent's. `schema` is its `.xform` property.
pub fn transform(schema: &CompoundProperty, parent: &AnimatedTransform) -> Result<AnimatedTransform, String> {
    let inherits = schema.simple(".inherits")?.held(0.0) != [0.0];

    // Each sample lists the channels of all the operations, one operation after another.
    let channels = schema.simple(".vals")?;
    let channel_samples: Vec<Vec<f64>> = channels.all_samples().collect();

    let mut local = AnimatedTransform::IDENTITY;
    let mut first_channel = 0;
    for code in schema.simple(".ops")?.held_indices(0.0) {
        let op = decode_op(code)?;
        ensure!(first_channel < MAX_CHANNELS, "its transform has too many operations");
        let channels_of_op = |sample: &Vec<f64>| {
            sample.iter().copied().skip(first_channel).take(op.component_count()).collect()
        };
        let values = channel_samples.iter().map(channels_of_op).collect();
        let samples = TimeSamples::new(channels.samples.times.clone(), values);
        local = local.compose(&op.transform(samples.map(Some))?);
        first_channel += op.component_count();
    }
    Ok(if inherits { parent.compose(&local) } else { local })
}

/// The types are those of AbcGeom's `XformOperationType`.
fn decode_op(code: u32) -> Result<XformOp, String> {
    Ok(match code >> HINT_BITS {
        0 => XformOp::Scale,
        1 => XformOp::Translate,
        2 => XformOp::RotateAxisAngle,
        3 => XformOp::Matrix,
        4 => XformOp::RotateAbout(0),
        5 => XformOp::RotateAbout(1),
        6 => XformOp::RotateAbout(2),
        other => return Err(format!("{other} is not a transform operation")),
    })
}

/// An identity transform that is absent while the object or its parent is hidden. Only a `visible` of zero hides.
pub fn visibility(
    properties: &CompoundProperty,
    parent_visibility: &AnimatedTransform,
) -> Result<AnimatedTransform, String> {
    let property = properties.simple("visible")?;
    let flags = property.all_samples().map(|sample| sample != [0.0]).collect();
    let is_visible = TimeSamples::new(property.samples.times, flags);
    if is_visible.values == [true] {
        return Ok(parent_visibility.clone());
    }
    Ok(parent_visibility.compose(&is_visible.visibility()))
}
