//! A scene's winds: the simple one, which bends a copy by its height, and the physical one, which moves its branches.

mod air;
mod field;
mod local;
mod pushers;
mod spectrum;

pub use air::AirTables;
pub use field::WindField;
pub use local::LocalWind;
pub use pushers::PushedGround;

use super::shot::Clock;
use super::shot::keys::{self, Number, ShotWind, Triple, WindChoice};
use crate::error::ensure;
use glam::DVec3;
use std::collections::HashMap;

/// A simple wind's sways a second.
const DEFAULT_FREQUENCY: f64 = 0.5;
/// Units a second.
const DEFAULT_GUST_SPEED: f64 = 8.0;
/// Seconds.
const DEFAULT_GUST_PERIOD: f64 = 4.0;
/// The seconds in which a pushed stem springs back.
const DEFAULT_RECOVERY: f64 = 2.0;
/// Every pose works out all physical winds.
const MAX_FIELDS: usize = 4096;

/// The wind as one copy feels it.
#[derive(Clone, Copy, Debug)]
pub enum Wind {
    Simple(SimpleWind),
    /// `field` is its place in `Winds::fields`, and `seed` sets the copy's branches and leaves apart from all others'.
    Physical {
        field: u32,
        seed: u32,
    },
    /// A physical wind that only stirs the copy's curves, and bends nothing else.
    Stirring {
        field: u32,
        seed: u32,
    },
}

/// A wind that bends a copy by one curve of its height.
#[derive(Clone, Copy, Debug)]
pub struct SimpleWind {
    /// How far the top sways, as a fraction of the height.
    pub strength: f64,
    /// The way that it blows, which is horizontal and of unit length.
    pub direction: DVec3,
    /// Sways a second.
    pub frequency: f64,
    /// The units a second at which gusts cross the field.
    pub gust_speed: f64,
    /// The seconds between gusts.
    pub gust_period: f64,
    /// Where in its sway this copy starts, in cycles.
    pub phase: f64,
    /// The seconds that a gust takes to get here from the shot's first entry with a simple wind.
    pub gust_delay: f64,
}

/// How wide a copy is to the stems that it pushes aside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pusher {
    /// As its model is at rest.
    Body,
    /// A circle with this radius in the world.
    Circle(f32),
}

impl keys::Push {
    pub fn pusher(self) -> Option<Pusher> {
        match self {
            Self::Switch(pushes) => pushes.then_some(Pusher::Body),
            Self::Radius(radius) => Some(Pusher::Circle(radius.0 as f32)),
        }
    }
}

/// The wind of one entry or edit, from which each of its copies gets its own.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a shot has one for each entry, and not for each copy")]
pub enum EntryWind {
    Simple { strength: f64, keys: keys::Wind },
    Physical { field: u32 },
    Stirring { field: u32 },
}

impl EntryWind {
    /// The wind on copies of this asset. Curves alone have no branches to bend, and an animal with a coat is no plant.
    pub fn on_asset(self, asset: &crate::asset::Asset) -> Self {
        let has_coat =
            asset.deforming.as_ref().is_some_and(|mesh| mesh.has_curves()) && !asset.rig.clips.is_empty();
        match self {
            Self::Physical { field } if has_coat || asset.triangles() == 0 => Self::Stirring { field },
            other => other,
        }
    }

    /// The wind on a copy that stands at `offset` from the point that a simple wind's gusts are timed from.
    /// `random` is one of the copy's random numbers.
    pub fn on_copy(&self, offset: DVec3, random: f64) -> Wind {
        let seed = (random * f64::from(u32::MAX)) as u32;
        let (strength, keys) = match self {
            &Self::Physical { field } => return Wind::Physical { field, seed },
            &Self::Stirring { field } => return Wind::Stirring { field, seed },
            Self::Simple { strength, keys } => (*strength, keys),
        };
        let direction =
            keys.direction.map_or(DVec3::X, |direction| DVec3::from(direction).with_y(0.0).normalize());
        let gust_speed = keys.gust_speed.map_or(DEFAULT_GUST_SPEED, |speed| speed.0);
        Wind::Simple(SimpleWind {
            strength,
            direction,
            frequency: keys.frequency.map_or(DEFAULT_FREQUENCY, |frequency| frequency.0),
            gust_speed,
            gust_period: keys.gust_period.map_or(DEFAULT_GUST_PERIOD, |period| period.0),
            phase: keys.phase.map_or(random, |Number(phase)| phase.rem_euclid(1.0)),
            gust_delay: offset.dot(direction) / gust_speed,
        })
    }
}

impl WindChoice {
    pub fn blows(self) -> bool {
        !matches!(self, Self::Switch(false))
    }

    pub fn is_simple(self) -> bool {
        matches!(self, Self::Own(keys::Wind { strength: Some(_), .. }))
    }
}

fn check_direction(direction: Option<Triple>) -> Result<(), String> {
    let has_heading = |direction| DVec3::from(direction).with_y(0.0).try_normalize().is_some();
    ensure!(direction.is_none_or(has_heading), "the wind's `direction` needs an X or a Z");
    Ok(())
}

/// Refuses a table that mixes the keys of a simple wind with those of a physical one.
fn check_kind(keys: &keys::Wind) -> Result<(), String> {
    let first_given = |names: &[(&'static str, bool)]| names.iter().find(|name| name.1).map(|name| name.0);
    let physical = first_given(&[
        ("speed", keys.speed.is_some()),
        ("turbulence", keys.turbulence.is_some()),
        ("gust_size", keys.gust_size.is_some()),
        ("stiffness", keys.stiffness.is_some()),
        ("damping", keys.damping.is_some()),
        ("flutter", keys.flutter.is_some()),
    ]);
    let simple = first_given(&[
        ("frequency", keys.frequency.is_some()),
        ("gust_speed", keys.gust_speed.is_some()),
        ("gust_period", keys.gust_period.is_some()),
        ("phase", keys.phase.is_some()),
    ]);
    match (keys.strength, physical, simple) {
        (Some(_), Some(key), _) => {
            Err(format!("the wind's `{key}` is for a physical wind, which takes no `strength`"))
        }
        (None, _, Some(key)) => {
            Err(format!("the wind's `{key}` is for a simple wind, which needs a `strength`"))
        }
        _ => Ok(()),
    }
}

/// Gathers the winds that a shot's entries and edits ask for.
pub struct WindList {
    has_shot_wind: bool,
    /// The keys of each distinct physical wind.
    physical: Vec<keys::Wind>,
    /// The place of each of those, by its keys as text.
    places: HashMap<String, u32>,
}

impl WindList {
    pub fn new(shot_wind: Option<&ShotWind>) -> Self {
        Self { has_shot_wind: shot_wind.is_some(), physical: vec![], places: HashMap::new() }
    }

    /// Checks the `wind` of an entry or an edit. Returns `None` if that is `false`.
    pub fn add(&mut self, choice: WindChoice) -> Result<Option<EntryWind>, String> {
        let keys = match choice {
            WindChoice::Switch(false) => return Ok(None),
            WindChoice::Switch(true) => keys::Wind::default(),
            WindChoice::Own(keys) => keys,
        };
        check_direction(keys.direction)?;
        check_kind(&keys)?;
        if let Some(strength) = keys.strength {
            return Ok(Some(EntryWind::Simple { strength: strength.0, keys }));
        }
        ensure!(
            keys.speed.is_some() || self.has_shot_wind,
            "its wind needs a `speed` or a `strength`, since the shot has no [wind]"
        );
        let field = *self.places.entry(format!("{keys:?}")).or_insert_with(|| {
            self.physical.push(keys);
            self.physical.len() as u32 - 1
        });
        ensure!(self.physical.len() <= MAX_FIELDS, "a shot may have {MAX_FIELDS} different physical winds");
        Ok(Some(EntryWind::Physical { field }))
    }

    pub fn finish(self, shot_wind: Option<&ShotWind>, clock: Clock) -> Result<Winds, String> {
        let calm = ShotWind::default();
        let shot_wind = shot_wind.unwrap_or(&calm);
        let shot_field = WindField::of_shot(shot_wind, clock)?;
        let most = crate::layout::MAX_LOCAL_WINDS;
        ensure!(shot_wind.local.len() <= most as usize, "it may have {most} local winds");
        let local = shot_wind.local.iter().zip(1..).map(|(keys, number)| {
            LocalWind::from_keys(keys, clock).map_err(|cause| format!("local wind {number}: {cause}"))
        });
        Ok(Winds {
            fields: self.physical.iter().map(|keys| shot_field.with_keys(keys)).collect(),
            local: local.collect::<Result<_, _>>()?,
            recovery: shot_wind.recovery.map_or(DEFAULT_RECOVERY, |seconds| seconds.0),
            head_start: 0.0,
        })
    }
}

/// A scene's physical winds.
#[derive(Clone, Default)]
pub struct Winds {
    /// One for each distinct wind that copies stand in.
    pub fields: Vec<WindField>,
    /// These add to every field.
    pub local: Vec<LocalWind>,
    /// The seconds in which a stem that was pushed aside springs back.
    pub recovery: f64,
    /// The seconds that they have blown for by time zero. Only a live stage, which holds one frame at a time, has any.
    pub head_start: f64,
}

impl Winds {
    /// How long they have blown for by a moment.
    pub fn time_at(&self, moment: crate::asset::Moment) -> f64 {
        moment.time + self.head_start
    }
}
