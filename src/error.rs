//! Every way that a job can fail, each with its exit code.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, by its kind. The text names the file, the place, the cause and any remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}. This is a bug in Tetrace; please report it.")]
    Bug(String),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Input(String),
    /// What was checked has failed its check.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Memory(String),
    #[error("{0}")]
    Write(String),
    /// The caller asked for the work to stop.
    #[error("{0}")]
    Cancelled(String),
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Bug(_) => 1,
            Self::Usage(_) => 2,
            Self::Input(_) => 3,
            Self::Invalid(_) => 4,
            Self::Device(_) => 5,
            Self::Memory(_) => 6,
            Self::Write(_) => 7,
            // A shell reports this for a program that Ctrl-C has stopped.
            Self::Cancelled(_) => 130,
        }
    }

    fn message_mut(&mut self) -> &mut String {
        use Error::*;
        let (Bug(cause) | Usage(cause) | Input(cause) | Invalid(cause) | Device(cause) | Memory(cause)
        | Write(cause) | Cancelled(cause)) = self;
        cause
    }

    /// The same failure with its frame's number, on one line that a farm's log can end with.
    pub fn in_frame(mut self, frame: i32) -> Self {
        let message = self.message_mut();
        *message = format!("frame {frame}: {}", message.replace('\n', " "));
        self
    }

    pub fn with_remedy(mut self, remedy: &str) -> Self {
        self.message_mut().extend(["; ", remedy]);
        self
    }

    pub fn input(path: &Path, cause: impl Display) -> Self {
        Self::from_reader(format!("{}: {cause}", path.display()))
    }

    /// A failure that a reader gave as text. The input is at fault, unless the text says that memory ran out, in the
    /// words of `memory::check`, of a library or of the system.
    pub fn from_reader(message: String) -> Self {
        let lower_case = message.to_lowercase();
        let is_memory =
            ["out of memory", "cannot allocate memory"].iter().any(|words| lower_case.contains(words));
        if is_memory { Self::Memory(message) } else { Self::Input(message) }
    }

    /// The system would not start a thread.
    pub fn no_thread(cause: impl Display) -> Self {
        Self::Memory(format!(
            "out of memory or of processes: a thread cannot start ({cause}), and {}; raise that or `ulimit -u`, or lower RAYON_NUM_THREADS",
            crate::memory::Room::now()
        ))
    }
}

/// A hint that names the nearest known word, and lists them all unless they are many.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 40;
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if known.len() > MOST_LISTED => format!("did you mean `{nearest}`?"),
        Some(nearest) => format!("did you mean `{nearest}`? (known: {})", known.join(", ")),
        None => "there are none".into(),
    }
}

/// Returns `Err` with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;
