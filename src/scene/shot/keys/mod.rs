//! The shot file's keys, as they are written. docs/shots.md gives their meanings.
//! Values are checked as they are parsed, so an error shows its line.

use crate::color::Space;
use crate::cook::{BindMethod, Resolution};
use crate::error::{self, ensure};
use crate::scene::{Compression, Denoise, Filter, Frames, Mode, Pass, Size, ViewTransform};
use glam::{DVec3, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Declares a number that must be in a range.
macro_rules! checked_number {
    ($name:ident, $expected:literal, $least:expr, $most:expr) => {
        #[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
        #[serde(try_from = "f64")]
        #[schemars(extend("minimum" = $least, "maximum" = $most))]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                ensure!(($least..=$most).contains(&value), "expected {}", $expected);
                Ok(Self(value))
            }
        }
    };
}
checked_number!(Number, "a number within ±1e15", -1e15, 1e15);
checked_number!(Amount, "a number from 0 to 1e15", 0.0, 1e15);
checked_number!(Positive, "a number from 1e-15 to 1e15", 1e-15, 1e15);
checked_number!(Share, "a number from 0 to 1", 0.0, 1.0);
checked_number!(Sweep, "an angle from 1 to 360 degrees", 1.0, 360.0);
checked_number!(Angle, "an angle from 0 to under 180 degrees", 0.0, 180_f64.next_down());

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Triple([Number; 3]);

impl From<Triple> for DVec3 {
    fn from(triple: Triple) -> Self {
        Self::from_array(triple.0.map(|number| number.0))
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Color([Amount; 3]);

impl From<Color> for Vec3 {
    fn from(color: Color) -> Self {
        Self::from_array(color.0.map(|amount| amount.0 as f32))
    }
}

impl Color {
    pub fn times(color: Option<Self>, intensity: Option<Amount>) -> Vec3 {
        color.map_or(Vec3::ONE, Vec3::from) * intensity.map_or(1.0, |amount| amount.0 as f32)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, a range [low, high] in a scatter, or [x, y, z]")]
pub enum Varying {
    One(Number),
    Range([Number; 2]),
    Axes(Triple),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a colour [r, g, b] that is not negative, or two of them in a scatter"
)]
pub enum Tint {
    One(Color),
    Between([Color; 2]),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a width above 0, or [width, height]")]
pub enum FilmBack {
    Width(Positive),
    Both([Positive; 2]),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a clip's name, or a list of names in a scatter")]
pub enum Clips {
    One(String),
    Any(Vec<String>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a frame number, or frames in quotes such as \"1-48\"")]
pub enum FramesText {
    One(i32),
    List(String),
}

impl TryFrom<FramesText> for Frames {
    type Error = String;

    fn try_from(text: FramesText) -> Result<Self, String> {
        match text {
            FramesText::One(frame) => Ok(Self::span(frame, 1)),
            FramesText::List(list) => list.parse(),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "[u32; 3]")]
pub struct Grid(pub Resolution);

impl TryFrom<[u32; 3]> for Grid {
    type Error = String;

    fn try_from(cells: [u32; 3]) -> Result<Self, String> {
        Resolution::cells(cells).map(Self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "A Tetrace shot")]
pub struct ShotFile {
    pub fps: Option<Positive>,
    pub first_frame: Option<i32>,
    #[serde(default)]
    pub render: Render,
    pub stage: Option<Stage>,
    pub camera: Option<Camera>,
    pub environment: Option<Environment>,
    #[serde(default)]
    pub light: Vec<Light>,
    #[serde(default)]
    pub assets: BTreeMap<String, Asset>,
    #[serde(default)]
    pub place: Vec<Entry>,
    #[serde(default)]
    pub scatter: Vec<Entry>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Render {
    #[schemars(with = "Option<[u32; 2]>")]
    pub size: Option<Size>,
    pub spp: Option<u32>,
    pub bounces: Option<u32>,
    #[schemars(with = "Option<FramesText>")]
    pub frames: Option<Frames>,
    pub seed: Option<u64>,
    pub shutter: Option<Amount>,
    pub transparent: Option<bool>,
    pub exposure: Option<Number>,
    pub lod: Option<Amount>,
    pub crop: Option<[u32; 4]>,
    pub overscan: Option<u32>,
    pub filter: Option<Filter>,
    pub filter_width: Option<Positive>,
    pub noise: Option<Amount>,
    pub min_spp: Option<u32>,
    pub time_limit: Option<Positive>,
    pub diffuse_bounces: Option<u32>,
    pub specular_bounces: Option<u32>,
    pub transmission_bounces: Option<u32>,
    pub clamp_direct: Option<Positive>,
    pub clamp_indirect: Option<Positive>,
    #[serde(default)]
    pub aov: Vec<Pass>,
    pub denoise: Option<Denoise>,
    pub color_space: Option<Space>,
    pub half: Option<bool>,
    pub compression: Option<Compression>,
    pub view: Option<ViewTransform>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Camera {
    pub position: Option<Triple>,
    pub look_at: Option<Triple>,
    pub up: Option<Triple>,
    pub file: Option<PathBuf>,
    pub number: Option<usize>,
    pub fov: Option<Angle>,
    pub focal_length: Option<Positive>,
    pub film_back: Option<FilmBack>,
    pub orthographic: Option<Positive>,
    pub fisheye: Option<Sweep>,
    #[serde(default)]
    pub panorama: bool,
    pub f_stop: Option<Positive>,
    pub aperture: Option<Amount>,
    pub focus_distance: Option<Positive>,
    #[serde(default)]
    pub key: Vec<CameraKey>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CameraKey {
    pub frame: Number,
    pub position: Option<Triple>,
    pub look_at: Option<Triple>,
    pub up: Option<Triple>,
    pub fov: Option<Angle>,
    pub focal_length: Option<Positive>,
    pub orthographic: Option<Positive>,
    pub focus_distance: Option<Positive>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    pub color: Option<Color>,
    pub file: Option<PathBuf>,
    pub color_space: Option<Space>,
    pub intensity: Option<Amount>,
    pub rotation: Option<Number>,
    pub daylight: Option<Daylight>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Daylight {
    pub elevation: Number,
    pub azimuth: Option<Number>,
    pub turbidity: Option<Number>,
    pub ground: Option<Share>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LightType {
    Sun,
    Point,
    Spot,
    Sphere,
    Rectangle,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Light {
    pub r#type: LightType,
    pub color: Option<Color>,
    pub intensity: Option<Amount>,
    pub position: Option<Triple>,
    pub direction: Option<Triple>,
    pub up: Option<Triple>,
    pub angle: Option<Angle>,
    pub inner_angle: Option<Angle>,
    pub radius: Option<Positive>,
    pub size: Option<[Positive; 2]>,
    pub visible: Option<bool>,
    #[serde(default)]
    pub key: Vec<LightKey>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LightKey {
    pub frame: Number,
    pub position: Option<Triple>,
    pub direction: Option<Triple>,
}

/// What it leaves out stays as the model has it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Material {
    pub base_color: Option<Color>,
    pub alpha: Option<Share>,
    pub metallic: Option<Share>,
    pub roughness: Option<Share>,
    pub specular: Option<Share>,
    pub specular_color: Option<Color>,
    pub ior: Option<Positive>,
    pub transmission: Option<Share>,
    pub thin: Option<bool>,
    pub attenuation_color: Option<Color>,
    pub attenuation_distance: Option<Positive>,
    pub translucency: Option<Share>,
    pub translucency_color: Option<Color>,
    pub sheen_color: Option<Color>,
    pub sheen_roughness: Option<Share>,
    pub clearcoat: Option<Share>,
    pub clearcoat_roughness: Option<Share>,
    pub emission: Option<Color>,
    pub emission_strength: Option<Amount>,
    pub textures: Option<bool>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Visibility {
    pub camera: Option<bool>,
    pub shadow: Option<bool>,
    pub diffuse: Option<bool>,
    pub specular: Option<bool>,
    pub transmission: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Asset {
    pub file: Option<PathBuf>,
    pub builtin: Option<String>,
    pub triangles: Option<u64>,
    #[schemars(with = "Option<[u32; 3]>")]
    pub grid: Option<Grid>,
    pub mode: Option<Mode>,
    pub tolerance: Option<f64>,
    pub tets: Option<u32>,
    pub binding: Option<BindMethod>,
    pub strain_limit: Option<f64>,
    pub drive: Option<PathBuf>,
    pub up: Option<Triple>,
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
    pub fps: Option<Positive>,
}

/// A `place` or a `scatter`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub asset: String,
    pub name: Option<String>,
    pub position: Option<Triple>,
    pub rotation: Option<Varying>,
    pub scale: Option<Varying>,
    pub tint: Option<Tint>,
    #[serde(default)]
    pub visible: Visibility,
    #[serde(default)]
    pub holdout: bool,
    #[serde(default)]
    pub shadow_catcher: bool,
    pub clip: Option<Clips>,
    pub time_offset: Option<Varying>,
    pub speed: Option<Varying>,
    pub wind: Option<Wind>,
    pub count: Option<u64>,
    pub area: Option<[Amount; 2]>,
    pub seed: Option<u64>,
    pub table: Option<PathBuf>,
    pub on: Option<String>,
    pub align: Option<Share>,
    pub density: Option<PathBuf>,
    pub spacing: Option<Amount>,
    pub heading: Option<Varying>,
    pub pace: Option<Number>,
}

/// A USD or Alembic file, with its copies, cameras and lights.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub file: PathBuf,
    pub camera: Option<String>,
    pub lights: Option<bool>,
    #[serde(default)]
    pub edit: Vec<StageEdit>,
}

/// Changes the stage's copies that are at or under a path, or whose prototype is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageEdit {
    pub path: String,
    pub wind: Option<Wind>,
    pub time_offset: Option<Varying>,
    pub speed: Option<Varying>,
    pub tint: Option<Tint>,
    pub seed: Option<u64>,
    #[serde(default)]
    pub visible: Visibility,
    #[serde(default)]
    pub holdout: bool,
    #[serde(default)]
    pub shadow_catcher: bool,
    pub mode: Option<Mode>,
    pub tolerance: Option<f64>,
    pub tets: Option<u32>,
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wind {
    pub strength: Amount,
    pub direction: Option<Triple>,
    pub frequency: Option<Amount>,
    pub gust_speed: Option<Positive>,
    pub gust_period: Option<Positive>,
    pub phase: Option<Number>,
}

/// In draft 7 of JSON Schema, which the TOML plug-ins of editors read.
pub fn schema() -> String {
    let schema =
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<ShotFile>();
    format!("{:#}", schema.as_value())
}

/// Parses a whole shot file, or one of its tables.
pub fn parse<Keys: serde::de::DeserializeOwned>(text: &str) -> Result<Keys, String> {
    toml::from_str(text).map_err(|cause| {
        // Serde quotes the unknown word, and then each known one.
        let (message, whole) = (cause.message(), cause.to_string());
        let mut words = message.split('`').skip(1).step_by(2);
        match words.next().filter(|_| message.starts_with("unknown ")) {
            Some(word) => {
                let kind = if message.starts_with("unknown field") { "key" } else { "value" };
                whole.replace(message, &format!("unknown {kind} `{word}`; {}", error::suggest(word, words)))
            }
            None => whole,
        }
        .trim_end()
        .to_owned()
    })
}
