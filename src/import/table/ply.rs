//! A PLY's vertices as a table, whose headings are their properties' names.

use super::record::{Cells, Column, Record, has_required_columns, match_headings, required_names};
use super::variety::TraitCellValue;
use super::{Place, RowSink, check_row_count};
use crate::asset::Image;
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::ply::{Ply, ScalarProperty};

/// One vertex's cells. Colours that are stored as integers are sRGB. A PLY has no text, so a number stands for it.
fn read_cells<R: Record>(values: &[f64], properties: &[ScalarProperty], columns: &[Option<Column>]) -> Cells {
    let mut cells = Cells::default();
    for ((&value, property), column) in values.iter().zip(properties).zip(columns) {
        let from_srgb = || f64::from(Image::srgb_to_linear((value / property.white) as f32));
        match *column {
            Some(Column::Number(index)) if R::COLOR_COLUMNS.contains(&index) && property.white > 1.0 => {
                cells.numbers[index] = Some(from_srgb());
            }
            Some(Column::Number(index)) => cells.numbers[index] = Some(value),
            Some(Column::Text(index)) => cells.texts[index] = Some(value.to_string().into()),
            Some(Column::Trait(ref column)) => {
                let is_srgb = column.channel.is_some() && property.white > 1.0;
                cells.traits.push(column, TraitCellValue::Number(if is_srgb { from_srgb() } else { value }));
            }
            None => {}
        }
    }
    cells
}

/// Returns how many rows there were.
pub fn read<R: Record, Sink: RowSink<R>>(
    bytes: &[u8],
    ignored: &mut Ignored,
    sink: &mut Sink,
) -> Result<usize, String> {
    check_row_count::<R, Sink>(Ply::vertex_count(bytes)?)?;
    let vertices = Ply::parse(bytes)?.vertices;
    let headings: Vec<&str> =
        vertices.scalar_properties.iter().map(|property| property.name.as_str()).collect();
    ensure!(
        has_required_columns::<R>(headings.iter().copied()),
        "its vertices need {}",
        required_names::<R>()
    );
    let columns = match_headings::<R>(&headings, ignored)?;
    vertices.list_properties.iter().for_each(|name| ignored.leave_out(format!("the column `{name}`")));

    sink.expect(vertices.rows().len());
    for (values, place) in vertices.rows().zip((0..).map(Place::Vertex)) {
        let cells = read_cells::<R>(values, &vertices.scalar_properties, &columns);
        sink.add(cells.into_record().map_err(|cause| format!("{place}: {cause}"))?, place);
    }
    Ok(vertices.rows().len())
}
