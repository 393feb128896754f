//! The poses that stand for a crowd with a clip for each agent, and a cage's error in poses that are given.

use super::measure::ErrorMeter;
use super::motion::{GOLDEN_STEP, LAST_PHASE, Motion, spread};
use super::{Cage, motion_key};
use crate::asset::{Channel, Mesh, Property, Rig, RigPose};
use crate::cache::{Cache, Key};
use glam::{Quat, Vec3};
use rustc_hash::FxHashMap;
use std::convert::Infallible;

/// A crowd's cook sees evenly spread times of at most this many clips.
const MOST_CLIPS: usize = 64;
/// It sees this many such times in all.
const EVEN_TIMES: usize = 128;
/// It also sees up to this many poses in which a joint or a morph target goes farthest.
const MOST_EXTREME_TIMES: usize = 128;

/// The key at which one number of a pose is greatest, of all that have been looked at.
#[derive(Clone, Copy)]
struct Extreme {
    value: f32,
    clip: usize,
    time: f32,
}

/// A number that the channels of one target share, whichever clip they are in.
fn target_of(channel: &Channel) -> (u32, u32) {
    match channel.property {
        Property::Translation => (0, channel.node),
        Property::Rotation => (1, channel.node),
        Property::Scale => (2, channel.node),
        Property::Morph(morph) => (3, morph),
    }
}

/// The keys at which each joint turns, moves or grows farthest each way, and at which each morph target does.
/// Those of the widest motions come first.
fn extreme_times(rig: &Rig) -> impl Iterator<Item = (usize, f64)> {
    let mut extremes: FxHashMap<(u32, u32), [[Extreme; 2]; 3]> = FxHashMap::default();
    for (index, clip) in rig.clips.iter().enumerate() {
        for channel in clip.channels.iter().filter(|channel| channel.times.len() == channel.values.len()) {
            let none = Extreme { value: f32::NEG_INFINITY, clip: index, time: 0.0 };
            let of_target = extremes.entry(target_of(channel)).or_insert([[none; 2]; 3]);
            let from_rest = rig.nodes[channel.node as usize].rotation.as_quat().inverse();
            for (&time, &value) in channel.times.iter().zip(&channel.values) {
                let Vec3 { x, y, z } = if channel.property == Property::Rotation {
                    let turn = from_rest * Quat::from_vec4(value);
                    turn.xyz() * turn.w.signum()
                } else {
                    value.truncate()
                };
                for (extreme, value) in of_target.as_flattened_mut().iter_mut().zip([x, -x, y, -y, z, -z]) {
                    if value > extreme.value {
                        *extreme = Extreme { value, clip: index, time };
                    }
                }
            }
        }
    }

    let mut axes = Vec::from_iter(extremes.into_values().flatten());
    let width = |[one_way, other_way]: &[Extreme; 2]| one_way.value + other_way.value;
    axes.sort_by(|a, b| width(b).total_cmp(&width(a)));
    axes.into_iter().flatten().map(|Extreme { clip, time, .. }| {
        (clip, f64::from(time).min(rig.clips[clip].duration * LAST_PHASE).max(0.0))
    })
}

/// Times that are evenly spread over evenly spread clips. Each clip starts at another phase.
fn even_times(rig: &Rig) -> Vec<(usize, f64)> {
    let clips = spread(&Vec::from_iter(0..rig.clips.len()), MOST_CLIPS);
    let steps = EVEN_TIMES / clips.len();
    let mut times = Vec::new();
    for (rank, &clip) in clips.iter().enumerate() {
        let first_step = (GOLDEN_STEP * rank as f64).fract();
        let step_seconds = rig.clips[clip].duration / steps as f64;
        times.extend((0..steps).map(|step| (clip, (first_step + step as f64) * step_seconds)));
    }
    times
}

/// The [`Rig::cooked_times`] of a rig that has too many clips for a cook to see them all.
pub fn representative_times(rig: &Rig) -> Vec<(usize, f64)> {
    let mut times = even_times(rig);
    for extreme in extreme_times(rig) {
        if times.len() < EVEN_TIMES + MOST_EXTREME_TIMES && !times.contains(&extreme) {
            times.push(extreme);
        }
    }
    times.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    times
}

/// Adds poses to a cache key.
pub(super) fn key_with_poses(key: Key, poses: &[RigPose]) -> Key {
    let joints = poses.iter().flat_map(|pose| &pose.joints);
    key.with(&Vec::from_iter(joints.flat_map(|joint| joint.to_cols_array())))
        .with(&Vec::from_iter(poses.iter().map(|pose| pose.phase)))
        .with(&Vec::from_iter(poses.iter().map(|pose| pose.clip.unwrap_or(usize::MAX))))
}

/// The farthest that a cage strays in any of some poses, as a fraction of the diagonal. There must be one at least.
pub fn error_in_poses(cage: &Cage, mesh: &Mesh, rig: &Rig, poses: &[RigPose], cache: &Cache) -> f64 {
    let measure = || {
        if mesh.has_curves() {
            return Ok(super::curves::worst_with_curves(cage, mesh, rig, poses));
        }
        let motion = Motion::of_poses(mesh, rig, poses);
        Ok::<_, Infallible>(ErrorMeter::new(cage, &motion).measure_at_keys().worst() / motion.diagonal)
    };
    let cage_bytes = postcard::to_allocvec(&(&cage.vertices, &cage.tets, &cage.binding));
    let key = key_with_poses(motion_key(mesh, rig), poses).with(&cage_bytes.expect("plain data serialises"));
    let Ok(error) = cache.get_or_make("unseen", &key, measure);
    error
}
