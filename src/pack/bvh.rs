//! Builds four-wide BVHs with the binned surface-area heuristic (Wald, 2007).
//!
//! The root is node 0, children follow their parents, and no tree is deeper than `BVH_DEPTH`.

use crate::layout::{BVH_DEPTH, Bounds, BvhNode, NONE};
use glam::{Vec3, Vec3A};

const BINS: usize = 12;

impl Bounds {
    /// Finite, so that no arithmetic on it makes a NaN.
    pub const EMPTY: Self = Self { low: Vec3::splat(1e30), high: Vec3::splat(-1e30) };

    pub fn of(point: Vec3) -> Self {
        Self { low: point, high: point }
    }
}

impl FromIterator<Self> for Bounds {
    fn from_iter<I: IntoIterator<Item = Self>>(boxes: I) -> Self {
        boxes.into_iter().fold(Self::EMPTY, |a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }
}

impl BvhNode {
    pub const EMPTY: Self = {
        let mut planes = [Bounds::EMPTY.low.x; 24];
        let mut i = 12;
        while i < 24 {
            planes[i] = Bounds::EMPTY.high.x;
            i += 1;
        }
        Self { planes, child: [NONE; 4], count: [0; 4] }
    };

    pub fn set_bounds(&mut self, slot: usize, bounds: Bounds) {
        for axis in 0..3 {
            (self.planes[4 * axis + slot], self.planes[12 + 4 * axis + slot]) =
                (bounds.low[axis], bounds.high[axis]);
        }
    }

    pub fn bounds(&self) -> Bounds {
        let corner =
            |first: usize| Vec3::new(self.planes[first], self.planes[first + 4], self.planes[first + 8]);
        (0..4).map(|slot| Bounds { low: corner(slot), high: corner(12 + slot) }).collect()
    }
}

pub struct Bvh {
    pub nodes: Vec<BvhNode>,
    /// Leaves are runs of this list of the boxes' indices. Empty boxes are left out.
    pub order: Vec<u32>,
}

/// `Bounds`, in SIMD registers.
#[derive(Clone, Copy)]
struct Hull {
    low: Vec3A,
    high: Vec3A,
}

impl Hull {
    const EMPTY: Self = Self { low: Vec3A::INFINITY, high: Vec3A::NEG_INFINITY };

    fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn area(self) -> f32 {
        let size = self.high - self.low;
        size.dot(Vec3A::new(size.y, size.z, size.x))
    }
}

type Item = (Hull, u32);

struct Group<'a> {
    items: &'a mut [Item],
    first: usize,
    hull: Hull,
}

impl<'a> Group<'a> {
    fn new(items: &'a mut [Item], first: usize) -> Self {
        Self { hull: items.iter().fold(Hull::EMPTY, |hull, item| hull.with(item.0)), items, first }
    }

    /// Moves the items of the cheapest split's low side to the front, and counts them.
    fn partition(&mut self) -> Option<usize> {
        let (origin, scale) =
            (self.hull.low * 2.0, (self.hull.high - self.hull.low).recip() * (BINS as f32 / 2.0));
        let bins_of = |hull: Hull| {
            ((hull.low + hull.high - origin) * scale).to_array().map(|at| (at as usize).min(BINS - 1))
        };
        let mut bins = [[(Hull::EMPTY, 0_u32); BINS]; 3];
        for &(hull, _) in self.items.iter() {
            for (bins, at) in bins.iter_mut().zip(bins_of(hull)) {
                bins[at] = (bins[at].0.with(hull), bins[at].1 + 1);
            }
        }
        let mut best = (f32::INFINITY, None);
        for (axis, bins) in bins.iter().enumerate() {
            let mut above = *bins;
            for at in (1..BINS - 1).rev() {
                above[at] = (above[at].0.with(above[at + 1].0), above[at].1 + above[at + 1].1);
            }
            let mut below = (Hull::EMPTY, 0);
            for at in (1..BINS).filter(|&at| bins[at - 1].1 > 0 && above[at].1 > 0) {
                below = (below.0.with(bins[at - 1].0), below.1 + bins[at - 1].1);
                let cost = below.0.area() * below.1 as f32 + above[at].0.area() * above[at].1 as f32;
                if cost < best.0 {
                    best = (cost, Some((axis, at)));
                }
            }
        }
        let (axis, at) = best.1?;
        let mut count = 0;
        for i in 0..self.items.len() {
            if bins_of(self.items[i].0)[axis] < at {
                self.items.swap(i, count);
                count += 1;
            }
        }
        Some(count)
    }

    fn split(mut self, evenly: bool) -> [Self; 2] {
        let count = if evenly { None } else { self.partition() }.unwrap_or_else(|| {
            let (axis, middle) = ((self.hull.high - self.hull.low).max_position(), self.items.len() / 2);
            let centre = |item: &Item| item.0.low[axis] + item.0.high[axis];
            self.items.select_nth_unstable_by(middle, |a, b| centre(a).total_cmp(&centre(b)));
            middle
        });
        let (low, high) = self.items.split_at_mut(count);
        [Self::new(low, self.first), Self::new(high, self.first + count)]
    }
}

fn add_node(nodes: &mut Vec<BvhNode>, group: Group, leaf_size: usize, levels_left: u32) -> u32 {
    // Even splits quarter a group at each level, which is sure to finish within the depth.
    let evenly = group.items.len() as u64 > 1 << (2 * (levels_left - 1));
    let mut groups = Vec::with_capacity(4);
    groups.push(group);
    while groups.len() < 4 {
        let claim = |group: &Group| if evenly { group.items.len() as f32 } else { group.hull.area() };
        let splittable = (0..groups.len()).filter(|&i| groups[i].items.len() > leaf_size);
        let Some(next) = splittable.max_by(|&a, &b| claim(&groups[a]).total_cmp(&claim(&groups[b]))) else {
            break;
        };
        let halves = groups.swap_remove(next).split(evenly);
        groups.extend(halves);
    }
    let index = nodes.len();
    nodes.push(BvhNode::EMPTY);
    for (slot, group) in groups.into_iter().enumerate().filter(|(_, group)| !group.items.is_empty()) {
        nodes[index].set_bounds(slot, Bounds { low: group.hull.low.into(), high: group.hull.high.into() });
        if group.items.len() <= leaf_size {
            (nodes[index].child[slot], nodes[index].count[slot]) =
                (group.first as u32, group.items.len() as u32);
        } else {
            nodes[index].child[slot] = add_node(nodes, group, leaf_size, levels_left - 1);
        }
    }
    index as u32
}

pub fn build(boxes: &[Bounds], leaf_size: usize) -> Bvh {
    let filled = boxes.iter().zip(0..).filter(|(bounds, _)| bounds.low.cmple(bounds.high).all());
    let mut items: Vec<Item> = filled
        .map(|(bounds, index)| (Hull { low: bounds.low.into(), high: bounds.high.into() }, index))
        .collect();
    let mut nodes = Vec::new();
    add_node(&mut nodes, Group::new(&mut items, 0), leaf_size, BVH_DEPTH);
    Bvh { nodes, order: items.iter().map(|item| item.1).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth_and_items(nodes: &[BvhNode], node: usize) -> (u32, u32) {
        let children = (0..4).filter(|&slot| nodes[node].child[slot] != NONE).map(|slot| {
            match nodes[node].count[slot] {
                0 => depth_and_items(nodes, nodes[node].child[slot] as usize),
                count => (0, count),
            }
        });
        children.fold((1, 0), |sum, child| (sum.0.max(child.0 + 1), sum.1 + child.1))
    }

    #[test]
    fn lopsided_and_coincident_boxes_stay_within_the_depth() {
        let spread = (-300..250)
            .map(|i| Bounds { low: Vec3::splat(1.15_f32.powi(i)), high: Vec3::splat(1.15_f32.powi(i + 1)) });
        let boxes: Vec<Bounds> = spread.chain([Bounds::of(Vec3::ZERO); 5000]).collect();
        let (depth, items) = depth_and_items(&build(&boxes, 1).nodes, 0);
        assert!(depth <= BVH_DEPTH, "{depth}");
        assert_eq!(items as usize, boxes.len());
    }
}
