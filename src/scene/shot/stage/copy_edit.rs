//! Applies a shot's `[[stage.edit]]` to the copies and the models that came from its stage.

use crate::cook::Recipe;
use crate::error;
use crate::import::stage::StageCopy;
use crate::loader::Folder;
use crate::random::Random;
use crate::scene::placement::variation;
use crate::scene::shot::keys::StageEdit;
use crate::scene::shot::{PathPattern, materials};
use crate::scene::wind::{EntryWind, WindList};
use crate::scene::{Model, ModelCopy};
use crate::subdivision::Request;
use glam::DVec3;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Chooses the instances that an edit changes.
pub struct Selector {
    pattern: PathPattern,
    /// Whether the pattern covers each path so far, by the path's address. Millions of instances may share a path.
    answers: HashMap<*const str, bool>,
}

impl Selector {
    pub fn new(pattern: &str) -> Self {
        Self { pattern: PathPattern::new(pattern), answers: HashMap::new() }
    }

    /// Whether the instance, or its prototype, is at or under the edit's path.
    pub fn selects(&mut self, instance: &StageCopy) -> bool {
        self.covers(&instance.path) || self.covers(&instance.source)
    }

    fn covers(&mut self, path: &Arc<str>) -> bool {
        *self.answers.entry(Arc::as_ptr(path)).or_insert_with(|| self.pattern.covers(path))
    }
}

/// Applies one edit. Each of `copies` was made from the instance with the same index.
///
/// An edit `may_select_nothing` if it names a cache whose copies could be in frames that were not read.
pub fn apply(
    edit: &StageEdit,
    may_select_nothing: bool,
    instances: &[StageCopy],
    copies: &mut [ModelCopy],
    models: &mut [Model],
    winds: &mut WindList,
    folder: &Folder,
) -> Result<(), String> {
    let mut selector = Selector::new(&edit.path);
    let indices = Vec::from_iter((0..instances.len()).filter(|&index| selector.selects(&instances[index])));
    let gust_origin = indices.first().map_or(DVec3::ZERO, |&first| copies[first].transform.translation);
    apply_to(edit, Selection { indices: &indices, gust_origin }, instances, copies, models, winds, folder)?;

    if indices.is_empty() && !may_select_nothing {
        let paths: BTreeSet<&str> =
            instances.iter().flat_map(|instance| [&*instance.path, &*instance.source]).collect();
        return Err(format!("no copy is at or under it; {}", error::suggest(&edit.path, paths)));
    }
    Ok(())
}

/// The copies that an edit changes, and the point that their gusts are timed from.
pub struct Selection<'a> {
    pub indices: &'a [usize],
    pub gust_origin: DVec3,
}

/// The same for some copies, whatever the edit's path is. Its values for copies are checked even if there are none.
pub fn apply_to(
    edit: &StageEdit,
    Selection { indices, gust_origin }: Selection,
    instances: &[StageCopy],
    copies: &mut [ModelCopy],
    models: &mut [Model],
    winds: &mut WindList,
    folder: &Folder,
) -> Result<(), String> {
    variation::check_scalar("time_offset", edit.time_offset)?;
    variation::check_scalar("speed", edit.speed)?;
    let wind = edit.wind.map_or(Ok(None), |wind| winds.add(wind))?;
    let flags = variation::copy_flags(edit.visible, edit.holdout, edit.shadow_catcher)?;
    if indices.is_empty() {
        return Ok(());
    }

    let mut selected_models = BTreeSet::new();
    for &index in indices {
        let copy = &mut copies[index];
        let wind = wind.map(|wind| wind.on_asset(&models[copy.model].asset));
        vary_copy(copy, edit, wind.as_ref(), random_stream(edit, &instances[index]), gust_origin);
        copy.flags |= flags;
        selected_models.insert(copy.model);
    }
    change_models(pick_mut(models, &selected_models), edit, folder)
}

/// The models with these indices. It skips the others at no cost, since each prim may have an edit of its own.
fn pick_mut<'a>(models: &'a mut [Model], indices: &BTreeSet<usize>) -> Vec<&'a mut Model> {
    let mut picked = Vec::new();
    let mut rest = models.iter_mut();
    let mut first_of_rest = 0;
    for &index in indices {
        picked.extend(rest.nth(index - first_of_rest));
        first_of_rest = index + 1;
    }
    picked
}

/// A copy's random numbers depend on its path and its id, so it keeps them when other copies come and go.
fn random_stream(edit: &StageEdit, instance: &StageCopy) -> Random {
    let path_seed = xxh3_64_with_seed(instance.path.as_bytes(), edit.seed.unwrap_or_default());
    Random::new(path_seed ^ instance.nested_id_hash, instance.number.unwrap_or_default() as u64)
}

/// Sets the values that may differ from copy to copy.
fn vary_copy(
    copy: &mut ModelCopy,
    edit: &StageEdit,
    wind: Option<&EntryWind>,
    mut random: Random,
    gust_origin: DVec3,
) {
    // All four are always taken, in this order, so that giving one key does not change the others' values.
    let random_time_offset = random.uniform();
    let random_speed = random.uniform();
    let random_wind_phase = random.uniform();
    let random_tint = random.uniform();

    copy.time_offset = variation::scalar(edit.time_offset, random_time_offset).unwrap_or(copy.time_offset);
    copy.speed = variation::scalar(edit.speed, random_speed).unwrap_or(copy.speed);
    copy.tint *= variation::tint(edit.tint, random_tint);
    if edit.wind.is_some() {
        copy.wind =
            wind.map(|wind| wind.on_copy(copy.transform.translation - gust_origin, random_wind_phase));
    }
    if let Some(push) = edit.push {
        copy.pusher = push.pusher();
    }
}

/// Sets the values that belong to a model, and so to every copy of it.
fn change_models(models: Vec<&mut Model>, edit: &StageEdit, folder: &Folder) -> Result<(), String> {
    let recipe = Recipe { tolerance: edit.tolerance, tets: edit.tets, ..Recipe::default() }.checked()?;
    // A stage says of each mesh whether it is plain polygons, so only a `scheme` smooths those.
    let request = crate::scene::shot::keys::subdivision_request(edit.subdivide, edit.scheme)?;
    let request = request.map(|request| Request { smooths_polygons: false, ..request });
    let mut selected_assets = Vec::new();
    for model in models {
        if recipe.has_size() {
            model.recipe = recipe;
        }
        model.mode = edit.mode.or(model.mode);
        request.iter().for_each(|request| request.apply(&mut model.asset));
        selected_assets.push(&mut model.asset);
    }
    materials::change_by_name(selected_assets, &edit.materials, folder)
}
