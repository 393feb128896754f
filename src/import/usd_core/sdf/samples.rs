//! An attribute's time samples in one layer.

use super::Value;
use std::ops::Range;
use std::rc::Rc;

/// A time code this near to a sample's is taken as that, since layer offsets round.
const CODE_TOLERANCE: f64 = 1e-7;

/// Each sample is decoded only when it is asked for.
pub struct Samples {
    /// The time codes, which rise. There is at least one.
    pub codes: Rc<Vec<f64>>,
    pub read: Box<dyn Fn(usize) -> Result<Value, String>>,
    /// Whether any of them is an array edit, which needs the weaker opinions too.
    pub has_edits: bool,
}

impl Samples {
    /// The value at any time code. It is held before the first sample and after the last.
    pub fn evaluate(&self, code: f64) -> Result<Value, String> {
        let Range { start: lower, end } = around(&self.codes, [code; 2]);
        let value = (self.read)(lower)?;
        if end - lower < 2 {
            return Ok(value);
        }
        let weight = (code - self.codes[lower]) / (self.codes[lower + 1] - self.codes[lower]);
        Ok(value.interpolate(&(self.read)(lower + 1)?, weight))
    }
}

/// The indices of the rising `codes` that bear on a span: those within it, and the next beyond each end that has none.
pub fn around(codes: &[f64], [start, end]: [f64; 2]) -> Range<usize> {
    let first = codes.partition_point(|&code| code <= start + CODE_TOLERANCE).saturating_sub(1);
    let last = codes.partition_point(|&code| code < end - CODE_TOLERANCE).max(first);
    first..codes.len().min(last + 1)
}
