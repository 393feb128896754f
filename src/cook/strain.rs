//! Limits how far a tet may stretch or be squashed, by moving the vertices that it shares with its
//! neighbours. The result is stored as keys, since no skin can express it.

use super::cholesky::{Cholesky, Entry, tet_entries};
use super::lanes::{self, BATCH_SIZE};
use super::motion::{ClipTime, LAST_PHASE};
use super::stretch::{clamp_stretch, outer_product};
use super::{Cage, tet_map};
use crate::asset::{Binding, KeySpan, MAX_KEYED_VERTICES, Rig};
use crate::error::ensure;
use glam::{DMat3, DVec3};
use rayon::prelude::*;

/// The rate at which a cage that has no keys is given them.
const KEYS_PER_SECOND: f64 = 48.0;
const MAX_ITERATIONS: usize = 150;
/// How hard a vertex is held where it was, beside a tet's weight of about one.
const ANCHOR_WEIGHT: f64 = 0.05;
/// The solver aims for this fraction of the limit, so that a tet gets within it in few iterations.
const TARGET_FRACTION: f64 = 0.8;
/// A tet is reported only if it is past this multiple of the limit.
const REPORTED_EXCESS: f64 = 1.01;

/// Keys for the cage in which no length in a tet grows or shrinks by more than a factor of 1 + `limit`.
pub fn limit_strain(cage: &Cage, rig: &Rig, limit: f64) -> Result<Binding, String> {
    let (spans, times) = plan_keys(cage, rig)?;
    let solver = StrainSolver::new(cage, limit).ok_or("its tets are too uneven for a strain limit")?;
    let solve_batch = |times: &[ClipTime]| {
        let mut poses: Vec<_> = times.iter().map(|at| cage.posed(&rig.rig_pose(at.clip, at.time))).collect();
        solver.solve(&mut poses);
        poses.into_iter().flatten().map(|position| position.as_vec3())
    };
    let keys = times.par_chunks(BATCH_SIZE).flat_map_iter(solve_batch).collect();
    Ok(Binding { spans, keys, ..Binding::default() })
}

/// Each clip's span, and the time of every key. A cage that has keys already keeps their times.
fn plan_keys(cage: &Cage, rig: &Rig) -> Result<(Vec<KeySpan>, Vec<ClipTime>), String> {
    let mut spans = Vec::new();
    let mut times = Vec::new();
    for (index, clip) in rig.clips.iter().enumerate() {
        let existing = cage.binding.spans.get(index);
        let steps = match existing {
            Some(span) => f64::from(span.steps.max(1)),
            None => (clip.duration * KEYS_PER_SECOND).ceil().max(1.0),
        };
        ensure!(
            (times.len() as f64 + steps) * cage.vertices.len() as f64 <= MAX_KEYED_VERTICES as f64,
            "a strain limit would store over {MAX_KEYED_VERTICES} positions; use shorter clips or a coarser cage"
        );
        let count = existing.map_or(steps as u32 + 1, |span| span.count);
        spans.push(KeySpan { first: times.len() as u32, count, steps: steps as u32 });
        for step in 0..count {
            let phase = (f64::from(step) / steps).min(LAST_PHASE);
            times.push(ClipTime { clip: Some(index), time: clip.duration * phase });
        }
    }
    Ok((spans, times))
}

/// The share of tets that are past the limit, over all the cage's keys. A tangle can hold some there.
pub fn strained_share(cage: &Cage, limit: f64) -> f64 {
    let inverse_rest_maps = inverse_rest_maps(cage);
    let strained_in_key = |key: usize| {
        let posed: Vec<DVec3> = cage.binding.key(key).iter().map(|position| position.as_dvec3()).collect();
        let is_strained = |&(&tet, &inverse_rest_map): &(&[u32; 4], &DMat3)| {
            let deformation = tet_map(&posed, tet).matrix3 * inverse_rest_map;
            clamp_stretch(deformation, REPORTED_EXCESS * limit).is_some()
        };
        cage.tets.iter().zip(&inverse_rest_maps).filter(is_strained).count()
    };
    let key_count = cage.binding.key_count();
    let strained: usize = (0..key_count).into_par_iter().map(strained_in_key).sum();
    strained as f64 / (key_count * cage.tets.len()).max(1) as f64
}

/// For each tet, the linear map from the mesh's space at rest to its own.
fn inverse_rest_maps(cage: &Cage) -> Vec<DMat3> {
    (0..cage.tets.len()).map(|tet| cage.rest_map(tet).matrix3.inverse()).collect()
}

/// One tet as a linear finite element.
struct Element {
    /// The gradient of each corner's barycentric weight, at rest.
    gradients: [DVec3; 4],
    /// The weight of its constraint, which makes its size not matter.
    weight: f64,
}

impl Element {
    fn new(inverse_rest_map: DMat3) -> Self {
        let [x, y, z] = [0, 1, 2].map(|row| inverse_rest_map.row(row));
        let weight = inverse_rest_map.determinant().abs().powf(-2.0 / 3.0);
        Self { gradients: [-x, x - y, y - z, z], weight }
    }
}

/// Finds poses within the limit that are near the given ones, by alternating directions, after Narain,
/// Overby and Brown, "ADMM ⊇ Projective Dynamics" (2016).
struct StrainSolver<'a> {
    cage: &'a Cage,
    /// The element of each of the cage's tets.
    elements: Vec<Element>,
    /// The factored matrix of the global step, which is the same in every pose.
    matrix: Cholesky,
    limit: f64,
}

impl<'a> StrainSolver<'a> {
    /// Returns `None` if the matrix is singular.
    fn new(cage: &'a Cage, limit: f64) -> Option<Self> {
        let elements: Vec<Element> = inverse_rest_maps(cage).into_iter().map(Element::new).collect();
        let stiffness = cage.tets.iter().zip(&elements).flat_map(|(&tet, Element { gradients, weight })| {
            tet_entries(tet, move |a, b| weight * gradients[a].dot(gradients[b]))
        });
        let vertex_count = cage.vertices.len();
        let anchors =
            (0..vertex_count).map(|vertex| Entry { row: vertex, column: vertex, value: ANCHOR_WEIGHT });
        let matrix = Cholesky::factor(vertex_count, stiffness.chain(anchors))?;
        Some(Self { cage, elements, matrix, limit })
    }

    /// Moves the vertices of up to `BATCH_SIZE` poses. Each pose stops moving once it is within the limit.
    fn solve(&self, poses: &mut [Vec<DVec3>]) {
        let anchors = poses.to_vec();
        let anchor_terms = |pose: &Vec<DVec3>| pose.iter().map(|anchor| anchor * ANCHOR_WEIGHT).collect();
        let mut duals = vec![vec![DMat3::ZERO; self.cage.tets.len()]; poses.len()];
        let mut is_done = vec![false; poses.len()];
        for _ in 0..MAX_ITERATIONS {
            let mut right_sides: Vec<Vec<DVec3>> = anchors.iter().map(anchor_terms).collect();
            for (pose, positions) in poses.iter().enumerate() {
                if !is_done[pose] {
                    is_done[pose] = self.local_step(positions, &mut duals[pose], &mut right_sides[pose]);
                }
            }
            if !is_done.contains(&false) {
                return;
            }

            // The global step finds the vertices that best give every tet its target.
            let gather = |vertex: usize| lanes::from_poses(|pose| right_sides[pose % poses.len()][vertex]);
            let mut solution: Vec<_> = (0..self.cage.vertices.len()).map(gather).collect();
            self.matrix.solve(&mut solution);
            for (pose, positions) in poses.iter_mut().enumerate() {
                if !is_done[pose] {
                    *positions = solution.iter().map(|vertex| lanes::point(vertex, pose)).collect();
                }
            }
        }
    }

    /// Gives each tet a target within the limit, updates its dual variable, and adds its terms to the global
    /// step's right-hand side. Returns whether every tet is within the limit already.
    fn local_step(&self, positions: &[DVec3], duals: &mut [DMat3], right_side: &mut [DVec3]) -> bool {
        let mut is_within_limit = true;
        for ((tet, element), dual) in self.cage.tets.iter().zip(&self.elements).zip(duals) {
            let Element { gradients, weight } = element;
            let deformation: DMat3 =
                (0..4).map(|k| outer_product(positions[tet[k] as usize], gradients[k])).sum();
            is_within_limit = is_within_limit && clamp_stretch(deformation, self.limit).is_none();

            let shifted = deformation + *dual;
            let target = clamp_stretch(shifted, TARGET_FRACTION * self.limit).unwrap_or(shifted);
            *dual += deformation - target;
            for (&vertex, &gradient) in tet.iter().zip(gradients) {
                right_side[vertex as usize] += (target - *dual) * gradient * *weight;
            }
        }
        is_within_limit
    }
}
