//! Skins that are blended as dual quaternions, against mathematics, OpenUSD, Blender and ufbx.

use super::fixtures::{Loaded, cook, difference, render_frame, run_oracle, uncooked, world_points};
use super::interchange::assert_same;
use super::limbs::{max_deviation, tubes};
use super::real_assets::{blenders_poses, path};
use crate::asset::{Asset, Channel, Joint, JointTerm, Property, Skinning};
use crate::cook::{self, BindMethod, Recipe};
use crate::device::Device;
use crate::import::read_model;
use crate::scene::{Mode, Model, Scene};
use glam::{DQuat, DVec3, Quat, Vec3, Vec4};

const TWIST: f32 = 2.5;

/// A tube whose upper half twists about its axis in one second.
fn twisted_tube() -> Asset {
    let mut asset = tubes(0.3, &[(0.0, 0.0)]);
    asset.rig.clips[0].channels[0].values[1] = Quat::from_rotation_y(TWIST).into();
    asset.set_skinning(Skinning::DualQuaternion).unwrap();
    asset
}

/// A tube that twists, bends, stretches unevenly and swells by a morph target. One side is partly linear.
fn wrung_tube() -> Asset {
    let mut asset = twisted_tube();
    let rig = &mut asset.rig;
    let channels = &mut rig.clips[0].channels;
    channels[0].values[1] = (Quat::from_rotation_x(0.7) * Quat::from_rotation_y(2.0)).into();
    let ramp =
        |property, values: [Vec4; 2]| Channel { property, values: values.into(), ..channels[0].clone() };
    let stretch = ramp(Property::Scale, [Vec4::ONE, Vec4::new(1.5, 0.8, 1.1, 1.0)]);
    let swell = ramp(Property::Morph(0), [Vec4::ZERO, Vec4::X]);
    channels.extend([stretch, swell]);
    rig.morphs.push(0.0);
    rig.joints.extend([0, 1].map(|joint| Joint { morph: Some(0), ..rig.joints[joint] }));

    let mesh = asset.deforming.as_mut().unwrap();
    let skin = std::mem::take(&mut mesh.binding);
    for (vertex, (position, normal)) in mesh.positions.iter().zip(&mesh.normals).enumerate() {
        let swelling = normal * 0.1 * (1.0 - position.y * position.y);
        let morph = |term: JointTerm| JointTerm {
            offset: swelling * term.weight,
            ..JointTerm::plain(term.joint + 2, 0.0)
        };
        let mut blend = skin.dual_blend(vertex);
        blend.share = (1.0 + position.x).min(1.0);
        mesh.binding.push_blended(skin.terms(vertex).chain(skin.terms(vertex).map(morph)), blend);
    }
    asset
}

fn within(tolerance: f64) -> Recipe {
    Recipe { tolerance: Some(tolerance), ..Recipe::default() }
}

fn close_up(asset: Asset) -> Scene {
    let text = "
        fps = 1
        render = { size = [64, 64], spp = 8, bounces = 1 }
        camera = { position = [0, 0, 6], look_at = [0, 0, 0], fov = 30 }
        light = [{ type = 'sun', direction = [-1, -0.4, -0.6], angle = 0, intensity = 3 }]
        place = [{ asset = 'it' }]";
    let mut shot = uncooked(text, &[("it", asset)]);
    shot.models[0].recipe = within(0.006);
    cook(&mut shot);
    shot
}

#[test]
fn a_twist_turns_each_ring_and_its_normals_without_shrinking_it() {
    let asset = twisted_tube();
    let rest = asset.deformable();
    let posed = asset.baked(Some(0), 1.0);
    let (sine, cosine) = (f64::from(TWIST) / 2.0).sin_cos();
    for (vertex, position) in rest.positions.iter().enumerate() {
        let weight = f64::from(0.5 + position.y).clamp(0.0, 1.0);
        let turn =
            DQuat::from_rotation_y(2.0 * (weight * sine).atan2(1.0 - weight + weight * cosine)).as_quat();
        assert!(posed.positions[vertex].distance(turn * *position) < 1e-5, "{position}");
        assert!(posed.normals[vertex].distance(turn * rest.normals[vertex]) < 1e-5, "{position}");
    }
}

#[test]
fn cages_meet_their_tolerance_of_the_true_surface_and_report_their_error() {
    for asset in [twisted_tube(), wrung_tube()] {
        let mesh = asset.deformable();
        for recipe in [
            within(0.02),
            within(0.005),
            Recipe { binding: BindMethod::Nearest, tets: Some(2000), ..Recipe::default() },
        ] {
            let cage = cook::cook(&mesh, &asset.rig, &recipe).unwrap();
            let error_at = |time| {
                let truth: Vec<DVec3> = mesh.posed(&asset.rig.rig_pose(Some(0), time)).collect();
                max_deviation(&asset, &cage, 0, time, &truth) / mesh.extent().size().length()
            };
            let found = [0.137, 0.41, 0.777, 0.93, 1.5].map(error_at).into_iter().fold(0.0, f64::max);
            let reported = cage.error.unwrap().max;
            assert!(found <= recipe.tolerance.unwrap_or(0.06), "{found} for {recipe:?}");
            assert!((0.9..1.01).contains(&(found / reported)), "{found} {reported}");
            assert!(cage.tets.len() < 6000, "{}", cage.tets.len());
        }
    }
}

#[test]
fn a_cage_file_keeps_them_in_a_chunk_that_linear_skins_lack() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tube.cage");
    for (asset, has_chunk) in [(wrung_tube(), true), (tubes(0.3, &[(0.0, 1.0)]), false)] {
        let cage = cook::cook(&asset.deformable(), &asset.rig, &within(0.05)).unwrap();
        cook::file::write(&file, &asset, &cage, &[]).unwrap();
        assert_eq!(std::fs::read(&file).unwrap().windows(8).any(|tag| tag == b"DUALSKIN"), has_chunk);
        let (read_asset, read_cage) = cook::file::read(&file, &Default::default()).unwrap();
        let rig_pose = asset.rig.rig_pose(Some(0), 0.8);
        assert_eq!(read_cage.posed(&rig_pose), cage.posed(&rig_pose));
        assert_eq!(read_asset.baked(Some(0), 0.8).positions, asset.baked(Some(0), 0.8).positions);
    }
}

fn kernels_move_meshes_and_cages_as_the_host_does(device: &Device) {
    // A mirror, a joint that shrinks to nothing and a half turn each take another path to their rotation.
    let mut shot = close_up(wrung_tube());
    for (scale, turn) in [(1.0, 0.0), (-1.0, 2.0), (0.0, 3.0)] {
        let mut asset = wrung_tube();
        asset.rig.nodes[0].scale.x = scale;
        asset.rig.nodes[0].scale.y = scale * scale;
        asset.rig.nodes[0].rotation = DQuat::from_axis_angle(DVec3::new(0.6, 0.0, 0.8), turn);
        shot.models[0].asset = asset;
        let model = &shot.models[0];
        for mode in [Mode::Exact, Mode::Fast] {
            let mut loaded = Loaded::new(device, &shot, mode);
            for time in [0.3, 1.6] {
                let pose = loaded.pose_at(time);
                let rig_pose = model.asset.rig.rig_pose(Some(0), time);
                let (expected, origin) = match mode {
                    Mode::Exact => (model.asset.deformable().posed(&rig_pose).collect(), DVec3::ZERO),
                    _ => (model.cage.as_ref().unwrap().posed(&rig_pose), pose.origin),
                };
                let found = loaded.posed_vertices();
                assert_eq!(found.len(), expected.len());
                for (found, expected) in found.iter().zip(expected) {
                    let distance = (found.as_dvec3() + origin).distance(expected);
                    assert!(distance < 1e-4, "{distance} in {mode:?} at {time}, for a scale of {scale}");
                }
            }
        }
    }
}

fn the_skin_is_shaded_as_a_static_mesh_in_its_pose_is(device: &Device) {
    for has_normals in [true, false] {
        let mut asset = wrung_tube();
        // The caps go, since their normals lie in their planes, and so on neither side.
        let mesh = asset.deforming.as_mut().unwrap();
        mesh.triangles
            .retain(|corners| corners.iter().any(|&corner| mesh.positions[corner as usize].y.abs() < 1.0));
        mesh.materials.truncate(mesh.triangles.len());
        if !has_normals {
            mesh.normals.clear();
        }
        let frozen = |asset: &Asset| {
            let posed = Asset::of_mesh(
                asset.deformable().frozen(&asset.rig.rig_pose(Some(0), 1.0)),
                asset.materials.clone(),
            );
            render_frame(device, &close_up(posed), Mode::Fast, 2)
        };
        let truth = frozen(&asset);
        let shot = close_up(asset.clone());
        asset.set_skinning(Skinning::Linear).unwrap();
        let from_linear = difference(&frozen(&asset), &truth);
        for (mode, limit) in [(Mode::Exact, 0.01), (Mode::Fast, 0.25), (Mode::Strict, 0.25)] {
            let share = difference(&render_frame(device, &shot, mode, 2), &truth) / from_linear;
            assert!(share < limit, "{share} in {mode:?}, with normals: {has_normals}");
        }
    }
}

on_each_device!(
    kernels_move_meshes_and_cages_as_the_host_does,
    the_skin_is_shaded_as_a_static_mesh_in_its_pose_is
);

#[test]
fn only_a_skin_takes_the_key() {
    let shot = |builtin: &str| {
        let text = format!(
            "assets.it = {{ builtin = '{builtin}', triangles = 200, skinning = 'dual-quaternion' }}
            place = [{{ asset = 'it' }}]"
        );
        Scene::parse(&text, &Default::default())
    };
    assert!(shot("creature").unwrap().models[0].asset.deformable().binding.has_dual_quaternions());
    assert!(shot("sphere").err().unwrap().to_string().contains("no joints, so it takes no `skinning`"));
}

/// A triangle whose corners each follow two bones, of which one has turned, moved and grown since it was bound.
const FBX_SKIN: &str = r#"; FBX 7.4.0 project file
    FBXHeaderExtension: { FBXVersion: 7400 }
    GlobalSettings: { Properties70: { P: "UnitScaleFactor", "double", "Number", "", 100 } }
    Objects: {
        Model: 1, "Model::skin", "Mesh" { }
        Geometry: 2, "Geometry::", "Mesh" {
            Vertices: *9 { a: 1,0,0,1,2,0,0,1,1 }
            PolygonVertexIndex: *3 { a: 0,1,-3 }
        }
        Model: 3, "Model::hip", "LimbNode" { Properties70: { P: "Lcl Translation", "Lcl Translation", "", "A", 3,0,1 } }
        Model: 4, "Model::knee", "LimbNode" {
            Properties70: {
                P: "Lcl Translation", "Lcl Translation", "", "A", 0,1,0
                P: "Lcl Rotation", "Lcl Rotation", "", "A", 20,110,0
                P: "Lcl Scaling", "Lcl Scaling", "", "A", 1.5,0.8,1
            }
        }
        Deformer: 5, "Deformer::", "Skin" {
            SkinningType: "TYPE"
            PAINTED
        }
        Deformer: 6, "SubDeformer::", "Cluster" {
            Indexes: *3 { a: 0,1,2 }
            Weights: *3 { a: 0.7,0.2,0.5 }
            Transform: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }
            TransformLink: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }
        }
        Deformer: 7, "SubDeformer::", "Cluster" {
            Indexes: *3 { a: 0,1,2 }
            Weights: *3 { a: 0.3,0.8,0.5 }
            Transform: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,-1,0,1 }
            TransformLink: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,1,0,1 }
        }
    }
    Connections: {
        C: "OO",1,0
        C: "OO",2,1
        C: "OO",3,0
        C: "OO",4,3
        C: "OO",5,2
        C: "OO",6,5
        C: "OO",7,5
        C: "OO",3,6
        C: "OO",4,7
    }
"#;

#[test]
fn each_type_of_fbx_skin_is_posed_as_ufbx_poses_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("skin.fbx");
    let painted = "Indexes: *2 { a: 0,2 }\nBlendWeights: *2 { a: 0.4,1 }";
    let poses = [("Linear", ""), ("DualQuaternion", ""), ("Blend", painted)].map(|(kind, painted)| {
        let text = FBX_SKIN.replace("TYPE", kind).replace("PAINTED", painted);
        std::fs::write(&file, &text).unwrap();
        let ours = read_model(&file, 24.0, &Default::default()).unwrap().baked(None, 0.0).positions;

        let options = ufbx::LoadOpts { evaluate_skinning: true, ..Default::default() };
        let scene = ufbx::load_memory(text.as_bytes(), options).unwrap();
        let skinned = scene.meshes[0].skinned_position.values.iter();
        let theirs = Vec::from_iter(skinned.map(|point| DVec3::new(point.x, point.y, point.z).as_vec3()));
        assert_same(&ours, &theirs, 1e-5, kind);
        ours[0]
    });
    assert!(poses[0].distance(poses[2]) > 0.05 && poses[1].distance(poses[2]) > 0.05, "{poses:?}");
}

#[test]
#[ignore = "needs usd-core"]
fn scaled_and_morphed_skins_match_openusds_as_a_shot_and_as_one_asset() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tubes.usda");
    run_oracle("usd_dual_quaternions.py", [file.clone()]);
    let codes = (1..=5).map(|code| code.to_string().into());
    run_oracle("usd_poses.py", [file.clone(), folder.path().into()].into_iter().chain(codes));

    let shot = Scene::read(&file, None, &[], &Default::default()).unwrap();
    let asset = read_model(&file, 24.0, &Default::default()).unwrap();
    for frame in 1..=5 {
        let bytes = std::fs::read(folder.path().join((frame - 1).to_string())).unwrap();
        let theirs: Vec<Vec3> = bytemuck::pod_collect_to_vec(&bytes);
        assert_same(&world_points(&shot, frame), &theirs, 1e-4, &format!("frame {frame}"));
        let merged = asset.baked(Some(0), shot.time_of(frame)).positions;
        assert_same(&merged, &theirs, 1e-4, &format!("frame {frame}, as an asset"));
    }
}

#[test]
#[ignore = "needs the shared assets and Blender's bpy"]
fn characters_match_blenders_preserved_volume() {
    let folder = tempfile::tempdir().unwrap();
    let scaled = folder.path().join("scaled.glb");
    run_oracle("blender_scaled_limb.py", [scaled.clone()]);
    let shared = ["CesiumMan", "Fox", "RiggedSimple"].map(|name| path(&format!("characters/{name}.glb")));
    for file in shared.into_iter().chain([scaled]) {
        let mut asset = Model::read(&file, 24.0, &Default::default()).unwrap().asset;
        asset.set_skinning(Skinning::DualQuaternion).unwrap();
        for (clip, time, theirs) in blenders_poses(&file, &asset) {
            let name = format!("{}, clip {clip} at {time}", file.display());
            assert_same(&asset.baked(Some(clip), time).positions, &theirs, 1e-4, &name);
        }
    }
}
