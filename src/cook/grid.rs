//! The voxel grid, and Kuhn's split of each voxel into six tets that match across faces.
//!
//! Points are rounded to a lattice of 2^24 steps a voxel. That snaps points which nearly lie on a
//! cage plane onto it, and makes every later decision exact.

use super::cell::{Cell, Rounded, Site};
use super::clip::{ONE, weights};
use super::{Cage, MicroMesh};
use crate::asset::{Binding, Extent, MAX_TRIANGLES, Mesh};
use crate::error::ensure;
use glam::{DVec3, I64Vec3};
use rayon::prelude::*;

pub const MAX_CELLS: u32 = 256;

/// The order in which each of a voxel's tets steps along the axes, from the low corner to the high.
const PATHS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Cells([u32; 3]),
    /// This many on the longest side, and voxels near to cubes.
    Longest(u32),
    /// This many on the longest side, and true cubes, which may overhang the others.
    Cubes(u32),
}

impl Resolution {
    pub fn cells(cells: [u32; 3]) -> Result<Self, String> {
        ensure!(
            cells.iter().all(|count| (1..=MAX_CELLS).contains(count)),
            "a grid has 1 to {MAX_CELLS} cells a side"
        );
        Ok(Self::Cells(cells))
    }
}

/// Stored frames hold a hash of this text.
impl std::fmt::Display for Resolution {
    fn fmt(&self, text: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cells([x, y, z]) => write!(text, "{x}x{y}x{z}"),
            Self::Longest(count) => write!(text, "{count} along"),
            Self::Cubes(count) => write!(text, "{count} cubes along"),
        }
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

impl Grid {
    pub fn around(mesh: &Mesh, resolution: Resolution) -> Result<Self, String> {
        let grid = Self::over(mesh.extent(), resolution)?;
        let expected = grid.expected_fragments(mesh);
        ensure!(
            expected <= MAX_TRIANGLES as f64,
            "this grid would cut the mesh into about {expected:.0} fragments, and the limit is {MAX_TRIANGLES}; use a coarser one"
        );
        Ok(grid)
    }

    pub fn over(extent: Extent, resolution: Resolution) -> Result<Self, String> {
        // The margin keeps the mesh off the grid's outer faces.
        let mut size = extent.size() * (1.0 + 1.0 / 1024.0);
        ensure!(size.is_finite() && size.max_element() > 0.0, "the mesh has no area");
        let along = |count: u32| size / size.max_element() * f64::from(count);
        let cells = match resolution {
            Resolution::Cells(cells) => DVec3::from_array(cells.map(f64::from)),
            Resolution::Longest(count) => along(count).round().max(DVec3::ONE),
            Resolution::Cubes(count) => along(count).ceil().max(DVec3::ONE),
        };
        if let Resolution::Cubes(count) = resolution {
            size = cells * size.max_element() / f64::from(count);
        }
        // A mesh with no thickness still needs tets with some.
        let voxel = (size / cells).max(DVec3::splat((size / cells).max_element() / 16.0));
        let voxel = DVec3::select(size.cmplt(voxel / 2.0), DVec3::splat(voxel.max_element()), voxel);
        Ok(Self { origin: extent.centre() - voxel * cells / 2.0, voxel, cells: cells.as_i64vec3() })
    }

    pub fn cells(&self) -> [u32; 3] {
        self.cells.as_uvec3().to_array()
    }

    pub fn rounded<'a>(&self, mesh: &'a Mesh) -> Rounded<'a> {
        let round = |point: &glam::Vec3| {
            ((point.as_dvec3() - self.origin) / self.voxel * ONE as f64).round().as_i64vec3()
        };
        Rounded { mesh, points: mesh.positions.par_iter().map(round).collect() }
    }

    pub fn position(&self, site: Site) -> DVec3 {
        self.origin + I64Vec3::from(site).as_dvec3() / ONE as f64 * self.voxel
    }

    /// With no binding.
    pub fn cage(&self, vertices: Vec<DVec3>, tets: Vec<[u32; 4]>, meshes: Vec<MicroMesh>) -> Cage {
        Cage {
            grid: self.cells(),
            voxel: self.voxel,
            vertices,
            tets,
            meshes,
            binding: Binding::default(),
            error: None,
        }
    }

    /// A quick estimate, from each triangle's area and length in voxels.
    fn expected_fragments(&self, mesh: &Mesh) -> f64 {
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

    /// Every tet that a triangle crosses, and a few that one only nears.
    pub fn occupied(&self, rounded: &Rounded) -> Vec<Cell> {
        let mut pairs: Vec<(u32, u32)> = (0..rounded.mesh.triangles.len() as u32)
            .into_par_iter()
            .fold(Vec::new, |mut pairs, triangle| {
                let corners @ [a, b, c] = rounded.corners(triangle);
                self.search(corners, a.min(b).min(c) / ONE, a.max(b).max(c) / ONE, &mut |tet| {
                    pairs.push((tet, triangle))
                });
                pairs
            })
            .flatten_iter()
            .collect();
        pairs.par_sort_unstable();
        let cell = |pairs: &[(u32, u32)]| {
            Cell::of_voxel(
                self.lattice(pairs[0].0 / 6),
                PATHS[pairs[0].0 as usize % 6],
                pairs.iter().map(|pair| pair.1).collect(),
            )
        };
        pairs.par_chunk_by(|a, b| a.0 == b.0).map(cell).collect()
    }

    /// Halves the block of voxels, so the time follows the triangle's area and not its box's volume.
    fn search(&self, triangle: [I64Vec3; 3], low: I64Vec3, high: I64Vec3, found: &mut impl FnMut(u32)) {
        if low == high {
            for (number, path) in (0..).zip(PATHS) {
                let [a, b, c] =
                    triangle.map(|point| weights(path.map(|axis| point[axis] - low[axis] * ONE).into()));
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
