//! Measures cages in poses that their cook never saw.
//!
//! A cook sees each clip of its model by itself, and only some poses of a crowd that has a clip for each agent. Where
//! a shot has other poses, a sample of those is taken from the copies themselves. The sample depends only on the shot
//! and its segment, never on which frames are rendered.

use crate::asset::{Moment, RigPose};
use crate::cache::Cache;
use crate::cook::{self, Cage};
use crate::scene::{Model, ModelCopy, Scene, Selection, UnseenError};
use rayon::prelude::*;

/// A cage is measured in at most this many poses.
const MOST_POSES: usize = 256;
/// Hidden copies give no pose, so there are up to this many tries for each.
const TRIES_PER_POSE: usize = 4;
/// The steps of Roberts's R3 sequence, whose points spread evenly over copies, frames and the shutter together.
const R3_STEPS: [f64; 3] = [0.819_172_513_396_164, 0.671_043_606_703_789, 0.549_700_477_901_970];

/// Whether a copy may take poses that the cook of its model has not seen.
fn has_unseen_poses(scene: &Scene, copy: &ModelCopy) -> bool {
    let model = &scene.models[copy.model];
    copy.agent().is_some() || model.has_clips_after_cook || !model.asset.rig.cooked_times.is_empty()
}

/// The times of the frames that a scene's poses are sampled in: those of its segment, or else the shot's own.
fn frame_times(scene: &Scene) -> Vec<f64> {
    match scene.excerpt {
        Some((timeline, portion)) => timeline.selected_frames(portion).times().collect(),
        None => scene.frames.iter().map(|&frame| scene.time_of(frame)).collect(),
    }
}

/// A sample of the poses that one model's copies take. It is empty if the model's cook has seen them all.
#[derive(Clone, Default)]
pub struct UnseenPoses(Vec<RigPose>);

impl UnseenPoses {
    pub fn of(scene: &Scene, copies: Selection) -> Self {
        let is_unseen = |&index: &u32| has_unseen_poses(scene, scene.copies.template(index as usize));
        let indices: Vec<u32> = copies.indices.par_iter().copied().filter(is_unseen).collect();
        if indices.is_empty() {
            return Self::default();
        }

        let frame_times = frame_times(scene);
        let pose_of_try = |number: usize| {
            let [of_copies, of_frames, of_shutter] =
                R3_STEPS.map(|step| (0.5 + step * number as f64).fract());
            let copy = scene.copies.get(indices[(of_copies * indices.len() as f64) as usize] as usize);
            let frame_time = frame_times[(of_frames * frame_times.len() as f64) as usize];
            let offset = scene.settings.shutter_centre + (of_shutter - 0.5) * scene.settings.shutter;
            let moment = Moment { time: frame_time + offset / scene.fps, frame_time };
            copy.transform_if_shown(moment).map(|_| scene.rig_pose(&copy, moment))
        };
        Self((0..TRIES_PER_POSE * MOST_POSES).filter_map(pose_of_try).take(MOST_POSES).collect())
    }

    /// How far one of the model's cages strays in these poses, unless there are none.
    pub fn error(&self, model: &Model, cage: &Cage, cache: &Cache) -> Option<UnseenError> {
        let Self(poses) = self;
        let mesh = model.asset.deforming.as_ref().filter(|_| !poses.is_empty())?;
        let max = cook::error_in_poses(cage, mesh, &model.asset.rig, poses, cache);
        Some(UnseenError { max, poses: poses.len() })
    }
}
