//! Files from other programs, held against what those programs make of them.

use super::fixtures::{cook, difference, mean, render, render_frame, run_oracle, uncooked, world_points};
use super::real_assets::{matched, path};
use crate::asset::{Asset, Extent};
use crate::device::Device;
use crate::import::read_model;
use crate::scene::{Mode, Model, Scene};
use glam::{DVec3, Vec3};
use std::path::PathBuf;

fn model(name: &str) -> Asset {
    read_model(&path(name), 24.0, &Default::default()).unwrap()
}

/// Checks that each point of either set is near one of the other, within this share of their size.
#[track_caller]
pub fn assert_same(ours: &[Vec3], theirs: &[Vec3], share: f32, name: &str) {
    let size = theirs.iter().map(|point| point.as_dvec3()).collect::<Extent>().size().length() as f32;
    matched(ours, theirs, share * size, name);
    matched(theirs, ours, share * size, name);
}

#[test]
#[ignore = "needs the shared assets"]
fn fbx_takes_match_the_poses_that_their_programs_saved() {
    // Blender's OBJ is in metres, and Maya's in centimetres.
    for (file, take, frame, pose, unit) in [
        ("blender_279_sausage_7400_binary", "Skeleton|Wiggle", 20.0, "blender_279_sausage_wiggle_20", 1.0),
        ("maya_game_sausage_7500_binary_wiggle", "wiggle", 10.0, "maya_game_sausage_wiggle_10", 0.01),
    ] {
        let ours = Model::read(&path(&format!("fbx/{file}.fbx")), 24.0, &Default::default()).unwrap();
        let theirs: Vec<Vec3> =
            model(&format!("fbx/{pose}.obj")).meshes[0].positions.iter().map(|point| point * unit).collect();
        // Both takes start at frame 1.
        let clip = ours.find_clip(Some(take)).unwrap().unwrap();
        let time = ours.asset.rig.clips[clip].clamp_to_loop((frame - 1.0) / 24.0, 0.0);
        assert_same(&ours.asset.baked(Some(clip), time).positions, &theirs, 1e-4, file);
    }
}

#[test]
#[ignore = "needs the shared assets and usd-core"]
fn usd_poses_and_instances_match_openusds_as_a_shot_and_as_one_asset() {
    // The stages that move lie at the top of the folder.
    let entries = std::fs::read_dir(path("usd")).unwrap().map(|entry| entry.unwrap().path());
    let stages: Vec<PathBuf> = entries.filter(|path| crate::import::is_stage(path)).collect();
    assert!(stages.len() >= 7);
    let shared = stages.into_iter().map(|stage| (stage, 1));
    for (file, codes_per_frame) in shared.chain([(PathBuf::from("tests/data/orchard.usda"), 2)]) {
        let shot = Scene::read(&file, None, &[], &Default::default()).unwrap();
        let asset = read_model(&file, 24.0, &Default::default()).unwrap();
        let frames = Vec::from_iter(shot.frames.spread(31));
        let folder = tempfile::tempdir().unwrap();
        let codes = frames.iter().map(|frame| (frame * codes_per_frame).to_string().into());
        run_oracle("usd_poses.py", [file.clone(), folder.path().into()].into_iter().chain(codes));
        assert!(frames.len() > 2);
        for (number, &frame) in frames.iter().enumerate() {
            let bytes = std::fs::read(folder.path().join(number.to_string())).unwrap();
            let theirs = bytemuck::pod_collect_to_vec(&bytes);
            let name = format!("{}, frame {frame}", file.display());
            assert_same(&world_points(&shot, frame), &theirs, 1e-4, &name);
            // What is hidden shrinks to a point.
            let clip = (!asset.rig.clips.is_empty()).then_some(0);
            let mesh = asset.baked(clip, shot.time_of(frame));
            let shown = (0..mesh.triangles.len()).filter(|&triangle| mesh.triangle_area(triangle) > 1e-12);
            let corners = shown.flat_map(|triangle| mesh.corners(triangle));
            let ours: Vec<Vec3> = corners.map(|corner| corner.as_vec3()).collect();
            assert_same(&ours, &theirs, 1e-4, &(name + ", as an asset"));
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn cesium_man_is_the_same_from_usdz_as_from_glb() {
    let usd = model("usd/CesiumMan.usdz");
    let gltf = model("characters/CesiumMan.glb");
    let stage = Scene::read(&path("usd/CesiumMan.usdz"), None, &[], &Default::default()).unwrap();
    let start = f64::from(stage.first_frame) / 24.0;
    for time in [0.25, 0.75, 1.5] {
        assert_same(
            &usd.baked(Some(0), time).positions,
            &gltf.baked(Some(0), start + time).positions,
            1e-3,
            "CesiumMan",
        );
    }
    let [usd, gltf] = [(usd, 0.0), (gltf, start)].map(|(asset, offset)| {
        let text = format!(
            "render = {{ size = [64, 96], spp = 16, bounces = 1, transparent = true }}
            camera = {{ position = [1, 1, 2], look_at = [0, 0.8, 0] }}
            environment.color = [1, 1, 1]
            place = [{{ asset = 'man', time_offset = {} }}]",
            offset + 0.5
        );
        render(&Device::cpu(), &uncooked(&text, &[("man", asset)]), Mode::Exact)
    });
    assert!(mean(&gltf).w > 0.1 && difference(&usd, &gltf) < 0.01, "{}", difference(&usd, &gltf));
}

#[test]
#[ignore = "needs the shared assets"]
fn packed_gltf_has_the_shapes_of_its_plain_twins() {
    let [draco, plain] = ["features/Draco/RiggedFigure.gltf", "characters/RiggedFigure.glb"]
        .map(|name| model(name).baked(Some(0), 0.6));
    assert_same(&draco.positions, &plain.positions, 3e-3, "Draco");
    assert!((draco.area() / plain.area() - 1.0).abs() < 0.01);
    let cube = model("features/BoxMeshopt.glb").baked(None, 0.0);
    assert!((cube.area() - 6.0).abs() < 1e-3 && cube.extent().size().abs_diff_eq(DVec3::ONE, 1e-3));
    let instanced = model("features/SimpleInstancing.glb");
    assert_eq!((instanced.meshes.len(), instanced.parts.len()), (1, 125));
    // Triangles, a strip and a fan each make a hexagon.
    let modes = model("features/MeshPrimitiveModes.gltf");
    assert!(
        modes.meshes.len() == 3
            && modes.meshes.iter().all(|mesh| (mesh.area() - 1.5 * 3_f64.sqrt()).abs() < 1e-3)
    );
    assert_eq!(model("features/SimpleSparseAccessor.gltf").extent(None, 0.0).high, DVec3::new(6.0, 4.0, 0.0));
}

/// What has no mesh among the shared assets: folders of curves, and a layer of materials.
const WITHOUT_MESHES: [&str; 3] = ["groom", "usd/curves", "Pyramid/mtl.usda"];

fn models_under(folder: PathBuf) -> Vec<PathBuf> {
    let of_entry = |path: PathBuf| match &*crate::files::extension(&path) {
        _ if WITHOUT_MESHES.iter().any(|ending| path.ends_with(ending)) => vec![],
        _ if path.is_dir() => models_under(path),
        "gltf" | "glb" | "fbx" | "obj" | "ply" => vec![path],
        _ if crate::import::is_stage(&path) => vec![path],
        _ => vec![],
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| of_entry(entry.unwrap().path())).collect()
}

#[test]
#[ignore = "needs the shared assets"]
fn every_shared_model_renders() {
    let files = models_under(path(""));
    assert!(files.len() > 50);
    for file in files {
        let size = Some("48x48".parse().unwrap());
        let mut shot = if crate::scene::is_shot_file(&file) {
            Scene::read(&file, size, &[], &Default::default()).unwrap()
        } else {
            Scene::from_model(Model::read(&file, 24.0, &Default::default()).unwrap(), None, size).unwrap()
        };
        shot.settings.samples = 2;
        shot.settings.transparent = true;
        shot.models.iter_mut().for_each(|model| model.recipe.grid = Some("4x4x4".parse().unwrap()));
        cook(&mut shot);
        let frame = shot.frames[shot.frames.len() / 3];
        let image = render_frame(&Device::cpu(), &shot, Mode::Fast, frame);
        assert!(mean(&image).truncate().max_element() > 0.0, "{}", file.display());
    }
}
