//! The layers of a picture that a live stage gives: `color`, and each layer of a pass by its name in an EXR.

use crate::context::Context;
use crate::error::{Error, Result};
use crate::output::FrameImage;
use crate::scene::{GROUP_PREFIX, Pass, VOLUME_SPLITS};
use crate::warnings::Warning;

const BEAUTY: &str = "color";

/// The pass that has a layer. One with a single channel goes by that channel's name.
pub(super) fn pass_of(layer: &str) -> Option<Pass> {
    if layer.starts_with(GROUP_PREFIX) {
        return Some(Pass::Lights);
    }
    if VOLUME_SPLITS.contains(&layer) {
        return Some(Pass::Splits);
    }
    Pass::ALL.into_iter().find(|pass| {
        let info = pass.info();
        if info.layers == [""] { info.components == [layer] } else { info.layers.contains(&layer) }
    })
}

/// How many components each pixel of a layer has. It is zero if there is no such layer.
pub fn layer_components(layer: &str) -> usize {
    if layer == BEAUTY { 4 } else { pass_of(layer).map_or(0, |pass| pass.info().components.len()) }
}

pub(super) fn read(picture: &FrameImage, layer: &str, values: &mut [f32], context: &Context) -> Result<()> {
    let width = layer_components(layer);
    if width == 0 || values.len() != picture.pixels.len() * width {
        return Err(Error::Usage(format!("the picture has no layer `{layer}` of {} values", values.len())));
    }
    let Some(pass) = pass_of(layer) else {
        values.copy_from_slice(bytemuck::cast_slice(&picture.pixels));
        return Ok(());
    };
    values.fill(0.0);
    for (index, component) in pass.info().components.iter().enumerate() {
        let name = if pass.info().layers == [""] { layer.into() } else { format!("{layer}.{component}") };
        let Some(channel) = picture.channels.iter().find(|channel| channel.name == name) else {
            context.give(Warning::left_out(format!("the pass `{layer}`, which this stage does not have")));
            continue;
        };
        let targets = values.iter_mut().skip(index).step_by(width);
        targets.zip(&channel.values).for_each(|(target, &value)| *target = value);
    }
    Ok(())
}
