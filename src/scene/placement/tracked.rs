//! Makes the agents of a scatter that has `tracks`.

use super::agents::{Footprint, follow_tracks, key_index};
use super::builder::CopyBuilder;
use super::rules::RandomNumbers;
use super::{Ground, ModelCopy};
use crate::context::Context;
use crate::error::ensure;
use crate::import::table::Row;
use crate::layout::{Agent, GaitChange, TrackKey};
use crate::random::Random;
use crate::scene::Clock;
use crate::scene::crowd::{Crowd, Gaits, PathStyle, TrackedAgent, TrackedKey, Tracks, Waypoint, track_keys};
use crate::scene::shot::keys::Clips;
use crate::warnings::{Subject, Warning};
use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// The seconds of a crossfade, unless the entry gives them.
const DEFAULT_FADE: f64 = 0.3;
/// So many agents tell what a file's heights are measured from.
const HEIGHT_SAMPLES: usize = 1000;
/// Keys are f32 from an agent's first place, so its track stays within this many units of that.
const FARTHEST_KEY: f64 = 1e9;
/// Tracks are made for so many agents at a time, so that they are never held twice.
const AGENTS_PER_BATCH: usize = 1 << 14;

/// Whether a file's Y is the height in the world, as a simulation on the same ground writes it, and not the height above that.
fn has_world_heights(agents: &[TrackedAgent], ground: &Ground, offset: DVec3) -> bool {
    let sampled = agents.iter().step_by(agents.len().div_ceil(HEIGHT_SAMPLES));
    let points = sampled.flat_map(|agent| [agent.keys[0], agent.keys[agent.keys.len() / 2]]);
    let vote = |point: DVec3| {
        let from_ground = (point.y - ground.height_at(point + offset)?).abs();
        Some(from_ground.total_cmp(&point.y.abs()) as isize)
    };
    points.filter_map(|key| vote(key.position)).sum::<isize>() < 0
}

/// The agents of one model, before they have their tracks.
#[derive(Default)]
struct Cast {
    copies: Vec<ModelCopy>,
    records: Vec<Agent>,
    /// Each one's rows, whose clips are places in `clips`. The first row always has one.
    keys: Vec<Vec<TrackedKey>>,
    /// The clips that any of them plays, with the place here of each name in the file.
    clips: Vec<Option<usize>>,
    named_clips: FxHashMap<u32, u32>,
}

impl Cast {
    fn gait_of(&mut self, clip: Option<usize>) -> u32 {
        let known = self.clips.iter().position(|&other| other == clip);
        known.unwrap_or_else(|| {
            self.clips.push(clip);
            self.clips.len() - 1
        }) as u32
    }
}

/// The clip that a row names. A PLY has no text, so a number that is no clip's name counts in the entry's list, or else
/// among the asset's clips.
fn find_clip(builder: &CopyBuilder, model: usize, name: &str) -> Result<Option<usize>, String> {
    let model = &builder.models[model];
    model.find_clip(Some(name)).or_else(|fault| {
        let number: usize = name.parse().map_err(|_| fault)?;
        let (count, whose, clip) = match &builder.entry.clip {
            Some(Clips::Any(names)) => {
                (names.len(), "the entry's list", names.get(number).map(|name| model.find_clip(Some(name))))
            }
            _ => (model.asset.rig.clips.len(), "its asset", None),
        };
        ensure!(number < count, "it has clip {number}, and {whose} has {count}, which count from 0");
        clip.unwrap_or(Ok(Some(number)))
    })
}

/// Makes each agent's copy, and sorts them by their models.
fn cast_agents(
    builder: &mut CopyBuilder,
    tracks: Tracks,
    seed: u64,
) -> Result<BTreeMap<usize, Cast>, String> {
    let mut casts: BTreeMap<usize, Cast> = BTreeMap::new();
    for (agent, number) in tracks.agents.into_iter().zip(1..) {
        // Its draws follow from its name, so they stay the same when other agents come or go.
        let stream = xxhash_rust::xxh3::xxh3_64(agent.name().as_bytes());
        let random = RandomNumbers::take(&mut Random::new(seed, stream));
        let TrackedAgent { row, place, mut keys, .. } = agent;
        let row = Row { position: builder.entry.position_or_origin() + keys[0].position, ..row };
        let (copy, record) =
            builder.agent(number, row, random).map_err(|cause| format!("{place}: {cause}"))?;

        let cast = casts.entry(copy.model).or_default();
        let start = keys[0].position;
        for key in &mut keys {
            let place = key.place;
            let is_near = key.position.distance(start) <= FARTHEST_KEY;
            ensure!(is_near, "{place}: it is over {FARTHEST_KEY:e} units from the start of its track");
            let Some(name) = key.clip else { continue };
            if !cast.named_clips.contains_key(&name) {
                let clip = find_clip(builder, copy.model, &tracks.clip_names[name as usize]);
                let gait = cast.gait_of(clip.map_err(|cause| format!("{place}: {cause}"))?);
                cast.named_clips.insert(name, gait);
            }
            key.clip = Some(cast.named_clips[&name]);
        }
        keys[0].clip = Some(keys[0].clip.unwrap_or_else(|| cast.gait_of(copy.clip)));
        cast.copies.push(copy);
        cast.records.push(record);
        cast.keys.push(keys);
    }
    Ok(casts)
}

/// One agent's part of its crowd's tables.
struct Track {
    keys: Vec<TrackKey>,
    changes: Vec<GaitChange>,
    footprint: Option<Footprint>,
}

impl Track {
    /// Whether it goes farther than its own height in a gait that keeps a foot on the ground.
    fn glides(&self, gaits: &Gaits, scale: f64) -> bool {
        let ends = self.changes[1..].iter().map(|change| change.time).chain([f64::INFINITY]);
        let place_at = |time: f64| self.keys[self.keys[1..].partition_point(|key| key.time <= time)].position;
        self.changes.iter().zip(ends).any(|(change, end)| {
            let distance = place_at(change.time + f64::from(change.fade)).distance(place_at(end));
            gaits.is_rooted[change.gait as usize] && f64::from(distance) > gaits.height * scale
        })
    }
}

/// What all of an entry's tracks are made with.
struct TrackMaker<'a> {
    clock: Clock,
    fade: f64,
    /// The entry's position.
    offset: DVec3,
    ground: Option<&'a Ground>,
    has_world_heights: bool,
    pitch: f64,
}

impl TrackMaker<'_> {
    /// A crossfade starts at the key that names another clip, and is over by the next that does.
    fn changes(&self, keys: &[TrackedKey]) -> Vec<GaitChange> {
        let mut changes: Vec<GaitChange> = Vec::new();
        for (key, gait) in keys.iter().filter_map(|key| Some((key, key.clip?))) {
            let time = self.clock.time_of(key.frame);
            match changes.last_mut() {
                None => changes.push(GaitChange { time, fade: 0.0, gait }),
                Some(last) if last.gait == gait => {}
                Some(last) => {
                    last.fade = last.fade.min((time - last.time) as f32);
                    changes.push(GaitChange { time, fade: self.fade as f32, gait });
                }
            }
        }
        changes
    }

    fn track(&self, keys: &[TrackedKey], record: &Agent, gaits: &Gaits) -> Result<Track, String> {
        let on_ground = |ground| {
            let footprint = Footprint::of(ground, keys.iter().map(|key| key.position + self.offset));
            footprint.ok_or_else(|| format!("{}: no key of its track is above the ground", keys[0].place))
        };
        let footprint = self.ground.map(on_ground).transpose()?;
        let waypoint = |key: &TrackedKey| {
            let mut position = key.position + self.offset;
            if let Some((ground, footprint)) =
                self.ground.zip(footprint.as_ref()).filter(|_| self.has_world_heights)
            {
                position.y -= ground.height_at(position).unwrap_or(footprint.start_height);
            }
            let rotation = key.rotation.map(|rotation| rotation.as_dquat());
            Waypoint {
                time: self.clock.time_of(key.frame),
                position: position - DVec3::from(record.origin),
                rotation,
            }
        };
        let changes = self.changes(keys);
        let style = PathStyle { gaits, changes: &changes, scale: record.scale.as_dvec3(), pitch: self.pitch };
        Ok(Track { keys: track_keys(&Vec::from_iter(keys.iter().map(waypoint)), &style), changes, footprint })
    }
}

/// The warnings that name agents.
struct AgentWarnings {
    gliding: Warning,
    off_ground: Warning,
}

/// Gives a crowd the tracks of its cast. Each copy gets the clip that takes the most room, since its bounds follow from that.
fn add_tracks(
    crowd: &mut Crowd,
    cast: &mut Cast,
    maker: &TrackMaker,
    sizes: &[f64],
    warnings: &mut AgentWarnings,
) -> Result<(), String> {
    for first in (0..cast.records.len()).step_by(AGENTS_PER_BATCH) {
        let batch = first..cast.records.len().min(first + AGENTS_PER_BATCH);
        let rows = cast.keys[batch.clone()].par_iter_mut().zip(&cast.records[batch.clone()]);
        let tracks: Vec<_> =
            rows.map(|(keys, record)| maker.track(&std::mem::take(keys), record, &crowd.gaits)).collect();
        for (track, index) in tracks.into_iter().zip(batch) {
            let track = track?;
            let record = cast.records[index];
            let copy = &mut cast.copies[index];
            let gaits = track.changes.iter().map(|change| change.gait);
            let roomiest = gaits.clone().max_by(|&a, &b| sizes[a as usize].total_cmp(&sizes[b as usize]));
            copy.clip = roomiest.and_then(|gait| cast.clips[gait as usize]);
            if !crowd.gaits.legs.is_empty() && track.glides(&crowd.gaits, record.scale.y.abs().into()) {
                warnings.gliding.add_subject(|| Subject::Prim(copy.name()));
            }
            if track.footprint.as_ref().is_some_and(|footprint| footprint.leaves_ground) {
                warnings.off_ground.add_subject(|| Subject::Prim(copy.name()));
            }

            let first_to_travel = gaits.clone().find(|&gait| crowd.gaits.travels(gait));
            crowd.agents.push(Agent {
                first_cycles: first_to_travel
                    .map_or(0.0, |gait| crowd.gaits.cycles_at(gait, record.time_offset)),
                start_height: track.footprint.map_or(0.0, |footprint| footprint.start_height),
                first_key: key_index(crowd.keys.len())?,
                key_count: key_index(track.keys.len())?,
                first_change: crowd.changes.len() as u32,
                change_count: track.changes.len() as u32,
                ..record
            });
            crowd.keys.extend(track.keys);
            crowd.changes.extend(track.changes);
        }
    }
    Ok(())
}

pub fn tracked_agents(
    mut builder: CopyBuilder,
    (tracks, path): (Tracks, &Path),
    clock: Clock,
    seed: u64,
    context: &Context,
) -> Result<Vec<ModelCopy>, String> {
    let in_file = |cause: String| format!("{}: {cause}", path.display());
    let ground: Option<Arc<Ground>> = builder.ground.take();
    let offset = builder.entry.position_or_origin();
    let maker = TrackMaker {
        clock,
        fade: builder.entry.crossfade.map_or(DEFAULT_FADE, |seconds| seconds.0),
        offset,
        ground: ground.as_deref(),
        has_world_heights: ground
            .as_ref()
            .is_some_and(|ground| has_world_heights(&tracks.agents, ground, offset)),
        pitch: if ground.is_none() { builder.rules.align } else { 0.0 },
    };
    let gliding = "the steps of agents that move in a clip that stands, so their feet slide; give them a clip that walks, or a `pace`";
    let mut warnings =
        AgentWarnings { gliding: Warning::approximated(gliding), off_ground: Footprint::warning() };

    let mut copies = Vec::new();
    for (model, mut cast) in cast_agents(&mut builder, tracks, seed).map_err(in_file)? {
        let gaits = builder.gaits(model, &cast.clips, context)?;
        let mut crowd = Crowd::new(gaits, ground.clone(), builder.rules.align);
        let size_in = |&clip: &Option<usize>| builder.models[model].range_of_motion(clip).size().length();
        let sizes = Vec::from_iter(cast.clips.iter().map(size_in));
        add_tracks(&mut crowd, &mut cast, &maker, &sizes, &mut warnings).map_err(in_file)?;
        copies.append(&mut follow_tracks(crowd, cast.copies, builder.frame_times));
    }
    for warning in [warnings.gliding, warnings.off_ground].into_iter().filter(|warning| warning.count > 0) {
        context.give(warning.in_file(path));
    }
    Ok(copies)
}
