//! Makes the agents of a scatter that has `tracks`, or that flows along `curves`.

use super::builder::CopyBuilder;
use super::rules::RandomNumbers;
use super::{Ground, ModelCopy};
use crate::asset::AnimatedTransform;
use crate::context::Context;
use crate::error::ensure;
use crate::import::table::Row;
use crate::layout::{Agent, Float4};
use crate::memory;
use crate::scene::crowd::{AgentMotion, Crowd, Gaits, PacedClip};
use crate::scene::{MAX_SCENE_COPIES, Model};
use crate::warnings::Warning;
use bytemuck::Zeroable;
use glam::DVec3;
use rayon::prelude::*;
use std::sync::Arc;

/// What the host holds for each agent, beside its keys: its copy, its motion, and its record twice over.
const BYTES_PER_AGENT: usize = size_of::<ModelCopy>() + 256 + 2 * size_of::<Agent>();

/// Refuses more agents than the limit, or than there is room for, in a scene that has `earlier` copies.
pub fn check_agent_count(earlier: usize, agents: usize) -> Result<(), String> {
    ensure!(
        earlier + agents <= MAX_SCENE_COPIES,
        "with it the shot has over {MAX_SCENE_COPIES} copies, which is the limit"
    );
    memory::check(agents, "agents", BYTES_PER_AGENT)
}

/// A number for a table that kernels index with 32 bits.
pub fn key_index(index: usize) -> Result<u32, String> {
    u32::try_from(index).map_err(|_| format!("its tracks need over {} keys, which is the limit", u32::MAX))
}

/// Whether its cage is stored as keys, or its mesh is. Those cannot follow a blend of clips or a planted foot.
fn is_keyed(model: &Model) -> bool {
    model.recipe.strain_limit.is_some()
        || model.cage.as_ref().is_some_and(|cage| cage.binding.has_keys())
        || model.asset.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_keys())
}

impl CopyBuilder<'_> {
    /// The gaits of a model that plays these clips, with a warning for what they cannot do.
    pub fn gaits(&self, model: usize, clips: &[Option<usize>], context: &Context) -> Result<Gaits, String> {
        let paced =
            Vec::from_iter(clips.iter().map(|&clip| PacedClip { clip, pace: self.pace(model, clip) }));
        let model = &self.models[model];
        let wants_planting = self.entry.plant_feet != Some(false);
        let gaits = Gaits::measure(model, &paced, wants_planting && !is_keyed(model))?;

        let warn = |what: &str| context.give(Warning::approximated(what).at_prim(&model.name));
        let has_clip = clips.iter().any(Option::is_some);
        let walks =
            has_clip && (self.entry.on.is_some() || (0..clips.len() as u32).any(|gait| gaits.travels(gait)));
        if is_keyed(model) && clips.len() > 1 && self.entry.tracks.is_some() {
            warn("crossfades of a model whose cage is stored as keys, so its clips change at once");
        }
        if wants_planting && walks && gaits.legs.is_empty() && (gaits.foot_count > 1 || is_keyed(model)) {
            warn(
                "the steps of agents that have no hip and knee to bend above each foot, so feet may slide in turns \
                 and miss a slope; `plant_feet = false` accepts that",
            );
        }
        Ok(gaits)
    }

    /// An agent's copy and its record, which has no track yet. `row` has its place when it is born.
    pub fn agent(
        &mut self,
        number: u32,
        row: Row,
        random: RandomNumbers,
    ) -> Result<(ModelCopy, Agent), String> {
        let (scale, turn) = self.rules.scale_and_turn(&row, random);
        let origin = row.position.with_y(0.0).to_array();
        let copy = self.build(Some(number), row, random)?;
        let record = Agent {
            origin,
            rate: 1.0,
            speed: copy.speed,
            time_offset: copy.time_offset,
            turn: Float4 { xyz: turn.xyz().as_vec3(), w: turn.w as f32 },
            scale: scale.as_vec3(),
            cycle_scale: 1.0,
            ..Agent::zeroed()
        };
        Ok((copy, record))
    }
}

/// How a path lies on a ground.
pub struct Footprint {
    /// The ground's height at the first of its points that is above it.
    pub start_height: f64,
    pub leaves_ground: bool,
}

impl Footprint {
    pub fn of(ground: &Ground, points: impl Iterator<Item = DVec3>) -> Option<Self> {
        let heights = Vec::from_iter(points.map(|point| ground.height_at(point)));
        let start_height = heights.iter().find_map(|&height| height)?;
        Some(Self { start_height, leaves_ground: heights.contains(&None) })
    }

    /// The warning for agents that leave their ground, with no subjects yet.
    pub fn warning() -> Warning {
        Warning::approximated(
            "the height of agents beyond their ground's edge, where they go back to their first",
        )
    }
}

/// Sets each copy on the track of the crowd's agent that has its place.
pub fn follow_tracks(crowd: Crowd, copies: Vec<ModelCopy>, frame_times: &[f64]) -> Vec<ModelCopy> {
    let crowd = Arc::new(crowd);
    let follow = |(index, copy): (usize, ModelCopy)| {
        let motion = AnimatedTransform::of(AgentMotion { crowd: crowd.clone(), index: index as u32 });
        copy.following(motion, frame_times).expect("an agent is shown throughout its life")
    };
    copies.into_par_iter().enumerate().map(follow).collect()
}
