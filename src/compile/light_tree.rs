//! Builds and refits the trees that kernels/light/tree.h walks.

use crate::layout::{Bounds, LightNode};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};
use std::f32::consts::PI;

/// A light that shines every way.
pub fn leaf(bounds: Bounds, power: f32, item: u32) -> LightNode {
    let (centre, half) = ((bounds.low + bounds.high) / 2.0, (bounds.high - bounds.low) / 2.0);
    LightNode {
        centre,
        half,
        power: power.min(1e30),
        leaves: 1,
        spread: -1.0,
        tilt: 1.0,
        item,
        ..LightNode::zeroed()
    }
}

/// The axis and the cosine of the narrowest cone around both. If none is, a line between their axes.
fn cone_around(a: &LightNode, b: &LightNode) -> (Vec3, f32) {
    let (wide, narrow) = if a.spread < b.spread { (a, b) } else { (b, a) };
    if wide.spread <= -1.0 {
        return ((a.axis + b.axis * a.axis.dot(b.axis).signum()).normalize_or_zero(), -1.0);
    }
    let (widest, reach) = (wide.spread.acos(), wide.axis.angle_between(narrow.axis) + narrow.spread.acos());
    let angle = (widest + reach) / 2.0;
    match wide.axis.cross(narrow.axis).try_normalize() {
        _ if reach <= widest => (wide.axis, wide.spread),
        Some(about) if angle < PI => {
            (Quat::from_axis_angle(about, angle - widest) * wide.axis, (angle + 1e-3).min(PI).cos())
        }
        _ => (wide.axis, reach.min(PI).cos()),
    }
}

fn merged(a: &LightNode, b: &LightNode) -> LightNode {
    let leaves = a.leaves + b.leaves;
    if a.power == 0.0 || b.power == 0.0 {
        return LightNode { leaves, ..*if a.power == 0.0 { b } else { a } };
    }
    let bounds = Bounds {
        low: (a.centre - a.half).min(b.centre - b.half),
        high: (a.centre + a.half).max(b.centre + b.half),
    };
    let (axis, spread) = cone_around(a, b);
    let lean = |node: &LightNode| node.axis.dot(axis).abs().min(1.0).acos() + node.tilt.asin();
    let tilt = if a.tilt.max(b.tilt) < 1.0 { lean(a).max(lean(b)).min(PI / 2.0).sin() } else { 1.0 };
    LightNode {
        leaves,
        axis,
        spread,
        tilt,
        has_area: a.has_area | b.has_area,
        ..leaf(bounds, a.power + b.power, 0)
    }
}

/// Splits across the middle of the longest side, unless that leaves one part under an eighth.
fn grow(leaves: &mut [LightNode], nodes: &mut Vec<LightNode>) {
    let (index, count) = (nodes.len(), leaves.len());
    nodes.push(leaves[0]);
    if count == 1 {
        return;
    }
    let bounds: Bounds = leaves.iter().map(|leaf| Bounds::of(leaf.centre)).collect();
    let axis = (bounds.high - bounds.low).max_position();
    let below =
        leaves.iter().filter(|leaf| 2.0 * leaf.centre[axis] < bounds.low[axis] + bounds.high[axis]).count();
    let first =
        if below == 0 { count / 2 } else { below.clamp(count.div_ceil(8), count - count.div_ceil(8)) };
    leaves.select_nth_unstable_by(first, |a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    grow(&mut leaves[..first], nodes);
    grow(&mut leaves[first..], nodes);
    nodes[index] = merged(&nodes[index + 1], &nodes[index + 2 * first]);
}

#[derive(Default)]
pub struct LightTree {
    pub nodes: Vec<LightNode>,
    /// Each item's node, or `NONE`. Empty if the tree is.
    pub leaves: Vec<u32>,
}

impl LightTree {
    /// Some of `items` have a leaf each.
    pub fn new(mut leaves: Vec<LightNode>, items: usize) -> Self {
        let mut tree = Self::default();
        if !leaves.is_empty() {
            grow(&mut leaves, &mut tree.nodes);
            tree.leaves = vec![crate::layout::NONE; items];
        }
        for (node, index) in tree.nodes.iter().zip(0..).filter(|node| node.0.leaves == 1) {
            tree.leaves[node.item as usize] = index;
        }
        tree
    }

    /// The same tree over items that have moved.
    pub fn refitted(&self, leaf_of: impl Fn(u32) -> LightNode) -> Vec<LightNode> {
        let mut nodes = self.nodes.clone();
        for index in (0..nodes.len()).rev() {
            nodes[index] = match nodes[index].leaves {
                1 => leaf_of(nodes[index].item),
                _ => merged(&nodes[index + 1], &nodes[index + 2 * nodes[index + 1].leaves as usize]),
            };
        }
        nodes
    }
}
