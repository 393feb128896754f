//! Keeps the work on frames that are not written yet: on disk now and then, and at once when a sequence is stopped.

use super::plan::SequencePlan;
use crate::cancel::Canceller;
use crate::compile::FilmLayout;
use crate::context::Warnings;
use crate::error::Result;
use crate::output::{Film, checkpoint};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// How long a rescue waits for the batch that is under way.
pub const RESCUE_PATIENCE: Duration = Duration::from_millis(900);

/// What the threads that sample tell the one that may rescue.
#[derive(Default)]
struct State {
    /// The frames that are being sampled.
    sampling: BTreeSet<i32>,
    /// The newest film of each unwritten frame that a device has handed over.
    held: BTreeMap<i32, Arc<Film>>,
}

/// The unfinished frames of one run of a sequence. Any thread may rescue them.
pub struct Unfinished {
    plan: SequencePlan,
    layout: FilmLayout,
    canceller: Canceller,
    state: Mutex<State>,
    sampling_ended: Condvar,
    /// What the first rescue did. Later ones only repeat it.
    rescued: OnceLock<String>,
}

impl Unfinished {
    pub(super) fn new(plan: SequencePlan, layout: FilmLayout, canceller: Canceller) -> Self {
        Self {
            plan,
            layout,
            canceller,
            state: Mutex::default(),
            sampling_ended: Condvar::new(),
            rescued: OnceLock::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that a frame is being sampled, and returns true, unless the sequence has been cancelled.
    pub(super) fn begin_sampling(&self, frame: i32) -> bool {
        let mut state = self.state();
        !self.canceller.is_cancelled() && state.sampling.insert(frame)
    }

    pub(super) fn end_sampling(&self, frame: i32) {
        self.state().sampling.remove(&frame);
        self.sampling_ended.notify_all();
    }

    /// Keeps a film in memory, for a rescue to save.
    pub(super) fn hold(&self, frame: i32, film: Arc<Film>) {
        self.state().held.insert(frame, film);
    }

    pub(super) fn read_checkpoint(&self, frame: i32, warnings: &Warnings) -> Option<Film> {
        let path = self.plan.names.checkpoint(frame);
        checkpoint::read(&path, self.plan.stamp(frame), self.layout, self.plan.settings.samples, warnings)
    }

    pub(super) fn write_checkpoint(&self, frame: i32, film: &Film) -> Result<()> {
        checkpoint::write(&self.plan.names.checkpoint(frame), self.plan.stamp(frame), self.layout, film)
    }

    /// Drops all that was kept of a frame, now that it is whole on disk.
    pub(super) fn forget(&self, frame: i32) {
        // The lock is held to the end, so that no rescue writes the checkpoint again.
        let mut state = self.state();
        state.held.remove(&frame);
        self.plan.remove_checkpoint(frame);
    }

    /// Cancels the sequence, and saves every unwritten frame without waiting long for a device.
    ///
    /// Returns the end of a sentence that starts with "stopped", which says where it was and what is kept.
    pub fn rescue(&self) -> &str {
        self.rescued.get_or_init(|| {
            let state = self.state();
            self.canceller.cancel();
            let mut outcome =
                state.sampling.first().map(|frame| format!(" in frame {frame}")).unwrap_or_default();
            let waited = self
                .sampling_ended
                .wait_timeout_while(state, RESCUE_PATIENCE, |state| !state.sampling.is_empty());
            let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            for (&frame, film) in &state.held {
                let path = self.plan.names.checkpoint(frame);
                outcome += &match self.write_checkpoint(frame, film) {
                    Ok(()) => {
                        format!("; {} samples of frame {frame} are kept in {}", film.samples, path.display())
                    }
                    Err(cause) => format!("; {cause}"),
                };
            }
            outcome
        })
    }
}
