//! The colour spaces that textures and values are given in, and the way from each to linear Rec.709.

use super::{ACESCG, Primaries, REC709};
use glam::{Mat3, Vec3};
use serde::Serialize;
use std::sync::Arc;

const D65: [f32; 2] = [0.3127, 0.329];
const ADOBE_RGB: Primaries = Primaries([[0.64, 0.33], [0.21, 0.71], [0.15, 0.06], D65]);
const DISPLAY_P3: Primaries = Primaries([[0.68, 0.32], [0.265, 0.69], [0.15, 0.06], D65]);
const REC2020: Primaries = Primaries([[0.708, 0.292], [0.17, 0.797], [0.131, 0.046], D65]);
const ACES2065: Primaries = Primaries([[0.7347, 0.2653], [0.0, 1.0], [0.0001, -0.077], [0.32168, 0.33767]]);

/// The exponent that the Adobe RGB (1998) specification gives.
const ADOBE_GAMMA: f32 = 563.0 / 256.0;

/// The spaces whose names USD and MaterialX fix, each with all of its names.
const NAMED: [(&[&str], Curve, Primaries); 14] = [
    (
        &["raw", "data", "none", "identity", "linear", "lin_rec709", "lin_rec709_scene", "lin_srgb"],
        Curve::Linear,
        REC709,
    ),
    (&["srgb", "srgb_texture", "srgb_rec709_scene"], Curve::Srgb, REC709),
    (&["g18_rec709", "g18_rec709_scene", "gamma18"], Curve::Gamma(1.8), REC709),
    (&["g22_rec709", "g22_rec709_scene", "gamma22"], Curve::Gamma(2.2), REC709),
    (&["g24_rec709", "g24_rec709_scene", "gamma24", "rec709_display"], Curve::Gamma(2.4), REC709),
    (&["acescg", "lin_ap1", "lin_ap1_scene"], Curve::Linear, ACESCG),
    (&["g22_ap1", "g22_ap1_scene"], Curve::Gamma(2.2), ACESCG),
    (&["srgb_ap1", "srgb_ap1_scene"], Curve::Srgb, ACESCG),
    (&["aces2065-1", "lin_ap0", "lin_ap0_scene"], Curve::Linear, ACES2065),
    (&["adobergb", "g22_adobergb_scene"], Curve::Gamma(ADOBE_GAMMA), ADOBE_RGB),
    (&["lin_adobergb", "lin_adobergb_scene"], Curve::Linear, ADOBE_RGB),
    (&["srgb_displayp3", "srgb_p3d65_scene"], Curve::Srgb, DISPLAY_P3),
    (&["lin_displayp3", "lin_p3d65_scene"], Curve::Linear, DISPLAY_P3),
    (&["lin_rec2020", "lin_rec2020_scene"], Curve::Linear, REC2020),
];

/// The curve and the primaries that USD or MaterialX gives this name, in any case.
pub fn standard_space(name: &str) -> Option<(Curve, Primaries)> {
    let name = name.to_lowercase();
    let &(_, curve, primaries) = NAMED.iter().find(|(names, ..)| names.contains(&name.as_str()))?;
    Some((curve, primaries))
}

/// A transfer function.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Curve {
    Linear,
    /// That of IEC 61966-2-1.
    Srgb,
    /// A power, which leaves negative values as they are.
    Gamma(f32),
}

impl Curve {
    pub fn decode(self, value: f32) -> f32 {
        match self {
            Self::Srgb if value <= 0.04045 => value / 12.92,
            Self::Srgb => ((value + 0.055) / 1.055).powf(2.4),
            Self::Gamma(gamma) if value > 0.0 => value.powf(gamma),
            _ => value,
        }
    }

    pub fn encode(self, value: f32) -> f32 {
        match self {
            Self::Srgb if value <= 0.003_130_8 => value * 12.92,
            Self::Srgb => 1.055 * value.powf(1.0 / 2.4) - 0.055,
            Self::Gamma(gamma) if value > 0.0 => value.powf(gamma.recip()),
            _ => value,
        }
    }
}

/// A space that only OpenColorIO can convert, such as a camera's log.
#[derive(Clone, Serialize)]
pub struct OcioSpace {
    pub name: String,
    #[serde(skip)]
    pub to_rec709: Arc<ocio::CpuProcessor>,
}

impl PartialEq for OcioSpace {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for OcioSpace {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// How three numbers stand for a colour.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Encoding {
    /// A curve on each channel, and then a matrix. Kernels can undo this themselves.
    Simple {
        curve: Curve,
        to_rec709: Mat3,
    },
    Ocio(OcioSpace),
}

impl Encoding {
    /// Linear Rec.709, or numbers that are no colour.
    pub const RAW: Self = Self::Simple { curve: Curve::Linear, to_rec709: Mat3::IDENTITY };
    pub const SRGB: Self = Self::Simple { curve: Curve::Srgb, to_rec709: Mat3::IDENTITY };

    pub fn new(curve: Curve, primaries: Primaries) -> Self {
        Self::Simple { curve, to_rec709: primaries.to(REC709) }
    }

    /// The encoding of a `standard_space`.
    pub fn standard(name: &str) -> Option<Self> {
        standard_space(name).map(|(curve, primaries)| Self::new(curve, primaries))
    }

    /// The standard space that converts as this one does, or else this one.
    pub fn simplified(self) -> Self {
        /// Configs round their matrices to about four places.
        const TOLERANCE: f32 = 2e-4;
        let greys = [0.002, 0.02, 0.18, 0.5, 1.0, 4.0].map(Vec3::splat);
        let colors = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::new(0.8, 0.3, 0.1), Vec3::new(0.1, 0.4, 0.9)];
        let converts_alike = |other: &Self| {
            greys.iter().chain(&colors).all(|&probe| {
                let expected = self.decode(probe);
                other.decode(probe).abs_diff_eq(expected, TOLERANCE * expected.abs().max_element())
            })
        };
        let mut standard = NAMED.iter().map(|&(_, curve, primaries)| Self::new(curve, primaries));
        standard.find(converts_alike).unwrap_or(self)
    }

    /// The colour in linear Rec.709, where it may be negative.
    pub fn decode(&self, encoded: Vec3) -> Vec3 {
        match self {
            Self::Simple { curve, to_rec709 } => *to_rec709 * encoded.map(|value| curve.decode(value)),
            Self::Ocio(space) => {
                let mut color = encoded.to_array();
                space.to_rec709.apply_rgb(&mut color);
                color.into()
            }
        }
    }

    /// Whether all of its numbers are finite, and its curve rises.
    pub fn is_valid(&self) -> bool {
        match self {
            Self::Simple { curve: Curve::Gamma(gamma), .. } if !(0.1..=10.0).contains(gamma) => false,
            Self::Simple { to_rec709, .. } => to_rec709.is_finite(),
            Self::Ocio(_) => true,
        }
    }
}
