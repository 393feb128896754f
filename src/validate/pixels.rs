//! Measures in pixels how far cages stray from the true motion, wherever the shot's camera sees them.

use crate::compile::{self, Packed, PackedShape};
use crate::device::{self, Device};
use crate::error::Result;
use crate::layout::{Hit, NONE, TRACE_SOURCE};
use crate::scene::{Mode, ModelCopy, Scene, Size};
use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;
use serde::Serialize;

/// Larger pictures are sampled with about this many rays a frame.
const RAYS: f64 = 960.0 * 540.0;
const FRAMES: usize = 16;

#[derive(Clone, Debug, Serialize)]
pub struct PixelError {
    pub asset: String,
    pub level: u8,
    /// Rays that met it, over all frames.
    pub samples: u64,
    pub rms_pixels: f64,
    pub max_pixels: f64,
    pub worst_frame: i32,
}

/// What one ray met.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Sky,
    /// Nothing truer is known of it.
    Exact,
    Off(f32),
}

pub struct View {
    /// For each level of each asset that is seen.
    pub errors: Vec<PixelError>,
    /// The frame with the worst error, from the top row down.
    pub seen: Vec<Seen>,
    pub size: Size,
}

fn sampled(size: Size) -> Size {
    let scale = (RAYS / (f64::from(size.width) * f64::from(size.height))).sqrt().min(1.0);
    let [width, height] = [size.width, size.height].map(|side| (f64::from(side) * scale).ceil() as u32);
    Size { width, height }
}

/// In the whole picture's pixels.
fn aim(scene: &Scene, size: Size, ray: usize) -> DVec2 {
    let (width, whole) = (size.width as usize, scene.settings.size);
    let place = (DVec2::new((ray % width) as f64, (ray / width) as f64) + 0.5)
        / DVec2::new(size.width.into(), size.height.into());
    place * DVec2::new(whole.width.into(), whole.height.into())
}

/// Where the points that were hit truly are, in the world.
fn true_points(
    scene: &Scene,
    copy: &ModelCopy,
    shape: &PackedShape,
    time: f64,
    hits: impl Iterator<Item = Hit>,
) -> Vec<DVec3> {
    let (mesh, rig_pose) =
        (&shape.mesh, scene.models[copy.model].asset.rig.rig_pose(copy.clip, copy.clip_time(time)));
    let moved = mesh.binding.mover(&rig_pose);
    let posed = |hit: Hit| {
        let corners = mesh.triangles[hit.fragment as usize].map(|vertex| vertex as usize);
        let [a, b, c] = corners.map(|vertex| moved(vertex, mesh.positions[vertex].as_dvec3()));
        (a + (b - a) * f64::from(hit.u) + (c - a) * f64::from(hit.v)).as_vec3()
    };
    let place = copy.place_at(time.into());
    let (mut points, standing): (Vec<Vec3>, _) =
        (hits.map(posed).collect(), compile::standing(copy, place, shape.extent));
    device::sway(&standing, shape.extent, &device::wind_phases(&standing, time), 1.0, &mut points);
    points.iter().map(|offset| place.translation + offset.as_dvec3()).collect()
}

fn has_truth(scene: &Scene, shape: &PackedShape) -> bool {
    shape.mode != Some(Mode::Exact) && !scene.models[shape.model].asset.is_simulated()
}

impl PixelError {
    /// Until the end, `rms_pixels` holds the sum of the squares.
    fn add(&mut self, pixels: f64, frame: i32) {
        (self.samples, self.rms_pixels) = (self.samples + 1, self.rms_pixels + pixels * pixels);
        if pixels > self.max_pixels {
            (self.max_pixels, self.worst_frame) = (pixels, frame);
        }
    }
}

/// Looks at some of the frames, evenly spread.
pub fn look(device: &Device, packed: &Packed, frames: &[i32]) -> Result<View> {
    let (scene, sources, mut backend) = (packed.scene, packed.deforming(), device.load(packed)?);
    let size = sampled(scene.settings.size);
    let rays = size.width as usize * size.height as usize;
    let (mut errors, mut worst) = (std::collections::BTreeMap::new(), (-1.0, vec![]));
    for frame in crate::cook::spread(frames, FRAMES) {
        let time = scene.time_of(frame);
        let view = scene.view(time);
        let probe =
            |ray: usize| compile::camera_probe(&view, aim(scene, size, ray), TRACE_SOURCE, ray as u32);
        backend.set_pose(&packed.pose_of_frame(frame))?;
        let hits = backend.trace(&(0..rays).into_par_iter().map(probe).collect::<Vec<_>>())?;
        let mut seen: Vec<Seen> =
            hits.iter().map(|hit| if hit.copy == NONE { Seen::Sky } else { Seen::Exact }).collect();
        let source = |ray: usize| {
            sources
                .get(hits[ray].copy as usize)
                .copied()
                .flatten()
                .filter(|source| has_truth(scene, source.1))
        };
        let mut order: Vec<usize> = (0..rays).filter(|&ray| source(ray).is_some()).collect();
        order.sort_by_key(|&ray| hits[ray].copy);
        let mut most = 0.0_f64;
        for of_copy in order.chunk_by(|&a, &b| hits[a].copy == hits[b].copy) {
            let (copy, shape) = source(of_copy[0]).expect("the others were left out");
            let error = errors.entry((copy.model, copy.level)).or_insert_with(|| PixelError {
                asset: scene.models[copy.model].name.clone(),
                level: copy.level,
                samples: 0,
                rms_pixels: 0.0,
                max_pixels: 0.0,
                worst_frame: frame,
            });
            let points = true_points(scene, copy, shape, time, of_copy.iter().map(|&ray| hits[ray]));
            for (&ray, point) in of_copy.iter().zip(points) {
                // A point that is truly behind the camera is a whole picture away.
                let lands = view.project(point - view.place.translation);
                let pixels = lands.map_or(scene.settings.size.width.into(), |at| {
                    view.shift(aim(scene, size, ray), at).length()
                });
                error.add(pixels, frame);
                (seen[ray], most) = (Seen::Off(pixels as f32), most.max(pixels));
            }
        }
        if most > worst.0 {
            worst = (most, seen);
        }
    }
    let finished = |error: PixelError| PixelError {
        rms_pixels: (error.rms_pixels / error.samples as f64).sqrt(),
        ..error
    };
    Ok(View { errors: errors.into_values().map(finished).collect(), seen: worst.1, size })
}
