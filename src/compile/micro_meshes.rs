//! Lays μMeshes end to end, each with its μBVH if software traversal will walk it.

use super::Table;
use crate::bvh::{self, Bvh, Costs};
use crate::cook;
use crate::error::Result;
use crate::host_kernels::refit_static_bvh;
use crate::layout::{Bounds, BvhNode, Fragment, MicroMesh};
use glam::Vec3;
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
    /// Whether any of the μMeshes has alpha.
    pub has_alpha: bool,
}

/// The BVH that a whole mesh gets.
pub enum MicroBvh<'a> {
    None,
    Static,
    /// Each copy refits its own, so only the topology is built, and is left here.
    ForEachCopy(&'a mut Bvh),
}

/// One μMesh, ready to be laid beside the others.
struct Part<'a> {
    vertices: Cow<'a, [Vec3]>,
    fragments: Cow<'a, [Fragment]>,
    bvh: Bvh,
    bounds: Bounds,
}

impl<'a> Part<'a> {
    /// With a BVH, the fragments come in the order of its items.
    fn new(vertices: &'a [Vec3], fragments: Cow<'a, [Fragment]>, with_bvh: bool) -> Self {
        let bounds_of = |fragment: &Fragment| {
            fragment.corners.iter().map(|&corner| Bounds::of(vertices[corner as usize])).collect()
        };
        let boxes: Vec<Bounds> = fragments.iter().map(bounds_of).collect();
        let bounds = boxes.iter().copied().collect();
        if !with_bvh {
            return Self { vertices: vertices.into(), fragments, bvh: Bvh::default(), bounds };
        }
        let mut bvh = bvh::build(&boxes, Costs::TRIANGLES);
        let order = std::mem::take(&mut bvh.order);
        let fragments = order.into_iter().map(|index| fragments[index as usize]).collect();
        Self { vertices: vertices.into(), fragments, bvh, bounds }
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

    fn refit(&mut self) {
        refit_static_bvh(&mut self.bvh.nodes, &self.vertices, &self.fragments);
    }
}

impl MicroMeshTables {
    /// A cage's μMeshes. None is flagged as having alpha yet.
    pub(super) fn of_cage(micro_meshes: &[cook::MicroMesh], with_bvh: bool) -> Result<Self> {
        fn prepare(micro_mesh: &cook::MicroMesh, with_bvh: bool) -> Part<'_> {
            let fragments = Cow::Borrowed(bytemuck::cast_slice(&micro_mesh.fragments));
            let mut part = Part::new(&micro_mesh.vertices, fragments, with_bvh);
            if with_bvh {
                part.renumber_vertices();
                part.refit();
            }
            part
        }
        let parts: Vec<Part> =
            micro_meshes.par_iter().map(|micro_mesh| prepare(micro_mesh, with_bvh)).collect();
        let vertices: Vec<&[Vec3]> = parts.iter().map(|part| &*part.vertices).collect();
        Self::of_parts(&parts, Table::concatenating(&vertices)?)
    }

    /// A mesh as one μMesh in its own space, over the very table that has its positions.
    pub(super) fn of_whole_mesh(
        positions: &Table<Vec3>,
        triangles: &[[u32; 3]],
        bvh: MicroBvh,
    ) -> Result<Self> {
        let fragments = triangles.iter().zip(0..).map(|(&corners, source)| Fragment { corners, source });
        let mut part = Part::new(positions, fragments.collect(), !matches!(bvh, MicroBvh::None));
        match bvh {
            MicroBvh::None => {}
            MicroBvh::Static => part.refit(),
            MicroBvh::ForEachCopy(topology) => *topology = std::mem::take(&mut part.bvh),
        }
        Self::of_parts(&[part], positions.clone())
    }

    fn of_parts(parts: &[Part], vertices: Table<Vec3>) -> Result<Self> {
        let mut meshes = Vec::with_capacity(parts.len());
        let mut next: MicroMesh = bytemuck::Zeroable::zeroed();
        for part in parts {
            meshes.push(MicroMesh { bounds: part.bounds, ..next });
            next.first_vertex += part.vertices.len() as u32;
            next.first_fragment += part.fragments.len() as u32;
            next.first_node += part.bvh.nodes.len() as u32;
        }
        let fragments: Vec<&[Fragment]> = parts.iter().map(|part| &*part.fragments).collect();
        let nodes: Vec<&[BvhNode]> = parts.iter().map(|part| &*part.bvh.nodes).collect();
        Ok(Self {
            meshes: meshes.into(),
            vertices,
            fragments: Table::concatenating(&fragments)?,
            nodes: Table::concatenating(&nodes)?,
            has_alpha: false,
        })
    }

    /// The same geometry, with each μMesh flagged if `has_alpha` holds for any of its source triangles.
    pub(super) fn with_alpha(&self, has_alpha: impl Fn(u32) -> bool + Sync) -> Self {
        let flagged = |(index, &mesh): (usize, &MicroMesh)| {
            let fragments = &self.fragments[self.fragment_range(index)];
            MicroMesh {
                has_alpha: fragments.iter().any(|fragment| has_alpha(fragment.source)).into(),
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

    /// Where one μMesh's fragments lie.
    pub fn fragment_range(&self, index: usize) -> Range<usize> {
        let end =
            self.meshes.get(index + 1).map_or(self.fragments.len(), |next| next.first_fragment as usize);
        self.meshes[index].first_fragment as usize..end
    }
}
