//! Checks that the keys of a `place` or a `scatter` go together, and that a shot has not too many copies.

use super::{EntryKind, variation};
use crate::error::ensure;
use crate::memory;
use crate::scene::shot::keys::{Clips, Entry, Pace, ShotFile, Tint, Varying};
use crate::scene::{MAX_SCENE_COPIES, Model, ModelCopy};

/// The least that any job holds for each copy of a `Scatter`: its level, and its entry in the arrangement.
const BYTES_PER_SCATTERED_COPY: usize = size_of::<u8>() + 2 * size_of::<u32>();

/// Refuses a shot whose places and counts, with `stage_copies` more, pass the limit or the host's room.
///
/// Tables are not read for this.
pub fn check_copy_count(shot: &ShotFile, stage_copies: usize) -> Result<(), String> {
    let scatter_counts = shot.scatter.iter().filter_map(|entry| entry.count);
    let count = scatter_counts.fold((shot.place.len() + stage_copies) as u64, u64::saturating_add);
    ensure!(count <= MAX_SCENE_COPIES as u64, "it has {count} copies, and the limit is {MAX_SCENE_COPIES}");

    let walkers: u64 = shot.scatter.iter().filter_map(|entry| entry.heading.and(entry.count)).sum();
    let stored_whole = shot.place.len() as u64 + walkers;
    let added = count - stage_copies as u64;
    let bytes = stored_whole * size_of::<ModelCopy>() as u64 + added * BYTES_PER_SCATTERED_COPY as u64;
    memory::check_bytes(bytes, format_args!("{added} copies"))
}

pub(super) fn check_entry(entry: &Entry, kind: EntryKind) -> Result<(), String> {
    variation::check_scalar("time_offset", entry.time_offset)?;
    variation::check_scalar("speed", entry.speed)?;
    variation::check_scalar("heading", entry.heading)?;
    ensure!(
        entry.heading.is_none() || entry.rotation.is_none(),
        "its `heading` turns it, so it takes no `rotation`"
    );
    let has_agents = entry.tracks.is_some() || entry.curves.is_some();
    ensure!(
        entry.pace.is_none() || entry.heading.is_some() || has_agents,
        "`pace` needs a `heading`, `tracks` or `curves`"
    );
    ensure!(entry.align.is_none() || entry.on.is_some() || has_agents, "`align` needs ground to stand `on`");
    ensure!(entry.plant_feet.is_none() || has_agents, "`plant_feet` needs `tracks` or `curves`");
    ensure!(entry.crossfade.is_none() || entry.tracks.is_some(), "`crossfade` needs `tracks`");
    ensure!(entry.width.is_none() || entry.curves.is_some(), "`width` needs `curves`");
    match kind {
        EntryKind::Place if has_agents => Err("`tracks` and `curves` belong in a [[scatter]]".into()),
        EntryKind::Place => check_place(entry),
        EntryKind::Scatter => check_scatter(entry),
    }
}

fn check_place(entry: &Entry) -> Result<(), String> {
    ensure!(
        !has_random_position_keys(entry) && entry.table.is_none() && entry.seed.is_none(),
        "`table`, `density`, `spacing`, `count`, `area` and `seed` belong in a [[scatter]]"
    );

    let numbers = [entry.rotation, entry.scale, entry.time_offset, entry.speed, entry.heading];
    let has_number_range = numbers.iter().any(|value| matches!(value, Some(Varying::Range(_))));
    let has_tint_range = matches!(entry.tint, Some(Tint::Between(_)));
    let has_clip_list = matches!(entry.clip, Some(Clips::Any(_)));
    ensure!(
        !(has_number_range || has_tint_range || has_clip_list),
        "ranges and lists of clips belong in a [[scatter]]"
    );
    if let Some((name, _)) = entry.variety.iter().find(|(_, value)| value.is_random()) {
        return Err(format!("`variety.{name}` has a range or a list, which belongs in a [[scatter]]"));
    }
    Ok(())
}

fn check_scatter(entry: &Entry) -> Result<(), String> {
    let has_other_places = entry.table.is_some() || entry.heading.is_some();
    if entry.tracks.is_some() {
        ensure!(
            !(has_random_position_keys(entry) || has_other_places || entry.curves.is_some()),
            "with `tracks` it takes no `count`, `area`, `density`, `spacing`, `table`, `curves` or `heading`"
        );
    } else if entry.curves.is_some() {
        ensure!(
            !(has_other_places || entry.area.is_some() || entry.density.is_some() || entry.spacing.is_some()),
            "with `curves` it takes no `area`, `density`, `spacing`, `table` or `heading`"
        );
        ensure!(entry.count.is_some(), "it needs a `count` to flow along its `curves`");
    } else if entry.table.is_some() {
        ensure!(
            !has_random_position_keys(entry),
            "with a `table` it takes no `count`, `area`, `density` or `spacing`"
        );
    } else {
        let has_area = entry.area.is_some() || entry.on.is_some();
        ensure!(
            entry.count.is_some() && has_area,
            "it needs `count` and `area`, `count` and `on`, or a `table`; or for agents, `tracks` or `curves`"
        );
    }
    if let Some(Clips::Any(names)) = &entry.clip {
        ensure!(!names.is_empty(), "its list of clips is empty");
    }
    Ok(())
}

/// Whether it has any of the keys that say where copies fall at random.
fn has_random_position_keys(entry: &Entry) -> bool {
    entry.count.is_some() || entry.area.is_some() || entry.density.is_some() || entry.spacing.is_some()
}

/// Refuses a list with a clip that the model lacks, even if no copy would happen to choose that one.
pub fn check_clip_names(entry: &Entry, model: &Model) -> Result<(), String> {
    if let Some(Clips::Any(names)) = &entry.clip {
        for name in names {
            model.find_clip(Some(name))?;
        }
    }
    if let Some(Pace::ByClip(paces)) = &entry.pace {
        for name in paces.keys() {
            model.find_clip(Some(name))?;
        }
    }
    Ok(())
}
