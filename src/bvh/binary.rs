//! A binary tree by the binned surface-area heuristic (Wald, 2007), with the cost of each way to
//! collapse its subtrees into wide nodes (Ylitie, Karras and Laine, 2017).

use super::{Costs, WIDTH};
use glam::Vec3A;

const BINS: usize = 12;
/// Smaller subtrees are not worth another thread.
const PARALLEL_ITEMS: usize = 8192;
/// Splits below this depth are even ones, which bounds the recursion.
const MOST_LEVELS: u32 = 64;

/// A box in SIMD registers.
#[derive(Clone, Copy, Default)]
pub struct Aabb {
    pub low: Vec3A,
    pub high: Vec3A,
}

impl Aabb {
    const EMPTY: Self = Self { low: Vec3A::INFINITY, high: Vec3A::NEG_INFINITY };

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn half_area(self) -> f32 {
        let size = self.high - self.low;
        size.dot(Vec3A::new(size.y, size.z, size.x))
    }

    fn twice_centre(self) -> Vec3A {
        self.low + self.high
    }
}

/// One of the things that a tree is built over.
#[derive(Clone, Copy)]
pub struct Item {
    pub bounds: Aabb,
    pub index: u32,
}

/// A node of the binary tree. Nodes lie in depth-first order: the low child follows its parent, and the high
/// one follows all below that.
#[derive(Clone, Copy, Default)]
pub struct Subtree {
    bounds: Aabb,
    /// The range of its items.
    pub first: u32,
    pub count: u32,
    /// The least cost of the subtree if it may fill one to seven slots of a wide node.
    costs: [f32; WIDTH - 1],
    /// For one to eight slots: how many go to the low child, or zero if it stays whole in one slot.
    pub low_slots: [u8; WIDTH],
    /// Whether it is a leaf rather than a node, when it stays whole.
    pub is_leaf: bool,
}

pub fn children(tree: &[Subtree], index: usize) -> [usize; 2] {
    [index + 1, index + 2 * tree[index + 1].count as usize]
}

/// The items whose centres fall in one interval of an axis.
#[derive(Clone, Copy)]
struct Bin {
    bounds: Aabb,
    count: u32,
}

impl Bin {
    const EMPTY: Self = Self { bounds: Aabb::EMPTY, count: 0 };

    fn add(&mut self, other: Self) {
        self.bounds = self.bounds.union(other.bounds);
        self.count += other.count;
    }

    fn cost(self) -> f32 {
        if self.count == 0 { f32::INFINITY } else { self.bounds.half_area() * self.count as f32 }
    }
}

/// The axis of the cheapest split, and the first bin on its high side.
fn cheapest_split(bins: &[[Bin; BINS]; 3], bin_count: usize) -> Option<(usize, usize)> {
    let mut least_cost = f32::INFINITY;
    let mut cheapest = None;
    for (axis, bins) in bins.iter().enumerate() {
        let mut high_costs = [0.0; BINS];
        let mut high = Bin::EMPTY;
        for split in (1..bin_count).rev() {
            high.add(bins[split]);
            high_costs[split] = high.cost();
        }

        let mut low = Bin::EMPTY;
        for split in (1..bin_count).filter(|&split| bins[split - 1].count > 0) {
            low.add(bins[split - 1]);
            let cost = low.cost() + high_costs[split];
            if cost < least_cost {
                least_cost = cost;
                cheapest = Some((axis, split));
            }
        }
    }
    cheapest
}

/// Moves the items of the cheapest split's low side to the front, and counts them.
fn partition_by_cost(items: &mut [Item], centres: Aabb) -> Option<usize> {
    let bin_count = BINS.min(items.len() + 2);
    let scale = (centres.high - centres.low).recip() * bin_count as f32;
    let bins_of = |item: &Item| {
        let place = (item.bounds.twice_centre() - centres.low) * scale;
        place.to_array().map(|place| (place as u32 as usize).min(bin_count - 1))
    };
    let mut bins = [[Bin::EMPTY; BINS]; 3];
    for item in items.iter() {
        for (bins, bin) in bins.iter_mut().zip(bins_of(item)) {
            bins[bin].add(Bin { bounds: item.bounds, count: 1 });
        }
    }

    let (axis, split) = cheapest_split(&bins, bin_count)?;
    let mut low_count = 0;
    for index in 0..items.len() {
        if bins_of(&items[index])[axis] < split {
            items.swap(index, low_count);
            low_count += 1;
        }
    }
    Some(low_count)
}

/// Moves the low child's items to the front, and counts them.
fn partition(items: &mut [Item], evenly: bool) -> usize {
    if items.len() == 2 {
        return 1;
    }
    let centre = |item: &Item| item.bounds.twice_centre();
    let centres = items.iter().map(centre).fold(Aabb::EMPTY, |all, at| all.union(Aabb { low: at, high: at }));
    if !evenly && let Some(low_count) = partition_by_cost(items, centres) {
        return low_count;
    }
    let axis = (centres.high - centres.low).max_position();
    let middle = items.len() / 2;
    items.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    middle
}

impl Subtree {
    fn leaf(item: Item, first: u32, costs: Costs) -> Self {
        let cost = item.bounds.half_area().max(costs.least_area) * costs.item;
        Self { bounds: item.bounds, first, count: 1, costs: [cost; _], low_slots: [0; _], is_leaf: true }
    }

    fn parent(low: &Self, high: &Self, costs: Costs) -> Self {
        let bounds = low.bounds.union(high.bounds);
        let count = low.count + high.count;
        // The least cost of sharing this many slots between the children, and the low child's share.
        let best_sharing = |slots: usize| {
            let cost_of = |share: usize| low.costs[share - 1] + high.costs[slots - share - 1];
            let options = (1..slots).map(|share| (cost_of(share), share as u8));
            options.reduce(|best, next| if next.0 < best.0 { next } else { best }).expect("two slots or more")
        };

        // In one slot it is either a wide node of its own or a leaf.
        let (children_cost, children_share) = best_sharing(WIDTH);
        let area = bounds.half_area().max(costs.least_area);
        let node_cost = area + children_cost;
        let leaf_cost = area * costs.item * count as f32;
        let is_leaf = count <= costs.leaf_size && leaf_cost <= node_cost;
        let whole_cost = if is_leaf { leaf_cost } else { node_cost };
        let mut parent =
            Self { bounds, first: low.first, count, costs: [whole_cost; _], low_slots: [0; _], is_leaf };
        parent.low_slots[WIDTH - 1] = children_share;

        // With more slots, its children may take its place.
        for slots in 2..WIDTH {
            let (cost, share) = best_sharing(slots);
            if cost < whole_cost {
                parent.costs[slots - 1] = cost;
                parent.low_slots[slots - 1] = share;
            }
        }
        parent
    }
}

/// Fills `tree`, which has room for twice the items less one. With `evenly`, its depth is the least possible.
pub fn build(tree: &mut [Subtree], items: &mut [Item], first: u32, costs: Costs, evenly: bool, level: u32) {
    let (root, below) = tree.split_first_mut().expect("there is an item");
    if let [item] = *items {
        *root = Subtree::leaf(item, first, costs);
        return;
    }
    let is_parallel = items.len() > PARALLEL_ITEMS;
    let low_count = partition(items, evenly || level >= MOST_LEVELS);
    let (low_items, high_items) = items.split_at_mut(low_count);
    let (low, high) = below.split_at_mut(2 * low_count - 1);
    let mut build_low = || build(low, low_items, first, costs, evenly, level + 1);
    let mut build_high = || build(high, high_items, first + low_count as u32, costs, evenly, level + 1);
    if is_parallel {
        rayon::join(build_low, build_high);
    } else {
        build_low();
        build_high();
    }
    *root = Subtree::parent(&low[0], &high[0], costs);
}
