//! Compiles a shape's curves to pieces: those of a whole mesh, or those in each tet of a cage.

mod piece;
mod tets;

pub use piece::piece_budget;
pub use tets::CurveTetTables;

use crate::asset::{CurveSegment, Mesh};
use crate::cook::Thinning;
use crate::layout::{ARC_STEPS, Bounds, Fragment};
use glam::{DMat3, DVec3};
use piece::Piece;
use rayon::prelude::*;

/// The arcs that one task cuts.
const ARCS_PER_TASK: usize = 4096;

/// For each segment, how often a level doubles its width, or `None` if that leaves it out.
fn widenings(mesh: &Mesh, level: u8) -> Vec<Option<u8>> {
    let thinning = Thinning::new(mesh, level);
    let of_strand = |strand: &[CurveSegment]| {
        std::iter::repeat_n(thinning.widening(strand).map(|doublings| doublings as u8), strand.len())
    };
    mesh.segments.par_chunk_by(|a, b| a.strand == b.strand).flat_map_iter(of_strand).collect()
}

/// The pieces of a mesh that has no cage, at a level of its strands, and their boxes.
pub fn pieces_of_mesh(mesh: &Mesh, level: u8) -> (Vec<Fragment>, Vec<Bounds>) {
    let whole = |(widening, segment): (Option<u8>, u32)| {
        Some(Piece { segment, range: [0, ARC_STEPS as u16], widening: widening? })
    };
    let arcs = Vec::from_iter(widenings(mesh, level).into_iter().zip(0..).filter_map(whole));
    let slack_of = |arcs: &[Piece]| arcs.iter().map(|arc| arc.slack(mesh, DMat3::IDENTITY)).sum::<f64>();
    let slacks: Vec<f64> = arcs.par_chunks(ARCS_PER_TASK).map(slack_of).collect();
    let slack = slacks.iter().sum::<f64>() / piece_budget(arcs.len()) as f64;

    let cut = |arcs: &[Piece]| {
        let mut pieces = Vec::new();
        arcs.iter().for_each(|arc| arc.cut(mesh, DMat3::IDENTITY, slack, &mut pieces));
        pieces
    };
    let pieces: Vec<Piece> = arcs.par_chunks(ARCS_PER_TASK).flat_map_iter(cut).collect();
    pieces
        .par_iter()
        .map(|piece| (piece.record(mesh), piece.bounds(mesh, DMat3::IDENTITY, DVec3::ZERO)))
        .unzip()
}
