//! The command line: arguments in, messages and an exit code out.

mod args;
mod bench;
mod bundle;
mod cook;
mod crowd_info;
mod denoise;
mod doctor;
mod fit;
mod info;
mod log;
mod opening;
#[allow(unsafe_code)]
mod out_of_memory;
mod plant_info;
mod render;
mod render_args;
mod signals;
mod subject;
mod submit;
mod trace;
mod validate;
mod values;
mod view;

pub use out_of_memory::CommandAllocator;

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
use std::sync::{Mutex, OnceLock, PoisonError};

/// The first failure to print.
static PRINT_FAILURE: OnceLock<std::io::Error> = OnceLock::new();

/// A closed pipe is the reader's choice, not a failure.
fn print_line(line: std::fmt::Arguments) {
    if let Err(cause) = writeln!(std::io::stdout(), "{line}")
        && cause.kind() != std::io::ErrorKind::BrokenPipe
    {
        let _ = PRINT_FAILURE.set(cause);
    }
}

/// Fails if a line was lost. That is for a command whose result is what it prints; a full log must not fail a render.
fn check_printed() -> Result<()> {
    PRINT_FAILURE
        .get()
        .map_or(Ok(()), |cause| Err(crate::files::cannot_write("the standard output".as_ref(), cause)))
}

/// Prints a line of a command's result.
macro_rules! say {
    ($($text:tt)*) => {
        crate::cli::print_line(format_args!($($text)*))
    };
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
    subdivide: Option<u8>,
}

impl Invocation {
    /// Parses the words, or exits, and changes to the folder that they name.
    fn enter(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let matches =
            Arguments::command().get_matches_from(words.into_iter().map(|word| encoded::decode(word.into())));
        let Arguments { command, map_path, directory, cache, subdivide } =
            Arguments::from_arg_matches(&matches).unwrap_or_else(|fault| fault.exit());
        if let Some(folder) = directory {
            std::env::set_current_dir(&folder).map_err(|cause| Error::input(&folder, cause))?;
        }
        Ok(Self { command, matches, path_maps: map_path, cache, subdivide })
    }
}

/// The loader of a command, whose warnings go to standard error.
fn new_loader(path_maps: Vec<PathMap>, cache: Option<PathBuf>) -> Loader {
    let context = Context::new(Warnings::to_standard_error());
    Loader::new(Context { cache: context.cache.moved_to(cache), ..context }, path_maps)
}

fn dispatch(Invocation { command, matches, path_maps, cache, subdivide }: Invocation) -> Result<()> {
    let loader = &new_loader(path_maps.clone(), cache.clone()).at_level(subdivide);
    match command {
        Command::Render(arguments) => render::run(&arguments, loader),
        Command::View(arguments) => view::run(*arguments, loader),
        Command::Denoise(arguments) => denoise::run(&arguments, loader),
        Command::Cook(arguments) => cook::run(&arguments, loader),
        Command::Validate(arguments) => validate::run(&arguments, loader),
        Command::Trace(arguments) => trace::run(&arguments, loader),
        Command::Fit(arguments) => fit::run(&arguments, loader),
        Command::Info(arguments) => info::run(&arguments, loader).and_then(|()| check_printed()),
        Command::Submit(arguments) => submit::submit(&arguments, &matches, cache, loader),
        Command::Resubmit(arguments) => submit::resubmit(&arguments, path_maps),
        Command::Doctor(arguments) => doctor::run(&arguments, loader),
        Command::Bench(arguments) => bench::run(&arguments, loader),
        Command::Schema => {
            say!("{}", crate::scene::schema());
            check_printed()
        }
        Command::Completions { shell } => {
            say!("{}", bundle::completions(shell));
            check_printed()
        }
        Command::Bundle { prefix } => bundle::run(&prefix),
    }
}

#[cfg(test)]
pub fn run_with(arguments: &[&str]) -> Result<()> {
    dispatch(Invocation::enter(["tetrace"].iter().chain(arguments))?)
}

/// Runs the `tetrace` command with this process's arguments. It takes over the panic hook, and the
/// handling of SIGINT, SIGTERM, SIGUSR1, SIGXFSZ and SIGABRT.
pub fn run() -> ExitCode {
    // A panic is reported as any other error is, on the last line.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    std::panic::set_hook(Box::new(move |panic| *last_panic() = panic.to_string()));
    let outcome = std::panic::catch_unwind(|| {
        out_of_memory::prepare()?;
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
