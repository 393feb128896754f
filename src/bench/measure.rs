//! Times a scene's frames on one device.

use crate::error::Result;
use crate::output::FrameImage;
use crate::renderer::{FrameTimes, Renderer, milliseconds};
use serde::Serialize;
use std::time::{Duration, Instant};

/// The figures of one case. Times are medians over the frames, unless they say otherwise.
#[derive(Serialize)]
pub struct Measures {
    /// Building the shared BVHs and uploading them; not reading, generating or cooking an asset.
    pub start_ms: f64,
    pub animate_ms: f64,
    pub build_ms: f64,
    /// One sample of every pixel.
    pub sample_ms: f64,
    /// The mean of whole frames, with any rebuilds among them and the film's download.
    pub frame_ms: f64,
    /// The peak of all buffers but the beauty's sums.
    pub geometry_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card_memory_bytes: Option<u64>,
    /// The first picture's mean, to show that each case rendered the same thing.
    pub brightness: f64,
}

/// Loads the renderer's scene and renders these frames, of which the first is not timed.
pub fn measure(renderer: &mut Renderer, frames: &[i32]) -> Result<Measures> {
    let start = Instant::now();
    renderer.group()?;
    let start_up = start.elapsed();
    let FrameImage { pixels, samples, .. } = renderer.render(frames[0])?.image;

    let start = Instant::now();
    let mut times = Vec::new();
    for &frame in &frames[1..] {
        times.push(renderer.render(frame)?.times);
    }
    let all_frames = start.elapsed();

    let median = |part: fn(&FrameTimes) -> Duration| {
        let mut values: Vec<Duration> = times.iter().map(part).collect();
        values.sort();
        milliseconds(values[values.len() / 2])
    };
    let memory = renderer.memory()?;
    let channel_sum: f64 = pixels.iter().map(|pixel| f64::from(pixel.truncate().element_sum())).sum();
    Ok(Measures {
        start_ms: milliseconds(start_up),
        animate_ms: median(|times| times.animate),
        build_ms: median(|times| times.build),
        sample_ms: median(|times| times.trace) / f64::from(samples),
        frame_ms: milliseconds(all_frames) / times.len() as f64,
        geometry_bytes: memory.peak - size_of_val(&pixels[..]) as u64,
        card_memory_bytes: memory.card,
        brightness: channel_sum / (3 * pixels.len()) as f64,
    })
}
