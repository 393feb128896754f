//! Tables of copies or of rays, from a CSV file or from a PLY's vertices.
//!
//! A `Record` names the columns that it knows. A file's *headings* are matched to those, in any order.

mod csv;
mod placement;
mod ply;
mod ray;
mod record;
mod variety;

pub use placement::Row;
pub use ray::RayRow;
pub use record::Record;
pub use variety::{TraitCell, TraitCellValue};

use super::file::{parse_file, warn_of_ignored};
use crate::asset::MAX_COPIES;
use crate::error::{Result, ensure};
use crate::loader::Loader;
use crate::{files, memory};
use std::path::Path;

/// Refuses more rows than the limit, or than there is room for. It comes before any row is kept.
fn check_row_count<R>(rows: usize) -> Result<(), String> {
    ensure!(rows <= MAX_COPIES, "it has over {MAX_COPIES} rows, which is the limit");
    memory::check(rows, "rows", size_of::<R>())
}

/// Reads a table that has at least one row. Any file but a PLY is taken for CSV.
pub fn read<R: Record>(path: &Path, loader: &Loader) -> Result<Vec<R>> {
    warn_of_ignored(path, loader, |ignored| {
        parse_file(path, loader, |bytes| {
            let rows = match files::extension(path).as_str() {
                "ply" => ply::read(bytes, ignored)?,
                _ => csv::read(&files::text(bytes), ignored)?,
            };
            ensure!(!rows.is_empty(), "it has no rows");
            Ok(rows)
        })
    })
}
