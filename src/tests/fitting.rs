//! Fitted cages meet their tolerance, report it truly, and stay closed.

use super::fixtures::{
    CAGED_MODES, Loaded, ball, cook, difference, matte, random_point, render_frame, render_frames, seeded,
    shot, uncooked,
};
use super::limbs::{baked, legs, max_deviation, pimple, tubes};
use super::seams::{assert_sound, validate};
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

/// A cage's greatest error as a fraction of the mesh's diagonal, at times that the test chooses.
fn relative_error(asset: &Asset, cage: &Cage) -> f64 {
    let mesh = asset.deformable();
    let error_at = |time| {
        let truth: Vec<DVec3> = mesh.posed(&asset.rig.rig_pose(Some(0), time)).collect();
        max_deviation(asset, cage, 0, time, &truth)
    };
    let errors = [0.0, 0.137, 0.41, 0.777, 0.93, 1.5].map(error_at);
    errors.into_iter().fold(0.0, f64::max) / mesh.extent().size().length()
}

/// Counts the vertices that lie where the one before them does, as they do where a cage is split.
fn split_vertices(cage: &Cage) -> usize {
    cage.vertices.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

fn sunlit_shot(asset: Asset, recipe: Recipe) -> Scene {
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
            let found = relative_error(&asset, &cage);
            let reported = cage.error.unwrap();
            assert!(reported.max <= tolerance && reported.rms < reported.max / 2.0, "{reported:?}");
            assert!((0.9..1.01).contains(&(found / reported.max)), "{found} {reported:?}");
            cage.tets.len()
        });
        assert!(counts[0] < counts[1] && counts[1] < 3000, "{counts:?}");
    }
}

#[test]
fn a_morph_smaller_than_a_tet_is_refined_around_and_a_fixed_grid_reports_missing_it() {
    let asset = pimple();
    let peak = DVec3::new(-0.35, 0.35, 0.0);
    let cage = cooked(&asset, within(0.003));
    let near = cage.vertices.iter().filter(|vertex| vertex.distance(peak) < 0.3).count();
    assert!(2 * near > cage.vertices.len(), "{near} of {}", cage.vertices.len());
    assert!(cooked(&asset, Resolution::Cells([3, 3, 1]).into()).error.unwrap().max > 0.02);
}

#[test]
fn legs_in_one_voxel_get_their_own_tets_only_if_they_part() {
    let grid = Recipe::from(Resolution::Cells([1, 12, 1]));
    let split = cooked(&legs(), grid);
    let nearest = cooked(&legs(), Recipe { binding: BindMethod::Nearest, ..grid });
    assert!(
        split_vertices(&split) > 0
            && relative_error(&legs(), &split) < 0.01
            && relative_error(&legs(), &nearest) > 0.1
    );
    let together = cooked(&tubes(0.1, &[(-0.12, 0.9), (0.12, 0.9)]), grid);
    assert_eq!((split_vertices(&together), together.tets.len()), (0, nearest.tets.len()));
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
    let asset = legs();
    let recipe = Recipe { tets: Some(100), ..within(0.0005) };
    let refusal = cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap_err();
    assert!(refusal.contains("no sensible cage") && refusal.contains("`exact`"), "{refusal}");
}

#[test]
fn a_strain_limit_bounds_every_edge_and_leaves_no_tet_inverted() {
    let asset = tubes(0.3, &[(0.0, 1.5)]);
    let grid = Recipe::from(Resolution::Cells([3, 8, 3]));
    let [free, limited] = [None, Some(0.3)].map(|strain_limit| {
        let cage = cooked(&asset, Recipe { strain_limit, ..grid });
        let posed = cage.posed(&asset.rig.rig_pose(Some(0), 1.0));
        // The greatest factor by which an edge grows or shrinks. An inverted tet counts as infinite.
        let stretch_of = |&tet: &[u32; 4]| {
            let [now, rest] = [&posed, &cage.vertices].map(|points| tet_map(points, tet).matrix3);
            let edge_strain = |edge| (now.col(edge).length() / rest.col(edge).length()).ln().abs();
            let strain = (0..3).map(edge_strain).fold(0.0, f64::max);
            if now.determinant() * rest.determinant() > 0.0 { strain.exp() } else { f64::INFINITY }
        };
        cage.tets.iter().map(stretch_of).fold(0.0, f64::max)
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
        let mut asset = tubes(0.25, &[(0.0, 1.5)]);
        let mut random = Random::new(seed, 0);
        for position in &mut asset.deforming.as_mut().unwrap().positions {
            let snapped = position.map(|x| if x.abs() < 1e-4 { 0.0 } else { x });
            *position = snapped + random_point(&mut random) * 6e-8;
        }
        let shot = sunlit_shot(asset, within(0.002));
        let options = TraceOptions { mode: Mode::Strict, epsilon: None };
        assert_sound(&validate(&Device::cpu(), &shot, options, 2_000));
    }
}

fn refined_and_split_cages_do_not_leak(device: &Device) {
    for asset in [legs(), baked(&legs()), pimple()] {
        let is_closed = asset.rig.morphs.is_empty();
        let shot = sunlit_shot(asset, within(0.002));
        assert!(split_vertices(shot.models[0].cage.as_ref().unwrap()) > 0 || !is_closed);
        for mode in CAGED_MODES {
            let found = validate(device, &shot, TraceOptions { mode, epsilon: None }, 200_000);
            assert_sound(&found);
            assert_eq!(found.inside_rays > 0, is_closed);
        }
    }
}

fn kernels_move_cages_by_morphs_and_keys_as_the_host_does(device: &Device) {
    for asset in [pimple(), baked(&legs())] {
        let shot = sunlit_shot(asset, within(0.01));
        let model = &shot.models[0];
        let mut loaded = Loaded::new(device, &shot, Mode::Fast);
        for time in [0.3, 1.9, 2.6, -0.1] {
            let pose = loaded.pose_at(time);
            let expected = model.cage.as_ref().unwrap().posed(&model.asset.rig.rig_pose(Some(0), time));
            for (found, expected) in loaded.posed_vertices().iter().zip(expected) {
                assert!((found.as_dvec3() + pose.origin).distance(expected) < 1e-5);
            }
        }
    }
}

/// A normal from each tet's own map would jump by tenths of a radian at the faces of so coarse a cage.
fn a_bent_glossy_tube_is_shaded_as_the_truly_skinned_one_with_no_facets(device: &Device) {
    const SIDE: usize = 320;
    let glossy = vec![Material { metallic: 1.0, ..Material::dielectric("metal", Vec3::splat(0.8), 0.6) }];
    let tube = Asset { materials: glossy, ..tubes(0.3, &[(0.0, 1.2)]) };
    let mut shot = sunlit_shot(tube, Resolution::Cells([2, 8, 2]).into());
    shot.settings.size = format!("{SIDE}x{SIDE}").parse().unwrap();
    // The greatest step between neighbouring pixels, away from the outline.
    let roughest = |image: &FrameImage| {
        let at = |pixel: usize| image.pixels[pixel].x;
        let is_block_lit = |corner: usize| (0..25).all(|k| at(corner + k / 5 * SIDE + k % 5) > 0.05);
        let mut greatest = 0.0_f32;
        // Only the centres of lit blocks of 5 by 5 pixels count.
        for corner in (0..SIDE * (SIDE - 5)).filter(|&corner| is_block_lit(corner)) {
            let centre = corner + 2 * SIDE + 2;
            for neighbour in [centre + 1, centre + SIDE] {
                greatest = greatest.max((at(neighbour) - at(centre)).abs());
            }
        }
        greatest
    };
    let exact = render_frames(device, &shot, Mode::Exact, &[1, 5]);
    for mode in CAGED_MODES {
        let caged = render_frame(device, &shot, mode, 5);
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
    let sequence = render_frames(device, &shot, Mode::Fast, &frames);
    for (image, &frame) in sequence.iter().zip(&frames).skip(1) {
        assert!(*image == render_frame(device, &shot, Mode::Fast, frame), "frame {frame}");
    }
}

on_each_device!(
    refined_and_split_cages_do_not_leak,
    kernels_move_cages_by_morphs_and_keys_as_the_host_does,
    a_bent_glossy_tube_is_shaded_as_the_truly_skinned_one_with_no_facets,
    a_calm_frame_is_the_same_after_one_that_sheared_tets,
);
