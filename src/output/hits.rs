//! Writes what a table of rays has hit, as CSV.

use crate::error::Result;
use crate::files;
use glam::DVec3;
use std::path::Path;

/// One ray's hit.
pub struct HitRow {
    pub distance: f64,
    pub point: DVec3,
    /// The name of the copy that it hit.
    pub copy: String,
}

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Writes a row for each ray, whether it hit or not, so that the two files line up.
pub fn write_hits(path: &Path, hits: impl Iterator<Item = Option<HitRow>>) -> Result<()> {
    files::write_atomically(path, |file| {
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record(["ray", "distance", "x", "y", "z", "copy"])?;
        for (hit, number) in hits.zip(1_u32..) {
            let distance = hit.as_ref().map(|hit| hit.distance as f32);
            let [x, y, z] = [0, 1, 2].map(|axis| hit.as_ref().map(|hit| hit.point[axis]));
            let copy = hit.map(|hit| {
                if hit.copy.starts_with(FORMULA_STARTS) { format!("'{}", hit.copy) } else { hit.copy }
            });
            writer.serialize((number, distance, x, y, z, copy))?;
        }
        writer.flush()
    })
}
