//! What the host works out for one instant: the camera, the lights, and the few copies that it must place itself.
//!
//! The camera and the lights are relative to the camera's position, and are rounded to f32 only after that subtraction.

use super::CompiledScene;
use super::camera::kernel_camera;
use super::device_scene::Revision;
use super::moved::Moved;
use super::volumes::PosedVolume;
use crate::asset::Moment;
use crate::bvh::Topology;
use crate::layout::{self, DeformingCopy, LightNode, RigidCopy};
use crate::scene::AirTables;
use glam::DVec3;
use std::sync::Arc;

/// How many frames in a row share a key time.
const KEY_FRAMES: i32 = 16;
/// The fewest copies that are worth a task to place.
pub(super) const PLACED_PER_TASK: usize = 64;

/// What a [`Pose`] holds.
pub struct PoseTables {
    pub revision: Revision,
    pub moment: Moment,
    /// How long the wind has blown for.
    pub wind_time: f64,
    /// A nearby time that the frame's number fixes. A device may build its BVHs there, and refit them from it.
    pub key_time: Option<f64>,
    /// The topology of the top BVH, if that is not the same for all frames.
    pub top_bvh: Option<Arc<Topology>>,
    /// The camera's position in the world.
    pub origin: DVec3,
    pub camera: layout::Camera,
    /// The analytic lights, with the suns first.
    pub lights: Vec<layout::Light>,
    pub light_nodes: Vec<LightNode>,
    /// The domes, without their images.
    pub domes: Vec<layout::Dome>,
    /// The values that replace the first of `PatternTables::values`.
    pub pattern_values: Vec<layout::Float4>,
    pub air: AirTables,
    /// The media, without the volumes.
    pub media: layout::Media,
    /// There are none until `with_volumes` adds them.
    pub volumes: Vec<PosedVolume>,
    /// The arrays of each instancer that the device places instances from.
    pub instancers: Vec<layout::InstancerPose>,
    /// The records that replace those of the copies that the host places.
    pub rigid: Moved<RigidCopy>,
    pub deforming: Moved<DeformingCopy>,
}

/// A scene at one instant. As with a `DeviceScene`, only `compile` can make one, and nobody can change one.
pub struct Pose(pub(super) PoseTables);

impl std::ops::Deref for Pose {
    type Target = PoseTables;

    fn deref(&self) -> &PoseTables {
        &self.0
    }
}

impl CompiledScene {
    /// The camera and the lights, with no copies.
    pub(super) fn camera_and_lights(&self, moment: Moment) -> PoseTables {
        let view = self.scene.view(moment);
        let origin = view.camera_to_world.translation;
        PoseTables {
            revision: self.revision.clone(),
            moment,
            wind_time: self.scene.winds.time_at(moment),
            key_time: None,
            top_bvh: None,
            origin,
            camera: kernel_camera(&view),
            lights: self.analytic_lights(moment, origin),
            light_nodes: vec![],
            domes: self.domes(moment),
            pattern_values: vec![],
            air: AirTables::default(),
            media: self.media(moment, origin),
            volumes: vec![],
            instancers: vec![],
            rigid: Moved::default(),
            deforming: Moved::default(),
        }
    }

    /// All of a pose but its light tree.
    fn place_everything(&self, moment: Moment) -> PoseTables {
        PoseTables {
            deforming: self.moved_deforming(moment),
            rigid: self.moved_rigid(moment),
            instancers: self.moving.travellers.instancer_poses(moment),
            ..self.camera_and_lights(moment)
        }
    }

    /// The time of the scene's own first frame, which trees are built for.
    pub(super) fn first_moment(&self) -> Moment {
        self.scene.time_of(self.scene.frames[0]).into()
    }

    pub(super) fn first_pose(&self) -> PoseTables {
        self.place_everything(self.first_moment())
    }

    pub fn pose(&self, moment: impl Into<Moment>) -> Pose {
        let mut pose = self.place_everything(moment.into());
        pose.top_bvh = self.top_bvh_at(pose.moment.frame_time);
        pose.pattern_values = self.pattern_values(pose.moment);
        pose.air = self.scene.air(&self.pushers, pose.moment, pose.origin);
        pose.light_nodes = self.refitted_light_nodes(&pose);
        Pose(pose)
    }

    /// The key time that a frame shares with its neighbours.
    pub fn key_time_of(&self, frame: i32) -> f64 {
        let since_first = i64::from(frame) - i64::from(self.scene.first_frame);
        let into_run = since_first.rem_euclid(KEY_FRAMES.into()) as i32;
        self.scene.time_of(frame.saturating_add(KEY_FRAMES / 2 - into_run))
    }

    /// The pose this many frames after a frame's own time, with that frame's key time.
    pub fn pose_of_frame(&self, frame: i32, offset: f64) -> Pose {
        let Pose(pose) = self.pose(self.scene.moment(frame, offset));
        Pose(PoseTables { key_time: Some(self.key_time_of(frame)), ..pose })
    }
}
