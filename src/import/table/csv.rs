//! Tables as spreadsheets save them: with any separator, a title above the header, or decimal commas.

use super::{Numbers, Record, Texts, check_count, checked, column_name, columns, is_header, needed};
use crate::import::Ignored;
use csv::{ReaderBuilder, StringRecord};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is among so many rows that are not empty.
const TITLE_ROWS: usize = 100;

/// Tells a decimal comma from one between thousands, by all of a file's numbers.
#[derive(Default)]
struct Marks {
    point: Option<String>,
    comma: Option<String>,
    /// One comma could not have been between thousands.
    comma_is_decimal: bool,
}

impl Marks {
    fn number(&mut self, cell: &str) -> Option<f64> {
        let Some((whole, rest)) = cell.split_once(',') else {
            if self.point.is_none() && cell.contains('.') {
                self.point = Some(cell.into());
            }
            return cell.parse().or_else(|_| cell.replace('−', "-").parse()).ok();
        };
        let digits = whole.trim_start_matches(['-', '+', '−']);
        self.comma_is_decimal |= rest.len() != 3 || digits.len() > 3 || digits.starts_with('0');
        self.comma.get_or_insert_with(|| cell.into());
        cell.replace(',', ".").replace('−', "-").parse().ok()
    }

    fn check(self) -> Result<(), String> {
        let remedy = "save it with no separator between thousands";
        match (self.point, self.comma) {
            (Some(point), Some(comma)) => {
                Err(format!("it has both `{point}` and `{comma}`, so its decimal mark is unclear; {remedy}"))
            }
            (None, Some(comma)) if !self.comma_is_decimal => Err(format!(
                "the comma in `{comma}` could be a decimal mark or between thousands; {remedy}, and with decimal points"
            )),
            _ => Ok(()),
        }
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Where the header starts, and what separates its columns.
fn find_header<R: Record>(text: &str) -> Option<(usize, u8)> {
    let lines = text
        .split_inclusive(['\n', '\r'])
        .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    lines.filter(|line| !line.1.trim().is_empty()).take(TITLE_ROWS).find_map(|(start, line)| {
        let fits = |&separator: &u8| {
            reader(line, separator).records().flatten().any(|own| is_header::<R>(own.iter().map(str::trim)))
        };
        Some((start, SEPARATORS.into_iter().find(fits)?))
    })
}

pub fn read<R: Record>(text: &str, ignored: &mut Ignored) -> Result<Vec<R>, String> {
    let missing = format!(
        "it needs a header with the columns {}, between commas, semicolons, tabs or bars",
        needed::<R>()
    );
    let (start, separator) = find_header::<R>(text).ok_or(missing)?;
    let (mut reader, mut record) = (reader(&text[start..], separator), StringRecord::new());
    let mut next = |record: &mut StringRecord| reader.read_record(record).map_err(|cause| cause.to_string());
    next(&mut record)?;
    let columns = columns::<R>(&record.iter().map(str::trim).collect::<Vec<_>>(), ignored)?;
    let (mut rows, mut marks) = (Vec::new(), Marks::default());
    while next(&mut record)? {
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let mut row = || {
            let (mut numbers, mut texts) = (Numbers::default(), Texts::default());
            for (place, cell) in record.iter().map(str::trim).enumerate().filter(|cell| !cell.1.is_empty()) {
                match *columns.get(place).ok_or("it has more cells than the header has")? {
                    Some(own) if own < R::NUMBERS => {
                        let unfit =
                            || format!("its `{}` is `{cell}`, which is not a number", column_name::<R>(own));
                        numbers[own] = Some(marks.number(cell).ok_or_else(unfit)?);
                    }
                    _ if cell.contains(['\n', '\r']) && cell.matches(char::from(separator)).count() > 1 => {
                        return Err("a quotation mark is not closed".into());
                    }
                    Some(own) => texts[own - R::NUMBERS] = Some(cell.into()),
                    None => {}
                }
            }
            checked(&numbers, texts)
        };
        rows.push(row().map_err(|cause| {
            // A record's position is before the blank lines that precede it.
            let rest = text[start + record.position().map_or(0, |own| own.byte() as usize)..]
                .trim_start_matches(['\n', '\r']);
            let line =
                text[..text.len() - rest.len()].replace("\r\n", "\n").matches(['\n', '\r']).count() + 1;
            format!("line {line}: {cause}")
        })?);
        check_count(rows.len())?;
    }
    marks.check().map(|()| rows)
}
