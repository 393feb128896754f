//! Ground that copies stand on: any meshes, as they are seen from above.

use super::{Model, ModelCopy};
use crate::asset::MAX_TRIANGLES;
use crate::error::ensure;
use glam::{DVec2, DVec3, Vec3Swizzles};

const LEAF: usize = 4;
/// A point on an edge belongs to both triangles, however it rounds.
const SLACK: f64 = 1e-9;

type Triangle = [DVec3; 3];

/// A tree that halves its triangles at each level. Node `n` has `2n + 1` and `2n + 2` under it.
pub struct Ground {
    triangles: Vec<Triangle>,
    boxes: Vec<[DVec2; 2]>,
}

fn build(triangles: &mut [Triangle], node: usize, boxes: &mut Vec<[DVec2; 2]>) {
    let corners = triangles.as_flattened().iter().map(|corner| corner.xz());
    let [low, high] = corners
        .fold([DVec2::INFINITY, DVec2::NEG_INFINITY], |[low, high], own| [low.min(own), high.max(own)]);
    boxes.resize(boxes.len().max(node + 1), Default::default());
    boxes[node] = [low, high];
    if triangles.len() > LEAF {
        let (axis, half) = (2 * (high - low).max_position(), triangles.len() / 2);
        let centre = |own: &Triangle| own.iter().map(|corner| corner[axis]).sum::<f64>();
        triangles.select_nth_unstable_by(half, |a, b| centre(a).total_cmp(&centre(b)));
        let (first, second) = triangles.split_at_mut(half);
        build(first, 2 * node + 1, boxes);
        build(second, 2 * node + 2, boxes);
    }
}

/// The triangle's height at a spot, and its upward normal.
fn meet(&[a, b, c]: &Triangle, spot: DVec2) -> Option<(f64, DVec3)> {
    let (along, across, offset) = ((b - a).xz(), (c - a).xz(), spot - a.xz());
    let [u, v] = [offset.perp_dot(across), along.perp_dot(offset)].map(|own| own / along.perp_dot(across));
    let normal = (b - a).cross(c - a);
    (u >= -SLACK && v >= -SLACK && u + v <= 1.0 + SLACK).then(|| {
        (a.y + u * (b.y - a.y) + v * (c.y - a.y), (normal * normal.y.signum()).normalize_or(DVec3::Y))
    })
}

impl Ground {
    /// As the copies stand at the first frame.
    pub fn of(copies: &[&ModelCopy], models: &[Model]) -> Result<Self, String> {
        let count: usize = copies.iter().map(|copy| models[copy.model].asset.triangles()).sum();
        ensure!(count <= MAX_TRIANGLES, "its ground has {count} triangles, and the limit is {MAX_TRIANGLES}");
        let (mut triangles, mut boxes) = (Vec::with_capacity(count), Vec::new());
        for copy in copies {
            let (mesh, place) =
                (models[copy.model].asset.frozen(copy.clip, copy.clip_time(0.0)), copy.place_at(0.0.into()));
            triangles.extend(
                (0..mesh.triangles.len())
                    .map(|own| mesh.corners(own).map(|corner| place.transform_point3(corner))),
            );
        }
        build(&mut triangles, 0, &mut boxes);
        Ok(Self { triangles, boxes })
    }

    /// Its least and greatest X and Z.
    pub fn bounds(&self) -> [DVec2; 2] {
        self.boxes[0]
    }

    fn search(&self, triangles: &[Triangle], node: usize, spot: DVec2) -> Option<(f64, DVec3)> {
        let (higher, [low, high]) =
            (|a: &(f64, DVec3), b: &(f64, DVec3)| a.0.total_cmp(&b.0), self.boxes[node]);
        if spot.cmplt(low).any() || spot.cmpgt(high).any() {
            return None;
        }
        if triangles.len() <= LEAF {
            return triangles.iter().filter_map(|own| meet(own, spot)).max_by(higher);
        }
        let (first, second) = triangles.split_at(triangles.len() / 2);
        self.search(first, 2 * node + 1, spot)
            .into_iter()
            .chain(self.search(second, 2 * node + 2, spot))
            .max_by(higher)
    }

    /// The height and the normal of its top at an X and a Z, if it is there.
    pub fn under(&self, spot: DVec2) -> Option<(f64, DVec3)> {
        self.search(&self.triangles, 0, spot)
    }
}
