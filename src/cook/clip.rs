//! Clips triangles to one tet, and welds the fragments into its μMesh.
//!
//! Every vertex of a clipped polygon is the meeting of two lines in the source triangle's barycentric plane,
//! kept as homogeneous integers. Its side of a face is therefore exact, and its one rounding depends
//! only on where it is, not on which triangle or tet produced it.

use super::{Fragment, MicroMesh};
use glam::I64Vec3;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The number of lattice steps along a tet's edge. An f32 holds each of them exactly.
pub const LATTICE_STEPS: i64 = 1 << 24;

/// Each of a tet's four faces adds at most one vertex to a triangle, so this leaves one to spare.
const MAX_POLYGON_VERTICES: usize = 8;

/// The barycentric weights of a point in a tet's own space, all in lattice steps.
pub fn lattice_weights(local: I64Vec3) -> [i64; 4] {
    [LATTICE_STEPS - local.x, local.x - local.y, local.y - local.z, local.z]
}

/// A linear function on the source triangle, by its values at the corners, or the line on which it is zero.
/// The values stay within 2^40, so a point stays within 2^81 and a function's value there below 2^123.
type Line = [i64; 3];
/// A point of the source triangle, in homogeneous barycentric coordinates with a positive sum.
type Point = [i128; 3];

fn evaluate(line: Line, point: Point) -> i128 {
    (0..3).map(|i| i128::from(line[i]) * point[i]).sum()
}

fn intersect(a: Line, b: Line) -> Point {
    let minor =
        |i: usize, j: usize| i128::from(a[i]) * i128::from(b[j]) - i128::from(a[j]) * i128::from(b[i]);
    let point = [minor(1, 2), minor(2, 0), minor(0, 1)];
    if point.iter().sum::<i128>() < 0 { point.map(|x| -x) } else { point }
}

/// A polygon's vertex, and the line of the edge that leaves it.
#[derive(Clone, Copy)]
struct PolygonVertex {
    point: Point,
    edge: Line,
}

const WHOLE_TRIANGLE: [PolygonVertex; 3] = [
    PolygonVertex { point: [1, 0, 0], edge: [0, 0, 1] },
    PolygonVertex { point: [0, 1, 0], edge: [1, 0, 0] },
    PolygonVertex { point: [0, 0, 1], edge: [0, 1, 0] },
];

/// Sutherland and Hodgman's step: keeps the part where `face` is not negative, if it has any area.
fn clip_to_face(polygon: &[PolygonVertex], face: Line, kept: &mut Vec<PolygonVertex>) {
    const INSIDE: i8 = 1;
    const ON_FACE: i8 = 0;
    const OUTSIDE: i8 = -1;

    kept.clear();
    let mut sides = [ON_FACE; MAX_POLYGON_VERTICES];
    for (side, vertex) in sides.iter_mut().zip(polygon) {
        *side = evaluate(face, vertex.point).signum() as i8;
    }
    if !sides.contains(&INSIDE) {
        return;
    }
    for (i, &vertex) in polygon.iter().enumerate() {
        let PolygonVertex { point, edge } = vertex;
        match (sides[i], sides[(i + 1) % polygon.len()]) {
            (INSIDE, OUTSIDE) => {
                kept.extend([vertex, PolygonVertex { point: intersect(edge, face), edge: face }])
            }
            (ON_FACE, OUTSIDE) => kept.push(PolygonVertex { point, edge: face }),
            (OUTSIDE, INSIDE) => kept.push(PolygonVertex { point: intersect(edge, face), edge }),
            (OUTSIDE, _) => {}
            _ => kept.push(vertex),
        }
    }
}

/// The lattice point nearest to a point of the triangle.
///
/// Rounding each coordinate rounds the running sums of the weights. So a zero weight stays zero,
/// and the other weights round alike in every tet that shares their corners.
fn round_to_lattice(point: Point, triangle: [I64Vec3; 3]) -> I64Vec3 {
    match point {
        [1, 0, 0] => triangle[0],
        [0, 1, 0] => triangle[1],
        [0, 0, 1] => triangle[2],
        _ => {
            let denominator: i128 = point.iter().sum();
            I64Vec3::from_array(std::array::from_fn(|axis| {
                let numerator = evaluate(triangle.map(|corner| corner[axis]), point);
                (2 * numerator + denominator).div_euclid(2 * denominator) as i64
            }))
        }
    }
}

/// Builds one tet's μMesh, a source triangle at a time.
pub struct Clipper {
    /// Whether a triangle is kept if it lies in the face opposite each corner.
    owned_faces: [bool; 4],
    /// How far below zero a weight may go, in lattice steps.
    overlap: i64,
    mesh: MicroMesh,
    /// The vertex of `mesh` at each lattice point that has one.
    vertex_at: FxHashMap<[i32; 3], u32>,
    /// What is left of the triangle that is being clipped.
    polygon: Vec<PolygonVertex>,
    scratch: Vec<PolygonVertex>,
}

impl Clipper {
    /// A clipper to the tet itself. A triangle lying in a face is kept only if the tet owns that face.
    pub fn exact(owned_faces: [bool; 4], expected_triangles: usize) -> Self {
        Self {
            owned_faces,
            overlap: 0,
            mesh: MicroMesh::default(),
            vertex_at: FxHashMap::with_capacity_and_hasher(2 * expected_triangles, FxBuildHasher),
            polygon: vec![],
            scratch: vec![],
        }
    }

    /// A clipper that keeps everything whose weights are all at least `-epsilon`.
    pub fn grown(epsilon: f64, expected_triangles: usize) -> Self {
        let overlap = (epsilon * LATTICE_STEPS as f64).round() as i64;
        Self { overlap, ..Self::exact([true; 4], expected_triangles) }
    }

    /// Adds a triangle whose corners are in the tet's own space, in lattice steps. Returns whether any of it
    /// is in the tet, even if rounding leaves no fragment of it.
    pub fn add(&mut self, triangle: [I64Vec3; 3], source: u32) -> bool {
        self.polygon.clear();
        self.polygon.extend(WHOLE_TRIANGLE);
        let weights = triangle.map(lattice_weights);
        for corner in 0..4 {
            let face: Line = weights.map(|weights| weights[corner] + self.overlap);
            let lies_in_face = face == [0; 3];
            if lies_in_face && !self.owned_faces[corner] {
                return false;
            }
            if face.iter().any(|&weight| weight < 0) {
                clip_to_face(&self.polygon, face, &mut self.scratch);
                std::mem::swap(&mut self.polygon, &mut self.scratch);
            }
        }
        if self.polygon.is_empty() {
            return false;
        }
        self.add_fragments(triangle, source);
        true
    }

    /// Rounds the clipped polygon, and adds it as a fan of fragments.
    fn add_fragments(&mut self, triangle: [I64Vec3; 3], source: u32) {
        let first = round_to_lattice(self.polygon[0].point, triangle);
        let mut previous = round_to_lattice(self.polygon[1].point, triangle);
        for i in 2..self.polygon.len() {
            let next = round_to_lattice(self.polygon[i].point, triangle);
            // A sliver with three distinct corners stays, however thin: its edges close the surface.
            if first != previous && previous != next && next != first {
                let corners = [first, previous, next].map(|point| self.weld(point));
                self.mesh.fragments.push(Fragment { corners, source });
            }
            previous = next;
        }
    }

    /// The index of the vertex at this point, which is added if there is none.
    fn weld(&mut self, point: I64Vec3) -> u32 {
        *self.vertex_at.entry(point.as_ivec3().to_array()).or_insert_with(|| {
            self.mesh.vertices.push(point.as_vec3() / LATTICE_STEPS as f32);
            self.mesh.vertices.len() as u32 - 1
        })
    }

    pub fn finish(self) -> MicroMesh {
        self.mesh
    }
}
