//! Materials and their decoded textures.

use super::pyramid::{Content, MipMap};
use crate::asset::{self, Alpha, Map, Wrap};
use crate::error::Result;
use crate::layout::{self, BsdfParameters, NONE};
use crate::scene::{Model, Scene};
use bytemuck::Zeroable;
use glam::{Affine2, Mat3, Vec3};
use rayon::prelude::*;
use std::collections::HashMap;

/// At an index of one, nothing would tell a refracted ray's microfacet. glTF's zero stands for infinity.
const IORS: (f32, f32) = (1.001, 1000.0);

/// An image has a pyramid for each way that it is used, however many assets share its bytes.
type Places = HashMap<(*const u8, Content), usize>;

#[derive(Default)]
pub struct Look {
    pub materials: Vec<layout::Material>,
    /// Each with the index of its image.
    pub textures: Vec<(layout::Texture, usize)>,
    pub images: Vec<MipMap>,
    /// Whether any material needs `FEATURE_RICH`.
    pub is_rich: bool,
}

fn content(material: &asset::Material, map: Map) -> Content {
    match map {
        Map::BaseColor if material.alpha != Alpha::Opaque => Content::Cutout,
        _ if map.is_color() => Content::Color,
        _ => Content::Data,
    }
}

pub fn finish(material: &asset::Material) -> BsdfParameters {
    let ior = if material.ior == 0.0 { IORS.1 } else { material.ior.clamp(IORS.0, IORS.1) };
    BsdfParameters {
        base_color: material.base_color.truncate(),
        metallic: material.metallic.min(1.0),
        roughness: material.roughness.min(1.0),
        specular: material.specular.min(1.0),
        reflectance: material.specular_color * ((ior - 1.0) / (ior + 1.0)).powi(2),
        eta: ior,
        transmission: material.transmission.min(1.0),
        solid: (material.solid && material.transmission + material.translucency > 0.0).into(),
        translucency: material.translucency.min(1.0),
        translucency_color: material.translucency_color,
        sheen_color: material.sheen_color,
        sheen_roughness: material.sheen_roughness.min(1.0),
        coat: material.clearcoat.min(1.0),
        coat_roughness: material.clearcoat_roughness.min(1.0),
    }
}

fn is_rich(material: &asset::Material) -> bool {
    let layers = material.transmission + material.translucency + material.clearcoat;
    let plain_texture = |(map, texture): &(Map, asset::Texture)| {
        matches!(map, Map::BaseColor | Map::MetallicRoughness) && texture.transform == Affine2::IDENTITY
    };
    layers + (material.sheen_color + material.emission).max_element() > 0.0
        || material.specular_color.max_element() > 1.0
        || !material.textures.iter().all(plain_texture)
}

impl Look {
    /// Also returns where each model's materials start.
    pub fn new(scene: &Scene) -> Result<(Self, Vec<u32>)> {
        let (mut look, mut firsts, mut places) = (Self::default(), Vec::new(), Places::new());
        let mut uses = Vec::new();
        for model in &scene.models {
            for material in &model.asset.materials {
                for (map, texture) in &material.textures {
                    let (image, content) =
                        (&model.asset.images[texture.image as usize], content(material, *map));
                    places.entry((image.bytes.as_ptr(), content)).or_insert_with(|| {
                        uses.push((model, image, content));
                        uses.len() - 1
                    });
                }
            }
        }
        let decode = |&(model, image, content): &(&Model, &asset::Image, Content)| {
            Ok(MipMap::new(&image.decode().map_err(|cause| model.fault(cause))?, content))
        };
        look.images = uses.par_iter().map(decode).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        for Model { asset, .. } in &scene.models {
            firsts.push(look.materials.len() as u32);
            for material in &asset.materials {
                look.add_material(material, &asset.images, &places, scene.settings.space.matrix());
            }
        }
        Ok((look, firsts))
    }

    fn add_texture(&mut self, texture: asset::Texture, image: usize, srgb: bool) -> u32 {
        let (MipMap { width, height, starts, .. }, Affine2 { matrix2, translation }) =
            (&self.images[image], texture.transform);
        let wrap = texture.wrap.map(|wrap| match wrap {
            Wrap::Repeat => layout::WRAP_REPEAT,
            Wrap::Clamp => layout::WRAP_CLAMP,
            Wrap::Mirror => layout::WRAP_MIRROR,
        });
        let packed = layout::Texture {
            transform: [matrix2.x_axis, matrix2.y_axis, translation],
            width: *width,
            height: *height,
            wrap,
            nearest: texture.nearest.into(),
            srgb: srgb.into(),
            density: ((width * height) as f32 * matrix2.determinant().abs()).sqrt(),
            strength: texture.strength,
            levels: starts.len() as u32,
            starts: std::array::from_fn(|level| starts.get(level).copied().unwrap_or_default()),
            ..Zeroable::zeroed()
        };
        self.textures.push((packed, image));
        self.textures.len() as u32 - 1
    }

    fn add_material(
        &mut self,
        material: &asset::Material,
        images: &[asset::Image],
        places: &Places,
        to_film: Mat3,
    ) {
        let mut maps = [NONE; layout::MAP_COUNT as usize];
        for &(map, texture) in &material.textures {
            let image = places[&(images[texture.image as usize].bytes.as_ptr(), content(material, map))];
            maps[map as usize] = self.add_texture(texture, image, map.is_color());
        }
        let (alpha_mode, alpha_cutoff) = match material.alpha {
            _ if material.splats.is_some() => (layout::ALPHA_BLEND, 0.0),
            Alpha::Opaque => (layout::ALPHA_OPAQUE, 0.0),
            Alpha::Mask { cutoff } => (layout::ALPHA_MASK, cutoff),
            Alpha::Blend => (layout::ALPHA_BLEND, 0.0),
        };
        let depth = -(to_film * material.attenuation_color).clamp(Vec3::splat(1e-9), Vec3::ONE).map(f32::ln);
        self.is_rich |= is_rich(material);
        self.materials.push(layout::Material {
            parameters: finish(material),
            alpha: material.base_color.w,
            emission: material.emission,
            absorption: material
                .attenuation_distance
                .map_or(Vec3::ZERO, |distance| depth / distance.max(1e-20)),
            tints_translucency: material.tints_translucency.into(),
            alpha_mode,
            alpha_cutoff,
            maps,
        });
    }
}
