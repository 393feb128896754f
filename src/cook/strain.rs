//! Limits how far a tet may stretch or be squashed, by moving the vertices that it shares with its
//! neighbours. The result is stored as keys, since no skin can express it.

use super::motion::Moment;
use super::{Cage, tet_map};
use crate::asset::{Binding, KeySpan, MAX_KEYED_VERTICES, Rig};
use crate::error::ensure;
use glam::{DMat3, DVec3};
use rayon::prelude::*;

/// Keys to the second, for a cage that has none yet.
const RATE: f64 = 48.0;
const MOST_SWEEPS: usize = 300;
/// A tet is brought this far inside the limit, so that its neighbours' moves seldom take it out again.
const MARGIN: f64 = 0.9;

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
    let (most, aim) = (1.0 + limit, 1.0 + MARGIN * limit);
    let strain =
        (map.transpose() * map - DMat3::IDENTITY).to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    if strain < 1.0 - 1.0 / (most * most) && map.determinant() > 0.0 {
        return None;
    }
    let found = stretches(map);
    let part = |&(stretch, from, to): &(f64, DVec3, DVec3)| {
        let to = to * stretch.clamp(aim.recip(), aim);
        DMat3::from_cols(to * from.x, to * from.y, to * from.z)
    };
    (found[0].0 > most || found[2].0 < most.recip()).then(|| found.iter().map(part).sum())
}

/// Brings tets within the limit one after another, until none is left or the sweeps run out.
fn relax(cage: &Cage, to_local: &[DMat3], posed: &mut [DVec3], limit: f64) {
    let mut moved_in = vec![0; posed.len()];
    for sweep in 0..MOST_SWEEPS {
        for (&tet, to_local) in cage.tets.iter().zip(to_local) {
            let corners = tet.map(|corner| corner as usize);
            if corners.iter().all(|&corner| moved_in[corner] < sweep) {
                continue;
            }
            let Some(map) = limited(tet_map(posed, tet).matrix3 * *to_local, limit) else { continue };
            let [centre, rest] = [&*posed, &cage.vertices]
                .map(|points| corners.iter().map(|&corner| points[corner]).sum::<DVec3>() / 4.0);
            for corner in corners {
                (posed[corner], moved_in[corner]) =
                    (centre + map * (cage.vertices[corner] - rest), sweep + 1);
            }
        }
        if !moved_in.contains(&(sweep + 1)) {
            return;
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
    let to_local = to_local(cage);
    let key = |&moment: &Moment| {
        let mut posed = cage.posed(&rig.stance(moment.clip, moment.time));
        relax(cage, &to_local, &mut posed, limit);
        posed.into_iter().map(|point| point.as_vec3())
    };
    Ok(Binding { spans, keys: moments.par_iter().flat_map_iter(key).collect(), ..Binding::default() })
}
