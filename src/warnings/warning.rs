//! One warning: what kind it is, what it says, and what it is about.

use serde::Serialize;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// How many of its subjects a warning names. It only counts the rest.
const MOST_NAMED: usize = 5;

/// What a warning means for the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    /// Something that was asked for has no effect.
    LeftOut,
    /// Something that was asked for is replaced by something like it.
    Approximated,
    /// The picture has all that was asked for. This is advice, or a mishap such as a cache that cannot be written.
    Notice,
}

/// The part of a file that a warning is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A prim's path or, in other formats, the name of a node, an object or a copy.
    Prim(String),
    Material(String),
}

impl Subject {
    pub fn name(&self) -> &str {
        let (Self::Prim(name) | Self::Material(name)) = self;
        name
    }
}

impl Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Prim(name) => write!(formatter, "{name}"),
            Self::Material(name) => write!(formatter, "material `{name}`"),
        }
    }
}

/// One message, for all the prims or materials of a file that it holds for.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub kind: WarningKind,
    /// For an omission, a phrase for what is left out or approximated. It holds no folder, so that it is the same
    /// on every node.
    pub message: String,
    pub file: Option<PathBuf>,
    /// If `file` is a `.cage`, the name of the file that it was cooked from.
    pub cooked_from: Option<String>,
    /// The first few subjects.
    pub subjects: Vec<Subject>,
    /// How many subjects there are in all.
    pub count: u64,
}

impl Warning {
    pub fn new(kind: WarningKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), file: None, cooked_from: None, subjects: vec![], count: 0 }
    }

    pub fn left_out(what: impl Display) -> Self {
        Self::new(WarningKind::LeftOut, what)
    }

    pub fn approximated(what: impl Display) -> Self {
        Self::new(WarningKind::Approximated, what)
    }

    pub fn notice(message: impl Display) -> Self {
        Self::new(WarningKind::Notice, message)
    }

    pub fn in_file(self, path: &Path) -> Self {
        Self { file: Some(path.into()), ..self }
    }

    pub fn at_prim(mut self, name: impl Display) -> Self {
        self.add_subject(|| Subject::Prim(name.to_string()));
        self
    }

    /// Counts one more subject, and names it if there is room.
    pub fn add_subject(&mut self, subject: impl FnOnce() -> Subject) {
        self.count += 1;
        if self.subjects.len() < MOST_NAMED {
            self.subjects.push(subject());
        }
    }

    /// Whether anything is left out or approximated.
    pub fn is_omission(&self) -> bool {
        self.kind != WarningKind::Notice
    }

    /// The same warning without its file's folder, which differs from node to node.
    pub fn without_folder(&self) -> Self {
        let file = self.file.as_deref().and_then(Path::file_name).map(PathBuf::from);
        Self { file, ..self.clone() }
    }

    /// Whether the two differ only in their subjects.
    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.message == other.message
            && self.file == other.file
            && self.cooked_from == other.cooked_from
    }

    /// Takes in the same warning from another reading of its file. Returns whether that told anything new.
    pub(super) fn merge(&mut self, other: &Self) -> bool {
        let before = (self.count, self.subjects.len());
        for subject in &other.subjects {
            if self.subjects.len() < MOST_NAMED && !self.subjects.contains(subject) {
                self.subjects.push(subject.clone());
            }
        }
        self.count = self.count.max(other.count).max(self.subjects.len() as u64);
        (self.count, self.subjects.len()) != before
    }

    fn text(&self) -> String {
        let file = match (&self.file, &self.cooked_from) {
            (Some(file), Some(source)) => format!("{}, cooked from {source}: ", file.display()),
            (Some(file), None) => format!("{}: ", file.display()),
            (None, _) => String::new(),
        };
        let names = Vec::from_iter(self.subjects.iter().map(Subject::to_string)).join(", ");
        let subjects = match self.count.saturating_sub(self.subjects.len() as u64) {
            _ if names.is_empty() => String::new(),
            0 => format!("{names}: "),
            more => format!("{names} and {more} more: "),
        };
        let verdict = match self.kind {
            WarningKind::LeftOut => "left out: ",
            WarningKind::Approximated => "approximated: ",
            WarningKind::Notice => "",
        };
        format!("{file}{subjects}{verdict}{}", self.message)
    }
}

/// It is always one line, whatever the names in a file hold.
impl Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text().chars().try_for_each(|letter| match letter.is_control() {
            true => write!(formatter, "{}", letter.escape_default()),
            false => write!(formatter, "{letter}"),
        })
    }
}

/// A warning's entry in a report. docs/warnings.md describes each key.
#[derive(Serialize)]
struct Entry<'a> {
    kind: WarningKind,
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cooked_from: Option<&'a str>,
    #[serde(flatten)]
    first: Option<&'a Subject>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    others: Vec<&'a str>,
    count: u64,
    message: &'a str,
}

impl Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = Entry {
            kind: self.kind,
            file: self.file.as_ref().map(|path| path.display().to_string()),
            cooked_from: self.cooked_from.as_deref(),
            first: self.subjects.first(),
            others: self.subjects.iter().skip(1).map(Subject::name).collect(),
            count: self.count.max(1),
            message: &self.message,
        };
        entry.serialize(serializer)
    }
}
