//! Render settings and their limits, shared by shot files and the command line.
//!
//! The doc comments on the enums here are descriptions in the JSON Schema of shot files, so users read them.

use super::PassSet;
use super::model::DEFAULT_TRIANGLE_BUDGET;
use crate::color::ColorSpace;
use crate::error::ensure;
use serde::{Deserialize, Serialize};
use std::sync::{Mutex, PoisonError};

/// The most pixels on a side of the picture.
const MAX_SIDE: u32 = 16_384;
const MAX_OVERSCAN: u32 = MAX_SIDE / 4;
pub const MAX_SAMPLES: u32 = 1 << 20;
pub const MAX_BOUNCES: u32 = 1024;
const MAX_SHUTTER_FRAMES: f64 = 1024.0;
const MAX_FILTER_WIDTH: f32 = 16.0;
/// A pixel may be this many times as wide as it is high, or as high as it is wide.
const MAX_PIXEL_ASPECT: f64 = 100.0;
const MAX_FILM_EXPOSURE_STOPS: f64 = 50.0;
const MAX_DEEP_SAMPLES: u32 = 256;

/// By default, adaptive sampling gives every pixel the samples divided by this before it may stop any.
const MIN_SAMPLES_DIVISOR: u32 = 16;
/// That default is never below this, since a pixel's noise cannot be judged from fewer samples.
const MIN_SAMPLES_FLOOR: u32 = 16;

/// The size of a picture, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "[u32; 2]")]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    /// The width over the height.
    pub fn aspect(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    /// The size in square pixels of a picture whose own are `pixel_aspect` times as wide as they are high.
    pub fn unsqueezed(self, pixel_aspect: f64) -> Self {
        Self { width: (f64::from(self.width) * pixel_aspect).round().max(1.0) as u32, ..self }
    }

    /// The same width, with the height that comes nearest to an aspect.
    pub fn with_aspect(self, aspect: f32) -> Self {
        let height = (self.width as f32 / aspect).round() as u32;
        Self { width: self.width, height: height.clamp(1, MAX_SIDE) }
    }
}

impl TryFrom<[u32; 2]> for Size {
    type Error = String;

    fn try_from([width, height]: [u32; 2]) -> Result<Self, String> {
        let allowed = 1..=MAX_SIDE;
        ensure!(
            allowed.contains(&width) && allowed.contains(&height),
            "an image has 1 to {MAX_SIDE} pixels a side"
        );
        Ok(Self { width, height })
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected a width and a height, such as 1920x1080";
        let (width, height) = text.split_once(['x', 'X', '×']).ok_or(EXPECTED)?;
        let width = width.parse().map_err(|_| EXPECTED)?;
        let height = height.parse().map_err(|_| EXPECTED)?;
        Self::try_from([width, height])
    }
}

/// The rectangle of pixels that is rendered, counted from the picture's top left. Overscan takes it past the picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub left: i32,
    pub top: i32,
    pub size: Size,
}

impl Window {
    /// The pixels of a picture whose centres are in UsdRender's `dataWindowNDC`, and at least one.
    pub fn from_ndc([left, bottom, right, top]: [f64; 4], picture: Size) -> Result<Self, String> {
        let pixels = |from: f64, to: f64, side: u32| {
            let side = f64::from(side);
            let first = (from * side - 0.5).ceil();
            let end = (to * side - 0.5).ceil().max(first + 1.0);
            ensure!(
                -first <= MAX_OVERSCAN.into() && end - side <= MAX_OVERSCAN.into(),
                "its `dataWindowNDC` reaches over {MAX_OVERSCAN} pixels past the picture"
            );
            Ok((first as i32, (end - first) as u32))
        };
        let (left, width) = pixels(left, right, picture.width)?;
        let (top, height) = pixels(1.0 - top, 1.0 - bottom, picture.height)?;
        Ok(Self { left, top, size: Size { width, height } })
    }

    /// Its part within a picture, as a crop. If it has no such part, that is the whole picture.
    fn as_crop(self, picture: Size) -> [u32; 4] {
        let within = |edge: i32, side: u32| edge.clamp(0, side as i32) as u32;
        let left = within(self.left, picture.width);
        let top = within(self.top, picture.height);
        let right = within(self.left + self.size.width as i32, picture.width);
        let bottom = within(self.top + self.size.height as i32, picture.height);
        if left < right && top < bottom {
            [left, top, right, bottom]
        } else {
            [0, 0, picture.width, picture.height]
        }
    }

    /// How many pixels it has.
    pub fn pixels(self) -> usize {
        self.size.width as usize * self.size.height as usize
    }
}

/// How a deforming asset is traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// An instance per tet, with fragments that overlap at seams.
    #[default]
    Fast,
    /// Every tet in world space: watertight, with no overlap.
    Strict,
    /// No cage: every vertex is deformed, and each copy has its own BVH.
    Exact,
}

/// The filter that weights the samples of a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    #[default]
    BlackmanHarris,
    Gaussian,
    Box,
}

/// How an EXR is compressed. DWA is lossy, so with any pass that is not a colour it gives way to ZIP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    #[default]
    Zip,
    Piz,
    #[serde(alias = "dwa")]
    Dwaa,
    Dwab,
    None,
}

/// How a preview turns linear light into colours for a display.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ViewTransform {
    /// The sRGB curve, with highlights clipped.
    Srgb,
    /// ACES 2.0 for an sRGB display.
    Aces,
    /// A view of the OCIO config, as `DISPLAY/VIEW` or as `VIEW`. If it is empty, it is the default one.
    Ocio(&'static str),
}

impl ViewTransform {
    /// As it is spelled in a shot file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Srgb => "srgb",
            Self::Aces => "aces",
            Self::Ocio("") => "ocio",
            Self::Ocio(view) => view,
        }
    }
}

impl From<&str> for ViewTransform {
    fn from(name: &str) -> Self {
        // Settings are copied freely, so each name of a view is kept for good, but only once.
        static VIEWS: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());
        let mut fixed = [Self::Srgb, Self::Aces, Self::Ocio("")].into_iter();
        fixed.find(|view| view.name().eq_ignore_ascii_case(name)).unwrap_or_else(|| {
            let mut views = VIEWS.lock().unwrap_or_else(PoisonError::into_inner);
            let index = views.iter().position(|view| *view == name).unwrap_or_else(|| {
                views.push(String::from(name).leak());
                views.len() - 1
            });
            Self::Ocio(views[index])
        })
    }
}

impl<'de> Deserialize<'de> for ViewTransform {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(String::deserialize(deserializer)?.as_str().into())
    }
}

/// The denoiser. It replaces `R`, `G` and `B`, and the raw ones are kept as `raw.R`, `raw.G` and `raw.B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Denoise {
    /// No denoising.
    #[default]
    Off,
    /// OptiX's on a GPU, and Open Image Denoise on the CPU.
    Auto,
    /// OptiX's denoiser, which comes with NVIDIA's driver.
    Optix,
    /// Open Image Denoise 2, which must be on the library path.
    Oidn,
}

/// How a scene's frames are rendered and written. Most fields come from the `[render]` key of a similar name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub size: Size,
    /// A pixel's width over its height.
    pub pixel_aspect: f64,
    /// The pixels that a stage asks for. A crop takes its place.
    pub data_window: Option<Window>,
    /// The left, top, right and bottom of the pixels to render. The last two are just outside.
    pub crop: Option<[u32; 4]>,
    /// The pixels that are added on each side of the picture, or of the crop.
    pub overscan: u32,
    pub filter: Filter,
    /// The filter's whole width in pixels. `None` leaves that to the filter.
    pub filter_width: Option<f32>,
    /// How long the shutter is open, in frames.
    pub shutter: f64,
    /// The middle of that time, in frames after the frame's own.
    pub shutter_centre: f64,
    /// The samples that each pixel gets, unless adaptive sampling or the time limit stops it.
    pub samples: u32,
    /// The noise below which adaptive sampling stops a pixel. Zero turns adaptive sampling off.
    pub noise: f32,
    /// The shot's `min_spp`. The method of the same name supplies the default.
    pub least_samples: Option<u32>,
    /// The seconds that sampling may take for each frame.
    pub time_limit: Option<f64>,
    /// How often a path may scatter; 1 is direct light alone.
    pub bounces: u32,
    /// Limits like `bounces` on diffuse, specular and transmitted bounces, in that order.
    pub bounce_limits: [Option<u32>; 3],
    /// The most that direct light, and then indirect light, may add to a sample.
    pub clamps: [Option<f32>; 2],
    /// How light is sampled, as one of the `layout::STRATEGY_` constants. Only tests change it.
    pub strategy: u32,
    pub seed: u64,
    /// Whether RGBA stays at zero where the camera sees the environment.
    pub transparent: bool,
    /// The pixels by which a coarser level of detail may stray. With zero, none is used.
    pub lod: f64,
    /// The bytes that copies may take in exact mode, as their finest level of detail.
    pub exact_memory: u64,
    /// The bytes that plants may take in cages.
    pub cage_memory: u64,
    /// The triangles that subdivision and displacement may add to all models, at the levels that Tetrace chooses.
    pub triangle_budget: u64,
    /// The bytes that textures may take on each device.
    pub texture_memory: u64,
    /// The passes that are written beside the beauty.
    pub aovs: PassSet,
    pub denoise: Denoise,
    /// Whether the denoiser also takes the alpha, the splits and the groups of lights.
    pub denoise_passes: bool,
    /// Whether the film keeps depths apart, for a deep file.
    pub is_deep: bool,
    /// The most samples in a deep pixel.
    pub deep_samples: u32,
    /// The share of its depth that a deep sample may span, while its pixel has room for more.
    pub deep_tolerance: f32,
    /// The colour space that is rendered in and written.
    pub space: ColorSpace,
    /// Whether colours are written as 16-bit floats.
    pub half: bool,
    pub compression: Compression,
    /// The view transform of previews. `None` leaves that to the colour space.
    pub view: Option<ViewTransform>,
    /// The exposure of previews, in stops.
    pub exposure: f32,
    /// The stops by which the frames themselves are brightened, on top of the camera's exposure.
    pub film_exposure: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: Size { width: 1280, height: 720 },
            pixel_aspect: 1.0,
            data_window: None,
            crop: None,
            overscan: 0,
            filter: Filter::default(),
            filter_width: None,
            shutter: 0.0,
            shutter_centre: 0.0,
            samples: 64,
            noise: 0.0,
            least_samples: None,
            time_limit: None,
            bounces: 8,
            bounce_limits: [None; 3],
            clamps: [None; 2],
            strategy: crate::layout::STRATEGY_MIS,
            seed: 0,
            transparent: false,
            lod: 0.5,
            exact_memory: 256_000_000,
            cage_memory: 6_000_000_000,
            triangle_budget: DEFAULT_TRIANGLE_BUDGET,
            texture_memory: 4_000_000_000,
            aovs: PassSet::default(),
            denoise: Denoise::default(),
            denoise_passes: false,
            is_deep: false,
            deep_samples: 16,
            deep_tolerance: 0.01,
            space: ColorSpace::default(),
            half: false,
            compression: Compression::default(),
            view: None,
            exposure: 0.0,
            film_exposure: 0.0,
        }
    }
}

impl Settings {
    /// Refuses a setting that is past its limit. The messages name the keys of a shot file.
    pub fn check(&self) -> Result<(), String> {
        ensure!((1..=MAX_SAMPLES).contains(&self.samples), "`spp` must be 1 to {MAX_SAMPLES}");
        ensure!(self.least_samples != Some(0), "`min_spp` must be at least 1");
        ensure!(self.bounces <= MAX_BOUNCES, "`bounces` must be at most {MAX_BOUNCES}");
        for (kind, limit) in ["diffuse", "specular", "transmission"].into_iter().zip(self.bounce_limits) {
            ensure!(
                limit.is_none_or(|limit| (1..=MAX_BOUNCES).contains(&limit)),
                "`{kind}_bounces` must be at least 1, which is direct light alone, and at most {MAX_BOUNCES}"
            );
        }
        ensure!(
            (2..=MAX_DEEP_SAMPLES).contains(&self.deep_samples),
            "`deep_samples` must be 2 to {MAX_DEEP_SAMPLES}"
        );
        ensure!(self.shutter <= MAX_SHUTTER_FRAMES, "`shutter` must be at most {MAX_SHUTTER_FRAMES} frames");
        ensure!(
            self.filter_width.is_none_or(|width| width <= MAX_FILTER_WIDTH),
            "`filter_width` must be at most {MAX_FILTER_WIDTH} pixels"
        );
        ensure!(
            self.shutter_centre.abs() <= MAX_SHUTTER_FRAMES,
            "the camera's shutter must be within {MAX_SHUTTER_FRAMES} frames of its frame"
        );
        ensure!(
            (MAX_PIXEL_ASPECT.recip()..=MAX_PIXEL_ASPECT).contains(&self.pixel_aspect),
            "`pixel_aspect` is {}, and must be 1/{MAX_PIXEL_ASPECT} to {MAX_PIXEL_ASPECT}",
            self.pixel_aspect
        );
        ensure!(
            self.film_exposure.abs() <= MAX_FILM_EXPOSURE_STOPS,
            "`film_exposure` must be within ±{MAX_FILM_EXPOSURE_STOPS} stops"
        );
        if let Some(ViewTransform::Ocio(view)) = self.view {
            crate::ocio_config::check_view(view)?;
        }
        ensure!(self.overscan <= MAX_OVERSCAN, "`overscan` must be at most {MAX_OVERSCAN} pixels");
        if let Some([left, top, right, bottom]) = self.crop {
            let Size { width, height } = self.size;
            ensure!(
                left < right && right <= width && top < bottom && bottom <= height,
                "`crop` must be the left, top, right and bottom of some pixels within {width}x{height}"
            );
        }
        Ok(())
    }

    /// The picture's width over its height, as it is displayed.
    pub fn aspect(&self) -> f64 {
        self.size.aspect() * self.pixel_aspect
    }

    /// The view transform of previews: the one that is asked for, or else the colour space's usual one.
    pub fn view_transform(&self) -> ViewTransform {
        self.view.unwrap_or(if self.space == ColorSpace::Acescg {
            ViewTransform::Aces
        } else {
            ViewTransform::Srgb
        })
    }

    /// Replaces the crop and the overscan, where they are given. An overscan alone keeps what a data window crops.
    pub fn override_window(&mut self, crop: Option<[u32; 4]>, overscan: Option<u32>) {
        if crop.is_some() || overscan.is_some() {
            let stages_crop = self.data_window.map(|window| window.as_crop(self.size));
            self.crop = crop.or(self.crop).or(stages_crop);
            self.overscan = overscan.unwrap_or(self.overscan);
        }
    }

    /// Replaces the shutter with one that is open for this many frames, centred on the frame, if that is given.
    pub fn override_shutter(&mut self, frames: Option<f64>) {
        if let Some(frames) = frames {
            self.shutter = frames;
            self.shutter_centre = 0.0;
        }
    }

    /// The crop, or else the whole picture, with the overscan around it. With no crop, a stage's data window wins.
    pub fn window(&self) -> Window {
        if let Some(window) = self.data_window.filter(|_| self.crop.is_none()) {
            return window;
        }
        let [left, top, right, bottom] = self.crop.unwrap_or([0, 0, self.size.width, self.size.height]);
        let size = Size { width: right - left + 2 * self.overscan, height: bottom - top + 2 * self.overscan };
        Window { left: left as i32 - self.overscan as i32, top: top as i32 - self.overscan as i32, size }
    }

    /// The bins in each pixel of a deep film, which holds them in pairs.
    pub fn deep_bins(&self) -> u32 {
        self.deep_samples / 2 * 2
    }

    /// The samples that every pixel gets before adaptive sampling may stop it.
    pub fn least_samples(&self) -> u32 {
        self.least_samples.unwrap_or((self.samples / MIN_SAMPLES_DIVISOR).max(MIN_SAMPLES_FLOOR))
    }
}
