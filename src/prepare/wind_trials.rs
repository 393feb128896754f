//! Measures how far a cage strays from the wind's own field, in the worst wind on any copy of a model.

use super::deforming_copy;
use crate::asset::{Asset, Extent};
use crate::cook::{Cage, corner_weights, spread};
use crate::host_kernels::sway;
use crate::layout::{self, DeformingCopy, WindPhases};
use crate::random::Random;
use crate::scene::{ModelCopy, Wind};
use bytemuck::Zeroable;
use glam::Vec3;
use rayon::prelude::*;

const TRIALS: usize = 256;
/// The fragments whose corners and centres are compared, unless that leaves a tet fewer than `FRAGMENTS_PER_TET`.
const FRAGMENTS: usize = 2048;
const FRAGMENTS_PER_TET: usize = 3;
/// Both gusts peak this far through their cycles.
const GUST_PEAK: f32 = 0.25;
/// One trial in this many has random gusts, and the others have both at their peak.
const RANDOM_GUST_PERIOD: usize = 4;

/// A copy at a random moment of its sway.
struct Trial {
    copy: DeformingCopy,
    phases: WindPhases,
    /// The factor that takes its lengths back to the mesh's units.
    to_mesh_units: f32,
}

/// Moments of the strongest wind on a model's copies, at which errors are measured.
pub struct WindTrials {
    extent: Extent,
    strongest: f64,
    trials: Vec<Trial>,
}

/// A point as a cage moves it: by the corners of its tet, with these weights.
struct CagedPoint {
    corners: [u32; 4],
    weights: [f32; 4],
}

/// Points spread over the surface in a cage: at rest, and as the cage holds them.
fn surface_points(cage: &Cage) -> (Vec<Vec3>, Vec<CagedPoint>) {
    let per_tet = FRAGMENTS.div_ceil(cage.tets.len()).max(FRAGMENTS_PER_TET);
    let mut at_rest = Vec::new();
    let mut caged = Vec::new();
    for (tet, micro_mesh) in cage.meshes.iter().enumerate() {
        let to_rest = cage.rest_map(tet);
        for fragment in spread(&micro_mesh.fragments, per_tet) {
            let [a, b, c] = fragment.corners.map(|corner| micro_mesh.vertices[corner as usize]);
            for local in [a, b, c, (a + b + c) / 3.0] {
                at_rest.push(to_rest.transform_point3(local.as_dvec3()).as_vec3());
                caged.push(CagedPoint { corners: cage.tets[tet], weights: corner_weights(local) });
            }
        }
    }
    (at_rest, caged)
}

impl WindTrials {
    pub fn new(asset: &Asset, copies: &[&ModelCopy]) -> Self {
        let windy: Vec<(&ModelCopy, Wind)> =
            copies.iter().filter_map(|&copy| Some((copy, copy.wind?))).collect();
        let strongest = windy.iter().map(|(_, wind)| wind.strength).fold(0.0, f64::max);
        let extent = asset.deformable().extent();

        // A squat copy spans the most waves, and must not be missed among the others.
        let squatness = |copy: &ModelCopy| copy.scale() / copy.transform.matrix3.y_axis.length();
        let mut tried = spread(&windy, TRIALS / 2);
        tried.extend(windy.iter().max_by(|(a, _), (b, _)| squatness(a).total_cmp(&squatness(b))));

        let mut random = Random::new(0, 0);
        let mut phase = || random.uniform() as f32;
        let mut trials = Vec::new();
        for (&(copy, wind), number) in tried.iter().cycle().zip(0..TRIALS) {
            let sway = [phase(), phase(), phase()];
            let gust = if number % RANDOM_GUST_PERIOD == 0 { [phase(), phase()] } else { [GUST_PEAK; 2] };
            let in_strongest = ModelCopy { wind: Some(Wind { strength: strongest, ..wind }), ..copy.clone() };
            trials.push(Trial {
                copy: deforming_copy(&in_strongest, copy.transform, extent),
                phases: WindPhases { gust, sway },
                to_mesh_units: copy.scale().recip() as f32,
            });
        }
        Self { extent, strongest, trials }
    }

    pub fn blows(&self) -> bool {
        self.strongest > 0.0
    }

    /// The diagonal of the mesh at rest.
    pub fn diagonal(&self) -> f64 {
        self.extent.size().length()
    }

    /// The most that this copy can have of an error measured here.
    pub fn share(&self, copy: &ModelCopy) -> f64 {
        copy.wind.filter(|_| self.blows()).map_or(0.0, |wind| wind.strength / self.strongest)
    }

    fn swayed(&self, copy: &DeformingCopy, phases: &WindPhases, ripple: f32, points: &[Vec3]) -> Vec<Vec3> {
        let mut points = points.to_vec();
        sway(copy, self.extent, phases, ripple, &mut points);
        points
    }

    /// The greatest distance, in the mesh's units, between the truly swayed points and those that `shown` gives.
    fn greatest_error(&self, points: &[Vec3], shown: impl Fn(&Trial) -> Vec<Vec3> + Sync) -> f64 {
        let of_trial = |trial: &Trial| {
            let truth = self.swayed(&trial.copy, &trial.phases, 1.0, points);
            let errors = truth.into_iter().zip(shown(trial)).map(|(truth, shown)| truth.distance(shown));
            errors.fold(0.0, f32::max) * trial.to_mesh_units
        };
        self.trials.par_iter().map(of_trial).reduce(|| 0.0, f32::max).into()
    }

    /// How far the surface strays in a cage that follows this much of the wind's ripple.
    pub fn cage_error(&self, cage: &Cage, ripple: f32) -> f64 {
        let (at_rest, caged) = surface_points(cage);
        let vertices: Vec<Vec3> = cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect();
        self.greatest_error(&at_rest, |trial| {
            let posed = self.swayed(&trial.copy, &trial.phases, ripple, &vertices);
            let position = |CagedPoint { corners, weights }: &CagedPoint| {
                (0..4).map(|corner| posed[corners[corner] as usize] * weights[corner]).sum()
            };
            caged.iter().map(position).collect()
        })
    }

    /// How far the wind moves the surface that this cage holds.
    pub fn greatest_sway(&self, cage: &Cage) -> f64 {
        let (at_rest, _) = surface_points(cage);
        self.greatest_error(&at_rest, |trial| {
            let becalmed = DeformingCopy { wind: layout::Wind::zeroed(), ..trial.copy };
            self.swayed(&becalmed, &trial.phases, 1.0, &at_rest)
        })
    }
}
