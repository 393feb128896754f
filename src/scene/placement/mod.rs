//! Expands a shot's `place` and `scatter` entries into copies.
//!
//! `Placer` goes through the entries and finds where each copy stands: at the entry's position, at a random point
//! or at a row of a table. `CopyBuilder` then gives the copy its other values. A `Scatter` does so only when a copy is
//! asked for.
//!
//! Each copy has a random stream of its own, and always reads it in the same order. So raising a count, or fixing one
//! key, leaves everything else where it was.

mod agents;
mod builder;
mod check;
mod copy;
mod flowing;
mod ground;
mod names;
mod points;
mod rules;
mod scatter;
mod tracked;
pub(super) mod variation;
mod walk;

pub use check::check_copy_count;
pub use copy::ModelCopy;
pub use ground::Ground;
pub use scatter::Scatter;
pub use walk::Walk;

use super::shot::keys::{Entry, Push, ShotFile, WindChoice};
use super::wind::WindList;
use super::{Clock, Copies, MAX_SCENE_COPIES, Model};
use crate::error::{self, ensure};
use crate::import::{self, table::Row};
use crate::loader::Folder;
use crate::memory;
use crate::random::Random;
use crate::warnings::{Subject, Warning};
use builder::CopyBuilder;
use glam::{DVec2, DVec3, Vec3Swizzles};
use names::{CopyNames, ModelNames};
use points::{Area, DensityMap, Points, Region};
use rules::{CopyRules, RandomNumbers};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The random stream of a place's one copy. A scatter's copies have the streams from zero up, so none shares it.
const PLACE_STREAM: u64 = u64::MAX;

/// Which of a shot's two lists an entry is in.
#[derive(Clone, Copy)]
enum EntryKind {
    Place,
    Scatter,
}

impl EntryKind {
    /// The list's key in a shot file.
    fn key(self) -> &'static str {
        match self {
            Self::Place => "place",
            Self::Scatter => "scatter",
        }
    }
}

impl Entry {
    fn name_or_asset(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.asset)
    }

    fn position_or_origin(&self) -> DVec3 {
        self.position.map_or(DVec3::ZERO, DVec3::from)
    }
}

/// Makes the entries' names unique for mattes: `oak`, then `oak.2`, and so on.
#[derive(Default)]
struct MatteNames<'a> {
    /// The last number that each name was given.
    counts: HashMap<&'a str, u32>,
    taken: HashSet<String>,
}

impl<'a> MatteNames<'a> {
    fn make_unique(&mut self, name: &'a str) -> String {
        let count = self.counts.entry(name).or_default();
        // A number is skipped if an entry has been given that very name by hand.
        loop {
            *count += 1;
            let numbered = if *count == 1 { name.to_owned() } else { format!("{name}.{count}") };
            if self.taken.insert(numbered.clone()) {
                return numbered;
            }
        }
    }
}

/// A ground, which the first entry to name it settles for all others.
struct NamedGround {
    ground: Arc<Ground>,
    /// The copies that were placed after it was built, and before the last entry that stands on it.
    later_copies: Range<usize>,
}

/// Turns all of one shot's entries into copies.
pub struct Placer<'a> {
    shot: &'a ShotFile,
    folder: &'a Folder,
    models: &'a [Model],
    model_names: ModelNames<'a>,
    /// The copies up to the last entry that has looked for a ground.
    copy_names: CopyNames<'a>,
    clock: Clock,
    frame_times: &'a [f64],
    /// The position of the first entry that has a simple wind. Gusts are timed from here, so that a shot looks the same
    /// wherever it stands in the world.
    gust_origin: DVec3,
    matte_names: MatteNames<'a>,
    /// The grounds that have been built, by the text of `on`.
    grounds: BTreeMap<&'a str, NamedGround>,
}

impl<'a> Placer<'a> {
    /// `frame_times` are the times of the shot's frames, in seconds.
    pub fn new(
        shot: &'a ShotFile,
        folder: &'a Folder,
        models: &'a [Model],
        clock: Clock,
        frame_times: &'a [f64],
    ) -> Self {
        let first_with_wind = shot
            .place
            .iter()
            .chain(&shot.scatter)
            .find(|entry| entry.wind.is_some_and(WindChoice::is_simple));
        Self {
            shot,
            folder,
            models,
            model_names: ModelNames::new(models),
            copy_names: CopyNames::default(),
            clock,
            frame_times,
            gust_origin: first_with_wind.map_or(DVec3::ZERO, Entry::position_or_origin),
            matte_names: MatteNames::default(),
            grounds: BTreeMap::new(),
        }
    }

    /// Adds the copies of every place, and then of every scatter. `copies` already holds the stage's, if there are any.
    pub fn add_copies(mut self, copies: &mut Copies, winds: &mut WindList) -> Result<(), String> {
        let shot = self.shot;
        check_copy_count(shot, copies.len())?;
        copies.tail().reserve_exact(shot.place.len());
        for (kind, entries) in [(EntryKind::Place, &shot.place), (EntryKind::Scatter, &shot.scatter)] {
            for (entry, number) in entries.iter().zip(1..) {
                let label = format!("{} {number} (`{}`)", kind.key(), entry.name_or_asset());
                check::check_entry(entry, kind)
                    .and_then(|()| self.add_entry(entry, number, &label, copies, winds))
                    .map_err(|cause| format!("{label}: {cause}"))?;
            }
        }
        ensure!(
            copies.len() <= MAX_SCENE_COPIES,
            "it has {} copies, and the limit is {MAX_SCENE_COPIES}",
            copies.len()
        );
        self.warn_of_late_ground(copies);
        Ok(())
    }

    /// Names the copies that an entry asks to stand on, but that came too late to be a part of its ground.
    fn warn_of_late_ground(&self, copies: &Copies) {
        for (name, NamedGround { later_copies, .. }) in &self.grounds {
            let mut warning = Warning::left_out(format!(
                "its part in the ground `{name}`, which an earlier entry already stands `on`; \
                 place it before that entry"
            ));
            for index in self.copy_names.find(name).into_iter().filter(|index| later_copies.contains(index)) {
                warning.add_subject(|| Subject::Prim(copies.template(index).matte.to_string()));
            }
            if warning.count > 0 {
                self.folder.loader.context.give(warning);
            }
        }
    }

    /// `number` counts from 1 within the entry's list, and `label` is what messages call the entry.
    fn add_entry(
        &mut self,
        entry: &'a Entry,
        number: u64,
        label: &str,
        copies: &mut Copies,
        winds: &mut WindList,
    ) -> Result<(), String> {
        let wind = entry.wind.map_or(Ok(None), |wind| winds.add(wind))?;
        let pusher = entry.push.and_then(Push::pusher);
        let ground = entry.on.as_deref().map(|name| self.ground(name, copies)).transpose()?;
        let flags = variation::copy_flags(entry.visible, entry.holdout, entry.shadow_catcher)?;
        let matte = self.matte_names.make_unique(entry.name_or_asset());
        let model = self.model_names.find(&entry.asset)?;
        check::check_clip_names(entry, &self.models[model])?;
        let wind = wind.map(|wind| wind.on_asset(&self.models[model].asset));

        let mut builder = CopyBuilder {
            entry,
            models: self.models,
            model_names: &self.model_names,
            template: ModelCopy {
                flags,
                pusher,
                matte: matte.into(),
                variety: self.models[model].given_variety(&entry.variety, &[])?,
                ..ModelCopy::at_origin(model, label, None)
            },
            ground,
            rules: CopyRules::new(entry, wind, self.gust_origin),
            frame_times: self.frame_times,
            strides: HashMap::new(),
        };
        let seed = entry.seed.unwrap_or(number);
        let context = &self.folder.loader.context;
        if let Some(file) = &entry.tracks {
            let path = self.folder.locate(file);
            let tracks =
                super::crowd::read_tracks(&path, &self.folder.loader).map_err(|cause| cause.to_string())?;
            agents::check_agent_count(copies.len(), tracks.agents.len())?;
            copies.append(tracked::tracked_agents(builder, (tracks, &path), self.clock, seed, context)?);
            Ok(())
        } else if let Some((curves, count)) = entry.curves.as_ref().zip(entry.count) {
            agents::check_agent_count(copies.len(), count as usize)?;
            copies.append(flowing::flowing_agents(builder, curves, count as usize, seed, context)?);
            Ok(())
        } else if let Some(count) = entry.count {
            self.add_at_random(builder, count as usize, seed, copies)
        } else if let Some(table) = &entry.table {
            self.add_from_table(&mut builder, &self.folder.locate(table), seed, copies)
        } else {
            let row = Row { position: entry.position_or_origin(), ..Row::default() };
            let random_numbers = RandomNumbers::take(&mut Random::new(number, PLACE_STREAM));
            copies.push(builder.build(None, row, random_numbers)?);
            Ok(())
        }
    }

    /// The ground that `on` names: the earlier copies with this name or asset, or under this path in the stage.
    fn ground(&mut self, name: &'a str, earlier_copies: &Copies) -> Result<Arc<Ground>, String> {
        self.copy_names.catch_up(earlier_copies, self.models);
        if let Some(named) = self.grounds.get_mut(name) {
            named.later_copies.end = earlier_copies.len();
            return Ok(Arc::clone(&named.ground));
        }

        let indices = self.copy_names.find(name);
        let named_copies = Vec::from_iter(indices.into_iter().map(|index| earlier_copies.get(index)));
        ensure!(
            !named_copies.is_empty(),
            "nothing before it is named `{name}`, to stand `on`; {}",
            error::suggest(name, self.shot.place.iter().map(Entry::name_or_asset))
        );

        if named_copies.iter().any(|copy| self.models[copy.model].awaits_tessellation()) {
            let what = "the height of copies that stand on it, which is that of its mesh before subdivision and \
                        displacement; give its asset a fixed `subdivide`";
            self.folder.loader.context.give(Warning::approximated(what).at_prim(name));
        }
        let ground = Arc::new(Ground::new(&named_copies, self.models)?);
        let later_copies = earlier_copies.len()..earlier_copies.len();
        self.grounds.insert(name, NamedGround { ground: Arc::clone(&ground), later_copies });
        Ok(ground)
    }

    /// Adds the copies of a scatter that has a `count`.
    fn add_at_random(
        &self,
        mut builder: CopyBuilder,
        count: usize,
        seed: u64,
        copies: &mut Copies,
    ) -> Result<(), String> {
        let entry = builder.entry;
        let spacing = entry.spacing.map_or(0.0, |spacing| spacing.0);
        let points = Points::find(self.region(entry, builder.ground.clone())?, spacing, count, seed)?;
        if entry.heading.is_none() && count > 0 {
            copies.push_scatter(Scatter::new(builder, points)?);
            return Ok(());
        }

        // Each walker has a path of its own, and so is stored whole.
        let walkers = copies.tail();
        walkers.reserve(count);
        for index in 0..count as u32 {
            self.folder.loader.context.interruption().check()?;
            let point = points.get(index);
            let row = Row { position: point.position, ..Row::default() };
            walkers.push(builder.build(Some(index + 1), row, point.random)?);
        }
        Ok(())
    }

    fn region(&self, entry: &Entry, ground: Option<Arc<Ground>>) -> Result<Region, String> {
        let area = match (entry.area, &ground) {
            (None, Some(ground)) => Area::covering(ground.bounds()),
            (widths, _) => Area {
                centre: entry.position_or_origin().xz(),
                size: widths.map_or(DVec2::ZERO, |[x, z]| DVec2::new(x.0, z.0)),
            },
        };
        let density = entry.density.as_deref().map(|file| self.read_density_map(file)).transpose()?;
        Ok(Region { area, height: entry.position_or_origin().y, ground, density })
    }

    fn read_density_map(&self, file: &Path) -> Result<DensityMap, String> {
        let image = import::read_image(&self.folder.locate(file), &self.folder.loader);
        DensityMap::new(image.map_err(|cause| cause.to_string())?)
    }

    /// Adds the copies of a scatter that has a `table`.
    fn add_from_table(
        &self,
        builder: &mut CopyBuilder,
        path: &Path,
        seed: u64,
        copies: &mut Copies,
    ) -> Result<(), String> {
        let rows =
            import::table::read::<Row>(path, &self.folder.loader).map_err(|cause| cause.to_string())?;
        ensure!(
            copies.len() + rows.len() <= MAX_SCENE_COPIES,
            "with it the shot has over {MAX_SCENE_COPIES} copies, which is the limit"
        );
        memory::check(rows.len(), "copies", size_of::<ModelCopy>())?;
        copies.tail().reserve(rows.len());

        let origin = builder.entry.position_or_origin();
        for (row, index) in rows.into_iter().zip(0_u32..) {
            self.folder.loader.context.interruption().check()?;
            let number = index + 1;
            let row = Row { position: origin + row.position, ..row };
            let random_numbers = RandomNumbers::take(&mut Random::new(seed, index.into()));
            let copy = builder.build(Some(number), row, random_numbers);
            copies.push(copy.map_err(|cause| format!("{}: row {number}: {cause}", path.display()))?);
        }
        Ok(())
    }
}
