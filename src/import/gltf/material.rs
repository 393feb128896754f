//! Materials, and the images that they use.

use super::data::Data;
use crate::asset::{Alpha, Image, Material, Texture, Wrap};
use crate::import::Ignored;
use glam::{Vec3, Vec4};
use gltf::material::AlphaMode;
use gltf::texture::{Info, MagFilter, WrappingMode};
use std::collections::HashMap;

fn textures<'a>(material: &gltf::Material<'a>) -> [Option<Info<'a>>; 3] {
    let pbr = material.pbr_metallic_roughness();
    [pbr.base_color_texture(), pbr.metallic_roughness_texture(), material.emissive_texture()]
}

/// A mesh keeps one set of texture coordinates: the one that its material's first texture reads.
pub fn uv_set(material: &gltf::Material) -> Option<u32> {
    textures(material).into_iter().flatten().next().map(|info| info.tex_coord())
}

fn image(source: &gltf::Image, data: &Data) -> Result<Image, String> {
    let (file, bytes) = match source.source() {
        gltf::image::Source::View { view, .. } => (None, data.view(&view)?.to_vec()),
        gltf::image::Source::Uri { uri, .. } => {
            (Some(uri).filter(|uri| !uri.starts_with("data:")), data.fetch(uri)?)
        }
    };
    Ok(Image {
        name: file.or(source.name()).map_or_else(|| source.index().to_string(), str::to_owned),
        bytes,
    })
}

fn wrap(mode: WrappingMode) -> Wrap {
    match mode {
        WrappingMode::Repeat => Wrap::Repeat,
        WrappingMode::ClampToEdge => Wrap::Clamp,
        WrappingMode::MirroredRepeat => Wrap::Mirror,
    }
}

/// The file's materials, then the specification's default one.
pub fn read_all(
    document: &gltf::Document,
    data: &Data,
    ignored: &mut Ignored,
) -> Result<(Vec<Material>, Vec<Image>), String> {
    let (mut materials, mut images, mut loaded) = (Vec::new(), Vec::new(), HashMap::new());
    for source in document.materials() {
        // Occlusion maps need no mention: a path tracer computes what they approximate.
        if source.normal_texture().is_some() {
            ignored.insert("normal maps".into());
        }
        let mut slots = [None; 3];
        for (slot, info) in slots.iter_mut().zip(textures(&source)) {
            let Some(info) = info else { continue };
            if Some(info.tex_coord()) != uv_set(&source) {
                ignored.insert("textures on a material's second UV set".into());
                continue;
            }
            let (picture, sampler) = (info.texture().source(), info.texture().sampler());
            let index = *loaded.entry(picture.index()).or_insert(images.len());
            if index == images.len() {
                images.push(image(&picture, data)?);
            }
            let nearest = sampler.mag_filter() == Some(MagFilter::Nearest);
            *slot = Some(Texture {
                image: index as u32,
                wrap: [sampler.wrap_s(), sampler.wrap_t()].map(wrap),
                nearest,
            });
        }
        let pbr = source.pbr_metallic_roughness();
        materials.push(Material {
            name: source.name().map_or_else(|| materials.len().to_string(), str::to_owned),
            base_color: Vec4::from_array(pbr.base_color_factor()),
            metallic: pbr.metallic_factor(),
            roughness: pbr.roughness_factor(),
            specular: 1.0,
            emission: Vec3::from_array(source.emissive_factor()) * source.emissive_strength().unwrap_or(1.0),
            alpha: match source.alpha_mode() {
                AlphaMode::Opaque => Alpha::Opaque,
                AlphaMode::Mask => Alpha::Mask { cutoff: source.alpha_cutoff().unwrap_or(0.5) },
                AlphaMode::Blend => Alpha::Blend,
            },
            base_color_texture: slots[0],
            metallic_roughness_texture: slots[1],
            emission_texture: slots[2],
        });
    }
    materials.push(Material { metallic: 1.0, ..Material::dielectric("default", Vec3::ONE, 1.0) });
    Ok((materials, images))
}
