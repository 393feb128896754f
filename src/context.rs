//! What all work on a shot needs from whoever asked for it: a place for warnings, and a cache.

use crate::cache::Cache;
use crate::cancel::Interruption;
use crate::numbered::Listings;
pub use crate::warnings::Warnings;
use crate::warnings::{Ignored, Warning};
use std::fmt::Display;
use std::path::Path;

/// The warnings and the caches of one job. Its clones share them.
#[derive(Clone)]
pub struct Context {
    pub warnings: Warnings,
    pub cache: Cache,
    pub listings: Listings,
}

impl Context {
    pub fn new(warnings: Warnings) -> Self {
        Self { cache: Cache::from_environment(warnings.clone()), listings: Listings::default(), warnings }
    }

    /// The same context, for a job that can be cancelled.
    pub fn interrupted_by(mut self, interruption: Interruption) -> Self {
        self.cache.interruption = interruption;
        self
    }

    pub fn interruption(&self) -> &Interruption {
        &self.cache.interruption
    }

    /// The context of a part of the work, which keeps its own warnings and passes each on only the first time.
    pub fn without_repeats(&self) -> Self {
        let warnings = self.warnings.without_repeats();
        Self { cache: self.cache.with_warnings(warnings.clone()), listings: self.listings.clone(), warnings }
    }

    /// Gives a notice. Whatever is left out or approximated goes to `give` instead, or into an `Ignored`.
    pub fn warn(&self, message: impl Display) {
        self.warnings.warn(message);
    }

    pub fn give(&self, warning: Warning) {
        self.warnings.give(&warning);
    }

    /// Gives the warnings of whatever `note` finds in a file.
    pub fn warn_of(&self, file: &Path, note: impl FnOnce(&mut Ignored)) {
        let mut ignored = Ignored::default();
        note(&mut ignored);
        ignored.report(Some(file), &self.warnings);
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Warnings::to_standard_error())
    }
}
