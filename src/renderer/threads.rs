//! Threads for work that waits on a device, and so must not take a place in the pool that computes.

use crate::error::{Error, Result};
use std::thread::{self, Scope, ScopedJoinHandle};

/// Starts a thread, or says why the system would not.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    task: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().spawn_scoped(scope, task).map_err(Error::no_thread)
}

/// Waits for a thread's result, and passes on its panic.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs a task on all items at once. The first item stays on this thread, so a lone one starts no other.
pub fn on_each<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut items = items.into_iter();
    let first = items.next();
    let task = &task;
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| spawn(scope, move || task(item))).collect::<Result<_>>()?;
        let outcomes: Vec<Result<T>> =
            first.map(task).into_iter().chain(others.into_iter().map(join)).collect();
        outcomes.into_iter().collect()
    })
}
