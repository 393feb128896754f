//! The keys of an asset's `variety`, and the values that an entry gives its traits.

use super::{Amount, Color, Material, Number, Share, TextureKey, Triple, Varying};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// One way in which an asset's copies differ. It has one of `colors`, `between`, `textures`, `looks`, `parts`, `props`
/// and `morph`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trait {
    /// The materials that `colors`, `between`, `textures` or `looks` change.
    pub material: Option<Names>,
    /// A palette, from which each copy takes its base colour. Textures and vertex colours still multiply it.
    pub colors: Option<Vec<Color>>,
    /// Two colours, of which each copy's base colour is a random mix.
    pub between: Option<[Color; 2]>,
    /// Textures of the base colour, of which each copy has one.
    pub textures: Option<Vec<TextureKey>>,
    /// Named changes to the material, of which each copy has one.
    pub looks: Option<BTreeMap<String, Material>>,
    /// Meshes, nodes or materials of the asset, of which each copy has one. Those in an inner list go together.
    pub parts: Option<Vec<Names>>,
    /// Other assets, of which each copy holds one.
    pub props: Option<Vec<Prop>>,
    /// The joint or the node that holds the props.
    pub joint: Option<String>,
    /// Where a prop is from its joint, along the joint's axes and in the asset's units.
    pub position: Option<Triple>,
    /// How a prop is turned on its joint: degrees about Y, or `[x, y, z]` applied in that order.
    pub rotation: Option<Varying>,
    /// A prop's scale: one factor for all axes, or `[x, y, z]`.
    pub scale: Option<Varying>,
    /// A morph target or blend shape, to whose weight each copy adds its own.
    pub morph: Option<String>,
    /// The least and the greatest weight that a copy adds. The default is `[0, 1]`.
    pub range: Option<[Number; 2]>,
    /// The share of copies that have any of the `parts`, `props`, `textures` or `looks`. The default is 1.
    pub chance: Option<Share>,
    /// How often each item of the list is chosen, against the others. By default all are as likely.
    pub odds: Option<Vec<Amount>>,
}

/// One name, or several.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
pub enum Names {
    One(String),
    Several(Vec<String>),
}

impl Names {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// An asset that a joint holds.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected an asset's name, or a table with `asset` and any of `joint`, `position`, `rotation` and `scale`"
)]
pub enum Prop {
    /// The name of one of the shot's `assets`.
    Asset(String),
    /// The same, with its own way of being held.
    Table(Grip),
}

/// A prop and how it is held. What is left out is as its trait says.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grip {
    /// The name of one of the shot's `assets`.
    pub asset: String,
    /// The joint or the node that holds it.
    pub joint: Option<String>,
    /// Where it is from its joint, along the joint's axes and in the holder's units.
    pub position: Option<Triple>,
    /// Degrees about Y, or `[x, y, z]` applied in that order.
    pub rotation: Option<Varying>,
    /// One factor for all axes, or `[x, y, z]`.
    pub scale: Option<Varying>,
}

/// What an entry's copies have of one trait.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected true, false, a number, a name, a colour [r, g, b], a range [low, high] or a list of names"
)]
pub enum TraitValue {
    /// With `true`, each copy has one of the trait's items, and with `false` none.
    Any(bool),
    /// A morph's weight, a mix from 0 to 1 `between` two colours, or an item's number, where 1 is the first and 0 none.
    Number(Number),
    /// An item's name, `"none"`, or an sRGB colour such as `"#ff8800"`.
    Name(String),
    /// A colour.
    Color(Color),
    /// `[low, high]`, between which each copy of a scatter gets a morph's weight.
    Range([Number; 2]),
    /// Names, of which each copy of a scatter gets one.
    Names(Vec<String>),
}

impl TraitValue {
    /// Whether it is a range or a list.
    pub fn is_random(&self) -> bool {
        matches!(self, Self::Range(_) | Self::Names(_))
    }
}
