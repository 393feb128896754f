//! The passes that must not be averaged across an edge: depth, position, motion and tet.
//!
//! Each pixel has one ray, through its centre and the lens's, at the frame's own time. The rays are made while the
//! frame is sampled, and their hits stay on the device until it is finished.

use super::bands::{self, fill, fill_components};
use super::worker::Worker;
use crate::compile::{CompiledScene, camera_query};
use crate::device::{DeviceArray, LocatedHits, RayList};
use crate::error::Result;
use crate::layout::{BACKGROUND_DEPTH, Hit, NONE, SEED_BY_HALF};
use crate::output::Channel;
use crate::scene::{Lens, Pass, PassFilter, PassInfo, Scene, View, Window};
use bytemuck::Pod;
use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;
use std::ops::Range;

/// The frames to the two moments that motion is measured to: forward, and then backward.
const MOTION_OFFSETS: [f64; 2] = [1.0, -1.0];
/// How many rays are made between one upload and the next.
const RAYS_PER_UPLOAD: usize = 1 << 16;

/// The rows of the table for all such passes that the scene asks for.
fn passes(scene: &Scene) -> impl Iterator<Item = &'static PassInfo> {
    scene.settings.aovs.iter().filter(|info| info.filter == PassFilter::Centre)
}

/// The offsets from a frame at which its hits are located, beside its own time.
fn other_offsets(scene: &Scene) -> &'static [f64] {
    if scene.settings.aovs.has(Pass::Motion) { &MOTION_OFFSETS } else { &[] }
}

/// A pixel's centre in the picture.
fn centre(window: Window, pixel: usize) -> DVec2 {
    let width = window.size.width as usize;
    let corner = DVec2::new(window.left.into(), window.top.into());
    corner + DVec2::new((pixel % width) as f64, (pixel / width) as f64) + 0.5
}

/// Room on a worker for a ray through each pixel, if the scene asks for any such pass.
pub fn room_for_rays(worker: &mut Worker, compiled: &CompiledScene) -> Result<Option<RayList>> {
    let pixels = compiled.scene().settings.window().pixels();
    passes(compiled.scene()).next().map(|_| worker.backend.ray_list(pixels)).transpose()
}

/// Fills that room with a frame's rays.
pub fn make_rays(rays: &mut RayList, compiled: &CompiledScene, frame: i32) -> Result<()> {
    let scene = compiled.scene();
    let window = scene.settings.window();
    let view = scene.view(scene.time_of(frame));
    let query = |pixel: usize| camera_query(&view, centre(window, pixel), 0, SEED_BY_HALF);
    let mut queries = Vec::new();
    for first in (0..window.pixels()).step_by(RAYS_PER_UPLOAD) {
        let end = window.pixels().min(first + RAYS_PER_UPLOAD);
        (first..end).into_par_iter().map(query).collect_into_vec(&mut queries);
        rays.write(first, &queries)?;
    }
    Ok(())
}

/// What the ray through each pixel's centre has hit, as a device holds it.
pub struct CentreHits(LocatedHits);

/// One moment of a band: the camera, and where each hit is relative to that.
struct Sight<'a> {
    view: &'a View,
    points: Vec<Vec3>,
}

/// The hits of one band of rows.
struct Band<'a> {
    window: Window,
    first_pixel: usize,
    hits: Vec<Hit>,
    /// The frame's own moment, and then one for each of `other_offsets`.
    sights: Vec<Sight<'a>>,
}

fn read<T: Pod>(array: &DeviceArray<T>, pixels: Range<usize>) -> Result<Vec<T>> {
    let mut values = bytemuck::zeroed_vec(pixels.len());
    array.read(pixels.start, &mut values).map(|()| values)
}

impl Band<'_> {
    /// Where a pixel's hit is at one moment, unless its ray has missed.
    fn point(&self, sight: &Sight, pixel: usize) -> Option<DVec3> {
        (self.hits[pixel].copy != NONE).then(|| sight.points[pixel].as_dvec3())
    }

    /// Fills two channels with how far what each pixel sees has moved by another moment, rightwards and upwards.
    fn fill_motion(&self, other: &Sight, channels: &mut [&mut [f32]]) {
        let own = &self.sights[0];
        // The environment is a direction, which only a turning camera moves.
        let environment = |pixel: usize| {
            let (_, direction) = own.view.ray(centre(self.window, self.first_pixel + pixel))?;
            (own.view.lens != Lens::Orthographic).then_some(direction)
        };
        let project = |sight: &Sight, pixel: usize| {
            sight.view.project(self.point(sight, pixel).or_else(|| environment(pixel))?)
        };
        let shift =
            |pixel: usize| Some(own.view.shift(project(own, pixel)?, project(other, pixel)?).as_vec2());
        let [rightwards, upwards] = channels else { panic!("motion has two components") };
        for pixel in 0..self.hits.len() {
            let shift = shift(pixel).unwrap_or_default();
            rightwards[pixel] = shift.x;
            upwards[pixel] = -shift.y;
        }
    }

    fn fill_pass(&self, pass: Pass, channels: &mut [&mut [f32]]) {
        let own = &self.sights[0];
        let points = (0..self.hits.len()).map(|pixel| self.point(own, pixel));
        match pass {
            Pass::Depth => {
                let depth = |point: DVec3| own.view.depth(point) as f32;
                fill(channels[0], points.map(|point| point.map_or(BACKGROUND_DEPTH, depth)));
            }
            Pass::Position => {
                let in_world = |point: DVec3| (point + own.view.camera_to_world.translation).as_vec3();
                fill_components(channels, points.map(|point| point.map_or(Vec3::ZERO, in_world)));
            }
            Pass::Tet => {
                let tet = |hit: &Hit| if hit.tet == NONE { -1.0 } else { hit.tet as f32 };
                fill(channels[0], self.hits.iter().map(tet));
            }
            Pass::Motion => {
                for (other, layer) in self.sights[1..].iter().zip(channels.chunks_mut(2)) {
                    self.fill_motion(other, layer);
                }
            }
            _ => unreachable!("{pass:?} is made from samples"),
        }
    }
}

impl CentreHits {
    /// Traces a frame's rays on a worker that is posed at the frame's own time. It must be posed again afterwards.
    pub fn trace(worker: &mut Worker, rays: RayList, compiled: &CompiledScene, frame: i32) -> Result<Self> {
        let scene = compiled.scene();
        let offsets = [0.0].iter().chain(other_offsets(scene));
        let mut poses = offsets.map(|&offset| compiled.pose(scene.moment(frame, offset)));
        worker.backend.trace_and_locate(rays, &mut poses).map(Self)
    }

    /// The channels of all such passes that the scene asks for.
    pub fn channels(self, compiled: &CompiledScene, frame: i32) -> Result<Vec<Channel>> {
        let LocatedHits { hits, points } = &self.0;
        let scene = compiled.scene();
        let window = scene.settings.window();
        let width = window.size.width as usize;
        let mut views = vec![scene.view(scene.time_of(frame))];
        views.extend(other_offsets(scene).iter().map(|&offset| scene.view(scene.moment(frame, offset))));

        let names = passes(scene).flat_map(|info| info.channel_names().map(|name| (name, info.precision)));
        let mut channels = Channel::blank(names, window.pixels());
        let targets = channels.iter_mut().map(|channel| &mut channel.values[..]).collect();
        bands::for_each(window.size, targets, |rows, mut unfilled| {
            let pixels = rows.start * width..rows.end * width;
            let sight = |(view, points)| Ok(Sight { view, points: read(points, pixels.clone())? });
            let sights = views.iter().zip(points).map(sight).collect::<Result<_>>()?;
            let band = Band { window, first_pixel: pixels.start, hits: read(hits, pixels)?, sights };
            for info in passes(scene) {
                let channels = unfilled.split_off_mut(..info.channel_count());
                band.fill_pass(info.pass, channels.expect("each pass has its channels"));
            }
            Ok(())
        })?;
        Ok(channels)
    }
}
