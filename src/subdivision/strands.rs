//! Keeps a mesh's strands on its skin once that has been subdivided and displaced, in every pose.

use super::masks::Linear;
use super::piece::Piece;
use super::skin::Skin;
use crate::asset::{Asset, Binding, CurveSegment, Mesh};
use crate::import::groom::{self, Pose, Root, vertices_of};
use crate::layout::SEGMENT_AT_ROOT;
use glam::{DAffine3, Vec3};
use std::ops::Range;

/// The nearest point of some triangles to each strand's root.
fn roots_on(
    triangles: &[[u32; 3]],
    positions: &[Vec3],
    may_shrink: bool,
    curves: &Mesh,
) -> Option<Vec<Root>> {
    let mesh = Mesh { positions: positions.to_vec(), triangles: triangles.to_vec(), ..Mesh::default() };
    let skin = groom::Skin::new(&Asset::of_mesh(mesh, vec![]), Pose::Bind, may_shrink);
    (!skin.is_empty()).then(|| skin.roots(curves, DAffine3::IDENTITY))
}

/// A strand that grows on a skin that has changed.
struct Seat {
    first_segment: CurveSegment,
    vertices: Range<usize>,
    /// The point of the new skin under it.
    root: Root,
    /// The way from that point to its own root, which stays as it is.
    height: Vec3,
}

/// A mesh's skin before and after it was tessellated.
pub struct Reshaping<'a> {
    pub original: &'a Mesh,
    pub piece: &'a Piece,
    /// Where the piece's vertices were before they were displaced.
    pub smooth_positions: &'a [Vec3],
    pub is_subdivided: bool,
}

impl Reshaping<'_> {
    /// `has_changed` tells whether one of the original's triangles was subdivided or displaced.
    fn seats(&self, curves: &Mesh, has_changed: impl Fn(usize) -> bool) -> Option<Vec<Seat>> {
        let Self { original, piece, smooth_positions, is_subdivided } = *self;
        let on_control = roots_on(&original.triangles, &original.positions, is_subdivided, curves)?;
        let on_smooth = roots_on(&piece.mesh.triangles, smooth_positions, false, curves)?;
        let mut seats = Vec::new();
        for ((strand, before), root) in curves.strands().zip(on_control).zip(on_smooth) {
            let has_root = strand[0].kind & SEGMENT_AT_ROOT != 0;
            if has_root && before.is_near && has_changed(piece.sources[root.triangle as usize] as usize) {
                // It was grown on the control mesh or on the limit surface, whichever is nearer.
                let ground = match before.distance < root.distance {
                    true => before.interpolate(original, &original.positions),
                    false => root.interpolate(&piece.mesh, smooth_positions),
                };
                let height = strand[0].centre_line(&curves.positions).0[0].as_vec3() - ground;
                seats.push(Seat { first_segment: strand[0], vertices: vertices_of(strand), root, height });
            }
        }
        Some(seats)
    }

    /// Moves the strands of the original, which `curves` holds, along with the skin under them.
    pub fn carry_strands(&self, curves: &mut Mesh, has_changed: impl Fn(usize) -> bool) {
        let Some(seats) = self.seats(curves, has_changed) else { return };
        let skin = &self.piece.mesh;
        let Mesh { positions, binding, .. } = curves;
        let shift_strands = |positions: &mut [Vec3], skin_positions: &[Vec3]| {
            for Seat { first_segment, vertices, root, height } in &seats {
                let own_root = first_segment.centre_line(positions).0[0].as_vec3();
                let shift = root.interpolate(skin, skin_positions) + height - own_root;
                positions[vertices.clone()].iter_mut().for_each(|position| *position += shift);
            }
        };
        shift_strands(positions, &skin.positions);
        for (key, key_positions) in binding.keys.chunks_mut(positions.len()).enumerate() {
            shift_strands(key_positions, skin.binding.key(key));
        }
        if binding.has_joints() {
            *binding = rebound(binding, &seats, skin);
        }
    }
}

/// The binding in which each strand that moves as one piece takes the terms of the skin under it.
fn rebound(binding: &Binding, seats: &[Seat], skin: &Mesh) -> Binding {
    let mut rebound = Binding::default();
    let keep = |rebound: &mut Binding, end: usize| {
        for vertex in rebound.starts.len().saturating_sub(1)..end {
            rebound.push_blended(binding.terms(vertex), binding.dual_blend(vertex));
        }
    };
    for Seat { vertices, root, .. } in seats {
        if vertices.clone().all(|vertex| binding.terms(vertex).eq(binding.terms(vertices.start))) {
            keep(&mut rebound, vertices.start);
            let mut at_root = Skin::default();
            for (vertex, weight) in root.vertices(skin) {
                at_root.add(&Skin::of_vertex(skin, vertex), weight.into());
            }
            let at_root = at_root.without_normal();
            vertices.clone().for_each(|_| at_root.push_onto(&mut rebound));
        }
    }
    keep(&mut rebound, binding.starts.len() - 1);
    rebound
}
