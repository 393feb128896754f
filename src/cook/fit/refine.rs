//! Halves cells, and as many around them as it takes to leave no corner hanging on a neighbour's edge.

use super::piece::Cut;
use crate::cook::cell::{Cell, Rounded, Site};
use crate::cook::grid::Grid;
use crate::cook::motion::Motion;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// No cell is finer than one of this many along the grid. The clipper's integers hold eight times as many.
const FINEST: u32 = 4096;

pub struct Cutter<'a> {
    pub grid: &'a Grid,
    pub rounded: &'a Rounded<'a>,
    pub motion: &'a Motion<'a>,
}

/// A cut, and what the fit has learnt about it.
#[derive(Clone)]
pub struct Leaf {
    pub cut: Arc<Cut>,
    /// Multiplies its errors' weight.
    pub emphasis: f64,
}

/// A conforming tet mesh.
#[derive(Clone)]
pub struct Leaves {
    pub all: Vec<Leaf>,
    /// Every corner that halving has added.
    added: FxHashSet<Site>,
}

impl Cutter<'_> {
    fn cut(&self, cell: Cell) -> Option<Arc<Cut>> {
        Cut::of(cell, self.grid, self.rounded, self.motion).map(Arc::new)
    }

    pub fn start(&self) -> Leaves {
        let cuts = self.grid.occupied(self.rounded).into_par_iter().filter_map(|cell| self.cut(cell));
        Leaves { all: cuts.map(|cut| Leaf { cut, emphasis: 1.0 }).collect(), added: FxHashSet::default() }
    }

    pub fn can_halve(&self, leaf: &Leaf) -> bool {
        self.grid.cells().iter().all(|count| count << (leaf.cut.cell.depth / 3 + 1) <= FINEST)
    }

    /// `chosen` holds indices of leaves.
    pub fn refine(&self, leaves: &mut Leaves, chosen: &[usize]) {
        leaves.added.extend(chosen.iter().map(|&leaf| leaves.all[leaf].cut.cell.midpoint()));
        loop {
            let hangs =
                |leaf: &Leaf| leaf.cut.cell.edge_midpoints().iter().any(|site| leaves.added.contains(site));
            let (halved, kept): (Vec<Leaf>, Vec<Leaf>) =
                std::mem::take(&mut leaves.all).into_par_iter().partition(hangs);
            leaves.all = kept;
            if halved.is_empty() {
                return;
            }
            leaves.added.extend(halved.iter().map(|leaf| leaf.cut.cell.midpoint()));
            let halves = halved
                .par_iter()
                .flat_map(|leaf| leaf.cut.cell.halves(self.rounded).map(|cell| (cell, leaf)));
            leaves.all.par_extend(halves.filter_map(|(cell, parent)| {
                Some(Leaf { cut: self.cut(cell)?, emphasis: parent.emphasis.sqrt() })
            }));
        }
    }
}
