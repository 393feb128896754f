//! Reads the properties by which a stage gives keys of a shot: `tetrace:` primvars, and `tetrace:` render settings.

use super::prim::Prim;
use super::value;
use crate::import::stage::ShotKeys;
use crate::import::usd_core::sdf::{Array, Components, Role, Value};
use std::collections::BTreeMap;

/// What the names of render settings start with, and those of primvars.
const OF_SETTINGS: &str = "tetrace:";
const OF_PRIMVARS: &str = "primvars:tetrace:";

/// The keys of a `[[stage.edit]]` that a primvar may give.
const PRIMVAR_KEYS: [&str; 10] =
    ["wind", "push", "seed", "mode", "tolerance", "tets", "tint", "visible", "holdout", "shadow_catcher"];

/// Whether a key takes `true` or `false`. Houdini writes those as integers.
fn is_switch(key: &str) -> bool {
    matches!(key, "wind" | "push" | "holdout" | "shadow_catcher") || key.starts_with("visible:")
}

/// An array of one number or one text is that itself, since primvars are usually arrays.
fn to_toml(key: &str, Array { components, role, .. }: &Array) -> Option<toml::Value> {
    let mut items: Vec<toml::Value> = match &**components {
        Components::Integers(list)
            if *role == Role::Boolean || is_switch(key) && list[..] == [list[0] & 1] =>
        {
            list.iter().map(|&number| (number != 0).into()).collect()
        }
        Components::Integers(list) => list.iter().map(|&number| number.into()).collect(),
        Components::Floats(list) => list.iter().map(|&number| number.into()).collect(),
        Components::Doubles(list) => list.iter().map(|&number| number.into()).collect(),
        Components::Texts(list) => list.iter().map(|text| (&**text).into()).collect(),
    };
    if items.len() == 1 { items.pop() } else { Some(items.into()) }
}

fn read<'a>(prim: &Prim, keys: impl Iterator<Item = (&'a String, &'a str)>) -> Result<ShotKeys, String> {
    let mut values = BTreeMap::new();
    for (attribute, key) in keys {
        if let Some(Value::Array(array)) = prim.value(attribute, 0.0)?
            && array.components.len() > 0
        {
            values.extend(to_toml(key, &array).map(|value| (key.to_owned(), value)));
        }
    }
    Ok(ShotKeys::new(values))
}

/// `names` are those of all the prim's properties.
pub fn of_settings(prim: &Prim, names: &[String]) -> Result<ShotKeys, String> {
    read(prim, names.iter().filter_map(|name| Some((name, name.strip_prefix(OF_SETTINGS)?))))
}

/// Why a `tetrace:` primvar is not read, if it is not.
fn refusal(prim: &Prim, name: &str, key: &str) -> Option<String> {
    let outermost = key.split(':').next().unwrap_or_default();
    if !PRIMVAR_KEYS.contains(&outermost) {
        return Some(format!("`{name}`; {}", crate::error::suggest(outermost, PRIMVAR_KEYS)));
    }
    let interpolation = value::tokens(prim.property_metadata(name, "interpolation")).concat();
    (!matches!(&*interpolation, "" | "constant")).then(|| format!("`{name}`, which is not constant"))
}

pub fn of_primvars(prim: &Prim, names: &[String]) -> Result<ShotKeys, String> {
    let keys = names.iter().filter_map(|name| Some((name, name.strip_prefix(OF_PRIMVARS)?)));
    read(prim, keys.filter(|(name, key)| refusal(prim, name, key).is_none()))
}

/// The phrase for what is left out of a property, if that is a `tetrace:` primvar.
pub fn left_out_of(prim: &Prim, name: &str) -> Result<Option<String>, String> {
    let Some(key) = name.strip_prefix(OF_PRIMVARS) else { return Ok(None) };
    let is_animated = prim.any_time_varying(&[name])?;
    Ok(refusal(prim, name, key).or(is_animated.then(|| format!("the animation of `{name}`"))))
}
