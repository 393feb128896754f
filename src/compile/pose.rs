//! What the host works out for one instant: the camera, the lights, joints, travellers and rigid instances.
//!
//! All of it is relative to the camera, and is rounded to f32 only after that subtraction.

use super::CompiledScene;
use super::camera::kernel_camera;
use super::device_scene::Revision;
use crate::asset::Moment;
use crate::layout::{self, Affine, DeformingCopy, LightNode, NONE, RigidCopy};
use crate::prepare::{RigidEntry, copy_flags};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

/// How many frames in a row share a key time.
const KEY_FRAMES: i32 = 16;
/// The fewest copies that are worth a task: to place, and to pose the joints of.
const PLACED_PER_TASK: usize = 64;
const SKINNED_PER_TASK: usize = 16;

/// What a [`Pose`] holds.
pub struct PoseTables {
    pub revision: Revision,
    pub moment: Moment,
    /// A nearby time that the frame's number fixes. A device may build its BVHs there, and refit them from it.
    pub key_time: Option<f64>,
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
    pub joints: Vec<Affine>,
    pub rigid: Vec<RigidCopy>,
    /// The records that replace the first of the deforming copies'.
    pub deforming: Vec<DeformingCopy>,
}

/// A scene at one instant. As with a `DeviceScene`, only `compile` can make one, and nobody can change one.
pub struct Pose(pub(super) PoseTables);

impl std::ops::Deref for Pose {
    type Target = PoseTables;

    fn deref(&self) -> &PoseTables {
        &self.0
    }
}

/// Instances are traced through their inverse. So a flat transform is given a trace of thickness, and one
/// that has collapsed further has nothing to show.
fn invertible(transform: DAffine3) -> Option<DAffine3> {
    /// The least thickness, as a share of the width.
    const THINNEST: f64 = 1e-5;
    let norm = |matrix: DMat3| matrix.to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    let linear = transform.matrix3;
    let DMat3 { x_axis, y_axis, z_axis } = linear;
    let cofactors = DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    let length = norm(linear);
    let area = norm(cofactors);
    let fits_f32 = (1e-10..1e10).contains(&length) && transform.translation.length() < 1e20;
    let has_area = area > 1e-9 * length * length;
    if !(fits_f32 && has_area) {
        return None;
    }

    // Near flat, the cofactors are the map from the lost direction to the plane's normal.
    let thickness = linear.determinant() / area;
    let least = THINNEST * area / length;
    let matrix3 =
        if thickness.abs() < least { linear + cofactors * ((least - thickness) / area) } else { linear };
    Some(DAffine3 { matrix3, ..transform })
}

impl CompiledScene {
    fn rigid_instances(
        &self,
        entry: RigidEntry,
        moment: Moment,
        origin: DVec3,
    ) -> impl Iterator<Item = RigidCopy> {
        let copy = &self.scene.copies[entry.copy as usize];
        let nodes = if entry.is_coarsest_level { vec![] } else { self.scene.node_transforms(copy, moment) };
        let mut placement = copy.transform_at(moment);
        placement.translation -= origin;
        entry.instances(&self.scene).map(move |(shape, node)| {
            let transform = placement * node.map_or(DAffine3::IDENTITY, |node| nodes[node as usize]);
            let shown = invertible(transform);
            RigidCopy {
                to_world: shown.unwrap_or(DAffine3 { matrix3: DMat3::ZERO, ..placement }).into(),
                tint: copy.tint,
                shape,
                hidden: shown.is_none().into(),
                flags: copy_flags(copy, transform),
            }
        })
    }

    /// The skinning matrices of a deforming copy, if it has any.
    pub(super) fn joints(&self, index: usize, moment: Moment) -> impl Iterator<Item = Affine> + use<> {
        let copy = self.deforming_source(index);
        let rig = &self.scene.models[copy.model].asset.rig;
        let is_skinned = self.deforming.records[index].first_joint != NONE;
        let rig_pose = is_skinned.then(|| rig.rig_pose(copy.clip, self.scene.clip_time(copy, moment)));
        rig_pose.into_iter().flat_map(|rig_pose| rig_pose.joints).map(Affine::from)
    }

    /// The camera and the lights, with no copies.
    pub(super) fn camera_and_lights(&self, moment: Moment) -> PoseTables {
        let view = self.scene.view(moment);
        let origin = view.camera_to_world.translation;
        PoseTables {
            revision: self.revision.clone(),
            moment,
            key_time: None,
            origin,
            camera: kernel_camera(&view),
            lights: self.analytic_lights(moment, origin),
            light_nodes: vec![],
            domes: self.domes(moment),
            pattern_values: vec![],
            joints: vec![],
            rigid: vec![],
            deforming: vec![],
        }
    }

    /// All of a pose but its light tree.
    fn place_everything(&self, moment: Moment) -> PoseTables {
        let mut pose = self.camera_and_lights(moment);
        let origin = pose.origin;
        pose.deforming = (0..self.deforming.travellers_end)
            .into_par_iter()
            .with_min_len(PLACED_PER_TASK)
            .map(|index| self.moved_record(index, moment, self.deforming_source(index).transform_at(moment)))
            .collect();
        pose.joints = (self.deforming.skinned.par_iter())
            .with_min_len(SKINNED_PER_TASK)
            .flat_map_iter(|&index| self.joints(index as usize, moment))
            .collect();
        pose.rigid = (self.arrangement.rigid.par_iter())
            .with_min_len(PLACED_PER_TASK)
            .flat_map_iter(|&entry| self.rigid_instances(entry, moment, origin))
            .collect();
        pose
    }

    /// The scene at its own first frame, which trees are built for.
    pub(super) fn first_pose(&self) -> PoseTables {
        self.place_everything(self.scene.time_of(self.scene.frames[0]).into())
    }

    pub fn pose(&self, moment: impl Into<Moment>) -> Pose {
        let mut pose = self.place_everything(moment.into());
        pose.pattern_values = self.pattern_values(pose.moment);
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
