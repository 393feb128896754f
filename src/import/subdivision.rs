//! What the readers of subdivision surfaces share: creases, and whether subdividing would change a mesh at all.

use super::surface::Surface;
use crate::asset::{INFINITELY_SHARP, Rules};
use glam::DVec3;

/// Edges count as parallel, or as square to a normal, within this many radians.
const ANGLE_TOLERANCE: f64 = 1e-4;

/// Creases and sharp corners, as USD and Alembic list them.
pub struct Creases {
    /// The points along each crease, crease after crease.
    pub points: Vec<u32>,
    /// Each crease's count of points.
    pub lengths: Vec<u32>,
    /// One for each crease, or one for each of their edges.
    pub sharpnesses: Vec<f32>,
    pub corner_points: Vec<u32>,
    pub corner_sharpnesses: Vec<f32>,
}

impl Creases {
    /// Each creased edge. `None` if the lists do not agree.
    fn edges(&self) -> Option<Vec<([u32; 2], f32)>> {
        let is_by_crease = self.sharpnesses.len() == self.lengths.len();
        let mut remaining = &self.points[..];
        let mut edges = Vec::new();
        for (crease, &length) in self.lengths.iter().enumerate() {
            for ends in remaining.split_off(..length as usize)?.windows(2) {
                let sharpness = self.sharpnesses.get(if is_by_crease { crease } else { edges.len() })?;
                edges.push(([ends[0], ends[1]], sharpness.clamp(0.0, INFINITELY_SHARP)));
            }
        }
        (remaining.is_empty() && (is_by_crease || self.sharpnesses.len() == edges.len())).then_some(edges)
    }

    /// Gives a surface these rules, with the creases and the corners that fit it.
    pub fn add_to(self, surface: &mut Surface, mut rules: Rules) {
        let is_point = |&point: &u32| (point as usize) < surface.points.len();
        let fits = |points: &[u32], sharpnesses: &[f32]| {
            points.iter().all(is_point) && !sharpnesses.iter().any(|sharpness| sharpness.is_nan())
        };
        let edges = self.edges().filter(|_| fits(&self.points, &self.sharpnesses));
        let has_corners = self.corner_points.len() == self.corner_sharpnesses.len()
            && fits(&self.corner_points, &self.corner_sharpnesses);
        if has_corners {
            let sharpnesses =
                self.corner_sharpnesses.iter().map(|sharpness| sharpness.clamp(0.0, INFINITELY_SHARP));
            rules.corners = self.corner_points.into_iter().zip(sharpnesses).collect();
        }
        if edges.is_none() || !has_corners {
            surface.left_out.push("creases or corners that do not match their mesh");
        }
        surface.rules = Some(Rules { creases: edges.unwrap_or_default(), ..rules });
    }
}

/// Whether a checked control mesh has the shape of its limit surface, if the corners of its borders stay sharp.
///
/// Cards that share no points do. So does a flat sheet whose borders turn only at corners, unless it `deforms`.
pub fn is_own_limit(surface: &Surface, deforms: bool) -> bool {
    let mut face_counts = vec![0_u32; surface.points.len()];
    surface.corners.iter().for_each(|&point| face_counts[point as usize] += 1);
    if face_counts.iter().all(|&count| count <= 1) {
        return true;
    }
    if deforms {
        return false;
    }

    // Each point sums the directions of the edges that leave it, less those of the edges back to where it was reached
    // from. Inner edges cancel, and a straight border leaves a length of two.
    let mut border_sums = vec![DVec3::ZERO; surface.points.len()];
    let mut plane_normal = None;
    for face in surface.faces() {
        let normal =
            *plane_normal.get_or_insert_with(|| surface.area_normal(face.clone()).normalize_or(DVec3::Z));
        let points = &surface.corners[face];
        for (&start, &end) in points.iter().zip(points.iter().cycle().skip(1)) {
            let [start, end] = [start as usize, end as usize];
            let direction = (surface.points[end] - surface.points[start]).as_dvec3().normalize_or_zero();
            if direction.dot(normal).abs() > ANGLE_TOLERANCE {
                return false;
            }
            border_sums[start] += direction;
            border_sums[end] += direction;
        }
    }
    let stays_put = |(sum, count): (DVec3, u32)| {
        count <= 1 || sum.length() < ANGLE_TOLERANCE || 2.0 - sum.length() < ANGLE_TOLERANCE.powi(2)
    };
    border_sums.into_iter().zip(face_counts).all(stays_put)
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::Vec3;

    /// The first of the four quads of a grid of 3×3 points, whose middle one has a height.
    fn grid(quads: usize, height: f32) -> Surface {
        let point =
            |index: u32| Vec3::new((index % 3) as f32, (index / 3) as f32, f32::from(index == 4) * height);
        let corners =
            [0, 1, 3, 4].into_iter().take(quads).flat_map(|first| [first, first + 1, first + 4, first + 3]);
        Surface {
            points: (0..9).map(point).collect(),
            sizes: vec![4; quads],
            corners: corners.collect(),
            ..Surface::default()
        }
    }

    #[test]
    fn only_cards_and_flat_still_sheets_with_straight_borders_are_their_own_limits() {
        assert!(is_own_limit(&grid(1, 0.0), true));
        assert!(is_own_limit(&grid(4, 0.0), false));
        assert!(!is_own_limit(&grid(4, 0.0), true));
        assert!(!is_own_limit(&grid(4, 0.1), false));
        // The inner corner of an L is rounded off.
        assert!(!is_own_limit(&grid(3, 0.0), false));
    }
}
