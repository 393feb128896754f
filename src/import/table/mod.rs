//! Tables of copies or of rays, from a CSV file or from a PLY's points.

mod csv;
mod ray;
mod row;

pub use ray::RayRow;
pub use row::Row;

use super::{Ignored, guarded, ply, with_warning};
use crate::asset::{Image, MAX_COPIES};
use crate::error::{Result, ensure};
use crate::files;
use crate::loader::Loader;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// With room for the cells of any kind of record. Blank ones are `None`.
type Numbers = [Option<f64>; 19];
type Texts = [Option<Arc<str>>; 3];

pub trait Record: Sized {
    /// Each column's spellings, in lower case with only letters and digits.
    const COLUMNS: &[&str];
    /// So many of the first are numbers, and so many of those may not be blank.
    const NUMBERS: usize;
    const NEEDED: usize;
    const COLORS: Range<usize> = 0..0;

    fn new(numbers: &Numbers, texts: Texts) -> Result<Self, String>;
}

fn column_name<R: Record>(column: usize) -> &'static str {
    R::COLUMNS[column].split(' ').next().unwrap_or_default()
}

fn needed<R: Record>() -> String {
    let names: Vec<&str> = (0..R::NEEDED).map(column_name::<R>).collect();
    format!("{} and {}", names[..R::NEEDED - 1].join(", "), names[R::NEEDED - 1])
}

/// A unit may follow a heading, as in `X (m)`.
fn column<R: Record>(heading: &str) -> Option<usize> {
    let letters =
        heading.split(" (").next()?.split(" [").next()?.chars().filter(|letter| letter.is_alphanumeric());
    let word: String = letters.flat_map(char::to_lowercase).collect();
    R::COLUMNS.iter().position(|spellings| spellings.split(' ').any(|own| own == word))
}

fn is_header<'a, R: Record>(headings: impl Iterator<Item = &'a str>) -> bool {
    let found: Vec<usize> = headings.filter_map(column::<R>).collect();
    (0..R::NEEDED).all(|column| found.contains(&column))
}

/// Which column each heading is.
fn columns<R: Record>(headings: &[&str], ignored: &mut Ignored) -> Result<Vec<Option<usize>>, String> {
    let mut first = vec![None; R::COLUMNS.len()];
    for &heading in headings {
        match column::<R>(heading) {
            Some(own) => {
                let earlier = first[own].replace(heading);
                ensure!(
                    earlier.is_none(),
                    "the columns `{}` and `{heading}` mean the same",
                    earlier.unwrap_or_default()
                );
            }
            None => ignored.extend((!heading.is_empty()).then(|| format!("the column `{heading}`"))),
        }
    }
    Ok(headings.iter().copied().map(column::<R>).collect())
}

fn checked<R: Record>(numbers: &Numbers, texts: Texts) -> Result<R, String> {
    if let Some(column) =
        numbers.iter().position(|own| own.is_some_and(|own| own.is_nan() || own.abs() > 1e15))
    {
        return Err(format!("its `{}` is not a number within ±1e15", column_name::<R>(column)));
    }
    match numbers[..R::NEEDED].iter().position(Option::is_none) {
        Some(column) => Err(format!("it has no `{}`", column_name::<R>(column))),
        None => R::new(numbers, texts),
    }
}

fn check_count(rows: usize) -> Result<(), String> {
    ensure!(rows <= MAX_COPIES, "it has over {MAX_COPIES} rows, which is the limit");
    Ok(())
}

/// Colours in whole numbers are sRGB. A PLY has no text, so a number stands for it.
fn points<R: Record>(bytes: &[u8], ignored: &mut Ignored) -> Result<Vec<R>, String> {
    let [points, _] = ply::parse(bytes)?.1;
    let headings: Vec<&str> = points.columns.iter().map(|own| own.0.as_str()).collect();
    ensure!(is_header::<R>(headings.iter().copied()), "its vertices need {}", needed::<R>());
    let columns = columns::<R>(&headings, ignored)?;
    check_count(points.rows().len())?;
    let row = |(number, cells): (usize, &[f64])| {
        let (mut numbers, mut texts) = (Numbers::default(), Texts::default());
        for ((&cell, column), &(_, full)) in cells.iter().zip(&columns).zip(&points.columns) {
            match *column {
                Some(own) if R::COLORS.contains(&own) && full > 1.0 => {
                    numbers[own] = Some(Image::srgb_to_linear((cell / full) as f32).into())
                }
                Some(own) if own < R::NUMBERS => numbers[own] = Some(cell),
                Some(own) => texts[own - R::NUMBERS] = Some(cell.to_string().into()),
                None => {}
            }
        }
        checked(&numbers, texts).map_err(|cause| format!("vertex {number}: {cause}"))
    };
    points.rows().enumerate().map(row).collect()
}

pub fn read<R: Record>(path: &Path, loader: &Loader) -> Result<Vec<R>> {
    with_warning(path, loader, |ignored| {
        guarded(path, loader, |bytes| {
            let rows = if files::extension(path) == "ply" {
                points(bytes, ignored)?
            } else {
                csv::read(&files::text(bytes), ignored)?
            };
            ensure!(!rows.is_empty(), "it has no rows");
            Ok(rows)
        })
    })
}
