//! A row of a list of rays.

use super::{Numbers, Record, Texts};
use glam::DVec3;

pub struct RayRow {
    pub origin: DVec3,
    pub direction: DVec3,
}

impl Record for RayRow {
    const COLUMNS: &[&str] = &[
        "x ox originx",
        "y oy originy",
        "z oz originz",
        "dx nx directionx",
        "dy ny directiony",
        "dz nz directionz",
    ];
    const NUMBERS: usize = 6;
    const NEEDED: usize = 6;

    fn new(numbers: &Numbers, _: Texts) -> Result<Self, String> {
        let [origin, direction] = [0, 3]
            .map(|first| DVec3::from_array([0, 1, 2].map(|axis| numbers[first + axis].unwrap_or_default())));
        Ok(Self { origin, direction: direction.try_normalize().ok_or("its direction is zero")? })
    }
}
