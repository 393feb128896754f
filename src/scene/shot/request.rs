//! Reads as much of a shot's stage as a job needs.
//!
//! What is needed depends on the stage itself, through its camera's shutter and through what the shot's edits select.
//! So it is read on a guess, and again if its caches turn out to need more.

use super::PathPattern;
use super::build::{build_scene, camera_shutter};
use super::keys::{self, ShotFile};
use super::stage::Selector;
use crate::error::{Error, Result};
use crate::import;
use crate::import::stage::{
    AGENT_MARGIN_FRAMES, Clock, Excerpt, Portion, Selection, ShotFrame, Stage, StageCopy,
};
use crate::loader::Loader;
use crate::scene::{Camera, Pass, Scene, Size};
use std::path::Path;

/// No shutter that is allowed reaches this many frames. One that is not is refused only once the stage has been read.
const MAX_REACH: f64 = 2048.0;

/// A retimed cache or rigid part is read for at most this many frames after its stage's last.
const MOST_FURTHER_FRAMES: f64 = 256.0;

/// What a job will do with a shot, where that differs from what the shot says.
#[derive(Clone, Copy, Default)]
pub struct ShotRequest {
    /// Replaces the picture's size.
    pub size: Option<Size>,
    /// The shutter that will replace the shot's, in frames.
    pub shutter: Option<f64>,
    /// Whether the passes that will replace the shot's include motion.
    pub has_motion_pass: Option<bool>,
    /// Whether the scene need hold only one frame. [`Scene::holds`] then tells which others it does.
    pub is_for_one_frame: bool,
    /// That frame. The default is the shot's first.
    pub frame: Option<i32>,
}

/// A parsed shot, with all else that goes into reading it.
pub(super) struct ShotReader<'a> {
    pub shot: &'a ShotFile,
    /// The file that errors name, and that the shot's paths are relative to.
    pub path: &'a Path,
    pub request: ShotRequest,
    pub loader: &'a Loader,
}

impl ShotReader<'_> {
    pub fn scene(&self) -> Result<Scene> {
        let Some(keys) = &self.shot.stage else { return self.build(None, None) };
        let guess = Excerpt {
            selection: self.selection(),
            reach: self.reach_in_shot(0.0),
            is_trial: true,
            further_frames: 0,
        };
        let mut stage = self.read_stage(keys, guess)?;
        if let Some(excerpt) = self.correction(keys, &stage) {
            drop(stage);
            stage = self.read_stage(keys, excerpt)?;
        }
        if let further_frames @ 1.. = frames_of_longer_cycles(keys, &stage) {
            let excerpt = Excerpt { further_frames, ..stage.timeline.excerpt };
            drop(stage);
            stage = self.read_stage(keys, excerpt)?;
        }

        // All parts of a stage must be framed alike.
        let mut framing = None;
        if stage.caches.portion != Portion::Whole && stage.cameras.is_empty() && self.shot.camera.is_none() {
            let overview = self.read_stage(keys, Excerpt::OVERVIEW)?;
            framing = Some(self.build(Some(overview), None)?.camera);
        }
        self.build(Some(stage), framing)
    }

    fn read_stage(&self, keys: &keys::Stage, excerpt: Excerpt) -> Result<Stage> {
        let file = self.loader.folder_of(self.path).locate(&keys.file);
        let retiming = keys.edit.iter().filter(|edit| edit.retimes());
        let edits = Vec::from_iter(retiming.map(|edit| (PathPattern::new(&edit.path), edit)));
        let clock_of = |copy: &StageCopy| {
            let selects = |pattern: &PathPattern| pattern.covers(&copy.path) || pattern.covers(&copy.source);
            let own_edits = edits.iter().filter(|(pattern, _)| selects(pattern));
            own_edits.fold(Clock::Stage, |clock, (_, edit)| {
                let is_retimed = clock == Clock::Retimed || edit.sets_clock();
                if is_retimed { Clock::Retimed } else { Clock::Looped }
            })
        };
        let loader = self.loader.subdividing(keys.edit.iter().any(keys::StageEdit::subdivides));
        import::read_stage_with_variants(&file, &keys.variant_choices(), excerpt, &clock_of, &loader)
    }

    fn build(&self, stage: Option<Stage>, framing: Option<Camera>) -> Result<Scene> {
        build_scene(self.shot, stage, &self.loader.folder_of(self.path), self.request.size, framing)
            .map_err(|cause| Error::input(self.path, cause))
    }

    fn selection(&self) -> Selection {
        if !self.request.is_for_one_frame {
            return Selection::All;
        }
        Selection::Frame(ShotFrame {
            number: self.request.frame.or(self.shot.render.frames.as_ref().map(|frames| frames[0])),
            first_frame: self.shot.first_frame,
            fps: self.shot.fps.map(|fps| fps.0),
        })
    }

    /// The excerpt that should have been read, unless the guess that gave `stage` was as good.
    fn correction(&self, keys: &keys::Stage, stage: &Stage) -> Option<Excerpt> {
        if stage.caches.is_empty() && !stage.caches.has_agents {
            return None;
        }
        if retimes_a_cache(keys, stage) || stage.has_cache_in_wind() {
            return Some(Excerpt::default());
        }
        let guess = stage.timeline.excerpt;
        let reach = self.reach_in_stage(stage);
        if stage.caches.is_empty() && reach <= guess.reach + AGENT_MARGIN_FRAMES {
            return None;
        }
        let is_needlessly_fleeting = reach == 0.0 && stage.caches.portion == Portion::Frame;
        (reach != guess.reach || is_needlessly_fleeting).then_some(Excerpt {
            reach,
            is_trial: false,
            ..guess
        })
    }

    /// How far from a frame's own time the job will look, in the shot's frames, given how far the camera would.
    fn reach_in_shot(&self, of_camera: f64) -> f64 {
        let render = &self.shot.render;
        let shutter = self.request.shutter.or(render.shutter.map(|frames| frames.0));
        let has_motion_pass =
            self.request.has_motion_pass.unwrap_or_else(|| render.aov.contains(&Pass::Motion));
        // The motion pass looks at the next frame and the last.
        shutter.map_or(of_camera, |frames| frames / 2.0).max(f64::from(has_motion_pass)).min(MAX_REACH)
    }

    /// The same in the stage's frames.
    fn reach_in_stage(&self, stage: &Stage) -> f64 {
        // A camera that cannot be used is reported when the scene is built.
        let shutter = camera_shutter(self.shot, stage, &self.loader.folder_of(self.path)).unwrap_or_default();
        let in_shot = self.reach_in_shot(shutter[0].abs().max(shutter[1].abs()));

        // At another rate, the shot's frames may fall between the stage's.
        let ratio = self.shot.fps.map_or(1.0, |fps| stage.timeline.fps / fps.0);
        (in_shot * ratio + f64::from(ratio.fract() != 0.0)).min(MAX_REACH)
    }
}

/// Whether any edit gives a clock of its own to an object that would otherwise be played at the stage's times.
fn retimes_a_cache(keys: &keys::Stage, stage: &Stage) -> bool {
    keys.edit.iter().filter(|edit| edit.retimes()).any(|edit| {
        let pattern = PathPattern::new(&edit.path);
        let played = stage.copies.iter().filter(|copy| copy.playback.is_some());
        let mut paths = stage.caches.paths.iter().chain(played.flat_map(|copy| [&copy.path, &copy.source]));
        stage.caches.has_transforms || paths.any(|path| pattern.covers(path))
    })
}

/// How many more frames to read, if an edit retimes a cache or a rigid part whose samples go on after the stage's frames.
fn frames_of_longer_cycles(keys: &keys::Stage, stage: &Stage) -> usize {
    let Stage { timeline, sampled_spans, .. } = stage;
    // One frame more is only there for the shutter.
    let further_frames = (sampled_spans.last_sample * timeline.fps).round() + 1.0 - timeline.frames as f64;
    let goes_on = |copy: &StageCopy| {
        let (name, _) = &stage.models[copy.model];
        let span = copy.clip.and_then(|clip| sampled_spans.of(name, clip));
        span.is_some_and(|[_, last]| last * timeline.fps > timeline.frames as f64 - 0.5)
    };
    let retimes_one = |edit: &keys::StageEdit| {
        let mut selector = Selector::new(&edit.path);
        edit.sets_clock() && stage.copies.iter().any(|copy| selector.selects(copy) && goes_on(copy))
    };
    let is_needed = further_frames > 1.0 && keys.edit.iter().any(retimes_one);
    if is_needed { further_frames.min(MOST_FURTHER_FRAMES) as usize } else { 0 }
}
