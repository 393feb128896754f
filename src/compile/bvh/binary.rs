//! A binary tree by the binned surface-area heuristic (Wald, 2007), with the cost of each way to
//! gather its subtrees into wide nodes (Ylitie, Karras and Laine, 2017).

use super::Costs;
use glam::Vec3A;

const BINS: usize = 12;
/// Smaller subtrees are not worth another thread.
const PARALLEL_ITEMS: usize = 8192;
/// Splits below this depth are even ones, which bounds the recursion.
const MOST_LEVELS: u32 = 64;

/// A box in SIMD registers.
#[derive(Clone, Copy, Default)]
pub struct Hull {
    pub low: Vec3A,
    pub high: Vec3A,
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

pub type Item = (Hull, u32);

/// Subtrees lie in depth-first order: the low child follows its parent, and the high one follows that.
#[derive(Clone, Copy, Default)]
pub struct Subtree {
    pub hull: Hull,
    pub first: u32,
    pub count: u32,
    /// The least cost of the subtree if it may fill one to seven slots of its parent.
    costs: [f32; 7],
    /// For one to eight slots, how many go to the low child; zero to stay whole in one slot.
    pub shares: [u8; 8],
    /// When whole, it is a leaf rather than a node.
    pub is_leaf: bool,
}

pub fn children(tree: &[Subtree], index: usize) -> [usize; 2] {
    [index + 1, index + 2 * tree[index + 1].count as usize]
}

/// Moves the items of the cheapest split's low side to the front, and counts them.
fn partition(items: &mut [Item], centres: Hull) -> Option<usize> {
    let count = BINS.min(items.len() + 2);
    let scale = (centres.high - centres.low).recip() * count as f32;
    let bins_of = |hull: Hull| {
        ((hull.low + hull.high - centres.low) * scale)
            .to_array()
            .map(|at| (at as u32 as usize).min(count - 1))
    };
    let mut bins = [[(Hull::EMPTY, 0_u32); BINS]; 3];
    for &(hull, _) in items.iter() {
        for (bins, at) in bins.iter_mut().zip(bins_of(hull)) {
            bins[at] = (bins[at].0.with(hull), bins[at].1 + 1);
        }
    }
    let mut best = (f32::INFINITY, None);
    for (axis, bins) in bins.iter().enumerate() {
        let (mut above, mut sum) = ([0.0; BINS], (Hull::EMPTY, 0));
        for at in (1..count).rev() {
            sum = (sum.0.with(bins[at].0), sum.1 + bins[at].1);
            above[at] = if sum.1 == 0 { f32::INFINITY } else { sum.0.area() * sum.1 as f32 };
        }
        sum = (Hull::EMPTY, 0);
        for at in (1..count).filter(|&at| bins[at - 1].1 > 0) {
            sum = (sum.0.with(bins[at - 1].0), sum.1 + bins[at - 1].1);
            let cost = sum.0.area() * sum.1 as f32 + above[at];
            if cost < best.0 {
                best = (cost, Some((axis, at)));
            }
        }
    }
    let ((axis, at), mut low) = (best.1?, 0);
    for i in 0..items.len() {
        if bins_of(items[i].0)[axis] < at {
            items.swap(i, low);
            low += 1;
        }
    }
    Some(low)
}

fn split(items: &mut [Item], evenly: bool) -> usize {
    if items.len() == 2 {
        return 1;
    }
    let centre = |item: &Item| item.0.low + item.0.high;
    let centres =
        items.iter().map(centre).fold(Hull::EMPTY, |hull, at| hull.with(Hull { low: at, high: at }));
    if evenly { None } else { partition(items, centres) }.unwrap_or_else(|| {
        let (axis, middle) = ((centres.high - centres.low).max_position(), items.len() / 2);
        items.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
        middle
    })
}

impl Subtree {
    fn above(low: &Self, high: &Self, costs: Costs) -> Self {
        let (hull, count) = (low.hull.with(high.hull), low.count + high.count);
        let spread = |slots: usize| {
            let options =
                (1..slots).map(|share| (low.costs[share - 1] + high.costs[slots - share - 1], share as u8));
            options.reduce(|best, next| if next.0 < best.0 { next } else { best }).expect("two slots or more")
        };
        let (inside, area) = (spread(8), hull.area().max(costs.least_area));
        let (as_node, as_leaf) = (area + inside.0, area * costs.item * count as f32);
        let is_leaf = count <= costs.leaf_size && as_leaf <= as_node;
        let whole = if is_leaf { as_leaf } else { as_node };
        let mut this = Self { hull, first: low.first, count, costs: [whole; 7], shares: [0; 8], is_leaf };
        this.shares[7] = inside.1;
        for slots in 2..8 {
            let (cost, share) = spread(slots);
            if cost < whole {
                (this.costs[slots - 1], this.shares[slots - 1]) = (cost, share);
            }
        }
        this
    }
}

/// Fills `tree`, which has room for twice the items less one. With `evenly`, its depth is the least possible.
pub fn build(tree: &mut [Subtree], items: &mut [Item], first: u32, costs: Costs, evenly: bool, level: u32) {
    let (root, rest) = tree.split_first_mut().expect("there is an item");
    if let [(hull, _)] = *items {
        let costs = [hull.area().max(costs.least_area) * costs.item; 7];
        *root = Subtree { hull, first, count: 1, costs, shares: [0; 8], is_leaf: true };
        return;
    }
    let (count, parallel) = (split(items, evenly || level >= MOST_LEVELS), items.len() > PARALLEL_ITEMS);
    let ((low_items, high_items), (low, high)) =
        (items.split_at_mut(count), rest.split_at_mut(2 * count - 1));
    let mut build_low = || build(low, low_items, first, costs, evenly, level + 1);
    let mut build_high = || build(high, high_items, first + count as u32, costs, evenly, level + 1);
    if parallel {
        rayon::join(build_low, build_high);
    } else {
        build_low();
        build_high();
    }
    *root = Subtree::above(&low[0], &high[0], costs);
}
