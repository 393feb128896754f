//! Clips triangles to one tet, and welds the pieces into its μMesh.
//!
//! Every vertex of a piece is the meeting of two lines in the source triangle's barycentric plane,
//! kept as homogeneous integers. Its side of a face is therefore exact, and its one rounding depends
//! only on where it is, not on which triangle or tet produced it.

use super::{Fragment, MicroMesh};
use glam::I64Vec3;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Lattice steps along a tet's edge. An f32 holds each of them exactly.
pub const ONE: i64 = 1 << 24;

pub fn weights(local: I64Vec3) -> [i64; 4] {
    [ONE - local.x, local.x - local.y, local.y - local.z, local.z]
}

/// A linear function on the source triangle, by its values at the corners. These stay within 2^40,
/// so a point stays within 2^81 and a function's value there below 2^123.
type Line = [i64; 3];
type Point = [i128; 3];

fn value(line: Line, point: Point) -> i128 {
    (0..3).map(|i| i128::from(line[i]) * point[i]).sum()
}

fn meet(a: Line, b: Line) -> Point {
    let minor =
        |i: usize, j: usize| i128::from(a[i]) * i128::from(b[j]) - i128::from(a[j]) * i128::from(b[i]);
    let point = [minor(1, 2), minor(2, 0), minor(0, 1)];
    if point.iter().sum::<i128>() < 0 { point.map(|x| -x) } else { point }
}

/// A polygon's vertex, and the line of the edge that leaves it.
type Corner = (Point, Line);

/// Sutherland and Hodgman's step: keeps the part where `face` is not negative, if it has any area.
fn cut(polygon: &[Corner], face: Line, kept: &mut Vec<Corner>) {
    kept.clear();
    let mut sides = [0; 8];
    for (side, &(point, _)) in sides.iter_mut().zip(polygon) {
        *side = value(face, point).signum() as i8;
    }
    if !sides.contains(&1) {
        return;
    }
    for (i, &(point, edge)) in polygon.iter().enumerate() {
        match (sides[i], sides[(i + 1) % polygon.len()]) {
            (1, -1) => kept.extend([(point, edge), (meet(edge, face), face)]),
            (0, -1) => kept.push((point, face)),
            (-1, 1) => kept.push((meet(edge, face), edge)),
            (-1, _) => {}
            _ => kept.push((point, edge)),
        }
    }
}

/// Rounding each coordinate rounds the running sums of the weights. So a zero weight stays zero,
/// and the other weights round alike in every tet that shares their corners.
fn round(point: Point, triangle: [I64Vec3; 3]) -> I64Vec3 {
    if let [1, 0, 0] | [0, 1, 0] | [0, 0, 1] = point {
        return triangle[(point[1] + 2 * point[2]) as usize];
    }
    let total: i128 = point.iter().sum();
    I64Vec3::from_array(std::array::from_fn(|axis| {
        (2 * value(triangle.map(|corner| corner[axis]), point) + total).div_euclid(2 * total) as i64
    }))
}

pub struct Clipper {
    owned_faces: [bool; 4],
    growth: i64,
    mesh: MicroMesh,
    welded: FxHashMap<[i32; 3], u32>,
    polygon: Vec<Corner>,
    scratch: Vec<Corner>,
}

impl Clipper {
    /// A triangle lying in a face is kept only if the tet owns that face.
    pub fn exact(owned_faces: [bool; 4], triangles: usize) -> Self {
        let welded = FxHashMap::with_capacity_and_hasher(2 * triangles, FxBuildHasher);
        Self { owned_faces, growth: 0, mesh: MicroMesh::default(), welded, polygon: vec![], scratch: vec![] }
    }

    /// Keeps everything whose weights are all at least `-epsilon`.
    pub fn grown(epsilon: f64, triangles: usize) -> Self {
        Self { growth: (epsilon * ONE as f64).round() as i64, ..Self::exact([true; 4], triangles) }
    }

    fn weld(&mut self, point: I64Vec3) -> u32 {
        *self.welded.entry(point.as_ivec3().to_array()).or_insert_with(|| {
            self.mesh.vertices.push(point.as_vec3() / ONE as f32);
            self.mesh.vertices.len() as u32 - 1
        })
    }

    /// The corners are in the tet's own space, in lattice steps. Returns whether any of the triangle is
    /// in the tet, even if rounding leaves no fragment of it.
    pub fn add(&mut self, triangle: [I64Vec3; 3], source: u32) -> bool {
        self.polygon.clear();
        self.polygon.extend([([1, 0, 0], [0, 0, 1]), ([0, 1, 0], [1, 0, 0]), ([0, 0, 1], [0, 1, 0])]);
        let weights = triangle.map(weights);
        for k in 0..4 {
            let face: Line = weights.map(|corner| corner[k] + self.growth);
            if face == [0; 3] && !self.owned_faces[k] {
                return false;
            }
            if face.iter().any(|&weight| weight < 0) {
                cut(&self.polygon, face, &mut self.scratch);
                std::mem::swap(&mut self.polygon, &mut self.scratch);
            }
        }
        let Some(&(first, _)) = self.polygon.first() else { return false };
        let (hub, mut previous) = (round(first, triangle), round(self.polygon[1].0, triangle));
        for i in 2..self.polygon.len() {
            let next = round(self.polygon[i].0, triangle);
            // A sliver with three distinct corners stays, however thin: its edges close the surface.
            if hub != previous && previous != next && next != hub {
                let corners = [hub, previous, next].map(|point| self.weld(point));
                self.mesh.fragments.push(Fragment { corners, source });
            }
            previous = next;
        }
        true
    }

    pub fn finish(self) -> MicroMesh {
        self.mesh
    }
}
