//! Keeps the work on frames that are not written yet: on disk now and then, and at once on a signal.

use super::signals;
use crate::error::Result;
use crate::output::{Film, FrameNames, Stamp, checkpoint};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long a signal waits for the batch under way.
pub const PATIENCE: Duration = Duration::from_millis(900);

#[derive(Default)]
struct State {
    /// The frames that are being sampled.
    sampling: BTreeSet<i32>,
    /// The newest exposures that the device has handed over.
    held: BTreeMap<i32, Arc<Film>>,
}

pub struct Unfinished {
    pub names: FrameNames,
    pub inputs: u128,
    state: Mutex<State>,
    handed_over: Condvar,
}

impl Unfinished {
    pub fn new(names: FrameNames, inputs: u128) -> Arc<Self> {
        let own = Arc::new(Self { names, inputs, state: Mutex::default(), handed_over: Condvar::new() });
        let shared = own.clone();
        signals::before_stopping(Box::new(move || shared.rescue()));
        own
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn stamp(&self, frame: i32) -> Stamp {
        Stamp { inputs: self.inputs, frame }
    }

    pub fn set_sampling(&self, frame: i32, is_sampling: bool) {
        let mut state = self.state();
        if is_sampling {
            state.sampling.insert(frame)
        } else {
            state.sampling.remove(&frame)
        };
        self.handed_over.notify_all();
    }

    pub fn hold(&self, frame: i32, exposure: Arc<Film>) {
        self.state().held.insert(frame, exposure);
    }

    pub fn save(&self, frame: i32, exposure: &Film) -> Result<()> {
        checkpoint::write(&self.names.checkpoint(frame), self.stamp(frame), exposure)
    }

    /// The frame is whole on disk.
    pub fn forget(&self, frame: i32) {
        let mut state = self.state();
        state.held.remove(&frame);
        // Most frames never had one.
        let _ = std::fs::remove_file(self.names.checkpoint(frame));
    }

    fn rescue(&self) -> String {
        let state = self.state();
        let at = state.sampling.first().copied();
        let waited = self.handed_over.wait_timeout_while(state, PATIENCE, |state| !state.sampling.is_empty());
        let state = waited.unwrap_or_else(PoisonError::into_inner).0;
        let outcomes = state.held.iter().map(|(&frame, exposure)| match self.save(frame, exposure) {
            Ok(()) => format!(
                "; {} samples of frame {frame} are kept in {}",
                exposure.samples,
                self.names.checkpoint(frame).display()
            ),
            Err(cause) => format!("; {cause}"),
        });
        at.map(|frame| format!(" in frame {frame}")).into_iter().chain(outcomes).collect()
    }
}
