//! The power of validation: cracks of known widths are planted in cooked cages, and must be found.
//!
//! A width is a share of the cage's voxel. docs/validation.md publishes the widths that are asserted here.

use super::fixtures::{ball, compile, matte};
use super::seams::tortured;
use crate::cook::{Cage, LATTICE_STEPS};
use crate::device::Device;
use crate::layout::Seam;
use crate::prepare::TraceOptions;
use crate::random::Random;
use crate::scene::{Mode, Scene};
use crate::validate::{CagedShape, RayPlan, ValidationOptions};
use glam::Vec3;
use std::sync::Arc;

/// How many cracks of one width are planted, each alone, and each at another seam.
const TRIALS: usize = 50;
const QUICK_TRIALS: usize = 5;
/// A fragment must be this many times as high as a crack is wide, to have room for it.
const LEAST_HEIGHT: f64 = 2.0;

/// A ball in the built-in bends, twists and crushes, with the seams of its sound cage.
struct Specimen {
    shot: Scene,
    seams: Vec<Seam>,
}

/// Draws the two ends of a seam towards its fragment's third corner, by this share of the way.
fn open_seam(cage: &mut Cage, seam: &Seam, share: f64) {
    let micro_mesh = &mut cage.meshes[seam.tet as usize];
    let place_of =
        |local: Vec3| micro_mesh.vertices.iter().position(|&vertex| vertex == local).unwrap() as u32;
    let [from, to, apex] = [seam.from, seam.to, seam.apex].map(place_of);
    let mut fragments = micro_mesh.fragments.iter_mut();
    let fragment =
        fragments.find(|fragment| [from, to, apex].iter().all(|end| fragment.corners.contains(end)));
    for corner in fragment.unwrap().corners.iter_mut().filter(|corner| **corner != apex) {
        let moved = micro_mesh.vertices[*corner as usize].as_dvec3().lerp(seam.apex.as_dvec3(), share);
        *corner = micro_mesh.vertices.len() as u32;
        micro_mesh.vertices.push(((moved * LATTICE_STEPS as f64).round() / LATTICE_STEPS as f64).as_vec3());
    }
}

impl Specimen {
    /// Its radius is one, and the camera stands this far away.
    fn at(distance: f64) -> Self {
        let shot = tortured(ball(2_000, matte(0.5)), 0.0, distance);
        let seams = CagedShape::all(&compile(&shot, Mode::Strict)).next().unwrap().seams().to_vec();
        Self { shot, seams }
    }

    fn plan(&self, rays: u64, seed: usize) -> RayPlan {
        let frames = self.shot.frames.to_vec();
        RayPlan { frames, rays, aimed: ValidationOptions::DEFAULT_AIMED, seed: seed as u64 }
    }

    fn random_seams(&self) -> impl Iterator<Item = &Seam> {
        let mut random = Random::new(1, 0);
        std::iter::repeat_with(move || &self.seams[random.below(self.seams.len())])
    }

    /// Its shot again and again, each time with one crack of this width.
    fn cracked(&self, width: f64) -> impl Iterator<Item = Scene> {
        let with_crack = move |seam: &Seam| {
            let mut shot = self.shot.clone();
            let cage = Arc::make_mut(shot.models[0].cage.as_mut().unwrap());
            let to_rest = cage.rest_map(seam.tet as usize);
            let [along, across] =
                [seam.to, seam.apex].map(|end| to_rest.transform_vector3((end - seam.from).as_dvec3()));
            let height = across.reject_from(along).length() / cage.voxel.max_element();
            (height > LEAST_HEIGHT * width).then(|| open_seam(cage, seam, width / height))?;
            Some(shot)
        };
        self.random_seams().filter_map(with_crack)
    }

    /// In how many trials a CPU's default number of rays finds a crack whose width is two to this power. They are
    /// not told where it is.
    fn found_by_rays(&self, device: &Device, exponent: i32, trials: usize) -> usize {
        let is_found = |(trial, shot): &(usize, Scene)| {
            let compiled = compile(shot, Mode::Strict);
            let shape = CagedShape::all(&compiled).next().unwrap().with_seams(self.seams.clone());
            shape.leaks(device, &self.plan(ValidationOptions::CPU_RAYS, *trial)).unwrap()
        };
        self.cracked(2.0_f64.powi(exponent)).take(trials).enumerate().filter(is_found).count()
    }
}

#[test]
fn the_structure_shows_every_crack_down_to_the_finest_step_of_a_cage() {
    let specimen = Specimen::at(4.0);
    for exponent in [-6, -15, -24] {
        for shot in specimen.cracked(2.0_f64.powi(exponent)).take(TRIALS) {
            let compiled = compile(&shot, Mode::Strict);
            assert!(CagedShape::all(&compiled).next().unwrap().has_structure_faults(), "2^{exponent}");
        }
    }
}

fn rays_alone_find_cracks_that_are_narrower_than_rounding(device: &Device) {
    assert_eq!(Specimen::at(4.0).found_by_rays(device, -21, QUICK_TRIALS), QUICK_TRIALS);
}

#[test]
#[ignore = "traces a hundred million rays"]
fn rays_alone_find_every_crack_of_the_published_widths() {
    for (distance, exponent) in [(4.0, -24), (100.0, -22), (10_000.0, -16)] {
        assert_eq!(
            Specimen::at(distance).found_by_rays(&Device::cpu(), exponent, TRIALS),
            TRIALS,
            "at {distance}"
        );
    }
}

/// Fast mode clips its overlap from the source, so its finest crack is a seam that has none.
fn one_seam_without_overlap_is_always_found(device: &Device) {
    let specimen = Specimen::at(4.0);
    let compiled = compile(&specimen.shot, TraceOptions { mode: Mode::Fast, epsilon: Some(0.0) });
    let is_found = |&(trial, &seam): &(usize, &Seam)| {
        let shape = CagedShape::all(&compiled).next().unwrap().with_seams(vec![seam]);
        // This is one bundle of rays in each pose.
        shape.leaks(device, &specimen.plan(1, trial)).unwrap()
    };
    let found = specimen.random_seams().take(TRIALS).enumerate().filter(is_found).count();
    assert_eq!(found, TRIALS);
}

on_each_device!(
    rays_alone_find_cracks_that_are_narrower_than_rounding,
    one_seam_without_overlap_is_always_found,
);
