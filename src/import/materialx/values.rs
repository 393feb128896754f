//! The value that an input has as text, as an attribute of a layer.

use super::METERS_PER_UNIT;
use super::document::Element;
use crate::error::ensure;
use crate::import::usd_core::sdf::{Array, Components, Lazy, PropertySpec, Value};

/// The numeric types, with their counts of components.
const NUMERIC_TYPES: [(&str, usize); 9] = [
    ("float", 1),
    ("integer", 1),
    ("vector2", 2),
    ("vector3", 3),
    ("color3", 3),
    ("vector4", 4),
    ("color4", 4),
    ("matrix33", 9),
    ("matrix44", 16),
];

/// The units of length, in metres.
const UNITS: [(&str, f64); 10] = [
    ("nanometer", 1e-9),
    ("micron", 1e-6),
    ("millimeter", 1e-3),
    ("centimeter", 0.01),
    ("inch", 0.0254),
    ("foot", 0.3048),
    ("yard", 0.9144),
    ("meter", 1.0),
    ("kilometer", 1e3),
    ("mile", 1609.344),
];

fn numbers(numbers: Vec<f64>) -> Value {
    let width = numbers.len();
    Value::Array(Array { is_scalar: true, ..Array::new(Components::Doubles(numbers), width) })
}

fn parse(input: &Element, text: &str) -> Result<Value, String> {
    let type_name = input.type_name();
    let fault = || format!("the input `{}` is no {type_name}: `{text}`", input.name());
    if let Some(&(_, count)) = NUMERIC_TYPES.iter().find(|(name, _)| *name == type_name) {
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let parsed: Option<Vec<f64>> =
            words.map(|word| word.parse().ok().filter(|number: &f64| number.is_finite())).collect();
        let parsed = parsed.filter(|parsed| parsed.len() == count).ok_or_else(fault)?;
        let is_in_radians = input.get("unit") == Some("radian");
        return Ok(numbers(if is_in_radians {
            parsed.into_iter().map(f64::to_degrees).collect()
        } else {
            parsed
        }));
    }
    Ok(match type_name {
        "boolean" => {
            let word = text.trim().to_lowercase();
            ensure!(["true", "false"].contains(&word.as_str()), "{}", fault());
            numbers(vec![f64::from(word == "true")])
        }
        "filename" => {
            let written = format!("{}{text}", input.get("fileprefix").unwrap_or_default());
            Value::from_text(if written.starts_with('/') {
                written
            } else {
                format!("{}{written}", input.folder)
            })
        }
        _ => Value::from_text(text),
    })
}

/// The attribute that has an input's value, if it has one, with its colour space and its unit.
pub fn attribute(input: &Element) -> Result<PropertySpec, String> {
    let mut attribute = PropertySpec::default();
    let Some(text) = input.get("value") else { return Ok(attribute) };
    attribute.default = Some(Lazy::Ready(parse(input, text)?));
    let has_colors = matches!(input.type_name(), "color3" | "color4" | "filename");
    if let Some(space) = input.get("colorspace").filter(|_| has_colors) {
        attribute.fields.set("colorSpace", Value::from_text(space));
    }
    if let Some(&(_, meters)) = UNITS.iter().find(|(name, _)| Some(*name) == input.get("unit")) {
        attribute.fields.set(METERS_PER_UNIT, Value::from_number(meters));
    }
    Ok(attribute)
}
