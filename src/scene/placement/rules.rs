//! How an entry's keys and a copy's random numbers give that copy its values.

use super::{ModelCopy, variation};
use crate::import::table::Row;
use crate::random::Random;
use crate::scene::Model;
use crate::scene::motion::Stride;
use crate::scene::shot::keys::{Entry, Tint, Varying};
use crate::scene::wind::EntryWind;
use glam::{DAffine3, DQuat, DVec2, DVec3};

/// The random numbers in [0, 1) that choose one copy's values.
#[derive(Clone, Copy)]
pub struct RandomNumbers {
    /// The first point that a scatter tries, as fractions of its area.
    pub position: DVec2,
    rotation: f64,
    scale: f64,
    clip: f64,
    time_offset: f64,
    speed: f64,
    wind_phase: f64,
    tint: f64,
}

impl RandomNumbers {
    /// Takes all of them, whichever the entry needs. Every stored shot's layout depends on this order.
    pub fn take(random: &mut Random) -> Self {
        Self {
            position: DVec2::new(random.uniform(), random.uniform()),
            rotation: random.uniform(),
            scale: random.uniform(),
            clip: random.uniform(),
            time_offset: random.uniform(),
            speed: random.uniform(),
            wind_phase: random.uniform(),
            tint: random.uniform(),
        }
    }

    /// The copy's choice from a list of clips.
    pub fn choose_clip<T>(self, clips: &[T]) -> &T {
        &clips[(self.clip * clips.len() as f64) as usize]
    }
}

/// One of a model's clips.
#[derive(Clone, Copy)]
pub struct PlayedClip {
    pub index: usize,
    duration: f64,
}

impl PlayedClip {
    /// The clip with this name or, with none, the model's first if it has any.
    pub fn find(model: &Model, name: Option<&str>) -> Result<Option<Self>, String> {
        Ok(model
            .find_clip(name)?
            .map(|index| Self { index, duration: model.asset.rig.clips[index].duration }))
    }
}

/// The keys of an entry that may give each copy a value of its own.
#[derive(Clone)]
pub struct CopyRules {
    rotation: Option<Varying>,
    heading: Option<Varying>,
    scale: Option<Varying>,
    time_offset: Option<Varying>,
    speed: Option<Varying>,
    tint: Option<Tint>,
    wind: Option<EntryWind>,
    /// The point that gusts are timed from.
    gust_origin: DVec3,
    /// A scatter with a `count` has a random rotation and time offset by default. A place or a table has zero.
    has_random_defaults: bool,
    /// How far copies lean with their ground, from 0 for upright to 1.
    pub align: f64,
}

impl CopyRules {
    pub fn new(entry: &Entry, wind: Option<EntryWind>, gust_origin: DVec3) -> Self {
        let &Entry { rotation, heading, scale, time_offset, speed, tint, .. } = entry;
        Self {
            rotation,
            heading,
            scale,
            time_offset,
            speed,
            tint,
            wind,
            gust_origin,
            has_random_defaults: entry.count.is_some(),
            align: entry.align.map_or(0.0, |share| share.0),
        }
    }

    /// Gives a copy its values, with a row's on top of the entry's, as if it stood on level ground at height zero.
    /// Only a walker has a stride.
    pub fn apply(
        &self,
        copy: &mut ModelCopy,
        row: &Row,
        clip: Option<PlayedClip>,
        stride: Option<Stride>,
        random: RandomNumbers,
    ) {
        let scale = variation::scale(self.scale, random.scale) * row.scale;
        let rotation = row.rotation * self.rotation(stride, random.rotation);
        copy.transform = DAffine3::from_scale_rotation_translation(scale, rotation, row.position);
        copy.clip = clip.map(|clip| clip.index);
        copy.time_offset = self.time_offset(clip, random.time_offset) + row.time_offset;
        copy.speed = variation::scalar(self.speed, random.speed).unwrap_or(1.0) * row.speed;
        copy.tint = variation::tint(self.tint, random.tint) * row.tint;
        // The seed is hashed for each trait, so that takes no number from the copy's own stream.
        copy.variety.seed = random.wind_phase.to_bits();
        let from_gust_origin = row.position - self.gust_origin;
        copy.wind = self.wind.as_ref().map(|wind| wind.on_copy(from_gust_origin, random.wind_phase));
    }

    /// An agent's scale, and the rotation that the entry gives its model before its track turns it.
    pub fn scale_and_turn(&self, row: &Row, random: RandomNumbers) -> (DVec3, DQuat) {
        let turn = self.rotation.map_or(DQuat::IDENTITY, |_| self.rotation(None, random.rotation));
        (variation::scale(self.scale, random.scale) * row.scale, turn)
    }

    fn rotation(&self, stride: Option<Stride>, random: f64) -> DQuat {
        let degrees = if let Some(stride) = stride {
            // A walker is turned from the way that its clip goes to its heading.
            let heading = variation::scalar(self.heading, random).unwrap_or_default();
            let forward = stride.forward();
            DVec3::Y * (heading - forward.x.atan2(forward.z).to_degrees())
        } else {
            let default = if self.has_random_defaults { 360.0 * random } else { 0.0 };
            variation::degrees(self.rotation, random).unwrap_or(DVec3::Y * default)
        };
        variation::rotation(degrees)
    }

    fn time_offset(&self, clip: Option<PlayedClip>, random: f64) -> f64 {
        let default = clip.filter(|_| self.has_random_defaults).map_or(0.0, |clip| clip.duration * random);
        variation::scalar(self.time_offset, random).unwrap_or(default)
    }
}
