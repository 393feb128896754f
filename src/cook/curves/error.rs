//! Measures how far caged strands stray from their true motion.

use super::surface_of;
use crate::asset::{Mesh, Rig, RigPose};
use crate::cook::measure::{ErrorMeter, measure};
use crate::cook::motion::{Motion, diagonal, spread};
use crate::cook::{Cage, CageError, CurveArc, tet_map};
use glam::DAffine3;
use rayon::prelude::*;

/// Strands are sampled if their arcs times the poses are more than this, but this many arcs are always measured.
const MOST_POSED_ARCS: usize = 16_000_000;
const LEAST_ARCS: usize = 40_000;

/// The errors of a cage's strands, or of a sample of them, in the mesh's units.
pub struct StrandErrors {
    /// Each strand's place among all, and its worst.
    strands: Vec<(usize, f64)>,
    mean_square: f64,
}

impl StrandErrors {
    /// Compares the ends and the middle of each arc, at the motion's times and perhaps at those between.
    pub fn measure(cage: &Cage, mesh: &Mesh, motion: &Motion, with_held_out: bool) -> Self {
        let mut times = motion.times.clone();
        times.extend(if with_held_out { motion.held_out_times() } else { vec![] });
        let strand_of = |arc: &CurveArc| mesh.segments[arc.segment as usize].strand;
        let all = Vec::from_iter(cage.arcs.chunk_by(|a, b| strand_of(a) == strand_of(b)).enumerate());
        let most_arcs = (MOST_POSED_ARCS / times.len()).max(LEAST_ARCS);
        let sample = spread(&all, (most_arcs * all.len()).div_ceil(cage.arcs.len()));
        let to_local = Vec::from_iter((0..cage.tets.len()).map(|tet| cage.rest_map(tet).inverse()));

        let mut strands = Vec::from_iter(sample.iter().map(|&(index, _)| (index, 0.0_f64)));
        let mut sum_of_squares = 0.0;
        for time in &times {
            let rig_pose = motion.rig_pose(*time);
            let posed = cage.posed(&rig_pose);
            let map = |(&corners, &to_local)| tet_map(&posed, corners) * to_local;
            let maps: Vec<DAffine3> = cage.tets.par_iter().zip(&to_local).map(map).collect();
            let pose_vertex = mesh.binding.deformer(&rig_pose);
            let of_arc = |arc: &CurveArc| {
                let segment = &mesh.segments[arc.segment as usize];
                let at_rest = segment.centre_line(&mesh.positions);
                let truth = segment.curve(|vertex| pose_vertex(vertex, mesh.positions[vertex].as_dvec3()));
                let [from, to] = arc.parameters();
                let error_at =
                    |u| maps[arc.tet as usize].transform_point3(at_rest.at(u)).distance(truth.at(u));
                [from, from.midpoint(to), to].map(error_at).into_iter().fold(0.0, f64::max)
            };
            let errors: Vec<f64> =
                sample.par_iter().map(|(_, arcs)| arcs.iter().map(of_arc).fold(0.0, f64::max)).collect();
            for ((_, worst), error) in strands.iter_mut().zip(errors) {
                *worst = worst.max(error);
                sum_of_squares += error * error;
            }
        }
        Self { mean_square: sum_of_squares / (times.len() * strands.len()) as f64, strands }
    }

    pub fn worst(&self) -> f64 {
        self.strands.iter().map(|&(_, error)| error).fold(0.0, f64::max)
    }

    /// The strands that stray by more than this, by their places among all.
    pub fn worst_strands(&self, limit: f64) -> Vec<usize> {
        self.strands.iter().filter(|&&(_, error)| error > limit).map(|&(strand, _)| strand).collect()
    }
}

/// The error of a cage over a mesh's triangles and its curves. Its RMS is that of the triangles, if there are any.
pub fn measure_with_curves(cage: &Cage, mesh: &Mesh, rig: &Rig) -> CageError {
    let surface = surface_of(mesh);
    let mut motion = Motion::new(&surface, rig);
    motion.diagonal = diagonal(mesh, rig);
    let strands = StrandErrors::measure(cage, mesh, &motion, true);
    let max = strands.worst() / motion.diagonal;
    if surface.triangles.is_empty() {
        return CageError { rms: strands.mean_square.sqrt() / motion.diagonal, max, inverted: 0.0 };
    }
    let of_surface = measure(cage, &motion);
    CageError { max: max.max(of_surface.max), ..of_surface }
}

/// The farthest that its triangles or its curves stray in these poses, as a fraction of the diagonal.
pub fn worst_with_curves(cage: &Cage, mesh: &Mesh, rig: &Rig, poses: &[RigPose]) -> f64 {
    let surface = surface_of(mesh);
    let motion = Motion::of_poses(&surface, rig, poses);
    let has_surface = !surface.triangles.is_empty();
    let of_surface = if has_surface { ErrorMeter::new(cage, &motion).measure_at_keys().worst() } else { 0.0 };
    of_surface.max(StrandErrors::measure(cage, mesh, &motion, false).worst()) / diagonal(mesh, rig)
}
