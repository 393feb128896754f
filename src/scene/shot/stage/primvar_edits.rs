//! Applies a stage's `tetrace:` primvars, as edits that come before the shot's own.

use super::copy_edit;
use crate::import::stage::StageCopy;
use crate::loader::Folder;
use crate::scene::shot::keys::{self, StageEdit};
use crate::scene::wind::WindList;
use crate::scene::{Model, ModelCopy};
use glam::DVec3;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// The indices of the instances that have each set of keys, by that set's text.
fn group_by_keys(instances: &[StageCopy]) -> IndexMap<String, Vec<usize>> {
    let mut groups: IndexMap<String, Vec<usize>> = IndexMap::new();
    let mut by_identity = FxHashMap::default();
    for (index, instance) in instances.iter().enumerate().filter(|(_, instance)| !instance.keys.is_empty()) {
        let group = *by_identity.entry(instance.keys.identity()).or_insert_with(|| {
            let entry = groups.entry(instance.keys.table().to_string());
            let group = entry.index();
            entry.or_default();
            group
        });
        groups[group].push(index);
    }
    groups
}

/// Each of `copies` was made from the instance with the same index.
pub fn apply(
    instances: &[StageCopy],
    copies: &mut [ModelCopy],
    models: &mut [Model],
    winds: &mut WindList,
    folder: &Folder,
) -> Result<(), String> {
    for (text, selected) in group_by_keys(instances) {
        let in_prim = |cause: String| {
            let path = &instances[selected[0]].path;
            format!("{path}: its `tetrace:` primvars: {cause}")
        };
        let edit: StageEdit = keys::parse_generated(&format!("path = ''\n{text}")).map_err(in_prim)?;
        // Gusts are timed from the origin, so that they cross all prims alike.
        let selection = copy_edit::Selection { indices: &selected, gust_origin: DVec3::ZERO };
        copy_edit::apply_to(&edit, selection, instances, copies, models, winds, folder).map_err(in_prim)?;
    }
    Ok(())
}
