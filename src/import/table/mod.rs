//! Tables of copies, of tracks or of rays, from a CSV file, from a PLY's vertices or from arrays.
//!
//! A `Record` names the columns that it knows. A file's *headings* are matched to those, in any order.

mod arrays;
mod csv;
mod placement;
mod ply;
mod ray;
mod record;
mod track;
mod variety;

pub use placement::Row;
pub use ray::RayRow;
pub use record::Record;
pub use track::TrackRow;
pub use variety::{TraitCell, TraitCellValue};

use super::file::{parse_file, warn_of_ignored};
use crate::arrays::Arrays;
use crate::error::{Error, Result, ensure};
use crate::loader::Loader;
use crate::{files, memory};
use std::path::Path;

/// Where a row is in its file.
#[derive(Clone, Copy)]
pub enum Place {
    Line(u32),
    Vertex(u32),
    Row(u32),
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Line(number) => write!(formatter, "line {number}"),
            Self::Vertex(number) => write!(formatter, "vertex {number}"),
            Self::Row(number) => write!(formatter, "row {number}"),
        }
    }
}

/// What takes a table's rows.
pub trait RowSink<R> {
    /// The memory that it keeps for each.
    const BYTES_PER_ROW: usize;

    /// Comes before any row.
    fn expect(&mut self, _rows: usize) {}

    fn add(&mut self, row: R, place: Place);
}

impl<R> RowSink<R> for Vec<R> {
    const BYTES_PER_ROW: usize = size_of::<R>();

    fn expect(&mut self, rows: usize) {
        self.reserve_exact(rows);
    }

    fn add(&mut self, row: R, _: Place) {
        self.push(row);
    }
}

/// Refuses more rows than the limit, or than there is room for. It comes before any row is kept.
fn check_row_count<R: Record, Sink: RowSink<R>>(rows: usize) -> Result<(), String> {
    ensure!(rows <= R::MAX_ROWS, "it has over {} rows, which is the limit", R::MAX_ROWS);
    memory::check(rows, "rows", Sink::BYTES_PER_ROW)
}

/// Gives `sink` each row of a table that has at least one. Any file but a PLY is taken for CSV.
pub fn read_into<R: Record>(path: &Path, loader: &Loader, sink: &mut impl RowSink<R>) -> Result<()> {
    warn_of_ignored(path, loader, |ignored| {
        let rows = match loader.read_arrays(path) {
            Some(Arrays::Table(table)) => arrays::read(table, loader.context.interruption(), ignored, sink)
                .map_err(|cause| Error::input(path, cause))?,
            Some(Arrays::Mesh(_)) => return Err(Error::input(path, "it is a mesh, and not a table")),
            None => parse_file(path, loader, |bytes| match files::extension(path).as_str() {
                "ply" => ply::read(bytes, ignored, sink),
                _ => csv::read(&files::text(bytes), ignored, sink),
            })?,
        };
        if rows == 0 { Err(Error::input(path, "it has no rows")) } else { Ok(()) }
    })
}

pub fn read<R: Record>(path: &Path, loader: &Loader) -> Result<Vec<R>> {
    let mut rows = Vec::new();
    read_into(path, loader, &mut rows).map(|()| rows)
}
