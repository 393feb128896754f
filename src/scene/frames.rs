//! Lists of frames, such as `1-48` or `1001-1100x2,1200`.

use crate::error::ensure;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

const MAX_FRAMES: usize = 1_000_000;

/// A list of frame numbers. It rises, has no repeats, and is never empty.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(try_from = "super::shot::keys::FramesText")]
pub struct Frames(Vec<i32>);

impl Frames {
    /// `count` frames in a row, but at least one and no more than the limit.
    pub fn span(first: i32, count: usize) -> Self {
        Self((first..=i32::MAX).take(count.clamp(1, MAX_FRAMES)).collect())
    }

    /// These frames in rising order, each once. Returns `None` if there are none.
    pub fn of(frames: &[i32]) -> Option<Self> {
        let sorted: BTreeSet<i32> = frames.iter().copied().collect();
        (!sorted.is_empty()).then(|| Self(sorted.into_iter().collect()))
    }

    /// Every frame from its first to its last.
    pub fn range(&self) -> RangeInclusive<i32> {
        self[0]..=self[self.len() - 1]
    }

    /// About `count` frames that stand for its whole range: some of its own, some in its gaps, and its last.
    pub fn samples_of_range(&self, count: usize) -> BTreeSet<i32> {
        let (first, last) = self.range().into_inner();
        let step = (last.abs_diff(first) as usize + 1).div_ceil(count);
        self.spread(count).chain((first..=last).step_by(step)).chain([last]).collect()
    }

    /// At most `count` of the frames, evenly spread from the first on.
    pub fn spread(&self, count: usize) -> impl Iterator<Item = i32> {
        self.iter().copied().step_by(self.len().div_ceil(count))
    }
}

impl std::ops::Deref for Frames {
    type Target = [i32];

    fn deref(&self) -> &[i32] {
        &self.0
    }
}

impl FromStr for Frames {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut frames = Vec::new();
        for part in text.split(',').map(str::trim) {
            let Some(FrameRange { first, last, step }) = FrameRange::parse(part) else {
                return Err(format!("`{part}` is not a frame or a range such as 1-48 or 1-48x2"));
            };
            ensure!(first <= last, "the range `{part}` runs backwards");
            let steps = last.abs_diff(first) as usize / step;
            ensure!(frames.len() + steps < MAX_FRAMES, "there are over {MAX_FRAMES} frames");
            frames.extend((first..=last).step_by(step));
        }
        frames.sort_unstable();
        frames.dedup();
        Ok(Self(frames))
    }
}

/// One part of a list: `FRAME`, `FIRST-LAST` or `FIRST-LASTxSTEP`.
struct FrameRange {
    first: i32,
    last: i32,
    step: usize,
}

impl FrameRange {
    fn parse(text: &str) -> Option<Self> {
        let (range, step) = text.split_once(['x', 'X']).unwrap_or((text, "1"));
        // A dash at the very start is a minus sign, so the search skips one byte.
        let dash = range.get(1..)?.find('-').map(|index| index + 1);
        let (first, last) = match dash {
            Some(dash) => (&range[..dash], &range[dash + 1..]),
            None => (range, range),
        };
        Some(Self {
            first: first.trim().parse().ok()?,
            last: last.trim().parse().ok()?,
            step: step.trim().parse().ok().filter(|&step| step > 0)?,
        })
    }
}

/// Writes rising frames as a short list that parses to the same frames.
pub fn format_frames(frames: &[i32]) -> String {
    let mut parts = Vec::new();
    let mut remaining = frames;
    while let [first, rest @ ..] = remaining {
        // Find the longest run of evenly spaced frames from the first.
        let step = rest.first().map_or(1, |second| second.abs_diff(*first));
        let run_length =
            1 + remaining.windows(2).take_while(|pair| pair[1].abs_diff(pair[0]) == step).count();
        let last = remaining[run_length - 1];

        // Two frames with a gap between them are shorter as a list than as a range.
        let (part, frames_written) = match (step, run_length) {
            (1, 2..) => (format!("{first}-{last}"), run_length),
            (_, 3..) => (format!("{first}-{last}x{step}"), run_length),
            _ => (first.to_string(), 1),
        };
        parts.push(part);
        remaining = &remaining[frames_written..];
    }
    parts.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_steps_and_negative_frames_are_listed_once_each() {
        assert_eq!(*"7, 1-5x2,3,-3--2".parse::<Frames>().unwrap(), [-3, -2, 1, 3, 5, 7]);
    }

    #[test]
    fn a_list_is_spelled_as_it_was_written() {
        for text in ["4", "-5--3,0,7-8", "1-9x2,12,20-40x10", "-2147483648,2147483647"] {
            assert_eq!(format_frames(&text.parse::<Frames>().unwrap()), text);
        }
    }

    #[test]
    fn bad_lists_are_refused() {
        for text in ["", "a", "5-1", "1-", "1-9x0", "1,,2", "1.5", "é-3", "0-2000000000"] {
            assert!(text.parse::<Frames>().is_err(), "{text}");
        }
    }
}
