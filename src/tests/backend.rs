//! A back end refuses any call that would make its kernels read or write out of bounds.

use super::fixtures::{Loaded, compile, ray_query};
use super::motion::grove;
use crate::compile::IsolatedShape;
use crate::device::{Device, Rows, Samples, SeamTest};
use crate::error::{Error, Result};
use crate::layout::{NONE, RayQuery, Seam, TRACE_ANY, TRACE_REFERENCE, TRACE_SOURCE};
use crate::renderer::Worker;
use crate::scene::Mode;
use glam::{Vec3, Vec4};

const ALL_ROWS: Rows = Rows { first: 0, step: 1 };
const SEAM_TEST: SeamTest = SeamTest { bundles: 1, seed: 0, is_closed: false, aimed: 0.75 };

fn one_sample(rows: Rows) -> Samples {
    Samples { numbers: 0..1, seed: 0, rows }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    assert!(matches!(&outcome, Err(Error::Bug(cause)) if cause.contains(words)), "{:?}", outcome.err());
}

fn calls_out_of_order_are_refused(device: &Device) {
    assert_refused(device.backend().unwrap().add_samples(one_sample(ALL_ROWS)), "before it had a scene");
    let mut loaded = Loaded::new(device, &grove(0.0), Mode::Fast);
    let backend = &mut loaded.worker.backend;
    assert_refused(backend.add_samples(one_sample(ALL_ROWS)), "before its pose was whole");
    assert_refused(backend.film(), "before it had one");
    assert_refused(backend.take_film(), "before it had one");
    assert_refused(backend.set_pose(&compile(&grove(0.0), Mode::Fast).pose(0.0)), "a pose of another scene");

    // Locating moves the vertices away from the BVHs.
    let pose = loaded.pose_at(0.0);
    let backend = &mut loaded.worker.backend;
    assert_refused(backend.test_seams(SEAM_TEST), "before it had any");
    let rays = backend.ray_list(0).unwrap();
    backend.trace_and_locate(rays, &mut std::iter::once(pose)).unwrap();
    assert_refused(backend.trace(&[]), "before its pose was whole");
}

fn arguments_that_do_not_suit_the_scene_are_refused(device: &Device) {
    let mut loaded = Loaded::new(device, &grove(0.0), Mode::Fast);
    loaded.pose_at(0.0);
    let down = ray_query(Vec3::ZERO, Vec3::NEG_Y, 0);
    let hit = loaded.trace(&[down])[0];
    assert!(hit.copy != NONE);

    let backend = &mut loaded.worker.backend;
    for rows in [Rows { first: 0, step: 0 }, Rows { first: 2, step: 2 }, Rows { first: 32, step: 40 }] {
        assert_refused(backend.add_samples(one_sample(rows)), "rows that the frame does not have");
    }
    assert_refused(backend.restore_film(ALL_ROWS, &[Vec4::ZERO; 7]), "the sums of another film");
    assert_refused(backend.trace(&[RayQuery { options: TRACE_REFERENCE, ..down }]), "cannot be traced with");
    for options in [TRACE_ANY, TRACE_SOURCE, TRACE_REFERENCE] {
        let written = backend.ray_list(1).unwrap().write(0, &[RayQuery { options, ..down }]);
        assert_refused(written, "could not be located");
    }
    let strays = device.backend().unwrap().ray_list(1).unwrap();
    assert_refused(backend.trace_and_locate(strays, &mut std::iter::empty()), "the rays of another device");
    assert_refused(backend.load_seams(&[], &[]), "not an isolated shape");
}

fn the_seams_of_another_cage_are_refused(device: &Device) {
    let whole = compile(&grove(0.0), Mode::Fast);
    let shapes = &whole.arrangement().shapes;
    let caged = shapes.iter().position(|shape| shape.cage.is_some()).unwrap();
    let borders = vec![0; shapes[caged].mesh(whole.scene()).triangles.len()];
    let mut worker = Worker::load(device, IsolatedShape::new(&whole, caged, 0.0, false).compiled()).unwrap();
    let seam = Seam { to: Vec3::X, ..bytemuck::Zeroable::zeroed() };
    worker.backend.load_seams(&[seam], &borders).unwrap();
    for stray in [
        Seam { tet: 1 << 30, ..seam },
        Seam { partner_tet: 1 << 30, ..seam },
        Seam { source: 1 << 30, ..seam },
    ] {
        assert_refused(worker.backend.load_seams(&[stray], &borders), "another cage");
    }
    assert_refused(worker.backend.load_seams(&[seam], &borders[1..]), "another cage");
    assert_refused(worker.backend.load_seams(&[], &borders), "another cage");
}

on_each_device!(
    calls_out_of_order_are_refused,
    arguments_that_do_not_suit_the_scene_are_refused,
    the_seams_of_another_cage_are_refused,
);
