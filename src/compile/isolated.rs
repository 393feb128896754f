//! One copy of one caged shape, compiled by itself for validation.

use super::copies::DeformingCopies;
use super::moved::Moved;
use super::pose::PoseTables;
use super::{CompiledScene, MeshLightTables, Pose};
use crate::asset::Motion;
use crate::layout::{DeformingCopy, NONE, PlantCopy};

/// A scene of one caged copy, which can stand in for any copy of its shape in a whole scene.
/// Strict mode is compiled beside its own, as the reference to compare with.
pub struct IsolatedShape<'a> {
    whole: &'a CompiledScene,
    shape: usize,
    alone: CompiledScene,
    /// The deforming copy whose agent is in the tables of `alone`, if any is.
    agent: Option<usize>,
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
        Self { whole, shape, alone, agent: None }
    }

    pub fn compiled(&mut self) -> &mut CompiledScene {
        &mut self.alone
    }

    /// Gets ready for the poses of the whole scene's deforming copy with this index.
    ///
    /// Only a device poses an agent, from the tables of its crowd. So this returns whether the tables have changed,
    /// and must be uploaded again. Their shape, and with it their revision, stays the same.
    pub fn stand_in_for(&mut self, index: usize) -> bool {
        let agent = self.whole.deforming_source(index).agent().map(|_| index);
        if agent == self.agent {
            return false;
        }
        let travel = &self.whole.moving.travellers.tables;
        let of_agent = agent.and_then(|index| travel.of_one_agent(index as u32));
        self.alone.moving.travellers.tables = of_agent.unwrap_or_default();
        self.alone.tables.forget_copies();
        self.agent = agent;
        true
    }

    /// The nearest time to this one at which a copy can be posed. A device collapses an agent outside its life.
    fn while_alive(&self, index: usize, time: f64) -> f64 {
        let life = self.whole.deforming_source(index).agent().and_then(Motion::life);
        life.map_or(time, |life| time.clamp(*life.start(), *life.end()))
    }

    /// The pose of the whole scene's deforming copy with this index at a frame's key time, and then at the frame itself, as a render would set them.
    pub fn poses_of_frame(&self, index: usize, frame: i32) -> [Pose; 2] {
        let key_time = self.while_alive(index, self.whole.key_time_of(frame));
        let traced = self.pose(index, self.while_alive(index, self.whole.scene.time_of(frame)));
        [Pose(self.pose(index, key_time)), Pose(PoseTables { key_time: Some(key_time), ..traced })]
    }

    /// The pose in which it is the whole scene's deforming copy with this index, at a time. It is never hidden.
    fn pose(&self, index: usize, time: f64) -> PoseTables {
        let copy = self.whole.deforming_source(index);
        assert!(self.agent == copy.agent().map(|_| index), "it stands in for another copy");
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
