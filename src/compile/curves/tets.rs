//! The curves in a cage's tets. Those of one tet run much alike, so its μBVH is turned to lie along them.

use super::piece::{Piece, piece_budget};
use super::widenings;
use crate::asset::{Extent, Mesh};
use crate::bvh::{self, Costs};
use crate::compile::Table;
use crate::cook::{Cage, CurveArc, corner_weights};
use crate::error::Result;
use crate::host_kernels::refit_static_bvh;
use crate::layout::{ARC_STEPS, Bounds, BvhNode, CurveTet, FAR, Fragment};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

/// The steps of the power method, which finds the way that most curves run.
const POWER_STEPS: usize = 12;
/// A ribbon reaches this many radii past a seam, since two tets turn its width differently.
const RIBBON_OVERLAP: f64 = 0.5;

/// The arrays of a `layout::CurveSet` that belong to a cage.
#[derive(Clone, Default)]
pub struct CurveTetTables {
    pub tets: Table<CurveTet>,
    pub pieces: Table<Fragment>,
    pub nodes: Table<BvhNode>,
}

/// The direction that a symmetric matrix stretches most, among those across `other`.
fn principal_axis(matrix: DMat3, other: DVec3) -> Option<DVec3> {
    let across = |vector: DVec3| vector - other * other.dot(vector);
    let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(across);
    let longest = columns.into_iter().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
    (0..POWER_STEPS).try_fold(longest, |axis, _| across(matrix * axis).try_normalize())
}

/// The rotation into a frame whose axes lie along some arcs, as far as they agree.
fn frame_along(mesh: &Mesh, arcs: &[Piece]) -> DMat3 {
    let spread_of = |arc: &Piece| {
        let [start, .., end] = arc.centre_line(mesh).0;
        let chord = end - start;
        DMat3::from_cols(chord * chord.x, chord * chord.y, chord * chord.z)
    };
    let spread: DMat3 = arcs.iter().map(spread_of).sum();
    let first = principal_axis(spread, DVec3::ZERO).unwrap_or(DVec3::X);
    let second =
        principal_axis(spread, first).and_then(|axis| axis.reject_from_normalized(first).try_normalize());
    let second =
        second.filter(|axis| axis.dot(first).abs() < 1e-9).unwrap_or_else(|| first.any_orthonormal_vector());
    DMat3::from_cols(first, second, first.cross(second)).transpose()
}

/// An arc as a piece. A ribbon's is longer wherever a seam has cut it.
fn with_overlap(mesh: &Mesh, arc: &CurveArc, widening: u8) -> Piece {
    let piece = Piece { segment: arc.segment, range: arc.range, widening };
    let segment = piece.segment(mesh);
    if !segment.is_ribbon() {
        return piece;
    }
    let overlap = RIBBON_OVERLAP * piece.radius(mesh) / segment.centre_line(&mesh.positions).length();
    let steps = (overlap * f64::from(ARC_STEPS)).ceil() as u16;
    Piece { range: [arc.range[0].saturating_sub(steps), arc.range[1].saturating_add(steps)], ..piece }
}

/// One tet's curves, before they are laid beside the others'.
struct Part {
    record: CurveTet,
    pieces: Vec<Fragment>,
    nodes: Vec<BvhNode>,
}

impl Part {
    fn new(mesh: &Mesh, to_rest: DAffine3, frame: DMat3, pieces: &[Piece]) -> Self {
        let to_tet = to_rest.inverse();
        let [x, y, z] = [0, 1, 2].map(|row| to_tet.matrix3.row(row));
        let steepness = [x, x - y, y - z, z].map(DVec3::length).into_iter().fold(0.0, f64::max);
        let overhang_of = |piece: &Piece| {
            let weights = piece
                .centre_line(mesh)
                .0
                .map(|point| corner_weights(to_tet.transform_point3(point).as_vec3()));
            let width = if piece.segment(mesh).is_ribbon() { piece.radius(mesh) * steepness } else { 0.0 };
            width as f32 - weights.as_flattened().iter().copied().fold(FAR, f32::min)
        };

        // A tet whose strands a level has all left out is a point that no ray enters.
        let corners = pieces.iter().flat_map(|piece| piece.corners(mesh, frame));
        let extent: Extent = corners.chain(pieces.is_empty().then(|| frame * to_rest.translation)).collect();
        let boxes = Vec::from_iter(pieces.iter().map(|piece| piece.bounds(mesh, frame, extent.centre())));
        let from_frame = DAffine3::from_mat3(frame.transpose()) * DAffine3::from_translation(extent.centre());
        let record = CurveTet {
            to_tet: to_tet.into(),
            frame_to_tet: (to_tet * from_frame).into(),
            half_size: (extent.size() / 2.0).as_vec3(),
            greatest_radius: pieces.iter().map(|piece| piece.radius(mesh)).fold(0.0, f64::max) as f32,
            overhang: pieces.iter().map(overhang_of).fold(-1.0, f32::max),
            steepness: steepness as f32,
            first_node: 0,
            first_piece: 0,
        };

        let mut bvh = bvh::build(&boxes, Costs::CURVES);
        let ordered: Vec<Bounds> = bvh.order.iter().map(|&index| boxes[index as usize]).collect();
        refit_static_bvh(&mut bvh.nodes, &ordered);
        let pieces = bvh.order.iter().map(|&index| pieces[index as usize].record(mesh)).collect();
        Self { record, pieces, nodes: bvh.nodes }
    }
}

impl CurveTetTables {
    /// The curves in a cage's `curve_tets`, at a level of their strands.
    pub fn new(cage: &Cage, mesh: &Mesh, level: u8) -> Result<Self> {
        let widenings = widenings(mesh, level);
        let mut arcs_of_tets: Vec<Vec<Piece>> = vec![Vec::new(); cage.curve_tets.len()];
        for arc in &cage.arcs {
            let kept = widenings[arc.segment as usize].map(|widening| with_overlap(mesh, arc, widening));
            arcs_of_tets[arc.tet as usize - cage.curve_tets.start].extend(kept);
        }

        let framed = |arcs: &Vec<Piece>| {
            let frame = frame_along(mesh, arcs);
            (frame, arcs.iter().map(|arc| arc.slack(mesh, frame)).sum::<f64>())
        };
        let (frames, slacks): (Vec<DMat3>, Vec<f64>) = arcs_of_tets.par_iter().map(framed).unzip();
        let slack = slacks.iter().sum::<f64>() / piece_budget(arcs_of_tets.iter().map(Vec::len).sum()) as f64;
        let part = |((arcs, frame), tet): ((Vec<Piece>, DMat3), usize)| {
            let mut pieces = Vec::new();
            arcs.iter().for_each(|arc| arc.cut(mesh, frame, slack, &mut pieces));
            Part::new(mesh, cage.rest_map(tet), frame, &pieces)
        };
        let parts: Vec<Part> =
            arcs_of_tets.into_par_iter().zip(frames).zip(cage.curve_tets.clone()).map(part).collect();

        let mut tets = Vec::with_capacity(parts.len());
        let mut first_node = 0;
        let mut first_piece = 0;
        for part in &parts {
            tets.push(CurveTet { first_node, first_piece, ..part.record });
            first_node += part.nodes.len() as u32;
            first_piece += part.pieces.len() as u32;
        }
        Ok(Self {
            tets: tets.into(),
            pieces: Table::concatenating(&Vec::from_iter(parts.iter().map(|part| &*part.pieces)))?,
            nodes: Table::concatenating(&Vec::from_iter(parts.iter().map(|part| &*part.nodes)))?,
        })
    }
}

impl CurveTet {
    /// The box around its curves at rest.
    pub fn bounds_at_rest(&self, to_rest: DAffine3) -> Bounds {
        let crate::layout::Affine { x, y, z, origin } = self.frame_to_tet;
        let from_frame = to_rest * DAffine3::from_cols(x.into(), y.into(), z.into(), origin.into());
        let in_frame = Extent { low: -self.half_size.as_dvec3(), high: self.half_size.as_dvec3() };
        in_frame
            .corners()
            .into_iter()
            .map(|corner| Bounds::of(from_frame.transform_point3(corner).as_vec3()))
            .collect()
    }
}
