//! The voxel grid, and Kuhn's split of each voxel into six tets that match across faces.
//!
//! Points are rounded to a lattice of 2^24 steps a voxel. That snaps points which nearly lie on a
//! cage plane onto it, and makes every later decision exact.

use super::cell::{Cell, LatticeMesh, LatticePoint};
use super::clip::{LATTICE_STEPS, lattice_weights};
use super::{Cage, MicroMesh};
use crate::asset::{Binding, Extent, MAX_TRIANGLES, Mesh};
use crate::error::ensure;
use glam::{DVec3, I64Vec3, Vec3};
use rayon::prelude::*;

/// The most voxels on a side of a grid.
pub const MAX_CELLS: u32 = 256;
/// The grid is larger than the mesh by this fraction, which keeps the mesh off its outer faces.
const MARGIN: f64 = 1.0 / 1024.0;
/// The most that a voxel's longest side may be, as a multiple of its shortest.
const MAX_VOXEL_ASPECT: f64 = 16.0;
/// The voxels by which the separating-axis test grows a block, to allow for rounding.
const ROUNDING_SLACK: f64 = 1e-6;

const TETS_PER_VOXEL: u32 = 6;
/// The order in which each of a voxel's tets steps along the axes, from the low corner to the high.
const AXIS_ORDERS: [[usize; 3]; TETS_PER_VOXEL as usize] =
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// How many voxels a grid has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    /// This many on each side.
    Cells([u32; 3]),
    /// This many on the longest side, and voxels near to cubes.
    Longest(u32),
    /// This many on the longest side, and true cubes, which may overhang the others.
    Cubes(u32),
}

impl Resolution {
    pub fn cells(counts: [u32; 3]) -> Result<Self, String> {
        ensure!(
            counts.iter().all(|count| (1..=MAX_CELLS).contains(count)),
            "a grid has 1 to {MAX_CELLS} cells a side"
        );
        Ok(Self::Cells(counts))
    }
}

/// Stored frames hold a hash of this text, so it must not change.
impl std::fmt::Display for Resolution {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cells([x, y, z]) => write!(formatter, "{x}x{y}x{z}"),
            Self::Longest(count) => write!(formatter, "{count} along"),
            Self::Cubes(count) => write!(formatter, "{count} cubes along"),
        }
    }
}

impl std::str::FromStr for Resolution {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let counts: Result<Vec<u32>, _> = text.split(['x', 'X', '×']).map(str::parse).collect();
        match counts.as_deref() {
            Ok(&[x, y, z]) => Self::cells([x, y, z]),
            _ => Err("expected three counts, such as 9x12x9".into()),
        }
    }
}

/// Cuts a mesh by a uniform grid. The cage has the tets that the mesh crosses, and no binding.
pub fn cut(mesh: &Mesh, resolution: Resolution) -> Result<Cage, String> {
    let grid = Grid::around(mesh, resolution)?;
    let lattice_mesh = grid.round(mesh);
    let (tet_corners, meshes): (Vec<[LatticePoint; 4]>, Vec<MicroMesh>) = grid
        .occupied_cells(&lattice_mesh)
        .into_par_iter()
        .map(|mut cell| (cell.sorted_corners(), cell.clip(&lattice_mesh)))
        .filter(|(_, micro)| !micro.fragments.is_empty())
        .unzip();
    ensure!(!meshes.is_empty(), "the mesh has no area");

    // Each distinct corner becomes a vertex.
    let mut points = tet_corners.as_flattened().to_vec();
    points.sort_unstable();
    points.dedup();
    let vertex_at = |point: LatticePoint| points.partition_point(|&other| other < point) as u32;
    let tets = tet_corners.iter().map(|corners| corners.map(vertex_at)).collect();
    let vertices = points.iter().map(|&point| grid.position(point)).collect();
    Ok(grid.unbound_cage(vertices, tets, meshes))
}

/// A box of voxels around a mesh.
pub struct Grid {
    origin: DVec3,
    voxel_size: DVec3,
    voxel_counts: I64Vec3,
}

/// A source triangle that may cross a tet of the grid. These sort by tet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    tet: u32,
    triangle: u32,
}

impl Grid {
    /// Fails if the grid would cut the mesh into too many fragments.
    pub fn around(mesh: &Mesh, resolution: Resolution) -> Result<Self, String> {
        let grid = Self::over(mesh.extent(), resolution)?;
        let expected = grid.expected_fragments(mesh);
        ensure!(
            expected <= MAX_TRIANGLES as f64,
            "this grid would cut the mesh into about {expected:.0} fragments, and the limit is {MAX_TRIANGLES}; use a coarser one"
        );
        // Each brings about one vertex with it.
        crate::memory::check(expected as usize, "fragments", size_of::<(super::cage::Fragment, Vec3)>())?;
        Ok(grid)
    }

    /// One cubic voxel, one of whose tets holds a whole box that is not a point.
    pub fn with_one_tet_around(extent: Extent) -> Self {
        // The tet in which x > y > z holds a cube of a third of the voxel's side, with its centre here.
        const CENTRE: DVec3 = DVec3::new(5.0 / 6.0, 0.5, 1.0 / 6.0);
        // The box keeps clear of the tet's faces, where a seam's overlap would be looked for.
        const SIDES_IN_VOXEL: f64 = 3.4;
        let voxel_size = DVec3::splat(SIDES_IN_VOXEL * extent.size().max_element());
        Self { origin: extent.centre() - CENTRE * voxel_size, voxel_size, voxel_counts: I64Vec3::ONE }
    }

    fn over(extent: Extent, resolution: Resolution) -> Result<Self, String> {
        let mut size = extent.size() * (1.0 + MARGIN);
        let longest_side = size.max_element();
        ensure!(size.is_finite() && longest_side > 0.0, "the mesh has no area");
        let proportions = size / longest_side;
        let counts = match resolution {
            Resolution::Cells(counts) => DVec3::from_array(counts.map(f64::from)),
            Resolution::Longest(count) => (proportions * f64::from(count)).round().max(DVec3::ONE),
            Resolution::Cubes(count) => (proportions * f64::from(count)).ceil().max(DVec3::ONE),
        };
        if let Resolution::Cubes(count) = resolution {
            size = counts * longest_side / f64::from(count);
        }

        // A mesh with no thickness still needs tets with some. Across it, a voxel is as thick as it is long.
        let tight_voxel = size / counts;
        let thick_voxel = tight_voxel.max(DVec3::splat(tight_voxel.max_element() / MAX_VOXEL_ASPECT));
        let is_flat = size.cmplt(thick_voxel / 2.0);
        let voxel_size = DVec3::select(is_flat, DVec3::splat(thick_voxel.max_element()), thick_voxel);

        let origin = extent.centre() - voxel_size * counts / 2.0;
        Ok(Self { origin, voxel_size, voxel_counts: counts.as_i64vec3() })
    }

    pub fn voxel_counts(&self) -> [u32; 3] {
        self.voxel_counts.as_uvec3().to_array()
    }

    /// Rounds a mesh to this grid's lattice.
    pub fn round<'a>(&self, mesh: &'a Mesh) -> LatticeMesh<'a> {
        let round = |position: &Vec3| {
            let in_voxels = (position.as_dvec3() - self.origin) / self.voxel_size;
            (in_voxels * LATTICE_STEPS as f64).round().as_i64vec3()
        };
        LatticeMesh { mesh, positions: mesh.positions.par_iter().map(round).collect() }
    }

    /// Where a lattice point is in the mesh's space.
    pub fn position(&self, point: LatticePoint) -> DVec3 {
        self.origin + I64Vec3::from(point).as_dvec3() / LATTICE_STEPS as f64 * self.voxel_size
    }

    pub fn unbound_cage(&self, vertices: Vec<DVec3>, tets: Vec<[u32; 4]>, meshes: Vec<MicroMesh>) -> Cage {
        Cage {
            grid: self.voxel_counts(),
            voxel: self.voxel_size,
            vertices,
            tets,
            meshes,
            binding: Binding::default(),
            error: None,
            arcs: vec![],
            curve_tets: 0..0,
        }
    }

    /// A quick estimate of the number of fragments, from each triangle's area and length in voxels.
    fn expected_fragments(&self, mesh: &Mesh) -> f64 {
        let of_triangle = |triangle: usize| {
            let [a, b, c] = mesh.corners(triangle).map(|corner| corner / self.voxel_size);
            let twice_area = (b - a).cross(c - a).length();
            let length = (a.max(b).max(c) - a.min(b).min(c)).element_sum();
            (1.0 + 5.0 * twice_area + 4.0 * length) as u64
        };
        (0..mesh.triangles.len()).into_par_iter().map(of_triangle).sum::<u64>() as f64
    }

    /// The number of a voxel's first tet. Voxels are numbered as their low corners are, with Z changing fastest.
    fn first_tet(&self, voxel: I64Vec3) -> u32 {
        let corner_counts = self.voxel_counts + 1;
        ((voxel.x * corner_counts.y + voxel.y) * corner_counts.z + voxel.z) as u32 * TETS_PER_VOXEL
    }

    fn voxel_of(&self, tet: u32) -> I64Vec3 {
        let corner_counts = self.voxel_counts + 1;
        let index = i64::from(tet / TETS_PER_VOXEL);
        let row = index / corner_counts.z;
        I64Vec3::new(row / corner_counts.y, row % corner_counts.y, index % corner_counts.z)
    }

    /// Every tet that a triangle crosses, and a few that one only nears.
    pub fn occupied_cells(&self, mesh: &LatticeMesh) -> Vec<Cell> {
        let add_candidates = |mut candidates: Vec<Candidate>, triangle: u32| {
            let corners @ [a, b, c] = mesh.corners(triangle);
            let low = a.min(b).min(c) / LATTICE_STEPS;
            let high = a.max(b).max(c) / LATTICE_STEPS;
            self.find_tets(corners, low, high, &mut |tet| candidates.push(Candidate { tet, triangle }));
            candidates
        };
        let triangles = (0..mesh.mesh.triangles.len() as u32).into_par_iter();
        let mut candidates: Vec<Candidate> =
            triangles.fold(Vec::new, add_candidates).flatten_iter().collect();
        candidates.par_sort_unstable();

        let cell_of = |candidates: &[Candidate]| {
            let tet = candidates[0].tet;
            let sources = candidates.iter().map(|candidate| candidate.triangle).collect();
            Cell::of_voxel(self.voxel_of(tet), AXIS_ORDERS[(tet % TETS_PER_VOXEL) as usize], sources)
        };
        candidates.par_chunk_by(|a, b| a.tet == b.tet).map(cell_of).collect()
    }

    /// Reports the tets that a triangle may cross in the block of voxels from `low` to `high`, inclusive.
    /// It halves the block, so the time follows the triangle's area and not its box's volume.
    fn find_tets(&self, triangle: [I64Vec3; 3], low: I64Vec3, high: I64Vec3, report: &mut impl FnMut(u32)) {
        if low == high {
            return self.find_tets_in_voxel(triangle, low, report);
        }
        let axis = (high - low).max_position();
        let mut lower_end = high;
        lower_end[axis] = (low[axis] + high[axis]) / 2;
        let mut upper_start = low;
        upper_start[axis] = lower_end[axis] + 1;
        for (low, high) in [(low, lower_end), (upper_start, high)] {
            // A block of a few voxels is not tested, since each of them will be.
            let has_few_voxels = (high - low).max_element() < 2 && low != high;
            if has_few_voxels || may_touch(triangle, low, high) {
                self.find_tets(triangle, low, high, report);
            }
        }
    }

    /// Reports each tet of a voxel, unless the whole triangle is outside one of its faces.
    fn find_tets_in_voxel(&self, triangle: [I64Vec3; 3], voxel: I64Vec3, report: &mut impl FnMut(u32)) {
        let in_voxel = triangle.map(|point| point - voxel * LATTICE_STEPS);
        for (tet, axis_order) in (self.first_tet(voxel)..).zip(AXIS_ORDERS) {
            let [a, b, c] = in_voxel.map(|point| lattice_weights(axis_order.map(|axis| point[axis]).into()));
            if (0..4).all(|corner| a[corner].max(b[corner]).max(c[corner]) >= 0) {
                report(tet);
            }
        }
    }
}

/// The separating-axis test of a triangle and a block of voxels. The block's own axes need no test,
/// since it lies within the triangle's box.
fn may_touch(triangle: [I64Vec3; 3], low: I64Vec3, high: I64Vec3) -> bool {
    let half_size = (high + 1 - low).as_dvec3() / 2.0;
    let [a, b, c] =
        triangle.map(|point| point.as_dvec3() / LATTICE_STEPS as f64 - low.as_dvec3() - half_size);
    let separates = |axis: DVec3| {
        let projected = DVec3::new(a.dot(axis), b.dot(axis), c.dot(axis));
        let radius = (half_size + ROUNDING_SLACK).dot(axis.abs());
        projected.min_element() > radius || projected.max_element() < -radius
    };
    let edge_separates = |edge: &DVec3| DVec3::AXES.iter().any(|&axis| separates(edge.cross(axis)));
    let normal = (b - a).cross(c - a);
    !separates(normal) && ![b - a, c - b, a - c].iter().any(edge_separates)
}
