//! Builds and refits the light trees that kernels walk to choose one light among many.

use super::Table;
use crate::layout::{Bounds, FAR, LightNode, NONE};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};
use std::f32::consts::PI;

/// The `spread` of a cluster that shines every way: the cosine of half a turn.
pub const EVERY_WAY: f32 = -1.0;
/// The radians by which a merged cone is widened, to cover rounding.
const CONE_MARGIN: f32 = 1e-3;
/// Neither child of a node has under one in this many of its leaves, which bounds the depth.
const MOST_IMBALANCE: usize = 8;

/// The leaf of a light that shines every way.
pub fn leaf(bounds: Bounds, power: f32, item: u32) -> LightNode {
    LightNode {
        centre: (bounds.low + bounds.high) / 2.0,
        half: (bounds.high - bounds.low) / 2.0,
        power: power.min(FAR),
        leaves: 1,
        spread: EVERY_WAY,
        tilt: 1.0,
        item,
        ..LightNode::zeroed()
    }
}

/// The axis and the cosine of the narrowest cone around both. If there is none, the axis is a line between theirs.
fn cone_around(a: &LightNode, b: &LightNode) -> (Vec3, f32) {
    let (wide, narrow) = if a.spread < b.spread { (a, b) } else { (b, a) };
    if wide.spread <= EVERY_WAY {
        let between = a.axis + b.axis * a.axis.dot(b.axis).signum();
        return (between.normalize_or_zero(), EVERY_WAY);
    }
    let wide_angle = wide.spread.acos();
    let narrow_reach = wide.axis.angle_between(narrow.axis) + narrow.spread.acos();
    if narrow_reach <= wide_angle {
        return (wide.axis, wide.spread);
    }
    let angle = (wide_angle + narrow_reach) / 2.0;
    match wide.axis.cross(narrow.axis).try_normalize() {
        Some(hinge) if angle < PI => {
            let axis = Quat::from_axis_angle(hinge, angle - wide_angle) * wide.axis;
            (axis, (angle + CONE_MARGIN).min(PI).cos())
        }
        _ => (wide.axis, narrow_reach.min(PI).cos()),
    }
}

fn parent(a: &LightNode, b: &LightNode) -> LightNode {
    let leaves = a.leaves + b.leaves;
    if a.power == 0.0 {
        return LightNode { leaves, ..*b };
    }
    if b.power == 0.0 {
        return LightNode { leaves, ..*a };
    }
    let bounds = Bounds {
        low: (a.centre - a.half).min(b.centre - b.half),
        high: (a.centre + a.half).max(b.centre + b.half),
    };
    let (axis, spread) = cone_around(a, b);
    let lean = |node: &LightNode| node.axis.dot(axis).abs().min(1.0).acos() + node.tilt.asin();
    let are_flat = a.tilt.max(b.tilt) < 1.0;
    LightNode {
        leaves,
        axis,
        spread,
        tilt: if are_flat { lean(a).max(lean(b)).min(PI / 2.0).sin() } else { 1.0 },
        has_area: a.has_area | b.has_area,
        ..leaf(bounds, a.power + b.power, 0)
    }
}

/// Adds the subtree over these leaves, which it splits across the middle of their longest side.
fn build(leaves: &mut [LightNode], nodes: &mut Vec<LightNode>) {
    let index = nodes.len();
    let count = leaves.len();
    nodes.push(leaves[0]);
    if count == 1 {
        return;
    }
    let bounds: Bounds = leaves.iter().map(|leaf| Bounds::of(leaf.centre)).collect();
    let axis = (bounds.high - bounds.low).max_position();
    let twice_middle = bounds.low[axis] + bounds.high[axis];
    let below = leaves.iter().filter(|leaf| 2.0 * leaf.centre[axis] < twice_middle).count();
    let fewest = count.div_ceil(MOST_IMBALANCE);
    let first_count = if below == 0 { count / 2 } else { below.clamp(fewest, count - fewest) };

    leaves.select_nth_unstable_by(first_count, |a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    build(&mut leaves[..first_count], nodes);
    build(&mut leaves[first_count..], nodes);
    nodes[index] = parent(&nodes[index + 1], &nodes[index + 2 * first_count]);
}

/// A binary tree of clusters of lights.
#[derive(Clone, Default)]
pub struct LightTree {
    pub nodes: Table<LightNode>,
    /// Each item's node, or `NONE`. It is empty if the tree is.
    pub leaves: Table<u32>,
}

impl LightTree {
    /// The tree over the leaves that some of these items have.
    pub fn new(mut leaves: Vec<LightNode>, items: usize) -> Self {
        if leaves.is_empty() {
            return Self::default();
        }
        let mut nodes = Vec::new();
        build(&mut leaves, &mut nodes);
        let mut node_of_item = vec![NONE; items];
        for (node, index) in nodes.iter().zip(0..).filter(|(node, _)| node.leaves == 1) {
            node_of_item[node.item as usize] = index;
        }
        Self { nodes: nodes.into(), leaves: node_of_item.into() }
    }

    /// The nodes of the same tree over items that have moved.
    pub fn refitted(&self, leaf_of: impl Fn(u32) -> LightNode) -> Vec<LightNode> {
        let mut nodes = self.nodes.to_vec();
        for index in (0..nodes.len()).rev() {
            nodes[index] = if nodes[index].leaves == 1 {
                leaf_of(nodes[index].item)
            } else {
                let first = &nodes[index + 1];
                parent(first, &nodes[index + 2 * first.leaves as usize])
            };
        }
        nodes
    }
}
