//! Materials. Each program writes its own kind, and ufbx maps them all to one physical material, which is read here.

use super::math::daffine3;
use super::unread;
use crate::asset::{Material, Texture, Wrap, from_bottom_left_uvs};
use crate::import::Ignored;
use crate::import::file::{is_found, seek_referenced};
use crate::import::image_file::image_of_bytes;
use crate::import::textures::{Images, Maps, ScalarMap};
use crate::loader::Folder;
use glam::{Affine2, DVec3, Vec3, Vec3Swizzles};
use std::collections::HashMap;
use std::path::PathBuf;
use ufbx::{MaterialMap, ShaderType};

/// The roughness of a material that gives none, as `Material::plain` has it.
const DEFAULT_ROUGHNESS: f32 = 0.6;

/// What a node's slot for a material holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MaterialKey {
    /// The file's material that has this `typed_id`.
    InFile(u32),
    /// Nothing, so the mesh gets the default material, which shows any vertex colours.
    Default { has_vertex_colors: bool },
}

/// The materials that a file's meshes use, and their images. Each is read when a mesh first needs it.
pub struct Materials<'a> {
    folder: &'a Folder,
    pub list: Vec<Material>,
    pub images: Images,
    indices: HashMap<MaterialKey, u32>,
}

/// A scalar property's value, which is never negative.
fn scalar(map: &MaterialMap, default: f32) -> f32 {
    if map.has_value { (map.value_vec4.x as f32).max(0.0) } else { default }
}

/// A colour property times its factor. A texture takes the colour's place, so the colour is then white.
fn scaled_color(color: &MaterialMap, factor: &MaterialMap) -> Vec3 {
    let ufbx::Vec4 { x, y, z, .. } = color.value_vec4;
    let rgb = if color.texture_enabled { DVec3::ONE } else { DVec3::new(x, y, z).max(DVec3::ZERO) };
    rgb.as_vec3() * scalar(factor, 1.0)
}

fn wrap(mode: ufbx::WrapMode) -> Wrap {
    if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat }
}

fn uv_transform(texture: &ufbx::Texture) -> Affine2 {
    let transform = daffine3(&texture.uv_to_texture);
    let columns = [transform.x_axis, transform.y_axis, transform.translation];
    let [x_axis, y_axis, translation] = columns.map(|column| column.xy().as_vec2());
    from_bottom_left_uvs(Affine2::from_cols(x_axis, y_axis, translation))
}

/// A material with all but its textures.
fn read_factors(source: &ufbx::Material) -> Material {
    let pbr = &source.pbr;
    let base_color = scaled_color(&pbr.base_color, &pbr.base_factor);
    let roughness = scalar(&pbr.roughness, DEFAULT_ROUGHNESS);
    let mut material = Material::dielectric(&source.element.name, base_color, roughness);
    material.metallic = scalar(&pbr.metalness, 0.0);
    material.specular = if source.shader_type == ShaderType::FbxLambert { 0.0 } else { 1.0 };
    material.ior = scalar(&pbr.specular_ior, material.ior).max(1.0);
    material.emission = scaled_color(&pbr.emission_color, &pbr.emission_factor);
    material.clearcoat = scalar(&pbr.coat_factor, 0.0);
    material.clearcoat_roughness = scalar(&pbr.coat_roughness, 0.0);

    // The transparency of FBX's own two shaders is alpha. Only the physical ones can be glass.
    if matches!(source.shader_type, ShaderType::FbxLambert | ShaderType::FbxPhong) {
        let transparency = scaled_color(&source.fbx.transparency_color, &source.fbx.transparency_factor);
        material.base_color.w = (1.0 - transparency.element_sum() / 3.0).max(0.0);
    } else {
        material.base_color.w = scalar(&pbr.opacity, 1.0);
        material.transmission = scalar(&pbr.transmission_factor, 0.0);
        material.solid = true;
    }
    material
}

impl<'a> Materials<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, list: vec![], images: Images::new(&folder.loader), indices: HashMap::new() }
    }

    /// The index in `list` for each of a node's slots, of which there is at least one.
    pub fn of_node(
        &mut self,
        node: &ufbx::Node,
        mesh: &ufbx::Mesh,
        ignored: &mut Ignored,
    ) -> Result<Vec<u32>, String> {
        if node.materials.is_empty() {
            let has_vertex_colors = mesh.vertex_color.exists;
            let key = MaterialKey::Default { has_vertex_colors };
            return Ok(vec![self.find_or_add(key, |_| Ok(Material::plain(has_vertex_colors)))?]);
        }
        let mut indices = Vec::new();
        for source in &node.materials {
            let key = MaterialKey::InFile(source.element.typed_id);
            indices.push(self.find_or_add(key, |materials| materials.read_material(source, ignored))?);
        }
        Ok(indices)
    }

    fn find_or_add(
        &mut self,
        key: MaterialKey,
        make: impl FnOnce(&mut Self) -> Result<Material, String>,
    ) -> Result<u32, String> {
        if let Some(&index) = self.indices.get(&key) {
            return Ok(index);
        }
        let material = make(self)?;
        let index = self.list.len() as u32;
        self.list.push(material);
        self.indices.insert(key, index);
        Ok(index)
    }

    fn read_material(&mut self, source: &ufbx::Material, ignored: &mut Ignored) -> Result<Material, String> {
        let ignored = &mut ignored.in_material(&source.element.name);
        unread::note_material(source, ignored);
        let ufbx::Material { pbr, fbx, .. } = source;
        let mut texture = |map: &MaterialMap| self.read_texture(map, ignored);
        // Programs put an opacity map in any of three places.
        let opacity = texture(&pbr.opacity)?;
        let transparency_color = texture(&fbx.transparency_color)?;
        let transparency_factor = texture(&fbx.transparency_factor)?;
        let maps = Maps {
            color: texture(&pbr.base_color)?,
            emission: texture(&pbr.emission_color)?,
            normal: texture(&pbr.normal_map)?,
            height: None,
            opacity: opacity.or(transparency_color).or(transparency_factor).map(ScalarMap::opacity),
            roughness: texture(&pbr.roughness)?.map(ScalarMap::grey),
            metallic: texture(&pbr.metalness)?.map(ScalarMap::grey),
        };
        let mut material = read_factors(source);
        self.images.attach_textures(&mut material, maps, ignored)?;
        Ok(material)
    }

    /// Where a texture's file is. FBX keeps up to three names for it, and the first that leads to a file is used.
    /// If none does, the first of all is.
    fn locate_image(&self, file: &ufbx::Texture) -> Option<PathBuf> {
        let names = [&file.relative_filename, &file.absolute_filename, &file.filename];
        let given_names = names.into_iter().filter(|name| !name.is_empty());
        let paths: Vec<PathBuf> = given_names.map(|name| seek_referenced(self.folder, name)).collect();
        let found = paths.iter().find(|path| is_found(path)).or(paths.first())?;
        Some(self.folder.refer(names.map(|name| &**name).join("\n"), found.clone()))
    }

    /// A property's texture, if it has one that Tetrace can read. Of a layered one, only the first file is read.
    fn read_texture(&mut self, map: &MaterialMap, ignored: &mut Ignored) -> Result<Option<Texture>, String> {
        let Some(source) = map.texture.as_ref().filter(|_| map.texture_enabled) else { return Ok(None) };
        if source.file_textures.len() != 1 {
            ignored.leave_out("layered and procedural textures");
        }
        let Some(file) = source.file_textures.first() else { return Ok(None) };
        let Some(path) = self.locate_image(file) else {
            ignored.leave_out("textures that name no file");
            return Ok(None);
        };

        let texture = if file.content.is_empty() {
            self.images.texture_at(&path, &self.folder.loader, ignored)?
        } else {
            let name = path.to_string_lossy();
            self.images.texture(&name, ignored, || image_of_bytes(&name, file.content.to_vec()))?
        };
        Ok(texture.map(|texture| Texture {
            wrap: [file.wrap_u, file.wrap_v].map(wrap),
            transform: uv_transform(file),
            ..texture
        }))
    }
}
