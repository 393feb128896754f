//! The keys of `[environment]` and `[[light]]`.

use super::{Amount, Angle, Color, Number, Positive, Share, Triple};
use crate::color::ColorSpace;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// The light that comes from all around: a plain colour, an image or physical daylight.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    /// The environment's radiance, or what multiplies the image or the daylight. The default is white.
    pub color: Option<Color>,
    /// A latitude-longitude `.hdr`, `.exr`, TIFF or `.tx` image, whose centre faces −Z.
    pub file: Option<PathBuf>,
    /// The image's colour space. The default is the file's own, or else `"rec709"`.
    pub color_space: Option<ColorSpace>,
    /// Multiplies `color`. The default is 1.
    pub intensity: Option<Amount>,
    /// Turns the image about Y, in degrees.
    pub rotation: Option<Number>,
    /// A physical sun and sky, instead of a `file`.
    pub daylight: Option<Daylight>,
    /// Its group in the `lights` pass. The default is `sky`.
    pub group: Option<String>,
    /// What it shines on. By default that is everything.
    pub light_link: Option<Link>,
    /// What casts its shadows. By default everything does.
    pub shadow_link: Option<Link>,
}

/// A set of copies and volumes. Each name is an entry's or a volume's `name`, an asset, or a path in the stage.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// Only these are in the set. By default everything is, and the atmosphere too.
    pub include: Option<Vec<String>>,
    /// These are not in it.
    #[serde(default)]
    pub exclude: Vec<String>,
}

/// A physical sun and sky. An irradiance of 1 is 25,000 lux.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Daylight {
    /// The sun's height above the horizon, from 0 to 90 degrees.
    pub elevation: Number,
    /// The sun's bearing, in degrees from −Z towards +X. The default is 0.
    pub azimuth: Option<Number>,
    /// How hazy the air is, from 1, the clearest, to 10. The default is 3.
    pub turbidity: Option<Number>,
    /// The albedo of the land below the horizon. The default is 0.2.
    pub ground: Option<Share>,
    /// The sun's group in the `lights` pass. The default is `sun`.
    pub group: Option<String>,
}

/// The shape of a light.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LightType {
    Sun,
    Point,
    Spot,
    Sphere,
    Rectangle,
}

/// A light. Its `type` decides which of the other keys it takes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Light {
    /// The light's shape.
    pub r#type: LightType,
    /// The light's colour. The default is white.
    pub color: Option<Color>,
    /// A sun's irradiance, or any other light's irradiance at one unit. The default is 1.
    pub intensity: Option<Amount>,
    /// Where the light is. Every type but a sun needs it.
    pub position: Option<Triple>,
    /// The way that the light travels. A sun, a spot and a rectangle need it.
    pub direction: Option<Triple>,
    /// The way that a rectangle's height runs. The default is `[0, 1, 0]`.
    pub up: Option<Triple>,
    /// The full width in degrees of a sun's disc, 0.53 by default, or of a spot's cone, 90 by default.
    pub angle: Option<Angle>,
    /// The width in degrees of the part of a spot's cone that is at full strength. The default is 0.
    pub inner_angle: Option<Angle>,
    /// A sphere's radius. A larger light is softer, and no brighter.
    pub radius: Option<Positive>,
    /// A rectangle's `[width, height]`. A larger light is softer, and no brighter.
    pub size: Option<[Positive; 2]>,
    /// With `true`, the camera sees this sun, sphere or rectangle.
    pub visible: Option<bool>,
    /// Its group in the `lights` pass, such as `key` for the channels `light_key.R` and so on. The default is `other`.
    pub group: Option<String>,
    /// What it shines on. By default that is everything.
    pub light_link: Option<Link>,
    /// What casts its shadows. By default everything does.
    pub shadow_link: Option<Link>,
    /// Keyframes, in rising order. Each value follows a smooth curve through the keyframes that give it.
    #[serde(default)]
    pub key: Vec<LightKey>,
}

/// A keyframe of a light.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LightKey {
    /// The frame at which the light has these values. It need not be whole.
    pub frame: Number,
    /// Where the light is.
    pub position: Option<Triple>,
    /// The way that the light travels.
    pub direction: Option<Triple>,
}

/// Changes to a stage's lights and domes. A key replaces that one value, in every frame, and leaves all the others.
///
/// Values mean what they do in UsdLux, and lengths are in the light's own space.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LightEdit {
    /// With `false`, the light is left out.
    pub enabled: Option<bool>,
    /// The light's radiance.
    pub intensity: Option<Amount>,
    /// Multiplies the intensity, and so keeps its animation.
    pub gain: Option<Amount>,
    /// The stops by which the light is brighter than its intensity.
    pub exposure: Option<Number>,
    /// The light's colour, which multiplies any image.
    pub color: Option<Color>,
    /// A colour temperature in kelvins, which multiplies the colour. 6500 is white.
    pub temperature: Option<Positive>,
    /// With `true`, the radiance is divided by the light's size.
    pub normalize: Option<bool>,
    /// Multiplies what the light adds to diffuse and translucent surfaces.
    pub diffuse: Option<Amount>,
    /// Multiplies what the light adds to reflections and refractions.
    pub specular: Option<Amount>,
    /// With `false`, nothing casts a shadow in this light.
    pub shadows: Option<bool>,
    /// The share of the light that reaches into its shadows.
    pub shadow_color: Option<Color>,
    /// Whether the camera sees the light. By default it sees only domes.
    pub visible: Option<bool>,
    /// The radius of a sphere, a disc or a cylinder.
    pub radius: Option<Amount>,
    /// A rectangle's width.
    pub width: Option<Amount>,
    /// A rectangle's height.
    pub height: Option<Amount>,
    /// A cylinder's length.
    pub length: Option<Amount>,
    /// The full width of a distant light's disc, in degrees.
    pub angle: Option<Amount>,
    /// The degrees from the light's axis to the edge of its cone. 180 is no cone.
    pub cone_angle: Option<Amount>,
    /// The share of that angle over which the cone fades.
    pub cone_softness: Option<Share>,
    /// The power of the cosine by which the light fades away from its axis.
    pub focus: Option<Amount>,
    /// The colour that it fades to.
    pub focus_tint: Option<Color>,
    /// An IES profile, or `""` for none.
    pub profile: Option<PathBuf>,
    /// The image of a dome or a rectangle, or `""` for none.
    pub file: Option<PathBuf>,
    /// Turns a dome or a distant light about Y from where the stage has it, in degrees.
    pub rotation: Option<Number>,
    /// The dome's own axis that the top of its image is on.
    pub pole: Option<PoleAxis>,
    /// Its group in the `lights` pass. The default is `other`, or `sky` for a dome.
    pub group: Option<String>,
    /// What it shines on, in place of its `collection:lightLink`.
    pub light_link: Option<Link>,
    /// What casts its shadows, in place of its `collection:shadowLink`.
    pub shadow_link: Option<Link>,
}

/// An axis of a dome.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PoleAxis {
    Y,
    Z,
}
