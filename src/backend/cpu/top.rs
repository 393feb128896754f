//! The CPU's top level: a tree over copies, whose leaves are the roots of trees over their tets.
//!
//! A cage's tree is built once, at rest, and each frame only refits its boxes for each copy. The
//! tree over the copies is built afresh. Neither depends on an earlier frame.

use crate::cook::Cage;
use crate::error::{Error, Result};
use crate::layout::{Bounds, BvhNode, NONE};
use crate::pack::{Packed, bvh};
use rayon::prelude::*;

pub struct TopLevel {
    /// Room for the tree over the copies, then each caged copy's tree.
    pub nodes: Vec<BvhNode>,
    /// Where each caged copy's tree starts, and where the last one ends.
    roots: Vec<usize>,
}

/// Its leaves name their tets directly.
fn rest_tree(cage: &Cage) -> Vec<BvhNode> {
    let around = |(tet, micro): (usize, &crate::cook::MicroMesh)| {
        let map = cage.rest_map(tet);
        micro
            .vertices
            .iter()
            .map(|vertex| Bounds::of(map.transform_point3(vertex.as_dvec3()).as_vec3()))
            .collect()
    };
    let mut tree = bvh::build(&cage.meshes.par_iter().enumerate().map(around).collect::<Vec<Bounds>>(), 1);
    relink(&mut tree.nodes, |node| node, |leaf| (tree.order[leaf as usize], 1));
    tree.nodes
}

fn relink(nodes: &mut [BvhNode], inner: impl Fn(u32) -> u32, leaf: impl Fn(u32) -> (u32, u32)) {
    for node in nodes {
        for (child, count) in node.child.iter_mut().zip(&mut node.count).filter(|slot| *slot.0 != NONE) {
            (*child, *count) = if *count == 0 { (inner(*child), 0) } else { leaf(*child) };
        }
    }
}

fn refit(nodes: &mut [BvhNode], root: usize, first_tet: u32, tet_boxes: &[Bounds]) {
    for index in (0..nodes.len()).rev() {
        for slot in 0..4 {
            let bounds = match (nodes[index].child[slot], nodes[index].count[slot]) {
                (NONE, _) => continue,
                (node, 0) => nodes[node as usize - root].bounds(),
                (tet, _) => tet_boxes[(tet - first_tet) as usize],
            };
            nodes[index].set_bounds(slot, bounds);
        }
    }
}

impl TopLevel {
    pub fn new(packed: &Packed) -> Result<Self> {
        let trees: Vec<_> =
            packed.shapes.iter().map(|shape| shape.cage.map(rest_tree).unwrap_or_default()).collect();
        let room = packed.caged.len() + packed.counts.rigid_copies as usize + 1;
        let total = room + packed.caged.iter().map(|copy| trees[copy.shape as usize].len()).sum::<usize>();
        let (mut nodes, mut roots) = (Vec::new(), vec![room]);
        nodes.try_reserve_exact(total).map_err(|_| {
            Error::Memory(format!(
                "out of memory: the top level needs {} bytes",
                total * size_of::<BvhNode>()
            ))
        })?;
        nodes.resize(room, BvhNode::EMPTY);
        for copy in &packed.caged {
            let root = nodes.len();
            nodes.extend(&trees[copy.shape as usize]);
            relink(&mut nodes[root..], |node| node + root as u32, |tet| (copy.first_tet + tet, 1));
            roots.push(nodes.len());
        }
        Ok(Self { nodes, roots })
    }

    /// `pose` moves one copy's cage and gives the boxes of its tets.
    pub fn refit_copies(&mut self, packed: &Packed, pose: impl Fn(usize) -> Vec<Bounds> + Sync) {
        let mut rest = &mut self.nodes[self.roots[0]..];
        let trees: Vec<&mut [BvhNode]> =
            self.roots.windows(2).filter_map(|ends| rest.split_off_mut(..ends[1] - ends[0])).collect();
        trees.into_par_iter().enumerate().for_each(|(copy, tree)| {
            refit(tree, self.roots[copy], packed.caged[copy].first_tet, &pose(copy))
        });
    }

    pub fn build(&mut self, rigid_boxes: &[Bounds], first_rigid_piece: u32) {
        let caged = &self.roots[..self.roots.len() - 1];
        let boxes: Vec<Bounds> =
            caged.iter().map(|&root| self.nodes[root].bounds()).chain(rigid_boxes.iter().copied()).collect();
        let mut tree = bvh::build(&boxes, 1);
        let link = |leaf: u32| {
            let item = tree.order[leaf as usize];
            caged
                .get(item as usize)
                .map_or_else(|| (first_rigid_piece + item - caged.len() as u32, 1), |&root| (root as u32, 0))
        };
        relink(&mut tree.nodes, |node| node, link);
        self.nodes[..tree.nodes.len()].copy_from_slice(&tree.nodes);
    }
}
