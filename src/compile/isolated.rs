//! One copy of one caged shape, compiled by itself for validation.

use super::copies::DeformingCopies;
use super::moved::Moved;
use super::pose::PoseTables;
use super::{CompiledScene, MeshLightTables, Pose};
use crate::layout::{DeformingCopy, NONE, PlantCopy};

/// A scene of one caged copy, which can stand in for any copy of its shape in a whole scene.
/// Strict mode is compiled beside its own, as the reference to compare with.
pub struct IsolatedShape<'a> {
    whole: &'a CompiledScene,
    shape: usize,
    alone: CompiledScene,
}

impl<'a> IsolatedShape<'a> {
    /// `epsilon` is the overlap to clip it with. The kernels that test the seams of triangles know of no curves.
    pub fn new(whole: &'a CompiledScene, shape: usize, epsilon: f64, shows_curves: bool) -> Self {
        let arrangement = whole.arrangement.isolate(&whole.scene, shape, epsilon, shows_curves);
        let alone = CompiledScene {
            with_reference: true,
            deforming: DeformingCopies::new(&whole.scene, &arrangement),
            arrangement,
            materials: whole.materials.clone(),
            mesh_lights: vec![MeshLightTables::default()],
            ..CompiledScene::empty(whole.scene.clone(), whole.options, &whole.context)
        };
        Self { whole, shape, alone }
    }

    pub fn compiled(&mut self) -> &mut CompiledScene {
        &mut self.alone
    }

    /// The pose of the whole scene's deforming copy with this index at a frame's key time, and then at the frame itself, as a render would set them.
    pub fn poses_of_frame(&self, index: usize, frame: i32) -> [Pose; 2] {
        let key_time = self.whole.key_time_of(frame);
        let traced = self.pose(index, self.whole.scene.time_of(frame));
        [Pose(self.pose(index, key_time)), Pose(PoseTables { key_time: Some(key_time), ..traced })]
    }

    /// The pose in which it is the whole scene's deforming copy with this index, at a time. It is never hidden.
    fn pose(&self, index: usize, time: f64) -> PoseTables {
        let copy = self.whole.deforming_source(index);
        let moment = time.into();
        let record =
            self.whole.moved_record(index, moment, copy.transform_if_shown(moment).unwrap_or(copy.transform));
        assert!(record.shape as usize == self.shape, "the copy is of another shape");
        let first_joint = if record.first_joint == NONE { NONE } else { 0 };
        let pose = self.alone.camera_and_lights(moment);
        PoseTables {
            air: self.whole.scene.air(&self.whole.pushers, moment, pose.origin),
            deforming: Moved::first(DeformingCopy {
                shape: 0,
                first_vertex: 0,
                first_tet: 0,
                first_joint,
                plant: PlantCopy { first_branch: 0, ..record.plant },
                ..record
            }),
            ..pose
        }
    }
}
