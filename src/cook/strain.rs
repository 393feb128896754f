//! Limits how far a tet may stretch or be squashed, by moving the vertices that it shares with its
//! neighbours. The result is stored as keys, since no skin can express it.

use super::cholesky::Cholesky;
use super::motion::{BATCH, Moment, lane, lanes};
use super::{Cage, tet_map};
use crate::asset::{Binding, KeySpan, MAX_KEYED_VERTICES, Rig};
use crate::error::ensure;
use glam::{DMat3, DVec3};
use rayon::prelude::*;

/// Keys to the second, for a cage that has none yet.
const RATE: f64 = 48.0;
const MOST_ROUNDS: usize = 150;
/// How hard a vertex is held where it was, beside a tet's weight of about one.
const HOLD: f64 = 0.05;
/// A tet is brought this far inside the limit, so that it gets there in few rounds.
const MARGIN: f64 = 0.8;

/// A rotation's worth of directions that the map keeps at right angles, by one-sided Jacobi rotations,
/// and their images. The last image is the shortest.
fn principal(map: DMat3) -> [(DVec3, DVec3); 3] {
    let mut axes = DVec3::AXES.map(|axis| (axis, map * axis));
    for [i, j] in [[0, 1], [0, 2], [1, 2]].repeat(4) {
        let (a, b) = (axes[i], axes[j]);
        let (gap, overlap) = (b.1.length_squared() - a.1.length_squared(), 2.0 * a.1.dot(b.1));
        if overlap.abs() > 1e-9 * (a.1.length_squared() + b.1.length_squared()) {
            let tangent = overlap * gap.signum() / (gap.abs() + (gap * gap + overlap * overlap).sqrt());
            let cosine = (1.0 + tangent * tangent).sqrt().recip();
            axes[i] = ((a.0 - b.0 * tangent) * cosine, (a.1 - b.1 * tangent) * cosine);
            axes[j] = ((b.0 + a.0 * tangent) * cosine, (b.1 + a.1 * tangent) * cosine);
        }
    }
    axes.sort_by(|a, b| b.1.length_squared().total_cmp(&a.1.length_squared()));
    axes[2].0 = axes[0].0.cross(axes[1].0);
    axes[2].1 = map * axes[2].0;
    axes
}

/// The map's principal stretches, with the least one negative if it inverts, and the pairs of directions that they join.
fn stretches(map: DMat3) -> [(f64, DVec3, DVec3); 3] {
    let axes = principal(map);
    let first = axes[0].1.normalize_or(axes[0].0);
    let second = axes[1]
        .1
        .reject_from_normalized(first)
        .try_normalize()
        .unwrap_or_else(|| first.any_orthonormal_vector());
    let images = [first, second, first.cross(second)];
    std::array::from_fn(|k| (axes[k].1.dot(images[k]), axes[k].0, images[k]))
}

/// The nearest map within the limit, or `None` if this one is.
fn limited(map: DMat3, limit: f64) -> Option<DMat3> {
    let most = 1.0 + limit;
    let strain =
        (map.transpose() * map - DMat3::IDENTITY).to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    if strain < 1.0 - 1.0 / (most * most) && map.determinant() > 0.0 {
        return None;
    }
    let found = stretches(map);
    let part =
        |&(stretch, from, to): &(f64, DVec3, DVec3)| outer(to * stretch.clamp(most.recip(), most), from);
    (found[0].0 > most || found[2].0 < most.recip()).then(|| found.iter().map(part).sum())
}

/// Finds poses within the limit that are near the given ones, by alternating directions, after Narain,
/// Overby and Brown, "ADMM ⊇ Projective Dynamics" (2016).
struct Relaxer<'a> {
    cage: &'a Cage,
    /// For each tet: the gradients of its corners' weights, and a weight that makes its size not matter.
    gradients: Vec<([DVec3; 4], f64)>,
    factor: Cholesky,
    limit: f64,
}

fn outer(to: DVec3, from: DVec3) -> DMat3 {
    DMat3::from_cols(to * from.x, to * from.y, to * from.z)
}

impl<'a> Relaxer<'a> {
    fn new(cage: &'a Cage, limit: f64) -> Option<Self> {
        let of_tet = |to_local: DMat3| {
            let [a, b, c] = [0, 1, 2].map(|row| to_local.row(row));
            ([-a, a - b, b - c, c], to_local.determinant().abs().powf(-2.0 / 3.0))
        };
        let gradients: Vec<_> = to_local(cage).into_iter().map(of_tet).collect();
        let pairs = cage.tets.iter().zip(&gradients).flat_map(|(tet, (gradients, weight))| {
            let pairs = (0..4).flat_map(|a| (a..4).map(move |b| (a, b)));
            pairs.map(move |(a, b)| {
                (tet[a] as usize, tet[b] as usize, weight * gradients[a].dot(gradients[b]))
            })
        });
        let held = (0..cage.vertices.len()).map(|vertex| (vertex, vertex, HOLD));
        let factor = Cholesky::of(cage.vertices.len(), pairs.chain(held))?;
        Some(Self { cage, gradients, factor, limit })
    }

    /// Takes up to `BATCH` poses. Each stops moving once it is within the limit.
    fn relax(&self, poses: &mut [Vec<DVec3>]) {
        let (given, mut done) = (poses.to_vec(), vec![false; poses.len()]);
        let mut debts = vec![vec![DMat3::ZERO; self.cage.tets.len()]; poses.len()];
        for _ in 0..MOST_ROUNDS {
            let mut sides: Vec<Vec<DVec3>> =
                given.iter().map(|pose| pose.iter().map(|point| point * HOLD).collect()).collect();
            for pose in (0..poses.len()).filter(|&pose| !done[pose]).collect::<Vec<_>>() {
                done[pose] = true;
                for ((tet, (gradients, weight)), debt) in
                    self.cage.tets.iter().zip(&self.gradients).zip(&mut debts[pose])
                {
                    let map: DMat3 = (0..4).map(|k| outer(poses[pose][tet[k] as usize], gradients[k])).sum();
                    done[pose] = done[pose] && limited(map, self.limit).is_none();
                    let aim = limited(map + *debt, MARGIN * self.limit).unwrap_or(map + *debt);
                    *debt += map - aim;
                    (0..4)
                        .for_each(|k| sides[pose][tet[k] as usize] += (aim - *debt) * gradients[k] * *weight);
                }
            }
            if !done.contains(&false) {
                return;
            }
            let mut solved: Vec<_> = (0..self.cage.vertices.len())
                .map(|vertex| lanes(|pose| sides[pose % sides.len()][vertex]))
                .collect();
            self.factor.solve(&mut solved);
            for (pose, points) in poses.iter_mut().enumerate().filter(|pose| !done[pose.0]) {
                *points = solved.iter().map(|vertex| lane(vertex, pose)).collect();
            }
        }
    }
}

fn to_local(cage: &Cage) -> Vec<DMat3> {
    (0..cage.tets.len()).map(|tet| cage.rest_map(tet).matrix3.inverse()).collect()
}

/// The share of tets that are past the limit, over all the cage's keys. A tangle can hold some there.
pub fn strained_share(cage: &Cage, limit: f64) -> f64 {
    let (to_local, keys) = (to_local(cage), cage.binding.key_count());
    let of_key = |key: usize| {
        let posed: Vec<DVec3> = cage.binding.key(key).iter().map(|point| point.as_dvec3()).collect();
        let maps =
            cage.tets.iter().zip(&to_local).map(|(&tet, to_local)| tet_map(&posed, tet).matrix3 * *to_local);
        maps.filter(|&map| limited(map, 1.01 * limit).is_some()).count()
    };
    (0..keys).into_par_iter().map(of_key).sum::<usize>() as f64 / (keys * cage.tets.len()).max(1) as f64
}

/// No length in a tet is to grow or shrink by more than a factor of 1 + `limit`.
pub fn limit_strain(cage: &Cage, rig: &Rig, limit: f64) -> Result<Binding, String> {
    let (mut spans, mut moments) = (Vec::new(), Vec::new());
    for (index, clip) in rig.clips.iter().enumerate() {
        let own = cage.binding.spans.get(index);
        let steps = own.map_or((clip.duration * RATE).ceil().max(1.0), |span| span.steps.max(1).into());
        ensure!(
            (moments.len() as f64 + steps) * cage.vertices.len() as f64 <= MAX_KEYED_VERTICES as f64,
            "a strain limit would store over {MAX_KEYED_VERTICES} positions; use shorter clips or a coarser cage"
        );
        let span = KeySpan {
            first: moments.len() as u32,
            count: own.map_or(steps as u32 + 1, |span| span.count),
            steps: steps as u32,
        };
        let time = |step: u32| clip.duration * (f64::from(step) / steps).min(1.0 - 1e-6);
        moments.extend((0..span.count).map(|step| Moment { clip: Some(index), time: time(step) }));
        spans.push(span);
    }
    let relaxer = Relaxer::new(cage, limit).ok_or("its tets are too uneven for a strain limit")?;
    let keys = |moments: &[Moment]| {
        let mut poses: Vec<_> =
            moments.iter().map(|moment| cage.posed(&rig.rig_pose(moment.clip, moment.time))).collect();
        relaxer.relax(&mut poses);
        poses.into_iter().flatten().map(|point| point.as_vec3())
    };
    Ok(Binding { spans, keys: moments.par_chunks(BATCH).flat_map_iter(keys).collect(), ..Binding::default() })
}
