//! Levels of detail and tolerances in wind, checked by what rays from the camera meet.

use super::fixtures::{compile, difference, render_frame, render_frames, uncooked};
use super::limbs::legs;
use crate::asset::{Binding, JointTerm};
use crate::compile::CompiledScene;
use crate::device::Device;
use crate::renderer::Renderer;
use crate::scene::{Mode, Scene};
use crate::validate::{PixelError, PixelErrors};
use std::collections::BTreeSet;

fn prepared(text: &str) -> Scene {
    super::fixtures::prepared(uncooked(text, &[("legs", legs())]))
}

/// Trees from the camera to the horizon, in three stands, and one behind it.
fn avenue(lod: f64) -> Scene {
    let stand = |z: i32, count: u32, side: u32| {
        format!(
            "{{ asset = 'tree', count = {count}, area = [{side}, {side}], position = [0, 0, {z}], wind.strength = 0.1 }}"
        )
    };
    let stands =
        [stand(-20, 10, 20), stand(-130, 500, 160), stand(-2500, 6000, 1500), stand(500, 100, 50)].join(",");
    prepared(&format!(
        "fps = 2
        render = {{ size = [320, 180], spp = 2, bounces = 1, frames = '1-4', lod = {lod} }}
        camera = {{ position = [0, 25, 20], look_at = [0, 5, -80] }}
        environment.color = [1, 1, 1]
        assets.tree = {{ builtin = 'tree', triangles = 3000, grid = [6, 8, 6] }}
        scatter = [{stands}]"
    ))
}

fn errors(device: &Device, shot: &Scene) -> Vec<PixelError> {
    PixelErrors::measure(&mut compile(shot, Mode::Fast), device, &shot.frames).unwrap().errors
}

fn distant_copies_get_coarser_down_to_rigid_and_stray_less_than_allowed(device: &Device) {
    let full = avenue(0.0);
    let shot = avenue(0.5);
    let [counts, all] = [&shot, &full].map(|shot| compile(shot, Mode::Fast).arrangement().counts);
    assert!(
        counts.rigid_instances > 1000 && all.rigid_instances == 0 && counts.tets < all.tets / 10,
        "{counts:?}"
    );
    let coarser: Vec<PixelError> =
        errors(device, &shot).into_iter().filter(|error| error.level > 0).collect();
    assert!(coarser.len() >= 2, "{coarser:?}");
    assert!(coarser.iter().all(|error| (0.05..0.5).contains(&error.max_pixels)), "{coarser:?}");
    let images = render_frames(device, &shot, Mode::Fast, &[1, 3]);
    assert!(images[1] == render_frame(device, &shot, Mode::Fast, 3));
    let truth = render_frame(device, &full, Mode::Fast, 3);
    assert!(difference(&images[1], &truth) < difference(&images[0], &truth));
}

fn a_cage_that_is_shifted_strays_by_the_pixels_that_the_shift_spans(device: &Device) {
    let text = "
        render.size = [200, 100]
        camera = { position = [0, 0, 100], look_at = [0, 0, 0], fov = 2 }
        place = [{ asset = 'legs' }]";
    let mut shot = prepared(text);
    assert!(errors(device, &shot)[0].max_pixels < 0.02);
    let cage = std::sync::Arc::make_mut(shot.models[0].cage.as_mut().unwrap());
    let shifted = JointTerm { offset: glam::Vec3::X * 0.1, ..JointTerm::plain(0, 1.0) };
    cage.binding = Binding::of_terms(cage.vertices.iter().map(|_| [shifted]));
    let found = errors(device, &shot).remove(0);
    // The picture is 100 pixels high.
    let view_height = 200.0 * 1_f64.to_radians().tan();
    let expected = 0.1 * 100.0 / view_height;
    for pixels in [found.rms_pixels, found.max_pixels] {
        assert!((pixels - expected).abs() < 0.01, "{found:?}");
    }
}

/// Trees that the camera comes down to, in a shot whose only frame of its own is the first.
const FLY_IN: &str = "
    render = { size = [48, 48], spp = 1, bounces = 0 }
    camera.look_at = [0, 4, 0]
    camera.key = [{ frame = 1, position = [0, 900, 9000] }, { frame = 64, position = [0, 900, 8000] }, { frame = 100, position = [0, 5, 25] }]
    environment.color = [1, 1, 1]
    assets.tree = { builtin = 'tree', triangles = 1000, grid = [6, 8, 6] }
    scatter = [{ asset = 'tree', count = 120, area = [30, 30], wind.strength = 0.3 }]";

fn renderer_of(text: &str, device: &Device) -> Renderer {
    let compiled = CompiledScene::new(uncooked(text, &[]), Mode::Fast.into(), &Default::default()).unwrap();
    Renderer::new(compiled, device.clone())
}

fn a_frame_beyond_the_shots_own_gets_its_levels_whatever_was_rendered_before(device: &Device) {
    let mut in_turn = renderer_of(FLY_IN, device);
    let first = in_turn.render(1).unwrap().image;
    assert!(in_turn.scene().copies.iter().all(|copy| copy.level > 0));
    let last = in_turn.render(100).unwrap().image;
    assert!(in_turn.scene().copies.iter().all(|copy| copy.level == 0));
    assert!(in_turn.render(1).unwrap().image == first);

    // A task that starts at that frame never has the first frame's levels.
    let mut scene = uncooked(FLY_IN, &[]);
    scene.enter_block(scene.blocks().of(100));
    let compiled = CompiledScene::new(scene, Mode::Fast.into(), &Default::default()).unwrap();
    assert!(Renderer::new(compiled, device.clone()).render(100).unwrap().image == last);
}

on_each_device!(
    a_frame_beyond_the_shots_own_gets_its_levels_whatever_was_rendered_before,
    distant_copies_get_coarser_down_to_rigid_and_stray_less_than_allowed,
    a_cage_that_is_shifted_strays_by_the_pixels_that_the_shift_spans,
);

#[test]
fn a_distant_crowd_gets_coarser_fitted_cages_and_exact_mode_none() {
    let text = "
        render = { size = [640, 360], frames = '1-24' }
        camera = { position = [0, 10, 0], look_at = [0, 0, -60] }
        scatter = [{ asset = 'legs', count = 1500, area = [60, 120], position = [0, 0, -70], time_offset = [0, 2] }]";
    let mut shot = uncooked(text, &[("legs", legs())]);
    shot.models[0].recipe.tolerance = Some(0.001);
    let exact = CompiledScene::new(shot.clone(), Mode::Exact.into(), &Default::default()).unwrap();
    assert!(exact.scene().copies.iter().all(|copy| copy.level == 0));
    let shot = super::fixtures::prepared(shot);
    assert!(shot.copies.iter().map(|copy| copy.level).collect::<BTreeSet<_>>().len() >= 2);
    let found = errors(&Device::cpu(), &shot);
    assert!(found.iter().all(|error| error.max_pixels < 0.5), "{found:?}");
}

#[test]
fn a_tolerance_in_wind_is_met_with_no_more_tets_than_it_needs() {
    for (asset, keys) in [("tree", "triangles = 3000,"), ("creature", "triangles = 1000,")] {
        let tets = [0.01, 0.004].map(|tolerance| {
            let shot = prepared(&format!(
                "fps = 2
                render = {{ size = [200, 200], frames = '1-16', lod = 0 }}
                assets.it = {{ builtin = '{asset}', {keys} tolerance = {tolerance} }}
                place = [{{ asset = 'it', wind.strength = 0.6 }}]"
            ));
            let (centre, radius) = shot.bounding_sphere(&shot.copies.get(0));
            let diagonal = shot.models[0].asset.deformable().extent().size().length();
            let distance = shot.locate(&shot.camera.mount, 0.0).translation.distance(centre);
            let allowed = tolerance * diagonal / shot.view(0.0).pixel_size(distance - radius / 2.0);
            let found = errors(&Device::cpu(), &shot)[0].max_pixels;
            assert!((0.2 * allowed..allowed).contains(&found), "{asset}: {found} of {allowed}");
            shot.models[0].cage.as_ref().unwrap().tets.len()
        });
        assert!(tets[0] < tets[1], "{tets:?}");
    }
}

/// Checks that some copies have coarser levels at first, and that none strays too far in a later frame.
#[track_caller]
fn assert_levels_hold(text: &str, frame: i32) {
    let mut compiled = renderer_of(text, &Device::cpu()).into_compiled();
    assert!(compiled.scene().copies.iter().any(|copy| copy.level > 0));
    let found = PixelErrors::measure(&mut compiled, &Device::cpu(), &[frame]).unwrap().errors;
    assert!(found.iter().any(|error| error.samples > 100), "{found:?}");
    assert!(found.iter().all(|error| error.level == 0 || error.max_pixels < 0.5), "{found:?}");
}

#[test]
fn levels_hold_where_the_camera_comes_close_after_the_shots_own_frames() {
    assert_levels_hold(FLY_IN, 100);
}

#[test]
fn levels_hold_where_walkers_come_close_after_the_shots_own_frames() {
    let text = "
        render.size = [48, 48]
        camera = { position = [0, 2, 12], look_at = [0, 1, 0] }
        assets.deer = { builtin = 'creature', triangles = 500, tets = 300 }
        scatter = [{ asset = 'deer', count = 150, area = [8, 8], position = [0, 0, -2400], heading = 0, pace = 24 }]";
    assert_levels_hold(text, 2401);
}

#[test]
fn levels_hold_in_a_cut_of_one_frame_in_a_long_shot_and_in_a_gap_among_its_frames() {
    let far = "position = [0, 900, 9000]";
    let cut = FLY_IN
        .replace("frame = 64", "frame = 99")
        .replace("25] }", &format!("25] }}, {{ frame = 101, {far} }}"));
    for frames in ["1-1000", "1,1000"] {
        let scene = prepared(&cut.replace("spp = 1", &format!("frames = '{frames}'")));
        let at_the_cut = prepared(&cut.replace("spp = 1", "frames = '100'"));
        let levels = |scene: &Scene| Vec::from_iter(scene.copies.iter().map(|copy| copy.level));
        assert!(levels(&at_the_cut).contains(&0));
        assert_eq!(levels(&scene), levels(&at_the_cut), "{frames}");
    }
}
