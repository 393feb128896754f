//! Materials with their extensions, and the images that they use.

use super::data::Data;
use crate::asset::{Alpha, Image, Map, Material, Texture, Wrap};
use crate::import::Ignored;
use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::material::AlphaMode;
use gltf::texture::{MagFilter, WrappingMode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::HashMap;

/// Where each texture is named. A `+` stands for the start of an extension's name.
const MAPS: [(Map, &str); 14] = [
    (Map::BaseColor, "/pbrMetallicRoughness/baseColorTexture"),
    (Map::MetallicRoughness, "/pbrMetallicRoughness/metallicRoughnessTexture"),
    (Map::Emission, "/emissiveTexture"),
    (Map::Normal, "/normalTexture"),
    (Map::Specular, "+specular/specularTexture"),
    (Map::SpecularColor, "+specular/specularColorTexture"),
    (Map::Transmission, "+transmission/transmissionTexture"),
    (Map::Translucency, "+diffuse_transmission/diffuseTransmissionTexture"),
    (Map::TranslucencyColor, "+diffuse_transmission/diffuseTransmissionColorTexture"),
    (Map::SheenColor, "+sheen/sheenColorTexture"),
    (Map::SheenRoughness, "+sheen/sheenRoughnessTexture"),
    (Map::Clearcoat, "+clearcoat/clearcoatTexture"),
    (Map::ClearcoatRoughness, "+clearcoat/clearcoatRoughnessTexture"),
    (Map::ClearcoatNormal, "+clearcoat/clearcoatNormalTexture"),
];

/// What a material needs of its meshes.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// A mesh keeps one set of texture coordinates: the one that its material's first texture reads.
    pub uv_set: Option<u32>,
    pub tangents: bool,
}

#[derive(Default)]
pub struct Materials {
    /// The file's, then the specification's default one.
    pub materials: Vec<Material>,
    pub needs: Vec<Needs>,
    pub images: Vec<Image>,
    /// By the file's own numbers.
    loaded: HashMap<usize, usize>,
}

fn get<T: DeserializeOwned>(json: &Value, pointer: &str) -> Result<Option<T>, String> {
    let pointer = pointer.replace('+', "/extensions/KHR_materials_");
    let found = json.pointer(&pointer).filter(|value| !value.is_null());
    found.map(|value| T::deserialize(value).map_err(|cause| format!("{pointer}: {cause}"))).transpose()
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
        bytes: bytes.into(),
    })
}

fn wrap(mode: WrappingMode) -> Wrap {
    match mode {
        WrappingMode::Repeat => Wrap::Repeat,
        WrappingMode::ClampToEdge => Wrap::Clamp,
        WrappingMode::MirroredRepeat => Wrap::Mirror,
    }
}

fn factors(source: &gltf::Material, json: &Value) -> Result<Material, String> {
    let (pbr, plain) = (source.pbr_metallic_roughness(), Material::dielectric("", Vec3::ONE, 1.0));
    Ok(Material {
        base_color: Vec4::from_array(pbr.base_color_factor()),
        metallic: pbr.metallic_factor(),
        roughness: pbr.roughness_factor(),
        specular: get(json, "+specular/specularFactor")?.unwrap_or(plain.specular),
        specular_color: get(json, "+specular/specularColorFactor")?.unwrap_or(plain.specular_color),
        ior: get(json, "+ior/ior")?.unwrap_or(plain.ior),
        transmission: get(json, "+transmission/transmissionFactor")?.unwrap_or_default(),
        solid: get::<f32>(json, "+volume/thicknessFactor")?.is_some_and(|thickness| thickness > 0.0),
        attenuation_color: get(json, "+volume/attenuationColor")?.unwrap_or(plain.attenuation_color),
        attenuation_distance: get(json, "+volume/attenuationDistance")?,
        translucency: get(json, "+diffuse_transmission/diffuseTransmissionFactor")?.unwrap_or_default(),
        translucency_color: get(json, "+diffuse_transmission/diffuseTransmissionColorFactor")?
            .unwrap_or(plain.translucency_color),
        sheen_color: get(json, "+sheen/sheenColorFactor")?.unwrap_or_default(),
        sheen_roughness: get(json, "+sheen/sheenRoughnessFactor")?.unwrap_or_default(),
        clearcoat: get(json, "+clearcoat/clearcoatFactor")?.unwrap_or_default(),
        clearcoat_roughness: get(json, "+clearcoat/clearcoatRoughnessFactor")?.unwrap_or_default(),
        emission: Vec3::from_array(source.emissive_factor()) * source.emissive_strength().unwrap_or(1.0),
        alpha: match source.alpha_mode() {
            AlphaMode::Opaque => Alpha::Opaque,
            AlphaMode::Mask => Alpha::Mask { cutoff: source.alpha_cutoff().unwrap_or(0.5) },
            AlphaMode::Blend => Alpha::Blend,
        },
        ..plain
    })
}

impl Materials {
    fn texture(&mut self, document: &gltf::Document, info: &Value, data: &Data) -> Result<Texture, String> {
        let source = get(info, "/index")?.and_then(|index| document.textures().nth(index));
        let source = source.ok_or("it names a texture that does not exist")?;
        let (picture, sampler) = (source.source(), source.sampler());
        let index = *self.loaded.entry(picture.index()).or_insert(self.images.len());
        if index == self.images.len() {
            self.images.push(image(&picture, data)?);
        }
        let moved = &info["extensions"]["KHR_texture_transform"];
        Ok(Texture {
            image: index as u32,
            wrap: [sampler.wrap_s(), sampler.wrap_t()].map(wrap),
            nearest: sampler.mag_filter() == Some(MagFilter::Nearest),
            // The rotation is anticlockwise as the image is seen, with its second coordinate running down.
            transform: Affine2::from_scale_angle_translation(
                get(moved, "/scale")?.unwrap_or(Vec2::ONE),
                -get::<f32>(moved, "/rotation")?.unwrap_or_default(),
                get(moved, "/offset")?.unwrap_or_default(),
            ),
            strength: get(info, "/scale")?.unwrap_or(1.0),
        })
    }

    /// Occlusion maps need no mention: a path tracer computes what they approximate.
    fn add(
        &mut self,
        document: &gltf::Document,
        source: &gltf::Material,
        name: &str,
        data: &Data,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let json = serde_json::to_value(&document.as_json().materials[self.materials.len()])
            .map_err(|cause| cause.to_string())?;
        let (mut material, mut needs) =
            (Material { name: name.into(), ..factors(source, &json)? }, Needs::default());
        for (map, pointer) in MAPS {
            let Some(info) = get::<Value>(&json, pointer)? else { continue };
            let set = get(&info, "/extensions/KHR_texture_transform/texCoord")?
                .or(get(&info, "/texCoord")?)
                .unwrap_or(0);
            if *needs.uv_set.get_or_insert(set) != set {
                ignored.insert("textures on a material's second UV set".into());
                continue;
            }
            needs.tangents |= matches!(map, Map::Normal | Map::ClearcoatNormal);
            material.textures.push((map, self.texture(document, &info, data)?));
        }
        self.materials.push(material);
        self.needs.push(needs);
        Ok(())
    }

    pub fn read(document: &gltf::Document, data: &Data, ignored: &mut Ignored) -> Result<Self, String> {
        let mut all = Self::default();
        for (number, source) in document.materials().enumerate() {
            let name = source.name().map_or_else(|| number.to_string(), str::to_owned);
            all.add(document, &source, &name, data, ignored)
                .map_err(|cause| format!("material `{name}`: {cause}"))?;
        }
        all.materials.push(Material { metallic: 1.0, ..Material::dielectric("default", Vec3::ONE, 1.0) });
        all.needs.push(Needs::default());
        Ok(all)
    }
}
