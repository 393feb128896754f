//! The splats that a training starts from: one at each known point, about as large as the gaps between those.

use super::TrainingSet;
use crate::asset::Splats;
use crate::import::capture::{Photo, Point};
use crate::layout::SplatParameters;
use crate::random::Random;
use bytemuck::Zeroable;
use glam::{DMat3, DVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;
use std::f32::consts::TAU;

/// The share of the most splats that a training may start with.
const STARTING_SHARE: f32 = 0.8;
/// A point's gap is the distance to this neighbour, which is looked for among at most so many points.
const GAP_NEIGHBOUR: usize = 3;
const NEIGHBOURHOOD: usize = 24;
/// A splat's radius is this many gaps, within these bounds in pixels.
const GAPS_PER_RADIUS: f32 = 1.2;
const LEAST_RADIUS_PIXELS: f32 = 1.5;
const MOST_RADIUS_PIXELS: f32 = 100.0;
/// The stored opacity of a splat that is known to be on a surface and of any other, and the stored σ of all.
const SURFACE_OPACITY: f32 = 1.0;
const UNSURE_OPACITY: f32 = -1.0;
const SIGMA: f32 = -0.3;

/// Where no points are given: how many are guessed at most, the tries for each, and the photos that judge them.
const MOST_GUESSES: usize = 100_000;
const TRIES_PER_GUESS: usize = 40;
const JUDGING_PHOTOS: usize = 32;
/// Guesses lie within this share of the cameras' distance from their focus.
const GUESS_REACH: f64 = 0.9;

/// The first splats.
pub struct InitialSplats {
    pub splats: Vec<SplatParameters>,
    /// A pixel's width on the subject.
    pub pixel_width: f32,
}

/// A point, with the distance to its neighbours.
#[derive(Clone, Copy)]
struct SpacedPoint {
    point: Point,
    gap: f32,
}

/// The point nearest to all the cameras' axes, by least squares.
fn focus(photos: &[&Photo]) -> DVec3 {
    /// A little more than one, so that parallel axes have an answer too.
    const REGULARISED_ONE: f64 = 1.001;
    let mut matrix = DMat3::ZERO;
    let mut target = DVec3::ZERO;
    for photo in photos {
        let axis = photo.camera_to_world.matrix3.z_axis.normalize();
        let along_axis = DMat3::from_cols(axis * axis.x, axis * axis.y, axis * axis.z);
        let across_axis = DMat3::IDENTITY * REGULARISED_ONE - along_axis;
        matrix += across_axis;
        target += across_axis * photo.camera_to_world.translation;
    }
    matrix.inverse() * target
}

/// The texel that shows a point, if it is in view. The lens's distortion is left out.
fn texel_at(photo: &Photo, position: DVec3) -> Option<Vec4> {
    let in_camera =
        photo.camera_to_world.matrix3.transpose() * (position - photo.camera_to_world.translation);
    let lens = photo.calibration;
    let pixel = lens.centre + lens.focal * in_camera.truncate().with_y(-in_camera.y) / -in_camera.z;
    let texel = photo.picture.get_pixel_checked(pixel.x as u32, pixel.y as u32)?;
    (in_camera.z < 0.0 && pixel.min_element() >= 0.0).then(|| texel.0.map(f32::from).into())
}

/// Random points around the cameras' focus. If enough are in view, and hardly ever shown to be clear, only those count.
fn guessed_points(photos: &[&Photo], count: usize, seed: u64) -> Vec<Point> {
    let centre = focus(photos);
    let distances = photos.iter().map(|photo| photo.camera_to_world.translation.distance(centre));
    let reach = GUESS_REACH * (distances.sum::<f64>() / photos.len() as f64).max(1e-6);
    let judges: Vec<&Photo> = photos.iter().copied().step_by(photos.len().div_ceil(JUDGING_PHOTOS)).collect();
    let guess = |number: usize| {
        let mut random = Random::new(seed, number as u64);
        let position = centre + random.direction().as_dvec3() * (reach * random.uniform().sqrt());
        let texels: Vec<Vec4> = judges.iter().filter_map(|photo| texel_at(photo, position)).collect();
        let sum: Vec4 = texels.iter().sum();
        let point = Point {
            position: position.as_vec3(),
            color: sum.truncate() / sum.w.max(1.0),
            normal: Vec3::ZERO,
        };

        // More than half must see it, and at most a tenth of those may see through it.
        let clear = texels.iter().filter(|texel| texel.w == 0.0).count();
        let is_likely = 2 * texels.len() > judges.len() && 10 * clear <= texels.len();
        (point, is_likely)
    };
    let tries = (0..TRIES_PER_GUESS * count).into_par_iter().map(guess);
    let likely: Vec<Point> = tries.filter_map(|(point, is_likely)| is_likely.then_some(point)).collect();
    if likely.len() > NEIGHBOURHOOD {
        likely
    } else {
        (0..count).map(guess).map(|(point, _)| point).collect()
    }
}

/// Sorts the points into small neighbourhoods by median splits, and finds each one's gap within its own.
fn measure_gaps(points: &mut [SpacedPoint]) {
    if points.len() > NEIGHBOURHOOD {
        let positions = || points.iter().map(|spaced| spaced.point.position);
        let size = positions().fold(Vec3::MIN, Vec3::max) - positions().fold(Vec3::MAX, Vec3::min);
        let axis = size.max_position();
        let half = points.len() / 2;
        points.select_nth_unstable_by(half, |a, b| a.point.position[axis].total_cmp(&b.point.position[axis]));
        let (first, second) = points.split_at_mut(half);
        rayon::join(|| measure_gaps(first), || measure_gaps(second));
        return;
    }
    for index in 0..points.len() {
        let position = points[index].point.position;
        let mut distances: Vec<f32> =
            points.iter().map(|other| other.point.position.distance(position)).collect();
        distances.sort_by(f32::total_cmp);
        points[index].gap = distances[GAP_NEIGHBOUR.min(distances.len() - 1)];
    }
}

/// The median width of a pixel at the points, each seen from one of the photos in turn.
fn median_pixel_width(points: &[SpacedPoint], photos: &[&Photo]) -> f32 {
    let width = |(spaced, photo): (&SpacedPoint, &&Photo)| {
        photo.camera_to_world.translation.distance(spaced.point.position.as_dvec3())
            / photo.calibration.focal.x
    };
    let mut widths: Vec<f64> = points.iter().zip(photos.iter().cycle()).map(width).collect();
    let (_, median, _) = widths.select_nth_unstable_by(points.len() / 2, f64::total_cmp);
    median.max(1e-12) as f32
}

/// An equilateral splat at a point. It lies across the point's normal, if that is known.
fn splat_at(
    SpacedPoint { point, gap }: SpacedPoint,
    pixel_width: f32,
    random: &mut Random,
) -> SplatParameters {
    let normal = point.normal.try_normalize().unwrap_or(random.direction());
    let (tangent, bitangent) = normal.any_orthonormal_pair();
    let radius =
        (GAPS_PER_RADIUS * gap).clamp(LEAST_RADIUS_PIXELS * pixel_width, MOST_RADIUS_PIXELS * pixel_width);
    let first_angle = random.range(0.0, TAU);
    let corner = |thirds: f32| {
        let offset = Vec2::from_angle(first_angle + TAU * thirds / 3.0) * radius;
        point.position + tangent * offset.x + bitangent * offset.y
    };
    let mut splat = SplatParameters {
        corners: [0.0, 1.0, 2.0].map(corner),
        opacity: if point.normal == Vec3::ZERO { UNSURE_OPACITY } else { SURFACE_OPACITY },
        sigma: SIGMA,
        ..SplatParameters::zeroed()
    };
    splat.harmonics[0] = Splats::constant_harmonic(point.color);
    splat
}

/// Nothing is taken from the photos that are held out.
pub fn splats(set: &TrainingSet) -> InitialSplats {
    let photos: Vec<&Photo> = set.training_photos().map(|(_, photo)| photo).collect();
    let wanted = (set.plan.most_splats as f32 * STARTING_SHARE) as usize + 1;
    let given = &set.capture.points;
    let guessed = if given.is_empty() {
        guessed_points(&photos, wanted.min(MOST_GUESSES), set.plan.seed)
    } else {
        vec![]
    };
    let mut points: Vec<SpacedPoint> =
        given.iter().chain(&guessed).map(|&point| SpacedPoint { point, gap: 0.0 }).collect();

    // The start of a shuffle chooses among them. Its stream is one that no step has.
    let mut random = Random::new(set.plan.seed, u64::MAX);
    for place in 0..wanted.min(points.len()) {
        let other = place + random.below(points.len() - place);
        points.swap(place, other);
    }
    points.truncate(wanted);

    measure_gaps(&mut points);
    let pixel_width = median_pixel_width(&points, &photos);
    let splats = points.into_iter().map(|point| splat_at(point, pixel_width, &mut random)).collect();
    InitialSplats { splats, pixel_width }
}
