//! The few records of a table that the host works out again for each pose.

use rayon::prelude::*;
use std::ops::Range;

/// Runs with no more than this many records between them are joined, so that a pose has few to upload.
const LONGEST_GAP: usize = 64;

/// The stretches of a table that hold the records which move.
#[derive(Clone, Default)]
pub struct Runs(Vec<Range<usize>>);

impl Runs {
    /// Adds a record, which must come after all earlier ones.
    pub fn push(&mut self, index: usize) {
        match self.0.last_mut() {
            Some(run) if index <= run.end + LONGEST_GAP => run.end = index + 1,
            _ => self.0.push(index..index + 1),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    /// How many records they hold.
    pub fn records(&self) -> usize {
        self.iter().map(|run| run.len()).sum()
    }
}

/// Records that replace runs of a table's in one pose. Each run is given by its first index, in order.
pub struct Moved<T>(Vec<(usize, Vec<T>)>);

impl<T> Default for Moved<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Send> Moved<T> {
    /// `make` gives a run's first index in the table, and its records.
    pub fn new(runs: &Runs, make: impl Fn(Range<usize>) -> (usize, Vec<T>) + Send + Sync) -> Self {
        Self(runs.0.par_iter().cloned().map(make).collect())
    }

    /// The replacement of a table's first record.
    pub fn first(record: T) -> Self {
        Self(vec![(0, vec![record])])
    }

    pub fn runs(&self) -> &[(usize, Vec<T>)] {
        &self.0
    }

    /// A record in this pose: its own, or else the table's.
    pub fn get<'a>(&'a self, table: &'a [T], index: usize) -> &'a T {
        let earlier_runs = &self.0[..self.0.partition_point(|&(first, _)| first <= index)];
        let moved = earlier_runs.last().and_then(|(first, records)| records.get(index - first));
        moved.unwrap_or(&table[index])
    }
}
