//! Finds where a scatter's copies stand: within its area, on its ground, by its density map, and far enough apart.
//!
//! It uses rejection sampling. Points here are the X and Z of the world.

use super::ground::{Bounds, Ground};
use crate::error::ensure;
use crate::random::Random;
use glam::{DVec2, I64Vec2};
use image::{Rgba, RgbaImage};
use rustc_hash::FxHashMap;
use std::f64::consts::SQRT_2;
use std::sync::Arc;

/// The points that one copy may try before the scatter counts as full.
const MAX_TRIES: usize = 20_000;
/// A point that is too near is at most this many cells of a `SpacingGrid` away, since the spacing is √2 cells.
const NEIGHBOUR_CELLS: i64 = 2;

/// The rectangle that a scatter fills.
pub struct Area {
    pub centre: DVec2,
    pub size: DVec2,
}

impl Area {
    pub fn covering(Bounds { low, high }: Bounds) -> Self {
        Self { centre: (low + high) / 2.0, size: high - low }
    }
}

/// An image that is stretched over an area, and says how dense copies are in each part of it.
pub struct DensityMap {
    image: RgbaImage,
    max_density: f64,
}

impl DensityMap {
    pub fn new(image: RgbaImage) -> Result<Self, String> {
        let max_density = image.pixels().map(texel_density).fold(0.0, f64::max);
        ensure!(max_density > 0.0, "its `density` map is black");
        Ok(Self { image, max_density })
    }

    /// Accepts a point, given as fractions of the area, with a probability in proportion to the density there.
    fn accepts(&self, uv: DVec2, random: &mut Random) -> bool {
        let size = DVec2::new(self.image.width().into(), self.image.height().into());
        let texel = (uv * size).as_uvec2();
        random.uniform() * self.max_density < texel_density(self.image.get_pixel(texel.x, texel.y))
    }
}

fn texel_density(&Rgba([red, green, blue, alpha]): &Rgba<u8>) -> f64 {
    (f64::from(red) + f64::from(green) + f64::from(blue)) * f64::from(alpha)
}

/// The points so far, in a grid that finds those near a new one.
///
/// A cell's diagonal is the spacing, so a cell holds at most one point.
struct SpacingGrid {
    spacing: f64,
    points: FxHashMap<I64Vec2, DVec2>,
}

impl SpacingGrid {
    /// Adds a point and returns true, unless it is too near to another.
    fn try_insert(&mut self, point: DVec2) -> bool {
        let cell = (point * SQRT_2 / self.spacing).floor().as_i64vec2();
        for row in -NEIGHBOUR_CELLS..=NEIGHBOUR_CELLS {
            for column in -NEIGHBOUR_CELLS..=NEIGHBOUR_CELLS {
                let neighbour = self.points.get(&cell.wrapping_add(I64Vec2::new(column, row)));
                if neighbour.is_some_and(|neighbour| neighbour.distance(point) < self.spacing) {
                    return false;
                }
            }
        }
        self.points.insert(cell, point);
        true
    }
}

/// Chooses the points of one scatter, one after another.
pub struct PointSampler {
    area: Area,
    ground: Option<Arc<Ground>>,
    density: Option<DensityMap>,
    /// It holds offsets from the area's centre. A scatter with no spacing has none.
    spacing_grid: Option<SpacingGrid>,
}

impl PointSampler {
    pub fn new(area: Area, ground: Option<Arc<Ground>>, density: Option<DensityMap>, spacing: f64) -> Self {
        let spacing_grid = (spacing > 0.0).then(|| SpacingGrid { spacing, points: FxHashMap::default() });
        Self { area, ground, density, spacing_grid }
    }

    /// The next point, or `None` if there is no room. `first_uv` is the first to try, as fractions of the area.
    pub fn sample(&mut self, first_uv: DVec2, random: &mut Random) -> Option<DVec2> {
        let mut uv = first_uv;
        for _ in 0..MAX_TRIES {
            let offset = (uv - 0.5) * self.area.size;
            let point = self.area.centre + offset;
            // The spacing is tested last, since a point that passes that test is recorded.
            let is_accepted = self.density.as_ref().is_none_or(|density| density.accepts(uv, random))
                && self.ground.as_ref().is_none_or(|ground| ground.surface_at(point).is_some())
                && self.spacing_grid.as_mut().is_none_or(|grid| grid.try_insert(offset));
            if is_accepted {
                return Some(point);
            }
            uv = DVec2::new(random.uniform(), random.uniform());
        }
        None
    }
}
