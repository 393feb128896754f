//! Measures in pixels how far cages stray from the true motion, wherever the scene's camera sees them.

use crate::asset::{CurveSegment, Mesh};
use crate::compile::{AirTables, CompiledScene, Pose, camera_query};
use crate::cook;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::host_kernels::{BentPlant, sway, wind_phases};
use crate::layout::{
    Hit, MOST_WIDENING, NONE, RayQuery, SOURCE_CURVE, SOURCE_SEGMENT_BITS, SOURCE_WIDENING_SHIFT,
    TRACE_SOURCE,
};
use crate::prepare::{Shape, SourceMesh, deforming_copy};
use crate::renderer::Worker;
use crate::scene::{Mode, ModelCopy, Scene, Size, View};
use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;

/// Larger pictures are sampled with about this many rays a frame.
const RAYS_PER_FRAME: f64 = 960.0 * 540.0;
/// The most frames that are looked at, which are evenly spread.
const FRAMES: usize = 16;

/// The errors of one level of one asset, as a report lists them.
#[derive(Clone, Debug, Serialize)]
pub struct PixelError {
    pub asset: String,
    pub level: u8,
    /// The rays that met it, over all frames.
    pub samples: u64,
    pub rms_pixels: f64,
    pub max_pixels: f64,
    pub worst_frame: i32,
    #[serde(skip)]
    sum_of_squares: f64,
}

/// What one ray met.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Environment,
    /// A surface of which nothing truer is known.
    Exact,
    /// A surface that is this many pixels from where it should be.
    Strayed(f32),
}

/// The errors that the camera sees.
pub struct PixelErrors {
    /// One for each level of each asset that is seen.
    pub errors: Vec<PixelError>,
    /// The rays of the frame that has the worst error, from the top row down.
    pub worst_frame: Vec<Seen>,
    /// The size of that grid of rays.
    pub size: Size,
}

/// One frame's rays, and what they hit.
struct FrameHits<'a> {
    compiled: &'a CompiledScene,
    frame: i32,
    view: View,
    pose: Pose,
    grid: Size,
    hits: Vec<Hit>,
}

fn ray_grid(picture: Size) -> Size {
    let scale = (RAYS_PER_FRAME / (f64::from(picture.width) * f64::from(picture.height))).sqrt().min(1.0);
    let [width, height] = [picture.width, picture.height].map(|side| (f64::from(side) * scale).ceil() as u32);
    Size { width, height }
}

/// Where a ray of the grid goes, in the whole picture's pixels.
fn aim(picture: Size, grid: Size, ray: usize) -> DVec2 {
    let sides = |size: Size| DVec2::new(size.width.into(), size.height.into());
    let width = grid.width as usize;
    let cell = DVec2::new((ray % width) as f64, (ray / width) as f64);
    (cell + 0.5) / sides(grid) * sides(picture)
}

/// The segment that a hit is on, unless it is on a triangle.
fn segment_of<'a>(mesh: &'a Mesh, hit: &Hit) -> Option<&'a CurveSegment> {
    (hit.fragment & SOURCE_CURVE != 0).then(|| &mesh.segments[(hit.fragment & SOURCE_SEGMENT_BITS) as usize])
}

/// The vertices that a hit's point is a mix of, and their weights. On a curve, that is the point of its centre line.
fn mix_of(mesh: &Mesh, hit: &Hit) -> [(u32, f32); 4] {
    let Some(segment) = segment_of(mesh, hit) else {
        let [a, b, c] = mesh.triangles[hit.fragment as usize];
        return [(a, 1.0 - hit.u - hit.v), (b, hit.u), (c, hit.v), (a, 0.0)];
    };
    let mut mix = [(segment.first_vertex, 0.0); 4];
    for (term, vertex) in mix.iter_mut().zip(segment.vertices()) {
        let weight = segment.weight_of(vertex, hit.u.into());
        *term = (vertex as u32, weight as f32);
    }
    mix
}

/// How far a hit may lie from that point, in the mesh's units.
fn radius_at(mesh: &Mesh, hit: &Hit) -> f64 {
    let widening = f64::from(1 << (hit.fragment >> SOURCE_WIDENING_SHIFT & MOST_WIDENING));
    segment_of(mesh, hit).map_or(0.0, |segment| segment.radius().at(hit.u.into()) * widening)
}

/// Where the points that were hit truly are, in the world. Each hit names a source triangle or a segment.
/// `air` is the scene's at this time, relative to `camera`.
fn true_points(
    scene: &Scene,
    (copy, shape): (&ModelCopy, &Shape),
    time: f64,
    (air, camera): (&AirTables, DVec3),
    hits: &[Hit],
) -> Vec<DVec3> {
    let mesh = shape.mesh(scene);
    let model = &scene.models[copy.model];
    let transform = copy.transform_at(time.into());
    let record = deforming_copy(copy, transform, shape.extent);

    // Take their vertices through the mesh's own motion, and then through its branches.
    let rig_pose = scene.rig_pose(copy, time.into());
    let deform = mesh.binding.deformer(&rig_pose);
    let mixes = Vec::from_iter(hits.iter().map(|hit| mix_of(mesh, hit)));
    let vertices = Vec::from_iter(mixes.as_flattened().iter().map(|&(vertex, _)| vertex));
    let deformed =
        |&vertex: &u32| deform(vertex as usize, mesh.positions[vertex as usize].as_dvec3()).as_vec3();
    let mut corners = Vec::from_iter(vertices.iter().map(deformed));
    if let Some(plant) = model.plant.as_ref().filter(|_| copy.is_plant()) {
        let origin = (transform.translation - camera).as_vec3();
        corners = BentPlant::new(air, &plant.beams, record, origin).moved(&vertices, &corners);
    }

    let point = |(corners, mix): (&[Vec3; 4], &[(u32, f32); 4])| {
        let shifts = corners.iter().zip(mix).map(|(&corner, &(_, weight))| (corner - corners[0]) * weight);
        corners[0] + shifts.sum::<Vec3>()
    };
    let mut points = Vec::from_iter(corners.as_chunks().0.iter().zip(&mixes).map(point));
    sway(&record, shape.extent, &wind_phases(&record, time), 1.0, &mut points);
    points.iter().map(|offset| transform.translation + offset.as_dvec3()).collect()
}

/// The index of a copy whose shape only approximates a motion that is known, and that shape.
type Approximated<'a> = (usize, &'a Shape);

/// For each number that a hit can name: its copy and its shape, if there is a truth to compare them with.
fn approximated_targets(compiled: &CompiledScene) -> Vec<Option<Approximated<'_>>> {
    let scene = compiled.scene();
    let arrangement = compiled.arrangement();
    let target = |(copy, shape): (u32, u32)| {
        let shape = &arrangement.shapes[shape as usize];
        let has_truth = shape.source == SourceMesh::Deformable
            && shape.mode != Some(Mode::Exact)
            && !scene.models[shape.model].asset.is_simulated();
        has_truth.then_some((copy as usize, shape))
    };
    arrangement.hit_targets(scene).map(target).collect()
}

impl PixelError {
    fn new(asset: &str, level: u8, frame: i32) -> Self {
        Self {
            asset: asset.into(),
            level,
            samples: 0,
            rms_pixels: 0.0,
            max_pixels: 0.0,
            worst_frame: frame,
            sum_of_squares: 0.0,
        }
    }

    fn add(&mut self, pixels: f64, frame: i32) {
        self.samples += 1;
        self.sum_of_squares += pixels * pixels;
        self.rms_pixels = (self.sum_of_squares / self.samples as f64).sqrt();
        if pixels > self.max_pixels {
            self.max_pixels = pixels;
            self.worst_frame = frame;
        }
    }
}

impl<'a> FrameHits<'a> {
    fn trace(worker: &mut Worker, compiled: &'a CompiledScene, grid: Size, frame: i32) -> Result<Self> {
        let scene = compiled.scene();
        let view = scene.view(scene.time_of(frame));
        let query =
            |ray: usize| camera_query(&view, aim(scene.settings.size, grid, ray), TRACE_SOURCE, ray as u32);
        let rays = grid.width as usize * grid.height as usize;
        let queries: Vec<RayQuery> = (0..rays).into_par_iter().map(query).collect();
        let pose = compiled.pose_of_frame(frame, 0.0);
        worker.set_pose(compiled, &pose)?;
        Ok(Self { compiled, frame, view, pose, grid, hits: worker.backend.trace(&queries)? })
    }

    /// How many pixels lie between a ray and a point in the world. One behind the camera is a whole picture away.
    fn pixels_between(&self, ray: usize, point: DVec3) -> f64 {
        let picture = self.compiled.scene().settings.size;
        match self.view.project(point - self.view.camera_to_world.translation) {
            Some(projected) => self.view.shift(aim(picture, self.grid, ray), projected).length(),
            None => picture.width.into(),
        }
    }

    /// How many pixels a length spans at a point in the world.
    fn pixels_of(&self, length: f64, point: DVec3) -> f64 {
        let to_world = self.view.camera_to_world;
        let [from, to] = [0.0, length].map(|shift| {
            self.view.project(point - to_world.translation + to_world.x_axis.normalize() * shift)
        });
        from.zip(to).map_or(0.0, |(from, to)| self.view.shift(from, to).length())
    }

    /// Adds each ray's error to that of its model and level. Returns what each ray saw, and the frame's worst error.
    fn compare(
        &self,
        targets: &[Option<Approximated>],
        errors: &mut BTreeMap<(usize, u8), PixelError>,
    ) -> (Vec<Seen>, f64) {
        let Self { frame, hits, .. } = self;
        let scene = self.compiled.scene();
        let mut seen: Vec<Seen> =
            hits.iter().map(|hit| if hit.copy == NONE { Seen::Environment } else { Seen::Exact }).collect();
        let mut most_pixels = 0.0_f64;

        // The rays go copy by copy, so that each rig is posed once.
        let has_truth = |hit: &Hit| {
            let is_stirred = |(_, shape): Approximated| shape.curves.is_some_and(|curves| curves.is_stirred);
            hit.copy != NONE
                && !(hit.fragment & SOURCE_CURVE != 0 && targets[hit.copy as usize].is_some_and(is_stirred))
        };
        let mut rays: Vec<usize> = (0..hits.len()).filter(|&ray| has_truth(&hits[ray])).collect();
        rays.sort_by_key(|&ray| hits[ray].copy);
        for rays in rays.chunk_by(|&a, &b| hits[a].copy == hits[b].copy) {
            let Some((copy, shape)) = targets[hits[rays[0]].copy as usize] else { continue };
            let copy = &*scene.copies.get(copy);
            let new_error = || PixelError::new(&scene.models[copy.model].name, copy.level, *frame);
            let error = errors.entry((copy.model, copy.level)).or_insert_with(new_error);
            let hits = Vec::from_iter(rays.iter().map(|&ray| hits[ray]));
            let points = true_points(
                scene,
                (copy, shape),
                scene.time_of(*frame),
                (&self.pose.air, self.pose.origin),
                &hits,
            );
            let mesh = shape.mesh(scene);
            for ((&ray, hit), point) in rays.iter().zip(&hits).zip(points) {
                let pixels = (self.pixels_between(ray, point)
                    - self.pixels_of(radius_at(mesh, hit) * copy.scale(), point))
                .max(0.0);
                error.add(pixels, *frame);
                seen[ray] = Seen::Strayed(pixels as f32);
                most_pixels = most_pixels.max(pixels);
            }
        }
        (seen, most_pixels)
    }
}

/// Looks at one frame of a scene that is on a worker, with a grid of rays that is at most as fine as `finest`.
/// Returns what each ray saw, the size of their grid, and the worst error.
pub fn errors_in_frame(
    worker: &mut Worker,
    compiled: &CompiledScene,
    frame: i32,
    finest: Size,
) -> Result<(Vec<Seen>, Size, f64)> {
    let grid = ray_grid(finest);
    let traced = FrameHits::trace(worker, compiled, grid, frame)?;
    let (seen, most_pixels) = traced.compare(&approximated_targets(compiled), &mut BTreeMap::new());
    Ok((seen, grid, most_pixels))
}

impl PixelErrors {
    /// Looks at some of these frames.
    pub fn measure(compiled: &mut CompiledScene, device: &Device, frames: &[i32]) -> Result<Self> {
        let size = ray_grid(compiled.scene().settings.size);
        let mut errors = BTreeMap::new();
        let mut worst_frame = vec![];
        let mut worst_pixels = -1.0;
        for frames in compiled.scene().blocks().split(&cook::spread(frames, FRAMES)) {
            compiled.choose_for(frames[0])?;
            let mut worker = Worker::load(device, compiled)?;
            let targets = approximated_targets(compiled);
            for &frame in frames {
                let traced = FrameHits::trace(&mut worker, compiled, size, frame)?;
                let (seen, most_pixels) = traced.compare(&targets, &mut errors);
                if most_pixels > worst_pixels {
                    worst_pixels = most_pixels;
                    worst_frame = seen;
                }
            }
        }
        Ok(Self { errors: errors.into_values().collect(), worst_frame, size })
    }

    /// The same, unless nothing has a cage. A scene that does not fit on the device only costs a warning,
    /// since its seams can still be tested one copy at a time.
    pub fn measure_if_possible(
        compiled: &mut CompiledScene,
        device: &Device,
        frames: &[i32],
    ) -> Result<Option<Self>> {
        let scene = compiled.scene();
        let has_caged_plants =
            scene.models.iter().flat_map(|model| &model.plant).any(|plant| !plant.levels.is_empty());
        if !has_caged_plants && !scene.caged_models(compiled.options().mode).contains(&true) {
            return Ok(None);
        }
        match Self::measure(compiled, device, frames) {
            Err(Error::Memory(cause)) => {
                compiled.context().warn(format!("errors in pixels are not measured: {cause}"));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
