//! The flags of `tetrace render`, which take the place of a shot's own settings.

use super::args::Subject;
use crate::color::Space;
use crate::error::{Error, Result};
use crate::scene::{
    Compression, Denoise, MAX_BOUNCES, MAX_SAMPLES, Pass, PassSet, Settings, Size, ViewTransform,
};
use clap::{Args, value_parser};
use std::path::PathBuf;

pub fn amount(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=1e15).contains(value))
        .ok_or("expected a number from 0 to 1e15".into())
}

fn stops(text: &str) -> Result<f32, String> {
    text.parse().ok().filter(|value: &f32| value.is_finite()).ok_or("expected a number of stops".into())
}

fn crop(text: &str) -> Result<[u32; 4], String> {
    let sides: Option<Vec<u32>> = text.split(',').map(|side| side.trim().parse().ok()).collect();
    sides
        .and_then(|sides| sides.try_into().ok())
        .ok_or("expected four whole numbers, such as 100,50,740,410".into())
}

#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    pub subject: Subject,
    /// An .exr or .png name, with ####, %04d, $F4 or <F4> for the frame [default: output/INPUT.####.exr]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// Also write the frames as one animated .png, for a browser [default: NAME.review.png, beside them]
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub review: Option<Option<PathBuf>>,
    /// Share the work among these visible GPUs, such as 0,1 or all [default: the first]
    #[arg(long, value_name = "NUMBERS")]
    pub gpu: Option<crate::device::Gpus>,
    /// Leave alone each frame that is whole, and was made from the same inputs and settings
    #[arg(long)]
    pub skip_existing: bool,
    /// Fill the cache with the shot's cages, and render nothing
    #[arg(long, conflicts_with = "report")]
    pub cook_only: bool,
    /// How often an unfinished frame is saved; with 0, only on SIGINT and SIGTERM
    #[arg(long, value_name = "SECONDS", value_parser = amount, default_value_t = 300.0)]
    pub checkpoint: f64,
    /// How progress is shown
    #[arg(long, value_enum, value_name = "STYLE", default_value_t, overrides_with = "progress")]
    pub progress: super::log::Style,
    /// Samples per pixel [default: the shot's, or 64]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub spp: Option<u32>,
    /// Stop a pixel early once its noise is below this, such as 0.01; 0 never does
    #[arg(long, value_name = "LEVEL", value_parser = amount, allow_negative_numbers = true)]
    pub noise: Option<f64>,
    /// Stop sampling a frame after this long; 0 is no limit
    #[arg(long, value_name = "SECONDS", value_parser = amount, allow_negative_numbers = true)]
    pub time_limit: Option<f64>,
    /// Denoise the beauty, and keep the raw one as `raw`
    #[arg(long, value_enum, value_name = "WITH", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    pub denoise: Option<Denoise>,
    /// How often a path may scatter [default: the shot's, or 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_BOUNCES)))]
    pub bounces: Option<u32>,
    /// Motion blur: how long the shutter is open, centred on the frame
    #[arg(long, value_name = "FRAMES", value_parser = amount, allow_negative_numbers = true)]
    pub shutter: Option<f64>,
    /// [default: the shot's, or 1280x720]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Render only these pixels, counted from the top left
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM", value_parser = crop)]
    pub crop: Option<[u32; 4]>,
    /// Render this far beyond each side of the picture, or of the crop
    #[arg(long, value_name = "PIXELS")]
    pub overscan: Option<u32>,
    /// Chooses the noise, not where copies stand [default: the shot's, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// More passes for the EXR, with commas between
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    pub aov: Vec<Pass>,
    /// Store colours as 16-bit floats; data stays 32-bit
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub half: Option<bool>,
    /// [default: the shot's, or zip]
    #[arg(long, value_enum, ignore_case = true)]
    pub compression: Option<Compression>,
    /// [default: the shot's, or rec709]
    #[arg(long, value_enum, ignore_case = true)]
    pub color_space: Option<Space>,
    /// For previews [default: the shot's, or aces for acescg and srgb for rec709]
    #[arg(long, value_enum, ignore_case = true)]
    pub view: Option<ViewTransform>,
    /// For previews
    #[arg(long, value_name = "STOPS", value_parser = stops, allow_negative_numbers = true)]
    pub exposure: Option<f32>,
}

impl Render {
    pub fn settings(&self, own: Settings) -> Result<Settings> {
        let settings = Settings {
            samples: self.spp.unwrap_or(own.samples),
            noise: self.noise.map_or(own.noise, |noise| noise as f32),
            time_limit: self.time_limit.or(own.time_limit).filter(|&seconds| seconds > 0.0),
            denoise: self.denoise.unwrap_or(own.denoise),
            bounces: self.bounces.unwrap_or(own.bounces),
            shutter: self.shutter.unwrap_or(own.shutter),
            crop: self.crop.or(own.crop),
            overscan: self.overscan.unwrap_or(own.overscan),
            seed: self.seed.unwrap_or(own.seed),
            aovs: if self.aov.is_empty() { own.aovs } else { PassSet::of(&self.aov) },
            half: self.half.unwrap_or(own.half),
            compression: self.compression.unwrap_or(own.compression),
            space: self.color_space.unwrap_or(own.space),
            view: self.view.or(own.view),
            exposure: self.exposure.unwrap_or(own.exposure),
            ..own
        };
        settings.check().map(|()| settings).map_err(Error::Usage)
    }
}
