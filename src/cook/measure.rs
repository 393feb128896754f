//! Measures how far a caged surface strays from the truly deformed one, over all of it.

use super::motion::{BATCH, Batch, Lanes, Moment, Motion, lanes};
use super::probe::{Patch, greater, squares};
use super::{Cage, tet_map};
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Distances are fractions of the diagonal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CageError {
    /// Weighted by area, at moments that no fit has seen.
    pub rms: f64,
    /// At those, and at the keys too.
    pub max: f64,
    /// The share of tets that face the other way from most.
    pub inverted: f64,
}

/// A comparison over some moments, in the mesh's own units.
pub struct Survey {
    /// Each tet's worst distance, and the index of the moment at which it strays so far.
    pub tets: Vec<(f32, usize)>,
    /// How wide a triangle opens that has no area at rest, and so no fragments.
    lost: f32,
    /// Sums over the moments.
    squares: f64,
    inverted: usize,
}

pub struct Surveyor<'a> {
    cage: &'a Cage,
    motion: &'a Motion<'a>,
    patches: Vec<Patch>,
    lost: Vec<[u32; 3]>,
}

impl Survey {
    pub fn worst(&self) -> f64 {
        self.tets.iter().map(|tet| tet.0).fold(self.lost, f32::max).into()
    }

    fn merged(mut self, later: Self) -> Self {
        self.tets
            .iter_mut()
            .zip(later.tets)
            .filter(|(own, other)| other.0 > own.0)
            .for_each(|(own, other)| *own = other);
        Self {
            lost: self.lost.max(later.lost),
            squares: self.squares + later.squares,
            inverted: self.inverted + later.inverted,
            ..self
        }
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(cage: &'a Cage, motion: &'a Motion) -> Self {
        let mut kept = vec![false; motion.mesh.triangles.len()];
        cage.meshes
            .iter()
            .flat_map(|micro| &micro.fragments)
            .for_each(|fragment| kept[fragment.source as usize] = true);
        let lost = motion
            .mesh
            .triangles
            .iter()
            .zip(kept)
            .filter(|triangle| !triangle.1)
            .map(|triangle| *triangle.0)
            .collect();
        Self { cage, motion, patches: cage.patches(motion), lost }
    }

    fn widest_lost(&self, batch: &Batch) -> f32 {
        let width = |(corners, pose): (&[u32; 3], usize)| {
            let [a, b, c] = corners.map(|corner| {
                Vec3::from_array([0, 1, 2].map(|axis| batch.truth[corner as usize][axis * BATCH + pose]))
            });
            (b - a).cross(c - a).length() / a.distance(b).max(b.distance(c)).max(c.distance(a))
        };
        self.lost
            .iter()
            .flat_map(|corners| (0..BATCH).map(move |pose| (corners, pose)))
            .map(width)
            .fold(0.0, f32::max)
    }

    fn inverted(&self, posed: &[DVec3]) -> usize {
        let volume = |vertices, tet| tet_map(vertices, tet).matrix3.determinant();
        let turned = self
            .cage
            .tets
            .iter()
            .filter(|&&tet| volume(posed, tet) * volume(&self.cage.vertices, tet) < 0.0)
            .count();
        turned.min(self.cage.tets.len() - turned)
    }

    fn of_batch(&self, first: usize, moments: &[Moment], with_sums: bool) -> Survey {
        let batch = self.motion.batch(moments);
        let posed = batch.stances.each_ref().map(|rig_pose| self.cage.posed(rig_pose));
        let centred =
            |vertex: usize| lanes(|pose| posed[pose][vertex] - batch.origins[pose]).map(|value| value as f32);
        let vertices: Vec<Lanes> = (0..self.cage.vertices.len()).map(centred).collect();
        let mut survey = Survey {
            tets: Vec::with_capacity(self.patches.len()),
            lost: self.widest_lost(&batch),
            squares: 0.0,
            inverted: 0,
        };
        let mut gaps: Vec<Lanes> = Vec::new();
        for (patch, tet) in self.patches.iter().zip(&self.cage.tets) {
            let corners = tet.map(|corner| vertices[corner as usize]);
            gaps.clear();
            gaps.extend(patch.probes.iter().map(|probe| probe.gap(&corners, &batch.truth)));
            let worst = gaps.iter().map(squares).fold([0.0; BATCH], greater);
            let pose = (0..moments.len()).max_by(|&a, &b| worst[a].total_cmp(&worst[b])).unwrap_or(0);
            survey.tets.push((worst[pose].sqrt(), first + pose));
            for &(probes, area) in patch.fragments.iter().filter(|_| with_sums) {
                // Six times the mean square of a linear function over a triangle.
                let [a, b, c] = probes.map(|probe| &gaps[probe as usize]);
                let sums: Lanes = std::array::from_fn(|i| {
                    a[i] * (a[i] + b[i]) + b[i] * (b[i] + c[i]) + c[i] * (c[i] + a[i])
                });
                let sum: f32 =
                    (0..moments.len()).map(|i| sums[i] + sums[BATCH + i] + sums[2 * BATCH + i]).sum();
                survey.squares += f64::from(sum) * f64::from(area) / 6.0;
            }
        }
        survey.inverted =
            posed[..moments.len()].iter().filter(|_| with_sums).map(|posed| self.inverted(posed)).sum();
        survey
    }

    /// There must be some moments.
    pub fn survey(&self, moments: &[Moment], with_sums: bool) -> Survey {
        // A few batches at a time bounds the memory, and merging in order fixes the sums' rounding.
        const RUN: usize = 16 * BATCH;
        let runs = moments.chunks(RUN).enumerate().flat_map(|(run, moments)| {
            let batches = moments.par_chunks(BATCH).enumerate();
            batches
                .map(|(batch, moments)| self.of_batch(run * RUN + batch * BATCH, moments, with_sums))
                .collect::<Vec<_>>()
        });
        runs.reduce(Survey::merged).expect("there are moments")
    }

    /// `at_keys` is the survey of the motion's own moments.
    pub fn error(&self, at_keys: &Survey) -> CageError {
        let moments = Some(self.motion.held_out())
            .filter(|moments| !moments.is_empty())
            .unwrap_or(self.motion.moments.clone());
        let (survey, count, diagonal) =
            (self.survey(&moments, true), moments.len() as f64, self.motion.diagonal);
        CageError {
            rms: (survey.squares.max(0.0) / (self.motion.mesh.area() * count)).sqrt() / diagonal,
            max: survey.worst().max(at_keys.worst()) / diagonal,
            inverted: survey.inverted as f64 / (count * self.cage.tets.len() as f64),
        }
    }
}

pub fn measure(cage: &Cage, motion: &Motion) -> CageError {
    let surveyor = Surveyor::new(cage, motion);
    surveyor.error(&surveyor.survey(&motion.moments, false))
}
