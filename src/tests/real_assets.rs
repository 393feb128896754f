//! Public models from `../shared/assets`, or from the folder that TETRACE_ASSETS names.

use super::fixtures::{CAGED_MODES, cook, mean, render_frame};
use super::limbs::max_deviation;
use super::seams::{assert_sound, validate};
use crate::asset::{Alpha, Asset};
use crate::cook::{self, BindMethod, Recipe};
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::scene::{Mode, Model, Scene};
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TETRACE_ASSETS").unwrap_or("../shared/assets".into())).join(name)
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        std::fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(files.len() > 3);
    files
}

/// For each of `points`, the nearest of `others`. Panics unless it is within `limit`.
pub fn matched(points: &[Vec3], others: &[Vec3], limit: f32, name: &str) -> Vec<DVec3> {
    let mut others = others.to_vec();
    others.sort_by(|a, b| a.x.total_cmp(&b.x));
    let nearest = |point: &Vec3| {
        let first = others.partition_point(|other| other.x < point.x - limit);
        let near_in_x = others[first..].iter().take_while(|other| other.x <= point.x + limit);
        let near = near_in_x.filter(|other| other.distance(*point) < limit);
        let nearest = near.min_by(|a, b| a.distance(*point).total_cmp(&b.distance(*point)));
        nearest.unwrap_or_else(|| panic!("{name}: {point}")).as_dvec3()
    };
    points.par_iter().map(nearest).collect()
}

/// Some moments of each clip, with every vertex as Blender poses it.
pub fn blenders_poses(file: &Path, asset: &Asset) -> Vec<(usize, f64, Vec<Vec3>)> {
    // Between keys, Blender blends quaternions linearly where glTF asks for slerp.
    let playable = asset.rig.clips.iter().enumerate().filter(|(_, clip)| clip.duration > 0.0);
    let poses = playable.flat_map(|(index, clip)| {
        let times = &clip.channels.iter().max_by_key(|channel| channel.times.len()).unwrap().times;
        [1, 2, 3, 4, 5].map(|sixths| (index, f64::from(times[(times.len() - 1) * sixths / 6])))
    });
    let poses: Vec<(usize, f64)> = poses.collect();
    let folder = tempfile::tempdir().unwrap();
    let moments = poses.iter().map(|(clip, time)| format!("{clip}:{time}").into());
    let skinning =
        if asset.deformable().binding.has_dual_quaternions() { "dual-quaternion" } else { "linear" };
    super::fixtures::run_oracle(
        "blender_poses.py",
        [file.to_owned(), folder.path().into(), skinning.into()].into_iter().chain(moments),
    );
    assert!(!poses.is_empty());
    let read = |number: usize| {
        bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join(number.to_string())).unwrap())
    };
    poses.into_iter().enumerate().map(|(number, (clip, time))| (clip, time, read(number))).collect()
}

fn characters_and_morphs() -> Vec<PathBuf> {
    let morphs = [
        "animation/AnimatedMorphCube.glb",
        "animation/MorphStressTest.glb",
        "features/Quantized/AnimatedMorphCube.gltf",
    ];
    files_in("characters").into_iter().chain(morphs.map(path)).collect()
}

#[test]
#[ignore = "needs the shared assets and Blender's bpy"]
fn true_poses_match_blenders_and_cages_stay_within_their_tolerance_of_them() {
    for file in characters_and_morphs() {
        let asset = Model::read(&file, 24.0, &Default::default()).unwrap().asset;
        let mesh = asset.deformable();
        let recipe = Recipe { tolerance: Some(0.005), ..Recipe::default() };
        let cage = cook::cook(&mesh, &asset.rig, &recipe).unwrap();
        assert!(cage.tets.len() <= 30_000, "{}", file.display());
        for (clip, time, theirs) in blenders_poses(&file, &asset) {
            let ours = asset.baked(Some(clip), time);
            let name = format!("{}, clip {clip} at {time}", file.display());
            let limit = 1e-4 * ours.extent().size().length() as f32;
            matched(&theirs, &ours.positions, limit, &name);
            let truth = matched(&ours.positions, &theirs, limit, &name);
            let worst =
                max_deviation(&asset, &cage, clip, time, &truth[truth.len() - mesh.positions.len()..]);
            assert!(worst <= 0.005 * mesh.extent().size().length(), "{name}: {worst}");
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn at_8000_tets_the_fit_has_under_a_quarter_of_the_nearest_bindings_error() {
    for name in ["Fox", "CesiumMan", "mannequiny"] {
        let asset =
            Model::read(&path(&format!("characters/{name}.glb")), 24.0, &Default::default()).unwrap().asset;
        let [fitted, nearest] = [BindMethod::Fitted, BindMethod::Nearest].map(|binding| {
            let recipe = Recipe { tets: Some(8000), binding, ..Recipe::default() };
            let cage = cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap();
            assert!((7000..=8000).contains(&cage.tets.len()), "{name}");
            cage.error.unwrap().rms
        });
        assert!(fitted <= nearest / 4.0, "{name}: {fitted} {nearest}");
    }
}

/// Reads a model, with its default cage if a clip deforms it. Cages are slow to fit, so tests share them.
fn read_cooked(file: &Path) -> Model {
    static CAGES: Mutex<BTreeMap<PathBuf, Option<std::sync::Arc<cook::Cage>>>> = Mutex::new(BTreeMap::new());
    let mut model = Model::read(file, 24.0, &Default::default()).unwrap();
    if model.asset.deforming.is_some() && !model.asset.rig.clips.is_empty() {
        let mut cages = CAGES.lock().unwrap();
        let cut_cage = || Some(model.cut_cage(&model.recipe, None).unwrap().into());
        model.cage = cages.entry(file.into()).or_insert_with(cut_cage).clone();
    }
    model
}

fn outline_shot(model: Model) -> Scene {
    let mut shot = Scene::from_model(model, None, Some("160x160".parse().unwrap())).unwrap();
    shot.settings.samples = 4;
    shot.settings.bounces = 0;
    shot.settings.transparent = true;
    shot
}

#[test]
#[ignore = "needs the shared assets"]
fn caged_characters_cover_the_pixels_that_truly_skinned_ones_do() {
    for file in files_in("characters") {
        let mut shot = outline_shot(read_cooked(&file));
        cook(&mut shot);
        let frame = shot.frames[shot.frames.len() / 3];
        let caged = render_frame(&Device::cpu(), &shot, Mode::Fast, frame);

        // Replace the model with a still mesh in the frame's true pose.
        let asset = shot.models[0].asset.clone();
        let still =
            Asset::of_mesh(asset.baked(shot.copies.get(0).clip, shot.time_of(frame)), asset.materials);
        shot.camera.mount = crate::scene::Mount::Fixed(shot.locate(&shot.camera.mount, shot.time_of(frame)));
        shot.models[0] = Model::new("still", Asset { images: asset.images, ..still }, None);
        shot.copies.get_mut(0).clip = None;
        shot.lights = vec![];
        let truth = render_frame(&Device::cpu(), &shot, Mode::Fast, frame);
        let wrong = caged.pixels.iter().zip(&truth.pixels).map(|(a, b)| (a.w - b.w).abs()).sum::<f32>();
        let share = wrong / (mean(&truth).w * truth.pixels.len() as f32);
        assert!(share < 0.01, "{}: {share}", file.display());
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn the_oaks_leaves_are_cut_out_in_wind() {
    let mut shot =
        outline_shot(Model::read(&path("foliage/oak_large.glb"), 24.0, &Default::default()).unwrap());
    let coverage = |shot: &Scene| mean(&render_frame(&Device::cpu(), shot, Mode::Fast, 1)).w;
    let rigid = coverage(&shot);
    shot.copies.get_mut(0).wind = Some(crate::scene::Wind::Simple(crate::scene::SimpleWind {
        strength: 0.02,
        direction: DVec3::X,
        frequency: 1.0,
        gust_speed: 8.0,
        gust_period: 4.0,
        phase: 0.0,
        gust_delay: 0.0,
    }));
    cook(&mut shot);
    let caged = coverage(&shot);
    shot.models[0].asset.materials.iter_mut().for_each(|material| material.alpha = Alpha::Opaque);
    assert!((caged / rigid - 1.0).abs() < 0.02 && caged < 0.9 * coverage(&shot), "{caged} {rigid}");
}

#[test]
#[ignore = "needs the shared assets"]
fn meshes_characters_and_foliage_pass_validation_in_both_modes() {
    for file in ["meshes", "foliage"].into_iter().flat_map(files_in).chain(characters_and_morphs()) {
        let mut shot = Scene::from_model(read_cooked(&file), None, None).unwrap();
        crate::validate::give_motion(&mut shot, true, &crate::context::Context::default().cache).unwrap();
        cook(&mut shot);
        for mode in CAGED_MODES {
            let found = validate(&Device::cpu(), &shot, TraceOptions { mode, epsilon: None }, 300_000);
            assert_sound(&found);
            assert_eq!([found.source_holes, found.source_cracks], [0, 0], "{}", file.display());
        }
    }
}
