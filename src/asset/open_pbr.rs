//! The inputs that OpenPBR Surface has beyond glTF's.
//!
//! They have no factors: a material holds each as a pattern, even if that is a constant. One that has any of them has
//! OpenPBR's Fresnel terms and layering throughout.

use super::{Input, Material};
use crate::layout::OPEN_PBR_INPUTS;
use glam::{Vec3, Vec4};

/// Each of them in order, with the value that it has where a material does not give one.
pub const OPEN_PBR_DEFAULTS: [(Input, Vec3); OPEN_PBR_INPUTS as usize] = [
    (Input::DiffuseRoughness, Vec3::ZERO),
    (Input::Anisotropy, Vec3::ZERO),
    (Input::Tangent, Vec3::X),
    (Input::TransmissionColor, Vec3::ONE),
    (Input::Scattering, Vec3::ZERO),
    (Input::ScatteringAnisotropy, Vec3::ZERO),
    (Input::Dispersion, Vec3::ZERO),
    (Input::Subsurface, Vec3::ZERO),
    (Input::SubsurfaceColor, Vec3::ONE),
    (Input::SubsurfaceRadius, Vec3::new(0.01, 0.005, 0.0025)),
    (Input::SubsurfaceAnisotropy, Vec3::ZERO),
    (Input::CoatColor, Vec3::ONE),
    (Input::CoatDarkening, Vec3::ONE),
    (Input::CoatAnisotropy, Vec3::ZERO),
    (Input::CoatTangent, Vec3::X),
    (Input::Fuzz, Vec3::ZERO),
    (Input::FuzzColor, Vec3::ONE),
    (Input::FuzzRoughness, Vec3::splat(0.5)),
    (Input::ThinFilm, Vec3::ZERO),
    (Input::ThinFilmThickness, Vec3::splat(0.5)),
    (Input::ThinFilmIor, Vec3::splat(1.4)),
];

impl Input {
    pub fn is_open_pbr(self) -> bool {
        (Self::DiffuseRoughness as u32..=Self::ThinFilmIor as u32).contains(&(self as u32))
    }
}

impl Material {
    pub fn is_open_pbr(&self) -> bool {
        self.patterns.iter().any(|(input, _)| input.is_open_pbr())
    }

    /// The material with a constant for one of its inputs.
    #[cfg(test)]
    pub fn with(mut self, input: Input, value: impl Into<super::Pattern>) -> Self {
        self.connect(input, value.into());
        self
    }

    /// The value of an input that has a constant for its pattern.
    pub fn constant(&self, input: Input) -> Option<Vec3> {
        self.pattern(input)?.constant().map(Vec4::truncate)
    }
}
