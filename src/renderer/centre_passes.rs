//! The passes that must not be averaged across an edge: depth, position, motion and tet.
//!
//! Each pixel has one ray, through its centre and the lens's, at the frame's own time.

use super::worker::Worker;
use crate::compile::{CompiledScene, camera_query};
use crate::device::RAYS_AT_ONCE;
use crate::error::Result;
use crate::layout::{Hit, NONE, RayQuery, SEED_BY_HALF};
use crate::output::Channel;
use crate::scene::{Lens, Pass, PassFilter, View, Window};
use glam::{DVec2, DVec3, Vec2, Vec3};
use rayon::prelude::*;

/// The depth of a pixel that sees only the environment.
pub const BACKGROUND_DEPTH: f32 = 1e10;

/// What the ray through each pixel's centre has hit.
struct CentreHits<'a> {
    compiled: &'a CompiledScene,
    frame: i32,
    window: Window,
    view: View,
    hits: Vec<Hit>,
    /// Where each hit is, relative to the camera.
    points: Vec<Vec3>,
}

/// A pixel's centre in the picture.
fn centre(window: Window, pixel: usize) -> DVec2 {
    let width = window.size.width as usize;
    let corner = DVec2::new(window.left.into(), window.top.into());
    corner + DVec2::new((pixel % width) as f64, (pixel / width) as f64) + 0.5
}

impl<'a> CentreHits<'a> {
    fn trace(worker: &mut Worker, compiled: &'a CompiledScene, frame: i32) -> Result<Self> {
        let scene = compiled.scene();
        let window = scene.settings.window();
        let view = scene.view(scene.time_of(frame));
        let pose = compiled.pose_of_frame(frame, 0.0);
        worker.set_pose(compiled, &pose)?;

        let query = |pixel: usize| camera_query(&view, centre(window, pixel), 0, SEED_BY_HALF);
        let mut hits = Vec::with_capacity(window.pixels());
        for first in (0..window.pixels()).step_by(RAYS_AT_ONCE) {
            let end = window.pixels().min(first + RAYS_AT_ONCE);
            let queries: Vec<RayQuery> = (first..end).into_par_iter().map(query).collect();
            hits.extend(worker.backend.trace(&queries)?);
        }
        let points = worker.backend.locate(&pose, &hits)?;
        Ok(Self { compiled, frame, window, view, hits, points })
    }

    /// A pixel's entry in a list of located points, unless its ray has missed.
    fn point(&self, points: &[Vec3], pixel: usize) -> Option<DVec3> {
        (self.hits[pixel].copy != NONE).then(|| points[pixel].as_dvec3())
    }

    fn seen_points(&self) -> impl Iterator<Item = Option<DVec3>> {
        (0..self.hits.len()).map(|pixel| self.point(&self.points, pixel))
    }

    fn depths(&self) -> Vec<f32> {
        self.seen_points()
            .map(|point| point.map_or(BACKGROUND_DEPTH, |point| self.view.depth(point) as f32))
            .collect()
    }

    fn world_positions(&self) -> Vec<Vec3> {
        let camera = self.view.camera_to_world.translation;
        self.seen_points().map(|point| point.map_or(Vec3::ZERO, |point| (point + camera).as_vec3())).collect()
    }

    fn tets(&self) -> Vec<f32> {
        self.hits.iter().map(|hit| if hit.tet == NONE { -1.0 } else { hit.tet as f32 }).collect()
    }

    /// How far what each pixel sees has moved, rightwards and upwards, this many frames later.
    fn motion(&self, worker: &mut Worker, offset: f64) -> Result<[Vec<f32>; 2]> {
        let scene = self.compiled.scene();
        let moment = scene.moment(self.frame, offset);
        let other_view = scene.view(moment);
        let other_points = worker.backend.locate(&self.compiled.pose(moment), &self.hits)?;

        // The environment is a direction, which only a turning camera moves.
        let environment = |pixel: usize| {
            let (_, direction) = self.view.ray(centre(self.window, pixel))?;
            (self.view.lens != Lens::Orthographic).then_some(direction)
        };
        let project = |view: &View, points: &[Vec3], pixel: usize| {
            view.project(self.point(points, pixel).or_else(|| environment(pixel))?)
        };
        let shift = |pixel: usize| {
            let from = project(&self.view, &self.points, pixel)?;
            let to = project(&other_view, &other_points, pixel)?;
            Some(self.view.shift(from, to).as_vec2())
        };
        let shifts: Vec<Vec2> =
            (0..self.hits.len()).into_par_iter().map(|pixel| shift(pixel).unwrap_or_default()).collect();
        Ok([shifts.iter().map(|shift| shift.x).collect(), shifts.iter().map(|shift| -shift.y).collect()])
    }

    /// The values of each channel of a pass.
    fn pass_values(&self, worker: &mut Worker, pass: Pass) -> Result<Vec<Vec<f32>>> {
        Ok(match pass {
            Pass::Depth => vec![self.depths()],
            Pass::Position => Channel::components(&self.world_positions()),
            Pass::Tet => vec![self.tets()],
            Pass::Motion => self.motion(worker, 1.0)?.into_iter().chain(self.motion(worker, -1.0)?).collect(),
            _ => unreachable!("{pass:?} is made from samples"),
        })
    }
}

/// The channels of all such passes that the scene asks for. The worker must be posed again afterwards.
pub fn channels(worker: &mut Worker, compiled: &CompiledScene, frame: i32) -> Result<Vec<Channel>> {
    let asked = compiled.scene().settings.aovs.iter();
    let passes: Vec<Pass> =
        asked.filter(|info| info.filter == PassFilter::Centre).map(|info| info.pass).collect();
    if passes.is_empty() {
        return Ok(vec![]);
    }
    let hits = CentreHits::trace(worker, compiled, frame)?;
    let mut channels = Vec::new();
    for pass in passes {
        channels.extend(Channel::of_pass(pass, hits.pass_values(worker, pass)?));
    }
    Ok(channels)
}
