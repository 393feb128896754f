//! Tables as spreadsheets save them: with any separator, a title above the header, or decimal commas.

use super::record::{
    Cells, Column, Record, has_required_columns, match_headings, number_column_name, required_names,
};
use super::variety::TraitCellValue;
use super::{Place, RowSink, check_row_count};
use crate::import::Ignored;
use csv::{ReaderBuilder, StringRecord};

const SEPARATORS: [u8; 4] = *b",;\t|";
const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// The header is looked for in so many lines that are not blank.
const MAX_HEADER_SEARCH_LINES: usize = 100;
/// The typographic minus, U+2212, which some spreadsheets write.
const MINUS_SIGN: char = '−';

/// Parses numbers, and notes their marks. Only all of a file's numbers together can tell a decimal comma from a
/// comma between thousands.
#[derive(Default)]
struct NumberParser {
    first_with_point: Option<String>,
    first_with_comma: Option<String>,
    /// Whether some comma could not have been between thousands.
    comma_is_decimal: bool,
}

impl NumberParser {
    /// Parses a cell, in which a comma is taken for a decimal mark.
    fn parse(&mut self, cell: &str) -> Option<f64> {
        let Some((before_comma, after_comma)) = cell.split_once(',') else {
            if self.first_with_point.is_none() && cell.contains('.') {
                self.first_with_point = Some(cell.into());
            }
            return cell.parse().or_else(|_| cell.replace(MINUS_SIGN, "-").parse()).ok();
        };
        let digits = before_comma.trim_start_matches(['-', '+', MINUS_SIGN]);
        let could_be_thousands = after_comma.len() == 3 && digits.len() <= 3 && !digits.starts_with('0');
        self.comma_is_decimal |= !could_be_thousands;
        self.first_with_comma.get_or_insert_with(|| cell.into());
        cell.replace(',', ".").replace(MINUS_SIGN, "-").parse().ok()
    }

    /// Parses a cell that may be a name, whose points are then no decimal marks.
    fn number_or_text(&mut self, cell: &str) -> TraitCellValue {
        let is_number = Self::default().parse(cell).is_some_and(f64::is_finite);
        let number = if is_number { self.parse(cell) } else { None };
        number.map_or_else(|| TraitCellValue::Text(cell.into()), TraitCellValue::Number)
    }

    /// Checks that the commas in all the numbers so far can only have been decimal marks.
    fn check_marks(self) -> Result<(), String> {
        let remedy = "save it with no separator between thousands";
        match (self.first_with_point, self.first_with_comma) {
            (Some(point), Some(comma)) => {
                Err(format!("it has both `{point}` and `{comma}`, so its decimal mark is unclear; {remedy}"))
            }
            (None, Some(comma)) if !self.comma_is_decimal => Err(format!(
                "the comma in `{comma}` could be a decimal mark or between thousands; \
                 {remedy}, and with decimal points"
            )),
            _ => Ok(()),
        }
    }
}

fn csv_reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Whether a line has the required headings when it is split at this separator.
fn is_header<R: Record>(line: &str, separator: u8) -> bool {
    let mut reader = csv_reader(line, separator);
    reader.records().flatten().any(|headings| has_required_columns::<R>(headings.iter().map(str::trim)))
}

/// The byte at which the header starts, and what separates its columns.
fn find_header<R: Record>(text: &str) -> Option<(usize, u8)> {
    let mut end = 0;
    let lines = text.split_inclusive(LINE_ENDS).map(|line| {
        let start = end;
        end += line.len();
        (start, line)
    });
    for (start, line) in lines.filter(|(_, line)| !line.trim().is_empty()).take(MAX_HEADER_SEARCH_LINES) {
        if let Some(separator) = SEPARATORS.into_iter().find(|&separator| is_header::<R>(line, separator)) {
            return Some((start, separator));
        }
    }
    None
}

/// Finds the numbers of the lines that rows are on, in their order.
struct LineCounter<'a> {
    text: &'a str,
    /// The first byte of the last row, and the line ends before that.
    position: usize,
    line_ends: usize,
}

impl LineCounter<'_> {
    /// `position` is the byte that the `csv` crate gives for a row, which is before any blank lines that precede it.
    fn line_at(&mut self, position: usize) -> Place {
        let start = self.text.len() - self.text[position..].trim_start_matches(LINE_ENDS).len();
        let passed = &self.text.as_bytes()[self.position..start];
        let ends_line = |&index: &usize| match passed[index] {
            b'\r' => passed.get(index + 1) != Some(&b'\n'),
            byte => byte == b'\n',
        };
        self.line_ends += (0..passed.len()).filter(ends_line).count();
        self.position = start;
        Place::Line(self.line_ends.try_into().map_or(u32::MAX, |ends: u32| ends.saturating_add(1)))
    }
}

/// Reads the rows under a header.
struct RowParser {
    /// The column under each heading.
    columns: Vec<Option<Column>>,
    separator: u8,
    numbers: NumberParser,
}

impl RowParser {
    /// Whether a cell looks like further rows, which a quotation mark that is never closed has swallowed.
    fn has_swallowed_rows(&self, cell: &str) -> bool {
        cell.contains(LINE_ENDS) && cell.matches(char::from(self.separator)).count() > 1
    }

    fn parse<R: Record>(&mut self, row: &StringRecord) -> Result<R, String> {
        let mut cells = Cells::default();
        for (position, cell) in row.iter().map(str::trim).enumerate() {
            if cell.is_empty() {
                continue;
            }
            match *self.columns.get(position).ok_or("it has more cells than the header has")? {
                Some(Column::Number(index)) => {
                    let Some(number) = self.numbers.parse(cell) else {
                        let name = number_column_name::<R>(index);
                        return Err(format!("its `{name}` is `{cell}`, which is not a number"));
                    };
                    cells.numbers[index] = Some(number);
                }
                _ if self.has_swallowed_rows(cell) => return Err("a quotation mark is not closed".into()),
                Some(Column::Text(index)) => cells.texts[index] = Some(cell.into()),
                Some(Column::Trait(ref column)) => {
                    cells.traits.push(column, self.numbers.number_or_text(cell))
                }
                None => {}
            }
        }
        cells.into_record()
    }
}

fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|cell| cell.trim().is_empty())
}

/// The rows under a header that are not blank. It stops counting once they pass the limit.
fn count_rows<R: Record>(from_header: &str, separator: u8) -> usize {
    let mut reader = csv_reader(from_header, separator);
    let mut row = StringRecord::new();
    let mut with_header = 0;
    while with_header <= R::MAX_ROWS + 1 && reader.read_record(&mut row).unwrap_or(false) {
        with_header += usize::from(!is_blank(&row));
    }
    with_header.saturating_sub(1)
}

/// Returns how many rows there were.
pub fn read<R: Record, Sink: RowSink<R>>(
    text: &str,
    ignored: &mut Ignored,
    sink: &mut Sink,
) -> Result<usize, String> {
    let Some((header_start, separator)) = find_header::<R>(text) else {
        return Err(format!(
            "it needs a header with the columns {}, between commas, semicolons, tabs or bars",
            required_names::<R>()
        ));
    };
    let mut reader = csv_reader(&text[header_start..], separator);
    let mut read_next = |row: &mut StringRecord| reader.read_record(row).map_err(|cause| cause.to_string());

    let mut row = StringRecord::new();
    read_next(&mut row)?;
    let headings: Vec<&str> = row.iter().map(str::trim).collect();
    let columns = match_headings::<R>(&headings, ignored)?;

    let mut parser = RowParser { columns, separator, numbers: NumberParser::default() };
    let row_count = count_rows::<R>(&text[header_start..], separator);
    check_row_count::<R, Sink>(row_count)?;
    sink.expect(row_count);
    let mut lines = LineCounter { text, position: 0, line_ends: 0 };
    while read_next(&mut row)? {
        if is_blank(&row) {
            continue;
        }
        let position = header_start + row.position().map_or(0, |position| position.byte() as usize);
        let place = lines.line_at(position);
        sink.add(parser.parse(&row).map_err(|cause| format!("{place}: {cause}"))?, place);
    }
    parser.numbers.check_marks()?;
    Ok(row_count)
}
