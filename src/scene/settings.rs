//! Render settings and their limits, shared by shot files and the command line.

use crate::error::ensure;

const MAX_SIDE: u32 = 16_384;
pub const MAX_SAMPLES: u32 = 1 << 20;
pub const MAX_BOUNCES: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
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

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub size: Size,
    pub samples: u32,
    /// How often a path may scatter; 1 is direct light alone.
    pub bounces: u32,
    pub seed: u64,
    pub transparent: bool,
    /// In stops, for PNG previews.
    pub exposure: f32,
    /// The pixels by which a coarser level of detail may stray. With zero, none is used.
    pub lod: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: Size { width: 1280, height: 720 },
            samples: 64,
            bounces: 8,
            seed: 0,
            transparent: false,
            exposure: 0.0,
            lod: 0.5,
        }
    }
}
