//! Failures and warnings, on their way from the library to Python.

use pyo3::prelude::*;
use std::any::Any;

/// The module that has the exceptions and the warning.
const ERRORS: &str = "tetrace._errors";

/// The `tetrace` command's exit codes, of those failures that the binding finds itself.
const BUG: u8 = 1;
const USAGE: u8 = 2;
const INPUT: u8 = 3;
const OUT_OF_MEMORY: u8 = 6;
const CANCELLED: u8 = 130;

/// Why a call failed. Any thread may make one.
pub struct Failure {
    exit_code: u8,
    message: String,
}

pub type Outcome<T> = Result<T, Failure>;

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self { exit_code: USAGE, message: message.into() }
    }

    pub fn input(message: String) -> Self {
        Self { exit_code: INPUT, message }
    }

    pub fn out_of_memory(message: String) -> Self {
        Self { exit_code: OUT_OF_MEMORY, message }
    }

    pub fn cancelled() -> Self {
        Self { exit_code: CANCELLED, message: "the call was cancelled".into() }
    }

    pub fn bug(cause: &str) -> Self {
        Self { exit_code: BUG, message: format!("{cause}. This is a bug in Tetrace; please report it.") }
    }

    pub fn of_panic(panic: &(dyn Any + Send)) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        Self::bug(formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a thread panicked"))
    }

    pub fn is_cancelled(&self) -> bool {
        self.exit_code == CANCELLED
    }
}

impl From<tetrace::Error> for Failure {
    fn from(error: tetrace::Error) -> Self {
        Self { exit_code: error.exit_code(), message: error.to_string() }
    }
}

impl From<Failure> for PyErr {
    fn from(Failure { exit_code, message }: Failure) -> Self {
        Python::attach(|py| {
            let made = py
                .import(ERRORS)
                .and_then(|errors| errors.call_method1("of_exit_code", (exit_code, message)));
            made.map_or_else(|failure| failure, Self::from_value)
        })
    }
}

/// Gives a warning through Python's `warnings`, whose filters may raise it.
pub fn warn(py: Python, message: &str) -> PyResult<()> {
    py.import(ERRORS)?.call_method1("warn", (message,)).map(drop)
}
