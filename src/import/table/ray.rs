//! A row of a table of rays.

use super::record::{Cells, Record};
use glam::DVec3;

/// Where each vector starts in `NUMBER_COLUMNS`.
const ORIGIN: usize = 0;
const DIRECTION: usize = 3;

/// A ray to trace, whose direction has unit length.
pub struct RayRow {
    pub origin: DVec3,
    pub direction: DVec3,
}

impl Record for RayRow {
    const NUMBER_COLUMNS: &[&str] = &[
        "x ox originx",
        "y oy originy",
        "z oz originz",
        "dx nx directionx",
        "dy ny directiony",
        "dz nz directionz",
    ];
    const REQUIRED_COLUMNS: usize = Self::NUMBER_COLUMNS.len();
    const HAS_TRAITS: bool = false;

    fn from_cells(cells: Cells) -> Result<Self, String> {
        let direction = cells.vector(DIRECTION, 0.0).try_normalize().ok_or("its direction is zero")?;
        Ok(Self { origin: cells.vector(ORIGIN, 0.0), direction })
    }
}
