//! The passes that must not be averaged across an edge: depth, position, motion and tet. Each pixel
//! has one ray, through its centre and the lens's, at the frame's own time.

use crate::compile::{Packed, camera_probe};
use crate::device::{Backend, RAYS_AT_ONCE};
use crate::error::Result;
use crate::layout::{Hit, NONE, RayQuery, SEED_BY_HALF};
use crate::output::Channel;
use crate::scene::{Lens, Pass, View, Window};
use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

/// Where there is only sky.
const FAR: f32 = 1e10;

fn centre(window: Window, pixel: usize) -> DVec2 {
    let width = window.size.width as usize;
    DVec2::new(
        f64::from(window.left) + (pixel % width) as f64,
        f64::from(window.top) + (pixel / width) as f64,
    ) + 0.5
}

fn trace(backend: &mut dyn Backend, view: &View, window: Window) -> Result<Vec<Hit>> {
    let probe = |pixel: usize| camera_probe(view, centre(window, pixel), 0, SEED_BY_HALF);
    let mut hits = Vec::with_capacity(window.pixels());
    for first in (0..window.pixels()).step_by(RAYS_AT_ONCE) {
        let probes: Vec<RayQuery> =
            (first..window.pixels().min(first + RAYS_AT_ONCE)).into_par_iter().map(probe).collect();
        hits.extend(backend.trace(&probes)?);
    }
    Ok(hits)
}

pub fn channels(backend: &mut dyn Backend, packed: &Packed, frame: i32) -> Result<Vec<Channel>> {
    let (scene, aovs, window) = (packed.scene, packed.scene.settings.aovs, packed.scene.settings.window());
    let mut channels = Vec::new();
    if !aovs.has_any(&[Pass::Depth, Pass::Position, Pass::Motion, Pass::Tet]) {
        return Ok(channels);
    }
    let (pose, view) = (packed.pose_of_frame(frame), scene.view(scene.time_of(frame)));
    backend.set_pose(&pose)?;
    let hits = trace(backend, &view, window)?;
    let points = backend.locate(&pose, &hits)?;
    let point = |points: &[Vec3], pixel: usize| (hits[pixel].copy != NONE).then(|| points[pixel].as_dvec3());
    let seen = || (0..hits.len()).map(|pixel| point(&points, pixel));

    if aovs.has(Pass::Depth) {
        channels.push(Channel::data(
            "Z",
            seen().map(|point| point.map_or(FAR, |point| view.depth(point) as f32)),
        ));
    }
    if aovs.has(Pass::Position) {
        let world: Vec<Vec3> =
            seen().map(|point| point.map_or(DVec3::ZERO, |point| point + pose.origin).as_vec3()).collect();
        channels.extend(Channel::vectors(["P.X", "P.Y", "P.Z"], &world));
    }
    if aovs.has(Pass::Tet) {
        channels.push(Channel::data(
            "tet",
            hits.iter().map(|hit| if hit.tet == NONE { -1.0 } else { hit.tet as f32 }),
        ));
    }
    for (name, offset) in
        [("forward", 1.0), ("backward", -1.0)].into_iter().filter(|_| aovs.has(Pass::Motion))
    {
        let moment = scene.moment(frame, offset);
        let (other, moved) = (scene.view(moment), backend.locate(&packed.pose(moment), &hits)?);
        let shift = |pixel: usize| {
            // The sky is a direction, which only a turning camera moves.
            let sky = || {
                view.ray(centre(window, pixel)).filter(|_| view.lens != Lens::Orthographic).map(|ray| ray.1)
            };
            let lands = |view: &View, points| view.project(point(points, pixel).or_else(sky)?);
            lands(&other, &moved)
                .zip(lands(&view, &points))
                .map_or(DVec2::ZERO, |(to, from)| view.shift(from, to))
                .as_vec2()
        };
        let shifts: Vec<_> = (0..hits.len()).into_par_iter().map(shift).collect();
        channels.push(Channel::data(&format!("{name}.u"), shifts.iter().map(|shift| shift.x)));
        channels.push(Channel::data(&format!("{name}.v"), shifts.iter().map(|shift| -shift.y)));
    }
    Ok(channels)
}
