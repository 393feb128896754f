//! Materials with their extensions, and the images that they use.
//!
//! The `gltf` crate does not know all the extensions, so those are read from a material's JSON.

use super::buffers::Buffers;
use super::name_or_index;
use crate::asset::{Alpha, Image, Input, Lookup, Map, Material, Operation, Pattern, Texture, Wrap, flip_v};
use crate::import::gltf_layers::GltfLayers;
use crate::import::image_file::{image_of_bytes, note_texture, open_image};
use crate::import::{ColorSpaces, Ignored, SpaceRule};
use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::material::AlphaMode;
use gltf::texture::{MagFilter, WrappingMode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::HashMap;

/// The specification's `alphaCutoff` for a material that gives none.
const DEFAULT_ALPHA_CUTOFF: f32 = 0.5;

/// Where a property is in a material's JSON.
#[derive(Clone, Copy)]
enum Key {
    /// A property of the core specification, by its JSON pointer.
    Core(&'static str),
    /// A property of an extension, by the extension's name after `KHR_materials_` and by its own name.
    Khr(&'static str, &'static str),
}
use Key::{Core, Khr};

impl Key {
    fn get<T: DeserializeOwned>(self, material: &Value) -> Result<Option<T>, String> {
        match self {
            Core(pointer) => get(material, pointer),
            Khr(extension, name) => get(material, &format!("/extensions/KHR_materials_{extension}/{name}")),
        }
    }
}

/// Where a material names each of its textures. Occlusion maps are left out with no warning, since a path tracer
/// computes what they approximate.
const TEXTURE_KEYS: [(Map, Key); 14] = [
    (Map::BaseColor, Core("/pbrMetallicRoughness/baseColorTexture")),
    (Map::MetallicRoughness, Core("/pbrMetallicRoughness/metallicRoughnessTexture")),
    (Map::Emission, Core("/emissiveTexture")),
    (Map::Normal, Core("/normalTexture")),
    (Map::Specular, Khr("specular", "specularTexture")),
    (Map::SpecularColor, Khr("specular", "specularColorTexture")),
    (Map::Transmission, Khr("transmission", "transmissionTexture")),
    (Map::Translucency, Khr("diffuse_transmission", "diffuseTransmissionTexture")),
    (Map::TranslucencyColor, Khr("diffuse_transmission", "diffuseTransmissionColorTexture")),
    (Map::SheenColor, Khr("sheen", "sheenColorTexture")),
    (Map::SheenRoughness, Khr("sheen", "sheenRoughnessTexture")),
    (Map::Clearcoat, Khr("clearcoat", "clearcoatTexture")),
    (Map::ClearcoatRoughness, Khr("clearcoat", "clearcoatRoughnessTexture")),
    (Map::ClearcoatNormal, Khr("clearcoat", "clearcoatNormalTexture")),
];

/// The textures of the layers that only OpenPBR has, which no map can hold.
const LAYER_TEXTURE_KEYS: [Key; 3] = [
    Khr("iridescence", "iridescenceTexture"),
    Khr("iridescence", "iridescenceThicknessTexture"),
    Khr("anisotropy", "anisotropyTexture"),
];

/// The value at a JSON pointer, unless it is absent or null.
fn get<T: DeserializeOwned>(json: &Value, pointer: &str) -> Result<Option<T>, String> {
    match json.pointer(pointer) {
        None | Some(Value::Null) => Ok(None),
        Some(value) => T::deserialize(value).map(Some).map_err(|cause| format!("{pointer}: {cause}")),
    }
}

/// The vertex attributes that a material needs of the primitives that use it.
#[derive(Clone, Copy, Default)]
pub struct VertexNeeds {
    /// The set of texture coordinates that the material's first texture reads, which become the mesh's own.
    pub uv_set: Option<u32>,
    /// The other sets that it reads, which become the mesh's primvars.
    other_uv_sets: [Option<u32>; TEXTURE_KEYS.len() + LAYER_TEXTURE_KEYS.len()],
    pub tangents: bool,
}

impl VertexNeeds {
    /// Every set of texture coordinates that the material reads.
    pub fn uv_sets(&self) -> impl Iterator<Item = u32> {
        self.uv_set.into_iter().chain(self.other_uv_sets.into_iter().flatten())
    }

    /// The pattern of a set of texture coordinates, which is noted if it is new.
    fn coordinates_of(&mut self, set: u32) -> Pattern {
        if set == *self.uv_set.get_or_insert(set) {
            return Pattern::uvs();
        }
        Pattern::new(Operation::VertexPrimvar(self.primvar_of(set)), [])
    }

    /// The index of the primvar that holds one of the other sets, which is noted if it is new.
    fn primvar_of(&mut self, set: u32) -> u32 {
        let place = self.other_uv_sets.iter().position(|listed| listed.is_none_or(|listed| listed == set));
        let place = place.expect("there is room for a set for each texture");
        self.other_uv_sets[place] = Some(set);
        place as u32
    }

    /// A primitive's values for `Mesh::primvars`. A set that it lacks is empty.
    pub fn read_primvars(
        &self,
        primitive: &gltf::Primitive,
        buffers: &Buffers,
    ) -> Result<Vec<Vec<Vec4>>, String> {
        let read = |&set: &u32| {
            let uvs =
                primitive.get(&gltf::Semantic::TexCoords(set)).map(|uvs| buffers.floats::<2, Vec2>(&uvs));
            let uvs = uvs.transpose()?.unwrap_or_default();
            Ok(uvs.into_iter().map(|uv| flip_v(uv).extend(0.0).extend(1.0)).collect())
        };
        self.other_uv_sets.iter().flatten().map(read).collect()
    }
}

/// A document's materials and their images.
#[derive(Default)]
pub struct Materials {
    /// The file's materials, and then the specification's default one.
    pub materials: Vec<Material>,
    /// What each of `materials` needs.
    pub vertex_needs: Vec<VertexNeeds>,
    /// Only the images that some material uses.
    pub images: Vec<Image>,
    /// The index in `images` of each one that is loaded, by its index in the file.
    image_indices: HashMap<usize, u32>,
}

fn read_image(image: &gltf::Image, buffers: &Buffers) -> Result<Image, String> {
    let name = name_or_index(image.name(), image.index());
    match image.source() {
        gltf::image::Source::View { view, .. } => image_of_bytes(&name, buffers.view_bytes(&view)?.to_vec()),
        gltf::image::Source::Uri { uri, .. } if uri.starts_with("data:") => {
            image_of_bytes(&name, buffers.read_uri(uri)?)
        }
        // An image in a file of its own is named after that file.
        gltf::image::Source::Uri { uri, .. } => {
            open_image(&name_or_index(Some(uri), image.index()), &buffers.locate(uri), &buffers.folder.loader)
        }
    }
}

fn wrap(mode: WrappingMode) -> Wrap {
    match mode {
        WrappingMode::Repeat => Wrap::Repeat,
        WrappingMode::ClampToEdge => Wrap::Clamp,
        WrappingMode::MirroredRepeat => Wrap::Mirror,
    }
}

fn alpha(material: &gltf::Material) -> Alpha {
    match material.alpha_mode() {
        AlphaMode::Opaque => Alpha::Opaque,
        AlphaMode::Mask => Alpha::Mask { cutoff: material.alpha_cutoff().unwrap_or(DEFAULT_ALPHA_CUTOFF) },
        AlphaMode::Blend => Alpha::Blend,
    }
}

/// The KHR_texture_transform of a `textureInfo`.
fn uv_transform(info: &Value) -> Result<Affine2, String> {
    let extension = &info["extensions"]["KHR_texture_transform"];
    let scale = get(extension, "/scale")?.unwrap_or(Vec2::ONE);
    let rotation: f32 = get(extension, "/rotation")?.unwrap_or_default();
    let offset = get(extension, "/offset")?.unwrap_or_default();
    // The rotation is anticlockwise as the image is seen, with its second coordinate running down.
    Ok(Affine2::from_scale_angle_translation(scale, -rotation, offset))
}

/// The set of texture coordinates that a `textureInfo` reads. Its transform may name another than it does itself.
fn uv_set(info: &Value) -> Result<u32, String> {
    let of_transform = get(info, "/extensions/KHR_texture_transform/texCoord")?;
    let of_info = get(info, "/texCoord")?;
    Ok(of_transform.or(of_info).unwrap_or(0))
}

/// A material with all but its textures. `json` is the same material as `source`.
fn read_factors(source: &gltf::Material, json: &Value, name: &str) -> Result<Material, String> {
    let number = |extension, name| Khr(extension, name).get::<f32>(json);
    let color = |extension, name| Khr(extension, name).get::<Vec3>(json);
    let pbr = source.pbr_metallic_roughness();
    let default = Material::dielectric(name, Vec3::ONE, 1.0);
    Ok(Material {
        base_color: Vec4::from_array(pbr.base_color_factor()),
        metallic: pbr.metallic_factor(),
        roughness: pbr.roughness_factor(),
        specular: number("specular", "specularFactor")?.unwrap_or(default.specular),
        specular_color: color("specular", "specularColorFactor")?.unwrap_or(default.specular_color),
        ior: number("ior", "ior")?.unwrap_or(default.ior),
        transmission: number("transmission", "transmissionFactor")?.unwrap_or_default(),
        solid: number("volume", "thicknessFactor")?.is_some_and(|thickness| thickness > 0.0),
        attenuation_color: color("volume", "attenuationColor")?.unwrap_or(default.attenuation_color),
        attenuation_distance: number("volume", "attenuationDistance")?,
        translucency: number("diffuse_transmission", "diffuseTransmissionFactor")?.unwrap_or_default(),
        translucency_color: color("diffuse_transmission", "diffuseTransmissionColorFactor")?
            .unwrap_or(default.translucency_color),
        sheen_color: color("sheen", "sheenColorFactor")?.unwrap_or_default(),
        sheen_roughness: number("sheen", "sheenRoughnessFactor")?.unwrap_or_default(),
        clearcoat: number("clearcoat", "clearcoatFactor")?.unwrap_or_default(),
        clearcoat_roughness: number("clearcoat", "clearcoatRoughnessFactor")?.unwrap_or_default(),
        emission: Vec3::from_array(source.emissive_factor()) * source.emissive_strength().unwrap_or(1.0),
        alpha: alpha(source),
        ..default
    })
}

/// The layers that only OpenPBR has, of a material that has all else. `texels` are those of `LAYER_TEXTURE_KEYS`.
fn read_layers(
    json: &Value,
    material: &Material,
    texels: [Option<Pattern>; 3],
) -> Result<GltfLayers, String> {
    let number = |extension, name, default: f32| {
        Khr(extension, name).get::<f32>(json).map(|number| Pattern::from(number.unwrap_or(default)))
    };
    let [weight, thickness, anisotropy] = texels;
    let channel = |texel: Option<&Pattern>, index| texel.map_or(1.0.into(), |texel| texel.channel(index));
    let thinnest = number("iridescence", "iridescenceThicknessMinimum", 100.0)?;
    let thickest = number("iridescence", "iridescenceThicknessMaximum", 400.0)?;
    let direction = anisotropy.as_ref().map_or(Vec4::X.into(), |texel| texel * 2.0 - 1.0);
    Ok(GltfLayers {
        iridescence: number("iridescence", "iridescenceFactor", 0.0)? * channel(weight.as_ref(), 0),
        iridescence_ior: number("iridescence", "iridescenceIor", 1.3)?,
        iridescence_nanometres: thinnest.mix(thickest, channel(thickness.as_ref(), 1)),
        dispersion: number("dispersion", "dispersion", 0.0)?,
        roughness: material.variation(Input::Roughness).unwrap_or(1.0.into()) * material.roughness,
        anisotropy_strength: number("anisotropy", "anisotropyStrength", 0.0)?
            * channel(anisotropy.as_ref(), 2),
        anisotropy_rotation: number("anisotropy", "anisotropyRotation", 0.0)?,
        tangent: Pattern::vector(&direction, &direction, 0.0),
    })
}

impl Materials {
    pub fn read(document: &gltf::Document, buffers: &Buffers, ignored: &mut Ignored) -> Result<Self, String> {
        let mut all = Self::default();
        for (index, source) in document.materials().enumerate() {
            let name = name_or_index(source.name(), index);
            all.add_next(&source, &name, document, buffers, &mut ignored.in_material(&name))
                .map_err(|cause| format!("material `{name}`: {cause}"))?;
        }
        all.materials.push(Material { metallic: 1.0, ..Material::dielectric("default", Vec3::ONE, 1.0) });
        all.vertex_needs.push(VertexNeeds::default());
        Ok(all)
    }

    /// Adds the file's next material, which is `source`.
    fn add_next(
        &mut self,
        source: &gltf::Material,
        name: &str,
        document: &gltf::Document,
        buffers: &Buffers,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let index = self.materials.len();
        let json = serde_json::to_value(&document.as_json().materials[index]);
        let json = json.map_err(|cause| cause.to_string())?;
        let mut material = read_factors(source, &json, name)?;
        let mut needs = VertexNeeds::default();
        for (map, key) in TEXTURE_KEYS {
            let Some(info) = key.get::<Value>(&json)? else { continue };
            let Some(texture) = self.read_texture(&info, document, buffers, ignored)? else { continue };
            let image = &mut self.images[texture.image as usize];
            let is_paged = image.paged().is_some();
            if is_paged && map.is_color() {
                let reading =
                    ColorSpaces::new(&buffers.folder.loader).reading(image, &SpaceRule::Color, ignored)?;
                *image = reading.image.unwrap_or_else(|| image.clone());
            }
            needs.tangents |= matches!(map, Map::Normal | Map::ClearcoatNormal);
            let coordinates = needs.coordinates_of(uv_set(&info)?);
            if coordinates != Pattern::uvs() {
                material.patterns.extend(map.patterns(texture, coordinates));
            } else if is_paged {
                let is_read =
                    |(input, _): &(Input, Pattern)| *input != Input::Alpha || material.alpha != Alpha::Opaque;
                material.patterns.extend(map.patterns(texture, coordinates).into_iter().filter(is_read));
            } else {
                material.textures.push((map, texture));
            }
        }

        let mut texels = [None, None, None];
        for (texel, key) in texels.iter_mut().zip(LAYER_TEXTURE_KEYS) {
            let Some(info) = key.get::<Value>(&json)? else { continue };
            let Some(texture) = self.read_texture(&info, document, buffers, ignored)? else { continue };
            let coordinates = needs.coordinates_of(uv_set(&info)?);
            *texel = Some(Pattern::new(Operation::Texture(Lookup::new(texture, false)), [coordinates]));
        }
        for (input, pattern) in read_layers(&json, &material, texels)?.inputs() {
            needs.tangents |= input == Input::Tangent;
            material.connect(input, pattern);
        }
        self.materials.push(material);
        self.vertex_needs.push(needs);
        Ok(())
    }

    /// The texture that a `textureInfo` describes, unless it has no image.
    fn read_texture(
        &mut self,
        info: &Value,
        document: &gltf::Document,
        buffers: &Buffers,
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let texture = get(info, "/index")?.and_then(|index| document.textures().nth(index));
        let texture = texture.ok_or("it names a texture that does not exist")?;
        if document.as_json().textures[texture.index()].source.value() >= document.images().len() {
            ignored.leave_out("textures that have no source");
            return Ok(None);
        }
        let image = self.image_index(&texture.source(), buffers)?;
        note_texture(&self.images[image as usize], ignored);
        let sampler = texture.sampler();
        Ok(Some(Texture {
            image,
            wrap: [sampler.wrap_s(), sampler.wrap_t()].map(wrap),
            nearest: sampler.mag_filter() == Some(MagFilter::Nearest),
            transform: uv_transform(info)?,
            strength: get(info, "/scale")?.unwrap_or(1.0),
        }))
    }

    /// An image's index in `images`, to which its first user adds it.
    fn image_index(&mut self, image: &gltf::Image, buffers: &Buffers) -> Result<u32, String> {
        if let Some(&index) = self.image_indices.get(&image.index()) {
            return Ok(index);
        }
        let index = self.images.len() as u32;
        self.images.push(read_image(image, buffers)?);
        self.image_indices.insert(image.index(), index);
        Ok(index)
    }
}
