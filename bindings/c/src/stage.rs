//! The functions that edit a live stage and render it.

use crate::part::TetracePart;
use crate::{borrowed, text, texts};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tetrace::live::{Frame, LiveStage, Part, Statistics, layer_components};

const AFTER_PANIC: &str = "Tetrace has met a fault of its own, and the renderer must be started again";

pub struct TetraceStage {
    /// The stage, or why it can no longer be used.
    live: Result<LiveStage, String>,
    warnings: Receiver<String>,
    /// The texts that the caller was last given.
    error: CString,
    warning: CString,
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("it has no zero byte")
}

impl TetraceStage {
    /// Returns whether the work was done. No panic leaves here, since that would end the caller's program.
    fn attempt(
        &mut self,
        work: impl FnOnce(&mut LiveStage) -> Result<(), Box<dyn std::error::Error>>,
    ) -> bool {
        let outcome = match &mut self.live {
            Ok(live) => catch_unwind(AssertUnwindSafe(|| work(live).map_err(|cause| cause.to_string()))),
            Err(cause) => Ok(Err(cause.clone())),
        };
        if outcome.is_err() {
            self.live = Err(AFTER_PANIC.into());
        }
        let Err(cause) = outcome.unwrap_or_else(|_| Err(AFTER_PANIC.into())) else { return true };
        self.error = c_string(&cause);
        false
    }
}

impl TetracePart {
    fn whole(&self) -> Result<&Part, String> {
        self.0.as_ref().map_err(String::clone)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_new_stage(device: *const c_char) -> Box<TetraceStage> {
    // SAFETY: the header asks for a string.
    let device = unsafe { text(device) };
    let (sender, warnings) = channel();
    let open = || LiveStage::new(&device, move |warning| drop(sender.send(warning.to_owned())));
    let live = catch_unwind(AssertUnwindSafe(open)).map(|live| live.map_err(|cause| cause.to_string()));
    let live = live.unwrap_or_else(|_| Err(AFTER_PANIC.into()));
    Box::new(TetraceStage { live, warnings, error: CString::default(), warning: CString::default() })
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_free_stage(stage: Option<Box<TetraceStage>>) {
    drop(stage);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_set_view(
    stage: &mut TetraceStage,
    part: &TetracePart,
    frame: f64,
    first_frame: f64,
    layers: *const *const c_char,
    layer_count: usize,
) -> bool {
    // SAFETY: the header asks for that many strings.
    let layers = unsafe { texts(layers, layer_count) };
    let frame = Frame { current: frame, first: first_frame };
    stage.attempt(|live| Ok(live.set_view(part.whole()?, frame, &borrowed(&layers))?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_put(
    stage: &mut TetraceStage,
    name: *const c_char,
    part: Option<&TetracePart>,
) -> bool {
    // SAFETY: the header asks for a string.
    let name = unsafe { text(name) };
    stage.attempt(|live| {
        live.remove(&name);
        part.map_or(Ok(()), |part| Ok(live.put(&name, part.whole()?)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_refine(stage: &mut TetraceStage, seconds: f64, is_finished: &mut bool) -> bool {
    let time = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
    stage.attempt(|live| {
        *is_finished = live.refine(time)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_layer_components(layer: *const c_char) -> usize {
    // SAFETY: the header asks for a string.
    layer_components(&unsafe { text(layer) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tetrace_read(
    stage: &mut TetraceStage,
    layer: *const c_char,
    values: *mut f32,
    count: usize,
) -> bool {
    // SAFETY: the header asks for a string, and for room for that many floats.
    let (layer, values) = unsafe { (text(layer), std::slice::from_raw_parts_mut(values, count)) };
    stage.attempt(|live| Ok(live.read(&layer, values)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_statistics(stage: &TetraceStage) -> Statistics {
    stage.live.as_ref().map(LiveStage::statistics).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_error(stage: &TetraceStage) -> *const c_char {
    stage.error.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn tetrace_next_warning(stage: &mut TetraceStage) -> *const c_char {
    let Ok(warning) = stage.warnings.try_recv() else { return std::ptr::null() };
    stage.warning = c_string(&warning);
    stage.warning.as_ptr()
}
