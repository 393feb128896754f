//! Chooses the sizes that a picture goes through, from how fast the device has been.

use crate::scene::Size;
use std::time::Duration;

/// A first picture has as many pixels as get a sample in this time, within the bounds below.
const DRAFT_TIME: Duration = Duration::from_millis(20);
const FEWEST_DRAFT_PIXELS: f64 = 120.0 * 68.0;
/// A noisy JPEG of this size has about 100 kB, which a tunnel of 50 Mbit/s carries in 16 ms.
const MOST_DRAFT_PIXELS: f64 = 640.0 * 360.0;
/// If a sample of the whole picture takes longer than this, the draft first doubles its sides.
const LONGEST_LEAP: Duration = Duration::from_millis(500);

fn pixels(size: Size) -> f64 {
    f64::from(size.width) * f64::from(size.height)
}

/// A picture's size with each side divided.
pub fn divided(size: Size, divisor: u32) -> Size {
    Size { width: size.width.div_ceil(divisor), height: size.height.div_ceil(divisor) }
}

/// Whether a picture is small enough to be the first after a change.
pub fn is_draft_size([width, height]: [u32; 2]) -> bool {
    pixels(Size { width, height }) <= MOST_DRAFT_PIXELS
}

/// How fast the device has lately been.
#[derive(Default)]
pub struct Pace {
    /// Zero until it has been measured.
    samples_per_second: f64,
}

impl Pace {
    /// Learns that one sample for each pixel of this size took so long.
    pub fn measure(&mut self, size: Size, time: Duration) {
        self.samples_per_second = pixels(size) / time.as_secs_f64();
    }

    /// What the sides are divided by in the first picture after a change.
    pub fn first_divisor(&self, full: Size) -> u32 {
        let affordable = self.samples_per_second * DRAFT_TIME.as_secs_f64();
        let most = affordable.clamp(FEWEST_DRAFT_PIXELS, MOST_DRAFT_PIXELS);
        (1..).find(|&divisor| pixels(divided(full, divisor)) <= most).expect("one pixel is few enough")
    }

    /// The divisor that follows another.
    pub fn next_divisor(&self, full: Size, divisor: u32) -> u32 {
        let can_leap = pixels(full) <= self.samples_per_second * LONGEST_LEAP.as_secs_f64();
        if can_leap { 1 } else { (divisor / 2).max(1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_device_leaps_from_a_draft_to_the_whole_picture_and_a_slow_one_climbs() {
        let full = Size { width: 1920, height: 1080 };
        let divisors = |milliseconds: u64| {
            let mut pace = Pace::default();
            pace.measure(full, Duration::from_millis(milliseconds));
            let next = |&divisor: &u32| (divisor > 1).then(|| pace.next_divisor(full, divisor));
            Vec::from_iter(std::iter::successors(Some(pace.first_divisor(full)), next))
        };
        assert_eq!(divisors(24), [3, 1]);
        assert_eq!(divisors(1200), [8, 4, 2, 1]);
        assert_eq!(divisors(60_000), [16, 8, 4, 2, 1]);
    }
}
