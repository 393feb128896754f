//! Makes a model of each body, with a clip for each different animation that its agents play.
//!
//! That waits until the traversal is over. Only then are the agents' paths known, by which edits retime them, and all the
//! weights that a blend shape takes.

use super::animation::{Animation, BlendShapeWeights, NAMING_ATTRIBUTES, SAMPLED_ATTRIBUTES};
use super::body::Body;
use super::crowd::Crowd;
use super::travel::Anchor;
use crate::asset::{AnimatedTransform, Clip, KeyGroup, Playback, Rig};
use crate::import::Ignored;
use crate::import::stage::{
    AGENT_MARGIN_FRAMES, Agent, AgentAnimation, Clock, ClockOf, Portion, StageBuilder, StageCopy, Timeline,
    error_at,
};
use crate::import::usd::prim::Prim;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// A model in the making.
struct Troupe {
    /// The source of its first agent.
    name: Arc<str>,
    rig: Rig,
    /// One for each of the rig's clips.
    weights: Vec<BlendShapeWeights>,
}

/// How an agent plays its animation.
#[derive(Clone)]
struct Role {
    troupe: usize,
    clip: Option<usize>,
    playback: Option<Arc<Playback>>,
    travel: AnimatedTransform,
}

/// Gives agents their roles.
struct Casting<'a> {
    crowd: &'a Crowd,
    stage: &'a Prim<'a>,
    /// For each body: its anchor, and its rig at rest.
    bodies: Vec<(Option<Anchor>, Rig)>,
    /// The key is a body's index, with the nodes whose rest matrices the troupe's animations replace.
    troupes: IndexMap<(u32, Vec<u32>), Troupe>,
    /// The playback of the clips that hold each portion of the stage.
    playbacks: FxHashMap<Portion, Arc<Playback>>,
    /// Roles by the index of a body, a clock, and the digest of the opinions on an animation or of its samples.
    roles: FxHashMap<(u32, Clock, u128), Role>,
}

/// Gives each copy that is an agent its model and its clip. `stage` is any prim of the stage.
pub fn animate(
    crowd: &Crowd,
    stage: &Prim,
    copies: &mut [StageCopy],
    clock_of: ClockOf,
    builder: &mut StageBuilder,
    ignored: &mut Ignored,
) -> Result<(), String> {
    let mut casting = Casting {
        crowd,
        stage,
        bodies: crowd.bodies.values().map(|body| (Anchor::of(body), body.skeleton.rig())).collect(),
        troupes: IndexMap::new(),
        playbacks: FxHashMap::default(),
        roles: FxHashMap::default(),
    };
    let mut known: FxHashMap<(Agent, Clock), Role> = FxHashMap::default();
    for copy in copies {
        let Some(agent) = copy.agent else { continue };
        let key = (agent, clock_of(copy));
        let role = match known.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let role = casting.role(key, &copy.source, ignored);
                entry.insert(role.map_err(|cause| error_at(&copy.path, cause))?)
            }
        };
        copy.model = builder.model_count() + role.troupe;
        copy.clip = role.clip;
        copy.playback = role.playback.clone();
        copy.transform = copy.transform.compose(&role.travel);
        builder.caches.has_agents |= role.clip.is_some();
    }

    for ((body, _), Troupe { name, rig, weights }) in casting.troupes {
        let asset = crowd.bodies[body as usize]
            .asset(rig, &weights, &stage.stage.loader.body_shapes)
            .map_err(|cause| error_at(&name, cause))?;
        builder.add_model(&name, asset);
    }
    Ok(())
}

/// The playback of a clip that holds a portion of a stage, and what shutters see beyond that.
fn playback_of(timeline: Timeline, portion: Portion) -> Playback {
    let frames = timeline.selected_frames(portion);
    let margin = (timeline.excerpt.reach + AGENT_MARGIN_FRAMES).ceil() as i64;
    let held_frames = frames.first as i64 - margin..=frames.last as i64 + margin;
    let group = KeyGroup {
        frame_time: frames.first as f64 / timeline.fps,
        first_key: 0,
        key_times: held_frames.map(|frame| frame as f64 / timeline.fps).collect(),
    };
    Playback { groups: vec![group], fps: timeline.fps, frames: timeline.frames, is_fleeting: false }
}

/// Whether shutters see samples of an animation that a clip of just the stage's frames would not play.
fn has_samples_beyond_frames(animation: &Animation, timeline: Timeline) -> bool {
    let sees_past_last_frame = timeline.excerpt.reach > 1.0;
    let is_beyond = |times: &[f64]| {
        times[0] < 0.0 || sees_past_last_frame && times[times.len() - 1] > timeline.duration()
    };
    animation.varying_times().any(is_beyond)
}

impl Casting<'_> {
    fn body(&self, index: u32) -> &Body {
        &self.crowd.bodies[index as usize]
    }

    /// `name` is for a model, if the agent needs a new one.
    fn role(
        &mut self,
        (Agent { body, animation }, clock): (Agent, Clock),
        name: &Arc<str>,
        ignored: &mut Ignored,
    ) -> Result<Role, String> {
        let AgentAnimation::Listed(index) = animation else {
            let troupe = self.troupe(body, Vec::new(), name);
            return Ok(Role { troupe, clip: None, playback: None, travel: AnimatedTransform::IDENTITY });
        };
        let prim = self.stage.prim_at(&self.crowd.animations[index as usize]);
        self.find_or_read_role(body, &prim, clock, name, &mut ignored.at_prim(prim.path()))
            .map_err(|cause| format!("animation {}: {cause}", prim.path()))
    }

    fn find_or_read_role(
        &mut self,
        body: u32,
        prim: &Prim,
        clock: Clock,
        name: &Arc<str>,
        ignored: &mut Ignored,
    ) -> Result<Role, String> {
        let hasher = &mut Xxh3::new();
        prim.hash_opinions(&NAMING_ATTRIBUTES, hasher)?;
        prim.hash_opinions(&SAMPLED_ATTRIBUTES, hasher)?;
        let by_opinions = (body, clock, hasher.digest128());
        if let Some(role) = self.roles.get(&by_opinions) {
            return Ok(role.clone());
        }

        let skeleton = &self.body(body).skeleton;
        let portion = match clock {
            Clock::Stage => {
                prim.portion_of_agent(&SAMPLED_ATTRIBUTES, skeleton.joint_count() as usize, || true)?
            }
            Clock::Looped | Clock::Retimed => Portion::Whole,
        };
        let timeline = prim.timeline();
        let choose_times = |name: &str| match clock {
            Clock::Retimed => prim.sample_times_around(name, [f64::MIN, f64::MAX]),
            Clock::Stage | Clock::Looped => prim.sample_times_for(name, timeline.selected_frames(portion)),
        };
        let animation = Animation::read(prim, skeleton, &choose_times, ignored)?;

        let by_samples = (body, clock, animation.digest());
        let role = match self.roles.get(&by_samples) {
            Some(role) => role.clone(),
            None => self.add_clip(body, (prim.name(), animation), (clock, portion), name)?,
        };
        self.roles.extend([by_opinions, by_samples].map(|key| (key, role.clone())));
        Ok(role)
    }

    fn add_clip(
        &mut self,
        body: u32,
        (clip_name, animation): (&str, Animation),
        (clock, portion): (Clock, Portion),
        name: &Arc<str>,
    ) -> Result<Role, String> {
        let timeline = self.stage.timeline();
        let (anchor, at_rest) = &self.bodies[body as usize];
        let anchor = anchor.as_ref().filter(|_| clock == Clock::Stage);
        let travel = anchor.and_then(|anchor| anchor.travel(&animation));
        let needs_playback = clock == Clock::Stage
            && (portion != Portion::Whole
                || travel.is_some()
                || has_samples_beyond_frames(&animation, timeline));
        let playback = needs_playback.then(|| {
            self.playbacks.entry(portion).or_insert_with(|| playback_of(timeline, portion).into()).clone()
        });
        let (start, duration) = match playback.as_ref().map(|playback| &playback.groups[0].key_times) {
            Some(frame_times) => (frame_times[0], frame_times.len() as f64 / timeline.fps),
            None => (0.0, timeline.duration()),
        };

        let mut channels = animation.channels(&at_rest.nodes, start);
        channels.extend(travel.as_ref().map(|travel| travel.undoing_channel(start)));
        let has_matrix = |&node: &u32| at_rest.nodes[node as usize].matrix.is_some();
        let troupe = self.troupe(body, animation.posed_nodes().filter(has_matrix).collect(), name);
        let Troupe { rig, weights, .. } = &mut self.troupes[troupe];
        rig.clips.push(Clip { name: clip_name.into(), duration, channels });
        weights.push(animation.blend_shape_weights.in_clip(start));

        let travel = travel.map_or(Ok(AnimatedTransform::IDENTITY), |travel| travel.transform())?;
        Ok(Role { troupe, clip: Some(rig.clips.len() - 1), playback, travel })
    }

    /// An animation replaces a joint's rest transform, so a matrix that was kept for that must not apply as well.
    fn troupe(&mut self, body: u32, nodes_with_no_matrix: Vec<u32>, name: &Arc<str>) -> usize {
        let entry = self.troupes.entry((body, nodes_with_no_matrix));
        let index = entry.index();
        entry.or_insert_with_key(|(_, nodes)| {
            let (_, at_rest) = &self.bodies[body as usize];
            let mut rig = at_rest.clone();
            nodes.iter().for_each(|&node| rig.nodes[node as usize].matrix = None);
            Troupe { name: name.clone(), rig, weights: Vec::new() }
        });
        index
    }
}
