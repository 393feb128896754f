//! The keys that change one of an asset's materials.

use super::{Amount, Color, Number, Positive, Share, TextureKey};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// Changes to a material, whose values mean what they do in glTF and in OpenPBR. What is left out stays as the asset has it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Material {
    /// A MaterialX file whose material replaces this one. The other keys then change that.
    pub materialx: Option<PathBuf>,
    /// Which of that file's materials, if it has several.
    pub materialx_material: Option<String>,
    /// The size of that material's unit of length, such as 0.01 for centimetres in a shot of metres. The default is 1.
    pub materialx_unit: Option<Positive>,
    /// The surface's colour. Textures and vertex colours still multiply it.
    pub base_color: Option<Color>,
    /// How opaque the surface is.
    pub alpha: Option<Share>,
    /// Makes the surface a cutout, which is there only where its alpha is at least this.
    pub alpha_cutoff: Option<Share>,
    /// The share of the surface that is metal.
    pub metallic: Option<Share>,
    /// How rough the surface is, where 0 is a mirror.
    pub roughness: Option<Share>,
    /// The strength of a dielectric's reflection. Solid glass follows `ior` alone.
    pub specular: Option<Share>,
    /// The colour of a dielectric's reflection.
    pub specular_color: Option<Color>,
    /// The index of refraction, which must be at least 1.
    pub ior: Option<Positive>,
    /// The share of the surface that is glass.
    pub transmission: Option<Share>,
    /// With `true`, glass is a sheet that does not refract, rather than the surface of a solid.
    pub thin: Option<bool>,
    /// What white light becomes over `attenuation_distance` inside a solid.
    pub attenuation_color: Option<Color>,
    /// The distance over which white light becomes `attenuation_color`. The default is the asset's, or else 1.
    pub attenuation_distance: Option<Positive>,
    /// The share of diffuse light that passes through, as in a leaf.
    pub translucency: Option<Share>,
    /// The colour of the light that passes through. If the asset has no translucency, it multiplies the base colour.
    pub translucency_color: Option<Color>,
    /// The colour of the sheen of cloth or fur.
    pub sheen_color: Option<Color>,
    /// How rough the sheen is.
    pub sheen_roughness: Option<Share>,
    /// The strength of a clear layer on top.
    pub clearcoat: Option<Share>,
    /// How rough the clear layer is.
    pub clearcoat_roughness: Option<Share>,
    /// The colour of what is seen through the clear layer.
    pub clearcoat_color: Option<Color>,
    /// How fully the clear layer darkens what is under it, as water does. The default is 1.
    pub clearcoat_darkening: Option<Share>,
    /// How rough the diffuse base is, as clay and concrete are.
    pub diffuse_roughness: Option<Share>,
    /// How much smoother the surface is along its grain than across it, as brushed metal is.
    pub anisotropy: Option<Share>,
    /// The angle from the direction of U to that of the greatest roughness, anticlockwise.
    pub anisotropy_rotation: Option<Number>,
    /// Makes solid glass split light into colours. A lower number splits it more: window glass has about 60.
    pub abbe_number: Option<Positive>,
    /// The share of the base in which light scatters under the surface, as in skin or wax.
    pub subsurface: Option<Share>,
    /// The colour that this gives. The default is the base colour, with its textures.
    pub subsurface_color: Option<Color>,
    /// How far red, green and blue go between scatterings. The default is `[0.01, 0.005, 0.0025]`.
    pub subsurface_radius: Option<Color>,
    /// From -1, where that light scatters backwards, to 1, where it scatters forwards.
    pub subsurface_anisotropy: Option<Number>,
    /// The strength of a layer of fibres over all the others, as on velvet or dust.
    pub fuzz: Option<Share>,
    /// The colour of the fuzz.
    pub fuzz_color: Option<Color>,
    /// From 0, a rim of light, to 1, an even dust. The default is 0.5.
    pub fuzz_roughness: Option<Share>,
    /// The share of the surface under an iridescent film, as on a soap bubble.
    pub thin_film: Option<Share>,
    /// The film's thickness, in micrometres. The default is 0.5.
    pub thin_film_thickness: Option<Positive>,
    /// The film's index of refraction. The default is 1.4.
    pub thin_film_ior: Option<Positive>,
    /// Makes curves hair, whose colour is the base colour unless it has melanin.
    pub hair: Option<Hair>,
    /// The radiance that both sides emit.
    pub emission: Option<Color>,
    /// Multiplies the emission.
    pub emission_strength: Option<Amount>,
    /// With `false`, all of the textures that the material had are dropped.
    pub textures: Option<bool>,
    /// The texture of the base colour.
    pub base_color_texture: Option<TextureKey>,
    /// The texture of `alpha`.
    pub alpha_texture: Option<TextureKey>,
    /// The texture of `metallic`.
    pub metallic_texture: Option<TextureKey>,
    /// The texture of `roughness`.
    pub roughness_texture: Option<TextureKey>,
    /// The normal map, in tangent space, with green pointing up the image.
    pub normal_texture: Option<TextureKey>,
    /// A map of heights, whose slopes tilt the normals, on top of any normal map.
    pub bump_texture: Option<TextureKey>,
    /// How far white is above black in `bump_texture`, in the mesh's own units. The default is 0.01.
    pub bump_height: Option<Number>,
    /// With `false`, the displacement that the material had is dropped.
    pub displacement: Option<bool>,
    /// A map of heights, which move the surface along its normals.
    pub displacement_texture: Option<TextureKey>,
    /// A map of offsets along the tangent, the bitangent and the normal.
    pub vector_displacement_texture: Option<TextureKey>,
    /// How far a value of one is above zero in either map, in the mesh's own units. The default is 0.01, or 1 for vectors.
    pub displacement_height: Option<Number>,
    /// The value in either map that moves nothing. The default is 0.
    pub displacement_midlevel: Option<Number>,
    /// The texture of `emission`.
    pub emission_texture: Option<TextureKey>,
    /// The texture of `specular`.
    pub specular_texture: Option<TextureKey>,
    /// The texture of `specular_color`.
    pub specular_color_texture: Option<TextureKey>,
    /// The texture of `transmission`.
    pub transmission_texture: Option<TextureKey>,
    /// The texture of `translucency`.
    pub translucency_texture: Option<TextureKey>,
    /// The texture of `translucency_color`.
    pub translucency_color_texture: Option<TextureKey>,
    /// The texture of `sheen_color`.
    pub sheen_color_texture: Option<TextureKey>,
    /// The texture of `sheen_roughness`.
    pub sheen_roughness_texture: Option<TextureKey>,
    /// The texture of `clearcoat`.
    pub clearcoat_texture: Option<TextureKey>,
    /// The texture of `clearcoat_roughness`.
    pub clearcoat_roughness_texture: Option<TextureKey>,
    /// The normal map of the clear layer.
    pub clearcoat_normal_texture: Option<TextureKey>,
}

/// Hair, as Chiang and others model it. What is left out stays as it is in a material that is hair already.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hair {
    /// The pigment, from 0 for white, through blond at about 0.25, to 1 for black. `base_color` is then a dye.
    pub melanin: Option<Share>,
    /// The share of the melanin that is red. The default is 0.
    pub redness: Option<Share>,
    /// How far highlights spread along a fibre. The default is 0.3.
    pub roughness: Option<Share>,
    /// How far light spreads around a fibre, which makes a coat look soft. The default is 0.3.
    pub azimuthal_roughness: Option<Share>,
    /// The tilt of the cuticle's scales, in degrees, which parts the highlights. The default is 2.
    pub cuticle_angle: Option<Number>,
    /// The index of refraction. The default is 1.55.
    pub ior: Option<Positive>,
}
