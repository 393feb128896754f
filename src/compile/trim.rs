//! Finds where each fragment lies in its alpha map, and the box around what is not clear of it.
//!
//! A BVH holds that box in place of the fragment's own, and leaves out a fragment that is wholly clear. No triangle
//! changes, so no seam can open and the picture stays the same. Several smaller boxes for each fragment are no faster.

use super::cutout::{CellMap, Opacity};
use crate::asset::Mesh;
use crate::layout::{
    Bounds, CELL_MIXED, CELL_OPAQUE, FragmentCutout, NONE, SOURCE_CURVE, SOURCE_SEGMENT_BITS,
};
use bytemuck::Zeroable;
use glam::{DVec3, UVec2, Vec2, Vec3};

/// Boxes are grown by this share of their fragment's reach, which covers the rounding of the cuts.
const CUT_ROUNDING: f32 = 4e-6;

/// A corner of a part of a fragment.
#[derive(Clone, Copy)]
struct Corner {
    /// Its place in the map, in blocks.
    block: Vec2,
    position: Vec3,
}

/// The part of a convex polygon where `side * (block[axis] - limit)` is not negative (Sutherland and Hodgman).
fn clip(polygon: &[Corner], axis: usize, limit: u32, side: f32) -> Vec<Corner> {
    let height = |corner: &Corner| side * (corner.block[axis] - limit as f32);
    let mut kept = Vec::with_capacity(polygon.len() + 1);
    for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        if height(from) >= 0.0 {
            kept.push(*from);
        }
        if (height(from) < 0.0) != (height(to) < 0.0) {
            let share = height(from) / (height(from) - height(to));
            let position = from.position.lerp(to.position, share);
            kept.push(Corner { block: from.block.lerp(to.block, share), position });
        }
    }
    kept
}

/// A rectangle of blocks, which ends before `high`.
#[derive(Clone, Copy)]
struct Rectangle {
    low: UVec2,
    high: UVec2,
}

impl Rectangle {
    /// The blocks that a polygon reaches, less the rows and columns at their sides that are clear. `None` if all are.
    fn around_cover(polygon: &[Corner], map: &CellMap) -> Option<Self> {
        let blocks = || polygon.iter().map(|corner| corner.block.as_uvec2());
        let mut low = blocks().reduce(UVec2::min)?;
        let mut high = (blocks().reduce(UVec2::max)? + 1).min(map.blocks);
        if !low.cmplt(high).all() || map.covered_blocks(low, high) == 0 {
            return None;
        }
        let covered = map.covered_blocks(low, high);
        for step in UVec2::AXES {
            while map.covered_blocks(low + step, high) == covered {
                low += step;
            }
            while map.covered_blocks(low, high - step) == covered {
                high -= step;
            }
        }
        Some(Self { low, high })
    }

    fn clip(self, polygon: &[Corner]) -> Vec<Corner> {
        let between = |polygon: &[Corner], axis| {
            clip(&clip(polygon, axis, self.low[axis], 1.0), axis, self.high[axis], -1.0)
        };
        between(&between(polygon, 0), 1)
    }
}

impl FragmentCutout {
    /// The fragment's corners, in cells.
    pub(super) fn corners(&self) -> [Vec2; 3] {
        [self.corner, self.corner + self.edges[0], self.corner + self.edges[1]]
    }
}

/// A mesh, with what is known of its materials' alpha.
pub struct MeshAlpha<'a> {
    mesh: &'a Mesh,
    opacities: &'a [Opacity],
    /// The index in the scene of its model's first material.
    first_material: u32,
    /// Whether a `Cutout` decides the alpha of any of its triangles.
    pub has_cutouts: bool,
}

impl<'a> MeshAlpha<'a> {
    pub fn new(mesh: &'a Mesh, opacities: &'a [Opacity], first_material: u32) -> Self {
        let has_cutouts = opacities.iter().any(Opacity::is_cutout)
            && !mesh.uvs.is_empty()
            && mesh.colors.iter().all(|&[.., alpha]| alpha == u16::MAX)
            && mesh.materials.iter().any(|&material| opacities[material as usize].is_cutout());
        Self { mesh, opacities, first_material, has_cutouts }
    }

    fn opacity(&self, source: u32) -> &Opacity {
        let material = match source & SOURCE_CURVE {
            0 => self.mesh.materials[source as usize],
            _ => self.mesh.segments[(source & SOURCE_SEGMENT_BITS) as usize].material,
        };
        &self.opacities[material as usize]
    }

    /// Whether any of its curves may be partly clear.
    pub fn of_any_curve(&self) -> bool {
        (0..self.mesh.segments.len() as u32).any(|segment| self.has_alpha(SOURCE_CURVE | segment))
    }

    /// Whether a source triangle or segment may be partly clear.
    pub fn has_alpha(&self, source: u32) -> bool {
        !matches!(self.opacity(source), Opacity::Opaque)
    }

    fn source_uvs(&self, source: u32) -> [Vec2; 3] {
        self.mesh.triangles[source as usize].map(|vertex| self.mesh.uvs[vertex as usize])
    }

    /// The record of a fragment of this source triangle, whose corners rest at these points. `None` means the whole triangle.
    pub fn fragment_cutout(&self, source: u32, at_rest: Option<[DVec3; 3]>) -> FragmentCutout {
        let constant = |cell| FragmentCutout { material: NONE, cell, ..Zeroable::zeroed() };
        let cutout = match self.opacity(source) {
            Opacity::Opaque => return constant(CELL_OPAQUE),
            Opacity::Unknown => return constant(CELL_MIXED),
            Opacity::Cutout(cutout) => cutout,
        };
        let uvs =
            at_rest.map_or(self.source_uvs(source), |points| points.map(|point| self.uv_at(source, point)));
        let Some([corner, second, third]) = cutout.corners_in_cells(uvs) else { return constant(CELL_MIXED) };
        let material = self.first_material + self.mesh.materials[source as usize];
        FragmentCutout { corner, edges: [second - corner, third - corner], material, cell: CELL_MIXED }
    }

    /// The texture coordinates of a point of a source triangle. They are not finite if that has no area.
    fn uv_at(&self, source: u32, point: DVec3) -> Vec2 {
        let [a, b, c] = self.mesh.corners(source as usize);
        let normal = (b - a).cross(c - a);
        let weights = [(point - a).cross(c - a), (b - a).cross(point - a)]
            .map(|area| area.dot(normal) / normal.length_squared());
        let [first, second, third] = self.source_uvs(source).map(|uv| uv.as_dvec2());
        (first + (second - first) * weights[0] + (third - first) * weights[1]).as_vec2()
    }

    /// The cells that a fragment with this record lies in, unless it is all of one kind.
    pub fn cells(&self, source: u32, record: &FragmentCutout) -> Option<&CellMap> {
        match self.opacity(source) {
            Opacity::Cutout(cutout) if record.material != NONE => Some(&cutout.cells),
            _ => None,
        }
    }

    /// The box around what is not clear of a fragment, which has this record and these corners in its μMesh.
    pub fn trimmed_box(&self, source: u32, record: &FragmentCutout, positions: [Vec3; 3]) -> Option<Bounds> {
        let whole: Bounds = positions.into_iter().map(Bounds::of).collect();
        let Some(map) = self.cells(source, record) else { return Some(whole) };
        let polygon: [Corner; 3] = std::array::from_fn(|corner| Corner {
            block: record.corners()[corner] / map.block_side as f32,
            position: positions[corner],
        });

        let part = Rectangle::around_cover(&polygon, map)?.clip(&polygon);
        let Bounds { low, high } = part.iter().map(|corner| Bounds::of(corner.position)).collect();
        let margin = CUT_ROUNDING * whole.low.abs().max(whole.high.abs()).max_element();
        let grown = Bounds { low: (low - margin).max(whole.low), high: (high + margin).min(whole.high) };
        (!part.is_empty()).then_some(grown)
    }
}
