//! The command line: arguments in, messages and an exit code out.

mod args;
mod bench;
mod bundle;
mod cook;
mod doctor;
mod fit;
mod info;
mod log;
mod render;
mod render_args;
mod signals;
mod subject;
mod submit;
mod trace;
mod validate;
mod values;

use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::farm::encoded;
use crate::loader::{Loader, PathMap};
use crate::warnings::Warning;
use args::{Arguments, Command};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use serde::Serialize;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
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

/// The line that names a device.
fn device_line(device: &Device) -> String {
    format!("device: {} ({})", device.kind().name(), device.description())
}

/// Writes the `--report` if one is asked for, with all of the job's warnings.
fn write_report(path: Option<&Path>, report: &impl Serialize, loader: &Loader) -> Result<()> {
    #[derive(Serialize)]
    struct WithWarnings<T> {
        #[serde(flatten)]
        report: T,
        warnings: Vec<Warning>,
    }
    let warnings = loader.context.warnings.all();
    path.map_or(Ok(()), |path| crate::output::write_report(path, &WithWarnings { report, warnings }))
}

/// A command line that has been parsed.
struct Invocation {
    command: Command,
    /// The words as they were given.
    matches: ArgMatches,
    path_maps: Vec<PathMap>,
    cache: Option<PathBuf>,
}

impl Invocation {
    /// Parses the words, or exits, and changes to the folder that they name.
    fn enter(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let matches =
            Arguments::command().get_matches_from(words.into_iter().map(|word| encoded::decode(word.into())));
        let Arguments { command, map_path, directory, cache } =
            Arguments::from_arg_matches(&matches).unwrap_or_else(|fault| fault.exit());
        if let Some(folder) = directory {
            std::env::set_current_dir(&folder).map_err(|cause| Error::input(&folder, cause))?;
        }
        Ok(Self { command, matches, path_maps: map_path, cache })
    }
}

/// The loader of a command, whose warnings go to standard error.
fn new_loader(path_maps: Vec<PathMap>, cache: Option<PathBuf>) -> Loader {
    let context = Context::new(Warnings::to_standard_error());
    Loader::new(Context { cache: context.cache.moved_to(cache), ..context }, path_maps)
}

fn dispatch(Invocation { command, matches, path_maps, cache }: Invocation) -> Result<()> {
    let loader = &new_loader(path_maps.clone(), cache.clone());
    match command {
        Command::Render(arguments) => render::run(&arguments, loader),
        Command::Cook(arguments) => cook::run(&arguments, loader),
        Command::Validate(arguments) => validate::run(&arguments, loader),
        Command::Trace(arguments) => trace::run(&arguments, loader),
        Command::Fit(arguments) => fit::run(&arguments, loader),
        Command::Info(arguments) => info::run(&arguments, loader),
        Command::Submit(arguments) => submit::submit(&arguments, &matches, cache, loader),
        Command::Resubmit(arguments) => submit::resubmit(&arguments, path_maps),
        Command::Doctor(arguments) => doctor::run(&arguments, loader),
        Command::Bench(arguments) => bench::run(&arguments, loader),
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
    dispatch(Invocation::enter(["tetrace"].iter().chain(arguments))?)
}

/// Runs the `tetrace` command with this process's arguments. It takes over the panic hook, and the
/// handling of SIGINT, SIGTERM and SIGUSR1.
pub fn run() -> ExitCode {
    // A panic is reported as any other error is, on the last line.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    std::panic::set_hook(Box::new(move |panic| *last_panic() = panic.to_string()));
    let outcome = std::panic::catch_unwind(|| {
        signals::listen()?;
        dispatch(Invocation::enter(std::env::args_os())?)
    });

    signals::yield_if_stopping();
    match outcome.unwrap_or_else(|_| Err(Error::Bug(last_panic().clone()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}
