//! Makes each copy of one `place` or `scatter` entry, once its spot is known.

use super::ground::Ground;
use super::variation::{self, pick};
use super::{Model, ModelCopy};
use crate::asset::AnimatedTransform;
use crate::error;
use crate::import::table::Row;
use crate::scene::motion::Stride;
use crate::scene::shot::keys::{Clips, Entry, Varying};
use glam::{DAffine3, DMat3, DQuat, DVec3, EulerRot, Vec3Swizzles};
use std::collections::HashMap;
use std::sync::Arc;

pub struct Expansion<'a> {
    pub entry: &'a Entry,
    pub models: &'a [Model],
    pub template: ModelCopy,
    pub ground: Option<Arc<Ground>>,
    /// Gusts are timed from here, so a shot looks the same wherever it stands.
    pub wind_anchor: DVec3,
    pub frame_times: &'a [f64],
    /// By a model and its clip.
    pub strides: HashMap<(usize, usize), Stride>,
}

pub fn model_named(models: &[Model], name: &str) -> Result<usize, String> {
    let names = || models.iter().map(|model| model.name.as_str());
    names()
        .position(|own| own == name)
        .ok_or_else(|| format!("there is no [assets.{name}]; {}", error::suggest(name, names())))
}

/// `place` is level, and its height is above the ground. Beyond the ground's edge it is above `level`.
fn settled(place: DAffine3, ground: Option<&Ground>, level: f64, align: f64) -> DAffine3 {
    let Some(ground) = ground else { return place };
    let (height, normal) = ground.under(place.translation.xz()).unwrap_or((level, DVec3::Y));
    let lean = DMat3::from_quat(DQuat::IDENTITY.slerp(DQuat::from_rotation_arc(DVec3::Y, normal), align));
    DAffine3 { matrix3: lean * place.matrix3, translation: place.translation + DVec3::Y * height }
}

impl Expansion<'_> {
    fn stride(&mut self, model: usize, clip: Option<usize>) -> Result<Stride, String> {
        let measure = |clip| {
            *self
                .strides
                .entry((model, clip))
                .or_insert_with(|| Stride::measure(&self.models[model].asset, clip))
        };
        let stride = clip.map(measure).unwrap_or_default();
        self.entry.pace.map_or(Ok(stride), |pace| stride.with_pace(pace.0))
    }

    /// A row's values go on top of the entry's. The draws are in [0, 1).
    pub fn copy(
        &mut self,
        number: Option<u32>,
        row: Row,
        [turn, size, clip, offset, speed, phase, shade]: [f64; 7],
    ) -> Result<ModelCopy, String> {
        let entry = self.entry;
        let model = row.asset.map_or(Ok(self.template.model), |name| model_named(self.models, &name))?;
        let clip = self.models[model].clip(row.clip.as_deref().or(match &entry.clip {
            None => None,
            Some(Clips::One(name)) => Some(name),
            Some(Clips::Any(names)) => Some(&names[(clip * names.len() as f64) as usize]),
        }))?;
        let duration = clip.map_or(0.0, |clip| self.models[model].asset.rig.clips[clip].duration);
        // What a scatter leaves unsaid is random, where a place or a table has zero.
        let spread = f64::from(entry.count.is_some());
        let stride = entry.heading.map(|_| self.stride(model, clip)).transpose()?;
        let degrees = match (entry.rotation, stride.map(Stride::forward)) {
            (_, Some(forward)) => {
                DVec3::Y
                    * (pick(entry.heading, turn).unwrap_or_default()
                        - forward.x.atan2(forward.z).to_degrees())
            }
            (Some(Varying::Axes(degrees)), _) => degrees.into(),
            (other, _) => DVec3::Y * pick(other, turn).unwrap_or(360.0 * turn * spread),
        };
        let angles = degrees.map(f64::to_radians);
        let scale = match entry.scale {
            Some(Varying::Axes(scale)) => scale.into(),
            other => DVec3::splat(pick(other, size).unwrap_or(1.0)),
        };
        let rotation = row.rotation * DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x);
        let place = DAffine3::from_scale_rotation_translation(scale * row.scale, rotation, row.position);
        let (ground, align) = (self.ground.clone(), entry.align.map_or(0.0, |share| share.0));
        let level = ground
            .as_ref()
            .map_or(Some(0.0), |own| Some(own.under(row.position.xz())?.0))
            .ok_or("it is not above the ground")?;
        let mut copy = ModelCopy {
            model,
            number,
            transform: settled(place, ground.as_deref(), level, align),
            clip,
            time_offset: pick(entry.time_offset, offset).unwrap_or(duration * offset * spread)
                + row.time_offset,
            speed: pick(entry.speed, speed).unwrap_or(1.0) * row.speed,
            tint: variation::tint(entry.tint, shade) * row.tint,
            wind: entry.wind.map(|wind| variation::wind(wind, row.position - self.wind_anchor, phase)),
            ..self.template.clone()
        };
        if let Some(name) = row.name {
            (copy.entry, copy.matte, copy.number) = (name.clone(), name, None);
        }
        let Some(walked) = stride.map(|stride| stride.of(&copy)) else { return Ok(copy) };
        let route = AnimatedTransform::moving(move |moment| {
            let [whole, shown] = walked(moment).map(DAffine3::from_translation);
            Some(settled(place * whole, ground.as_deref(), level, align) * shown.inverse())
        });
        Ok(copy.following(route, self.frame_times).expect("a walker is never hidden"))
    }
}
