//! The weighted mean of a frame and its neighbours.
//!
//! Motion vectors know nothing of shadows, reflections or volumes. So a neighbour also counts only as far as it looks
//! like the frame around each pixel, within the noise that both state (after Rousselle, Knaus and Zwicker, "Adaptive
//! Rendering with Non-Local Means Filtering", 2012).

use super::follow::Trail;
use crate::output::FrameImage;
use crate::renderer::denoise::light_layers;
use crate::scene::{Pass, color_channels};
use glam::{IVec2, Vec2, Vec3, Vec4};
use rayon::prelude::*;
use std::ops::{Add, Mul};

/// Two frames are compared over this many pixels on each side of one.
const PATCH_REACH: i32 = 2;
/// Noise alone makes a patch's squared differences about as large as its variance, or smaller. Past the first of these
/// ratios, the weight falls by a factor of e with each of the second.
const SQUARES_ALLOWED: [f32; 2] = [1.2, 0.5];
/// The same for the square of a patch's summed difference, which shows a faint change over all of it.
const SUM_ALLOWED: [f32; 2] = [4.0, 4.0];
/// A pixel is taken to be uncertain by at least this share of its value.
const LEAST_UNCERTAINTY: f32 = 0.01;

/// The weights with which one point of a picture is interpolated: Catmull and Rom's, which keep it sharp.
struct Taps {
    columns: [usize; 4],
    /// The index of each row's first pixel.
    rows: [usize; 4],
    across: Vec4,
    down: Vec4,
}

impl Taps {
    fn new(place: Vec2, size: IVec2) -> Self {
        let below = place.floor();
        let weights = |x: f32| {
            let rest = 1.0 - x;
            Vec4::new(
                -x * rest * rest,
                rest * (2.0 + x * (2.0 - 3.0 * x)),
                x * (2.0 + rest * (2.0 - 3.0 * rest)),
                -x * x * rest,
            ) / 2.0
        };
        let around = |below: f32, side: i32| {
            [-1, 0, 1, 2].map(|step| (below as i32 + step).clamp(0, side - 1) as usize)
        };
        Self {
            columns: around(below.x, size.x),
            rows: around(below.y, size.y).map(|row| row * size.x as usize),
            across: weights(place.x - below.x),
            down: weights(place.y - below.y),
        }
    }

    fn of<T: Copy + Add<Output = T> + Mul<f32, Output = T>>(&self, values: &[T]) -> T {
        let weighted =
            |four: [T; 4], by: Vec4| four[0] * by.x + four[1] * by.y + four[2] * by.z + four[3] * by.w;
        weighted(
            self.rows.map(|row| weighted(self.columns.map(|column| values[row + column]), self.across)),
            self.down,
        )
    }
}

/// Combines each value with all within `reach` of it, in rows and then in columns.
fn over_patches<T: Copy + Send + Sync>(
    values: &[T],
    size: IVec2,
    reach: i32,
    combine: impl Fn(T, T) -> T + Sync,
) -> Vec<T> {
    let along = |values: &[T], stride: i32, side: i32| -> Vec<T> {
        let combined = |index: i32| {
            let place = index / stride % side;
            let steps = (-reach).max(-place)..=reach.min(side - 1 - place);
            steps
                .map(|step| values[(index + step * stride) as usize])
                .reduce(&combine)
                .expect("it has itself")
        };
        (0..values.len() as i32).into_par_iter().map(combined).collect()
    };
    along(&along(values, 1, size.x), size.x, size.y)
}

/// The running sums of a frame and its neighbours.
pub struct Blend {
    size: IVec2,
    weights: Vec<f32>,
    beauty: Vec<Vec4>,
    /// The other channels that are averaged, by name.
    channels: Vec<(String, Vec<f32>)>,
}

fn variances(image: &FrameImage) -> Vec<Vec3> {
    image.layer("variance").expect("the frame has its variance")
}

impl Blend {
    pub fn new(own: &FrameImage) -> Self {
        let layers = light_layers(own).concat();
        let of_passes = [Pass::Albedo, Pass::Normal, Pass::Shadow, Pass::Aerial]
            .into_iter()
            .flat_map(|pass| pass.info().channel_names());
        let of_layers = layers.iter().flat_map(|layer| color_channels(layer));
        let with_values = |name: String| own.channel(&name).map(<[f32]>::to_vec).map(|values| (name, values));
        Self {
            size: IVec2::new(own.size.width as i32, own.size.height as i32),
            weights: vec![1.0; own.pixels.len()],
            beauty: own.pixels.clone(),
            channels: of_passes.chain(of_layers).filter_map(with_values).collect(),
        }
    }

    /// Whether a neighbour has all the channels that are averaged.
    pub fn suits(&self, neighbour: &FrameImage) -> bool {
        self.channels.iter().all(|(name, _)| neighbour.channel(name).is_some())
    }

    /// How far each pixel's patch looks as it does in the neighbour, from 0 to 1. `moved` is the neighbour's beauty.
    fn likeness(&self, own: &FrameImage, moved: &[Vec4], neighbour: &FrameImage, taps: &[Taps]) -> Vec<f32> {
        let [own_variances, other_variances] = [own, neighbour].map(variances);
        let compare = |pixel: usize| {
            let [first, second] = [own.pixels[pixel], moved[pixel]].map(Vec4::truncate);
            let least = (first + second) * LEAST_UNCERTAINTY;
            let variance =
                own_variances[pixel] + taps[pixel].of(&other_variances).max(Vec3::ZERO) + least * least;
            [first - second, (first - second) * (first - second), variance]
        };
        let compared: Vec<[Vec3; 3]> = (0..moved.len()).into_par_iter().map(compare).collect();
        let sums =
            over_patches(&compared, self.size, PATCH_REACH, |a, b| [0, 1, 2].map(|part| a[part] + b[part]));
        let likeness = |[difference, squares, variance]: [Vec3; 3]| {
            let variance = variance.element_sum().max(f32::MIN_POSITIVE);
            let excess =
                |value: f32, [allowed, scale]: [f32; 2]| (value / variance - allowed).max(0.0) / scale;
            (-excess(squares.element_sum(), SQUARES_ALLOWED)
                - excess(difference.length_squared(), SUM_ALLOWED))
            .exp()
        };
        sums.into_par_iter().map(likeness).collect()
    }

    /// Adds a neighbour that a trail has just been followed to.
    pub fn add(&mut self, own: &FrameImage, neighbour: &FrameImage, trail: &Trail) {
        let taps: Vec<Taps> =
            trail.points.par_iter().map(|point| Taps::new(point.place, self.size)).collect();
        let moved: Vec<Vec4> = taps.par_iter().map(|taps| taps.of(&neighbour.pixels)).collect();

        // A pixel also holds some of what those beside it show.
        let trusts = Vec::from_iter(trail.points.iter().map(|point| point.trust));
        let trusts = over_patches(&trusts, self.size, 1, f32::min);
        let mut weights = self.likeness(own, &moved, neighbour, &taps);
        for (pixel, weight) in weights.iter_mut().enumerate() {
            *weight =
                if moved[pixel].is_finite() && weight.is_finite() { *weight * trusts[pixel] } else { 0.0 };
            if *weight > 0.0 {
                self.weights[pixel] += *weight;
                self.beauty[pixel] += moved[pixel] * *weight;
            }
        }
        for (name, sums) in &mut self.channels {
            let values = neighbour.channel(name).expect("the neighbour suits");
            let counted = sums.par_iter_mut().zip(&taps).zip(&weights).filter(|(_, weight)| **weight > 0.0);
            counted.for_each(|((sum, taps), weight)| *sum += taps.of(values) * weight);
        }
    }

    /// Gives the frame the means. Each stays within its channel's range, which the interpolation may have overshot.
    pub fn finish(self, own: &mut FrameImage) {
        let greatest = Vec3::INFINITY.extend(1.0);
        for ((pixel, sum), weight) in own.pixels.iter_mut().zip(self.beauty).zip(&self.weights) {
            *pixel = (sum / weight).max(Vec4::ZERO).min(greatest);
        }
        for (name, mut sums) in self.channels {
            let [least, most] = match name.split_once('.') {
                Some(("N", _)) => [-1.0, 1.0],
                Some(("albedo", _) | (_, "A")) => [0.0, 1.0],
                Some(("shadow", _)) => [f32::NEG_INFINITY, 1.0],
                _ => [0.0, f32::INFINITY],
            };
            sums.iter_mut()
                .zip(&self.weights)
                .for_each(|(sum, weight)| *sum = (*sum / weight).clamp(least, most));
            own.set_channel(&name, sums);
        }
    }
}
