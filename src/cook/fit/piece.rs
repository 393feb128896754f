//! Sorts a cell's fragments into connected pieces, each with the integrals that a fit needs.

use crate::asset::{Mesh, RigPose};
use crate::cook::cell::{Cell, LatticeMesh, LatticePoint};
use crate::cook::grid::Grid;
use crate::cook::lanes::{LANE_COUNT, Lanes};
use crate::cook::motion::{Motion, PoseBatch};
use crate::cook::tracked::{TrackedFragment, TrackedMesh, TrackedPoint};
use crate::cook::{MicroMesh, corner_weights, tet_map};
use crate::disjoint_sets::DisjointSets;
use glam::{DAffine3, DMat3, DMat4, DVec3, DVec4, Vec4};

/// The most triangles that stand for a piece when keys move it.
const MAX_GUIDE_TRIANGLES: usize = 4;
/// The mass that a cell's tracked points share, as a fraction of its cross-section.
const POINT_MASS: f64 = 0.05;

/// A connected part of the surface within one cell.
///
/// Its integrals are over its area, with a little more mass at each tracked point so that tips count too.
pub struct Piece {
    pub points: Vec<TrackedPoint>,
    /// The mass matrix: the integral of the product of each two corners' weights.
    pub mass_matrix: DMat4,
    /// For each source vertex, the integral of its barycentric weight times each corner's weight.
    pub loads: Vec<(u32, DVec4)>,
    /// The integral of one.
    pub mass: f64,
    /// What says how the space around it deforms, with weights that sum to one: its joints or, if it has
    /// none, its largest source triangles.
    pub guides: Vec<(u32, f64)>,
}

impl Piece {
    fn empty() -> Self {
        Self { points: vec![], mass_matrix: DMat4::ZERO, loads: vec![], mass: 0.0, guides: vec![] }
    }

    /// `integral` is this point's entry from [`point_integrals`].
    fn add_point(&mut self, point: &TrackedPoint, integral: DVec4) {
        self.points.push(*point);
        let [w0, w1, w2, w3] = tet_weights(point).to_array();
        self.mass_matrix += DMat4::from_cols(integral * w0, integral * w1, integral * w2, integral * w3);
        self.mass += integral.element_sum();

        // The barycentrics are rounded, and must still sum to one for a rigid motion to be fitted exactly.
        let rounded = point.barycentrics.as_dvec3();
        let barycentrics = rounded / rounded.element_sum();
        for (vertex, weight) in point.triangle.into_iter().zip(barycentrics.to_array()) {
            if weight > 0.0 {
                self.loads.push((vertex, integral * weight));
            }
        }
    }

    /// Merges its loads and chooses its guides, once all its points are added.
    fn finish(&mut self, mesh: &Mesh) {
        sum_by_key(&mut self.loads);
        if mesh.binding.has_joints() {
            for &(vertex, load) in &self.loads {
                for term in mesh.binding.terms(vertex as usize).filter(|term| term.weight != 0.0) {
                    self.guides.push((term.joint, f64::from(term.weight) * load.element_sum()));
                }
            }
            sum_by_key(&mut self.guides);
        } else {
            sum_by_key(&mut self.guides);
            self.guides.retain(|&(triangle, area)| area > 0.0 && mesh.triangle_area(triangle as usize) > 0.0);
            self.guides.sort_by(|(_, a), (_, b)| b.total_cmp(a));
            self.guides.truncate(MAX_GUIDE_TRIANGLES);
        }
        let total: f64 = self.guides.iter().map(|&(_, weight)| weight).sum();
        for (_, weight) in &mut self.guides {
            *weight /= total;
        }
    }

    /// How the space around it turns and stretches in a pose. For a triangle, this is after Sumner and
    /// Popović, "Deformation Transfer for Triangle Meshes" (2004).
    pub fn deformation_gradient(&self, mesh: &Mesh, rig_pose: &RigPose) -> DMat3 {
        if mesh.binding.has_joints() {
            let of_joint = |&(joint, weight): &(u32, f64)| rig_pose.joints[joint as usize].matrix3 * weight;
            return self.guides.iter().map(of_joint).sum();
        }
        let pose_vertex = mesh.binding.deformer(rig_pose);
        let of_triangle = |&(triangle, weight): &(u32, f64)| {
            let vertices = mesh.triangles[triangle as usize];
            let rest = mesh.corners(triangle as usize);
            let posed = std::array::from_fn(|k| pose_vertex(vertices[k] as usize, rest[k]));
            triangle_frame(posed) * triangle_frame(rest).inverse() * weight
        };
        self.guides.iter().map(of_triangle).reduce(|a, b| a + b).unwrap_or(DMat3::IDENTITY)
    }

    /// For each corner, the integral of its weight times the true surface, in each pose of a batch.
    pub fn surface_integrals(&self, batch: &PoseBatch) -> [Lanes<f64>; 4] {
        let mut integrals = [[0.0; LANE_COUNT]; 4];
        for &(vertex, load) in &self.loads {
            let position = batch.positions[vertex as usize].map(f64::from);
            for (integral, load) in integrals.iter_mut().zip(load.to_array()) {
                for (sum, coordinate) in integral.iter_mut().zip(position) {
                    *sum += load * coordinate;
                }
            }
        }
        integrals
    }
}

/// A cell with the part of the mesh that it holds. One whose slivers all round away has no pieces, but is still
/// bisected with its neighbours: on their finer lattice, the slivers may open.
pub struct ClippedCell {
    pub cell: Cell,
    /// Its corners in the order of a cage's vertices, on the lattice and in the mesh's space.
    pub lattice_corners: [LatticePoint; 4],
    pub rest_corners: [DVec3; 4],
    pub micro: MicroMesh,
    pub piece_of_fragment: Vec<u32>,
    pub pieces: Vec<Piece>,
}

impl ClippedCell {
    /// Returns `None` if nothing is in the cell.
    pub fn new(mut cell: Cell, grid: &Grid, lattice_mesh: &LatticeMesh, motion: &Motion) -> Option<Self> {
        let micro = cell.clip(lattice_mesh);
        if cell.sources.is_empty() {
            return None;
        }
        let lattice_corners = cell.sorted_corners();
        let rest_corners = lattice_corners.map(|corner| grid.position(corner));
        let rest_map = tet_map(&rest_corners, [0, 1, 2, 3]);
        let tracked = TrackedMesh::new(&micro, &rest_map, motion);

        // Fragments that share a tracked point are in one piece.
        let mut connected = DisjointSets::new(tracked.points.len());
        for &TrackedFragment { points: [a, b, c], .. } in &tracked.fragments {
            connected.union(a, b);
            connected.union(a, c);
        }
        let (piece_of_point, piece_count) = connected.into_labels();
        let piece_of_fragment: Vec<u32> =
            tracked.fragments.iter().map(|fragment| piece_of_point[fragment.points[0] as usize]).collect();

        let mut pieces: Vec<Piece> = (0..piece_count).map(|_| Piece::empty()).collect();
        if motion.mesh.binding.has_keys() {
            for (fragment, &piece) in piece_of_fragment.iter().enumerate() {
                let area = f64::from(tracked.fragments[fragment].area);
                pieces[piece as usize].guides.push((micro.fragments[fragment].source, area));
            }
        }
        let integrals = point_integrals(&tracked, &rest_map);
        for ((point, integral), piece) in tracked.points.iter().zip(integrals).zip(piece_of_point) {
            pieces[piece as usize].add_point(point, integral);
        }
        for piece in &mut pieces {
            piece.finish(motion.mesh);
        }
        Some(Self { cell, lattice_corners, rest_corners, micro, piece_of_fragment, pieces })
    }

    /// The vector from the cell's centre to each corner, at rest.
    pub fn corner_offsets(&self) -> [DVec3; 4] {
        let centre = self.rest_corners.iter().sum::<DVec3>() / 4.0;
        self.rest_corners.map(|corner| corner - centre)
    }
}

/// For each tracked point, the integral of each corner's weight times the point's hat function, which is
/// one at the point and falls to zero across the fragments around it.
fn point_integrals(tracked: &TrackedMesh, rest_map: &DAffine3) -> Vec<DVec4> {
    let cross_section = rest_map.matrix3.determinant().abs().cbrt().powi(2);
    let point_mass = POINT_MASS * cross_section / tracked.points.len() as f64;
    let mut integrals: Vec<DVec4> =
        tracked.points.iter().map(|point| tet_weights(point) * point_mass).collect();
    for fragment in &tracked.fragments {
        // Over a triangle, the product of two hat functions has a mean of 1/12, and the square of one 2/12.
        let twelfth_of_area = f64::from(fragment.area) / 12.0;
        let weights @ [a, b, c] = fragment.points.map(|point| tet_weights(&tracked.points[point as usize]));
        for (point, at_point) in fragment.points.into_iter().zip(weights) {
            integrals[point as usize] += (at_point + a + b + c) * twelfth_of_area;
        }
    }
    integrals
}

fn tet_weights(point: &TrackedPoint) -> DVec4 {
    Vec4::from_array(corner_weights(point.local)).as_dvec4()
}

/// The matrix whose columns are two edges of a triangle and its unit normal.
fn triangle_frame([a, b, c]: [DVec3; 3]) -> DMat3 {
    DMat3::from_cols(b - a, c - a, (b - a).cross(c - a).normalize_or_zero())
}

/// Leaves one entry for each key, in rising order, with the sum of that key's values.
fn sum_by_key<T: Copy + std::ops::AddAssign>(entries: &mut Vec<(u32, T)>) {
    entries.sort_by_key(|&(key, _)| key);
    entries.dedup_by(|(key, value), (earlier_key, sum)| {
        let is_repeat = key == earlier_key;
        if is_repeat {
            *sum += *value;
        }
        is_repeat
    });
    entries.shrink_to_fit();
}
