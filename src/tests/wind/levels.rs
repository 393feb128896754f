//! Cages follow the branches, every level stays within its pixels, and any frame renders alone.

use super::{stalk, two_stalks};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::scene::{EXACT_LEVEL, Mode, Pass, PassSet, Scene, Size};
use crate::tests::fixtures::{
    CAGED_MODES, channel, compile, difference, prepared, render_frame, render_frames, uncooked,
};
use crate::tests::limbs::legs;
use crate::tests::seams::{assert_sound, validate};
use crate::tests::splats::cloud;
use crate::validate::{PixelError, PixelErrors};
use crate::warnings::WarningKind;

fn errors(device: &Device, shot: &Scene) -> Vec<PixelError> {
    PixelErrors::measure(&mut compile(shot, Mode::Fast), device, &shot.frames).unwrap().errors
}

/// Trees from the camera to the horizon, with these further keys of `render`.
fn avenue(render: &str) -> Scene {
    let stand = |z: i32, count: u32, side: u32| {
        format!(
            "{{ asset = 'tree', count = {count}, area = [{side}, {side}], position = [0, 0, {z}], wind = true }}"
        )
    };
    let stands = [stand(-20, 6, 20), stand(-300, 400, 300), stand(-2500, 4000, 1500)].join(",");
    let text = format!(
        "fps = 2
        render = {{ size = [240, 135], spp = 2, bounces = 1, frames = '1-4', {render} }}
        camera = {{ position = [0, 25, 20], look_at = [0, 5, -80] }}
        environment.color = [1, 1, 1]
        wind = {{ speed = 14, flutter = 0.2 }}
        assets.tree = {{ builtin = 'tree', triangles = 14000 }}
        scatter = [{stands}]"
    );
    uncooked(&text, &[])
}

fn the_nearest_plants_are_exact_and_all_others_stay_within_their_pixels(device: &Device) {
    let shot = prepared(avenue("shutter = 0.5"));
    assert!(shot.copies.iter().take(6).all(|copy| copy.level == EXACT_LEVEL));
    let counts = compile(&shot, Mode::Fast).arrangement().counts;
    assert!(counts.rigid_instances > 1000 && counts.tets > 0, "{counts:?}");
    let errors = errors(device, &shot);
    assert!(
        errors.len() >= 2 && errors.iter().all(|error| (0.01..0.5).contains(&error.max_pixels)),
        "{errors:?}"
    );

    let images = render_frames(device, &shot, Mode::Fast, &[1, 3]);
    assert!(images[1] == render_frame(device, &shot, Mode::Fast, 3));
    assert!(images[0] != images[1]);
}

#[test]
fn a_cap_on_memory_goes_to_the_nearest_plants_and_its_cost_is_told() {
    let context = Context::default();
    let shot = CompiledScene::new(avenue("exact_memory = 1.2"), TraceOptions::default(), &context)
        .unwrap()
        .into_scene();
    let spent = shot.level_memory;
    assert!(spent.copies == 3 && spent.bytes <= 1_200_000 && spent.refused_copies >= 3, "{spent:?}");
    assert_eq!(shot.copies.iter().take(6).filter(|copy| copy.level == EXACT_LEVEL).count(), 3);

    let [warning] = &context.warnings.omissions()[..] else { panic!("there is one warning") };
    let message = format!("{} plants, by up to {:.2} pixels", spent.refused_copies, spent.refused_pixels);
    assert!(warning.kind == WarningKind::Approximated && warning.message.contains(&message), "{warning:?}");
    let worst = errors(&Device::cpu(), &shot)[0].max_pixels;
    assert!((0.1 * spent.refused_pixels..spent.refused_pixels).contains(&worst), "{worst} {spent:?}");
}

#[test]
fn a_cap_on_cages_lets_distant_plants_stray_as_far_as_its_warning_says() {
    let tets = |shot: &Scene| compile(shot, Mode::Fast).arrangement().counts.tets;
    let context = Context::default();
    let capped = CompiledScene::new(avenue("cage_memory = 0.3"), TraceOptions::default(), &context)
        .unwrap()
        .into_scene();
    assert!(tets(&capped) < tets(&prepared(avenue(""))) / 2);

    let allowed = capped.level_memory.pixels_allowed;
    let message = format!("distant plants, by up to {allowed:.2} pixels");
    assert!(context.warnings.omissions().iter().any(|warning| warning.message.contains(&message)));
    let worst = errors(&Device::cpu(), &capped).iter().map(|error| error.max_pixels).fold(0.0, f64::max);
    assert!(allowed > 0.5 && (0.1 * allowed..allowed).contains(&worst), "{worst} {allowed}");
}

/// One copy of an asset from close by, with no levels of detail. A pixel there is 0.005 units.
fn close_up(asset: crate::asset::Asset, wind: &str, more: &str) -> Scene {
    let text = format!(
        "fps = 3
        render = {{ size = [400, 400], spp = 1, bounces = 1, frames = '1-8', lod = 0 }}
        camera = {{ position = [0, 0.5, 4], look_at = [0, 0.5, 0], fov = 28.07 }}
        environment.color = [1, 1, 1]
        place = [{{ asset = 'it', wind = {wind} }}, {more}]
        assets.ball = {{ builtin = 'sphere', triangles = 50 }}"
    );
    uncooked(&text, &[("it", asset)])
}

fn two_stems_in_one_voxel_swing_apart_within_the_tolerance(device: &Device) {
    let mut shot = close_up(two_stalks(), "{ speed = 10 }", "");
    let model = shot.models.iter_mut().find(|model| model.name == "it").unwrap();
    model.recipe.tolerance = Some(0.004);
    let shot = prepared(shot);
    // One uniform cage around both would have to be finer than the gap between them.
    assert!(compile(&shot, Mode::Fast).arrangement().counts.tets < 600);
    let worst = errors(device, &shot)[0].max_pixels;
    assert!((0.05..0.004 / 0.005 * 1.1).contains(&worst), "{worst}");
}

#[test]
fn a_cage_follows_a_stem_that_is_pushed() {
    let walker = "{ asset = 'ball', scale = 0.2, position = [0.1, 0.2, -0.5], heading = 0, pace = 2, push = true, visible.camera = false }";
    let shot = prepared(close_up(stalk(), "{ speed = 0 }", walker));
    assert!(errors(&Device::cpu(), &shot)[0].max_pixels < 2.0);
    let images = render_frames(&Device::cpu(), &shot, Mode::Fast, &[1, 4]);
    assert!(images[0] != images[1]);
}

fn a_model_with_a_clip_plays_it_in_the_wind(device: &Device) {
    let [windy, calm] = ["{ speed = 20 }", "{ speed = 0 }"].map(|wind| {
        let mut shot = close_up(legs(), wind, "");
        shot.settings.size = Size { width: 64, height: 64 };
        shot.settings.samples = 4;
        prepared(shot)
    });
    let [caged, exact] = [Mode::Fast, Mode::Exact].map(|mode| render_frame(device, &windy, mode, 2));
    let blown = difference(&exact, &render_frame(device, &calm, Mode::Exact, 2));
    assert!(difference(&caged, &exact) < 0.6 * blown, "{} {blown}", difference(&caged, &exact));
}

#[test]
fn a_rigged_model_with_no_clip_gets_a_cage_that_follows_its_skeleton() {
    let mut rigged = legs();
    rigged.rig.clips.clear();
    let shot = prepared(close_up(rigged, "{ speed = 8 }", ""));
    let model = shot.models.iter().find(|model| model.name == "it").unwrap();
    assert!(model.asset.deforming.is_none() && !model.plant.as_ref().unwrap().levels.is_empty());
    let level = &model.plant.as_ref().unwrap().levels[0];
    let worst = errors(&Device::cpu(), &shot)[0].max_pixels;
    let measured = level.wind_error / 0.005;
    assert!((0.2 * measured..measured).contains(&worst) && level.wind_error < 0.1, "{worst} {measured}");
}

fn motion_vectors_follow_a_stem(device: &Device) {
    // From 4 units away with this lens, a unit is 200 pixels.
    let mut shot = close_up(stalk(), "{ speed = 6, turbulence = 0.5 }", "");
    shot.settings.aovs = PassSet::of(&[Pass::Motion, Pass::Position]);
    let shot = prepared(shot);
    let [now, next] = render_frames(device, &shot, Mode::Exact, &[2, 3]).try_into().ok().unwrap();
    let top_of = |image| channel(image, "P.Y").iter().position(|&height| height > 0.0).unwrap();
    let moved = (top_of(&next) % 400) as f32 - (top_of(&now) % 400) as f32;
    let told = channel(&now, "forward.u")[top_of(&now)];
    assert!(moved.abs() > 5.0 && (told - moved).abs() < 3.0, "{told} {moved}");
}

fn leaves_that_a_cage_holds_still_shimmer_as_exact_ones_turn(device: &Device) {
    let normals = |flutter: f64, mode: Mode| {
        let text = format!(
            "render = {{ size = [64, 64], spp = 1, bounces = 1, lod = 0, aov = ['normal'] }}
            wind = {{ speed = 10, turbulence = 0, stiffness = 1000, flutter = {flutter} }}
            assets.tree = {{ builtin = 'tree', triangles = 1500 }}
            place = [{{ asset = 'tree', wind = true }}]"
        );
        channel(&render_frame(device, &prepared(uncooked(&text, &[])), mode, 5), "N.X").to_vec()
    };
    let still = normals(0.0, Mode::Fast);
    let [caged, exact] = [Mode::Fast, Mode::Exact].map(|mode| normals(0.2, mode));
    // The median leaves out the pixels in which an exact leaf has moved aside.
    let median_gap = |a: &[f32], b: &[f32]| {
        let mut gaps =
            Vec::from_iter(a.iter().zip(b).filter(|(a, _)| **a != 0.0).map(|(a, b)| (a - b).abs()));
        gaps.sort_by(f32::total_cmp);
        gaps[gaps.len() / 2]
    };
    let (turned, missed) = (median_gap(&caged, &still), median_gap(&caged, &exact));
    assert!(turned > 0.005 && missed < 0.5 * turned, "{turned} {missed}");
}

fn splats_bend_alike_in_every_mode(device: &Device) {
    let [windy, calm] = ["{ speed = 10, flutter = 0 }", "{ speed = 0 }"].map(|wind| {
        let mut shot = close_up(cloud(150), wind, "");
        shot.settings.size = Size { width: 48, height: 48 };
        prepared(shot)
    });
    let exact = render_frame(device, &windy, Mode::Exact, 2);
    let blown = difference(&exact, &render_frame(device, &calm, Mode::Exact, 2));
    for mode in CAGED_MODES {
        let missed = difference(&render_frame(device, &windy, mode, 2), &exact);
        assert!(missed < 0.5 * blown, "{mode:?}: {missed} {blown}");
    }
}

fn cages_stay_closed_in_a_gale(device: &Device) {
    let text = "
        render = { frames = '1-8', lod = 0 }
        assets.tree = { builtin = 'tree', triangles = 14000 }
        assets.grass = { builtin = 'grass', triangles = 1200 }
        place = [{ asset = 'tree', wind.speed = 35 }, { asset = 'grass', wind.speed = 35 }]";
    let shot = prepared(uncooked(text, &[]));
    for mode in CAGED_MODES {
        assert_sound(&validate(device, &shot, mode.into(), 100_000));
    }
}

on_each_device!(
    the_nearest_plants_are_exact_and_all_others_stay_within_their_pixels,
    two_stems_in_one_voxel_swing_apart_within_the_tolerance,
    a_model_with_a_clip_plays_it_in_the_wind,
    motion_vectors_follow_a_stem,
    leaves_that_a_cage_holds_still_shimmer_as_exact_ones_turn,
    splats_bend_alike_in_every_mode,
    cages_stay_closed_in_a_gale,
);
