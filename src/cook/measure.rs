//! Measures how far a caged surface strays from the truly deformed one, over all of it.

use super::lanes::{self, BATCH_SIZE, Lanes};
use super::motion::{ClipTime, Motion, PoseBatch};
use super::tracked::{TrackedFragment, TrackedMesh};
use super::{Cage, CageError, motion_key, tet_map};
use crate::asset::{Mesh, Rig};
use crate::cache::Cache;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::convert::Infallible;

/// The number of poses that are measured at once, which bounds the memory.
const POSES_AT_ONCE: usize = 16 * BATCH_SIZE;

/// The error of a cage at the motion's own times, and at the held-out ones between them.
pub fn measure(cage: &Cage, motion: &Motion) -> CageError {
    let meter = ErrorMeter::new(cage, motion);
    meter.cage_error(&meter.measure_at_keys())
}

pub fn measure_cached(cage: &Cage, mesh: &Mesh, rig: &Rig, cache: &Cache) -> CageError {
    let cage_bytes = postcard::to_allocvec(&(&cage.vertices, &cage.tets, &cage.binding));
    let key = motion_key(mesh, rig).with(&cage_bytes.expect("plain data serialises"));
    let measure_all = || match mesh.has_curves() {
        true => super::measure_with_curves(cage, mesh, rig),
        false => measure(cage, &Motion::new(mesh, rig)),
    };
    let Ok(error) = cache.get_or_make("error", &key, || Ok::<_, Infallible>(measure_all()));
    error
}

/// The farthest that one tet's surface strays.
#[derive(Clone, Copy)]
pub struct TetError {
    pub distance: f32,
    /// The index of the time at which it strays so far.
    pub time_index: usize,
}

/// A comparison of the two surfaces at some times, in the mesh's own units.
pub struct Measurement {
    pub tets: Vec<TetError>,
    /// The greatest width of any lost triangle.
    lost_width: f32,
    /// The integral of the squared distance over the surface, summed over the times.
    squared_error: f64,
    /// The number of inverted tets, summed over the times.
    inverted_tets: usize,
}

impl Measurement {
    pub fn worst(&self) -> f64 {
        self.tets.iter().map(|tet| tet.distance).fold(self.lost_width, f32::max).into()
    }

    fn merge(mut self, later: Self) -> Self {
        for (worst, other) in self.tets.iter_mut().zip(later.tets) {
            if other.distance > worst.distance {
                *worst = other;
            }
        }
        self.lost_width = self.lost_width.max(later.lost_width);
        self.squared_error += later.squared_error;
        self.inverted_tets += later.inverted_tets;
        self
    }
}

/// What a measurement finds. The sums take longer, and stay zero unless they are asked for.
#[derive(Clone, Copy, PartialEq)]
enum Statistics {
    Worst,
    WorstAndSums,
}

/// Compares one cage with a mesh's true motion.
pub struct ErrorMeter<'a> {
    cage: &'a Cage,
    motion: &'a Motion<'a>,
    /// Each tet's tracked points.
    tracked: Vec<TrackedMesh>,
    /// The triangles that have no area at rest, and so no fragments. They leave a gap if they open.
    lost_triangles: Vec<[u32; 3]>,
}

impl<'a> ErrorMeter<'a> {
    pub fn new(cage: &'a Cage, motion: &'a Motion) -> Self {
        let mut has_fragments = vec![false; motion.mesh.triangles.len()];
        for fragment in cage.meshes.iter().flat_map(|micro| &micro.fragments) {
            has_fragments[fragment.source as usize] = true;
        }
        let triangles = motion.mesh.triangles.iter().zip(has_fragments);
        let lost_triangles =
            triangles.filter_map(|(&corners, is_kept)| (!is_kept).then_some(corners)).collect();

        let track = |(tet, micro)| TrackedMesh::new(micro, &cage.rest_map(tet), motion);
        let tracked = cage.meshes.par_iter().enumerate().map(track).collect();
        Self { cage, motion, tracked, lost_triangles }
    }

    /// The worst errors at the motion's own times.
    pub fn measure_at_keys(&self) -> Measurement {
        self.measure(&self.motion.times, Statistics::Worst)
    }

    /// Measures the held-out times too, and sums both up. `at_keys` is from [`Self::measure_at_keys`].
    pub fn cage_error(&self, at_keys: &Measurement) -> CageError {
        let held_out = self.motion.held_out_times();
        let times = if held_out.is_empty() { &self.motion.times } else { &held_out };
        let measurement = self.measure(times, Statistics::WorstAndSums);
        let time_count = times.len() as f64;
        let mean_square = measurement.squared_error.max(0.0) / (self.motion.mesh.area() * time_count);
        CageError {
            rms: mean_square.sqrt() / self.motion.diagonal,
            max: measurement.worst().max(at_keys.worst()) / self.motion.diagonal,
            inverted: measurement.inverted_tets as f64 / (time_count * self.cage.tets.len() as f64),
        }
    }

    /// `times` must not be empty.
    fn measure(&self, times: &[ClipTime], statistics: Statistics) -> Measurement {
        let measure_in_parallel = |(group, times): (usize, &[ClipTime])| -> Vec<Measurement> {
            let measure_batch = |(batch, times)| {
                self.measure_batch(group * POSES_AT_ONCE + batch * BATCH_SIZE, times, statistics)
            };
            times.par_chunks(BATCH_SIZE).enumerate().map(measure_batch).collect()
        };
        // Merging in order fixes the sums' rounding.
        let batches = times.chunks(POSES_AT_ONCE).enumerate().flat_map(measure_in_parallel);
        batches.reduce(Measurement::merge).expect("there are times to measure")
    }

    fn measure_batch(&self, first_index: usize, times: &[ClipTime], statistics: Statistics) -> Measurement {
        let batch = self.motion.batch(times);
        let cage_poses = batch.rig_poses.each_ref().map(|rig_pose| self.cage.posed(rig_pose));
        let relative_to_origins = |vertex: usize| {
            lanes::to_f32(&lanes::from_poses(|pose| cage_poses[pose][vertex] - batch.origins[pose]))
        };
        let cage_vertices: Vec<Lanes> = (0..self.cage.vertices.len()).map(relative_to_origins).collect();

        let mut measurement = Measurement {
            tets: Vec::with_capacity(self.tracked.len()),
            lost_width: self.widest_lost_triangle(&batch),
            squared_error: 0.0,
            inverted_tets: 0,
        };
        let mut errors: Vec<Lanes> = Vec::new();
        for (tracked, tet) in self.tracked.iter().zip(&self.cage.tets) {
            let corners = tet.map(|corner| cage_vertices[corner as usize]);
            errors.clear();
            errors.extend(tracked.points.iter().map(|point| point.error(&corners, &batch.positions)));

            let squares = errors.iter().map(lanes::length_squared).fold([0.0; BATCH_SIZE], lanes::max);
            let worst_pose = (0..times.len()).max_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
            let distance = squares[worst_pose].sqrt();
            measurement.tets.push(TetError { distance, time_index: first_index + worst_pose });

            if statistics == Statistics::WorstAndSums {
                for fragment in &tracked.fragments {
                    measurement.squared_error += integrate_square(fragment, &errors, times.len());
                }
            }
        }
        if statistics == Statistics::WorstAndSums {
            measurement.inverted_tets =
                cage_poses[..times.len()].iter().map(|vertices| self.count_inverted(vertices)).sum();
        }
        measurement
    }

    fn widest_lost_triangle(&self, batch: &PoseBatch) -> f32 {
        let mut widest = 0.0_f32;
        for triangle in &self.lost_triangles {
            for pose in 0..BATCH_SIZE {
                let [a, b, c] = triangle
                    .map(|vertex| Vec3::from_array(lanes::get(&batch.positions[vertex as usize], pose)));
                let longest_edge = a.distance(b).max(b.distance(c)).max(c.distance(a));
                widest = widest.max((b - a).cross(c - a).length() / longest_edge);
            }
        }
        widest
    }

    /// The number of tets that face the other way from most. A mirrored pose therefore has none.
    fn count_inverted(&self, posed: &[DVec3]) -> usize {
        let Cage { vertices: rest, tets, .. } = self.cage;
        let volume = |vertices, tet| tet_map(vertices, tet).matrix3.determinant();
        let flipped = tets.iter().filter(|&&tet| volume(posed, tet) * volume(rest, tet) < 0.0).count();
        flipped.min(tets.len() - flipped)
    }
}

/// The integral of the squared error over a fragment, summed over the first poses of a batch.
fn integrate_square(fragment: &TrackedFragment, errors: &[Lanes], pose_count: usize) -> f64 {
    // This is six times the mean square of a linear function over a triangle.
    let [a, b, c] = fragment.points.map(|point| &errors[point as usize]);
    let products: Lanes =
        std::array::from_fn(|i| a[i] * (a[i] + b[i]) + b[i] * (b[i] + c[i]) + c[i] * (c[i] + a[i]));
    let in_pose = |pose: usize| {
        let [x, y, z] = lanes::get(&products, pose);
        x + y + z
    };
    let sum: f32 = (0..pose_count).map(in_pose).sum();
    f64::from(sum) * f64::from(fragment.area) / 6.0
}
