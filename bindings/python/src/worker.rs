//! The thread that the library's work is done on, while the Python thread that asked for it waits.
//!
//! Python runs a signal's handler only on its main thread, and only when that asks. So the caller does none of the work:
//! it waits without the GIL, and wakes to look for signals and to give warnings. The worker never touches Python, so
//! the interpreter may end while it runs.

use crate::failure::{self, Failure, Outcome};
use pyo3::prelude::*;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use tetrace::Canceller;

/// How often a caller that waits looks for signals and warnings.
const WAKE_EVERY: Duration = Duration::from_millis(20);

/// The library needs what a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The process that first started a worker. A child that it forks has none of its threads, nor those of its pools.
static OWN_PROCESS: OnceLock<u32> = OnceLock::new();

fn check_not_forked() -> Outcome<()> {
    if *OWN_PROCESS.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(Failure::usage(
        "this process was forked from one that had used Tetrace; start it with multiprocessing's `spawn` instead",
    ))
}

/// Nothing that is locked here can be left half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Warnings that the library has given, and Python has not heard yet. Its clones share them.
#[derive(Clone, Default)]
pub struct PendingWarnings(Arc<Mutex<VecDeque<String>>>);

impl PendingWarnings {
    pub fn push(&self, message: &str) {
        lock(&self.0).push_back(message.into());
    }

    fn give(&self, py: Python) -> PyResult<()> {
        // The lock is not held while Python runs.
        let next = || lock(&self.0).pop_front();
        std::iter::from_fn(next).try_for_each(|message| failure::warn(py, &message))
    }
}

/// What a call is doing, which decides how long its caller waits for it after an interruption.
#[derive(Clone, Copy, Default)]
pub enum Activity {
    /// Its next step may be long in coming, so it is left to stop by itself.
    #[default]
    Preparing,
    /// Its batch ends soon, and a device should not be busy if the interpreter then ends.
    Sampling,
    /// It must save its work, or at least leave no part of a file.
    Writing,
}

impl Activity {
    fn patience(self) -> Duration {
        match self {
            Self::Preparing => Duration::from_millis(500),
            Self::Sampling => Duration::from_secs(2),
            Self::Writing => Duration::MAX,
        }
    }
}

/// What a caller and the worker both know of one call.
#[derive(Default)]
pub struct Call {
    is_interrupted: AtomicBool,
    activity: Mutex<Activity>,
    /// What stops its work, from when that begins until it ends.
    canceller: Mutex<Option<Canceller>>,
}

impl Call {
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(SeqCst)
    }

    /// Fails if it has been interrupted.
    pub fn check(&self) -> Outcome<()> {
        if self.is_interrupted() { Err(Failure::cancelled()) } else { Ok(()) }
    }

    /// Has an interruption use this handle from now on, and fails if there has been one.
    pub fn stops_by(&self, canceller: Canceller) -> Outcome<()> {
        *lock(&self.canceller) = Some(canceller);
        self.check()
    }

    pub fn begin(&self, activity: Activity) {
        *lock(&self.activity) = activity;
    }

    pub fn interrupt(&self) {
        self.is_interrupted.store(true, SeqCst);
        if let Some(canceller) = &*lock(&self.canceller) {
            canceller.cancel();
        }
    }
}

type Task<State> = Box<dyn FnOnce(&mut State) + Send>;

/// A thread that owns a `State`, and does one call after another with it. It ends once this is dropped.
pub struct Worker<State> {
    /// Both are `None` only while it is dropped.
    tasks: Option<Sender<Task<State>>>,
    thread: Option<JoinHandle<()>>,
    /// The calls that are under way or waiting for their turn, in order.
    calls: Arc<Mutex<VecDeque<Arc<Call>>>>,
    warnings: PendingWarnings,
}

impl<State: Default + 'static> Worker<State> {
    pub fn start(warnings: PendingWarnings) -> Outcome<Self> {
        check_not_forked()?;
        let (tasks, inbox) = mpsc::channel::<Task<State>>();
        let serve = move || {
            let mut state = State::default();
            inbox.into_iter().for_each(|task| task(&mut state));
        };
        let thread = thread::Builder::new().name("tetrace".into()).stack_size(STACK_BYTES).spawn(serve);
        let thread =
            thread.map_err(|cause| Failure::out_of_memory(format!("a thread cannot start: {cause}")))?;
        Ok(Self { tasks: Some(tasks), thread: Some(thread), calls: Arc::default(), warnings })
    }

    /// Does `work` in its turn, and returns its outcome. If Python raises anything meanwhile, the call is interrupted.
    pub fn call<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut State, &Call) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        check_not_forked()?;
        let call = Arc::new(Call::default());
        let mut reply = self.submit(call.clone(), work);
        match self.wait(py, &mut reply) {
            Ok(outcome) => Ok(outcome?),
            Err(exception) => {
                call.interrupt();
                wait_for_stop(py, &call, &mut reply)?;
                Err(exception)
            }
        }
    }

    /// Interrupts every call that has been made so far.
    pub fn interrupt_all(&self) {
        lock(&self.calls).iter().for_each(|call| call.interrupt());
    }

    fn submit<T: Send + 'static>(
        &self,
        call: Arc<Call>,
        work: impl FnOnce(&mut State, &Call) -> Outcome<T> + Send + 'static,
    ) -> Receiver<Outcome<T>> {
        let (sender, reply) = mpsc::channel();
        let calls = self.calls.clone();
        let mut queue = lock(&self.calls);
        queue.push_back(call.clone());
        let task = move |state: &mut State| {
            let outcome = call.check().and_then(|()| guarded(state, |state| work(state, &call)));
            *lock(&call.canceller) = None;
            lock(&calls).pop_front();
            // Its caller may have left.
            let _ = sender.send(outcome);
        };
        // If the thread is gone, so is the task's sender, and the caller learns it from that.
        let _ = self.tasks.as_ref().map(|tasks| tasks.send(Box::new(task)));
        reply
    }

    /// Fails with what a signal's handler or a filter of warnings raises.
    fn wait<T: Send>(&self, py: Python, reply: &mut Receiver<Outcome<T>>) -> PyResult<Outcome<T>> {
        loop {
            let outcome = receive(py, reply);
            self.warnings.give(py)?;
            match outcome {
                Some(outcome) => return Ok(outcome),
                None => py.check_signals()?,
            }
        }
    }
}

/// A panic may leave the state half changed, so it is given up.
fn guarded<State: Default, T>(state: &mut State, work: impl FnOnce(&mut State) -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(|| work(state))).unwrap_or_else(|panic| {
        *state = State::default();
        Err(Failure::of_panic(&*panic))
    })
}

/// Waits a moment for a call's outcome, without the GIL.
fn receive<T: Send>(py: Python, reply: &mut Receiver<Outcome<T>>) -> Option<Outcome<T>> {
    match py.detach(move || reply.recv_timeout(WAKE_EVERY)) {
        Ok(outcome) => Some(outcome),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(Err(Failure::bug("a worker's thread has ended"))),
    }
}

/// Gives an interrupted call the time to stop. Fails with what a further signal raises.
fn wait_for_stop<T: Send>(py: Python, call: &Call, reply: &mut Receiver<Outcome<T>>) -> PyResult<()> {
    let start = Instant::now();
    while receive(py, reply).is_none() && start.elapsed() < lock(&call.activity).patience() {
        py.check_signals()?;
    }
    Ok(())
}

impl<State> Drop for Worker<State> {
    /// An idle worker is waited for, so that a device's memory is free for whatever comes next.
    fn drop(&mut self) {
        let mut thread = self.thread.take();
        if check_not_forked().is_err() {
            std::mem::forget((thread, self.tasks.take()));
            return;
        }
        self.tasks = None;
        if !lock(&self.calls).is_empty() {
            return;
        }
        let mut join = || drop(thread.take().map(JoinHandle::join));
        // An interpreter that is ending has no GIL to release, and must not end while a device is being closed.
        Python::try_attach(|py| py.detach(&mut join)).unwrap_or_else(join);
    }
}
