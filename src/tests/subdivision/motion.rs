//! A subdivided mesh moves as the limit surface of its moving control mesh does.

use super::{CATMULL_CLARK, CUBE, open, open_edges, stage_of_mesh, stray, subdivided, world_mesh};
use crate::asset::builtin::Builtin;
use crate::asset::{Asset, Joint, JointTerm, Mesh, Skinning};
use crate::context::Context;
use crate::device::Device;
use crate::import::groom::{Pose, Skin};
use crate::scene::{Mode, Model};
use crate::subdivision::Request;
use crate::tests::fixtures::{difference, png, render_frame, uncooked};
use crate::warnings::Warnings;
use glam::{DAffine3, Vec3};

fn creature() -> Asset {
    Builtin::named("creature").unwrap().generate(Some(600)).unwrap()
}

/// An asset at a level, and its warnings.
fn at_level(mut asset: Asset, level: u8) -> (Asset, String) {
    Request { level: Some(level), scheme: None, smooths_polygons: true }.apply(&mut asset);
    let context = Context::new(Warnings::new(|_| ()));
    let mut model = Model::new("it", asset, None);
    model.tessellate_if_fixed(&context).unwrap();
    model.asset.check().unwrap();
    (model.asset, context.warnings.all().iter().map(ToString::to_string).collect())
}

/// An asset that is subdivided and then posed, and the same in the other order.
fn in_both_orders(asset: &Asset, clip: Option<usize>, time: f64) -> [Mesh; 2] {
    let posed_first = Asset::of_mesh(asset.baked(clip, time), asset.materials.clone());
    [at_level(asset.clone(), 2).0.baked(clip, time), at_level(posed_first, 2).0.baked(None, 0.0)]
}

fn worst_distance([found, expected]: &[Mesh; 2]) -> f32 {
    assert_eq!(found.triangles, expected.triangles);
    found.positions.iter().zip(&expected.positions).map(|(a, &b)| a.distance(b)).fold(0.0, f32::max)
}

#[test]
fn a_linear_skin_is_exact() {
    for time in [0.1, 0.4] {
        let meshes = in_both_orders(&creature(), Some(0), time);
        assert!(worst_distance(&meshes) < 1e-6, "{}", worst_distance(&meshes));
        assert_eq!(meshes[0].triangles.len(), 16 * creature().triangles());
    }
}

#[test]
fn a_morph_target_is_exact_and_turns_the_normals() {
    // The target shears the body, and rests at its full weight.
    let mut asset = creature();
    let joint_count = asset.rig.joints.len() as u32;
    asset
        .rig
        .joints
        .extend(asset.rig.joints.clone().into_iter().map(|joint| Joint { morph: Some(0), ..joint }));
    asset.rig.morphs = vec![1.0];
    let mesh = asset.deforming.as_mut().unwrap();
    let own = std::mem::take(&mut mesh.binding);
    for (vertex, position) in mesh.positions.iter().enumerate() {
        let of_target = |term: JointTerm| JointTerm {
            offset: Vec3::X * position.y * term.weight,
            ..JointTerm::plain(term.joint + joint_count, 0.0)
        };
        mesh.binding.push(own.terms(vertex).chain(own.terms(vertex).map(of_target)));
    }
    assert!(worst_distance(&in_both_orders(&asset, Some(0), 0.3)) < 2e-6);

    let [found, expected] = in_both_orders(&asset, None, 0.0);
    let angles = found.normals.iter().zip(&expected.normals).map(|(a, &b)| a.angle_between(b).to_degrees());
    let mean = angles.sum::<f32>() / found.normals.len() as f32;
    assert!(mean < 3.0, "{mean}");
}

#[test]
fn dual_quaternions_stray_by_about_what_their_warning_says() {
    let mut asset = creature();
    asset.set_skinning(Skinning::DualQuaternion).unwrap();
    let (_, warning) = at_level(asset.clone(), 2);
    let stated: f32 = warning.split("by about ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let diagonal = asset.extent(None, 0.0).size().length() as f32;
    let found = worst_distance(&in_both_orders(&asset, Some(0), 0.2)) / diagonal;
    assert!(found < 2.0 * stated && stated < 0.002, "{found} {warning}");
}

fn pulled(cube: &str) -> String {
    cube.replace("(1, 1, 1)", "(3, 2, 1)")
}

/// A stage of a smooth cube that is `pulled` in its second frame.
fn pulled_cube() -> String {
    let (faces, points) = CUBE.trim().split_once("point3f[] points = ").unwrap();
    let samples = format!("point3f[] points.timeSamples = {{ 1: {points}, 2: {} }}", pulled(points));
    let stage = stage_of_mesh(&format!("{faces}{CATMULL_CLARK}{samples}"));
    stage.replace("metersPerUnit", "startTimeCode = 1\nendTimeCode = 2\nmetersPerUnit")
}

#[test]
fn keys_are_subdivided_one_by_one() {
    let found = world_mesh(&open(&[("a.usda", pulled_cube().as_bytes())], Some(2)).0, 2);
    let expected = subdivided(&format!("{}{CATMULL_CLARK}", pulled(CUBE)), 2);
    assert!(
        stray(&found.positions, &expected.positions) < 1e-6
            && stray(&found.normals, &expected.normals) < 1e-5
    );
    assert_eq!((found.triangles.len(), open_edges(&found)), (192, 0));
}

#[test]
fn the_names_of_triangles_outlast_subdivision() {
    let mut asset = creature();
    let count = asset.triangles();
    asset.deforming.as_mut().unwrap().named_triangles = vec![("hind".into(), 10..count)];
    assert_eq!(at_level(asset, 1).0.deforming.unwrap().named_triangles, [("hind".into(), 40..4 * count)]);
}

#[test]
fn strands_stay_on_a_skin_that_is_subdivided_and_displaced() {
    let groom = "#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef BasisCurves \"G\" {
        uniform token type = \"linear\"\nint[] curveVertexCounts = [2, 2, 2]\nfloat[] widths = [0.01] (interpolation = \"constant\")
        point3f[] points = [(0, 0, 1), (0, 0, 2), (0.5, 0.5, 1), (0.5, 0.5, 2), (1, 0.3, 0), (2, 0.3, 0)]\n}";
    let [keyed, white] = [pulled_cube().into_bytes(), png(1, &[[255; 4]])];
    for (source, material, strands) in [
        ("builtin = 'creature'\ntriangles = 2000\nstrands = 50", "coat", 50),
        ("file = 'a.usda'\ngroom = 'g.usda'", "'*'", 3),
    ] {
        let shot = format!(
            "place = [{{ asset = 'it' }}]\n[assets.it]\n{source}\nsubdivide = 1
            materials.{material} = {{ displacement_texture = 'white.png', displacement_height = 0.01 }}"
        );
        let files: [(&str, &[u8]); 4] = [
            ("shot.toml", shot.as_bytes()),
            ("a.usda", &keyed),
            ("g.usda", groom.as_bytes()),
            ("white.png", &white),
        ];
        let (scene, _) = open(&files, None);
        for frame in [1, 2, 8] {
            let mesh = world_mesh(&scene, frame);
            let skin = Skin::new(&Asset::of_mesh(mesh.clone(), vec![]), Pose::Bind, false);
            let heights =
                Vec::from_iter(skin.roots(&mesh, DAffine3::IDENTITY).iter().map(|root| root.distance));
            assert!(
                heights.len() == strands && heights.iter().all(|&height| height < 1e-5),
                "{source}: {heights:?}"
            );
        }
    }
}

fn a_device_poses_the_limit_surface(device: &Device) {
    let picture = |asset: Asset| {
        let text = "render = { size = [48, 32], spp = 4, bounces = 0 }
            camera = { position = [3, 0.8, 0], look_at = [0, 0.8, 0], fov = 35 }
            environment.color = [1, 1, 1]
            place = [{ asset = 'it' }]";
        render_frame(device, &uncooked(text, &[("it", asset)]), Mode::Exact, 5)
    };
    let still = |asset: &Asset| Asset::of_mesh(asset.baked(Some(0), 4.0 / 24.0), asset.materials.clone());
    let expected = picture(at_level(still(&creature()), 1).0);
    let of_control = difference(&picture(creature()), &expected);
    let found = difference(&picture(at_level(creature(), 1).0), &expected);
    assert!(found < 0.01 * of_control, "{found} of {of_control}");
}

on_each_device!(a_device_poses_the_limit_surface);
