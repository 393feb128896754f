//! Makes each copy of one `place` or `scatter` entry, once its position is known.

use super::ground::{Footing, Ground};
use super::names::ModelNames;
use super::rules::{CopyRules, PlayedClip, RandomNumbers};
use super::{ModelCopy, Walk};
use crate::asset::AnimatedTransform;
use crate::import::table::Row;
use crate::scene::Model;
use crate::scene::motion::Stride;
use crate::scene::shot::keys::{Clips, Entry, Pace};
use glam::Vec3Swizzles;
use std::collections::HashMap;
use std::sync::Arc;

/// Makes the copies of one entry.
pub struct CopyBuilder<'a> {
    pub entry: &'a Entry,
    pub models: &'a [Model],
    pub model_names: &'a ModelNames<'a>,
    /// The values that the entry's copies share: its model, its names and its flags.
    pub template: ModelCopy,
    /// The ground that the entry stands `on`.
    pub ground: Option<Arc<Ground>>,
    pub rules: CopyRules,
    /// The times of the shot's frames, in seconds.
    pub frame_times: &'a [f64],
    /// The strides that have been measured, by the indices of a model and of its clip.
    pub strides: HashMap<(usize, usize), Stride>,
}

impl CopyBuilder<'_> {
    /// Makes one copy, with a row's values on top of the entry's. `number` is the copy's within a scatter.
    pub fn build(
        &mut self,
        number: Option<u32>,
        row: Row,
        random: RandomNumbers,
    ) -> Result<ModelCopy, String> {
        let entry = self.entry;

        // Choose the model and its clip. Only a walker has a stride.
        let model = match &row.asset {
            Some(name) => self.model_names.find(name)?,
            None => self.template.model,
        };
        let entry_clip = || Some(random.choose_clip(self.clip_names()?).as_str());
        let clip = PlayedClip::find(&self.models[model], row.clip.as_deref().or_else(entry_clip))?;
        let clip_index = clip.map(|clip| clip.index);
        let stride = if entry.heading.is_some() { Some(self.stride(model, clip_index)?) } else { None };

        // Place the copy as if on level ground at height zero, and then stand it on the real ground.
        let mut copy = ModelCopy { model, number: number.map(i64::from), ..self.template.clone() };
        if row.variety.is_some() || model != self.template.model {
            let cells = row.variety.as_deref().unwrap_or_default();
            copy.variety = self.models[model].given_variety(&entry.variety, cells)?;
        }
        self.rules.apply(&mut copy, &row, clip, stride, random);
        let on_level_ground = copy.transform;
        let footing = Footing::new(self.ground.clone(), row.position.xz(), self.rules.align)?;
        copy.transform = footing.settle(on_level_ground);
        if let Some(name) = row.name {
            copy.entry = name.clone();
            copy.matte = name;
            copy.number = None;
        }

        let Some(stride) = stride else { return Ok(copy) };
        let ModelCopy { speed, time_offset, .. } = copy;
        let walk =
            AnimatedTransform::of(Walk { start: on_level_ground, stride, speed, time_offset, footing });
        Ok(copy.following(walk, self.frame_times).expect("a walker is never hidden"))
    }

    fn clip_names(&self) -> Option<&[String]> {
        match self.entry.clip.as_ref()? {
            Clips::One(name) => Some(std::slice::from_ref(name)),
            Clips::Any(names) => Some(names),
        }
    }

    /// The clips that a copy of the entry's own model chooses from.
    pub fn clips(&self) -> Result<Vec<Option<PlayedClip>>, String> {
        let model = &self.models[self.template.model];
        match self.clip_names() {
            Some(names) => names.iter().map(|name| PlayedClip::find(model, Some(name))).collect(),
            None => Ok(vec![PlayedClip::find(model, None)?]),
        }
    }

    /// The pace that the entry gives a clip.
    pub fn pace(&self, model: usize, clip: Option<usize>) -> Option<f64> {
        match self.entry.pace.as_ref()? {
            Pace::One(pace) => Some(pace.0),
            Pace::ByClip(paces) => Some(paces.get(&self.models[model].asset.rig.clips[clip?].name)?.0),
        }
    }

    fn stride(&mut self, model: usize, clip: Option<usize>) -> Result<Stride, String> {
        let asset = &self.models[model].asset;
        let measured = match clip {
            Some(clip) => *self.strides.entry((model, clip)).or_insert_with(|| Stride::measure(asset, clip)),
            None => Stride::default(),
        };
        match self.pace(model, clip) {
            Some(pace) => measured.with_pace(pace),
            None => Ok(measured),
        }
    }
}
