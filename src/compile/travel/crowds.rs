//! Compiles crowds: their tracks and gaits, and the list of what their agents move.

use super::{TravelBuilder, TravelTables, identity};
use crate::compile::{RigTables, Table};
use crate::layout::{self, AgentCopy, AgentPose, Float4, LEG_JOINTS, USUAL_RIG_SLOTS};
use crate::scene::{AgentMotion, Crowd};

/// The arrays of a `layout::Crowd`.
#[derive(Clone)]
pub struct CrowdTables {
    pub agents: Table<layout::Agent>,
    pub keys: Table<layout::TrackKey>,
    pub changes: Table<layout::GaitChange>,
    pub gaits: Table<layout::Gait>,
    pub legs: Table<layout::Leg>,
    pub foot_samples: Table<layout::FootSample>,
    pub leg_joint_of_node: Table<u32>,
    pub leg_rig: RigTables,
    /// Its place among the scene's grounds.
    pub ground: Option<u32>,
    pub half_size: f32,
    pub align: f32,
    /// What its agents move.
    pub copies: Table<AgentCopy>,
}

impl CrowdTables {
    /// The turns of all its agents' legs.
    pub fn leg_turn_count(&self) -> usize {
        self.agents.len() * self.legs.len() * LEG_JOINTS as usize
    }

    /// The bytes that it takes on a device, with what poses write.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.agents)
            + size_of_val(&*self.keys)
            + size_of_val(&*self.changes)
            + size_of_val(&*self.foot_samples)
            + size_of_val(&*self.copies)
            + self.leg_rig.bytes()
            + self.agents.len() * size_of::<AgentPose>()
            + self.leg_turn_count() * size_of::<Float4>()
    }
}

impl TravelTables {
    /// The tables in which the agent that moves the copy with this number is the only one, and moves copy 0.
    ///
    /// They share the tracks and the grounds with these. Returns `None` if no agent moves that copy.
    pub fn of_one_agent(&self, copy: u32) -> Option<Self> {
        self.crowds.iter().find_map(|crowd| {
            let moved = *crowd.copies.iter().find(|moved| moved.copy == copy)?;
            let alone = CrowdTables {
                agents: vec![crowd.agents[moved.agent as usize]].into(),
                copies: vec![AgentCopy { agent: 0, copy: 0, ..moved }].into(),
                ..crowd.clone()
            };
            Some(Self {
                crowds: vec![alone],
                grounds: self.grounds.clone(),
                winds: self.winds.clone(),
                ..Self::default()
            })
        })
    }
}

/// A crowd whose list of copies still grows.
pub(super) struct GrowingCrowd {
    tables: CrowdTables,
    copies: Vec<AgentCopy>,
}

impl GrowingCrowd {
    pub fn finish(self) -> CrowdTables {
        CrowdTables { copies: self.copies.into(), ..self.tables }
    }
}

impl TravelBuilder<'_> {
    /// Adds what an agent of a model moves.
    pub(super) fn add_agent_copy(&mut self, model: usize, motion: &AgentMotion, copy: AgentCopy) {
        let place = match self.places.get(&identity(&motion.crowd)) {
            Some(&place) => place as usize,
            None => {
                let tables = self.crowd_tables(model, &motion.crowd);
                self.places.insert(identity(&motion.crowd), self.crowds.len() as u32);
                self.crowds.push(GrowingCrowd { tables, copies: vec![] });
                self.crowds.len() - 1
            }
        };
        self.crowds[place].copies.push(copy);
    }

    fn crowd_tables(&mut self, model: usize, crowd: &Crowd) -> CrowdTables {
        let gaits = &crowd.gaits;
        let leg_rig = RigTables::with_joints(&self.scene.models[model].asset.rig, &gaits.leg_points);
        let leg_rig = leg_rig.ok().filter(|rig| rig.slots <= USUAL_RIG_SLOTS).expect("legs have few joints");
        CrowdTables {
            agents: crowd.agents.clone().into(),
            keys: crowd.keys.clone().into(),
            changes: crowd.changes.clone().into(),
            gaits: gaits.records.clone().into(),
            legs: gaits.legs.clone().into(),
            foot_samples: gaits.foot_samples.clone().into(),
            leg_joint_of_node: gaits.leg_joint_of_node.clone().into(),
            leg_rig,
            ground: crowd.ground.as_ref().map(|ground| self.ground(ground)),
            half_size: gaits.half_size,
            align: crowd.align,
            copies: Table::default(),
        }
    }
}
