//! Prunes the splats that do nothing, and adds others where the error is greatest.

use crate::asset::Splats;
use crate::device::trainer::TrainingState;
use crate::layout::{SplatParameters, SplatUsage};
use crate::random::Random;
use bytemuck::Zeroable;
use glam::Vec3;
use rayon::prelude::*;

/// A splat is pruned if it is less opaque than this, or if it never had this share of any one ray.
const LEAST_OPACITY: f32 = 0.02;
const LEAST_WEIGHT: f32 = 0.03;
/// A splat with more pixels than this from its centre to a corner is split, and a smaller one is cloned.
const SPLIT_PIXELS: f32 = 8.0;
/// The parts of a split reach this much further, since windows fade at the edges.
const SPLIT_GROWTH: f32 = 1.25;
/// How far a clone is moved: along each of two edges, and in any direction, as shares of an edge.
const CLONE_SLIDE: f32 = 0.1;
const CLONE_LIFT: f32 = 0.01;
/// The splats are all there for this many last rounds, which then only replace what is pruned.
const FULL_ROUNDS: u32 = 4;

/// One round of pruning and growing.
pub struct Round {
    /// Whether enough rays were traced to tell which splats are seldom seen.
    pub is_thorough: bool,
    /// The rounds in which to reach the most splats, this one included.
    pub rounds_left: u32,
    pub most_splats: usize,
}

fn opacity_of(splat: &SplatParameters) -> f32 {
    Splats::window(splat.opacity, 0.0).x
}

/// Cuts a splat into four, at the middles of its edges.
fn split(parent: SplatParameters) -> [SplatParameters; 4] {
    let [a, b, c] = parent.corners;
    let [ab, bc, ca] = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
    [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]].map(|corners| {
        let centre = corners.iter().sum::<Vec3>() / 3.0;
        SplatParameters { corners: corners.map(|corner| centre.lerp(corner, SPLIT_GROWTH)), ..parent }
    })
}

/// Two splats a little apart, which are together as opaque as their parent.
fn clone(parent: SplatParameters, random: &mut Random) -> [SplatParameters; 2] {
    let opacity = 1.0 - (1.0 - opacity_of(&parent)).sqrt();
    let [a, b, c] = parent.corners;
    let shift = (b - a) * random.range(-CLONE_SLIDE, CLONE_SLIDE)
        + (c - a) * random.range(-CLONE_SLIDE, CLONE_SLIDE)
        + random.direction() * CLONE_LIFT * a.distance(b);
    [shift, -shift].map(|shift| SplatParameters {
        corners: parent.corners.map(|corner| corner + shift),
        opacity: (opacity / (1.0 - opacity)).ln(),
        ..parent
    })
}

impl Round {
    fn keeps(&self, splat: &SplatParameters, usage: &SplatUsage) -> bool {
        let is_in_two_views = usage.last_view > !usage.not_first_view;
        let is_seen = f32::from_bits(usage.weight) >= LEAST_WEIGHT && is_in_two_views;
        opacity_of(splat) >= LEAST_OPACITY && (is_seen || !self.is_thorough)
    }

    /// How many splats may be added to this many. Each round grows them by the same factor.
    fn room(&self, kept: usize) -> usize {
        if self.rounds_left == 0 {
            return 0;
        }
        let growing_rounds = self.rounds_left.saturating_sub(FULL_ROUNDS).max(1);
        let factor = (self.most_splats as f64 / kept as f64).powf(f64::from(growing_rounds).recip());
        (kept as f64 * (factor - 1.0)) as usize
    }

    pub fn prune_and_grow(
        &self,
        state: TrainingState,
        usages: &[SplatUsage],
        random: &mut Random,
    ) -> TrainingState {
        let mut kept: Vec<usize> =
            (0..usages.len()).filter(|&splat| self.keeps(&state.splats[splat], &usages[splat])).collect();
        if kept.is_empty() {
            return state;
        }

        // The splats with the most error give way to their children, for as long as there is room.
        kept.par_sort_by(|&a, &b| usages[b].error.total_cmp(&usages[a].error));
        let room = self.room(kept.len());
        let mut children = Vec::new();
        let mut parents = 0;
        for &parent in kept.iter().take_while(|&&splat| usages[splat].error > 0.0) {
            let is_large = f32::from_bits(usages[parent].pixels) > SPLIT_PIXELS;
            let more_splats = if is_large { 3 } else { 1 };
            if children.len() - parents + more_splats > room {
                break;
            }
            if is_large {
                children.extend(split(state.splats[parent]));
            } else {
                children.extend(clone(state.splats[parent], random));
            }
            parents += 1;
        }

        // A child starts with no moments.
        let survivors = &kept[parents..];
        let rebuild = |list: Vec<SplatParameters>, of_child: fn(&SplatParameters) -> SplatParameters| {
            survivors.par_iter().map(|&splat| list[splat]).chain(children.par_iter().map(of_child)).collect()
        };
        TrainingState {
            splats: rebuild(state.splats, |child| *child),
            means: rebuild(state.means, |_| SplatParameters::zeroed()),
            squares: rebuild(state.squares, |_| SplatParameters::zeroed()),
        }
    }
}
