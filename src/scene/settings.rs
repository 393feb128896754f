//! Render settings and their limits, shared by shot files and the command line.

use super::PassSet;
use crate::color::Space;
use crate::error::ensure;
use serde::{Deserialize, Serialize};

const MAX_SIDE: u32 = 16_384;
pub const MAX_SAMPLES: u32 = 1 << 20;
pub const MAX_BOUNCES: u32 = 1024;
const MAX_SHUTTER: f64 = 1024.0;
const MAX_FILTER_WIDTH: f32 = 16.0;
/// Adaptive sampling trusts no fewer.
const LEAST_SAMPLES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[u32; 2]")]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn aspect(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    pub fn with_aspect(self, aspect: f32) -> Self {
        Self { height: ((self.width as f32 / aspect).round() as u32).clamp(1, MAX_SIDE), ..self }
    }
}

impl TryFrom<[u32; 2]> for Size {
    type Error = String;

    fn try_from([width, height]: [u32; 2]) -> Result<Self, String> {
        ensure!(
            [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)),
            "an image has 1 to {MAX_SIDE} pixels a side"
        );
        Ok(Self { width, height })
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides = text
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
        sides.ok_or("expected a width and a height, such as 1920x1080")?.try_into()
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

/// The pixels that are rendered, counted from the picture's top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub left: i32,
    pub top: i32,
    pub size: Size,
}

impl Window {
    pub fn pixels(self) -> usize {
        self.size.width as usize * self.size.height as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    #[default]
    BlackmanHarris,
    Gaussian,
    Box,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ViewTransform {
    /// The sRGB curve, with highlights clipped.
    Srgb,
    /// ACES 2.0 for an sRGB display.
    Aces,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Denoise {
    #[default]
    Off,
    /// OptiX's on a GPU, and Open Image Denoise on the CPU.
    Auto,
    Optix,
    Oidn,
}

/// docs/shots.md gives the meanings. Stored frames and checkpoints hold a hash of these names and values.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Settings {
    pub size: Size,
    /// Left, top, right and bottom; the last two are just outside.
    pub crop: Option<[u32; 4]>,
    pub overscan: u32,
    pub filter: Filter,
    pub filter_width: Option<f32>,
    /// In frames, centred.
    pub shutter: f64,
    pub samples: u32,
    /// Zero turns adaptive sampling off.
    pub noise: f32,
    pub least_samples: Option<u32>,
    /// Seconds a frame.
    pub time_limit: Option<f64>,
    /// How often a path may scatter; 1 is direct light alone.
    pub bounces: u32,
    /// The same, for diffuse, specular and transmitted bounces.
    pub bounce_limits: [Option<u32>; 3],
    /// For direct and indirect light.
    pub clamps: [Option<f32>; 2],
    /// As in the layout. Only tests change it.
    pub strategy: u32,
    pub seed: u64,
    pub transparent: bool,
    /// The pixels by which a coarser level of detail may stray. With zero, none is used.
    pub lod: f64,
    pub aovs: PassSet,
    pub denoise: Denoise,
    pub space: Space,
    pub half: bool,
    pub compression: Compression,
    /// For previews, with the exposure in stops.
    pub view: Option<ViewTransform>,
    pub exposure: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: Size { width: 1280, height: 720 },
            crop: None,
            overscan: 0,
            filter: Filter::default(),
            filter_width: None,
            shutter: 0.0,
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
            aovs: PassSet::default(),
            denoise: Denoise::default(),
            space: Space::default(),
            half: false,
            compression: Compression::default(),
            view: None,
            exposure: 0.0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        let Size { width, height } = self.size;
        ensure!((1..=MAX_SAMPLES).contains(&self.samples), "`spp` must be 1 to {MAX_SAMPLES}");
        ensure!(self.least_samples != Some(0), "`min_spp` must be at least 1");
        ensure!(self.bounces <= MAX_BOUNCES, "`bounces` must be at most {MAX_BOUNCES}");
        ensure!(
            !self.bounce_limits.contains(&Some(0)),
            "a limit on one kind of bounce must be at least 1, which is direct light alone"
        );
        ensure!(self.shutter <= MAX_SHUTTER, "`shutter` must be at most {MAX_SHUTTER} frames");
        ensure!(
            self.filter_width.is_none_or(|width| width <= MAX_FILTER_WIDTH),
            "`filter_width` must be at most {MAX_FILTER_WIDTH} pixels"
        );
        ensure!(self.overscan <= MAX_SIDE / 4, "`overscan` must be at most {} pixels", MAX_SIDE / 4);
        ensure!(
            self.crop.is_none_or(|[left, top, right, bottom]| left < right
                && right <= width
                && top < bottom
                && bottom <= height),
            "`crop` must be the left, top, right and bottom of some pixels within {width}x{height}"
        );
        Ok(())
    }

    pub fn window(&self) -> Window {
        let [left, top, right, bottom] = self.crop.unwrap_or([0, 0, self.size.width, self.size.height]);
        let size = Size { width: right - left + 2 * self.overscan, height: bottom - top + 2 * self.overscan };
        Window { left: left as i32 - self.overscan as i32, top: top as i32 - self.overscan as i32, size }
    }

    /// What every pixel gets before adaptive sampling may stop it.
    pub fn least_samples(&self) -> u32 {
        self.least_samples.unwrap_or((self.samples / 16).max(LEAST_SAMPLES))
    }
}
