//! The voxel grid, and Kuhn's split of each voxel into six tets that match across faces.
//!
//! Points are rounded to a lattice of 2^24 steps a voxel. That snaps points which nearly lie on a
//! cage plane onto it, and makes every later decision exact.

use super::clip::{ONE, weights};
use crate::asset::{Extent, Mesh};
use crate::error::ensure;
use glam::{DVec3, I64Vec3};
use rayon::prelude::*;

const MAX_CELLS: u32 = 256;

/// The order in which each of a voxel's tets steps along the axes, from the low corner to the high.
const PATHS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Cells([u32; 3]),
    /// This many on the longest side, and voxels near to cubes.
    Longest(u32),
}

impl Resolution {
    pub fn cells(cells: [u32; 3]) -> Result<Self, String> {
        ensure!(
            cells.iter().all(|count| (1..=MAX_CELLS).contains(count)),
            "a grid has 1 to {MAX_CELLS} cells a side"
        );
        Ok(Self::Cells(cells))
    }

    /// Joints need a finer cage than wind does.
    pub fn default_for(mesh: &Mesh) -> Self {
        Self::Longest(if mesh.skin.is_empty() { 12 } else { 48 })
    }
}

impl std::str::FromStr for Resolution {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let counts: Result<Vec<u32>, _> = text.split(['x', 'X', '×']).map(str::parse).collect();
        Self::cells(
            counts
                .ok()
                .and_then(|counts| counts.try_into().ok())
                .ok_or("expected three counts, such as 9x12x9")?,
        )
    }
}

pub struct Grid {
    origin: DVec3,
    voxel: DVec3,
    cells: I64Vec3,
}

pub struct GridTet {
    cell: I64Vec3,
    path: [usize; 3],
}

impl GridTet {
    pub fn local(&self, point: I64Vec3) -> I64Vec3 {
        let within = point - self.cell * ONE;
        I64Vec3::from_array(self.path.map(|axis| within[axis]))
    }

    /// A triangle lying in a face belongs to the tet that it would enter if it moved by
    /// (h, h², h³) for a tiny h. Face k is opposite corner k.
    pub fn owned_faces(&self) -> [bool; 4] {
        [false, self.path[0] < self.path[1], self.path[1] < self.path[2], true]
    }
}

impl Grid {
    pub fn around(extent: Extent, resolution: Resolution) -> Result<Self, String> {
        // The margin keeps the mesh off the grid's outer faces.
        let size = extent.size() * (1.0 + 1.0 / 1024.0);
        ensure!(size.is_finite() && size.max_element() > 0.0, "the mesh has no area");
        let cells = match resolution {
            Resolution::Cells(cells) => DVec3::from_array(cells.map(f64::from)),
            Resolution::Longest(count) => {
                (size / size.max_element() * f64::from(count)).round().max(DVec3::ONE)
            }
        };
        // A mesh with no thickness still needs tets with some.
        let voxel = (size / cells).max(DVec3::splat((size / cells).max_element() / 16.0));
        let voxel = DVec3::select(size.cmplt(voxel / 2.0), DVec3::splat(voxel.max_element()), voxel);
        Ok(Self { origin: extent.centre() - voxel * cells / 2.0, voxel, cells: cells.as_i64vec3() })
    }

    pub fn cells(&self) -> [u32; 3] {
        self.cells.as_uvec3().to_array()
    }

    pub fn quantise(&self, point: DVec3) -> I64Vec3 {
        ((point - self.origin) / self.voxel * ONE as f64).round().as_i64vec3()
    }

    /// A quick estimate, from each triangle's area and length in voxels.
    pub fn expected_fragments(&self, mesh: &Mesh) -> f64 {
        let of_triangle = |triangle: usize| {
            let [a, b, c] = mesh.corners(triangle).map(|corner| corner / self.voxel);
            let length = (a.max(b).max(c) - a.min(b).min(c)).element_sum();
            (1.0 + 5.0 * (b - a).cross(c - a).length() + 4.0 * length) as u64
        };
        (0..mesh.triangles.len()).into_par_iter().map(of_triangle).sum::<u64>() as f64
    }

    fn id(&self, corner: I64Vec3) -> u32 {
        ((corner.x * (self.cells.y + 1) + corner.y) * (self.cells.z + 1) + corner.z) as u32
    }

    fn lattice(&self, id: u32) -> I64Vec3 {
        let (id, rows, columns) = (i64::from(id), self.cells.y + 1, self.cells.z + 1);
        I64Vec3::new(id / columns / rows, id / columns % rows, id % columns)
    }

    pub fn corner(&self, id: u32) -> DVec3 {
        self.origin + self.lattice(id).as_dvec3() * self.voxel
    }

    pub fn tet(&self, number: u32) -> GridTet {
        GridTet { cell: self.lattice(number / 6), path: PATHS[number as usize % 6] }
    }

    /// They rise, since each step of the path adds to a coordinate.
    pub fn corner_ids(&self, tet: &GridTet) -> [u32; 4] {
        let step = |count: usize| tet.path[..count].iter().map(|&axis| I64Vec3::AXES[axis]).sum::<I64Vec3>();
        std::array::from_fn(|count| self.id(tet.cell + step(count)))
    }

    /// Reports the number of every tet that the triangle crosses, and of a few that it only nears.
    pub fn tets_near(&self, triangle: [I64Vec3; 3], found: &mut impl FnMut(u32)) {
        let [a, b, c] = triangle;
        self.search(triangle, a.min(b).min(c) / ONE, a.max(b).max(c) / ONE, found);
    }

    /// Halves the block of voxels, so the time follows the triangle's area and not its box's volume.
    fn search(&self, triangle: [I64Vec3; 3], low: I64Vec3, high: I64Vec3, found: &mut impl FnMut(u32)) {
        if low == high {
            for (number, path) in (0..).zip(PATHS) {
                let [a, b, c] = triangle.map(|point| weights(GridTet { cell: low, path }.local(point)));
                if (0..4).all(|k| a[k].max(b[k]).max(c[k]) >= 0) {
                    found(self.id(low) * 6 + number);
                }
            }
            return;
        }
        let axis = (high - low).max_position();
        let (mut lower_end, mut upper_start) = (high, low);
        lower_end[axis] = (low[axis] + high[axis]) / 2;
        upper_start[axis] = lower_end[axis] + 1;
        for (low, high) in [(low, lower_end), (upper_start, high)] {
            if (high - low).max_element() < 2 && low != high || may_touch(triangle, low, high) {
                self.search(triangle, low, high, found);
            }
        }
    }
}

/// The separating-axis test of a triangle and a block of voxels, with slack for rounding.
fn may_touch(triangle: [I64Vec3; 3], low: I64Vec3, high: I64Vec3) -> bool {
    let half = (high + 1 - low).as_dvec3() / 2.0;
    let [a, b, c] = triangle.map(|point| point.as_dvec3() / ONE as f64 - low.as_dvec3() - half);
    let separates = |axis: DVec3| {
        let (along, reach) =
            (DVec3::new(a.dot(axis), b.dot(axis), c.dot(axis)), (half + 1e-6).dot(axis.abs()));
        along.min_element() > reach || along.max_element() < -reach
    };
    !separates((b - a).cross(c - a))
        && ![b - a, c - b, a - c]
            .iter()
            .any(|edge| DVec3::AXES.iter().any(|&axis| separates(edge.cross(axis))))
}
