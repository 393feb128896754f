//! Applies a shot file's changes to an asset's materials.

use super::keys::{self, Color, Share};
use crate::asset::{Alpha, Material};
use crate::error::{self, ensure};
use glam::Vec3;
use std::collections::BTreeMap;

/// Names every material. A material's own overrides then go on top.
const ALL: &str = "*";

pub fn change(material: &mut Material, source: &keys::Material) -> Result<(), String> {
    let share = |own: &mut f32, given: Option<Share>| *own = given.map_or(*own, |share| share.0 as f32);
    let color = |own: &mut Vec3, given: Option<Color>| *own = given.map_or(*own, Vec3::from);
    ensure!(
        material.splats.is_none(),
        "splats have their light in them, so only a `tint` can change their look"
    );
    // New glass is solid, and new translucency takes the surface's colour, as a leaf's does.
    material.solid |= material.transmission == 0.0 && source.transmission.is_some();
    material.solid = source.thin.map_or(material.solid, |thin| !thin);
    material.tints_translucency |= material.translucency == 0.0 && source.translucency.is_some();
    if let Some(base) = source.base_color {
        material.base_color = Vec3::from(base).extend(material.base_color.w);
    }
    share(&mut material.base_color.w, source.alpha);
    if source.alpha.is_some_and(|alpha| alpha.0 < 1.0) {
        material.alpha = Alpha::Blend;
    }
    share(&mut material.metallic, source.metallic);
    share(&mut material.roughness, source.roughness);
    share(&mut material.specular, source.specular);
    color(&mut material.specular_color, source.specular_color);
    ensure!(source.ior.is_none_or(|ior| ior.0 >= 1.0), "`ior` must be at least 1");
    material.ior = source.ior.map_or(material.ior, |ior| ior.0 as f32);
    share(&mut material.transmission, source.transmission);
    color(&mut material.attenuation_color, source.attenuation_color);
    material.attenuation_distance = (source.attenuation_distance.map(|distance| distance.0 as f32))
        .or(material.attenuation_distance)
        .or(source.attenuation_color.map(|_| 1.0));
    share(&mut material.translucency, source.translucency);
    color(&mut material.translucency_color, source.translucency_color);
    color(&mut material.sheen_color, source.sheen_color);
    share(&mut material.sheen_roughness, source.sheen_roughness);
    share(&mut material.clearcoat, source.clearcoat);
    share(&mut material.clearcoat_roughness, source.clearcoat_roughness);
    color(&mut material.emission, source.emission);
    material.emission *= Color::times(None, source.emission_strength);
    if source.textures == Some(false) {
        material.textures.clear();
    }
    ensure!(material.is_sound(), "its emission is too great for f32");
    Ok(())
}

pub fn apply(
    overrides: &BTreeMap<String, keys::Material>,
    materials: Vec<&mut Material>,
) -> Result<(), String> {
    if let Some(name) =
        overrides.keys().find(|&name| name != ALL && materials.iter().all(|material| material.name != *name))
    {
        let known = materials.iter().map(|material| material.name.as_str());
        return Err(format!("it has no material `{name}`; {}", error::suggest(name, known)));
    }
    for material in materials {
        let own = overrides.get(&material.name).filter(|_| material.name != ALL);
        for source in overrides.get(ALL).into_iter().chain(own) {
            change(material, source).map_err(|cause| format!("material `{}`: {cause}", material.name))?;
        }
    }
    Ok(())
}
