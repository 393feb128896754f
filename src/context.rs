//! What all work on a shot needs from whoever asked for it: a place for warnings, and a cache.

use crate::cache::Cache;
use crate::numbered::Listings;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

/// A callback that hears of whatever changes a result without stopping the work. Any thread may call it.
#[derive(Clone)]
pub struct Warnings(Arc<dyn Fn(&str) + Send + Sync>);

impl Warnings {
    pub fn new(callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }

    pub fn to_standard_error() -> Self {
        // A closed log must not fail a render.
        Self::new(|message| _ = writeln!(std::io::stderr(), "warning: {message}"))
    }

    /// Passes each message on to these warnings only the first time.
    pub fn without_repeats(&self) -> Self {
        let inner = self.clone();
        let heard = Mutex::new(HashSet::new());
        Self::new(move |message| {
            if heard.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_owned()) {
                inner.warn(message);
            }
        })
    }

    pub fn warn(&self, message: impl Display) {
        (self.0)(&message.to_string());
    }
}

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

    pub fn warn(&self, message: impl Display) {
        self.warnings.warn(message);
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Warnings::to_standard_error())
    }
}
