//! Prunes the splats that do nothing, and adds others where the error is greatest.

use crate::asset::Splats;
use crate::device::trainer::State;
use crate::layout::{SplatParameters, SplatUsage};
use crate::random::Random;
use bytemuck::Zeroable;
use glam::Vec3;
use rayon::prelude::*;

const LEAST_OPACITY: f32 = 0.02;
/// Of any one ray.
const LEAST_WEIGHT: f32 = 0.03;
/// From its centre to a corner. A larger splat is split, and a smaller one is cloned.
const SPLIT_PIXELS: f32 = 8.0;

pub struct Round {
    /// Enough rays were traced to tell which splats are seldom seen.
    pub is_thorough: bool,
    /// In which to reach the most splats, this one included.
    pub rounds_left: u32,
    pub most_splats: usize,
}

/// Into four, at the middles of its edges. Each reaches a little further, since windows fade at the edges.
fn split(parent: SplatParameters) -> [SplatParameters; 4] {
    let [a, b, c] = parent.corners;
    let (ab, bc, ca) = (a.midpoint(b), b.midpoint(c), c.midpoint(a));
    [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]].map(|corners| {
        let centre = corners.iter().sum::<Vec3>() / 3.0;
        SplatParameters { corners: corners.map(|corner| centre.lerp(corner, 1.25)), ..parent }
    })
}

/// Two that are together as opaque as it was, a little apart.
fn clone(parent: SplatParameters, random: &mut Random) -> [SplatParameters; 2] {
    let opacity = 1.0 - (1.0 - Splats::window(parent.opacity, 0.0).x).sqrt();
    let [a, b, c] = parent.corners;
    let shift = (b - a) * random.range(-0.1, 0.1)
        + (c - a) * random.range(-0.1, 0.1)
        + random.direction() * 0.01 * a.distance(b);
    [shift, -shift].map(|shift| SplatParameters {
        corners: parent.corners.map(|corner| corner + shift),
        opacity: (opacity / (1.0 - opacity)).ln(),
        ..parent
    })
}

impl Round {
    fn keeps(&self, splat: &SplatParameters, usage: &SplatUsage) -> bool {
        let is_seen = f32::from_bits(usage.weight) >= LEAST_WEIGHT && usage.last_view > !usage.not_first_view;
        Splats::window(splat.opacity, 0.0).x >= LEAST_OPACITY && (is_seen || !self.is_thorough)
    }

    pub fn regrow(&self, state: State, usages: &[SplatUsage], random: &mut Random) -> State {
        let mut kept: Vec<usize> =
            (0..usages.len()).filter(|&own| self.keeps(&state[0][own], &usages[own])).collect();
        if kept.is_empty() {
            return state;
        }
        kept.par_sort_by(|&a, &b| usages[b].error.total_cmp(&usages[a].error));
        // It is full for the last few rounds, which then only replace what is pruned.
        let growth = (self.most_splats as f64 / kept.len() as f64)
            .powf(f64::from(self.rounds_left.saturating_sub(4).max(1)).recip());
        let mut room = if self.rounds_left == 0 { 0 } else { (kept.len() as f64 * (growth - 1.0)) as usize };
        let (mut added, mut parents) = (Vec::new(), 0);
        for &own in kept.iter().take_while(|&&own| usages[own].error > 0.0) {
            let is_large = f32::from_bits(usages[own].pixels) > SPLIT_PIXELS;
            let Some(left) = room.checked_sub(if is_large { 3 } else { 1 }) else { break };
            if is_large {
                added.extend(split(state[0][own]))
            } else {
                added.extend(clone(state[0][own], random))
            }
            (room, parents) = (left, parents + 1);
        }
        let mut state =
            state.map(|list| kept[parents..].par_iter().map(|&own| list[own]).collect::<Vec<_>>());
        state[0].extend(added);
        let count = state[0].len();
        state[1..].iter_mut().for_each(|list| list.resize(count, SplatParameters::zeroed()));
        state
    }
}
