//! Measures how far a cage strays from the wind's own field, in the worst wind on any copy of a model.

use crate::asset::{Asset, Extent};
use crate::compile::standing;
use crate::cook::{Cage, corner_weights, spread};
use crate::device::sway;
use crate::layout::{DeformingCopy, WindPhases};
use crate::random::Random;
use crate::scene::{ModelCopy, Wind};
use glam::Vec3;
use rayon::prelude::*;

const TRIALS: usize = 256;
/// Fragments whose corners and centres are compared, unless that leaves a tet fewer than `PER_TET`.
const FRAGMENTS: usize = 2048;
const PER_TET: usize = 3;

/// A copy at a random moment of its sway.
struct Trial {
    copy: DeformingCopy,
    phases: WindPhases,
    /// Takes its lengths back to the mesh's units.
    shrink: f32,
}

pub struct WindTrials {
    extent: Extent,
    /// Of the strongest wind.
    strength: f64,
    trials: Vec<Trial>,
}

/// A tet's corners, and a point's weights in them.
type Place = ([u32; 4], [f32; 4]);

/// Points of the surface.
fn probes(cage: &Cage) -> (Vec<Vec3>, Vec<Place>) {
    let count = FRAGMENTS.div_ceil(cage.tets.len()).max(PER_TET);
    let of_tet = |tet: usize| {
        let (micro, map) = (&cage.meshes[tet], cage.rest_map(tet));
        let locals = spread(&micro.fragments, count).into_iter().flat_map(move |fragment| {
            let [a, b, c] = fragment.corners.map(|corner| micro.vertices[corner as usize]);
            [a, b, c, (a + b + c) / 3.0]
        });
        locals.map(move |local| {
            (map.transform_point3(local.as_dvec3()).as_vec3(), (cage.tets[tet], corner_weights(local)))
        })
    };
    (0..cage.tets.len()).flat_map(of_tet).unzip()
}

impl WindTrials {
    pub fn on(asset: &Asset, copies: &[&ModelCopy]) -> Self {
        let windy: Vec<(&ModelCopy, Wind)> =
            copies.iter().filter_map(|&copy| Some((copy, copy.wind?))).collect();
        let strength = windy.iter().map(|copy| copy.1.strength).fold(0.0, f64::max);
        let (extent, mut random) = (asset.deformable().extent(), Random::new(0, 0));
        // A squat copy spans the most waves, and must not be missed among the others.
        let squatness = |copy: &ModelCopy| copy.scale() / copy.transform.matrix3.y_axis.length();
        let mut tried = spread(&windy, TRIALS / 2);
        tried.extend(windy.iter().max_by(|a, b| squatness(a.0).total_cmp(&squatness(b.0))));
        let trial = |(&(copy, wind), number): (&(&ModelCopy, Wind), usize)| {
            let mut turn = || random.unit() as f32;
            let sway = [turn(), turn(), turn()];
            // Both gusts peak a quarter of the way through their cycles.
            let gust = if number % 4 == 0 { [turn(), turn()] } else { [0.25; 2] };
            let strongest = ModelCopy { wind: Some(Wind { strength, ..wind }), ..copy.clone() };
            let shrink = copy.scale().recip() as f32;
            Trial {
                copy: standing(&strongest, copy.transform, extent),
                phases: WindPhases { gust, sway },
                shrink,
            }
        };
        Self { extent, strength, trials: tried.iter().cycle().zip(0..TRIALS).map(trial).collect() }
    }

    pub fn blows(&self) -> bool {
        self.strength > 0.0
    }

    pub fn diagonal(&self) -> f64 {
        self.extent.size().length()
    }

    /// The most that this copy can have of an error measured here.
    pub fn share(&self, copy: &ModelCopy) -> f64 {
        copy.wind.filter(|_| self.blows()).map_or(0.0, |wind| wind.strength / self.strength)
    }

    fn swayed(&self, trial: &Trial, copy: &DeformingCopy, ripple: f32, points: &[Vec3]) -> Vec<Vec3> {
        let mut points = points.to_vec();
        sway(copy, self.extent, &trial.phases, ripple, &mut points);
        points
    }

    /// The greatest distance, in the mesh's units, between the true points and those that `shown` gives.
    fn worst(&self, points: &[Vec3], shown: impl Fn(&Trial) -> Vec<Vec3> + Sync) -> f64 {
        let of_trial = |trial: &Trial| {
            let pairs = self.swayed(trial, &trial.copy, 1.0, points).into_iter().zip(shown(trial));
            pairs.map(|(truth, shown)| truth.distance(shown)).fold(0.0, f32::max) * trial.shrink
        };
        self.trials.par_iter().map(of_trial).reduce(|| 0.0, f32::max).into()
    }

    pub fn strays(&self, cage: &Cage, ripple: f32) -> f64 {
        let (points, places) = probes(cage);
        let vertices: Vec<Vec3> = cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect();
        self.worst(&points, |trial| {
            let posed = self.swayed(trial, &trial.copy, ripple, &vertices);
            let caged =
                |(corners, weights): &Place| (0..4).map(|k| posed[corners[k] as usize] * weights[k]).sum();
            places.iter().map(caged).collect()
        })
    }

    /// How far the wind moves the surface that this cage holds.
    pub fn moves(&self, cage: &Cage) -> f64 {
        let points = probes(cage).0;
        let calm = bytemuck::Zeroable::zeroed();
        self.worst(&points, |trial| {
            self.swayed(trial, &DeformingCopy { wind: calm, ..trial.copy }, 1.0, &points)
        })
    }
}
