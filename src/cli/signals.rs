//! What signals do. SIGINT and SIGTERM stop the process within two seconds, and SIGUSR1 asks for a snapshot.
//!
//! SIGXFSZ does nothing, so a write past `ulimit -f` fails as any other write does.

use crate::error::{Error, Result};
use crate::files;
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Work that saves what it can before the process ends, and returns the rest of the sentence that says so.
type Rescue = Box<dyn FnOnce() -> String + Send>;

static STOPPING: AtomicBool = AtomicBool::new(false);
static SNAPSHOTS: AtomicU32 = AtomicU32::new(0);
static RESCUE: Mutex<Option<Rescue>> = Mutex::new(None);

/// How many snapshots have been asked for.
pub fn snapshot_requests() -> u32 {
    SNAPSHOTS.load(Relaxed)
}

pub fn before_stopping(rescue: Rescue) {
    *RESCUE.lock().unwrap_or_else(PoisonError::into_inner) = Some(rescue);
}

/// Never returns once a signal has come, since that alone decides the last line and the exit code.
pub fn yield_if_stopping() {
    while STOPPING.load(Relaxed) {
        std::thread::park();
    }
}

fn stop(signal: i32) {
    STOPPING.store(true, Relaxed);
    let rescue = RESCUE.lock().unwrap_or_else(PoisonError::into_inner).take();
    let outcome = rescue.map(|rescue| rescue()).unwrap_or_default();
    let name = if signal == SIGINT { "SIGINT" } else { "SIGTERM" };
    files::between_writes(|| {
        let _ = writeln!(std::io::stderr(), "stopped by {name}{outcome}");
        // This is the code that a shell gives to a program that the signal has killed.
        signal_hook::low_level::exit(128 + signal)
    });
}

pub fn listen() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGUSR1, SIGXFSZ])
        .map_err(|cause| Error::Bug(cause.to_string()))?;
    let handle_all = move || {
        for signal in signals.forever() {
            match signal {
                SIGUSR1 => _ = SNAPSHOTS.fetch_add(1, Relaxed),
                SIGXFSZ => {}
                _ => stop(signal),
            }
        }
    };
    std::thread::Builder::new().spawn(handle_all).map(drop).map_err(Error::no_thread)
}
