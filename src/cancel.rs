//! A way to stop long work from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Asks a render to stop. Any thread may hold a clone.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Stops the render that is under way, after its current batch of samples, or else the next one to start.
    /// That render fails with exit code 130, and uses the request up.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Returns whether there was a request, and uses it up.
    pub(crate) fn take_request(&self) -> bool {
        self.0.swap(false, Relaxed)
    }
}
