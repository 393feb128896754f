//! The keys of a shot file, as they are written. docs/shots.md describes them at length.
//!
//! Each value is checked as it is parsed, so that an error can show its line.
//!
//! Users see what is declared here. The doc comments on the types and their fields are the descriptions in the JSON
//! Schema, and the names of the types appear in that and in errors. After a change, run
//! `tetrace schema > docs/shot.schema.json`.

mod assets;
mod camera;
mod copies;
mod lights;
mod material;
mod media;
mod render;
mod stage;
mod texture;
mod values;
mod variety;
mod wind;

pub use assets::*;
pub use camera::*;
pub use copies::{Clips, Entry, Pace, Tint, Varying, Visibility};
pub use lights::*;
pub use material::*;
pub use media::*;
pub use render::{FramesText, Render};
pub use stage::{Stage, StageEdit};
pub use texture::*;
pub use values::{Amount, Angle, Color, Number, Positive, Share, Sweep, Triple};
pub use variety::{Grip, Names, Prop, Trait, TraitValue};
pub use wind::{LocalWind, LocalWindType, Push, ShotWind, Wind, WindChoice};

use crate::error;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;

/// A shot names assets, places copies of them, and sets the camera and the lights.
///
/// Space is Y-up and right-handed, angles are in degrees, and paths are relative to the shot file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "A Tetrace shot")]
pub struct ShotFile {
    /// Frames a second. The default is the stage's rate, or else 24.
    pub fps: Option<Positive>,
    /// The frame at time zero. The default is the stage's first frame, or else 1.
    pub first_frame: Option<i32>,
    /// How the frames are rendered and written.
    #[serde(default)]
    pub render: Render,
    /// A USD or Alembic file that the shot starts from and adds to.
    pub stage: Option<Stage>,
    /// The camera. Without it, the stage's camera is used, or else one is aimed at all the copies.
    pub camera: Option<Camera>,
    /// The light that comes from all around. It replaces the stage's dome light.
    pub environment: Option<Environment>,
    /// The lights, which are added to the stage's.
    #[serde(default)]
    pub light: Vec<Light>,
    /// Haze, fog and aerial perspective.
    pub atmosphere: Option<Atmosphere>,
    /// Clouds, smoke and fire from OpenVDB files, which are added to the stage's.
    #[serde(default)]
    pub volume: Vec<Volume>,
    /// The physical wind that the copies with `wind = true` stand in, and local winds.
    pub wind: Option<ShotWind>,
    /// The assets that can be placed and scattered, by name.
    #[serde(default)]
    pub assets: BTreeMap<String, Asset>,
    /// Each entry makes one copy of an asset.
    #[serde(default)]
    pub place: Vec<Entry>,
    /// Each entry makes `count` copies of an asset at random, or one for each row of a `table`.
    #[serde(default)]
    pub scatter: Vec<Entry>,
}

/// The JSON Schema of shot files. It is in draft 7, which the TOML plug-ins of editors read.
pub fn schema() -> String {
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<ShotFile>();
    format!("{:#}", schema.as_value())
}

/// Parses a whole shot file, or one of its tables.
pub fn parse<Keys: DeserializeOwned>(text: &str) -> Result<Keys, String> {
    toml::from_str(text).map_err(|cause| {
        let mut report = cause.to_string();
        if let Some(reworded) = reword_unknown_name(cause.message()) {
            report = report.replace(cause.message(), &reworded);
        }
        report.trim_end().to_owned()
    })
}

/// The same for text that Tetrace has made. An error has only its last line, since those before it point into that text.
pub fn parse_generated<Keys: DeserializeOwned>(text: &str) -> Result<Keys, String> {
    parse(text).map_err(|report| report.lines().last().unwrap_or_default().to_owned())
}

/// If serde's message is about an unknown field or variant, says that in a shot's terms and suggests a known one.
fn reword_unknown_name(message: &str) -> Option<String> {
    if !message.starts_with("unknown ") {
        return None;
    }
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };

    // Serde puts the unknown name in backticks, and then each known one.
    let mut quoted_names = message.split('`').skip(1).step_by(2);
    let unknown = quoted_names.next()?;
    Some(format!("unknown {kind} `{unknown}`; {}", error::suggest(unknown, quoted_names)))
}
