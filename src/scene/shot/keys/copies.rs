//! The keys that make copies: `[[place]]` and `[[scatter]]`.
//!
//! `Entry` and `StageEdit` each declare the keys that they share, since serde cannot both flatten a struct into
//! another and refuse unknown keys with a list of the known ones.

use super::{Amount, Color, Number, Push, Share, TraitValue, Triple, WindChoice};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A `place`, which makes one copy of an asset, or a `scatter`, which makes many.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The name of one of the shot's `assets`.
    pub asset: String,
    /// A label for messages, reports and mattes. The default is the asset's name.
    pub name: Option<String>,
    /// Where the copy is, or the centre of a scatter's `area`. With `on`, its Y is a height above the ground.
    pub position: Option<Triple>,
    /// Degrees about Y, or `[x, y, z]` applied in that order. With `count`, the default is any angle about Y.
    pub rotation: Option<Varying>,
    /// One factor for all axes, or `[x, y, z]`. The default is 1.
    pub scale: Option<Varying>,
    /// Multiplies the base colour.
    pub tint: Option<Tint>,
    /// Values for traits in the asset's `variety`, by their names. Those that are left out are drawn at random.
    #[serde(default)]
    pub variety: BTreeMap<String, TraitValue>,
    /// Hides the copies from some kinds of ray, as in `{ camera = false }`.
    #[serde(default)]
    pub visible: Visibility,
    /// With `true`, the camera sees a hole with RGBA at 0. The copies still cast shadows and show in reflections.
    #[serde(default)]
    pub holdout: bool,
    /// With `true`, the camera sees black, as opaque as the share of direct light that is blocked there.
    #[serde(default)]
    pub shadow_catcher: bool,
    /// The clip that plays, in a loop. The default is the asset's first.
    pub clip: Option<Clips>,
    /// The seconds into its clip at which a copy starts. The default is 0 or, with `count`, anywhere in the clip.
    pub time_offset: Option<Varying>,
    /// How fast the clip plays. The default is 1.
    pub speed: Option<Varying>,
    /// The wind that bends the copies: `true` for the shot's `[wind]`, or one of their own.
    pub wind: Option<WindChoice>,
    /// Makes the copies push aside the grass that stands in a physical wind: `true`, or a radius in metres.
    pub push: Option<Push>,
    /// How many copies a scatter makes. Raising it leaves the earlier copies where they are.
    pub count: Option<u64>,
    /// A scatter's widths in X and Z, around `position`. With `on`, the default is all of the ground.
    pub area: Option<[Amount; 2]>,
    /// Chooses a scatter's random values. The default is the entry's number.
    pub seed: Option<u64>,
    /// A CSV or PLY file with a row for each copy of a scatter, instead of `count`.
    pub table: Option<PathBuf>,
    /// The ground to stand on: the name or the asset of an earlier entry, or a path in the stage.
    pub on: Option<String>,
    /// How far a copy leans with its ground. The default, 0, stays upright.
    pub align: Option<Share>,
    /// A grey image stretched over a scatter's area, with −Z at its top. Copies are as dense as it is bright.
    pub density: Option<PathBuf>,
    /// The least distance in X and Z between a scatter's copies. The default is 0.
    pub spacing: Option<Amount>,
    /// Makes a copy walk this way, instead of `rotation`. It is in degrees, where 0 is +Z and 90 is +X.
    pub heading: Option<Varying>,
    /// The units a second that a clip covers, before `scale` and `speed`. By default it is measured from the clip.
    pub pace: Option<Pace>,
    /// A CSV or PLY file with the keys of a scatter's agents, instead of `count`.
    pub tracks: Option<PathBuf>,
    /// Curves for a scatter's `count` of agents to flow along, each as its points. One that ends where it starts is closed.
    pub curves: Option<Vec<Vec<Triple>>>,
    /// How wide the flow along `curves` is. The default is 0.
    pub width: Option<Amount>,
    /// The seconds in which an agent on `tracks` changes its clip. The default is 0.3.
    pub crossfade: Option<Amount>,
    /// With `false`, an agent's legs stay as its clips have them, even in turns and on slopes.
    pub plant_feet: Option<bool>,
}

/// A value that may differ from copy to copy, or from axis to axis.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, a range [low, high] in a scatter, or [x, y, z]")]
pub enum Varying {
    /// The same number for every copy.
    One(Number),
    /// `[low, high]`, between which each copy gets a random number. A `place` takes no range.
    Range([Number; 2]),
    /// `[x, y, z]`, for `rotation` and `scale` only.
    Axes(Triple),
}

/// A colour that multiplies the base colour, and may differ from copy to copy.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a colour [r, g, b] that is not negative, or two of them in a scatter"
)]
pub enum Tint {
    /// The same colour for every copy.
    One(Color),
    /// Two colours, of which each copy gets a random mix. A `place` takes only one.
    Between([Color; 2]),
}

/// The clip that a copy plays.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a clip's name, or a list of names in a scatter")]
pub enum Clips {
    /// The name of the clip that every copy plays.
    One(String),
    /// Names of clips, of which each copy plays a random one. A `place` takes no list.
    Any(Vec<String>),
}

/// How fast clips cover the ground.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a table with a number for each of some clips")]
pub enum Pace {
    /// The same for every clip.
    One(Number),
    /// By a clip's name, as in `{ Walk = 1.4, Wave = 0 }`. The other clips are measured.
    ByClip(std::collections::BTreeMap<String, Number>),
}

/// The kinds of ray that see a copy. Each does by default.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Visibility {
    /// With `false`, the camera does not see the copy.
    pub camera: Option<bool>,
    /// With `false`, shadow rays pass through the copy. To cast no shadow at all, it must hide from `diffuse` too.
    pub shadow: Option<bool>,
    /// With `false`, diffuse bounces pass through the copy.
    pub diffuse: Option<bool>,
    /// With `false`, the copy does not show in reflections.
    pub specular: Option<bool>,
    /// With `false`, the copy does not show through glass or translucent surfaces.
    pub transmission: Option<bool>,
}
