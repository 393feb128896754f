//! Finds a scatter's spots: within its area, on its ground, by its density map, and far enough apart.

use super::ground::Ground;
use crate::error::ensure;
use crate::random::Random;
use glam::{DVec2, I64Vec2};
use image::RgbaImage;
use rustc_hash::FxHashMap;
use std::f64::consts::SQRT_2;

/// Spots that one copy may try before the scatter counts as full.
const TRIES: usize = 20_000;

pub struct Spread<'a> {
    centre: DVec2,
    size: DVec2,
    ground: Option<&'a Ground>,
    /// With its greatest value.
    density: Option<(RgbaImage, f64)>,
    spacing: f64,
    /// A cell is so small that it holds one spot at most.
    taken: FxHashMap<I64Vec2, DVec2>,
}

fn density_of(&image::Rgba([red, green, blue, alpha]): &image::Rgba<u8>) -> f64 {
    (f64::from(red) + f64::from(green) + f64::from(blue)) * f64::from(alpha)
}

impl<'a> Spread<'a> {
    pub fn new(
        [centre, size]: [DVec2; 2],
        ground: Option<&'a Ground>,
        density: Option<RgbaImage>,
        spacing: f64,
    ) -> Result<Self, String> {
        let most = density.iter().flat_map(RgbaImage::pixels).map(density_of).fold(0.0, f64::max);
        ensure!(density.is_none() || most > 0.0, "its `density` map is black");
        Ok(Self {
            centre,
            size,
            ground,
            density: density.map(|map| (map, most)),
            spacing,
            taken: FxHashMap::default(),
        })
    }

    fn claim(&mut self, offset: DVec2) -> bool {
        let cell = (offset * SQRT_2 / self.spacing).floor().as_i64vec2();
        let around =
            (0..25).filter_map(|i| self.taken.get(&cell.wrapping_add(I64Vec2::new(i % 5, i / 5) - 2)));
        let is_free = around.into_iter().all(|other| other.distance(offset) >= self.spacing);
        self.taken.extend(is_free.then_some((cell, offset)));
        is_free
    }

    /// An X and a Z. `share` is the first to try, as shares of the area.
    pub fn next(&mut self, mut share: DVec2, random: &mut Random) -> Option<DVec2> {
        for _ in 0..TRIES {
            let offset = (share - 0.5) * self.size;
            let is_wanted = self.density.as_ref().is_none_or(|(map, most)| {
                let texel = (share * DVec2::new(map.width().into(), map.height().into())).as_uvec2();
                random.unit() * most < density_of(map.get_pixel(texel.x, texel.y))
            });
            if is_wanted
                && self.ground.is_none_or(|ground| ground.under(self.centre + offset).is_some())
                && (self.spacing == 0.0 || self.claim(offset))
            {
                return Some(self.centre + offset);
            }
            share = DVec2::new(random.unit(), random.unit());
        }
        None
    }
}
