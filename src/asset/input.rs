//! The inputs of a material, and how patterns are connected to them.

use super::{Alpha, Lookup, Map, Material, Operation, Pattern, Texture};
use glam::{Vec3, Vec4};
use serde::Serialize;
use std::borrow::Cow;
use std::sync::Arc;

/// What a pattern can feed. The layout's `INPUT_` constants are in the same order.
///
/// As a map does, a pattern multiplies the factor of its input's name, unless something else is said here.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Input {
    BaseColor,
    Alpha,
    Metallic,
    Roughness,
    Emission,
    /// The shading normal, in tangent space.
    Normal,
    Specular,
    SpecularColor,
    Transmission,
    Translucency,
    TranslucencyColor,
    SheenColor,
    SheenRoughness,
    Clearcoat,
    ClearcoatRoughness,
    ClearcoatNormal,
    /// It replaces the index of refraction.
    Ior,
    /// It replaces the clear coat's.
    ClearcoatIor,
    /// Where it is above zero, the material is a mask with this cutoff.
    AlphaCutoff,
    /// The radiance of a mesh light, which replaces the emission for all rays but the camera's.
    Light,
    /// It replaces the emission for the camera's rays.
    SeenLight,
    /// This and those up to the thin film's are OpenPBR's own, and mean what they do there.
    DiffuseRoughness,
    Anisotropy,
    /// The direction of the greatest roughness, in tangent space.
    Tangent,
    /// It tints light each time that it crosses the surface. Without it, glass takes the base colour.
    TransmissionColor,
    /// What solid glass scatters for each unit of length. It and the next must be constants.
    Scattering,
    ScatteringAnisotropy,
    /// The inverse of the Abbe number.
    Dispersion,
    Subsurface,
    /// Without it, the subsurface has the base colour.
    SubsurfaceColor,
    /// The mean free path of each channel, in the shot's units.
    SubsurfaceRadius,
    SubsurfaceAnisotropy,
    CoatColor,
    CoatDarkening,
    CoatAnisotropy,
    CoatTangent,
    Fuzz,
    FuzzColor,
    FuzzRoughness,
    ThinFilm,
    /// In micrometres.
    ThinFilmThickness,
    ThinFilmIor,
    /// Kernels read none of the inputs from here on as patterns. Those up to the last tint are hair's.
    ///
    /// What a fibre absorbs across its radius, beside its melanin.
    HairAbsorption,
    HairMelanin,
    HairRedness,
    /// The variances of the R, TT and TRT lobes along the fibre. It and the rest of hair's must be constants.
    HairVariances,
    /// Their scales around it, as `hair::azimuthal_scale` gives them.
    HairScales,
    /// In radians.
    HairCuticleAngle,
    HairTintR,
    HairTintTt,
    HairTintTrt,
    /// How far the surface moves along its normal.
    DisplacementHeight,
    /// How far it moves along its tangent, its bitangent and its normal. It takes the place of a height.
    DisplacementVector,
    /// The attribute that is the position in a displacement's units. Without it, those are the mesh's.
    DisplacementSpace,
}

impl Input {
    /// Whether its pattern multiplies its factor, rather than replacing that.
    pub fn multiplies_factor(self) -> bool {
        !matches!(self, Self::Ior | Self::ClearcoatIor | Self::AlphaCutoff)
            && (self as u32) < Self::DiffuseRoughness as u32
    }

    pub fn is_light(self) -> bool {
        matches!(self, Self::Light | Self::SeenLight)
    }
}

impl Map {
    /// The inputs that it varies, each with the channel that glTF reads, or with `None` for RGB.
    pub fn inputs(self) -> &'static [(Input, Option<u32>)] {
        match self {
            Self::BaseColor => &[(Input::BaseColor, None), (Input::Alpha, Some(3))],
            Self::MetallicRoughness => &[(Input::Roughness, Some(1)), (Input::Metallic, Some(2))],
            Self::Emission => &[(Input::Emission, None)],
            Self::Normal => &[(Input::Normal, None)],
            Self::Specular => &[(Input::Specular, Some(3))],
            Self::SpecularColor => &[(Input::SpecularColor, None)],
            Self::Transmission => &[(Input::Transmission, Some(0))],
            Self::Translucency => &[(Input::Translucency, Some(3))],
            Self::TranslucencyColor => &[(Input::TranslucencyColor, None)],
            Self::SheenColor => &[(Input::SheenColor, None)],
            Self::SheenRoughness => &[(Input::SheenRoughness, Some(3))],
            Self::Clearcoat => &[(Input::Clearcoat, Some(0))],
            Self::ClearcoatRoughness => &[(Input::ClearcoatRoughness, Some(1))],
            Self::ClearcoatNormal => &[(Input::ClearcoatNormal, None)],
        }
    }

    /// The patterns that do what a texture does as this map, but at any coordinates.
    pub fn patterns(self, texture: Texture, coordinates: Pattern) -> Vec<(Input, Pattern)> {
        let mut texel =
            Pattern::new(Operation::Texture(Lookup::new(texture, self.is_color())), [coordinates]);
        if matches!(self, Self::Normal | Self::ClearcoatNormal) {
            let [scale, bias] = normal_map_decoding(texture.strength);
            texel = texel.multiply_add(scale.extend(1.0).into(), bias.extend(0.0).into());
        }
        let of_channel = |channel: Option<u32>| match channel {
            Some(index) => texel.channel(index),
            None => texel.clone(),
        };
        self.inputs().iter().map(|&(input, channel)| (input, of_channel(channel))).collect()
    }
}

/// The scale and the bias that take a normal map's texel to a normal.
pub fn normal_map_decoding(strength: f32) -> [Vec3; 2] {
    let slopes = Vec3::new(strength, strength, 1.0);
    [2.0 * slopes, -slopes]
}

impl Material {
    pub fn pattern(&self, input: Input) -> Option<&Pattern> {
        self.patterns.iter().find(|(fed, _)| *fed == input).map(|(_, pattern)| pattern)
    }

    /// What varies an input, whether that is a pattern or a map.
    pub fn variation(&self, input: Input) -> Option<Pattern> {
        let of_maps = self.textures.iter().flat_map(|&(map, texture)| map.patterns(texture, Pattern::uvs()));
        let mut all = self.patterns.iter().cloned().chain(of_maps);
        all.find(|(fed, _)| *fed == input).map(|(_, pattern)| pattern)
    }

    /// Adds the slopes of a normal in tangent space to those that an input for normals has.
    pub fn add_bump(&mut self, input: Input, bumped: &Pattern) {
        let normal = self.variation(input).map_or(bumped.clone(), |own| own.with_slopes_of(bumped));
        self.connect(input, normal);
    }

    /// The material as kernels shade it. Its displacement is bump, and what its hair absorbs is in its base colour.
    pub fn as_shaded(&self) -> Cow<'_, Self> {
        let mut material = self.with_displacement_as_bump();
        if self.is_hair() {
            material.to_mut().move_pigments_to_color();
        }
        material
    }

    /// Gives an input's factor this value. Returns whether the input has a factor that can take it.
    pub fn set_factor(&mut self, input: Input, value: Vec4) -> bool {
        let color = value.truncate().max(Vec3::ZERO);
        let share = value.x.clamp(0.0, 1.0);
        match input {
            // No factor can hold a colour outside Rec.709's gamut, which OpenPBR keeps.
            Input::BaseColor | Input::SpecularColor if color != value.truncate() && self.is_open_pbr() => {
                return false;
            }
            Input::BaseColor => self.base_color = color.extend(self.base_color.w),
            Input::Alpha => self.base_color.w = share,
            Input::Metallic => self.metallic = share,
            Input::Roughness => self.roughness = share,
            Input::Emission => self.emission = color,
            Input::Specular => self.specular = share,
            Input::SpecularColor => self.specular_color = color,
            Input::Transmission => self.transmission = share,
            Input::Translucency => self.translucency = share,
            Input::TranslucencyColor => self.translucency_color = color,
            Input::SheenColor => self.sheen_color = color,
            Input::SheenRoughness => self.sheen_roughness = share,
            Input::Clearcoat => self.clearcoat = share,
            Input::ClearcoatRoughness => self.clearcoat_roughness = share,
            Input::Ior => self.ior = value.x.max(1.0),
            Input::ClearcoatIor => self.clearcoat_ior = value.x.max(1.0),
            Input::AlphaCutoff if value.x > 0.0 => self.alpha = Alpha::Mask { cutoff: value.x },
            Input::AlphaCutoff => {}
            _ => return false,
        }
        true
    }

    /// Has a pattern alone decide an input. A constant becomes the factor, and costs nothing to render.
    pub fn connect(&mut self, input: Input, pattern: Pattern) {
        self.disconnect(input);
        if pattern.constant().is_some_and(|value| self.set_factor(input, value)) {
            return;
        }
        if input.multiplies_factor() {
            self.set_factor(input, Vec4::ONE);
        }
        self.patterns.push((input, pattern));
    }

    /// Removes the pattern and the map that vary an input. What else that map varies keeps its texture.
    pub fn disconnect(&mut self, input: Input) {
        let varies_input = |map: Map| map.inputs().iter().any(|&(varied, _)| varied == input);
        if let Some(index) = self.textures.iter().position(|&(map, _)| varies_input(map)) {
            let (map, texture) = self.textures.remove(index);
            let patterns = map.patterns(texture, Pattern::uvs());
            for (other, pattern) in patterns {
                let is_unread = other == Input::Alpha && self.alpha == Alpha::Opaque;
                if !is_unread && self.pattern(other).is_none() {
                    self.patterns.push((other, pattern));
                }
            }
        }
        self.patterns.retain(|(fed, _)| *fed != input);
    }

    /// Replaces the primvars of its copies, as `Pattern::with_primvars` does.
    pub fn replace_primvars(&mut self, replacement: &mut impl FnMut(&Arc<str>, &Pattern) -> Option<Pattern>) {
        for (input, pattern) in std::mem::take(&mut self.patterns) {
            let pattern = pattern.with_primvars(replacement);
            match pattern.constant() {
                Some(value) if self.set_factor(input, value) => {
                    if input == Input::Alpha && value.x >= 1.0 {
                        self.become_opaque();
                    }
                }
                _ => self.patterns.push((input, pattern)),
            }
        }
    }

    /// Spares a material whose alpha is one the test of that, unless it is a mask that nothing passes.
    pub fn become_opaque(&mut self) {
        if !matches!(self.alpha, Alpha::Mask { cutoff } if cutoff > 1.0) {
            self.alpha = Alpha::Opaque;
        }
    }

    /// The names of the primvars that it asks its copies for. A name may come more than once.
    pub fn copy_primvars(&self) -> impl Iterator<Item = &Arc<str>> {
        self.patterns.iter().flat_map(|(_, pattern)| pattern.copy_primvars())
    }

    /// Whether a map or a pattern reads its mesh's first texture coordinates.
    pub fn reads_uvs(&self) -> bool {
        let operations = || self.patterns.iter().flat_map(|(_, pattern)| pattern.operations());
        !self.textures.is_empty() || operations().any(|operation| *operation == Operation::Uvs)
    }

    /// Whether it makes its mesh one of a stage's lights.
    pub fn is_light(&self) -> bool {
        self.pattern(Input::Light).is_some()
    }

    /// Switches a mesh light off. The material's own emission stays.
    pub fn remove_light(&mut self) {
        self.patterns.retain(|(input, _)| !input.is_light());
    }
}
