//! The keys of `[atmosphere]` and `[[volume]]`, and the `volume` of an edit.

use super::values::{Anisotropy, Factor};
use super::{Amount, Color, Number, Positive, Share, Triple, Varying};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// Haze or fog between all things, and the air of a clear day.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Atmosphere {
    /// The extinction for each unit of length. Things 1 / `density` away keep 37% of their light. The default is 0.
    pub density: Option<Amount>,
    /// The share of that light which is scattered and not absorbed. The default is white.
    pub albedo: Option<Color>,
    /// The mean cosine of the scattering, from −0.99 to 0.99. Haze has about 0.6. The default is 0.
    pub anisotropy: Option<Anisotropy>,
    /// The height over which the density falls to 37%, above `base`. By default it is even.
    pub falloff: Option<Positive>,
    /// The Y up to which the density is whole. The default is 0.
    pub base: Option<Number>,
    /// The Y at which it ends above. By default that is a little over all that is in the shot, or where a falloff has left nothing.
    pub top: Option<Number>,
    /// The Y at which it ends below. By default that is a little under all that is in the shot.
    pub bottom: Option<Number>,
    /// The share by which patches raise and lower the density. The default is 0.
    pub patchiness: Option<Share>,
    /// About how far it is from one patch to the next. The default is 30.
    pub patch_size: Option<Positive>,
    /// The units a second at which the patches drift. By default they go with the shot's `[wind]`.
    pub drift: Option<Triple>,
    /// With `true`, distant things fade into the `daylight` sky, as its turbidity has them. A number multiplies that air.
    pub aerial: Option<Aerial>,
}

/// Whether there is aerial perspective, or how much.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected `true`, `false`, or a number from 0.001 to 1000")]
pub enum Aerial {
    /// With `true`, the air is that of the daylight.
    Switch(bool),
    /// It is this many times as dense.
    Times(Factor),
}

/// A cloud, smoke or fire from OpenVDB.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Volume {
    /// A `.vdb` file, or a sequence such as `smoke.####.vdb`.
    pub file: PathBuf,
    /// What links call it. The default is its file's name, without any number or extension.
    pub name: Option<String>,
    /// The grid of densities, with `[1]` after it for the second of that name. The default is `density`, or the only grid.
    pub grid: Option<String>,
    /// Multiplies that grid, to give the extinction for each unit of length. The default is 1.
    pub density: Option<Amount>,
    /// The share of the light that it scatters and does not absorb. The default is `[0.8, 0.8, 0.8]`.
    pub albedo: Option<Color>,
    /// The mean cosine of the scattering, from −0.99 to 0.99. The default is 0.
    pub anisotropy: Option<Anisotropy>,
    /// The radiance that each unit of length adds, where `emission_grid` is 1 or a black body is at 1,000 K.
    pub emission: Option<Color>,
    /// The grid that shapes the emission. The default is `temperature` if that key is given, or else the densities.
    pub emission_grid: Option<String>,
    /// Makes it glow as a black body, which has this many kelvins where `emission_grid` is 1.
    pub temperature: Option<Positive>,
    /// Where the file's origin is.
    pub position: Option<Triple>,
    /// Degrees about Y, or about `[x, y, z]`.
    pub rotation: Option<Varying>,
    /// One factor, or `[x, y, z]`.
    pub scale: Option<Varying>,
    /// What is added to a frame's number, to give its file's in a sequence. The default is 0.
    pub frame_offset: Option<i32>,
    /// Keyframes of its position, in rising order.
    #[serde(default)]
    pub key: Vec<VolumeKey>,
}

/// A keyframe of a volume.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VolumeKey {
    /// The frame at which the volume is there. It need not be whole.
    pub frame: Number,
    /// Where the file's origin is.
    pub position: Triple,
}

/// Changes to a stage's volumes. The keys are those of a `[[volume]]`, and grids go by the names of the volume's fields.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VolumeEdit {
    /// The field of densities. The default is `density`, or the only field.
    pub grid: Option<String>,
    /// Multiplies that field. The default is 1.
    pub density: Option<Amount>,
    /// The share of the light that it scatters. The default is its `displayColor`, or else `[0.8, 0.8, 0.8]`.
    pub albedo: Option<Color>,
    /// The mean cosine of the scattering, from −0.99 to 0.99. The default is 0.
    pub anisotropy: Option<Anisotropy>,
    /// The radiance that each unit of length adds, where `emission_grid` is 1 or a black body is at 1,000 K.
    pub emission: Option<Color>,
    /// The field that shapes the emission. The default is `temperature` if that key is given, or else the densities.
    pub emission_grid: Option<String>,
    /// Makes it glow as a black body, which has this many kelvins where `emission_grid` is 1.
    pub temperature: Option<Positive>,
}

impl VolumeEdit {
    /// These keys, with those of an earlier edit where they give none.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            grid: self.grid.or(earlier.grid),
            density: self.density.or(earlier.density),
            albedo: self.albedo.or(earlier.albedo),
            anisotropy: self.anisotropy.or(earlier.anisotropy),
            emission: self.emission.or(earlier.emission),
            emission_grid: self.emission_grid.or(earlier.emission_grid),
            temperature: self.temperature.or(earlier.temperature),
        }
    }
}

impl Volume {
    /// Its keys that a stage's volumes take too.
    pub fn look(&self) -> VolumeEdit {
        let Self { density, albedo, anisotropy, emission, temperature, .. } = *self;
        let grid = self.grid.clone();
        let emission_grid = self.emission_grid.clone();
        VolumeEdit { grid, density, albedo, anisotropy, emission, emission_grid, temperature }
    }
}
