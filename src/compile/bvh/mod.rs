//! Builds the topology of eight-wide BVHs. Kernels fit the boxes, once or every frame.
//!
//! Nodes lie level by level from the root, and no tree is deeper than `BVH_DEPTH`.

mod binary;

use crate::layout::{BVH_DEPTH, Bounds, BvhNode};
use binary::{Hull, Item, Subtree};
use bytemuck::Zeroable;
use glam::Vec3A;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Costs {
    /// Of testing an item, where a node costs one.
    item: f32,
    /// The most items in a child.
    leaf_size: u32,
    /// What a smaller box counts as, so that nodes are filled even where boxes have no area.
    least_area: f32,
}

impl Costs {
    pub const TRIANGLES: Self = Self { item: 0.6, leaf_size: 3, least_area: 0.0 };
    /// Tets and copies, which are costly to enter.
    pub const TREES: Self = Self { item: 1.0, leaf_size: 1, least_area: 0.0 };
}

#[derive(Default)]
pub struct Bvh {
    pub nodes: Vec<BvhNode>,
    /// The index of each item's box.
    pub order: Vec<u32>,
    /// Each level's nodes.
    pub levels: Vec<Range<u32>>,
}

/// The subtrees that fill these slots of a node. `even` opens three binary levels, whatever the cost.
fn gather(tree: &[Subtree], index: usize, slots: usize, even: bool, children: &mut Vec<usize>) {
    let share = if even && tree[index].count > 1 { slots / 2 } else { tree[index].shares[slots - 1].into() };
    if share == 0 {
        return children.push(index);
    }
    let [low, high] = binary::children(tree, index);
    gather(tree, low, share, even, children);
    gather(tree, high, slots - share, even, children);
}

fn widen(tree: &[Subtree], items: &[Item], even: bool) -> Bvh {
    let (mut bvh, mut queue, mut children) = (Bvh::default(), vec![0], Vec::new());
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
            gather(tree, queue[index], 8, even, &mut children);
            for (slot, &child) in children.iter().enumerate() {
                let Subtree { first, count, is_leaf, .. } = tree[child];
                if is_leaf {
                    node.valid |= ((1 << count) - 1) << (4 * slot);
                    bvh.order.extend(items[first as usize..][..count as usize].iter().map(|item| item.1));
                } else {
                    node.valid |= 8 << (4 * slot);
                    queue.push(child);
                }
            }
            bvh.nodes.push(node);
        }
    }
    bvh
}

/// Every box gets an item, even an empty one. With no boxes, the tree is one node with no children.
pub fn build(boxes: &[Bounds], costs: Costs) -> Bvh {
    if boxes.is_empty() {
        return Bvh {
            nodes: vec![BvhNode::zeroed()],
            order: vec![],
            levels: std::iter::once(0..1).collect(),
        };
    }
    let hull = |bounds: &Bounds| match bounds.low.cmple(bounds.high).all() {
        true => Hull { low: bounds.low.into(), high: bounds.high.into() },
        false => Hull { low: Vec3A::ZERO, high: Vec3A::ZERO },
    };
    let mut items: Vec<Item> = boxes.iter().map(hull).zip(0..).collect();
    let whole: Bounds = boxes.iter().copied().collect();
    let costs =
        Costs { least_area: (whole.low.distance_squared(whole.high) * 1e-16).clamp(1e-30, 1e20), ..costs };
    let mut tree = vec![Subtree::default(); 2 * items.len() - 1];
    let mut attempt = |even| {
        binary::build(&mut tree, &mut items, 0, costs, even, 0);
        widen(&tree, &items, even)
    };
    Some(attempt(false)).filter(|bvh| bvh.levels.len() <= BVH_DEPTH as usize).unwrap_or_else(|| attempt(true))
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
        for costs in [Costs::TRIANGLES, Costs::TREES] {
            let mut bvh = build(&boxes, costs);
            assert!(bvh.levels.len() <= BVH_DEPTH as usize && bvh.nodes.len() < boxes.len() / 2);
            bvh.order.sort();
            assert!(bvh.order.into_iter().eq(0..boxes.len() as u32));
        }
    }
}
