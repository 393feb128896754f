//! The samples and the values that a clip set gives one attribute.

use super::ClipSet;
use crate::import::usd_core::layers::{LayerFile, Layers};
use crate::import::usd_core::sdf::{PropertySpec, Value, around};
use openusd::sdf::Path;
use std::rc::Rc;

pub struct ClippedAttribute<'a> {
    pub(super) set: &'a ClipSet,
    pub(super) layers: &'a Layers,
    /// The path of its prim in each clip.
    pub(super) prim: Path,
    pub(super) name: &'a str,
    /// Its spec in the manifest, whose default stands in where a clip has no samples.
    pub(super) declaration: Rc<PropertySpec>,
}

impl ClippedAttribute<'_> {
    /// Values are interpolated between samples, also from the last of one clip to the start of the next.
    pub fn value(&self, code: f64) -> Result<Value, String> {
        match self.sample_codes([code; 2])?[..] {
            [lower, upper] => {
                Ok(self.sample(lower)?.interpolate(&self.sample(upper)?, (code - lower) / (upper - lower)))
            }
            [only] => self.sample(only),
            _ => Ok(Value::Block),
        }
    }

    /// The clip that is active at a time code.
    pub fn file(&self, code: f64) -> Result<Rc<LayerFile>, String> {
        self.set.clips[self.set.active_at(code)].open(self.layers)
    }

    /// The time codes of the samples that bear on a span: those within it, and the next beyond each end that has none.
    pub fn sample_codes(&self, span: [f64; 2]) -> Result<Vec<f64>, String> {
        let [first, last] = span.map(|code| self.set.active_at(code));
        let mut codes = Vec::new();
        for clip in (0..=first).rev() {
            let own = self.codes_of_clip(clip)?;
            codes.extend(&own[around(&own, span)]);
            if !own.is_empty() {
                break;
            }
        }
        for clip in first + 1..self.set.clips.len() {
            if clip > last && codes.last().is_some_and(|&code| code >= span[1]) {
                break;
            }
            let own = self.codes_of_clip(clip)?;
            codes.extend(&own[around(&own, span)]);
        }
        Ok(codes[around(&codes, span)].to_vec())
    }

    /// The rising time codes of the samples that one clip gives. Its start counts as one, unless it is bridged.
    fn codes_of_clip(&self, index: usize) -> Result<Rc<[f64]>, String> {
        let set = self.set;
        let key = (index, self.prim.clone(), self.name.to_string());
        if let Some(codes) = set.sample_codes.borrow().get(&key) {
            return Ok(codes.clone());
        }
        let spec = self.spec_in_clip(index)?;
        let samples = spec.as_ref().and_then(|spec| spec.samples.as_ref());
        let mut codes = Vec::new();
        if samples.is_some() || !set.bridges_gaps || self.declaration.default.is_some() {
            let start = if index == 0 { f64::NEG_INFINITY } else { set.clips[index].start };
            let end = set.clips.get(index + 1).map_or(f64::INFINITY, |next| next.start);
            codes = set.times.stage_codes(samples.map_or(&[], |samples| &samples.codes), [start, end]);
            codes.push(set.clips[index].start);
            codes.sort_by(f64::total_cmp);
            codes.dedup();
        }
        let codes = Rc::<[f64]>::from(codes);
        set.sample_codes.borrow_mut().insert(key, codes.clone());
        Ok(codes)
    }

    fn spec_in_clip(&self, index: usize) -> Result<Option<Rc<PropertySpec>>, String> {
        let file = self.set.clips[index].open(self.layers)?;
        Ok(file.layer.prim(&self.prim).and_then(|prim| prim.properties.get(self.name)).cloned())
    }

    fn sample(&self, code: f64) -> Result<Value, String> {
        let index = self.set.active_at(code);
        let spec = self.spec_in_clip(index)?;
        match (spec.as_ref().and_then(|spec| spec.samples.as_ref()), &self.declaration.default) {
            (Some(samples), _) => {
                let value = samples.evaluate(self.set.times.clip_code(code));
                value.map_err(|cause| format!("the clip {}: {cause}", self.set.clips[index].path))
            }
            (None, Some(default)) => default.read(),
            (None, None) => Ok(Value::Block),
        }
    }
}
