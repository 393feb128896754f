//! The lights' textures and IES profiles, end to end in the one table that kernels find them in.

use super::Table;
use crate::color::ColorSpace;
use crate::error::{Error, Result};
use crate::import::stage::{IesProfile, LightImage, LuxEmitter};
use crate::layout::LightGrid;
use crate::scene::{Light, Scene};
use glam::Vec3;
use std::collections::HashMap;
use std::sync::Arc;

/// Where a texture or a profile is in the table. Its values there are divided by `scale`, so that a light's power
/// alone tells the light tree how bright it is.
#[derive(Clone, Copy)]
pub struct Entry {
    pub grid: LightGrid,
    pub scale: f64,
    /// The mean of the values before they were divided.
    pub mean: f64,
}

#[derive(Clone, Default)]
pub struct LightTables {
    pub values: Table<f32>,
    /// Each file's entry, by the address of its contents. An edit that brings new files makes new tables.
    entries: HashMap<usize, Entry>,
}

impl LightTables {
    pub fn new(scene: &Scene) -> Result<Self> {
        let mut values = Vec::new();
        let mut entries = HashMap::new();
        for emitter in scene.lights.iter().filter_map(Light::lux) {
            if let Some(image) = emitter.image() {
                entries
                    .entry(address(image))
                    .or_insert_with(|| add_texture(&mut values, image, scene.settings.space));
            }
            if let Some(profile) = emitter.profile() {
                entries.entry(address(profile)).or_insert_with(|| add_profile(&mut values, profile));
            }
        }
        if u32::try_from(values.len()).is_err() {
            return Err(Error::Memory("the lights' textures take over 16 GiB; use smaller ones".into()));
        }
        Ok(Self { values: Table::copy_of(&values)?, entries })
    }

    pub fn texture_of(&self, emitter: &LuxEmitter) -> Option<Entry> {
        self.entries.get(&address(emitter.image()?)).copied()
    }

    pub fn profile_of(&self, emitter: &LuxEmitter) -> Option<Entry> {
        self.entries.get(&address(emitter.profile()?)).copied()
    }
}

/// A number that tells shared contents from all others while they live.
pub fn address<T>(contents: &Arc<T>) -> usize {
    Arc::as_ptr(contents).addr()
}

/// What a value is multiplied by to divide it by a scale. A scale of zero has only zeros to divide.
fn reciprocal(scale: f64) -> f64 {
    if scale > 0.0 { scale.recip() } else { 0.0 }
}

fn add_texture(values: &mut Vec<f32>, image: &LightImage, space: ColorSpace) -> Entry {
    let to_film = image.primaries.unwrap_or(ColorSpace::Rec709.primaries()).to(space.primaries());
    let texels = image.map.texels.iter().map(|&texel| (to_film * texel).max(Vec3::ZERO).as_dvec3());
    let mean = image.mean;

    let columns = image.map.width;
    let grid = LightGrid {
        start: values.len() as u32,
        columns: columns as u32,
        rows: (texels.len() / columns) as u32,
    };
    values.extend(texels.flat_map(|texel| (texel * reciprocal(mean)).as_vec3().to_array()));
    Entry { grid, scale: mean, mean }
}

fn add_profile(values: &mut Vec<f32>, profile: &IesProfile) -> Entry {
    let peak = profile.peak();
    let grid = LightGrid {
        start: values.len() as u32,
        columns: profile.verticals.len() as u32,
        rows: profile.horizontals.len() as u32,
    };
    let angles = profile.verticals.iter().chain(&profile.horizontals);
    values.extend(angles.map(|degrees| degrees.to_radians() as f32));
    values.extend(profile.rows.iter().flatten().map(|candelas| (candelas * reciprocal(peak)) as f32));
    Entry { grid, scale: peak, mean: profile.mean() }
}
