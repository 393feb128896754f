//! A clip set's map from the stage's time codes to those within its clips.

use crate::import::usd_core::sdf::LayerOffset;

/// A jump in time becomes a ramp of this many time codes, which ends at the jump.
const JUMP_WIDTH: f64 = 1e-4;

pub struct TimeMap {
    /// Pairs of a stage's and a clip's time code, in the order of the first. Two at one stage time make a jump.
    pairs: Vec<[f64; 2]>,
    /// With no pairs, a clip's time codes are those of the layer that names it, which has this offset.
    offset: LayerOffset,
}

impl TimeMap {
    pub fn new(mut pairs: Vec<[f64; 2]>, offset: LayerOffset) -> Self {
        pairs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Self { pairs, offset }
    }

    /// It is held before the first pair and after the last.
    pub fn clip_code(&self, code: f64) -> f64 {
        let next = self.pairs.partition_point(|pair| pair[0] <= code);
        match (self.pairs[..next].last(), self.pairs.get(next)) {
            (Some(from), Some(to))
                if to[0] - code <= 2.0 * JUMP_WIDTH && self.is_jump(next) && code > from[0] =>
            {
                to[1]
            }
            (Some(from), Some(to)) => from[1] + (to[1] - from[1]) * (code - from[0]) / (to[0] - from[0]),
            (Some(only), None) | (None, Some(only)) => only[1],
            (None, None) => self.offset.apply_inverse(code),
        }
    }

    fn is_jump(&self, index: usize) -> bool {
        self.pairs.get(index + 1).is_some_and(|next| next[0] == self.pairs[index][0])
    }

    /// The stage's time codes, from `start` up to `end`, at which a clip has a sample or the map bends. They are in no order.
    pub fn stage_codes(&self, samples: &[f64], [start, end]: [f64; 2]) -> Vec<f64> {
        let between = |low: f64, high: f64| {
            &samples
                [samples.partition_point(|&code| code < low)..samples.partition_point(|&code| code <= high)]
        };
        let mut codes = if self.pairs.is_empty() {
            samples.iter().map(|&code| self.offset.apply(code)).collect()
        } else {
            Vec::new()
        };

        let first = self.pairs.partition_point(|pair| pair[0] < start).saturating_sub(1);
        for (index, from) in self.pairs.iter().enumerate().skip(first).take_while(|(_, from)| from[0] <= end)
        {
            codes.push(from[0]);
            match self.pairs.get(index + 1) {
                Some(to) if to[0] == from[0] => codes.push(from[0] - JUMP_WIDTH),
                Some(to) if to[1] != from[1] => {
                    let stage_code =
                        |code: &f64| from[0] + (to[0] - from[0]) * (code - from[1]) / (to[1] - from[1]);
                    codes.extend(between(from[1].min(to[1]), from[1].max(to[1])).iter().map(stage_code));
                }
                _ => {}
            }
        }
        codes.retain(|code| (start..end).contains(code));
        codes
    }
}
