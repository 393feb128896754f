//! Lays μMeshes end to end, each with its μBVH if software traversal will walk it.

use super::Table;
use super::micromap::Micromaps;
use super::trim::MeshAlpha;
use super::unclip::Unclipped;
use crate::asset::Mesh;
use crate::bvh::{self, Bvh, Costs};
use crate::cook;
use crate::error::Result;
use crate::host_kernels::refit_static_bvh;
use crate::layout::{Bounds, BvhNode, Fragment, FragmentCutout, MicroMesh};
use glam::{DAffine3, Vec3};
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// The arrays of a `layout::MicroMeshSet`.
#[derive(Clone)]
pub struct MicroMeshTables {
    pub meshes: Table<MicroMesh>,
    pub vertices: Table<Vec3>,
    pub fragments: Table<Fragment>,
    pub nodes: Table<BvhNode>,
    pub cutouts: Table<FragmentCutout>,
    /// They are empty unless OptiX builds the μMeshes' BVHs.
    pub micromaps: Micromaps,
    /// Whether any of the μMeshes has alpha.
    pub has_alpha: bool,
}

/// The BVH that each μMesh gets.
#[derive(Clone, Copy, PartialEq)]
pub enum MicroBvh {
    None,
    /// It holds each fragment whole.
    Whole,
    /// It holds only what is not clear, so rays that ignore alpha cannot use it.
    Trimmed,
    /// OptiX builds it, over the fragments that are not wholly clear and their micromaps.
    WithMicromaps,
}

impl MicroBvh {
    pub fn is_software(self) -> bool {
        matches!(self, Self::Whole | Self::Trimmed)
    }
}

/// One μMesh, ready to be laid beside the others.
struct Part<'a> {
    vertices: Cow<'a, [Vec3]>,
    fragments: Cow<'a, [Fragment]>,
    /// The map from a tet's own space. A whole mesh has none.
    to_rest: Option<DAffine3>,
    /// One for each fragment, or none.
    cutouts: Vec<FragmentCutout>,
    /// What a BVH is to hold of each fragment.
    boxes: Vec<Bounds>,
    bvh: Bvh,
    bounds: Bounds,
}

fn reordered<T: Copy>(values: &[T], order: &[u32]) -> Vec<T> {
    order.iter().filter_map(|&index| values.get(index as usize).copied()).collect()
}

impl<'a> Part<'a> {
    fn new(
        vertices: &'a [Vec3],
        fragments: Cow<'a, [Fragment]>,
        to_rest: Option<DAffine3>,
        alpha: &MeshAlpha,
    ) -> Self {
        let corners =
            |fragment: &Fragment| fragment.corners.map(|corner| Bounds::of(vertices[corner as usize]));
        let boxes: Vec<Bounds> =
            fragments.iter().map(|fragment| corners(fragment).into_iter().collect()).collect();
        let bounds = boxes.iter().copied().collect();
        let mut part = Self {
            vertices: vertices.into(),
            fragments,
            to_rest,
            cutouts: Vec::new(),
            boxes,
            bvh: Bvh::default(),
            bounds,
        };
        part.find_cutouts(alpha);
        part
    }

    fn find_cutouts(&mut self, alpha: &MeshAlpha) {
        let cutout = |fragment: &Fragment| {
            let corners = fragment.corners.map(|corner| self.vertices[corner as usize].as_dvec3());
            let at_rest = self.to_rest.map(|map| corners.map(|corner| map.transform_point3(corner)));
            alpha.fragment_cutout(fragment.source, at_rest)
        };
        let has_cutouts =
            alpha.has_cutouts && self.fragments.iter().any(|fragment| alpha.has_alpha(fragment.source));
        self.cutouts = if has_cutouts { self.fragments.par_iter().map(cutout).collect() } else { Vec::new() };
    }

    /// Replaces a tet's fragments by their whole triangles of this mesh, if it can.
    fn unclip(&mut self, mesh: &Mesh, alpha: &MeshAlpha) {
        let whole =
            self.to_rest.and_then(|to_rest| Unclipped::new(mesh, to_rest, &self.fragments, &self.boxes));
        if let Some(Unclipped { vertices, triangles, boxes }) = whole {
            self.vertices = vertices.into();
            self.fragments = triangles.into();
            self.boxes = boxes;
            self.find_cutouts(alpha);
        }
    }

    fn reorder(&mut self, order: &[u32]) {
        self.fragments = reordered(&self.fragments, order).into();
        self.cutouts = reordered(&self.cutouts, order);
    }

    /// Drops the fragments that are wholly clear, and shrinks the boxes of the others to what is not.
    fn trim(&mut self, alpha: &MeshAlpha) {
        if self.cutouts.is_empty() {
            return;
        }
        let item_of = |index: usize| {
            let Fragment { corners, source } = self.fragments[index];
            let positions = corners.map(|corner| self.vertices[corner as usize]);
            Some((index as u32, alpha.trimmed_box(source, &self.cutouts[index], positions)?))
        };
        let (mut order, mut boxes): (Vec<u32>, Vec<Bounds>) =
            (0..self.fragments.len()).into_par_iter().filter_map(item_of).unzip();
        // A μMesh that is wholly clear keeps one point, so that it has bounds.
        if order.is_empty() {
            order.push(0);
            boxes.push(Bounds::of(self.vertices[self.fragments[0].corners[0] as usize]));
        }
        self.reorder(&order);
        self.bounds = boxes.iter().copied().collect();
        self.boxes = boxes;
    }

    fn add_pieces(&mut self, pieces: Vec<Fragment>, boxes: Vec<Bounds>) {
        self.fragments.to_mut().extend(pieces);
        self.boxes.extend(boxes);
        self.bounds = self.boxes.iter().copied().collect();
        // No cutout decides a curve's alpha, so theirs only keep the list in step.
        if !self.cutouts.is_empty() {
            self.cutouts.resize(self.fragments.len(), bytemuck::Zeroable::zeroed());
        }
    }

    /// Builds its BVH, and puts the fragments in the order of that one's items.
    fn build_bvh(&mut self, costs: Costs) {
        self.bvh = bvh::build(&self.boxes, costs);
        let order = std::mem::take(&mut self.bvh.order);
        refit_static_bvh(&mut self.bvh.nodes, &reordered(&self.boxes, &order));
        self.reorder(&order);
    }

    /// Gives it the BVH that is asked for, and frees its boxes.
    fn finish(
        &mut self,
        bvh: MicroBvh,
        unclipped: Option<&Mesh>,
        (pieces, boxes): (Vec<Fragment>, Vec<Bounds>),
        alpha: &MeshAlpha,
    ) {
        if matches!(bvh, MicroBvh::Trimmed | MicroBvh::WithMicromaps) {
            self.trim(alpha);
        }
        if let Some(mesh) = unclipped {
            self.unclip(mesh, alpha);
        }
        let costs = if pieces.len() > self.fragments.len() { Costs::CURVES } else { Costs::TRIANGLES };
        if !pieces.is_empty() {
            self.add_pieces(pieces, boxes);
        }
        if bvh.is_software() {
            self.build_bvh(costs);
        }
        self.boxes = Vec::new();
    }

    /// Lays the vertices out as the fragments first use them, so that neighbours share cache lines.
    fn renumber_vertices(&mut self) {
        let mut new_numbers = vec![None; self.vertices.len()];
        let mut renumbered = Vec::with_capacity(self.vertices.len());
        for corner in self.fragments.to_mut().iter_mut().flat_map(|fragment| &mut fragment.corners) {
            let old_number = *corner as usize;
            *corner = *new_numbers[old_number].get_or_insert_with(|| {
                renumbered.push(self.vertices[old_number]);
                renumbered.len() as u32 - 1
            });
        }
        self.vertices = renumbered.into();
    }
}

impl MicroMeshTables {
    /// The μMeshes of a cage's tets, which may overlap. With `unclipped`, they refer to whole triangles of that mesh.
    pub(super) fn of_cage(
        cage: &cook::Cage,
        micro_meshes: &[cook::MicroMesh],
        bvh: MicroBvh,
        unclipped: Option<&Mesh>,
        alpha: &MeshAlpha,
    ) -> Result<Self> {
        let prepare = |tet: usize| {
            let cook::MicroMesh { vertices, fragments } = &micro_meshes[tet];
            let fragments = Cow::Borrowed(bytemuck::cast_slice(fragments));
            let mut part = Part::new(vertices, fragments, Some(cage.rest_map(tet)), alpha);
            part.finish(bvh, unclipped, Default::default(), alpha);
            if bvh.is_software() {
                part.renumber_vertices();
            }
            part
        };
        let parts: Vec<Part> = (0..micro_meshes.len()).into_par_iter().map(prepare).collect();
        let vertices: Vec<&[Vec3]> = parts.iter().map(|part| &*part.vertices).collect();
        Self::of_parts(&parts, Table::concatenating(&vertices)?, bvh, alpha)
    }

    /// A mesh as one μMesh in its own space, over the very table that has its positions. `pieces` are those of its
    /// curves, with their boxes.
    ///
    /// If each copy is to refit a BVH of its own, the BVH is left in `topology`.
    pub(super) fn of_whole_mesh(
        positions: &Table<Vec3>,
        triangles: &[[u32; 3]],
        pieces: (Vec<Fragment>, Vec<Bounds>),
        bvh: MicroBvh,
        alpha: &MeshAlpha,
        topology: Option<&mut Bvh>,
    ) -> Result<Self> {
        let fragments = triangles.iter().zip(0..).map(|(&corners, source)| Fragment { corners, source });
        let mut part = Part::new(positions, fragments.collect(), None, alpha);
        part.finish(bvh, None, pieces, alpha);
        if let Some(topology) = topology {
            *topology = std::mem::take(&mut part.bvh);
        }
        Self::of_parts(&[part], positions.clone(), bvh, alpha)
    }

    fn of_parts(parts: &[Part], vertices: Table<Vec3>, bvh: MicroBvh, alpha: &MeshAlpha) -> Result<Self> {
        let mut meshes = Vec::with_capacity(parts.len());
        let mut next: MicroMesh = bytemuck::Zeroable::zeroed();
        for part in parts {
            meshes.push(MicroMesh { bounds: part.bounds, ..next });
            next.first_vertex += part.vertices.len() as u32;
            next.first_fragment += part.fragments.len() as u32;
            next.first_cutout += part.cutouts.len() as u32;
            next.first_node += part.bvh.nodes.len() as u32;
        }
        let fragments: Vec<&[Fragment]> = parts.iter().map(|part| &*part.fragments).collect();
        let nodes: Vec<&[BvhNode]> = parts.iter().map(|part| &*part.bvh.nodes).collect();
        let cutouts: Vec<&[FragmentCutout]> = parts.iter().map(|part| &*part.cutouts).collect();
        let mapped_parts = if bvh == MicroBvh::WithMicromaps { parts } else { &[] };
        let mapped = mapped_parts.iter().flat_map(|part| part.fragments.iter().zip(&part.cutouts));
        let mapped: Vec<_> = mapped.map(|(fragment, &record)| (fragment.source, record)).collect();
        let tables = Self {
            micromaps: Micromaps::new(&mapped, alpha),
            cutouts: Table::concatenating(&cutouts)?,
            meshes: meshes.into(),
            vertices,
            fragments: Table::concatenating(&fragments)?,
            nodes: Table::concatenating(&nodes)?,
            has_alpha: false,
        };
        Ok(tables.with_alpha(alpha))
    }

    /// The same geometry, with each μMesh flagged if any of its source triangles may be partly clear.
    pub(super) fn with_alpha(&self, alpha: &MeshAlpha) -> Self {
        let flagged = |(index, &mesh): (usize, &MicroMesh)| {
            let fragments = &self.fragments[self.fragment_range(index)];
            MicroMesh {
                has_alpha: fragments.iter().any(|fragment| alpha.has_alpha(fragment.source)).into(),
                ..mesh
            }
        };
        let meshes: Vec<MicroMesh> = self.meshes.par_iter().enumerate().map(flagged).collect();
        Self {
            has_alpha: meshes.iter().any(|mesh| mesh.has_alpha != 0),
            meshes: meshes.into(),
            ..self.clone()
        }
    }

    /// Where one μMesh's vertices lie.
    pub fn vertex_range(&self, index: usize) -> Range<usize> {
        let end = self.meshes.get(index + 1).map_or(self.vertices.len(), |next| next.first_vertex as usize);
        self.meshes[index].first_vertex as usize..end
    }

    /// Where one μMesh's cutouts lie.
    pub fn cutout_range(&self, index: usize) -> Range<usize> {
        let end = self.meshes.get(index + 1).map_or(self.cutouts.len(), |next| next.first_cutout as usize);
        self.meshes[index].first_cutout as usize..end
    }

    /// Where one μMesh's fragments lie.
    pub fn fragment_range(&self, index: usize) -> Range<usize> {
        let end =
            self.meshes.get(index + 1).map_or(self.fragments.len(), |next| next.first_fragment as usize);
        self.meshes[index].first_fragment as usize..end
    }
}
