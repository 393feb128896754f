//! A scene: a shot as it stands in memory, with its models, their copies, the camera, the lights and the settings.
//!
//! Everything here is in f64 world space, and is a pure function of time. `shot` reads a scene from a shot file,
//! `bare_model` makes one of a model alone, and `edit` and `replace` change one that is loaded.

mod bare_model;
mod blocks;
mod camera;
mod copies;
mod crowd;
mod edit;
mod exact_level;
mod frames;
mod lights;
mod media;
mod model;
mod motion;
mod passes;
mod placement;
mod plant_model;
mod plants;
mod replace;
mod settings;
mod shot;
mod variety;
mod wind;

pub use blocks::{Block, Blocks};
pub use camera::{Camera, Lens, View};
pub use copies::{Copies, MAX_SCENE_COPIES, Selection};
pub use crowd::{AgentMotion, Crowd};
pub use edit::{Changes, CopyId, EditLog, LightId, MaterialId, SceneEditor};
pub use exact_level::{EXACT_LEVEL, ExactLevelFor, LevelMemory};
pub use frames::{Frames, format_frames};
pub use lights::{Emission, Environment, Light, Linkable, unit_axes};
pub use media::{Atmosphere, GridFrames, Volume};
pub use model::{Fingerprint, Level, Model, UnseenError};
pub use motion::{Curve, Mount};
pub use passes::{
    AERIAL_LAYER, GROUP_PREFIX, Pass, PassFilter, PassInfo, PassSet, Precision, VOLUME_SPLITS, color_channels,
};
pub use placement::{Ground, ModelCopy, Walk};
pub use plant_model::{PlantLevel, PlantModel};
pub use plants::warn_of_joined_mattes;
pub use settings::{
    Compression, Denoise, Filter, MAX_BOUNCES, MAX_SAMPLES, Mode, Settings, Size, ViewTransform, Window,
};
pub use shot::{KeyOverride, ShotRequest, in_live_settings, is_shot_file, schema};
pub use variety::MaterialVariety;
pub use wind::{AirTables, PushedGround, Pusher, SimpleWind, Wind, WindField, Winds};

use crate::asset::{Blend, Extent, Moment, RigPose};
use crate::import::stage::{Portion, Timeline};
use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use shot::Clock;

/// The frame rate of a shot or a model that names none.
pub const DEFAULT_FPS: f64 = 24.0;
/// `Scene::seen_extent` looks at no more frames than this.
const SEEN_EXTENT_FRAMES: usize = 32;

/// All that a frame is rendered from.
#[derive(Clone)]
pub struct Scene {
    pub fps: f64,
    /// The frame at time zero.
    pub first_frame: i32,
    /// The shot's own frames, whichever of them are being rendered.
    pub frames: Frames,
    /// The block that its levels of detail are chosen for, in place of those frames. `enter_block` sets it.
    pub block: Option<Block>,
    pub settings: Settings,
    pub camera: Camera,
    pub environment: Environment,
    pub lights: Vec<Light>,
    pub atmosphere: Option<Atmosphere>,
    pub volumes: Vec<Volume>,
    pub models: Vec<Model>,
    pub copies: Copies,
    pub winds: Winds,
    pub exact_level_for: ExactLevelFor,
    /// What its copies take, once their levels are chosen.
    pub level_memory: LevelMemory,
    /// Its stage's timeline and how much of that was read, if that was only a part.
    pub excerpt: Option<(Timeline, Portion)>,
}

/// The box around other boxes, which are given by their corners.
fn around_boxes(boxes: impl ParallelIterator<Item = [DVec3; 8]>) -> Extent {
    let union = |a: Extent, b: Extent| Extent { low: a.low.min(b.low), high: a.high.max(b.high) };
    boxes.map(Extent::from_iter).reduce(|| Extent::from_iter([]), union)
}

impl Scene {
    /// Whether a frame can be rendered from it. Any other needs the shot to be read again.
    pub fn holds(&self, frame: i32) -> bool {
        self.excerpt.is_none_or(|(timeline, portion)| {
            timeline.frames_around(self.time_of(frame), portion) == timeline.selected_frames(portion)
        })
    }

    /// Whether each model has copies that its own cage deforms, which plants are not. `mode` is for the models that have none of their own.
    pub fn caged_models(&self, mode: Mode) -> Vec<bool> {
        let mut is_caged = vec![false; self.models.len()];
        for (_, copy) in self.copies.groups() {
            is_caged[copy.model] |= self.deforms(copy) && !copy.is_plant();
        }
        for (is_caged, model) in is_caged.iter_mut().zip(&self.models) {
            *is_caged &= model.mode_or(mode) != Mode::Exact;
        }
        is_caged
    }

    /// Whether a copy changes its shape, by wind or by its model's own motion.
    pub fn deforms(&self, copy: &ModelCopy) -> bool {
        copy.wind.is_some() || self.models[copy.model].asset.deforming.is_some()
    }

    /// Whether nothing in it gives any light.
    pub fn is_unlit(&self) -> bool {
        let mut materials = self.models.iter().flat_map(|model| &model.asset.materials);
        self.lights.is_empty()
            && self.environment.is_black()
            && self.volumes.iter().all(|volume| volume.emission.is_none())
            && materials.all(|material| material.emission.max_element() == 0.0 && material.splats.is_none())
    }

    /// A frame's time, in seconds.
    pub fn time_of(&self, frame: i32) -> f64 {
        (f64::from(frame) - f64::from(self.first_frame)) / self.fps
    }

    /// The moment in a frame's shutter that is `offset` frames after the frame's own time.
    pub fn moment(&self, frame: i32, offset: f64) -> Moment {
        let frame_time = self.time_of(frame);
        Moment { time: frame_time + offset / self.fps, frame_time }
    }

    /// The time in a copy's clip at a moment.
    ///
    /// A clip that jumps back to its start holds its end, or its start, for the rest of the shutter.
    pub fn clip_time(&self, copy: &ModelCopy, moment: Moment) -> f64 {
        if let Some(playback) = &copy.playback {
            return playback.clip_time(moment);
        }
        let model = &self.models[copy.model];
        let time = copy.clip_time(moment.time);
        match copy.clip {
            Some(clip) if moment.time != moment.frame_time && !model.is_seamless(clip) => {
                model.asset.rig.clips[clip].clamp_to_loop(time, copy.clip_time(moment.frame_time))
            }
            _ => time,
        }
    }

    /// The transform of each node of a copy's rig at a moment, in the model's space.
    pub fn node_transforms(&self, copy: &ModelCopy, moment: Moment) -> Vec<DAffine3> {
        let rig = &self.models[copy.model].asset.rig;
        match copy.agent() {
            Some(agent) => agent.node_transforms(rig, moment),
            None => rig.node_transforms(copy.clip, self.clip_time(copy, moment)),
        }
    }

    /// The pose of a copy's rig at a moment, as its mesh and its cages take it.
    pub fn rig_pose(&self, copy: &ModelCopy, moment: Moment) -> RigPose {
        let of_clip = || Blend::of(copy.clip, self.clip_time(copy, moment));
        let blend = copy.agent().map_or_else(of_clip, |agent| agent.blend(moment));
        let pose =
            self.models[copy.model].asset.rig.pose_of_nodes(&self.node_transforms(copy, moment), blend);
        self.with_body(pose, copy, moment)
    }

    /// The centre and radius of a sphere around a copy, over its clip and its travel in the scene's block or own frames.
    pub fn bounding_sphere(&self, copy: &ModelCopy) -> (DVec3, f64) {
        let model_box = self.models[copy.model].range_of_motion(copy.clip);
        copy.sphere_in_block(model_box)
    }

    /// A box around every copy, over all of its clip and its travel.
    pub fn extent(&self) -> Extent {
        around_boxes(self.copies.par_iter().map(|copy| self.world_corners(&copy)))
    }

    /// A tighter box than `extent`, from some of the frames. It is slower, and may miss what is seldom shown.
    pub fn seen_extent(&self) -> Extent {
        let mut frame_corners: Vec<DVec3> = self.volume_corners().collect();
        for (index, frame) in self.frames.spread(SEEN_EXTENT_FRAMES).enumerate() {
            let moment = self.moment(frame, 0.0);
            // A copy that stands still need only be counted in the first frame.
            let Extent { low, high } = if index == 0 {
                around_boxes(self.copies.par_iter().filter_map(|copy| self.shown_corners(&copy, moment)))
            } else {
                let travellers = self.copies.templates().filter(|copy| copy.travel.is_some());
                around_boxes(travellers.filter_map(|copy| self.shown_corners(copy, moment)))
            };
            // The box of a frame that shows none of them is not finite.
            frame_corners.extend([low, high].into_iter().filter(|corner| corner.is_finite()));
        }
        if frame_corners.is_empty() { self.extent() } else { frame_corners.into_iter().collect() }
    }

    /// The corners of a box around a copy, over all of its clip and its travel.
    fn world_corners(&self, copy: &ModelCopy) -> [DVec3; 8] {
        copy.world_corners(self.models[copy.model].range_of_motion(copy.clip))
    }

    /// The corners of a box around a copy where it is at one moment, or `None` while it is hidden.
    fn shown_corners(&self, copy: &ModelCopy, moment: Moment) -> Option<[DVec3; 8]> {
        let to_world = copy.transform_if_shown(moment)?;
        let model_box = self.models[copy.model].range_of_motion(copy.clip);
        Some(model_box.corners().map(|corner| to_world.transform_point3(corner)))
    }
}
