//! Follows what each pixel of a frame shows through its neighbours, along their motion vectors.

use crate::output::FrameImage;
use glam::{IVec2, Vec2};
use rayon::prelude::*;

/// A point is trusted less once the way back to it misses by about this many pixels, and this share of its motion.
const MISS_PIXELS: f32 = 0.5;
const MISS_SHARE: f32 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Forward, Self::Backward];

    pub fn sign(self) -> i32 {
        if self == Self::Forward { 1 } else { -1 }
    }

    fn opposite(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    /// A frame's motion in this direction, in pixels rightwards and downwards.
    fn motion(self, image: &FrameImage) -> Vec<Vec2> {
        let names =
            if self == Self::Forward { ["forward.u", "forward.v"] } else { ["backward.u", "backward.v"] };
        let [rightwards, upwards] = names.map(|name| image.channel(name).expect("the frame has motion"));
        rightwards.iter().zip(upwards).map(|(&right, &up)| Vec2::new(right, -up)).collect()
    }
}

/// Where one pixel's point is in the last frame that it was followed to.
#[derive(Clone, Copy)]
pub struct Followed {
    /// In pixels, where whole numbers are their centres.
    pub place: Vec2,
    /// How surely that frame shows the same point there, from 0 to 1.
    pub trust: f32,
}

/// All of a frame's pixels, followed in one direction.
pub struct Trail {
    direction: Direction,
    size: IVec2,
    /// The motion of the last frame.
    onwards: Vec<Vec2>,
    pub points: Vec<Followed>,
}

impl Trail {
    pub fn new(image: &FrameImage, direction: Direction) -> Self {
        let size = IVec2::new(image.size.width as i32, image.size.height as i32);
        let start =
            |index: i32| Followed { place: IVec2::new(index % size.x, index / size.x).as_vec2(), trust: 1.0 };
        Self {
            direction,
            size,
            onwards: direction.motion(image),
            points: (0..size.element_product()).map(start).collect(),
        }
    }

    /// Follows each point into the next frame. Where that frame's own vector does not lead back, something else
    /// has hidden the point.
    pub fn step_to(&mut self, next: &FrameImage) {
        let back = self.direction.opposite().motion(next);
        let size = self.size;
        let nearest = |vectors: &[Vec2], place: Vec2| {
            let pixel = place.round().as_ivec2();
            let is_inside = place.is_finite() && pixel.cmpge(IVec2::ZERO).all() && pixel.cmplt(size).all();
            is_inside.then(|| vectors[(pixel.y * size.x + pixel.x) as usize])
        };
        let step = |point: Followed| {
            let motion = nearest(&self.onwards, point.place)?;
            let place = point.place + motion;
            let miss =
                (motion + nearest(&back, place)?).length() / (MISS_PIXELS + MISS_SHARE * motion.length());
            miss.is_finite().then(|| Followed { place, trust: point.trust * (-miss * miss).exp() })
        };
        self.points
            .par_iter_mut()
            .for_each(|point| *point = step(*point).unwrap_or(Followed { trust: 0.0, ..*point }));
        self.onwards = self.direction.motion(next);
    }
}
