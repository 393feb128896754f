//! A stage is what a USD or Alembic file holds: shared models, and animated copies, cameras, lights and volumes.
//! It is in metres with Y up, and time is in seconds from its first frame.
//!
//! A reader traverses its file and collects what it meets in a `Subtree`. A `StageBuilder` turns the subtree's
//! drawables into shared models, and finally the whole into a `Stage`.

mod bake;
mod builder;
mod camera;
mod copy;
mod excerpt;
mod grooms;
mod key_times;
mod light;
mod merge;
mod mesh;
mod nesting;
mod sampled_span;
mod shot_keys;
mod stray_grooms;
mod subtree;
mod time;
mod up_axis;
mod volume;
mod xform_op;

pub use builder::digest;
pub(super) use builder::{StageBuilder, UNEQUAL_PRIMVARS};
pub use camera::*;
pub use copy::*;
pub use excerpt::*;
pub(super) use grooms::Tie;
pub use light::*;
pub use merge::{PlacedModel, merge};
pub(super) use mesh::{MeshSampler, PointMotion, PointRates};
pub use nesting::Nesting;
pub use sampled_span::SampledSpans;
pub use shot_keys::ShotKeys;
pub(super) use stray_grooms::note_stray_grooms;
pub(super) use subtree::{Drawable, InstanceName, Subtree};
pub use time::{TimeSamples, Timeline};
pub(super) use time::{aligned_sample, indices_around};
pub use volume::{Field, StageVolume};
pub use xform_op::{SampledOp, XformOp, unit_quat};

use super::Ignored;
use crate::asset::Asset;
use std::collections::HashSet;

/// How deeply objects, and prototypes within them, may nest.
pub(super) const MAX_DEPTH: usize = 256;

/// The largest number that a transform or an attribute may hold. Its square is still finite as an `f32`.
pub(super) const MAX_MAGNITUDE: f64 = 1e15;

/// Everything that is read from a USD or Alembic file.
pub struct Stage {
    pub timeline: Timeline,
    /// How many frames the file says that it has. An excerpt may have made the timeline longer.
    pub own_frames: usize,
    /// Whether it is only a part of a live stage.
    pub is_part: bool,
    pub caches: Caches,
    pub sampled_spans: SampledSpans,
    pub product: Product,
    /// The shared assets, each with a name that no other has.
    pub models: Vec<(String, Asset)>,
    pub copies: Vec<StageCopy>,
    /// The camera to render from comes first.
    pub cameras: Vec<Camera>,
    pub lights: Vec<LuxLight>,
    pub volumes: Vec<StageVolume>,
}

impl Stage {
    /// Whether its own primvars put a cache in wind, which must then be read as a clip.
    pub fn has_cache_in_wind(&self) -> bool {
        let cached: HashSet<&str> = self.caches.paths.iter().map(|path| &**path).collect();
        let is_cache = |copy: &StageCopy| {
            copy.playback.is_some() || cached.contains(&*copy.path) || cached.contains(&*copy.source)
        };
        let mut in_wind = self.copies.iter().filter(|copy| copy.keys.has_wind());
        in_wind.any(|copy| self.caches.has_transforms || is_cache(copy))
    }

    /// Merges every copy into one asset with one clip.
    pub fn flatten(mut self, ignored: &mut Ignored) -> Result<Asset, String> {
        // Exporters add a dome to every file, and it is no part of a model.
        for light in self.lights.iter().filter(|light| light.emitter.kind != LuxKind::Dome) {
            ignored
                .at_prim(&light.path)
                .leave_out("the lights of a stage that is cooked, or used as an asset");
        }
        for volume in &self.volumes {
            ignored
                .at_prim(&volume.path)
                .leave_out("the volumes of a stage that is cooked, or used as an asset");
        }
        if let Some(copy) = self.copies.iter().find(|copy| !copy.keys.is_empty()) {
            ignored
                .at_prim(&copy.path)
                .leave_out("the `tetrace:` primvars of a stage that is cooked, or used as an asset");
        }
        copy::fold_all_primvars(&mut self.models, &mut self.copies, self.timeline)?;
        let models: Vec<&Asset> = self.models.iter().map(|(_, asset)| asset).collect();
        let copies: Vec<PlacedModel> = self
            .copies
            .into_iter()
            .map(|copy| PlacedModel {
                model: copy.model,
                clip: copy.clip,
                path: Some(copy.path),
                transform: copy.transform,
            })
            .collect();
        let mut asset = merge::merge(&models, &copies, self.timeline)?;

        // Keys hide a copy by shrinking it to a point, which leaves the widths of its curves.
        if asset.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_keys() && mesh.has_curves()) {
            for copy in copies.iter().filter(|copy| models[copy.model].has_curves()) {
                if self.timeline.times().any(|time| copy.transform.at(time).is_none()) {
                    let mut ignored = ignored.at_prim(copy.path.as_deref().unwrap_or_default());
                    ignored.approximate(
                        "hidden curves and points in an asset with keys, which shrink to one dot",
                    );
                }
            }
        }

        // A cycle whose last frame repeats its first would otherwise show that pose twice.
        if self.timeline.frames > 1 && ends_as_it_starts(&asset) {
            asset.rig.clips[0].duration -= self.timeline.fps.recip();
        }
        Ok(asset)
    }
}

/// Whether an asset moves by its nodes and joints alone, and its first clip ends in the pose that it starts in.
fn ends_as_it_starts(asset: &Asset) -> bool {
    !asset.rig.clips.is_empty()
        && asset.deforming.iter().all(|mesh| mesh.binding.has_joints())
        && asset.rig.is_seamless(0, asset.extent(None, 0.0).size().length())
}

/// Puts an object's path before an error. An error that starts with a path comes from a prototype, and keeps the
/// path that it has. The empty path of an Alembic archive's top object is left out.
pub(super) fn error_at(path: &str, cause: String) -> String {
    if cause.starts_with('/') || path.is_empty() { cause } else { format!("{path}: {cause}") }
}
