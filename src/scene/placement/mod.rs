//! Expands `place` and `scatter` entries into copies.
//!
//! Each copy draws from its own random stream, always in the same order. So raising a count, or
//! fixing one key, leaves everything else where it was.

mod copy;
mod entry;
mod ground;
mod scatter;
pub(super) mod variation;

pub use copy::{ModelCopy, Wind};

use super::Model;
use super::shot::keys::{Clips, Entry, ShotFile, Tint, Varying};
use super::shot::stage;
use crate::asset::MAX_COPIES;
use crate::error::{self, ensure};
use crate::import::{self, table::Row};
use crate::loader::Folder;
use crate::random::Random;
use entry::{Expansion, model_named};
use glam::{DVec2, DVec3, Vec3Swizzles};
use ground::Ground;
use scatter::Spread;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// `more` are those that no entry counts.
pub fn check_count(source: &ShotFile, more: usize) -> Result<(), String> {
    let counts = source.scatter.iter().filter_map(|entry| entry.count);
    let count = counts.fold((source.place.len() + more) as u64, u64::saturating_add);
    ensure!(count <= MAX_COPIES as u64, "it has {count} copies, and the limit is {MAX_COPIES}");
    Ok(())
}

fn check(entry: &Entry, scattered: bool) -> Result<(), String> {
    variation::check(
        &[("time_offset", entry.time_offset), ("speed", entry.speed), ("heading", entry.heading)],
        entry.wind,
    )?;
    ensure!(
        entry.heading.is_none() || entry.rotation.is_none(),
        "its `heading` turns it, so it takes no `rotation`"
    );
    ensure!(entry.pace.is_none() || entry.heading.is_some(), "`pace` needs a `heading`");
    ensure!(entry.align.is_none() || entry.on.is_some(), "`align` needs ground to stand `on`");
    let lays_out =
        entry.count.is_some() || entry.area.is_some() || entry.density.is_some() || entry.spacing.is_some();
    if scattered {
        ensure!(
            entry.table.is_none() || !lays_out,
            "with a `table` it takes no `count`, `area`, `density` or `spacing`"
        );
        ensure!(
            entry.table.is_some() || entry.count.is_some() && (entry.area.is_some() || entry.on.is_some()),
            "it needs `count` and `area`, `count` and `on`, or a `table`"
        );
        ensure!(
            !matches!(&entry.clip, Some(Clips::Any(names)) if names.is_empty()),
            "its list of clips is empty"
        );
        return Ok(());
    }
    ensure!(
        !lays_out && entry.table.is_none() && entry.seed.is_none(),
        "`table`, `density`, `spacing`, `count`, `area` and `seed` belong in a [[scatter]]"
    );
    let ranged = [entry.rotation, entry.scale, entry.time_offset, entry.speed, entry.heading]
        .iter()
        .any(|value| matches!(value, Some(Varying::Range(_))));
    ensure!(
        !ranged
            && !matches!(entry.tint, Some(Tint::Between(_)))
            && !matches!(entry.clip, Some(Clips::Any(_))),
        "ranges and lists of clips belong in a [[scatter]]"
    );
    Ok(())
}

fn centre(entry: &Entry) -> DVec3 {
    entry.position.map_or(DVec3::ZERO, DVec3::from)
}

/// Gives entries that share a name a number each, from the second on.
#[derive(Default)]
struct MatteNames<'a> {
    counts: HashMap<&'a str, u32>,
    taken: HashSet<String>,
}

impl<'a> MatteNames<'a> {
    fn next(&mut self, name: &'a str) -> String {
        let count = self.counts.entry(name).or_default();
        loop {
            *count += 1;
            let numbered = if *count == 1 { name.to_owned() } else { format!("{name}.{count}") };
            if self.taken.insert(numbered.clone()) {
                return numbered;
            }
        }
    }
}

/// The shot, as far as entries need it.
pub struct Layout<'a> {
    pub source: &'a ShotFile,
    pub folder: &'a Folder,
    pub models: &'a [Model],
    pub frame_times: &'a [f64],
}

impl Layout<'_> {
    /// Of the earlier copies that have this name or asset, or that are under this path in the stage.
    fn ground(&self, name: &str, earlier: &[ModelCopy]) -> Result<Ground, String> {
        let is_under = stage::matcher(name);
        let is_named = |copy: &&ModelCopy| {
            &*copy.matte == name || self.models[copy.model].name == name || is_under(&copy.matte)
        };
        let copies: Vec<&ModelCopy> = earlier.iter().filter(is_named).collect();
        let known = self.source.place.iter().map(|entry| entry.name.as_deref().unwrap_or(&entry.asset));
        ensure!(
            !copies.is_empty(),
            "nothing before it is named `{name}`, to stand `on`; {}",
            error::suggest(name, known)
        );
        Ground::of(&copies, self.models)
    }

    fn scatter(
        &self,
        expansion: &mut Expansion,
        count: u64,
        seed: u64,
        copies: &mut Vec<ModelCopy>,
    ) -> Result<(), String> {
        let (entry, ground) = (expansion.entry, expansion.ground.clone());
        let area = match (entry.area, ground.as_deref().map(Ground::bounds)) {
            (None, Some([low, high])) => [(low + high) / 2.0, high - low],
            (area, _) => {
                [centre(entry).xz(), area.map_or(DVec2::ZERO, |sides| sides.map(|side| side.0).into())]
            }
        };
        let density = entry
            .density
            .as_ref()
            .map(|file| import::read_image(&self.folder.locate(file), &self.folder.loader));
        let density = density.transpose().map_err(|cause| cause.to_string())?;
        let mut spread =
            Spread::new(area, ground.as_deref(), density, entry.spacing.map_or(0.0, |own| own.0))?;
        for index in 0..count {
            let mut random = Random::new(seed, index);
            let [x, z, draws @ ..] = std::array::from_fn::<f64, 9, _>(|_| random.unit());
            let full = || {
                format!(
                    "only {index} of its {count} copies find room; lower `count` or `spacing`, or widen where they may stand"
                )
            };
            let spot = spread.next(DVec2::new(x, z), &mut random).ok_or_else(full)?;
            let row = Row { position: DVec3::new(spot.x, centre(entry).y, spot.y), ..Row::default() };
            copies.push(expansion.copy(Some(index as u32 + 1), row, draws)?);
        }
        Ok(())
    }

    fn expand(
        &self,
        mut expansion: Expansion,
        number: u64,
        copies: &mut Vec<ModelCopy>,
    ) -> Result<(), String> {
        let (entry, seed) = (expansion.entry, expansion.entry.seed.unwrap_or(number));
        let draws = |mut random: Random| {
            let [_, _, draws @ ..] = std::array::from_fn::<f64, 9, _>(|_| random.unit());
            draws
        };
        if let Some(Clips::Any(names)) = &entry.clip {
            names
                .iter()
                .try_for_each(|name| self.models[expansion.template.model].clip(Some(name)).map(drop))?;
        }
        if let Some(count) = entry.count {
            return self.scatter(&mut expansion, count, seed, copies);
        }
        let Some(path) = entry.table.as_ref().map(|file| self.folder.locate(file)) else {
            let row = Row { position: centre(entry), ..Row::default() };
            return expansion
                .copy(None, row, draws(Random::new(number, u64::MAX)))
                .map(|copy| copies.push(copy));
        };
        let rows =
            import::table::read::<Row>(&path, &self.folder.loader).map_err(|cause| cause.to_string())?;
        ensure!(
            copies.len() + rows.len() <= MAX_COPIES,
            "with it the shot has over {MAX_COPIES} copies, which is the limit"
        );
        copies.reserve(rows.len());
        for (row, index) in rows.into_iter().zip(0_u32..) {
            let row = Row { position: centre(entry) + row.position, ..row };
            let copy = expansion.copy(Some(index + 1), row, draws(Random::new(seed, index.into())));
            copies.push(copy.map_err(|cause| format!("{}: row {}: {cause}", path.display(), index + 1))?);
        }
        Ok(())
    }

    /// Adds to the stage's copies, if there are any.
    pub fn fill(&self, copies: &mut Vec<ModelCopy>) -> Result<(), String> {
        let Self { source, models, frame_times, .. } = *self;
        check_count(source, copies.len())?;
        let wind_anchor = source
            .place
            .iter()
            .chain(&source.scatter)
            .find(|entry| entry.wind.is_some())
            .map_or(DVec3::ZERO, centre);
        let (mut names, mut grounds) = (MatteNames::default(), HashMap::<&str, Arc<Ground>>::new());
        for (kind, entries) in [("place", &source.place), ("scatter", &source.scatter)] {
            for (entry, number) in entries.iter().zip(1..) {
                let name = entry.name.as_ref().unwrap_or(&entry.asset);
                let label = format!("{kind} {number} (`{name}`)");
                let mut add = || {
                    check(entry, kind == "scatter")?;
                    if let Some(name) = entry.on.as_deref().filter(|name| !grounds.contains_key(name)) {
                        grounds.insert(name, self.ground(name, copies)?.into());
                    }
                    let template = ModelCopy {
                        flags: variation::flags(entry.visible, entry.holdout, entry.shadow_catcher)?,
                        matte: names.next(name).into(),
                        ..ModelCopy::at_origin(model_named(models, &entry.asset)?, &label, None)
                    };
                    let (ground, strides) =
                        (entry.on.as_deref().map(|name| grounds[name].clone()), HashMap::new());
                    self.expand(
                        Expansion { entry, models, template, ground, wind_anchor, frame_times, strides },
                        number,
                        copies,
                    )
                };
                add().map_err(|cause| format!("{label}: {cause}"))?;
            }
        }
        ensure!(copies.len() <= MAX_COPIES, "it has {} copies, and the limit is {MAX_COPIES}", copies.len());
        Ok(())
    }
}
