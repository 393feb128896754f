//! The values that an entry or a row of a table gives a model's traits.

use super::{CopyVariety, Given, GivenTraits, Kind};
use crate::asset::Image;
use crate::error::{self, ensure};
use crate::import::table::{TraitCell, TraitCellValue};
use crate::scene::Model;
use crate::scene::shot::keys::{Number, TraitValue};
use glam::Vec3;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The name of no item at all.
const NO_ITEM: &str = "none";

/// The linear colour of an sRGB one that is written as `#rrggbb`.
fn parse_hex_color(text: &str) -> Option<Vec3> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6 && !digits.starts_with('+'))?;
    let [_, channels @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some(Vec3::from_array(channels.map(|byte| Image::srgb_to_linear(f32::from(byte) / 255.0))))
}

/// An item's number, if it is a whole one from `first` to `last`.
fn item_number(number: f64, first: usize, last: usize) -> Result<u32, String> {
    let is_item = number.fract() == 0.0 && (first as f64..=last as f64).contains(&number);
    ensure!(is_item, "{number} is not an item's number, which is a whole one from {first} to {last}");
    Ok(number as u32)
}

fn find_item(names: &[String], name: &str) -> Result<u32, String> {
    let mut named = (1..).zip(names).filter(|(_, own)| *own == name).map(|(number, _)| number);
    match (named.next(), named.next()) {
        (Some(number), None) => Ok(number),
        (Some(_), Some(_)) => Err(format!("several of its items are named `{name}`; give one's number")),
        (None, _) if name.eq_ignore_ascii_case(NO_ITEM) => Ok(0),
        (None, _) => {
            let known = names.iter().map(String::as_str).chain([NO_ITEM]);
            Err(format!("it has no item `{name}`; {}", error::suggest(name, known)))
        }
    }
}

fn given_item(names: &[String], value: &TraitValue) -> Result<Given, String> {
    let numbers = match value {
        TraitValue::Any(true) => return Ok(Given::Any),
        TraitValue::Any(false) => vec![0],
        TraitValue::Number(Number(number)) => vec![item_number(*number, 0, names.len())?],
        TraitValue::Name(name) => vec![find_item(names, name)?],
        TraitValue::Names(listed) if !listed.is_empty() => {
            listed.iter().map(|name| find_item(names, name)).collect::<Result<_, _>>()?
        }
        _ => return Err("it takes an item's name or number, a list of names, `true` or `false`".into()),
    };
    Ok(Given::OneOf(numbers))
}

fn given_weight([least, most]: [f32; 2], value: &TraitValue) -> Result<Given, String> {
    let ends = match *value {
        TraitValue::Number(weight) => [weight; 2],
        TraitValue::Range(ends) => ends,
        _ => return Err("it takes a weight, or a range [low, high]".into()),
    };
    let ends = ends.map(|Number(weight)| weight as f32);
    if let Some(weight) = ends.iter().find(|weight| !(least..=most).contains(weight)) {
        return Err(format!(
            "{weight} is outside its `range` of [{least}, {most}], which the cage is cooked for"
        ));
    }
    Ok(Given::Weight(ends))
}

impl Kind {
    fn given(&self, value: &TraitValue) -> Result<Given, String> {
        let color = match (self, value) {
            (Self::Choice { names, .. }, _) => return given_item(names, value),
            (Self::Shape { range, .. }, _) => return given_weight(*range, value),
            (_, TraitValue::Color(color)) => Some(Vec3::from(*color)),
            (_, TraitValue::Name(text)) => parse_hex_color(text),
            (Self::Palette(colors, _), TraitValue::Number(Number(number))) => {
                Some(colors[item_number(*number, 1, colors.len())? as usize - 1])
            }
            (Self::Between([from, to]), TraitValue::Number(Number(mix))) => {
                ensure!(
                    (0.0..=1.0).contains(mix),
                    "{mix} is not a mix of its two colours, which is from 0 to 1"
                );
                Some(from.lerp(*to, *mix as f32))
            }
            _ => None,
        };
        color
            .map(Given::Color)
            .ok_or_else(|| "it takes a colour, such as [1, 0.2, 0] or `#ff8000`, or a number".into())
    }

    fn given_by_cell(&self, cell: &TraitCellValue) -> Result<Given, String> {
        match cell {
            TraitCellValue::Number(number) => self.given(&TraitValue::Number(Number(*number))),
            TraitCellValue::Text(text) => match text.to_lowercase().parse() {
                Ok(has_any) => self.given(&TraitValue::Any(has_any)),
                Err(_) => self.given(&TraitValue::Name(text.clone())),
            },
            TraitCellValue::Color(color) => {
                ensure!(matches!(self, Self::Palette(..) | Self::Between(_)), "it is not a colour");
                Ok(Given::Color(*color))
            }
        }
    }
}

impl Model {
    /// The index of the trait with this name, and what `read` makes of a value for it.
    fn given_trait(
        &self,
        name: &str,
        read: impl FnOnce(&Kind) -> Result<Given, String>,
    ) -> Result<(usize, Given), String> {
        let traits = &self.variety.traits;
        let Some(index) = traits.iter().position(|own| own.name == name) else {
            let suggestion = error::suggest(name, self.variety.trait_names());
            return Err(format!("`{}` has no trait `{name}` in its `variety`; {suggestion}", self.name));
        };
        Ok((index, read(&traits[index].kind).map_err(|cause| format!("`variety.{name}`: {cause}"))?))
    }

    /// The variety of a copy that has a row's cells on top of its entry's values. It has no seed yet.
    pub(in crate::scene) fn given_variety(
        &self,
        of_entry: &BTreeMap<String, TraitValue>,
        cells: &[TraitCell],
    ) -> Result<CopyVariety, String> {
        let mut given = Vec::with_capacity(of_entry.len() + cells.len());
        for (name, value) in of_entry {
            given.push(self.given_trait(name, |kind| kind.given(value))?);
        }
        for TraitCell { name, value } in cells {
            given.push(self.given_trait(name, |kind| kind.given_by_cell(value))?);
        }
        Ok(CopyVariety { seed: 0, given: (!given.is_empty()).then(|| Arc::new(GivenTraits(given))) })
    }
}
