//! Builds the topology of eight-wide BVHs. Kernels refit their boxes, once or for every pose.
//!
//! Nodes lie level by level from the root, and no tree is deeper than `BVH_DEPTH`.

mod binary;

use crate::layout::{BVH_DEPTH, BVH_WIDTH, Bounds, BvhNode, CHILD_BITS, CHILD_NODE};
use binary::{Aabb, Item, Subtree};
use bytemuck::Zeroable;
use glam::Vec3A;
use std::ops::Range;

const WIDTH: usize = BVH_WIDTH as usize;
/// What `build` and its caller hold for each box while it runs.
pub const BUILDER_BYTES_PER_BOX: usize = size_of::<Bounds>() + size_of::<Item>() + 2 * size_of::<Subtree>();

/// The terms of the surface-area heuristic for one kind of item.
#[derive(Clone, Copy)]
pub struct Costs {
    /// The cost of testing an item, where a node costs one.
    item: f32,
    /// The most items in a child.
    leaf_size: u32,
    /// The area that a smaller box counts as, so that nodes are filled even where boxes have no area.
    least_area: f32,
}

impl Costs {
    pub const TRIANGLES: Self = Self { item: 0.6, leaf_size: 3, least_area: 0.0 };
    /// For tets and copies, which are costly to enter.
    pub const SUBTREES: Self = Self { item: 1.0, leaf_size: 1, least_area: 0.0 };
}

/// A BVH whose boxes are not fitted yet.
#[derive(Default)]
pub struct Bvh {
    pub nodes: Vec<BvhNode>,
    /// For each item, the index of the box that it was built from.
    pub order: Vec<u32>,
    /// The nodes of each level.
    pub levels: Vec<Range<u32>>,
}

/// Lists the subtrees that fill these slots of a node. `evenly` opens three binary levels, whatever the cost.
fn collapse(tree: &[Subtree], index: usize, slots: usize, evenly: bool, children: &mut Vec<usize>) {
    let subtree = &tree[index];
    let low_slots = if evenly && subtree.count > 1 { slots / 2 } else { subtree.low_slots[slots - 1].into() };
    if low_slots == 0 {
        return children.push(index);
    }
    let [low, high] = binary::children(tree, index);
    collapse(tree, low, low_slots, evenly, children);
    collapse(tree, high, slots - low_slots, evenly, children);
}

/// Turns a binary tree into a wide one, breadth first.
fn widen(tree: &[Subtree], items: &[Item], evenly: bool) -> Bvh {
    let mut bvh = Bvh::default();
    // The subtree that each wide node stands for.
    let mut queue = vec![0];
    let mut children = Vec::new();
    while bvh.nodes.len() < queue.len() {
        let level = bvh.nodes.len()..queue.len();
        bvh.levels.push(level.start as u32..level.end as u32);
        for index in level {
            let mut node = BvhNode {
                first_child: queue.len() as u32,
                first_item: bvh.order.len() as u32,
                ..BvhNode::zeroed()
            };
            children.clear();
            collapse(tree, queue[index], WIDTH, evenly, &mut children);
            for (&child, slot) in children.iter().zip(0..) {
                let Subtree { first, count, is_leaf, .. } = tree[child];
                let bits = if is_leaf { (1 << count) - 1 } else { CHILD_NODE };
                node.valid |= bits << (CHILD_BITS * slot);
                if is_leaf {
                    bvh.order.extend(items[first as usize..][..count as usize].iter().map(|item| item.index));
                } else {
                    queue.push(child);
                }
            }
            bvh.nodes.push(node);
        }
    }
    bvh
}

/// Builds a BVH in which every box has an item, even an empty one. With no boxes, it is one node with no children.
pub fn build(boxes: &[Bounds], costs: Costs) -> Bvh {
    if boxes.is_empty() {
        let levels = std::iter::once(0..1).collect();
        return Bvh { nodes: vec![BvhNode::zeroed()], order: vec![], levels };
    }
    let item = |(bounds, index): (&Bounds, u32)| {
        let bounds = match bounds.low.cmple(bounds.high).all() {
            true => Aabb { low: bounds.low.into(), high: bounds.high.into() },
            false => Aabb { low: Vec3A::ZERO, high: Vec3A::ZERO },
        };
        Item { bounds, index }
    };
    let mut items: Vec<Item> = boxes.iter().zip(0..).map(item).collect();
    let whole: Bounds = boxes.iter().copied().collect();
    let least_area = (whole.low.distance_squared(whole.high) * 1e-16).clamp(1e-30, 1e20);
    let costs = Costs { least_area, ..costs };

    let mut tree = vec![Subtree::default(); 2 * items.len() - 1];
    let mut attempt = |evenly| {
        binary::build(&mut tree, &mut items, 0, costs, evenly, 0);
        widen(&tree, &items, evenly)
    };
    let cheapest = attempt(false);
    if cheapest.levels.len() <= BVH_DEPTH as usize { cheapest } else { attempt(true) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::Vec3;

    #[test]
    fn lopsided_coincident_and_empty_boxes_stay_within_the_depth() {
        let spread = (-300..250)
            .map(|i| Bounds { low: Vec3::splat(1.15_f32.powi(i)), high: Vec3::splat(1.15_f32.powi(i + 1)) });
        let boxes: Vec<Bounds> =
            spread.chain([Bounds::of(Vec3::ZERO); 5000]).chain([Bounds::EMPTY; 9]).collect();
        for costs in [Costs::TRIANGLES, Costs::SUBTREES] {
            let mut bvh = build(&boxes, costs);
            assert!(bvh.levels.len() <= BVH_DEPTH as usize && bvh.nodes.len() < boxes.len() / 2);
            bvh.order.sort();
            assert!(bvh.order.into_iter().eq(0..boxes.len() as u32));
        }
    }
}
