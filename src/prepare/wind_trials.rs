//! Measures how far a cage strays from the wind's own field, in the worst wind on any copy of a model.

use super::deforming_copy;
use crate::asset::{Asset, Extent, Mesh};
use crate::cache::{Cache, Key};
use crate::cook::{Cage, Flexure, corner_weights, spread};
use crate::host_kernels::sway;
use crate::layout::{self, DeformingCopy, WindPhases};
use crate::random::Random;
use crate::scene::{ModelCopy, Selection, SimpleWind, Wind};
use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use rayon::prelude::*;
use std::convert::Infallible;

const TRIALS: usize = 256;
/// The fragments whose corners and centres are compared, unless that leaves a tet fewer than `FRAGMENTS_PER_TET`.
const FRAGMENTS: usize = 2048;
const FRAGMENTS_PER_TET: usize = 3;
/// Both gusts peak this far through their cycles.
const GUST_PEAK: f32 = 0.25;
/// One trial in this many has random gusts, and the others have both at their peak.
const RANDOM_GUST_PERIOD: usize = 4;

/// The wind's field, which every error that is kept in the cache depends on.
const WIND_SOURCE: &[u8] = include_bytes!("../../kernels/deform/wind.h");

/// A copy at a random moment of its sway.
#[derive(Clone)]
struct Trial {
    copy: DeformingCopy,
    phases: WindPhases,
    /// The factor that takes its lengths back to the mesh's units.
    to_mesh_units: f32,
}

/// Moments of the strongest wind on a model's copies, at which errors are measured.
#[derive(Clone)]
pub struct WindTrials {
    extent: Extent,
    strongest: f64,
    trials: Vec<Trial>,
    /// The hash of all that the trials move points by.
    key: Key,
    cache: Cache,
    /// The mesh's curves, with no triangles and no motion.
    curves: Mesh,
    /// Whether a physical wind stirs those on any copy.
    stirs: bool,
}

/// A point as a cage moves it: by the corners of its tet, with these weights.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct CagedPoint {
    corners: [u32; 4],
    weights: [f32; 4],
}

/// Points spread over the surface and the curves in a cage: at rest, and as the cage holds them.
fn surface_points(cage: &Cage, mesh: &Mesh) -> (Vec<Vec3>, Vec<CagedPoint>) {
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
    for arc in spread(&cage.arcs, per_tet * cage.curve_tets.len()) {
        let line = mesh.segments[arc.segment as usize].centre_line(&mesh.positions);
        let to_local = cage.rest_map(arc.tet as usize).inverse();
        let [from, to] = arc.parameters();
        for point in [from, from.midpoint(to), to].map(|u| line.at(u)) {
            at_rest.push(point.as_vec3());
            let weights = corner_weights(to_local.transform_point3(point).as_vec3());
            caged.push(CagedPoint { corners: cage.tets[arc.tet as usize], weights });
        }
    }
    (at_rest, caged)
}

impl WindTrials {
    pub fn new(asset: &Asset, selection: Selection, cache: &Cache) -> Self {
        let Selection { copies, indices } = selection;
        let is_windy = |&index: &u32| copies.template(index as usize).simple_wind().is_some();
        let windy: Vec<u32> = indices.par_iter().copied().filter(is_windy).collect();
        let winds = selection.templates().filter_map(ModelCopy::simple_wind);
        let strongest = winds.map(|wind| wind.strength).reduce(|| 0.0, f64::max);
        let mesh = asset.deformable();
        let extent = mesh.extent();
        let stirs = mesh.has_curves() && selection.templates().any(|copy| copy.physical_wind().is_some());
        let curves = match mesh.has_curves() && (stirs || !windy.is_empty()) {
            true => {
                Mesh { positions: mesh.positions.clone(), segments: mesh.segments.clone(), ..Mesh::default() }
            }
            false => Mesh::default(),
        };

        // A squat copy spans the most waves, and must not be missed among the others.
        let squatness = |copy: &ModelCopy| copy.scale() / copy.transform.matrix3.y_axis.length();
        let mut tried = spread(&windy, TRIALS / 2);
        let by_squatness = windy.par_iter().map(|&index| (squatness(&copies.get(index as usize)), index));
        tried.extend(by_squatness.max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, index)| index));

        let mut random = Random::new(0, 0);
        let mut phase = || random.uniform() as f32;
        let mut trials = Vec::new();
        for (&index, number) in tried.iter().cycle().zip(0..TRIALS) {
            let copy = copies.get(index as usize);
            let sway = [phase(), phase(), phase()];
            let gust = if number % RANDOM_GUST_PERIOD == 0 { [phase(), phase()] } else { [GUST_PEAK; 2] };
            let wind =
                copy.simple_wind().map(|wind| Wind::Simple(SimpleWind { strength: strongest, ..wind }));
            let in_strongest = ModelCopy { wind, ..ModelCopy::clone(&copy) };
            trials.push(Trial {
                copy: deforming_copy(&in_strongest, copy.transform, extent),
                phases: WindPhases { gust, sway },
                to_mesh_units: copy.scale().recip() as f32,
            });
        }
        let key = trials
            .iter()
            .fold(Key::new().with(WIND_SOURCE).with(&[extent.low, extent.high]), |key, trial| {
                key.with(&[trial.copy]).with(&[trial.phases]).with(&[trial.to_mesh_units])
            });
        Self { extent, strongest, trials, key, cache: cache.clone(), curves, stirs }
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
        if self.stirs && copy.physical_wind().is_some() {
            return 1.0;
        }
        copy.simple_wind().filter(|_| self.blows()).map_or(0.0, |wind| wind.strength / self.strongest)
    }

    fn swayed(&self, copy: &DeformingCopy, phases: &WindPhases, ripple: f32, points: &[Vec3]) -> Vec<Vec3> {
        let mut points = points.to_vec();
        sway(copy, self.extent, phases, ripple, &mut points);
        points
    }

    /// The greatest distance, in the mesh's units, between the truly swayed points and those that `shown` gives.
    ///
    /// `key` must add to the trials' own all that `shown` depends on.
    fn greatest_error(&self, points: &[Vec3], key: Key, shown: impl Fn(&Trial) -> Vec<Vec3> + Sync) -> f64 {
        if self.trials.is_empty() {
            return 0.0;
        }
        let of_trial = |trial: &Trial| {
            let truth = self.swayed(&trial.copy, &trial.phases, 1.0, points);
            let errors = truth.into_iter().zip(shown(trial)).map(|(truth, shown)| truth.distance(shown));
            errors.fold(0.0, f32::max) * trial.to_mesh_units
        };
        let measure = || Ok::<f32, Infallible>(self.trials.par_iter().map(of_trial).reduce(|| 0.0, f32::max));
        let Ok(error) = self.cache.get_or_make("wind", &key.with(points), measure);
        error.into()
    }

    /// How far the surface strays in a cage that follows this much of the wind's ripple.
    pub fn cage_error(&self, cage: &Cage, ripple: f32) -> f64 {
        let of_stirring = if self.stirs { Flexure::new(&self.curves).of_cage(cage).error } else { 0.0 };
        if self.trials.is_empty() {
            return of_stirring;
        }
        of_stirring.max(self.simple_error(cage, ripple))
    }

    fn simple_error(&self, cage: &Cage, ripple: f32) -> f64 {
        let (at_rest, caged) = surface_points(cage, &self.curves);
        let vertices: Vec<Vec3> = cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect();
        let key = self.key.clone().with(b"caged").with(&vertices).with(&caged).with(&[ripple]);
        self.greatest_error(&at_rest, key, |trial| {
            let posed = self.swayed(&trial.copy, &trial.phases, ripple, &vertices);
            let position = |CagedPoint { corners, weights }: &CagedPoint| {
                (0..4).map(|corner| posed[corners[corner] as usize] * weights[corner]).sum()
            };
            caged.iter().map(position).collect()
        })
    }

    /// How far the wind moves the surface that this cage holds.
    pub fn greatest_sway(&self, cage: &Cage) -> f64 {
        let of_stirring = if self.stirs { Flexure::new(&self.curves).greatest_sway() } else { 0.0 };
        if self.trials.is_empty() {
            return of_stirring;
        }
        let (at_rest, _) = surface_points(cage, &self.curves);
        let of_simple_wind = self.greatest_error(&at_rest, self.key.clone().with(b"becalmed"), |trial| {
            let becalmed = DeformingCopy { wind: layout::Wind::zeroed(), ..trial.copy };
            self.swayed(&becalmed, &trial.phases, 1.0, &at_rest)
        });
        of_stirring.max(of_simple_wind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Context;
    use crate::tests::fixtures::{ball, matte, shot};

    /// Three errors of a ball that is placed with these keys, and has a cage of this many cells a side.
    fn errors(keys: &str, cells: u32, cache: &Cache) -> [f64; 3] {
        let scene =
            shot(&format!("place = [{{ asset = 'ball', {keys} }}]"), &[("ball", ball(200, matte(0.5)))]);
        let model = &scene.models[0];
        let cage = model.cut_cage(&crate::cook::Resolution::Longest(cells).into(), None).unwrap();
        let wind = WindTrials::new(&model.asset, scene.copies.select(&[0]), cache);
        [wind.cage_error(&cage, 1.0), wind.cage_error(&cage, 0.0), wind.greatest_sway(&cage)]
    }

    #[test]
    fn errors_from_the_cache_are_those_of_this_wind_and_this_cage() {
        let folder = tempfile::tempdir().unwrap();
        let no_cache = Context::default().cache;
        let cache = no_cache.clone().moved_to(Some(folder.path().into()));
        let cases = [
            ("wind = { strength = 0.1 }", 2),
            ("wind = { strength = 0.1 }", 3),
            ("wind = { strength = 0.2 }", 2),
            ("wind = { strength = 0.1, gust_speed = 90 }", 2),
            ("wind = { strength = 0.1 }, scale = [1, 0.2, 1]", 2),
            ("wind = { strength = 0.1 }, rotation = 40", 2),
        ];
        for (keys, cells) in cases.into_iter().chain(cases) {
            assert_eq!(errors(keys, cells, &cache), errors(keys, cells, &no_cache), "{keys}");
        }
        let entries = Vec::from_iter(folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
        assert_eq!(entries.len(), 3 * cases.len());

        // With one entry in the place of every other, all errors are that one's. So none was measured again.
        let one = std::fs::read(&entries[0]).unwrap();
        entries.iter().for_each(|entry| std::fs::write(entry, &one).unwrap());
        let [rippling, calm, sway] = errors(cases[0].0, cases[0].1, &cache);
        assert!(rippling == calm && calm == sway);
    }
}
