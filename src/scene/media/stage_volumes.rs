//! Gives a scene the volumes of its stage, with the shot's edits.

use super::{GridFrames, Volume};
use crate::error::{self, ensure};
use crate::import::stage::{Field, StageVolume, Timeline};
use crate::scene::shot::PathPattern;
use crate::scene::shot::keys::{StageEdit, VolumeEdit};
use crate::warnings::Ignored;
use glam::Vec3;
use std::collections::BTreeSet;

/// The field that is drawn, unless an edit names another.
const DENSITY: &str = "density";
/// The fields that would give light in another renderer.
const GLOWING_FIELDS: [&str; 7] = ["burn", "emission", "fire", "flame", "flames", "heat", "temperature"];

fn of_stage_volume(
    volume: StageVolume,
    look: &VolumeEdit,
    timeline: Timeline,
    ignored: &mut Ignored,
) -> Result<Volume, String> {
    let fields = &*volume.fields;
    let frames_of =
        |field: &Field| GridFrames { start: 0.0, step: timeline.fps.recip(), frames: field.frames.clone() };
    let find = |name: &str| fields.iter().find(|field| field.name == name);
    let grid_named = |name: Option<&str>| match (name, fields) {
        (None, [only]) => Ok(Some(frames_of(only))),
        (None, _) => Ok(find(DENSITY).map(frames_of)),
        (Some(name), _) => find(name).map(|field| Some(frames_of(field))).ok_or_else(|| {
            let known = fields.iter().map(|field| &*field.name);
            format!("it has no field `{name}`; {}", error::suggest(name, known))
        }),
    };
    let mut made =
        Volume::with_look(volume.path, volume.transform, look, volume.meters_per_unit, grid_named)?;
    if let Some(color) = volume.color.filter(|_| look.albedo.is_none()) {
        made.albedo = color.clamp(Vec3::ZERO, Vec3::ONE);
    }

    let ignored = &mut ignored.at_prim(&made.name);
    if made.grids().next().is_none() && look.density.is_none() {
        ignored.leave_out("a volume with no `density` field; an edit's `volume.grid` chooses another");
    }
    for field in
        fields.iter().filter(|field| made.emission.is_none() && GLOWING_FIELDS.contains(&&*field.name))
    {
        ignored.leave_out(format!(
            "the glow of a volume's `{}`; an edit's `volume.emission` or `volume.temperature` gives it",
            field.name
        ));
    }
    Ok(made)
}

pub fn from_stage(
    volumes: Vec<StageVolume>,
    edits: &[StageEdit],
    timeline: Timeline,
    ignored: &mut Ignored,
) -> Result<Vec<Volume>, String> {
    let mut looks = vec![VolumeEdit::default(); volumes.len()];
    for (edit, number) in edits.iter().zip(1..) {
        let Some(changes) = &edit.volume else { continue };
        let pattern = PathPattern::new(&edit.path);
        let paths: BTreeSet<&str> = volumes.iter().map(|volume| &*volume.path).collect();
        ensure!(
            paths.iter().any(|path| pattern.covers(path)),
            "edit {number} (`{}`): no volume is at or under it; {}",
            edit.path,
            error::suggest(&edit.path, paths)
        );
        for (look, _) in looks.iter_mut().zip(&volumes).filter(|(_, volume)| pattern.covers(&volume.path)) {
            *look = changes.clone().over(look.clone());
        }
    }

    let with_look = |(volume, look): (StageVolume, &VolumeEdit)| {
        let path = volume.path.clone();
        of_stage_volume(volume, look, timeline, ignored).map_err(|cause| format!("{path}: {cause}"))
    };
    let mut made: Vec<Volume> = volumes.into_iter().zip(&looks).map(with_look).collect::<Result<_, _>>()?;
    made.retain(|volume| volume.grids().next().is_some());
    Ok(made)
}
