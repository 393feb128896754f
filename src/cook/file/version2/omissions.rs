//! The chunk `omitted`: the warnings of what was left out of the asset or approximated when it was cooked.

use crate::warnings::{Subject, Warning, WarningKind};
use serde::{Deserialize, Serialize};

/// One warning.
#[derive(Serialize, Deserialize)]
pub struct Omission {
    is_approximated: bool,
    message: String,
    /// The name of the file that it was first given for.
    file: Option<String>,
    subjects: Vec<StoredSubject>,
    count: u64,
}

/// The part of the file that it names.
#[derive(Serialize, Deserialize)]
enum StoredSubject {
    Prim(String),
    Material(String),
}

impl Omission {
    pub fn store(warning: &Warning) -> Self {
        let file = warning.file.as_ref().map(|path| path.display().to_string());
        let store_subject = |subject: &Subject| match subject.clone() {
            Subject::Prim(name) => StoredSubject::Prim(name),
            Subject::Material(name) => StoredSubject::Material(name),
        };
        Self {
            is_approximated: warning.kind == WarningKind::Approximated,
            message: warning.message.clone(),
            file: warning.cooked_from.clone().or(file),
            subjects: warning.subjects.iter().map(store_subject).collect(),
            count: warning.count,
        }
    }

    pub fn load(self) -> Warning {
        let load_subject = |subject| match subject {
            StoredSubject::Prim(name) => Subject::Prim(name),
            StoredSubject::Material(name) => Subject::Material(name),
        };
        Warning {
            kind: if self.is_approximated { WarningKind::Approximated } else { WarningKind::LeftOut },
            message: self.message,
            file: None,
            cooked_from: self.file,
            subjects: self.subjects.into_iter().map(load_subject).collect(),
            count: self.count,
        }
    }
}
