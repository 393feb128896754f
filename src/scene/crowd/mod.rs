//! Crowds: agents that follow tracks, blend their clips and plant their feet.
//!
//! `gaits` measures the clips, with `feet`, `stances` and `legs`. `path` turns an agent's waypoints into the keys of its track,
//! whether they come from a file's rows (`tracks`) or from curves (`flow`). The kernels in kernels/deform/crowd read those
//! tables, for the host as for any device.

mod cooked_poses;
mod feet;
mod flow;
mod gaits;
mod legs;
mod path;
mod stances;
mod tracks;

pub use flow::{Flow, Lane};
pub use gaits::{Gaits, PacedClip};
pub use path::{PathStyle, Waypoint, track_keys};
pub use tracks::{TrackedAgent, TrackedKey, Tracks, read_tracks};

use super::Ground;
use crate::asset::{Blend, Moment, Motion, Rig};
use crate::host_kernels::{self, CrowdView};
use crate::layout::{Agent, AgentPose, GaitChange, NONE, TrackKey};
use glam::{DAffine3, DMat3, DQuat};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The agents of one entry that have one model.
pub struct Crowd {
    pub agents: Vec<Agent>,
    pub keys: Vec<TrackKey>,
    pub changes: Vec<GaitChange>,
    pub gaits: Gaits,
    pub ground: Option<Arc<Ground>>,
    /// How far agents lean with the ground.
    pub align: f32,
}

impl Crowd {
    pub fn new(gaits: Gaits, ground: Option<Arc<Ground>>, align: f64) -> Self {
        Self { agents: vec![], keys: vec![], changes: vec![], gaits, ground, align: align as f32 }
    }

    fn view(&self) -> CrowdView<'_> {
        CrowdView {
            agents: &self.agents,
            keys: &self.keys,
            changes: &self.changes,
            gaits: &self.gaits.records,
            legs: &self.gaits.legs,
            foot_samples: &self.gaits.foot_samples,
            ground: self.ground.as_deref(),
            half_size: self.gaits.half_size,
            align: self.align,
        }
    }
}

/// The motion of one of a crowd's agents.
#[derive(Clone)]
pub struct AgentMotion {
    pub crowd: Arc<Crowd>,
    pub index: u32,
}

fn blend_of(pose: &AgentPose) -> Blend {
    Blend {
        clips: pose.clips.map(|clip| (clip != NONE).then_some(clip as usize)),
        times: pose.times,
        weight: pose.weight.into(),
    }
}

impl AgentMotion {
    /// All of its pose but its legs.
    fn unplanted(&self, moment: Moment) -> AgentPose {
        host_kernels::pose_agent(&self.crowd.view(), self.index, moment, &[]).0
    }

    /// The clips that it plays at a moment.
    pub fn blend(&self, moment: Moment) -> Blend {
        blend_of(&self.unplanted(moment))
    }

    /// The transform of each node of its model's rig, in the model's space, with its feet planted.
    pub fn node_transforms(&self, rig: &Rig, moment: Moment) -> Vec<DAffine3> {
        let nodes = rig.blended_nodes(self.blend(moment));
        let unplanted = Rig::chain(&nodes, |_, transform| transform);
        let gaits = &self.crowd.gaits;
        if gaits.legs.is_empty() {
            return unplanted;
        }

        let points = gaits.leg_points.iter();
        let points = points.map(|joint| (unplanted[joint.node as usize] * joint.inverse_bind).translation);
        let points = Vec::from_iter(points.map(|point| point.as_vec3()));
        let (pose, turns) = host_kernels::pose_agent(&self.crowd.view(), self.index, moment, &points);
        Rig::chain(&nodes, |node, mut transform| {
            if nodes[node].parent.is_none() {
                transform.translation += pose.crouch.as_dvec3();
            }
            if let Some(turn) = turns.get(gaits.leg_joint_of_node[node] as usize) {
                let turn = DQuat::from_vec4(turn.xyz.extend(turn.w).as_dvec4());
                transform.matrix3 = DMat3::from_quat(turn) * transform.matrix3;
            }
            transform
        })
    }
}

impl Motion for AgentMotion {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        let pose = self.unplanted(moment);
        (pose.is_shown != 0).then(|| DAffine3::from_cols_array(&pose.transform.values))
    }

    fn life(&self) -> Option<RangeInclusive<f64>> {
        let agent = &self.crowd.agents[self.index as usize];
        let keys = &self.crowd.keys[agent.first_key as usize..][..agent.key_count as usize];
        (agent.lap_time == 0.0).then(|| keys[0].time..=keys[keys.len() - 1].time)
    }
}
