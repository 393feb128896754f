//! Fits the cage's joint weights and leads.
//!
//! Skinning is linear in the joints' matrices, and so is the least-squares solution. Solving once
//! for each joint's part therefore gives the best cage in every pose, seen or not. Each joint then
//! has some faint pull on every vertex, and those that hardly matter are handed to stronger ones.

use super::split::Carried;
use super::system::System;
use crate::asset::{Binding, JointTerm, RigPose};
use crate::cook::motion::{BATCH, spread};
use glam::{DVec3, DVec4};
use rayon::prelude::*;

/// A joint takes four lanes.
const JOINTS_AT_ONCE: usize = 3 * BATCH / 4;
/// The poses in which a pull is shown not to matter, and the strongest pulls that may take it over.
const POSES: usize = 64;
const HEIRS: usize = 3;
/// In other poses, a pull is taken to matter by at least this share of its size.
const UNSEEN: f64 = 0.02;

/// A pull's lead, and then its weight.
type Part = (u32, DVec4);

/// The most that a pull could move its vertex, if its joint strayed by a tenth of the diagonal.
fn size(part: DVec4, diagonal: f64) -> f64 {
    part.truncate().length() + part.w.abs() * diagonal / 10.0
}

/// The parts of some joints in each vertex, but for those under `least`.
fn solve(system: &System, first: usize, least: f64) -> Vec<(usize, Part)> {
    let (layout, mesh) = (system.layout, system.motion.mesh);
    let slot = |joint: u32| (joint as usize).checked_sub(first).filter(|&slot| slot < JOINTS_AT_ONCE);
    let mut sides = vec![[0.0; 3 * BATCH]; layout.vertices.len()];
    let mut add = |vertex: u32, slot: usize, value: DVec4| {
        (0..4).for_each(|i| sides[vertex as usize][4 * slot + i] += value[i])
    };
    for (Carried { cut, piece, corners, .. }, [surface, edge]) in layout.pieces.iter().zip(&system.weights) {
        for &(vertex, load) in &piece.loads {
            for (pull, slot) in
                mesh.binding.pulls(vertex as usize).filter_map(|pull| Some((pull, slot(pull.joint)?)))
            {
                let point = mesh.positions[vertex as usize].as_dvec3().extend(1.0) * f64::from(pull.weight)
                    + pull.lead.as_dvec3().extend(0.0);
                (0..4).for_each(|k| add(corners[k], slot, point * (surface * load[k])));
            }
        }
        for (weight, slot) in piece.guides.iter().filter_map(|guide| Some((guide.1, slot(guide.0)?))) {
            corners
                .iter()
                .zip(cut.spokes())
                .for_each(|(&corner, spoke)| add(corner, slot, spoke.extend(0.0) * (4.0 * edge * weight)));
        }
    }
    system.factor.solve(&mut sides);
    let parts = sides.iter().zip(&layout.vertices).enumerate().flat_map(|(vertex, (solved, rest))| {
        let points = solved.as_chunks().0.iter().copied().map(DVec4::from_array);
        (first as u32..)
            .zip(points)
            .map(move |(joint, point)| (vertex, (joint, point - rest.extend(0.0) * point.w)))
    });
    parts.filter(|(_, part)| size(part.1, system.motion.diagonal) > least).collect()
}

/// Drops the weakest parts for as long as the vertex stays within `slack` of where they would take it.
fn pruned(
    mut parts: Vec<Part>,
    rest: DVec3,
    system: &System,
    stances: &[RigPose],
    slack: f64,
) -> Vec<JointTerm> {
    let (diagonal, is_morph) =
        (system.motion.diagonal, |joint: u32| system.motion.rig.joints[joint as usize].morph.is_some());
    parts.sort_by(|a, b| {
        is_morph(a.0).cmp(&is_morph(b.0)).then(size(b.1, diagonal).total_cmp(&size(a.1, diagonal)))
    });
    // What was too faint to list goes to the strongest, so that the vertex rests where it should.
    let listed: DVec4 = parts.iter().filter(|part| !is_morph(part.0)).map(|part| part.1).sum();
    parts[0].1 += DVec4::W - listed;
    let mut drift = vec![DVec3::ZERO; stances.len()];
    for index in (1..parts.len()).rev() {
        let (joint, part) = parts[index];
        let point = rest * part.w + part.truncate();
        let moved = |joint: u32, rig_pose: &RigPose| {
            rig_pose.joints[joint as usize].matrix3 * point
                + rig_pose.joints[joint as usize].translation * part.w
        };
        let drift_with = |heir: Option<usize>| {
            let step = |rig_pose| {
                heir.map_or(DVec3::ZERO, |heir| moved(parts[heir].0, rig_pose)) - moved(joint, rig_pose)
            };
            let drift: Vec<DVec3> =
                drift.iter().zip(stances).map(|(drift, rig_pose)| drift + step(rig_pose)).collect();
            (drift.iter().map(|drift| drift.length_squared()).fold(0.0, f64::max), heir, drift)
        };
        let heirs = if is_morph(joint) { vec![None] } else { (0..index.min(HEIRS)).map(Some).collect() };
        let best = heirs
            .into_iter()
            .filter(|_| UNSEEN * size(part, diagonal) <= slack)
            .map(drift_with)
            .min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, heir, new_drift)) = best.filter(|best| best.0 <= slack * slack) {
            heir.into_iter().for_each(|heir| parts[heir].1 += part);
            parts.remove(index);
            drift = new_drift;
        }
    }
    let pull = |&(joint, part): &Part| JointTerm {
        lead: part.truncate().as_vec3(),
        ..JointTerm::plain(joint, part.w as f32)
    };
    parts.iter().map(pull).collect()
}

/// `slack` is how far a vertex may stray from the best fit, for the sake of having fewer joints.
pub fn bind(system: &System, slack: f64) -> Binding {
    let (motion, vertices) = (system.motion, &system.layout.vertices);
    let firsts = (0..motion.rig.joints.len()).into_par_iter().step_by(JOINTS_AT_ONCE);
    let mut parts = vec![Vec::new(); vertices.len()];
    for (vertex, part) in
        firsts.flat_map_iter(|first| solve(system, first, slack / 100.0)).collect::<Vec<_>>()
    {
        parts[vertex].push(part);
    }
    let stances: Vec<RigPose> =
        spread(&motion.moments, POSES).into_iter().map(|moment| motion.rig_pose(moment)).collect();
    let lists = parts
        .into_par_iter()
        .zip(vertices)
        .map(|(parts, &rest)| pruned(parts, rest, system, &stances, slack));
    Binding::of_terms(lists.collect::<Vec<_>>())
}
