//! Which of a stage's frames are read, for the meshes and instancers that store each frame anew.
//!
//! A long cache is read a *segment* at a time. Segments are counted from the stage's first frame, so a frame is always
//! rendered from the same one, whichever other frames are asked for.

use super::{StageCopy, Timeline};
use crate::asset::Moment;
use std::sync::Arc;

/// The frames of a segment. A mesh's cage is cooked once for each.
const SEGMENT_FRAMES: usize = 64;

/// A cache is long if it has more frames than this.
pub const LONG_CACHE_FRAMES: usize = 2 * SEGMENT_FRAMES;

/// What moves an agent is read this many frames beyond an excerpt's reach, which is enough for most shutters.
pub const AGENT_MARGIN_FRAMES: f64 = 1.0;

/// The most frames of an overview.
const OVERVIEW_FRAMES: usize = 8;

/// What is wanted of a stage's caches.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Excerpt {
    pub selection: Selection,
    /// How far from a frame's own time it may be looked at, in the stage's frames.
    pub reach: f64,
    /// Whether the reach may yet turn out to be greater. A mesh that blur would make fleeting is then read as one.
    pub is_trial: bool,
    /// How many frames to read after the stage's last, for the sake of cycles that are longer than the stage.
    pub further_frames: usize,
}

impl Excerpt {
    pub const OVERVIEW: Self =
        Self { selection: Selection::Overview, reach: 0.0, is_trial: false, further_frames: 0 };
}

/// The frames that are wanted.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Selection {
    /// All of them, as clips that can be offset, sped up and merged.
    #[default]
    Clips,
    /// All of them, to be played at the stage's own times.
    All,
    /// A few from all over the stage, which tell where things go.
    Overview,
    /// At least this one.
    Frame(ShotFrame),
}

/// How a job will play an agent's animation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clock {
    /// At the stage's own times, so it may be read in segments, and its travel may go into its transform.
    Stage,
    /// As a clip of the stage's frames, which can be merged or put in wind.
    Looped,
    /// The same, with all of its samples, since a cycle may be longer than the stage.
    Retimed,
}

pub type ClockOf<'a> = &'a (dyn Fn(&StageCopy) -> Clock + Sync);

/// A frame as a shot numbers it. Whatever is `None` is the stage's own, and for `number` that is its first.
#[derive(Clone, Copy, PartialEq)]
pub struct ShotFrame {
    pub number: Option<i32>,
    pub first_frame: Option<i32>,
    pub fps: Option<f64>,
}

/// How much of a cache is read for one frame, from the most to the least.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Portion {
    #[default]
    Whole,
    Segment,
    Frame,
}

/// The objects of a stage whose contents depend on the excerpt.
#[derive(Default)]
pub struct Caches {
    pub paths: Vec<Arc<str>>,
    /// Whether any transform is among them. It may be a part of any model's own motion.
    pub has_transforms: bool,
    /// Whether any agent is animated. Agents are not listed as caches, since each has a [`Clock`] of its own.
    pub has_agents: bool,
    /// Whether any agent's motion is read only in part.
    pub has_cut_agents: bool,
    /// The least that is read of any of them.
    pub portion: Portion,
}

impl Caches {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.has_transforms
    }

    pub fn add_transforms(&mut self) {
        self.has_transforms = true;
        self.portion = self.portion.max(Portion::Segment);
    }

    pub fn add_cut_agents(&mut self) {
        self.has_agents = true;
        self.has_cut_agents = true;
        self.portion = self.portion.max(Portion::Segment);
    }

    pub fn add(&mut self, path: &str, portion: Portion) {
        self.paths.push(path.into());
        self.portion = self.portion.max(portion);
    }
}

/// Evenly spaced frames of a stage, which are counted from zero. There is at least one.
#[derive(Clone, Copy, PartialEq)]
pub struct FrameSet {
    pub first: usize,
    pub last: usize,
    step: usize,
    fps: f64,
}

impl FrameSet {
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (self.first..=self.last).step_by(self.step)
    }

    pub fn times(self) -> impl Iterator<Item = f64> {
        self.iter().map(move |frame| frame as f64 / self.fps)
    }

    /// Just this one frame of the same stage.
    pub fn only(self, frame: usize) -> Self {
        Self { first: frame, last: frame, step: 1, ..self }
    }

    /// The ranges of time that are within `reach` frames of any of its frames.
    pub fn time_ranges(self, reach: f64) -> Vec<[f64; 2]> {
        let range = |first: usize, last: usize| {
            [first as f64 - reach, last as f64 + reach].map(|frame| frame / self.fps)
        };
        if self.step == 1 {
            return vec![range(self.first, self.last)];
        }
        self.iter().map(|frame| range(frame, frame)).collect()
    }

    /// Shifts a moment by whole frames, into the latest of these frames that has started by then, or else the first.
    pub fn confine(self, moment: Moment) -> Moment {
        let frame = super::time::whole_frames(moment.frame_time, self.fps);
        let since_first = (frame as usize).clamp(self.first, self.last) - self.first;
        let shift = ((self.first + since_first - since_first % self.step) as f64 - frame) / self.fps;
        Moment { time: moment.time + shift, frame_time: moment.frame_time + shift }
    }
}

/// The parts of a timeline that its excerpt selects.
impl Timeline {
    pub fn all_frames(self) -> FrameSet {
        FrameSet { first: 0, last: self.frames - 1, step: 1, fps: self.fps }
    }

    /// The portion to read of an object that stores each frame anew.
    pub fn portion_of_cache(self) -> Portion {
        match self.excerpt.selection {
            Selection::Overview if self.frames > OVERVIEW_FRAMES => Portion::Segment,
            Selection::Frame(_) if self.frames > LONG_CACHE_FRAMES => Portion::Segment,
            _ => Portion::Whole,
        }
    }

    /// The frames to read of an object that has this portion.
    pub fn selected_frames(self, portion: Portion) -> FrameSet {
        match self.excerpt.selection {
            Selection::Overview if portion != Portion::Whole => {
                FrameSet { step: (self.frames - 1).div_ceil(OVERVIEW_FRAMES - 1), ..self.all_frames() }
            }
            Selection::Frame(ShotFrame { number, first_frame, fps }) => {
                let first_frame = first_frame.unwrap_or(self.first_frame);
                let since_first = f64::from(number.unwrap_or(first_frame)) - f64::from(first_frame);
                self.frames_around(since_first / fps.unwrap_or(self.fps), portion)
            }
            _ => self.all_frames(),
        }
    }

    /// The frames of the portion that a time is in. A time beyond the stage's frames needs them all, since caches loop.
    pub fn frames_around(self, time: f64, portion: Portion) -> FrameSet {
        let all = self.all_frames();
        let frame = super::time::whole_frames(time, self.fps);
        match portion {
            _ if frame < 0.0 || frame > all.last as f64 => all,
            Portion::Whole => all,
            Portion::Segment => {
                let first = frame as usize / SEGMENT_FRAMES * SEGMENT_FRAMES;
                FrameSet { first, last: all.last.min(first + SEGMENT_FRAMES - 1), ..all }
            }
            Portion::Frame => all.only(frame as usize),
        }
    }

    /// The times at which a mesh is looked at to tell whether its topology changes. No selection changes them.
    pub fn probe_times(self) -> [f64; 3] {
        [0, self.frames / 2, self.frames - 1].map(|frame| frame as f64 / self.fps)
    }
}
