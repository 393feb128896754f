//! What moves copies through the world, in a device's memory: the travellers and the crowds.

use super::buffer::Buffer;
use super::uploads::Uploads;
use crate::compile::{CrowdTables, GroundTables, TravelTables};
use crate::error::Result;
use crate::layout::{self, AgentPose, Float4, InstancerPose, UpdateJob};
use bytemuck::Zeroable;

/// A `layout::Travel` and its crowds, with those of their arrays that are not tables. All are empty if nothing travels.
pub struct TravelBuffers<B> {
    instancers: B,
    /// The others that the jobs lead to.
    _buffers: Vec<B>,
    /// The stages that place every traveller and pose every agent, in order.
    pub jobs: Vec<UpdateJob>,
}

fn upload_ground<B: Buffer>(uploads: &mut Uploads<B>, tables: &GroundTables) -> Result<layout::Ground> {
    Ok(layout::Ground {
        triangles: uploads.table(&tables.triangles)?,
        nodes: uploads.table(&tables.nodes)?,
        triangle_count: tables.triangles.len() as u64,
    })
}

/// All of a crowd but its ground and what poses write.
fn upload_crowd<B: Buffer>(uploads: &mut Uploads<B>, tables: &CrowdTables) -> Result<layout::Crowd> {
    Ok(layout::Crowd {
        agents: uploads.table(&tables.agents)?,
        keys: uploads.table(&tables.keys)?,
        changes: uploads.table(&tables.changes)?,
        gaits: uploads.table(&tables.gaits)?,
        legs: uploads.table(&tables.legs)?,
        foot_samples: uploads.table(&tables.foot_samples)?,
        leg_joint_of_node: uploads.table(&tables.leg_joint_of_node)?,
        leg_rig: uploads.rig(&tables.leg_rig)?,
        half_size: tables.half_size,
        align: tables.align,
        leg_count: tables.legs.len() as u32,
        ..Zeroable::zeroed()
    })
}

impl<B: Buffer> TravelBuffers<B> {
    pub fn new(memory: &B::Memory, tables: &TravelTables, uploads: &mut Uploads<B>) -> Result<Self> {
        let rigs: Vec<_> = tables.rigs.iter().map(|rig| uploads.rig(rig)).collect::<Result<_>>()?;
        let grounds = tables.grounds.iter().map(|ground| upload_ground(uploads, ground));
        let grounds: Vec<_> = grounds.collect::<Result<_>>()?;
        let rig_buffer = B::holding(memory, &rigs)?;
        let ground_buffer = B::holding(memory, &grounds)?;
        let instancers = B::array::<InstancerPose>(memory, tables.instancer_count as u64)?;
        let travel = layout::Travel {
            rigs: rig_buffer.pointer(),
            grounds: ground_buffer.pointer(),
            instancers: instancers.pointer(),
            ..uploads.travel(tables)?
        };
        let is_used = !tables.travellers.is_empty() || !tables.crowds.is_empty();
        let travel = B::holding(memory, is_used.then_some(travel).as_slice())?;

        let job = |stage, count: usize| UpdateJob {
            travel: travel.pointer(),
            stage,
            count: count as u32,
            width: 1,
            ..UpdateJob::zeroed()
        };
        let mut jobs = vec![job(layout::STAGE_TRAVEL, tables.travellers.len())];
        let mut buffers = Vec::new();
        for crowd in &tables.crowds {
            let poses = B::array::<AgentPose>(memory, crowd.agents.len() as u64)?;
            let leg_turns = B::array::<Float4>(memory, crowd.leg_turn_count() as u64)?;
            let record = layout::Crowd {
                ground: crowd.ground.map_or(Zeroable::zeroed(), |ground| grounds[ground as usize]),
                poses: poses.pointer(),
                leg_turns: leg_turns.pointer(),
                ..upload_crowd(uploads, crowd)?
            };
            let record = B::holding(memory, &[record])?;
            jobs.push(UpdateJob { crowd: record.pointer(), ..job(layout::STAGE_AGENTS, crowd.agents.len()) });
            jobs.push(UpdateJob {
                crowd: record.pointer(),
                agent_copies: uploads.table(&crowd.copies)?,
                ..job(layout::STAGE_AGENT_COPIES, crowd.copies.len())
            });
            buffers.extend([poses, leg_turns, record]);
        }
        jobs.retain(|job| job.count > 0);
        buffers.extend([rig_buffer, ground_buffer, travel]);
        Ok(Self { instancers, _buffers: buffers, jobs })
    }

    pub fn write_instancers(&mut self, poses: &[InstancerPose]) -> Result<()> {
        self.instancers.write(0, poses)
    }
}
