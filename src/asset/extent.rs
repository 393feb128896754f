//! Bounding boxes in double precision.

use glam::{BVec3, DVec3};

/// An axis-aligned box. Collecting points gives the smallest one around them.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub low: DVec3,
    pub high: DVec3,
}

impl Extent {
    pub fn size(&self) -> DVec3 {
        self.high - self.low
    }

    pub fn centre(&self) -> DVec3 {
        (self.low + self.high) / 2.0
    }

    pub fn corners(&self) -> [DVec3; 8] {
        std::array::from_fn(|corner| {
            let is_high = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            DVec3::select(is_high, self.high, self.low)
        })
    }
}

impl FromIterator<DVec3> for Extent {
    fn from_iter<I: IntoIterator<Item = DVec3>>(points: I) -> Self {
        let empty = Self { low: DVec3::INFINITY, high: DVec3::NEG_INFINITY };
        let grow = |extent: Self, point| Self { low: extent.low.min(point), high: extent.high.max(point) };
        points.into_iter().fold(empty, grow)
    }
}
