//! Walks an OpenVDB tree: a root, nodes of 32³ and of 16³ children, and leaves of 8³ voxels.
//!
//! A file has all of a tree's nodes first, and then the values of its leaves in the same order.

use super::archive::OpenGrid;
use super::values::Mask;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::memory;
use glam::{DAffine3, IVec3};

pub const LEAF_SIDE: i32 = 8;
const LEAF_VOXELS: usize = 512;
/// The most leaves and tiles in a grid. That many leaves have 2³¹ voxels.
pub const MAX_LEAVES: usize = 1 << 22;
/// For each level of nodes from the top: the children along a side, and the voxels along a child's side.
const LEVELS: [(i32, i32); 2] = [(32, 128), (16, LEAF_SIDE)];
const ROOT_CHILD_SIDE: i32 = 4096;
/// No voxel is farther from the origin than this, so that sums of indices cannot overflow.
const MAX_INDEX: i32 = 1 << 30;

/// A cube of voxels with values of their own.
pub struct Leaf {
    pub origin: IVec3,
    /// Z runs fastest, and X slowest.
    pub values: Vec<f32>,
}

/// A cube of voxels that have one value.
pub struct Tile {
    pub origin: IVec3,
    pub side: i32,
    pub value: f32,
}

/// The parts of a grid that are not zero. No value is negative.
pub struct SparseGrid {
    /// The map from a voxel's index to its centre.
    pub from_voxels: DAffine3,
    pub leaves: Vec<Leaf>,
    pub tiles: Vec<Tile>,
}

/// A walk through one tree.
struct Walk<'a> {
    grid: &'a OpenGrid<'a>,
    cursor: Cursor<'a>,
    background: f32,
    leaf_origins: Vec<IVec3>,
    tiles: Vec<Tile>,
}

impl Walk<'_> {
    /// The density that a stored value stands for. A level set's rises over one voxel inside its surface.
    fn density(&self, value: f32) -> Result<f32, String> {
        ensure!(value.is_finite(), "it has the value {value}");
        Ok(match self.grid.is_level_set {
            true => (0.5 - value / self.grid.from_voxels.x_axis.length() as f32).clamp(0.0, 1.0),
            false => value.max(0.0),
        })
    }

    fn check_count(&self) -> Result<(), String> {
        let count = self.leaf_origins.len() + self.tiles.len();
        ensure!(
            count < MAX_LEAVES,
            "it has over {MAX_LEAVES} blocks of voxels, which is the limit; resample it"
        );
        Ok(())
    }

    fn add_tile(&mut self, origin: IVec3, side: i32, value: f32, is_active: bool) -> Result<(), String> {
        let is_background = !is_active && value == self.background;
        let value = self.density(value)?;
        if value > 0.0 && !is_background {
            self.check_count()?;
            self.tiles.push(Tile { origin, side, value });
        }
        Ok(())
    }

    fn read_root_origin(&mut self) -> Result<IVec3, String> {
        let origin: IVec3 = bytemuck::pod_read_unaligned(self.cursor.bytes(size_of::<IVec3>())?);
        let is_sound = |index: i32| index % ROOT_CHILD_SIDE == 0 && (-MAX_INDEX..MAX_INDEX).contains(&index);
        ensure!(origin.to_array().into_iter().all(is_sound), "{}", cut_off());
        Ok(origin)
    }

    fn read_root(&mut self) -> Result<(), String> {
        let _buffers = self.cursor.integer(size_of::<u32>())?;
        self.background = self.grid.encoding.read_one(&mut self.cursor)?;
        let tiles = self.cursor.integer(size_of::<u32>())?;
        let children = self.cursor.integer(size_of::<u32>())?;
        for _ in 0..tiles {
            let origin = self.read_root_origin()?;
            let value = self.grid.encoding.read_one(&mut self.cursor)?;
            let is_active = self.cursor.integer(1)? != 0;
            self.add_tile(origin, ROOT_CHILD_SIDE, value, is_active)?;
        }
        for _ in 0..children {
            let origin = self.read_root_origin()?;
            self.read_node(origin, 0)?;
        }
        Ok(())
    }

    fn read_node(&mut self, origin: IVec3, level: usize) -> Result<(), String> {
        let Some(&(side, child_side)) = LEVELS.get(level) else {
            self.check_count()?;
            self.leaf_origins.push(origin);
            return Mask::read(&mut self.cursor, LEAF_VOXELS).map(drop);
        };
        let count = side.pow(3) as usize;
        let children = Mask::read(&mut self.cursor, count)?;
        let active = Mask::read(&mut self.cursor, count)?;
        let values = self.grid.encoding.read_node(&mut self.cursor, active, self.background)?;
        for (index, value) in values.into_iter().enumerate() {
            let place = index as i32;
            let child_origin =
                origin + IVec3::new(place / (side * side), place / side % side, place % side) * child_side;
            if children.has(index) {
                self.read_node(child_origin, level + 1)?;
            } else {
                self.add_tile(child_origin, child_side, value, active.has(index))?;
            }
        }
        Ok(())
    }

    fn read_leaf(&mut self, origin: IVec3) -> Result<Leaf, String> {
        let active = Mask::read(&mut self.cursor, LEAF_VOXELS)?;
        let mut values = self.grid.encoding.read_node(&mut self.cursor, active, self.background)?;
        for (index, value) in values.iter_mut().enumerate() {
            let is_background = !active.has(index) && *value == self.background;
            *value = if is_background { 0.0 } else { self.density(*value)? };
        }
        Ok(Leaf { origin, values })
    }
}

pub fn read(grid: &OpenGrid) -> Result<SparseGrid, String> {
    let mut walk =
        Walk { grid, cursor: Cursor(grid.tree), background: 0.0, leaf_origins: vec![], tiles: vec![] };
    walk.read_root()?;
    memory::check(walk.leaf_origins.len(), "blocks of voxels", LEAF_VOXELS * size_of::<f32>())?;

    let mut leaves = Vec::new();
    for origin in std::mem::take(&mut walk.leaf_origins) {
        let leaf = walk.read_leaf(origin)?;
        if leaf.values.iter().any(|&value| value > 0.0) {
            leaves.push(leaf);
        }
    }
    Ok(SparseGrid { from_voxels: grid.from_voxels, leaves, tiles: walk.tiles })
}
