//! Variety on files that other programs wrote.

use crate::asset::Mesh;
use crate::scene::Scene;
use crate::tests::fixtures::{cook, run_oracle};
use crate::tests::limbs::max_deviation_in;
use crate::tests::real_assets::{matched, path};
use glam::Vec3;

/// The vertices of all that the first copy has, in its true pose.
fn true_points(scene: &Scene, frame: i32) -> Vec<Vec3> {
    let copy = scene.copies.get(0);
    let model = &scene.models[copy.model];
    let moment = scene.moment(frame, 0.0);
    let mut whole = model.asset.deforming.as_ref().unwrap().baked(&scene.rig_pose(&copy, moment));
    let nodes = scene.node_transforms(&copy, moment);
    for part in scene.part_groups(copy.model, 0).flat_map(|group| model.parts_of_group(group)) {
        whole.append(&model.asset.meshes[part.mesh as usize], nodes[part.node as usize]);
    }

    let row = model.variety.row(&model.asset.rig, &copy.variety);
    let Mesh { positions, triangles, materials, .. } = whole;
    let has_material = |material: u32| {
        let part = model.variety.of_material(material as usize).part;
        part.is_none_or(|part| row[part.column as usize] == part.number as f32)
    };
    let shown = triangles.into_iter().zip(materials).filter(|&(_, material)| has_material(material));
    shown.flat_map(|(corners, _)| corners).map(|vertex| positions[vertex as usize]).collect()
}

#[test]
#[ignore = "needs Blender's bpy"]
fn props_parts_and_shape_keys_are_where_blender_has_them() {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_variety.py", [folder.path()]);
    for format in ["glb", "fbx", "usdc"] {
        let text = format!(
            "place = [{{ asset = 'figure', variety = {{ fat = 0.7, lean = -0.4, neck = 'Collar', pin = false }} }}]
            [assets.torch]
            file = 'torch.obj'
            [assets.figure]
            file = 'figure.{format}'
            [assets.figure.variety]
            fat = {{ morph = 'Fat' }}
            lean = {{ morph = 'Lean', range = [-1, 1] }}
            neck = {{ parts = ['Scarf', 'Collar'] }}
            pin = {{ parts = ['Pin'] }}
            held = {{ props = ['torch'], joint = 'Arm', position = [0.1, 1.2, -0.3], rotation = [20, 30, 40], scale = 0.5 }}"
        );
        let shot = folder.path().join("shot.toml");
        std::fs::write(&shot, text).unwrap();
        let scene = Scene::read(&shot, None, &[], &Default::default()).unwrap();
        for frame in [1, 6, 11] {
            let bytes = std::fs::read(folder.path().join(frame.to_string())).unwrap();
            let theirs: Vec<Vec3> = bytemuck::pod_collect_to_vec(&bytes);
            let ours = true_points(&scene, frame);
            matched(&theirs, &ours, 1e-4, &format!("{format}, frame {frame}, of Blender's"));
            matched(&ours, &theirs, 1e-4, &format!("{format}, frame {frame}, of ours"));
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn one_cage_holds_every_body_within_its_tolerance() {
    let robot =
        "a = { morph = 'Angry' }\nb = { morph = 'Surprised', range = [-0.5, 1] }\nc = { morph = 'Sad' }";
    let keys =
        [1, 4, 8].map(|key| format!("k{key} = {{ morph = 'Key {key}', range = [0, 0.5] }}")).join("\n");
    for (file, traits) in
        [("characters/RobotExpressive.glb", robot), ("animation/MorphStressTest.glb", &keys)]
    {
        let text = format!(
            "scatter = [{{ asset = 'a', count = 40, area = [9, 9] }}]
            [assets.a]
            file = '{}'
            tolerance = 0.01
            [assets.a.variety]
            {traits}",
            path(file).canonicalize().unwrap().display()
        );
        let mut scene = Scene::parse(&text, &Default::default()).unwrap();
        cook(&mut scene);
        let model = &scene.models[0];
        let mesh = model.asset.deformable();
        let cage = model.cage.as_ref().unwrap();
        for copy in scene.copies.iter() {
            let pose = scene.rig_pose(&copy, 0.0.into());
            let worst = max_deviation_in(&mesh, cage, &pose, &Vec::from_iter(mesh.posed(&pose)));
            assert!(worst <= 0.01 * mesh.extent().size().length(), "{file}: {worst}");
        }
    }
}
