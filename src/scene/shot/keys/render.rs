//! The keys of `[render]`.

use super::{Amount, Number, Positive, Share};
use crate::color::ColorSpace;
use crate::scene::{Compression, Denoise, Filter, Frames, Pass, Size, ViewTransform};
use schemars::JsonSchema;
use serde::Deserialize;

/// How the frames are rendered and written.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Render {
    /// The picture's `[width, height]` in pixels. The default is the stage's, or else `[1280, 720]`.
    #[schemars(with = "Option<[u32; 2]>")]
    pub size: Option<Size>,
    /// A pixel's width over its height, such as 2 for an anamorphic plate. The default is the stage's, or else 1.
    pub pixel_aspect: Option<Positive>,
    /// The path or the name of the stage's RenderProduct or RenderSettings to render. The default is the first
    /// product of the settings that the stage names, or of its only ones.
    pub product: Option<String>,
    /// Samples a pixel. The default is 64.
    pub spp: Option<u32>,
    /// How often a path may scatter, where 1 is direct light alone. The default is 8.
    pub bounces: Option<u32>,
    /// The shot's frames. The default is the stage's frames, or else `first_frame` alone.
    #[schemars(with = "Option<FramesText>")]
    pub frames: Option<Frames>,
    /// Chooses the noise, and never moves a copy. The default is 0.
    pub seed: Option<u64>,
    /// How long the shutter is open, in frames, centred on the frame. The default is the shutter of a USD camera, or
    /// else 0, for no motion blur.
    pub shutter: Option<Amount>,
    /// With `true`, the environment lights the shot but leaves RGBA at 0 where the camera sees it.
    pub transparent: Option<bool>,
    /// The exposure of previews, in stops. The default is 0.
    pub exposure: Option<Number>,
    /// The stops by which the frames themselves are brightened, on top of a USD camera's exposure. The default is 0.
    pub film_exposure: Option<Number>,
    /// The pixels by which a coarser level of detail may stray. The default is 0.5, and 0 uses none.
    pub lod: Option<Amount>,
    /// The megabytes that copies too close for any cage may take in exact mode. The default is 256.
    pub exact_memory: Option<Amount>,
    /// The megabytes that the cages of all plants in a physical wind may take. The default is 6000.
    pub cage_memory: Option<Amount>,
    /// The triangles that subdivision and displacement may add to all assets whose level is not fixed. The default is 4,000,000.
    pub triangle_budget: Option<u64>,
    /// The megabytes that textures may take on each device. No pixel depends on it. The default is 4000.
    pub texture_memory: Option<Amount>,
    /// The pixels to render: `[left, top, right, bottom]` from the top left. The last two are just outside.
    pub crop: Option<[u32; 4]>,
    /// Pixels to render beyond each side of the picture, or of the crop. The default is 0.
    pub overscan: Option<u32>,
    /// The pixel filter. The default is `"blackman-harris"`.
    pub filter: Option<Filter>,
    /// The pixel filter's whole width, in pixels. The default is 3, or 1 for the box.
    pub filter_width: Option<Positive>,
    /// A pixel stops once its standard error is below this times the root of its brightness. Try 0.01.
    /// The default is 0, for no adaptive sampling.
    pub noise: Option<Amount>,
    /// The samples that every pixel gets before it may stop. The default is a sixteenth of `spp`, and at least 16.
    pub min_spp: Option<u32>,
    /// Seconds of sampling for each frame. Such a frame depends on the machine that renders it.
    pub time_limit: Option<Positive>,
    /// A limit like `bounces`, on diffuse bounces alone. It must be 1 to 1024.
    pub diffuse_bounces: Option<u32>,
    /// A limit like `bounces`, on specular bounces alone. It must be 1 to 1024.
    pub specular_bounces: Option<u32>,
    /// A limit like `bounces`, on transmission alone. It must be 1 to 1024.
    pub transmission_bounces: Option<u32>,
    /// The most that light which has scattered once may add to a sample.
    pub clamp_direct: Option<Positive>,
    /// The most that light which has scattered more than once may add to a sample.
    pub clamp_indirect: Option<Positive>,
    /// The passes to write beside the beauty, such as `["depth", "normal"]`.
    #[serde(default)]
    pub aov: Vec<Pass>,
    /// The denoiser. The default is `"off"`.
    pub denoise: Option<Denoise>,
    /// With `true`, the denoiser also takes the alpha, the splits and the groups of lights, which then add up to the denoised beauty.
    pub denoise_passes: Option<bool>,
    /// The most samples in a pixel of a `--deep` file, from 2 to 256. Each takes 24 bytes on the device. The default is 16.
    pub deep_samples: Option<u32>,
    /// The share of its depth that a deep sample may span, while its pixel has room for more. The default is 0.01.
    pub deep_tolerance: Option<Share>,
    /// The linear colour space that is rendered in and written. The default is `"rec709"`.
    pub color_space: Option<ColorSpace>,
    /// With `true`, colours are written as 16-bit floats. Data passes are always 32-bit.
    pub half: Option<bool>,
    /// The EXR's compression. The default is `"zip"`.
    pub compression: Option<Compression>,
    /// The view transform of previews: `"srgb"`, `"aces"`, `"ocio"` for the OCIO config's default, or one of its views
    /// as `"DISPLAY/VIEW"`. The default is `"srgb"`, or `"aces"` for ACEScg.
    #[schemars(with = "Option<String>")]
    pub view: Option<ViewTransform>,
}

/// A frame number, or frames in quotes such as `"1-48"` or `"1001-1100x2,1200"`.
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
