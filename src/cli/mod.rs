//! The command line: arguments in, messages and an exit code out.

mod args;
mod bench;
mod cook;
mod info;
mod render;
mod render_args;
mod sequence;
mod validate;

use crate::error::{Error, Result};
use crate::files;
use args::{Arguments, Command};
use clap::Parser;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::Write;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

/// Prints a line of a command's result. A closed pipe is the reader's choice, not a failure.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), $($text)*);
    }};
}
use say;

/// A count with its thousands marked.
fn count(number: impl TryInto<u64>) -> indicatif::HumanCount {
    indicatif::HumanCount(number.try_into().unwrap_or(u64::MAX))
}

/// Stops at once on a signal, but lets a file that is being written reach its name or vanish.
fn exit_on_signals() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])
        .map_err(|cause| Error::Bug(cause.to_string()))?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            files::between_writes(|| signal_hook::low_level::exit(128 + signal));
        }
    });
    Ok(())
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Cook(arguments) => cook::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
    }
}

#[cfg(test)]
pub fn run_with(arguments: &[&str]) -> Result<()> {
    dispatch(Arguments::parse_from(["tetrace"].iter().chain(arguments)).command)
}

/// Runs the `tetrace` command with this process's arguments. It takes over the panic hook, and the
/// handling of SIGINT and SIGTERM.
pub fn run() -> ExitCode {
    static PANIC: Mutex<String> = Mutex::new(String::new());
    let command = Arguments::parse().command;
    std::panic::set_hook(Box::new(|panic| {
        *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()
    }));
    let outcome = std::panic::catch_unwind(|| exit_on_signals().and_then(|()| dispatch(command)));
    match outcome
        .unwrap_or_else(|_| Err(Error::Bug(PANIC.lock().unwrap_or_else(PoisonError::into_inner).clone())))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}
