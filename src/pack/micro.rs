//! Lays μMeshes end to end, each with its μBVH if Tetrace's own traversal will walk it.

use super::bvh;
use crate::asset::Mesh;
use crate::cook;
use crate::layout::{Bounds, BvhNode, Fragment, MicroMesh};
use glam::Vec3;
use rayon::prelude::*;

const FRAGMENTS_PER_LEAF: usize = 4;

#[derive(Default)]
pub struct MicroArrays {
    pub meshes: Vec<MicroMesh>,
    pub vertices: Vec<Vec3>,
    pub fragments: Vec<Fragment>,
    pub nodes: Vec<BvhNode>,
}

/// A rigid mesh as one μMesh, in its own space.
pub fn whole(mesh: &Mesh) -> cook::MicroMesh {
    let fragments =
        mesh.triangles.iter().zip(0..).map(|(&corners, source)| cook::Fragment { corners, source });
    cook::MicroMesh { vertices: mesh.positions.clone(), fragments: fragments.collect() }
}

impl MicroArrays {
    pub fn new(meshes: &[cook::MicroMesh], with_bvh: bool, has_alpha: impl Fn(u32) -> bool + Sync) -> Self {
        let prepare = |micro: &cook::MicroMesh| {
            let around = |fragment: &cook::Fragment| {
                fragment.corners.iter().map(|&corner| Bounds::of(micro.vertices[corner as usize])).collect()
            };
            let boxes: Vec<Bounds> = micro.fragments.iter().map(around).collect();
            let tree = with_bvh.then(|| bvh::build(&boxes, FRAGMENTS_PER_LEAF));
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
            });
            arrays.vertices.extend(&micro.vertices);
            let fragments: &[Fragment] = bytemuck::cast_slice(&micro.fragments);
            match tree {
                Some(tree) => {
                    arrays.fragments.extend(tree.order.iter().map(|&index| fragments[index as usize]));
                    arrays.nodes.extend(tree.nodes);
                }
                None => arrays.fragments.extend(fragments),
            }
        }
        arrays
    }

    /// How many vertices and fragments one μMesh has.
    pub fn sizes(&self, index: usize) -> (u32, u32) {
        let ends = (self.vertices.len() as u32, self.fragments.len() as u32);
        let (vertices, fragments) =
            self.meshes.get(index + 1).map_or(ends, |next| (next.first_vertex, next.first_fragment));
        (vertices - self.meshes[index].first_vertex, fragments - self.meshes[index].first_fragment)
    }
}
