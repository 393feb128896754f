//! Gives a scene the copies of its stage.

use super::copy_edit;
use crate::import::stage::{StageCopy, Timeline};
use crate::loader::Folder;
use crate::scene::shot::keys::StageEdit;
use crate::scene::{Model, ModelCopy};
use rayon::prelude::*;

/// Makes a copy of each instance that some frame shows, and applies the shot's edits to those.
///
/// `models` must be the stage's, in its order.
pub fn from_instances(
    instances: Vec<StageCopy>,
    edits: &[StageEdit],
    models: &mut [Model],
    timeline: Timeline,
    folder: &Folder,
) -> Result<Vec<ModelCopy>, String> {
    let frame_times: Vec<f64> = timeline.times().collect();
    let template = ModelCopy::at_origin(0, "", None);
    let copy_if_shown = |instance: StageCopy| {
        let unplaced = ModelCopy {
            model: instance.model,
            clip: instance.clip,
            number: instance.number,
            entry: instance.path.clone(),
            matte: instance.path.clone(),
            primvars: instance.primvars.clone(),
            ..template.clone()
        };
        let copy = unplaced.following(instance.transform.clone(), &frame_times)?;
        Some((copy, instance))
    };
    let (mut copies, shown_instances): (Vec<ModelCopy>, Vec<StageCopy>) =
        instances.into_par_iter().filter_map(copy_if_shown).unzip();

    for (edit, number) in edits.iter().zip(1..).filter(|(edit, _)| edit.is_for_copies()) {
        copy_edit::apply(edit, &shown_instances, &mut copies, models, folder)
            .map_err(|cause| format!("edit {number} (`{}`): {cause}", edit.path))?;
    }
    Ok(copies)
}
