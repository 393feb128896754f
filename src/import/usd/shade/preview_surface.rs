//! UsdPreviewSurface, as one of our materials. The fallbacks are those of its specification.

use super::SurfaceMaterial;
use super::input::Input;
use super::uv_texture::{TextureReader, UvTexture};
use crate::asset::{Alpha, Material, Texture};
use crate::import::Ignored;
use crate::import::textures::{Images, Maps};
use crate::import::usd::prim::Prim;
use glam::{Vec3, Vec4};

/// The least reflectance that `specularColor` is divided by. An index of refraction of one would give zero.
const MIN_REFLECTANCE: f32 = 1e-4;

/// The `scale` that, with a `bias` of -1, decodes an ordinary normal map.
const NORMAL_MAP_SCALE: f32 = 2.0;

/// Converts a UsdPreviewSurface shader to a material called `name`. Its textures' files are added to `images`.
pub fn read(
    name: &str,
    shader: &Prim,
    images: &mut Images,
    ignored: &mut Ignored,
) -> Result<SurfaceMaterial, String> {
    let mut textures = TextureReader { images, ignored, uv_primvar: None };
    let input = |name| Input::of(shader, name);
    let diffuse = input("diffuseColor")?;
    let roughness = input("roughness")?;
    let metallic = input("metallic")?;
    let opacity = input("opacity")?;

    // A colour may come from a primvar, which then multiplies white.
    let color_primvar = diffuse.primvar_name()?;
    let (diffuse_color, color_map) = color_and_map(&mut textures, &diffuse, 0.18)?;
    let (emission, emission_map) = color_and_map(&mut textures, &input("emissiveColor")?, 0.0)?;
    let base_color = if color_primvar.is_some() { Vec3::ONE } else { diffuse_color.max(Vec3::ZERO) };

    let mut material = Material::dielectric(name, base_color, fraction(&roughness, 0.5)?);
    material.emission = emission.max(Vec3::ZERO);
    material.metallic = fraction(&metallic, 0.0)?;
    material.base_color.w = fraction(&opacity, 1.0)?;
    material.ior = input("ior")?.number(1.5)?.max(1.0);
    material.clearcoat = fraction(&input("clearcoat")?, 0.0)?;
    material.clearcoat_roughness = fraction(&input("clearcoatRoughness")?, 0.01)?;

    // The specular workflow has no metal, and gives the reflectance at normal incidence. Our specular colour
    // multiplies the reflectance that the index of refraction implies.
    let mut metallic_map = textures.channel(&metallic)?;
    if input("useSpecularWorkflow")?.number(0.0)? != 0.0 {
        let reflectance = input("specularColor")?.vector(Vec3::ZERO)?.max(Vec3::ZERO);
        material.specular_color = reflectance / normal_reflectance(material.ior).max(MIN_REFLECTANCE);
        material.metallic = 0.0;
        metallic_map = None;
    }

    let cutoff = input("opacityThreshold")?.number(0.0)?;
    material.alpha = if cutoff > 0.0 { Alpha::Mask { cutoff } } else { Alpha::Opaque };

    let normal_map = textures.texture(&input("normal")?)?.map(into_normal_map);
    if input("displacement")?.source.is_some() {
        textures.ignored.insert("displacement".into());
    }
    let maps = Maps {
        color: color_map,
        emission: emission_map,
        normal: normal_map,
        opacity: textures.channel(&opacity)?,
        roughness: textures.channel(&roughness)?,
        metallic: metallic_map,
    };
    textures.images.attach_maps(&mut material, maps, textures.ignored)?;
    Ok(SurfaceMaterial { material, uv_primvar: textures.uv_primvar, color_primvar })
}

/// A scalar input's value, clamped to [0, 1].
fn fraction(input: &Input, fallback: f32) -> Result<f32, String> {
    Ok(input.number(fallback)?.clamp(0.0, 1.0))
}

/// A colour input as a factor, and the texture that it multiplies, if there is one.
fn color_and_map(
    textures: &mut TextureReader,
    input: &Input,
    fallback_grey: f32,
) -> Result<(Vec3, Option<Texture>), String> {
    Ok(match textures.texture(input)? {
        Some(UvTexture { texture, scale, .. }) => (scale.truncate(), Some(texture)),
        None => (input.vector(Vec3::splat(fallback_grey))?, None),
    })
}

/// A dielectric's Fresnel reflectance at normal incidence.
fn normal_reflectance(ior: f32) -> f32 {
    ((ior - 1.0) / (ior + 1.0)).powi(2)
}

/// Takes a normal map's strength from its scale. Exporters that leave out the scale still mean an ordinary map.
fn into_normal_map(UvTexture { texture, scale, .. }: UvTexture) -> Texture {
    let strength = if scale == Vec4::ONE { 1.0 } else { scale.x / NORMAL_MAP_SCALE };
    Texture { strength, ..texture }
}
