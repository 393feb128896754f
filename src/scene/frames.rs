//! Lists of frames, such as `1-48` or `1001-1100x2,1200`.

use crate::error::ensure;
use std::str::FromStr;

const MAX_FRAMES: usize = 1_000_000;

/// Rising, without repeats, and never empty.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(try_from = "super::shot::keys::FramesText")]
pub struct Frames(Vec<i32>);

impl Frames {
    pub fn span(first: i32, count: usize) -> Self {
        Self((first..=i32::MAX).take(count.clamp(1, MAX_FRAMES)).collect())
    }

    /// At most `count` of them, evenly spread.
    pub fn spread(&self, count: usize) -> impl Iterator<Item = i32> {
        self.0.iter().copied().step_by(self.0.len().div_ceil(count))
    }
}

impl std::ops::Deref for Frames {
    type Target = [i32];

    fn deref(&self) -> &[i32] {
        &self.0
    }
}

/// Rising frames, as briefly as they can be parsed again.
pub fn spell(mut frames: &[i32]) -> String {
    let mut parts = Vec::new();
    while let [first, rest @ ..] = frames {
        let step = rest.first().map_or(1, |second| second.abs_diff(*first));
        let steps = frames.windows(2).take_while(|pair| pair[1].abs_diff(pair[0]) == step).count();
        let (text, taken) = match (step, steps) {
            (1, 1..) => (format!("{first}-{}", frames[steps]), steps),
            (_, 2..) => (format!("{first}-{}x{step}", frames[steps]), steps),
            _ => (first.to_string(), 0),
        };
        parts.push(text);
        frames = &frames[taken + 1..];
    }
    parts.join(",")
}

fn parse_range(text: &str) -> Option<(i32, i32, usize)> {
    let (range, step) = text.split_once(['x', 'X']).unwrap_or((text, "1"));
    // A dash at the very start is a sign.
    let (first, last) = match range.get(1..)?.find('-') {
        Some(dash) => (&range[..=dash], &range[dash + 2..]),
        None => (range, range),
    };
    Some((
        first.trim().parse().ok()?,
        last.trim().parse().ok()?,
        step.trim().parse().ok().filter(|&step| step > 0)?,
    ))
}

impl FromStr for Frames {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut frames = Vec::new();
        for part in text.split(',').map(str::trim) {
            let (first, last, step) = parse_range(part)
                .ok_or_else(|| format!("`{part}` is not a frame or a range such as 1-48 or 1-48x2"))?;
            ensure!(first <= last, "the range `{part}` runs backwards");
            ensure!(
                frames.len() + (last.abs_diff(first) as usize / step) < MAX_FRAMES,
                "there are over {MAX_FRAMES} frames"
            );
            frames.extend((first..=last).step_by(step));
        }
        frames.sort_unstable();
        frames.dedup();
        Ok(Self(frames))
    }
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
            assert_eq!(spell(&text.parse::<Frames>().unwrap()), text);
        }
    }

    #[test]
    fn bad_lists_are_refused() {
        for text in ["", "a", "5-1", "1-", "1-9x0", "1,,2", "1.5", "é-3", "0-2000000000"] {
            assert!(text.parse::<Frames>().is_err(), "{text}");
        }
    }
}
