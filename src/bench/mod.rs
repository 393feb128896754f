//! Measures fields of built-in assets in every mode, so that each figure stands beside its baselines.

mod export;
mod field;

pub use export::export;
pub use field::{Crop, Field, Motion};

use crate::compile::Packed;
use crate::device::Device;
use crate::error::Result;
use crate::renderer::{FrameTimes, Renderer, milliseconds};
use serde::Serialize;
use std::time::{Duration, Instant};

/// Times are medians over the frames, unless they say otherwise.
#[derive(Serialize)]
pub struct Measures {
    /// Building the shared BVHs and uploading them; not generating or cooking the asset.
    pub start_ms: f64,
    pub animate_ms: f64,
    pub build_ms: f64,
    /// One sample of every pixel.
    pub sample_ms: f64,
    /// The mean of whole frames, with any rebuilds among them and the film's download.
    pub frame_ms: f64,
    /// The peak of all buffers but the film.
    pub geometry_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card_memory_bytes: Option<u64>,
    /// The picture's mean, to show that each case rendered the same thing.
    pub brightness: f64,
}

/// Renders the shot's frames, of which the first is not timed.
pub fn measure(renderer: &mut Renderer, packed: &Packed, start_up: Duration) -> Result<Measures> {
    let scene = packed.scene;
    let film = renderer.frame(scene.frames[0], |_| ())?.0;
    let start = Instant::now();
    let times = scene.frames[1..]
        .iter()
        .map(|&frame| Ok(renderer.frame(frame, |_| ())?.1))
        .collect::<Result<Vec<_>>>()?;
    let (whole, memory) = (start.elapsed(), renderer.memory()?);
    let median = |of: fn(&FrameTimes) -> Duration| {
        let mut values: Vec<Duration> = times.iter().map(of).collect();
        values.sort();
        milliseconds(values[values.len() / 2])
    };
    Ok(Measures {
        start_ms: milliseconds(start_up),
        animate_ms: median(|times| times.animate),
        build_ms: median(|times| times.build),
        sample_ms: median(|times| times.trace) / f64::from(scene.settings.samples),
        frame_ms: milliseconds(whole) / times.len() as f64,
        geometry_bytes: memory.buffers - size_of_val(&film.pixels[..]) as u64,
        card_memory_bytes: memory.card,
        brightness: film.pixels.iter().map(|pixel| f64::from(pixel.truncate().element_sum())).sum::<f64>()
            / (3 * film.pixels.len()) as f64,
    })
}

/// `None` if no copy with a coarser level is in view.
pub fn lod_pixels(device: &Device, packed: &Packed) -> Result<Option<f64>> {
    if packed.shapes.iter().all(|shape| shape.level == 0) {
        return Ok(None);
    }
    let errors = crate::validate::look(device, packed, &packed.scene.frames)?.errors;
    Ok(errors.iter().filter(|error| error.level > 0).map(|error| error.max_pixels).reduce(f64::max))
}
