//! Hands out the pool's room in order, and takes back the oldest when there is no more.
//!
//! So pages of any size leave no holes, and kernels need not note which ones they use. A page that is still needed
//! when it is dropped is simply asked for again.

use super::PlacedPage;

/// The part of a pool that is not pinned. It is emptied a segment at a time.
pub struct Ring {
    /// Its offset in the pool.
    start: u64,
    segment_bytes: u64,
    /// The pages in each segment.
    segments: Vec<Vec<u32>>,
    /// The segment that is being filled, and the bytes of it that are taken.
    current: usize,
    used: u64,
}

impl Ring {
    pub fn new(start: u64, segment_bytes: u64, segment_count: usize) -> Self {
        Self { start, segment_bytes, segments: vec![Vec::new(); segment_count], current: 0, used: 0 }
    }

    fn next_segment(&self) -> usize {
        (self.current + 1) % self.segments.len()
    }

    /// Whether a page of this size would take the place of others.
    pub fn must_evict(&self, bytes: u64) -> bool {
        self.used + bytes > self.segment_bytes && !self.segments[self.next_segment()].is_empty()
    }

    /// Finds room for a page, and adds any pages that this drops to `evicted`.
    pub fn place(&mut self, page: u32, bytes: u64, evicted: &mut Vec<u32>) -> PlacedPage {
        assert!(bytes <= self.segment_bytes);
        if self.used + bytes > self.segment_bytes {
            self.current = self.next_segment();
            self.used = 0;
            evicted.append(&mut self.segments[self.current]);
        }
        let offset = self.start + self.current as u64 * self.segment_bytes + self.used;
        self.used += bytes;
        self.segments[self.current].push(page);
        PlacedPage { page, offset, bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_that_are_held_never_overlap_and_the_oldest_go_first() {
        let mut ring = Ring::new(1000, 640, 4);
        let mut held = std::collections::VecDeque::<PlacedPage>::new();
        for page in 0..500 {
            let bytes = 128 * (1 + u64::from(page) * 7 % 5);
            let was_foreseen = ring.must_evict(bytes);
            let mut evicted = Vec::new();
            let placed = ring.place(page, bytes, &mut evicted);
            assert_eq!(was_foreseen, !evicted.is_empty());
            assert!(held.drain(..evicted.len()).map(|placed| placed.page).eq(evicted));

            assert!(placed.offset >= 1000 && placed.offset + bytes <= 1000 + 4 * 640);
            let is_apart = |other: &PlacedPage| {
                other.offset + other.bytes <= placed.offset || placed.offset + bytes <= other.offset
            };
            assert!(held.iter().all(is_apart));
            held.push_back(placed);
        }
    }
}
