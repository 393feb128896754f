//! The splats that a fit starts from: one at each known point, about as large as the gaps between those.

use super::Plan;
use crate::asset::Splats;
use crate::import::capture::{Capture, Photo, Point};
use crate::layout::SplatParameters;
use crate::random::Random;
use bytemuck::Zeroable;
use glam::{DMat3, DVec3, Vec2, Vec3};
use rayon::prelude::*;
use std::f32::consts::TAU;

/// Neighbours are looked for among at most so many points.
const NEIGHBOURHOOD: usize = 24;
const MOST_GUESSES: usize = 100_000;

/// The point nearest to all the cameras' axes, and their mean distance from it.
fn focus(photos: &[&Photo]) -> (DVec3, f64) {
    let (mut sum, mut target) = (DMat3::ZERO, DVec3::ZERO);
    for photo in photos {
        let back = photo.place.matrix3.z_axis.normalize();
        let across = DMat3::IDENTITY * 1.001 - DMat3::from_cols(back * back.x, back * back.y, back * back.z);
        (sum, target) = (sum + across, target + across * photo.place.translation);
    }
    let centre = sum.inverse() * target;
    (
        centre,
        photos.iter().map(|photo| photo.place.translation.distance(centre)).sum::<f64>()
            / photos.len() as f64,
    )
}

/// Its lens's distortion is left out.
fn texel_at(photo: &Photo, position: DVec3) -> Option<[u8; 4]> {
    let (seen, lens) =
        (photo.place.matrix3.transpose() * (position - photo.place.translation), photo.calibration);
    let pixel = lens.centre + lens.focal * seen.truncate().with_y(-seen.y) / -seen.z;
    photo
        .picture
        .get_pixel_checked(pixel.x as u32, pixel.y as u32)
        .filter(|_| seen.z < 0.0 && pixel.min_element() >= 0.0)
        .map(|texel| texel.0)
}

/// With no points given: random ones that are in view, and that hardly any picture shows to be clear.
fn guesses(photos: &[&Photo], count: usize, seed: u64) -> Vec<Point> {
    let ((centre, distance), some) =
        (focus(photos), Vec::from_iter(photos.iter().step_by(photos.len().div_ceil(32))));
    let guess = |number: usize, careful: bool| {
        let mut random = Random::new(seed, number as u64);
        let position =
            centre + random.direction().as_dvec3() * (0.9 * distance.max(1e-6) * random.unit().sqrt());
        let texels: Vec<[u8; 4]> = some.iter().filter_map(|photo| texel_at(photo, position)).collect();
        let is_likely = 2 * texels.len() > some.len()
            && 10 * texels.iter().filter(|texel| texel[3] == 0).count() <= texels.len();
        let [red, green, blue, alpha] =
            [0, 1, 2, 3].map(|channel| texels.iter().map(|texel| f32::from(texel[channel])).sum::<f32>());
        (is_likely || !careful).then(|| Point {
            position: position.as_vec3(),
            color: Vec3::new(red, green, blue) / alpha.max(1.0),
            normal: Vec3::ZERO,
        })
    };
    let likely: Vec<Point> =
        (0..40 * count).into_par_iter().filter_map(|number| guess(number, true)).collect();
    if likely.len() > NEIGHBOURHOOD {
        likely
    } else {
        (0..count).filter_map(|number| guess(number, false)).collect()
    }
}

/// Sorts the points into small neighbourhoods, and gives each the distance to its third nearest there.
fn measure_gaps(points: &mut [(Point, f32)]) {
    if points.len() > NEIGHBOURHOOD {
        let (low, high) = points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), own| {
            (low.min(own.0.position), high.max(own.0.position))
        });
        let (axis, half) = ((high - low).max_position(), points.len() / 2);
        points.select_nth_unstable_by(half, |a, b| a.0.position[axis].total_cmp(&b.0.position[axis]));
        let (first, second) = points.split_at_mut(half);
        rayon::join(|| measure_gaps(first), || measure_gaps(second));
        return;
    }
    for own in 0..points.len() {
        let mut distances: Vec<f32> =
            points.iter().map(|other| other.0.position.distance(points[own].0.position)).collect();
        distances.sort_by(f32::total_cmp);
        points[own].1 = distances[3.min(distances.len() - 1)];
    }
}

/// Also returns a pixel's width on the subject. Nothing is taken from the photos that are held out.
pub fn splats(capture: &Capture, plan: Plan) -> (Vec<SplatParameters>, f32) {
    let photos: Vec<&Photo> = capture.photos.iter().filter(|photo| !photo.is_held_out).collect();
    let (wanted, mut random) =
        ((plan.most_splats as f32 * 0.8) as usize + 1, Random::new(plan.seed, u64::MAX));
    let guessed = if capture.points.is_empty() {
        guesses(&photos, wanted.min(MOST_GUESSES), plan.seed)
    } else {
        vec![]
    };
    let mut points: Vec<(Point, f32)> =
        capture.points.iter().chain(&guessed).map(|&point| (point, 0.0)).collect();
    for place in 0..wanted.min(points.len()) {
        let other = place + random.below(points.len() - place);
        points.swap(place, other);
    }
    points.truncate(wanted);
    measure_gaps(&mut points);
    let width = |(point, photo): (&(Point, f32), &&Photo)| {
        photo.place.translation.distance(point.0.position.as_dvec3()) / photo.calibration.focal.x
    };
    let mut widths: Vec<f64> = points.iter().zip(photos.iter().cycle()).map(width).collect();
    let pixel = widths.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1.max(1e-12) as f32;
    let splat = |(point, gap): (Point, f32)| {
        let (u, v) = point.normal.try_normalize().unwrap_or(random.direction()).any_orthonormal_pair();
        let (radius, first) = ((1.2 * gap).clamp(1.5 * pixel, 100.0 * pixel), random.range(0.0, TAU));
        let corner = |third: f32| Vec2::from_angle(first + TAU * third / 3.0) * radius;
        let mut splat = SplatParameters {
            corners: [0.0, 1.0, 2.0].map(corner).map(|own| point.position + u * own.x + v * own.y),
            ..SplatParameters::zeroed()
        };
        // A point with a normal is known to be on a surface.
        (splat.opacity, splat.harmonics[0]) =
            (if point.normal == Vec3::ZERO { -1.0 } else { 1.0 }, Splats::plain(point.color));
        splat.sigma = -0.3;
        splat
    };
    (points.into_iter().map(splat).collect(), pixel)
}
