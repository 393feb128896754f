//! A way to stop long work from another thread.

use crate::error::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Asks a render or a [`Job`](crate::Job) to stop. Any thread may hold a clone.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Stops the render that is under way, after its current batch of samples, or else the next one to start.
    /// That render fails with exit code 130, and uses the request up. A job fails in the same way at its next step.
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

/// What a job's error says once it has been cancelled.
const JOB_CANCELLED: &str = "the job was cancelled";

/// Tells the work of reading, cooking and validating whether its job has been cancelled. Its clones share all.
///
/// That work fails with text, as a reader does, and may pass over such a failure. So nothing that a cancelled job has
/// made may be kept: its outcome must go through `settle` or `finish`.
#[derive(Clone, Default)]
pub struct Interruption {
    /// Its request is never used up.
    canceller: Canceller,
    is_finished: Arc<AtomicBool>,
}

impl Interruption {
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Fails if the job has been cancelled. It is cheap enough to call for each row of a table.
    pub fn check(&self) -> Result<(), String> {
        crate::error::ensure!(
            !self.canceller.is_cancelled() || self.is_finished.load(Relaxed),
            "{JOB_CANCELLED}"
        );
        Ok(())
    }

    /// The true cause of a failure.
    pub fn explain(&self, cause: Error) -> Error {
        self.check().map_or_else(Error::Cancelled, |()| cause)
    }

    /// The outcome of a step, unless the job has been cancelled.
    pub fn settle<T>(&self, outcome: Result<T>) -> Result<T> {
        self.check().map_err(Error::Cancelled).and(outcome)
    }

    /// The same for the last step. No later request counts, so a renderer may go on cooking for its edits.
    pub fn finish<T>(&self, outcome: Result<T>) -> Result<T> {
        let settled = self.settle(outcome);
        self.is_finished.store(true, Relaxed);
        settled
    }
}
