//! Hair, as Chiang, Bitterli, Tappan and Burley model it in "A Practical and Controllable Hair and Fur Model for
//! Production Path Tracing" (2016).
//!
//! Its inputs have no factors: a material holds each as a pattern, and one that has any of them is hair. Kernels know
//! only the colour of a mass of fibres, which is the base colour times that of any pigments, and find the absorption from that.

use super::{Input, Material, Math, Pattern};
use glam::{Vec3, Vec4};

/// The index of refraction of keratin.
pub const HAIR_IOR: f32 = 1.55;

/// What the brown and the red pigment absorb across a fibre's radius (d'Eon and others, "An Energy-Conserving Hair
/// Reflectance Model", 2011).
const EUMELANIN: Vec3 = Vec3::new(0.419, 0.697, 1.37);
const PHEOMELANIN: Vec3 = Vec3::new(0.187, 0.4, 1.05);
/// The share of light that a melanin of one stands for.
const LEAST_SHARE: f32 = 1e-4;

/// The variance of the R, TT and TRT lobes along the fibre, over that of the first.
pub const LOBE_VARIANCES: Vec3 = Vec3::new(1.0, 0.25, 4.0);

/// A fibre in an artist's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hair {
    /// From 0 for white, through blond at about 0.25, to 1 for black.
    pub melanin: f32,
    /// The share of that which is red.
    pub redness: f32,
    /// Along the fibre and around it, from 0 to 1.
    pub roughness: f32,
    pub azimuthal_roughness: f32,
    /// The tilt of the cuticle's scales, in degrees.
    pub cuticle_angle: f32,
}

impl Default for Hair {
    fn default() -> Self {
        Self { melanin: 0.0, redness: 0.0, roughness: 0.3, azimuthal_roughness: 0.3, cuticle_angle: 2.0 }
    }
}

/// The variance of the R lobe along the fibre: the paper's equation 7.
pub fn longitudinal_variance(roughness: &Pattern) -> Pattern {
    (roughness * 0.726 + roughness.power(2.0) * 0.812 + roughness.power(20.0) * 3.7).power(2.0)
}

/// The scale of the logistic distribution around the fibre: its equation 8, which lacks the factor of √(π/8).
pub fn azimuthal_scale(roughness: &Pattern) -> Pattern {
    roughness * 0.265 + roughness.power(2.0) * 1.194 + roughness.power(22.0) * 5.372
}

/// What the logarithm of a colour is divided by, before it is squared to give an absorption: its equation 9.
pub fn color_depth(azimuthal_roughness: &Pattern) -> Pattern {
    let coefficients = [0.245, 5.574, -10.73, 2.532, -0.215, 5.969];
    coefficients
        .into_iter()
        .fold(0.0.into(), |sum: Pattern, coefficient| sum * azimuthal_roughness + coefficient)
}

/// What a melanin from 0 to 1 absorbs, given what the brown and the red pigment do.
pub fn melanin_absorption(melanin: &Pattern, redness: &Pattern, [brown, red]: [Pattern; 2]) -> Pattern {
    let concentration = -(1.0 - melanin).with(Math::Max, LEAST_SHARE).apply(Math::Ln);
    (concentration * brown.mix(red, redness)).with(Math::Max, 0.0)
}

impl Input {
    pub fn is_hair(self) -> bool {
        (Self::HairAbsorption as u32..=Self::HairTintTrt as u32).contains(&(self as u32))
    }
}

impl Material {
    /// Hair of a colour, which vertex colours, textures and tints multiply. With melanin, that is a dye.
    pub fn hair(name: &str, color: Vec3, hair: Hair) -> Self {
        let mut material = Self { ior: HAIR_IOR, ..Self::dielectric(name, color, hair.roughness) };
        material.connect(Input::HairMelanin, hair.melanin.into());
        material.connect(Input::HairRedness, hair.redness.into());
        material.set_hair_roughness(hair.roughness);
        material.set_hair_azimuthal_roughness(hair.azimuthal_roughness);
        material.connect(Input::HairCuticleAngle, hair.cuticle_angle.to_radians().into());
        material
    }

    pub fn is_hair(&self) -> bool {
        self.patterns.iter().any(|(input, _)| input.is_hair())
    }

    pub fn set_hair_roughness(&mut self, roughness: f32) {
        let variances = longitudinal_variance(&roughness.into()) * LOBE_VARIANCES.extend(1.0);
        self.connect(Input::HairVariances, variances);
    }

    pub fn set_hair_azimuthal_roughness(&mut self, roughness: f32) {
        self.connect(Input::HairScales, azimuthal_scale(&roughness.into()));
    }

    /// The `color_depth` of its fibres, whose azimuthal roughness is found by bisection.
    pub fn hair_color_depth(&self) -> f32 {
        const HALVINGS: usize = 20;
        let number = |pattern: Pattern| pattern.constant().map_or(0.0, |value| value.x);
        let scale = self.constant(Input::HairScales).unwrap_or_default().y;
        let mut range = 0.0..1.0;
        for _ in 0..HALVINGS {
            let middle = f32::midpoint(range.start, range.end);
            let is_too_smooth = number(azimuthal_scale(&middle.into())) < scale;
            range = if is_too_smooth { middle..range.end } else { range.start..middle };
        }
        number(color_depth(&range.start.into()))
    }

    /// Multiplies the base colour by the colour that its pigments give a mass of fibres, in their place.
    pub(super) fn move_pigments_to_color(&mut self) {
        let given = |input| self.pattern(input).cloned().unwrap_or(0.0.into());
        let pigments = [EUMELANIN, PHEOMELANIN].map(|pigment| Vec4::from((pigment, 0.0)).into());
        let absorption = melanin_absorption(&given(Input::HairMelanin), &given(Input::HairRedness), pigments)
            + given(Input::HairAbsorption);
        let color =
            (absorption.with(Math::Max, 0.0).apply(Math::Sqrt) * -self.hair_color_depth()).apply(Math::Exp);
        for input in [Input::HairMelanin, Input::HairRedness, Input::HairAbsorption] {
            self.disconnect(input);
        }

        if let Some(constant) = color.constant() {
            self.base_color *= constant.with_w(1.0);
        } else {
            let dyed = self.pattern(Input::BaseColor).map_or(color.clone(), |dye| dye * &color);
            self.patterns.retain(|(input, _)| *input != Input::BaseColor);
            self.patterns.push((Input::BaseColor, dyed));
        }
    }
}
