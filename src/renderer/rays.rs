//! Traces any rays at a posed shot.

use crate::device::{Backend, RAYS_AT_ONCE};
use crate::error::Result;
use crate::layout::{NONE, Ray, RayQuery, SEED_BY_HALF};
use glam::DVec3;

/// For each origin and unit direction: the distance to its first hit, and its place among `Packed::sources`.
/// `camera` is the pose's origin.
pub fn first_hits(
    backend: &mut dyn Backend,
    camera: DVec3,
    rays: &[[DVec3; 2]],
) -> Result<Vec<Option<(f64, usize)>>> {
    let probe = |&[origin, direction]: &[DVec3; 2]| {
        let ray = Ray {
            origin: (origin - camera).as_vec3(),
            t_min: 0.0,
            direction: direction.as_vec3(),
            t_max: 1e30,
        };
        RayQuery { ray, options: 0, seed: SEED_BY_HALF }
    };
    let mut hits = Vec::with_capacity(rays.len());
    for rays in rays.chunks(RAYS_AT_ONCE) {
        let found = backend.trace(&rays.iter().map(probe).collect::<Vec<_>>())?;
        hits.extend(found.iter().map(|hit| (hit.copy != NONE).then(|| (hit.t.into(), hit.copy as usize))));
    }
    Ok(hits)
}
