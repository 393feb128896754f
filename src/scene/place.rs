//! Expands `place` and `scatter` entries into copies.
//!
//! Each copy draws from its own random stream, always in the same order. So raising a count, or
//! fixing one key, leaves everything else where it was.

use super::file::{Clips, Entry, ShotFile, Tint, Varying};
use super::{Model, Placement, Wind};
use crate::error::{self, ensure};
use crate::layout;
use crate::random::Random;
use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec3};
use std::collections::{HashMap, HashSet};

const MAX_COPIES: u64 = 1 << 24;

pub fn check_count(source: &ShotFile) -> Result<(), String> {
    let count = source
        .scatter
        .iter()
        .fold(source.place.len() as u64, |sum, entry| sum.saturating_add(entry.count.unwrap_or(0)));
    ensure!(count <= MAX_COPIES, "it has {count} copies, and the limit is {MAX_COPIES}");
    Ok(())
}

fn check(entry: &Entry, scattered: bool) -> Result<(), String> {
    ensure!(entry.table.is_none(), "`table` is not supported; use `count` and `area`");
    for (key, value) in [("time_offset", entry.time_offset), ("speed", entry.speed)] {
        ensure!(!matches!(value, Some(Varying::Axes(_))), "`{key}` cannot be three numbers");
    }
    if let Some(direction) = entry.wind.and_then(|wind| wind.direction) {
        ensure!(
            DVec3::from(direction).with_y(0.0).try_normalize().is_some(),
            "the wind's `direction` needs an X or a Z"
        );
    }
    ensure!(!(entry.holdout && entry.shadow_catcher), "it cannot be both a `holdout` and a `shadow_catcher`");
    if scattered {
        ensure!(entry.count.is_some() && entry.area.is_some(), "it needs `count` and `area`");
        ensure!(
            !matches!(&entry.clip, Some(Clips::Any(names)) if names.is_empty()),
            "its list of clips is empty"
        );
        return Ok(());
    }
    ensure!(
        entry.count.is_none() && entry.area.is_none() && entry.seed.is_none(),
        "`count`, `area` and `seed` belong in a [[scatter]]"
    );
    let ranged = [entry.rotation, entry.scale, entry.time_offset, entry.speed]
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

/// The value for a draw in [0, 1); three numbers are left to the caller.
fn pick(value: Option<Varying>, draw: f64) -> Option<f64> {
    match value? {
        Varying::One(number) => Some(number.0),
        Varying::Range([low, high]) => Some(low.0 + (high.0 - low.0) * draw),
        Varying::Axes(_) => None,
    }
}

fn centre(entry: &Entry) -> DVec3 {
    entry.position.map_or(DVec3::ZERO, DVec3::from)
}

/// What the plate already shows casts no new shadow on a catcher.
fn layering(entry: &Entry) -> u32 {
    let (visible, hidden) = (entry.visible, Some(false));
    let flags = [
        (visible.camera == hidden, layout::RAY_CAMERA),
        (visible.shadow == hidden, layout::RAY_SHADOW | layout::RAY_CATCHER),
        (visible.diffuse == hidden, layout::RAY_DIFFUSE),
        (visible.specular == hidden, layout::RAY_SPECULAR),
        (visible.transmission == hidden, layout::RAY_TRANSMISSION),
        (entry.holdout, layout::COPY_HOLDOUT | layout::RAY_CATCHER),
        (entry.shadow_catcher, layout::COPY_CATCHER | layout::RAY_CATCHER),
    ];
    flags.iter().filter(|flag| flag.0).fold(0, |all, flag| all | flag.1)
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

struct Expansion<'a> {
    entry: &'a Entry,
    model: &'a Model,
    template: Placement,
    clips: Vec<Option<usize>>,
    /// Gusts are timed from here, so a shot looks the same wherever it stands.
    wind_anchor: DVec3,
}

impl Expansion<'_> {
    fn copy(&self, number: Option<u32>, mut random: Random) -> Placement {
        let entry = self.entry;
        let [x, z, turn, size, clip, offset, speed, phase, shade] = std::array::from_fn(|_| random.unit());
        // What a scatter leaves unsaid is random, where a place has zero.
        let spread = if number.is_some() { 1.0 } else { 0.0 };
        let position = centre(entry)
            + entry
                .area
                .map_or(DVec3::ZERO, |[wide, deep]| DVec3::new((x - 0.5) * wide.0, 0.0, (z - 0.5) * deep.0));
        let degrees = match entry.rotation {
            Some(Varying::Axes(degrees)) => degrees.into(),
            other => DVec3::Y * pick(other, turn).unwrap_or(360.0 * turn * spread),
        };
        let angles = degrees.map(f64::to_radians);
        let scale = match entry.scale {
            Some(Varying::Axes(scale)) => scale.into(),
            other => DVec3::splat(pick(other, size).unwrap_or(1.0)),
        };
        let clip = self.clips[(clip * self.clips.len() as f64) as usize];
        let duration = clip.map_or(0.0, |clip| self.model.asset.rig.clips[clip].duration);
        let wind = entry.wind.map(|wind| {
            let direction =
                wind.direction.map_or(DVec3::X, |direction| DVec3::from(direction).with_y(0.0).normalize());
            let gust_speed = wind.gust_speed.map_or(8.0, |speed| speed.0);
            Wind {
                strength: wind.strength.0,
                direction,
                frequency: wind.frequency.map_or(0.5, |frequency| frequency.0),
                gust_speed,
                gust_period: wind.gust_period.map_or(4.0, |period| period.0),
                phase: wind.phase.map_or(phase, |phase| phase.0.rem_euclid(1.0)),
                gust_delay: (position - self.wind_anchor).dot(direction) / gust_speed,
            }
        });
        Placement {
            number,
            transform: DAffine3::from_scale_rotation_translation(
                scale,
                DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x),
                position,
            ),
            clip,
            time_offset: pick(entry.time_offset, offset).unwrap_or(duration * offset * spread),
            speed: pick(entry.speed, speed).unwrap_or(1.0),
            tint: match entry.tint {
                None => Vec3::ONE,
                Some(Tint::One(color)) => color.into(),
                Some(Tint::Between([from, to])) => Vec3::from(from).lerp(to.into(), shade as f32),
            },
            wind,
            ..self.template.clone()
        }
    }
}

fn expansion<'a>(
    entry: &'a Entry,
    label: &str,
    models: &'a [Model],
    wind_anchor: DVec3,
) -> Result<Expansion<'a>, String> {
    let index = models.iter().position(|model| model.name == entry.asset).ok_or_else(|| {
        format!(
            "there is no [assets.{}]; {}",
            entry.asset,
            error::suggest(&entry.asset, models.iter().map(|model| model.name.as_str()))
        )
    })?;
    let model = &models[index];
    let clips = match &entry.clip {
        None => vec![model.clip(None)?],
        Some(Clips::One(name)) => vec![model.clip(Some(name))?],
        Some(Clips::Any(names)) => {
            names.iter().map(|name| model.clip(Some(name))).collect::<Result<_, _>>()?
        }
    };

    let template = Placement { layering: layering(entry), ..Placement::at_origin(index, label, None) };
    Ok(Expansion { entry, model, template, clips, wind_anchor })
}

pub fn copies(source: &ShotFile, models: &[Model]) -> Result<Vec<Placement>, String> {
    let wind_anchor = source
        .place
        .iter()
        .chain(&source.scatter)
        .find(|entry| entry.wind.is_some())
        .map_or(DVec3::ZERO, centre);
    let (mut copies, mut names) = (Vec::new(), MatteNames::default());
    for (kind, entries) in [("place", &source.place), ("scatter", &source.scatter)] {
        for (entry, number) in entries.iter().zip(1..) {
            let name = entry.name.as_ref().unwrap_or(&entry.asset);
            let label = format!("{kind} {number} (`{name}`)");
            let checked =
                check(entry, kind == "scatter").and_then(|()| expansion(entry, &label, models, wind_anchor));
            let mut expansion = checked.map_err(|cause| format!("{label}: {cause}"))?;
            expansion.template.matte = names.next(name).into();
            match entry.count {
                None => copies.push(expansion.copy(None, Random::new(number, u64::MAX))),
                Some(count) => copies.extend((0..count).map(|i| {
                    expansion.copy(Some(i as u32 + 1), Random::new(entry.seed.unwrap_or(number), i))
                })),
            }
        }
    }
    Ok(copies)
}
