//! The keys of `[stage]` and `[[stage.edit]]`.

use super::camera::CameraEdit;
use super::lights::LightEdit;
use super::{Material, Push, Subdivide, Tint, Varying, Visibility, VolumeEdit, WindChoice};
use crate::asset::Scheme;
use crate::import::VariantChoice;
use crate::scene::Mode;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A USD or Alembic file, with its copies, cameras and lights.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// The USD or Alembic file.
    pub file: PathBuf,
    /// The path or the name of the camera. The default is that of the stage's RenderSettings, or else its first.
    pub camera: Option<String>,
    /// With `false`, the stage's lights are left out. By default they are used, and an unlit stage gets daylight.
    pub lights: Option<bool>,
    /// Changes to the stage, which are applied in order.
    #[serde(default)]
    pub edit: Vec<StageEdit>,
}

/// Changes what the stage has at or under a path. A copy also counts if its prototype is there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageEdit {
    /// A path in the stage. It may have `*` and `?`, and must match something.
    pub path: String,
    /// The variant to choose from each named variant set of the prims there, as in `{ season = "autumn" }`.
    #[serde(default)]
    pub variants: BTreeMap<String, String>,
    /// Changes to lights and domes.
    pub light: Option<LightEdit>,
    /// Changes to volumes.
    pub volume: Option<VolumeEdit>,
    /// Changes to the camera.
    pub camera: Option<CameraEdit>,
    /// The wind that bends the copies: `true` for the shot's `[wind]`, or one of their own.
    pub wind: Option<WindChoice>,
    /// Which copies in wind bend as one plant: `auto`, which is the default, `separate`, `one`, or a path, each of
    /// whose matches is a plant.
    pub plants: Option<String>,
    /// Makes the copies push aside the grass that stands in a physical wind: `true`, or a radius in metres.
    pub push: Option<Push>,
    /// The seconds into its own motion at which a copy starts. It does not change where the stage moves the copy.
    pub time_offset: Option<Varying>,
    /// How fast a copy's own motion plays. It does not change where the stage moves the copy.
    pub speed: Option<Varying>,
    /// Multiplies the base colour.
    pub tint: Option<Tint>,
    /// Chooses the random values, along with each copy's path and id. The default is 0.
    pub seed: Option<u64>,
    /// Hides the copies from some kinds of ray, as in `{ camera = false }`.
    #[serde(default)]
    pub visible: Visibility,
    /// With `true`, the camera sees a hole with RGBA at 0. The copies still cast shadows and show in reflections.
    #[serde(default)]
    pub holdout: bool,
    /// With `true`, the camera sees black, as opaque as the share of direct light that is blocked there.
    #[serde(default)]
    pub shadow_catcher: bool,
    /// How the copies' models are traced when they deform. It holds for every copy of those models.
    pub mode: Option<Mode>,
    /// A cage's worst error may be this fraction of its mesh's diagonal. It holds for every copy of those models.
    pub tolerance: Option<f64>,
    /// The most tets that a cage may have. It holds for every copy of those models.
    pub tets: Option<u32>,
    /// Subdivides the copies' models: to a level from 0 to 12, or with `true` as finely as the shot needs.
    pub subdivide: Option<Subdivide>,
    /// The scheme that all their faces are subdivided by. The default is each mesh's own.
    pub scheme: Option<Scheme>,
    /// Changes to materials, by name, or to all of them by `"*"`. They hold for every copy of those models.
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
}

impl Stage {
    /// The variants that its edits choose, in order.
    pub fn variant_choices(&self) -> Vec<VariantChoice> {
        let mut choices = Vec::new();
        for edit in &self.edit {
            for (set, variant) in edit.variants.clone() {
                choices.push(VariantChoice { path: edit.path.clone(), set, variant });
            }
        }
        choices
    }
}

impl StageEdit {
    /// Whether its copies play their own motion by a clock of their own, as wind needs too.
    pub fn retimes(&self) -> bool {
        self.wind.is_some_and(WindChoice::blows) || self.sets_clock()
    }

    pub fn subdivides(&self) -> bool {
        self.subdivide.is_some() || self.scheme.is_some()
    }

    pub fn sets_clock(&self) -> bool {
        self.time_offset.is_some() || self.speed.is_some()
    }

    /// Whether its path must select copies. That holds unless it only changes lights, the camera or variants.
    pub fn is_for_copies(&self) -> bool {
        let is_for_others = self.light.is_some()
            || self.volume.is_some()
            || self.camera.is_some()
            || !self.variants.is_empty();
        let varies_copies =
            self.wind.is_some() || self.time_offset.is_some() || self.speed.is_some() || self.tint.is_some();
        let sets_flags = self.visible != Visibility::default()
            || self.holdout
            || self.shadow_catcher
            || self.push.is_some()
            || self.plants.is_some();
        let changes_models = self.mode.is_some()
            || self.tolerance.is_some()
            || self.tets.is_some()
            || self.subdivides()
            || !self.materials.is_empty();
        !is_for_others || varies_copies || sets_flags || changes_models
    }
}
