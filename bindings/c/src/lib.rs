//! The C interface to a live stage. `tetrace.h` describes each function, and what its pointers must point to.

#![deny(clippy::undocumented_unsafe_blocks)]
#![allow(clippy::missing_safety_doc, reason = "tetrace.h is their manual")]

mod part;
mod stage;

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

/// # Safety
/// Unless `count` is zero, `first` must point to that many values, which outlive `'a`.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for the values.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// # Safety
/// `start` must point to a C string that outlives `'a`.
unsafe fn text<'a>(start: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller vouches for the string.
    unsafe { CStr::from_ptr(start) }.to_string_lossy()
}

/// # Safety
/// As for `slice`, and for `text` of each of its pointers.
unsafe fn texts<'a>(first: *const *const c_char, count: usize) -> Vec<Cow<'a, str>> {
    // SAFETY: the caller vouches for both.
    unsafe { slice(first, count).iter().map(|&start| text(start)).collect() }
}

fn borrowed<'a>(texts: &'a [Cow<str>]) -> Vec<&'a str> {
    texts.iter().map(|text| &**text).collect()
}
