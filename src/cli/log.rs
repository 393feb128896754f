//! A render's standard output: whole lines, with progress in the form that a farm's manager reads.

use super::say;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use std::sync::{Mutex, PoisonError};

/// The ways to show progress.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// A bar, on a terminal only.
    #[default]
    Bar,
    /// ALF_PROGRESS 42%
    Alfred,
    /// TR_PROGRESS 42%
    Tractor,
    /// openjd_progress: 42
    Openjd,
    /// Every line is a JSON object.
    Json,
}

/// A progress bar, which shows only on a terminal.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(length).with_style(style)
}

/// The standard output of a long job. Any thread may write to it.
pub struct Log {
    style: Style,
    bar: ProgressBar,
    /// One more than the last percentage that was printed.
    next_percent: Mutex<u64>,
}

impl Log {
    /// The log of a job that has this much work, in any unit.
    pub fn new(style: Style, work: u64) -> Self {
        let bar = if style == Style::Bar {
            progress_bar(work)
        } else {
            ProgressBar::with_draw_target(Some(work), indicatif::ProgressDrawTarget::hidden())
        };
        Self { style, bar, next_percent: Mutex::new(0) }
    }

    /// Prints a line. `details` is an object, whose keys a JSON line has too.
    pub fn event(&self, event: &str, text: &str, mut details: Value) {
        if self.style != Style::Json {
            return self.bar.suspend(|| say!("{text}"));
        }
        details["event"] = event.into();
        details["text"] = text.into();
        say!("{details}");
    }

    pub fn say(&self, text: &str) {
        self.event("message", text, json!({}));
    }

    fn percent(&self, percent: u64) {
        let mut next = self.next_percent.lock().unwrap_or_else(PoisonError::into_inner);
        if percent < *next {
            return;
        }
        *next = percent + 1;
        match self.style {
            Style::Bar => {}
            Style::Alfred => say!("ALF_PROGRESS {percent}%"),
            Style::Tractor => say!("TR_PROGRESS {percent}%"),
            Style::Openjd => say!("openjd_progress: {percent}"),
            Style::Json => say!("{}", json!({ "event": "progress", "percent": percent })),
        }
    }

    /// Counts some more work as done. Only `finish` reaches 100%.
    pub fn advance(&self, doing: &str, work: u64) {
        self.bar.set_message(doing.to_owned());
        self.bar.inc(work);
        self.percent((100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1)).min(99));
    }

    /// Takes away work that turns out to be done already.
    pub fn discount(&self, work: u64) {
        self.bar.dec_length(work);
    }

    /// Says that every file is whole.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.percent(100);
    }
}
