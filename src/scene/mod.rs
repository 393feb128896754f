//! A scene: a shot as it stands in memory, with its models, their copies, the camera, the lights and the settings.
//!
//! Everything here is in f64 world space, and is a pure function of time.

mod bare;
mod camera;
mod edit;
mod frames;
mod lights;
mod model;
mod motion;
mod passes;
mod placement;
mod settings;
mod shot;

pub use bare::DEFAULT_FPS;
pub use camera::{Camera, Lens, View};
pub use edit::{Changes, CopyId, EditLog, LightId, MaterialId, SceneEditor};
pub use frames::{Frames, spell};
pub use lights::{Environment, Light};
pub use model::{Level, Model};
pub use motion::{Curve, Mount, Track};
pub use passes::{Pass, PassFilter, PassInfo, PassSet, Precision};
pub use placement::{ModelCopy, Wind};
pub use settings::{
    Compression, Denoise, Filter, MAX_BOUNCES, MAX_SAMPLES, Mode, Settings, Size, ViewTransform, Window,
};
pub use shot::{KeyOverride, is_shot_file, schema};

use crate::asset::{Extent, Moment};
use glam::{DAffine3, DVec3};

/// All that a frame is rendered from.
#[derive(Clone)]
pub struct Scene {
    pub fps: f64,
    /// The frame at time zero.
    pub first_frame: i32,
    /// The shot's own frames, whichever of them are being rendered.
    pub frames: Frames,
    pub settings: Settings,
    pub camera: Camera,
    pub sky: Environment,
    pub lights: Vec<Light>,
    pub models: Vec<Model>,
    pub copies: Vec<ModelCopy>,
}

impl Scene {
    /// Whether each model has copies that a cage deforms. `mode` is for those that name none.
    pub fn caged_models(&self, mode: Mode) -> Vec<bool> {
        let mut needed = vec![false; self.models.len()];
        self.copies.iter().for_each(|copy| needed[copy.model] |= self.deforms(copy));
        self.models
            .iter()
            .zip(needed)
            .map(|(model, needed)| needed && model.traced(mode) != Mode::Exact)
            .collect()
    }

    pub fn deforms(&self, copy: &ModelCopy) -> bool {
        copy.wind.is_some() || self.models[copy.model].asset.deforming.is_some()
    }

    pub fn time_of(&self, frame: i32) -> f64 {
        (f64::from(frame) - f64::from(self.first_frame)) / self.fps
    }

    /// This many frames after a frame's own time.
    pub fn moment(&self, frame: i32, offset: f64) -> Moment {
        Moment { time: self.time_of(frame) + offset / self.fps, frame_time: self.time_of(frame) }
    }

    /// A clip that jumps back to its start holds its end, or its start, for the rest of the shutter.
    pub fn clip_time(&self, copy: &ModelCopy, moment: Moment) -> f64 {
        let (model, time) = (&self.models[copy.model], copy.clip_time(moment.time));
        match copy.clip.filter(|&clip| moment.time != moment.frame_time && !model.is_seamless(clip)) {
            Some(clip) => model.asset.rig.clips[clip].held(time, copy.clip_time(moment.frame_time)),
            None => time,
        }
    }

    pub fn nodes_of(&self, copy: &ModelCopy, moment: Moment) -> Vec<DAffine3> {
        self.models[copy.model].asset.rig.pose(copy.clip, self.clip_time(copy, moment))
    }

    /// The copy's centre and radius in the world, over its whole clip.
    pub fn sphere(&self, copy: &ModelCopy) -> (DVec3, f64) {
        let extent: Extent = self.corners(copy).into_iter().collect();
        (extent.centre(), extent.size().length() / 2.0)
    }

    fn corners(&self, copy: &ModelCopy) -> [DVec3; 8] {
        copy.corners(self.models[copy.model].range_of_motion(copy.clip))
    }

    /// A tighter box than `extent`, from some of the frames. It is slower, and may miss what is seldom shown.
    pub fn seen_extent(&self) -> Extent {
        let mut seen: Vec<DVec3> = Vec::new();
        for (moment, number) in self.frames.spread(32).map(|frame| self.moment(frame, 0.0)).zip(0..) {
            let moved = self.copies.iter().filter(|copy| number == 0 || copy.travel.is_some());
            let corners = moved.filter_map(|copy| {
                let (place, range) =
                    (copy.shown_at(moment)?, self.models[copy.model].range_of_motion(copy.clip));
                Some(range.corners().map(|corner| place.transform_point3(corner)))
            });
            let Extent { low, high } = corners.flatten().collect();
            seen.extend([low, high].into_iter().filter(|corner| corner.is_finite()));
        }
        if seen.is_empty() { self.extent() } else { seen.into_iter().collect() }
    }

    /// A box around every copy, over all of its clip.
    pub fn extent(&self) -> Extent {
        self.copies.iter().flat_map(|copy| self.corners(copy)).collect()
    }
}
