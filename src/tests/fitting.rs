//! Fitted cages meet their tolerance, report it truly, and stay closed.

use super::limbs::{baked, legs, pimple, strays, tubes};
use super::seams::{assert_sound, validate};
use super::stage::{
    Loaded, MODES, ball, cook, difference, matte, point, render_frames, seeded, shot, uncooked,
};
use crate::asset::{Asset, Material};
use crate::cook::{self, BindMethod, Cage, Recipe, Resolution, tet_map};
use crate::device::Device;
use crate::output::FrameImage;
use crate::prepare::TraceOptions;
use crate::random::Random;
use crate::scene::{Mode, Scene};
use glam::{DVec3, Vec3};
use proptest::prelude::*;

fn within(tolerance: f64) -> Recipe {
    Recipe { tolerance: Some(tolerance), ..Recipe::default() }
}

fn cooked(asset: &Asset, recipe: Recipe) -> Cage {
    asset.check().unwrap();
    cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap()
}

/// As a fraction of the diagonal, at times of the test's own.
fn worst(asset: &Asset, cage: &Cage) -> f64 {
    let mesh = asset.deformable();
    let at = |time| {
        strays(asset, cage, 0, time, &mesh.posed(&asset.rig.rig_pose(Some(0), time)).collect::<Vec<_>>())
    };
    [0.0, 0.137, 0.41, 0.777, 0.93, 1.5].map(at).into_iter().fold(0.0, f64::max)
        / mesh.extent().size().length()
}

fn twins(cage: &Cage) -> usize {
    cage.vertices.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

fn staged(asset: Asset, recipe: Recipe) -> Scene {
    let text = "
        fps = 4
        render = { size = [96, 96], spp = 8, bounces = 1, frames = '1-6' }
        camera = { position = [5, 0.3, 1], look_at = [0, 0, 0], fov = 30 }
        light = [{ type = 'sun', direction = [-1, -0.4, 0.3], angle = 0, intensity = 2 }]
        place = [{ asset = 'it' }]";
    let mut shot = uncooked(text, &[("it", asset)]);
    shot.models[0].recipe = recipe;
    cook(&mut shot);
    shot
}

#[test]
fn skins_morphs_and_keys_meet_each_tolerance_and_report_their_true_error() {
    for asset in [legs(), pimple(), baked(&legs())] {
        let counts = [0.01, 0.003].map(|tolerance| {
            let cage = cooked(&asset, within(tolerance));
            let (found, reported) = (worst(&asset, &cage), cage.error.unwrap());
            assert!(reported.max <= tolerance && reported.rms < reported.max / 2.0, "{reported:?}");
            assert!((0.9..1.01).contains(&(found / reported.max)), "{found} {reported:?}");
            cage.tets.len()
        });
        assert!(counts[0] < counts[1] && counts[1] < 3000, "{counts:?}");
    }
}

#[test]
fn a_morph_smaller_than_a_tet_is_refined_around_and_a_fixed_grid_reports_missing_it() {
    let (asset, peak) = (pimple(), DVec3::new(-0.35, 0.35, 0.0));
    let cage = cooked(&asset, within(0.003));
    let near = cage.vertices.iter().filter(|vertex| vertex.distance(peak) < 0.3).count();
    assert!(2 * near > cage.vertices.len(), "{near} of {}", cage.vertices.len());
    assert!(cooked(&asset, Resolution::Cells([3, 3, 1]).into()).error.unwrap().max > 0.02);
}

#[test]
fn legs_in_one_voxel_get_their_own_tets_only_if_they_part() {
    let grid = Recipe::from(Resolution::Cells([1, 12, 1]));
    let (split, nearest) =
        (cooked(&legs(), grid), cooked(&legs(), Recipe { binding: BindMethod::Nearest, ..grid }));
    assert!(twins(&split) > 0 && worst(&legs(), &split) < 0.01 && worst(&legs(), &nearest) > 0.1);
    let together = cooked(&tubes(0.1, &[(-0.12, 0.9), (0.12, 0.9)]), grid);
    assert_eq!((twins(&together), together.tets.len()), (0, nearest.tets.len()));
}

#[test]
fn a_count_of_tets_is_spent_and_beats_the_nearest_vertex() {
    let [fitted, nearest] = [BindMethod::Fitted, BindMethod::Nearest]
        .map(|binding| cooked(&legs(), Recipe { tets: Some(1200), binding, ..Recipe::default() }));
    assert!((1100..=1200).contains(&fitted.tets.len()) && nearest.tets.len() <= 1200);
    assert!(fitted.error.unwrap().rms < nearest.error.unwrap().rms / 4.0);
}

#[test]
fn a_tolerance_out_of_reach_suggests_exact_mode() {
    let (asset, recipe) = (legs(), Recipe { tets: Some(100), ..within(0.0005) });
    let refusal = cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap_err();
    assert!(refusal.contains("no sensible cage") && refusal.contains("`exact`"), "{refusal}");
}

#[test]
fn a_strain_limit_bounds_every_edge_and_leaves_no_tet_inverted() {
    let (asset, grid) = (tubes(0.3, &[(0.0, 1.5)]), Recipe::from(Resolution::Cells([3, 8, 3])));
    let [free, limited] = [None, Some(0.3)].map(|strain_limit| {
        let cage = cooked(&asset, Recipe { strain_limit, ..grid });
        let posed = cage.posed(&asset.rig.rig_pose(Some(0), 1.0));
        let of_tet = |&tet: &[u32; 4]| {
            let [now, rest] = [&posed, &cage.vertices].map(|points| tet_map(points, tet).matrix3);
            let stretch =
                (0..3).map(|k| (now.col(k).length() / rest.col(k).length()).ln().abs()).fold(0.0, f64::max);
            if now.determinant() * rest.determinant() > 0.0 { stretch.exp() } else { f64::INFINITY }
        };
        cage.tets.iter().map(of_tet).fold(0.0, f64::max)
    });
    assert!(free > 2.0 && limited < 1.301, "{free} {limited}");
    let limited = cooked(&asset, Recipe { strain_limit: Some(0.3), ..grid });
    assert!(cook::strained_share(&limited, 0.3) == 0.0 && cook::strained_share(&limited, 0.1) > 0.1);
}

proptest! {
    #![proptest_config(seeded(12))]

    /// Vertices a few lattice steps from the cells' planes leave slivers, which round away until a cell is halved.
    #[test]
    fn refinement_leaves_no_seam_open_beside_slivers(seed: u64) {
        let (mut asset, mut random) = (tubes(0.25, &[(0.0, 1.5)]), Random::new(seed, 0));
        for position in &mut asset.deforming.as_mut().unwrap().positions {
            *position = position.map(|x| if x.abs() < 1e-4 { 0.0 } else { x }) + point(&mut random) * 6e-8;
        }
        let shot = staged(asset, within(0.002));
        assert_sound(&validate(&Device::cpu(), &shot, TraceOptions { mode: Mode::Strict, epsilon: None }, 2_000));
    }
}

fn refined_and_split_cages_do_not_leak(device: &Device) {
    for asset in [legs(), baked(&legs()), pimple()] {
        let is_closed = asset.rig.morphs.is_empty();
        let shot = staged(asset, within(0.002));
        assert!(twins(shot.models[0].cage.as_ref().unwrap()) > 0 || !is_closed);
        for mode in MODES {
            let found = validate(device, &shot, TraceOptions { mode, epsilon: None }, 200_000);
            assert_sound(&found);
            assert_eq!(found.inside_rays > 0, is_closed);
        }
    }
}

fn kernels_move_cages_by_morphs_and_keys_as_the_host_does(device: &Device) {
    for asset in [pimple(), baked(&legs())] {
        let shot = staged(asset, within(0.01));
        let model = &shot.models[0];
        let mut loaded = Loaded::new(device, &shot, MODES[0]);
        for time in [0.3, 1.9, 2.6, -0.1] {
            let pose = loaded.pose_at(time);
            let expected = model.cage.as_ref().unwrap().posed(&model.asset.rig.rig_pose(Some(0), time));
            let found = loaded.posed_vertices();
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(found, expected)| (found.as_dvec3() + pose.origin).distance(expected) < 1e-5)
            );
        }
    }
}

/// A normal from each tet's own map would jump by tenths of a radian at the faces of so coarse a cage.
fn a_bent_glossy_tube_is_shaded_as_the_truly_skinned_one_with_no_facets(device: &Device) {
    const SIDE: usize = 320;
    let glossy = vec![Material { metallic: 1.0, ..Material::dielectric("metal", Vec3::splat(0.8), 0.6) }];
    let mut shot =
        staged(Asset { materials: glossy, ..tubes(0.3, &[(0.0, 1.2)]) }, Resolution::Cells([2, 8, 2]).into());
    shot.settings.size = format!("{SIDE}x{SIDE}").parse().unwrap();
    // The greatest step between neighbouring pixels, away from the outline.
    let roughest = |film: &FrameImage| {
        let at = |pixel: usize| film.pixels[pixel].x;
        let inner =
            (0..SIDE * (SIDE - 5)).filter(|&pixel| (0..25).all(|k| at(pixel + k / 5 * SIDE + k % 5) > 0.05));
        let steps = inner
            .map(|pixel| pixel + 2 * SIDE + 2)
            .flat_map(|pixel| [1, SIDE].map(|step| (at(pixel + step) - at(pixel)).abs()));
        steps.fold(0.0, f32::max)
    };
    let exact = render_frames(device, &shot, Mode::Exact, &[1, 5]);
    for mode in MODES {
        let caged = render_frames(device, &shot, mode, &[5]).remove(0);
        assert!(difference(&caged, &exact[1]) < 0.2 * difference(&exact[0], &exact[1]));
        let ratio = roughest(&caged) / roughest(&exact[1]);
        assert!((0.7..1.4).contains(&ratio), "{ratio}");
    }
}

/// Strong gusts shear some tets out of their instances, and the kernel that is used depends on whether any are.
fn a_calm_frame_is_the_same_after_one_that_sheared_tets(device: &Device) {
    let text = "
        fps = 1
        render = { size = [48, 48], spp = 4, bounces = 2 }
        camera = { position = [0, 1, 7], look_at = [0, 0, 0] }
        environment.color = [1, 1, 1]
        place = [{ asset = 'it', wind = { strength = 1.2, frequency = 0.1 } }]";
    let shot = shot(text, &[("it", ball(500, matte(0.7)))]);
    let frames: Vec<i32> = (1..=12).collect();
    for (film, &frame) in render_frames(device, &shot, MODES[0], &frames).iter().zip(&frames).skip(1) {
        assert!(*film == render_frames(device, &shot, MODES[0], &[frame])[0], "frame {frame}");
    }
}

on_each_device!(
    refined_and_split_cages_do_not_leak,
    kernels_move_cages_by_morphs_and_keys_as_the_host_does,
    a_bent_glossy_tube_is_shaded_as_the_truly_skinned_one_with_no_facets,
    a_calm_frame_is_the_same_after_one_that_sheared_tets,
);
