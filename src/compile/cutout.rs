//! Sorts an alpha map into what is clear, what is opaque, and the outline between them.
//!
//! A cell is the square between the centres of four texels, so those four decide all that filtering can give in it.
//! There is one more cell than texels each way, and cell coordinates are texel coordinates plus a half.

use super::Table;
use super::mip_map::MipMap;
use crate::layout::{self, CELL_BITS, CELL_CLEAR, CELL_MIXED, CELL_OPAQUE, CELLS_PER_WORD};
use glam::{Affine2, UVec2, Vec2};
use rayon::prelude::*;
use std::sync::Arc;

/// The longer side of a map has at most this many blocks of cells.
const MOST_BLOCKS: u32 = 256;
/// A triangle may reach this many texels past a tile of the texture, and still count as within it.
const TILE_SLACK: f32 = 0.25;

/// All that decides a map's cells, beside its texels.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CellRule {
    /// A texel is clear if its alpha's byte is below the first of these, and opaque if it is at least the second.
    thresholds: [u16; 2],
    wrap: [u32; 2],
}

impl CellRule {
    /// The rule for a masked or blended material, whose base colour has this texture.
    pub fn new(material: &layout::Material, texture: &layout::Texture) -> Self {
        let bytes_that_fail = |passes: &dyn Fn(f32) -> bool| {
            (0..=u8::MAX).take_while(|&byte| !passes(material.alpha * (f32::from(byte) / 255.0))).count()
                as u16
        };
        let thresholds = if material.alpha_mode == layout::ALPHA_MASK {
            [bytes_that_fail(&|alpha| alpha >= material.alpha_cutoff); 2]
        } else {
            [bytes_that_fail(&|alpha| alpha > 0.0), bytes_that_fail(&|alpha| alpha >= 1.0)]
        };
        Self { thresholds, wrap: texture.wrap }
    }

    fn cell(&self, image: &MipMap, texels: &[u32], [column, row]: [u32; 2]) -> u32 {
        let [left, right] = texels_around(column, image.width, self.wrap[0]);
        let alphas = texels_around(row, image.height, self.wrap[1]).map(|y| {
            [left, right].map(|x| u16::from(texels[(y * image.width + x) as usize].to_ne_bytes()[3]))
        });
        let [clear_below, opaque_from] = self.thresholds;
        if alphas.as_flattened().iter().all(|&alpha| alpha < clear_below) {
            CELL_CLEAR
        } else if alphas.as_flattened().iter().all(|&alpha| alpha >= opaque_from) {
            CELL_OPAQUE
        } else {
            CELL_MIXED
        }
    }
}

/// The two texels of a row that a cell lies between.
fn texels_around(cell: u32, texels: u32, wrap: u32) -> [u32; 2] {
    if wrap == layout::WRAP_REPEAT {
        [(cell + texels - 1) % texels, cell % texels]
    } else {
        [cell.saturating_sub(1), cell.min(texels - 1)]
    }
}

/// The cells of one alpha map.
pub struct CellMap {
    /// Their `CELL_` kinds, row after row, packed into words.
    pub words: Table<u32>,
    /// The columns and the rows.
    pub size: UVec2,
    /// How many cells a block has along each side.
    pub block_side: u32,
    /// The columns and the rows of blocks.
    pub blocks: UVec2,
    /// The blocks that are not wholly clear, and those that are not wholly opaque.
    covered: BlockCounts,
    holed: BlockCounts,
}

/// A summed-area table of some of a map's blocks. Its first row and column are zero.
struct BlockCounts {
    sums: Vec<u32>,
    stride: u32,
}

impl BlockCounts {
    /// Counts the blocks for which `counts` holds, given a block's column and row.
    fn new(blocks: UVec2, counts: impl Fn(UVec2) -> bool + Sync) -> Self {
        let of_index = |block: u32| counts(UVec2::new(block % blocks.x, block / blocks.x));
        let counted: Vec<bool> = (0..blocks.element_product()).into_par_iter().map(of_index).collect();
        let stride = blocks.x + 1;
        let mut sums = vec![0; stride as usize];
        for row in counted.chunks(blocks.x as usize) {
            sums.push(0);
            let mut in_row = 0;
            for &is_counted in row {
                in_row += u32::from(is_counted);
                sums.push(in_row + sums[sums.len() - stride as usize]);
            }
        }
        Self { sums, stride }
    }

    /// The count from `low` up to `high`, but not including that.
    fn within(&self, low: UVec2, high: UVec2) -> u32 {
        let sum = |x: u32, y: u32| self.sums[(y * self.stride + x) as usize];
        sum(high.x, high.y) + sum(low.x, low.y) - sum(low.x, high.y) - sum(high.x, low.y)
    }
}

impl CellMap {
    pub fn new(image: &MipMap, rule: CellRule) -> Self {
        let size = UVec2::new(image.width, image.height) + 1;
        let texels = &*image.texels;
        let word = |index: u32| {
            let cells = (index * CELLS_PER_WORD..size.element_product()).take(CELLS_PER_WORD as usize);
            let kinds = cells.map(|cell| rule.cell(image, texels, [cell % size.x, cell / size.x]));
            kinds.zip(0..).fold(0, |word, (kind, place)| word | kind << (place * CELL_BITS))
        };
        let words: Vec<u32> =
            (0..size.element_product().div_ceil(CELLS_PER_WORD)).into_par_iter().map(word).collect();

        let block_side = size.max_element().div_ceil(MOST_BLOCKS);
        let blocks = size.map(|side| side.div_ceil(block_side));
        let kind_of = |cell: u32| {
            let bits = words[(cell / CELLS_PER_WORD) as usize] >> (cell % CELLS_PER_WORD * CELL_BITS);
            bits % (1 << CELL_BITS)
        };
        let is_wholly = |kind: u32, block: UVec2| {
            let low = block * block_side;
            let high = (low + block_side).min(size);
            (low.y..high.y).all(|row| (low.x..high.x).all(|column| kind_of(row * size.x + column) == kind))
        };
        let covered = BlockCounts::new(blocks, |block| !is_wholly(CELL_CLEAR, block));
        let holed = BlockCounts::new(blocks, |block| !is_wholly(CELL_OPAQUE, block));
        Self { words: words.into(), size, block_side, blocks, covered, holed }
    }

    /// How many blocks from `low` up to `high`, but not including that, are not wholly clear.
    pub fn covered_blocks(&self, low: UVec2, high: UVec2) -> u32 {
        self.covered.within(low, high)
    }

    /// The kind that all the blocks around a triangle share, or else `CELL_MIXED`. Its corners are in cells.
    pub fn kind_around(&self, [a, b, c]: [Vec2; 3]) -> u32 {
        let block_of = |cell: Vec2| (cell / self.block_side as f32).as_uvec2().min(self.blocks - 1);
        let low = block_of(a.min(b).min(c));
        let high = block_of(a.max(b).max(c)) + 1;
        if self.covered.within(low, high) == 0 {
            CELL_CLEAR
        } else if self.holed.within(low, high) == 0 {
            CELL_OPAQUE
        } else {
            CELL_MIXED
        }
    }
}

/// A map's cells, as one material lays them on a mesh.
#[derive(Clone)]
pub struct Cutout {
    pub cells: Arc<CellMap>,
    /// The map from the mesh's texture coordinates to the texture's.
    pub transform: Affine2,
    pub wrap: [u32; 2],
}

impl PartialEq for Cutout {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cells, &other.cells) && (self.transform, self.wrap) == (other.transform, other.wrap)
    }
}

impl Cutout {
    /// The cell coordinates of a triangle's corners, unless it crosses an edge of the texture.
    pub fn corners_in_cells(&self, uvs: [Vec2; 3]) -> Option<[Vec2; 3]> {
        let mut corners = uvs.map(|uv| self.transform.transform_point2(uv));
        let middle = corners.iter().sum::<Vec2>() / 3.0;
        for axis in 0..2 {
            let texels = (self.cells.size[axis] - 1) as f32;
            let tile = if self.wrap[axis] == layout::WRAP_CLAMP { 0.0 } else { middle[axis].floor() };
            let is_mirrored = self.wrap[axis] == layout::WRAP_MIRROR && tile.rem_euclid(2.0) == 1.0;
            for corner in &mut corners {
                let in_tile = corner[axis] - tile;
                let texel = texels * if is_mirrored { 1.0 - in_tile } else { in_tile };
                if !(-TILE_SLACK..=texels + TILE_SLACK).contains(&texel) {
                    return None;
                }
                corner[axis] = texel + 0.5;
            }
        }
        Some(corners)
    }
}

/// What is known of a material's alpha before any ray is traced.
#[derive(Clone, PartialEq)]
pub enum Opacity {
    Opaque,
    /// One map decides it.
    Cutout(Cutout),
    /// Each hit needs the whole alpha test.
    Unknown,
}

impl Opacity {
    pub fn is_cutout(&self) -> bool {
        matches!(self, Self::Cutout(_))
    }
}
