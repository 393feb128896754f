//! Builds the topology of eight-wide BVHs. Kernels refit their boxes, once or for every pose.
//!
//! Nodes lie level by level from the root, and no tree is deeper than `BVH_DEPTH`.

mod binary;

pub use binary::Item;

use crate::layout::{BVH_DEPTH, BVH_WIDTH, Bounds, BvhNode, CHILD_BITS, CHILD_NODE, NODE_BITS};
use binary::{Fork, Subtree};
use bytemuck::Zeroable;
use glam::Vec3;
use rayon::prelude::*;
use std::ops::Range;

const WIDTH: usize = BVH_WIDTH as usize;
/// What `Topology::new` holds for each box while it runs, beside its result. The last is for the subtrees that wait.
pub const BUILDER_BYTES_PER_BOX: usize = size_of::<Item>() + size_of::<Fork>() + size_of::<u32>();
/// The wide nodes that one task makes, and how many such tasks hold their results at once.
const NODES_PER_TASK: usize = 1024;
const TASKS_AT_ONCE: usize = 64;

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
    /// For pieces of curves, which each take longer to test than a node.
    pub const CURVES: Self = Self { item: 1.2, leaf_size: 2, least_area: 0.0 };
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

/// The same in a twentieth of the room. Children lie in the order of their parents, so a node's can be counted to.
#[derive(Default)]
pub struct Topology {
    /// Each node's `BvhNode::valid`.
    children: Vec<u32>,
    pub order: Vec<u32>,
    pub levels: Vec<Range<u32>>,
}

/// A finished binary tree, which is to be made a wide one.
struct BinaryTree<'a> {
    forks: &'a [Fork],
    items: &'a [Item],
    /// Whether each wide node opens three binary levels, whatever the cost.
    evenly: bool,
}

/// Some wide nodes in a row, with their items and the subtrees that their child nodes stand for.
#[derive(Default)]
struct WideNodes {
    children: Vec<u32>,
    order: Vec<u32>,
    below: Vec<Subtree>,
}

impl BinaryTree<'_> {
    /// Lists the subtrees that fill these slots of a node.
    fn collapse(&self, subtree: Subtree, slots: usize, children: &mut Vec<Subtree>) {
        let opens_evenly = self.evenly && subtree.count > 1;
        let low_slots = if opens_evenly { slots / 2 } else { subtree.low_slots(self.forks, slots) };
        if low_slots == 0 {
            return children.push(subtree);
        }
        let [low, high] = subtree.children(self.forks);
        self.collapse(low, low_slots, children);
        self.collapse(high, slots - low_slots, children);
    }

    /// Makes a wide node of each subtree.
    fn open(&self, subtrees: &[Subtree]) -> WideNodes {
        let mut nodes = WideNodes::default();
        let mut children = Vec::with_capacity(WIDTH);
        for &subtree in subtrees {
            self.collapse(subtree, WIDTH, &mut children);
            let mut valid = 0;
            for (child, slot) in children.drain(..).zip(0..) {
                let is_leaf = child.is_leaf(self.forks);
                let bits = if is_leaf { (1 << child.count) - 1 } else { CHILD_NODE };
                valid |= bits << (CHILD_BITS * slot);
                if is_leaf {
                    nodes.order.extend(self.items[child.items()].iter().map(|item| item.index));
                } else {
                    nodes.below.push(child);
                }
            }
            nodes.children.push(valid);
        }
        nodes
    }

    /// Goes through the tree breadth first.
    fn widen(&self) -> Topology {
        let mut topology = Topology { order: Vec::with_capacity(self.items.len()), ..Topology::default() };
        let mut level = vec![Subtree::root(self.items.len())];
        while !level.is_empty() {
            let first_node = topology.children.len() as u32;
            topology.levels.push(first_node..first_node + level.len() as u32);
            let mut next_level = Vec::new();
            for batch in level.chunks(NODES_PER_TASK * TASKS_AT_ONCE) {
                let tasks = batch.par_chunks(NODES_PER_TASK).map(|subtrees| self.open(subtrees));
                for nodes in tasks.collect::<Vec<_>>() {
                    topology.children.extend(nodes.children);
                    topology.order.extend(nodes.order);
                    next_level.extend(nodes.below);
                }
            }
            level = next_level;
        }
        topology
    }
}

impl Topology {
    /// Builds a BVH that holds every item, even an empty one. With no items, it is one node with no children.
    pub fn new(mut items: Vec<Item>, costs: Costs) -> Self {
        if items.is_empty() {
            return Self { children: vec![0], order: vec![], levels: std::iter::once(0..1).collect() };
        }
        let around = |items: &[Item]| Bounds::from_iter(items.iter().map(|item| item.bounds));
        let whole = binary::measure(&items, around, |a, b| Bounds::from_iter([a, b]));
        let least_area = (whole.low.distance_squared(whole.high) * 1e-16).clamp(1e-30, 1e20);
        let costs = Costs { least_area, ..costs };
        for item in items.iter_mut().filter(|item| !item.bounds.low.cmple(item.bounds.high).all()) {
            item.bounds = Bounds::of(Vec3::ZERO);
        }

        let mut forks = bytemuck::zeroed_vec(items.len() - 1);
        let mut attempt = |evenly| {
            binary::build(&mut forks, &mut items, costs, evenly, 0);
            BinaryTree { forks: &forks, items: &items, evenly }.widen()
        };
        let cheapest = attempt(false);
        if cheapest.levels.len() <= BVH_DEPTH as usize { cheapest } else { attempt(true) }
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = BvhNode> {
        let mut first_child = 1;
        let mut first_item = 0;
        self.children.iter().map(move |&valid| {
            let node = BvhNode { valid, first_child, first_item, ..BvhNode::zeroed() };
            first_child += (valid & NODE_BITS).count_ones();
            first_item += (valid & !NODE_BITS).count_ones();
            node
        })
    }
}

/// Builds a BVH in which each box has an item.
pub fn build(boxes: &[Bounds], costs: Costs) -> Bvh {
    let items = boxes.iter().zip(0..).map(|(&bounds, index)| Item { bounds, index });
    let topology = Topology::new(items.collect(), costs);
    Bvh { nodes: topology.nodes().collect(), order: topology.order, levels: topology.levels }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// The box around all that lies under a node. It adds up the areas of the nodes on the way.
    fn visit(bvh: &Bvh, boxes: &[Bounds], node: u32, area: &mut f64) -> Bounds {
        let BvhNode { valid, first_child, first_item, .. } = bvh.nodes[node as usize];
        let items = &bvh.order[first_item as usize..][..(valid & !NODE_BITS).count_ones() as usize];
        let children = first_child..first_child + (valid & NODE_BITS).count_ones();
        let of_children = children.map(|child| visit(bvh, boxes, child, area));
        let whole: Bounds = of_children.chain(items.iter().map(|&item| boxes[item as usize])).collect();
        let size = whole.high - whole.low;
        *area += f64::from(size.x * size.z);
        whole
    }

    #[test]
    fn a_tree_that_many_tasks_build_holds_each_box_once_and_its_levels_do_not_overlap() {
        let mut random = Random::new(1, 0);
        let point = |_| Bounds::of(Vec3::new(random.range(0.0, 1.0), 0.0, random.range(0.0, 1.0)));
        let boxes: Vec<Bounds> = (0..600_000).map(point).collect();
        let mut bvh = build(&boxes, Costs::SUBTREES);

        // Each level of a tree over points covers the unit square once at most.
        let mut area = 0.0;
        visit(&bvh, &boxes, 0, &mut area);
        assert!(area > 1.0 && area < bvh.levels.len() as f64, "{area}");
        bvh.order.sort();
        assert!(bvh.order.into_iter().eq(0..boxes.len() as u32));
    }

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
