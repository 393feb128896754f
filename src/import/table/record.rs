//! What a table's rows are read into, and how a file's headings are matched to its columns.

use super::variety::{TraitCells, TraitColumn};
use crate::error::ensure;
use crate::import::Ignored;
use glam::DVec3;
use std::ops::Range;
use std::sync::Arc;

/// The most columns of numbers, and of text, that any kind of record has.
const MAX_NUMBER_COLUMNS: usize = 20;
const MAX_TEXT_COLUMNS: usize = 3;

/// The same limit as a shot file's numbers have.
const MAX_MAGNITUDE: f64 = 1e15;

/// A kind of row. Each of its columns is a string of its spellings, between spaces and in lower case, with only
/// letters and digits. Messages use the first spelling.
pub trait Record: Sized {
    const NUMBER_COLUMNS: &[&str];
    const TEXT_COLUMNS: &[&str] = &[];
    /// So many of the first columns of numbers must be there, and may not be blank.
    const REQUIRED_COLUMNS: usize;
    /// The columns of numbers that are a colour's channels.
    const COLOR_COLUMNS: Range<usize> = 0..0;
    /// Whether it reads the columns of traits.
    const HAS_TRAITS: bool = true;
    const MAX_ROWS: usize = crate::asset::MAX_COPIES;

    fn from_cells(cells: Cells) -> Result<Self, String>;
}

/// One of a record's columns, by its index among those of its kind.
#[derive(Clone, PartialEq)]
pub enum Column {
    Number(usize),
    Text(usize),
    Trait(TraitColumn),
}

/// One row's cells, in the order of its record's columns. A cell that is blank or absent is `None`.
#[derive(Default)]
pub struct Cells {
    pub numbers: [Option<f64>; MAX_NUMBER_COLUMNS],
    pub texts: [Option<Arc<str>>; MAX_TEXT_COLUMNS],
    pub traits: TraitCells,
}

impl Cells {
    /// The numbers of three columns in a row, with `default` for each that is blank.
    pub fn vector(&self, first_column: usize, default: f64) -> DVec3 {
        DVec3::from_array([0, 1, 2].map(|axis| self.numbers[first_column + axis].unwrap_or(default)))
    }

    /// Checks the numbers, and makes the record.
    pub fn into_record<R: Record>(self) -> Result<R, String> {
        for (column, number) in self.numbers.iter().enumerate() {
            ensure!(
                number.is_none_or(|number| number.abs() <= MAX_MAGNITUDE),
                "its `{}` is not a number within ±{MAX_MAGNITUDE:e}",
                number_column_name::<R>(column)
            );
        }
        for (column, number) in self.numbers[..R::REQUIRED_COLUMNS].iter().enumerate() {
            ensure!(number.is_some(), "it has no `{}`", number_column_name::<R>(column));
        }
        R::from_cells(self)
    }
}

pub fn number_column_name<R: Record>(column: usize) -> &'static str {
    R::NUMBER_COLUMNS[column].split(' ').next().unwrap_or_default()
}

/// The required columns as a message lists them, such as "x, y and z".
pub fn required_names<R: Record>() -> String {
    let last = R::REQUIRED_COLUMNS - 1;
    let others: Vec<&str> = (0..last).map(number_column_name::<R>).collect();
    format!("{} and {}", others.join(", "), number_column_name::<R>(last))
}

/// A heading as columns are spelled: in lower case, with only its letters and digits, and without the unit that
/// may follow it, as in `X (m)` or `X [m]`.
fn normalize_heading(heading: &str) -> String {
    let mut name = heading;
    for unit_opening in [" (", " ["] {
        if let Some((before, _)) = name.split_once(unit_opening) {
            name = before;
        }
    }
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn column_of<R: Record>(heading: &str) -> Option<Column> {
    let name = normalize_heading(heading);
    let has_name = |spellings: &&str| spellings.split(' ').any(|spelling| spelling == name);
    match R::NUMBER_COLUMNS.iter().position(has_name) {
        Some(index) => Some(Column::Number(index)),
        None => R::TEXT_COLUMNS.iter().position(has_name).map(Column::Text),
    }
}

pub fn has_required_columns<'a, R: Record>(headings: impl Iterator<Item = &'a str>) -> bool {
    let found: Vec<Column> = headings.filter_map(column_of::<R>).collect();
    (0..R::REQUIRED_COLUMNS).all(|index| found.contains(&Column::Number(index)))
}

/// Each heading's column, or `None` for one that the record does not know.
pub fn match_headings<R: Record>(
    headings: &[&str],
    ignored: &mut Ignored,
) -> Result<Vec<Option<Column>>, String> {
    let mut columns = Vec::new();
    for heading in headings {
        let of_trait = TraitColumn::of(heading, headings).filter(|_| R::HAS_TRAITS);
        let column = of_trait.map(Column::Trait).or_else(|| column_of::<R>(heading));
        if column.is_none() {
            if !heading.is_empty() {
                ignored.leave_out(format!("the column `{heading}`"));
            }
        } else if let Some(earlier) = columns.iter().position(|other| *other == column) {
            return Err(format!("the columns `{}` and `{heading}` mean the same", headings[earlier]));
        }
        columns.push(column);
    }
    Ok(columns)
}
