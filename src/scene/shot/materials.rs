//! Applies a shot file's changes to an asset's materials.

use super::keys::{self, Color, Share};
use crate::asset::{Alpha, Material};
use crate::error::{self, ensure};
use glam::Vec3;
use std::collections::BTreeMap;

/// The name that stands for every material.
const EVERY_MATERIAL: &str = "*";
/// The attenuation distance of a material that is given an attenuation colour, and has no distance.
const DEFAULT_ATTENUATION_DISTANCE: f32 = 1.0;

/// Applies a `materials` table: to each material the changes for every material, and then those under its name.
pub fn change_by_name(
    materials: Vec<&mut Material>,
    changes: &BTreeMap<String, keys::Material>,
) -> Result<(), String> {
    let known_names = || materials.iter().map(|material| material.name.as_str());
    for name in changes.keys() {
        let is_known = name == EVERY_MATERIAL || known_names().any(|known| known == name);
        ensure!(is_known, "it has no material `{name}`; {}", error::suggest(name, known_names()));
    }

    let for_every_material = changes.get(EVERY_MATERIAL);
    for material in materials {
        // A material that is itself named `*` must not get those changes twice.
        let for_this_material = changes.get(&material.name).filter(|_| material.name != EVERY_MATERIAL);
        for keys in for_every_material.into_iter().chain(for_this_material) {
            change(material, keys).map_err(|cause| format!("material `{}`: {cause}", material.name))?;
        }
    }
    Ok(())
}

/// Sets the values that the keys give, and leaves the rest.
pub fn change(material: &mut Material, keys: &keys::Material) -> Result<(), String> {
    ensure!(
        material.splats.is_none(),
        "splats have their light in them, so only a `tint` can change their look"
    );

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

    // Translucency that is new takes the surface's colour, as a leaf's does.
    if material.translucency == 0.0 && keys.translucency.is_some() {
        material.tints_translucency = true;
    }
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
    }
    if keys.textures == Some(false) {
        material.textures.clear();
    }
    ensure!(material.is_valid(), "its emission is too great for f32");
    Ok(())
}

fn change_glass(material: &mut Material, keys: &keys::Material) {
    // Glass that is new is solid, unless `thin` says otherwise.
    if let Some(thin) = keys.thin {
        material.solid = !thin;
    } else if material.transmission == 0.0 && keys.transmission.is_some() {
        material.solid = true;
    }
    set_share(&mut material.transmission, keys.transmission);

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
