//! Body shapes. A model's reader must know of them, since it bakes the morph targets that no clip moves.

use super::build::check_trait;
use crate::asset::BodyShape;
use crate::error::{self, ensure};
use crate::files;
use crate::loader::Loader;
use crate::scene::Model;
use crate::scene::shot::keys;
use std::path::Path;

/// No weight that a copy adds is further than this from zero.
const GREATEST_WEIGHT: f64 = 100.0;

/// The least and the greatest weight that a trait's `morph` gets.
pub(super) fn range(keys: &keys::Trait) -> Result<[f32; 2], String> {
    let [low, high] = keys.range.map_or([0.0, 1.0], |range| range.map(|end| end.0));
    ensure!(
        -GREATEST_WEIGHT <= low && low <= high && high <= GREATEST_WEIGHT,
        "`range` must be [low, high], within ±{GREATEST_WEIGHT}"
    );
    Ok([low as f32, high as f32])
}

/// The shapes of an asset's traits, in their order.
fn body_shapes(keys: &keys::Asset) -> Result<Vec<BodyShape>, String> {
    let mut shapes = Vec::new();
    for (name, keys) in &keys.variety {
        let Some(morph) = &keys.morph else { continue };
        let range = check_trait(keys).and_then(|()| range(keys));
        let range = range.map_err(|cause| format!("`variety.{name}`: {cause}"))?;
        ensure!(
            BodyShape::find(&shapes, morph).is_none(),
            "`variety.{name}`: another trait has the morph `{morph}`"
        );
        shapes.push(BodyShape { name: Some(morph.clone()), range });
    }
    Ok(shapes)
}

/// Reads an asset's file, and keeps the morph targets that its `variety` names.
pub fn read_model(path: &Path, fps: f64, keys: &keys::Asset, loader: &Loader) -> Result<Model, String> {
    let shapes = body_shapes(keys)?;
    if !shapes.is_empty() {
        ensure!(
            files::extension(path) != "cage",
            "a .cage is already cooked, so its `variety` takes no `morph`; use the model that it was cooked from"
        );
        ensure!(
            keys.strain_limit.is_none() && keys.drive.is_none(),
            "with `strain_limit` or `drive` all copies have one shape, so its `variety` takes no `morph`"
        );
    }
    let read = |shapes| Model::read(path, fps, &loader.keeping(shapes)).map_err(|cause| cause.to_string());
    let model = read(shapes.clone())?;

    let is_kept = |shape: u32| model.asset.rig.body_morphs.iter().any(|morph| morph.shape == shape);
    let Some((missing, _)) = shapes.iter().zip(0..).find(|&(_, index)| !is_kept(index)) else {
        return Ok(model);
    };

    // Only a reading that keeps every target knows all of their names.
    let missing = missing.name.as_deref().unwrap_or_default();
    let mut known = read(vec![BodyShape { name: None, range: [0.0, 1.0] }])?.asset.rig.morph_names;
    ensure!(
        !known.iter().any(|name| name == missing),
        "the `range` of the morph `{missing}` leaves it at rest"
    );
    known.retain(|name| !name.contains('@'));
    known.sort();
    known.dedup();
    Err(format!(
        "it has no morph target `{missing}`; {}",
        error::suggest(missing, known.iter().map(String::as_str))
    ))
}
