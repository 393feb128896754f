//! What a frame's file says that it was made from.

use crate::input_graph::InputHash;

/// The names of a stamp's texts, which are attributes in an EXR and text chunks in a PNG.
pub const INPUTS: &str = "tetrace/inputs";
/// The first release did not write this one.
pub const REFERENCES: &str = "tetrace/references";

/// What a frame was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub inputs: InputHash,
    pub frame: i32,
}

impl Stamp {
    /// Its texts, each with its name.
    pub(super) fn texts(self) -> [(&'static str, String); 2] {
        [
            (INPUTS, format!("{:032x} {}", self.inputs.contents, self.frame)),
            (REFERENCES, format!("{:032x}", self.inputs.references)),
        ]
    }

    /// Whether a file with these texts was surely made from the same.
    pub(super) fn matches(self, inputs: Option<&str>, references: Option<&str>) -> bool {
        let [(_, own_inputs), (_, own_references)] = self.texts();
        let references_match = match references {
            Some(references) => references == own_references,
            None => self.inputs.doubt.is_none(),
        };
        inputs == Some(&own_inputs) && references_match
    }
}
