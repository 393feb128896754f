//! The command line: arguments in, messages and an exit code out.

mod args;
mod bench;
mod bundle;
mod cook;
mod doctor;
mod fingerprint;
mod fit;
mod info;
mod log;
mod plan;
mod render;
mod render_args;
mod sequence;
mod signals;
mod submit;
mod trace;
mod unfinished;
mod validate;
mod values;

use crate::error::{Error, Result};
use args::{Arguments, Command};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use std::ffi::OsString;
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

static LOADER: Mutex<Option<crate::loader::Loader>> = Mutex::new(None);

fn loader() -> crate::loader::Loader {
    LOADER.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default().clone()
}

fn warn(message: impl std::fmt::Display) {
    loader().context.warn(message);
}

/// A count with its thousands marked.
fn count(number: impl TryInto<u64>) -> indicatif::HumanCount {
    indicatif::HumanCount(number.try_into().unwrap_or(u64::MAX))
}

/// Parses the words, or exits, and does what their global flags say.
fn enter(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<(Command, ArgMatches)> {
    let matches = Arguments::command().get_matches_from(words);
    let Arguments { command, map_path, directory } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|fault| fault.exit());
    *LOADER.lock().unwrap_or_else(PoisonError::into_inner) =
        Some(crate::loader::Loader::new(Default::default(), map_path));
    if let Some(folder) = directory {
        std::env::set_current_dir(&folder).map_err(|cause| Error::input(&folder, cause))?;
    }
    Ok((command, matches))
}

fn dispatch((command, matches): (Command, ArgMatches)) -> Result<()> {
    match command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Cook(arguments) => cook::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Submit(arguments) => submit::submit(&arguments, &matches),
        Command::Resubmit(arguments) => submit::resubmit(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Schema => {
            say!("{}", crate::scene::schema());
            Ok(())
        }
        Command::Completions { shell } => {
            say!("{}", bundle::completions(shell));
            Ok(())
        }
        Command::Bundle { prefix } => bundle::run(&prefix),
    }
}

#[cfg(test)]
pub fn run_with(arguments: &[&str]) -> Result<()> {
    dispatch(enter(["tetrace"].iter().chain(arguments))?)
}

/// Runs the `tetrace` command with this process's arguments. It takes over the panic hook, and the
/// handling of SIGINT, SIGTERM and SIGUSR1.
pub fn run() -> ExitCode {
    static PANIC: Mutex<String> = Mutex::new(String::new());
    std::panic::set_hook(Box::new(|panic| {
        *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()
    }));
    let outcome =
        std::panic::catch_unwind(|| signals::listen().and_then(|()| dispatch(enter(std::env::args_os())?)));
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
