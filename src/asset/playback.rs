//! How a stage's frames play a keyed mesh whose keys are not simply one for each frame.
//!
//! A clip's keys are evenly spaced, and deformers know no other kind. A playback says what time of the stage each key
//! stands for, and so turns a moment of the stage into a time in the clip.

use super::Moment;

/// Rounding must not leave a frame just before its own time. This is in frames.
const FRAME_ROUNDING: f64 = 1e-6;

/// The keys that some frames play. Velocities give each frame a path of its own, which need not meet the next one's.
#[derive(Debug)]
pub struct KeyGroup {
    /// The time of the first frame that plays it. It lasts until the next group's.
    pub frame_time: f64,
    /// The index of its first key in the clip.
    pub first_key: usize,
    /// The rising times of its keys. There is at least one. The first is held before its time, and the last after.
    pub key_times: Vec<f64>,
}

/// The times of a mesh's keys on its stage. The mesh's clip has `fps` keys a second.
#[derive(Debug)]
pub struct Playback {
    /// There is at least one.
    pub groups: Vec<KeyGroup>,
    pub fps: f64,
    /// How many frames the stage has.
    pub frames: usize,
    /// Whether the mesh is one of a series that are shown in turn. Beyond the stage's frames such a one is held, and
    /// any other loops.
    pub is_fleeting: bool,
}

impl Playback {
    /// The first frame that plays a group, counted from zero.
    pub fn first_frame_of(&self, group: &KeyGroup) -> f64 {
        (group.frame_time * self.fps).round()
    }

    /// The time in the clip that shows a moment.
    pub fn clip_time(&self, moment: Moment) -> f64 {
        let frame = moment.frame_time * self.fps + FRAME_ROUNDING;
        let frames = self.frames as f64;
        let frame_in_stage = if self.is_fleeting {
            frame.floor().clamp(0.0, frames - 1.0)
        } else {
            frame.floor().rem_euclid(frames)
        };
        let time = moment.time + (frame_in_stage - frame.floor()) / self.fps;

        let started = self.groups.partition_point(|group| self.first_frame_of(group) <= frame_in_stage);
        let group = &self.groups[started.saturating_sub(1)];
        (group.first_key as f64 + group.position(time)) / self.fps
    }
}

impl KeyGroup {
    /// Where a time is among its keys, counted from the first.
    fn position(&self, time: f64) -> f64 {
        let lower = self.key_times.partition_point(|&key_time| key_time <= time).saturating_sub(1);
        let Some(&[from, to]) = self.key_times.get(lower..lower + 2) else { return lower as f64 };
        lower as f64 + ((time - from) / (to - from)).max(0.0)
    }
}
