//! Lays μMeshes end to end, each with its μBVH if Tetrace's own traversal will walk it.

use super::bvh::{self, Bvh, Costs};
use crate::asset::Mesh;
use crate::cook;
use crate::layout::{Bounds, BvhNode, Fragment, MicroMesh};
use glam::Vec3;
use rayon::prelude::*;
use std::ops::Range;

#[derive(Default)]
pub struct MicroArrays {
    pub meshes: Vec<MicroMesh>,
    pub vertices: Vec<Vec3>,
    pub fragments: Vec<Fragment>,
    /// Their boxes are not fitted yet.
    pub nodes: Vec<BvhNode>,
    /// Of the last tree.
    levels: Vec<Range<u32>>,
}

/// A mesh as one μMesh, in its own space.
pub fn whole(mesh: &Mesh) -> cook::MicroMesh {
    let fragments =
        mesh.triangles.iter().zip(0..).map(|(&corners, source)| cook::Fragment { corners, source });
    cook::MicroMesh { vertices: mesh.positions.clone(), fragments: fragments.collect() }
}

impl MicroArrays {
    /// With `renumber`, the vertices of a mesh that gets a BVH may change places.
    pub fn new(
        meshes: &[cook::MicroMesh],
        with_bvh: bool,
        renumber: bool,
        has_alpha: impl Fn(u32) -> bool + Sync,
    ) -> Self {
        let prepare = |micro: &cook::MicroMesh| {
            let around = |fragment: &cook::Fragment| {
                fragment.corners.iter().map(|&corner| Bounds::of(micro.vertices[corner as usize])).collect()
            };
            let boxes: Vec<Bounds> = micro.fragments.iter().map(around).collect();
            let tree = with_bvh.then(|| bvh::build(&boxes, Costs::TRIANGLES));
            (
                boxes.into_iter().collect::<Bounds>(),
                micro.fragments.iter().any(|fragment| has_alpha(fragment.source)),
                tree,
            )
        };
        let prepared: Vec<_> = meshes.par_iter().map(prepare).collect();
        let mut arrays = Self::default();
        for (micro, (bounds, has_alpha, tree)) in meshes.iter().zip(prepared) {
            arrays.meshes.push(MicroMesh {
                bounds,
                first_vertex: arrays.vertices.len() as u32,
                first_fragment: arrays.fragments.len() as u32,
                first_node: arrays.nodes.len() as u32,
                has_alpha: has_alpha.into(),
                unused: 0,
            });
            let fragments: &[Fragment] = bytemuck::cast_slice(&micro.fragments);
            let Some(tree) = tree else {
                arrays.vertices.extend(&micro.vertices);
                arrays.fragments.extend(fragments);
                continue;
            };
            let ordered = tree.order.iter().map(|&index| fragments[index as usize]);
            if renumber {
                arrays.add_renumbered(&micro.vertices, ordered);
            } else {
                arrays.vertices.extend(&micro.vertices);
                arrays.fragments.extend(ordered);
            }
            arrays.nodes.extend(tree.nodes);
            arrays.levels = tree.levels;
        }
        arrays
    }

    /// Lays the vertices out as the fragments first use them, so that neighbours share cache lines.
    fn add_renumbered(&mut self, vertices: &[Vec3], fragments: impl Iterator<Item = Fragment>) {
        let (first, mut numbers) = (self.vertices.len(), vec![None; vertices.len()]);
        for fragment in fragments {
            let corners = fragment.corners.map(|corner| {
                *numbers[corner as usize].get_or_insert_with(|| {
                    self.vertices.push(vertices[corner as usize]);
                    (self.vertices.len() - 1 - first) as u32
                })
            });
            self.fragments.push(Fragment { corners, ..fragment });
        }
    }

    /// Of a whole mesh. Its items are the fragments as they lie.
    pub fn take_tree(&mut self) -> Bvh {
        Bvh {
            nodes: std::mem::take(&mut self.nodes),
            order: vec![],
            levels: std::mem::take(&mut self.levels),
        }
    }

    /// How many vertices and fragments one μMesh has.
    pub fn sizes(&self, index: usize) -> (u32, u32) {
        let ends = (self.vertices.len() as u32, self.fragments.len() as u32);
        let (vertices, fragments) =
            self.meshes.get(index + 1).map_or(ends, |next| (next.first_vertex, next.first_fragment));
        (vertices - self.meshes[index].first_vertex, fragments - self.meshes[index].first_fragment)
    }
}
