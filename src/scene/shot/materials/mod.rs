//! Applies a shot file's changes to an asset's materials.

mod hair;
mod open_pbr;
mod textures;

use super::keys::{self, Color, Share};
use crate::asset::{Alpha, Asset, Image, Input, Material, Pattern};
use crate::error::{self, ensure};
use crate::import::{self, MaterialChoice, TEXTURE_WITHOUT_UVS};
use crate::loader::Folder;
use crate::warnings::Ignored;
use glam::{Vec3, Vec4};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use textures::TextureLoader;

/// The name that stands for every material.
const EVERY_MATERIAL: &str = "*";
/// The attenuation distance of a material that is given an attenuation colour, and has no distance.
const DEFAULT_ATTENUATION_DISTANCE: f32 = 1.0;

/// Applies a `materials` table: to each material the changes for every material, and then those under its name.
pub fn change_by_name(
    assets: Vec<&mut Asset>,
    changes: &BTreeMap<String, keys::Material>,
    folder: &Folder,
) -> Result<(), String> {
    let known_names =
        || assets.iter().flat_map(|asset| &asset.materials).map(|material| material.name.as_str());
    for name in changes.keys() {
        let is_known = name == EVERY_MATERIAL || known_names().any(|known| known == name);
        ensure!(is_known, "it has no material `{name}`; {}", error::suggest(name, known_names()));
    }

    let for_every_material = changes.get(EVERY_MATERIAL);
    let mut changer = MaterialChanger::new(folder);
    for asset in assets {
        for index in 0..asset.materials.len() {
            // A material that is itself named `*` must not get those changes twice.
            let name = asset.materials[index].name.clone();
            let for_this_material = changes.get(&name).filter(|_| name != EVERY_MATERIAL);
            for keys in for_every_material.into_iter().chain(for_this_material) {
                asset.materials[index] = changer.changed(asset, index, keys)?;
            }
        }
    }
    changer.finish();
    Ok(())
}

/// Applies changes that may assign textures, and collects what it has to warn of.
pub struct MaterialChanger<'a> {
    folder: &'a Folder,
    loader: TextureLoader<'a>,
    /// The materials that have been read from MaterialX files, with their images.
    graphs: HashMap<GraphKey, (Material, Vec<Image>)>,
    ignored: Ignored,
}

/// A MaterialX file, the name of a material in it, and the bits of its unit.
type GraphKey = (PathBuf, Option<String>, u64);

impl<'a> MaterialChanger<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self {
            folder,
            loader: TextureLoader::new(folder),
            graphs: HashMap::new(),
            ignored: Ignored::default(),
        }
    }

    /// What the keys make of one of an asset's materials. Their images are added to the asset.
    pub fn changed(
        &mut self,
        asset: &mut Asset,
        index: usize,
        keys: &keys::Material,
    ) -> Result<Material, String> {
        let mut material = asset.materials[index].clone();
        let name = material.name.clone();
        let with_name = |cause| format!("material `{name}`: {cause}");
        let graph = self.graph(keys, asset).map_err(with_name)?;
        let patterns = self.loader.patterns(keys, asset).map_err(with_name)?;
        let bump = self.loader.bump(keys, asset).map_err(with_name)?;
        let displacement = self.loader.displacement(keys, asset).map_err(with_name)?;
        let reads_uvs = !patterns.is_empty()
            || bump.is_some()
            || displacement.is_some()
            || graph.as_ref().is_some_and(Material::reads_uvs);
        if let Some(graph) = graph {
            // It stays one of the stage's lights, and splats stay splats.
            let lights = material.patterns.into_iter().filter(|(input, _)| input.is_light());
            let patterns = graph.patterns.iter().cloned().chain(lights).collect();
            material = Material { name: name.clone(), splats: material.splats, patterns, ..graph };
        }
        if reads_uvs && lacks_uvs(asset, index) {
            self.ignored.in_material(&name).approximate(TEXTURE_WITHOUT_UVS);
        }
        change_with_textures(&mut material, keys, patterns, &asset.images).map_err(with_name)?;
        if let Some(bump) = bump {
            material.add_bump(Input::Normal, &bump);
            ensure!(material.is_valid(), "material `{name}`: its bump takes too many operations");
        }
        if let Some((input, amount)) = displacement {
            material.remove_displacement();
            material.connect(input, amount);
            ensure!(material.is_valid(), "material `{name}`: its displacement is too great for f32");
        }
        Ok(material)
    }

    /// The material of the MaterialX file that the keys name, if they do. Its images are added to the asset.
    fn graph(&mut self, keys: &keys::Material, asset: &mut Asset) -> Result<Option<Material>, String> {
        let Some(written) = &keys.materialx else {
            let has_details = keys.materialx_material.is_some() || keys.materialx_unit.is_some();
            ensure!(!has_details, "`materialx_material` and `materialx_unit` need `materialx`");
            return Ok(None);
        };
        let choice = MaterialChoice {
            name: keys.materialx_material.as_deref(),
            unit: keys.materialx_unit.map_or(1.0, |unit| unit.0),
        };
        let key = (written.clone(), keys.materialx_material.clone(), choice.unit.to_bits());
        let (material, images) = match self.graphs.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let read = import::read_materialx(&self.folder.locate(written), choice, &self.folder.loader);
                entry.insert(read.map_err(|error| error.to_string())?)
            }
        };
        Ok(Some(asset.adopt_images(material, images)))
    }

    /// Gives the warnings.
    pub fn finish(self) {
        self.ignored.report(None, &self.folder.loader.context.warnings);
    }
}

/// Whether a mesh with no texture coordinates has the material with this index.
fn lacks_uvs(asset: &Asset, material: usize) -> bool {
    let mut meshes = asset.meshes.iter().chain(&asset.deforming);
    meshes.any(|mesh| mesh.uvs.is_empty() && mesh.materials.contains(&(material as u32)))
}

/// Sets the values that the keys give, and leaves the rest. With no folder to find them in, it takes no textures.
pub fn change(material: &mut Material, keys: &keys::Material) -> Result<(), String> {
    let has_bump = keys.bump_texture.is_some() || keys.bump_height.is_some();
    ensure!(
        keys.displacement.is_none() && !textures::has_displacement(keys),
        "displacement can be changed only in the shot"
    );
    ensure!(
        !has_bump && textures::assigned(keys).next().is_none(),
        "textures can be assigned only in the shot"
    );
    ensure!(keys.materialx.is_none(), "a MaterialX file can be assigned only in the shot");
    change_with_textures(material, keys, Vec::new(), &[])
}

/// `assigned` are the patterns of the textures that the keys give.
fn change_with_textures(
    material: &mut Material,
    keys: &keys::Material,
    assigned: Vec<(Input, Pattern)>,
    images: &[Image],
) -> Result<(), String> {
    ensure!(
        material.splats.is_none(),
        "splats have their light in them, so only a `tint` can change their look"
    );
    if keys.textures == Some(false) {
        material.textures.clear();
        material.patterns.retain(|(input, pattern)| input.is_light() || pattern.lookups().next().is_none());
    }
    if keys.displacement == Some(false) {
        material.remove_displacement();
    }
    // A value takes the place of an animation or of an instance's primvar, as it does of a constant.
    material.patterns.retain(|(input, pattern)| {
        !gives_value(keys, *input) || (pattern.varies_over_surface() && input.multiplies_factor())
    });

    // Translucency that is new takes the surface's colour, as a leaf's does.
    if material.translucency == 0.0 && (keys.translucency.is_some() || keys.translucency_texture.is_some()) {
        material.tints_translucency = true;
    }
    // Glass that is new is solid, unless `thin` says otherwise.
    if let Some(thin) = keys.thin {
        material.solid = !thin;
    } else if material.transmission == 0.0
        && (keys.transmission.is_some() || keys.transmission_texture.is_some())
    {
        material.solid = true;
    }

    open_pbr::change(material, keys)?;
    hair::change(material, keys)?;

    let has_textures = !assigned.is_empty();
    for (input, pattern) in assigned {
        material.connect(input, pattern);
    }
    change_values(material, keys)?;
    if has_textures {
        textures::use_maps_where_possible(material, images);
    }
    ensure!(material.is_valid(), "its emission is too great for f32");
    Ok(())
}

/// Whether the keys give a value for an input that a stage can feed.
fn gives_value(keys: &keys::Material, input: Input) -> bool {
    match input {
        Input::BaseColor => keys.base_color.is_some(),
        Input::Alpha => keys.alpha.is_some(),
        Input::AlphaCutoff => keys.alpha_cutoff.is_some(),
        Input::Metallic => keys.metallic.is_some(),
        Input::Roughness => keys.roughness.is_some(),
        Input::Emission => keys.emission.is_some(),
        Input::SpecularColor => keys.specular_color.is_some(),
        Input::Specular => keys.specular.is_some(),
        Input::Transmission => keys.transmission.is_some(),
        Input::SheenColor => keys.sheen_color.is_some(),
        Input::SheenRoughness => keys.sheen_roughness.is_some(),
        Input::Ior => keys.ior.is_some(),
        Input::Clearcoat => keys.clearcoat.is_some(),
        Input::ClearcoatRoughness => keys.clearcoat_roughness.is_some(),
        _ => false,
    }
}

fn change_values(material: &mut Material, keys: &keys::Material) -> Result<(), String> {
    // The base colour, whose fourth component is the alpha.
    if let Some(color) = keys.base_color {
        material.base_color = Vec3::from(color).extend(material.base_color.w);
    }
    if let Some(Share(alpha)) = keys.alpha {
        material.base_color.w = alpha as f32;
        if alpha < 1.0 {
            material.alpha = Alpha::Blend;
        }
    }
    if let Some(Share(cutoff)) = keys.alpha_cutoff {
        material.alpha = Alpha::Mask { cutoff: cutoff as f32 };
    } else if keys.alpha_texture.is_some() && !matches!(material.alpha, Alpha::Mask { .. }) {
        material.alpha = Alpha::Blend;
    }

    // Reflection.
    set_share(&mut material.metallic, keys.metallic);
    set_share(&mut material.roughness, keys.roughness);
    set_share(&mut material.specular, keys.specular);
    set_color(&mut material.specular_color, keys.specular_color);
    if let Some(ior) = keys.ior {
        ensure!(ior.0 >= 1.0, "`ior` must be at least 1");
        material.ior = ior.0 as f32;
    }

    change_glass(material, keys);

    set_share(&mut material.translucency, keys.translucency);
    set_color(&mut material.translucency_color, keys.translucency_color);

    // The layers on top.
    set_color(&mut material.sheen_color, keys.sheen_color);
    set_share(&mut material.sheen_roughness, keys.sheen_roughness);
    set_share(&mut material.clearcoat, keys.clearcoat);
    set_share(&mut material.clearcoat_roughness, keys.clearcoat_roughness);

    set_color(&mut material.emission, keys.emission);
    if let Some(strength) = keys.emission_strength {
        material.emission *= strength.0 as f32;
        for (_, light) in material.patterns.iter_mut().filter(|(input, _)| input.is_light()) {
            *light = light.clone().multiply_add(Vec4::splat(strength.0 as f32).into(), Vec4::ZERO.into());
        }
    }
    Ok(())
}

fn change_glass(material: &mut Material, keys: &keys::Material) {
    set_share(&mut material.transmission, keys.transmission);
    // Only a plain base can be faded under its gloss.
    if material.transmission > 0.0 && material.alpha == Alpha::Transparent {
        material.alpha = Alpha::Blend;
    }

    set_color(&mut material.attenuation_color, keys.attenuation_color);
    if let Some(distance) = keys.attenuation_distance {
        material.attenuation_distance = Some(distance.0 as f32);
    } else if keys.attenuation_color.is_some() {
        material.attenuation_distance.get_or_insert(DEFAULT_ATTENUATION_DISTANCE);
    }
}

fn set_share(value: &mut f32, given: Option<Share>) {
    if let Some(Share(share)) = given {
        *value = share as f32;
    }
}

fn set_color(value: &mut Vec3, given: Option<Color>) {
    if let Some(color) = given {
        *value = color.into();
    }
}
