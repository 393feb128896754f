//! Materials, from the physical one that ufbx makes of each program's own.

use super::affine;
use crate::asset::{Material, Texture, Wrap};
use crate::import::paint::{Channel, Images, Maps, Tap, from_bottom};
use crate::import::{Ignored, locate_texture, read_named};
use crate::loader::Folder;
use glam::{Affine2, DVec3, Vec3Swizzles};
use std::collections::HashMap;
use ufbx::{MaterialMap, ShaderType};

pub struct Materials<'a> {
    folder: &'a Folder,
    pub list: Vec<Material>,
    pub images: Images,
    /// By the file's number, or for a mesh with none, by whether it is painted.
    places: HashMap<Result<u32, bool>, u32>,
}

fn number(map: &MaterialMap, absent: f32) -> f32 {
    if map.has_value { (map.value_vec4.x as f32).max(0.0) } else { absent }
}

impl<'a> Materials<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, list: vec![], images: Images::default(), places: HashMap::new() }
    }

    fn texture(&mut self, map: &MaterialMap, ignored: &mut Ignored) -> Result<Option<Texture>, String> {
        let Some(source) = map.texture.as_ref().filter(|_| map.texture_enabled) else { return Ok(None) };
        if source.file_textures.len() != 1 {
            ignored.insert("layered and procedural textures".into());
        }
        let Some(file) = source.file_textures.first() else { return Ok(None) };
        let names = [&file.relative_filename, &file.absolute_filename, &file.filename];
        let paths: Vec<_> = names
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| locate_texture(self.folder, name))
            .collect();
        let Some(path) = paths.iter().find(|path| path.exists()).or(paths.first()) else { return Ok(None) };
        let read = || {
            if file.content.is_empty() {
                read_named(path, &self.folder.loader)
            } else {
                Ok(file.content.to_vec())
            }
        };
        let map = affine(&file.uv_to_texture);
        let [x, y, origin] = [map.x_axis, map.y_axis, map.translation].map(|column| column.xy().as_vec2());
        Ok(self.images.texture(&path.to_string_lossy(), ignored, read)?.map(|texture| Texture {
            wrap: [file.wrap_u, file.wrap_v]
                .map(|mode| if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat }),
            transform: from_bottom(Affine2::from_cols(x, y, origin)),
            ..texture
        }))
    }

    fn material(&mut self, source: &ufbx::Material, ignored: &mut Ignored) -> Result<Material, String> {
        let (pbr, classic) =
            (&source.pbr, matches!(source.shader_type, ShaderType::FbxLambert | ShaderType::FbxPhong));
        let mut texture = |map: &MaterialMap| self.texture(map, ignored);
        let tap = |texture: Option<Texture>, channel| texture.map(|texture| Tap::plain(texture, channel));
        let cover = texture(&pbr.opacity)?
            .or(texture(&source.fbx.transparency_color)?)
            .or(texture(&source.fbx.transparency_factor)?);
        let maps = Maps {
            color: texture(&pbr.base_color)?,
            emission: texture(&pbr.emission_color)?,
            normal: texture(&pbr.normal_map)?,
            opacity: tap(cover, Channel::Cover),
            roughness: tap(texture(&pbr.roughness)?, Channel::Number(0)),
            metallic: tap(texture(&pbr.metalness)?, Channel::Number(0)),
        };
        // A texture takes its colour's place.
        let color = |map: &MaterialMap, factor: &MaterialMap| {
            let own = DVec3::new(map.value_vec4.x, map.value_vec4.y, map.value_vec4.z).max(DVec3::ZERO);
            (if map.texture_enabled { DVec3::ONE } else { own }).as_vec3() * number(factor, 1.0)
        };
        let base = color(&pbr.base_color, &pbr.base_factor);
        let mut material = Material::dielectric(&source.element.name, base, number(&pbr.roughness, 0.6));
        material.metallic = number(&pbr.metalness, 0.0);
        material.specular = f32::from(source.shader_type != ShaderType::FbxLambert);
        material.ior = number(&pbr.specular_ior, material.ior).max(1.0);
        material.emission = color(&pbr.emission_color, &pbr.emission_factor);
        material.clearcoat = number(&pbr.coat_factor, 0.0);
        material.clearcoat_roughness = number(&pbr.coat_roughness, 0.0);
        material.base_color.w = number(&pbr.opacity, 1.0);
        if classic {
            let clear = color(&source.fbx.transparency_color, &source.fbx.transparency_factor);
            material.base_color.w = (1.0 - clear.element_sum() / 3.0).max(0.0);
        } else {
            (material.transmission, material.solid) = (number(&pbr.transmission_factor, 0.0), true);
        }
        self.images.dress(&mut material, maps, ignored).map(|()| material)
    }

    /// The number of each of the node's materials, of which there is at least one.
    pub fn of(
        &mut self,
        node: &ufbx::Node,
        mesh: &ufbx::Mesh,
        ignored: &mut Ignored,
    ) -> Result<Vec<u32>, String> {
        let place = |slot: usize| {
            let (source, painted) = (node.materials.get(slot), mesh.vertex_color.exists);
            let key = source.map(|source| source.element.typed_id).ok_or(painted);
            if !self.places.contains_key(&key) {
                let material =
                    source.map_or(Ok(Material::plain(painted)), |source| self.material(source, ignored))?;
                self.places.insert(key, self.list.len() as u32);
                self.list.push(material);
            }
            Ok(self.places[&key])
        };
        (0..node.materials.len().max(1)).map(place).collect()
    }
}
