//! Makes the cycles that edits retime loop at their own lengths. Any other copy holds its last sample, as in OpenUSD.

use crate::import::stage::SampledSpans;
use crate::scene::{Model, ModelCopy};
use std::collections::BTreeMap;

fn is_retimed(copy: &ModelCopy) -> bool {
    copy.time_offset != 0.0 || copy.speed != 1.0
}

/// Gives each retimed copy whose clip holds a cycle the clip that loops that.
pub fn loop_at_own_lengths(copies: &mut [ModelCopy], models: &mut [Model], spans: &SampledSpans) {
    // For each model and clip that is retimed: whether it is played at the stage's times too.
    let retimed = copies.iter().filter(|copy| is_retimed(copy));
    let mut is_shared =
        BTreeMap::from_iter(retimed.filter_map(|copy| Some(((copy.model, copy.clip?), false))));
    if is_shared.is_empty() {
        return;
    }
    for copy in copies.iter().filter(|copy| !is_retimed(copy)) {
        if let Some(is_shared) = copy.clip.and_then(|clip| is_shared.get_mut(&(copy.model, clip))) {
            *is_shared = true;
        }
    }

    let mut added_clips = BTreeMap::new();
    for (&(index, clip), &is_shared) in &is_shared {
        let Model { name, asset, .. } = &mut models[index];
        let span = spans.of(name, clip).unwrap_or([f64::MIN, f64::MAX]);
        let added = match asset.rig.clips[clip].cycle(span) {
            Some(cycle) if is_shared => {
                asset.rig.clips.push(cycle);
                Some(asset.rig.clips.len() - 1)
            }
            Some(cycle) => {
                asset.rig.clips[clip] = cycle;
                None
            }
            None => asset.add_keyed_cycle(clip, span),
        };
        added_clips.extend(added.map(|added| ((index, clip), added)));
    }
    models.iter_mut().for_each(Model::forget_motion);
    for copy in copies.iter_mut().filter(|copy| is_retimed(copy)) {
        copy.clip = copy.clip.map(|clip| added_clips.get(&(copy.model, clip)).copied().unwrap_or(clip));
    }
}
