//! The cage that a fit solves for: its vertices, and which four of them carry each piece.

use super::piece::{ClippedCell, Piece};
use super::refine::WeightedCell;
use crate::cook::cell::LatticePoint;
use crate::cook::{Fragment, MicroMesh};
use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A piece, with the cage vertices that carry it.
#[derive(Clone, Copy)]
pub struct CagedPiece<'a> {
    /// The index of its cell in the tessellation.
    pub cell_index: usize,
    pub clipped: &'a ClippedCell,
    pub piece: &'a Piece,
    pub tet: [u32; 4],
}

/// The vertices of a cage, and the tet of each piece. Pieces of one cell may share a tet.
pub struct Topology<'a> {
    /// The rest positions, in the order of their lattice points. Twins, which are vertices at one point,
    /// therefore rank alike among their neighbours.
    pub vertices: Vec<DVec3>,
    /// The pieces, cell after cell.
    pub pieces: Vec<CagedPiece<'a>>,
}

impl<'a> Topology<'a> {
    /// The topology with one vertex at each corner of the cells, and so with one tet for each cell.
    pub fn unsplit(cells: &'a [WeightedCell]) -> Self {
        let mut corners: Vec<(LatticePoint, DVec3)> = Vec::new();
        for WeightedCell { clipped, .. } in cells {
            if !clipped.pieces.is_empty() {
                corners.extend(clipped.lattice_corners.into_iter().zip(clipped.rest_corners));
            }
        }
        corners.par_sort_unstable_by_key(|&(point, _)| point);
        corners.dedup_by_key(|&mut (point, _)| point);

        let vertex_at = |point: LatticePoint| corners.partition_point(|&(other, _)| other < point) as u32;
        let mut pieces = Vec::new();
        for (cell_index, WeightedCell { clipped, .. }) in cells.iter().enumerate() {
            let tet = clipped.lattice_corners.map(vertex_at);
            pieces.extend(clipped.pieces.iter().map(|piece| CagedPiece { cell_index, clipped, piece, tet }));
        }
        Self { vertices: corners.iter().map(|&(_, position)| position).collect(), pieces }
    }

    fn pieces_by_cell(&self) -> impl Iterator<Item = &[CagedPiece<'a>]> {
        self.pieces.chunk_by(|a, b| a.cell_index == b.cell_index)
    }

    pub fn tet_count(&self) -> usize {
        self.pieces_by_cell().map(|pieces| distinct_tets(pieces).len()).sum()
    }

    /// The cage's tets, sorted by their corners, and the μMesh of each.
    pub fn tets_and_meshes(&self) -> (Vec<[u32; 4]>, Vec<MicroMesh>) {
        let mut all = Vec::new();
        for pieces in self.pieces_by_cell() {
            let tets = distinct_tets(pieces);
            let meshes = share_out_fragments(pieces, &tets);
            all.extend(tets.into_iter().zip(meshes));
        }
        all.sort_unstable_by_key(|&(tet, _)| tet);
        all.into_iter().unzip()
    }
}

/// The tets that these pieces are in, sorted.
fn distinct_tets(pieces: &[CagedPiece]) -> Vec<[u32; 4]> {
    let mut tets: Vec<[u32; 4]> = pieces.iter().map(|piece| piece.tet).collect();
    tets.sort_unstable();
    tets.dedup();
    tets
}

/// Divides one cell's μMesh among its tets. `pieces` are all the cell's.
fn share_out_fragments(pieces: &[CagedPiece], tets: &[[u32; 4]]) -> Vec<MicroMesh> {
    let ClippedCell { micro, piece_of_fragment, .. } = pieces[0].clipped;
    let mut meshes = vec![MicroMesh::default(); tets.len()];
    // This gives a vertex's index in a tet's μMesh, by that tet and its index in the cell's.
    let mut new_indices = FxHashMap::default();
    for (fragment, &piece) in micro.fragments.iter().zip(piece_of_fragment) {
        let tet = tets.partition_point(|tet| *tet < pieces[piece as usize].tet);
        let mesh = &mut meshes[tet];
        let corners = fragment.corners.map(|vertex| {
            *new_indices.entry((tet, vertex)).or_insert_with(|| {
                mesh.vertices.push(micro.vertices[vertex as usize]);
                mesh.vertices.len() as u32 - 1
            })
        });
        mesh.fragments.push(Fragment { corners, source: fragment.source });
    }
    meshes
}
