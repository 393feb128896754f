//! The command line: arguments in, messages and an exit code out.

mod args;
mod bench;
mod cook;
mod doctor;
mod fingerprint;
mod info;
mod log;
mod render;
mod render_args;
mod sequence;
mod signals;
mod unfinished;
mod validate;

use crate::error::{Error, Result};
use args::{Arguments, Command};
use clap::Parser;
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

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Cook(arguments) => cook::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
    }
}

#[cfg(test)]
pub fn run_with(arguments: &[&str]) -> Result<()> {
    dispatch(Arguments::parse_from(["tetrace"].iter().chain(arguments)).command)
}

/// Runs the `tetrace` command with this process's arguments. It takes over the panic hook, and the
/// handling of SIGINT, SIGTERM and SIGUSR1.
pub fn run() -> ExitCode {
    static PANIC: Mutex<String> = Mutex::new(String::new());
    let Arguments { command, map_path } = Arguments::parse();
    crate::inputs::map_paths(&map_path);
    std::panic::set_hook(Box::new(|panic| {
        *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()
    }));
    let outcome = std::panic::catch_unwind(|| signals::listen().and_then(|()| dispatch(command)));
    signals::yield_if_stopping();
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
