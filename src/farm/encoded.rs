//! Words of a command that a scheduler cannot pass on as they are, written as `--percent-encoded=WORD`.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

const PREFIX: &str = "--percent-encoded=";
/// What is encoded, beside all that is not ASCII.
const ENCODED: &AsciiSet = &CONTROLS.add(b'%').add(b'{').add(b'}');

/// An argument that stands for this word, and has no control characters and no braces.
pub fn encode(word: &str) -> String {
    format!("{PREFIX}{}", utf8_percent_encode(word, ENCODED))
}

/// The word that an argument stands for, which for most is the argument itself.
pub fn decode(argument: OsString) -> OsString {
    match argument.as_encoded_bytes().strip_prefix(PREFIX.as_bytes()) {
        Some(encoded) => OsString::from_vec(percent_decode(encoded).collect()),
        None => argument,
    }
}
