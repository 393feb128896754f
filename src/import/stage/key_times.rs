//! Chooses the times of a mesh's keys, so that straight paths between them are the mesh's own.

use super::time::TIME_TOLERANCE;
use super::{FrameSet, Timeline};

/// A curved path has a key this many times a frame, and at least `LEAST_CURVED_STEPS` on each side of its frame.
const CURVED_STEPS_PER_FRAME: f64 = 4.0;
const LEAST_CURVED_STEPS: f64 = 2.0;

/// A clip has at most this many keys a frame.
const MAX_SUBSTEPS: usize = 8;

/// A clip has this many keys a frame if no even steps meet all of its samples.
pub const APPROXIMATE_SUBSTEPS: usize = 4;

/// A sample within this many frames of a key is on it. Exporters round a third of a frame to a few digits.
const SUBSTEP_TOLERANCE: f64 = 1e-3;

/// The time of each of these frames and, within the timeline's reach of them, of each sample and each other frame.
/// `sample_times` must cover that reach.
pub fn between_samples(frames: FrameSet, sample_times: &[f64], timeline: Timeline) -> Vec<f64> {
    let mut times: Vec<f64> = frames.times().collect();
    let reach = timeline.excerpt.reach;
    let (true, Some(&first_sample), Some(&last_sample)) =
        (reach > 0.0, sample_times.first(), sample_times.last())
    else {
        return times;
    };

    // Nothing moves before the first sample or after the last.
    let [start, end] = frames.time_ranges(reach)[0];
    let start = start.max(first_sample);
    let end = end.min(last_sample);
    let whole_frames = (start * timeline.fps).ceil() as i64..=(end * timeline.fps).floor() as i64;
    let candidates =
        whole_frames.map(|frame| frame as f64 / timeline.fps).chain(sample_times.iter().copied());
    let is_new = |time: &f64| is_off_frames(*time, frames, timeline);
    times.extend(candidates.chain([start, end]).filter(|time| (start..=end).contains(time)).filter(is_new));
    times.sort_by(f64::total_cmp);
    times.dedup_by(|later, earlier| *later - *earlier < TIME_TOLERANCE);
    times
}

/// Whether a time is that of none of these frames, which must be in a row.
pub fn is_off_frames(time: f64, frames: FrameSet, timeline: Timeline) -> bool {
    let nearest = (time * timeline.fps).round().clamp(frames.first as f64, frames.last as f64);
    (time - nearest / timeline.fps).abs() > TIME_TOLERANCE
}

/// The times of a path that velocities give one frame, which reaches as far as the timeline does on both sides.
pub fn along_velocities(frame_time: f64, is_curved: bool, timeline: Timeline) -> Vec<f64> {
    let reach = timeline.excerpt.reach;
    let steps = if is_curved { (reach * CURVED_STEPS_PER_FRAME).ceil().max(LEAST_CURVED_STEPS) } else { 1.0 };
    let step_seconds = reach / steps / timeline.fps;
    (-steps as i32..=steps as i32).map(|step| frame_time + f64::from(step) * step_seconds).collect()
}

/// The fewest even steps a frame that put a key on each sample within the stage's frames, if there are such.
pub fn substeps(sample_times: &[f64], timeline: Timeline) -> Option<usize> {
    let frames = sample_times.iter().map(|time| time * timeline.fps);
    let frames = frames.filter(|&frame| frame > 0.0 && frame < timeline.frames as f64);
    (1..=MAX_SUBSTEPS).find(|&count| {
        let steps = count as f64;
        frames.clone().all(|frame| (frame - (frame * steps).round() / steps).abs() < SUBSTEP_TOLERANCE)
    })
}
