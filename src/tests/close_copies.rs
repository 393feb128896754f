//! Copies that are too close for any cage, and tolerances that no cage meets.

use super::fixtures::{render_frame, uncooked};
use super::limbs::{baked, legs, pimple};
use crate::asset::{Asset, Binding, JointTerm};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::cook::{self, Recipe, Resolution};
use crate::device::Device;
use crate::error::Result;
use crate::random::Random;
use crate::scene::{EXACT_LEVEL, ExactLevelFor, Mode, Scene};
use crate::validate::PixelErrors;
use glam::Vec3;

/// Copies at these distances, side by side in the picture.
fn queue(asset: Asset, render_keys: &str) -> Scene {
    let place = |(distance, side): (f64, f64)| {
        format!("{{ asset = 'it', position = [{}, 0, {}] }}", side * distance, -distance)
    };
    let places = [(30.0, 0.1), (4.0, -0.2), (6.0, 0.25), (300.0, 0.04)].map(place).join(", ");
    let text = format!(
        "fps = 3
        camera = {{ position = [0, 0, 0], look_at = [0, 0, -1], fov = 40 }}
        environment.color = [1, 1, 1]
        place = [{places}]
        [render]
        size = [200, 200]
        frames = '1-4'
        spp = 1
        {render_keys}"
    );
    let mut shot = uncooked(&text, &[("it", asset)]);
    shot.models[0].recipe.tolerance = Some(0.015);
    shot
}

/// The compiled shot, and the messages of its warnings.
fn compiled(shot: Scene) -> Result<(CompiledScene, Vec<String>)> {
    let context = Context::default();
    let compiled = CompiledScene::new(shot, Mode::Fast.into(), &context)?;
    Ok((compiled, context.warnings.omissions().into_iter().map(|warning| warning.message).collect()))
}

fn exact_copies(compiled: &CompiledScene) -> Vec<usize> {
    let copies = &compiled.scene().copies;
    (0..copies.len()).filter(|&index| copies.level(index) == EXACT_LEVEL).collect()
}

fn worst_pixels(compiled: &mut CompiledScene, device: &Device) -> f64 {
    let errors = PixelErrors::measure(compiled, device, &[2, 3, 4]).unwrap().errors;
    errors.iter().map(|error| error.max_pixels).fold(0.0, f64::max)
}

fn the_nearest_copies_are_exact_and_the_others_stay_within_their_pixels(device: &Device) {
    for asset in [legs(), baked(&legs())] {
        let (mut caged, _) = compiled(queue(asset.clone(), "lod = 0")).unwrap();
        assert!(exact_copies(&caged).is_empty() && worst_pixels(&mut caged, device) > 0.5);

        let (mut mixed, warnings) = compiled(queue(asset, "")).unwrap();
        assert_eq!((exact_copies(&mixed), warnings), (vec![1, 2], vec![]));
        assert!((0.01..0.5).contains(&worst_pixels(&mut mixed, device)));
    }
}

fn a_close_morph_is_what_exact_mode_draws(device: &Device) {
    let mut shot = queue(pimple(), "shutter = 0.5");
    shot.copies = vec![shot.copies.get(1).into_owned()].into();
    let exact = render_frame(device, &shot, Mode::Exact, 3);
    assert!(render_frame(device, &shot, Mode::Fast, 3) != exact);
    let chosen = compiled(shot).unwrap().0.into_scene();
    for mode in [Mode::Fast, Mode::Strict] {
        assert!(render_frame(device, &chosen, mode, 3) == exact);
    }
}

on_each_device!(
    the_nearest_copies_are_exact_and_the_others_stay_within_their_pixels,
    a_close_morph_is_what_exact_mode_draws
);

#[test]
fn the_cap_goes_to_the_worst_and_a_warning_bounds_the_rest() {
    let (mut capped, warnings) = compiled(queue(legs(), "exact_memory = 0.1")).unwrap();
    assert_eq!(exact_copies(&capped), [1]);
    let bound = capped.scene().level_memory.refused_pixels;
    let message = format!("1 copies, by up to {bound:.2} pixels");
    assert!(warnings.len() == 1 && warnings[0].contains(&message), "{warnings:?}");
    let worst = worst_pixels(&mut capped, &Device::cpu());
    assert!((0.1 * bound..bound).contains(&worst), "{worst} {bound}");
}

#[test]
fn plants_and_other_copies_share_one_cap() {
    let text = "
        render = { size = [4000, 4000], exact_memory = 0.2 }
        camera = { position = [0, 1, 6], look_at = [0, 1, 0] }
        assets.grass = { builtin = 'grass', triangles = 100 }
        scatter = [{ asset = 'it', count = 2, area = [1, 1] }, { asset = 'grass', count = 2, area = [1, 1], wind.speed = 9 }]";
    let (compiled, _) = compiled(uncooked(text, &[("it", legs())])).unwrap();
    assert_eq!((exact_copies(&compiled).len(), compiled.scene().level_memory.refused_copies), (3, 1));
}

#[test]
fn a_fixed_cage_is_kept_unless_the_shot_names_its_exact_memory() {
    let exact_count = |render_keys: &str, change: &dyn Fn(&mut Scene)| {
        let mut shot = queue(baked(&legs()), render_keys);
        change(&mut shot);
        exact_copies(&compiled(shot).unwrap().0).len()
    };
    let grid = |shot: &mut Scene| shot.models[0].set_recipe(Resolution::Cells([2, 4, 1]).into());
    let tets = |shot: &mut Scene| shot.models[0].set_recipe(Recipe { tets: Some(60), ..Recipe::default() });
    let given = |shot: &mut Scene| {
        shot.models[0].cook(&Context::default().cache).unwrap();
        shot.models[0].has_given_cage = true;
    };
    for fix in [&grid as &dyn Fn(&mut Scene), &tets, &given] {
        assert!(exact_count("", fix) == 0 && exact_count("exact_memory = 9", fix) >= 2);
    }
    assert_eq!(exact_count("exact_memory = 9", &|shot| shot.models[0].mode = Some(Mode::Fast)), 0);
    assert_eq!(exact_count("", &|shot| shot.exact_level_for = ExactLevelFor::NoModel), 0);
}

#[test]
fn a_walker_is_exact_only_if_it_is_near_the_camera_at_the_same_time() {
    let exact_count = |x: i32| {
        let text = format!(
            "fps = 1
            render = {{ size = [100, 100], frames = '1-21' }}
            camera = {{ position = [0, 1, 0], look_at = [{x}, 1, 0] }}
            assets.deer = {{ builtin = 'creature', triangles = 300, tolerance = 0.02 }}
            place = [{{ asset = 'deer', position = [{x}, 0, -200], heading = 0, pace = 20 }}]"
        );
        exact_copies(&compiled(uncooked(&text, &[])).unwrap().0).len()
    };
    assert_eq!([3, 100].map(exact_count), [1, 0]);
}

#[test]
fn a_shot_settles_for_the_closest_cage_only_if_exact_copies_make_up_for_it() {
    for wind in ["", ", wind.strength = 0.3", ", wind.speed = 9"] {
        let outcome = |lod: f64, builtin: &str| {
            let text = format!(
                "render = {{ size = [400, 400], lod = {lod} }}
                assets.it = {{ builtin = '{builtin}', triangles = 300, tolerance = 1e-4, tets = 200 }}
                place = [{{ asset = 'it' {wind} }}]"
            );
            compiled(uncooked(&text, &[]))
        };
        for builtin in if wind.is_empty() { &["creature"][..] } else { &["creature", "tree"] } {
            let (shot, warnings) = outcome(0.5, builtin).unwrap();
            assert_eq!(exact_copies(&shot), [0], "{builtin}{wind}");
            assert_eq!(warnings.iter().filter(|message| message.contains("no sensible cage")).count(), 1);
            let refusal = outcome(0.0, builtin).err().unwrap();
            assert!(
                refusal.exit_code() == 3 && refusal.to_string().contains("no sensible cage"),
                "{refusal}"
            );
        }
    }
}

#[test]
fn a_tolerance_far_out_of_reach_is_refused_after_few_of_the_tets() {
    // The morph target moves every vertex of the sheet by itself.
    let mut asset = pimple();
    let mesh = asset.deforming.as_mut().unwrap();
    let mut random = Random::new(1, 0);
    let mut wrinkle =
        || JointTerm { joint: 1, offset: Vec3::Z * random.range(0.0, 0.05), ..JointTerm::default() };
    mesh.binding = Binding::of_terms(mesh.positions.iter().map(|_| [JointTerm::plain(0, 1.0), wrinkle()]));
    asset.rig.clips[0].duration = 0.1;
    asset.rig.clips[0].channels[0].times[1] = 0.1;

    let recipe = Recipe { tolerance: Some(1e-5), ..Recipe::default() };
    let refusal = cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap_err();
    assert!(refusal.contains("100000 would not be enough") && refusal.contains("`exact`"), "{refusal}");
    let tets: usize = refusal.split("one of ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(tets < cook::SENSIBLE_TETS / 10, "{refusal}");
}
