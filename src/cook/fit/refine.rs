//! Bisects cells, and as many around them as it takes to leave no corner hanging on a neighbour's edge.

use super::piece::ClippedCell;
use crate::cook::cell::{BISECTIONS_PER_LEVEL, Cell, LatticeMesh, LatticePoint};
use crate::cook::grid::Grid;
use crate::cook::motion::Motion;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// No cell is finer than one of this many along the grid. The clipper's integers hold eight times as many.
const MAX_RESOLUTION: u32 = 4096;

/// A cell, with the weight that the fit has learnt to give it.
#[derive(Clone)]
pub struct WeightedCell {
    pub clipped: Arc<ClippedCell>,
    /// The factor on its errors' weight in the least squares.
    pub emphasis: f64,
}

/// The cells that hold the mesh. They are conforming: neighbours meet at whole faces and edges.
#[derive(Clone)]
pub struct Tessellation {
    pub cells: Vec<WeightedCell>,
    /// Every corner that bisection has added.
    added_corners: FxHashSet<LatticePoint>,
}

impl Tessellation {
    /// The cells with these indices, and no others.
    pub fn part(&self, indices: impl Iterator<Item = usize>) -> Self {
        Self {
            cells: indices.map(|index| self.cells[index].clone()).collect(),
            added_corners: FxHashSet::default(),
        }
    }

    pub fn has_surface(&self) -> bool {
        self.cells.iter().any(|cell| !cell.clipped.pieces.is_empty())
    }
}

/// Whether a corner that bisection has added lies on one of a cell's edges.
fn has_hanging_corner(cell: &Cell, added_corners: &FxHashSet<LatticePoint>) -> bool {
    cell.edge_midpoints().iter().any(|point| added_corners.contains(point))
}

/// Makes and refines the tessellations of one moving mesh.
pub struct Refiner<'a> {
    pub grid: &'a Grid,
    pub lattice_mesh: &'a LatticeMesh<'a>,
    pub motion: &'a Motion<'a>,
}

impl Refiner<'_> {
    /// Returns `None` if nothing is in the cell.
    fn clip(&self, cell: Cell, emphasis: f64) -> Option<WeightedCell> {
        let clipped = ClippedCell::new(cell, self.grid, self.lattice_mesh, self.motion)?;
        Some(WeightedCell { clipped: Arc::new(clipped), emphasis })
    }

    /// The grid's own tets.
    pub fn unrefined(&self) -> Tessellation {
        let occupied = self.grid.occupied_cells(self.lattice_mesh);
        let cells = occupied.into_par_iter().filter_map(|cell| self.clip(cell, 1.0)).collect();
        Tessellation { cells, added_corners: FxHashSet::default() }
    }

    /// The tessellation that has all the corners of another on the same grid, and its cells' emphasis.
    pub fn refined_like(&self, other: &Tessellation) -> Tessellation {
        let mut added_corners = other.added_corners.clone();
        let mut cells = self.grid.occupied_cells(self.lattice_mesh);
        loop {
            let (parents, kept): (Vec<_>, Vec<_>) =
                cells.into_par_iter().partition(|cell| has_hanging_corner(cell, &added_corners));
            cells = kept;
            if parents.is_empty() {
                break;
            }
            added_corners.extend(parents.iter().map(Cell::bisection_point));
            let halves = parents.par_iter().flat_map(|parent| parent.bisect(self.lattice_mesh));
            cells.par_extend(halves.filter(|half| !half.sources.is_empty()));
        }

        let emphases: FxHashMap<_, f64> =
            other.cells.iter().map(|cell| (cell.clipped.lattice_corners, cell.emphasis)).collect();
        let clip = |cell: Cell| {
            let emphasis = emphases.get(&cell.sorted_corners()).copied().unwrap_or(1.0);
            self.clip(cell, emphasis)
        };
        Tessellation { cells: cells.into_par_iter().filter_map(clip).collect(), added_corners }
    }

    pub fn can_bisect(&self, cell: &WeightedCell) -> bool {
        let next_level = cell.clipped.cell.depth / BISECTIONS_PER_LEVEL + 1;
        self.grid.voxel_counts().iter().all(|count| count << next_level <= MAX_RESOLUTION)
    }

    /// Those of a cell's halves that hold anything.
    pub fn halves(&self, parent: &WeightedCell) -> impl Iterator<Item = WeightedCell> {
        let halves = parent.clipped.cell.bisect(self.lattice_mesh);
        halves.into_iter().filter_map(|half| self.clip(half, parent.emphasis.sqrt()))
    }

    /// Bisects the cells with the `chosen` indices, and then any cell that a new corner hangs on.
    pub fn refine(&self, tessellation: &mut Tessellation, chosen: &[usize]) {
        let Tessellation { cells, added_corners } = tessellation;
        added_corners.extend(chosen.iter().map(|&index| cells[index].clipped.cell.bisection_point()));
        loop {
            let is_parent = |cell: &WeightedCell| has_hanging_corner(&cell.clipped.cell, added_corners);
            let (parents, kept): (Vec<_>, Vec<_>) =
                std::mem::take(cells).into_par_iter().partition(is_parent);
            *cells = kept;
            if parents.is_empty() {
                return;
            }

            added_corners.extend(parents.iter().map(|parent| parent.clipped.cell.bisection_point()));
            let halves = parents.par_iter().flat_map(|parent| {
                let emphasis = parent.emphasis.sqrt();
                parent.clipped.cell.bisect(self.lattice_mesh).map(|half| (half, emphasis))
            });
            cells.par_extend(halves.filter_map(|(half, emphasis)| self.clip(half, emphasis)));
        }
    }
}
