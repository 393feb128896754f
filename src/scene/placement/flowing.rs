//! Makes the agents of a scatter that flows along `curves`.

use super::ModelCopy;
use super::agents::{Footprint, follow_tracks, key_index};
use super::builder::CopyBuilder;
use super::rules::RandomNumbers;
use crate::context::Context;
use crate::error::ensure;
use crate::import::table::Row;
use crate::layout::{Agent, GaitChange};
use crate::random::Random;
use crate::scene::crowd::{Crowd, Flow, Lane, PathStyle, track_keys};
use crate::scene::shot::keys::Triple;
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// The track that all agents of one lane and one gait share.
#[derive(Clone, Copy)]
struct LaneTrack {
    first_key: u32,
    key_count: u32,
    lap_time: f64,
    lap_cycles: f32,
    start_height: f64,
    leaves_ground: bool,
}

/// Adds a lane's keys to a crowd, for a model at its own size and speed.
fn add_lane(
    crowd: &mut Crowd,
    flow: &Flow,
    lane: Lane,
    gait: usize,
    origin: DVec3,
    pitch: f64,
) -> Result<LaneTrack, String> {
    let (waypoints, lap_time) = flow.waypoints(lane, crowd.gaits.paces[gait]);
    let points = waypoints.iter().map(|waypoint| origin + waypoint.position);
    let on_ground =
        |ground| Footprint::of(ground, points).ok_or("one of its `curves` is not above the ground");
    let footprint = crowd.ground.as_deref().map(on_ground).transpose()?;

    let style =
        PathStyle { gaits: &crowd.gaits, changes: &crowd.changes[gait..=gait], scale: DVec3::ONE, pitch };
    let keys = track_keys(&waypoints, &style);
    let cycles_at =
        |time: f64| keys.iter().take_while(|key| key.time <= time).last().map_or(0.0, |key| key.cycles);
    let track = LaneTrack {
        first_key: key_index(crowd.keys.len())?,
        key_count: keys.len() as u32,
        lap_time,
        lap_cycles: cycles_at(lap_time) - cycles_at(0.0),
        start_height: footprint.as_ref().map_or(0.0, |footprint| footprint.start_height),
        leaves_ground: footprint.is_some_and(|footprint| footprint.leaves_ground),
    };
    crowd.keys.extend(keys);
    Ok(track)
}

/// A crowd with no agents yet. It has a gait and a change for each of the entry's clips.
fn empty_crowd(
    builder: &mut CopyBuilder,
    clips: &[Option<usize>],
    context: &Context,
) -> Result<Crowd, String> {
    let model = builder.template.model;
    let gaits = builder.gaits(model, clips, context)?;
    for (&clip, &pace) in clips.iter().zip(&gaits.paces) {
        let subject = clip.map(|clip| &builder.models[model].asset.rig.clips[clip].name);
        let subject =
            subject.map_or("its asset has no clip".into(), |name| format!("its clip `{name}` goes nowhere"));
        ensure!(pace > 0.0, "{subject}, so it needs a `pace` to flow along its `curves`");
    }
    let mut crowd = Crowd::new(gaits, builder.ground.take(), builder.rules.align);
    crowd.changes.extend((0..clips.len() as u32).map(|gait| GaitChange { time: 0.0, fade: 0.0, gait }));
    Ok(crowd)
}

pub fn flowing_agents(
    mut builder: CopyBuilder,
    curves: &[Vec<Triple>],
    count: usize,
    seed: u64,
    context: &Context,
) -> Result<Vec<ModelCopy>, String> {
    // Keys are f32, so they count from the first point.
    let entry = builder.entry;
    let first_point = curves.iter().flatten().next().map_or(DVec3::ZERO, |&point| DVec3::from(point));
    let origin = (entry.position_or_origin() + first_point).with_y(0.0);
    let from_origin = |&point: &Triple| DVec3::from(point) + entry.position_or_origin() - origin;
    let curves = curves.iter().map(|curve| curve.iter().map(from_origin).collect()).collect();
    let flow = Flow::new(curves, entry.width.map_or(0.0, |width| width.0))?;

    let clips = Vec::from_iter(builder.clips()?.into_iter().map(|clip| clip.map(|clip| clip.index)));
    let mut crowd = empty_crowd(&mut builder, &clips, context)?;
    let pitch = if crowd.ground.is_none() { builder.rules.align } else { 0.0 };
    let mut lanes: FxHashMap<(Lane, usize), LaneTrack> = FxHashMap::default();
    let mut copies = Vec::with_capacity(count);
    for index in 0..count as u32 {
        let random = RandomNumbers::take(&mut Random::new(seed, index.into()));
        let (copy, record) = builder.agent(index + 1, Row { position: origin, ..Row::default() }, random)?;
        let gait = clips.iter().position(|&clip| clip == copy.clip).expect("it plays one of its entry's");
        let (lane, start) = flow.choose(random.position);
        let track = match lanes.entry((lane, gait)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(add_lane(&mut crowd, &flow, lane, gait, origin, pitch)?),
        };

        // A larger agent goes faster, and takes fewer steps to a lap.
        let size = (crowd.gaits.forward * record.scale.as_dvec3()).length().max(f64::from(f32::MIN_POSITIVE));
        crowd.agents.push(Agent {
            rate: record.speed * size,
            shift: start * track.lap_time,
            lap_time: track.lap_time,
            first_cycles: crowd.gaits.cycles_at(gait as u32, record.time_offset),
            start_height: track.start_height,
            cycle_scale: size.recip() as f32,
            lap_cycles: track.lap_cycles,
            first_key: track.first_key,
            key_count: track.key_count,
            first_change: gait as u32,
            change_count: 1,
            ..record
        });
        copies.push(copy);
    }
    if lanes.values().any(|track| track.leaves_ground) {
        context.give(Footprint::warning().at_prim(&builder.template.matte));
    }
    Ok(follow_tracks(crowd, copies, builder.frame_times))
}
