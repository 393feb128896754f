//! What goes wrong while a stage is composed. OpenUSD carries on past all of it, and leaves out what is hit.

use std::collections::BTreeSet;

#[derive(Clone, Default)]
pub struct Faults {
    /// The first fault that loses a part of the stage whose size cannot be known, such as a missing layer.
    pub error: Option<String>,
    /// Lesser faults, each as a phrase that names what is left out.
    pub left_out: BTreeSet<String>,
}

impl Faults {
    pub fn fail(&mut self, error: String) {
        self.error.get_or_insert(error);
    }

    pub fn leave_out(&mut self, phrase: String) {
        self.left_out.insert(phrase);
    }

    pub fn append(&mut self, other: Self) {
        self.error = self.error.take().or(other.error);
        self.left_out.extend(other.left_out);
    }
}
