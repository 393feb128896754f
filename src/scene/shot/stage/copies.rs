//! Gives a scene the copies of its stage.

use super::copy_edit::{self, Selector};
use super::plant_edit::Memberships;
use crate::import::stage::{Caches, Nesting, Portion, StageCopy, Timeline};
use crate::loader::Folder;
use crate::memory;
use crate::scene::shot::PathPattern;
use crate::scene::shot::keys::StageEdit;
use crate::scene::wind::WindList;
use crate::scene::{Mode, Model, ModelCopy, plants};
use crate::warnings::Ignored;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// Makes a copy of each instance that some frame shows, and applies the shot's edits to those. The parts of each plant
/// in wind then become one copy.
///
/// `models` must be the stage's, in its order.
pub fn from_instances(
    mut instances: Vec<StageCopy>,
    caches: &Caches,
    edits: &[StageEdit],
    models: &mut Vec<Model>,
    timeline: Timeline,
    winds: &mut WindList,
    folder: &Folder,
) -> Result<Vec<ModelCopy>, String> {
    let frame_times: Vec<f64> = timeline.times().collect();
    // A cache that is read in part is only looked for in that part.
    let is_in_part = caches.portion != Portion::Whole;
    let partial_paths: FxHashSet<&str> =
        caches.paths.iter().filter(|_| is_in_part).map(|path| &**path).collect();
    let part_times: Vec<f64> = timeline.selected_frames(caches.portion).times().collect();
    let template = ModelCopy::at_origin(0, "", None);
    let copy_if_shown = |instance: &StageCopy| {
        let unplaced = ModelCopy {
            model: instance.model,
            clip: instance.clip,
            number: instance.number,
            entry: instance.path.clone(),
            matte: instance.path.clone(),
            primvars: instance.primvars.clone(),
            playback: instance.playback.clone(),
            ..template.clone()
        };
        let is_partial =
            partial_paths.contains(&*instance.path) || caches.has_cut_agents && instance.agent.is_some();
        let times = if is_partial { &part_times } else { &frame_times };
        unplaced.following(instance.transform.clone(), times)
    };
    memory::check(instances.len(), "copies", size_of::<ModelCopy>())?;
    let mut if_shown: Vec<Option<ModelCopy>> = instances.par_iter().map(copy_if_shown).collect();

    // An edit may name agents that only other segments show.
    let is_of_agents = |edit: &StageEdit| {
        let mut selector = Selector::new(&edit.path);
        caches.has_cut_agents && instances.iter().any(|instance| selector.selects(instance))
    };
    let may_name_hidden_agents = Vec::from_iter(edits.iter().map(is_of_agents));

    // Both lists lose what is never shown where they lie, since millions of copies must not be held twice.
    let mut are_shown = if_shown.iter().map(Option::is_some);
    let mut removed: Option<Nesting> = None;
    instances.retain_mut(|instance| {
        if let Some(before) = removed {
            instance.nesting = instance.nesting.after_removing(before);
        }
        removed = (are_shown.next() == Some(false)).then_some(instance.nesting);
        removed.is_none()
    });
    if_shown.retain(Option::is_some);
    let mut copies: Vec<ModelCopy> = if_shown.into_iter().map(|copy| copy.expect("it is shown")).collect();

    // A cage would take longer to cook than a mesh that lasts one frame takes to render.
    for copy in
        copies.iter().filter(|copy| copy.playback.as_ref().is_some_and(|playback| playback.is_fleeting))
    {
        models[copy.model].mode = Some(Mode::Exact);
    }

    super::primvar_edits::apply(&instances, &mut copies, models, winds, folder)?;
    let mut memberships = None;
    for (edit, number) in edits.iter().zip(1..).filter(|(edit, _)| edit.is_for_copies()) {
        let pattern = PathPattern::new(&edit.path);
        let may_select_nothing =
            may_name_hidden_agents[number - 1] || partial_paths.iter().any(|path| pattern.covers(path));
        let in_edit = |cause| format!("edit {number} (`{}`): {cause}", edit.path);
        copy_edit::apply(edit, may_select_nothing, &instances, &mut copies, models, winds, folder)
            .map_err(in_edit)?;
        if let Some(plants) = &edit.plants {
            let memberships = memberships.get_or_insert_with(|| Memberships::new(copies.len()));
            memberships.apply(plants, &edit.path, &instances).map_err(in_edit)?;
        }
    }

    if copies.iter().any(|copy| copy.wind.is_some()) {
        let memberships = memberships.unwrap_or_else(|| Memberships::new(copies.len()));
        let mut ignored = Ignored::default();
        plants::keep_whole(instances, &memberships.of_copies, &mut copies, models, timeline, &mut ignored);
        ignored.report(None, &folder.loader.context.warnings);
    }
    Ok(copies)
}
