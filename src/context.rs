//! What all work on a shot needs from whoever asked for it: a place for warnings, and a cache.

use crate::cache::Cache;
use crate::numbered::Listings;
use crate::warnings::Warning;
pub use crate::warnings::Warnings;
use std::fmt::Display;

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

    /// Gives a notice. Whatever is left out or approximated goes to `give` instead, or into an `Ignored`.
    pub fn warn(&self, message: impl Display) {
        self.warnings.warn(message);
    }

    pub fn give(&self, warning: Warning) {
        self.warnings.give(&warning);
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Warnings::to_standard_error())
    }
}
