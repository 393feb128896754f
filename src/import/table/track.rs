//! A row of a file of tracks, which says where one agent is in one frame.

use super::Row;
use super::record::{Cells, Record};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

/// The most rows in a file of tracks.
const MAX_TRACK_ROWS: usize = 1 << 27;
/// It has a placement table's columns, and then this one.
const FRAME: usize = Row::NUMBER_COLUMNS.len();
/// A frame is no farther from zero than a shot's may be.
const MAX_FRAME: f64 = i32::MAX as f64;

pub struct TrackRow {
    pub name: Arc<str>,
    pub frame: f64,
    pub has_rotation: bool,
    /// A hash of the cells that an agent has only one value for, unless they are all blank.
    pub fixed_values: Option<u64>,
    pub row: Row,
}

fn hash_fixed_values(cells: &Cells) -> Option<u64> {
    let numbers = &cells.numbers[Row::ROTATION_COLUMNS.end..FRAME];
    let [_, _, asset] = &cells.texts;
    let mut hasher = rustc_hash::FxHasher::default();
    numbers.iter().for_each(|number| number.map(f64::to_bits).hash(&mut hasher));
    asset.hash(&mut hasher);
    cells.traits.hash(&mut hasher);
    (asset.is_some() || !cells.traits.is_empty() || numbers.iter().any(Option::is_some))
        .then(|| hasher.finish())
}

impl Record for TrackRow {
    const NUMBER_COLUMNS: &[&str] = &{
        let mut columns = ["frame"; FRAME + 1];
        columns.split_at_mut(FRAME).0.copy_from_slice(Row::NUMBER_COLUMNS);
        columns
    };
    const TEXT_COLUMNS: &[&str] = &["name id agent agentid agentname", "clip clipname", "asset"];
    const REQUIRED_COLUMNS: usize = Row::REQUIRED_COLUMNS;
    const COLOR_COLUMNS: Range<usize> = Row::COLOR_COLUMNS;
    const MAX_ROWS: usize = MAX_TRACK_ROWS;

    fn from_cells(cells: Cells) -> Result<Self, String> {
        let name = cells.texts[0].clone().ok_or("it has no `name`, to say whose track it is on")?;
        let frame = cells.numbers[FRAME].ok_or("it has no `frame`")?;
        crate::error::ensure!(frame.abs() <= MAX_FRAME, "its `frame` is not within ±{MAX_FRAME}");
        let has_rotation = cells.numbers[Row::ROTATION_COLUMNS].iter().any(Option::is_some);
        let fixed_values = hash_fixed_values(&cells);
        Ok(Self { name, frame, has_rotation, fixed_values, row: Row::from_cells(cells)? })
    }
}
