//! The columns that give a copy its traits: `variety.NAME`, or `variety.NAME.r`, `.g` and `.b` for a colour.

use crate::error::ensure;
use glam::Vec3;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

const PREFIX: &str = "variety";
/// What may come between the words of a heading. The names of many programs' attributes can have no point.
const SEPARATORS: [char; 3] = ['.', '_', ':'];
const CHANNELS: [&str; 3] = ["r", "g", "b"];

/// What a row says of one trait.
#[derive(Clone, Debug)]
pub struct TraitCell {
    pub name: Arc<str>,
    pub value: TraitCellValue,
}

/// What is in such a cell, or in the three of a colour.
#[derive(Clone, Debug)]
pub enum TraitCellValue {
    Number(f64),
    Text(String),
    Color(Vec3),
}

/// The column of a trait, or of one channel of its colour.
#[derive(Clone, PartialEq)]
pub struct TraitColumn {
    name: Arc<str>,
    pub channel: Option<usize>,
}

/// The trait that a heading names, with any ending for a channel still on it.
fn name_in(heading: &str) -> Option<&str> {
    let (start, rest) = heading.split_at_checked(PREFIX.len())?;
    rest.strip_prefix(SEPARATORS).filter(|_| start.eq_ignore_ascii_case(PREFIX))
}

/// A name without its ending for a channel, and that channel.
fn split_channel(name: &str) -> Option<(&str, usize)> {
    let (name, ending) = name.rsplit_once(SEPARATORS)?;
    Some((name, CHANNELS.iter().position(|channel| channel.eq_ignore_ascii_case(ending))?))
}

impl TraitColumn {
    /// The column under one of these headings, if it is a trait's. An ending is a channel only beside the other two,
    /// since a trait may well be named `hand_r`.
    pub fn of(heading: &str, headings: &[&str]) -> Option<Self> {
        let name = name_in(heading)?;
        let has_all_channels = |&(color, _): &(&str, usize)| {
            let channels = headings.iter().filter_map(|heading| split_channel(name_in(heading)?));
            channels.filter(|&(other, _)| other == color).count() >= CHANNELS.len()
        };
        Some(match split_channel(name).filter(has_all_channels) {
            Some((color, channel)) => Self { name: color.into(), channel: Some(channel) },
            None => Self { name: name.into(), channel: None },
        })
    }
}

/// The cells of one row that are in traits' columns, while it is read.
#[derive(Default)]
pub struct TraitCells(Vec<(TraitColumn, TraitCellValue)>);

impl TraitCells {
    pub fn push(&mut self, column: &TraitColumn, value: TraitCellValue) {
        self.0.push((column.clone(), value));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The colour in the three columns of the trait with this name.
    fn color(&self, name: &str) -> Result<Vec3, String> {
        let mut color = Vec3::NAN;
        for (column, value) in self.0.iter().filter(|(column, _)| *column.name == *name) {
            if let (Some(channel), &TraitCellValue::Number(number)) = (column.channel, value) {
                color[channel] = number as f32;
            }
        }
        ensure!(
            color.is_finite() && color.min_element() >= 0.0,
            "its `variety.{name}` needs three numbers that are not negative, or three blanks"
        );
        Ok(color)
    }

    /// One cell for each trait, or `None` if there are none.
    pub fn finish(&self) -> Result<Option<Arc<[TraitCell]>>, String> {
        let mut cells = Vec::new();
        for (TraitColumn { name, channel }, value) in &self.0 {
            let value =
                if channel.is_some() { TraitCellValue::Color(self.color(name)?) } else { value.clone() };
            if channel.is_none_or(|channel| channel == 0) {
                cells.push(TraitCell { name: name.clone(), value });
            }
        }
        Ok((!cells.is_empty()).then(|| cells.into()))
    }
}

impl Hash for TraitCells {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for (column, value) in &self.0 {
            (&column.name, column.channel).hash(hasher);
            match value {
                TraitCellValue::Number(number) => number.to_bits().hash(hasher),
                TraitCellValue::Text(text) => text.hash(hasher),
                TraitCellValue::Color(color) => color.to_array().map(f32::to_bits).hash(hasher),
            }
        }
    }
}
