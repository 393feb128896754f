//! The functions that describe a part.

use crate::{borrowed, slice, text, texts};
use std::ffi::{c_char, c_void};
use tetrace::live::{Elements, Part, Sample};

/// A part, or the first fault in its description.
pub struct TetracePart(pub Result<Part, String>);

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "only the caller makes one")]
pub enum TetraceType {
    Bool,
    Int32,
    Int64,
    Float,
    Double,
    Quaternion,
    Text,
}

#[repr(C)]
pub struct TetraceSample {
    time: f64,
    components: *const c_void,
    count: usize,
    width: u32,
    kind: TetraceType,
}

impl TetraceSample {
    /// `texts` are its components, if those are text.
    ///
    /// # Safety
    /// It must point to `count` components of its type.
    unsafe fn borrow<'a>(&'a self, texts: &'a [&'a str]) -> Sample<'a> {
        let Self { time, components, count, width, kind } = *self;
        // SAFETY: the caller vouches for the components.
        let elements = unsafe {
            match kind {
                TetraceType::Bool => Elements::Booleans(slice(components.cast(), count)),
                TetraceType::Int32 => Elements::Integers(slice(components.cast(), count)),
                TetraceType::Int64 => Elements::LongIntegers(slice(components.cast(), count)),
                TetraceType::Float => Elements::Floats(slice(components.cast(), count)),
                TetraceType::Double => Elements::Doubles(slice(components.cast(), count)),
                TetraceType::Quaternion => Elements::Quaternions(slice(components.cast(), count)),
                TetraceType::Text => Elements::Texts(texts),
            }
        };
        Sample { time, elements, width: width as usize }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_new_part() -> Box<TetracePart> {
    Box::new(TetracePart(Ok(Part::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_free_part(part: Option<Box<TetracePart>>) {
    drop(part);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_set(
    part: &mut TetracePart,
    path: *const c_char,
    field: *const c_char,
    samples: *const TetraceSample,
    count: usize,
) {
    let Ok(contents) = &mut part.0 else { return };
    // SAFETY: the header asks this of every pointer.
    let outcome = unsafe {
        let samples = slice(samples, count);
        let texts_of = |sample: &TetraceSample| match sample.kind {
            TetraceType::Text => texts(sample.components.cast(), sample.count),
            _ => Vec::new(),
        };
        let all_texts = Vec::from_iter(samples.iter().map(texts_of));
        let all_texts = Vec::from_iter(all_texts.iter().map(|texts| borrowed(texts)));
        let samples =
            Vec::from_iter(samples.iter().zip(&all_texts).map(|(sample, texts)| sample.borrow(texts)));
        contents.set(&text(path), &text(field), &samples)
    };
    if let Err(cause) = outcome {
        part.0 = Err(cause);
    }
}
