//! A table whose columns a program holds in memory.

use super::record::{Cells, Column, Record, has_required_columns, match_headings, required_names};
use super::variety::TraitCellValue;
use super::{Place, RowSink, check_row_count};
use crate::arrays::{Column as Values, Table};
use crate::cancel::Interruption;
use crate::error::ensure;
use crate::import::Ignored;

/// One row's cells. `columns` has the record's column for each of the table's.
fn read_cells(table: &Table, columns: &[Option<Column>], row: usize) -> Result<Cells, String> {
    let mut cells = Cells::default();
    for ((heading, values), column) in table.iter().zip(columns) {
        let Some(column) = column else { continue };
        match (column, values) {
            (Column::Number(index), Values::Numbers(numbers)) => cells.numbers[*index] = Some(numbers[row]),
            (Column::Number(_), Values::Texts(_)) => return Err(format!("its `{heading}` is not a number")),
            (Column::Text(index), Values::Numbers(numbers)) => {
                cells.texts[*index] = Some(numbers[row].to_string().into());
            }
            (Column::Trait(column), Values::Numbers(numbers)) => {
                ensure!(numbers[row].is_finite(), "its `{heading}` is not a number");
                cells.traits.push(column, TraitCellValue::Number(numbers[row]));
            }
            (_, Values::Texts(texts)) if texts[row].is_empty() => {}
            (Column::Text(index), Values::Texts(texts)) => {
                cells.texts[*index] = Some(texts[row].as_str().into())
            }
            (Column::Trait(column), Values::Texts(texts)) => {
                cells.traits.push(column, TraitCellValue::Text(texts[row].clone()));
            }
        }
    }
    Ok(cells)
}

/// Returns how many rows there were.
pub fn read<R: Record, Sink: RowSink<R>>(
    table: &Table,
    interruption: &Interruption,
    ignored: &mut Ignored,
    sink: &mut Sink,
) -> Result<usize, String> {
    let headings: Vec<&str> = table.iter().map(|(heading, _)| heading.as_str()).collect();
    ensure!(
        has_required_columns::<R>(headings.iter().copied()),
        "it needs the columns {}",
        required_names::<R>()
    );
    let columns = match_headings::<R>(&headings, ignored)?;
    let rows = table[0].1.rows();
    for (heading, values) in table {
        ensure!(
            values.rows() == rows,
            "`{}` has {rows} rows, and `{heading}` has {}",
            headings[0],
            values.rows()
        );
    }
    check_row_count::<R, Sink>(rows)?;

    sink.expect(rows);
    for (row, place) in (0..rows).zip((1..).map(Place::Row)) {
        interruption.check()?;
        let record = read_cells(table, &columns, row).and_then(Cells::into_record);
        sink.add(record.map_err(|cause| format!("{place}: {cause}"))?, place);
    }
    Ok(rows)
}
