//! The values of a UsdLux light at one time, and the radiance that they make.

use crate::error::ensure;
use crate::import::stage::MAX_MAGNITUDE;
use glam::{DMat3, DVec3, FloatExt};

/// The range of temperatures that Krystek's approximation covers.
const MIN_KELVINS: f64 = 1000.0;
const MAX_KELVINS: f64 = 15_000.0;

/// The colour temperature that is white.
const WHITE_KELVINS: f64 = 6500.0;

/// A cone of this half-angle, in degrees, holds every direction.
const OPEN_CONE_DEGREES: f64 = 180.0;

const XYZ_TO_REC709: DMat3 =
    DMat3::from_cols_array(&[3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570]);
const REC709_LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// The inputs of LightAPI, ShapingAPI, ShadowAPI and the lights' own schemas, by those schemas' names.
///
/// Lengths are in the light's own space, and angles in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LuxInputs {
    pub intensity: f64,
    pub exposure: f64,
    pub color: DVec3,
    pub enable_color_temperature: bool,
    pub color_temperature: f64,
    pub normalize: bool,
    pub diffuse: f64,
    pub specular: f64,

    pub radius: f64,
    pub width: f64,
    pub height: f64,
    pub length: f64,
    /// A distant light's angular diameter.
    pub angle: f64,

    /// The angle from the axis to the cone's edge.
    pub cone_angle: f64,
    pub cone_softness: f64,
    pub focus: f64,
    pub focus_tint: DVec3,
    pub ies_angle_scale: f64,
    pub ies_normalize: bool,

    pub shadow_enable: bool,
    pub shadow_color: DVec3,
    /// It is negative for no limit.
    pub shadow_distance: f64,
    pub shadow_falloff: f64,
    pub shadow_falloff_gamma: f64,
}

impl Default for LuxInputs {
    /// The schemas' fallbacks, for a light that is not distant and has no ShapingAPI.
    fn default() -> Self {
        Self {
            intensity: 1.0,
            exposure: 0.0,
            color: DVec3::ONE,
            enable_color_temperature: false,
            color_temperature: WHITE_KELVINS,
            normalize: false,
            diffuse: 1.0,
            specular: 1.0,
            radius: 0.5,
            width: 1.0,
            height: 1.0,
            length: 1.0,
            angle: 0.53,
            cone_angle: OPEN_CONE_DEGREES,
            cone_softness: 0.0,
            focus: 0.0,
            focus_tint: DVec3::ZERO,
            ies_angle_scale: 0.0,
            ies_normalize: false,
            shadow_enable: true,
            shadow_color: DVec3::ZERO,
            shadow_distance: -1.0,
            shadow_falloff: -1.0,
            shadow_falloff_gamma: 1.0,
        }
    }
}

impl LuxInputs {
    /// The radiance before any normalising, shaping or texture. It is never negative.
    pub fn radiance(&self) -> DVec3 {
        self.signed_radiance().max(DVec3::ZERO)
    }

    /// The radiance as it was authored, which may ask for light to be taken away.
    pub fn signed_radiance(&self) -> DVec3 {
        let tint =
            if self.enable_color_temperature { blackbody_color(self.color_temperature) } else { DVec3::ONE };
        self.color * tint * (self.intensity * self.exposure.exp2())
    }

    pub fn check(&self) -> Result<(), String> {
        let is_in_range = |color: DVec3| color.abs().cmple(DVec3::splat(MAX_MAGNITUDE)).all();
        ensure!(
            is_in_range(self.signed_radiance()),
            "its brightness is not a number within ±{MAX_MAGNITUDE:e}"
        );
        ensure!(
            is_in_range(self.focus_tint) && is_in_range(self.shadow_color),
            "its focus tint or its shadow colour is not a number within ±{MAX_MAGNITUDE:e}"
        );
        Ok(())
    }

    pub fn has_cone_or_focus(&self) -> bool {
        self.cone_angle < OPEN_CONE_DEGREES || self.cone_softness > 0.0 || self.focus > 0.0
    }

    pub fn has_multipliers(&self) -> bool {
        self.diffuse != 1.0 || self.specular != 1.0
    }

    /// Whether any of its light gets past an occluder.
    pub fn has_shadow_controls(&self) -> bool {
        !self.shadow_enable || self.shadow_color.max_element() > 0.0 || self.shadow_distance >= 0.0
    }

    /// The inputs part of the way to a neighbouring frame's. Brightness, size and cone blend, and the rest hold.
    pub(super) fn towards(&self, other: &Self, weight: f64) -> Self {
        Self {
            intensity: self.intensity.lerp(other.intensity, weight),
            exposure: self.exposure.lerp(other.exposure, weight),
            color: self.color.lerp(other.color, weight),
            color_temperature: self.color_temperature.lerp(other.color_temperature, weight),
            radius: self.radius.lerp(other.radius, weight),
            width: self.width.lerp(other.width, weight),
            height: self.height.lerp(other.height, weight),
            length: self.length.lerp(other.length, weight),
            angle: self.angle.lerp(other.angle, weight),
            cone_angle: self.cone_angle.lerp(other.cone_angle, weight),
            ..*self
        }
    }
}

/// A black body's colour in Rec.709, with a luminance of one, and balanced so that `WHITE_KELVINS` is white.
pub fn blackbody_color(kelvins: f64) -> DVec3 {
    let balanced = planckian_locus(kelvins.clamp(MIN_KELVINS, MAX_KELVINS)) / planckian_locus(WHITE_KELVINS);
    balanced / balanced.dot(REC709_LUMINANCE)
}

/// The unscaled Rec.709 colour at `t` kelvins, from Krystek's (1985) approximation to the locus in CIE 1960 (u, v).
fn planckian_locus(t: f64) -> DVec3 {
    let u = (0.860_117_757 + 1.541_182_54e-4 * t + 1.286_412_12e-7 * t * t)
        / (1.0 + 8.424_202_35e-4 * t + 7.081_451_63e-7 * t * t);
    let v = (0.317_398_726 + 4.228_062_45e-5 * t + 4.204_816_91e-8 * t * t)
        / (1.0 - 2.897_418_16e-5 * t + 1.614_560_53e-7 * t * t);
    let xyz = DVec3::new(3.0 * u, 2.0 * v, 4.0 - u - 10.0 * v);
    (XYZ_TO_REC709 * xyz).max(DVec3::ZERO)
}
