//! Warnings, which tell of whatever changes a result without stopping the work. docs/warnings.md is their manual.
//!
//! A reader notes its omissions in an `Ignored`, which groups them. The job's `Warnings` then pass each one on to
//! the user, and keep it for reports, for frames' headers and for `--deny-warnings`.

mod ignored;
mod warning;

pub use ignored::Ignored;
pub use warning::{Subject, Warning, WarningKind};

use crate::error::{Error, Result};
use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many warnings of each kind are kept. Later ones are still passed on.
const MOST_KEPT: usize = 1000;

/// Hears the warnings of a job, or of one part of it, and keeps them. Any thread may use it, and its clones share all.
#[derive(Clone)]
pub struct Warnings {
    listener: Arc<dyn Fn(&Warning) + Send + Sync>,
    kept: Arc<Mutex<Vec<Warning>>>,
    passes_on_repeats: bool,
}

impl Warnings {
    /// Warnings whose text goes to a callback.
    pub fn new(callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let listener = Arc::new(move |warning: &Warning| callback(&warning.to_string()));
        Self { listener, kept: Arc::default(), passes_on_repeats: true }
    }

    pub fn to_standard_error() -> Self {
        // A closed log must not fail a render.
        Self::new(|message| _ = writeln!(std::io::stderr(), "warning: {message}"))
    }

    /// Warnings for a part of the work, which have kept nothing yet. They pass each on to these only the first time.
    pub fn without_repeats(&self) -> Self {
        let outer = self.clone();
        let listener = Arc::new(move |warning: &Warning| outer.give(warning));
        Self { listener, kept: Arc::default(), passes_on_repeats: false }
    }

    /// Gives a notice, which is a warning that nothing is left out or approximated for.
    pub fn warn(&self, message: impl Display) {
        self.give(&Warning::notice(message));
    }

    pub fn give(&self, warning: &Warning) {
        let is_news = self.keep(warning);
        if is_news || self.passes_on_repeats {
            (self.listener)(warning);
        }
    }

    fn kept(&self) -> MutexGuard<'_, Vec<Warning>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether the warning tells anything new.
    fn keep(&self, warning: &Warning) -> bool {
        let mut kept = self.kept();
        if let Some(earlier) = kept.iter_mut().find(|earlier| earlier.says_the_same(warning)) {
            return earlier.merge(warning);
        }
        if kept.iter().filter(|earlier| earlier.kind == warning.kind).count() < MOST_KEPT {
            kept.push(warning.clone());
        }
        true
    }

    /// All that have been given, each once.
    pub fn all(&self) -> Vec<Warning> {
        self.kept().clone()
    }

    /// Those that tell of something left out or approximated, in an order and a form that no node or thread changes.
    pub fn omissions(&self) -> Vec<Warning> {
        let kept = self.kept();
        let omissions = kept.iter().filter(|warning| warning.is_omission());
        let mut omissions = Vec::from_iter(omissions.map(Warning::without_folder));
        omissions.sort_by_cached_key(Warning::to_string);
        omissions
    }

    /// Fails if anything has been left out or approximated.
    pub fn deny(&self) -> Result<()> {
        let kept = self.kept();
        let mut omissions = kept.iter().filter(|warning| warning.is_omission());
        let Some(first) = omissions.next() else { return Ok(()) };
        let others = match omissions.count() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Err(Error::Input(format!("--deny-warnings stops the job for this warning{others}: {first}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn fur_of(prim: &str, file: &str) -> Warning {
        Warning::left_out("fur").in_file(Path::new(file)).at_prim(prim)
    }

    #[test]
    fn each_part_keeps_its_own_warnings_and_the_job_hears_each_once() {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let heard = lines.clone();
        let job = Warnings::new(move |line| heard.lock().unwrap().push(line.to_owned())).without_repeats();
        let parts = ["/A", "/A", "/B"].map(|prim| {
            let part = job.without_repeats();
            part.give(&fur_of(prim, "/mnt/set.usd"));
            part.omissions()
        });
        assert_eq!(parts, ["/A", "/A", "/B"].map(|prim| vec![fur_of(prim, "set.usd")]));
        assert_eq!(*lines.lock().unwrap(), ["/A", "/B"].map(|prim| fur_of(prim, "/mnt/set.usd").to_string()));

        let entry = serde_json::json!({
            "kind": "left_out", "file": "/mnt/set.usd", "prim": "/A", "others": ["/B"], "count": 2, "message": "fur"
        });
        assert_eq!(serde_json::json!(job.all()), serde_json::json!([entry]));
    }

    #[test]
    fn notices_are_never_denied_and_never_crowd_out_an_omission() {
        let warnings = Warnings::new(|_| ());
        (0..2 * MOST_KEPT).for_each(|frame| warnings.warn(format!("frame {frame} starts again")));
        assert!(warnings.deny().is_ok() && warnings.omissions().is_empty());
        warnings.give(&fur_of("/A", "set.usd"));
        assert_eq!(warnings.deny().unwrap_err().exit_code(), 3);
        assert_eq!(warnings.all().len(), MOST_KEPT + 1);
    }
}
