//! Lays a sparse grid out as kernels read it: a box of cells, and a brick for each cell whose voxels differ.

use crate::compile::Table;
use crate::error::ensure;
use crate::import::vdb::{LEAF_SIDE, MAX_LEAVES, SparseGrid};
use crate::layout::{BRICK_SIDE, BRICK_VALUES, CELL_VOXELS, GridCell, NONE};
use crate::memory;
use glam::{DAffine3, IVec3, UVec3};
use rayon::prelude::*;

/// The most cells in the box around a grid. That is a cube of 3,250 voxels a side.
const MAX_CELLS: u64 = 1 << 26;
/// How many cells are worked out at once, which bounds the bricks that are held twice.
const CELLS_AT_ONCE: usize = 1 << 16;

const _: () = assert!(LEAF_SIDE == CELL_VOXELS as i32);

/// The arrays of a `layout::Grid`. It has no cells if all of its voxels are zero.
#[derive(Clone, Default)]
pub struct GridTables {
    pub cells: Table<GridCell>,
    pub bricks: Table<u16>,
    pub size: UVec3,
    /// The map from its file's space to its voxels, which count from the first cell's first.
    pub to_voxels: DAffine3,
}

impl GridTables {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.cells) + size_of_val(&*self.bricks)
    }
}

/// What a file has in one cell.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Even(f32),
    /// The leaf with this index.
    Leaf(u32),
}

/// A grid's contents, cell by cell.
struct Contents<'a> {
    grid: &'a SparseGrid,
    cells: Vec<Content>,
    /// The first cell, in cells from the file's origin.
    first: IVec3,
    size: IVec3,
}

impl<'a> Contents<'a> {
    /// Returns `None` for an empty grid.
    fn new(grid: &'a SparseGrid) -> Result<Option<Self>, String> {
        let leaves =
            grid.leaves.iter().zip(0..).map(|(leaf, index)| (leaf.origin, LEAF_SIDE, Content::Leaf(index)));
        let tiles = grid.tiles.iter().map(|tile| (tile.origin, tile.side, Content::Even(tile.value)));
        let blocks = leaves
            .chain(tiles)
            .map(|(origin, side, content)| (origin / LEAF_SIDE, side / LEAF_SIDE, content));
        let Some(low) = blocks.clone().map(|(first, ..)| first).reduce(IVec3::min) else { return Ok(None) };
        let end = blocks.clone().map(|(first, side, _)| first + side).fold(low, IVec3::max);

        // Values fade in over the last voxel of the cells before the first.
        let first = low - 1;
        let size = end - first;
        let count = size.as_dvec3().element_product();
        let [x, y, z] = (size.as_i64vec3() * i64::from(LEAF_SIDE)).to_array();
        ensure!(
            count <= MAX_CELLS as f64,
            "its grid spans {x}x{y}x{z} voxels, and the limit is {} in all; resample it or cut it up",
            MAX_CELLS * u64::from(CELL_VOXELS.pow(3))
        );
        // In a sound file, no two blocks overlap.
        let covered: f64 = blocks.clone().map(|(_, side, _)| f64::from(side).powi(3)).sum();
        ensure!(covered <= count, "its grid is malformed");
        memory::check(count as usize, "cells of a grid", size_of::<(Content, GridCell)>())?;

        let mut contents = Self { grid, cells: vec![Content::Even(0.0); count as usize], first, size };
        for (origin, side, content) in blocks {
            for (y, z) in (0..side).flat_map(|z| (0..side).map(move |y| (y, z))) {
                let start = contents.index_of(origin - first + IVec3::new(0, y, z));
                contents.cells[start..][..side as usize].fill(content);
            }
        }
        Ok(Some(contents))
    }

    fn index_of(&self, place: IVec3) -> usize {
        ((place.z * self.size.y + place.y) * self.size.x + place.x) as usize
    }

    /// The cell with an index, and the seven after it that its brick reaches into. A bit of the index is each axis.
    fn with_neighbours(&self, index: usize) -> [Content; 8] {
        let index = index as i32;
        let place = IVec3::new(
            index % self.size.x,
            index / self.size.x % self.size.y,
            index / (self.size.x * self.size.y),
        );
        std::array::from_fn(|corner| {
            let neighbour = place + IVec3::from_array([0, 1, 2].map(|axis| corner as i32 >> axis & 1));
            if neighbour.cmplt(self.size).all() {
                self.cells[self.index_of(neighbour)]
            } else {
                Content::Even(0.0)
            }
        })
    }

    /// A cell's greatest value, and its brick unless all its values are that.
    fn brick(&self, index: usize) -> (f32, Option<Vec<u16>>) {
        let around = self.with_neighbours(index);
        if let Content::Even(value) = around[0]
            && around.iter().all(|&content| content == around[0])
        {
            return (value, None);
        }
        let value = |index: u32| {
            let voxel =
                UVec3::new(index % BRICK_SIDE, index / BRICK_SIDE % BRICK_SIDE, index / BRICK_SIDE.pow(2));
            let within = voxel % CELL_VOXELS;
            match around[(voxel / CELL_VOXELS).dot(UVec3::new(1, 2, 4)) as usize] {
                Content::Even(value) => value,
                Content::Leaf(leaf) => {
                    let place = (within.x * CELL_VOXELS + within.y) * CELL_VOXELS + within.z;
                    self.grid.leaves[leaf as usize].values[place as usize]
                }
            }
        };
        let values = Vec::from_iter((0..BRICK_VALUES).map(value));
        let greatest = values.iter().copied().fold(0.0, f32::max);
        let share = |value: &f32| (value / greatest * f32::from(u16::MAX)).round() as u16;
        let is_even = values.iter().all(|&value| value == greatest);
        (greatest, (!is_even).then(|| values.iter().map(share).collect()))
    }
}

pub fn compile(grid: &SparseGrid) -> Result<GridTables, String> {
    let Some(contents) = Contents::new(grid)? else { return Ok(GridTables::default()) };
    memory::check(grid.leaves.len(), "bricks of voxels", BRICK_VALUES as usize * size_of::<u16>())?;
    let count = contents.cells.len();
    let mut cells = Vec::with_capacity(count);
    let mut bricks: Vec<u16> = Vec::new();
    for first in (0..count).step_by(CELLS_AT_ONCE) {
        let indices = first..count.min(first + CELLS_AT_ONCE);
        let made: Vec<_> = indices.into_par_iter().map(|index| contents.brick(index)).collect();
        for (greatest, brick) in made {
            let next = bricks.len() / BRICK_VALUES as usize;
            ensure!(
                next < 2 * MAX_LEAVES,
                "its grid has over {next} blocks of voxels that vary; resample it"
            );
            cells.push(GridCell { brick: if brick.is_some() { next as u32 } else { NONE }, greatest });
            bricks.extend(brick.into_iter().flatten());
        }
    }
    let from_first = DAffine3::from_translation(-(contents.first * LEAF_SIDE).as_dvec3());
    Ok(GridTables {
        cells: cells.into(),
        bricks: bricks.into(),
        size: contents.size.as_uvec3(),
        to_voxels: from_first * grid.from_voxels.inverse(),
    })
}
